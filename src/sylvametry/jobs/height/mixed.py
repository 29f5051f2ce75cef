"""Fit the default curve together with its plot effects.

Each step linearises the curve, integrates the plot effects out, and takes a penalised Gauss-Newton
step (Lindstrom and Bates 1990). Every penalty is learned from the data by MacKay's rule, which is
what lets a rare species borrow from the others and an idle stand column drop out.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...jit import kernel
from ...learners.forms import NotEstimable
from ...modelling.inputs import Input
from ...text import say
from ...work import monitor
from . import effects as plot
from .curves import (
    BUMPS,
    LEAST_BEND,
    SPECIES_TERMS,
    Curve,
    StandCurve,
    StandTerms,
    bend,
    cell_parameters,
    korf_shape,
    steepness,
    with_lifts,
)
from .own_heights import leaning
from .trees import GIVEN, RANGE, SIZE, Trees

STEPS, SETTLED, LONGEST_STEP = 20, 2e-3, 0.7
FEWEST_TREES, FEWEST_UNITS, UNITS_FOR_SMOOTH = 3, 3, 12
# Where the thickest or the middling trees were chosen, RANGE much resembles their own diameters. It takes this many
# plots to tell the two apart.
UNITS_FOR_RANGE = 200
# The commonest species get their own response to the stand; the next their own curve; the rest share one.
RESPONSIVE_SPECIES, DISTINCT_SPECIES = 30, 180
MOST_TREES, MOST_FOR_SPARES = 200_000, 20_000
# How many coefficients the belief in a penalty is worth. Slope and bend are held more firmly: a few heights to a plot
# say little about them, and a penalty that they set alone lets the curve swing where nothing was measured.
LEVEL_BELIEF, SHAPE_BELIEF = 0.5, 3.0
SHAPE_SHARE = 0.3  # of the level's usual variance, that slope and bend have with stand and species


class UsualCurve(NamedTuple):
    """What curves are like before any height is seen. Slopes are of log height on log diameter."""

    slope: float
    log_slope_variance: float
    bend: float
    bend_variance: float


# Within a plot, at its basal-area-weighted mean diameter, fully measured forests of China, Finland and the USA have
# slopes of 0.38 to 0.54 and bends of 0.6 to 1.1.
WITHIN_PLOTS = UsualCurve(slope=0.42, log_slope_variance=0.02, bend=0.7, bend_variance=0.2)
# Trees of one size show little of the curve, and mostly by differences between plots, which mislead.
FROM_ONE_SIZE = WITHIN_PLOTS._replace(log_slope_variance=0.01, bend_variance=0.05)
ACROSS_PLOTS = UsualCurve(slope=0.6, log_slope_variance=0.5, bend=0.6, bend_variance=0.5)
LEVEL_WITH_SIZE, SLOPE_WITH_SIZE = 0.8, -0.3  # In the same forests, a thicker stand has a higher and flatter curve.


@dataclass(frozen=True, kw_only=True)
class Design:
    """What the default curve may draw on."""

    given: list[Input]  # stand columns
    of_heights: list[int]  # those that were made from the measured heights, as columns of `Trees.stands`
    species: int
    plots: bool
    one_size: bool  # whether the trees with heights are of much the same size within their plots
    stand_size: float  # SIZE, of all the table's trees as one stand


def fit_default(trees: Trees, design: Design, serve: np.ndarray | None) -> list[Curve]:
    """The richest curve that the stands allow, then plainer ones for stands that lack something.

    With `serve`, only the curves that those stands need are fitted.
    """
    if len(trees.dbh) < FEWEST_TREES:
        raise NotEstimable(say("needs at least {count} rows", count=FEWEST_TREES))
    numbers = tuple(GIVEN + i for i, each in enumerate(design.given) if each.kind == "number")
    independent = tuple(column for column in numbers if column not in design.of_heights)
    classes = {GIVEN + i: len(each.classes) for i, each in enumerate(design.given) if each.kind == "class"}
    omits_range = design.one_size and len(trees.stands) < UNITS_FOR_RANGE
    sizes = () if not design.plots else (SIZE,) if omits_range else (SIZE, RANGE)
    curves: list[Curve] = []
    for columns in dict.fromkeys([sizes + numbers, sizes + independent, sizes, numbers, independent, ()]):
        able = np.isfinite(trees.stands[:, columns]).all(axis=1)
        if columns and able.sum() < max(FEWEST_UNITS, len(able) / 4):
            continue
        if serve is not None:
            served = np.isfinite(serve[:, columns]).all(axis=1)
            serve = serve[~served]
            if not served.any():
                continue
        is_spare = any(not curve.of_heights for curve in curves)
        part = trees.take(np.flatnonzero(able[trees.unit])).sample(MOST_FOR_SPARES if is_spare else MOST_TREES)
        curve = _fit(part, _stand_terms(part.stands, list(columns), classes), design, is_spare)
        curve = with_lifts(curve, part.sample(MOST_FOR_SPARES))
        curves.append(leaning(curve, design.of_heights, part))
    return curves


def _stand_terms(stands: np.ndarray, numbers: list[int], classes: dict[int, int]) -> StandTerms:
    values = stands[:, numbers]
    low, high = values.min(axis=0), values.max(axis=0)
    logged = [bool(column >= GIVEN and least > 0) for column, least in zip(numbers, low, strict=True)]
    smooth = len(stands) >= UNITS_FOR_SMOOTH and bool(numbers)
    terms = StandTerms(numbers, logged, low, high, low, high, smooth, list(classes), list(classes.values()))
    values = terms.held(stands)
    # The floor keeps plots that are nearly alike from passing noise off as a trend.
    floor = np.where([log or column < GIVEN for log, column in zip(logged, numbers, strict=True)], 0.03, 1e-9)
    return replace(terms, centre=values.mean(axis=0), scale=np.maximum(values.std(axis=0), floor))


class _Layout:
    """Where each coefficient sits in one vector, and which penalty it shares."""

    def __init__(self, stand: StandTerms, terms: int, counts: np.ndarray, curve: UsualCurve) -> None:
        linear, self.terms = 1 + len(stand.numbers), terms
        self.first = min(SPECIES_TERMS, linear)
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        self.width = np.where(rank < RESPONSIVE_SPECIES, self.first, rank < DISTINCT_SPECIES) * (counts > 0)
        self.width *= (counts > 0).sum() > 1
        self.offset = 3 * (terms + np.cumsum(self.width) - self.width)
        self.used = np.broadcast_to(np.arange(self.first) < self.width[:, None, None], (len(counts), 3, self.first))
        smooth = [linear] * (stand.smooth * (len(BUMPS) * (linear - 1) + (linear > 2)))
        kinds = np.concatenate(
            [
                np.arange(linear),
                smooth,
                np.repeat(np.arange(len(stand.classes)), stand.class_counts) + linear + 1,
            ]
        )
        span = int(kinds.max()) + 1 + self.first
        shared = np.arange(3)[:, None] * span + kinds
        own = np.broadcast_to(np.arange(1, 4)[:, None] * span - self.first + np.arange(self.first), self.used.shape)
        self.penalty = np.append(shared, own[self.used]).astype(int)
        self.free = self.penalty % span == 0
        self.usual = np.full(len(self.penalty), 0.01)
        self.usual[: 3 * terms][np.tile(kinds >= linear, 3)] = 0.003
        of_shape = self.penalty >= span
        self.usual[of_shape] *= SHAPE_SHARE
        self.usual[self.free] = 4, curve.log_slope_variance, curve.bend_variance
        self.belief = np.where(of_shape, SHAPE_BELIEF, LEVEL_BELIEF)

    def split(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = np.zeros(self.used.shape)
        own[self.used] = vector[3 * self.terms :]
        return vector[: 3 * self.terms].reshape(3, -1), own


def _fit(trees: Trees, stand: StandTerms, design: Design, is_spare: bool) -> StandCurve:
    above, terms = trees.height - BREAST_HEIGHT, stand.matrix(trees.stands)
    cells = plot.cells_of(trees.unit, trees.species, len(trees.stands))
    trees_of = np.append(np.bincount(trees.species[trees.species >= 0], minlength=design.species), 0)
    has_size = stand.numbers[:1] == [SIZE]
    # With too few plots to compare, trees of one size are taken to be of one stand, and its curve has the usual shape.
    is_one_stand = design.one_size and not (has_size or is_spare)
    usual = ACROSS_PLOTS if not (has_size or is_one_stand) else FROM_ONE_SIZE if design.one_size else WITHIN_PLOTS
    layout = _Layout(stand, terms.shape[1], trees_of, usual)
    prior = np.zeros(len(layout.penalty))
    reference = design.stand_size if is_one_stand else float(np.log(trees.dbh.mean()))
    spread = plot.Spread.usual(above, design.plots)
    curve = StandCurve(spread, stand, reference, *layout.split(prior), np.zeros(len(trees_of)))
    x = np.log(trees.dbh) - curve.log_reference(trees.stands)[trees.unit]
    prior[layout.free] = np.log(above.mean()) - usual.slope * x.mean(), np.log(usual.slope), usual.bend
    if has_size:
        prior[1] = LEVEL_WITH_SIZE * stand.scale[0]
        prior[layout.terms + 1] = SLOPE_WITH_SIZE * stand.scale[0]
    beta, variance = prior.copy(), layout.usual
    shifts, before, of_tree = np.zeros((2, len(cells.unit))), np.zeros(len(x)), cells.of_tree
    starts, kept = np.searchsorted(cells.unit, np.arange(cells.units + 1)), np.ix_([0, 1, 3], [0, 1, 3])

    for step in range(STEPS):
        monitor().check()
        a, b, raw = cell_parameters(*layout.split(beta), terms, cells)
        own, c, steep = shifts[:, of_tree], bend(raw)[of_tree], steepness(b)[of_tree]
        shape = korf_shape(x, steep, c)
        fitted, tilt = plot.curve_at(a[of_tree], shape, own)
        if step > 5 and np.sqrt(np.mean((fitted - before) ** 2)) < SETTLED * above.mean():
            break
        with_c = (fitted * np.exp(own[1]) * x * (steep - c * shape) - tilt) / c
        with_c *= ((bend(raw) - LEAST_BEND) / np.sqrt(raw * raw + 0.04))[of_tree]
        error, before = above - fitted, fitted
        columns = [fitted, tilt, with_c, error + fitted * own[0] + tilt * own[1]]
        sums = plot.evidence(cells, of_tree, columns, spread.weights(fitted, error, step > plot.PLAIN_STEPS))

        effects = plot.estimate(sums[kept], cells, spread)
        net = np.ascontiguousarray((sums - sums[:, :1] * sums[:1] * effects.cell_variance).transpose(2, 0, 1))
        normal, right = np.zeros((len(beta), len(beta))), np.zeros(len(beta))
        offset, width = layout.offset[cells.species], layout.width[cells.species]
        _accumulate(net, effects.unit_covariance, starts, offset, width, terms, normal, right)
        covariance = np.linalg.inv(np.tril(normal) + np.tril(normal, -1).T + np.diag(1 / variance))
        change = covariance @ (right - (beta - prior) / variance)
        moved = cell_parameters(*layout.split(change), terms, cells)
        length = LONGEST_STEP / max(np.quantile(np.abs(moved), 0.99), LONGEST_STEP)
        beta = beta + length * change
        sums[:2, 3] -= length * np.einsum("ikc,kc->ic", sums[:2, :3], moved)

        if step >= plot.PLAIN_STEPS:
            spread = plot.relearn(spread, sums[kept], cells, of_tree, fitted, tilt, error)
            squares = np.bincount(layout.penalty, (beta - prior) ** 2)[layout.penalty]
            determined = np.bincount(layout.penalty, 1 - np.diag(covariance) / variance)[layout.penalty]
            learned = (squares + layout.belief * layout.usual) / (determined + layout.belief)
            variance = np.where(layout.free, variance, learned)
        shifts += (plot.estimate(sums[kept], cells, spread).shifts(cells) - shifts) * (0.8 if step > 1 else 1)

    # A species with no curve of its own is as doubtful as species are varied; a known one, as its few trees leave it.
    varied = variance[3 * layout.terms] if layout.width.any() else 0.01
    doubt = np.where((layout.width > 0) | (trees_of == len(x)), 1 / (1 / varied + trees_of / 0.03), varied)
    return StandCurve(spread, stand, reference, *layout.split(beta), doubt * design.plots)


@kernel
def _accumulate(
    sums: np.ndarray,
    covariance: np.ndarray,
    starts: np.ndarray,
    offset: np.ndarray,
    width: np.ndarray,
    terms: np.ndarray,
    normal: np.ndarray,
    right: np.ndarray,
) -> None:
    """Add each unit to the normal equations' lower triangle, with its own effects integrated out.

    Block 0 of a unit is the shared coefficients, which all its cells inform; block t is its t-th species.
    """
    total = np.zeros((4, 4))
    for unit in range(len(terms)):
        first, cells, x = starts[unit] - 1, starts[unit + 1] - starts[unit], terms[unit]
        for k in range(4):
            for m in range(4):
                total[k, m] = 0.0
                for t in range(1, cells + 1):
                    total[k, m] += sums[first + t, k, m]
        for t in range(cells + 1):
            one, rows, top = (sums[first + t], width[first + t], offset[first + t]) if t else (total, len(x), 0)
            for u in range(cells + 1):
                other, columns, left = (
                    (sums[first + u], width[first + u], offset[first + u]) if u else (total, len(x), 0)
                )
                if left > top:
                    continue
                for k in range(3):
                    p = one[k, 0] * covariance[0, unit] + one[k, 1] * covariance[1, unit]
                    q = one[k, 0] * covariance[1, unit] + one[k, 1] * covariance[2, unit]
                    for m in range(4):
                        value = (one[k, m] if u == 0 or u == t else 0.0) - p * other[0, m] - q * other[1, m]
                        for i in range(rows):
                            weight = value * x[i]
                            if m == 3 and u == 0:
                                right[top + k * rows + i] += weight
                            elif m < 3 and (u != t or m <= k):
                                line = normal[top + k * rows + i, left + m * columns :]
                                for j in range(columns):
                                    line[j] += weight * x[j]
