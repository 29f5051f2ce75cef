"""Plot and species-within-plot effects, estimated from the heights measured on each plot.

A *unit* is one visit to one plot, and a *cell* is one species within it. A unit shifts its curve's
level and slope; a cell shifts the level again. The estimates are best linear unbiased predictions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...saved import Saved, require

TAIL = 10  # Errors follow Student's t with these degrees of freedom, so that one typo cannot bend a curve.
STEPS, PLAIN_STEPS = 7, 2
LARGEST_SHIFT = 1.5
FAR = 5  # standard deviations from the curve at which a measured height is queried
# What plots are like before any is seen, and how many plots that belief is worth.
USUAL_PLOT, USUAL_CELL, BELIEF = np.diag([0.015, 0.04]), 0.002, 2


class Cells(NamedTuple):
    of_tree: np.ndarray
    unit: np.ndarray  # of each cell, ascending
    species: np.ndarray  # of each cell; -1 where the model does not know it
    units: int


def cells_of(unit: np.ndarray, species: np.ndarray, units: int) -> Cells:
    span = int(species.max(initial=0)) + 2
    keys, of_tree = np.unique(unit * span + species + 1, return_inverse=True)
    return Cells(of_tree, keys // span, keys % span - 1, units)


@dataclass
class Spread(Saved, tag="Spread"):
    """How much plots, species within a plot and single trees stray from the curve."""

    plot: np.ndarray  # covariance of level and slope
    cell: float  # variance of level
    tree: float  # a tree's variance is tree · (height above breast height + 1)^power
    power: float

    def __post_init__(self) -> None:
        require(self.plot.shape == (2, 2) and np.linalg.det(self.plot) > 0 and self.cell > 0 and self.tree > 0)

    @classmethod
    def usual(cls, above: np.ndarray, plots: bool = True) -> "Spread":
        """A start for trees this far above breast height. Without `plots`, the effects are nil."""
        size = 1.0 if plots else 1e-12
        return cls(size * USUAL_PLOT, size * USUAL_CELL, float(0.02 * np.mean(above + 1)), 1.0)

    @property
    def calibrates(self) -> bool:
        return self.cell > 1e-12

    def of_tree(self, above: np.ndarray) -> np.ndarray:
        return self.tree * (above + 1) ** self.power

    def weights(self, above: np.ndarray, error: np.ndarray, robust: bool) -> np.ndarray:
        variance = self.of_tree(above)
        return (TAIL + 1) / (TAIL * variance + error * error) if robust else 1 / variance


class Effects(NamedTuple):
    unit: np.ndarray  # level and slope, 2 by units
    unit_covariance: np.ndarray  # level-level, level-slope and slope-slope, 3 by units
    cell: np.ndarray
    cell_variance: np.ndarray  # given its unit's effects
    coupling: np.ndarray  # how far a cell's estimate falls as its unit's effects rise, 2 by cells

    def shifts(self, cells: Cells) -> np.ndarray:
        """Each cell's whole shift in level and in slope."""
        both = np.array([self.unit[0, cells.unit] + self.cell, self.unit[1, cells.unit]])
        return both.clip(-LARGEST_SHIFT, LARGEST_SHIFT)

    def covariance(self, cells: Cells) -> np.ndarray:
        """Of those shifts: level-level, level-slope and slope-slope, 3 by cells."""
        ll, ls, ss = self.unit_covariance[:, cells.unit]
        p, q = 1 - self.coupling[0], -self.coupling[1]
        return np.array([p * p * ll + 2 * p * q * ls + q * q * ss + self.cell_variance, p * ls + q * ss, ss])

    def state(self, cells: Cells) -> np.ndarray:
        """For each tree, its cell's two shifts and then their covariance."""
        return np.vstack([self.shifts(cells), self.covariance(cells)])[:, cells.of_tree]


def evidence(cells: Cells, of_tree: np.ndarray, columns: list[np.ndarray], weight: np.ndarray) -> np.ndarray:
    """Weighted sums of products of `columns` in each cell: columns by columns by cells."""
    sums = np.empty((len(columns), len(columns), len(cells.unit)))
    for i, first in enumerate(columns):
        weighted = first * weight
        for j in range(i + 1):
            sums[i, j] = sums[j, i] = np.bincount(of_tree, weighted * columns[j], len(cells.unit))
    return sums


def estimate(sums: np.ndarray, cells: Cells, spread: Spread, doubt: np.ndarray | float = 0.0) -> Effects:
    """Effects from the `evidence` of: the change of height with level, with slope, and the residual.

    `doubt` is the variance of each cell's species curve itself, which a rare species adds to its cell.
    """
    variance = 1 / (sums[0, 0] + 1 / (spread.cell + doubt))
    coupling = sums[0] * variance
    ll, ls, ss, level, slope = (
        np.bincount(cells.unit, sums[i, j] - sums[0, i] * coupling[j], cells.units)
        for i, j in ((0, 0), (0, 1), (1, 1), (0, 2), (1, 2))
    )
    prior = np.linalg.inv(spread.plot)
    ll, ls, ss = ll + prior[0, 0], ls + prior[0, 1], ss + prior[1, 1]
    covariance = np.array([ss, -ls, ll]) / (ll * ss - ls * ls)
    unit = covariance[:2] * level + covariance[1:] * slope
    cell = coupling[2] - (coupling[:2] * unit[:, cells.unit]).sum(axis=0)
    return Effects(unit, covariance, cell, variance, coupling[:2])


def curve_at(level: np.ndarray, shape: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Height above breast height, exp(level + u₀ + exp(u₁)·shape), and its change with u₁.

    Whatever the shifts u, it is positive, and rises wherever `shape` does.
    """
    shape = np.exp(shifts[1]) * shape
    above = np.exp(np.minimum(level + shifts[0] + shape, 6))
    return above, above * shape


def calibrate(
    level: np.ndarray,
    shape: np.ndarray,
    above: np.ndarray,
    cells: Cells,
    spread: Spread,
    doubt: np.ndarray | float = 0.0,
    learn: bool = False,
) -> tuple[Effects, Spread]:
    """Fit the effects to the trees whose height `above` breast height is known; `learn` their spread too."""
    known = np.isfinite(above)
    level, shape, above, of_tree = level[known], shape[known], above[known], cells.of_tree[known]
    shifts = np.zeros((2, len(cells.unit)))
    for step in range(STEPS + learn * 5 if len(above) else 1):
        own = shifts[:, of_tree]
        fitted, tilt = curve_at(level, shape, own)
        error = above - fitted
        columns = [fitted, tilt, error + fitted * own[0] + tilt * own[1]]
        sums = evidence(cells, of_tree, columns, spread.weights(fitted, error, step >= PLAIN_STEPS))
        if learn and step:
            spread = relearn(spread, sums, cells, of_tree, fitted, tilt, error)
        effects = estimate(sums, cells, spread, doubt)
        shifts = effects.shifts(cells)
    return effects, spread


def relearn(
    spread: Spread,
    sums: np.ndarray,
    cells: Cells,
    of_tree: np.ndarray,
    fitted: np.ndarray,
    tilt: np.ndarray,
    error: np.ndarray,
) -> Spread:
    """A few rounds of expectation-maximisation for the variances."""
    plot, cell, seen = spread.plot, spread.cell, sums[0, 0] > 0
    units = np.bincount(cells.unit, seen, cells.units) > 0
    for _ in range(3 if spread.calibrates else 0):
        effects = estimate(sums, cells, Spread(plot, cell, spread.tree, spread.power))
        ll, ls, ss = effects.unit_covariance @ units
        scatter = (effects.unit * units) @ effects.unit.T + [[ll, ls], [ls, ss]]
        plot = (scatter + BELIEF * USUAL_PLOT) / (units.sum() + BELIEF)
        (ll, ls, ss), (p, q) = effects.unit_covariance[:, cells.unit], effects.coupling
        unexplained = (effects.cell_variance + p * p * ll + 2 * p * q * ls + q * q * ss) / cell
        cell = float((effects.cell**2 @ seen + USUAL_CELL) / ((1 - unexplained) @ seen + 1))
    covariance = estimate(sums, cells, spread).covariance(cells)[:, of_tree]
    squares = error * error + shift_variance(covariance, fitted, tilt) + 1e-6
    size, ratio = np.log1p(fitted), squares / spread.of_tree(fitted)
    size -= size.mean()
    power = float(np.clip(spread.power + size @ ratio / ratio.mean() / (size @ size + 3), 0, 2))
    return Spread(plot, cell, float(np.mean(squares / (fitted + 1) ** power)), power)


def lift_to_mean(
    level: np.ndarray, shape: np.ndarray, above: np.ndarray, state: np.ndarray, spread: Spread, weight: np.ndarray
) -> float:
    """The rise in level that makes the trees' expected heights add up to their measured ones.

    Student's t follows the bulk of the trees, which is not their mean where heights are skewed. No tree counts as
    more than FAR from the curve.
    """
    fitted, variance = expected(level, shape, state, spread)
    reach = FAR * np.sqrt(variance)
    return float(np.log(weight @ above.clip(fitted - reach, fitted + reach) / (weight @ fitted)))


def expected(level: np.ndarray, shape: np.ndarray, state: np.ndarray, spread: Spread) -> tuple[np.ndarray, np.ndarray]:
    """Height above breast height and its variance, from each tree's `Effects.state`."""
    # Half the variance of the level turns the median over plots into their mean.
    fitted, tilt = curve_at(level + state[2] / 2, shape, state)
    return fitted, spread.of_tree(fitted) + shift_variance(state[2:], fitted, tilt)


def shift_variance(covariance: np.ndarray, above: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """The variance of a tree's height that comes from doubt about its cell's shifts."""
    return covariance[0] * above * above + 2 * covariance[1] * above * tilt + covariance[2] * tilt * tilt
