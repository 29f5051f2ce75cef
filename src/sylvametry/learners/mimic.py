"""A small network that learns another model's predictions, and is far quicker to work out for many pixels.

A teacher's values have no noise, so no rows are kept back to stop the training.
"""

import numpy as np

from .coding import NUMBER
from .forms import Network
from .network_training import NetworkTrainer

JITTER = 0.3  # of the difference between two rows


def scattered_around(X: np.ndarray, kinds: list[int], count: int, rng: np.random.Generator) -> np.ndarray:
    """Points near the rows of `X`, at which to ask a teacher."""
    origin, first, second = X[rng.integers(len(X), size=(3, count))]
    # A step along the difference of two rows keeps the inputs' correlations.
    numbers = origin + JITTER * (first - second)
    classes = np.where(rng.random(origin.shape) < 0.5, origin, first)
    return np.where(np.array(kinds) == NUMBER, numbers, classes)


def mimic_network(Z: np.ndarray, y: np.ndarray, hidden: int, epochs: int, seed: int) -> Network:
    """A tanh network with a linear path, by Levenberg-Marquardt with a little weight decay."""
    trainer = NetworkTrainer(
        hidden, skip=True, max_epochs=epochs, validation_fraction=0, decay=0.003, tol=0.01, random_state=seed % 2**32
    )
    return trainer.train(Z, y, np.ones(len(y)), None).network_
