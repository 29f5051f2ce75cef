"""The paper's tables: its stepwise searches on all samples, and each model's output regressed on its target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...modelling.by_class import ByPosition, class_of
from ...modelling.compare import Comparison
from ...modelling.inputs import Input
from ...validation.folds import ALL
from .paper import PaperModels
from .settings import PAPER_MODELS, SEARCHES

FEWEST_POINTS = 3  # Any two lie on a line.


@dataclass(frozen=True, kw_only=True)
class Search:
    target: str
    candidate: str
    picked: list[str]
    steps: pd.DataFrame


def searches(models: Sequence[PaperModels]) -> list[Search]:
    return [_search(each, name) for each in models for name in each.candidates() if name in SEARCHES]


def _search(models: PaperModels, name: str) -> Search:
    problem = models.problem
    training = problem.part(ALL)
    inputs = models.standardised(training)
    selector = models.search(name, inputs, training.y)
    names = [problem.inputs[owner].name for owner in inputs.coding.owners]
    steps = selector.history_.assign(feature=[names[column] for column in selector.history_.feature])
    steps.insert(0, "target", problem.target)
    steps.insert(1, "candidate", name)
    picked = dict.fromkeys(names[column] for column in selector.selected_)
    return Search(target=problem.target, candidate=name, picked=list(picked), steps=steps)


def key_variables(found: Sequence[Search]) -> pd.DataFrame | None:
    rows = [{"target": each.target, "candidate": each.candidate, "inputs": ", ".join(each.picked)} for each in found]
    return pd.DataFrame(rows) if rows else None


def stepwise_history(found: Sequence[Search]) -> pd.DataFrame | None:
    parts = [each.steps for each in found if len(each.steps)]
    return pd.concat(parts, ignore_index=True) if parts else None


class Points(NamedTuple):
    target: np.ndarray
    output: np.ndarray

    def of(self, rows: np.ndarray) -> "Points":
        return Points(self.target[rows], self.output[rows])


@dataclass(frozen=True, kw_only=True, eq=False)
class Outputs:
    """Of one model, on its own training samples and on held-out trees."""

    target: str
    candidate: str
    fit: Points
    test: Points


class Line(NamedTuple):
    slope: float = np.nan
    intercept: float = np.nan
    r: float = np.nan


@dataclass(frozen=True, kw_only=True)
class _Positions:
    """The samples of one class of positions, or all of them."""

    rows: np.ndarray  # whether each training row is among them
    first: float | str = np.nan
    last: float | str = np.nan
    is_thin: bool = False


def outputs(comparisons: Sequence[Comparison]) -> list[Outputs]:
    """Of those of the paper's models that were compared."""
    return [_outputs(each, name) for each in comparisons for name in PAPER_MODELS if name in each.fits]


def _outputs(comparison: Comparison, name: str) -> Outputs:
    problem = comparison.problem
    return Outputs(
        target=problem.target,
        candidate=name,
        fit=Points(problem.y, comparison.fits[name][ALL].predict(problem.X)),
        test=Points(comparison.observed, comparison.predicted[name]),
    )


def output_on_target(comparisons: Sequence[Comparison], found: Sequence[Outputs]) -> pd.DataFrame | None:
    """A row for each model. The model by position has one more for each class of positions."""
    by_target = {each.problem.target: each for each in comparisons}
    rows = []
    for each in found:
        comparison = by_target[each.target]
        scored = comparison.problem.folds.scored
        rows += [_row(each, positions, scored) for positions in _positions(comparison, each.candidate)]
    return pd.DataFrame(rows) if rows else None


def _row(of_model: Outputs, positions: _Positions, scored: np.ndarray) -> dict[str, object]:
    fit = regress(of_model.fit.of(positions.rows))
    test = regress(of_model.test.of(positions.rows[scored]))
    return {
        "target": of_model.target,
        "candidate": of_model.candidate,
        "position": positions.first,
        "last_position": positions.last,
        "thin": positions.is_thin,
        "rows": int(positions.rows.sum()),
        **{f"fit_{name}": value for name, value in fit._asdict().items()},
        **{f"test_{name}": value for name, value in test._asdict().items()},
    }


def _positions(comparison: Comparison, name: str) -> list[_Positions]:
    problem = comparison.problem
    parts = [_Positions(rows=np.ones(len(problem.y), bool))]
    form = comparison.fits[name][ALL]
    if not isinstance(form, ByPosition):
        return parts
    position = problem.inputs[form.column]
    values = problem.X[:, form.column]
    classes = class_of(values, form.edges)
    for place, own_form in enumerate(form.forms):
        rows = classes == place
        if rows.any():
            first = _as_typed(position, values[rows].min())
            last = _as_typed(position, values[rows].max())
            parts.append(_Positions(rows=rows, first=first, last=last, is_thin=own_form is None))
    return parts


def _as_typed(position: Input, value: float) -> float | str:
    return position.spellings[int(value)] if position.classes else value


def regress(points: Points) -> Line:
    """Output on target, as MATLAB's `postreg` does it: slope, intercept and Pearson's r."""
    target, output = points
    if len(target) < FEWEST_POINTS or not np.ptp(target):
        return Line()
    slope = np.mean((target - target.mean()) * (output - output.mean())) / target.var()
    return Line(
        slope=slope,
        intercept=output.mean() - slope * target.mean(),
        r=slope * target.std() / output.std() if np.ptp(output) else np.nan,
    )
