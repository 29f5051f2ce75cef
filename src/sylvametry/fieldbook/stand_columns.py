"""Columns of a tree list that describe the plot, and not its trees."""

import numpy as np
import pandas as pd

from .book import Fieldbook
from .dates import Dates
from .keys import first_rows, per_row, tally, values_per_key
from .visits import Visits
from .vocabulary import header, is_special, roles

CONSTANT = 0.8  # the share of visits in which a column must not vary, to count as the plot's
ON_FIRST_ROW = 0.9  # the share of its values that stand there, in a column that is written once for each plot
FEWEST_FIRST_ROWS = 0.5  # of the visits, which then have one


def value_codes(book: Fieldbook, name: str) -> np.ndarray:
    column = book[name]
    return pd.factorize(column.numbers())[0] if column.numeric else column.labels.codes


def plot_values(book: Fieldbook, name: str, visits: Visits) -> np.ndarray | None:
    """For a column that describes plots, a row that holds each visit's value, or -1; None for any other column.

    A value counts if most of the plot's rows have it, or if the column is written once on each plot's first row.
    A mark on a few trees is no plot's value, unless its header can only be a stand's.
    """
    visit = visits.codes
    codes = value_codes(book, name)
    written = (codes >= 0) & (visit >= 0)
    distinct = np.zeros(visits.count, np.int64)
    counted = values_per_key(visit, codes)
    distinct[: len(counted)] = counted
    filled = tally(visit, visits.count, written)
    sizes = tally(visit, visits.count)
    if (distinct > 1).sum() > (1 - CONSTANT) * (filled > 1).sum():
        return None
    rows = first_rows(np.where(written, visit, -1), visits.count)
    of_stands = book.role(name) in roles("of_stands") and not is_special(name, "tree_age")
    if not (of_stands or _is_on_first_rows(visit, written, sizes)):
        has_most = 2 * filled > sizes
        if has_most[sizes > 1].sum() < max(CONSTANT * (filled[sizes > 1] > 0).sum(), 1):
            return None
        rows = np.where(has_most, rows, -1)
    return np.where(distinct == 1, rows, -1) if written.any() else None


def _is_on_first_rows(visit: np.ndarray, written: np.ndarray, sizes: np.ndarray) -> bool:
    on_first = written[first_rows(visit)][sizes > 1]
    elsewhere = written.sum() - written[first_rows(visit)].sum()
    return bool(len(on_first)) and bool(
        on_first.mean() >= FEWEST_FIRST_ROWS and on_first.sum() >= ON_FIRST_ROW * (on_first.sum() + elsewhere)
    )


def spread_over_plots(book: Fieldbook, name: str, visits: Visits) -> bool:
    """If a column describes plots, read each plot's value in its blank cells too. Returns whether it does."""
    rows = plot_values(book, name, visits)
    if rows is None:
        return False
    source = per_row(rows, visits.codes, -1)
    if (blank := (value_codes(book, name) < 0) & (source >= 0)).any():
        book.fill(name, np.where(blank, source, np.arange(len(book))))
    return True


def plot_columns(book: Fieldbook, visits: Visits, of_trees: list[str]) -> pd.DataFrame:
    """One row for each visit, with its key and every column that describes its plot."""
    kept = {}
    for name, column in book.columns.items():
        is_key = name in visits.key.columns
        if not is_key and (book.role(name) in roles("of_trees") or name in of_trees):
            continue
        rows = _first_days(book, name, visits) if book.role(name) in roles("times") or name == visits.column else None
        if rows is None:
            rows = visits.first_rows if is_key else plot_values(book, name, visits)
        if rows is None:
            continue
        if book.table.frame is None or name not in book.table.columns:
            values = pd.Series(column.taken(rows).as_values(is_key))
        else:
            given = first_rows(book.table[name].codes)[column.codes[rows]]
            values = book.table.as_values()[name].iloc[given].reset_index(drop=True)
        # The unit goes into the header, where the next job will find it.
        unit = book.units[name]
        kept[f"{name}_{unit}" if unit != header(name).unit else name] = values.where(rows >= 0)
    return pd.DataFrame(kept, index=range(visits.count))


def _first_days(book: Fieldbook, name: str, visits: Visits) -> np.ndarray | None:
    """For a column of dates, a row from the first day of each visit."""
    dates = Dates.read(book, name)
    if dates is None:
        return None
    order = np.argsort(dates.readings[0], kind="stable")
    return order[first_rows(visits.codes[order], visits.count)]
