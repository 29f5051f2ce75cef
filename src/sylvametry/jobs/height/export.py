"""Trace a height model: the curve for a tree of no known plot, or one plot's calibrated curves."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...export.forms import trace_network
from ...export.outcomes import trace_input
from ...export.program import Program, clip, pick, weighted
from ...fieldbook.dimensions import BREAST_HEIGHT
from ...modelling.inputs import Input
from ...tables.units import convert
from ...tables.words import label
from ...text import DataError, Text, listed, say
from .curves import (
    LEAST_ABOVE,
    MOST_ABOVE,
    EquationCurves,
    NetworkCurves,
    SpeciesCurves,
    StandCurve,
    StandTerms,
    bend_of,
    korf_shape,
    slope_of,
)
from .effects import Calibration, LogCurve, Shifts
from .equations import EQUATIONS
from .prediction import predict_heights, serving
from .trees import GIVEN, Trees

if TYPE_CHECKING:
    from .model import HeightModel

PLOTS_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class _Tree:
    """The tree that the program is given."""

    dbh: Any  # traced, in cm
    species: Any  # traced: its place among the `probes`
    probes: Trees  # on its plot: one for each of the model's species, and one for any other
    is_on_known_plot: bool


def trace_model(program: Program, model: "HeightModel", plot: str | None) -> None:
    dbh = _diameter(program, model)
    species = trace_input(program, model.species) if model.species else 0
    probes, recalled = _probes(model, plot)
    tree = _Tree(dbh=dbh, species=species, probes=probes, is_on_known_plot=plot is not None)
    curve = model.curves[serving(model.curves, probes.stands)[0]]
    if isinstance(curve, StandCurve):
        log_curve = _stand_curve(program, model, curve, tree)
    else:
        assert isinstance(curve, SpeciesCurves)
        log_curve = _species_curves(program, model, curve, tree)
    shifts, covariance = predict_heights(model.curves, probes, recalled).calibration
    to_the_mean = Shifts(level=pick(species, shifts.level + covariance.level / 2), slope=pick(species, shifts.slope))
    above, _ = log_curve._replace(shape=program.let("shape", log_curve.shape)).at(to_the_mean)
    program.output(f"{model.layout.height}_predicted", convert(BREAST_HEIGHT + above, "m", model.layout.height_unit))
    program.about.append(_about(model, plot))


def _diameter(program: Program, model: "HeightModel") -> Any:
    trained = model.diameters
    low, high, usual = model.typed_per_cm * np.array([trained.low, trained.high, trained.usual])
    about = say("{unit}, trained on {low:.5g} to {high:.5g}", unit=model.layout.dbh_unit, low=low, high=high)
    return program.let("diameter", program.number(model.layout.dbh, about, usual, (low, high)) / model.typed_per_cm)


def _probes(model: "HeightModel", plot: str | None) -> tuple[Trees, Calibration | None]:
    """A tree of each species, on a usual stand or on the known plot; and that plot's calibration."""
    species = np.append(model.group_of, -1) if model.species else np.zeros(1, int)
    visit = np.zeros(len(species), int)
    if plot is None:
        usual = np.append(np.full(GIVEN, np.nan), [each.usual for each in model.given])
        return Trees.probes(species, visit, usual[None]), None
    labels = model.known.labels if model.known else []
    if not model.known or label(plot) not in labels:
        message = "{@plot}: the model knows no plot {name!r}; found {found}."
        raise DataError(say(message, name=plot, found=listed(labels, PLOTS_NAMED)))
    place = labels.index(label(plot) or "")
    probes = Trees.probes(species, visit, model.known.stands[[place]])
    return probes, model.known.recall(np.full(len(species), place), species)


def _about(model: "HeightModel", plot: str | None) -> Text:
    unit = model.layout.height_unit
    delivered = convert(model.rmse, "m", unit)
    if plot is not None:
        message = "These are the calibrated curves of plot {name}. The model's held-out RMSE is {rmse:.3g} {unit}."
        return say(message, name=plot, rmse=delivered, unit=unit)
    message = (
        "This is the curve for a tree whose plot is unknown, with no calibration. Its own held-out RMSE is "
        "{rmse:.3g} {unit}, against {delivered:.3g} for the whole model. For one plot's calibrated curves, see {@plot}."
    )
    return say(message, rmse=convert(model.plain_rmse, "m", unit), unit=unit, delivered=delivered)


def _stand_curve(program: Program, model: "HeightModel", curve: StandCurve, tree: _Tree) -> LogCurve:
    stands = tree.probes.stands
    reference = float(curve.stand.log_reference(stands, curve.reference)[0])
    terms = curve.stand.matrix(stands)[0].tolist() if tree.is_on_known_plot else _terms(program, model, curve.stand)

    def parameter(name: str, place: int) -> Any:
        shared = weighted(curve.shared[place], terms)
        own = curve.own[tree.probes.species, place].T
        of_species = sum(pick(tree.species, values) * term for values, term in zip(own, terms, strict=False))
        return program.let(name, shared + of_species)

    level, log_slope, raw_bend = (parameter(name, i) for i, name in enumerate(["level", "steepness", "curvature"]))
    bend = program.let("bend", bend_of(raw_bend))
    return LogCurve(level=level, shape=korf_shape(np.log(tree.dbh) - reference, slope_of(log_slope), bend))


def _terms(program: Program, model: "HeightModel", stand: StandTerms) -> list[Any]:
    """`StandTerms.matrix`, from the user's stand columns."""
    assert not stand.has_size
    z = []
    for i, column in enumerate(stand.numbers):
        value = clip(trace_input(program, model.given[column - GIVEN]), stand.low[i], stand.high[i])
        held = np.log(value) if stand.logged[i] else value
        z.append(program.let("z", (held - stand.centre[i]) / stand.scale[i]))
    terms = [1.0, *z, *(program.let("t", term) for term in stand.smooth_terms(z))]
    for column, count in zip(stand.classes, stand.class_counts, strict=True):
        place = trace_input(program, model.given[column - GIVEN])
        terms += [pick(place, row) for row in np.eye(count, count + 1)]
    return terms


def _species_curves(program: Program, model: "HeightModel", curve: SpeciesCurves, tree: _Tree) -> LogCurve:
    top = _dominant_height(program, model, curve, tree)
    curve_of = curve.curve_of[tree.probes.species]

    def log_above(dbh: Any) -> Any:
        if isinstance(curve, EquationCurves):
            parameters = [program.let("p", pick(tree.species, values)) for values in curve.parameters[curve_of].T]
            above = EQUATIONS[curve.equation].above(dbh, top, parameters)
        else:
            assert isinstance(curve, NetworkCurves)
            used = np.unique(curve_of)
            heights = {i: program.let("n", trace_network(program, curve.networks[i], [dbh, top])) for i in used}
            above = sum(pick(tree.species, curve_of == i) * height for i, height in heights.items()) - BREAST_HEIGHT
        return np.log(clip(above, LEAST_ABOVE, MOST_ABOVE))

    level: Any = program.let("level", log_above(curve.reference)) if curve.variances.calibrates else 0.0
    return LogCurve(level=level, shape=log_above(tree.dbh) - level)


def _dominant_height(program: Program, model: "HeightModel", curve: SpeciesCurves, tree: _Tree) -> Any:
    dominant = curve.dominant
    if dominant is None:
        return None
    if tree.is_on_known_plot:
        return float(dominant.of(tree.probes)[0])
    if model.top is not None:
        return trace_input(program, model.given[model.top - GIVEN])
    asked = Input(
        name="dominant_height",
        kind="number",
        unit="m",
        low=dominant.low,
        high=dominant.high,
        usual=dominant.usual,
        unstated=model.layout.height_unit,
    )
    return trace_input(program, asked)
