"""From a table of plots or samples to arrays, groups and folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...fieldbook.ages import check_ages
from ...fieldbook.book import Fieldbook
from ...fieldbook.samples import Samples, read_samples
from ...modelling.assessment import FoldPlan
from ...modelling.compare import Comparison
from ...modelling.inputs import Input, read_inputs
from ...modelling.members import need_rows
from ...modelling.problem import USUAL_FOLDS, Problem, folds_for
from ...tables import limits
from ...tables.units import convert
from ...text import DataError, Text, say
from ...validation.folds import FEWEST_GROUPS, Folds
from ...validation.scores import ROUNDING
from .guides import AGE, growth_baseline
from .settings import Tabular
from .wild_rows import check_size, leave_out_wild, note_wild_inputs

FEWEST_ROWS = 6  # so that each of five folds has a row to hold out and several to train on
FAR = 3  # half-widths of the 90% interval, which is five standard deviations


@dataclass(frozen=True, kw_only=True)
class Study:
    book: Fieldbook
    samples: Samples
    inputs: list[Input]
    aged: bool  # whether the first input is age
    X: np.ndarray  # for every row of the table
    folds: Folds  # of the rows that have any target
    problems: list[Problem]  # one for each target
    cautions: list[Text]

    @property
    def fold_plan(self) -> FoldPlan:
        return FoldPlan.of(self.folds, self.samples.held_out.columns)

    def note_far_rows(self, comparisons: Sequence[Comparison]) -> None:
        """Name the rows whose held-out error is many times what the interval allows."""
        for comparison in comparisons:
            problem = comparison.problem
            predicted = comparison.predicted[comparison.method]
            lower, upper = comparison.interval(comparison.method).around(predicted)
            far = np.abs(comparison.observed - predicted) > FAR * (upper - lower) / 2 + ROUNDING * np.abs(predicted)
            rows = np.zeros(len(self.book), bool)
            rows[problem.rows[problem.folds.scored][far]] = True
            self.book.account.note(rows, say("{name} is far from the model: check it", name=problem.target))


def set_up(
    book: Fieldbook,
    settings: Tabular,
    *,
    targets: list[str],
    Y: np.ndarray,
    names: list[str],
    held_out: tuple[str, ...],
    folds: int = USUAL_FOLDS,
    aged: bool = False,
    every: bool = False,
    needs_age: bool = False,
) -> Study:
    """`Y` has a column for each target, and the rows that cannot be trained on are blanked in it.

    `names` are the inputs, with age first if the model is `aged`. `held_out` is as `read_samples` takes it.
    """
    limits.within(len(names), limits.INPUTS, say("inputs"))
    samples = read_samples(book, settings, held_out, names[AGE] if aged else None)
    if aged:
        check_ages(book, names[AGE], samples.subject)
        _leave_out_ageless(book, names[AGE], Y, needs_age)
    cautions = [] if settings.keep_wild else leave_out_wild(book, targets, Y, names, aged, samples.subject)
    for name, y in zip(targets, Y.T, strict=True):
        check_size(name, y)
    _need_rows(targets, Y)
    inputs = _describe_inputs(book, settings, names, aged, _labelled(Y))
    X = _read_checked(book, inputs, Y)
    return make_study(
        book,
        settings,
        samples,
        inputs,
        X,
        dict(zip(targets, Y.T, strict=True)),
        cautions,
        aged=aged,
        folds=folds,
        every=every,
    )


def make_study(
    book: Fieldbook,
    settings: Tabular,
    samples: Samples,
    inputs: list[Input],
    X: np.ndarray,
    targets: dict[str, np.ndarray],
    cautions: list[Text],
    *,
    aged: bool = False,
    folds: int = USUAL_FOLDS,
    every: bool = False,
) -> Study:
    """From the inputs and the targets of every row, as they have been read."""
    Y = np.column_stack(list(targets.values()))
    _need_rows(list(targets), Y)
    rows, groups = _in_own_order(X, Y, samples.held_out.codes)
    shared = folds_for(groups, settings, folds, every)

    def problem(target: str, y: np.ndarray) -> Problem:
        has = np.flatnonzero(np.isfinite(y[rows]))
        is_spread = len(np.unique(shared.of_row[has])) >= min(FEWEST_GROUPS, shared.count)
        return Problem(
            target=target,
            rows=rows[has],
            X=X[rows[has]],
            y=y[rows[has]],
            inputs=inputs,
            folds=shared.of(has) if is_spread else folds_for(shared.groups[has], settings, folds, every),
            seed=settings.seed,
            baseline=growth_baseline if aged else None,
        )

    problems = [problem(target, y) for target, y in targets.items()]
    book.name_all_typos()
    return Study(
        book=book, samples=samples, inputs=inputs, aged=aged, X=X, folds=shared, problems=problems, cautions=cautions
    )


def _labelled(Y: np.ndarray) -> np.ndarray:
    return np.isfinite(Y).any(axis=1)


def _need_rows(targets: list[str], Y: np.ndarray) -> None:
    for target, count in zip(targets, np.isfinite(Y).sum(axis=0), strict=True):
        need_rows(target, int(count), FEWEST_ROWS)


def _leave_out_ageless(book: Fieldbook, name: str, Y: np.ndarray, needs_age: bool) -> None:
    age = book.numbers(name)
    ageless = ~(age > 0) if needs_age else age <= 0
    book.account.note(ageless & _labelled(Y), say("excluded: no age above zero"))
    Y[ageless] = np.nan


def _describe_inputs(
    book: Fieldbook, settings: Tabular, names: list[str], aged: bool, training: np.ndarray
) -> list[Input]:
    classes = book.named(settings.categorical, "categorical")
    inputs = [Input.describe(book, name, name in classes, training) for name in (names[1:] if aged else names)]
    if aged:  # Growth is reckoned in years.
        name = names[AGE]
        years = convert(book.numbers(name), book.units[name], "years", name)
        inputs.insert(AGE, Input(name, "number", "years", unstated=book.units[name]).trained_on(years[training]))
    for each in inputs:
        if np.isnan(each.low):
            message = "Input {name!r} is blank in every row that has a target. Leave it out of {@inputs}."
            raise DataError(say(message, name=each.name))
    return inputs


def _read_checked(book: Fieldbook, inputs: list[Input], Y: np.ndarray) -> np.ndarray:
    """The inputs of every row. A row that has none is not trained on."""
    X = read_inputs(inputs, book)
    labelled = _labelled(Y)
    for each, values in zip(inputs, X.T, strict=True):
        if each.kind == "number":
            check_size(each.name, values)
            note_wild_inputs(book, each.name, np.where(labelled, values, np.nan))
    is_bare = np.isnan(X).all(axis=1)
    book.account.note(labelled & is_bare, say("excluded: no inputs"))
    Y[is_bare] = np.nan
    return X


def _in_own_order(X: np.ndarray, Y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The training rows, sorted by their group and values so that the table's order cannot matter; and their groups."""
    rows = np.flatnonzero(_labelled(Y))
    values = np.nan_to_num(np.column_stack([Y[rows], X[rows]]), nan=-np.inf)
    order = np.lexsort([*values.T, groups[rows]])
    rows = rows[order]
    values = values[order]
    groups = groups[rows]
    # A row with no group stands alone, but for its exact copies.
    alone = groups.max() + np.cumsum(np.append(True, (values[1:] != values[:-1]).any(axis=1)))
    return rows, np.where(groups < 0, alone, groups)
