"""Fit the candidates on the same folds, blend them, and score what will be delivered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..learners.forms import Blend, Form
from ..learners.members import MEMBERS, Member
from ..validation.blending import blend_weights
from ..validation.folds import ALL, cross_fit
from ..validation.intervals import Interval
from ..validation.scores import clearly_better, has_skill, score_table
from ..work import parallel_map
from .estimators import check_estimators, fit_estimator
from .members import prepare
from .outcome import Compact, Outcome
from .problem import Problem

Candidate = Callable[[int], Form]  # from a fold's number to the form fitted on its training rows
Fits = dict[int, Form]  # by fold, with the fit to all rows under ALL
COMPACT = ("networks", "splines", "regression")  # the members that can be written as an equation


@dataclass(frozen=True, kw_only=True)
class Comparison:
    problem: Problem
    method: str
    dropped: Mapping[str, str]  # the candidates that could not be fitted, and why
    fits: Mapping[str, Fits] = field(default_factory=dict)
    predicted: Mapping[str, np.ndarray] = field(default_factory=dict)  # held out, for the scored rows
    weights: Mapping[str, float] = field(default_factory=dict)  # in the blend
    stand_in: str | None = None  # the candidate that is delivered as `auto`, where the blend was clearly worse
    drawn: np.ndarray | None = None  # places among the scored rows, where some stand for more ground than others

    @property
    def observed(self) -> np.ndarray:
        return self.problem.y[self.problem.folds.scored]

    @property
    def groups(self) -> np.ndarray:
        return self.problem.folds.groups[self.problem.folds.scored]

    @property
    def fold_of(self) -> np.ndarray:
        """The fold that held each scored row out."""
        return self.problem.folds.of_row[self.problem.folds.scored]

    def counted(self, values: np.ndarray) -> np.ndarray:
        """A value for each scored row, as often as that row counts in the scores."""
        return values if self.drawn is None else values[self.drawn]

    def rmse(self, name: str) -> float:
        return self.rmse_of(self.predicted[name])

    def rmse_of(self, predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean(self.counted(predicted - self.observed) ** 2)))

    def interval(self, name: str) -> Interval:
        return Interval.fit(self.counted(self.observed), self.counted(self.predicted[name]))

    def has_skill(self) -> bool:
        predicted = self.predicted[self.method]
        return has_skill(self.counted(self.observed), self.counted(predicted), self.counted(self.groups))

    def with_candidate(self, name: str, fits: Fits, predicted: np.ndarray | None = None) -> "Comparison":
        """Enter a model, or replace one. It is scored here unless its held-out predictions are at hand."""
        predicted = held_out(self.problem, fits) if predicted is None else predicted
        return replace(self, fits={**self.fits, name: fits}, predicted={**self.predicted, name: predicted})

    def scores(self, more: Mapping[str, Mapping[str, float]] | None = None) -> pd.DataFrame:
        """The table of scores. `more` gives further columns, each by candidate."""
        table = score_table(
            self.problem.target,
            self.counted(self.observed),
            {name: self.counted(values) for name, values in self.predicted.items()},
            self.counted(self.groups),
            self.method,
            self.dropped,
        )
        for column, values in {"weight": self.weights, **(more or {})}.items():
            table.insert(table.columns.get_loc("note"), column, table.candidate.map(values).astype(float))
        return table

    def outcome(self, unit: str | None, compact: Sequence[str] = COMPACT) -> Outcome:
        """The delivered model, with the best of the `compact` candidates for export."""
        best = min((name for name in compact if name in self.fits), key=self.rmse)
        return Outcome(
            target=self.problem.target,
            unit=unit,
            form=self.fits[self.method][ALL],
            floor=self.problem.floor,
            ceiling=self.problem.ceiling,
            interval=self.interval(self.method),
            rmse=self.rmse(self.method),
            has_skill=self.has_skill(),
            compact=Compact(name=best, form=self.fits[best][ALL], interval=self.interval(best), rmse=self.rmse(best)),
        )


def held_out(problem: Problem, fits: Fits) -> np.ndarray:
    """Each scored row's prediction, by the fit that did not see it."""
    folds = problem.folds
    parts = parallel_map(lambda fold: fits[fold].predict(problem.X[folds.held(fold)]), range(folds.run))
    values = np.empty(len(problem.y))
    for fold, part in enumerate(parts):
        values[folds.held(fold)] = part
    return problem.bounded(values[folds.scored])


def compare(
    problem: Problem,
    method: str,
    others: Mapping[str, Candidate],
    *,
    members: Mapping[str, Member] = MEMBERS,
    estimators: Mapping[str, Any] | None = None,
    finish: Callable[[Form, int], Form] = lambda form, fold: form,
    plain: Sequence[str] = (),
) -> Comparison:
    """`members` are blended as `auto`. `others`, and the user's `estimators`, are only compared.

    `finish` gives a fold's member the form in which it would be delivered, and it is scored and weighed in that form.
    A member, or one of the `plain` others, takes the blend's place if it is clearly better.
    """
    return compare_candidates(problem, method, others, _member_candidates(problem, members, finish), estimators, plain)


def compare_candidates(
    problem: Problem,
    method: str,
    others: Mapping[str, Candidate],
    members: Mapping[str, Candidate],
    estimators: Mapping[str, Any] | None = None,
    plain: Sequence[str] = (),
) -> Comparison:
    """The same, for a job that prepares its own members."""
    estimators = estimators or {}
    check_estimators(estimators, [*others, *members])
    candidates: dict[str, Candidate] = {
        **others,
        **members,
        **{name: partial(_users_candidate, estimator, problem) for name, estimator in estimators.items()},
    }
    fitted = cross_fit(candidates, problem.folds, [*members, *others])
    fitted.require(method)
    found = Comparison(problem=problem, method=method, dropped=fitted.dropped)
    for name, forms in fitted.by_fold.items():
        final = {ALL: fitted.final[name]} if name in fitted.final else {}
        found = found.with_candidate(name, dict(enumerate(forms)) | final)
    blended = [name for name in members if name in found.fits]
    return _with_stand_in(_with_blend(found, blended), [*blended, *plain])


def _member_candidates(
    problem: Problem, members: Mapping[str, Member], finish: Callable[[Form, int], Form]
) -> dict[str, Candidate]:
    folds = [ALL, *range(problem.folds.run)]
    samples = parallel_map(lambda fold: prepare(problem, problem.folds.training(fold)), folds)
    prepared = dict(zip(folds, samples, strict=True))

    def fit(member: Member, fold: int) -> Form:
        return finish(prepared[fold].fit(member), fold)

    return {name: partial(fit, member) for name, member in members.items()}


def _users_candidate(estimator: Any, problem: Problem, fold: int) -> Form:
    training = problem.part(fold)
    fitted = fit_estimator(estimator, problem.inputs, training.X, training.y)
    fitted.predict(problem.X[problem.folds.held(fold)])  # If it fails there, it is dropped with its reason.
    return fitted


def _with_blend(found: Comparison, names: list[str]) -> Comparison:
    """Each row is scored with weights that were fitted to the other folds' predictions."""
    table = np.column_stack([found.predicted[name] for name in names])
    folds = [ALL, *range(found.problem.folds.run)]
    fold_of = found.fold_of
    if found.problem.folds.run == 1:  # The one held-out fold is halved, and each half scores the other's weights.
        fold_of = np.unique(found.groups, return_inverse=True)[1] % 2
    others = {fold: fold_of != fold for fold in {*folds, *fold_of}}
    weights = {
        fold: blend_weights(table[rows], found.observed[rows], found.groups[rows]) for fold, rows in others.items()
    }
    fits = {fold: _blend([found.fits[name][fold] for name in names], weights[fold]) for fold in folds}
    by_fold = np.array([weights.get(fold, weights[ALL]) for fold in range(fold_of.max() + 1)])
    found = found.with_candidate("auto", fits, (table * by_fold[fold_of]).sum(axis=1))
    return replace(found, weights=dict(zip(names, weights[ALL], strict=True)))


def _blend(forms: list[Form], weights: np.ndarray) -> Form:
    return Blend([form for form, weight in zip(forms, weights, strict=True) if weight], weights[weights > 0])


def _with_stand_in(found: Comparison, rivals: list[str]) -> Comparison:
    predicted = {name: found.predicted[name] for name in rivals if name in found.fits}
    best = clearly_better(found.observed, found.predicted["auto"], predicted, found.groups)
    if best is None:
        return found
    return replace(
        found,
        fits={**found.fits, "auto": found.fits[best]},
        predicted={**found.predicted, "blend": found.predicted["auto"], "auto": found.predicted[best]},
        weights=dict.fromkeys(found.weights, 0.0) | {best: 1.0},
        stand_in=best,
    )
