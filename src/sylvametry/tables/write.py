"""Write tables that open legibly in Excel, and in which text stays text."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..text import DataError, say, translate
from .cells import FORMULA_STARTS, spell

DIGITS = 10
CSV_DIGITS = 12  # which keep a country's total whole, and drop the noise of a sum
ROWS_AT_ONCE = 65_536
SHEET_ROWS = 1_048_575  # Excel's limit, less the row of headings
LONGEST_SHEET_NAME = 31  # Excel's limit
LARGEST_SHOWN_WHOLE = 1e11  # From twelve digits on, Excel would show a plot's number with an exponent.
LARGEST_PLAIN_REPR = 1e16  # From here on, `repr` writes an exponent and no ".0".


def check_length(rows: int, path: Path) -> None:
    """Refuse a table that is too long for this kind of file."""
    if path.suffix.lower() == ".xlsx" and rows > SHEET_ROWS:
        message = "The table has {rows:,} rows, and a sheet holds {most:,}. Let {@out} end in .csv."
        raise DataError(say(message, rows=rows, most=SHEET_ROWS))


def write_table(frame: pd.DataFrame, path: Path, language: str = "en") -> None:
    """Only the notes follow the language, since programs read the rest."""
    check_length(len(frame), path)
    if language != "en" and list(frame.columns).count("note") == 1:
        codes, notes = pd.factorize(frame["note"])
        frame = frame.assign(note=np.array([*(translate(note, language) for note in notes), ""], object)[codes])
    if path.suffix.lower() == ".xlsx":
        with workbook(path) as book:
            write_sheet(book, "sylvametry", frame)
        return
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    # The byte-order mark is what makes Excel on a Chinese Windows read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(separator.join(_cell(str(name)) for name in frame.columns) + "\n")
        columns = [_formatter(frame.iloc[:, i]) for i in range(frame.shape[1])]
        for start in range(0, len(frame), ROWS_AT_ONCE):
            cells = [column(slice(start, start + ROWS_AT_ONCE)) for column in columns]
            file.write("\n".join(map(separator.join, zip(*cells, strict=True))) + "\n")


def rounded(values: np.ndarray, digits: int = DIGITS) -> np.ndarray:
    """Drop the last digits, which rounding in a change of units or in a sum may have touched."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
        return np.where(np.isfinite(values), np.round(values * scale) / scale, values)


def _cell(text: str) -> str:
    if text.startswith(FORMULA_STARTS) and text.strip("-") and spell(text)[0] is None:
        text = "'" + text
    if "," in text or '"' in text or "\n" in text or "\r" in text or "\t" in text or ";" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _formatter(column: pd.Series) -> Callable[[slice], list[str]]:
    """A function from a slice of rows to their texts.

    Each distinct value is formatted once, which is why this is faster than `DataFrame.to_csv`.
    """
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)

        def numbers(rows: slice) -> list[str]:
            codes, distinct = pd.factorize(values[rows])
            distinct = rounded(distinct, CSV_DIGITS)
            texts = np.array([*map(repr, distinct.tolist()), ""], object)
            whole = np.flatnonzero((distinct == np.round(distinct)) & (np.abs(distinct) < LARGEST_PLAIN_REPR))
            texts[whole] = [text[:-2] for text in texts[whole]]
            return texts[codes].tolist()

        return numbers
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    codes, distinct = (column.array.codes, column.array.categories) if categorical else pd.factorize(column)
    texts = np.array([*(_cell(str(value)) for value in distinct.tolist()), ""], object)
    return lambda rows: texts[codes[rows]].tolist()


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    import xlsxwriter

    plain = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "in_memory": True,
    }
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, plain) as book:
        yield book
    path.write_bytes(buffer.getvalue())


def write_sheet(book: Any, name: str, frame: pd.DataFrame) -> None:
    sheet = book.add_worksheet(name[:LONGEST_SHEET_NAME])
    # xlsxwriter would take `{=...}` for an array formula.
    sheet.add_write_handler(str, lambda page, *cell: page.write_string(*cell))
    sheet.write_row(0, 0, [str(name) for name in frame.columns], book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    for i, title in enumerate(frame.columns):
        column = frame.iloc[:, i]
        cells = column.astype(object).where(column.notna(), None).tolist()
        sheet.write_column(1, i, [_sheet_value(cell) for cell in cells])
        sheet.set_column(i, i, max(11, len(str(title)) + 3))


def _sheet_value(cell: Any) -> Any:
    is_short_whole = isinstance(cell, int) and abs(cell) < LARGEST_SHOWN_WHOLE
    return cell if cell is None or isinstance(cell, float | str) or is_short_whole else str(cell)
