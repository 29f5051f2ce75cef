"""A small network that learns another model's predictions, and is far quicker to work out for many pixels.

A teacher's values have no noise, so no rows are kept back to stop the training.
"""

import numpy as np

from ..work import monitor
from . import starts
from ._passes import Shape, pack
from ._trainers import Settings, levenberg_marquardt
from ._training_rows import Scaling, merged
from .coding import NUMBER
from .forms import Network

JITTER = 0.3  # of the difference between two rows
SCALE = (-1.0, 1.0)  # to which the network's inputs and target are mapped


def scattered_around(X: np.ndarray, kinds: list[int], count: int, rng: np.random.Generator) -> np.ndarray:
    """Points near the rows of `X`, at which to ask a teacher."""
    origin, first, second = X[rng.integers(len(X), size=(3, count))]
    # A step along the difference of two rows keeps the inputs' correlations.
    numbers = origin + JITTER * (first - second)
    classes = np.where(rng.random(origin.shape) < 0.5, origin, first)
    return np.where(np.array(kinds) == NUMBER, numbers, classes)


def mimic_network(Z: np.ndarray, y: np.ndarray, hidden: int, epochs: int, seed: int) -> Network:
    """A tanh network with a linear path, by Levenberg-Marquardt with a little weight decay."""
    if not (np.ptp(y) and np.ptp(Z, axis=0).any()):
        return Network.constant(Z.shape[1], y.mean())
    shape = Shape(inputs=Z.shape[1], hidden=hidden, gain=1.0, skip=True, logistic_output=False)
    x_scaling = Scaling.onto(SCALE, Z)
    y_scaling = Scaling.onto(SCALE, y)
    rows = pack(x_scaling.apply(Z), y_scaling.apply(y), np.ones(len(y)))
    no_rows = pack(Z[:0], y[:0], y[:0])
    settings = Settings(epochs=epochs, mu=0.001 * len(y), mu_max=1e10 * len(y), decay=0.003, tol=0.01)
    w = starts.nguyen_widrow(shape, *SCALE, np.random.default_rng(seed))
    history = np.empty((epochs + 1, 2))
    levenberg_marquardt(w, shape, rows, no_rows, np.zeros(shape.size), settings, history, monitor().halt)
    return merged([w], shape, x_scaling, y_scaling)
