"""Fit the published equations by species, from computed starting values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import NotEstimable
from ...learners.nonlinear import least_squares
from ...mensuration.plots import mean_by
from ...text import say
from .curves import AnyCurve, Curve, Dominant, EquationCurves, dominant_height_of_trees
from .effects import Variances, calibrate, cells_of
from .equations import EQUATIONS
from .prediction import with_lifts
from .settings import CLASSICAL
from .trees import Trees

# A species has a curve of its own if it has this many heights, in more diameter classes than a curve has parameters.
OWN_CURVE = 30
FEWEST_CLASSES = 4
COARSE_CLASSES = 20  # to a unit of log diameter: each is 5% wide
MOST_CURVES = 100
# Beyond this many trees, the means of classes 1% wide give the same fit at a fraction of the cost.
MOST_SINGLE_TREES = 400
FINE_CLASSES = 100
TREES_FOR_VARIANCES = 8_000
# Starting values must be positive, and an asymptote above every tree.
LEAST_SLOPE = 1e-3
LEAST_NASLUND_A = 0.05
ASYMPTOTE_MARGIN = 1.2
KORF_START = 0.5  # the power of the diameter in Korf's curve, which is held while the rest is made a straight line


@dataclass(frozen=True, kw_only=True)
class Points:
    """What an equation is fitted to: single trees, or the means of classes."""

    dbh: np.ndarray
    top: np.ndarray  # dominant height
    above: np.ndarray  # height above breast height
    count: np.ndarray  # trees in each point

    @classmethod
    def of(cls, trees: Trees, dominant: Dominant | None) -> "Points":
        top = dominant_height_of_trees(trees, dominant)
        return cls(dbh=trees.dbh, top=top, above=trees.height - BREAST_HEIGHT, count=np.ones(len(trees), int))

    def take(self, rows: np.ndarray) -> "Points":
        return Points(dbh=self.dbh[rows], top=self.top[rows], above=self.above[rows], count=self.count[rows])

    def class_means(self) -> "Points":
        classes = np.round(FINE_CLASSES * np.log(self.dbh))
        _, of_tree, count = np.unique(classes, return_inverse=True, return_counts=True)
        dbh, top, above = (mean_by(of_tree, values, len(count)) for values in (self.dbh, self.top, self.above))
        return Points(dbh=dbh, top=top, above=above, count=count)


def species_sets(trees: Trees, species: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each species' curve, and each curve's rows. The last curve, of all trees, serves the rare species."""
    counts = np.bincount(trees.species[trees.species >= 0], minlength=species + 1)
    curve_rows = {}
    for code in np.argsort(-counts, kind="stable")[:MOST_CURVES]:
        if OWN_CURVE <= counts[code] < len(trees):
            rows = np.flatnonzero(trees.species == code)
            if len(np.unique(np.round(COARSE_CLASSES * np.log(trees.dbh[rows])))) >= FEWEST_CLASSES:
                curve_rows[code] = rows
    curve_of = np.full(species + 1, len(curve_rows))
    curve_of[list(curve_rows)] = np.arange(len(curve_rows))
    return curve_of, [*curve_rows.values(), np.arange(len(trees))]


def fit_curves(name: str, trees: Trees, species: int, plots: bool, dominant: Dominant | None = None) -> Curve:
    """With `plots` the curve is calibrated to each. The paper's equations lean on dominant height instead."""
    curve_of, sets = species_sets(trees, species)
    points = Points.of(trees, dominant)
    curves = EquationCurves(
        variances=Variances.usual(points.above, plots),
        curve_of=curve_of,
        dominant=dominant,
        reference=float(trees.dbh.mean()),
        equation=name,
        parameters=np.array([fit_equation(name, points.take(rows)) for rows in sets]),
    )
    return with_variances(curves, trees)


def with_variances(curves: AnyCurve, trees: Trees) -> AnyCurve:
    part = trees.sample(TREES_FOR_VARIANCES)
    cells = cells_of(part.visit, part.species, part.visits)
    above = part.height - BREAST_HEIGHT
    effects, variances = calibrate(curves.log_curve(part, cells), above, cells, curves.variances, learn=True)
    curves = replace(curves, variances=variances)
    # Least squares already gives a mean, until plot effects move it.
    return with_lifts(curves, part, effects) if variances.calibrates else curves


def fit_equation(name: str, trees: Points) -> np.ndarray:
    """Its least-squares parameters."""
    equation = EQUATIONS[name]
    is_large = len(trees.dbh) > MOST_SINGLE_TREES and not equation.takes_dominant_height
    points = trees.class_means() if is_large else trees
    start = np.array(_start(name, points))
    if len(np.unique(points.dbh)) < len(start):
        raise NotEstimable(say("needs at least {count} different diameters", count=len(start)))
    root_weight = np.sqrt(points.count)

    def errors(parameters: np.ndarray) -> np.ndarray:
        return root_weight * (equation.above(points.dbh, points.top, parameters) - points.above)

    return least_squares(errors, start, positive=name in CLASSICAL)


def _start(name: str, points: Points) -> list[float]:
    """Starting values, mostly from a transformation that makes the curve a straight line."""
    d = points.dbh
    mean_dbh = np.average(d, weights=points.count)
    mean_above = np.average(points.above, weights=points.count)
    if name == "naslund":
        a, b = _line(d, d / np.sqrt(points.above), points.count)
        return [max(a, LEAST_NASLUND_A), b]
    if name == "weibull":
        asymptote = ASYMPTOTE_MARGIN * points.above.max()
        log_b, c = _line(np.log(d), np.log(-np.log(1 - points.above / asymptote)), points.count)
        return [asymptote, np.exp(log_b), c]
    if name == "traditional-2":
        return [0.0, 2 * mean_above / points.top.mean(), mean_dbh]
    if name == "traditional-2-printed":  # It rises only with its pole beyond the thickest tree.
        pole = 2 * d.max()
        return [0.0, -mean_above * (pole - mean_dbh) / points.top.mean(), -pole]
    straightened: dict[str, Callable[[], np.ndarray]] = {
        "curtis": lambda: np.log(d / (1 + d)),
        "michailoff": lambda: -1 / d,
        "wykoff": lambda: -1 / (d + 1),
        "power": lambda: np.log(d),
        "korf": lambda: -(d**-KORF_START),
        "chapman-richards": lambda: np.log(1 - np.exp(-d / mean_dbh)),
        "traditional-1": lambda: np.log(d),
    }
    log_a, slope = _line(straightened[name](), np.log(points.above), points.count)
    others = {"korf": [slope, KORF_START], "chapman-richards": [1 / mean_dbh, slope], "traditional-1": [slope, 0.0]}
    return [np.exp(log_a), *others.get(name, [slope])]


def _line(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Intercept and slope; the slope is kept positive, as every start needs."""
    mean_x = np.average(x, weights=weight)
    squares = weight @ (x - mean_x) ** 2 + 1e-12  # never zero, though all diameters be the same
    slope = max(weight @ ((x - mean_x) * y) / squares, LEAST_SLOPE)
    return np.average(y, weights=weight) - slope * mean_x, slope
