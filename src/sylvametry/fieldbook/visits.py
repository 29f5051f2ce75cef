"""Which rows of a tree list are one visit to a plot."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..text import DataError, say
from .blanks import fill_within_plots
from .book import Fieldbook
from .dates import Dates, calendar, measurement_dates
from .keys import Key, categorical, combined, first_rows, joined, median_by, per_row, repeated, share_split, tally
from .plots import SLIP, SMALLEST_PLOT, listed_plots, plot_names
from .tree_numbers import TreeNumbers
from .vocabulary import roles

# Days without measuring. A crew comes back to finish a plot within a month or, where its tree numbers show that
# it did, within half a year. A third of a year is a season's growth, and past a year and a month nothing is
# one visit.
SURELY_ONE, RESUMED, SEASON, SURELY_TWO = 31, 183, 120, 400
MEASURED_AGAIN = 0.3  # of a day's trees, when that day starts a new visit


@dataclass(frozen=True)
class Visits:
    """Plots and their visits. `key` has the plot's columns, and then any that tell its visits apart."""

    plot: Key
    key: Key
    column: str | None
    first_rows: np.ndarray  # of each visit

    @classmethod
    def of(cls, plot: Key, column: str | None = None, labels: pd.Categorical | None = None) -> "Visits":
        if column is None or labels is None:
            return cls(plot, plot, None, first_rows(plot.codes_or_one))
        placed = categorical(np.where(labels.codes < 0, -1, plot.codes), plot.labels.categories)
        key = Key([*plot.columns, column], joined([labels, placed]))
        return cls(plot, key, column, first_rows(key.codes))

    @property
    def codes(self) -> np.ndarray:
        return self.key.codes_or_one

    @property
    def count(self) -> int:
        return len(self.first_rows)

    def names(self, book: Fieldbook, which: np.ndarray) -> str:
        """Some visits, as the user typed them."""
        return listed_plots(book, self.key.columns, self.first_rows[which])


def find_visits(book: Fieldbook, plot: Key, trees: TreeNumbers, given: str | None, gap: float | None) -> Visits:
    """The visits, by the column that the user named, or else by the customary one that tells most of them apart.

    A panel whose plots were each measured once is one inventory, in however many years.
    """
    if not plot or book.is_none(given):
        return Visits.of(plot)
    if given:
        return _by_column(book, plot, trees, book.column(given, "visit"), gap, given=True)
    best = Visits.of(plot)
    is_dated = False
    for name in [name for name in book.with_role(*roles("times")) if book.role(name) != "month"]:
        fill_within_plots(book, name, plot.codes)
        by_month = book.role(name) == "year" and book.with_role("month")
        if not (by_month or share_split(plot.codes, book[name].labels.codes)):
            continue
        # A crew's own count of its visits is not overruled by the days that it took, nor its days by their years.
        if (best.column or is_dated) and book.role(name) != "visit" and not _trees_recur(best, trees):
            break
        visits = _by_column(book, plot, trees, name, gap, given=False)
        best = visits if visits.count > best.count else best
        is_dated |= book.role(name) == "date"
    return best


def question_small_visits(book: Fieldbook, visits: Visits, trees: TreeNumbers, dbh: np.ndarray) -> None:
    """Stop at visits of a tree or two to a full plot: a mistyped date, or a year that describes each tree."""
    if visits.column is None:
        return
    plot = visits.plot.codes[visits.first_rows]
    sizes = tally(visits.codes, visits.count)
    plot_sizes = np.bincount(plot, sizes)[plot]
    small = (sizes <= SLIP) & (tally(visits.codes, visits.count, dbh > 0) > 0) & (plot_sizes >= sizes + SMALLEST_PLOT)
    if not small.any():
        return
    if 2 * small.sum() > visits.count:
        if repeated(visits.plot.codes, trees.codes).mean() > MEASURED_AGAIN:
            return  # such as the rings of a few stems
        message = (
            "Within each plot, {name!r} changes from tree to tree. Pass {@visit:none} if each plot was measured "
            "once, or {@visit:{name}} if those are visits."
        )
        raise DataError(say(message, name=visits.column))
    if repeated(plot[~small]).any():  # Where plots are remeasured, a small visit at a usual time is a thinned plot's.
        time = _times(book, visits)
        small &= ~np.isin(time, time[~small])
    if small.any():
        message = (
            "In row {rows}, {name!r} is not what the rest of the plot has. Correct it if that is a slip, or pass "
            "{@visit:{name}} if those rows are visits of their own."
        )
        rows = book.account.row_numbers(per_row(small, visits.codes, False))
        raise DataError(say(message, rows=rows, name=visits.column))


def _times(book: Fieldbook, visits: Visits) -> np.ndarray:
    """Each visit's year, or else its label's code."""
    name = visits.column or ""
    if dates := measurement_dates(book, name):
        return calendar(dates.readings[0][visits.first_rows], "Y").astype(str)
    return book[name].labels.codes[visits.first_rows]


def _trees_recur(visits: Visits, trees: TreeNumbers) -> bool:
    return bool(trees) and trees.restart_under(visits.codes, np.arange(len(trees.codes)), visits.codes >= 0)


def _by_column(book: Fieldbook, plot: Key, trees: TreeNumbers, name: str, gap: float | None, given: bool) -> Visits:
    fill_within_plots(book, name, plot.codes)
    dates = None if book.role(name) in ("visit", "age") else measurement_dates(book, name)
    if dates:
        return _by_date(book, plot, trees, dates, gap)
    labels = book[name].labels
    if book.role(name) == "date" and not (given or trees.restart_under(plot.codes, labels.codes, plot.codes >= 0)):
        message = (
            "Column {name!r} varies within plots, and its values, such as {value!r}, are not dates. Pass "
            "{@visit:{name}} if each is a visit, or {@visit:none} if each plot was measured once."
        )
        raise DataError(say(message, name=name, value=labels.categories[0]))
    codes = _placed(book, plot, name, labels.codes)
    return Visits.of(plot, name, categorical(codes, [*labels.categories, ""]))


def _placed(book: Fieldbook, plot: Key, name: str, codes: np.ndarray) -> np.ndarray:
    """Codes of visits, in which a blank is its plot's only visit. A plot with none at all gets a code of its own."""
    blank = (codes < 0) & (plot.codes >= 0)
    if not blank.any():
        return codes
    known = pd.Series(codes).where(codes >= 0).groupby(plot.codes)
    earliest = known.transform("min").to_numpy()
    if (unsure := blank & (earliest < known.transform("max").to_numpy())).any():
        message = "Row {rows} has no usable {name!r}, and its plot has several visits. Fill that in, or remove the row."
        raise DataError(say(message, rows=book.account.row_numbers(unsure), name=name))
    return np.where(blank, np.nan_to_num(earliest, nan=codes.max() + 1), codes).astype(np.int64)


def _by_date(book: Fieldbook, plot: Key, trees: TreeNumbers, dates: Dates, gap: float | None) -> Visits:
    starts = [_first_days(book, plot, trees, dates.name, days, gap) for days in dates.readings]
    day_codes, days = pd.factorize(starts[0], sort=True)
    visit = combined(plot.codes, day_codes)
    for other in starts[1:]:
        otherwise = combined(plot.codes, pd.factorize(other)[0])
        if share_split(visit, otherwise) or share_split(otherwise, visit):
            raise dates.doubt()
    if (dates.readings[0] > starts[0]).any():
        message = "Where {name!r} changes while a plot is being measured, that is taken as one visit."
        book.account.remark(say(message, name=dates.name))

    # A visit is named by its year, unless its plot has another in that year.
    first = first_rows(visit)
    years = calendar(days, "Y")[day_codes[first]]
    crowded = pd.DataFrame({"plot": plot.codes[first], "year": years}).duplicated(keep=False).to_numpy()
    name_codes, names = pd.factorize(np.where(crowded, calendar(days, "D")[day_codes[first]], years), sort=True)
    codes = _placed(book, plot, dates.name, per_row(name_codes, visit, -1))
    return Visits.of(plot, dates.name, categorical(codes, [*names, ""]))


def _first_days(
    book: Fieldbook, plot: Key, trees: TreeNumbers, name: str, days: np.ndarray, longest_gap: float | None
) -> np.ndarray:
    """For each row, the day on which its visit began."""
    plots = plot.codes
    # A workday is one plot on one day. They are numbered in order of plot, then of day.
    workday = combined(plots, np.where(plots >= 0, pd.factorize(days, sort=True)[0], -1))
    first = first_rows(workday)
    count = len(first)
    gaps = np.where(np.diff(plots[first], prepend=-1) == 0, np.diff(days[first], prepend=np.nan), np.inf)
    if longest_gap is not None:
        begins = gaps > longest_gap
    elif trees:
        begins = _begins_by_trees(plots, workday, trees, gaps)
    else:
        begins = gaps > SEASON
        if len(unsure := np.flatnonzero((gaps > SURELY_ONE) & ~begins)):
            raise _gap_doubt(book, plot, name, first[unsure[0] - 1], first[unsure[0]], gaps[unsure])
    began = np.maximum.accumulate(np.where(begins, np.arange(count), 0))
    return per_row(days[first][began], workday, np.nan)


def _begins_by_trees(plot: np.ndarray, workday: np.ndarray, trees: TreeNumbers, gaps: np.ndarray) -> np.ndarray:
    """Whether each workday begins a visit, as one does on which the trees of the last are measured again."""
    count = len(gaps)
    rows = np.flatnonzero((workday >= 0) & (trees.codes >= 0) & repeated(plot, trees.codes).any())
    rows = rows[np.lexsort((workday[rows], trees.codes[rows]))]
    earlier, later = rows[:-1], rows[1:]
    same = (trees.codes[earlier] == trees.codes[later]) & (plot[earlier] == plot[later])
    same &= workday[earlier] < workday[later]
    sizes = tally(workday, count)
    mostly_seen = tally(workday[later[same]], count) >= MEASURED_AGAIN * sizes
    last_seen = np.where(mostly_seen, median_by(workday[later[same]], workday[earlier[same]], count), -1)

    # About a year between sets of new numbers: a visit over New Year, unless it is how every plot is remeasured.
    yearly = (gaps > RESUMED) & (gaps <= SURELY_TWO) & ~mostly_seen
    renumbered = not mostly_seen.any() and 2 * yearly.sum() > np.isinf(gaps).sum()
    begins = gaps > (RESUMED if renumbered else SURELY_TWO)
    began = 0
    for day in range(count if mostly_seen.any() else 0):
        is_check = gaps[day] <= SURELY_ONE and 2 * sizes[day] < sizes[began:day].sum()  # of a few trees
        if begins[day] or (last_seen[day] >= began and not is_check):
            begins[day] = True
            began = day
    return begins


def _gap_doubt(book: Fieldbook, plot: Key, name: str, earlier: int, later: int, gaps: np.ndarray) -> DataError:
    message = (
        "Plot {plot} was measured on {earlier} and on {later}, and its trees have no numbers. Pass "
        "{@visit_gap:{short}} if those are two visits, or {@visit_gap:{long}} if they are one."
    )
    return DataError(
        say(
            message,
            plot=plot_names(book, plot.columns, np.array([later]))[0],
            earlier=book[name].cell(earlier),
            later=book[name].cell(later),
            short=SURELY_ONE,
            long=int(gaps.max()),
        )
    )
