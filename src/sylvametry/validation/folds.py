"""Cut rows into folds of whole groups, and fit every candidate on each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ..learners.forms import NotEstimable
from ..text import DataError, say
from ..work import parallel_map

Fitted = TypeVar("Fitted")
ALL = -1
FEWEST_GROUPS = 3
ENOUGH_HELD_OUT, ENOUGH_GROUPS = 12_000, 400  # Scoring more than this hardly sharpens the score.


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
    return Folds(of_group[codes], count if every else min(wanted, count), count, codes, by_group)


@dataclass
class CrossFit(Generic[Fitted]):
    by_fold: dict[str, list[Fitted]]
    final: dict[str, Fitted]  # fitted on all rows
    dropped: Mapping[str, str]

    def require(self, method: str) -> None:
        if method in self.dropped:
            raise DataError(
                say(
                    "{@method:{method}} cannot be fitted: it {reason}.",
                    method=method,
                    reason=self.dropped[method],
                )
            )


def cross_fit(candidates: Mapping[str, Callable[[int], Fitted]], folds: Folds, final: list[str]) -> CrossFit[Fitted]:
    """Fit each candidate to each fold's training rows, and those named in `final` to all rows.

    A candidate that cannot be estimated in some fold is dropped, with its reason.
    """
    tasks = [(name, fold) for name in candidates for fold in [ALL] * (name in final) + list(range(folds.run))]

    def fit(task: tuple[str, int]) -> Fitted | NotEstimable:
        try:
            return candidates[task[0]](task[1])
        except NotEstimable as reason:
            return reason

    fits = dict(zip(tasks, parallel_map(fit, tasks, say("Fitting and validating")), strict=True))
    dropped = {name: fit.text for (name, _), fit in fits.items() if isinstance(fit, NotEstimable)}
    sound = {task: fit for task, fit in fits.items() if task[0] not in dropped and not isinstance(fit, NotEstimable)}
    return CrossFit(
        {name: [sound[name, fold] for fold in range(folds.run)] for name in candidates if name not in dropped},
        {name: sound[name, ALL] for name in final if name not in dropped},
        dropped,
    )
