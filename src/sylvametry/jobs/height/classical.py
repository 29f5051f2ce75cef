"""Fit the classical curves by species, from computed starting values."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import NotEstimable
from ...learners.nonlinear import least_squares
from ...text import say
from .curves import CLASSICAL, EQUATIONS, Curve, Dominant, EquationCurves, SpeciesCurves, with_lifts
from .effects import Spread, calibrate, cells_of
from .trees import Trees, mean_by

OWN_CURVE = 30  # trees that a species needs for a curve of its own
MOST_CURVES = 100
TREES_FOR_SPREAD = 8_000
Curves = TypeVar("Curves", bound=SpeciesCurves)


def species_sets(trees: Trees, species: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each species' curve, and each curve's rows. The last curve, of all trees, serves the rare species."""
    counts = np.bincount(trees.species[trees.species >= 0], minlength=species + 1)
    common = [s for s in np.argsort(-counts, kind="stable")[:MOST_CURVES] if OWN_CURVE <= counts[s] < len(trees.dbh)]
    common = [s for s in common if len(np.unique(np.round(20 * np.log(trees.dbh[trees.species == s])))) > 3]
    which = np.full(species + 1, len(common))
    which[common] = np.arange(len(common))
    return which, [*(np.flatnonzero(trees.species == s) for s in common), np.arange(len(trees.dbh))]


def _line(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Intercept and slope; the slope is kept positive, as every start needs."""
    mean_x, mean_y = np.average(x, weights=weight), np.average(y, weights=weight)
    slope = max(weight @ ((x - mean_x) * y) / (weight @ (x - mean_x) ** 2 + 1e-12), 1e-3)
    return mean_y - slope * mean_x, slope


def _start(name: str, d: np.ndarray, t: np.ndarray, h: np.ndarray, n: np.ndarray) -> list[float]:
    """Starting values from a transformation that makes the curve a straight line."""
    ceiling, size = 1.2 * h.max(), np.average(d, weights=n)
    straight: dict[str, Callable[[], np.ndarray]] = {
        "curtis": lambda: np.log(d / (1 + d)),
        "michailoff": lambda: -1 / d,
        "wykoff": lambda: -1 / (d + 1),
        "power": lambda: np.log(d),
        "korf": lambda: -(d**-0.5),
        "chapman-richards": lambda: np.log(1 - np.exp(-d / size)),
        "traditional-1": lambda: np.log(d),
    }
    if name == "naslund":
        a, b = _line(d, d / np.sqrt(h), n)
        return [max(a, 0.05), b]
    if name == "weibull":
        b, c = _line(np.log(d), np.log(-np.log(1 - h / ceiling)), n)
        return [ceiling, np.exp(b), c]
    if name == "traditional-2":
        return [0.0, 2 * np.average(h, weights=n) / t.mean(), size]
    if name == "traditional-2-printed":  # It rises only with its pole beyond the thickest tree.
        return [0.0, -np.average(h, weights=n) * (2 * d.max() - size) / t.mean(), -2 * d.max()]
    a, b = _line(straight[name](), np.log(h), n)
    rest = {"korf": [b, 0.5], "chapman-richards": [1 / size, b], "traditional-1": [b, 0.0]}
    return [np.exp(a), *rest.get(name, [b])]


def fit_equation(name: str, d: np.ndarray, t: np.ndarray, h: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Least-squares parameters for heights `h` above breast height, each the mean of `n` trees."""
    function, start, root = EQUATIONS[name].function, np.array(_start(name, d, t, h, n)), np.sqrt(n)
    if len(np.unique(d)) < len(start):
        raise NotEstimable(say("needs at least {count} different diameters", count=len(start)))
    return least_squares(lambda p: root * (function(d, t, *p) - h), start, positive=name in CLASSICAL)


def fit_curves(name: str, trees: Trees, species: int, plots: bool, dominant: Dominant | None = None) -> list[Curve]:
    """A classical curve is calibrated to each plot; the paper's equations lean on dominant height instead."""
    which, sets = species_sets(trees, species)
    above, parameters = trees.height - BREAST_HEIGHT, []
    top = dominant.of(trees)[trees.unit] if dominant else np.ones(len(above))
    for rows in sets:
        d, t, h, n = trees.dbh[rows], top[rows], above[rows], np.ones_like(rows)
        if len(rows) > 400 and not dominant:  # Classes 1% wide give the same fit at a fraction of the cost.
            _, bins, n = np.unique(np.round(100 * np.log(d)), return_inverse=True, return_counts=True)
            d, t, h = (mean_by(bins, values, len(n)) for values in (d, t, h))
        parameters.append(fit_equation(name, d, t, h, n))
    spread = Spread.usual(above, plots and not dominant)
    return [
        with_spread(
            EquationCurves(spread, which, dominant, float(trees.dbh.mean()), name, np.array(parameters)),
            trees,
        )
    ]


def with_spread(curves: Curves, trees: Trees) -> Curves:
    part = trees.sample(TREES_FOR_SPREAD)
    cells = cells_of(part.unit, part.species, len(part.stands))
    above = part.height - BREAST_HEIGHT
    effects, spread = calibrate(*curves.terms(part, cells), above, cells, curves.spread, learn=True)
    curves = replace(curves, spread=spread)
    # Least squares already gives a mean, until plot effects move it.
    return with_lifts(curves, part, effects) if spread.calibrates else curves
