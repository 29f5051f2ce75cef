"""What a paper reports of the curves: parameters with their errors, AIC, and variance components."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...learners.forms import NotEstimable
from ...modelling.curves import curve_fit
from ...text import Text, say
from ...work import parallel_map
from .classical import Points, fit_equation, species_sets
from .curves import EquationCurves, dominant_of
from .effects import LEVEL, SLOPE
from .equations import EQUATIONS
from .model import HeightModel
from .outline import Understood

PARAMETER_NAMES = ("a", "b", "c")
STATISTICS = ("rows", "residual_sd", "aic")
TREES_FOR_CURVES = 20_000  # With twice as many, the candidates' table is of a sample, which bounds its time.


def curve_names(model: HeightModel, curve_of: np.ndarray) -> list[str]:
    """The species group that each curve is for."""
    own = {curve: name for name, curve in zip(model.group_names, curve_of, strict=False)}
    return [*(own[curve] for curve in range(curve_of[-1])), say("all species")]


def parameters(model: HeightModel, read: Understood) -> pd.DataFrame | None:
    """Of the delivered curves, if they are a published equation's."""
    curves = model.curves[0]
    if not isinstance(curves, EquationCurves):
        return None
    curve_of, sets = species_sets(read.measured, len(model.group_names))
    points = Points.of(read.measured, curves.dominant)
    rows = [
        {"group": name, **_statistics(curves.equation, values, points.take(own), read.groups[own])}
        for name, values, own in zip(curve_names(model, curve_of), curves.parameters, sets, strict=True)
    ]
    return _table(rows, ["group"])


def candidate_curves(candidates: Sequence[str], model: HeightModel, read: Understood) -> pd.DataFrame | None:
    """The same for each of the candidates that is an equation, all fitted to the same trees."""
    sample = read.measured.sample_rows(TREES_FOR_CURVES)
    trees = read.measured.take(sample)
    groups = read.groups[sample]
    curve_of, sets = species_sets(trees, len(model.group_names))
    dominant = dominant_of(model.curves[0])
    points = Points.of(read.measured, dominant).take(sample)

    def rows_of(equation: str) -> list[dict[str, Any]]:
        rows = []
        for name, own in zip(curve_names(model, curve_of), sets, strict=True):
            part = points.take(own)
            try:
                values = fit_equation(equation, part)
            except NotEstimable:  # A sample may lack the diameters that every fold had.
                continue
            rows.append({"candidate": equation, "group": name, **_statistics(equation, values, part, groups[own])})
        return rows

    by_equation = parallel_map(rows_of, [name for name in candidates if name in EQUATIONS])
    rows = [row for part in by_equation for row in part]
    return _table(rows, ["candidate", "group"]) if rows else None


def _statistics(name: str, values: np.ndarray, trees: Points, groups: np.ndarray) -> dict[str, Any]:
    equation = EQUATIONS[name]
    fit = curve_fit(lambda tried: equation.above(trees.dbh, trees.top, tried), values, trees.above, groups)
    return {"equation": f"H = 1.3 + {equation.text}", **fit.columns(PARAMETER_NAMES)}


def _table(rows: list[dict[str, Any]], keys: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    names = [name for name in PARAMETER_NAMES if name in table]
    errors = [name + suffix for suffix in ("_se", "_cluster_se") for name in names]
    return table[[*keys, *names, "equation", *errors, *STATISTICS]]


def variance_components(model: HeightModel) -> pd.DataFrame:
    """Of the richest curve that serves a plot with heights. One that is not calibrated has only the trees' residual."""
    curve = next((curve for curve in model.curves if not curve.of_heights), model.curves[0])
    variances = curve.variances
    rows: list[tuple[str, str, float, Text]] = []
    if variances.calibrates:
        plot = variances.plot
        correlation = plot[LEVEL, SLOPE] / np.sqrt(plot[LEVEL, LEVEL] * plot[SLOPE, SLOPE])
        of_level = say("ln(H − 1.3)")
        rows += [
            ("plot_level", "variance", plot[LEVEL, LEVEL], of_level),
            ("plot_slope", "variance", plot[SLOPE, SLOPE], say("ln(slope of ln(H − 1.3) on ln d)")),
            ("plot_level_slope", "correlation", correlation, say("from −1 to 1")),
            ("species_within_plot", "variance", variances.cell, of_level),
        ]
    of_tree = say("a usual tree's variance in m² is residual × (H − 0.3)^power")
    rows += [
        ("tree_residual", "variance", variances.residual, of_tree),
        ("residual_power", "power", variances.power, of_tree),
    ]
    table = pd.DataFrame(rows, columns=["component", "statistic", "estimate", "scale"], dtype=object)
    return table.astype({"estimate": float})
