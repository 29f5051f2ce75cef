"""Open a table file of any supported format as a grid of cells."""

import csv
import gzip
import io
import mimetypes
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..text import DataError, Setting, Text, listed, say
from . import limits
from .encoding import decoded, detected, encoding_remarks
from .layers import choose_layer, is_vector, layer_files, vector_address
from .layout import find_header
from .packages import unreadable

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
SEPARATORS = ",;\t|， "
SAMPLE_ROWS = 200  # in which the header and the separator are sought
SAMPLE_BYTES = 2_000_000
MOSTLY_DISTINCT = 0.9  # of a column's cells

Relevance = Callable[[list[str]], float]  # how well a row serves as the header
HeaderTest = Callable[[list[str]], bool]


@dataclass
class Grid:
    names: list[str]
    body: pd.DataFrame
    lines: np.ndarray  # the number by which a message names each row
    separator: str = ""
    typed: bool = False  # the format keeps types, so it has no title, unit or totals rows
    remarks: list[Text] = field(default_factory=list)
    of_index: list[str] = field(default_factory=list)  # the columns that are levels of a DataFrame's index


class _Sheet(NamedTuple):
    """A sheet of a workbook that holds a table."""

    name: str
    page: Any
    header_row: int
    header: list[str]


def read_grid(path: Path, relevance: Relevance, is_other: HeaderTest, encoding: str | None, sheet: str | None) -> Grid:
    if not path.is_file():
        raise DataError(say("There is no file at {path}.", path=str(path)))
    limits.within(path.stat().st_size, limits.FILE_BYTES, say("bytes in the file"))
    suffix = path.suffix.lower()
    has_attributes = suffix == ".dbf" or is_vector(path)
    if suffix not in WORKBOOKS and not has_attributes:
        refuse_setting("sheet", sheet)
    if suffix in WORKBOOKS | {".parquet"}:
        refuse_setting("encoding", encoding)
    if suffix in WORKBOOKS:
        return _workbook(path, relevance, is_other, sheet)
    if has_attributes:
        return _vector(path, encoding, sheet)
    if suffix == ".parquet":
        return _parquet(path)
    refuse_other_documents(path)
    data = _gunzipped(path) if suffix == ".gz" else path.read_bytes()
    lines = data.count(b"\n") or data.count(b"\r")
    limits.within(lines, limits.ROWS, say("rows"))
    encoding = encoding or detected(data)
    text = decoded(data, encoding)
    grid = _delimited(text.encode(), lines, relevance)
    grid.remarks += encoding_remarks(text, encoding)
    return grid


def refuse_other_documents(path: Path) -> None:
    kind = mimetypes.guess_type(path.name)[0] or ""
    if path.suffix.lower() == ".docx" or re.search("^(image|audio|video)/|pdf|msword|zip|x-tar", kind):
        message = "{name} is not a table. Save the table itself as CSV or as an Excel workbook."
        raise DataError(say(message, name=path.name))


def refuse_setting(name: str, value: str | None) -> None:
    if value is not None:
        raise DataError(say("{setting} does not apply to a table of this format.", setting=Setting(name)))


def frame_grid(frame: pd.DataFrame) -> Grid:
    """A DataFrame. The named levels of its index are columns too. Rows go by its own numbers, or else by position."""
    index = frame.index
    levels = [name for name in index.names if name is not None and name not in frame.columns]
    if levels:
        frame = pd.concat([index.to_frame()[levels], frame], axis=1)
    is_numbered = index.name is None and pd.api.types.is_integer_dtype(index) and index.is_unique and not index.hasnans
    return Grid(
        names=[str(name) for name in frame.columns],
        body=frame,
        lines=index.to_numpy(int) if is_numbered else np.arange(len(frame)),
        typed=True,
        of_index=[str(name) for name in levels],
    )


def _typed_file_grid(frame: pd.DataFrame) -> Grid:
    return replace(frame_grid(frame), lines=_spreadsheet_lines(0, len(frame)))


def _spreadsheet_lines(header_row: int, rows: int) -> np.ndarray:
    """The numbers of the rows below a header, as a spreadsheet counts them from 1."""
    return header_row + 2 + np.arange(rows)


def _gunzipped(path: Path) -> bytes:
    try:
        with gzip.open(path) as stream:
            while stream.read(1 << 23):  # Measure before holding any of it.
                limits.unpacked_within(stream.tell(), path.stat().st_size)
            stream.seek(0)
            return stream.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error


def _sample(head: str, separator: str) -> list[list[str]]:
    try:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        return list(islice(reader, SAMPLE_ROWS))
    except csv.Error:
        return []


def _find_separator(head: str, relevance: Relevance) -> str:
    def merit(separator: str) -> tuple[float, ...]:
        """The right separator gives known headers, and a header as wide as the rows below it."""
        rows = _sample(head, separator)
        top = find_header(rows, relevance)
        if top is None:
            return (-1,)
        width = len(rows[top])
        alike = np.mean([len(row) == width for row in rows[top:] if row])
        return (relevance(rows[top]), float(round(alike, 1)) if width > 1 else 0, separator != " ", width)

    return max((each for each in SEPARATORS if each == "," or each in head), key=merit)


def _delimited(data: bytes, lines: int, relevance: Relevance) -> Grid:
    head = data[:SAMPLE_BYTES].decode(errors="ignore")
    separator = _find_separator(head, relevance)
    rows = _sample(head, separator)
    top = find_header(rows, relevance)
    if top is None:
        raise DataError(say("The table is empty, or has no row of column names."))
    width = max(len(row) for row in rows[top:])
    limits.within(width, limits.COLUMNS, say("columns"))
    limits.within(lines * width, limits.CELLS, say("cells"))
    if separator == "，":
        data = data.replace("，".encode(), b",")
        separator = ","
    try:
        body = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            names=range(width),
            skiprows=top,
            dtype={i: _quickest_type(rows[top + 1 :], i) for i in range(width)},
            low_memory=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        reason = str(error).split("error: ")[-1].strip()
        raise DataError(
            say("The rows do not line up ({reason}). Look for a stray quote or separator.", reason=reason)
        ) from error
    names = rows[top]
    widths = Counter(len(row) for row in rows[top + 1 :] if row)
    if separator == " " and list(widths) == [len(names) + 1]:  # R writes no name over its row names.
        names = ["", *names]
    spilled = np.flatnonzero((body.iloc[:, len(names) :] != "").any(axis=1))
    if len(spilled):
        message = "Row {row} has more cells than the header. Look for a stray separator, such as a decimal comma."
        raise DataError(say(message, row=top + 2 + int(spilled[0])))
    return Grid(names, body.iloc[:, : len(names)], _spreadsheet_lines(top, len(body)), separator=separator)


def _quickest_type(sample: list[list[str]], column: int) -> str:
    """pandas codes a column of few distinct texts as it parses, but is slow to sort a great many."""
    cells = [row[column] for row in sample if column < len(row) and row[column]]
    return "category" if len(set(cells)) <= MOSTLY_DISTINCT * len(cells) else "object"


def _workbook(path: Path, relevance: Relevance, is_other: HeaderTest, sheet: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked_size(path)
        with CalamineWorkbook.from_path(path) as book:
            has_merged_cells = path.suffix.lower() in (".xlsx", ".xlsm", ".xls")
            chosen = _choose_sheet(book, sheet, relevance, is_other, has_merged_cells)
            limits.within(len(chosen.header), limits.COLUMNS, say("columns"))
            body = _sheet_body(chosen)
            remarks = [say("Read sheet {sheet!r}.", sheet=chosen.name)] if len(book.sheet_names) > 1 else []
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise unreadable(path, error) from error
    return Grid(chosen.header, body, _spreadsheet_lines(chosen.header_row, len(body)), remarks=remarks)


def _choose_sheet(
    book: Any, given: str | None, relevance: Relevance, is_other: HeaderTest, has_merged_cells: bool
) -> _Sheet:
    """The sheet that was named, or else the one whose header serves best."""
    if given is not None and given not in book.sheet_names:
        message = "{@sheet}: there is no {sheet!r}; found {found}."
        raise DataError(say(message, sheet=given, found=listed(book.sheet_names)))
    sheets = []
    for name in [given] if given else book.sheet_names:
        page = book.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
        rows = [[str(cell) for cell in row] for row in page.to_python(skip_empty_area=False, nrows=SAMPLE_ROWS)]
        top = find_header(rows, relevance)
        if top is not None and len(rows) > top + 1:
            sheets.append(_Sheet(name=name, page=page, header_row=top, header=rows[top]))
    if not sheets:
        raise DataError(say("The table is empty, or has no row of column names."))
    sheets = [sheet for sheet in sheets if not is_other(sheet.header)] or sheets
    highest = max(relevance(sheet.header) for sheet in sheets)
    best = [sheet for sheet in sheets if relevance(sheet.header) == highest]
    if len(best) > 1:
        message = "Several sheets could hold the table: {found}. Choose one with {@sheet}."
        raise DataError(say(message, found=listed([sheet.name for sheet in best])))
    return best[0]


def _sheet_body(sheet: _Sheet) -> pd.DataFrame:
    """The cells below the header. A plot number that is merged down its trees belongs to each."""
    cells = sheet.page.to_python(skip_empty_area=False)
    for (first, column), (last, _) in sheet.page.merged_cell_ranges or []:
        if first > sheet.header_row and column < len(sheet.header):
            for row in cells[first + 1 : last + 1]:
                row[column] = cells[first][column]
    return pd.DataFrame(cells[sheet.header_row + 1 :], dtype=object)


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.unpacked_within(sum(item.file_size for item in archive.infolist()), path.stat().st_size)
        for name in archive.namelist():
            # A sheet is read as a full rectangle, however few of its cells are filled.
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                limits.within(width * int(corner[2]), limits.SHEET_CELLS, say("cells in a sheet"))


def _vector(path: Path, encoding: str | None, layer: str | None) -> Grid:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    remarks = []
    try:
        layer = choose_layer(path, layer, "sheet")
        address = vector_address(path)
        limits.within(pyogrio.read_info(address, layer=layer)["features"], limits.ROWS, say("rows"))
        # Without a .cpg file, many dBase files do not say how they are encoded, or say so wrongly.
        files = layer_files(path, layer) if path.suffix.lower() in (".dbf", ".shp", ".zip") else {}
        if ".dbf" in files and ".cpg" not in files:
            text = _dbase_text(files[".dbf"].read(limits.FILE_BYTES))
            encoding = encoding or detected(text)
            remarks = encoding_remarks(decoded(text, encoding), encoding)
        meta, _, _, columns = pyogrio.raw.read(address, layer=layer, read_geometry=False, encoding=encoding)
    except (DataSourceError, DataLayerError, UnicodeError) as error:
        raise unreadable(path, error) from error
    grid = _typed_file_grid(pd.DataFrame(dict(zip(meta["fields"], columns, strict=True))))
    grid.remarks += remarks
    return grid


def _dbase_text(data: bytes) -> bytes:
    """All the text of a dBase file: its field names and its records."""
    # Bytes 8 and 9 say where the records start. Before them, each field has 32 bytes, the first 11 its name.
    start = int.from_bytes(data[8:10], "little")
    names = [data[place : place + 11].split(b"\0")[0] for place in range(32, start - 1, 32)]
    return b" ".join([*names, *data[start:].replace(b"\0", b" ").rstrip(b"\x1a").split()])


def _parquet(path: Path) -> Grid:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise DataError(say("Reading Parquet needs pyarrow. Install it with: pip install pyarrow")) from error
    try:
        about = pyarrow.parquet.read_metadata(path)
        limits.within(about.num_rows, limits.ROWS, say("rows"))
        limits.within(about.num_rows * about.num_columns, limits.CELLS, say("cells"))
        return _typed_file_grid(pd.read_parquet(path))
    except pyarrow.ArrowException as error:
        raise unreadable(path, error) from error
