"""Prediction intervals from held-out errors."""

from dataclasses import dataclass

import numpy as np

from ..saved import Saved

LEVEL = 0.9
FEWEST_FOR_TWO_TAILS = 100  # errors, which leave five in each tail
FEWEST_FOR_LEVEL = 9  # The largest of n errors covers only n / (n + 1).
# The scale of the errors is a line, which gains a bend for every so many rows.
ROWS_PER_BEND = 150
MOST_BENDS = 5
KNOT_SPAN = (0.02, 0.98)  # quantiles of the predictions, so that no knot rests on one extreme row
RIDGE_ROWS = 3  # Each knot is drawn toward the mean error as if by this many rows.
LEAST_SCALE = 0.2  # of the mean error, so that no interval closes
TINY = 1e-300  # keeps a perfect fit from dividing by zero


def conformal_bounds(errors: np.ndarray) -> tuple[float, float]:
    """Bounds that hold a new error 90% of the time, and always hold zero.

    Each tail is taken separately where there are enough errors; with few, the two are pooled.
    """
    count = len(errors)
    if count >= FEWEST_FOR_TWO_TAILS:
        low, high = np.quantile(errors, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="weibull")
        return min(float(low), 0.0), max(float(high), 0.0)
    widening = max(FEWEST_FOR_LEVEL / count, 1) ** 0.5  # roughly as Student's t would have it
    half_width = float(np.quantile(np.abs(errors), LEVEL, method="weibull")) * widening
    return -half_width, half_width


@dataclass
class Interval(Saved, tag="Interval"):
    """Bounds in units of a scale that follows the prediction: piecewise linear between `knots`."""

    knots: np.ndarray
    scales: np.ndarray
    low: float
    high: float

    @classmethod
    def fit(cls, observed: np.ndarray, predicted: np.ndarray) -> "Interval":
        size = np.abs(observed - predicted)
        bends = min(len(size) // ROWS_PER_BEND, MOST_BENDS)
        knots = np.unique(np.quantile(predicted, np.linspace(*KNOT_SPAN, 2 + bends)))
        basis = np.column_stack([np.interp(predicted, knots, row) for row in np.eye(len(knots))])
        gram = basis.T @ basis + RIDGE_ROWS * np.eye(len(knots))
        departures = np.linalg.solve(gram, basis.T @ (size - size.mean()))
        scales = np.maximum(size.mean() + departures, LEAST_SCALE * size.mean() + TINY)
        low, high = conformal_bounds((observed - predicted) / (basis @ scales))
        return cls(knots=knots, scales=scales, low=low, high=high)

    def around(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = np.interp(predicted, self.knots, self.scales)
        return predicted + self.low * scale, predicted + self.high * scale
