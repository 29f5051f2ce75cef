"""An additive model: a line for each column and, for a number, a smooth curve with a penalty of its own.

The sizes and priors are tuning choices, with no published source.
"""

import numpy as np

from .coding import NUMBER, Coding
from .forms import Additive
from .linear import bayesian_ridge

MOST_KNOTS = 12
MOST_KNOTS_IN_ALL = 600  # The cost grows with the cube of the basis, so a wide table has fewer to a column.
MOST_CURVES = 7  # basis functions of a column, beside its line
ROUGH_SHARE = 0.3  # weight of the exponential covariance, which allows a kink, beside the Gaussian one
LINE_VARIANCE = 0.02  # prior variance of a coefficient, for a standardised target
CURVE_VARIANCE = 0.01
PRIOR_STRENGTH = 0.5  # in coefficients


def fit_splines(X: np.ndarray, y: np.ndarray, weight: np.ndarray, coding: Coding, kinds: list[int]) -> Additive:
    """For inputs that `coding` has coded, and a standardised target."""
    if not X.shape[1]:
        return Additive([], [], 0.0)
    levels = np.linspace(0, 1, int(np.clip(MOST_KNOTS_IN_ALL // X.shape[1], 2, MOST_KNOTS)))
    knots = [
        np.unique(np.quantile(x, levels)) if kinds[owner] == NUMBER else np.array([-1.0, 1.0])
        for x, owner in zip(X.T, coding.owners, strict=True)
    ]
    bases = [_basis(own) for own in knots]
    design = np.array(
        [np.interp(x, own, curve) for x, own, basis in zip(X.T, knots, bases, strict=True) for curve in basis.T]
    ).T

    widths = [basis.shape[1] for basis in bases]
    is_curve = np.concatenate([np.arange(width) > 0 for width in widths])
    coefficients, intercept = bayesian_ridge(
        design,
        y,
        weight,
        penalty=2 * np.repeat(coding.owners, widths) + is_curve,  # An input's lines share one, and its curves another.
        prior_variance=np.where(is_curve, CURVE_VARIANCE, LINE_VARIANCE),
        prior_strength=PRIOR_STRENGTH,
    )
    by_column = np.split(coefficients, np.cumsum(widths)[:-1])
    return Additive(knots, [basis @ own for basis, own in zip(bases, by_column, strict=True)], intercept)


def _basis(knots: np.ndarray) -> np.ndarray:
    """Knots by basis functions: the line, then the leading eigenvectors of a Gaussian process's covariance."""
    if len(knots) <= 2:
        return knots[:, None]
    gaps = np.abs(knots[:, None] - knots)
    eigenvalues, eigenvectors = np.linalg.eigh(np.exp(-0.5 * gaps**2) + ROUGH_SHARE * np.exp(-gaps))
    curves = eigenvectors * np.sqrt(eigenvalues.clip(0))
    return np.column_stack([knots, curves[:, -MOST_CURVES:]])
