"""A hand-made predictor with two outputs, mapped over simulated rasters and checked against NumPy."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import rasterio
from geo import NORTH, WEST, boxes, cells, raster

from sylvametry import DataError
from sylvametry.jobs.common.model import Model
from sylvametry.jobs.map_model import map_model
from sylvametry.learners.coding import NUMBER, Coded, Coding
from sylvametry.learners.forms import Form, Network
from sylvametry.mapping.predictor import Predictor
from sylvametry.modelling.domain import Domain
from sylvametry.modelling.inputs import Input
from sylvametry.modelling.outcome import Outcome
from sylvametry.rasters.predictors import Predictors
from sylvametry.settings.imagery import Map
from sylvametry.validation.intervals import Interval

SHAPE = (300, 280)  # four tiles
WEST_COLUMNS = 100
AGE = 40.0
COVER, DEPTH = np.random.default_rng(0).uniform(0.05, 0.95, (2, *SHAPE)).astype("float32")
COVER[5:9, :30] = np.nan
PLOTS = np.random.default_rng(1).uniform([0, 0, 20], [1, 1, 60], (300, 3))
CODING = Coding.standard(PLOTS, [NUMBER] * 3)
NETWORK = Network(np.array([[1.0], [-0.5], [0.3]]), np.array([0.2]), np.array([60.0]), 150.0, np.array([10.0, 0, 5]))


class Height(Form):
    def predict(self, X):
        cover, depth, age = X.T
        return np.sqrt(age) * (2 + 3 * depth * cover)


@dataclass(kw_only=True)
class HandMade(Model):
    made: Predictor

    def predictor(self):
        return self.made

    def dumps(self):
        return repr(self.made.constants)


def outcome(target, unit, form, half_width, ceiling):
    interval = Interval(np.zeros(1), np.ones(1), -half_width, half_width)
    return Outcome(target=target, unit=unit, form=form, floor=0.0, ceiling=ceiling, interval=interval, rmse=1.0)


PREDICTOR = Predictor(
    inputs=[
        Input(name, "number").trained_on(values)
        for name, values in zip(["cover", "depth", "age"], PLOTS.T, strict=True)
    ],
    outputs=[outcome("volume", "m3/ha", Coded(CODING, NETWORK), 30, 1e4), outcome("height", "m", Height(), 2, 25)],
    domain=Domain.of(PLOTS, [NUMBER] * 3, np.array([1.0, 1, 0]), np.arange(len(PLOTS)) % 5, ""),
    constants={"age": AGE},
)


def expected():
    cover, depth, age = (
        (x - plots.mean()) / plots.std() for x, plots in zip((COVER, DEPTH, AGE), PLOTS.T, strict=True)
    )
    volume = 150 + 10 * cover + 5 * age + 60 * np.tanh(cover - 0.5 * depth + 0.3 * age + 0.2)
    return volume, np.minimum(np.sqrt(AGE) * (2 + 3 * DEPTH * COVER), 25)


@pytest.fixture
def mapped(tmp_path):
    layers = raster(tmp_path / "layers.tif", np.array([DEPTH, COVER]), names=["depth", "cover"])

    def run(predictor=PREDICTOR, **settings):
        model = HandMade(job="volume", method="formula", seed=0, made=predictor)
        return map_model(model, tmp_path / "out", Map(raster=layers, **settings))

    return run


@pytest.mark.parametrize("file", ["map.tif", "map.vrt"])
def test_each_output_is_a_band_with_its_interval_and_its_totals(mapped, tmp_path, file):
    south = NORTH - 30 * SHAPE[0]
    border = WEST + 30 * WEST_COLUMNS
    strips = {"a": (WEST, south, border, NORTH), "b": (border, south, WEST + 30 * SHAPE[1], NORTH)}
    result = mapped(zones=boxes(tmp_path / "z.geojson", strips), intervals=True, tiles=file == "map.vrt", tile_size=256)
    volume, height = expected()
    with rasterio.open(tmp_path / "out" / file) as data:
        assert data.descriptions == ("volume", "volume_lower", "volume_upper", "height", "height_lower", "height_upper")
        bands = data.read(masked=True).filled(np.nan)
    np.testing.assert_allclose(bands, [volume, volume - 30, volume + 30, height, height - 2, height + 2], rtol=5e-4)

    totals = pd.read_csv(tmp_path / "out/totals.csv")
    assert list(totals.target + " " + totals.zone) == [f"{a} {b}" for a in ("volume", "height") for b in ("all", *"ab")]
    parts = [part for whole in (volume, height) for part in (whole, *np.hsplit(whole, [WEST_COLUMNS]))]
    assert list(totals.map_mean) == pytest.approx([np.nanmean(part) for part in parts], rel=1e-4)
    assert list(totals.map_total[:3]) == pytest.approx([0.09 * np.nansum(part) for part in parts[:3]], rel=1e-4)
    assert totals.map_total[3:].isna().all()  # A height has no total.
    assert list(totals.unmapped_ha) == pytest.approx([10.8, 10.8, 0] * 2)
    answer = " ".join(result.summary().answer)
    assert [answer.count(words) for words in ("Volume averages", "Height averages", "Another 10.8 ha")] == [1, 1, 1]
    np.testing.assert_array_equal(result.mapped.preview.outputs["height"].filled(np.nan), bands[3])


def test_the_imagery_is_read_no_more_for_two_outputs_than_for_one(mapped, tmp_path, monkeypatch):
    windows = []
    read = Predictors.read
    monkeypatch.setattr(Predictors, "read", lambda self, window: windows.append(window) or read(self, window))
    assert "target" not in mapped(replace(PREDICTOR, outputs=PREDICTOR.outputs[1:])).totals
    alone = cells(tmp_path / "out/map.tif")
    reads = len(windows)
    mapped()
    assert len(windows) == 2 * reads
    np.testing.assert_array_equal(cells(tmp_path / "out/map.tif", 2), alone)


def test_an_input_without_a_layer_needs_a_value(mapped, tmp_path):
    open_age = replace(PREDICTOR, constants={})
    with pytest.raises(DataError, match="needs the layers age;"):
        mapped(open_age)
    with pytest.raises(DataError, match="no column 'agee'"):
        mapped(open_age, set={"agee": AGE})
    for given in ({"age": AGE}, "age=40", ["age=40"]):
        pd.testing.assert_frame_equal(mapped(open_age, set=given).totals, mapped().totals)
    pd.testing.assert_frame_equal(mapped(set={"age": AGE}).totals, mapped().totals)
    with pytest.raises(DataError, match="mapped only at age = 40"):
        mapped(set={"age": 50})
    # A user's value is held to the plots' range. A predictor answers for its own.
    mapped(open_age, set={"age": 90})
    assert not cells(tmp_path / "out/applicability.tif").any()
    mapped(replace(PREDICTOR, constants={"age": 90.0}))
    assert cells(tmp_path / "out/applicability.tif").mean() > 0.9
