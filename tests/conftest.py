import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import sylvametry
from sylvametry.cli import run
from sylvametry.demo import forest, landscape

SHARED = Path(__file__).resolve().parents[2] / "shared"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real measurements."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data, ../shared/data, is not beside this checkout")
    return SHARED / "data"


@pytest.fixture
def cli(capsys):
    """Run a command in this process; gives its status, and its message or else what it printed."""

    def call(*arguments):
        status, message = run([str(argument) for argument in arguments])
        printed = capsys.readouterr().out
        return status, message or printed

    return call


@pytest.fixture
def process():
    """Run a command as a user does, in a process of its own."""

    def call(*arguments, **more):
        return subprocess.run(
            [sys.executable, "-m", "sylvametry", *map(str, arguments)], capture_output=True, text=True, **more
        )

    return call


@pytest.fixture(scope="session")
def trees():
    return forest.trees(plots=40, per_plot=30, measured=5)


@pytest.fixture(scope="session")
def heights(trees):
    return sylvametry.fit_height(trees)


@pytest.fixture(scope="session")
def stands():
    return forest.stands(150)


@pytest.fixture(scope="session")
def yields(stands):
    return sylvametry.fit_yield(stands, target="volume_m3_ha", by="slope_position")


@pytest.fixture(scope="session")
def sites(stands):
    return sylvametry.fit_site(stands, common_age=30)


@pytest.fixture(scope="session")
def land(tmp_path_factory):
    """A simulated scene, DEM, districts and plots; and the true total."""
    folder = tmp_path_factory.mktemp("land")
    return folder, landscape.write_landscape(folder, side=540).total_under_clear_sky


@pytest.fixture(scope="session")
def volumes(land, tmp_path_factory):
    """The volume job on them, and the folder that it was saved to."""
    folder, out = land[0], tmp_path_factory.mktemp("volumes")
    rasters = {"scene": folder / "scene", "dem": folder / "dem.tif", "zones": folder / "districts.geojson"}
    result = sylvametry.fit_volume(folder / "simulated_volume.csv", intervals=True, **rasters)
    result.save(out)
    return result, out
