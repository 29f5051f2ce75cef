"""Random effects of plots, and of species within a plot, estimated from the heights measured there.

A *cell* is one species at one visit to a plot. A visit shifts its curve's level and slope; a cell shifts the level
again. The estimates are best linear unbiased predictions. `above` is always a height above breast height, in metres.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ...saved import KEY, Saved, require

T_FREEDOM = 10  # Errors follow Student's t with these degrees of freedom, so that one typo cannot bend a curve.
STEPS = 7  # of Gauss-Newton, for a plot's effects
LEARNING_STEPS = 5  # more, where their variances are estimated too
PLAIN_STEPS = 2  # by plain least squares, since far from the solution every tree looks like an outlier
EM_ROUNDS = 3  # for the variances, in each step
LARGEST_SHIFT = 1.5  # on the log scale: a factor of 4.5
LARGEST_LOG_HEIGHT = 6  # 400 m: beyond any tree, and far short of an overflow
FAR = 5  # standard deviations from the curve at which a measured height is queried

# The prior: what the variances are like before any plot is seen, and how much that counts.
USUAL_PLOT_COVARIANCE = np.diag([0.015, 0.04])
USUAL_CELL_VARIANCE = 0.002
USUAL_RESIDUAL_SHARE = 0.02  # a tree's variance over its squared height: a scatter of 14%
PRIOR_PLOTS = 2
POWER_DAMPING = 3  # added to the sum of squares that divides the power's step, for trees of much the same height
LARGEST_POWER = 2  # a constant coefficient of variation
LEAST_SQUARE = 1e-6  # m², so that an exact fit still has a variance
NIL = 1e-12  # scales the variances of a curve that has no plot effects

# The first variables of `cross_products` are the height's derivatives by these effects. The last is the residual.
LEVEL = 0
SLOPE = 1
RESIDUAL = -1


class Cells(NamedTuple):
    of_tree: np.ndarray
    visit: np.ndarray  # of each cell, ascending
    species: np.ndarray  # of each cell; -1 where the model does not know it
    visits: int
    spread: np.ndarray  # of each visit: the factor by which the variances of its levels differ from the usual


def cells_of(visit: np.ndarray, species: np.ndarray, visits: int) -> Cells:
    span = int(species.max(initial=0)) + 2
    keys, of_tree = np.unique(visit * span + species + 1, return_inverse=True)
    return Cells(of_tree=of_tree, visit=keys // span, species=keys % span - 1, visits=visits, spread=np.ones(visits))


@dataclass(frozen=True, kw_only=True)
class Variances(Saved, tag="Spread"):
    """The variance components: how far plots, species within a plot and single trees stray from the curve."""

    plot: np.ndarray  # covariance of level and slope
    cell: float  # variance of level
    residual: float = field(metadata={KEY: "tree"})  # A usual tree's variance is residual · (above + 1)^power.
    power: float

    def __post_init__(self) -> None:
        require(self.plot.shape == (2, 2) and np.linalg.det(self.plot) > 0 and self.cell > 0 and self.residual > 0)

    @classmethod
    def usual(cls, above: np.ndarray, plots: bool) -> "Variances":
        """Starting values. Without `plots`, the effects are nil."""
        scale = 1.0 if plots else NIL
        return cls(
            plot=scale * USUAL_PLOT_COVARIANCE,
            cell=scale * USUAL_CELL_VARIANCE,
            residual=float(USUAL_RESIDUAL_SHARE * np.mean(above + 1)),
            power=1.0,
        )

    @property
    def calibrates(self) -> bool:
        return self.cell > NIL

    def of_tree(self, above: np.ndarray) -> np.ndarray:
        return self.residual * (above + 1) ** self.power

    def weights(self, at: "Linearised", robust: bool) -> np.ndarray:
        variance = self.of_tree(at.fitted) * at.scatter
        if not robust:
            return 1 / variance
        return (T_FREEDOM + 1) / (T_FREEDOM * variance + at.residual * at.residual)


class Shifts(NamedTuple):
    """Of a curve's log height, and of the log of its slope."""

    level: np.ndarray
    slope: np.ndarray

    @classmethod
    def none(cls, count: int) -> "Shifts":
        return cls(level=np.zeros(count), slope=np.zeros(count))

    def take(self, places: np.ndarray) -> "Shifts":
        return Shifts(level=self.level[places], slope=self.slope[places])

    def toward(self, goal: "Shifts", share: float) -> "Shifts":
        return Shifts(
            level=self.level + (goal.level - self.level) * share,
            slope=self.slope + (goal.slope - self.slope) * share,
        )


class Covariance(NamedTuple):
    """Of the errors of estimated `Shifts`."""

    level: np.ndarray
    cross: np.ndarray
    slope: np.ndarray

    def take(self, places: np.ndarray) -> "Covariance":
        return Covariance(level=self.level[places], cross=self.cross[places], slope=self.slope[places])

    def of_sum(self, by_level: np.ndarray, by_slope: np.ndarray) -> np.ndarray:
        """The variance of by_level · level + by_slope · slope."""
        return (
            self.level * by_level * by_level + 2 * self.cross * by_level * by_slope + self.slope * by_slope * by_slope
        )


CALIBRATION_PARTS = len(Shifts._fields) + len(Covariance._fields)


class Calibration(NamedTuple):
    """What a plot's heights say about each of its trees or cells."""

    shifts: Shifts
    covariance: Covariance

    @classmethod
    def unknown(cls, count: int) -> "Calibration":
        return cls.from_array(np.full((CALIBRATION_PARTS, count), np.nan))

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Calibration":
        level, slope, *covariance = array
        return cls(Shifts(level, slope), Covariance(*covariance))

    @property
    def parts(self) -> list[np.ndarray]:
        return [*self.shifts, *self.covariance]

    def take(self, places: np.ndarray) -> "Calibration":
        return Calibration(self.shifts.take(places), self.covariance.take(places))

    def put(self, places: np.ndarray, values: "Calibration") -> None:
        for own, new in zip(self.parts, values.parts, strict=True):
            own[places] = new

    def raised(self, lift: np.ndarray) -> "Calibration":
        return self._replace(shifts=self.shifts._replace(level=self.shifts.level + lift))


@dataclass(frozen=True, kw_only=True)
class Effects:
    visit: Shifts
    visit_covariance: Covariance
    cell: np.ndarray
    cell_variance: np.ndarray  # given its visit's effects
    coupling: Shifts  # how far a cell's estimate falls as each of its visit's effects rises

    def shifts(self, cells: Cells) -> Shifts:
        """Each cell's whole shifts: its visit's and its own."""
        visit = self.visit.take(cells.visit)
        return Shifts(
            level=(visit.level + self.cell).clip(-LARGEST_SHIFT, LARGEST_SHIFT),
            slope=visit.slope.clip(-LARGEST_SHIFT, LARGEST_SHIFT),
        )

    def covariance(self, cells: Cells) -> Covariance:
        """Of those shifts. The error of a cell's level is p and q times its visit's errors, plus its own."""
        visit = self.visit_covariance.take(cells.visit)
        p = 1 - self.coupling.level
        q = -self.coupling.slope
        return Covariance(
            level=p * p * visit.level + 2 * p * q * visit.cross + q * q * visit.slope + self.cell_variance,
            cross=p * visit.cross + q * visit.slope,
            slope=visit.slope,
        )

    def cell_error_variance(self, cells: Cells) -> np.ndarray:
        """Of each cell's own effect, with its visit's effects unknown."""
        visit = self.visit_covariance.take(cells.visit)
        p, q = self.coupling
        return self.cell_variance + p * p * visit.level + 2 * p * q * visit.cross + q * q * visit.slope

    def of_trees(self, cells: Cells) -> Calibration:
        return Calibration(self.shifts(cells), self.covariance(cells)).take(cells.of_tree)


class LogCurve(NamedTuple):
    """Each tree's log height above breast height before any shift, as the sum of two parts."""

    level: np.ndarray  # at the curve's reference diameter
    shape: np.ndarray  # the rise from there to the tree's own
    scatter: Any = 1.0  # the factor by which each tree's variance differs from the usual for its height

    def raised(self, lift: np.ndarray) -> "LogCurve":
        return self._replace(level=self.level + lift)

    def at(self, shifts: Shifts) -> tuple[np.ndarray, np.ndarray]:
        """Height above breast height, exp(level + u + exp(w)·shape), and its derivative by the slope's shift w.

        Whatever the shifts u and w, it is positive, and rises wherever `shape` does.
        """
        shape = np.exp(shifts.slope) * self.shape
        above = np.exp(np.minimum(self.level + shifts.level + shape, LARGEST_LOG_HEIGHT))
        return above, above * shape


@dataclass(frozen=True, kw_only=True)
class Linearised:
    """Measured trees against their curve, about the present estimates of the shifts."""

    fitted: np.ndarray  # which is also its own derivative by the level
    by_slope: np.ndarray
    residual: np.ndarray
    working_residual: np.ndarray  # what it would be with no shifts, were the curve linear in them
    scatter: Any

    @classmethod
    def about(cls, curve: LogCurve, shifts: Shifts, above: np.ndarray) -> "Linearised":
        fitted, by_slope = curve.at(shifts)
        residual = above - fitted
        working = residual + fitted * shifts.level + by_slope * shifts.slope
        return cls(fitted=fitted, by_slope=by_slope, residual=residual, working_residual=working, scatter=curve.scatter)


def cross_products(cells: Cells, variables: list[np.ndarray], weight: np.ndarray) -> np.ndarray:
    """Weighted sums of products of the trees' `variables` in each cell: variables by variables by cells."""
    sums = np.empty((len(variables), len(variables), len(cells.visit)))
    for i, first in enumerate(variables):
        weighted = first * weight
        for j in range(i + 1):
            sums[i, j] = sums[j, i] = np.bincount(cells.of_tree, weighted * variables[j], len(cells.visit))
    return sums


def estimate(
    sums: np.ndarray, cells: Cells, variances: Variances, species_variance: np.ndarray | float = 0.0
) -> Effects:
    """Solve the mixed-model equations from the `cross_products`, absorbing each cell's effect into its visit's.

    `species_variance` is that of each cell's species curve itself, which a rare species adds to its cell.
    """
    cell_variance = 1 / (sums[LEVEL, LEVEL] + 1 / (variances.cell * cells.spread[cells.visit] + species_variance))
    coupling = sums[LEVEL] * cell_variance

    def absorbed(i: int, j: int) -> np.ndarray:
        return np.bincount(cells.visit, sums[i, j] - sums[LEVEL, i] * coupling[j], cells.visits)

    prior = np.linalg.inv(variances.plot)
    level_precision = absorbed(LEVEL, LEVEL) + prior[LEVEL, LEVEL] / cells.spread
    cross_precision = absorbed(LEVEL, SLOPE) + prior[LEVEL, SLOPE] / np.sqrt(cells.spread)
    slope_precision = absorbed(SLOPE, SLOPE) + prior[SLOPE, SLOPE]
    determinant = level_precision * slope_precision - cross_precision * cross_precision
    covariance = Covariance(
        level=slope_precision / determinant, cross=-cross_precision / determinant, slope=level_precision / determinant
    )
    level_score = absorbed(LEVEL, RESIDUAL)
    slope_score = absorbed(SLOPE, RESIDUAL)
    visit = Shifts(
        level=covariance.level * level_score + covariance.cross * slope_score,
        slope=covariance.cross * level_score + covariance.slope * slope_score,
    )
    own = visit.take(cells.visit)
    return Effects(
        visit=visit,
        visit_covariance=covariance,
        cell=coupling[RESIDUAL] - (coupling[LEVEL] * own.level + coupling[SLOPE] * own.slope),
        cell_variance=cell_variance,
        coupling=Shifts(level=coupling[LEVEL], slope=coupling[SLOPE]),
    )


def calibrate(
    curve: LogCurve,
    above: np.ndarray,
    cells: Cells,
    variances: Variances,
    species_variance: np.ndarray | float = 0.0,
    *,
    learn: bool = False,
) -> tuple[Effects, Variances]:
    """Fit the effects to the trees whose height `above` breast height is known; `learn` their variances too."""
    known = np.isfinite(above)
    curve = LogCurve(*(np.broadcast_to(part, known.shape)[known] for part in curve))
    above = above[known]
    cells = cells._replace(of_tree=cells.of_tree[known])
    shifts = Shifts.none(len(cells.visit))
    steps = STEPS + LEARNING_STEPS if learn else STEPS
    for step in range(steps if len(above) else 1):
        at = Linearised.about(curve, shifts.take(cells.of_tree), above)
        weight = variances.weights(at, robust=step >= PLAIN_STEPS)
        sums = cross_products(cells, [at.fitted, at.by_slope, at.working_residual], weight)
        if learn and step:
            variances = relearn(variances, sums, cells, at).variances
        effects = estimate(sums, cells, variances, species_variance)
        shifts = effects.shifts(cells)
    return effects, variances


class Relearned(NamedTuple):
    variances: Variances
    ratio: np.ndarray  # of each tree's expected squared error to its variance


def relearn(variances: Variances, sums: np.ndarray, cells: Cells, at: Linearised) -> Relearned:
    """Better variances: a few rounds of expectation-maximisation for the effects', and one step for the trees'."""
    learned = variances
    if variances.calibrates:
        for _ in range(EM_ROUNDS):
            learned = _with_effect_variances(learned, sums, cells)
    covariance = estimate(sums, cells, variances).covariance(cells).take(cells.of_tree)
    squares = (at.residual * at.residual + covariance.of_sum(at.fitted, at.by_slope) + LEAST_SQUARE) / at.scatter
    ratio = squares / variances.of_tree(at.fitted)
    size = np.log1p(at.fitted)
    size -= size.mean()
    trend = size @ ratio / ratio.mean() / (size @ size + POWER_DAMPING)
    power = float(np.clip(variances.power + trend, 0, LARGEST_POWER))
    ratio = squares / (at.fitted + 1) ** power
    return Relearned(replace(learned, residual=float(ratio.mean()), power=power), ratio / ratio.mean())


def _with_effect_variances(variances: Variances, sums: np.ndarray, cells: Cells) -> Variances:
    measured_cells = sums[LEVEL, LEVEL] > 0
    measured_visits = np.bincount(cells.visit, measured_cells, cells.visits) > 0
    effects = estimate(sums, cells, variances)
    deviation = np.sqrt(cells.spread)
    shifts = np.array([effects.visit.level / deviation, effects.visit.slope])
    covariance = effects.visit_covariance
    level, cross, slope = (
        np.array([covariance.level / cells.spread, covariance.cross / deviation, covariance.slope]) @ measured_visits
    )
    scatter = (shifts * measured_visits) @ shifts.T + [[level, cross], [cross, slope]]
    plot = (scatter + PRIOR_PLOTS * USUAL_PLOT_COVARIANCE) / (measured_visits.sum() + PRIOR_PLOTS)
    spread = cells.spread[cells.visit]
    determined = 1 - effects.cell_error_variance(cells) / (variances.cell * spread)
    cell = (effects.cell**2 / spread @ measured_cells + USUAL_CELL_VARIANCE) / (determined @ measured_cells + 1)
    return replace(variances, plot=plot, cell=float(cell))


def lift_to_mean(
    curve: LogCurve, above: np.ndarray, calibration: Calibration, variances: Variances, weight: np.ndarray
) -> float:
    """The rise in level that makes the trees' expected heights add up to their measured ones.

    Student's t follows the bulk of the trees, which is not their mean where heights are skewed. No tree counts as
    more than FAR from the curve.
    """
    fitted, variance = expected(curve, calibration, variances)
    limit = FAR * np.sqrt(variance)
    return float(np.log(weight @ above.clip(fitted - limit, fitted + limit) / (weight @ fitted)))


def expected(curve: LogCurve, calibration: Calibration, variances: Variances) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's height above breast height, and its variance."""
    # Half the variance of the level turns the median over plots into their mean.
    mean_curve = curve.raised(calibration.covariance.level / 2)
    fitted, by_slope = mean_curve.at(calibration.shifts)
    return fitted, variances.of_tree(fitted) * curve.scatter + calibration.covariance.of_sum(fitted, by_slope)
