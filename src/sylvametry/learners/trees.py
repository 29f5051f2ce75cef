"""Regression trees as arrays, so that a saved model needs no tree library to predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..saved import require
from .forms import Form, in_chunks, loop

STEPS_PER_TREE = 20  # a rough cost of one row's walk, to judge whether compiling pays
ROWS_AT_ONCE = 1024


class Tree(NamedTuple):
    """One tree as a library grew it: an entry for each node, with the root first."""

    feature: np.ndarray  # negative for a leaf
    value: np.ndarray  # a split's threshold, or a leaf's prediction
    left: np.ndarray
    right: np.ndarray


@dataclass
class TreeSum(Form, tag="TreeSum"):
    """A node sends a row to `child` if its `feature` is at most `value`, and else to `child` + 1.

    A leaf has feature -1 and adds its `value`.
    """

    roots: np.ndarray
    feature: np.ndarray
    value: np.ndarray
    child: np.ndarray

    def __post_init__(self) -> None:
        nodes = len(self.value)
        require(self.feature.shape == self.child.shape == self.value.shape == (nodes,) and self.roots.ndim == 1)
        require(all(part.dtype == np.int64 for part in (self.roots, self.feature, self.child)))
        # The compiled walk checks no bounds, and ends only because children follow their parents.
        inner = np.flatnonzero(self.feature >= 0)
        require(((self.child[inner] > inner) & (self.child[inner] < nodes - 1)).all())
        require(((self.roots >= 0) & (self.roots < nodes)).all())

    def predict(self, X: np.ndarray) -> np.ndarray:
        require(self.feature.max(initial=-1) < X.shape[1])
        walk = loop(_walk, STEPS_PER_TREE * len(X) * len(self.roots))

        def chunk(rows: np.ndarray) -> np.ndarray:
            out = np.zeros(len(rows))
            walk(self.roots, self.feature, self.value, self.child, np.ascontiguousarray(rows), out)
            return out

        return in_chunks(chunk, X, ROWS_AT_ONCE)


def _walk(
    roots: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    child: np.ndarray,
    X: np.ndarray,
    out: np.ndarray,
) -> None:
    # All rows step down a tree together: their steps do not wait on each other, and take no branch.
    node = np.zeros(len(X), np.int64)
    row = np.zeros(len(X), np.int64)
    for root in roots:
        for i in range(len(X)):
            node[i] = root
            row[i] = i
        active = len(X) if feature[root] >= 0 else 0
        while active:
            kept = 0
            for k in range(active):
                i = row[k]
                at = node[i]
                at = child[at] + (X[i, feature[at]] > value[at])
                node[i] = at
                row[kept] = i
                kept += feature[at] >= 0
            active = kept
        for i in range(len(X)):
            out[i] += value[node[i]]


def joined(trees: Sequence[Tree], scale: float) -> TreeSum:
    """The sum of some trees, times `scale`."""
    sizes = np.array([len(tree.feature) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    nodes = Tree(*(np.concatenate(part) for part in zip(*trees, strict=True)))
    splits = np.flatnonzero(nodes.feature >= 0)
    place = np.repeat(roots, sizes)
    root = place[splits]
    # Give each split's children two neighbouring places, in the order of the splits.
    earlier_splits = np.arange(len(splits)) - np.searchsorted(splits, root)
    first_child = root + 1 + 2 * earlier_splits
    place[root + nodes.left[splits]] = first_child
    place[root + nodes.right[splits]] = first_child + 1
    child = np.zeros(len(place), np.int64)
    child[splits] = first_child
    order = np.argsort(place)
    return TreeSum(
        roots=roots,
        feature=np.maximum(nodes.feature, -1).astype(np.int64)[order],
        value=np.where(nodes.feature < 0, scale * nodes.value, nodes.value)[order],
        child=child[order],
    )
