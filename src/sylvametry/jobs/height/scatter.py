"""Which trees and plots stray more from the curve than others: suppressed trees, some species, and young stands.

Such a tree's height says less about its plot, such a plot leans more on its own heights, and their intervals are wider.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...saved import Saved
from .effects import Effects

RELATIVE_SIZES = (-1.0, 0.4)  # log(d / d₀), from a third of the stand's diameter to one and a half times it
FARTHEST = 2  # standard deviations of the stands' sizes, beyond which a plot's variance changes no more
LARGEST_RATIO = 12  # of a tree's squared error to its variance, so that one typo does not count for much
# The priors, as standard deviations of the log variance: between species, and for each unit of either size.
BETWEEN_SPECIES = 0.3
BY_SIZE = 1.0
BY_STAND = 0.3
RATIO_VARIANCE = 3.0  # of a squared error over its expectation; it is 2 for normal errors, and these have longer tails


@dataclass(frozen=True, kw_only=True)
class Scatter(Saved, tag="Scatter"):
    """The log of a tree's variance gains `by_size` times its relative size, and its species' term.

    That of a plot's level gains `by_stand` times the size of its trees, in standard deviations over the plots.
    """

    by_size: float
    by_species: np.ndarray  # The last is for an unknown one.
    by_stand: float

    @classmethod
    def even(cls, species: int) -> "Scatter":
        return cls(by_size=0.0, by_species=np.zeros(species + 1), by_stand=0.0)

    def factors(self, relative_size: np.ndarray, species: np.ndarray) -> np.ndarray:
        return np.exp(self.by_size * relative_size.clip(*RELATIVE_SIZES) + self.by_species[species])

    def of_visits(self, stand_size: np.ndarray) -> np.ndarray:
        return np.exp(self.by_stand * stand_size.clip(-FARTHEST, FARTHEST))

    def relearned_by_stand(self, effects: Effects, level_variance: float, stand_size: np.ndarray) -> "Scatter":
        """One step of Fisher scoring. A plot tells of the variance as far as its heights have fixed its level."""
        variance = level_variance * self.of_visits(stand_size)
        known = 1 - effects.visit_covariance.level / variance
        excess = np.minimum(effects.visit.level**2 / variance, LARGEST_RATIO) - known
        size = stand_size.clip(-FARTHEST, FARTHEST)
        size = size - np.average(size, weights=known**2 + 1e-12)
        pull = RATIO_VARIANCE / BY_STAND**2
        step = (size @ excess - pull * self.by_stand) / (size**2 @ known**2 + pull)
        return replace(self, by_stand=float(self.by_stand + step))

    def relearned(self, ratio: np.ndarray, relative_size: np.ndarray, species: np.ndarray) -> "Scatter":
        """One step of Fisher scoring, from each tree's squared error over its present variance."""
        capped = np.minimum(ratio, LARGEST_RATIO)
        excess = capped / capped.mean() - 1
        size = relative_size.clip(*RELATIVE_SIZES)
        size = size - size.mean()
        pull = RATIO_VARIANCE / BY_SIZE**2
        by_size = self.by_size + (size @ excess - pull * self.by_size) / (size @ size + pull)
        place = species % len(self.by_species)
        sums, counts = (np.bincount(place, each, len(self.by_species)) for each in (excess, None))
        pull = RATIO_VARIANCE / BETWEEN_SPECIES**2
        by_species = self.by_species + (sums - pull * self.by_species) / (counts + pull)
        return replace(self, by_size=float(by_size), by_species=by_species)
