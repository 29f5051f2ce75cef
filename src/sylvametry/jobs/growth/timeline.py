"""Which rows are one plot or stem, and when each was measured. Fitting and projecting read a table alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.ages import check_ages
from ...fieldbook.book import Fieldbook, Names
from ...fieldbook.dates import DAYS_PER_YEAR, measurement_dates
from ...fieldbook.keys import Key, median_by, per_row
from ...fieldbook.living import stem_states
from ...fieldbook.samples import read_samples
from ...fieldbook.status_words import State
from ...fieldbook.tree_numbers import TreeNumbers
from ...settings.tables import Grouping, Living
from ...tables.units import convert
from ...text import DataError, say

FIRST_YEAR = 1970  # from which dates are counted


@dataclass(frozen=True, kw_only=True)
class Subjects:
    key: Key  # the plot, or the stem
    held_out: Key
    are_numbered_stems: bool


def find_subjects(book: Fieldbook, settings: Grouping, tree: Names, for_fit: bool) -> Subjects:
    samples = read_samples(book, settings, ("plot", "tree", "stand") if for_fit else ())
    numbers = TreeNumbers.find(book, tree)
    if not numbers:
        return Subjects(key=samples.plot or samples.held_out, held_out=samples.held_out, are_numbered_stems=False)
    larger = [name for name in (*samples.plot.columns, *samples.tree.columns) if name not in numbers.columns]
    own = sorted(numbers.columns, key=lambda name: book.role(name) == "tree")  # A row with none of the last has no key.
    key = Key.of(book, [*dict.fromkeys(larger), *own])
    book.account.chose(say("tree"), key.columns)
    return Subjects(key=key, held_out=samples.held_out or key, are_numbered_stems=True)


@dataclass(frozen=True, kw_only=True)
class Survival:
    is_unsampled: np.ndarray
    is_dead: np.ndarray  # or cut, or gone
    has_died: np.ndarray  # on every row of a stem that is so at its last visit

    @classmethod
    def read(cls, book: Fieldbook, settings: Living, sizes: list[str], stem: Key, time: np.ndarray) -> "Survival":
        """`sizes` are the columns of a stem's measurements. A table of stands has none, and no status."""
        states = stem_states(book, settings, sizes, []) if sizes else np.zeros(len(book), int)
        is_dead = states >= State.GONE
        book.account.note(states == State.UNSAMPLED, say("excluded: not sampled"))
        book.account.note(is_dead, say("excluded: not a live tree"))
        has_died = is_dead
        if is_dead.any():
            last_alive = pd.Series(np.where(states <= State.BROKEN, time, np.nan)).groupby(stem.codes_or_own)
            died = is_dead & ~(time < last_alive.transform("max").to_numpy())
            has_died = np.isin(stem.codes_or_own, stem.codes_or_own[died])
            book.account.note(has_died & ~is_dead, say("it has died since, so it is not projected"))
        return cls(is_unsampled=states == State.UNSAMPLED, is_dead=is_dead, has_died=has_died)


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
