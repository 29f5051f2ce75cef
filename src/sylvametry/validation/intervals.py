"""Prediction intervals from held-out errors."""

from dataclasses import dataclass

import numpy as np

from ..saved import Saved

LEVEL = 0.9


def conformal_bounds(errors: np.ndarray) -> tuple[float, float]:
    """Bounds that hold a new error 90% of the time, and always hold zero.

    Each tail is taken separately where there are enough errors; with few, the two are pooled.
    """
    count = len(errors)
    if count >= 100:
        low, high = np.quantile(errors, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="weibull")
        return min(float(low), 0.0), max(float(high), 0.0)
    # The largest of n errors covers only n / (n + 1); under nine, it is widened as Student's t would be.
    reach = float(np.quantile(np.abs(errors), LEVEL, method="weibull")) * max(9 / count, 1) ** 0.5
    return -reach, reach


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
        knots = np.unique(np.quantile(predicted, np.linspace(0.02, 0.98, 2 + min(len(size) // 150, 5))))
        hats = np.column_stack([np.interp(predicted, knots, row) for row in np.eye(len(knots))])
        # A ridge worth a few rows draws each knot toward the mean error.
        lift = np.linalg.solve(hats.T @ hats + 3 * np.eye(len(knots)), hats.T @ (size - size.mean()))
        scales = np.maximum(size.mean() + lift, 0.2 * size.mean() + 1e-300)
        return cls(knots, scales, *conformal_bounds((observed - predicted) / (hats @ scales)))

    def around(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = np.interp(predicted, self.knots, self.scales)
        return predicted + self.low * scale, predicted + self.high * scale
