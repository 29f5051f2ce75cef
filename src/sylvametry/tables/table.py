"""A field table: its columns found by name or by custom, and read in known units."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..options import Reading
from ..text import DataError, Text, listed, say
from ..work import monitor
from . import layout, limits
from .cells import Column
from .files import Grid, frame_grid, read_grid
from .words import VOCABULARY, header, key, tidy, unit_named

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
IDENTIFIERS = ("plot", "stand", "tree", "row")


class Choice(NamedTuple):
    """Which column was taken for what."""

    purpose: Text
    column: str
    unit: str | None = None


class Table:
    """One reader for every job. `remarks` and `choices` record what was understood, for the user."""

    def __init__(self, grid: Grid, reading: Reading | None = None, path: Path | None = None) -> None:
        limits.within(len(grid.names), limits.COLUMNS, say("columns"))
        reading = reading or Reading()
        self.path, self.remarks = path, list(grid.remarks)
        self.choices: list[Choice] = []
        self.frame = grid.body if grid.typed else None
        names = _distinct_names(grid.names)
        self.columns = {name: Column(grid.body.iloc[:, i]) for i, name in enumerate(names)}
        self._twins = {name: given.strip() for name, given in zip(names, grid.names, strict=True)}
        self.lines = grid.first_line + np.arange(len(grid.body))
        self.units = {name: header(name).unit for name in names}
        self._named_typos: set[str] = set()
        if not grid.typed and len(self):
            self._drop_other_rows(grid.names)
        if not len(self) or not self.columns:
            raise DataError(say("The table has no rows of data."))
        for name, column in self.columns.items():
            if not grid.typed and header(name).role not in (None, *IDENTIFIERS):
                self.units[name] = column.take_unit() or self.units[name]
        self._settle_decimal_mark(reading.decimal, grid.separator)
        self._take_us_units()
        for pair in split_names(reading.units):
            name, _, text = pair.rpartition("=")
            if not name or unit_named(text) is None:
                raise DataError(say("--units takes pairs such as dbh=mm,age=months, not {value!r}.", value=pair))
            self.units[self.column(name, "--units")] = unit_named(text)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def _drop_other_rows(self, given: list[str]) -> None:
        empty, aside = layout.other_rows(self.columns, given)
        first = int(np.argmin(empty))
        if units := layout.unit_row([column.texts[column.codes[first]] for column in self.columns.values()]):
            self.units |= {name: unit for name, unit in zip(self.columns, units, strict=True) if unit}
            self.remarks.append(say("Row {row} gives units.", row=int(self.lines[first])))
            empty[first] = True
        if aside.any():
            self.remarks.append(
                say(
                    "Left out as totals, notes or repeated headers: row {rows}.",
                    rows=listed(self.lines[aside]),
                )
            )
        if (empty | aside).any():
            self.lines = self.lines[~(empty | aside)]
            for column in self.columns.values():
                column.keep(~(empty | aside))
        self.columns = {n: c for n, c in self.columns.items() if self._twins[n] or any(c.texts)}

    def _settle_decimal_mark(self, given: str | None, separator: str) -> None:
        marks = set() if given else set().union(*(column.marks for column in self.columns.values()))
        for column in self.columns.values():
            column.decimal = given or (next(iter(marks)) if len(marks) == 1 else "")
            if given:
                column.marks = {given}
            elif not column.decimal and separator != ";" and "," not in "".join(column.texts):
                column.decimal = "."

    def _take_us_units(self) -> None:
        present = {key(name): name for name in self.columns}
        if not any(key(name) in present for name in VOCABULARY["us_headers"]):
            return
        found = {present[key(n)]: unit for n, unit in VOCABULARY["us_units"].items() if key(n) in present}
        found = {name: unit for name, unit in found.items() if not self.units[name]}
        if found:
            self.units |= found
            pairs = listed(f"{name} = {unit}" for name, unit in found.items())
            self.remarks.append(
                say("These are the US inventory's headers, so its units are taken: {pairs}.", pairs=pairs)
            )

    def match(self, name: str) -> str | None:
        """The column of that name, allowing for letter case, punctuation and an added or changed unit."""
        for form in (str.strip, tidy, key, lambda text: header(text).stem):
            found = [column for column in self.columns if form(column) == form(name)]
            if found:
                return self._only(found[0], found)
        return None

    def column(self, name: str, flag: str) -> str:
        found = self.match(name)
        if found is None:
            raise DataError(
                say(
                    "{flag}: there is no column {name!r}; found {found}.",
                    flag=flag,
                    name=name,
                    found=listed(self.columns, 40),
                )
            )
        return found

    def named(self, names: str | Sequence[str] | None, flag: str) -> list[str]:
        """The columns in a list, or in one string with commas between them."""
        if isinstance(names, str) and names in self.columns:
            return [names]
        return list(dict.fromkeys(self.column(name, flag) for name in split_names(names)))

    def with_role(self, *roles: str) -> list[str]:
        """The columns whose headers are customary for these roles, the surest first."""
        found = [name for name in self.columns if header(name).role in roles]
        return sorted(found, key=lambda name: (roles.index(header(name).role or ""), header(name).rank))

    def find(self, given: str | None, flag: str, *roles: str) -> str | None:
        """The column that the user named with `flag` ("none" for no column), or else the customary one."""
        if given is not None:
            return None if tidy(given) == "none" and given not in self.columns else self.column(given, flag)
        found = self.with_role(*roles)
        return self._only(found[0], [n for n in found if header(n) == header(found[0])]) if found else None

    def need(self, given: str | None, flag: str, purpose: Text, *roles: str) -> str:
        found = self.find(given, flag, *roles)
        if found is None:
            message = "No column for {purpose}; found {found}. Name it with {flag}."
            raise DataError(say(message, purpose=purpose, found=listed(self.columns, 40), flag=flag))
        return found

    def _only(self, name: str, alike: list[str]) -> str:
        for other in {*alike, *(n for n in self.columns if self._twins[n] == self._twins[name])} - {name}:
            if not np.array_equal(np.asarray(self[name].as_text()), np.asarray(self[other].as_text())):
                message = "Two different columns are both called {name!r}. Rename or remove one."
                raise DataError(say(message, name=self._twins[name]))
        return name

    def coordinates(self, x: str | None, y: str | None, degrees_first: bool = False) -> tuple[str, str] | None:
        roles = [("x", "y"), ("longitude", "latitude")][:: -1 if degrees_first else 1]
        pairs = [(self.find(x, "--x", across), self.find(y, "--y", along)) for across, along in roles]
        return next(((across, along) for across, along in pairs if across and along), None)

    def extend(self, added: dict[str, np.ndarray], units: dict[str, str]) -> None:
        """Append columns of numbers. One of the same name that the table has is kept as `<name>_input`."""
        moved = displaced(list(self.columns), list(added))
        self.columns = {moved.get(name, name): column for name, column in self.columns.items()}
        self.units = {moved.get(name, name): unit for name, unit in self.units.items()}
        if self.frame is not None:
            self.frame = self.as_values().assign(**added)
        self.columns |= {name: Column(pd.Series(values)) for name, values in added.items()}
        self.units |= {name: units.get(name) or header(name).unit for name in added}
        self._twins = {name: name for name in self.columns}

    def chose(self, purpose: Text, name: str | None, unit: str | None = None) -> None:
        if name is not None and (choice := Choice(purpose, name, unit)) not in self.choices:
            self.choices.append(choice)

    def numbers(self, name: str) -> np.ndarray:
        """The column as numbers in its own unit. Blanks, placeholders and typos are NaN."""
        column = self[name]
        if column.ambiguous:
            message = (
                "Column {name!r} holds {value!r}, where the mark may be a decimal or a thousands separator. "
                "Give the decimal mark with --decimal."
            )
            raise DataError(say(message, name=name, value=column.ambiguous))
        if not column.numeric and 2 * column.typos.sum() > np.isfinite(column.numbers()).sum():
            row = int(column.typos.argmax())
            message = "Column {name!r} should hold numbers, but row {row} has {value!r}."
            raise DataError(
                say(message, name=name, row=int(self.lines[row]), value=column.texts[column.codes[row]][:60])
            )
        self.name_typos([name])
        return column.numbers()

    def name_typos(self, names: Iterable[str] | None = None) -> None:
        """Remark on the cells that are not numbers: by default, in every column of measurements."""
        if names is None:
            names = [
                name for name, column in self.columns.items() if column.marks and header(name).role not in IDENTIFIERS
            ]
        for name in [name for name in names if name not in self._named_typos]:
            self._named_typos.add(name)
            column = self[name]
            if len(rows := np.flatnonzero(column.typos)):
                cells = listed((f"{self.lines[row]} ({column.texts[column.codes[row]]})" for row in rows[:9]), 8)
                self.remarks.append(
                    say(
                        "Column {name!r} is not a number in row {cells}; read as missing.",
                        name=name,
                        cells=cells,
                    )
                )

    def as_text(self) -> pd.DataFrame:
        """Every cell as given, ready to be written."""
        if self.frame is not None:
            return self.as_values()
        return pd.DataFrame({name: column.as_text() for name, column in self.columns.items()})

    def as_values(self) -> pd.DataFrame:
        """Every cell, typed for use in Python. A DataFrame comes back as it was given."""
        if self.frame is not None:
            return self.frame.set_axis(list(self.columns), axis=1)
        return pd.DataFrame({n: c.as_values(header(n).role in IDENTIFIERS) for n, c in self.columns.items()})


def read_table(source: Source, reading: Reading | None = None, wanted: Iterable[str] = ()) -> Table:
    """Read a file or take a DataFrame. `wanted` holds the roles and names that tell its sheet and header."""
    if isinstance(source, pd.DataFrame):
        return Table(frame_grid(source), reading)
    reading, sought = reading or Reading(), set(wanted)
    stems = {header(name).stem for name in sought}

    def relevance(row: list[str]) -> float:
        headers = {header(cell) for cell in row[: limits.COLUMNS] if cell}
        return sum(1.5 if h.role in sought or h.stem in stems else 0.5 * (h.role is not None) for h in headers)

    path = Path(source)
    table = Table(read_grid(path, relevance, reading.encoding, reading.sheet), reading, path)
    monitor().opened(table)
    return table


def displaced(given: list[str], added: list[str]) -> dict[str, str]:
    """New names for the given columns whose names the added ones take."""
    taken, moved = {*given, *added}, {}
    for name in [name for name in given if name in added]:
        moved[name] = name
        while moved[name] in taken:
            moved[name] += "_input"
        taken.add(moved[name])
    return moved


def split_names(names: str | Sequence[str] | None) -> list[str]:
    parts = names.replace("，", ",").split(",") if isinstance(names, str) else names or []
    return [str(part).strip() for part in parts if str(part).strip()]


def _distinct_names(given: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for i, name in enumerate(given):
        name = base = name.strip().removeprefix("'") or f"column_{i + 1}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)
