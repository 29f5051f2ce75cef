"""Trees as arrays, in centimetres and metres, with the statistics of their plots."""

from dataclasses import dataclass, replace

import numpy as np

from ...mensuration.plots import DOMINANT_SHARE, DOMINANTS_PER_HA, mean_of_largest

# The columns of `Trees.stands`. Saved models refer to them by these numbers.
COUNT = 0  # trees tallied
SIZE = 1  # log of the mean diameter weighted by basal area, which hardly hangs on where the tally stopped
RANGE = 2  # log of how far the thickest trees stand above the quadratic mean diameter
TOP_SHARE = 3  # the share of the trees that are dominant
TOP = 4  # dominant height
GIVEN = 5  # the first of the user's stand columns

ENOUGH_VISITS = 200  # in a sample, for its plots to be compared


@dataclass(frozen=True, kw_only=True)
class Trees:
    dbh: np.ndarray
    height: np.ndarray  # NaN unless measured on a sound tree
    species: np.ndarray  # -1 where the model does not know it
    visit: np.ndarray  # to a plot: a row of `stands`
    stands: np.ndarray
    mix: np.ndarray | None = None  # of each visit's species and sizes; see `composition.species_mix`

    @classmethod
    def probes(cls, species: np.ndarray, visit: np.ndarray, stands: np.ndarray) -> "Trees":
        """Unmeasured trees of no particular size, which ask how their species is calibrated on their plot."""
        dbh = np.full(len(species), 20.0)
        return cls(dbh=dbh, height=np.full(len(species), np.nan), species=species, visit=visit, stands=stands)

    def __len__(self) -> int:
        return len(self.dbh)

    @property
    def visits(self) -> int:
        return len(self.stands)

    def take(self, rows: np.ndarray) -> "Trees":
        """Some of the trees. Their visits are renumbered, and keep the statistics of all their trees."""
        used, visit = np.unique(self.visit[rows], return_inverse=True)
        return Trees(
            dbh=self.dbh[rows],
            height=self.height[rows],
            species=self.species[rows],
            visit=visit,
            stands=self.stands[used],
            mix=self.mix_of(used),
        )

    def mix_of(self, visits: np.ndarray) -> np.ndarray | None:
        return None if self.mix is None else self.mix[visits]

    def followed_by(self, others: "Trees") -> "Trees":
        """These trees and then others of the same visits."""
        return Trees(
            dbh=np.append(self.dbh, others.dbh),
            height=np.append(self.height, others.height),
            species=np.append(self.species, others.species),
            visit=np.append(self.visit, others.visit),
            stands=self.stands,
            mix=self.mix,
        )

    def sample_rows(self, about: int) -> np.ndarray:
        """Evenly spaced whole visits, or with few visits single trees: from `about` trees to twice as many."""
        step = max(len(self) // about, 1)
        spaced = self.visit if self.visits >= ENOUGH_VISITS * step else np.arange(len(self))
        return np.flatnonzero(spaced % step == 0)

    def sample(self, about: int) -> "Trees":
        return self if len(self) < 2 * about else self.take(self.sample_rows(about))

    def sample_visits(self, about: int) -> "Trees":
        """The same, but never parts of visits, and never so few that they cannot be compared."""
        step = min(len(self) // about, self.visits // ENOUGH_VISITS)
        return self if step < 2 else self.take(np.flatnonzero(self.visit % step == 0))

    def plain(self) -> "Trees":
        """The same trees, as if their plots were too small for diameter statistics."""
        return self.without([SIZE, RANGE])

    def without(self, columns: list[int], visits: np.ndarray | None = None) -> "Trees":
        """The same trees, with some columns of their stands blank: in all visits, or in those of a mask."""
        stands = self.stands.copy()
        stands[np.ix_(np.ones(self.visits, bool) if visits is None else visits, np.array(columns, int))] = np.nan
        return replace(self, stands=stands)

    def height_counts(self) -> np.ndarray:
        """How many heights each visit has."""
        return np.bincount(self.visit[np.isfinite(self.height)], minlength=self.visits)

    def has_heights(self) -> np.ndarray:
        return self.height_counts() > 0

    def measured_top(self) -> np.ndarray:
        """Each visit's dominant height: the mean of its tallest measured trees, 100 to the hectare."""
        known = np.isfinite(self.height)
        height = self.height[known]
        wanted = np.maximum(self.height_counts() * self.stands[:, TOP_SHARE], 1)
        top = mean_of_largest(self.visit[known], height, height, np.ones(len(height)), wanted)
        return np.where(np.isfinite(self.stands[:, TOP]), self.stands[:, TOP], top)


def stand_statistics(
    dbh: np.ndarray, visit: np.ndarray, visits: int, per_ha: np.ndarray | None, tallied: np.ndarray | None
) -> np.ndarray:
    """The columns of `Trees.stands` before GIVEN, with TOP blank. `tallied` counts the trees in each row.

    SIZE and RANGE are ratios of sums of powers, and so are smooth in each diameter.
    """
    square = dbh * dbh
    counted = square if tallied is None else square * tallied
    powers = (tallied, counted, counted * dbh, counted * square, counted * square * square)
    count, d2, d3, d4, d6 = (np.bincount(visit, power, visits) for power in powers)
    stems = np.zeros(visits) if per_ha is None else np.bincount(visit, per_ha, visits)
    stands = np.full((visits, GIVEN), np.nan)
    stands[:, COUNT] = count
    with np.errstate(divide="ignore", invalid="ignore"):
        stands[:, SIZE] = np.log(d3 / d2)
        stands[:, RANGE] = np.log(d6 / d4 * count / d2) / 2
        stands[:, TOP_SHARE] = np.where(stems > 0, np.minimum(DOMINANTS_PER_HA / stems, 1), DOMINANT_SHARE)
    return stands
