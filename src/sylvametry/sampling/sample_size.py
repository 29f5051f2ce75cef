"""How many plots reach an allowed error, and how to share them among strata (Cochran 1977, sections 5.5 and 5.9)."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from .estimator import half_width

FEWEST = 2  # to a stratum, so that it has a variance of its own
MOST = 10**9  # where the search ends


@dataclass(frozen=True, kw_only=True)
class Strata:
    """A value for each stratum. The unit that is drawn may be a plot or a cluster."""

    shares: np.ndarray  # of the area
    deviations: np.ndarray  # the standard deviation among its units, per hectare
    room: np.ndarray  # the units that would cover it; infinite without the finite-population factor

    def variance(self, counts: np.ndarray) -> float:
        """Of the stratified mean, with so many units in each."""
        return float(np.sum((self.shares * self.deviations) ** 2 * (1 / counts - 1 / self.room)))


def proportional(strata: Strata, allowed: float, confidence: float) -> np.ndarray:
    """Units in proportion to area. `allowed` is the half-width of the mean's interval, per hectare."""
    return _fewest(strata, strata.shares, allowed, confidence)


def optimal(strata: Strata, allowed: float, confidence: float) -> np.ndarray:
    """Units in proportion to area times standard deviation, which needs the fewest (Neyman 1934)."""
    scatter = strata.shares * strata.deviations
    return _fewest(strata, scatter if scatter.any() else strata.shares, allowed, confidence)


def _fewest(strata: Strata, claims: np.ndarray, allowed: float, confidence: float) -> np.ndarray:
    """Each stratum's count, rounded up. Student's t is that of the new sample, and not of the one at hand."""

    def shared(count: int) -> np.ndarray:
        return np.minimum(np.maximum(count * claims / claims.sum(), FEWEST), strata.room)

    def suffices(count: int) -> bool:
        counts = shared(count)
        freedom = np.array(max(counts.sum() - len(counts), 1))
        return bool(half_width(np.sqrt(max(strata.variance(counts), 0)), freedom, confidence) <= allowed)

    return np.ceil(shared(bisect_left(range(MOST), True, key=suffices)).round(9)).astype(int)
