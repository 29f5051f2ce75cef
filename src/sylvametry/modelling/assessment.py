"""What validation found, as facts that a report can put into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from ..validation.folds import Folds
from .compare import Comparison

MoreScores = Mapping[str, Mapping[str, float]]  # further columns of the scores, each by candidate


@dataclass(frozen=True, kw_only=True)
class FoldPlan:
    """What was held out."""

    key: list[str]  # the columns that name the groups
    by_group: bool  # false where there were too few groups, and single rows were held out
    rows: int
    groups: int
    run: int
    count: int

    @classmethod
    def of(cls, folds: Folds, key: list[str]) -> "FoldPlan":
        return cls(
            key=key,
            by_group=folds.by_group,
            rows=int(folds.scored.sum()),
            groups=len(np.unique(folds.groups[folds.scored])),
            run=folds.run,
            count=folds.count,
        )


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """On the delivered model of one target."""

    target: str
    has_skill: bool
    is_constant: bool = False  # whether the target has one value in every row
    stand_in: str | None = None  # the candidate that is delivered, where the default was clearly worse


@dataclass(frozen=True, kw_only=True)
class Assessment:
    scores: pd.DataFrame
    held_out: pd.DataFrame
    folds: FoldPlan | None  # None where nothing was fitted
    verdicts: list[Verdict]


def held_out_table(
    target: str,
    *,
    rows: np.ndarray,
    folds: np.ndarray,
    observed: np.ndarray,
    predicted: Mapping[str, np.ndarray],
    delivered: str,
) -> pd.DataFrame:
    """Each scored row's place in the table, its fold, the delivered model's prediction, and every candidate's."""
    first = {"target": target, "row": rows, "observed": observed, "predicted": predicted[delivered], "fold": folds}
    return pd.DataFrame({**first, **predicted})


def assess(comparisons: Sequence[Comparison], folds: FoldPlan, more_scores: Sequence[MoreScores] = ()) -> Assessment:
    """`more_scores` has an entry for each comparison, or none."""
    return Assessment(
        scores=pd.concat(
            [each.scores(more) for each, more in zip_longest(comparisons, more_scores)], ignore_index=True
        ),
        held_out=pd.concat(map(_held_out, comparisons), ignore_index=True),
        folds=folds,
        verdicts=[_verdict(each) for each in comparisons],
    )


def _held_out(comparison: Comparison) -> pd.DataFrame:
    problem = comparison.problem
    return held_out_table(
        problem.target,
        rows=problem.rows[problem.folds.scored],
        folds=comparison.fold_of,
        observed=comparison.observed,
        predicted=comparison.predicted,
        delivered=comparison.method,
    )


def _verdict(comparison: Comparison) -> Verdict:
    is_constant = not np.ptp(comparison.problem.y)
    return Verdict(
        target=comparison.problem.target,
        has_skill=not is_constant and comparison.has_skill(),
        is_constant=is_constant,
        stand_in=comparison.stand_in if comparison.method == "auto" else None,
    )
