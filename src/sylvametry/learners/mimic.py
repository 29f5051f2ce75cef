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
BINS = 128  # of an input's values, between which a tree may split
LEARNING_RATE = 0.5
ROWS_PER_TREE = 5000  # from which its splits are chosen. All rows give its leaves.
SHRINKAGE = 4.0  # rows at zero in each leaf, so that a leaf of few rows stays small


class ShallowTrees(NamedTuple):
    """A sum of full trees. Node i sends a row to node 2i + 1, or to 2i + 2 if its input is above the threshold."""

    inputs: np.ndarray  # trees by splits
    thresholds: np.ndarray
    leaves: np.ndarray  # trees by leaves, in order

    @classmethod
    def none(cls) -> "ShallowTrees":
        return cls(np.zeros((0, SPLITS), np.int64), np.zeros((0, SPLITS)), np.zeros((0, SPLITS + 1)))

    def first(self, count: int) -> "ShallowTrees":
        return ShallowTrees(*(part[:count] for part in self))

    def each(self, Z: np.ndarray) -> np.ndarray:
        """Trees by rows: what each tree adds."""
        tree = np.arange(len(self.inputs))[:, None]
        node = np.zeros((len(tree), len(Z)), np.int64)
        for _ in range(LEVELS):
            node = 2 * node + 1 + (Z[np.arange(len(Z)), self.inputs[tree, node]] > self.thresholds[tree, node])
        return self.leaves[tree, node - SPLITS]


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


def mimic_trees(Z: np.ndarray, y: np.ndarray, count: int) -> ShallowTrees:
    """Least-squares boosting (Friedman 2001), for the steps that a smooth network misses. Rows are in random order."""
    edges = np.quantile(Z[:ROWS_PER_TREE], np.arange(1, BINS) / BINS, axis=0, method="lower").T
    bins = np.array([np.searchsorted(own, z) for own, z in zip(edges, Z.T, strict=True)], np.uint8)
    inputs, cuts = np.zeros((2, count, SPLITS), np.int64)
    leaves = np.zeros((count, SPLITS + 1))
    _boost(bins, y.astype(float), inputs, cuts, leaves)
    # Midway to the next value, so that single precision cannot move a tied value, such as a dummy's 0, across.
    above = np.array([_next_above(np.sort(z), own) for own, z in zip(edges, Z.T, strict=True)])
    return ShallowTrees(inputs, ((edges + above) / 2)[inputs, cuts], leaves)


def _next_above(ordered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.append(ordered, np.inf)[np.searchsorted(ordered, edges, "right")]


@kernel
def _boost(bins: np.ndarray, errors: np.ndarray, inputs: np.ndarray, cuts: np.ndarray, leaves: np.ndarray) -> None:
    """Grow the trees a level at a time, and take each from `errors`. `bins` is inputs by rows."""
    rows = len(errors)
    parts = max(rows // ROWS_PER_TREE, 1)
    for tree in range(len(leaves)):
        node = np.zeros(rows, np.uint8)
        start = tree % parts * (rows // parts)
        part = slice(start, start + rows // parts)
        for level in range(LEVELS):
            _choose_splits(bins[:, part], errors[part], node[part], level, inputs[tree], cuts[tree])
            for i in range(rows):
                node[i] = 2 * node[i] + 1 + (bins[inputs[tree, node[i]], i] > cuts[tree, node[i]])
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
def _choose_splits(
    bins: np.ndarray, errors: np.ndarray, node: np.ndarray, level: int, inputs: np.ndarray, cuts: np.ndarray
) -> None:
    """For each node of a level, the split that most lowers the squared error."""
    best = np.full(SPLITS, -1.0)
    for column in range(len(bins)):
        sums = np.zeros((SPLITS, BINS))
        counts = np.zeros((SPLITS, BINS))
        for i in range(len(errors)):
            sums[node[i], bins[column, i]] += errors[i]
            counts[node[i], bins[column, i]] += 1
        for at in range(2**level - 1, 2 ** (level + 1) - 1):
            total = sums[at].sum()
            count = counts[at].sum()
            left = 0.0
            left_count = 0.0
            for cut in range(BINS - 1):
                left += sums[at, cut]
                left_count += counts[at, cut]
                gain = left**2 / (left_count + SHRINKAGE) + (total - left) ** 2 / (count - left_count + SHRINKAGE)
                if gain > best[at]:
                    best[at] = gain
                    inputs[at] = column
                    cuts[at] = cut
