"""Kernel ridge regression, with the length scale and ridge that a Gaussian process finds most likely."""

from typing import NamedTuple

import numpy as np

from ..work import monitor
from .forms import RadialBasis, matern, squared_distances

DISTANCE_FACTORS = (0.15, 0.6, 2.4, 9.0)  # of squared distances: each about halves the length scale
RIDGES = np.geomspace(1e-6, 100, 49)  # six to a decade
# Tuning and an exact fit both cost the cube of their rows, which these limits bound.
TUNING_ROWS = 400
TUNING_ROWS_IF_LARGE = 800
LARGE_ROWS = 3000
MOST_EXACT_ROWS = 1200
NYSTROEM_CENTRES = 600
ROWS_AT_ONCE = 2000
LEAST_EIGENVALUE = 1e-8  # Whitening would magnify the rounding error in a smaller one.


class _Tuning(NamedTuple):
    deviance: float  # -2 log marginal likelihood, up to a constant, with the signal's variance profiled out
    distance_factor: float
    ridge: float


def fit_kernel_ridge(X: np.ndarray, y: np.ndarray, weight: np.ndarray, stretch: np.ndarray) -> RadialBasis:
    """For rows in a random order. `stretch` is how much each column counts in a distance, relative to the others."""
    stretch = stretch / np.sqrt(X.var(axis=0) @ stretch**2)
    points = X * stretch
    rows = slice(TUNING_ROWS if len(y) < LARGE_ROWS else TUNING_ROWS_IF_LARGE)
    tuning = _tune(points[rows], y[rows], weight[rows])
    points *= np.sqrt(tuning.distance_factor)
    if len(y) <= MOST_EXACT_ROWS:
        centres = points
        weights = np.linalg.solve(_covariance(points, points) + np.diag(tuning.ridge / weight), y)
    else:
        centres = points[:NYSTROEM_CENTRES]
        weights = _nystroem_weights(points, y, weight, centres, tuning.ridge)
    return RadialBasis(
        intercept=float(weights.sum()),
        stretch=stretch * np.sqrt(tuning.distance_factor),
        centres=centres,
        weights=weights,
    )


def _covariance(points: np.ndarray, centres: np.ndarray, distance_factor: float = 1.0) -> np.ndarray:
    """The constant that is added stands for an intercept."""
    return matern(distance_factor * squared_distances(points, centres)) + 1


def _tune(points: np.ndarray, y: np.ndarray, weight: np.ndarray) -> _Tuning:
    """One eigendecomposition at each length scale gives the likelihood of every ridge."""
    root_weight = np.sqrt(weight)
    trials = []
    for factor in DISTANCE_FACTORS:
        covariance = _covariance(points, points, factor) * np.outer(root_weight, root_weight)
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        rotated = eigenvectors.T @ (root_weight * y)
        variances = eigenvalues.clip(0) + RIDGES[:, None]
        sum_of_squares = (rotated**2 / variances).sum(axis=1) + np.finfo(float).tiny
        deviance = len(y) * np.log(sum_of_squares) + np.log(variances).sum(axis=1)
        trials.append(_Tuning(deviance.min(), factor, float(RIDGES[deviance.argmin()])))
    return min(trials)


def _nystroem_weights(
    points: np.ndarray, y: np.ndarray, weight: np.ndarray, centres: np.ndarray, ridge: float
) -> np.ndarray:
    """Nyström's approximation: every row still counts, through fewer centres."""
    eigenvalues, eigenvectors = np.linalg.eigh(_covariance(centres, centres))
    kept = eigenvalues > LEAST_EIGENVALUE
    whitening = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
    root_weight = np.sqrt(weight)
    gram = ridge * np.eye(whitening.shape[1])
    right_side = np.zeros(whitening.shape[1])
    for start in range(0, len(y), ROWS_AT_ONCE):
        monitor().check()
        rows = slice(start, start + ROWS_AT_ONCE)
        features = root_weight[rows, None] * _covariance(points[rows], centres) @ whitening
        gram += features.T @ features
        right_side += features.T @ (root_weight[rows] * y[rows])
    return whitening @ np.linalg.solve(gram, right_side)
