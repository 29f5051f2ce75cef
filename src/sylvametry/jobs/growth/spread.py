"""How a projection's error grows with the size of the stand and with the horizon."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...saved import Saved
from ...validation.intervals import conformal_bounds

SIZE_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
# From errors that are mostly those of measuring, through a random walk, to a steady error in the rate.
SPAN_POWERS = (0.25, 0.5, 0.75, 1.0)
USUAL_POWER = 0.5  # of both, which is kept unless another is likelier by this much in the logarithm for each step:
PREFERENCE = 0.5
SMALLEST = 0.05  # of the mean size, so that a bare plot has an interval too
TINY = 1e-300  # stands for zero in a logarithm


@dataclass(frozen=True, kw_only=True)
class Spread(Saved, tag="GrowthSpread"):
    """Bounds in units of (size + floor)^size_power × span^span_power. The span is that of the clock."""

    floor: float
    size_power: float
    span_power: float
    longest: float  # span that was seen. Beyond it, the error grows in step with the span.
    low: float = -1.0
    high: float = 1.0

    @classmethod
    def fit(cls, errors: np.ndarray, size: np.ndarray, span: np.ndarray) -> "Spread":
        """The powers are the likeliest for Laplace errors. `errors` are held out, and observed less predicted."""

        def misfit(spread: Spread) -> float:
            scale = spread.scale(size, span)
            steps = (abs(spread.size_power - USUAL_POWER) + abs(spread.span_power - USUAL_POWER)) / SIZE_POWERS[1]
            minus_log_likelihood = len(errors) * np.log(np.mean(np.abs(errors) / scale) + TINY) + np.log(scale).sum()
            return minus_log_likelihood + PREFERENCE * steps

        floor = float(SMALLEST * size.mean()) or 1.0
        tried = [
            cls(floor=floor, size_power=of_size, span_power=of_span, longest=float(span.max()))
            for of_size, of_span in product(SIZE_POWERS, SPAN_POWERS)
        ]
        best = min(tried, key=misfit)
        low, high = conformal_bounds(errors / best.scale(size, span))
        return replace(best, low=low, high=high)

    def scale(self, size: np.ndarray, span: np.ndarray) -> np.ndarray:
        of_span = np.minimum(span, self.longest) ** self.span_power * np.maximum(span / self.longest, 1)
        return (size + self.floor) ** self.size_power * of_span
