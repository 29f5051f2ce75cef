"""Stand columns that were made from the very heights being fitted, such as a plot's mean or top height.

Such a column tells a plot with heights nothing new, and holds each scored tree's own answer.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...fieldbook.keys import median_by
from ...fieldbook.vocabulary import roles
from ...modelling.inputs import Input
from ...tables.units import convert
from .curves import AnyCurve
from .trees import GIVEN, RANGE, SIZE, Trees, leading_mean, mean_by

MOST_TREES = 20_000  # that are looked at
FEWEST_PLOTS = 3
MOST_LEADERS = 10  # trees in a top height of a fixed count
LEADING_SHARES = (0.1, 0.2, 0.25, 1 / 3, 0.5)
# A column is a statistic of the heights if half the plots have it to within these bounds: the rounding to one
# decimal, in metres; or else its own rounding, if that is coarser, in nearly all plots.
ROUNDING, SOME_PLOTS, NEARLY_ALL = 0.051, 0.5, 0.95
# It knows their errors too if it leaves under this share of the scatter that a plot's few trees must have.
TOO_EXACT, BY_CHANCE = 0.7, 0.001
# With one height to a plot that scatter is unknown. Few forests have less than this, on a log scale.
LEAST_SCATTER, FEWEST_FREEDOM, ASSUMED_FREEDOM = 0.05, 5, 100
HEIGHT_ROLES = ("dominant_height", "mean_height", "site_index")
FEWEST_HEIGHTS = 2  # to a plot. With one, the column is that tree's height over again.


def made_from_heights(measured: Trees, given: list[Input], height_unit: str) -> list[int]:
    """Those columns of `Trees.stands`, whatever their headers."""
    columns = [GIVEN + i for i, each in enumerate(given) if each.kind == "number"]
    others = set(roles("height_inputs")) - set(HEIGHT_ROLES)
    suspects = [column for column in columns if given[column - GIVEN].role not in others]
    if not suspects:
        return []
    trees = measured.sample_units(MOST_TREES)
    statistics = np.array(list(_statistics(trees)))
    found = []
    for column in suspects:
        unit = given[column - GIVEN].unit or height_unit
        if unit in ("m", "dm", "cm", "ft") and _is_among(trees.stands[:, column], statistics, unit):
            found.append(column)
    for column in [column for column in suspects if column not in found]:
        # A site index gives the height away only together with age.
        company = [each for each in columns if each not in suspects and given[each - GIVEN].role == "age"]
        if _knows_errors(trees, [column]) or (company and _knows_errors(trees, [column, *company])):
            found.append(column)
    return sorted(found)


def _statistics(trees: Trees) -> Iterator[np.ndarray]:
    """What foresters make of a plot's measured heights: mean, Lorey's, median, and top heights of every kind."""
    unit, units, height = trees.unit, len(trees.stands), trees.height
    count, ones = np.bincount(unit, minlength=units), np.ones(len(unit))
    yield mean_by(unit, height, units)
    yield mean_by(unit, height, units, trees.dbh**2)
    yield median_by(unit, height, units)
    leaders = [np.full(units, float(k)) for k in range(1, MOST_LEADERS + 1)]
    leaders += [np.maximum(whole(share * count), 1) for share in LEADING_SHARES for whole in (np.floor, np.ceil)]
    for size in (height, trees.dbh):
        for wanted in leaders:
            yield leading_mean(height, size, unit, ones, wanted)


def _is_among(values: np.ndarray, statistics: np.ndarray, unit: str) -> bool:
    known = np.isfinite(values)
    if len(np.unique(values[known])) < FEWEST_PLOTS:
        return False
    gaps = np.abs(convert(values[known], unit, "m") - statistics[:, known])
    if (values[known] % 1).any():
        return bool((gaps <= ROUNDING).mean(axis=1).max() > SOME_PLOTS)
    half = float(convert(np.array(0.501), unit, "m"))
    return bool((gaps <= half).mean(axis=1).max() >= NEARLY_ALL)


def _knows_errors(trees: Trees, columns: list[int]) -> bool:
    """Whether the columns predict the mean height of each plot's sample better than the sample's own scatter allows.

    A stand height from anywhere else cannot. This finds heights that were read off a curve through the sample.
    """
    from scipy.special import fdtr

    unit, units = trees.unit, len(trees.stands)
    count = np.bincount(unit, minlength=units)
    logs = np.column_stack([np.log(trees.dbh), np.log(trees.dbh) ** 2, np.log(trees.height)])
    means = np.column_stack([mean_by(unit, values, units) for values in logs.T])
    within, within_freedom = _unexplained(logs - means[unit], absorbed=units)
    if within_freedom < FEWEST_FREEDOM:
        within, within_freedom = LEAST_SCATTER**2, ASSUMED_FREEDOM

    values = trees.stands[:, columns]
    usable = (values > 0).all(axis=1)
    sizes = trees.stands[usable, SIZE : RANGE + 1]
    sizes = np.where(np.isfinite(sizes), sizes, np.column_stack([means[usable, 0], np.zeros(len(sizes))]))
    plots = np.column_stack([np.ones(len(sizes)), np.log(values[usable]), sizes, means[usable]])
    between, freedom = _unexplained(plots * np.sqrt(count[usable, None]))
    if freedom < 1 or not within > 0:
        return False
    return bool(between < TOO_EXACT * within and fdtr(freedom, within_freedom, between / within) < BY_CHANCE)


def _unexplained(table: np.ndarray, absorbed: int = 0) -> tuple[float, int]:
    """The residual variance of the last column on the others, and its degrees of freedom."""
    coefficients, _, rank, _ = np.linalg.lstsq(table[:, :-1], table[:, -1])
    residual = table[:, -1] - table[:, :-1] @ coefficients
    freedom = len(table) - absorbed - int(rank)
    return float(residual @ residual) / max(freedom, 1), freedom


def leaning(curve: AnyCurve, of_heights: list[int], trees: Trees) -> AnyCurve:
    """The curve, marked with the columns it takes that were made from these trees' heights.

    Each tree drew its plot's column toward itself, so the trees seemed closer to the curve than others will be.
    """
    taken = [column for column in curve.columns if column in of_heights]
    if not taken:
        return curve
    spread = replace(curve.spread, tree=curve.spread.tree * np.mean(_own_share_removed(trees.unit) ** 2))
    return replace(curve, of_heights=taken, spread=spread)


def without_own_share(predicted: np.ndarray, observed: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Predictions as if each tree had had no part in its plot's column."""
    error = observed - predicted
    own = error - mean_by(unit, error, unit.max() + 1)[unit]
    return predicted - own * (_own_share_removed(unit) - 1)


def _own_share_removed(unit: np.ndarray) -> np.ndarray:
    """How many times farther a tree is from the mean of the others than from the mean of all."""
    count = np.bincount(unit)[unit]
    return count / np.maximum(count - 1, 1)
