"""Stand columns that were made from the very heights being fitted, such as a plot's mean or top height.

Such a column tells a plot with heights nothing new, and holds each scored tree's own answer.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...fieldbook.keys import median_by
from ...fieldbook.vocabulary import roles
from ...mensuration.plots import mean_by, mean_of_largest
from ...modelling.inputs import Input
from ...tables.units import convert
from .curves import AnyCurve
from .trees import GIVEN, RANGE, SIZE, Trees

HEIGHT_ROLES = ("dominant_height", "mean_height", "site_index")
HEIGHT_UNITS = ("m", "dm", "cm", "ft")
FEWEST_HEIGHTS = 2  # to a plot. With one, the column is that tree's height over again.
SAMPLE_TREES = 20_000  # that are looked at

# A column is a statistic of the heights if it equals one but for rounding.
FEWEST_PLOTS = 3  # with different values
MOST_LEADERS = 10  # trees in a top height of a fixed count
LEADING_SHARES = (0.1, 0.2, 0.25, 1 / 3, 0.5)  # of the trees, in one of a fixed share
DECIMAL_ROUNDING = 0.051  # m: to one decimal
SOME_PLOTS = 0.5  # the share of the plots that must agree so closely
WHOLE_ROUNDING = 0.501  # of the column's own unit, where it has whole numbers
NEARLY_ALL = 0.95  # the share that must then agree

# It knows their errors too if it leaves under this share of the variance that a plot's few trees must have,
TOO_EXACT = 0.7
BY_CHANCE = 0.001  # and an F test is sure of that.
# With about one height to a plot that variance is unknown, and is assumed.
FEWEST_FREEDOM = 5
LEAST_SCATTER = 0.05  # the standard deviation of log height. Few forests have less.
ASSUMED_FREEDOM = 100


class _Residual(NamedTuple):
    variance: float
    freedom: int


def made_from_heights(measured: Trees, given: list[Input], height_unit: str) -> list[int]:
    """Those columns of `Trees.stands`, whatever their headers."""
    numbers = {GIVEN + i: each for i, each in enumerate(given) if each.kind == "number"}
    other_roles = set(roles("height_inputs")) - set(HEIGHT_ROLES)
    suspects = [column for column, each in numbers.items() if each.role not in other_roles]
    if not suspects:
        return []
    ages = [column for column, each in numbers.items() if each.role == "age" and column not in suspects]
    trees = measured.sample_visits(SAMPLE_TREES)
    statistics = np.array(list(_statistics(trees)))

    def is_made_from_them(column: int) -> bool:
        unit = numbers[column].unit or height_unit
        if unit in HEIGHT_UNITS and _is_among(trees.stands[:, column], statistics, unit):
            return True
        # A site index gives the height away only together with age.
        return _knows_errors(trees, [column]) or (bool(ages) and _knows_errors(trees, [column, *ages]))

    return [column for column in suspects if is_made_from_them(column)]


def _statistics(trees: Trees) -> Iterator[np.ndarray]:
    """What foresters make of a plot's measured heights: mean, Lorey's, median, and top heights of every kind."""
    yield mean_by(trees.visit, trees.height, trees.visits)
    yield mean_by(trees.visit, trees.height, trees.visits, trees.dbh**2)
    yield median_by(trees.visit, trees.height, trees.visits)
    count = trees.height_counts()
    leaders = [np.full(trees.visits, float(fixed)) for fixed in range(1, MOST_LEADERS + 1)]
    leaders += [np.maximum(whole(share * count), 1) for share in LEADING_SHARES for whole in (np.floor, np.ceil)]
    for size in (trees.height, trees.dbh):
        for wanted in leaders:
            yield mean_of_largest(trees.visit, trees.height, size, np.ones(len(trees)), wanted)


def _is_among(values: np.ndarray, statistics: np.ndarray, unit: str) -> bool:
    known = np.isfinite(values)
    if len(np.unique(values[known])) < FEWEST_PLOTS:
        return False
    gaps = np.abs(convert(values[known], unit, "m") - statistics[:, known])
    if (values[known] % 1).any():
        return bool((gaps <= DECIMAL_ROUNDING).mean(axis=1).max() > SOME_PLOTS)
    return bool((gaps <= convert(WHOLE_ROUNDING, unit, "m")).mean(axis=1).max() >= NEARLY_ALL)


def _knows_errors(trees: Trees, columns: list[int]) -> bool:
    """Whether the columns predict the mean height of each plot's sample better than the sample's own scatter allows.

    A stand height from anywhere else cannot. This finds heights that were read off a curve through the sample.
    """
    from scipy.special import fdtr

    log_dbh = np.log(trees.dbh)
    logs = np.column_stack([log_dbh, log_dbh**2, np.log(trees.height)])
    means = np.column_stack([mean_by(trees.visit, values, trees.visits) for values in logs.T])
    within = _residual(logs - means[trees.visit], absorbed=trees.visits)
    if within.freedom < FEWEST_FREEDOM:
        within = _Residual(LEAST_SCATTER**2, ASSUMED_FREEDOM)

    values = trees.stands[:, columns]
    sizes = trees.stands[:, SIZE : RANGE + 1]
    of_the_sample = np.column_stack([mean_by(trees.visit, log_dbh, trees.visits), np.zeros(trees.visits)])
    sizes = np.where(np.isfinite(sizes), sizes, of_the_sample)
    usable = (values > 0).all(axis=1)
    plots = np.column_stack([np.ones(usable.sum()), np.log(values[usable]), sizes[usable], means[usable]])
    between = _residual(plots * np.sqrt(trees.height_counts()[usable, None]))
    if between.freedom < 1 or not within.variance > 0:
        return False
    ratio = between.variance / within.variance
    return bool(ratio < TOO_EXACT and fdtr(between.freedom, within.freedom, ratio) < BY_CHANCE)


def _residual(table: np.ndarray, absorbed: int = 0) -> _Residual:
    """Of the last column's regression on the others, with `absorbed` means already taken out."""
    X, y = table[:, :-1], table[:, -1]
    coefficients, _, rank, _ = np.linalg.lstsq(X, y)
    residual = y - X @ coefficients
    freedom = len(table) - absorbed - int(rank)
    return _Residual(float(residual @ residual) / max(freedom, 1), freedom)


def allowing_for_own_heights(curve: AnyCurve, of_heights: list[int], trees: Trees) -> AnyCurve:
    """The curve, marked with the columns it takes that were made from these trees' heights.

    Each tree drew its plot's column toward itself, so the trees seemed closer to the curve than others will be.
    """
    taken = [column for column in curve.columns if column in of_heights]
    if not taken:
        return curve
    residual = curve.variances.residual * np.mean(_leave_one_out_factor(trees.visit) ** 2)
    return replace(curve, of_heights=taken, variances=replace(curve.variances, residual=residual))


def without_own_share(predicted: np.ndarray, observed: np.ndarray, visit: np.ndarray) -> np.ndarray:
    """Predictions as if each tree had had no part in its plot's column."""
    error = observed - predicted
    own = error - mean_by(visit, error, visit.max() + 1)[visit]
    return predicted - own * (_leave_one_out_factor(visit) - 1)


def _leave_one_out_factor(visit: np.ndarray) -> np.ndarray:
    """How many times farther a tree is from the mean of the others than from the mean of all."""
    count = np.bincount(visit)[visit]
    return count / np.maximum(count - 1, 1)
