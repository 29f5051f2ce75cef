"""Large maps of blends, against the blends' own predictions. The rasters are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from geo import cells, raster

from sylvametry import fit_site, fit_yield, map_rasters

SIDE = 330
RNG = np.random.default_rng(3)
ELEVATION = np.add.outer(np.linspace(400, 1500, SIDE), RNG.normal(0, 60, SIDE)).astype("float32")
DEPTH = RNG.uniform(10, 90, (SIDE, SIDE)).astype("float32")
SOIL = RNG.integers(1, 4, (SIDE, SIDE)).astype("uint8")
SOIL[50:60, 50:60] = 4  # a rare class, between the patches that are sampled
PIXELS = pd.DataFrame({"elevation_m": ELEVATION.ravel(), "soil_depth_cm": DEPTH.ravel(), "soil": SOIL.ravel()})
INPUTS = {"inputs": ["age", *PIXELS], "categorical": "soil"}


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(4)
    table = PIXELS.sample(400, random_state=0).assign(age=rng.uniform(10, 80, 400), soil=rng.integers(1, 5, 400))
    steps = 0.4 * (table.elevation_m < 900) * (table.soil_depth_cm > 40) + 0.3 * (table.soil == 4)
    size = (1 - np.exp(-table.age / 30)) * (1 + steps + table.soil_depth_cm / 300 + rng.normal(0, 0.12, 400))
    return table.assign(volume_m3_ha=300 * size, dominant_height_m=20 * size).reset_index(drop=True)


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    values = (ELEVATION, DEPTH, SOIL)
    return [raster(folder / f"{name}.tif", cells) for name, cells in zip(PIXELS, values, strict=True)]


def check(model, expected, rmse, folder, **settings):
    map_rasters(model, folder, **settings)
    error = cells(folder / "map.tif").ravel() - expected
    departure = np.sqrt(np.mean(error**2))
    assert 0.01 * rmse < departure < np.sqrt(1.01**2 - 1) * rmse
    assert abs(error.mean()) < 0.02 * rmse
    assert abs(error[SOIL.ravel() == 4].mean()) < 0.2 * rmse
    shown = re.search(r"held-out RMSE ([\d.]+)<", (folder / "report.html").read_text(encoding="utf-8"))[1]
    assert float(shown) == pytest.approx(np.hypot(rmse, departure), rel=2e-3)
    assert float(shown) > rmse


def test_a_yield_blend_is_mapped_to_within_a_percent_of_its_error(plots, layers, tmp_path):
    result = fit_yield(plots, target="volume_m3_ha", **INPUTS)
    expected = result.model.predict(PIXELS.assign(age=50)).volume_m3_ha_predicted.to_numpy()
    settings = {"raster": layers, "set": {"age": 50}}
    check(result.model, expected, result.scores.rmse[0], tmp_path / "quick", **settings)
    map_rasters(result.model, tmp_path / "exact", exact=True, **settings)
    np.testing.assert_allclose(cells(tmp_path / "exact" / "map.tif").ravel(), expected, rtol=2**-10)


def test_so_is_a_site_blend(plots, layers, tmp_path):
    result = fit_site(plots, base_age=40, common_age=40, **INPUTS)
    expected = result.model.predict(PIXELS.assign(age=40)).dominant_height_m_predicted.to_numpy()
    check(result.model, expected, result.scores.rmse[0], tmp_path, raster=layers)
