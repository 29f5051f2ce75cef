import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import sylvametry
from sylvametry.cli import run
from sylvametry.demo import forest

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
        return subprocess.run([sys.executable, "-m", "sylvametry", *map(str, arguments)], capture_output=True, text=True, **more)

    return call


@pytest.fixture(scope="session")
def trees():
    return forest.trees(plots=40, per_plot=30, measured=5)


@pytest.fixture(scope="session")
def heights(trees):
    return sylvametry.fit_height(trees)
