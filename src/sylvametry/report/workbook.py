"""results.xlsx: a result for people, in their language, with units in the headings and rounded figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..tables.write import workbook
from ..text import Text, say, translate
from .page import Heading

DIGITS = 4  # significant, that a figure is shown with
MOST_DECIMALS = 6
KEPT_DECIMALS = 2  # beyond those shown, so that a column still adds up
LONGEST_SHEET_NAME = 31  # Excel's limit
COLUMN_WIDTH = 16
TEXT_WIDTH = 130


@dataclass(frozen=True)
class Sheet:
    name: Text
    tables: Mapping[Any, pd.DataFrame | None]  # one under another, by their titles
    lines: Sequence[Text] = ()  # sentences, which come first


def write_workbook(path: Path, heading: Heading, sheets: list[Sheet], language: str) -> None:
    first = Sheet(say("Summary"), {}, [heading.title, heading.source, *heading.answer, *heading.warnings])
    with workbook(path) as book:
        writer = _Writer(book, language)
        for sheet in [first, *sheets]:
            writer.add(sheet)


class _Writer:
    def __init__(self, book: Any, language: str) -> None:
        self.book = book
        self.language = language
        self.title = book.add_format({"bold": True, "font_size": 12})
        self.heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "align": "center"})
        self.sentence = book.add_format({"text_wrap": True, "valign": "top"})
        styles = ["#,##0", *(f"#,##0.{'0' * count}" for count in range(1, MOST_DECIMALS + 1))]
        self.numbers = [book.add_format({"num_format": style}) for style in styles]

    def words(self, text: Any) -> str:
        return str(translate(text, self.language))

    def add(self, sheet: Sheet) -> None:
        page = self.book.add_worksheet(self.words(sheet.name)[:LONGEST_SHEET_NAME])
        tables = {title: table for title, table in sheet.tables.items() if table is not None}
        page.set_column(0, max((table.shape[1] for table in tables.values()), default=0), COLUMN_WIDTH)
        if sheet.lines:
            page.set_column(0, 0, TEXT_WIDTH)
        page.set_landscape()
        page.fit_to_pages(1, 0)
        for row, line in enumerate(sheet.lines):
            page.write_string(row, 0, self.words(line), self.sentence)
        row = len(sheet.lines)
        for title, table in tables.items():
            if title is not None:
                page.write_string(row, 0, self.words(title), self.title)
                row += 1
            self._table(page, row, table)
            row += len(table) + 2

    def _table(self, page: Any, top: int, table: pd.DataFrame) -> None:
        """Text is written as text, whatever it starts with."""
        for across, (heading, column) in enumerate(table.items()):
            page.write_string(top, across, self.words(heading), self.heading)
            if column.dtype.kind in "iuf":
                self._numbers(page, top + 1, across, column)
                continue
            for down, text in enumerate(column, top + 1):
                page.write_string(down, across, self.words(text))

    def _numbers(self, page: Any, top: int, across: int, column: pd.Series) -> None:
        values = column.to_numpy(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            wanted = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        is_whole = column.dtype.kind != "f"
        decimals = np.where(np.isfinite(wanted) & (not is_whole), wanted, 0).clip(0, MOST_DECIMALS).astype(int)
        for place in np.flatnonzero(np.isfinite(values)).tolist():
            count = int(decimals[place])
            page.write_number(
                top + place, across, round(float(values[place]), count + KEPT_DECIMALS), self.numbers[count]
            )
