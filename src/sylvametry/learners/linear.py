"""Linear models: ridge regression that learns its own penalties, and ordinary least squares."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..text import say
from .forms import NotEstimable

EVIDENCE_ROUNDS = 10
STARTING_NOISE = 0.5  # half the variance of a standardised target
LEAST_NOISE = 1e-7  # keeps an exact fit from dividing by zero
COLLINEAR = 1e-7  # A column with less of its length left than this repeats earlier ones. R's `lm` has the same limit.


def bayesian_ridge(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    *,
    penalty: np.ndarray,
    prior_variance: np.ndarray,
    prior_strength: float,
) -> tuple[np.ndarray, float]:
    """Coefficients and intercept for a standardised `y`, with the penalties of `evidence_ridge`."""
    centre = np.average(X, axis=0, weights=weight)
    weighted = (X - centre) * np.sqrt(weight)[:, None]
    sums = Sums(weighted.T @ weighted, weighted.T @ (np.sqrt(weight) * y), weight @ y**2, len(y) - 1)
    slopes = evidence_ridge(sums, penalty, prior_variance, prior_strength).slopes
    return slopes, float(-centre @ slopes)


class Sums(NamedTuple):
    """All that a regression needs of its rows."""

    gram: np.ndarray  # XᵀWX
    right_side: np.ndarray  # XᵀWy
    total_squares: float  # yᵀWy
    rows: int  # less any that centring has used


class Ridge(NamedTuple):
    slopes: np.ndarray
    variance: np.ndarray  # of each slope, before the data are seen
    noise: float  # the variance of a row of weight 1


def evidence_ridge(sums: Sums, penalty: np.ndarray, prior_variance: np.ndarray, prior_strength: float) -> Ridge:
    """Ridge regression of a standardised target, in which columns with the same `penalty` share a variance.

    Each variance is learned by MacKay's rule, drawn toward `prior_variance` as if by `prior_strength` coefficients.
    """
    gram, right_side, total_squares, rows = sums
    variance = prior_variance
    noise = STARTING_NOISE
    for _ in range(EVIDENCE_ROUNDS):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / variance))
        slopes = covariance @ right_side / noise
        effective = 1 - np.diag(covariance) / variance  # how far the data, and not the prior, fix each slope
        squares = np.bincount(penalty, slopes * slopes)[penalty] + prior_strength * prior_variance
        variance = squares / (np.bincount(penalty, effective)[penalty] + prior_strength)
        residual_squares = total_squares - 2 * slopes @ right_side + slopes @ gram @ slopes
        noise = max(residual_squares / max(rows - effective.sum(), 1), LEAST_NOISE)
    return Ridge(slopes, variance, noise)


class LeastSquares(NamedTuple):
    coefficients: np.ndarray  # the intercept first; 0 for a column that repeats earlier ones
    errors: np.ndarray  # their standard errors; NaN for such a column
    freedom: int
    r2: float

    def table(self, names: list[str]) -> pd.DataFrame:
        """Coefficients with their significance and partial correlations. A term that repeats others is blank."""
        from scipy.special import stdtr

        with np.errstate(divide="ignore", invalid="ignore"):
            t = self.coefficients / self.errors
            partial = np.append(np.nan, (t / np.sqrt(t * t + self.freedom))[1:])
        return pd.DataFrame(
            {
                "term": pd.Series([say("intercept"), *names], dtype=object),
                "coefficient": np.where(np.isnan(self.errors), np.nan, self.coefficients),
                "standard_error": self.errors,
                "t": t,
                "p": 2 * stdtr(self.freedom, -np.abs(t)),
                "partial_correlation": partial,
            }
        )


def least_squares(X: np.ndarray, y: np.ndarray) -> LeastSquares:
    used = independent_columns(X)
    freedom = len(y) - 1 - len(used)
    if freedom < 1:
        raise NotEstimable(say("needs at least {count} rows", count=X.shape[1] + 2))
    means = X.mean(axis=0)[used]
    centred = X[:, used] - means
    q, r = np.linalg.qr(centred)
    inverse = np.linalg.inv(r)
    slopes = inverse @ (q.T @ y)
    residual_squares = np.sum((y - y.mean() - centred @ slopes) ** 2)
    # The diagonal of (XᵀX)⁻¹, with the intercept's first.
    diagonal = np.append(1 / len(y) + np.sum((means @ inverse) ** 2), np.sum(inverse**2, axis=1))

    places = [0, *(column + 1 for column in used)]
    coefficients = np.zeros(X.shape[1] + 1)
    coefficients[places] = np.append(y.mean() - means @ slopes, slopes)
    errors = np.full(X.shape[1] + 1, np.nan)
    errors[places] = np.sqrt(residual_squares / freedom * diagonal)
    r2 = float(1 - residual_squares / (len(y) * y.var())) if y.var() else np.nan
    return LeastSquares(coefficients=coefficients, errors=errors, freedom=freedom, r2=r2)


def independent_columns(X: np.ndarray) -> list[int]:
    """The columns that add something to a constant and to the columns before them."""
    basis = np.empty((X.shape[1] + 1, len(X)))
    basis[0] = 1 / np.sqrt(len(X))
    used: list[int] = []
    for i, column in enumerate(X.T):
        so_far = basis[: len(used) + 1]
        rest = column - (so_far @ column) @ so_far
        if np.ptp(column) and np.linalg.norm(rest) > COLLINEAR * np.linalg.norm(column - column.mean()):
            used.append(i)
            basis[len(used)] = rest / np.linalg.norm(rest)
    return used


def correlation_p(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column, the two-sided p-value of its Pearson correlation with y, over the rows that have it."""
    from scipy.special import betainc

    with np.errstate(divide="ignore", invalid="ignore"):
        r = pd.DataFrame(X).corrwith(pd.Series(y)).fillna(0).to_numpy(float)
    return betainc(np.maximum(np.isfinite(X).sum(axis=0) - 2, 1) / 2, 0.5, (1 - r * r).clip(0))
