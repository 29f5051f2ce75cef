"""The tables that a forester takes away: the two-way table, the coefficients, and the formulas."""

import numpy as np
import pandas as pd

from ...mensuration.stem_forms import LEAST_HEIGHT, STEM_FORMS
from ...modelling.problem import Problem
from ...tables.units import convert
from ...validation.folds import ALL
from ..equations.equation import metric_unit
from ..equations.model import StemModel
from . import classical
from .contest import Contest

ANY_SPECIES = "*"
STEPS = (1, 2, 5, 10, 20, 50, 100)  # between a table's diameters, or its heights, in the user's unit
MOST_STEPS = 35
MOST_TABULATED = 40  # species, the commonest
NEAR_STEPS = 2  # A cell is within the felled trees' range if one of them is within so many steps of it, both ways.


def volume_table(model: StemModel, problem: Problem) -> pd.DataFrame:
    """Every target by diameter and height, for each species. Any further input is at its usual value."""
    layout = model.layout
    typed = [convert(problem.X[:, i], each.unit, each.unstated) for i, each in enumerate(model.sizes)]
    least = (0.0, convert(LEAST_HEIGHT, "m", model.sizes[-1].unstated))
    axes = [_axis(values, floor) for values, floor in zip(typed, least, strict=False)]
    cells = np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)
    species = layout.species_of(problem.X)
    counts = np.bincount(species, minlength=layout.species + 1)[: max(layout.species, 1)]
    parts = []
    for code in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_TABULATED)]:
        X = np.tile([each.usual for each in model.inputs], (cells.shape[1], 1))
        part: dict[str, object] = {}
        if layout.species:
            X[:, layout.species_column] = code
            part[model.others[0].name] = model.others[0].spellings[code]
        for i, each in enumerate(model.sizes):
            X[:, i] = convert(cells[i], each.unstated, each.unit)
            part[each.name] = cells[i]
        part |= {each.target: each.value(X) for each in model.outcomes}
        part["extrapolated"] = ~_is_near(axes, [values[species == code] for values in typed])
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


def _axis(values: np.ndarray, floor: float) -> np.ndarray:
    """Round values that span those of the felled trees."""
    step = next((step for step in STEPS if np.ptp(values) <= MOST_STEPS * step), STEPS[-1])
    first = max(np.floor(values.min() / step), np.floor(floor / step) + 1)
    return step * np.arange(first, max(np.ceil(values.max() / step), first + 1) + 1)


def _is_near(axes: list[np.ndarray], sizes: list[np.ndarray]) -> np.ndarray:
    from scipy.ndimage import maximum_filter

    has_tree = np.zeros([len(axis) for axis in axes], bool)
    places = [np.abs(values[:, None] - axis).argmin(axis=1) for axis, values in zip(axes, sizes, strict=True)]
    has_tree[tuple(places)] = True
    return maximum_filter(has_tree, 2 * NEAR_STEPS + 1, mode="constant").ravel()


def _species_names(model: StemModel) -> list[str]:
    return [*(model.others[0].spellings if model.layout.species else []), ANY_SPECIES]


def coefficients(model: StemModel, contests: list[Contest]) -> pd.DataFrame:
    """Of every published form, for diameters in cm, heights in m and the target in its own unit."""
    parts = {
        each.comparison.problem.target: classical.coefficient_table(
            each.classical, model.layout, each.comparison.problem.part(ALL), _species_names(model)
        )
        for each in contests
    }
    return pd.concat(parts, names=["target"]).reset_index(level=0).reset_index(drop=True)


def formulas(model: StemModel, contests: list[Contest]) -> pd.DataFrame | None:
    """Each target's published form, the delivered or else the best one, as a table that `equations` takes."""
    rows = []
    for contest, outcome, quantity in zip(contests, model.outcomes, model.quantities, strict=True):
        # A formula cannot say that thin trees have none.
        if not (contest.classical and metric_unit(outcome.unit)) or contest.pooled.allometry.onset.dbh:
            continue
        name = model.method if model.method in contest.classical else contest.classical[0]
        data = contest.comparison.problem.part(ALL)
        fits = classical.log_fits(name, model.layout, data)
        for code in fits if model.is_by_species else [model.layout.species]:
            fit = fits[code]
            dbh = data.X[fit.rows, 0]
            row = {"species": _species_names(model)[code], "quantity": quantity}
            units = {"dbh_unit": "cm", "height_unit": "m", "unit": outcome.unit}
            formula = STEM_FORMS[name].written(fit.fitted.coefficients, fit.correction)
            extent = {"min_dbh": dbh.min(), "max_dbh": dbh.max(), "error_pct": 100 * fit.error_of_sum(data)}
            rows.append({**row, "formula": formula, **units, **extent, "candidate": name})
    return pd.DataFrame(rows) if rows else None
