"""What the inventory job makes of plots, blanks and designs as people write them. All data are simulated."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from sylvametry import DataError, inventory
from sylvametry.jobs.inventory import JOB, InventorySettings
from sylvametry.jobs.running import open_for

TREES = pd.read_csv(
    io.StringIO(
        """plot,species,dbh_cm,volume_m3
1,oak,20,0.25
1,oak,30,0.7
1,ash,8,
2,ash,40,1.3
2,oak,25,0.45
3,oak,35,1.0
3,ash,22,0.3
3,ash,9,
"""
    )
)
PLOTS = pd.DataFrame({"plot": [1, 2, 3, 4], "plot_area_m2": 500})
VOLUMES = pd.DataFrame(
    {"plot": range(1, 8), "stratum": list("aaabbbc"), "volume_m3_ha": [100.0, 120, 140, 200, 230, 260, 175]}
)
STRATA = pd.DataFrame({"stratum": list("abc"), "area_ha": [10.0, 10, 5]})


def row(result, variable="volume"):
    return result.estimates[result.estimates.variable == variable].iloc[0]


def refused(said, table, **settings):
    with pytest.raises(DataError, match=said):
        inventory(table, **settings)


def test_an_empty_plot_counts_as_zero_however_it_is_written():
    listed = inventory(TREES, plots=PLOTS)
    blank_row = inventory(pd.concat([TREES, pd.DataFrame({"plot": [4]})]), plot_area="500m2")
    values = 20 * np.array([0.95, 1.75, 1.3, 0])
    for result in (listed, blank_row):
        assert row(result)[["plots", "mean", "mean_standard_error"]].tolist() == pytest.approx(
            [4, 20, values.std(ddof=1) / 2]
        )
        assert result.plots.volume_m3_ha.tolist() == pytest.approx(values)
        assert "count as zero: 1" in result.report()
    assert "'volume_m3' is blank on the 2 live trees under 20 cm alone; they count as zero." in listed.notes


@pytest.mark.parametrize(
    ("column", "settings"),
    [
        ({"status": ["ok", "ok", "ok", "not measured"]}, {}),
        ({"measured": ["yes", "yes", "yes", "no"]}, {}),
        ({"PLOT_STATUS_CD": [1, 1, 1, 3]}, {}),
        ({"plot_status": ["F", "F", "F", "cliff"]}, {"unmeasured": "cliff"}),
    ],
)
def test_an_unmeasured_plot_is_left_out_and_counted(column, settings):
    result = inventory(TREES, plots=PLOTS.assign(**column), **settings)
    assert (row(result).plots, row(result)["mean"]) == (3, pytest.approx(80 / 3))
    assert any("the plot was not measured: 1 (4)" in line for line in result.warnings)
    assert np.isnan(result.plots.stems_ha.iloc[-1])


def test_an_unknown_status_of_a_treeless_plot_is_asked_about():
    plots = PLOTS.assign(plot_status=["F", "F", "F", "cliff"])
    refused("unmeasured='cliff'", TREES, plots=plots)
    assert row(inventory(TREES, plots=plots, unmeasured="none")).plots == 4


def test_a_plot_whose_live_tree_has_no_diameter_is_left_out():
    result = inventory(TREES.assign(dbh_cm=TREES.dbh_cm.mask(TREES.index == 3)), plots=PLOTS)
    assert row(result, "stems")[["plots", "mean"]].tolist() == pytest.approx([3, 40])
    assert any("live trees lack diameters: 1 (2)" in line for line in result.warnings)


@pytest.mark.parametrize(
    ("said", "trees", "settings"),
    [
        (r"1 plots have trees, but are not in the table of `plots`: 3", TREES, {"plots": PLOTS.drop(2)}),
        ("has plot 1 more than once", TREES, {"plots": pd.concat([PLOTS, PLOTS[:1]])}),
        ("'stratum' is not what the table", TREES.assign(stratum="a"), {"plots": PLOTS.assign(stratum=list("abaa"))}),
        ("blank on 1 live trees", TREES.assign(volume_m3=TREES.volume_m3.mask(TREES.index == 3)), {"plots": PLOTS}),
        ("volume_m3=dm3", TREES.assign(volume_m3=1000 * TREES.volume_m3), {"plots": PLOTS}),
        (
            "no volume equation for ash",
            TREES,
            {"plots": PLOTS, "equations": pd.DataFrame([["oak", 1e-4, 2.5, 0]], columns=["species", *"abc"])},
        ),
        ("which no tree has", TREES, {"plots": PLOTS, "equations": pd.DataFrame([[0.1, 2.5, 0]], columns=[*"abc"])}),
        ("Heights are needed", TREES, {"plots": PLOTS, "equations": pd.DataFrame([[1e-4, 2, 1]], columns=[*"abc"])}),
        ("no trees have no 'soil'", TREES.assign(soil=TREES["plot"] % 2), {"plots": PLOTS, "by": "soil"}),
        ("Nothing says what area", TREES, {}),
        ("needs plots of fixed area", TREES, {"baf": 4, "area": "9ha", "finite": True}),
        ("`finite` needs `area`", TREES, {"plots": PLOTS, "finite": True}),
        ("cover 150%", TREES, {"plots": PLOTS, "finite": True, "area": "0.1ha"}),
        ("comma may be", TREES, {"plots": PLOTS, "area": "1,250ha"}),
        ("No tree reaches", TREES, {"plots": PLOTS, "min_dbh": 50}),
        ("share from 0.5", TREES, {"plots": PLOTS, "confidence": 95}),
        ("nothing gives their areas", VOLUMES, {}),
        ("add up to 25 ha", VOLUMES, {"strata": STRATA, "area": "30ha"}),
        ("Stratum c has an area, but no measured plot", VOLUMES[:6], {"strata": STRATA}),
        ("`min_dbh` needs a tree list", VOLUMES, {"strata": STRATA, "min_dbh": 5}),
        ("Plot 1 has several rows", pd.concat([VOLUMES, VOLUMES[:1].assign(volume_m3_ha=90)]), {"strata": STRATA}),
        (
            "per hectare or per plot",
            VOLUMES.rename(columns={"volume_m3_ha": "volume"}),
            {"strata": STRATA, "plot_area": "500m2"},
        ),
        ("very area of another", VOLUMES.assign(stratum_area_ha=[8, 8, 8, 12, 12, 12, 12]), {}),
        ("needs strata whose areas are known", VOLUMES, {"strata": "proportional", "post_stratified": True}),
    ],
)
def test_what_is_in_doubt_stops_the_run(said, trees, settings):
    refused(said, trees, **settings)


def test_a_misplaced_decimal_point_stops_the_run():
    plots = pd.DataFrame({"plot": range(30), "volume_m3_ha": np.random.default_rng(0).normal(200, 40, 30)})
    plots.loc[7, "volume_m3_ha"] = 2150
    refused("Plot 7 has 2,150 m3/ha", plots)
    assert row(inventory(plots, keep_wild=True))["mean"] == pytest.approx(plots.volume_m3_ha.mean())


def test_diameters_alone_give_stems_and_basal_area():
    tally = pd.DataFrame({"plot": [1, 1, 2, 2], "dbh_cm": [10, 20, 10, 30], "count": [5, 2, 4, 1]})
    result = inventory(tally, plot_area="0.1ha", area=12)
    assert result.estimates.variable.tolist() == ["stems", "basal_area"]
    assert result.estimates.total.tolist() == pytest.approx(
        [12 * 60, 12 * 5 * np.pi * (9 * 0.05**2 + 2 * 0.1**2 + 0.15**2)]
    )


def test_nested_and_prism_plots():
    nested = inventory(TREES.assign(plot_area_m2=np.where(TREES.dbh_cm < 10, 100, 500)))
    assert row(nested, "stems")["mean"] == pytest.approx((6 * 20 + 2 * 100) / 3)
    assert row(inventory(TREES, baf=2), "basal_area")["mean"] == pytest.approx(2 * 8 / 3)
    on_points = inventory(TREES, plots=PLOTS[["plot"]].assign(baf=[2, 4, 2, 4]))
    assert row(on_points, "basal_area")["mean"] == pytest.approx((6 + 8 + 6) / 4)


def test_an_equation_of_diameter_alone_fills_no_height():
    equations = pd.DataFrame([[2e-4, 2.4, 0]], columns=[*"abc"])
    result = inventory(TREES.assign(height_m=np.nan), plots=PLOTS, equations=equations)
    assert row(result)[["mean", "model_error"]].tolist() == pytest.approx([5 * 2e-4 * (TREES.dbh_cm**2.4).sum(), 0])


def test_values_per_plot_are_divided_by_each_plots_area():
    plots = pd.DataFrame({"plot": [1, 2, 3], "plot_area_m2": [400, 800, 500], "volume_m3": [4.0, 16, 0]})
    assert row(inventory(plots))["mean"] == pytest.approx(100)
    assert row(inventory(plots.rename(columns={"volume_m3": "volume"}), per="plot"))["mean"] == pytest.approx(100)


def test_a_blank_leaves_a_plot_out_of_that_variable_alone():
    plots = VOLUMES[:6].assign(
        basal_area_m2_ha=[10, 12, np.nan, 20, 22, 24], dominant_height_m=[9, np.nan, 12, 20, 20, 20]
    )
    found = inventory(plots, strata=STRATA[:2], target=["volume_m3_ha", "basal_area_m2_ha", "dominant_height_m"])
    assert row(found)[["plots", "total"]].tolist() == pytest.approx([6, 3500])
    assert row(found, "basal_area")[["plots", "total"]].tolist() == pytest.approx([5, 330])
    assert row(found, "dominant_height_m")["mean"] == pytest.approx(81 / 5)
    assert np.isnan(row(found, "dominant_height_m").total)
    assert any("no basal_area" in line and "1 (3)" in line for line in found.warnings)


@pytest.mark.parametrize("lone", [175.0, 400.0, 0.0])
def test_a_stratum_with_one_plot_is_never_without_variance(lone):
    """At 175, the plot lies on the overall mean."""
    result = inventory(VOLUMES.assign(volume_m3_ha=[*VOLUMES.volume_m3_ha[:6], lone]), strata=STRATA)
    of_others = 100 * 20**2 / 3 + 100 * 30**2 / 3
    pooled = 5**2 * (20**2 + 30**2) / 2
    against_mean = 5**2 * (lone - row(result)["mean"]) ** 2 * 7 / 6
    assert row(result).standard_error ** 2 == pytest.approx(of_others + max(pooled, against_mean))
    assert result.estimates.standard_error[1:3].tolist() == pytest.approx(np.sqrt([100 * 20**2 / 3, 100 * 30**2 / 3]))
    assert np.isnan(result.estimates.standard_error[3])
    assert any("Stratum c has one plot" in line for line in result.warnings)


def test_strata_areas_from_a_column_a_table_or_polygons(tmp_path):
    def square(name, west, width):
        ring = [[west, 0], [west + width, 0], [west + width, 1000], [west, 1000], [west, 0]]
        return {
            "type": "Feature",
            "properties": {"stratum": name},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }

    def polygons(*features):
        equal_area = {"type": "name", "properties": {"name": "EPSG:3035"}}
        (path := tmp_path / "strata.geojson").write_text(
            json.dumps({"type": "FeatureCollection", "crs": equal_area, "features": features})
        )
        return path

    parts = [square("a", 4e6, 60), square("b", 4e6 + 60, 100), square("a", 4e6 + 160, 40), square("c", 4e6 + 200, 50)]
    areas = VOLUMES.stratum.map(STRATA.set_index("stratum").area_ha)
    results = [
        inventory(VOLUMES, strata=STRATA),
        inventory(VOLUMES, strata=pd.DataFrame({"stratum": STRATA.stratum, "area_ac": STRATA.area_ha / 0.40468564224})),
        inventory(VOLUMES.assign(stratum_area_ha=areas)),
        inventory(VOLUMES.rename(columns={"stratum": "type"}).assign(size_ha=areas), stratum="type", area="size_ha"),
        inventory(VOLUMES, strata=polygons(*parts)),
    ]
    assert [row(each).total for each in results] == pytest.approx([1200 + 2300 + 875] * 5, rel=1e-6)
    refused("overlap", VOLUMES, strata=polygons(*parts, square("c", 4e6, 30)))


def test_a_remeasured_list_gives_the_latest_inventory():
    earlier = TREES.assign(year=2015, dbh_cm=TREES.dbh_cm - 2, volume_m3=0.8 * TREES.volume_m3)
    both = pd.concat([earlier, TREES.assign(year=2020)])
    assert row(inventory(both, plots=PLOTS))["mean"] == pytest.approx(20)
    assert row(inventory(both, plots=PLOTS, use_visit=2015))["mean"] == pytest.approx(16)
    by_visit = pd.concat([PLOTS.assign(year=2015), PLOTS.assign(year=2020)])
    assert row(inventory(both, plots=by_visit))[["plots", "mean"]].tolist() == pytest.approx([4, 20])


def test_a_plot_that_lost_its_trees_is_empty_only_if_its_visit_is_listed():
    trees = pd.concat([TREES.assign(plot=TREES["plot"] + 10 * i) for i in range(3)])
    plots = pd.DataFrame({"plot": trees["plot"].unique()}).assign(plot_area_m2=PLOTS.plot_area_m2[0])
    felled = trees["plot"] == trees["plot"].iloc[0]
    both = pd.concat([trees.assign(year=2015), trees[~felled].assign(year=2020)])
    refused("either empty or not measured", both, plots=plots)
    by_visit = pd.concat([plots.assign(year=2015), plots.assign(year=2020)])
    assert row(inventory(both, plots=by_visit)).plots == len(plots)


def test_plot_numbers_that_restart_in_each_stratum():
    trees = pd.concat([TREES.assign(stratum="a"), TREES.assign(stratum="b", volume_m3=1.2 * TREES.volume_m3)])
    plots = pd.concat([PLOTS.assign(stratum="a"), PLOTS.assign(stratum="b")])
    assert row(inventory(trees, plots=plots, strata=STRATA[:2]))[["plots", "total"]].tolist() == pytest.approx([8, 440])


def test_a_side_table_is_never_overwritten(cli, tmp_path):
    TREES.to_csv(tmp_path / "list.csv", index=False)
    PLOTS.to_csv(tmp_path / "plots.csv", index=False)
    status, _ = cli("inventory", tmp_path / "list.csv", "--plots", tmp_path / "plots.csv", "--out", tmp_path)
    assert status == 2
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "plots.csv"), PLOTS)


PRISM = pd.DataFrame({"point": [1, 1, 2, 2, 3, 3], "DBH (in)": [10.0, 14, 12, 20, 16, 18]})
TALLY = pd.DataFrame(
    [(plot, dbh, 1 + (plot + dbh) % 3) for plot in range(1, 9) for dbh in range(12, 32, 4)],
    columns=["plot", "dbh_cm", "count"],
)
ACRE = 0.40468564224


@pytest.mark.parametrize(("header", "size"), [("Volume (bd ft)", 1), ("Board Feet", 1), ("Volume (MBF)", 1000)])
def test_board_feet_stay_board_feet(header, size):
    feet = np.array([40, 120, 80, 330, 190, 250])
    result = inventory(PRISM.assign(**{header: feet / size}), baf="10ft2/ac", area="100ac", target=header)
    per_acre = 10 / (np.pi * (PRISM["DBH (in)"] / 24) ** 2) @ feet / 3
    assert row(result, header)[["unit", "total"]].tolist() == ["bf", pytest.approx(100 * per_acre)]
    assert "board feet/ac" in repr(result)
    assert "volume_m3_ha" not in result.plots


@pytest.mark.parametrize(
    ("header", "per_hectare"),
    [("Volume (bd ft/ac)", 1 / ACRE), ("tons/acre", 1 / ACRE), ("每亩蓄积", 15), ("每亩产量", 15)],
)
def test_a_plot_value_is_on_the_area_that_its_header_names(header, per_hectare):
    result = inventory(pd.DataFrame({"plot": [1, 2, 3], header: [20.0, 30, 40]}), target=header)
    assert result.estimates["mean"][0] == pytest.approx(30 * per_hectare)


def test_a_bare_amount_is_asked_about_where_another_area_is_likely():
    plots = pd.DataFrame({"plot": [1, 2, 3], "volume": [2000.0, 3000, 4000]})
    refused("volume=ft3/ac", plots, area="200ac")
    refused("volume=ft3/ac", plots.assign(TPA=200))
    refused("per hectare or per plot", plots.rename(columns={"volume": "plot_volume"}), target="plot_volume")


@pytest.mark.parametrize("factor", [{"baf": "10ft2/ac"}, {"baf": 10, "units": "baf=ft2/ac"}])
def test_bare_diameters_beside_a_us_prism_are_asked_about(factor):
    refused("US units are in use", PRISM.rename(columns={"DBH (in)": "DBH"}), **factor)


def test_the_counts_of_a_tally_are_never_passed_over():
    stems = TALLY["count"].sum() / 8 * 25
    assert row(inventory(TALLY.rename(columns={"count": "No. stems"}), plot_area="400m2"), "stems")["mean"] == stems
    unknown = TALLY.rename(columns={"count": "Stück"})
    refused("count='Stück'", unknown, plot_area="400m2")
    assert row(inventory(unknown, plot_area="400m2", count="Stück"), "stems")["mean"] == stems
    refused("0 where there was no tree", TALLY.assign(count=TALLY["count"].replace(3, None)), plot_area="400m2")


@pytest.mark.parametrize("mark", [{"remarks": "steep, inaccessible"}, {"备注": "未调查"}, {"why": "access denied"}])
def test_an_empty_plot_whose_remark_says_that_it_was_not_reached_is_left_out(mark):
    plots = PLOTS.assign(**{name: [None, None, None, text] for name, text in mark.items()})
    assert row(inventory(TREES, plots=plots))[["plots", "mean"]].tolist() == pytest.approx([3, 80 / 3])


def test_statistics_under_a_table_are_no_plots(tmp_path):
    (tmp_path / "a.csv").write_text("plot,volume_m3_ha\nNW,100\nSE,120\nSD,170\nMean,130\nSD,36\nCV%,28\n")
    assert row(inventory(tmp_path / "a.csv"))[["plots", "mean"]].tolist() == pytest.approx([3, 130])


def test_one_workbook_holds_every_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "cruise.xlsx") as book:
        TREES.to_excel(book, sheet_name="Trees", index=False)
        PLOTS.assign(stratum=list("aabb")).to_excel(book, sheet_name="Plots", index=False)
        STRATA[:2].to_excel(book, sheet_name="Strata", index=False)
    assert row(inventory(path, plots=path, strata=path)).total == pytest.approx(400)


def test_the_stands_of_a_stratum_add_up():
    stands = pd.DataFrame({"stand": range(4), "stratum": list("aabc"), "area_ha": [4.0, 6, 10, 5]})
    assert row(inventory(VOLUMES, strata=stands)).total == pytest.approx(row(inventory(VOLUMES, strata=STRATA)).total)
    refused("more than once", VOLUMES, strata=stands.drop(columns="stand"))


def test_slips_that_would_move_the_total_stop_the_run():
    settings = {"plot_area": "400m2", "target": "none"}
    refused("leading zeros", TREES.assign(plot=["1", "01", "1", "2", "2", "3", "3", "3"]), **settings)
    refused("cut", TREES.assign(status=["cut", "leave"] * 4), **settings)
    refused("cover 240%", TREES, area="0.05ha", **settings)
    trees = TALLY.drop(columns="count").assign(tree=range(40))
    refused("row 7 alone", trees.assign(dbh_cm=trees.dbh_cm.mask(trees.index == 7, 80)), **settings)


def test_a_ratio_of_trees_gets_its_mean():
    result = inventory(TREES.assign(crown_ratio=0.4), plot_area="400m2", target="crown_ratio")
    assert row(result, "crown_ratio")["mean"] == pytest.approx(0.4)


def test_a_plot_that_is_left_out_is_counted_once():
    visits = pd.DataFrame([(plot, year, 100.0 + plot) for plot in range(12) for year in (2010, 2015, 2020)])
    visits = visits.set_axis(["plot", "year", "volume_m3_ha"], axis=1).query("plot > 1 or year < 2020")
    assert "another visit: 2 (0, 1)" in repr(inventory(visits))


def test_the_preview_takes_the_trees_own_volumes_and_fills_no_heights():
    settings = InventorySettings(plot_area="500m2", equations="chave-2014", wood_density="0.5")
    book = open_for(JOB, TREES, settings)  # It has no heights, so filling them would be refused.
    JOB.steps.understand(book, settings)
    assert ("volume_m3",) in [choice.columns for choice in book.account.choices]
