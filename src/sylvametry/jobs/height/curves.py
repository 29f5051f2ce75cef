"""Fitted height curves. Each gives a tree's level and shape, which `effects` shifts to suit its plot."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import Network
from ...saved import Saved, require
from .effects import Cells, Effects, Spread, calibrate, cells_of, expected, lift_to_mean
from .trees import SIZE, Trees

BUMPS = np.arange(-2.0, 3.0)  # centres of the smooth terms, in standard deviations
SPECIES_TERMS = 3
LEAST_BEND = 0.01
LEAST_ABOVE, MOST_ABOVE = 1e-3, 400.0


class Equation(NamedTuple):
    """Height above breast height [m] from diameter d [cm], dominant height t [m] and parameters."""

    function: Callable[..., np.ndarray]
    text: str


# With positive parameters, each of these rises with diameter from zero.
CLASSICAL = {
    "naslund": Equation(lambda d, t, a, b: (d / (a + b * d)) ** 2, "d² / (a + b·d)²"),
    "curtis": Equation(lambda d, t, a, b: a * (d / (1 + d)) ** b, "a·(d / (1 + d))^b"),
    "michailoff": Equation(lambda d, t, a, b: a * np.e ** (-b / d), "a·exp(−b / d)"),
    "wykoff": Equation(lambda d, t, a, b: a * np.e ** (-b / (d + 1)), "a·exp(−b / (d + 1))"),
    "power": Equation(lambda d, t, a, b: a * d**b, "a·d^b"),
    "chapman-richards": Equation(lambda d, t, a, b, c: a * (1 - np.e ** (-b * d)) ** c, "a·(1 − exp(−b·d))^c"),
    "weibull": Equation(lambda d, t, a, b, c: a * (1 - np.e ** (-b * d**c)), "a·(1 − exp(−b·d^c))"),
    "korf": Equation(lambda d, t, a, b, c: a * np.e ** (-b * d**-c), "a·exp(−b·d^−c)"),
}
# The paper's two equations. As printed, the second seems to lack a factor d, so both forms are here.
TRADITIONAL = {
    "traditional-1": Equation(lambda d, t, a, b, c: a * d**b * np.e ** (-c / t), "a·d^b·exp(−c / Ht)"),
    "traditional-2": Equation(lambda d, t, a, b, c: (a + b * t) * d / (c + d), "(a + b·Ht)·d / (c + d)"),
    "traditional-2-printed": Equation(lambda d, t, a, b, c: (a + b * t) / (c + d), "(a + b·Ht) / (c + d)"),
}
EQUATIONS = CLASSICAL | TRADITIONAL


@dataclass
class Curve(Saved):
    spread: Spread
    # The rises in level that make it a mean: on a plot with no heights, and on one with some.
    bare_lift: float = field(default=0.0, kw_only=True)
    calibrated_lift: float = field(default=0.0, kw_only=True)
    # The columns of `Trees.stands` that it takes although they were made from the measured heights.
    of_heights: list[int] = field(default_factory=list, kw_only=True)

    def serves(self, stands: np.ndarray) -> np.ndarray:
        """The units that have all that this curve needs."""
        return np.ones(len(stands), bool)

    def terms(self, trees: Trees, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def doubt(self, species: np.ndarray) -> np.ndarray | float:
        return 0.0

    @property
    def columns(self) -> list[int]:
        """The numbers of `Trees.stands` that it takes."""
        raise NotImplementedError


AnyCurve = TypeVar("AnyCurve", bound=Curve)


@dataclass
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

    def held(self, stands: np.ndarray) -> np.ndarray:
        """The numbers, kept within their training range."""
        values = stands[:, self.numbers].clip(self.low, self.high)
        values[:, self.logged] = np.log(values[:, self.logged])
        return values

    def matrix(self, stands: np.ndarray) -> np.ndarray:
        z = (self.held(stands) - self.centre) / self.scale
        parts = [np.ones(len(z)), z, *self.smooth_terms(list(z.T))]
        parts += [stands[:, [c]] == np.arange(n) for c, n in zip(self.classes, self.class_counts, strict=True)]
        return np.column_stack(parts)

    def smooth_terms(self, z: list[np.ndarray]) -> list[np.ndarray]:
        bumps = [np.exp(-0.5 * (each - centre) ** 2) for each in z for centre in BUMPS]
        return bumps + [2 * np.tanh(z[0] / 2) * np.tanh(each / 2) for each in z[1:2]] if self.smooth else []


@dataclass
class StandCurve(Curve, tag="StandCurve"):
    """h = 1.3 + exp(a + exp(b)·(1 − (d / d₀)^−c) / c), a Korf curve about the stand's own diameter d₀.

    a, b and c are smooth in the stand's statistics, and differ by species.
    """

    stand: StandTerms
    reference: float  # log d₀, for a curve without diameter statistics
    shared: np.ndarray  # 3 by terms
    own: np.ndarray  # species (the last is an unknown one) by 3 by the first few terms
    species_doubt: np.ndarray

    def __post_init__(self) -> None:
        require(len(self.shared) == self.own.shape[1] == 3 and len(self.own) == len(self.species_doubt))

    def serves(self, stands: np.ndarray) -> np.ndarray:
        return np.isfinite(stands[:, self.stand.numbers]).all(axis=1)

    @property
    def columns(self) -> list[int]:
        return self.stand.numbers

    def log_reference(self, stands: np.ndarray) -> np.ndarray:
        own = self.stand.numbers[:1] == [SIZE]
        return self.stand.held(stands)[:, 0] if own else np.full(len(stands), self.reference)

    def terms(self, trees: Trees, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        a, b, c = cell_parameters(self.shared, self.own, self.stand.matrix(trees.stands), cells)
        x = np.log(trees.dbh) - self.log_reference(trees.stands)[trees.unit]
        return a[cells.of_tree], korf_shape(x, steepness(b)[cells.of_tree], bend(c)[cells.of_tree])

    def doubt(self, species: np.ndarray) -> np.ndarray:
        return self.species_doubt[species]


def cell_parameters(shared: np.ndarray, own: np.ndarray, terms: np.ndarray, cells: Cells) -> np.ndarray:
    first = terms[cells.unit, : own.shape[2]]
    return (shared @ terms.T)[:, cells.unit] + np.einsum("ckt,ct->kc", own[cells.species], first)


def steepness(b: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(b, 1.0))


def bend(c: np.ndarray) -> np.ndarray:
    """Positive and close to c, so that no curve turns upward without end."""
    return LEAST_BEND + (c + np.sqrt(c * c + 0.04)) / 2


def korf_shape(x: np.ndarray, steep: np.ndarray, c: np.ndarray) -> np.ndarray:
    return steep * (1 - np.exp(np.minimum(-c * x, 30))) / c


@dataclass
class Dominant(Saved, tag="Dominant"):
    """Where the paper's dominant height comes from: a column, the measured heights, or else diameters."""

    column: int | None
    line: np.ndarray  # log dominant height from SIZE: intercept and slope
    usual: float
    low: float
    high: float

    def known(self, trees: Trees) -> np.ndarray:
        given = np.nan if self.column is None else trees.stands[:, self.column]
        return np.where(np.isfinite(given), given, trees.measured_top())

    def of(self, trees: Trees) -> np.ndarray:
        guess = np.nan_to_num(np.exp(self.line[0] + self.line[1] * trees.stands[:, SIZE]), nan=self.usual)
        known = self.known(trees)
        return np.where(np.isfinite(known), known, guess.clip(self.low, self.high))


@dataclass
class SpeciesCurves(Curve):
    """A curve of its own for each common species, and one for all the others."""

    which: np.ndarray  # each species' curve; the last entry is for an unknown species
    dominant: Dominant | None
    reference: float

    @property
    def columns(self) -> list[int]:
        return [self.dominant.column] if self.dominant and self.dominant.column is not None else []

    def above(self, curve: int, dbh: np.ndarray, top: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def terms(self, trees: Trees, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        top = self.dominant.of(trees)[trees.unit] if self.dominant else np.ones(len(trees.dbh))
        which, (level, value) = self.which[trees.species], np.empty((2, len(top)))
        for curve in np.unique(which):
            rows = np.flatnonzero(which == curve)
            with np.errstate(all="ignore"):
                value[rows] = self.above(curve, trees.dbh[rows], top[rows])
                level[rows] = self.above(curve, np.array([self.reference]), top[rows[:1]])
        level, value = (np.log(np.fmax(part, LEAST_ABOVE).clip(max=MOST_ABOVE)) for part in (level, value))
        return level, value - level


@dataclass
class EquationCurves(SpeciesCurves, tag="EquationCurves"):
    equation: str
    parameters: np.ndarray

    def __post_init__(self) -> None:
        require(self.equation in EQUATIONS and self.which.max() < len(self.parameters))

    def above(self, curve: int, dbh: np.ndarray, top: np.ndarray) -> np.ndarray:
        return EQUATIONS[self.equation].function(dbh, top, *self.parameters[curve])


@dataclass
class NetworkCurves(SpeciesCurves, tag="NetworkCurves"):
    networks: list[Network]

    def __post_init__(self) -> None:
        require(self.which.max() < len(self.networks))

    def above(self, curve: int, dbh: np.ndarray, top: np.ndarray) -> np.ndarray:
        return self.networks[curve].predict(np.column_stack([dbh, top])) - BREAST_HEIGHT


def serving(curves: list[Curve], stands: np.ndarray) -> np.ndarray:
    """For each unit, the first curve that can serve it. The last curve serves all."""
    return np.argmax([curve.serves(stands) for curve in curves], axis=0)


def as_used(curves: list[Curve], trees: Trees) -> np.ndarray:
    """The stands, with columns that were made from heights left blank wherever those heights can speak for themselves.

    The paper's curves are not calibrated, and so keep theirs.
    """
    columns = [column for curve in curves if curve.spread.calibrates for column in curve.of_heights]
    return trees.without(columns, trees.has_heights()).stands if columns else trees.stands


def with_lifts(curve: AnyCurve, trees: Trees, effects: Effects | None = None) -> AnyCurve:
    """The curve, raised or lowered to be the mean of these measured trees, whose `effects` may be at hand."""
    cells = cells_of(trees.unit, trees.species, len(trees.stands))
    level, shape = curve.terms(trees, cells)
    above, spread, doubt = trees.height - BREAST_HEIGHT, curve.spread, curve.doubt(cells.species)
    bare, _ = calibrate(level, shape, np.full(len(above), np.nan), cells, spread, doubt)
    effects = effects or calibrate(level, shape, above, cells, spread, doubt)[0]
    # The trees of one plot share its level, so a plot with many counts for little more than one with few.
    trees_like_a_plot = spread.of_tree(above.mean()) / above.mean() ** 2 / spread.plot[0, 0]
    weight = 1 / (np.bincount(trees.unit)[trees.unit] + trees_like_a_plot)
    return replace(
        curve,
        bare_lift=lift_to_mean(level, shape, above, bare.state(cells), spread, weight),
        calibrated_lift=lift_to_mean(level, shape, above, effects.state(cells), spread, np.ones(len(above))),
    )


def heights(curves: list[Curve], trees: Trees, recalled: np.ndarray | None = None) -> np.ndarray:
    """Each tree's expected height and its standard deviation, then its cell's two shifts and their covariance.

    Each plot is calibrated to its measured heights, except for trees whose last five values are `recalled`.
    """
    out, choice = np.empty((7, len(trees.dbh))), serving(curves, as_used(curves, trees))[trees.unit]
    for index, curve in enumerate(curves):
        rows = np.flatnonzero(choice == index)
        if not len(rows):
            continue
        part = trees if len(rows) == len(choice) else trees.take(rows)
        cells = cells_of(part.unit, part.species, len(part.stands))
        level, shape = curve.terms(part, cells)
        above = part.height - BREAST_HEIGHT if curve.spread.calibrates else np.full(len(rows), np.nan)
        effects, _ = calibrate(level, shape, above, cells, curve.spread, curve.doubt(cells.species))
        state = effects.state(cells)
        is_calibrated = part.has_heights()[part.unit] & curve.spread.calibrates
        state[0] += np.where(is_calibrated, curve.calibrated_lift, curve.bare_lift)
        if recalled is not None:
            state = np.where(np.isnan(recalled[:, rows]), state, recalled[:, rows])
        fitted, variance = expected(level, shape, state, curve.spread)
        out[0, rows] = BREAST_HEIGHT + fitted
        out[1, rows] = np.sqrt(variance)
        out[2:, rows] = state
    return out
