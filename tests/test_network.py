import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sylvametry import NetworkRegressor
from sylvametry.learners import _algebra, _passes, _trainers, starts
from sylvametry.learners.network_training import FewRowsWarning

pytestmark = pytest.mark.filterwarnings("ignore::sylvametry.learners.network_training.FewRowsWarning")


def problem(rows, inputs, seed=0, noise=0.05):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, inputs))
    return X, np.sin(2 * X[:, 0]) + X[:, -1] ** 2 + noise * rng.normal(size=rows)


def by_hand(w, shape, X):
    """The network in plain NumPy, as the independent answer."""
    top = (shape.inputs + 1) * shape.hidden
    net = np.column_stack([X, np.ones(len(X))]) @ w[:top].reshape(-1, shape.hidden)
    units = np.tanh(net) if shape.gain == 1 else 1 / (1 + np.exp(-net))
    out = units @ w[top : top + shape.hidden] + w[top + shape.hidden]
    out = out + X @ w[-shape.inputs :] if shape.skip else out
    return 1 / (1 + np.exp(-out)) if shape.logistic_output else out


def differences(w, shape, X):
    return np.column_stack(
        [(by_hand(w + h, shape, X) - by_hand(w - h, shape, X)) / 2e-6 for h in 1e-6 * np.eye(len(w))]
    )


def train(trainer, w, shape, X, y, extra, **settings):
    rows, none = _passes.pack(X, y, np.ones(len(y))), _passes.pack(X[:0], y[:0], y[:0])
    settings, w = NetworkRegressor(**settings)._settings(rows), w.copy()
    trainer(w, shape, rows, none, extra, settings, np.zeros((settings.epochs + 1, 2)), np.zeros(1, np.int64))
    return w


@parametrize_with_checks(
    [
        NetworkRegressor(),
        NetworkRegressor(3, trainer="bayesian", skip=True, ensemble=2, max_epochs=30),
        NetworkRegressor(4, trainer="momentum", learning_rate=0.02, max_epochs=100, max_fail=50),
    ]
)
def test_estimator_contract(estimator, check):
    check(estimator)


def test_tanh_matches_numpy():
    x = np.append(np.linspace(-25, 25, 2001), [1e300, -1e300])
    assert [_algebra.tanh(value) for value in x] == pytest.approx(np.tanh(x), abs=2e-14)


@given(st.integers(1, 5), st.integers(1, 6), st.sampled_from([1.0, 0.5]), st.booleans(), st.booleans())
def test_jacobian_matches_finite_differences(inputs, hidden, gain, skip, logistic_output):
    shape, (X, y) = _passes.Shape(inputs, hidden, gain, skip, logistic_output), problem(13, inputs)
    rng = np.random.default_rng(1)
    w, weight = rng.normal(size=shape.size), rng.uniform(0.5, 2, 13)
    block, gradient = np.zeros((shape.size + 1, 16)), np.zeros(shape.size)
    _passes.jacobian(w, shape, _passes.pack(X, y, weight), 0, block, gradient)
    expected = differences(w, shape, X)
    np.testing.assert_allclose(block[:-1, :13].T, np.sqrt(weight)[:, None] * expected, atol=1e-7)
    np.testing.assert_allclose(gradient, expected.T @ (weight * (y - by_hand(w, shape, X))), atol=1e-6)


@pytest.mark.parametrize("rows", [9, 300], ids=["row space", "weight space"])
@pytest.mark.parametrize("decay", [0.0, 0.3])
def test_one_step_solves_the_damped_normal_equations(rows, decay):
    shape, (X, y) = _passes.Shape(3, 4, 1.0, True, False), problem(rows, 3)
    w = np.random.default_rng(2).normal(0, 0.5, shape.size)
    J = differences(w, shape, X)
    # As in MATLAB's trainlm, mu is added to the mean over the rows.
    curvature = (J.T @ J + decay * np.eye(len(w))) / rows
    descent = (J.T @ (y - by_hand(w, shape, X)) - decay * w) / rows
    step = np.linalg.solve(curvature + 2 * np.eye(len(w)), descent)
    after = train(_trainers.levenberg_marquardt, w, shape, X, y, np.zeros(len(w)), max_epochs=1, mu=2, decay=decay)
    np.testing.assert_allclose(after, w + step, atol=1e-7)


def test_optimum_matches_scipy():
    shape, (X, _) = _passes.Shape(2, 2, 1.0, False, False), problem(400, 2)
    rng = np.random.default_rng(3)
    truth = rng.normal(0, 1.5, shape.size)
    y, start = (
        by_hand(truth, shape, X) + 0.02 * rng.normal(size=400),
        truth + 0.1 * rng.normal(size=shape.size),
    )
    ours = train(_trainers.levenberg_marquardt, start, shape, X, y, np.zeros(shape.size), min_grad=1e-12)
    theirs = least_squares(lambda w: by_hand(w, shape, X) - y, start, xtol=1e-14, ftol=1e-14, gtol=1e-14).x
    np.testing.assert_allclose(by_hand(ours, shape, X), by_hand(theirs, shape, X), atol=1e-6)


def test_momentum_follows_the_delta_rule():
    shape, (X, y) = _passes.Shape(3, 5, 0.5, False, True), problem(7, 3)
    w = np.random.default_rng(4).normal(size=shape.size)
    expected, step = w.copy(), 0
    for row in [*range(7)] * 3:
        slope = differences(expected, shape, X[[row]])[0]
        step = 0.7 * step + 0.1 * (y[row] - by_hand(expected, shape, X[[row]])[0]) * slope
        expected = expected + step
    np.testing.assert_allclose(
        train(_trainers.backpropagate, w, shape, X, y, np.arange(7), max_epochs=3), expected, atol=1e-7
    )


@pytest.mark.parametrize(
    ("reason", "settings"),
    [
        ("max_epochs", {"max_epochs": 3}),
        ("goal", {"goal": 0.01}),
        ("min_grad", {"min_grad": 1e-3}),
        ("mu_max", {"hidden": 1, "min_grad": 0, "mu_max": 1e-4}),
        ("validation", {"hidden": 15, "validation_fraction": 0.3}),
        ("converged", {"tol": 0.01}),
    ],
)
def test_stop_reasons(reason, settings):
    network = NetworkRegressor(**{"hidden": 4, "validation_fraction": 0, "random_state": 0, **settings})
    assert network.fit(*problem(120, 2)).stop_reason_ == reason


def test_validation_stop_comes_after_max_fail_worse_epochs():
    network = NetworkRegressor(15, validation_fraction=0.3, max_fail=4, random_state=0).fit(*problem(80, 2, noise=0.3))
    assert network.history_[:, 1].argmin() == network.n_iter_ - 4


@pytest.mark.parametrize(
    ("start", "gain", "active"),
    [(starts.nguyen_widrow, 1.0, 2), (starts.nguyen_widrow, 0.5, 4), (starts.narrow, 1.0, 1)],
)
@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 1)])
def test_starts_span_the_active_range(start, gain, active, low, high):
    """MATLAB's initnw takes tansig to be active over ±2, and logsig over ±4."""
    layer = start(_passes.Shape(2, 9, gain, False, False), low, high, np.random.default_rng(0))[:27].reshape(3, 9)
    assert np.linalg.norm(layer[:2], axis=0) * (high - low) / 2 == pytest.approx(0.7 * 3 * active)
    at_centre = layer[2] + layer[:2].sum(axis=0) * (low + high) / 2
    assert at_centre * np.sign(layer[0]) == pytest.approx(np.linspace(-2.1, 2.1, 9) * active)


def test_output_layers_start_as_in_matlab():
    rng = np.random.default_rng(0)
    linear = starts.nguyen_widrow(_passes.Shape(1, 400, 1.0, False, False), -1, 1, rng)[800:]
    assert (linear.min(), linear.max()) == pytest.approx((-1, 1), abs=0.03)
    *weights, bias = starts.nguyen_widrow(_passes.Shape(1, 5, 0.5, False, True), -1, 1, rng)[10:]
    assert (np.linalg.norm(weights), bias) == pytest.approx((0.7 * 4 * 2, -sum(weights) / 2))


def test_damping_is_per_row():
    """So copying every row changes nothing, as it does not in MATLAB."""
    X, y = problem(60, 2)
    once, often = (
        NetworkRegressor(4, max_epochs=3, random_state=0).fit(X, y, np.full(60, copies)) for copies in (1, 70)
    )
    assert often.predict(X) == pytest.approx(once.predict(X))
    assert often.mu_ == pytest.approx(once.mu_)


@pytest.mark.parametrize("trainer", ["lm", "bayesian"])
def test_more_weights_than_rows_stay_finite(trainer):
    X, y = problem(10, 2)
    X = np.column_stack([X, X[:, 0], np.ones(10)])
    for seed in range(20):
        network = NetworkRegressor(15, trainer=trainer, random_state=seed).fit(X, y)
        assert np.isfinite(network.predict(X * 3)).all()
        assert trainer == "lm" or network.effective_weights_ < 10


def test_warns_when_weights_outnumber_rows():
    with pytest.warns(FewRowsWarning, match="61 weights outnumber the 10"):
        NetworkRegressor(15).fit(*problem(10, 2))


def test_regularisation_beats_an_unregularised_network():
    (X, y), (fresh, truth) = problem(40, 3, noise=0.2), problem(500, 3, seed=1, noise=0)
    plain, tamed = (
        NetworkRegressor(12, trainer=trainer, validation_fraction=0, max_epochs=200, random_state=0)
        .fit(X, y)
        .score(fresh, truth)
        for trainer in ("lm", "bayesian")
    )
    assert tamed > max(plain, 0.85)


@pytest.mark.parametrize(("X", "y"), [(np.arange(8.0)[:, None], np.full(8, 3.5)), (np.ones((8, 2)), np.arange(8.0))])
def test_nothing_to_learn_gives_the_mean(X, y):
    network = NetworkRegressor().fit(X, y)
    assert (network.stop_reason_, network.n_iter_) == ("constant", 0)
    assert network.predict(X) == pytest.approx(3.5)


@given(st.integers(0, 1000), st.sampled_from(["lm", "bayesian"]), st.sampled_from([12, 150]))
def test_monotone_inputs_hold_against_the_data(seed, trainer, rows):
    X, y = problem(rows, 2, seed)
    network = NetworkRegressor(5, trainer=trainer, monotone=[1, -1], skip=True, max_epochs=30, random_state=seed).fit(
        X, y
    )
    grid = np.stack(np.meshgrid(*[np.linspace(-3, 3, 25)] * 2, indexing="ij"), axis=-1)
    surface = network.predict(grid.reshape(-1, 2)).reshape(25, 25)
    assert np.diff(surface, axis=0).min() >= -1e-12
    assert np.diff(surface, axis=1).max() <= 1e-12


def test_same_result_on_any_number_of_threads_and_in_any_row_order(monkeypatch):
    X, y = problem(300, 3)
    results = []
    for threads, order in (("1", slice(None)), ("3", slice(None, None, -1))):
        monkeypatch.setenv("SYLVAMETRY_THREADS", threads)
        results.append(NetworkRegressor(5, restarts=3, ensemble=2, random_state=0).fit(X[order], y[order]).predict(X))
    np.testing.assert_array_equal(*results)


def test_restarts_keep_the_best_and_work_in_a_pipeline():
    X, y = problem(200, 2)
    one, many = (
        make_pipeline(
            StandardScaler(),
            NetworkRegressor(3, restarts=n, max_epochs=5, validation_fraction=0, random_state=0),
        )
        .fit(X, y)
        .score(X, y)
        for n in (1, 20)
    )
    assert many > one


@pytest.mark.parametrize("search", [starts.genetic, starts.swarm])
def test_searches_close_in_on_a_known_minimum(search):
    best = search(lambda pool: np.abs(pool - 1.5).sum(axis=1), 4, 50, 300, np.random.default_rng(0))
    assert best == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize("start", ["genetic", "swarm"])
@pytest.mark.parametrize("fitness", ["forward", "trained"])
def test_searched_starts_train(start, fitness):
    X, y = problem(90, 2)
    network = NetworkRegressor(
        4,
        start=start,
        fitness=fitness,
        population=10,
        generations=8,
        restarts=3,
        validation_fraction=0,
        random_state=0,
    )
    assert network.fit(X, y).score(X, y) > 0.97
