"""What a model makes of each input."""

from collections.abc import Callable

import numpy as np

from ..work import parallel_map
from .folds import Folds
from .scores import cluster_standard_error

Predict = Callable[[np.ndarray], np.ndarray]
ROWS_SHUFFLED, BACKGROUND = 900, 40


def importance(fits: list[Predict], X: np.ndarray, y: np.ndarray, folds: Folds, seed: int) -> np.ndarray:
    """For each input, the rise in held-out RMSE when it is swapped for another row's, and its standard error."""
    rng = np.random.default_rng(seed)
    rows = np.resize(rng.permutation(np.flatnonzero(folds.scored)), min(ROWS_SHUFFLED, 4 * folds.scored.sum()))
    donors, inputs = rng.integers(len(X), size=len(rows)), X.shape[1]

    def squares(fold: int) -> np.ndarray:
        mine = folds.of_row[rows] == fold
        copies = np.tile(X[rows[mine]], (inputs + 1, 1, 1))
        for i in range(inputs):
            copies[i + 1, :, i] = X[donors[mine], i]
        return (fits[fold](copies.reshape(-1, inputs)).reshape(inputs + 1, -1) - y[rows[mine]]) ** 2

    errors = np.hstack(parallel_map(squares, range(len(fits))))
    groups, rmse = (
        folds.groups[rows[np.argsort(folds.of_row[rows], kind="stable")]],
        np.sqrt(errors.mean(axis=1)),
    )
    doubt = [cluster_standard_error(row - errors[0], groups) for row in errors[1:]]
    return np.array([rmse[1:] - rmse[0], doubt / (rmse[1:] + rmse[0] + 1e-300)])


def background(X: np.ndarray, seed: int) -> np.ndarray:
    return X[np.random.default_rng(seed).permutation(len(X))[:BACKGROUND]]


def response(predict: Predict, rows: np.ndarray, column: int, grid: np.ndarray) -> np.ndarray:
    """The mean prediction over `rows`, with one input set to each value of `grid` (partial dependence)."""
    copies = np.tile(rows, (len(grid), 1))
    copies[:, column] = np.repeat(grid, len(rows))
    return predict(copies).reshape(len(grid), len(rows)).mean(axis=1)
