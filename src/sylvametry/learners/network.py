"""A network with one hidden layer, as a scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..work import monitor, parallel_map
from . import starts
from ._passes import Rows, Shape, pack, squared_error, total_error
from ._trainers import STOP_REASONS, Settings, backpropagate, levenberg_marquardt
from .forms import Network

CHOICES = {
    "activation": ("tanh", "logistic"),
    "output": ("linear", "logistic"),
    "trainer": ("lm", "bayesian", "momentum"),
    "start": ("nguyen-widrow", "narrow", "genetic", "swarm"),
    "fitness": ("forward", "trained"),
}
FITNESS_EPOCHS, FITNESS_GOAL = 20, 1e-5


class FewRowsWarning(UserWarning):
    """An unregularised network has more weights than rows to fix them."""


@dataclass
class _Run:
    weights: np.ndarray
    score: float
    history: np.ndarray
    reason: str
    mu: float = np.nan
    effective: float = np.nan


class NetworkRegressor(RegressorMixin, BaseEstimator):
    """A network with one hidden layer. Training defaults are those of MATLAB's `trainlm`.

    Parameters
    ----------
    hidden : number of hidden units.
    activation : "tanh" or "logistic" hidden units.
    output : "linear" or "logistic" output unit.
    trainer : "lm" (Levenberg-Marquardt), "bayesian" (the same, with MacKay's regularisation and no
        validation split) or "momentum" (the delta rule, one row at a time).
    start : "nguyen-widrow" (MATLAB's `initnw`), "narrow" (weights half as large), or a "genetic" or "swarm"
        search with `population` members over `generations`, scored by a "forward" pass or after being briefly
        "trained" (`fitness`).
    restarts : networks trained for each one kept. The lowest validation error wins or, with no
        validation split, the lowest training error.
    ensemble : networks kept and averaged.
    subsample : share of the rows, or of the groups, that each member of an ensemble sees.
    skip : add a linear path from the inputs to the output.
    monotone : for each input, 1 (the output never falls with it), -1 (never rises) or 0.
    scale : range to which inputs and target are mapped, or None to take them as they are.
    max_epochs, goal, max_fail, min_grad : stop rules. `goal` is a mean squared error of the scaled target.
    tol : also stop after three epochs that each improve the objective by less than this share.
    validation_fraction : share of the rows, or of the groups, held back to stop training.
    mu, mu_dec, mu_inc, mu_max : damping. For "lm", `mu` defaults to 0.001 and is added to JᵀJ divided by the
        rows, as in MATLAB. For "bayesian", it defaults to 0.005 and is added to JᵀJ itself.
    decay : weight decay; for "bayesian", its starting value.
    learning_rate, momentum : settings of the "momentum" trainer.

    Attributes
    ----------
    network_ : the fitted function in the data's units, with an ensemble merged into one wide network.
    stop_reason_ : "max_epochs", "goal", "min_grad", "mu_max", "validation", "converged" or "constant".
    n_iter_, mu_, effective_weights_ : of the first network kept.
    history_ : its training and validation mean squared error at each epoch, in the target's units.
    """

    def __init__(
        self,
        hidden: int = 10,
        *,
        activation: str = "tanh",
        output: str = "linear",
        trainer: str = "lm",
        start: str = "nguyen-widrow",
        restarts: int = 1,
        ensemble: int = 1,
        subsample: float = 1.0,
        skip: bool = False,
        monotone: Sequence[int] | None = None,
        scale: tuple[float, float] | None = (-1.0, 1.0),
        max_epochs: int = 1000,
        goal: float = 0.0,
        max_fail: int = 6,
        min_grad: float = 1e-7,
        tol: float = 0.0,
        validation_fraction: float = 0.15,
        mu: float | None = None,
        mu_dec: float = 0.1,
        mu_inc: float = 10.0,
        mu_max: float = 1e10,
        decay: float = 0.0,
        learning_rate: float = 0.1,
        momentum: float = 0.7,
        population: int = 50,
        generations: int = 100,
        fitness: str = "forward",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.output = output
        self.trainer = trainer
        self.start = start
        self.restarts = restarts
        self.ensemble = ensemble
        self.subsample = subsample
        self.skip = skip
        self.monotone = monotone
        self.scale = scale
        self.max_epochs = max_epochs
        self.goal = goal
        self.max_fail = max_fail
        self.min_grad = min_grad
        self.tol = tol
        self.validation_fraction = validation_fraction
        self.mu = mu
        self.mu_dec = mu_dec
        self.mu_inc = mu_inc
        self.mu_max = mu_max
        self.decay = decay
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.population = population
        self.generations = generations
        self.fitness = fitness
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train. A weight counts as that many copies of its row; `groups` are held back whole."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        self._check_settings()
        X, y, weight, groups = _distinct_rows(X, y.astype(float), sample_weight, groups)
        gain = 1.0 if self.activation == "tanh" else 0.5
        shape = Shape(X.shape[1], int(self.hidden), gain, bool(self.skip), self.output == "logistic")
        self.n_weights_ = shape.size
        if np.ptp(y) == 0 or not np.ptp(X, axis=0).any():
            self.network_ = Network.constant(X.shape[1], float(np.average(y, weights=weight)))
            self.stop_reason_, self.n_iter_, self.history_ = "constant", 0, np.zeros((0, 2))
            self.mu_ = self.effective_weights_ = np.nan
            return self
        if shape.size > len(y) and self.trainer == "lm" and not self.decay:
            message = f"{shape.size} weights outnumber the {len(y)} distinct rows"
            warnings.warn(f"{message}; use fewer units or trainer='bayesian'.", FewRowsWarning, stacklevel=2)

        x_scale, x_shift = _scaling(X, self.scale)
        y_scale, y_shift = _scaling(y, self.scale)
        X, y = X * x_scale + x_shift, y * y_scale + y_shift
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        splits = [self._split(X, y, weight, groups, np.random.default_rng([seed, m])) for m in range(self.ensemble)]

        def train(task: int) -> _Run:
            rows, held = splits[task // self.restarts]
            return self._train(shape, rows, held, np.random.default_rng([seed, task, 1]))

        runs = parallel_map(train, range(self.ensemble * self.restarts))
        kept = [min(runs[i : i + self.restarts], key=lambda run: run.score) for i in range(0, len(runs), self.restarts)]
        self.network_ = _unscaled([run.weights for run in kept], shape, x_scale, x_shift, y_scale, y_shift)
        self.stop_reason_, self.n_iter_ = kept[0].reason, len(kept[0].history) - 1
        self.mu_, self.effective_weights_ = kept[0].mu, kept[0].effective
        self.history_ = kept[0].history / y_scale**2
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.network_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def _check_settings(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        for name in ("hidden", "restarts", "ensemble", "max_epochs", "max_fail", "population", "generations"):
            if not isinstance(getattr(self, name), Integral) or getattr(self, name) < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, not {getattr(self, name)!r}.")
        if not (0 <= self.validation_fraction < 1 and 0 < self.subsample <= 1):
            raise ValueError("validation_fraction must lie in [0, 1) and subsample in (0, 1].")
        if self.mu_inc <= 1 or (self.mu is not None and self.mu <= 0):
            raise ValueError("mu must exceed 0 and mu_inc must exceed 1.")
        if self.scale is not None and not self.scale[0] < self.scale[1]:
            raise ValueError(f"scale must run from low to high, not {self.scale}.")
        if self.monotone is not None and len(self.monotone) != self.n_features_in_:
            raise ValueError(f"monotone has {len(self.monotone)} entries for {self.n_features_in_} inputs.")
        if self.trainer == "momentum" and (self.skip or self.monotone is not None):
            raise ValueError("skip and monotone need trainer='lm' or 'bayesian'.")
        if self.output == "logistic" and self.ensemble > 1:
            raise ValueError("An ensemble needs output='linear'.")
        if self.output == "logistic" and self.scale is not None and (self.scale[0] < 0 or self.scale[1] > 1):
            raise ValueError("A logistic output needs a scale within (0, 1).")

    def _split(
        self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> tuple[Rows, Rows]:
        count = groups.max() + 1
        seen = max(round(self.subsample * count), 1)
        held = 0 if self.trainer == "bayesian" else min(round(self.validation_fraction * seen), seen - 1)
        rank = rng.permutation(count)[groups]
        train, watch = (rank >= held) & (rank < seen), rank < held
        return pack(X[train], y[train], weight[train]), pack(X[watch], y[watch], weight[watch])

    def _mu_unit(self, rows: Rows) -> float:
        """The trainers work on sums of squares, where MATLAB's `trainlm` works on their mean."""
        return 1.0 if self.trainer == "bayesian" else rows.weight

    def _settings(self, rows: Rows) -> Settings:
        bayesian = self.trainer == "bayesian"
        mu = self.mu or (0.005 if bayesian else 0.001)
        return Settings(
            epochs=int(self.max_epochs),
            goal=float(self.goal),
            max_fail=int(self.max_fail),
            min_grad=float(self.min_grad),
            mu=float(mu) * self._mu_unit(rows),
            mu_dec=float(self.mu_dec),
            mu_inc=float(self.mu_inc),
            mu_max=float(self.mu_max) * self._mu_unit(rows),
            bayesian=bayesian,
            decay=float(self.decay or 0.01 * bayesian),
            tol=float(self.tol),
            learning_rate=float(self.learning_rate),
            momentum=float(self.momentum),
        )

    def _signs(self, shape: Shape) -> np.ndarray:
        """Rising units with non-negative output weights make the output follow each input's sign."""
        if self.monotone is None or not np.any(self.monotone):
            return np.zeros(shape.size)
        each = np.sign(self.monotone).astype(float)
        layers = [np.repeat(each, shape.hidden), np.zeros(shape.hidden), np.ones(shape.hidden), [0.0]]
        return np.concatenate([*layers, each[: shape.skip * shape.inputs]])

    def _train(self, shape: Shape, rows: Rows, held: Rows, rng: np.random.Generator) -> _Run:
        settings, signs, halt = self._settings(rows), self._signs(shape), monitor().halt
        w = _signed(self._start(shape, rows, signs, rng), signs)
        history = np.full((settings.epochs + 1, 2), np.nan)
        mu = effective = np.nan
        decay = settings.decay
        if self.trainer == "momentum":
            order = rng.permutation(rows.length)
            epochs, reason = backpropagate(w, shape, rows, held, order, settings, history, halt)
        else:
            epochs, reason, mu, decay, effective = levenberg_marquardt(
                w, shape, rows, held, signs, settings, history, halt
            )
        score = squared_error(w, shape, held) if held.length else squared_error(w, shape, rows) + decay * w @ w
        return _Run(w, score, history[: epochs + 1].copy(), STOP_REASONS[reason], mu / self._mu_unit(rows), effective)

    def _start(self, shape: Shape, rows: Rows, signs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.start in ("nguyen-widrow", "narrow"):
            low, high = self.scale or (-2.0, 2.0)
            draw = starts.narrow if self.start == "narrow" else starts.nguyen_widrow
            return draw(shape, low, high, rng)
        brief = self._settings(rows)._replace(epochs=FITNESS_EPOCHS, goal=FITNESS_GOAL)
        nothing, watcher = pack(np.zeros((0, shape.inputs)), np.zeros(0), np.zeros(0)), monitor()

        def trained(w: np.ndarray) -> np.ndarray:
            levenberg_marquardt(w, shape, rows, nothing, signs, brief, np.empty((brief.epochs + 1, 2)), watcher.halt)
            return w

        def fitness(pool: np.ndarray) -> np.ndarray:
            watcher.check()
            members = list(_signed(pool, signs))
            if self.fitness == "trained":
                members = parallel_map(trained, members)
            return np.array([total_error(w, shape, rows, True) for w in members])

        search = starts.genetic if self.start == "genetic" else starts.swarm
        return search(fitness, shape.size, self.population, self.generations, rng)


def _signed(w: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return np.where(signs == 0, w, signs * np.abs(w))


def _distinct_rows(X: np.ndarray, y: np.ndarray, weight: Any, groups: Any) -> tuple[np.ndarray, ...]:
    """Sort the rows and merge copies, so that neither order nor repetition sways the fit."""
    weight = np.ones(len(y)) if weight is None else check_array(weight, ensure_2d=False, dtype=np.float64)
    if weight.shape != y.shape:
        raise ValueError(f"sample_weight has shape {weight.shape}, not {y.shape}.")
    if (weight < 0).any() or not weight.any():
        raise ValueError("Sample weights must not be negative, nor all zero.")
    codes = np.zeros(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    table, weight = np.column_stack([X, y, codes])[weight > 0], weight[weight > 0]
    order = np.lexsort(table.T)
    table = table[order]
    first = np.flatnonzero(np.append(True, (table[1:] != table[:-1]).any(axis=1)))
    table, weight = table[first], np.add.reduceat(weight[order], first)
    codes = np.arange(len(first)) if groups is None else np.unique(table[:, -1], return_inverse=True)[1]
    return table[:, :-2], table[:, -2], weight, codes


def _scaling(values: np.ndarray, bounds: tuple[float, float] | None) -> tuple[np.ndarray, np.ndarray]:
    """Factor and offset of MATLAB's mapminmax. A constant column maps to zero, which drops it."""
    span = np.ptp(values, axis=0)
    if bounds is None:
        return np.ones_like(span), np.zeros_like(span)
    factor = np.where(span > 0, (bounds[1] - bounds[0]) / np.where(span > 0, span, 1), 0.0)
    return factor, (bounds[0] - factor * values.min(axis=0)) * (span > 0)


def _unscaled(
    members: list[np.ndarray],
    shape: Shape,
    x_scale: np.ndarray,
    x_shift: np.ndarray,
    y_scale: Any,
    y_shift: Any,
) -> Network:
    """The members' mean as one network that takes and gives the data's own units."""
    top, count = (shape.inputs + 1) * shape.hidden, len(members)
    first = np.hstack([w[:top].reshape(-1, shape.hidden) for w in members])
    tail = np.mean(members, axis=0)[top + shape.hidden :]
    skip = tail[1:] if shape.skip else np.zeros(shape.inputs)
    return Network(
        weights=first[:-1] * x_scale[:, None],
        biases=first[-1] + x_shift @ first[:-1],
        output_weights=np.concatenate([w[top : top + shape.hidden] for w in members]) / count,
        output_bias=float(tail[0] + x_shift @ skip),
        skip=skip * x_scale,
        logistic=shape.gain != 1,
        logistic_output=shape.logistic_output,
        scale=float(1 / y_scale),
        shift=float(-y_shift / y_scale),
    )
