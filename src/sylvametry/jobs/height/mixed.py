"""Fit the default curve together with its plot effects.

Each step linearises the curve, integrates the plot effects out, and takes a penalised Gauss-Newton
step (Lindstrom and Bates 1990). Every penalty is learned from the data by MacKay's rule, which is
what lets a rare species borrow from the others and an idle stand column drop out.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import NotEstimable
from ...modelling.inputs import Input
from ...text import say
from ...work import monitor
from . import effects, priors
from ._normal_equations import accumulate
from .composition_fit import with_composition
from .curves import (
    SIZE_TERM,
    Curve,
    StandCurve,
    StandTerms,
    bend_derivative,
    bend_of,
    cell_parameters,
    cell_values,
    korf_shape,
    slope_of,
)
from .effects import LEVEL, RESIDUAL, SLOPE, Cells, Linearised, LogCurve, Shifts, Variances
from .own_heights import allowing_for_own_heights
from .prediction import with_lifts
from .scatter import Scatter
from .trees import GIVEN, RANGE, SIZE, Trees

FEWEST_STEPS = 6  # so that the variances, which are learned from the third on, have moved
MOST_STEPS = 20
SETTLED = 2e-3  # the change in the fitted heights, as a share of their mean, at which the steps end
LONGEST_STEP = 0.7  # in a parameter: about a doubling of the height or of the slope
STEP_QUANTILE = 0.99  # of the cells' changes, which is held to that; a few odd cells do not slow the rest
DAMPING = 0.8  # of the effects' change in each step after the plain ones

FEWEST_TREES = 3
FEWEST_VISITS = 3  # that have a set of stand columns, for a curve to take them
LEAST_VISIT_SHARE = 0.25
VISITS_FOR_SMOOTH = 12
# Where the thickest or the middling trees were chosen, RANGE much resembles their own diameters. It takes this many
# plots to tell the two apart.
VISITS_FOR_RANGE = 200
# Floors for the scale of a stand number. They keep plots that are nearly alike from passing noise off as a trend.
LEAST_LOG_SCALE = 0.03
LEAST_SCALE = 1e-9
TREE_LOG_VARIANCE = 0.03  # of one tree's log height, taken as what it tells of its species' level
# The samples, which bound the time.
TREES_FOR_CURVE = 200_000
TREES_FOR_FALLBACK = 20_000
TREES_FOR_LIFTS = 20_000


@dataclass(frozen=True, kw_only=True)
class Design:
    """What the default curve may draw on."""

    given: list[Input]  # stand columns
    of_heights: list[int]  # those that were made from the measured heights, as columns of `Trees.stands`
    species: int
    common_species: np.ndarray  # those of `Trees.mix`
    plots: bool
    one_size: bool  # whether the trees with heights are of much the same size within their plots
    stand_size: float  # SIZE, of all the table's trees as one stand


def fit_default(trees: Trees, design: Design, to_serve: np.ndarray | None) -> list[Curve]:
    """The richest curve that the stands allow, then plainer ones as fallbacks for stands that lack something.

    Given stands `to_serve`, only the curves that those need are fitted.
    """
    if len(trees) < FEWEST_TREES:
        raise NotEstimable(say("needs at least {count} rows", count=FEWEST_TREES))
    classes = {GIVEN + i: len(each.classes) for i, each in enumerate(design.given) if each.kind == "class"}
    curves: list[Curve] = []
    for columns in _column_sets(design, trees.visits):
        has_all = np.isfinite(trees.stands[:, columns]).all(axis=1)
        if columns and has_all.sum() < max(FEWEST_VISITS, LEAST_VISIT_SHARE * trees.visits):
            continue
        if to_serve is not None:
            served = np.isfinite(to_serve[:, columns]).all(axis=1)
            to_serve = to_serve[~served]
            if not served.any():
                continue
        is_fallback = any(not curve.of_heights for curve in curves)
        part = trees.take(np.flatnonzero(has_all[trees.visit]))
        part = part.sample(TREES_FOR_FALLBACK if is_fallback else TREES_FOR_CURVE)
        curve = _fit(_Problem.of(part, _stand_terms(part.stands, list(columns), classes), design, is_fallback))
        if not is_fallback:
            curve = with_composition(curve, part, design.common_species)
        curve = with_lifts(curve, part.sample(TREES_FOR_LIFTS))
        curves.append(allowing_for_own_heights(curve, design.of_heights, part))
    return curves


def _column_sets(design: Design, visits: int) -> list[tuple[int, ...]]:
    """The numbers of `Trees.stands` that each curve takes, from the most to none."""
    numbers = tuple(GIVEN + i for i, each in enumerate(design.given) if each.kind == "number")
    independent = tuple(column for column in numbers if column not in design.of_heights)
    sizes: tuple[int, ...] = ()
    if design.plots:
        sizes = (SIZE,) if design.one_size and visits < VISITS_FOR_RANGE else (SIZE, RANGE)
    return list(dict.fromkeys([sizes + numbers, sizes + independent, sizes, numbers, independent, ()]))


def _stand_terms(stands: np.ndarray, numbers: list[int], classes: dict[int, int]) -> StandTerms:
    low = stands[:, numbers].min(axis=0)
    logged = [bool(column >= GIVEN and least > 0) for column, least in zip(numbers, low, strict=True)]
    unscaled = StandTerms(
        numbers=numbers,
        logged=logged,
        low=low,
        high=stands[:, numbers].max(axis=0),
        centre=np.zeros(len(numbers)),
        scale=np.ones(len(numbers)),
        smooth=len(stands) >= VISITS_FOR_SMOOTH and bool(numbers),
        classes=list(classes),
        class_counts=list(classes.values()),
    )
    values = unscaled.held(stands)
    is_a_log = [is_logged or column < GIVEN for is_logged, column in zip(logged, numbers, strict=True)]
    floor = np.where(is_a_log, LEAST_LOG_SCALE, LEAST_SCALE)
    return replace(unscaled, centre=values.mean(axis=0), scale=np.maximum(values.std(axis=0), floor))


@dataclass(frozen=True, kw_only=True)
class _Problem:
    """What stays the same through the steps of one fit."""

    above: np.ndarray
    x: np.ndarray  # log(d / d₀)
    reference: float  # log d₀, where the stand does not give it
    cells: Cells
    terms: np.ndarray  # of each visit
    species_counts: np.ndarray  # the last is for an unknown species
    layout: priors.Layout
    prior_mean: np.ndarray
    plots: bool
    one_size: bool

    @classmethod
    def of(cls, trees: Trees, stand: StandTerms, design: Design, is_fallback: bool) -> "_Problem":
        # With too few plots to compare, trees of one size are taken as one stand, whose curve has the usual shape.
        is_one_stand = design.one_size and not (stand.has_size or is_fallback)
        usual = priors.ACROSS_PLOTS
        if stand.has_size or is_one_stand:
            usual = priors.FROM_ONE_SIZE if design.one_size else priors.WITHIN_PLOTS
        reference = design.stand_size if is_one_stand else float(np.log(trees.dbh.mean()))
        above = trees.height - BREAST_HEIGHT
        x = np.log(trees.dbh) - stand.log_reference(trees.stands, reference)[trees.visit]
        species_counts = np.append(np.bincount(trees.species[trees.species >= 0], minlength=design.species), 0)
        layout = priors.Layout(stand, species_counts, usual)
        return cls(
            above=above,
            x=x,
            reference=reference,
            cells=effects.cells_of(trees.visit, trees.species, trees.visits),
            terms=stand.matrix(trees.stands),
            species_counts=species_counts,
            layout=layout,
            prior_mean=layout.prior_mean(above, x),
            plots=design.plots,
            one_size=design.one_size,
        )


@dataclass(frozen=True, kw_only=True)
class _Step:
    coefficients: np.ndarray
    error_variance: np.ndarray  # of each
    sums: np.ndarray  # the cross products, with the residuals that the step leaves


def _fit(problem: _Problem) -> StandCurve:
    cells = problem.cells
    layout = problem.layout
    coefficients = problem.prior_mean
    prior_variance = layout.usual_variance
    variances = Variances.usual(problem.above, problem.plots)
    shifts = Shifts.none(len(cells.visit))
    scatter = Scatter.even(len(problem.species_counts) - 1)
    learns_scatter = layout.stand.has_size and not problem.one_size  # One size tells nothing of the others' scatter.
    species = cells.species[cells.of_tree]
    fitted = np.zeros(len(problem.above))
    for count in range(MOST_STEPS):
        monitor().check()
        at, by_bend = _linearise(problem, coefficients, shifts, scatter.factors(problem.x, species))
        if count >= FEWEST_STEPS and np.sqrt(np.mean((at.fitted - fitted) ** 2)) < SETTLED * problem.above.mean():
            break
        fitted = at.fitted
        weight = variances.weights(at, robust=count > effects.PLAIN_STEPS)
        sums = effects.cross_products(cells, [at.fitted, at.by_slope, by_bend, at.working_residual], weight)
        step = _gauss_newton(problem, coefficients, prior_variance, sums, variances)
        coefficients = step.coefficients
        is_plain = count < effects.PLAIN_STEPS
        if not is_plain:
            variances, ratio = effects.relearn(variances, step.sums, cells, at)
            prior_variance = layout.relearn(prior_variance, coefficients - problem.prior_mean, step.error_variance)
        estimated = effects.estimate(step.sums, cells, variances)
        shifts = shifts.toward(estimated.shifts(cells), 1 if is_plain else DAMPING)
        if learns_scatter and not is_plain:
            sizes = problem.terms[:, SIZE_TERM]
            scatter = scatter.relearned(ratio, problem.x, species)
            scatter = scatter.relearned_by_stand(estimated, variances.plot[LEVEL, LEVEL], sizes)
            cells = cells._replace(spread=scatter.of_visits(sizes))
            problem = replace(problem, cells=cells)
    shared, own = layout.split(coefficients)
    return StandCurve(
        variances=variances,
        stand=layout.stand,
        reference=problem.reference,
        shared=shared,
        own=own,
        level_variances=_level_variances(problem, prior_variance),
        scatter=scatter if learns_scatter else None,
    )


def _linearise(
    problem: _Problem, coefficients: np.ndarray, shifts: Shifts, scatter: np.ndarray
) -> tuple[Linearised, np.ndarray]:
    """The curve about these estimates, and each height's derivative by its raw bend."""
    of_tree = problem.cells.of_tree
    korf = cell_parameters(*problem.layout.split(coefficients), problem.terms, problem.cells)
    slope = slope_of(korf.log_slope)[of_tree]
    bend = bend_of(korf.raw_bend)[of_tree]
    shape = korf_shape(problem.x, slope, bend)
    own = shifts.take(of_tree)
    at = Linearised.about(LogCurve(level=korf.level[of_tree], shape=shape, scatter=scatter), own, problem.above)
    by_bend = (at.fitted * np.exp(own.slope) * problem.x * (slope - bend * shape) - at.by_slope) / bend
    return at, by_bend * bend_derivative(korf.raw_bend)[of_tree]


def _gauss_newton(
    problem: _Problem, coefficients: np.ndarray, prior_variance: np.ndarray, sums: np.ndarray, variances: Variances
) -> _Step:
    normal, right = _normal_equations(problem, sums, variances)
    covariance = np.linalg.inv(normal + np.diag(1 / prior_variance))
    change = covariance @ (right - (coefficients - problem.prior_mean) / prior_variance)
    cell_change = cell_values(*problem.layout.split(change), problem.terms, problem.cells)
    length = LONGEST_STEP / max(np.quantile(np.abs(cell_change), STEP_QUANTILE), LONGEST_STEP)
    of_effects = slice(LEVEL, SLOPE + 1)
    left = sums.copy()
    left[of_effects, RESIDUAL] -= length * np.einsum("ikc,kc->ic", sums[of_effects, :RESIDUAL], cell_change)
    return _Step(coefficients=coefficients + length * change, error_variance=np.diag(covariance), sums=left)


def _normal_equations(problem: _Problem, sums: np.ndarray, variances: Variances) -> tuple[np.ndarray, np.ndarray]:
    """Their matrix and right side, before any penalty."""
    cells = problem.cells
    estimated = effects.estimate(sums, cells, variances)
    net_of_cells = sums - sums[:, [LEVEL]] * sums[[LEVEL]] * estimated.cell_variance
    size = len(problem.prior_mean)
    normal = np.zeros((size, size))
    right = np.zeros(size)
    accumulate(
        np.ascontiguousarray(net_of_cells.transpose(2, 0, 1)),
        np.array(estimated.visit_covariance),
        np.searchsorted(cells.visit, np.arange(cells.visits + 1)),
        problem.layout.offset[cells.species],
        problem.layout.width[cells.species],
        np.ascontiguousarray(problem.terms),
        normal,
        right,
    )
    return np.tril(normal) + np.tril(normal, -1).T, right


def _level_variances(problem: _Problem, prior_variance: np.ndarray) -> np.ndarray:
    """A species with no curve of its own is as uncertain as species are varied; a known one, as its trees leave it."""
    counts = problem.species_counts
    if not problem.plots:
        return np.zeros(len(counts))
    between = problem.layout.between_species(prior_variance)
    has_curve = (problem.layout.width > 0) | (counts == len(problem.above))
    return np.where(has_curve, 1 / (1 / between + counts / TREE_LOG_VARIANCE), between)
