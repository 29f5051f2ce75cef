"""A model that predicts one or more targets from a row's inputs."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ...export.outcomes import exportable, trace_input, trace_outcome
from ...export.program import Program
from ...fieldbook.ages import check_ages, check_ages_against, supply_ages
from ...fieldbook.book import Fieldbook
from ...fieldbook.samples import Samples, read_samples
from ...mapping.predictor import Predictor
from ...modelling import by_class  # noqa: F401  (a saved model may hold its form)
from ...modelling.domain import Domain
from ...modelling.inputs import Input, name_stand_ins, read_inputs
from ...modelling.outcome import Outcome
from ...saved import require
from ...text import DataError, say
from .guides import AGE
from .model import Model
from .rows import Rows, with_interval
from .settings import Predict


@dataclass(kw_only=True, repr=False, eq=False)
class TableModel(Model, tag="TableModel"):
    inputs: list[Input]
    outcomes: list[Outcome]
    aged: bool = False  # whether the first input is age
    domain: Domain | None = None  # Without one, it cannot be mapped.
    plot_hectares: float | None = None  # set where the target is per plot
    settings: ClassVar[tuple[str, ...]] = ("inputs", "categorical", "age")

    def columns(self) -> list[str]:
        return [each.name for each in self.inputs]

    def rehearse(self) -> None:
        X = np.array([[each.low for each in self.inputs]])
        require(X.size and self.outcomes)
        for outcome in self.outcomes:
            outcome.bounds(outcome.value(X))

    def unit_of(self, target: str) -> str | None:
        return next((each.unit for each in self.outcomes if each.target == target), None)

    def named_inputs(self) -> list[Input]:
        return self.inputs

    def trial_inputs(self) -> list[Input]:
        return self.inputs

    def predictor(self) -> Predictor:
        if self.domain is None:
            return super().predictor()
        return Predictor(
            inputs=self.inputs,
            outputs=self.outcomes,
            domain=self.domain,
            is_blend=self.method == "auto",
            plot_hectares=self.plot_hectares,
        )

    def trace(self, program: Program, plot: str | None) -> Self:
        if plot is not None:
            raise DataError(say("{@plot} is only for a height model."))
        exported = self.compact(program)
        exported.trace_outputs(program, [trace_input(program, each) for each in self.inputs])
        return exported

    def compact(self, program: Program) -> Self:
        """The model itself if it can be written out, or else one that can. The program says which."""
        outcomes = [exportable(outcome, self.inputs, program) for outcome in self.outcomes]
        is_same = all(new is old for new, old in zip(outcomes, self.outcomes, strict=True))
        return self if is_same else replace(self, outcomes=outcomes)

    def trace_outputs(self, program: Program, x: list[Any]) -> list[Any]:
        """From the traced inputs `x`, give the program its outputs. Returns their values before they are bounded."""
        return [trace_outcome(program, outcome, self.inputs, x) for outcome in self.outcomes]

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        self.understand(book, settings)
        return self.fill(book, read_inputs(self.inputs, book))

    def understand(self, book: Fieldbook, settings: Predict) -> Samples:
        """Find the columns of a new table, and read its plots and ages as fitting would."""
        if settings.age and not self.aged:
            raise DataError(say("{@age}: this model was fitted without one."))
        age = self._age_column(book, settings.age) if self.aged else None
        name_stand_ins(self.inputs, book, settings.inputs, settings.categorical)
        samples = read_samples(book, settings, ())
        if age:
            trained = self.inputs[AGE]
            if trained.unstated in (None, "years"):
                check_ages(book, age, samples.subject)
            check_ages_against(book, age, trained.low, trained.high, trained.unstated)
        return samples

    def _age_column(self, book: Fieldbook, given: str | None) -> str | None:
        trained = self.inputs[AGE].name
        named = book.column(given, "age") if given else book.locate(trained)
        age = supply_ages(book, named or next(iter(book.with_role("age")), None))
        if age:
            book.stand_ins[trained] = age
        return age

    def predictable(self, book: Fieldbook, X: np.ndarray) -> np.ndarray:
        """The rows that can be predicted. Each of the others gets a note."""
        usable = np.isfinite(X).any(axis=1)
        book.account.note(~usable, say("no inputs, so no prediction"))
        if self.aged:
            age = X[:, AGE]
            book.account.note(age < 0, say("negative age, so no prediction"))
            book.account.note(age == 0, say("age 0"))
            usable &= ~(age < 0)
        return usable

    def fill(self, book: Fieldbook, X: np.ndarray) -> Rows:
        usable = self.predictable(book, X)
        added: dict[str, Any] = {}
        for outcome in self.outcomes:
            value = np.full(len(X), np.nan)
            value[usable] = outcome.value(X[usable])
            added |= with_interval(outcome.target, value, *outcome.bounds(value))
        return Rows(book, added)
