"""Extremely randomised regression trees (Geurts et al. 2006).

They are grown here because importing scikit-learn takes longer than fitting a whole blend to a small table.
"""

import numpy as np

from ..jit import kernel
from .trees import Tree


def random_tree(
    columns: np.ndarray, y: np.ndarray, weight: np.ndarray, least_leaf: int, tried: int, rng: np.random.Generator
) -> Tree:
    """`columns` is the inputs' transpose. Each split is the best of `tried` inputs, each cut at random."""
    most_splits = len(y) // least_leaf + 1  # counting those that are tried and fail
    orders = rng.permuted(np.tile(np.arange(len(columns)), (most_splits, 1)), axis=1)
    cuts = rng.random((most_splits, tried))
    feature = np.full(2 * most_splits, -1)
    value = np.zeros(len(feature))
    left = np.zeros_like(feature)
    nodes = _grow(columns, y, weight, least_leaf, orders, cuts, feature, value, left)
    return Tree(feature=feature[:nodes], value=value[:nodes], left=left[:nodes], right=left[:nodes] + 1)


@kernel
def _grow(
    columns: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    least_leaf: int,
    orders: np.ndarray,
    cuts: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    left: np.ndarray,
) -> int:
    """Fill the last three, and return the number of nodes. A node's rows are `rows[first[node] : end[node]]`."""
    rows = np.zeros(len(y), np.int64)
    for i in range(len(y)):
        rows[i] = i
    first = np.zeros(len(feature), np.int64)
    end = np.zeros(len(feature), np.int64)
    end[0] = len(y)
    nodes = 1
    attempts = 0
    for node in range(len(feature)):
        if node == nodes:
            break
        own = rows[first[node] : end[node]]
        total = 0.0
        mass = 0.0
        for row in own:
            total += weight[row] * y[row]
            mass += weight[row]
        value[node] = total / mass
        if len(own) < 2 * least_leaf:
            continue
        column, cut = _best_cut(
            columns, y, weight, own, value[node], mass, least_leaf, orders[attempts], cuts[attempts]
        )
        attempts += 1
        if column < 0:
            continue
        below = 0
        for i in range(len(own)):
            row = own[i]
            own[i] = own[below]
            own[below] = row
            below += columns[column, row] <= cut
        feature[node] = column
        value[node] = cut
        left[node] = nodes
        first[nodes] = first[node]
        end[nodes] = first[nodes + 1] = first[node] + below
        end[nodes + 1] = end[node]
        nodes += 2
    return nodes


@kernel
def _best_cut(
    columns: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    mean: float,
    mass: float,
    least_leaf: int,
    order: np.ndarray,
    shares: np.ndarray,
) -> tuple[int, float]:
    """The first inputs in `order` that vary are each cut at a share of their range. Column -1 is no cut."""
    best = (-1, 0.0)
    most = 0.0
    tried = 0
    for column in order:
        x = columns[column]
        low = high = x[rows[0]]
        for row in rows:
            low = min(low, x[row])
            high = max(high, x[row])
        if low == high:
            continue
        cut = low + shares[tried] * (high - low)
        count = 0
        excess = 0.0
        mass_below = 0.0
        for row in rows:
            is_below = x[row] <= cut
            count += is_below
            excess += is_below * weight[row] * (y[row] - mean)
            mass_below += is_below * weight[row]
        if least_leaf <= count <= len(rows) - least_leaf:
            gain = excess * excess / (mass_below * (mass - mass_below))
            if gain > most:
                most = gain
                best = (column, cut)
        tried += 1
        if tried == len(shares):
            break
    return best
