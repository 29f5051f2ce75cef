"""A model that predicts one or more targets from a row's inputs."""

from dataclasses import dataclass, field

import numpy as np

from ...learners import coding, smoothing, trees  # noqa: F401  (a saved model may hold their classes)
from ...learners.forms import Form
from ...saved import Saved, require
from ...tables.table import Table
from ...text import say
from ...validation.intervals import Interval
from ..inputs import Input, read_inputs
from ..mapping.domain import Domain
from ..model import Model
from ..rows import Notes, Rows, with_interval
from . import growth, positions  # noqa: F401  (likewise)

UNBOUNDED = 1e30


@dataclass
class Compact(Saved):
    """What `export` gives where the delivered form cannot be written out, with its own held-out RMSE."""

    name: str
    form: Form
    interval: Interval
    rmse: float


@dataclass
class Outcome(Saved):
    target: str
    unit: str | None
    form: Form
    floor: float  # 0 for a quantity that cannot be negative
    ceiling: float
    interval: Interval
    rmse: float
    compact: Compact | None = None

    def value(self, X: np.ndarray) -> np.ndarray:
        return self.form.predict(X).clip(self.floor, self.ceiling)

    def bounds(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = self.interval.around(value)
        return np.maximum(lower, self.floor), upper


@dataclass
class TableModel(Model):
    inputs: list[Input]
    outcomes: list[Outcome]
    aged: bool  # whether the first input is age
    domain: Domain | None = field(default=None, kw_only=True)
    plot_hectares: float | None = field(default=None, kw_only=True)  # set where the target is per plot

    def columns(self) -> list[str]:
        return [each.name for each in self.inputs]

    def rehearse(self) -> None:
        X = np.array([[each.low for each in self.inputs]])
        require(X.size and self.outcomes)
        for outcome in self.outcomes:
            outcome.bounds(outcome.value(X))

    def apply(self, table: Table) -> Rows:
        notes = Notes(len(table))
        return self.fill(table, read_inputs(self.inputs, table, notes), notes)

    def predictable(self, X: np.ndarray, notes: Notes) -> np.ndarray:
        usable = np.isfinite(X).any(axis=1)
        notes.add(~usable, say("no inputs, so no prediction"))
        if self.aged:
            notes.add(X[:, 0] < 0, say("negative age, so no prediction"))
            notes.add(X[:, 0] == 0, say("age 0"))
            usable &= ~(X[:, 0] < 0)
        return usable

    def fill(self, table: Table, X: np.ndarray, notes: Notes) -> Rows:
        usable = self.predictable(X, notes)
        added: dict = {}
        for outcome in self.outcomes:
            value = np.full(len(X), np.nan)
            value[usable] = outcome.value(X[usable])
            added |= with_interval(outcome.target, value, *outcome.bounds(value))
        return Rows(table, added, notes)
