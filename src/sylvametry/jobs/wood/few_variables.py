"""Held-out error against the number of variables measured, with the variables chosen inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...learners.coding import Coding
from ...learners.members import splines
from ...learners.stepwise import Stepwise
from ...modelling.members import prepare
from ...modelling.problem import Problem
from ...text import say
from ...validation.folds import ALL
from ...validation.scores import cluster_standard_error
from ...work import parallel_map
from .settings import WoodSettings

MOST_VARIABLES = 8  # More are no longer a few to measure.
MOST_ROWS = 5000  # A model is fitted for every count of variables in every fold, so a larger table is thinned.
FEWEST_ROWS = 10  # that the additive model needs. With fewer, the mean is predicted.
NEAR_BEST = 1.05  # The fewest variables whose RMSE is within this ratio of the best are enough.


@dataclass(frozen=True, kw_only=True)
class FewVariables:
    needed: pd.DataFrame  # an additive model's error on the first 1, 2, … variables of a forward search
    picked: pd.DataFrame  # how often stepwise selection picks each variable


def few_variables(problems: Sequence[Problem], settings: WoodSettings) -> FewVariables:
    def of_target(problem: Problem) -> FewVariables:
        ranking = _ranking(problem, _training_rows(problem, ALL))
        return FewVariables(needed=_needed(problem, ranking), picked=_picked(problem, settings).iloc[ranking])

    parts = parallel_map(of_target, problems, say("Finding the variables worth measuring"))
    return FewVariables(
        needed=pd.concat([part.needed for part in parts], ignore_index=True),
        picked=pd.concat([part.picked for part in parts], ignore_index=True),
    )


def _training_rows(problem: Problem, fold: int) -> np.ndarray:
    step = len(problem.y) // MOST_ROWS + 1
    return problem.folds.training(fold)[::step]


def _selected(problem: Problem, rows: np.ndarray, selector: Stepwise) -> list[int]:
    """The inputs of which the selector takes any coded column, in their order of entry."""
    X = problem.X[rows]
    coding = Coding.standard(X, problem.kinds)
    selector.search(coding.apply(X), problem.y[rows])
    return list(dict.fromkeys(coding.owners[selector.selected_].tolist()))


def _ranking(problem: Problem, rows: np.ndarray) -> list[int]:
    """Every input, in the order that a forward search takes them in. Those that add nothing come last."""
    entered = _selected(problem, rows, Stepwise("forward", p_enter=1))
    return list(dict.fromkeys([*entered, *range(len(problem.inputs))]))


def _picked(problem: Problem, settings: WoodSettings) -> pd.DataFrame:
    selector = Stepwise(p_enter=settings.enter, p_remove=settings.remove)
    counts = np.zeros(len(problem.inputs), int)
    for fold in range(problem.folds.run):
        counts[_selected(problem, _training_rows(problem, fold), selector)] += 1
    names = [each.name for each in problem.inputs]
    return pd.DataFrame({"target": problem.target, "input": names, "folds_picked": counts, "folds": problem.folds.run})


def _needed(problem: Problem, ranking: list[int]) -> pd.DataFrame:
    """`ranking` is that on all samples, and only names the rows: each fold ranks the variables for itself."""
    folds = problem.folds
    most = min(MOST_VARIABLES, len(problem.inputs))
    squared_errors = (_held_out(problem, most) - problem.y)[:, folds.scored] ** 2
    rmse = np.sqrt(squared_errors.mean(axis=1))
    mse_error = np.array([cluster_standard_error(row, folds.groups[folds.scored]) for row in squared_errors])
    fewest = np.argmax(rmse <= NEAR_BEST * rmse.min())
    columns = {
        "target": problem.target,
        "variables": np.arange(1, most + 1),
        "added": [problem.inputs[column].name for column in ranking[:most]],
        "rmse": rmse,
        "rmse_se": mse_error / np.where(rmse > 0, 2 * rmse, 1),  # by the delta method
        "enough": np.arange(most) == fewest,
    }
    return pd.DataFrame(columns)


def _held_out(problem: Problem, most: int) -> np.ndarray:
    """The held-out predictions from 1 to `most` variables: counts by rows."""
    predicted = np.zeros((most, len(problem.y)))
    for fold in range(problem.folds.run):
        training = _training_rows(problem, fold)
        held = problem.folds.held(fold)
        ranking = _ranking(problem, training)
        for count in range(1, most + 1):
            predicted[count - 1, held] = _predict_from(problem, ranking[:count], training, held)
    return predicted


def _predict_from(problem: Problem, columns: list[int], training: np.ndarray, held: np.ndarray) -> np.ndarray:
    if len(training) < FEWEST_ROWS:
        return np.full(len(held), problem.y[training].mean())
    narrowed = replace(problem, X=problem.X[:, columns], inputs=[problem.inputs[column] for column in columns])
    form = prepare(narrowed, training).fit(splines)
    return problem.bounded(form.predict(narrowed.X[held]))
