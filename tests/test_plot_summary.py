"""Plot sums with nothing fitted."""

import numpy as np
import pandas as pd
import pytest

from sylvametry import DataError, fit_height, plot_summary
from sylvametry.demo import forest
from sylvametry.mensuration import growth_curves, height_curves, plots

EQUATIONS = pd.DataFrame({"species": ["*"], "a": 4e-5, "b": 2, "c": 1})


@pytest.fixture
def tally():
    """On 200 m², where the dominant trees are two."""
    return pd.DataFrame(
        {
            "plot": "A",
            "plot_area_m2": 200,
            "species": list("xxxyyz"),
            "dbh_cm": [10, 20, 30, 40, 11, 12.0],
            "height_m": [9, 17, 16, 24, 8, 7.0],
            "dominant": ["no", "yes", "no", "yes", "no", "no"],
        }
    )


@pytest.mark.parametrize("rule", ["thickest", "tallest", "leading"])
def test_with_every_height_it_is_the_height_jobs_table(rule):
    table = forest.trees(plots=6, per_plot=20, measured=20)
    settings = {"dominant_rule": rule, "volume_equations": EQUATIONS}
    pd.testing.assert_frame_equal(plot_summary(table, **settings), fit_height(table, **settings).plots)


def test_a_tally_with_no_heights_has_its_sums_and_says_what_is_blank(tally):
    summary = plot_summary(tally.drop(columns="height_m"), volume_equations=EQUATIONS)
    row = summary.iloc[0]
    squares = 100 + 400 + 900 + 1600 + 121 + 144
    assert row.stems_ha == pytest.approx(300)
    assert row.basal_area_m2_ha == pytest.approx(50 * np.pi / 4 * squares / 1e4)
    assert row.quadratic_mean_dbh_cm == pytest.approx((squares / 6) ** 0.5)
    assert (row.species_1, row.share_1) == ("y", pytest.approx(1721 / squares))
    assert row[["dominant_height_m", "volume_m3_ha"]].isna().all()
    assert row.note == "no volume: a tree has no height; no dominant height: it needs heights that were not measured"
    notes = " ".join(summary.attrs["notes"])
    assert "lack a height" in notes
    assert "no volume equation" not in notes


@pytest.mark.parametrize(
    ("rule", "needed", "height"),
    [
        ("thickest", {2, 3}, 20),
        ("tallest", {*range(6)}, 20.5),
        ("leading", {*range(5)}, 14.8),
        ("marked", {1, 3}, 20.5),
    ],
)
def test_dominant_height_is_blank_just_where_it_needs_an_unmeasured_tree(tally, rule, needed, height):
    for tree in tally.index:
        table = tally.assign(height_m=tally.height_m.drop(tree))
        row = plot_summary(table, dominant_rule=rule).iloc[0]
        assert row.dominant_height_m == pytest.approx(np.nan if tree in needed else height, nan_ok=True)
        assert ("no dominant height" in row.get("note", "")) == (tree in needed)


def test_a_volume_equation_of_diameter_alone_needs_no_height(tally):
    summary = plot_summary(tally.drop(columns="height_m"), volume_equations=EQUATIONS.assign(a=1e-3, c=0))
    assert summary.volume_m3_ha[0] == pytest.approx(50 * 1e-3 * (tally.dbh_cm**2).sum())


def test_a_species_with_no_equation_is_named_in_the_notes(tally):
    summary = plot_summary(tally, volume_equations=EQUATIONS.assign(species="x"))
    assert np.isnan(summary.volume_m3_ha[0])
    assert summary.attrs["notes"][0].startswith("There is no volume equation for y, z")


def test_heights_stay_in_the_tables_unit(tally):
    in_feet = tally.assign(height_ft=tally.height_m / 0.3048).drop(columns="height_m")
    row = plot_summary(in_feet, volume_equations=EQUATIONS).iloc[0]
    assert row.dominant_height_ft == pytest.approx(20 / 0.3048)
    assert row.volume_m3_ha == pytest.approx(50 * 4e-5 * tally.dbh_cm**2 @ tally.height_m)


def test_a_rule_that_the_table_cannot_serve_is_refused(tally):
    with pytest.raises(DataError, match="needs `species`"):
        plot_summary(tally.drop(columns="species"), dominant_rule="leading")


def test_the_last_dominant_tree_counts_in_part():
    height = np.array([30, 20, 10, np.nan])
    top = plots.dominant_height(np.zeros(4, int), height, np.array([50, 40, 30, 20]), 2, np.full(4, 40.0))
    np.testing.assert_allclose(top, [(40 * 30 + 40 * 20 + 20 * 10) / 100, np.nan])


def test_rounding_does_not_bring_in_an_unmeasured_tree():
    plot = np.repeat(np.arange(20_000), 10)
    dbh = np.tile(np.arange(40, 30, -1.0), 20_000)
    height = np.where(dbh > 37, 25, np.nan)  # just the three that make 100 to the hectare
    np.testing.assert_allclose(plots.dominant_height(plot, height, dbh, 20_000, np.full(len(plot), 100 / 3)), 25)


@pytest.mark.parametrize("rearrange", [lambda t: t.sort_values("dbh"), lambda t: t[t.dbh > 12], lambda t: t[::-1]])
def test_the_plot_arithmetic_takes_the_series_of_a_sorted_or_filtered_frame(rearrange):
    trees = pd.DataFrame({"plot": [0, 0, 0, 1, 1, 1], "dbh": [10, 20, 30, 15, 25, 35], "h": [10, 15, 20, 14, 22, 30]})
    trees = rearrange(trees)
    tallest_two = plots.dominant_height(trees["plot"], trees.h, trees.dbh, 2, 50)
    assert tallest_two.tolist() == [17.5, 26]
    assert plots.dominant_height_by_share(trees["plot"], trees.h, trees.dbh, 2, 1).tolist() == [20, 30]
    assert plots.stems_per_ha(trees["plot"], 2, 50)[1] == 150


def test_an_equation_gives_its_limit_at_zero():
    assert growth_curves.schumacher(0, 20, 17) == growth_curves.korf(0, 20, 17, 1) == 0
    assert growth_curves.hossfeld(t=0, a=20, b=17, c=2) == 0
    assert height_curves.michailoff(0, 25, 12) == height_curves.korf(0, 25, 12, 1) == 1.3
