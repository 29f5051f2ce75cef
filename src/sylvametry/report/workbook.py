"""results.xlsx: a result for people, in their language, with units in the headings and rounded figures."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..tables.write import LONGEST_SHEET_NAME, workbook
from ..text import say, translate
from .blocks import Section
from .charts import width_in_letters
from .listing import Column, Listing
from .page import Heading

KEPT_DECIMALS = 2  # beyond those shown, so that a column still adds up
MOST_CELLS = 100_000  # in one table. That many take a second to write, and nobody reads more.
COLUMN_WIDTHS = (11, 40)  # letters: the least and the most
MOST_LABEL_DIGITS = 11  # A longer label is written as text, as Excel would give it an exponent.
ROWS_MEASURED = 50  # for a column's width
TEXT_WIDTH = 130  # letters, on a sheet of sentences alone


def write_workbook(path: Path, heading: Heading, sheets: Iterable[Section], language: str) -> None:
    """A sheet for each section, with its sentences and its tables."""
    first = Section(say("Summary"), [heading.title, heading.source, *heading.answer, *heading.warnings])
    with workbook(path) as book:
        writer = _Writer(book, language)
        for section in [first, *sheets]:
            writer.add(section)


def with_tables(sections: Iterable[Section]) -> list[Section]:
    """Those of a report's sections that have a table."""
    return [each for each in sections if any(isinstance(block, Listing) for block in each.blocks)]


class _Writer:
    def __init__(self, book: Any, language: str) -> None:
        self.book = book
        self.language = language
        self.title = book.add_format({"bold": True, "font_size": 12})
        self.heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "align": "center"})
        self.sentence = book.add_format({"text_wrap": True, "valign": "top"})
        self.number_format = cache(lambda style: book.add_format({"num_format": style}))

    def words(self, text: Any) -> str:
        return str(translate(text, self.language))

    def add(self, section: Section) -> None:
        page = self.book.add_worksheet(self._sheet_name(section.title))
        page.set_landscape()
        page.set_paper(9)  # A4
        page.fit_to_pages(1, 0)
        tables = [block for block in section.blocks if isinstance(block, Listing)]
        lines = [block for block in section.blocks if isinstance(block, str)]
        widths: dict[int, int] = {}
        row = 0
        for table in tables:
            row = self._table(page, row, table, widths) + 1
        for across, width in widths.items() if tables else [(0, TEXT_WIDTH)]:
            page.set_column(across, across, width)
        if len(tables) == 1:
            page.freeze_panes(2 if tables[0].caption else 1, 0)
        for down, line in enumerate(lines, row):
            page.write_string(down, 0, self.words(line), None if tables else self.sentence)

    def _sheet_name(self, title: str) -> str:
        """Excel refuses some marks, and a name that is taken."""
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", self.words(title))[:LONGEST_SHEET_NAME].strip()
        taken = [sheet.name.lower() for sheet in self.book.worksheets()]
        return f"{name[: LONGEST_SHEET_NAME - 4]} {len(taken)}" if name.lower() in taken else name

    def _table(self, page: Any, top: int, table: Listing, widths: dict[int, int]) -> int:
        """Returns the row below it. Text is written as text, whatever it starts with."""
        if table.caption:
            page.write_string(top, 0, self.words(table.caption), self.title)
            top += 1
        columns = table.columns
        if len(table) * len(columns) > MOST_CELLS:
            page.write_string(top, 0, self.words(say("Its {count:,} rows are in the CSV file.", count=len(table))))
            return top + 1
        for across, column in enumerate(columns):
            heading = self.words(column.heading)
            page.write_string(top, across, heading, self.heading)
            cells = [self.words(cell) for cell in column.cells()]
            self._cells(page, top + 1, across, column, cells)
            wanted = max([width_in_letters(heading) // 2, *map(width_in_letters, cells[:ROWS_MEASURED])]) + 2
            widths[across] = int(np.clip(max(wanted, widths.get(across, 0)), *COLUMN_WIDTHS))
        return top + 1 + len(table)

    def _cells(self, page: Any, top: int, across: int, column: Column, cells: list[str]) -> None:
        """A number is shown as the report shows it."""
        for down, (value, text) in enumerate(zip(column.values.tolist(), cells, strict=True), top):
            if not text:
                continue
            if column.style is None:
                if type(value) in (int, float) and len(text) <= MOST_LABEL_DIGITS:
                    page.write_number(down, across, value)
                else:
                    page.write_string(down, across, text)
            elif "e" in text:
                page.write_number(down, across, float(text))
            else:
                decimals = len(text.partition(".")[2])
                style = ("#,##0" if "," in text else "0") + ("." + "0" * decimals if decimals else "")
                page.write_number(down, across, round(value, decimals + KEPT_DECIMALS), self.number_format(style))
