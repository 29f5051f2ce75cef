"""Which inputs matter to the delivered model, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..learners.forms import Form
from ..text import say
from ..validation import explain
from ..validation.folds import ALL
from ..work import parallel_map
from .compare import Comparison
from .inputs import Input
from .problem import Problem

# As many points and classes as a small figure has room for.
CURVE_POINTS = 15
CLASSES_SHOWN = 20
CURVE_SPAN = (0.02, 0.98)  # quantiles of an input, beyond which too few rows support its curve
BEARINGS = np.arange(0.0, 361, 30)


@dataclass(frozen=True, kw_only=True)
class Explanation:
    importance: pd.DataFrame
    responses: pd.DataFrame

    def rises(self, inputs: list[Input]) -> np.ndarray:
        """Each input's rise in RMSE. Of several targets, it is the largest share of any one's highest rise."""
        rises = self.importance.pivot(index="input", columns="target", values="rmse_rise")
        if rises.shape[1] > 1:
            rises = rises.clip(lower=0) / rises.max()
        return rises.max(axis=1).fillna(0)[[each.name for each in inputs]].to_numpy(copy=True)


def explanation(comparisons: Sequence[Comparison]) -> Explanation:
    def of_target(comparison: Comparison) -> Explanation:
        return Explanation(importance=_importance(comparison), responses=_responses(comparison))

    parts = parallel_map(of_target, comparisons, say("Explaining the model"))
    return Explanation(
        importance=pd.concat([part.importance for part in parts], ignore_index=True),
        responses=pd.concat([part.responses for part in parts], ignore_index=True),
    )


def _predict(problem: Problem, form: Form, X: np.ndarray) -> np.ndarray:
    return problem.bounded(form.predict(X))


def _importance(comparison: Comparison) -> pd.DataFrame:
    problem = comparison.problem
    fits = comparison.fits[comparison.method]
    by_fold: list[explain.Predict] = [partial(_predict, problem, fits[fold]) for fold in range(problem.folds.run)]
    rise, error = explain.importance(by_fold, problem.X, problem.y, problem.folds, problem.seed)
    names = [each.name for each in problem.inputs]
    table = pd.DataFrame({"target": problem.target, "input": names, "rmse_rise": rise, "standard_error": error})
    return table.sort_values("rmse_rise", ascending=False, kind="stable")


def _responses(comparison: Comparison) -> pd.DataFrame:
    """A number's points are in `value`, and a class input's in `class`."""
    problem = comparison.problem
    predict = partial(_predict, problem, comparison.fits[comparison.method][ALL])
    background = explain.background(problem.X, problem.seed)

    def curve(column: int) -> pd.DataFrame:
        each = problem.inputs[column]
        grid = _grid(each, problem.X[:, column])
        is_class = each.kind == "class"
        columns = {
            "target": problem.target,
            "input": each.name,
            "value": np.nan if is_class else grid,
            "class": pd.Series([each.spellings[int(code)] if is_class else None for code in grid], dtype="str"),
            "predicted": explain.response(predict, background, column, grid),
        }
        return pd.DataFrame(columns)

    return pd.concat(parallel_map(curve, range(len(problem.inputs))))


def _grid(each: Input, values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([each.usual])
    if each.kind == "aspect":
        return BEARINGS
    if each.kind == "class":
        codes, counts = np.unique(known, return_counts=True)
        return np.sort(codes[np.argsort(-counts, kind="stable")[:CLASSES_SHOWN]])
    low, high = np.quantile(known, CURVE_SPAN)
    return np.unique(np.linspace(low, high, CURVE_POINTS))
