"""Which trees were chosen for a height, and what that means for the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...mensuration.plots import mean_by
from ...validation.scores import evenly_drawn
from .trees import Trees

CLASSES = 5  # of size within the plot, each with a fifth of the trees to be filled
# The measured trees differ from the others if a chi-squared test is sure of it, and if it matters.
BY_CHANCE = 0.001
LEAST_DIFFERENCE = 0.15  # the share of heights that would have to change class
MOST_OUTSIDE = 0.6  # of the trees to be filled, beyond the measured sizes. Five heights at random leave a third there.
# A class's errors are known if it has this share of the heights, within these counts.
LEAST_SHARE = 0.04
FEWEST_IN_CLASS = 3
ENOUGH_IN_CLASS = 50
NARROW = 0.7  # of a plot's standard deviation of log diameter. The thickest fifth has about half of it.
LEAST_DEVIATION = 1e-6  # of log diameter, for a plot whose trees are all alike
SAMPLE_TREES = 10_000  # on which a curve's own estimate of its errors is averaged


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The measured trees against those to be filled, by their size within the plot."""

    size_class: np.ndarray  # of each measured tree. All are in one, unless they differ from the others.
    filled_share: np.ndarray  # in each class
    unchecked_share: float  # of the trees to be filled: those in a class with next to no heights
    is_narrow: bool  # whether the measured trees are of one size, and so say little about the curve's shape
    sample: Trees  # whole plots with trees to be filled

    @classmethod
    def of(cls, trees: Trees, measured: np.ndarray, unmeasured: np.ndarray) -> "Selection":
        """`measured` and `unmeasured` are places among `trees`."""
        alike = cls(
            size_class=np.zeros(len(measured), int),
            filled_share=np.ones(1),
            unchecked_share=0,
            is_narrow=False,
            sample=trees.take(measured[:0]),
        )
        if len(unmeasured) < CLASSES:
            return alike
        tallied = np.append(measured, unmeasured)
        size = _standard_size(trees, tallied)
        classes = np.searchsorted(np.quantile(size[unmeasured], np.arange(1, CLASSES) / CLASSES), size)
        heights = np.bincount(classes[measured], minlength=CLASSES)
        blanks = np.bincount(classes[unmeasured], minlength=CLASSES)
        is_outside = (size[unmeasured] < size[measured].min()) | (size[unmeasured] > size[measured].max())
        if not (_differ(heights, blanks) or is_outside.mean() > MOST_OUTSIDE):
            return alike
        is_unchecked = heights < np.clip(LEAST_SHARE * len(measured), FEWEST_IN_CLASS, ENOUGH_IN_CLASS)
        on_those_plots = tallied[np.isin(trees.visit[tallied], trees.visit[unmeasured])]
        return cls(
            size_class=classes[measured],
            filled_share=blanks / len(unmeasured),
            unchecked_share=float(blanks[is_unchecked].sum() / len(unmeasured)),
            is_narrow=bool(is_unchecked.any() and size[measured].std() < NARROW),
            sample=trees.take(on_those_plots).sample_visits(SAMPLE_TREES),
        )

    @property
    def is_one_sided(self) -> bool:
        """Whether some sizes cannot be scored, as when only the thickest or the middling trees were measured."""
        return self.unchecked_share > 0

    @property
    def is_weighted(self) -> bool:
        """Whether all sizes can be scored, but not in the shares that they were measured in."""
        return len(self.filled_share) > 1 and not self.is_one_sided

    @cached_property
    def blanks(self) -> Trees:
        """The sample's trees that are to be filled, where the selection is one-sided; else none."""
        return self.sample.take(np.flatnonzero(np.isnan(self.sample.height) & self.is_one_sided))

    def like_the_filled(self, scored: np.ndarray, dbh: np.ndarray) -> np.ndarray:
        """Places among the `scored` measured trees: as many, but evenly drawn to have the filled trees' sizes."""
        if not self.is_weighted:
            return np.arange(len(scored))
        classes = self.size_class[scored]
        weights = self.filled_share[classes] / np.bincount(classes)[classes]
        return evenly_drawn(weights, np.lexsort((dbh[scored], classes)))


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two counts by class differ by more than chance, and by enough to matter."""
    from scipy.special import chdtrc

    counts = np.array([first, second])[:, first + second > 0]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    p_value = chdtrc(CLASSES - 1, np.sum((counts - expected) ** 2 / expected))
    difference = np.abs(first / first.sum() - second / second.sum()).sum() / 2
    return bool(p_value < BY_CHANCE and difference > LEAST_DIFFERENCE)


def _standard_size(trees: Trees, tallied: np.ndarray) -> np.ndarray:
    """Log diameter, in standard deviations from the mean of the plot's `tallied` trees."""
    visit = trees.visit[tallied]
    size = np.log(trees.dbh)
    size -= mean_by(visit, size[tallied], trees.visits)[trees.visit]
    deviation = np.sqrt(mean_by(visit, size[tallied] ** 2, trees.visits))[trees.visit]
    return size / np.maximum(deviation, LEAST_DEVIATION)
