"""Train a network with one hidden layer: its start, its restarts and its ensemble."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..work import monitor, parallel_map
from . import starts
from ._passes import Rows, Shape, pack, squared_error, total_error
from ._trainers import STOP_REASONS, Settings, backpropagate, levenberg_marquardt
from ._training_rows import Scaling, TrainingRows, merged
from .forms import Network

CHOICES = {
    "activation": ("tanh", "logistic"),
    "output": ("linear", "logistic"),
    "trainer": ("lm", "bayesian", "momentum"),
    "start": ("nguyen-widrow", "narrow", "genetic", "swarm"),
    "fitness": ("forward", "trained"),
}
# The brief training by which a search scores its members, if their fitness is "trained".
FITNESS_EPOCHS = 20
FITNESS_GOAL = 1e-5
LM_MU = 0.001  # MATLAB's starting damping for `trainlm`
BAYESIAN_MU = 0.005  # and for `trainbr`
BAYESIAN_DECAY = 0.01  # to start from, as MacKay's update cannot leave zero
UNSCALED_RANGE = (-2.0, 2.0)  # Inputs that are not scaled here are taken to be standardised.


class FewRowsWarning(UserWarning):
    """An unregularised network has more weights than rows to fix them."""


@dataclass(frozen=True, kw_only=True)
class _Run:
    weights: np.ndarray
    score: float
    history: np.ndarray
    stop_reason: str
    mu: float
    effective_weights: float


class NetworkTrainer:
    """The settings and the work of `NetworkRegressor`, which describes them. It does not load scikit-learn."""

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

    def train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, groups: Any) -> Self:
        self.n_features_in_ = X.shape[1]
        self._check_settings()
        data = TrainingRows.distinct(X, y, weight, groups)
        shape = Shape(
            inputs=X.shape[1],
            hidden=int(self.hidden),
            gain=1.0 if self.activation == "tanh" else 0.5,
            skip=bool(self.skip),
            logistic_output=self.output == "logistic",
        )
        self.n_weights_ = shape.size
        if np.ptp(data.y) == 0 or not np.ptp(data.X, axis=0).any():
            return self._fit_constant(data)
        if shape.size > len(data.y) and self.trainer == "lm" and not self.decay:
            message = f"{shape.size} weights outnumber the {len(data.y)} distinct rows"
            warnings.warn(f"{message}; use fewer units or trainer='bayesian'.", FewRowsWarning, stacklevel=3)

        x_scaling = Scaling.onto(self.scale, data.X)
        y_scaling = Scaling.onto(self.scale, data.y)
        kept = self._train_ensemble(shape, replace(data, X=x_scaling.apply(data.X), y=y_scaling.apply(data.y)))
        self.network_ = merged([run.weights for run in kept], shape, x_scaling, y_scaling)
        first = kept[0]
        self.stop_reason_ = first.stop_reason
        self.n_iter_ = len(first.history) - 1
        self.mu_ = first.mu
        self.effective_weights_ = first.effective_weights
        self.history_ = first.history / y_scaling.factor**2
        return self

    def _random(self) -> np.random.RandomState:
        return np.random.RandomState(self.random_state)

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

    def _fit_constant(self, data: TrainingRows) -> Self:
        self.network_ = Network.constant(data.X.shape[1], float(np.average(data.y, weights=data.weight)))
        self.stop_reason_ = "constant"
        self.n_iter_ = 0
        self.mu_ = np.nan
        self.effective_weights_ = np.nan
        self.history_ = np.zeros((0, 2))
        return self

    def _train_ensemble(self, shape: Shape, data: TrainingRows) -> list[_Run]:
        """The best restart of each member. A member's restarts share its rows, so that their scores compare."""
        seed = self._random().randint(2**31 - 1)
        splits = [self._split(data, np.random.default_rng([seed, member])) for member in range(self.ensemble)]

        def train(task: int) -> _Run:
            rows, held = splits[task // self.restarts]
            return self._train(shape, rows, held, np.random.default_rng([seed, task, 1]))

        runs = parallel_map(train, range(self.ensemble * self.restarts))
        by_member = [runs[first : first + self.restarts] for first in range(0, len(runs), self.restarts)]
        return [min(restarts, key=lambda run: run.score) for restarts in by_member]

    def _split(self, data: TrainingRows, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """One member's training rows and validation rows."""
        count = data.groups.max() + 1
        seen = max(round(self.subsample * count), 1)
        held = 0 if self.trainer == "bayesian" else min(round(self.validation_fraction * seen), seen - 1)
        rank = rng.permutation(count)[data.groups]
        return data.packed((rank >= held) & (rank < seen)), data.packed(rank < held)

    def _mu_unit(self, rows: Rows) -> float:
        """The trainers work on sums of squares, where MATLAB's `trainlm` works on their mean."""
        return 1.0 if self.trainer == "bayesian" else rows.weight

    def _settings(self, rows: Rows) -> Settings:
        bayesian = self.trainer == "bayesian"
        mu = self.mu or (BAYESIAN_MU if bayesian else LM_MU)
        decay = self.decay or (BAYESIAN_DECAY if bayesian else 0.0)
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
            decay=float(decay),
            tol=float(self.tol),
            learning_rate=float(self.learning_rate),
            momentum=float(self.momentum),
        )

    def _signs(self, shape: Shape) -> np.ndarray:
        """Rising units with non-negative output weights make the output follow each input's sign."""
        if self.monotone is None or not np.any(self.monotone):
            return np.zeros(shape.size)
        directions = np.sign(self.monotone).astype(float)
        hidden_weights = np.repeat(directions, shape.hidden)
        hidden_biases = np.zeros(shape.hidden)
        output_weights = np.ones(shape.hidden)
        output_bias = np.zeros(1)
        skip_weights = directions[: shape.skip_weights]
        return np.concatenate([hidden_weights, hidden_biases, output_weights, output_bias, skip_weights])

    def _train(self, shape: Shape, rows: Rows, held: Rows, rng: np.random.Generator) -> _Run:
        settings = self._settings(rows)
        signs = self._signs(shape)
        halt = monitor().halt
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
        return _Run(
            weights=w,
            score=score,
            history=history[: epochs + 1].copy(),
            stop_reason=STOP_REASONS[reason],
            mu=mu / self._mu_unit(rows),
            effective_weights=effective,
        )

    def _start(self, shape: Shape, rows: Rows, signs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.start in ("nguyen-widrow", "narrow"):
            low, high = self.scale or UNSCALED_RANGE
            draw = starts.narrow if self.start == "narrow" else starts.nguyen_widrow
            return draw(shape, low, high, rng)
        brief = self._settings(rows)._replace(epochs=FITNESS_EPOCHS, goal=FITNESS_GOAL)
        no_rows = pack(np.zeros((0, shape.inputs)), np.zeros(0), np.zeros(0))
        watcher = monitor()

        def trained(w: np.ndarray) -> np.ndarray:
            levenberg_marquardt(w, shape, rows, no_rows, signs, brief, np.empty((brief.epochs + 1, 2)), watcher.halt)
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
