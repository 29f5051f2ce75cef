"""The fill and its score against simulated truth, in the designs that can mislead them."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sylvametry
from sylvametry import fit_height

CURVES = {
    "naslund": lambda d: (d / (1.5 + 0.17 * d)) ** 2,
    "sigmoid": lambda d: 27 * (1 - np.exp(-0.09 * d)) ** 2.2,
    "michailoff": lambda d: 30 * np.exp(-12 / d),
    "line": lambda d: 0.6 * d,
}


def stand(plots=60, per_plot=24, seed=0, curve="naslund", plot_sd=0.12, tree_sd=0.08):
    """Simulated trees, each with its `true` height."""
    rng = np.random.default_rng(seed)
    plot = np.repeat(np.arange(plots), per_plot)
    dbh = (rng.uniform(14, 32, plots)[plot] * rng.lognormal(0, 0.3, len(plot))).round(1)
    above = CURVES[curve](dbh) * rng.lognormal(0, plot_sd, plots)[plot] * rng.lognormal(0, tree_sd, len(plot))
    return pd.DataFrame({"plot": plot, "dbh": dbh, "true": (1.3 + above).round(1)})


def measure(trees, **counts):
    """Heights on each plot's first, thickest or middling trees."""
    off_middle = (trees.dbh - trees.groupby("plot").dbh.transform("mean")).abs()
    order = {"first": trees.index.to_series(), "thickest": -trees.dbh, "middling": off_middle}
    chosen = [order[how].groupby(trees["plot"]).rank(method="first") <= count for how, count in counts.items()]
    return trees.assign(height=trees["true"].where(np.any(chosen, axis=0)))


def truth(result):
    """The RMSE, the intervals' coverage and the relative bias of ΣD²H, on the filled trees."""
    out = result.predictions.query("height_source == 'predicted'")
    error = out.height_filled - out["true"]
    return pd.Series(
        {
            "rmse": np.sqrt(np.mean(error**2)),
            "coverage": out["true"].between(out.height_lower, out.height_upper).mean(),
            "bias": out.dbh**2 @ error / (out.dbh**2 @ out["true"]),
        }
    )


def exported(model, dbh, folder, **settings):
    sylvametry.export_model(model, "python", folder / "curve.py", **settings)
    return runpy.run_path(str(folder / "curve.py"))["predict"]({"dbh": [dbh]})["height_predicted"][0]


def top_from_a_curve(sample, plot):
    level = (sample.height - 1.3).sum() / CURVES["naslund"](sample.dbh).sum()
    return 1.3 + level * CURVES["naslund"](plot.dbh.nlargest(5).mean())


STAND_HEIGHTS = {
    "mean": lambda sample, plot: sample.height.mean(),
    "lorey": lambda sample, plot: np.average(sample.height, weights=sample.dbh**2),
    "tallest": lambda sample, plot: sample.height.max(),
    "curve": top_from_a_curve,
}


def stand_height(trees, kind):
    values = {name: STAND_HEIGHTS[kind](plot.dropna(), plot) for name, plot in trees.groupby("plot")}
    return trees["plot"].map(values).round(1)


@pytest.mark.parametrize(("kind", "count"), [("mean", 1), ("mean", 2), ("lorey", 4), ("tallest", 6), ("curve", 3)])
def test_a_column_made_from_the_heights_changes_neither_fill_nor_score(kind, count):
    trees = measure(stand(), first=count)
    plain, given = fit_height(trees), fit_height(trees.assign(x7=stand_height(trees, kind)), inputs="x7")
    np.testing.assert_allclose(given.predictions.height_filled, plain.predictions.height_filled, rtol=1e-9)
    assert given.scores.rmse[0] == pytest.approx(plain.scores.rmse[0])
    assert "x7 seems to be made from the measured heights" in " ".join(given.notes)
    assert not given.predictions.note.str.contains("stand column").any()


def test_a_site_index_made_from_the_heights_is_found():
    trees = measure(stand(), first=3)
    age = trees["plot"].map(pd.Series(np.random.default_rng(0).integers(20, 90, 60)))
    trees = trees.assign(age=age, site_index=(stand_height(trees, "mean") * (50 / age) ** 0.6).round(1))
    assert "site_index seems to be made" in " ".join(fit_height(trees).notes)


def test_an_independent_stand_height_helps():
    trees = measure(stand(), first=2)
    lidar = trees.groupby("plot")["true"].mean() + np.random.default_rng(1).normal(0, 0.4, 60)
    result = fit_height(trees.assign(mean_height=trees["plot"].map(lidar).round(1)))
    assert truth(result).rmse < 0.95 * truth(fit_height(trees)).rmse
    assert "seems to be made" not in " ".join(result.notes)


def with_mean_heights(seed):
    trees = measure(stand(plots=120, seed=seed), first=3)
    is_bare = trees["plot"] % 2 == 0
    trees["mean_height"] = stand_height(trees, "mean").mask(is_bare, trees.groupby("plot")["true"].transform("mean"))
    return trees.assign(height=trees.height.mask(is_bare))


def test_a_column_made_from_the_heights_still_serves_plots_with_none(tmp_path):
    trees = with_mean_heights(0)
    result = fit_height(trees)
    assert truth(result).rmse < 0.85 * truth(fit_height(trees, inputs="none")).rmse
    # The score errs high: a scored tree has the mean of two others, and a filled one the mean of its whole plot.
    assert 1 < result.scores.rmse[0] / truth(result).rmse < 1.35
    # One table's coverage varies by 0.03 with its 180 heights.
    assert 0.87 < np.mean([truth(fit_height(with_mean_heights(seed))).coverage for seed in range(6)]) < 0.96
    for row in (5, 29):  # on a plot without heights, and on one with some
        fitted = result.predictions.height_predicted[row]
        assert result.model.predict(trees.loc[[row]]).height_predicted[row] == pytest.approx(fitted)
        assert exported(result.model, trees.dbh[row], tmp_path, plot=str(trees["plot"][row])) == pytest.approx(fitted)


def test_the_papers_score_allows_for_a_top_height_made_from_the_heights():
    trees = measure(stand(plots=120), first=3)
    result = fit_height(trees.assign(dominant_height=stand_height(trees, "mean")), method="traditional-1")
    assert result.scores.rmse[0] > 0.9 * truth(result).rmse


@pytest.mark.parametrize("design", [{"thickest": 4}, {"middling": 4}])
def test_heights_on_one_size_of_tree(design):
    results = [fit_height(measure(stand(seed=seed), **design)) for seed in range(8)]
    found = pd.DataFrame([truth(result) for result in results]).mean()
    assert abs(found.bias) < 0.02
    assert 0.87 < found.coverage < 0.96
    assert 0.9 < np.mean([result.scores.rmse[0] for result in results]) / found.rmse < 1.25
    assert "bias cannot be measured" in str(results[0])
    assert results[0].scores.bias.isna().all()
    assert "estimates for the trees to be filled" in results[0].report()


def test_scores_are_drawn_to_match_the_trees_to_be_filled():
    trees = measure(stand(plots=150, tree_sd=0.12), thickest=5, first=4)
    result = fit_height(trees)
    held = result.held_out
    assert np.sqrt(np.mean((held.observed - held.predicted) ** 2)) > 1.12 * truth(result).rmse
    assert result.scores.rmse[0] == pytest.approx(truth(result).rmse, rel=0.07)
    assert 0.87 < truth(result).coverage < 0.93


@pytest.mark.parametrize("design", [{"thickest": 4}, {"middling": 4}])
def test_heights_hidden_by_size_in_a_real_forest(data, design):
    table = pd.read_csv(data / "height/china_larch_birch_trees.csv")
    table = table.query("status in ['healthy', 'alive', 'unknown'] and height_m > 1.3").reset_index()
    trees = table[["plot", "species"]].assign(dbh=table.dbh_cm, true=table.height_m)
    found = truth(fit_height(measure(trees, **design)))
    assert abs(found.bias) < 0.045
    assert 0.85 < found.coverage < 0.94


@pytest.mark.parametrize("method", ["auto", "naslund"])
@pytest.mark.parametrize("skewed", ["trees", "plots"])
def test_the_fill_is_a_mean_with_heights_and_without(method, skewed, tmp_path):
    rng = np.random.default_rng(0)
    plot = np.repeat(np.arange(50), 10)
    shares = (rng.permutation(500 if skewed == "trees" else 50) + 0.5) / (500 if skewed == "trees" else 50)
    height = stats.lognorm.ppf(shares, 0.5, scale=np.exp(3))
    height = height if skewed == "trees" else height[plot] * rng.normal(1, 0.03, 500)
    trees = pd.DataFrame({"plot": plot, "dbh": rng.uniform(25, 35, 500).round(1), "height": height.round(2)})
    result = fit_height(trees, method=method)
    bare = result.model.predict(trees[["dbh"]].assign(plot=plot + 100))
    for predictions in (result.predictions, bare):
        assert predictions.height_predicted.mean() == pytest.approx(np.exp(3 + 0.5**2 / 2), rel=0.01)
    alone = result.model.predict(pd.DataFrame({"dbh": [30.0]})).height_predicted[0]
    assert exported(result.model, 30.0, tmp_path) == pytest.approx(alone)


def test_no_clearly_better_curve_is_left_undelivered():
    methods = set()
    for seed in range(24):
        rng = np.random.default_rng(seed)
        settings = {"curve": [*CURVES][seed % 4], "plot_sd": rng.choice([0, 0.15]), "tree_sd": rng.choice([0.02, 0.1])}
        trees = measure(stand(rng.choice([3, 5, 12]), 16, seed, **settings), first=rng.choice([2, 4, 8]))
        result = fit_height(trees)
        delivered, rivals = result.scores.iloc[0], result.scores[1:].dropna(subset="rmse")
        assert delivered.rmse <= 1.25 * rivals.rmse.min() or delivered.rows < 15  # Fewer trees tell nothing clearly.
        assert rivals.tied_with_delivered[rivals.rmse < delivered.rmse].all()
        assert delivered.candidate == result.model.method
        if delivered.candidate != "auto" and delivered.candidate not in methods:
            assert f"clearly worse on held-out data than {delivered.candidate}" in str(result)
            pd.testing.assert_frame_equal(result.predictions, fit_height(trees, method=delivered.candidate).predictions)
        methods.add(delivered.candidate)
    assert "auto" in methods
    assert len(methods) > 1


@pytest.fixture(scope="module")
def cruised():
    """A cruise, and its fit with no height on the row that the tests mistype."""
    trees = measure(stand(plots=20), first=4)
    trees.loc[0, ["dbh", "height"]] = 20.0, np.nan
    trees.loc[1:23, "dbh"] = trees.dbh.clip(upper=32)
    return trees, fit_height(trees, plot_area="400m2")


@pytest.mark.parametrize(
    ("dbh", "height", "said", "is_kept"),
    [
        (20, 81, "seems mistyped", False),
        (20, 1.8, "seems mistyped", False),
        (20, 42, "do not fit together", True),
        (2, 18, "do not fit together", True),
        (72, 18, "far thicker", True),
        (72, np.nan, "far thicker", False),
    ],
)
def test_a_slip_is_named_and_moves_no_other_tree(cruised, dbh, height, said, is_kept):
    trees, clean = cruised[0].copy(), cruised[1]
    trees.loc[0, ["dbh", "height"]] = dbh, height
    result = fit_height(trees, plot_area="400m2")
    for out in (result.predictions, clean.model.predict(trees)):
        assert list(np.flatnonzero(out.note.str.contains(said))) == [0]
        assert (out.height_source[0] == "measured") == is_kept
        np.testing.assert_allclose(out.height_predicted[1:], clean.predictions.height_predicted[1:], rtol=0.01)
    if said == "seems mistyped":
        pd.testing.assert_frame_equal(result.tables["plots"].drop(columns="note"), clean.tables["plots"])
    assert "in doubt" in result.tables["plots"].note[0]


def test_a_stunted_plot_is_no_slip(cruised):
    trees = cruised[0].copy()
    trees.loc[trees["plot"] == 3, "height"] *= 0.4
    assert not fit_height(trees).predictions.note.str.contains("excluded|mistyped").any()


def test_a_species_with_no_volume_equation_is_named(cruised):
    trees = cruised[0].assign(species="pine")
    trees.loc[[30, 31, 50], "species"] = "Birch", "Birch", None
    equations = pd.DataFrame({"species": ["pine"], "a": 5e-5, "b": 2, "c": 0.9})
    result = fit_height(trees, plot_area="400m2", volume_equations=equations)
    assert "no volume equation for Birch and trees with no species, so 2 of 20 plots" in str(result)
    plots = result.tables["plots"]
    assert list(plots.index[plots.volume_m3_ha.isna()]) == list(plots.index[plots.note.str.len() > 0]) == [1, 2]
    advised = pd.concat([equations, equations.assign(species="*")])
    assert fit_height(trees, plot_area="400m2", volume_equations=advised).tables["plots"].volume_m3_ha.notna().all()


@pytest.mark.parametrize("chosen", [{"thickest": 6}, {"thickest": 15}, {"middling": 5}])
def test_one_stand_with_a_few_chosen_heights_gets_the_usual_shape(chosen):
    results = [fit_height(measure(stand(1, 120, seed, "michailoff"), **chosen)) for seed in range(4)]
    found = pd.DataFrame(map(truth, results))
    assert found.bias.abs().mean() < 0.07
    assert found.coverage.mean() > 0.8
    assert not any("no skill" in note for result in results for note in result.notes)


def test_a_species_with_no_heights_is_named_and_far_thicker_trees_get_wide_intervals():
    trees = measure(stand(20), first=6).assign(species="pine")
    trees.loc[trees.index % 24 == 23, "species"] = "holly"
    result = fit_height(trees)
    assert any("holly (20)" in note for note in result.notes)
    thickest = trees.dbh[trees.height.notna()].max()
    out = result.model.predict(pd.DataFrame({"dbh": [thickest, 2.5 * thickest], "species": "pine"}))
    share = (out.height_upper - out.height_lower) / out.height_predicted
    assert share[1] > 1.4 * share[0]


def test_a_snapped_stem_keeps_its_measured_height():
    trees = measure(stand(20), first=6)
    row = trees.dbh[trees.height.notna()].idxmax()
    trees.loc[row, "height"] = round(0.19 * trees.height[row], 1)
    assert fit_height(trees).predictions.height_filled[row] == trees.height[row]


def test_the_score_allows_for_a_stand_column_that_the_plots_to_be_filled_lack():
    trees = measure(stand(80, plot_sd=0.2), first=4)
    lidar = trees.groupby("plot")["true"].transform(lambda heights: heights.nlargest(5).mean())
    trees = trees.assign(height=trees.height.where(trees["plot"] < 30), dominant_height=lidar.where(trees["plot"] < 35))
    result = fit_height(trees)
    assert result.scores.rmse[0] == pytest.approx(truth(result).rmse, rel=0.25)
