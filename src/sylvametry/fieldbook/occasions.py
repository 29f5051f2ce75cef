"""Which rows of a table of plots are one inventory. A total is for one occasion, and never pools two."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..settings.tables import Sampling
from ..tables.words import label, split_names
from ..text import DataError, Text, listed, say
from .book import Fieldbook
from .dates import DAYS_PER_YEAR, Dates, calendar, measurement_dates
from .keys import Key, combined, repeated
from .plots import SLIP, WIDESPREAD, plot_names
from .samples import measurement_years
from .tree_numbers import TreeNumbers
from .visits import find_visits

LATEST = "latest"
CHECK_PLOTS = 0.1  # If at most this share of the plots was measured again, that was no new inventory.
MOST_MISSED = 0.25  # of the plots. If an inventory missed more, those that it reached may not stand for the area.
IDLE_YEARS = 2  # A panel measures some plots every year. So many years with none part two inventories.
CYCLE_QUANTILE = 0.9  # of the years between a plot's visits. The few longer ones have skipped a round.
SHORTEST_CYCLE = 4  # years. A shorter round is as likely to be one inventory that took some time.
VISITS_NAMED = 12


@dataclass(frozen=True, kw_only=True)
class Occasion:
    rows: np.ndarray
    missed: np.ndarray  # the rows of plots that were measured, but only on other occasions
    description: Text | None = None

    @classmethod
    def whole(cls, count: int) -> "Occasion":
        return cls(rows=np.ones(count, bool), missed=np.zeros(count, bool))


@dataclass(frozen=True, kw_only=True)
class Times:
    """When each row was measured."""

    column: str
    order: np.ndarray  # NaN where it is not known
    names: np.ndarray  # its year, or else its cell
    is_calendar: bool
    ambiguous: Dates | None = None  # where day and month may be read either way

    def spelled(self, rows: np.ndarray) -> list[str]:
        names = self.names[rows][np.argsort(self.order[rows], kind="stable")]
        return [name for name in dict.fromkeys(names) if name]


def choose_occasion(book: Fieldbook, plot: Key, place: Key, measured: np.ndarray, settings: Sampling) -> Occasion:
    """The latest inventory, or the one that the user named. `place` tells which rows lie at one spot."""
    cells = [book[name].identities() + 1 for name in book.table.columns if book.role(name) != "row"]
    copies = repeated(*cells, place.codes) & measured
    book.account.note(copies, say("excluded: a copy of an earlier row"))
    occasion = _choose(book, plot, place, measured & ~copies, settings)
    return replace(occasion, rows=occasion.rows & ~copies)


def _choose(book: Fieldbook, plot: Key, place: Key, measured: np.ndarray, settings: Sampling) -> Occasion:
    # A plot may get a new number at each visit, and is then known by where it lies.
    subject = plot if repeated(plot.codes).any() or not repeated(place.codes).any() else place
    visits = find_visits(book, subject, TreeNumbers.find(book, "none"), settings.visit, settings.visit_gap)
    times = _times(book, visits.column or book.find(settings.visit, "visit", "visit", "date", "year"))
    if times and not (times.is_calendar or visits.column or settings.visit or book.role(times.column) == "visit"):
        times = None  # dates that cannot be read, of plots that were each measured once
    if times is None and settings.use_visit is not None:
        raise DataError(say("{@use_visit} needs a column of visits. Name it with {@visit}."))
    if not visits.column and settings.visit is None:
        _refuse_unmarked_visits(book, plot, place, measured)
    if times is None or not measured.any():
        return Occasion.whole(len(book))

    plots = subject.codes_or_own
    asked = [label(name) for name in split_names(settings.use_visit)]
    eligible = measured & _asked_rows(book, times, asked, measured)
    rows = _last_visits(times, plots, visits.key.codes_or_own, eligible)
    if not asked:
        rows = _latest_inventory(book, times, plots, rows, measured)
    book.account.chose(say("visit"), times.column)
    never_measured = ~np.isin(plots, plots[measured])
    rows = rows | never_measured
    book.account.note(~rows, say("excluded: not the visit that is totalled"))
    missed = measured & ~np.isin(plots, plots[rows])
    return Occasion(rows=rows, missed=missed, description=_describe(times, rows, measured))


def _describe(times: Times, rows: np.ndarray, measured: np.ndarray) -> Text:
    message = "The total is for {name} {visits}."
    described = say(message, name=times.column, visits=listed(times.spelled(rows & measured), VISITS_NAMED))
    if others := int((measured & ~rows).sum()):
        message = "{first} The {count:,} rows of other visits are not used; to total one of those, see {@use_visit}."
        described = say(message, first=described, count=others)
    return described


def _times(book: Fieldbook, column: str | None) -> Times | None:
    """By the calendar if the table has one, as a plot's own count of its visits says nothing of other plots."""
    if column is None:
        return None
    dates = measurement_dates(book, column)
    days = np.mean(dates.readings, axis=0) if dates else measurement_years(book) * DAYS_PER_YEAR
    if np.isfinite(days).any():
        years = np.where(np.isfinite(days), calendar(np.nan_to_num(days).round(), "Y"), "")
        ambiguous = dates if dates and len(dates.readings) > 1 else None
        return Times(column=column, order=days, names=years, is_calendar=True, ambiguous=ambiguous)
    cells = book[column]
    names = np.array([*cells.spellings(), ""], object)[cells.labels.codes]
    order = cells.numbers() if cells.numeric else np.full(len(book), np.nan)
    return Times(column=column, order=order, names=names, is_calendar=False) if names.any() else None


def _asked_rows(book: Fieldbook, times: Times, asked: list[str | None], measured: np.ndarray) -> np.ndarray:
    if asked in ([], [LATEST]):
        return np.ones(len(book), bool)
    rows = np.zeros(len(book), bool)
    for name in asked:
        own = (times.names == name) | book[times.column].labels.isin([name])
        if not (own & measured).any():
            message = "{@use_visit}: no plot was measured in {value!r}; found {found}."
            raise DataError(say(message, value=name, found=listed(times.spelled(measured), 20)))
        rows |= own
    return rows


def _last_visits(times: Times, plots: np.ndarray, visit: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """The rows of each plot's last visit among the eligible ones."""
    rows = pd.DataFrame({"plot": plots, "visit": visit, "time": times.order, "name": times.names})[eligible]
    visits = rows.groupby("visit").first().sort_values("time", na_position="first")
    if times.ambiguous and visits.duplicated(["plot", "name"]).any():
        raise times.ambiguous.doubt()
    if visits.duplicated(["plot", "time"]).any():
        names = times.spelled(eligible)
        message = (
            "Column {name!r} gives the visits {visits}, but not which is the latest. Name one, as in "
            "{@use_visit:{last}}."
        )
        raise DataError(say(message, name=times.column, visits=listed(names), last=names[-1]))
    return np.isin(visit, visits.drop_duplicates("plot", keep="last").index)


def _latest_inventory(
    book: Fieldbook, times: Times, plots: np.ndarray, last: np.ndarray, measured: np.ndarray
) -> np.ndarray:
    """Of the plots' last visits, those that belong to the latest inventory, if that is evident."""

    def share(rows: np.ndarray) -> float:
        return len(np.unique(plots[rows & measured])) / len(np.unique(plots[measured]))

    rows = last
    earlier = measured & ~last & np.isfinite(times.order)
    if share(earlier) > CHECK_PLOTS and (times.is_calendar or book.role(times.column) != "age"):
        ended = times.order[earlier].max()
        again = last & np.isin(plots, plots[earlier]) & (times.order > ended)
        began = times.order[again].min(initial=np.inf)
        between_inventories = (ended + began) / 2
        rows = last & ~(times.order < between_inventories)
        newest = times.spelled(rows & measured)
        if share(last & ~rows) > MOST_MISSED and times.is_calendar:
            rows = last & _in_last_cycle(times, plots, measured)
        if share(last & ~rows) > MOST_MISSED:
            raise _which_inventory(book, times, last & measured, newest)
    names = times.spelled(rows & measured)
    if times.is_calendar:
        breaks = np.flatnonzero(np.diff(np.array(names, int)) > IDLE_YEARS)
        if len(breaks):
            raise _which_inventory(book, times, last & measured, names[breaks[-1] + 1 :])
    elif len(names) > 1 and book.role(times.column) != "age":
        raise _which_inventory(book, times, last & measured, names[-1:])
    return rows


def _in_last_cycle(times: Times, plots: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """A rolling panel measures some plots again each year, so its stock is that of the years of one whole round."""
    years = pd.to_numeric(pd.Series(times.names), errors="coerce")
    visits = pd.DataFrame({"plot": plots, "year": years})[measured].drop_duplicates().sort_values("year")
    cycle = visits.groupby("plot").year.diff().quantile(CYCLE_QUANTILE, interpolation="higher")
    is_rolling = visits.year.diff().max() == 1 and cycle >= SHORTEST_CYCLE
    return ((years >= visits.year.max() - cycle) & is_rolling).to_numpy()


def _which_inventory(book: Fieldbook, times: Times, last: np.ndarray, newest: list[str]) -> DataError:
    """The question to ask, where the plots' `last` visits may not be one inventory."""
    names = times.spelled(last)
    newest = newest or names[-1:]
    rows = last & np.isin(times.names, newest)
    # Years that follow one another are a panel's, in which every plot counts by its last visit.
    is_panel = times.is_calendar and np.diff(np.array(names, int)).max(initial=1) == 1
    if rows.sum() <= SLIP:
        message = "Row {rows} alone has {name!r} {newest}. Correct it, or pass {@use_visit:latest} to keep every plot."
    elif is_panel:
        message = (
            "By {name!r}, the plots were last measured in {visits}. Pass {@use_visit:latest} if they are one panel, "
            "or {@use_visit:{newest}} to total the newest alone."
        )
    else:
        message = (
            "By {name!r}, the plots were last measured in {visits}, and a total is for one inventory. Pass "
            "{@use_visit:{newest}} to total that one alone, or {@use_visit:latest} if those visits are all one "
            "inventory."
        )
    visits = listed(names, VISITS_NAMED)
    return DataError(
        say(message, name=times.column, visits=visits, newest=",".join(newest), rows=book.account.row_numbers(rows))
    )


def _refuse_unmarked_visits(book: Fieldbook, plot: Key, place: Key, measured: np.ndarray) -> None:
    """Many plots with several rows at one spot were visited again, unless the rows are their subplots."""
    parts = [book[name].labels.codes for name in book.with_role("subplot", "point") if name not in plot.columns]
    spots = combined(*parts, plot.codes, place.codes)[measured]
    again = repeated(spots)
    if again.any() and len(np.unique(spots[again])) > WIDESPREAD * len(np.unique(spots)):
        message = (
            "Most plots, such as {plot}, have several rows at one place, and a total is for one visit. Name the "
            "column that tells the visits apart with {@visit}, or pass {@visit:none} if the rows are one inventory."
        )
        example = plot_names(book, place.columns, np.flatnonzero(measured)[again][:1])[0]
        raise DataError(say(message, plot=example))
