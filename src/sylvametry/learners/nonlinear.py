"""Least squares for the small curves of forestry."""

from collections.abc import Callable

import numpy as np

REACH = 12.0  # A positive parameter may move this many natural logs from its start.
HUGE_ERROR = 1e50  # worse than any true error, yet its square is finite
CALLS_PER_PARAMETER = 200


def least_squares(errors: Callable[[np.ndarray], np.ndarray], start: np.ndarray, positive: bool = False) -> np.ndarray:
    """Minimise the squared `errors` by MINPACK. Where the curve is undefined, the error counts as huge."""
    from scipy.optimize import leastsq

    def parameters(x: np.ndarray) -> np.ndarray:
        return start * np.exp(np.clip(x - 1, -REACH, REACH)) if positive else x

    def finite(x: np.ndarray) -> np.ndarray:
        values = errors(parameters(x))
        return values if np.isfinite(values @ values) else np.full(len(values), HUGE_ERROR)

    with np.errstate(all="ignore"):
        first = np.ones(len(start)) if positive else start
        solution, *_ = leastsq(finite, first, full_output=True, ftol=1e-8, maxfev=CALLS_PER_PARAMETER * len(start))
        return parameters(solution)
