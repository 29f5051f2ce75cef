"""Which trees stray more from their curve than others of their height: the suppressed, and some species.

Such a tree's height says less about its plot, and its own interval is wider.
"""

from dataclasses import dataclass

import numpy as np

from ...saved import Saved

RELATIVE_SIZES = (-1.0, 0.4)  # log(d / d₀), from a third of the stand's diameter to one and a half times it
LARGEST_RATIO = 12  # of a tree's squared error to its variance, so that one typo does not count for much
# The priors, as standard deviations of the log variance: between species, and for each unit of relative size.
BETWEEN_SPECIES = 0.3
BY_SIZE = 1.0
RATIO_VARIANCE = 3.0  # of a squared error over its expectation; it is 2 for normal errors, and these have longer tails


@dataclass(frozen=True, kw_only=True)
class Scatter(Saved, tag="Scatter"):
    """The log of a tree's variance gains `by_size` times its relative size, and its species' term."""

    by_size: float
    by_species: np.ndarray  # The last is for an unknown one.

    @classmethod
    def even(cls, species: int) -> "Scatter":
        return cls(by_size=0.0, by_species=np.zeros(species + 1))

    def factors(self, relative_size: np.ndarray, species: np.ndarray) -> np.ndarray:
        return np.exp(self.by_size * relative_size.clip(*RELATIVE_SIZES) + self.by_species[species])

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
        return Scatter(
            by_size=float(by_size), by_species=self.by_species + (sums - pull * self.by_species) / (counts + pull)
        )
