"""What a total is of: its visit, its design, its zones and its plots. All the data are simulated."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from geo import NORTH, WEST, boxes, cells, raster

from sylvametry import DataError, fit_volume, map_rasters
from sylvametry.jobs.map_model import map_model
from sylvametry.jobs.running import open_for
from sylvametry.jobs.volume import JOB, VolumeSettings
from sylvametry.settings.imagery import Map

SIDE = 40
HECTARES = SIDE**2 * 0.09


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    """The western quarter is 200 m³/ha richer, which the one layer does not show."""
    folder, rng = tmp_path_factory.mktemp("forest"), np.random.default_rng(0)
    cover = rng.uniform(0, 1, (SIDE, SIDE)).astype("float32")
    volume = 100 + 100 * cover + 200 * (np.arange(SIDE) < 10) + rng.normal(0, 10, cover.shape)

    def plots(count, columns=(0, SIDE), seed=1):
        row, column = np.divmod(
            np.random.default_rng(seed).permutation(SIDE * np.ptp(columns))[:count], np.ptp(columns)
        )
        column += columns[0]
        place = {"x": WEST + 30 * column + 15, "y": NORTH - 30 * row - 15}
        return pd.DataFrame({"plot": 1000 * seed + np.arange(count), **place, "volume_m3_ha": volume[row, column]})

    layer = raster(folder / "cover.tif", cover)

    def fit(table, **settings):
        return fit_volume(table, **{"raster": layer, "method": "regression"} | settings)

    def understand(table, **settings):
        given = VolumeSettings(raster=layer, **settings)
        return JOB.steps.understand(open_for(JOB, table, given), given).survey

    strata = [plots(60, (0, 10), 2).assign(stratum="W"), plots(30, (10, SIDE), 3).assign(stratum="E")]
    return SimpleNamespace(
        cover=cover,
        total=volume.sum() * 0.09,
        layer=layer,
        plots=plots,
        fit=fit,
        understand=understand,
        stratified=pd.concat(strata, ignore_index=True),
    )


def whole(result):
    return result.totals.iloc[0]


def strip(west, east):
    return (WEST + 30 * west, NORTH - 30 * SIDE, WEST + 30 * east, NORTH)


def test_a_stratified_total_holds_the_truth_with_the_textbook_error(forest):
    plots = forest.stratified
    result = forest.fit(plots.assign(stratum_area_ha=plots.stratum.map({"W": 36, "E": 108})))
    residuals = (result.held_out.observed - result.held_out.predicted).groupby(
        plots.stratum[result.held_out.row].values
    )
    variance = (pd.Series({"W": 36, "E": 108}) ** 2 * residuals.var() / residuals.size()).sum()
    assert whole(result).standard_error == pytest.approx(np.sqrt(variance))
    assert abs(whole(result).total - forest.total) < 3 * np.sqrt(variance) < 0.05 * forest.total
    assert whole(result).map_total == pytest.approx(forest.total, rel=0.05)
    assert abs(result.scores.bias[0]) < 10


def test_a_model_that_knows_nothing_gives_the_plots_own_weighted_mean(forest, tmp_path):
    """Each fold then predicts one value, and its gap from the map must cancel out of its plots' residuals."""
    plots = forest.stratified.assign(weight=np.repeat([1, 6], [60, 30]))
    zones = boxes(tmp_path / "z.geojson", {"W": strip(0, 10), "E": strip(10, SIDE)})
    result = forest.fit(plots, raster=raster(tmp_path / "flat.tif", np.ones((SIDE, SIDE))), zones=zones)
    means = [np.average(plots.volume_m3_ha, weights=plots.weight), *plots.groupby("stratum").volume_m3_ha.mean()]
    assert list(result.totals["mean"]) == pytest.approx(means, abs=0.13)  # A map near 280 is rounded by that.


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("weight", (0.6, 3.6)),
        ("Weight", (0.25, 0.75)),
        ("inclusion_probability", (0.15, 0.025)),
        ("层面积", (540, 1620)),
        ("EXPNS", (1, 6)),
    ],
)
def test_a_design_means_the_same_however_it_is_stated(forest, header, values):
    plots = forest.stratified
    stated = plots.assign(**{header: np.where(plots.stratum == "W", *values)})
    stated.loc[0, "volume_m3_ha"] = np.nan  # Its stratum keeps its area.
    weights = forest.understand(stated).weights("volume_m3_ha")
    assert weights / weights.sum() == pytest.approx([0, *[0.25 / 59] * 59, *[0.75 / 30] * 30])


def test_strata_of_unknown_size_stop_the_run_until_the_advice_is_taken(forest, cli, tmp_path):
    forest.stratified.to_csv(table := tmp_path / "plots.csv", index=False)
    (areas := tmp_path / "areas.csv").write_text("stratum,area_ha\nw,36\nE,108\n")
    command = ["volume", table, "--raster", forest.layer, "--method", "regression", "--out", tmp_path / "out"]
    status, message = cli(*command)
    assert (status, "--strata proportional" in message) == (2, True)
    for strata, expected in ((areas, forest.total), ("proportional", forest.stratified.volume_m3_ha.mean() * HECTARES)):
        assert cli(*command, "--strata", strata)[0] == 0
        assert pd.read_csv(tmp_path / "out/totals.csv").total[0] == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize(
    ("listing", "cause"),
    [
        ({"stratum": ["W"], "area_ha": [1]}, "E has plots, but no area"),
        ({"stratum": [*"WEN"], "area_ha": [1, 2, 3]}, "N has an area, but no measured plot"),
        ({"stratum": [*"WEE"], "area_ha": [1, 2, 3]}, "more than once"),
        ({"stratum": [*"WE"], "plots": [60, 30]}, "table of areas"),
    ],
)
def test_a_table_of_strata_must_match_the_plots(forest, listing, cause):
    with pytest.raises(DataError, match=cause):
        forest.understand(forest.stratified, strata=pd.DataFrame(listing))


def test_a_mass_is_not_taken_for_a_sampling_weight(forest):
    plots = forest.plots(40)
    with pytest.raises(DataError, match="weights='none'"):
        forest.understand(plots.assign(weight=0.8 * plots.volume_m3_ha))
    for header, settings in (("weight", {"weights": "none"}), ("weight_kg", {})):
        survey = forest.understand(plots.assign(**{header: 0.8 * plots.volume_m3_ha}), **settings)
        assert np.ptp(survey.weights("volume_m3_ha")) == 0


def test_a_total_is_of_the_latest_visit_unless_another_is_named(forest):
    now = forest.plots(60).assign(year=2020)
    then = now.assign(year=2010, volume_m3_ha=0.6 * now.volume_m3_ha)
    lost = forest.plots(2, seed=7).assign(year=2010)
    both = pd.concat([now, lost, then], ignore_index=True)
    result = forest.fit(both)
    assert whole(result).total == pytest.approx(whole(forest.fit(now)).total)
    assert "The total is for year 2020. The 62 rows of other visits" in repr(result)
    assert "(measured only at another visit): 2 (7000, 7001)" in repr(result)
    assert whole(forest.fit(both, use_visit=2010)).total == pytest.approx(0.6 * whole(result).total, rel=0.05)
    with pytest.raises(DataError, match="found 2010, 2020"):
        forest.understand(both, use_visit=2015)


@pytest.mark.parametrize(
    ("header", "earlier", "later"),
    [
        ("year", [2011, 2012, 2013], [2014, 2015, 2016]),
        ("date", ["2020-02-20"], ["2020-11-25"]),
        ("measurement", [9], [10]),
    ],
)
@pytest.mark.parametrize("numbers", ["kept", "new", "none"])
def test_visits_are_found_however_they_are_marked(forest, header, earlier, later, numbers):
    plots = forest.plots(30)
    both = pd.concat([plots.assign(**{header: np.resize(when, 30)}) for when in (later, earlier)], ignore_index=True)
    both = {"kept": both, "new": both.assign(plot=range(60)), "none": both.drop(columns="plot")}[numbers]
    assert list(forest.understand(both).placed.occasion.rows) == [True] * 30 + [False] * 30


def test_a_panel_with_a_check_plot_is_one_inventory(forest):
    panel = forest.plots(30).assign(year=np.resize([2011, 2012, 2013], 30))
    rows = forest.understand(pd.concat([panel, panel[:1].assign(year=2013)], ignore_index=True)).placed.occasion.rows
    assert list(rows) == [False] + [True] * 30


def test_visits_in_doubt_are_asked_about_and_the_advice_settles_them(forest):
    first, second = forest.plots(30), forest.plots(20, (0, 1), 5).assign(x=WEST + 1.0)
    for parts, advice, settings, count in (
        ([first.assign(year=2010), second.assign(year=2020)], "use_visit=2020", {"use_visit": 2020}, 20),
        ([first.assign(year=2010), first[:10].assign(year=2020)], "use_visit='latest'", {"use_visit": "latest"}, 30),
        ([first.assign(visit="old"), first.assign(visit="new")], "use_visit='new'", {"use_visit": "new"}, 30),
        ([first.assign(period=1), first.assign(period=2)], "`visit`", {"visit": "period"}, 30),
        ([first.assign(date="03/11/2020"), first.assign(date="10/02/2020")], "dates=", {"dates": "day-first"}, 30),
        ([first, first.assign(volume_m3_ha=first.volume_m3_ha + 9)], "visit='none'", {"visit": "none"}, 60),
    ):
        table = pd.concat(parts, ignore_index=True)
        with pytest.raises(DataError, match=advice):
            forest.understand(table)
        assert forest.understand(table, **settings).placed.occasion.rows.sum() == count


def test_tables_of_one_inventory_are_not_asked_about(forest, tmp_path):
    plots = forest.plots(30)
    subplots = pd.concat([plots.assign(subplot=n) for n in (1, 2)], ignore_index=True)
    for table in (subplots, plots.assign(plot=plots["plot"] // 3), plots.assign(date=np.resize(["wet", "dry"], 30))):
        assert forest.understand(table).placed.occasion.rows.all()
    strata = raster(tmp_path / "stratum.tif", (forest.cover > 0.5).astype("uint8"))
    assert whole(forest.fit(plots, raster=strata, categorical="stratum")).plots == 30


def test_zones_are_the_area_and_add_up(forest, tmp_path):
    plots = forest.plots(80)
    plots = plots[plots.x != WEST + 30 * 25 + 15]
    zones = boxes(tmp_path / "z.geojson", {"a": strip(-5, 12), "b": strip(12, 25), "bare": strip(25, 26)})
    added = ["area_ha", "unmapped_ha", "outside_applicability_ha", "plots", "map_total", "total"]
    result = forest.fit(plots, zones=zones)
    totals = result.totals
    assert (totals.area_ha[0], totals.unmapped_ha[0]) == pytest.approx((26 * 3.6, 5 * 3.6), rel=1e-3)
    np.testing.assert_allclose(totals[added][1:].sum(), totals[added].iloc[0])
    assert list(totals.standard_error.isna()) == [False] * 4
    assert f"(outside the area): {(plots.x > WEST + 30 * 26).sum()} (" in repr(result)
    mapped = map_rasters(result.model, tmp_path / "out", raster=forest.layer, zones=zones)
    assert (cells(tmp_path / "out/map.tif").count(), mapped.map_total[0]) == (26 * SIDE, totals.map_total[0])

    mask = boxes(tmp_path / "m.geojson", {"all": strip(-2, 43)})
    totals = forest.fit(plots, zones=zones, mask=mask).totals.set_index("zone")
    assert list(totals.loc["(no zone)", added[:2]]) == pytest.approx([14 * 3.6, 3 * 3.6], rel=1e-3)
    np.testing.assert_allclose(totals[added][1:].sum(), totals.loc["all", added])
    assert totals.total["all"] == pytest.approx(whole(forest.fit(plots)).total)


def test_every_plot_is_in_the_total_or_named(forest, tmp_path):
    plots = forest.plots(100)
    cloudy = raster(tmp_path / "cover.tif", np.where(np.arange(SIDE) < 10, np.nan, forest.cover))
    under = plots[plots.x < WEST + 300]
    odd = plots.drop(under.index).index[:4]
    plots.loc[odd[0], "x"] = np.nan
    plots.loc[odd[1], "x"] = WEST - 500
    plots.loc[odd[2:], "volume_m3_ha"] = [np.nan, -5]
    result = forest.fit(plots, raster=cloudy)
    reasons = ("no usable coordinates", "off the image", "no measured value", "a value below zero")
    for why, name in zip(reasons, plots["plot"][odd], strict=True):
        assert f"({why}): 1 ({name})" in repr(result)
    assert f"(under cloud or without data): {len(under)} ({under['plot'].iloc[0]}, " in repr(result)
    assert whole(result).plots == 100 - 4 - len(under)
    # The rich quarter is under cloud, and its own plots stand for it.
    everything = whole(result).total + 36 * under.volume_m3_ha.mean()
    assert f"all 144 ha hold {everything:,.0f} m³ (standard error " in repr(result)
    assert everything == pytest.approx(forest.total, rel=0.03)


@pytest.mark.parametrize("is_cloudy", [False, True])
def test_a_wild_plot_is_named_and_is_in_neither_total(forest, tmp_path, is_cloudy):
    plots = forest.plots(100)
    cloudy = raster(tmp_path / "cover.tif", np.where(np.arange(SIDE) < 10, np.nan, forest.cover))
    row = plots.index[(plots.x < WEST + 300) == is_cloudy][0]
    plots.loc[row, "volume_m3_ha"] *= 100
    result = forest.fit(plots, raster=cloudy)
    assert f"(a value far beyond all others): 1 ({plots['plot'][row]})" in repr(result)
    assert result.summary().answer[:5] == forest.fit(plots.drop(row), raster=cloudy).summary().answer[:5]


def test_a_loss_is_mapped_and_totalled_below_zero(forest, tmp_path):
    plots = forest.plots(60)
    change = 100 * forest.cover - 70
    plots = plots.drop(columns="volume_m3_ha").assign(
        change_m3_ha=change[(NORTH - plots.y) // 30, (plots.x - WEST) // 30]
    )
    zones = boxes(tmp_path / "z.geojson", {"a": strip(0, 20), "b": strip(20, SIDE)})
    result = forest.fit(plots, target="change_m3_ha", zones=zones, intervals=True)
    result.save(tmp_path / "out")
    truth = np.multiply([change.sum(), change[:, :20].sum(), change[:, 20:].sum()], 0.09)
    assert list(result.totals.total) == pytest.approx(truth, rel=0.01)
    assert cells(tmp_path / "out/map.tif", 2).min() <= cells(tmp_path / "out/map.tif").min() < -65


@pytest.mark.parametrize("shift", [0, 1], ids=["aligned", "resampled"])
def test_long_codes_stay_exact_as_zones_masks_and_classes(forest, tmp_path, shift):
    codes = 533_421_101 + np.tile(np.arange(SIDE, dtype="int32") // 10, (SIDE, 1))
    coded = raster(tmp_path / "unit.tif", codes, corner=(WEST + shift, NORTH), nodata=0)
    result = forest.fit(forest.plots(80), raster=[forest.layer, coded], categorical="unit", zones=coded)
    totals = result.totals[1:]
    assert list(totals.zone) == result.model.inputs[1].classes == [f"53342110{n}" for n in (1, 2, 3, 4)]
    assert list(totals.map_mean) == pytest.approx([350, 150, 150, 150], abs=10)
    rasters = {"raster": [forest.layer, coded], "mask": coded}
    assert map_rasters(result.model, tmp_path / "out", mask_where=533_421_102, **rasters).area_ha[0] == 36
    with pytest.raises(DataError, match="533421101, 533421102"):
        map_rasters(result.model, tmp_path / "out", **rasters)


@pytest.mark.parametrize("inputs", ["cover,soil_type", "soil_type"])
def test_a_pixel_of_an_unseen_class_is_what_predict_makes_of_it(forest, tmp_path, inputs):
    soil = np.tile(np.where(np.arange(SIDE) < 10, 1, 3).astype("uint8"), (SIDE, 1))
    # Off the grid by a third of a cell, so that interpolating the codes would invent class 2.
    layers = [forest.layer, raster(tmp_path / "soil_type.tif", soil, corner=(WEST + 10, NORTH))]
    model = forest.fit(forest.plots(200), raster=layers, inputs=inputs).model
    assert model.inputs[-1].classes == ["1", "3"]
    soil[0, :20] = 2
    raster(layers[1], soil)
    mapped = map_model(model, tmp_path / "out", Map(raster=layers))
    rows = model.predict(pd.DataFrame({"cover": forest.cover[0], "soil_type": soil[0]}))
    ours = cells(tmp_path / "out/map.tif")[0].filled(np.nan)
    np.testing.assert_allclose(ours, rows.volume_m3_ha_predicted, rtol=2**-11)
    if inputs == "soil_type":
        assert mapped.totals.unmapped_ha[0] == pytest.approx(1.8)
    else:
        assert not cells(tmp_path / "out/applicability.tif")[0, :20].any()
        assert mapped.summary().warnings[0].startswith("1.8 ha is of a class that no plot has")


def test_a_design_under_other_headers_is_used_or_asked_about(forest):
    plots = forest.stratified.assign(stratum_area_ha=forest.stratified.stratum.map({"W": 36, "E": 108}))
    right = whole(forest.fit(plots)).total
    assert whole(forest.fit(plots.rename(columns={"stratum": "STRATUMCD"}))).total == pytest.approx(right)
    with pytest.raises(DataError, match="no column names the strata"):
        forest.understand(plots.rename(columns={"stratum": "kind"}))
    expanded = plots.assign(expansion_factor=plots.stratum.map({"W": 0.6, "E": 3.6}))
    expanded = expanded.drop(columns=["stratum", "stratum_area_ha"])
    with pytest.raises(DataError, match="weights='expansion_factor'"):
        forest.understand(expanded)
    assert whole(forest.fit(expanded, weights="expansion_factor")).total == pytest.approx(right)


def test_a_mistyped_stratum_does_not_give_one_plot_its_whole_area(forest):
    plots = forest.stratified.assign(stratum_area_ha=forest.stratified.stratum.map({"W": 36, "E": 108}))
    plots.loc[70, "stratum"] = "EE"
    with pytest.raises(DataError, match="row 70 would stand for 43%"):
        forest.understand(plots)
    weights = forest.understand(plots, keep_wild=True).weights("volume_m3_ha")
    assert weights[70] / weights.sum() == pytest.approx(108 / (36 + 108 + 108))


def test_a_plot_is_known_again_a_few_metres_off(forest):
    first = forest.plots(60)
    second = first.assign(x=first.x + 3, y=first.y - 2, volume_m3_ha=first.volume_m3_ha * 1.3)
    with pytest.raises(DataError, match="several rows at one place"):
        forest.understand(pd.concat([first.assign(round=1), second.assign(round=2)]))
    renumbered = pd.concat([first.assign(year=2019), second.assign(plot=second["plot"] + 500, year=2020)])
    assert whole(forest.fit(renumbered)).total == pytest.approx(whole(forest.fit(second)).total, rel=0.01)


def test_pasted_rows_count_once(forest):
    plots = forest.plots(60)
    assert whole(forest.fit(pd.concat([plots, plots[:8]]))).total == whole(forest.fit(plots)).total
