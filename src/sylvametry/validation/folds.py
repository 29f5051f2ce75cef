"""Cut rows into folds of whole groups, and fit every candidate on each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ..learners.forms import NotEstimable
from ..text import DataError, say
from ..work import parallel_map

Fitted = TypeVar("Fitted")
ALL = -1  # the fold that holds nothing out
FEWEST_GROUPS = 3
# Scoring more rows and groups than these hardly sharpens the score.
ENOUGH_HELD_OUT = 12_000
ENOUGH_GROUPS = 400


@dataclass
class Folds:
    of_row: np.ndarray  # the fold that holds each row out
    run: int  # folds 0 to run - 1 are fitted and scored
    count: int
    groups: np.ndarray  # what was held out whole, and is independent for standard errors
    by_group: bool

    def training(self, fold: int) -> np.ndarray:
        """The rows that a fold is fitted to. Fold ALL holds none out."""
        return np.flatnonzero(self.of_row != fold)

    def held(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.of_row == fold)

    def of(self, rows: np.ndarray) -> "Folds":
        return replace(self, of_row=self.of_row[rows], groups=self.groups[rows])

    @property
    def scored(self) -> np.ndarray:
        return self.of_row < self.run


def make_folds(groups: np.ndarray, count: int, seed: int, every: bool = False) -> Folds:
    """Deal whole groups into folds at random; with too few groups, deal the rows.

    A large table runs only as many folds as a sharp score needs, unless `every` row must be scored.
    """
    names, codes = np.unique(groups, return_inverse=True)
    by_group = len(names) >= FEWEST_GROUPS
    codes = codes if by_group else np.arange(len(groups))
    total = int(codes.max()) + 1
    count = min(count, total)
    wanted = int(np.ceil(count * max(ENOUGH_HELD_OUT / len(groups), ENOUGH_GROUPS / total)))
    of_group = np.random.default_rng(seed).permutation(total) % count
    run = count if every else min(wanted, count)
    return Folds(of_row=of_group[codes], run=run, count=count, groups=codes, by_group=by_group)


@dataclass
class CrossFit(Generic[Fitted]):
    by_fold: dict[str, list[Fitted]]
    final: dict[str, Fitted]  # fitted on all rows
    dropped: Mapping[str, str]

    def require(self, method: str) -> None:
        if method in self.dropped:
            message = "{@method:{method}} cannot be fitted: it {reason}."
            raise DataError(say(message, method=method, reason=self.dropped[method]))


def cross_fit(candidates: Mapping[str, Callable[[int], Fitted]], folds: Folds, final: list[str]) -> CrossFit[Fitted]:
    """Fit each candidate to each fold's training rows, and those named in `final` to all rows.

    A candidate that cannot be estimated in some fold is dropped, with its reason.
    """
    tasks = []
    for name in candidates:
        if name in final:
            tasks.append((name, ALL))
        tasks += [(name, fold) for fold in range(folds.run)]

    def fit(task: tuple[str, int]) -> Fitted | NotEstimable:
        name, fold = task
        try:
            return candidates[name](fold)
        except NotEstimable as reason:
            return reason

    fits = dict(zip(tasks, parallel_map(fit, tasks, say("Fitting and validating")), strict=True))
    dropped = {name: fit.text for (name, _), fit in fits.items() if isinstance(fit, NotEstimable)}
    sound = {task: fit for task, fit in fits.items() if not isinstance(fit, NotEstimable)}
    return CrossFit(
        by_fold={name: [sound[name, fold] for fold in range(folds.run)] for name in candidates if name not in dropped},
        final={name: sound[name, ALL] for name in final if name not in dropped},
        dropped=dropped,
    )
