"""Small models that learn another model's predictions, and are far quicker to work out for many pixels.

A teacher's values have no noise, so no rows are kept back to stop the training. Nothing here imports scikit-learn,
which takes longer to load than these take to fit.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..work import monitor
from . import starts
from ._passes import Shape, pack
from ._trainers import Settings, levenberg_marquardt
from ._training_rows import Scaling, merged
from .coding import NUMBER
from .forms import Network

JITTER = 0.3  # of the difference between two rows
SCALE = (-1.0, 1.0)  # to which the network's inputs and target are mapped

LEVELS = 3  # of splits in a tree. The mapping kernel is written out for this many.
SPLITS = 2**LEVELS - 1
BINS = 256  # of an input's values, between which a tree may split
LEARNING_RATE = 0.8
BINNED_ROWS = 5000  # enough to place them
SHRINKAGE = 4.0  # rows at zero in each leaf, so that a leaf of few rows stays small


class ShallowTrees(NamedTuple):
    """A sum of full trees. Node i sends a row to node 2i + 1, or to 2i + 2 if its input is above the threshold."""

    inputs: np.ndarray  # trees by splits
    thresholds: np.ndarray
    leaves: np.ndarray  # trees by leaves, in order

    @classmethod
    def none(cls) -> "ShallowTrees":
        return cls(np.zeros((0, SPLITS), np.int64), np.zeros((0, SPLITS)), np.zeros((0, SPLITS + 1)))

    def predict(self, Z: np.ndarray) -> np.ndarray:
        tree = np.arange(len(self.inputs))[:, None]
        node = np.zeros((len(tree), len(Z)), np.int64)
        for _ in range(LEVELS):
            node = 2 * node + 1 + (Z[np.arange(len(Z)), self.inputs[tree, node]] > self.thresholds[tree, node])
        return self.leaves[tree, node - SPLITS].sum(axis=0)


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


class Booster:
    """Least-squares boosting (Friedman 2001), for the steps that a smooth network misses. Rows are in random order."""

    def __init__(self, Z: np.ndarray, y: np.ndarray) -> None:
        edges = np.quantile(Z[:BINNED_ROWS], np.arange(1, BINS) / BINS, axis=0, method="lower").T
        self._bins = np.column_stack([np.searchsorted(own, z) for own, z in zip(edges, Z.T, strict=True)]).astype(
            np.uint8
        )
        # Midway to the next value, so that single precision cannot move a tied value, such as a dummy's 0, across.
        above = np.array([_next_above(np.sort(z), own) for own, z in zip(edges, Z.T, strict=True)])
        self._thresholds = (edges + above) / 2
        self._errors = y.astype(float)
        self.trees = ShallowTrees.none()

    def grow(self, count: int) -> ShallowTrees:
        """Add so many trees, and return the new ones."""
        inputs, cuts = np.zeros((2, count, SPLITS), np.int64)
        leaves = np.zeros((count, SPLITS + 1))
        _boost(self._bins, self._errors, inputs, cuts, leaves)
        new = ShallowTrees(inputs, self._thresholds[inputs, cuts], leaves)
        self.trees = ShallowTrees(*map(np.vstack, zip(self.trees, new, strict=True)))
        return new


def _next_above(ordered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.append(ordered, np.inf)[np.searchsorted(ordered, edges, "right")]


@kernel
def _boost(bins: np.ndarray, errors: np.ndarray, inputs: np.ndarray, cuts: np.ndarray, leaves: np.ndarray) -> None:
    """Grow the trees a level at a time, and take each from `errors`."""
    rows, columns = bins.shape
    for tree in range(len(leaves)):
        node = np.zeros(rows, np.uint8)
        histograms = np.zeros((SPLITS, columns, BINS, 2), np.float32)  # the sum of the errors, and the count
        for level in range(LEVELS):
            for i in range(rows):
                if not level or node[i] % 2:  # A right child's histogram is its parent's less its sibling's.
                    for column in range(columns):
                        histograms[node[i], column, bins[i, column], 0] += np.float32(errors[i])
                        histograms[node[i], column, bins[i, column], 1] += np.float32(1)
            for at in range(2**level - 1, 2 ** (level + 1) - 1):
                if level and not at % 2:
                    np.subtract(histograms[at // 2 - 1].ravel(), histograms[at - 1].ravel(), histograms[at].ravel())
                inputs[tree, at], cuts[tree, at] = _best_split(histograms[at])
            for i in range(rows):
                node[i] = 2 * node[i] + 1 + (bins[i, inputs[tree, node[i]]] > cuts[tree, node[i]])
        counts = np.full(SPLITS + 1, SHRINKAGE)
        leaf = leaves[tree]
        for i in range(rows):
            leaf[node[i] - SPLITS] += errors[i]
            counts[node[i] - SPLITS] += 1
        for j in range(SPLITS + 1):
            leaf[j] *= LEARNING_RATE / counts[j]
        for i in range(rows):
            errors[i] -= leaf[node[i] - SPLITS]


@kernel
def _best_split(histogram: np.ndarray) -> tuple[int, int]:
    """The input, and its last bin on the left, that most lower the squared error."""
    total = histogram[0, :, 0].sum()
    count = histogram[0, :, 1].sum()
    most = -1.0
    best = (0, 0)
    for column in range(len(histogram)):
        left = 0.0
        left_count = 0.0
        for cut in range(BINS - 1):
            if histogram[column, cut, 1]:
                left += histogram[column, cut, 0]
                left_count += histogram[column, cut, 1]
                gain = left**2 / (left_count + SHRINKAGE) + (total - left) ** 2 / (count - left_count + SHRINKAGE)
                if gain > most:
                    most = gain
                    best = (column, cut)
    return best
