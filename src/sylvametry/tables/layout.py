"""Find the table within a sheet: its header, and the rows below it that are not data."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from .cells import Column
from .units import unit_named
from .words import MISSING, WORDS, key, tidy

HEADER_SEARCH = 60  # rows
LEAST_HEADER_FILL = 0.6  # of the usual row's cells; a title has fewer
LABEL_COLUMNS = 4  # the first ones, in which a total's label may stand
MOST_TOTALS = 3  # rows. In a column of words, more with that label are a class.
LONGEST_NAME = 12  # characters. A longer text alone in its row is a remark.
_NUMBER = re.compile(r"[-+]?[\d.,]+$")
_TOTAL = re.compile(rf"({'|'.join(WORDS['totals'])})( ?[:(].*)?$")
_UNIT_HEADERS = ("unit", "units", "unidade", "单位")
_STATISTICS = frozenset(map(key, WORDS["statistics"]))


def find_header(rows: list[list[str]], relevance: Callable[[list[str]], float]) -> int | None:
    """The row with the most known names or, failing that, the first full row of words."""
    filled = [[cell for cell in map(str.strip, row) if cell] for row in rows]
    usual = np.median([len(row) for row in filled if row] or [0])
    wordy = [
        i
        for i, row in enumerate(filled[:HEADER_SEARCH])
        if row
        and len(row) >= LEAST_HEADER_FILL * usual
        and 2 * sum(bool(_NUMBER.match(cell)) for cell in row) <= len(row)
    ]
    if not wordy:
        return None
    best = max(wordy, key=lambda i: (relevance(rows[i]), -i))
    # A legend's cells are header names too, but one to a row.
    return best if relevance(rows[best]) > 1 else max(wordy[:5], key=lambda i: (min(len(filled[i]), usual), -i))


def unit_row(header: list[str], cells: list[str]) -> list[str | None] | None:
    """The units that a row under the header gives, or None if it is a row of data."""
    texts = [tidy(cell) for cell in cells]
    units = [unit_named(text) for text in texts]
    filled = [text for text in texts if text not in MISSING]
    # Under a header such as `dbh_unit`, a unit is data.
    known = sum(bool(unit) and not key(name).endswith(_UNIT_HEADERS) for name, unit in zip(header, units, strict=True))
    return units if known and 3 * known >= len(filled) and not any(map(_NUMBER.match, filled)) else None


def other_rows(
    columns: dict[str, Column], given: list[str], is_identifier: Callable[[str], bool], subjects: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the empty rows, and of totals, repeated headers and footnotes.

    A group's total may keep the group's name, and have its label in one of the columns of `subjects`.
    """
    parts = list(columns.values())
    filled = len(parts) - _count(column.holds("") for column in parts)
    repeats = _count(column.holds(name.strip()) for name, column in zip(given, parts, strict=True))
    aside = np.asarray((2 * repeats > len(parts)) & (2 * repeats > filled))
    # A total's label is the first thing in its row, and no class has that name throughout.
    first = np.ones(len(aside), bool)
    for name, column in list(columns.items())[:LABEL_COLUMNS]:
        if not first.any():
            break
        word = first & column.where(lambda text: not text[:1].isdigit() and bool(_TOTAL.match(tidy(text))), exact=True)
        if column.numeric or is_identifier(name) or word.sum() <= MOST_TOTALS:
            aside |= word
        first &= column.holds("")
    for name in subjects:
        aside |= columns[name].where(_labels_a_total, exact=True)
    aside |= _statistics_at_foot(parts[:LABEL_COLUMNS], aside, filled == 0)
    if len(parts) > 2:
        start = parts[0]
        remark = (filled == 1) & start.where(_reads_as_remark, exact=True)
        last = np.flatnonzero(filled > 1).max(initial=-1)
        aside |= remark & ((np.arange(len(aside)) > last) | start.where(lambda text: text.startswith("#"), exact=True))
    return np.asarray(filled == 0), aside


def _statistics_at_foot(labels: list[Column], is_total: np.ndarray, is_empty: np.ndarray) -> np.ndarray:
    """Rows such as `SD` and `CV%`, where they end the table together with a total."""
    is_statistic = np.zeros(len(is_total), bool)
    if is_total.any():
        for column in labels:
            is_statistic |= column.where(lambda text: key(text) in _STATISTICS, exact=True)
    last_data = np.flatnonzero(~(is_statistic | is_total | is_empty)).max(initial=-1)
    is_foot = np.arange(len(is_total)) > last_data
    return is_statistic & is_foot & (np.cumsum(is_total & is_foot) > 0)


def _reads_as_remark(text: str) -> bool:
    return text.startswith(("#", "```")) or len(text) > LONGEST_NAME or ":" in text or "：" in text


def _labels_a_total(text: str) -> bool:
    is_code = text[-1:].isdigit() or (len(text) == 3 and text.isupper())  # SUM is a sumac.
    return not is_code and bool(_TOTAL.match(tidy(text)))


def _count(masks: Iterable[np.ndarray]) -> np.ndarray:
    """For each row, how many of the masks hold."""
    return np.add.reduce(list(masks), dtype=np.int16)
