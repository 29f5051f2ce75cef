import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from sylvametry import ClassCoefficientEncoder, GRNNRegressor, StepwiseSelector
from sylvametry.learners import boosting, extra_trees, linear, smoothing, trees
from sylvametry.validation.blending import SHRINKAGE, blend_weights
from sylvametry.validation.folds import make_folds
from sylvametry.validation.intervals import Interval
from sylvametry.validation.scores import accuracy, cluster_standard_error

# Hald's cement data (Woods, Steinour and Starke 1932).
CEMENT = pd.DataFrame({
    "x1": [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10], "x2": [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
    "x3": [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8], "x4": [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
})  # fmt: skip
HEAT = [78.5, 74.3, 104.3, 87.6, 95.9, 109.2, 102.7, 72.5, 93.1, 115.9, 83.8, 113.3, 109.4]


def sample(rows=60, inputs=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, inputs))
    return X, 2 * X[:, 0] - X[:, 1] + rng.normal(size=rows)


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [
        GRNNRegressor(),
        GRNNRegressor(per_input=True),
        StepwiseSelector(),
        StepwiseSelector("backward"),
        ClassCoefficientEncoder(),
    ]
)
def test_estimator_contract(estimator, check):
    check(estimator)


def test_grnn_has_matlabs_spread():
    assert GRNNRegressor(1).fit([[0], [1], [2]], [10, 20, 30]).predict([[0]]) == pytest.approx(14.0, abs=1e-3)


@given(st.integers(1, 7), st.floats(0.3, 20), st.integers(0, 99))
def test_grnn_matches_its_formula(inputs, spread, seed):
    rng = np.random.default_rng(seed)
    X, Y, queries = rng.normal(size=(40, inputs)), rng.normal(size=(40, 3)), rng.normal(size=(9, inputs))
    weights = np.exp(-((0.8326 * cdist(queries, X) / spread) ** 2))
    np.testing.assert_allclose(
        GRNNRegressor(spread).fit(X, Y).predict(queries),
        weights @ Y / weights.sum(axis=1)[:, None],
        atol=1e-10,
    )


@pytest.mark.parametrize("far", [1e3, 1e20, 1e200])
def test_grnn_tends_to_the_nearest_sample(far):
    assert list(GRNNRegressor(0.1).fit([[0], [1], [2]], [10, 20, 30]).predict([[-far], [far]])) == [10, 30]


def test_grnn_spread_leaves_out_whole_trees():
    rng = np.random.default_rng(0)
    tree = np.repeat(np.arange(30), 5)
    X, y = rng.normal(size=(30, 2))[tree] + rng.normal(0, 0.01, (150, 2)), rng.normal(size=30)[tree]
    assert GRNNRegressor().fit(X, y, groups=tree).spread_ > 5 * GRNNRegressor().fit(X, y).spread_
    by_hand = np.concatenate(
        [GRNNRegressor(0.7).fit(X[tree != t], y[tree != t]).predict(X[tree == t]) for t in range(30)]
    )
    assert smoothing.Smoother(X, y).left_out_errors(np.array([0.7]), tree) == pytest.approx(
        np.mean((by_hand - y) ** 2) / y.var()
    )


def test_grnn_widens_the_spread_of_idle_inputs():
    spreads = GRNNRegressor(per_input=True).fit(*sample(300)).spread_
    assert spreads[2:].min() > 2 * spreads[0]


def test_interpreted_loops_agree_with_compiled_ones(monkeypatch):
    X, y = sample(20)
    compiled = GRNNRegressor(1).fit(X, y).predict(X)
    monkeypatch.setattr(smoothing, "loop", lambda function, steps: function)
    np.testing.assert_allclose(GRNNRegressor(1).fit(X, y).predict(X), compiled, rtol=1e-11)


def test_components_each_hold_five_percent():
    basis = np.linalg.qr(np.column_stack([np.ones(50), sample(50)[0]]))[0][:, 1:]
    loadings, shares = smoothing.principal_components(basis * np.sqrt([0.70, 0.20, 0.04, 0.03, 0.03]))
    assert (loadings.shape, list(shares[:3])) == ((5, 2), pytest.approx([0.7, 0.2, 0.04]))


def test_stepwise_on_halds_cement():
    assert list(StepwiseSelector().fit(CEMENT, HEAT).history_.feature) == ["x4", "x1"]
    selector = StepwiseSelector(p_enter=0.06).fit(CEMENT, HEAT)
    assert list(selector.history_.action + " " + selector.history_.feature) == [
        "add x4",
        "add x1",
        "add x2",
        "remove x4",
    ]
    assert list(selector.history_.f) == pytest.approx([22.80, 108.22, 5.03, 1.86], abs=0.005)
    assert list(selector.get_feature_names_out()) == ["x1", "x2"]
    for other in (StepwiseSelector("backward"), StepwiseSelector(start=["x2", "x3"])):
        assert list(other.fit(CEMENT, HEAT).get_feature_names_out()) == ["x1", "x2"]


@given(st.integers(0, 200), st.sampled_from(["forward", "backward", "both"]))
def test_stepwise_p_values_match_statsmodels(seed, direction):
    X, y = sample(25, 6, seed)
    inside = list(range(6 * (direction == "backward")))
    for step in StepwiseSelector(direction, p_enter=0.3, p_remove=0.3).fit(X, y).history_.itertuples():
        model = [*inside, step.feature] if step.action == "add" else inside
        assert step.p == pytest.approx(
            sm.OLS(y, sm.add_constant(X[:, model])).fit().pvalues[1 + model.index(step.feature)], rel=1e-6
        )
        inside = model if step.action == "add" else [i for i in inside if i != step.feature]


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_stepwise_survives_fractions_that_sum_to_one(direction):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.dirichlet([2, 2, 2], 50), np.ones(50)])
    selector = StepwiseSelector(direction).fit(X, X[:, :3] @ [5, -3, 1] + rng.normal(0, 0.01, 50))
    assert len(selector.selected_) == 2
    assert 3 not in selector.selected_


def test_class_coefficients_match_the_paper():
    encoder = ClassCoefficientEncoder().fit([["a"], ["b"], ["c"], ["d"]], [280.00, 184.94, 164.94, 0])
    assert list(encoder.transform([["a"], ["b"], ["c"], ["d"], ["new"]]).ravel().round(2)) == [
        1.70,
        1.12,
        1.00,
        0,
        0.95,
    ]
    given_means = ClassCoefficientEncoder([{"a": 30, "z": 10}]).fit([["a"], ["b"]], [1, 2])
    assert list(given_means.transform([["a"], ["z"]]).ravel()) == [3, 1]


def test_class_coefficients_in_a_pipeline_do_not_leak():
    rng = np.random.default_rng(0)
    assert (
        cross_val_score(
            make_pipeline(ClassCoefficientEncoder(), LinearRegression()),
            rng.integers(30, size=(87, 7)),
            rng.uniform(50, 300, 87),
        ).mean()
        < 0
    )


def test_regression_table_matches_statsmodels():
    X, y = sample()
    ours, theirs = linear.least_squares(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    table = ours.table(list("abcde"))
    np.testing.assert_allclose(
        table[["coefficient", "standard_error", "p"]].T, [theirs.params, theirs.bse, theirs.pvalues]
    )
    left = [sm.OLS(values, sm.add_constant(X[:, 1:])).fit().resid for values in (y, X[:, 0])]
    assert (table.partial_correlation[1], ours.r2) == pytest.approx((np.corrcoef(left)[0, 1], theirs.rsquared))
    assert linear.correlation_p(X, y) == pytest.approx([stats.pearsonr(x, y).pvalue for x in X.T])


def test_boosted_trees_predict_as_scikit_learn_does():
    X, y = sample(400)
    X = np.column_stack([X.round(1), np.ones(400)])  # so few values that each has a bin to itself
    weight, held = np.linspace(0.5, 2, 400), np.arange(400) % 5 == 0
    watched = {"X_val": X[held], "y_val": y[held], "sample_weight_val": weight[held]}
    theirs = HistGradientBoostingRegressor(max_iter=60, early_stopping=True)
    with threadpool_limits(1):
        expected = theirs.fit(X[~held], y[~held], weight[~held], **watched).predict(X[~held])
    ours = boosting.boost(X, y, weight, held, max_iter=60)
    np.testing.assert_allclose(ours.predict(X[~held]), expected)
    assert len(ours.roots) == 1 + theirs.n_iter_


def test_boosting_finds_a_step_among_more_values_than_bins():
    X = np.random.default_rng(0).lognormal(size=(3000, 1))
    fitted = boosting.boost(X, 10.0 * (X[:, 0] > 2), np.ones(3000), np.arange(3000) % 8 == 0, max_bins=63)
    assert fitted.predict(np.array([[0], [1.8], [2.2], [99]])) == pytest.approx([0, 0, 10, 10], abs=0.01)


@pytest.mark.parametrize("least_leaf", [1, 8])
def test_extra_trees_average_to_those_of_scikit_learn(least_leaf):
    """Two forests of scikit-learn's own differ by as much."""
    X, y = sample(300)
    X = np.column_stack([X, X[:, 0] > 0.5, np.ones(300)])
    weight = np.linspace(0.2, 2, 300)
    rng = np.random.default_rng(0)
    grown = [extra_trees.random_tree(X.T.copy(), y, weight, least_leaf, X.shape[1], rng) for _ in range(400)]
    new = X + 0.05
    first, second = (
        ExtraTreesRegressor(400, min_samples_leaf=least_leaf, random_state=seed).fit(X, y, weight).predict(new)
        for seed in (0, 1)
    )
    assert np.std(trees.joined(grown, 1 / 400).predict(new) - first) < 1.4 * np.std(second - first)


def test_saved_trees_predict_as_scikit_learn_does():
    X, y = sample(400)
    grown = ExtraTreeRegressor(random_state=0).fit(X, y)
    t = grown.tree_
    ours = trees.joined(
        [
            trees.Tree(
                t.feature,
                np.where(t.feature < 0, t.value.ravel(), t.threshold),
                t.children_left,
                t.children_right,
            )
        ]
        * 2,
        0.5,
    )
    np.testing.assert_allclose(ours.predict(X * 1.1), grown.predict(X * 1.1))


def test_accuracy_formulas():
    scores = accuracy(np.array([10.0, 20, 30, 40]), np.array([12.0, 18, 33, 37]))
    assert (scores["oaa"], 100 * (1 - scores["relative_mae"])) == pytest.approx((89.80, 88.13), abs=0.006)


def test_clustered_standard_error_matches_statsmodels():
    values, groups = sample()[1], np.arange(60) // 4
    assert cluster_standard_error(values, groups) == pytest.approx(
        sm.OLS(values, np.ones(60)).fit(cov_type="cluster", cov_kwds={"groups": groups}).bse[0]
    )


def test_blend_weights_match_scipy():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(200, 1)) + rng.normal(size=(200, 4)) * [0.5, 0.8, 1, 1]
    errors[:, 3] += 2 * errors[:, 0]
    scale = np.mean(errors**2, axis=0).min()
    best = optimize.minimize(
        lambda w: np.sum((errors @ w) ** 2) / scale + SHRINKAGE * np.sum((w - 0.25) ** 2),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    assert blend_weights(errors, np.zeros(200)) == pytest.approx(best.x, abs=1e-4)


@given(
    st.lists(st.integers(0, 12), min_size=8, max_size=60).filter(lambda groups: len(set(groups)) > 2),
    st.integers(2, 6),
)
def test_folds_keep_groups_whole(groups, count):
    folds = make_folds(np.array(groups), count, 0)
    assert pd.Series(folds.of_row).groupby(groups).nunique().max() == 1
    assert len(set(folds.of_row)) == min(count, len(set(groups)))


def test_intervals_cover_where_errors_are_small_and_where_they_are_large():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(10, 100, 8000)
    observed = predicted * rng.gamma(25, 1 / 25, 8000)
    lower, upper = Interval.fit(observed[:2000], predicted[:2000]).around(predicted)
    inside = (lower <= observed) & (observed <= upper)
    assert [inside[predicted < 30].mean(), inside[predicted > 80].mean()] == pytest.approx([0.9, 0.9], abs=0.035)
