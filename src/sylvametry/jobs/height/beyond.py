"""The errors to expect where a curve is followed to sizes of tree that have no heights."""

from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...saved import Saved
from .curves import Curve, heights
from .held_out import Predicted
from .trees import SIZE, Trees

# The standard deviation of the error in the default curve's log-log slope, as hiding heights in real forests shows it.
SLOPE_ERROR = 0.11
BEYOND_RANGE = 0.3  # the same beyond all measured diameters, where the curve's bend is a guess too
NORMAL_90 = 1.645


@dataclass
class Reach(Saved, tag="Reach"):
    """The doubt that comes of following a curve away from the only sizes that were measured."""

    centre: float  # of the measured trees' log diameters, less their plots' SIZE
    usual_size: float  # for a plot that has none
    slope_error: float

    @classmethod
    def fit(cls, measured: Trees, slope_error: float) -> "Reach":
        sizes = measured.stands[:, SIZE]
        usual = float(np.nanmean(sizes)) if np.isfinite(sizes).any() else 0.0
        return cls(float(cls(0.0, usual, slope_error)._distance(measured).mean()), usual, slope_error)

    def _distance(self, trees: Trees) -> np.ndarray:
        return np.log(trees.dbh) - np.nan_to_num(trees.stands[trees.unit, SIZE], nan=self.usual_size) - self.centre

    def deviation(self, trees: Trees, height: np.ndarray) -> np.ndarray:
        """Of each predicted height, in metres."""
        return self.slope_error * np.abs(self._distance(trees)) * (height - BREAST_HEIGHT)


@dataclass(frozen=True, kw_only=True)
class Beyond:
    reach: Reach
    growth: float  # how many times larger the errors are on the filled trees than on the scored ones
    volume_bias: float  # a 90% bound on the relative bias of the filled trees' ΣD²H


def expect_beyond(
    fits: dict[str, list[list[Curve]]],
    results: dict[str, Predicted],
    measured: Trees,
    observed: np.ndarray,
    stand: Trees,
) -> dict[str, Beyond]:
    """For each candidate, from its folds' curves and held-out results. The trees of `stand` with no height are filled.

    Only the default curve has the slope that holds within plots. The others take theirs from the differences between
    plots, so their distance from the default counts as error too.
    """
    is_blank = np.isnan(stand.height)
    blanks = stand.take(np.flatnonzero(is_blank))
    filled = {name: np.mean([heights(curves, stand)[:2, is_blank] for curves in fits[name]], axis=0) for name in fits}
    default = "auto" if "auto" in fits else next(iter(fits))
    default_height, default_deviation = filled[default]
    reach = Reach.fit(measured, SLOPE_ERROR)
    of_slope = reach.deviation(blanks, default_height)
    squared_growth = np.mean(default_deviation**2 + of_slope**2) / np.mean(results[default].deviation ** 2)

    def of_candidate(name: str) -> Beyond:
        held, apart = results[name].height, filled[name][0] - default_height
        volume = blanks.dbh**2 / (blanks.dbh**2 @ default_height)
        of_level = np.std(held / observed) / np.sqrt(len(measured.dbh))
        # All trees share the errors of slope and level, so those do not average out.
        bias = NORMAL_90 * np.hypot(volume @ of_slope, of_level) + abs(volume @ apart)
        return Beyond(
            reach=replace(reach, slope_error=SLOPE_ERROR * float(np.hypot(1, _rms(apart) / _rms(of_slope)))),
            growth=float(np.sqrt(squared_growth + (_rms(apart) / _rms(held - observed)) ** 2)),
            volume_bias=float(bias),
        )

    return {name: of_candidate(name) for name in fits}


def _rms(values: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(values**2))), 1e-9)
