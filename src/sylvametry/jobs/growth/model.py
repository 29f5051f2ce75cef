"""A fitted growth model, and how it fills a table."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...export.program import Program
from ...fieldbook.ages import check_ages_against, supply_ages
from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, repeated
from ...modelling.inputs import Input, name_stand_ins
from ...saved import require
from ...tables.words import key
from ...text import DataError, Setting, Text, listed, say
from ..common.model import Model
from ..common.rows import Rows, with_interval
from ..common.settings import Predict, Projecting
from . import classical, dynamics  # noqa: F401  (a saved model may hold their projectors)
from .projection import Projection
from .remeasured import read_site
from .starts import Starts, thinned_last
from .timeline import Survival, calendar_years, find_subjects, read_ages, with_new_stands

YEARS_AHEAD = "years_ahead"  # A new table may give each row's horizon in a column of this name.


@dataclass(kw_only=True, repr=False, eq=False)
class GrowthModel(Model, tag="GrowthModel"):
    age: Input | None  # None where visits are timed by the calendar
    calendar: str | None
    state: list[Input]  # the targets, and then whatever else is carried forward with them
    site: list[Input]
    of_stems: bool
    projection: Projection
    settings: ClassVar[tuple[str, ...]] = (
        *("inputs", "categorical", "age", "visit", "tree"),
        *("status", "dead", "live", "to_age", "years"),
    )

    @property
    def targets(self) -> list[Input]:
        return self.state[: len(self.projection.spreads)]

    @property
    def time_name(self) -> str:
        return "age" if self.age else "year"

    def columns(self) -> list[str]:
        return [each.name for each in self._inputs]

    @property
    def _inputs(self) -> list[Input]:
        return [*([self.age] if self.age else []), *self.state, *self.site]

    def unit_of(self, target: str) -> str | None:
        return next((each.unit for each in self.targets if each.name == target), None)

    def named_inputs(self) -> list[Input]:
        return self._inputs

    def trial_inputs(self) -> list[Input]:
        horizon = self.projection.horizon
        return [*self._inputs, Input(YEARS_AHEAD, "number", "years", low=0, high=horizon, usual=round(horizon / 2, 1))]

    def rehearse(self) -> None:
        require(bool(self.age) == self.projection.is_aged and self.targets)
        state, site = (np.array([[each.usual for each in inputs]]) for inputs in (self.state, self.site))
        first, last = self.projection.times
        self.projection.paths(Starts(time=np.array([first]), state=state, site=site), np.array([[last]]))

    def trace(self, program: Program, plot: str | None) -> Model:
        message = "A growth model works in many small steps, and has no formula. Its paths.csv is a table to look up."
        raise DataError(say(message))

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        name_stand_ins(self._inputs, book, settings.inputs, settings.categorical)
        subjects = find_subjects(book, settings, settings.tree, for_fit=False)
        time, years = self._times(book, settings, subjects.key)
        subjects, is_former = with_new_stands(book, subjects, time if self.age else np.full(len(book), np.nan), years)
        state = self._state(book)
        sizes = [name for each in self.state if self.of_stems and (name := book.locate(each.name))]
        survival = Survival.read(book, settings, sizes, subjects, time, years)
        state[survival.is_dead | survival.is_unsampled] = np.nan
        visits = Starts(time=np.where(survival.is_dead, np.nan, time), state=state, site=read_site(self.site, book))
        goals = self.goals(time, settings)
        if goals is None and (horizons := book.match(YEARS_AHEAD)):
            goals = time + book.numbers(horizons)
        if goals is not None:
            book.account.note(np.isnan(goals) & np.isfinite(time), say("no horizon, so no projection"))
            goals = np.where(survival.has_ended | is_former, np.nan, goals)
        rows = self.fill(book, subjects.key, visits, goals)
        if goals is None and np.isnan(rows.added[f"projected_{self.time_name}"]).all():
            message = (
                "Say how far to project, with {@years} or {@to_age}; or add rows for later visits, with blank values."
            )
            raise DataError(say(message))
        return rows

    def _times(self, book: Fieldbook, settings: Predict, subject: Key) -> tuple[np.ndarray, np.ndarray]:
        """Each row's time on the model's clock, and its year."""
        trained = self.calendar and book.match(self.calendar)
        calendar, years = calendar_years(book, settings.visit or trained)
        book.account.chose(say("visit"), calendar)
        if self.age is None:
            if settings.age:
                raise DataError(say("{@age}: this model was fitted without one."))
            if calendar is None and repeated(subject.codes).any():
                raise DataError(say("Some plots have several rows, so name the column of their years with {@visit}."))
            return (years if calendar else np.zeros(len(book))), years
        named = book.column(settings.age, "age") if settings.age else book.locate(self.age.name)
        name = supply_ages(book, named) or book.need(None, "age", say("age"))
        if not book.units[name] and key(name) == key(self.age.name):
            book.units[name] = self.age.unstated
        check_ages_against(book, name, self.age.low, self.age.high, None)
        return read_ages(book, name, subject, years), years

    def _state(self, book: Fieldbook) -> np.ndarray:
        """A quantity that the table lacks is told from the others, and is not itself projected."""
        found = {each.name: name for each in self.state if (name := book.locate(each.name))}
        if not any(each.name in found for each in self.targets):
            message = "The model needs {names}, which the table lacks; found {found}. Name its columns with {@inputs}."
            raise DataError(
                say(message, names=listed(each.name for each in self.targets), found=listed(book.columns, 40))
            )
        if lacking := [each.name for each in (*self.state, *self.site) if not book.locate(each.name)]:
            book.account.remark(
                say(
                    "The table lacks {names}. They are not projected, and the rest is less sure than stated.",
                    names=listed(lacking),
                )
            )
        state = np.full((len(book), len(self.state)), np.nan)
        for column, (each, curve) in enumerate(zip(self.state, self.projection.curves.curves, strict=True)):
            if name := found.get(each.name):
                book.account.chose(say("input"), name, book.units[name] or each.unit)
                values = each.values(book, name)
                is_impossible = (values < curve.origin) | ((values == 0) & curve.is_rising & (each.low > 0))
                book.account.note(is_impossible, say("{name} is no measurement", name=name))
                state[:, column] = np.where(is_impossible, np.nan, values)
        return state

    def goals(self, time: np.ndarray, settings: Projecting) -> np.ndarray | None:
        """The time that each row would be carried to, were it its plot's latest; None if no setting says."""
        if settings.to_age is not None:
            if self.age is None:
                raise DataError(
                    say("{setting} needs {other}.", setting=Setting("to_age"), other=say("a model with ages"))
                )
            return np.full(len(time), float(settings.to_age))
        return None if settings.years is None else time + settings.years

    def fill(self, book: Fieldbook, subject: Key, visits: Starts, goals: np.ndarray | None) -> Rows:
        """A blank is projected from its plot's last measurement of it, and a plot's latest visit to its goal."""
        plots = subject.codes_or_own
        latest = latest_visits(plots, visits, len(self.targets))
        to_goal = np.zeros(len(book), bool)
        if goals is not None:
            to_goal[latest] = np.isfinite(goals[latest])
            book.account.note(to_goal & (goals < visits.time), say("already past that age, so no projection"))
        times = visits.time if goals is None else np.where(to_goal, goals, visits.time)
        measured = np.isfinite(visits.state[:, : len(self.targets)])
        sources = np.column_stack([_last_measured(plots, visits, own) for own in measured.T])
        is_wanted = (to_goal[:, None] | ~measured) & (times >= visits.time)[:, None]
        is_wanted &= ~(to_goal[:, None] & (sources < 0))
        book.account.note((is_wanted & (sources < 0)).all(axis=1), say("no earlier visit to project from"))
        return self._projected(book, visits, times, np.where(is_wanted, sources, -1))

    def _projected(self, book: Fieldbook, visits: Starts, times: np.ndarray, sources: np.ndarray) -> Rows:
        """`sources` gives, for each row and target, the row that it is projected from; or -1."""
        rows, targets = np.nonzero(sources >= 0)
        # Targets that start from the same row are projected together, once.
        journey, distinct = pd.factorize(rows * len(book) + sources[rows, targets])
        ends, begins = np.divmod(distinct, len(book))
        starts = visits[begins]
        paths = self.projection.paths(starts, times[ends, None])
        found = np.full((len(paths), *sources.shape), np.nan)
        found[:, rows, targets] = np.array(paths)[:, journey, 0, targets]

        def note(which: np.ndarray, text: Text) -> None:
            book.account.note(np.isin(np.arange(len(book)), ends[which]), text)

        is_beyond = self.projection.is_beyond(starts, times[ends, None])[:, 0]
        note(is_beyond, say("beyond the ages or the horizons that were seen"))
        for each, values in zip((*self.state, *self.site), np.hstack([starts.state, starts.site]).T, strict=True):
            if each.kind == "number":
                note(each.outside(values), say("{name} is outside the training range", name=each.name))
        added: dict[str, Any] = {f"projected_{self.time_name}": np.where((sources >= 0).any(axis=1), times, np.nan)}
        for column, each in enumerate(self.targets):
            added |= with_interval(each.name, *found[:, :, column])
        return Rows(book, added)


def latest_visits(plots: np.ndarray, visits: Starts, targets: int) -> np.ndarray:
    """Each plot's last row with a measured target."""
    rows = visits.measured(targets)
    rows = rows[np.lexsort((thinned_last(visits.state[rows]), visits.time[rows], plots[rows]))]
    return np.sort(rows[np.append(np.diff(plots[rows]) != 0, True)[: len(rows)]])


def _last_measured(plots: np.ndarray, visits: Starts, is_measured: np.ndarray) -> np.ndarray:
    """For each row, itself if it is measured, or else its plot's last measured row up to its time; -1 if none."""
    time = visits.time
    order = np.lexsort((thinned_last(visits.state), ~is_measured, time, plots))
    place = np.maximum.accumulate(np.where((is_measured & np.isfinite(time))[order], np.arange(len(order)), -1))
    sources = np.full(len(order), -1)
    sources[order] = np.where((place >= 0) & (plots[order[place]] == plots[order]), order[place], -1)
    return np.where(np.isfinite(time), sources, -1)
