"""Heights from a model's curves: each plot takes the richest that it can, calibrated to its measured trees."""

from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from .curves import AnyCurve, Curve
from .effects import LEVEL, Calibration, Cells, Effects, LogCurve, calibrate, expected, lift_to_mean
from .trees import Trees


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """For each tree."""

    height: np.ndarray  # m
    deviation: np.ndarray  # the standard deviation of its error
    calibration: Calibration
    by_slope: np.ndarray  # how far the height rises with the log of its plot's slope


def predict_heights(curves: list[Curve], trees: Trees, recalled: Calibration | None = None) -> Prediction:
    """Each plot is calibrated to its measured heights, except for the trees whose calibration is `recalled`."""
    height = np.empty(len(trees))
    deviation = np.empty(len(trees))
    by_slope = np.empty(len(trees))
    calibration = Calibration.unknown(len(trees))
    choice = serving(curves, as_used(curves, trees))[trees.visit]
    for index, curve in enumerate(curves):
        rows = np.flatnonzero(choice == index)
        if len(rows):
            served = trees if len(rows) == len(trees) else trees.take(rows)
            part = _predict(curve, served, recalled.take(rows) if recalled else None)
            height[rows] = part.height
            deviation[rows] = part.deviation
            by_slope[rows] = part.by_slope
            calibration.put(rows, part.calibration)
    return Prediction(height=height, deviation=deviation, calibration=calibration, by_slope=by_slope)


def _predict(curve: Curve, trees: Trees, recalled: Calibration | None) -> Prediction:
    cells = curve.cells(trees)
    log_curve = curve.log_curve(trees, cells)
    calibrates = curve.variances.calibrates
    above = trees.height - BREAST_HEIGHT if calibrates else np.full(len(trees), np.nan)
    is_calibrated = trees.has_heights()[trees.visit] & calibrates
    lift = np.where(is_calibrated, curve.calibrated_lift, curve.bare_lift)
    prior = curve.expected_levels(trees, cells)[cells.of_tree]
    calibration = _effects(curve, log_curve.raised(prior), above, cells).of_trees(cells).raised(prior + lift)
    if recalled:
        is_recalled = np.isfinite(recalled.shifts.level)
        calibration.put(is_recalled, recalled.take(is_recalled))
    fitted, variance = expected(log_curve, calibration, curve.variances)
    by_slope = fitted * np.exp(calibration.shifts.slope) * log_curve.shape
    return Prediction(
        height=BREAST_HEIGHT + fitted, deviation=np.sqrt(variance), calibration=calibration, by_slope=by_slope
    )


def _effects(curve: Curve, log_curve: LogCurve, above: np.ndarray, cells: Cells) -> Effects:
    effects, _ = calibrate(log_curve, above, cells, curve.variances, curve.species_variance(cells.species))
    return effects


def serving(curves: list[Curve], stands: np.ndarray) -> np.ndarray:
    """For each visit, the first curve that can serve it. The last curve serves all."""
    return np.argmax([curve.serves(stands) for curve in curves], axis=0)


def as_used(curves: list[Curve], trees: Trees) -> np.ndarray:
    """The stands, with columns that were made from heights left blank wherever those heights can speak for themselves.

    The paper's curves are not calibrated, and so keep theirs.
    """
    columns = [column for curve in curves if curve.variances.calibrates for column in curve.of_heights]
    return trees.without(columns, trees.has_heights()).stands if columns else trees.stands


def with_lifts(curve: AnyCurve, trees: Trees, effects: Effects | None = None) -> AnyCurve:
    """The curve, raised or lowered to be the mean of these measured trees, whose `effects` may be at hand."""
    cells = curve.cells(trees)
    log_curve = curve.log_curve(trees, cells).raised(curve.expected_levels(trees, cells)[cells.of_tree])
    above = trees.height - BREAST_HEIGHT
    variances = curve.variances
    bare = _effects(curve, log_curve, np.full(len(trees), np.nan), cells)
    effects = effects or _effects(curve, log_curve, above, cells)
    # The trees of one plot share its level, so a plot with many counts for little more than one with few.
    trees_like_a_plot = variances.of_tree(above.mean()) / above.mean() ** 2 / variances.plot[LEVEL, LEVEL]
    weight = 1 / (np.bincount(trees.visit)[trees.visit] + trees_like_a_plot)
    return replace(
        curve,
        bare_lift=lift_to_mean(log_curve, above, bare.of_trees(cells), variances, weight),
        calibrated_lift=lift_to_mean(log_curve, above, effects.of_trees(cells), variances, np.ones(len(trees))),
    )
