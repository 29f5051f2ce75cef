"""Regression trees as arrays, so that a saved model needs no tree library to predict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..saved import require
from .forms import Form, in_chunks, loop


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
        walk = loop(_walk, 20 * len(X) * len(self.roots))

        def chunk(rows: np.ndarray) -> np.ndarray:
            out = np.zeros(len(rows))
            walk(self.roots, self.feature, self.value, self.child, np.ascontiguousarray(rows), out)
            return out

        return in_chunks(chunk, X, 1024)


def _walk(
    roots: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    child: np.ndarray,
    X: np.ndarray,
    out: np.ndarray,
) -> None:
    # All rows step down a tree together: their steps do not wait on each other, and take no branch.
    node, row = np.zeros(len(X), np.int64), np.zeros(len(X), np.int64)
    for root in roots:
        for i in range(len(X)):
            node[i], row[i] = root, i
        active = len(X) if feature[root] >= 0 else 0
        while active:
            kept = 0
            for k in range(active):
                i = row[k]
                at = node[i]
                at = child[at] + (X[i, feature[at]] > value[at])
                node[i], row[kept] = at, i
                kept += feature[at] >= 0
            active = kept
        for i in range(len(X)):
            out[i] += value[node[i]]


def joined(trees: Sequence[tuple[np.ndarray, ...]], scale: float) -> TreeSum:
    """Join trees given as feature, threshold or leaf value, left child and right child, with the root first."""
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    feature, value, left, right = (np.concatenate(part) for part in zip(*trees, strict=True))
    inner, start = np.flatnonzero(feature >= 0), np.repeat(roots, sizes)
    # Give each split's children two neighbouring places, in the order of the splits.
    place = start.copy()
    first = start[inner] + 1 + 2 * (np.arange(len(inner)) - np.searchsorted(inner, start[inner]))
    place[start[inner] + left[inner]], place[start[inner] + right[inner]] = first, first + 1
    child = np.zeros(len(feature), np.int64)
    child[inner] = first
    order = np.argsort(place)
    return TreeSum(
        roots,
        np.maximum(feature, -1).astype(np.int64)[order],
        np.where(feature < 0, scale * value, value)[order],
        child[order],
    )
