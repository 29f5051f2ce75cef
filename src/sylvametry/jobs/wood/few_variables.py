"""Held-out error against the number of variables measured, with the variables chosen inside each fold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...learners.coding import Coding
from ...learners.members import splines
from ...learners.stepwise import StepwiseSelector
from ...modelling.compare import fit_member, prepare
from ...modelling.problem import Problem
from ...validation.folds import ALL
from ...validation.scores import cluster_standard_error
from .settings import WoodSettings

MOST_VARIABLES, MOST_ROWS = 8, 5000
NEAR_BEST = 1.05


def few_variables(problem: Problem, names: list[str], settings: WoodSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An additive model's error on the first 1, 2, … variables of a forward search, and how often each is picked."""
    folds, most = problem.folds, min(MOST_VARIABLES, len(names))
    predicted, picked, orders = np.zeros((most, len(problem.y))), np.zeros(len(names), int), {}
    for fold in [ALL, *range(folds.run)]:
        rows = folds.training(fold)[:: len(problem.y) // MOST_ROWS + 1]
        coding = Coding.standard(problem.X[rows], problem.kinds)
        Z, y = coding.apply(problem.X[rows]), problem.y[rows]
        ranked = coding.owners[StepwiseSelector("forward", p_enter=1).fit(Z, y).selected_]
        order = orders[fold] = list(dict.fromkeys([*ranked.tolist(), *range(len(names))]))
        if fold == ALL:
            continue
        picked[
            np.unique(
                coding.owners[StepwiseSelector(p_enter=settings.enter, p_remove=settings.remove).fit(Z, y).selected_]
            )
        ] += 1
        for count in range(1, most + 1):
            part = replace(problem, X=problem.X[:, order[:count]], kinds=[problem.kinds[i] for i in order[:count]])
            form = fit_member(splines, prepare(part, rows)) if len(rows) >= 10 else None
            predicted[count - 1, folds.held(fold)] = (
                problem.bounded(form.predict(part.X[folds.held(fold)])) if form else y.mean()
            )
    squares = (predicted - problem.y)[:, folds.scored] ** 2
    rmse = np.sqrt(squares.mean(axis=1))
    curve = pd.DataFrame(
        {
            "target": problem.target,
            "variables": np.arange(1, most + 1),
            "added": [names[i] for i in orders[ALL][:most]],
            "rmse": rmse,
            "rmse_se": [cluster_standard_error(row, folds.groups[folds.scored]) for row in squares]
            / (2 * rmse + 1e-300),
            "enough": np.arange(most) == np.argmax(rmse <= NEAR_BEST * rmse.min()),
        }
    )
    picks = pd.DataFrame({"target": problem.target, "input": names, "folds_picked": picked, "folds": folds.run})
    return curve, picks.iloc[orders[ALL]]
