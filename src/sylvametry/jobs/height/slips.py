"""Heights and diameters that are slips of the pen: named, and kept from shaping any curve."""

from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...fieldbook.keys import median_by
from ...fieldbook.trees import TreeList
from ...saved import Saved, require
from ...text import say
from ...validation.wild import FEWEST, NORMAL_MAD
from .effects import FAR

CLASS_WIDTH = 0.25  # of log diameter
# A class needs this many trees, and this share of them, so that a few slips that are alike make none of their own.
FEWEST_IN_CLASS = 5
LEAST_CLASS_SHARE = 0.002
OWN_SCATTER = 30  # trees that a class needs before it may be found to scatter more than the rest
THIN_SLOPE = 0.8  # of log height on log diameter, below the thinnest class
THICK_SLOPE = 0.3  # the same above the thickest
SLOPE_ERROR = 0.2  # by which those may be wrong
USUAL_SCATTER = 0.12  # the standard deviation of log height in most forests
PRIOR_TREES = 20  # that the usual scatter counts for
OWN_LEVEL = 3  # heights from which a plot's level can be told, whichever of them is a slip
LEAST_FACTOR = 1.6  # However even the forest, sound trees come this far from their curve.
# A height is itself the slip, and not the diameter or a snapped stem, in two cases.
TOWERS = 2.0  # It is this many times that of the plot's thickest tree,
NEAR_TENTH = 1.5  # or within this factor of a tenth of its own curve.
ROUNDING = 1e-9  # of a log ratio
LONE_FACTOR = 2.0  # times the next thickest of its plot


@dataclass(frozen=True, kw_only=True)
class Screen(Saved, tag="Screen"):
    """A rough curve of medians, which no slip can bend, and how far from it a sound tree may stand."""

    log_dbh: np.ndarray  # of each diameter class
    log_above: np.ndarray  # its height above breast height
    scatter: np.ndarray  # the standard deviation of its trees' log ratios of height to curve
    within: float  # the share of that which is left about a plot's own level
    species: np.ndarray  # each species' usual log ratio; the last is for an unknown one

    def __post_init__(self) -> None:
        require(len(self.log_dbh) == len(self.log_above) == len(self.scatter) > 0)

    @classmethod
    def fit(cls, tally: TreeList, species: np.ndarray, species_count: int) -> "Screen":
        rows = np.flatnonzero(np.isfinite(tally.sound))
        dbh = tally.dbh[rows]
        height = tally.sound[rows]
        species = species[rows]
        classes, counts = _diameter_classes(dbh)
        rough = cls(
            log_dbh=median_by(classes, np.log(dbh), len(counts)),
            log_above=median_by(classes, np.log(height - BREAST_HEIGHT), len(counts)),
            scatter=np.zeros(len(counts)),
            within=1.0,
            species=np.zeros(species_count + 1),
        )
        ratio = np.log(height / rough.height(dbh, species))
        by_species = _usual_ratio(species, ratio, species_count + 1)
        ratio -= by_species[species]
        overall = _scatter(ratio)
        own = np.where(counts >= OWN_SCATTER, NORMAL_MAD * median_by(classes, np.abs(ratio), len(counts)), 0)
        plot, plots = _plots(tally)
        in_plot = ratio - _usual_ratio(plot[rows], ratio, plots)[plot[rows]]
        within = _scatter(in_plot[np.bincount(plot[rows])[plot[rows]] >= OWN_LEVEL])
        return replace(rough, scatter=np.maximum(own, overall), within=min(within / overall, 1), species=by_species)

    def height(self, dbh: np.ndarray, species: np.ndarray) -> np.ndarray:
        x = np.log(dbh)
        beyond = THIN_SLOPE * np.minimum(x - self.log_dbh[0], 0) + THICK_SLOPE * np.maximum(x - self.log_dbh[-1], 0)
        above = np.exp(np.interp(x, self.log_dbh, self.log_above) + beyond)
        return (BREAST_HEIGHT + above) * np.exp(self.species[species])

    def cleared(self, tally: TreeList, species: np.ndarray) -> TreeList:
        """The tree list with no wild row among its sound trees. Each gets its note."""
        note = tally.book.account.note
        lone = lone_diameters(tally)
        wild, mistyped = self._wild_heights(tally, species, lone)
        note(lone, say("far thicker than the rest of its plot, so it shapes no curve; check it"))
        note(mistyped, say("height seems mistyped, taken as not measured"))
        misfit = say("height and diameter do not fit together; check both")
        note(wild & ~mistyped, say("excluded: {reason}", reason=misfit) if tally.for_curve else misfit)
        in_doubt = (lone | wild) & (tally.visits.codes >= 0)
        visits = np.bincount(tally.visits.codes[in_doubt], minlength=tally.visits.count) > 0
        tally.gaps.caution(visits, say("a tree's size is in doubt: see its note"))
        sound = np.where(wild | lone, np.nan, tally.sound)
        return replace(tally, sound=sound, height=np.where(mistyped, np.nan, tally.height))

    def _wild_heights(self, tally: TreeList, species: np.ndarray, lone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that fit neither their plot nor the table, and those of them whose height must be the slip."""
        rows = np.flatnonzero(np.isfinite(tally.sound) & ~lone)
        dbh = tally.dbh[rows]
        height = tally.sound[rows]
        species = species[rows]
        plot, plots = _plots(tally)
        ratio = np.log(height / self.height(dbh, species))
        level = _usual_ratio(plot[rows], ratio, plots)[plot[rows]]
        thickest = _largest(plot, np.where(lone, 0, np.nan_to_num(tally.dbh)), plots)[plot[rows]]
        towers = height > TOWERS * self.height(thickest, species) * np.exp(level)
        may_be_sapling = dbh / 10 >= np.min(tally.dbh, where=tally.dbh > 0, initial=np.inf)  # with its point misplaced
        is_stump = (np.abs(ratio - level - np.log(0.1)) < np.log(NEAR_TENTH)) & ~may_be_sapling
        wild = np.zeros(len(plot), bool)
        mistyped = np.zeros(len(plot), bool)
        # With few plots, a species' usual ratio may really be one plot's. A slip is far out with it and without.
        as_any_species = ratio + self.species[species]
        wild[rows] = self._is_far(ratio, dbh, plot[rows], plots) & self._is_far(as_any_species, dbh, plot[rows], plots)
        mistyped[rows] = wild[rows] & (towers | is_stump)
        return wild, mistyped

    def _is_far(self, ratio: np.ndarray, dbh: np.ndarray, plot: np.ndarray, plots: int) -> np.ndarray:
        own = ratio - _usual_ratio(plot, ratio, plots)[plot]
        x = np.log(dbh)
        # Sound trees are often stunted and seldom tower, so only the tall are held to their plot's own scatter.
        share = np.where((np.bincount(plot)[plot] >= OWN_LEVEL) & (own > 0), self.within, 1)
        limit = np.maximum(FAR * share * np.interp(x, self.log_dbh, self.scatter), np.log(LEAST_FACTOR))
        limit += SLOPE_ERROR * np.abs(x - x.clip(self.log_dbh[0], self.log_dbh[-1]))
        return (np.abs(own) > limit) & (np.abs(ratio) > limit / 2)


def lone_diameters(tally: TreeList) -> np.ndarray:
    """The rows that are far thicker than any other live tree of their plot. Slip or veteran, they are not the stand."""
    plot, plots = _plots(tally)
    dbh = np.where(tally.live & (plot > 0), np.nan_to_num(tally.dbh), 0)
    is_thickest = (dbh == _largest(plot, dbh, plots)[plot]) & (dbh > 0)
    others = np.where(is_thickest, 0, dbh)
    has_company = np.bincount(plot, others > 0, plots) >= FEWEST - 1
    return is_thickest & has_company[plot] & (dbh > LONE_FACTOR * _largest(plot, others, plots)[plot])


def _plots(tally: TreeList) -> tuple[np.ndarray, int]:
    """Each row's visit, and their count. The trees on no plot are number 0."""
    return tally.visits.key.codes + 1, tally.visits.key.count + 1


def _scatter(ratio: np.ndarray) -> float:
    """A standard deviation that slips do not move. A ratio of 0 is a median's own tree, and tells nothing."""
    distance = np.abs(ratio[np.abs(ratio) > ROUNDING])
    own = NORMAL_MAD * np.median(distance) if len(distance) else 0
    return float((len(distance) * own + PRIOR_TREES * USUAL_SCATTER) / (len(distance) + PRIOR_TREES))


def _largest(codes: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    largest = np.zeros(count)
    np.maximum.at(largest, codes, values)
    return largest


def _diameter_classes(dbh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's class, or -1 if that holds too few; and the classes' counts."""
    _, classes, counts = np.unique(np.log(dbh) // CLASS_WIDTH, return_inverse=True, return_counts=True)
    is_full = counts >= max(FEWEST_IN_CLASS, LEAST_CLASS_SHARE * len(dbh))
    if 2 * counts[is_full].sum() < len(dbh):
        return np.zeros(len(dbh), int), np.array([len(dbh)])
    return np.where(is_full, np.cumsum(is_full) - 1, -1)[classes], counts[is_full]


def _usual_ratio(codes: np.ndarray, ratio: np.ndarray, count: int) -> np.ndarray:
    """Each code's median log ratio. The curve itself has a vote, and outvotes a single tree."""
    medians = median_by(np.append(codes, np.arange(count)), np.append(ratio, np.zeros(count)), count)
    return np.where(np.bincount(codes[codes >= 0], minlength=count) > 1, medians, 0)
