"""Which rows are one plot or stem, and when each was measured. Fitting and projecting read a table alike."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...fieldbook.ages import check_ages
from ...fieldbook.book import Fieldbook
from ...fieldbook.dates import DAYS_PER_YEAR, measurement_dates
from ...fieldbook.keys import Key, categorical, combined, median_by, per_row
from ...fieldbook.living import stem_states
from ...fieldbook.samples import read_samples
from ...fieldbook.status_words import State
from ...fieldbook.tree_numbers import TreeNumbers
from ...mensuration.remeasurements import pair_visits
from ...settings.declaration import Names
from ...settings.tables import Grouping, Living
from ...tables.units import convert
from ...text import DataError, say

FIRST_YEAR = 1970  # from which dates are counted


@dataclass(frozen=True, kw_only=True)
class Subjects:
    key: Key  # the plot, or the stem
    plot: Key  # for stems, the one that they stand on; false if none
    held_out: Key
    are_numbered_stems: bool


def find_subjects(book: Fieldbook, settings: Grouping, tree: Names, for_fit: bool) -> Subjects:
    samples = read_samples(book, settings, ("plot", "tree", "stand") if for_fit else ())
    numbers = TreeNumbers.find(book, tree)
    if not numbers:
        return Subjects(
            key=samples.plot or samples.held_out,
            plot=Key.of(book, []),
            held_out=samples.held_out,
            are_numbered_stems=False,
        )
    larger = [name for name in (*samples.plot.columns, *samples.tree.columns) if name not in numbers.columns]
    own = sorted(numbers.columns, key=lambda name: book.role(name) == "tree")  # A row with none of the last has no key.
    key = Key.of(book, [*dict.fromkeys(larger), *own])
    book.account.chose(say("tree"), key.columns)
    return Subjects(key=key, plot=samples.plot, held_out=samples.held_out or key, are_numbered_stems=True)


def with_new_stands(
    book: Fieldbook, subjects: Subjects, ages: np.ndarray, years: np.ndarray
) -> tuple[Subjects, np.ndarray]:
    """A plot whose age did not rise with the years has a new stand. Also returns the rows of the stands before."""
    key = subjects.key
    steps = pair_visits(np.where((key.codes >= 0) & np.isfinite(ages), key.codes, np.nan), years, most_apart=1)
    steps = steps[(ages[steps.later] <= ages[steps.earlier]) & (years[steps.later] - years[steps.earlier] >= 1)]
    begun = pd.Series(years[steps.later]).groupby(key.codes[steps.later]).max().reindex(key.codes).to_numpy()
    is_former = years < begun
    if not is_former.any():
        return subjects, is_former
    book.account.note(is_former, say("the age starts anew at a later visit, so this stand is not projected"))
    codes = combined(is_former.astype(int), key.codes)
    stands = Key(key.columns, categorical(codes, np.arange(codes.max() + 1).astype(str)))
    return replace(subjects, key=stands), is_former


@dataclass(frozen=True, kw_only=True)
class Survival:
    is_unsampled: np.ndarray
    is_dead: np.ndarray  # or cut, or gone
    has_ended: np.ndarray  # on every row of a stem that is so at its plot's last visit

    @classmethod
    def read(
        cls,
        book: Fieldbook,
        settings: Living,
        sizes: list[str],
        subjects: Subjects,
        time: np.ndarray,
        years: np.ndarray,
    ) -> "Survival":
        """`sizes` are the columns of a stem's measurements. A table of stands has none, and no status."""
        if not sizes:
            none = np.zeros(len(book), bool)
            return cls(is_unsampled=none, is_dead=none, has_ended=none)

        def latest(times: np.ndarray, key: Key) -> np.ndarray:
            return pd.Series(times).groupby(key.codes_or_own).transform("max").to_numpy()

        states = stem_states(book, settings, sizes, [])
        is_dead = states >= State.GONE
        died = is_dead & ~(time < latest(np.where(states <= State.BROKEN, time, np.nan), subjects.key))
        has_ended = np.isin(subjects.key.codes_or_own, subjects.key.codes_or_own[died])
        measured = np.where(np.isfinite(book[sizes[0]].numbers()), years, np.nan)
        has_ended |= latest(years, subjects.key) <= latest(measured, subjects.plot) - 1
        book.account.note(states == State.UNSAMPLED, say("excluded: not sampled"))
        book.account.note(is_dead, say("excluded: not a live tree"))
        book.account.note(has_ended & ~is_dead, say("dead or missing at a later visit, so it is not projected"))
        return cls(is_unsampled=states == State.UNSAMPLED, is_dead=is_dead, has_ended=has_ended)


def calendar_years(book: Fieldbook, given: str | None) -> tuple[str | None, np.ndarray]:
    """The column of years or dates, and each row's year with its fraction; NaN without one.

    A column of other numbers counts as years only if the user names it.
    """
    named = book.find(given, "visit")
    for name in [named] if named else [] if given else book.with_role("date", "year", "visit"):
        dates = measurement_dates(book, name)
        is_plain = book[name].numeric and not book.with_role("month") and book.role(name) != "date"
        if is_plain and (named or dates):
            return name, convert(book.numbers(name), book.units[name], "years", name)
        if dates:
            return name, (FIRST_YEAR + dates.days() / DAYS_PER_YEAR).round(2)
    if named:
        raise DataError(say("{@visit}: column {name!r} holds neither years nor dates.", name=named))
    return None, np.full(len(book), np.nan)


def read_ages(book: Fieldbook, name: str, subject: Key, years: np.ndarray) -> np.ndarray:
    """In years. A blank one follows from the row's year, and the plot's age in other years."""
    check_ages(book, name, subject)
    book.account.chose(say("age"), name, book.units[name] or "years")
    ages = convert(book.noted_numbers(name), book.units[name], "years", name)
    established = per_row(median_by(subject.codes, years - ages, subject.count), subject.codes, np.nan)
    ages = np.where(np.isnan(ages), years - established, ages)
    book.account.note(ages <= 0, say("excluded: no age above zero"))
    return np.where(ages > 0, ages, np.nan)
