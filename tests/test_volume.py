import copy
import gc
import pickle
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
import rasterio
import statsmodels.formula.api as smf
from geo import NORTH, WEST, boxes, cells, raster
from rasterio import warp
from scipy.spatial.distance import cdist, pdist
from scipy.stats import iqr
from test_rasters import layers

from sylvametry import DataError, fit_volume, map_rasters
from sylvametry.jobs.volume import distil, paper
from sylvametry.jobs.volume.settings import PAPER_MODELS
from sylvametry.learners.forms import Network
from sylvametry.mapping.totals import DENSITIES
from sylvametry.sampling.design import Design
from sylvametry.sampling.estimates import direct_mean
from sylvametry.tables.units import UNITS


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Forty plots on a small two-band raster, where volume is linear in both bands and zero in places."""
    folder, rng = tmp_path_factory.mktemp("toy"), np.random.default_rng(0)
    bands = np.array([rng.uniform(2800, 3500, (20, 20)), rng.uniform(0, 1, (20, 20))], "float32")
    row, column = np.divmod(rng.permutation(400)[:40], 20)
    volume = np.maximum(300 * bands[1, row, column] - 40 + rng.normal(0, 3, 40), 0)
    plots = pd.DataFrame(
        {
            "plot": np.arange(40),
            "x": WEST + 30 * column + 15,
            "y": NORTH - 30 * row - 15,
            "volume_m3_ha": volume,
        }
    )
    return plots, raster(folder / "layers.tif", bands, names=["elevation", "cover"])


@pytest.fixture(scope="module")
def toy_fit(toy):
    return fit_volume(toy[0], raster=toy[1], method="regression")


def test_total_holds_the_truth_and_zones_add_up(land, volumes):
    totals = pd.read_csv(volumes[1] / "totals.csv").set_index("zone")
    whole = totals.loc["all"]
    assert abs(whole.total - land[1]) < 2.5 * whole.standard_error
    assert whole.area_ha + whole.unmapped_ha == pytest.approx(540**2 * 0.09)
    assert whole.map_total == pytest.approx(cells(volumes[1] / "map.tif").sum(dtype=float) * 0.09, rel=1e-6)
    assert whole.outside_applicability_ha == pytest.approx((cells(volumes[1] / "applicability.tif") == 0).sum() * 0.09)
    summed = ["area_ha", "unmapped_ha", "plots", "map_total", "total"]
    np.testing.assert_allclose(totals[summed][1:].sum(), totals[summed].iloc[0], rtol=1e-6)


def test_pixels_and_plots_get_the_same_predictions(volumes):
    result, out = volumes
    plots = result.predictions.dropna(subset="volume_m3_ha_predicted")
    with rasterio.open(out / "map.tif") as data:
        mapped = np.array(list(data.sample(zip(plots.x, plots.y, strict=True))))
    np.testing.assert_allclose(
        mapped, plots[[f"volume_m3_ha_{part}" for part in ("predicted", "lower", "upper")]], rtol=2**-11, atol=0.01
    )
    assert set(result.predictions.note.drop(plots.index).str[:11]) == {"under cloud"}


def test_the_student_is_as_good_as_the_blend_and_is_what_is_mapped(land, volumes):
    result = volumes[0]
    held = result.held_out

    def rmse(first, second):
        return np.sqrt(np.mean((held[first] - held[second]) ** 2))

    assert rmse("predicted", "observed") < 1.01 * rmse("full-blend", "observed")
    assert 0 < rmse("predicted", "full-blend") < 0.1 * rmse("full-blend", "observed")
    assert result.scores.rmse[result.scores.delivered].item() == pytest.approx(rmse("predicted", "observed"))

    outcome = result.model.outcomes[0]
    student = outcome.form.form
    assert isinstance(student, Network)
    assert len(student.biases) <= 23
    ours = result.map.read()
    images = layers(scene=[land[0] / "scene"], dem=land[0] / "dem.tif")
    Z = outcome.form.coding.apply(np.column_stack([images[name][~ours.mask] for name in result.model.columns()]))
    output = np.tanh(Z @ student.weights + student.biases) @ student.output_weights + Z @ student.skip
    expected = student.shift + student.scale * (output + student.output_bias)
    np.testing.assert_allclose(ours.compressed(), expected.clip(0, outcome.ceiling), rtol=2**-11, atol=0.01)


def test_the_blend_itself_is_mapped_where_no_student_is_good_enough(toy, monkeypatch):
    monkeypatch.setattr(distil, "TOLERANCE", -0.5)
    result = fit_volume(toy[0], raster=toy[1])
    assert "full-blend" not in result.held_out
    assert "small network" not in result.report()
    pixels = pd.DataFrame({"elevation": cells(toy[1], 1).ravel(), "cover": cells(toy[1], 2).ravel()})
    expected = result.model.predict(pixels).volume_m3_ha_predicted
    np.testing.assert_allclose(result.map.read().ravel(), expected, rtol=2**-11)


@pytest.mark.parametrize("lone_plot", [False, True])
def test_applicability_is_meyer_and_pebesmas(tmp_path, lone_plot):
    """Their dissimilarity index, worked out from the table, the reported importance and the folds alone."""
    rng = np.random.default_rng(2)
    bands = rng.normal(size=(3, 60, 60)) * [[[1]], [[50]], [[0.01]]]
    bands[0, 0, 0] = 5 if lone_plot else 0
    bands = bands.astype("float32")
    pixels = bands.reshape(3, -1).T.astype(float)
    chosen = np.append(0, 1 + rng.permutation(len(pixels) - 1)[:59])
    row, column = np.divmod(chosen, 60)
    volume = 300 + pixels[chosen] @ [30, 0.4, 1500] + rng.normal(0, 5, 60)
    plots = pd.DataFrame({"x": WEST + 30 * column + 15, "y": NORTH - 30 * row - 15, "volume_m3_ha": volume})
    names = ["first", "second", "third"]
    result = fit_volume(plots, raster=raster(tmp_path / "r.tif", bands, names=names), method="regression")

    training = pixels[chosen]
    importance = result.importance.set_index("input").rmse_rise[names].to_numpy()
    weighted = (pixels - training.mean(axis=0)) / training.std(axis=0, ddof=1) * importance
    distances = cdist(weighted, weighted[chosen]) / pdist(weighted[chosen]).mean()
    fold = result.held_out.set_index("row").fold.sort_index().to_numpy()
    of_plots = np.array([distances[pixel, fold != own].min() for pixel, own in zip(chosen, fold, strict=True)])
    whisker = np.percentile(of_plots, 75) + 1.5 * iqr(of_plots)
    is_alike = distances.min(axis=1) <= min(whisker, of_plots.max())
    in_range = (np.abs(pixels - (training.min(axis=0) + training.max(axis=0)) / 2) <= 0.7 * np.ptp(training, 0)).all(1)
    assert (in_range & ~is_alike).sum() > 50
    np.testing.assert_array_equal(result.map.applicability().ravel(), is_alike & in_range)


def test_a_map_is_read_as_it_is_saved(volumes):
    result, out = volumes
    fitted = result.map
    assert fitted.bands == ("volume_m3_ha", "volume_m3_ha_lower", "volume_m3_ha_upper")
    with rasterio.open(out / "map.tif") as saved, fitted.open() as own:
        assert own.profile == saved.profile
        for name in ("transform", "crs", "bounds", "shape"):
            assert getattr(fitted, name) == getattr(saved, name)
    for ours, theirs in (
        (fitted.read(), cells(out / "map.tif")),
        (fitted.read("volume_m3_ha_upper"), cells(out / "map.tif", 3)),
        (fitted.applicability(), cells(out / "applicability.tif")),
    ):
        np.testing.assert_array_equal(ours.mask, theirs.mask)
        np.testing.assert_array_equal(ours.compressed(), theirs.compressed())
    assert fitted.read().mask.any()
    with pytest.raises(DataError, match="choose from volume_m3_ha, "):
        fitted.read("height")
    assert list(result.tables) == ["importance", "responses", "totals"]
    assert {"map", "applicability", "residuals", "importance"} < set(result.figures)


def test_a_map_lives_as_long_as_it_is_referred_to(toy, toy_fit, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fitted = fit_volume(toy[0], raster=toy[1], method="regression").map
    gc.collect()
    np.testing.assert_array_equal(fitted.read(), toy_fit.map.read())
    pickled = pickle.dumps(fitted)
    assert len(list(tmp_path.iterdir())) == 1
    del fitted
    gc.collect()
    assert not list(tmp_path.iterdir())
    np.testing.assert_array_equal(pickle.loads(pickled).read(), toy_fit.map.read())


def test_a_plain_table_has_no_map_and_loads_no_gdal(toy_fit, tmp_path):
    toy_fit.predictions[["cover", "volume_m3_ha"]].to_csv(table := tmp_path / "plots.csv", index=False)
    program = (
        "import sys, sylvametry, sylvametry.jobs.map_model;"
        "result = sylvametry.fit_volume(sys.argv[1], inputs='cover'); repr(result); result.sections();"
        "print(result.map, result.totals, 'rasterio' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, table], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["None", "None", "False"]


def test_applicability_matches_a_full_search(land, volumes):
    model, images = volumes[0].model, layers(scene=[land[0] / "scene"], dem=land[0] / "dem.tif")
    ours = cells(volumes[1] / "applicability.tif")[:60]
    X = np.column_stack([images[each.name][:60][~ours.mask] for each in model.inputs])
    plots = volumes[0].predictions[model.columns()].dropna().to_numpy()
    numbers = np.array([each.kind == "number" for each in model.inputs])
    Z = model.domain.coding.apply(X)
    Z[:, numbers[model.domain.coding.owners]] = ((X - plots.mean(axis=0)) / plots.std(axis=0))[:, numbers]
    nearest = cdist(Z * model.domain.weights, model.domain.plots).min(axis=1)
    ranged = [
        np.abs(x - (i.low + i.high) / 2) <= 0.7 * (i.high - i.low)
        for x, i in zip(X.T, model.inputs, strict=True)
        if i.kind == "number"
    ]
    assert np.mean(ours.compressed() != ((nearest <= model.domain.threshold) & np.all(ranged, axis=0))) < 1e-3
    assert 0.5 < ours.mean() < 1


def test_map_command_repeats_the_fit_and_refuses_other_scaling(land, volumes, cli, tmp_path):
    folder, out = land[0], volumes[1]
    assert cli("map", out, "--scene", folder / "scene", "--dem", folder / "dem.tif", "--out", tmp_path / "a")[0] == 0
    np.testing.assert_array_equal(cells(tmp_path / "a/map.tif"), cells(out / "map.tif"))
    stored = np.array([cells(path).data for path in sorted(folder.glob("scene/*_B?.TIF"))])
    stack = [
        "--scene",
        raster(tmp_path / "dn.tif", stored, corner=(560_000, 3_090_000)),
        "--bands",
        "B2,B3,B4,B5,B6,B7",
        "--dem",
        folder / "dem.tif",
    ]
    for scaling, word in (([], "unscaled"), (["--scale", "2.75e-5"], "scaled unlike")):
        status, message = cli("map", out, *stack, *scaling, "--out", tmp_path / "b")
        assert (status, word in message) == (2, True)
    assert cli("map", out, *stack, "--scale", "2.75e-5", "--offset=-0.2", "--out", tmp_path / "b")[0] == 0


def test_truncated_file_leaves_the_earlier_map(land, volumes, cli, tmp_path):
    shutil.copytree(land[0] / "scene", tmp_path / "scene")
    command = [
        "map",
        volumes[1],
        "--scene",
        tmp_path / "scene",
        "--dem",
        land[0] / "dem.tif",
        "--out",
        tmp_path / "out",
    ]
    cli(*command)
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    band = next(tmp_path.glob("scene/*B5.TIF"))
    band.write_bytes(band.read_bytes()[:200_000])
    status, message = cli(*command)
    assert (status, band.name in message) == (2, True)
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize("declared", [-9999, None])
def test_nodata_zero_and_extrapolation(toy_fit, tmp_path, declared):
    bands = np.array([np.full((3, 3), 3000), np.full((3, 3), 0.5)], "float32")
    bands[0, 0, 0], bands[1, 1, 1], bands[0, 2, 2], bands[1, 0, 2] = -9999, np.nan, 5000, 0
    model = fit_volume_with_zero(toy_fit)
    whole = map_rasters(
        model,
        tmp_path / "out",
        raster=raster(tmp_path / "r.tif", bands, names=["elevation", "cover"], nodata=declared),
    ).iloc[0]
    values = cells(tmp_path / "out/map.tif")
    assert (values.count(), values[0, 2], cells(tmp_path / "out/applicability.tif")[2, 2]) == (7, 0, 0)
    assert (whole.area_ha, whole.unmapped_ha, whole.map_mean) == pytest.approx((0.63, 0.18, values.mean()))
    assert whole.outside_applicability_ha >= 0.09
    assert ("does not declare" in (tmp_path / "out/report.html").read_text("utf-8")) == (declared is None)


def fit_volume_with_zero(toy_fit):
    """The toy model, lowered so that bare ground predicts exactly zero."""
    model = copy.deepcopy(toy_fit.model)
    model.outcomes[0].form.form.offset -= 30
    return model


def test_plots_in_degrees_match_and_a_swap_is_refused(toy, toy_fit):
    lon, lat = warp.transform("EPSG:32647", "EPSG:4326", toy[0].x, toy[0].y)
    plots = pd.concat(
        [
            toy[0].assign(x=lon, y=lat),
            pd.DataFrame({"plot": [77], "x": [99.5], "y": [27.0], "volume_m3_ha": [5.0]}),
        ],
        ignore_index=True,
    )
    result = fit_volume(plots, raster=toy[1], crs="EPSG:4326", method="regression")
    pd.testing.assert_series_equal(result.predictions.cover[:40], toy_fit.predictions.cover)
    assert any("off the image" in note and "77" in note for note in result.notes)
    with pytest.raises(DataError, match="swapped"):
        fit_volume(plots.assign(x=plots.y, y=plots.x), raster=toy[1], crs="EPSG:4326")
    with pytest.raises(DataError, match="`crs`"):
        fit_volume(plots, raster=toy[1])


def test_polygon_plots_average_their_footprint(toy, tmp_path):
    squares = {f"{i}": (WEST + 60 * i, NORTH - 60, WEST + 60 * i + 60, NORTH) for i in range(10)}
    result = fit_volume(
        boxes(tmp_path / "plots.geojson", squares),
        target="name",
        per="ha",
        raster=toy[1],
        method="regression",
    )
    np.testing.assert_allclose(
        result.predictions.cover, cells(toy[1], 2)[:2].reshape(2, 10, 2).mean(axis=(0, 2)), atol=0.04
    )


def test_masks_zones_weights_and_per_plot_targets(toy, toy_fit, tmp_path):
    areas = boxes(
        tmp_path / "a.geojson",
        {
            "pine": (WEST - 300, NORTH - 600, WEST + 300, NORTH),
            "oak": (WEST + 300, NORTH - 30, WEST + 330, NORTH),
        },
    )
    plots = toy[0].assign(weight=np.resize([1, 3], 40))
    result = fit_volume(
        plots, raster=toy[1], method="regression", mask=areas, mask_where="name=Pine", zones=areas, weights="weight"
    )
    whole, oak, pine = (row for _, row in result.totals.iterrows())
    held = result.held_out.join(plots, on="row").query(f"x < {WEST + 300}")
    assert (whole.area_ha, whole.unmapped_ha, whole.plots) == pytest.approx((18, 18, len(held)), rel=2e-3)
    fit = smf.wls("I(observed - predicted) ~ 1", held, weights=held.weight).fit(cov_type="HC1")
    assert whole.standard_error == pytest.approx(18 * fit.bse.iloc[0])
    # The rest of the correction is the gap between the folds' models and the one mapped; see test_totals.
    assert whole.total - whole.map_total == pytest.approx(18 * fit.params.iloc[0], abs=whole.standard_error)
    assert (pine.total, oak.area_ha, np.isnan(oak.total)) == (pytest.approx(whole.total), 0, True)

    per_plot = toy[0].drop(columns="volume_m3_ha").assign(volume_m3=toy[0].volume_m3_ha * 0.04)
    with pytest.raises(DataError, match="`plot_area`"):
        fit_volume(per_plot, raster=toy[1])
    pd.testing.assert_frame_equal(
        fit_volume(per_plot, raster=toy[1], method="regression", plot_area="400m2").totals,
        toy_fit.totals,
        rtol=1e-5,
    )


def test_class_layers_and_the_screen(toy, tmp_path):
    kinds = np.random.default_rng(1).choice([10, 20], (20, 20)).astype("uint8")
    plots = toy[0].assign(
        volume_m3_ha=toy[0].volume_m3_ha + 10.0 * kinds[(NORTH - toy[0].y) // 30, (toy[0].x - WEST) // 30]
    )
    result = fit_volume(plots, raster=[toy[1], raster(tmp_path / "kind.tif", kinds)], categorical="kind", screen=0.01)
    result.save(tmp_path / "out")
    values = cells(tmp_path / "out/map.tif")
    assert values[kinds == 20].mean() - values[kinds == 10].mean() == pytest.approx(100, abs=25)
    assert any(note.endswith("keeps: cover, kind.") for note in result.notes)


def test_site_and_yield_models_map_from_rasters(stands, sites, yields, tmp_path):
    table = stands[:6].assign(age=40, slope_position="middle", aspect=200.0)
    names = ["elevation", "slope", "aspect", "soil_depth_cm", "humus_depth_cm"]
    stack = raster(
        tmp_path / "s.tif",
        table[["elevation_m", "slope_deg", *names[2:]]].to_numpy().T.reshape(5, 2, 3),
        names=names,
    )
    for result, fixed, column in (
        (sites, "", "site_index_common_m"),
        (yields, ",age=40", "volume_m3_ha_predicted"),
    ):
        totals = map_rasters(result.model, tmp_path / "out", raster=stack, set=f"slope_position=中{fixed}")
        np.testing.assert_allclose(
            cells(tmp_path / "out/map.tif").ravel(),
            result.model.predict(table.drop(columns="dominant_height_m"))[column],
            rtol=2**-11,
        )
        assert np.isnan(totals.map_total[0]) == (result is sites)


def test_paper_recipe(land):
    folder = land[0]
    result = fit_volume(
        folder / "simulated_volume.csv",
        scene=folder / "scene",
        dem=folder / "dem.tif",
        method="paper",
        generations="2,4",
        fitness="both",
        network="population=6",
    )
    assert len(result.model.inputs) == 18
    assert tuple(paper.STARTS) == PAPER_MODELS
    assert result.generations.groupby(["fitness", "start"]).size().tolist() == [2] * 6
    assert result.report().count(" won (") == 4
    assert abs(result.totals.total[0] - land[1]) < 3 * result.totals.standard_error[0]


def test_every_unit_of_an_amount_per_area_has_a_total():
    assert {unit for unit, facts in UNITS.items() if facts["of"].endswith(("per area", "basal area"))} <= set(DENSITIES)


def test_a_target_per_hectare_cannot_be_called_per_plot(land):
    with pytest.raises(DataError, match="headed as per unit of area"):
        fit_volume(land[0] / "simulated_volume.csv", dem=land[0] / "dem.tif", per="plot", plot_area="400m2")


def test_grisons_published_estimate(data):
    plots = pd.read_csv(data / "volume/grisons_plots.csv").dropna(subset="tvol")
    fit = smf.ols("tvol ~ mean + stddev + max + q75", plots).fit()
    map_mean = fit.predict(pd.read_csv(data / "volume/grisons_population_means.csv"))[0]
    residual = direct_mean(fit.resid.to_numpy(), Design.of(np.ones(67)))
    assert (map_mean + residual.mean, residual.standard_error**2) == pytest.approx((376.7426, 202.5602), abs=1e-4)


def test_bartlett(data):
    case = data / "cases/bartlett"
    rasters = [case / f"{name}.tif" for name in ("dem", "slope", "tasseled_cap")]
    result = fit_volume(case / "plots.csv", target="biomass_2002_t_ha", raster=rasters, mask=case / "boundary.gpkg")
    published = pd.read_csv(case / "published_plot_predictors.csv").rename(
        columns={"ELEV": "elevation", "SLOPE": "slope"}
    )
    np.testing.assert_array_equal(result.predictions[published.columns[1:]], published.iloc[:, 1:])
    whole = result.totals.iloc[0]
    assert (whole.area_ha, whole["mean"], whole.mean_standard_error) == (
        pytest.approx(1131.66),
        pytest.approx(227.3, rel=0.02),
        pytest.approx(3.5, abs=0.2),
    )


def test_bighorn(data):
    case = data / "cases/bighorn"
    result = fit_volume(
        case / "plots.csv",
        crs="EPSG:4269",
        dem=case / "dem.tif",
        mask=case / "boundary.gpkg",
        zones=case / "districts.gpkg",
    )
    totals = result.totals
    assert (len(totals), totals.plots[0], totals.area_ha[0]) == (5, 56, pytest.approx(450_179, rel=0.005))
    assert (totals.zone[4], totals.area_ha[4] < 500) == ("(no zone)", True)  # slivers between the two files
    assert totals["mean"][0] == pytest.approx(79.9, abs=12.3)
    assert any("taken as nodata" in note for note in result.notes)
    with pytest.raises(DataError, match="`mask_where`"):
        fit_volume(case / "plots.csv", dem=case / "dem.tif", mask=case / "forest_nonforest.tif")
