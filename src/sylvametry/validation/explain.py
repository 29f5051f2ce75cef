"""What a model makes of each input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..work import parallel_map
from .folds import Folds
from .scores import cluster_standard_error

Predict = Callable[[np.ndarray], np.ndarray]
MOST_SWAPS = 900  # for each input
MOST_SWAPS_PER_ROW = 4
BACKGROUND = 40  # rows over which a partial dependence is averaged


class Importance(NamedTuple):
    rmse_rise: np.ndarray
    standard_error: np.ndarray


def importance(fits: list[Predict], X: np.ndarray, y: np.ndarray, folds: Folds, seed: int) -> Importance:
    """Permutation importance: for each input, the rise in held-out RMSE when it is swapped for another row's."""
    rng = np.random.default_rng(seed)
    swaps = min(MOST_SWAPS, MOST_SWAPS_PER_ROW * folds.scored.sum())
    rows = np.resize(rng.permutation(np.flatnonzero(folds.scored)), swaps)
    donors = rng.integers(len(X), size=len(rows))
    inputs = X.shape[1]

    def squared_errors(fold: int) -> np.ndarray:
        """Of the fold's rows as they are, and then with each input swapped in turn."""
        in_fold = folds.of_row[rows] == fold
        copies = np.tile(X[rows[in_fold]], (inputs + 1, 1, 1))
        for i in range(inputs):
            copies[i + 1, :, i] = X[donors[in_fold], i]
        predicted = fits[fold](copies.reshape(-1, inputs)).reshape(inputs + 1, -1)
        return (predicted - y[rows[in_fold]]) ** 2

    squares = np.hstack(parallel_map(squared_errors, range(len(fits))))
    intact = squares[0]
    swapped = squares[1:]
    groups = folds.groups[rows[np.argsort(folds.of_row[rows], kind="stable")]]
    rmse = np.sqrt(squares.mean(axis=1))
    rise_errors = np.array([cluster_standard_error(row - intact, groups) for row in swapped])
    # A difference of mean squares, over the sum of their roots, is the difference of those roots.
    sum_of_roots = rmse[1:] + rmse[0] + np.finfo(float).tiny
    return Importance(rmse_rise=rmse[1:] - rmse[0], standard_error=rise_errors / sum_of_roots)


def background(X: np.ndarray, seed: int) -> np.ndarray:
    return X[np.random.default_rng(seed).permutation(len(X))[:BACKGROUND]]


def response(predict: Predict, rows: np.ndarray, column: int, grid: np.ndarray) -> np.ndarray:
    """The mean prediction over `rows`, with one input set to each value of `grid` (partial dependence)."""
    copies = np.tile(rows, (len(grid), 1))
    copies[:, column] = np.repeat(grid, len(rows))
    return predict(copies).reshape(len(grid), len(rows)).mean(axis=1)
