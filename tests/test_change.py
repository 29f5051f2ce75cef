"""The change between visits, against sums made by hand and a simulated forest whose every tree is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sylvametry import DataError, inventory

VOLUME = pd.DataFrame(
    {"species": ["*"], "quantity": "volume", "formula": "0.0002*D^2.4", "dbh_unit": "cm", "unit": "m3"}
)
YEARS = 5
LEAST_DBH = 5
LARGE_DBH = 15  # from which a tree is on the large plot


def area(dbh):
    return np.pi * (dbh / 200) ** 2


def forest(plots, seed):
    """Every tree on plots of 500 m², at two visits. A quarter of each plot is its small one."""
    rng = np.random.default_rng(seed)
    count = 40 * plots
    dbh = 2 + rng.gamma(2.5, 6, count)
    fate = rng.choice(["live", "dead", "fallen", "cut"], count, p=[0.85, 0.05, 0.03, 0.07])
    columns = {"plot": np.arange(count) // 40, "tree": np.arange(count) % 40 + 1, "is_inner": rng.random(count) < 0.25}
    return pd.DataFrame(columns).assign(before=dbh.round(1), after=(dbh + rng.gamma(4, 0.5, count)).round(1), fate=fate)


def tallied(trees, nested=False):
    def counts(dbh):
        return (dbh >= LEAST_DBH) & ((dbh >= LARGE_DBH) | trees.is_inner | (not nested))

    first = trees[counts(trees.before)].assign(year=2010, dbh_cm=trees.before, status="live")
    later = trees[counts(trees.before) | (counts(trees.after) & (trees.fate == "live"))]
    later = later.assign(year=2010 + YEARS, dbh_cm=trees.after.where(trees.fate == "live"), status=trees.fate)
    rows = pd.concat([first, later], ignore_index=True)
    rows["plot_area_m2"] = np.where(nested & (rows.dbh_cm < LARGE_DBH), 125, 500)
    return rows[["plot", "year", "tree", "dbh_cm", "status", "plot_area_m2"]]


def true_parts(trees, value):
    old = trees[trees.before >= LEAST_DBH]
    live = old[old.fate == "live"]
    new = trees[(trees.before < LEAST_DBH) & (trees.after >= LEAST_DBH) & (trees.fate == "live")]
    parts = {
        "survivor_growth": (value(live.after) - value(live.before)).sum(),
        "ingrowth": value(new.after).sum(),
        "mortality": -value(old.before[old.fate.isin(["dead", "fallen"])]).sum(),
        "removals": -value(old.before[old.fate == "cut"]).sum(),
    }
    return pd.Series({"net": sum(parts.values()), **parts}) * 20 / YEARS / trees["plot"].nunique()


def parts(result, variable="basal_area", column="mean"):
    return result.change[result.change.variable == variable].set_index("component")[column]


TREES = forest(30, 0)
ROWS = tallied(TREES)


def test_the_components_are_the_true_ones_and_the_stock_is_the_latest():
    result = inventory(ROWS, equations=VOLUME, area="100ha")
    np.testing.assert_allclose(parts(result), true_parts(TREES, area))
    np.testing.assert_allclose(parts(result, "volume", "total"), 100 * true_parts(TREES, lambda dbh: 0.0002 * dbh**2.4))
    latest = ROWS[(ROWS.year == 2015) & (ROWS.status == "live")]
    assert result.estimates.set_index("variable")["mean"].stems == pytest.approx(20 * len(latest) / 30)


def test_the_error_is_that_of_a_paired_t_test():
    live = ROWS[ROWS.status == "live"]
    by_visit = (20 * area(live.dbh_cm) / YEARS).groupby([live["plot"], live.year]).sum().unstack()
    interval = stats.ttest_rel(by_visit[2015], by_visit[2010]).confidence_interval()
    plots = (YEARS * by_visit).stack().rename("basal_area_m2_ha").reset_index()
    for result in (inventory(ROWS), inventory(ROWS.drop(columns="tree")), inventory(plots)):
        assert (parts(result, column="lower").net, parts(result, column="upper").net) == pytest.approx(tuple(interval))


def test_nested_plots_recover_every_component():
    trees = forest(4000, 1)
    result = inventory(tallied(trees, nested=True))
    for variable, value in (("basal_area", area), ("stems", np.ones_like)):
        gap = (parts(result, variable) - true_parts(trees, value)).dropna()
        assert (gap.abs() < 3 * parts(result, variable, "mean_standard_error")[gap.index]).all()


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), least=st.sampled_from([None, 10.0]))
def test_components_and_classes_add_up_whatever_is_missing(seed, least):
    rows = tallied(forest(12, seed), nested=True).sample(frac=0.95, random_state=seed)
    change = inventory(rows, min_dbh=least, by="dbh_class").change
    for _, of_variable in change.groupby("variable"):
        table = of_variable.pivot_table("mean", "dbh_class", "component", fill_value=0)
        np.testing.assert_allclose(table.drop(columns="net").sum(axis=1), table.net, atol=1e-9)
        np.testing.assert_allclose(table.drop(index="all").sum(), table.loc["all"], atol=1e-9)


def test_what_was_not_sampled_is_no_loss():
    expected = parts(inventory(ROWS))
    between = ROWS[ROWS.year == 2010].assign(year=2012, dbh_cm=np.nan, status="not sampled")
    np.testing.assert_allclose(parts(inventory(pd.concat([ROWS, between]))), expected)
    is_hidden = (TREES.tree <= 5) & (TREES.fate == "live") & (TREES.before >= LEAST_DBH)
    hidden = tallied(TREES.assign(fate=TREES.fate.mask(is_hidden, "not sampled")))
    np.testing.assert_allclose(parts(inventory(hidden)), true_parts(TREES[~is_hidden], area))


def test_trees_that_shrank_or_came_back_are_named():
    rows = ROWS.copy()
    survivors = rows[(rows.year == 2015) & (rows.dbh_cm > 20)]
    shrunk, revived = survivors.iloc[0], survivors.iloc[-1]
    rows.loc[shrunk.name, "dbh_cm"] -= 10
    rows.loc[(rows.year == 2010) & (rows["plot"] == revived["plot"]) & (rows.tree == revived.tree), "status"] = "dead"
    result = inventory(rows)
    assert f"shrank since the previous visit”: 1 ({shrunk['plot']} / {shrunk.tree})" in str(result)
    assert f"counted as ingrowth”: 1 ({revived['plot']} / {revived.tree})" in str(result)
    assert "shrank" in result.trees.note[shrunk.name]


def test_trees_that_were_numbered_anew_give_no_false_components():
    net = parts(inventory(ROWS)).net
    live = ROWS[ROWS.status == "live"].sample(frac=1, random_state=0)
    in_order_met = inventory(live.assign(tree=live.groupby(["plot", "year"]).cumcount() + 1))
    assert parts(in_order_met).to_dict() == pytest.approx({"net": net})
    one_plot = inventory(ROWS.assign(tree=ROWS.tree + 100 * ((ROWS["plot"] == 3) & (ROWS.year == 2015))))
    assert "plot 3 seem to have been numbered anew" in str(one_plot)
    assert parts(one_plot).ingrowth * 30 == pytest.approx(true_parts(TREES[TREES["plot"] != 3], area).ingrowth * 29)
    assert parts(one_plot).net == pytest.approx(net)


def test_plots_that_were_always_empty_did_not_change():
    result = inventory(ROWS, plots=pd.DataFrame({"plot": range(40)}))
    np.testing.assert_allclose(parts(result), true_parts(TREES, area) * 30 / 40)


def test_an_equations_shared_error_scales_the_change_and_reaches_carbon():
    biomass = VOLUME.assign(quantity="biomass", formula="0.1*D^2.4", unit="kg", error_pct=10)
    result = inventory(ROWS, equations=biomass)
    np.testing.assert_allclose(parts(result, "carbon"), 0.47 * parts(result, "biomass"))
    np.testing.assert_allclose(parts(result, "carbon", "model_error"), 0.1 * parts(result, "carbon").abs())


def test_rhode_islands_panel_gives_its_latest_round_and_a_change_that_adds_up(data):
    trees = pd.read_csv(data / "height/rhode_island_trees.csv")
    result = inventory(trees)
    assert "year 2013, 2014, 2015, 2016, 2017, 2018, 2019." in " ".join(result.summary().validation)
    found = parts(result)
    assert found.drop("net").sum() == pytest.approx(found.net)

    seen = trees[trees.groupby(["plot", "year"]).dbh_cm.transform("count") > 0]
    back = seen.groupby("plot").year.rank(method="dense", ascending=False)
    pairs = seen[back == 2].merge(seen[(back == 1) & (seen.year >= 2013)], on=["plot", "subplot", "tree"])
    dead = pairs[(pairs.status_x == "live") & (pairs.status_y == "dead")]
    lost = (dead.expansion_per_ha_x * area(dead.dbh_cm_x) / (dead.year_y - dead.year_x)).sum()
    assert found.mortality == pytest.approx(-lost / parts(result, column="plots").net, rel=0.01)


def test_a_slip_at_either_visit_stops_the_run():
    rows = ROWS.copy()
    rows.loc[rows[(rows.year == 2015) & (rows.dbh_cm > 20)].index[0], "dbh_cm"] += 40
    with pytest.raises(DataError, match="grew far faster"):
        inventory(rows)
    plots = pd.DataFrame(
        {"plot": [*range(20)] * 2, "year": np.repeat([2010, 2015], 20), "volume_m3_ha": 200.0 + np.arange(40)}
    )
    plots.loc[0, "volume_m3_ha"] *= 10
    with pytest.raises(DataError, match="at its earlier visit"):
        inventory(plots)


def test_a_plot_that_moves_to_another_stratum_and_a_padded_number_are_still_paired():
    moved = ROWS.assign(
        stratum=np.where(ROWS["plot"] + (ROWS.year - 2010) * 3 < 22, "young", "old"),
        tree=np.where(ROWS.year == 2010, ROWS.tree.map("{:03}".format), ROWS.tree.astype(str)),
    )
    change = inventory(moved, strata="proportional", by="none")
    np.testing.assert_allclose(parts(change), true_parts(TREES, area))
