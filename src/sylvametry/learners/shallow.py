"""Least-squares boosting (Friedman 2001) of small, full trees.

scikit-learn's booster is slow to import, cannot draw its splits at random, and gives no trees of one shape for the
mapping kernel.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .trees import TreeSum

LEVELS = 3  # of splits in a tree. The mapping kernel is written out for this many.
SPLITS = 2**LEVELS - 1
BINNED_ROWS = 5000  # enough to place the bins
SHRINKAGE = 4.0  # rows at zero in each leaf, so that a leaf of few rows stays small
COLUMN_SHARE = 0.5  # that a randomised tree may use
EXACT_BINS = 256
RANDOM_BINS = 32
BEST_CUT = -1.0  # in place of a random draw


class ShallowTrees(NamedTuple):
    """A sum of full trees. Node i sends a row to node 2i + 1, or to 2i + 2 if its input is above the threshold."""

    inputs: np.ndarray  # trees by splits
    thresholds: np.ndarray
    leaves: np.ndarray  # trees by leaves, in order

    @classmethod
    def none(cls) -> "ShallowTrees":
        return cls(np.zeros((0, SPLITS), np.int64), np.zeros((0, SPLITS)), np.zeros((0, SPLITS + 1)))

    def form(self, scale: float = 1.0) -> TreeSum:
        nodes = np.arange(2 * SPLITS + 1)
        roots = len(nodes) * np.arange(len(self.leaves))
        return TreeSum(
            roots=roots,
            feature=np.hstack([self.inputs, np.full(self.leaves.shape, -1)]).ravel(),
            value=np.hstack([self.thresholds, scale * self.leaves]).ravel(),
            child=np.where(nodes < SPLITS, roots[:, None] + 2 * nodes + 1, 0).ravel(),
        )


class Booster:
    """With `rng`, the trees are extremely randomised (Geurts et al. 2006): each input offers one cut, by chance."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        learning_rate: float,
        weight: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        self._bin_count = RANDOM_BINS if rng else EXACT_BINS
        ordered = np.sort(X[:: len(X) // BINNED_ROWS + 1], axis=0).T
        edges = ordered[:, np.arange(1, self._bin_count) * ordered.shape[1] // self._bin_count]
        # Midway to the next value, so that single precision cannot move a tied value, such as a dummy's 0, across.
        self._thresholds = (edges + np.array(list(map(_next_above, ordered, edges)))) / 2
        self._bins = np.column_stack(list(map(np.searchsorted, self._thresholds, X.T))).astype(np.uint8)
        self._errors = y.astype(float)
        self._weight = np.ones(len(y)) if weight is None else weight / weight.mean()
        self._learning_rate = learning_rate
        self._rng = rng
        self.trees = ShallowTrees.none()

    def grow(self, count: int) -> ShallowTrees:
        """Add so many trees, and return the new ones."""
        columns = np.tile(np.arange(self._bins.shape[1]), (count, 1))
        draws = np.full((count, SPLITS, columns.shape[1]), BEST_CUT)
        if self._rng:
            columns = self._rng.permuted(columns, axis=1)[:, : int(np.ceil(COLUMN_SHARE * columns.shape[1]))].copy()
            draws = self._rng.random((count, SPLITS, columns.shape[1]))
        inputs, cuts = np.zeros((2, count, SPLITS), np.int64)
        grown = ShallowTrees(inputs, cuts, np.zeros((count, SPLITS + 1)))
        _boost(self._bins, self._errors, self._weight, columns, draws, self._bin_count, self._learning_rate, grown)
        new = grown._replace(thresholds=self._thresholds[grown.inputs, grown.thresholds])
        self.trees = ShallowTrees(*map(np.vstack, zip(self.trees, new, strict=True)))
        return new


def _next_above(ordered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Beyond the last value there is none, and that stands for it."""
    return ordered[np.searchsorted(ordered, edges, "right").clip(max=len(ordered) - 1)]


@kernel
def _boost(
    bins: np.ndarray,
    errors: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    draws: np.ndarray,
    bin_count: int,
    learning_rate: float,
    grown: ShallowTrees,
) -> None:
    """Grow the trees a level at a time, and take each from `errors`. Their thresholds are bins."""
    inputs, cuts, leaves = grown
    rows = len(errors)
    for tree in range(len(leaves)):
        own = columns[tree]
        node = np.zeros(rows, np.uint8)
        histograms = np.zeros((SPLITS, len(own), bin_count, 2), np.float32)  # the sums of errors, and of weights
        flat = histograms.reshape(SPLITS, -1)
        for level in range(LEVELS):
            for i in range(rows):
                at = node[i]
                if not level or at % 2:  # A right child's histogram is its parent's less its sibling's.
                    error = np.float32(weight[i] * errors[i])
                    count = np.float32(weight[i])
                    for j in range(len(own)):
                        histograms[at, j, bins[i, own[j]], 0] += error
                        histograms[at, j, bins[i, own[j]], 1] += count
            for split in range(2**level - 1, 2 ** (level + 1) - 1):
                if level and not split % 2:
                    for k in range(flat.shape[1]):
                        flat[split, k] = flat[split // 2 - 1, k] - flat[split - 1, k]
                j, cuts[tree, split] = _best_split(histograms[split], draws[tree, split])
                inputs[tree, split] = own[j]
            for i in range(rows):
                node[i] = 2 * node[i] + 1 + (bins[i, inputs[tree, node[i]]] > cuts[tree, node[i]])
        counts = np.full(SPLITS + 1, SHRINKAGE)
        leaf = leaves[tree]
        for i in range(rows):
            leaf[node[i] - SPLITS] += weight[i] * errors[i]
            counts[node[i] - SPLITS] += weight[i]
        for j in range(SPLITS + 1):
            leaf[j] *= learning_rate / counts[j]
        for i in range(rows):
            errors[i] -= leaf[node[i] - SPLITS]


@kernel
def _best_split(histogram: np.ndarray, draws: np.ndarray) -> tuple[int, int]:
    """The input, and its last bin on the left, that most lower the squared error.

    An input with a draw offers only the cut that has about that share of the rows on its left.
    """
    total = histogram[0, :, 0].sum()
    count = histogram[0, :, 1].sum()
    empty = 1e-4 * (count + 1)  # what rounding leaves of a bin, when one histogram is taken from another
    most = -1.0
    best = (0, 0)
    for column in range(len(histogram)):
        left = 0.0
        left_count = 0.0
        offer = (-1.0, 0)
        for cut in range(histogram.shape[1] - 1):
            if histogram[column, cut, 1] > 0:
                left += histogram[column, cut, 0]
                left_count += histogram[column, cut, 1]
                if left_count > count - empty:
                    break
                gain = left**2 / (left_count + SHRINKAGE) + (total - left) ** 2 / (count - left_count + SHRINKAGE)
                if gain > offer[0] or draws[column] != BEST_CUT:
                    offer = (gain, cut)
                if draws[column] != BEST_CUT and left_count >= draws[column] * count:
                    break
        if offer[0] > most:
            most = offer[0]
            best = (column, offer[1])
    return best
