"""What a plot's species say of its heights, and which trees stray more from the curve. The forests are simulated."""

import numpy as np
import pandas as pd
import pytest

from sylvametry import fit_height

PER_PLOT = 24


def forest(plots=240, seed=0, by_company=0.3, scatter=(0.08, 0.08)):
    """Where most trees are spruce, the pines are taller by `by_company`. `scatter` is the pines', and the spruces'."""
    rng = np.random.default_rng(seed)
    plot = np.repeat(np.arange(plots), PER_PLOT)
    is_spruce_stand = (rng.random(plots) < 0.5)[plot]
    is_spruce = rng.random(len(plot)) < np.where(is_spruce_stand, 0.7, 0.15)
    dbh = (rng.uniform(14, 32, plots)[plot] * rng.lognormal(0, 0.3, len(plot))).round(1)
    level = rng.normal(0, 0.05, plots)[plot] + by_company * (is_spruce_stand & ~is_spruce)
    above = (dbh / (1.6 + 0.17 * dbh)) ** 2 * np.exp(level + rng.normal(0, np.where(is_spruce, *scatter[::-1])))
    trees = pd.DataFrame({"plot": plot, "species": np.where(is_spruce, "spruce", "pine"), "dbh": dbh})
    return trees.assign(height=(1.3 + above).round(1))


def filled(trees, hidden):
    result = fit_height(trees.assign(height=trees.height.mask(hidden)))
    return result, result.predictions[hidden].assign(true=trees.height[hidden])


@pytest.fixture(scope="module")
def mixed():
    trees = forest()
    return trees, *filled(trees, trees["plot"] % 3 == 0)


def test_a_plots_species_tell_of_its_heights_where_none_is_measured(mixed):
    _, _, out = mixed
    error = np.log((out.height_filled - 1.3) / (out["true"] - 1.3))
    # The plots' and the trees' own noise is 0.094. A curve by species alone would leave 0.14.
    assert np.sqrt(np.mean(error**2)) < 0.11
    assert 0.85 < out["true"].between(out.height_lower, out.height_upper).mean() < 0.95


def test_within_a_plot_each_species_still_rises_with_diameter(mixed):
    _, _, out = mixed
    rises = out.sort_values("dbh").groupby(["plot", "species"]).height_filled.diff().dropna()
    assert rises.min() >= 0


def test_the_saved_model_gives_a_tally_the_same_heights(mixed):
    trees, result, out = mixed
    again = result.model.predict(trees.loc[out.index].drop(columns="height"))
    np.testing.assert_allclose(again.height_predicted, out.height_predicted)


def test_a_mix_that_tells_nothing_is_left_out():
    assert '"Composition"' not in fit_height(forest(by_company=0)).model.dumps()


def test_a_species_that_scatters_more_gets_wider_intervals():
    trees = forest(by_company=0, scatter=(0.05, 0.15))
    _, out = filled(trees, trees.index % PER_PLOT >= 8)
    is_inside = out["true"].between(out.height_lower, out.height_upper)
    assert is_inside.groupby(out.species).mean().between(0.85, 0.95).all()


def test_the_curves_that_are_drawn_allow_for_composition_too():
    trees = forest()
    result, _ = filled(trees, trees.index % PER_PLOT >= 2)
    measured = result.predictions.dropna(subset="height")
    for view in result.species_views:
        own = measured[measured.species == view.name]
        for curve in view.curves:
            gaps = (np.interp(own.dbh, curve.dbh, curve.height) - own.height_predicted).abs()
            assert gaps.groupby(own["plot"]).max().min() < 0.02  # m. It is the curve of one of the plots.
