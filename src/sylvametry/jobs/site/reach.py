"""The ages at which the data can give a height."""

from dataclasses import dataclass

import numpy as np

from ..common.guides import Guide
from .curves import guide_height
from .model import ANY_AGE

BULK = (0.02, 0.98)  # quantiles of age, so that a stray plot or two do not count as a span
NARROW = 1.3  # Under this ratio of old to young, the ages say nothing of a curve's shape.
FARTHEST_ASYMPTOTE = 3  # times the curve's height at the oldest plot
FAINT_BELIEF = 0.01  # so that a curve can always be fitted, yet its asymptote is the data's own
BEYOND_OLDEST = 1.5  # times the oldest age: how far a curve with no asymptote is followed


@dataclass(frozen=True, kw_only=True)
class AgeSupport:
    """The ages measured, and what they cannot tell of a height curve."""

    youngest: float
    oldest: float
    lacks_shape: bool
    lacks_asymptote: bool

    @classmethod
    def of(cls, age: np.ndarray, height: np.ndarray) -> "AgeSupport":
        young, old = np.quantile(age, BULK)
        is_narrow = bool(old < NARROW * young)
        curve = Guide.fit("chapman-richards", age, height, belief=FAINT_BELIEF)
        return cls(
            youngest=float(age.min()),
            oldest=float(age.max()),
            lacks_shape=is_narrow,
            lacks_asymptote=is_narrow or not levels_off(curve, age.max()),
        )

    @property
    def reach(self) -> np.ndarray:
        """The youngest and oldest ages at which an index is given."""
        if self.lacks_shape:
            return np.array([self.youngest, self.oldest])
        return np.array([0, BEYOND_OLDEST * self.oldest] if self.lacks_asymptote else ANY_AGE)


def levels_off(guide: Guide, oldest: float) -> bool:
    asymptote, *_ = guide.parameters
    return bool(asymptote < FARTHEST_ASYMPTOTE * guide_height(guide, oldest))
