"""A user's scikit-learn regressors as candidates. They see no plot's measured heights, and are only compared."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...modelling.estimators import fit_estimator
from ...modelling.inputs import Input
from ...tables.units import convert
from ...validation.folds import cross_fit
from .contest import Contest
from .outline import Understood
from .trees import GIVEN, Trees


@dataclass(frozen=True, kw_only=True)
class Heights:
    """One candidate's, in metres."""

    held_out: np.ndarray  # of the scored trees
    filled: np.ndarray  # of the selection's `blanks`


@dataclass(frozen=True, kw_only=True)
class Regressors:
    heights: dict[str, Heights]
    dropped: Mapping[str, str]  # those that failed, and why


def cross_validate(estimators: Mapping[str, Any], read: Understood, contest: Contest) -> Regressors:
    if not estimators:
        return Regressors(heights={}, dropped={})
    folds = contest.folds
    unit = read.model.layout.height_unit
    inputs = _inputs(read)
    X_training, X_scored, X_blanks = (
        _values(read, trees) for trees in (read.measured, contest.scored_on, read.selection.blanks)
    )
    y = convert(read.measured.height, "m", unit)

    def fit_fold(estimator: Any, fold: int) -> Heights:
        rows = folds.training(fold)
        fitted = fit_estimator(estimator, inputs, X_training[rows], y[rows])
        return Heights(
            held_out=convert(fitted.predict(X_scored[folds.held(fold)]), unit, "m"),
            filled=convert(fitted.predict(X_blanks), unit, "m"),
        )

    fits = cross_fit({name: partial(fit_fold, estimator) for name, estimator in estimators.items()}, folds, final=[])
    order = np.argsort(np.concatenate([folds.held(fold) for fold in range(folds.run)]))
    heights = {
        name: Heights(
            held_out=np.concatenate([part.held_out for part in parts])[order],
            filled=np.mean([part.filled for part in parts], axis=0),
        )
        for name, parts in fits.by_fold.items()
    }
    return Regressors(heights=heights, dropped=fits.dropped)


def _stand_columns(read: Understood) -> list[int]:
    """One that was made from the measured heights holds each scored tree's own, so it is withheld."""
    return [column for column in range(GIVEN, GIVEN + len(read.model.given)) if column not in read.of_heights]


def _inputs(read: Understood) -> list[Input]:
    model = read.model
    inputs = [Input(model.layout.dbh, "number", model.layout.dbh_unit)]
    if model.species:
        inputs.append(replace(model.species, classes=model.group_names, spellings=model.group_names))
    return inputs + [model.given[column - GIVEN] for column in _stand_columns(read)]


def _values(read: Understood, trees: Trees) -> np.ndarray:
    """A column for each of the `_inputs`."""
    columns = [trees.dbh * read.model.typed_per_cm]
    if read.model.species:
        columns.append(np.where(trees.species >= 0, trees.species, np.nan))
    return np.column_stack([*columns, trees.stands[:, _stand_columns(read)][trees.visit]])
