"""Fitted functions as plain data. They predict with NumPy alone, so a saved model opens fast."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..saved import Saved, require
from ..text import DataError
from ..work import parallel_map

CHUNK = 8192  # rows
RADIAL_CHUNK = 128  # fewer, as each row has a distance to every centre
INTERPRETED_STEPS = 600_000  # about as many as Python runs while numba loads


class NotEstimable(DataError):
    """These rows cannot support this model."""


class Form(Saved):
    """A fitted function from a matrix of inputs to one value per row."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def in_chunks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, rows: int = CHUNK) -> np.ndarray:
    """Apply `function` to slices of rows on all cores, so that its scratch memory stays small."""
    if len(X) <= rows:
        return function(X)
    return np.concatenate(parallel_map(function, [X[i : i + rows] for i in range(0, len(X), rows)]))


def loop(function: Callable[..., None], steps: int) -> Callable[..., None]:
    """A plain loop as it stands, if that ends sooner than the compiler loads; else the same loop compiled."""
    return function if steps < INTERPRETED_STEPS and "numba" not in sys.modules else _compiled(function)


@cache
def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    from ..jit import kernel

    return kernel(function)


def logistic(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


@dataclass
class Network(Form, tag="Network"):
    """shift + scale · output(output_bias + X·skip + unit(X·weights + biases)·output_weights)."""

    weights: np.ndarray
    biases: np.ndarray
    output_weights: np.ndarray
    output_bias: float
    skip: np.ndarray
    logistic: bool = False
    logistic_output: bool = False
    scale: float = 1.0
    shift: float = 0.0

    def __post_init__(self) -> None:
        require(self.weights.shape == (*self.skip.shape, *self.biases.shape))
        require(self.biases.shape == self.output_weights.shape)

    @classmethod
    def constant(cls, inputs: int, value: float) -> "Network":
        return cls.linear(np.zeros(inputs), value)

    @classmethod
    def linear(cls, slopes: np.ndarray, intercept: float) -> "Network":
        """A regression is a network with a skip path and no units."""
        return cls(
            weights=np.zeros((len(slopes), 0)),
            biases=np.zeros(0),
            output_weights=np.zeros(0),
            output_bias=float(intercept),
            skip=slopes,
        )

    def predict(self, X: np.ndarray) -> np.ndarray:
        return in_chunks(self._predict, X)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        net = X @ self.weights + self.biases
        units = logistic(net) if self.logistic else np.tanh(net)
        out = units @ self.output_weights
        out += X @ self.skip + self.output_bias
        return self.shift + self.scale * (logistic(out) if self.logistic_output else out)


@dataclass
class Additive(Form, tag="Additive"):
    """A sum of one piecewise-linear curve per input."""

    knots: list[np.ndarray]
    values: list[np.ndarray]
    intercept: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        curves = (np.interp(x, knots, values) for x, knots, values in zip(X.T, self.knots, self.values, strict=True))
        return sum(curves, np.full(len(X), self.intercept))


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = points @ (-2 * centres.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(squares, 0, out=squares)


def matern(squares: np.ndarray) -> np.ndarray:
    """The Matérn 3/2 kernel of squared distances, which follows a sharp bend better than a Gaussian does."""
    distance = np.sqrt(squares)
    return (1 + distance) * np.exp(-distance)


@dataclass
class RadialBasis(Form, tag="RadialBasis"):
    """intercept + Σ weight · matern(|X·stretch − centre|²)."""

    intercept: float
    stretch: np.ndarray
    centres: np.ndarray
    weights: np.ndarray

    def __post_init__(self) -> None:
        require(self.centres.shape == (*self.weights.shape, *self.stretch.shape))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return in_chunks(self._kernel_sum, X, RADIAL_CHUNK) + self.intercept

    def _kernel_sum(self, X: np.ndarray) -> np.ndarray:
        return matern(squared_distances(X * self.stretch, self.centres)) @ self.weights


@dataclass
class Blend(Form, tag="Blend"):
    members: list[Form]
    weights: np.ndarray

    def __post_init__(self) -> None:
        require(self.weights.shape == (len(self.members),))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.weights @ np.array([member.predict(X) for member in self.members])


@dataclass
class Rescaled(Form, tag="Rescaled"):
    """A form fitted to a standardised target, or to its square root, put back into the target's units."""

    form: Form
    scale: float
    shift: float
    squared: bool
    offset: float  # restores the mean, which squaring and winsorising would lower

    def predict(self, X: np.ndarray) -> np.ndarray:
        values = self.shift + self.scale * self.form.predict(X)
        return self.offset + (np.maximum(values, 0) ** 2 if self.squared else values)
