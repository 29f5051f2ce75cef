"""One target's training rows, and their folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..learners.coding import NUMBER
from ..learners.forms import Form
from ..learners.linear import correlation_p
from ..settings.fitting import Fit
from ..validation.folds import Folds, make_folds
from .inputs import Input
from .outcome import UNBOUNDED

USUAL_FOLDS = 5
# From training inputs and targets to a rough curve that the members then multiply; None where there is none.
Baseline = Callable[[np.ndarray, np.ndarray], Form | None]


class Training(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The rows are in an order that does not depend on the table's."""

    target: str
    rows: np.ndarray  # their places in the table
    X: np.ndarray
    y: np.ndarray
    inputs: list[Input]  # what each column of X is
    folds: Folds
    seed: int
    baseline: Baseline | None = None
    ceiling: float = UNBOUNDED
    screen: float | None = None  # the p-value under which a number's correlation with the target keeps it in

    @property
    def kinds(self) -> list[int]:
        return [each.code for each in self.inputs]

    @property
    def floor(self) -> float:
        return 0.0 if self.y.min() >= 0 else -UNBOUNDED

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.floor, self.ceiling)

    def screened(self, rows: np.ndarray) -> np.ndarray:
        """The inputs of some training rows. One that fails the screen is made constant, so no model uses it."""
        X = self.X[rows]
        if self.screen is not None:
            numbers = np.flatnonzero(np.array(self.kinds) == NUMBER)
            p = correlation_p(X[:, numbers], self.y[rows])
            X[:, numbers[(p > self.screen) & (p > p.min(initial=1))]] = 0
        return X

    def part(self, fold: int) -> Training:
        """What a fold is fitted to."""
        rows = self.folds.training(fold)
        return Training(self.screened(rows), self.y[rows], self.folds.groups[rows])


def folds_for(groups: np.ndarray, settings: Fit, usual: int = USUAL_FOLDS, every: bool = False) -> Folds:
    """Folds that the user asked for are all run, as they are where `every` row needs a held-out prediction."""
    return make_folds(groups, settings.folds or usual, settings.seed, every or settings.folds is not None)
