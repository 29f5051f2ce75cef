"""Which rows are one plot and one visit. Every table is simulated."""

import numpy as np
import pandas as pd
import pytest
from cruise import advice, again, assert_sums, basal_areas, cruise, stacked, sums

from sylvametry import DataError, fit_height, fit_site, fit_volume, fit_wood, fit_yield
from sylvametry.demo import forest, wood

TREES = cruise()
RIGHT = basal_areas(TREES)


def restarted(outer, trees=TREES):
    return trees.assign(**{outer: (trees["plot"] - 1) // 2 + 101}, plot=(trees["plot"] - 1) % 2 + 1)


def first_rows_only(table, *names, by="plot"):
    return table.assign(**{name: table[name].where(~table.duplicated(by)) for name in names})


@pytest.mark.parametrize("outer", ["cluster_id", "strata", "小班", "county", "talhao", "transect"])
@pytest.mark.parametrize("numbered", [True, False])
def test_plot_numbers_that_restart(outer, numbered):
    table = restarted(outer).sample(frac=1, random_state=0)
    assert_sums(sums(table if numbered else table.drop(columns="tree")), RIGHT)


@pytest.mark.parametrize("dropped", [[], ["tree"]])
def test_a_restart_under_an_unknown_header_is_asked_about(dropped):
    table = restarted("UPA").drop(columns=dropped)
    assert_sums(sums(table, **advice(sums, table, "UPA")[0]), RIGHT)


def test_a_named_plot_column_still_restarts_within_its_cluster():
    assert_sums(sums(restarted("cluster").rename(columns={"plot": "UA"}).drop(columns="tree"), plot="UA"), RIGHT)
    assert_sums(sums(restarted("cluster"), plot="plot"), RIGHT)


def test_a_plot_that_straddles_two_stands_is_one():
    table = TREES.assign(stand=np.where((TREES["plot"] > 4) | ((TREES["plot"] == 4) & (TREES.tree > 12)), "B", "A"))
    assert_sums(sums(table), RIGHT)
    slip = TREES.assign(stand=np.where(TREES.index == 7, "B", "A")).drop(columns="tree")
    assert_sums(sums(slip, **advice(sums, slip, "row 7")[0]), RIGHT)


def test_plot_stand_and_area_on_first_rows_only(tmp_path):
    table = restarted("stand").assign(plot_area_m2=400, age=TREES["plot"] + 30)
    first_rows_only(table, "plot", "plot_area_m2", "age", by=["stand", "plot"]).pipe(
        first_rows_only, "stand", by="stand"
    ).to_csv(tmp_path / "t.csv", index=False)
    result = fit_height(tmp_path / "t.csv")
    assert_sums(result.tables["plots"], RIGHT)
    assert list(result.tables["plots"].age) == list(range(31, 39))
    assert result.predictions["plot"].isna().sum() == 152  # The user's cells come back as they were.


def test_scattered_blank_plots():
    blank = TREES.assign(plot=TREES["plot"].mask(TREES.index.isin([0, 5, 6, 19, 20, 77, 159])))
    assert_sums(sums(blank), RIGHT)
    with pytest.raises(DataError, match="Row 0, 19, 20, 159 has no plot"):
        sums(blank.drop(columns="tree"))


def test_no_sum_covers_several_plots():
    unnamed = TREES.rename(columns={"plot": "UA"})
    assert_sums(sums(unnamed, **advice(sums, unnamed, "would cover several")[0]), RIGHT)
    assert advice(sums, TREES.drop(columns="plot"), "from several") == [{"plot": "none"}]
    assert "stems_ha" not in fit_height(TREES.drop(columns="plot").assign(plot_area=400)).tables["plots"]
    assert_sums(sums(TREES[:20].drop(columns="plot")), basal_areas(TREES[:20]))
    clustered = TREES.assign(cluster=(TREES["plot"] - 1) // 2)
    assert_sums(
        sums(clustered, group="cluster", **advice(sums, clustered, "different plots", group="cluster")[0]), RIGHT
    )


def test_clusters_are_held_out_whole_in_every_job():
    stands = forest.stands(48).assign(cluster=np.arange(48) // 4)
    samples = wood.samples(12)
    results = [
        fit_height(cruise(24).assign(cluster=lambda t: (t["plot"] - 1) // 2), method="naslund"),
        fit_site(stands, method="regression"),
        fit_yield(stands, method="regression"),
        fit_volume(stands, method="regression"),
        fit_wood(samples.assign(cluster=pd.factorize(samples.tree)[0] // 2), target="moe_mpa", method="regression"),
    ]
    for result, clusters in zip(results, [12, 12, 12, 12, 6], strict=True):
        assert f"{clusters} groups of cluster" in result.summary().validation[0]


def test_fia_plots_are_held_out_with_all_their_visits():
    table = stacked(TREES.assign(INVYR=2010), again(TREES, INVYR=2015))
    table = pd.DataFrame(
        {
            "PLT_CN": table["plot"] * 10_000 + table.INVYR,
            "INVYR": table.INVYR,
            "COUNTYCD": table["plot"] % 2,
            "PLOT": (table["plot"] + 1) // 2,
            "DIA": table.dbh / 2.54,
            "HT": table.height / 0.3048,
            "TPA_UNADJ": 25 * 0.40468564224,
        }
    )
    for dropped in ([], ["INVYR"]):
        result = fit_height(table.drop(columns=dropped), method="naslund")
        assert "8 groups" in result.summary().validation[0]
        assert_sums(result.tables["plots"], sorted(RIGHT + basal_areas(again(TREES))))


SPELLINGS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%Y年%m月%d日",
    "%Y%m%d",
    "%d-%b-%Y",
    "%B %d, %Y",
    "serial",
]


def spelled(dates, spelling):
    dates = pd.to_datetime(pd.Series(dates))
    return (dates - pd.Timestamp("1899-12-30")).dt.days if spelling == "serial" else dates.dt.strftime(spelling)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("dropped", [[], ["tree"]])
def test_a_visit_over_new_year_is_one_and_two_in_a_year_are_two(spelling, dropped):
    first = TREES.assign(date=np.where(TREES.tree <= 12, "2019-12-30", "2020-01-02"))
    table = stacked(first, again(TREES, date=np.where(TREES.tree <= 5, "2020-10-14", "2020-10-15")))
    plots = sums(table.assign(date=spelled(table.date, spelling)).drop(columns=dropped))
    assert_sums(plots, sorted(RIGHT + basal_areas(again(TREES))))


def test_tree_numbers_tell_a_resumed_visit_from_a_quick_second_one():
    assert_sums(sums(TREES.assign(date=np.where(TREES.tree <= 12, "2020-03-01", "2020-06-20"))), RIGHT)
    assert_sums(sums(TREES.assign(year=np.where((TREES.tree > 12) & (TREES["plot"] == 3), 2020, 2019))), RIGHT)
    assert len(sums(stacked(TREES.assign(date="2020-03-01"), again(TREES, date="2020-03-15")))) == 16


def test_dates_in_doubt_are_asked_about():
    table = TREES.assign(date=np.where(TREES.tree <= 12, "2020-03-01", "2020-05-01")).drop(columns="tree")
    two, one = advice(sums, table, "2020-03-01 and on 2020-05-01")
    assert len(sums(table, visit_gap=float(two["visit_gap"]))) == 16
    assert_sums(sums(table, visit_gap=float(one["visit_gap"])), RIGHT)
    table = table.assign(date=np.where(TREES.tree <= 12, "02/03/2020", "08/03/2020"))
    assert_sums(sums(table, **advice(sums, table, "day comes first")[0]), RIGHT)


def test_a_panel_is_one_inventory():
    result = fit_height(TREES.assign(year=2010 + TREES["plot"] % 5), plot_area="400m2", method="naslund")
    assert result.model.layout.visit is None
    assert_sums(result.tables["plots"], RIGHT)


@pytest.mark.parametrize("number", ["tree", "NUM", None])
def test_visits_under_an_unknown_header_are_asked_about(number):
    table = stacked(TREES.assign(CICLO=1), again(TREES, CICLO=2)).sort_values("plot", kind="stable")
    table = table.rename(columns={"tree": number}) if number else table.drop(columns="tree")
    assert_sums(sums(table, **advice(sums, table, "CICLO")[0]), sorted(RIGHT + basal_areas(again(TREES))))


def test_second_stems_count_and_copies_do_not():
    forked = stacked(TREES, TREES[::9].assign(dbh=8.0, height=np.nan))
    assert_sums(sums(forked), basal_areas(forked))
    for copied in (TREES[TREES["plot"] == 2], TREES[3:4], TREES):
        result = fit_height(stacked(TREES, copied), plot_area="400m2", method="naslund")
        assert_sums(result.tables["plots"], RIGHT)
        assert any(note.startswith(f"excluded: a copy of an earlier row: {len(copied)} ") for note in result.notes)
    coppice = stacked(TREES, again(TREES))
    assert_sums(sums(coppice, **advice(sums, coppice, "no column says why")[0]), basal_areas(coppice))
    assert_sums(sums(coppice.assign(stem=coppice.index // 160)), basal_areas(coppice))


def test_a_repeated_plot_and_age_is_noted_and_does_not_stop_the_fit():
    stands = forest.stands(30, visits=2)
    result = fit_site(stacked(stands, stands[:2].assign(dominant_height_m=12.0)), method="hossfeld")
    assert "30 groups" in result.summary().validation[0]
    assert any("one age twice: 2 (001, 002)" in note for note in result.notes)


@pytest.mark.parametrize("outer", ["strata", "UPA"])
def test_remeasured_plots_that_restart(outer):
    stands = forest.stands(24, visits=3).assign(age=lambda t: 10 + 5 * (t.index // 24))
    stands["dominant_height_m"] = forest.dominant_height(stands.age, stands.true_site_index_m)
    number = stands["plot"].astype(int) - 1
    table = stands.assign(**{outer: number // 8}, plot=number % 8)[[outer, "plot", "age", "dominant_height_m"]]
    assert len(fit_site(table, base_age=20, method="gada-hossfeld").tables["stability"]) == 24


def test_age_comes_from_planting_and_measurement_dates():
    stands = forest.stands(40)[["plot", "age", "dominant_height_m"]]
    planted = pd.Timestamp("2020-06-15") - pd.to_timedelta(stands.age * 365.25, unit="D")
    dated = stands.drop(columns="age").assign(planting_date=planted.dt.strftime("%d/%m/%Y"), date="15/06/2020")
    right, result = (fit_site(table, base_age=30, method="hossfeld") for table in (stands, dated))
    np.testing.assert_allclose(result.predictions.site_index_m, right.predictions.site_index_m, rtol=1e-3)
    np.testing.assert_allclose(right.model.predict(dated).site_index_m, right.predictions.site_index_m, rtol=1e-3)
    assert set(sums(TREES.assign(dataplantio="01/04/2007", datamedicao="30/09/2012")).age) == {5.5}


LAYERS = np.random.default_rng(0).choice(["upper", "lower"], len(TREES))


def test_a_stratum_of_the_canopy_does_not_split_plots():
    assert_sums(sums(TREES.assign(stratum=LAYERS)), RIGHT)
    for table in (TREES.drop(columns="tree"), TREES.assign(tree=TREES.index + 1)):
        table["stratum"] = LAYERS
        assert_sums(sums(table, **advice(sums, table, "from tree to tree")[0]), RIGHT)


@pytest.mark.parametrize("numbered", [True, False])
def test_the_year_of_a_date_does_not_split_a_visit_over_new_year(numbered):
    late = TREES.tree > 10
    table = TREES.assign(date=np.where(late, "2023-01-03", "2022-12-29"), year=2022 + late)
    assert_sums(sums(table if numbered else table.drop(columns="tree")), RIGHT)


@pytest.mark.parametrize("table", [TREES.assign(year=2020), stacked(TREES.assign(year=2015), again(TREES, year=2020))])
def test_one_mistyped_year_is_named(table):
    with pytest.raises(DataError, match="In row 30, 'year' is not what the rest"):
        sums(table.assign(year=table.year.mask(table.index == 30, 2002)))


def test_a_plot_thinned_to_one_tree_keeps_its_visit():
    later = again(TREES, year=2020).query("plot > 1 or tree == 1")
    assert len(sums(stacked(TREES.assign(year=2015), later))) == 16


def test_a_year_for_each_tree_is_not_a_visit():
    table = TREES.assign(year=np.random.default_rng(0).integers(1900, 2000, len(TREES)))
    assert_sums(sums(table, **advice(sums, table, "from tree to tree")[0]), RIGHT)


def test_visits_that_only_an_age_tells_apart_are_not_summed():
    table = stacked(TREES.assign(age=20), again(TREES, age=25)).drop(columns="tree")
    assert_sums(sums(table, **advice(sums, table, "several sets")[0]), basal_areas(table, "plot age"))


@pytest.mark.parametrize("under", ["tree", "species"])
def test_each_plots_row_of_means_is_no_tree(tmp_path, under):
    means = TREES.groupby("plot", as_index=False)[["dbh", "height"]].mean().assign(**{under: "Mean"})
    stacked(TREES, means).sort_values("plot", kind="stable").to_csv(tmp_path / "trees.csv", index=False)
    assert_sums(sums(tmp_path / "trees.csv"), RIGHT)


def test_ditto_marks_and_spaces_in_a_plots_name():
    names = "P" + TREES["plot"].astype(str)
    assert_sums(sums(TREES.assign(plot=names.where(TREES.tree == 1, '"'))), RIGHT)
    assert_sums(sums(TREES.assign(plot=names.where(TREES.tree > 3, names.str.replace("P", "P ")))), RIGHT)


def test_a_planting_date_on_the_first_visit_with_a_short_year():
    visits = pd.DataFrame({"plot": np.repeat(np.arange(12), 3), "year": np.tile([1996, 2006, 2016], 12)})
    table = visits.assign(
        planted=np.where(visits.year == 1996, "15-Jul-76", None),
        H=10.0,
        Ho=(30 + visits["plot"]) * (1 - np.exp(-0.03 * (visits.year - 1976))),
    )
    rated = fit_site(table, base_age=30, method="hossfeld").predictions
    np.testing.assert_allclose(rated.age, visits.year - 1976, atol=0.01)
    assert "Ho_predicted" in rated
