"""Which trees count, and for how many. Every table is simulated, but for the last test's."""

import numpy as np
import pandas as pd
import pytest
from cruise import advice, assert_sums, basal_areas, cruise, stacked, sums

from sylvametry import DataError, fit_height
from sylvametry.fieldbook.areas import parse_area
from sylvametry.tables.units import convert

TREES = cruise()
DEAD = (TREES.index % 5 == 4) & (TREES.index > 0)
LIVE_SUMS = basal_areas(TREES[~DEAD])


def coded(live, dead):
    return np.where(DEAD, np.resize(dead, len(TREES)), np.resize(live, len(TREES)))


@pytest.mark.parametrize(
    ("name", "live", "dead"),
    [
        ("status", ["L"], ["D"]),
        ("status", ["A"], ["D"]),
        ("status", ["Live", "Live, broken bole", "dead top"], ["Standing dead", "dead (beetle)", "Downed"]),
        ("zustand", ["alive", "Live"], ["dead", "snag"]),
        ("cond", ["N", "N", "D", "Q"], ["M", "F"]),
        ("obs", ["Normal", "Dominante", "Bifurcada Acima", "Ponta Seca"], ["Morta", "Falha", "Caída"]),
        ("remarks", [""], ["dead"]),
        ("检尺类型", [11, 12], [13, 14, 15, 17]),
        ("检尺类型", ["保留木", "进界木"], ["枯立木", "采伐木", "多测木"]),
        ("STATUSCD", [1], [2, 3]),
        ("alive", [True], [False]),
        ("is_dead", ["FALSE"], ["TRUE"]),
        ("dead", [""], ["x"]),
    ],
)
def test_known_statuses_need_no_settings(name, live, dead):
    table = TREES.assign(**{name: coded(live, dead)}).rename(columns={"dbh": "dbh_cm"})
    assert_sums(sums(table), LIVE_SUMS)


@pytest.mark.parametrize(
    ("live", "dead"),
    [
        ([1], [0]),
        ([0], [1]),
        ([True], [False]),
        ([1], [2, 3]),
        (["live"], ["X"]),
        (["P"], ["Z, 2"]),
    ],
)
def test_unknown_statuses_are_asked_about(live, dead):
    table = TREES.assign(status=coded(live, dead))
    assert_sums(sums(table, **advice(sums, table, "not known")[0]), LIVE_SUMS)
    assert_sums(sums(table, dead="none"), basal_areas(TREES))


def test_an_unknown_status_that_most_trees_have_is_likely_live():
    table = TREES.assign(status=coded(["gesund"], ["dead"]))
    assert_sums(sums(table, **advice(sums, table, "not known")[0]), LIVE_SUMS)


def test_either_kind_of_value_may_be_listed():
    table = TREES.assign(code=coded([7], [8, 9]))
    assert_sums(sums(table, status="code", live="7"), LIVE_SUMS)
    assert_sums(sums(table, status="code", dead=[8, 9]), LIVE_SUMS)
    assert advice(sums, table, r"9 \(16\)", status="code", dead="8", live="7")[0] == {"dead": "8,9"}
    with pytest.raises(DataError, match="not known"):
        sums(table, status="code", dead="88")


@pytest.mark.parametrize("name", ["remarks", "备注", "treatment"])
def test_free_text_never_decides(name):
    texts = [
        "not dead, leafs out late",
        "vine cut to take the tape",
        "a few dead twigs",
        "旁有枯死木",
        "beside a stump",
    ]
    table = TREES.assign(**{name: coded([""], texts if name != "treatment" else ["cut"])})
    assert_sums(sums(table), basal_areas(TREES))
    assert_sums(sums(table.assign(status="live", notes=coded([""], ["dead"]))), basal_areas(TREES))


@pytest.mark.parametrize(("name", "marks"), [("HTCD", [1, 4]), ("height_source", ["measured", "predicted"])])
def test_modelled_heights_are_not_measurements(name, marks):
    modelled = TREES.height.isna()
    table = TREES.assign(height=TREES.height.fillna(30), **{name: np.array(marks)[modelled.astype(int)]})
    result, right = (fit_height(each, method="naslund").predictions for each in (table, TREES))
    np.testing.assert_allclose(result.height_filled, right.height_filled)


def test_marked_trees_can_define_dominant_height():
    table = TREES.assign(obs=np.where(TREES.tree <= 3, "D", "N"))
    expected = TREES[TREES.tree <= 3].groupby("plot").height.mean()
    np.testing.assert_allclose(sums(table, dominant_rule="marked").dominant_height_m, expected)
    with pytest.raises(DataError, match="marks as dominant"):
        sums(TREES, dominant_rule="marked")


def test_unknown_is_blank_and_empty_is_zero():
    table = TREES.assign(status="live")
    table.loc[table["plot"] == 1, ["status", "dbh", "height"]] = "not sampled", np.nan, np.nan
    table.loc[table["plot"] == 2, "dbh"] = np.nan
    table.loc[45, "dbh"] = np.nan
    table.loc[table["plot"] == 4, "status"] = "dead"
    result = fit_height(stacked(table, pd.DataFrame({"plot": [9]})), plot_area="400m2", method="naslund")
    plots = result.tables["plots"].set_index("plot")
    assert plots.basal_area_m2_ha[[1, 2, 3]].isna().all()
    assert list(plots.basal_area_m2_ha[[4, 9]]) == [0, 0]
    assert list(plots.note[[1, 2, 4]]) == ["blank: the visit was not sampled", "blank: live trees lack diameters", ""]
    assert list(plots.dominant_height_m[[2, 3]].isna()) == [True, False]
    assert "Plots left blank in plots.csv, as live trees lack diameters: 2 (2, 3)." in result.notes
    assert any(note.startswith("excluded: dead") and ": 20 (" in note for note in result.notes)


def test_a_mark_on_a_few_trees_is_not_the_plots_value():
    cored = TREES.tree == 7
    table = TREES.assign(lichen=np.where(cored, "x", None), age=np.where(cored, 80, np.nan), soil_depth=cored * 40.0)
    plots = sums(table.replace({"soil_depth": {0: np.nan}}))
    assert [name in plots for name in ("lichen", "age", "soil_depth")] == [False, False, True]


@pytest.mark.parametrize("name", ["Tree_Count", "n_trees", "株数", "freq"])
def test_a_count_is_so_many_rows(name):
    count = np.where(TREES.height.isna(), np.random.default_rng(0).integers(1, 4, len(TREES)), 1)
    counted = sums(TREES.assign(**{name: count}))
    spelled_out = sums(TREES.loc[TREES.index.repeat(count)].drop(columns="tree"))
    pd.testing.assert_frame_equal(counted, spelled_out, rtol=1e-9)


def test_a_plots_total_or_a_running_number_is_no_count():
    assert_sums(sums(TREES.assign(n_trees=20)), basal_areas(TREES))
    assert_sums(sums(TREES.rename(columns={"tree": "N"})), basal_areas(TREES))


def plain(table, **settings):
    return fit_height(table, method="naslund", **settings).tables["plots"]


def test_prism_points():
    points = TREES[TREES.tree <= 8]
    for table, settings in [
        (points.assign(BAF=4), {}),
        (points.assign(BAF=4), {"expansion": "BAF"}),
        (points.assign(K=4), {"baf": "K"}),
        (points, {"baf": 4}),
        (points, {"baf": f"{4 / 0.22956841138659}ft2/ac"}),
        (points.assign(baf_ft2_ac=4 / 0.22956841138659), {}),
        (points.assign(BAF=4, point=points["plot"] % 2, plot=(points["plot"] + 1) // 2), {}),
    ]:
        assert_sums(plain(table, **settings), [32] * 8)
    us = points.assign(BAF=20)
    assert_sums(plain(us, **advice(plain, us, "gives no unit")[0]), [160 * 0.22956841138659] * 8)
    nested = TREES.assign(BAF=np.where(TREES.dbh > 25, 2, np.nan))
    expected = (2 * (TREES.dbh > 25) + (TREES.dbh <= 25) * np.pi * (TREES.dbh / 200) ** 2 * 25).groupby(TREES["plot"])
    assert_sums(plain(nested, plot_area="400m2"), sorted(expected.sum()))


@pytest.mark.parametrize("name", ["TPA", "tpa_adj", "trees_per_acre", "TreesPerAcre", "expansion (per acre)", "EXP_AC"])
def test_expansions_per_acre(name):
    table = TREES.assign(**{name: 25 * 0.40468564224})
    assert_sums(plain(table), basal_areas(TREES))
    assert_sums(plain(table, expansion=name), basal_areas(TREES))


def test_a_bare_expansion_or_area_beside_inches_is_asked_about():
    us = TREES.assign(dbh=TREES.dbh / 2.54, height=TREES.height / 0.3048).rename(
        columns={"dbh": "dbh_in", "height": "ht_ft"}
    )
    for table in (us.assign(expansion=25 * 0.40468564224), us.assign(plot_size=0.04 / 0.40468564224)):
        assert_sums(plain(table, **advice(plain, table, "acre|gives no unit")[0]), basal_areas(TREES))


@pytest.mark.parametrize(
    ("text", "hectares"),
    [
        ("0,04 ha", 0.04),
        ("400 m²", 0.04),
        ("1,000 m2", 0.1),
        ("666.667m2", 0.0666667),
        ("78.540 m2", 0.007854),
        ("20x20", 0.04),
        ("20 m × 30 m", 0.06),
        ("66x66 ft", 0.040468564224),
        ("1/10 acre", 0.040468564224),
        ("1/5th-acre", 0.080937128448),
        ("1亩", 1 / 15),
        ("r=10 m", np.pi / 100),
    ],
)
def test_areas_as_crews_write_them(text, hectares):
    area = parse_area(text)
    assert convert(area.size, area.unit or "m2", "ha") == pytest.approx(hectares)
    for plots in (plain(TREES, plot_area=text), plain(TREES.assign(plot_size=text))):
        assert_sums(plots, basal_areas(TREES, factor=1 / hectares))


def test_rhode_island_grows(data):
    """The mean of the plots' annual changes, which unsampled visits counted as zero would turn into a loss."""
    plots = fit_height(data / "height/rhode_island_trees.csv").tables["plots"].sort_values(["plot", "year"])
    assert (plots.note == "blank: the visit was not sampled").sum() == 31
    change = plots.dropna(subset="basal_area_m2_ha").groupby("plot")[["basal_area_m2_ha", "year"]].diff()
    assert 0.1 < (change.basal_area_m2_ha / change.year).mean() < 0.5


@pytest.mark.parametrize(
    ("name", "live", "dead"),
    [
        ("Condition", ["L"], ["D"]),
        ("Status 2023", ["A"], ["D"]),
        ("Mortality", [0], [1]),
        ("survival", ["Yes"], ["No"]),
        ("crown_class", ["C", "I"], ["Dead"]),
        ("Product", ["Sawlog", "Pulp"], ["SNAG"]),
        ("species", ["pine", "TOT"], ["snag"]),
    ],
)
def test_dead_trees_are_found_under_other_headers(name, live, dead):
    assert_sums(sums(TREES.assign(**{name: coded(live, dead)})), LIVE_SUMS)


def test_dead_in_place_of_a_height():
    assert_sums(sums(TREES.assign(height=TREES.height.fillna(15).astype(object).mask(DEAD, "dead"))), LIVE_SUMS)


@pytest.mark.parametrize(("name", "live", "dead"), [("TreeStatusCode", ["LS"], ["DS"]), ("ETAT", [10], [14])])
def test_unknown_codes_under_a_loose_header_are_asked_about(name, live, dead):
    table = TREES.assign(**{name: coded(live, dead)})
    assert_sums(sums(table, **advice(sums, table, "not known")[0]), LIVE_SUMS)


@pytest.mark.parametrize(
    "column",
    [
        {"top": coded(["live"], ["dead"])},
        {"lower_branches": coded(["live"], ["dead"])},
        {"plot_status": TREES["plot"] % 2},
        {"iucn_status": TREES.species.map({"pine": "LC", "birch": "VU"})},
        {"mortality": TREES["plot"] * 0.7},
    ],
)
def test_the_status_of_something_else_kills_no_tree(column):
    assert_sums(sums(TREES.assign(**column)), basal_areas(TREES))


def test_a_table_with_no_status_is_said_to_be_all_live():
    assert any("all count as live" in note for note in fit_height(TREES, method="naslund", plot_area="400m2").notes)


@pytest.mark.parametrize(
    ("row", "expected"), [({"remarks": "Plot not visited - the owner said no"}, np.nan), ({"species": "No trees"}, 0)]
)
def test_a_lone_row_says_whether_its_plot_is_empty_or_unknown(row, expected):
    plots = sums(stacked(TREES, pd.DataFrame([{"plot": 9} | row])))
    np.testing.assert_equal(plots.basal_area_m2_ha.iloc[-1], expected)


@pytest.mark.parametrize("by_curve", [True, False])
def test_estimated_heights_are_modelled_only_if_they_lie_on_a_curve(by_curve):
    trees = cruise(measured=20)
    estimated = trees.tree > 6
    height = trees.height.mask(estimated, (1.3 + 3 * np.sqrt(trees.dbh)).round(1) if by_curve else trees.height.round())
    result = fit_height(trees.assign(height=height, ht_type=np.where(estimated, "E", "M")), method="naslund")
    assert result.scores.rows.iloc[0] == ((~estimated).sum() if by_curve else len(trees))


@pytest.mark.parametrize("column", [{"area_m2": 400}, {"Area (ha)": 0.04}, {"Radius (m)": np.sqrt(400 / np.pi)}])
def test_a_plain_area_of_a_plots_size_is_the_plots(column):
    assert_sums(fit_height(TREES.assign(**column), method="naslund").tables["plots"], basal_areas(TREES))


@pytest.mark.parametrize("column", [{"area_ha": 35.0}, {"area_m2": TREES.dbh * 4}])
def test_a_stands_or_a_crowns_area_is_not(column):
    assert "basal_area_m2_ha" not in fit_height(TREES.assign(**column), method="naslund").tables["plots"]


def test_second_stems_in_a_column_of_their_own_are_asked_about():
    table = TREES.assign(dbh2=TREES.dbh.where(DEAD) / 2)
    assert_sums(sums(table, **advice(sums, table, "second stems")[0]), basal_areas(TREES))


def test_a_missing_tree_does_not_count():
    assert_sums(sums(TREES.assign(status=coded(["live"], ["missing"]))), LIVE_SUMS)


def test_the_number_of_a_trees_stems_is_no_count_where_each_has_a_row():
    stems = stacked(TREES, TREES[DEAD].assign(dbh=8.0)).sort_values(["plot", "tree"])
    table = stems.assign(n_stems=stems.groupby(["plot", "tree"]).dbh.transform("size"))
    assert_sums(sums(table), basal_areas(stems))


def test_a_column_headed_number_may_count_trees_or_number_them():
    counts = np.random.default_rng(0).integers(1, 5, len(TREES))
    table = TREES.drop(columns="tree")
    assert_sums(sums(table.assign(number=counts)), basal_areas(TREES, factor=25 * counts))
    assert_sums(sums(table.assign(number=TREES.tree).sample(frac=1, random_state=0)), basal_areas(TREES))


def test_areas_of_subplots():
    def plots(table, **settings):
        return fit_height(table, method="naslund", **settings).tables["plots"]

    small = TREES.dbh < 15
    nested = TREES.assign(plot_area=400, subplot_area=np.where(small, 100, np.nan))
    assert_sums(plots(nested), basal_areas(TREES, factor=np.where(small, 100, 25)))
    for table in (nested.assign(subplot_area=100), TREES.assign(subplot=TREES.tree % 4, area_m2=400)):
        assert_sums(plots(table, **advice(plots, table, "whole plot")[0]), basal_areas(TREES))


def test_inch_marks_and_parts_of_an_acre():
    table = TREES.assign(dbh=TREES.dbh / 2.54, plot_size=10).rename(columns={"dbh": 'DBH"', "height": "height_m"})
    advised = advice(fit_height, table, "gives no unit")[0]
    assert_sums(sums(table, **advised), basal_areas(TREES, factor=1 / 0.040468564224))
