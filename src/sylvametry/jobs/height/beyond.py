"""The errors to expect where a curve is followed to sizes of tree that have no heights."""

from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...saved import Saved
from .trees import SIZE, Trees

# The standard deviation of the error in the default curve's log-log slope, as hiding heights in real forests shows it.
SLOPE_ERROR = 0.11
BEYOND_RANGE = 0.3  # the same beyond all measured diameters, where the curve's bend is a guess too
NORMAL_90 = 1.645  # standard deviations, within which 90% of a normal distribution lies
LEAST_RMS = 1e-9  # m, so that it can divide


@dataclass(frozen=True, kw_only=True)
class Reach(Saved, tag="Reach"):
    """The error that comes of following a curve away from the only sizes that were measured."""

    centre: float  # of the measured trees' log diameters, less their plots' SIZE
    usual_size: float  # for a plot that has none
    slope_error: float

    @classmethod
    def fit(cls, measured: Trees) -> "Reach":
        sizes = measured.stands[:, SIZE]
        usual = float(np.nanmean(sizes)) if np.isfinite(sizes).any() else 0.0
        return cls(centre=float(_relative_size(measured, usual).mean()), usual_size=usual, slope_error=SLOPE_ERROR)

    def shifts(self, trees: Trees, height: np.ndarray) -> np.ndarray:
        """Of each predicted height, in metres, if the slope is too low by one standard deviation."""
        distance = _relative_size(trees, self.usual_size) - self.centre
        return self.slope_error * distance * (height - BREAST_HEIGHT)


def _relative_size(trees: Trees, usual_size: float) -> np.ndarray:
    return np.log(trees.dbh) - np.nan_to_num(trees.stands[trees.visit, SIZE], nan=usual_size)


@dataclass(frozen=True, kw_only=True)
class Beyond:
    """What to expect of one candidate."""

    reach: Reach
    error_ratio: float  # how many times larger the errors are on the filled trees than on the scored ones
    volume_bias: float  # a 90% bound on the relative bias of the filled trees' ΣD²H


@dataclass(frozen=True, kw_only=True)
class DefaultFill:
    """The default curve on a sample of the trees to be filled.

    Only it has the slope that holds within plots. Other candidates take theirs from the differences between plots, so
    their distance from it counts as error too.
    """

    measured: Trees
    blanks: Trees
    height: np.ndarray  # of the blanks
    deviation: np.ndarray  # of those heights
    scored_deviation: np.ndarray  # the same for the scored trees

    def expect(self, filled: np.ndarray, held_out: np.ndarray, observed: np.ndarray) -> Beyond:
        """From a candidate's heights for the blanks and for the scored trees."""
        reach = Reach.fit(self.measured)
        of_slope = np.abs(reach.shifts(self.blanks, self.height))
        apart = filled - self.height
        variance_ratio = np.mean(self.deviation**2 + of_slope**2) / np.mean(self.scored_deviation**2)
        volume_per_metre = self.blanks.dbh**2 / (self.blanks.dbh**2 @ self.height)
        of_level = np.std(held_out / observed) / np.sqrt(len(self.measured))
        # All trees share the errors of slope and level, so those do not average out.
        bias = NORMAL_90 * np.hypot(volume_per_metre @ of_slope, of_level) + abs(volume_per_metre @ apart)
        return Beyond(
            reach=replace(reach, slope_error=SLOPE_ERROR * float(np.hypot(1, _rms(apart) / _rms(of_slope)))),
            error_ratio=float(np.sqrt(variance_ratio + (_rms(apart) / _rms(held_out - observed)) ** 2)),
            volume_bias=float(bias),
        )


def _rms(values: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(values**2))), LEAST_RMS)
