"""A table's cells under their headers, without its titles, totals and empty rows."""

import copy
import os
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..settings.tables import Reading
from ..text import DataError, Setting, listed, say
from . import layout, limits
from .cells import Column
from .files import Grid, Relevance, frame_grid, read_grid, refuse_setting
from .words import key, tidy

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
NAME_FORMS = (str.strip, tidy, key)  # in which two names may be the same, the strictest first


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the caller knows of headers, which helps to find a table within a sheet."""

    relevance: Relevance = lambda row: 0
    is_other_table: Callable[[list[str]], bool] = lambda row: False  # by its header, in a workbook with several
    is_identifier: Callable[[str], bool] = lambda name: False  # so a cell that says "total" is none of its values
    names_subject: Callable[[str], bool] = lambda name: False  # of each row, so a group's total is labelled there
    is_measurement: Callable[[str], bool] = lambda name: False  # so its cells may be typed with a unit


class Table:
    def __init__(self, grid: Grid, decimal: str | None, hints: Hints, path: Path | None = None) -> None:
        limits.within(len(grid.names), limits.COLUMNS, say("columns"))
        names = _distinct_names(grid.names)
        self.path = path
        self.remarks = list(grid.remarks)
        self.frame = grid.body if grid.typed else None
        self.columns = {name: Column(grid.body.iloc[:, i], grid.typed) for i, name in enumerate(names)}
        self.lines = grid.lines
        self.of_index = names[: len(grid.of_index)]
        self.units: dict[str, str] = {}  # those in a row of units, or typed in the cells
        self._headers = {name: given.strip() for name, given in zip(names, grid.names, strict=True)}
        if not grid.typed and len(self):
            self._drop_other_rows(grid.names, hints)
        if not len(self) or not self.columns:
            raise DataError(say("The table has no rows of data."))
        for name, column in self.columns.items():
            if not grid.typed and hints.is_measurement(name) and (unit := column.take_unit()):
                self.units[name] = unit
        self._settle_decimal_mark(decimal, grid.separator)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def with_columns(self, columns: dict[str, Column], lines: np.ndarray) -> "Table":
        """Another table of the same file, whose rows stand for those at these `lines`."""
        table = copy.copy(self)
        table.columns = columns
        table.lines = lines
        table.frame = None
        table.remarks = []
        table.units = {}
        table._headers = {name: name for name in columns}
        return table

    def _drop_other_rows(self, given: list[str], hints: Hints) -> None:
        subjects = [name for name in self.columns if hints.names_subject(name)]
        empty, aside = layout.other_rows(self.columns, given, hints.is_identifier, subjects)
        first = int(np.argmin(empty))
        if units := layout.unit_row(given, [column.cell(first) for column in self.columns.values()]):
            self.units |= {name: unit for name, unit in zip(self.columns, units, strict=True) if unit}
            self.remarks.append(say("Row {row} gives units.", row=int(self.lines[first])))
            empty[first] = True
        if aside.any():
            message = "Left out as totals, notes or repeated headers: row {rows}."
            self.remarks.append(say(message, rows=listed(self.lines[aside])))
        if (empty | aside).any():
            self.lines = self.lines[~(empty | aside)]
            for column in self.columns.values():
                column.keep(~(empty | aside))
        self.columns = {n: c for n, c in self.columns.items() if self._headers[n] or any(c.texts)}

    def _settle_decimal_mark(self, given: str | None, separator: str) -> None:
        marks = set() if given else set().union(*(column.marks for column in self.columns.values()))
        for column in self.columns.values():
            column.decimal = given or (next(iter(marks)) if len(marks) == 1 else "")
            if given:
                column.marks = {given}
            elif not column.decimal and separator != ";" and "," not in "".join(column.texts):
                column.decimal = "."

    def column(self, name: str, setting: str) -> str:
        """The column that a setting names, allowing for letter case and punctuation."""
        if found := matching(name, self.columns):
            return self.sole(found)
        raise no_column(name, setting, self.columns)

    def sole(self, alike: list[str]) -> str:
        """The first of some columns that are named alike, provided that they all hold the same."""
        name = alike[0]
        header = self._headers.get(name)
        twins = [other for other in self.columns if self._headers[other] == header]
        for other in {*alike, *twins} & set(self.columns) - {name}:
            if not np.array_equal(np.asarray(self[name].as_text()), np.asarray(self[other].as_text())):
                raise DataError(
                    say("Two different columns are both called {name!r}. Rename or remove one.", name=header)
                )
        return name

    def as_text(self) -> pd.DataFrame:
        """Every cell as given, ready to be written."""
        if self.frame is not None:
            return self.as_values()
        return pd.DataFrame({name: column.as_text() for name, column in self.columns.items()})

    def as_values(self, identifiers: Container[str] = ()) -> pd.DataFrame:
        """Every cell, typed for use in Python. A DataFrame comes back as it was given."""
        if self.frame is not None:
            return self.frame.set_axis(list(self.columns), axis=1)
        return pd.DataFrame({name: column.as_values(name in identifiers) for name, column in self.columns.items()})


def read_table(source: Source, reading: Reading | None = None, hints: Hints | None = None) -> Table:
    """Read a file, or take a DataFrame."""
    reading = reading or Reading()
    hints = hints or Hints()
    if isinstance(source, pd.DataFrame):
        refuse_setting("sheet", reading.sheet)
        refuse_setting("encoding", reading.encoding)
        return Table(frame_grid(source), reading.decimal, hints)
    if not isinstance(source, str | os.PathLike):
        raise DataError(say("A table is a DataFrame or a file's path, not {kind}.", kind=type(source).__name__))
    path = Path(source)
    grid = read_grid(path, hints.relevance, hints.is_other_table, reading.encoding, reading.sheet)
    return Table(grid, reading.decimal, hints, path)


def matching(name: str, names: Iterable[str], forms: Iterable[Callable[[str], object]] = NAME_FORMS) -> list[str]:
    """Those of `names` that are the same as `name`, in the strictest form in which any is."""
    for form in forms:
        if found := [other for other in names if form(other) == form(name)]:
            return found
    return []


def no_column(name: str, setting: str, names: Iterable[str]) -> DataError:
    message = "{setting}: there is no column {name!r}; found {found}."
    return DataError(say(message, setting=Setting(setting), name=name, found=listed(names, 40)))


def beside(given: pd.DataFrame, added: dict) -> pd.DataFrame:
    """Append columns. An input column with the name of an added one is kept as `<name>_input`."""
    taken = {*given.columns, *added}
    moved = {}
    for name in [name for name in given.columns if name in added]:
        moved[name] = name
        while moved[name] in taken:
            moved[name] += "_input"
        taken.add(moved[name])
    return pd.concat([given.rename(columns=moved), pd.DataFrame(added, index=given.index)], axis=1)


def _distinct_names(given: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for i, name in enumerate(given):
        name = base = name.strip().removeprefix("'") or f"column_{i + 1}"
        number = 1
        while name in names:
            number += 1
            name = f"{base}_{number}"
        names[name] = None
    return list(names)
