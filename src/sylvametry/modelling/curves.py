"""What a paper reports of a curve that was fitted by least squares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

STEP = 1e-6  # of a parameter, for its central difference: near the cube root of the machine's precision
# Of the largest singular value. Below it a fit has run along a ridge, as an asymptote does where the data show no
# levelling off, and R's nls stops with a singular gradient.
LEAST_SINGULAR = 1e-4


@dataclass(frozen=True, kw_only=True)
class CurveFit:
    parameters: np.ndarray
    standard_errors: np.ndarray  # as R's nls gives them, which takes the rows to be independent
    cluster_errors: np.ndarray  # where only whole groups are (Liang and Zeger 1986)
    rows: int
    residual_sd: float
    aic: float

    def columns(self, names: Sequence[str]) -> dict[str, float]:
        """As part of a table's row. `names` are the parameters'; any spare ones are left out."""
        named: dict[str, float] = {}
        for suffix, values in (
            ("", self.parameters),
            ("_se", self.standard_errors),
            ("_cluster_se", self.cluster_errors),
        ):
            named |= {name + suffix: float(value) for name, value in zip(names, values, strict=False)}
        return named | {"rows": self.rows, "residual_sd": self.residual_sd, "aic": self.aic}


def curve_fit(
    curve: Callable[[np.ndarray], np.ndarray], parameters: np.ndarray, observed: np.ndarray, groups: np.ndarray
) -> CurveFit:
    """`curve` gives every row's fitted value from the parameters. Errors are NaN where those are not determined."""
    rows = len(observed)
    freedom = rows - len(parameters)
    with np.errstate(all="ignore"):
        residuals = observed - curve(parameters)
        jacobian = _jacobian(curve, parameters)
    squares = float(residuals @ residuals)
    residual_sd = np.sqrt(squares / freedom) if freedom > 0 else np.nan
    unscaled = _inverse_cross_product(jacobian)
    return CurveFit(
        parameters=parameters,
        standard_errors=residual_sd * np.sqrt(np.diag(unscaled)),
        cluster_errors=_cluster_errors(jacobian * residuals[:, None], unscaled, groups),
        rows=rows,
        residual_sd=float(residual_sd),
        aic=aic(squares, rows, len(parameters)),
    )


def aic(squares: float, rows: int, parameters: int) -> float:
    """Akaike's (1974) criterion for normal errors. Their variance counts as a parameter, as it does in R."""
    if not squares > 0:
        return np.nan
    return float(rows * (np.log(2 * np.pi * squares / rows) + 1) + 2 * (parameters + 1))


def _jacobian(curve: Callable[[np.ndarray], np.ndarray], parameters: np.ndarray) -> np.ndarray:
    steps = STEP * np.where(parameters != 0, np.abs(parameters), 1)
    return np.column_stack([curve(parameters + step) - curve(parameters - step) for step in np.diag(steps)]) / (
        2 * steps
    )


def _inverse_cross_product(jacobian: np.ndarray) -> np.ndarray:
    """(JᵀJ)⁻¹, or NaN where the data cannot tell the parameters apart."""
    count = jacobian.shape[1]
    unknown = np.full((count, count), np.nan)
    lengths = np.linalg.norm(jacobian, axis=0)
    if len(jacobian) <= count or not (np.isfinite(lengths) & (lengths > 0)).all():
        return unknown
    _, singular, directions = np.linalg.svd(jacobian / lengths, full_matrices=False)
    if singular[-1] < LEAST_SINGULAR * singular[0]:
        return unknown
    return (directions.T / singular**2) @ directions / np.outer(lengths, lengths)


def _cluster_errors(scores: np.ndarray, unscaled: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sandwich estimate, with the small-sample factor that Stata and statsmodels use."""
    rows, count = scores.shape
    names, codes = np.unique(groups, return_inverse=True)
    clusters = len(names)
    if clusters <= count or np.isnan(unscaled).any():  # The sums add up to zero, so so few cannot span the parameters.
        return np.full(count, np.nan)
    sums = np.column_stack([np.bincount(codes, column) for column in scores.T])
    factor = clusters / (clusters - 1) * (rows - 1) / (rows - count)
    return np.sqrt(factor * ((sums @ unscaled) ** 2).sum(axis=0))
