"""Fit the blend's members to some rows of a problem."""

from dataclasses import dataclass

import numpy as np

from ..learners.forms import Form
from ..learners.members import Member, Sample
from ..text import DataError, say
from .outcome import Multiplied
from .problem import Problem

# A multiplier's rows are weighted by this power of the baseline. At 2 the fit minimises the target's own squared
# error, which is what is scored; at 1 it suits a variance that grows in step with the size.
WEIGHT_POWER = 1.5
LEAST_BASELINE = 1e-3  # of the target's mean, so that no row is divided by zero


@dataclass(frozen=True)
class Prepared:
    """What all members share. With a baseline they learn a multiplier of it, and need not learn its shape."""

    sample: Sample
    baseline: Form | None

    def fit(self, member: Member) -> Form:
        fitted = member(self.sample)
        return Multiplied(self.baseline, fitted) if self.baseline else fitted


def prepare(problem: Problem, rows: np.ndarray, baseline_only: int | None = None) -> Prepared:
    """The input at `baseline_only` is hidden from the members."""
    need_rows(problem.target, len(rows), 2)
    X = problem.screened(rows)
    y = problem.y[rows]
    baseline = problem.baseline(X, y) if problem.baseline else None
    size = np.maximum(baseline.predict(X), LEAST_BASELINE * y.mean()) if baseline else np.ones(len(y))
    if baseline_only is not None:
        X[:, baseline_only] = 0
    groups = problem.folds.groups[rows]
    return Prepared(Sample.prepare(X, y / size, size**WEIGHT_POWER, groups, problem.kinds, problem.seed), baseline)


def need_rows(target: str, count: int, least: int) -> None:
    if count < least:
        message = "Only {count} rows can be trained on for {target!r}; at least {least} are needed."
        raise DataError(say(message, count=count, target=target, least=least))
