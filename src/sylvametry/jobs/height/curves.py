"""Fitted height curves. Each gives a tree's level and shape, which `effects` shifts to suit its plot."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import Network
from ...saved import KEY, Saved, require
from .composition import Composition
from .effects import Cells, LogCurve, Variances, cells_of
from .equations import EQUATIONS
from .scatter import Scatter
from .trees import SIZE, Trees

SIZE_TERM = 1  # among the terms of a curve that has the plot's diameter statistics
BUMPS = np.arange(-2.0, 3.0)  # centres of the smooth terms, in standard deviations
LEAST_BEND = 0.01  # The Korf curve divides by its bend.
BEND_ROUNDING = 0.04  # rounds off the corner of max(c, 0), within about its square root of zero
LARGEST_LOG_SLOPE = 1.0  # Height then grows as diameter to the power e, faster than any tree's does.
LARGEST_EXPONENT = 30  # keeps exp() finite for the thinnest trees
# An equation or a network may give anything far from its data. These bounds [m] keep its logarithm finite.
LEAST_ABOVE = 1e-3
MOST_ABOVE = 400.0


@dataclass(frozen=True, kw_only=True)
class Curve(Saved):
    variances: Variances = field(metadata={KEY: "spread"})
    # The rises in level that make it a mean: on a plot with no heights, and on one with some.
    bare_lift: float = 0.0
    calibrated_lift: float = 0.0
    # The columns of `Trees.stands` that it takes although they were made from the measured heights.
    of_heights: list[int] = field(default_factory=list)

    def serves(self, stands: np.ndarray) -> np.ndarray:
        """The visits that have all that this curve needs."""
        return np.ones(len(stands), bool)

    def cells(self, trees: Trees) -> Cells:
        return cells_of(trees.visit, trees.species, trees.visits)

    def log_curve(self, trees: Trees, cells: Cells) -> LogCurve:
        raise NotImplementedError

    def species_variance(self, species: np.ndarray) -> np.ndarray | float:
        """Of the level of each of these species' curves."""
        return 0.0

    def expected_levels(self, trees: Trees, cells: Cells) -> np.ndarray:
        """Each cell's shift before any of its plot's heights is seen."""
        return np.zeros(len(cells.visit))

    @property
    def columns(self) -> list[int]:
        """The numbers of `Trees.stands` that it takes."""
        raise NotImplementedError


AnyCurve = TypeVar("AnyCurve", bound=Curve)


@dataclass(frozen=True, kw_only=True)
class StandTerms(Saved, tag="StandTerms"):
    """Stand statistics as terms: 1, each number, smooth bumps along each, one interaction, the classes."""

    numbers: list[int]
    logged: list[bool]
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    smooth: bool
    classes: list[int]
    class_counts: list[int]

    @property
    def has_size(self) -> bool:
        return self.numbers[:1] == [SIZE]

    def held(self, stands: np.ndarray) -> np.ndarray:
        """The numbers, kept within their training range."""
        values = stands[:, self.numbers].clip(self.low, self.high)
        values[:, self.logged] = np.log(values[:, self.logged])
        return values

    def matrix(self, stands: np.ndarray) -> np.ndarray:
        z = (self.held(stands) - self.centre) / self.scale
        classes = zip(self.classes, self.class_counts, strict=True)
        dummies = [stands[:, [column]] == np.arange(count) for column, count in classes]
        return np.column_stack([np.ones(len(z)), z, *self.smooth_terms(list(z.T)), *dummies])

    def smooth_terms(self, z: list[np.ndarray]) -> list[np.ndarray]:
        if not self.smooth:
            return []
        terms = [np.exp(-0.5 * (each - centre) ** 2) for each in z for centre in BUMPS]
        if len(z) > 1:
            terms.append(2 * np.tanh(z[0] / 2) * np.tanh(z[1] / 2))
        return terms

    def log_reference(self, stands: np.ndarray, otherwise: float) -> np.ndarray:
        """The log of each visit's d₀: its own SIZE, if that is among the numbers."""
        return self.held(stands)[:, 0] if self.has_size else np.full(len(stands), otherwise)


class KorfParameters(NamedTuple):
    """Of each cell, on the scales on which they are linear in the coefficients."""

    level: np.ndarray
    log_slope: np.ndarray
    raw_bend: np.ndarray


@dataclass(frozen=True, kw_only=True)
class StandCurve(Curve, tag="StandCurve"):
    """h = 1.3 + exp(a + exp(b)·(1 − (d / d₀)^−c) / c), a Korf curve about the stand's own diameter d₀.

    The level a, the log slope b and the bend c are smooth in the stand's statistics, and differ by species. A
    plot's `composition` shifts each species' level there, and `scatter` tells which trees and plots stray more.
    """

    stand: StandTerms
    reference: float  # log d₀, for a curve without diameter statistics
    shared: np.ndarray  # coefficients: a, b and c by terms
    own: np.ndarray  # species (the last is an unknown one) by a, b and c by the first few terms
    level_variances: np.ndarray = field(metadata={KEY: "species_doubt"})  # of each species
    composition: Composition | None = None
    scatter: Scatter | None = None

    def __post_init__(self) -> None:
        require(len(self.shared) == self.own.shape[1] == len(KorfParameters._fields))
        require(len(self.own) == len(self.level_variances))

    def serves(self, stands: np.ndarray) -> np.ndarray:
        return np.isfinite(stands[:, self.stand.numbers]).all(axis=1)

    @property
    def columns(self) -> list[int]:
        return self.stand.numbers

    def cells(self, trees: Trees) -> Cells:
        cells = super().cells(trees)
        if self.scatter is None:
            return cells
        return cells._replace(spread=self.scatter.of_visits(self.stand.matrix(trees.stands)[:, SIZE_TERM]))

    def log_curve(self, trees: Trees, cells: Cells) -> LogCurve:
        korf = cell_parameters(self.shared, self.own, self.stand.matrix(trees.stands), cells)
        x = np.log(trees.dbh) - self.stand.log_reference(trees.stands, self.reference)[trees.visit]
        shape = korf_shape(x, slope_of(korf.log_slope)[cells.of_tree], bend_of(korf.raw_bend)[cells.of_tree])
        scatter = self.scatter.factors(x, trees.species) if self.scatter else 1.0
        return LogCurve(level=korf.level[cells.of_tree], shape=shape, scatter=scatter)

    def species_variance(self, species: np.ndarray) -> np.ndarray:
        return self.level_variances[species]

    def expected_levels(self, trees: Trees, cells: Cells) -> np.ndarray:
        return self.composition.levels(trees, cells) if self.composition else super().expected_levels(trees, cells)


def cell_parameters(shared: np.ndarray, own: np.ndarray, terms: np.ndarray, cells: Cells) -> KorfParameters:
    return KorfParameters(*cell_values(shared, own, terms, cells))


def cell_values(shared: np.ndarray, own: np.ndarray, terms: np.ndarray, cells: Cells) -> np.ndarray:
    """The coefficients times each cell's terms: a, b and c by cells."""
    first = terms[cells.visit, : own.shape[2]]
    return (shared @ terms.T)[:, cells.visit] + np.einsum("ckt,ct->kc", own[cells.species], first)


def slope_of(log_slope: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(log_slope, LARGEST_LOG_SLOPE))


def bend_of(raw: np.ndarray) -> np.ndarray:
    """Positive and close to `raw`, so that no curve turns upward without end."""
    return LEAST_BEND + (raw + np.sqrt(raw * raw + BEND_ROUNDING)) / 2


def bend_derivative(raw: np.ndarray) -> np.ndarray:
    return (bend_of(raw) - LEAST_BEND) / np.sqrt(raw * raw + BEND_ROUNDING)


def korf_shape(x: np.ndarray, slope: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """The rise in log height from d₀, where x is log(d / d₀)."""
    return slope * (1 - np.exp(np.minimum(-bend * x, LARGEST_EXPONENT))) / bend


@dataclass(frozen=True, kw_only=True)
class Dominant(Saved, tag="Dominant"):
    """Where the paper's dominant height comes from: a column, the measured heights, or else diameters."""

    column: int | None
    line: np.ndarray  # log dominant height from SIZE: intercept and slope
    usual: float
    low: float
    high: float

    def of(self, trees: Trees) -> np.ndarray:
        intercept, slope = self.line
        guess = np.nan_to_num(np.exp(intercept + slope * trees.stands[:, SIZE]), nan=self.usual)
        known = known_dominant_height(trees, self.column)
        return np.where(np.isfinite(known), known, guess.clip(self.low, self.high))


def known_dominant_height(trees: Trees, column: int | None) -> np.ndarray:
    """Each visit's, from a column of its stands or else from its measured heights."""
    given = np.nan if column is None else trees.stands[:, column]
    return np.where(np.isfinite(given), given, trees.measured_top())


def dominant_height_of_trees(trees: Trees, dominant: Dominant | None) -> np.ndarray:
    """That of each tree's plot; or ones, for a curve that takes none."""
    return dominant.of(trees)[trees.visit] if dominant else np.ones(len(trees))


@dataclass(frozen=True, kw_only=True)
class SpeciesCurves(Curve):
    """A curve of its own for each common species, and one for all the others."""

    curve_of: np.ndarray = field(metadata={KEY: "which"})  # each species; the last entry is for an unknown one
    dominant: Dominant | None
    reference: float  # the diameter [cm] about which a plot's effect turns the curve

    @property
    def columns(self) -> list[int]:
        return [self.dominant.column] if self.dominant and self.dominant.column is not None else []

    def above(self, curve: int, dbh: np.ndarray, top: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def log_curve(self, trees: Trees, cells: Cells) -> LogCurve:
        top = dominant_height_of_trees(trees, self.dominant)
        curve_of_tree = self.curve_of[trees.species]
        at_reference = np.empty(len(trees))
        at_own_size = np.empty(len(trees))
        for curve in np.unique(curve_of_tree):
            rows = np.flatnonzero(curve_of_tree == curve)
            with np.errstate(all="ignore"):
                at_own_size[rows] = self.above(curve, trees.dbh[rows], top[rows])
                at_reference[rows] = self.above(curve, np.array([self.reference]), top[rows[:1]])
        level = _bounded_log(at_reference)
        return LogCurve(level=level, shape=_bounded_log(at_own_size) - level)


def _bounded_log(above: np.ndarray) -> np.ndarray:
    return np.log(np.fmax(above, LEAST_ABOVE).clip(max=MOST_ABOVE))


def dominant_of(curve: Curve) -> Dominant | None:
    """Only the paper's curves take a dominant height. They lean on it, and are not calibrated."""
    return curve.dominant if isinstance(curve, SpeciesCurves) else None


@dataclass(frozen=True, kw_only=True)
class EquationCurves(SpeciesCurves, tag="EquationCurves"):
    equation: str
    parameters: np.ndarray  # a row for each curve

    def __post_init__(self) -> None:
        require(self.equation in EQUATIONS and self.curve_of.max() < len(self.parameters))

    def above(self, curve: int, dbh: np.ndarray, top: np.ndarray) -> np.ndarray:
        return EQUATIONS[self.equation].above(dbh, top, self.parameters[curve])


@dataclass(frozen=True, kw_only=True)
class NetworkCurves(SpeciesCurves, tag="NetworkCurves"):
    networks: list[Network]

    def __post_init__(self) -> None:
        require(self.curve_of.max() < len(self.networks))

    def above(self, curve: int, dbh: np.ndarray, top: np.ndarray) -> np.ndarray:
        return self.networks[curve].predict(np.column_stack([dbh, top])) - BREAST_HEIGHT
