"""A field table with its headers understood: each column's role and unit."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..settings.declaration import Names
from ..settings.tables import Reading
from ..tables import limits
from ..tables.cells import Column
from ..tables.table import NAME_FORMS, Hints, Source, Table, beside, matching, no_column, read_table
from ..tables.units import UNITS, unit_named
from ..tables.words import as_list, key, split_names, tidy
from ..text import LONGEST_NAME, DataError, Setting, Text, listed, say
from .account import Account
from .vocabulary import header, recognise, roles, words

METRIC_LENGTHS = ("mm", "cm", "dm", "m")
_CLASS_LIMITS = re.compile(r"[\d.,]+ ?[-–~～] ?[\d.,]+")
SURE_MARKS = 3  # of a convention's headers. One or two may have been borrowed for a metric table.
# What a header adds to its row's relevance. `layout.find_header` trusts a row above 1: one sought, or three known.
SOUGHT, KNOWN = 1.5, 0.5


class Fieldbook:
    """`table` keeps the cells as they were typed. `columns` has them as they are read, with blanks filled in."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table = table
        self.account = Account(table.lines, list(table.remarks))
        self.columns = dict(table.columns)
        self.added: dict[str, np.ndarray] = {}  # columns that the file lacks, such as an age made from dates
        self.stand_ins: dict[str, str] = {}  # the column that the user named for one of a model's
        stems = {header(name).stem for name in self.columns}
        self.convention = recognise(stems)
        self.date_order = reading.dates
        self._own_roles = self.convention.roles_among(stems)
        self._named_typos: set[str] = set()
        self.units = {name: table.units.get(name) or header(name).unit for name in self.columns}
        self.given_units: dict[str, str] = {}  # those that the user stated in a setting
        self.assumed_units: set[str] = set()  # columns whose unit is only likely, and must give usual values
        self.unit_pairs = _unit_pairs(reading.units)
        for name, unit in self.unit_pairs.items():
            # A prism factor may be a number in a setting, with no column.
            if not (key(name) == "baf" and getattr(reading, "baf", None) and not self.match(name)):
                self.state_unit(self.column(name, "units"), unit)
        self._take_convention_units(self.convention.marks_among(stems) >= SURE_MARKS)
        self._read_ditto_marks()

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def state_unit(self, name: str, unit: str) -> None:
        self.units[name] = self.given_units[name] = unit

    def states_unit(self, name: str) -> bool:
        return bool(self.units[name]) and name not in self.assumed_units

    def units_advice(self, units: Mapping[str, str]) -> Setting:
        """The setting that gives these units, and keeps those that were given already."""
        pairs = {self.match(name) or name: unit for name, unit in self.unit_pairs.items()} | dict(units)
        return Setting("units", ",".join(f"{name}={unit}" for name, unit in pairs.items()))

    def _take_convention_units(self, is_sure: bool) -> None:
        sizes = self.with_role("dbh", "height")
        if any(self.units[name] in METRIC_LENGTHS for name in sizes if name not in self.given_units):
            return  # Its headers were kept, but it has been converted.
        usual = {key(name): unit for name, unit in self.convention.units.items()}
        found = {name: usual[key(name)] for name in self.columns if key(name) in usual and not self.units[name]}
        if found:
            self.units |= found
            self.assumed_units |= set() if is_sure else set(found)
            message = "These are the headers of {convention}, so its units are taken: {pairs}."
            pairs = listed(f"{name} = {unit}" for name, unit in found.items())
            self.account.remark(say(message, convention=self.convention.name, pairs=pairs))

    def _read_ditto_marks(self) -> None:
        for name, column in list(self.columns.items()):
            if column.exact or words("ditto").isdisjoint(column.texts):
                continue
            is_ditto = column.where(words("ditto").__contains__, exact=True)
            self.fill(name, np.maximum.accumulate(np.where(is_ditto, 0, np.arange(len(self)))))
            self.account.remark(say("In column {name!r}, a ditto mark stands for the cell above it.", name=name))

    def role(self, name: str) -> str | None:
        return self._own_roles.get(header(name).stem) or header(name).role

    def with_role(self, *wanted: str) -> list[str]:
        """The columns whose headers are customary for these roles, the surest first."""

        def sureness(name: str) -> tuple[int, int]:
            return wanted.index(self.role(name) or ""), header(name).rank

        return sorted((name for name in self.columns if self.role(name) in wanted), key=sureness)

    def match(self, name: str) -> str | None:
        """The column of that name, allowing for letter case, punctuation and an added or changed unit."""
        found = matching(name, self.columns, [*NAME_FORMS, lambda text: header(text).stem])
        return self.table.sole(found) if found else None

    def column(self, name: str, setting: str) -> str:
        if (found := self.match(name)) is None:
            raise no_column(name, setting, self.columns)
        return found

    def is_none(self, given: Names) -> bool:
        """Whether a setting says "none", which turns a customary column off."""
        return [tidy(name) for name in as_list(given)] == ["none"] and as_list(given)[0] not in self.columns

    def named(self, given: Names, setting: str) -> list[str]:
        """The columns that a setting names."""
        if self.is_none(given):
            return []
        if isinstance(given, str) and given in self.columns:
            return [given]
        return list(dict.fromkeys(self.column(name, setting) for name in split_names(given)))

    def find(self, given: str | None, setting: str, *wanted: str) -> str | None:
        """The column that the user named, or else the customary one."""
        if given is not None:
            return None if self.is_none(given) else self.column(str(given), setting)
        found = self.with_role(*wanted)
        return self.table.sole([name for name in found if header(name) == header(found[0])]) if found else None

    def need(self, given: str | None, setting: str, purpose: Text, *wanted: str) -> str:
        if (found := self.find(given, setting, *wanted)) is None:
            message = "No column for {purpose}; found {found}. Name it with {setting}."
            raise DataError(say(message, purpose=purpose, found=listed(self.columns, 40), setting=Setting(setting)))
        return found

    def locate(self, trained: str) -> str | None:
        """The column that stands for one that a model was fitted with."""
        if found := self.stand_ins.get(trained) or self.match(trained):
            return found
        role = header(trained).role
        return None if role is None or role in roles("vague") else next(iter(self.with_role(role)), None)

    def coordinates(self, x: str | None, y: str | None, degrees_first: bool = False) -> tuple[str, str] | None:
        systems = [("x", "y"), ("longitude", "latitude")]
        for across, along in reversed(systems) if degrees_first else systems:
            easting = self.find(x, "x", across)
            northing = self.find(y, "y", along)
            if easting and northing:
                return easting, northing
        return None

    def fill(self, name: str, sources: np.ndarray) -> None:
        """Read each row's cell in this column from the row that `sources` gives."""
        self.columns[name] = self[name].taken(sources)

    def add(self, name: str, values: np.ndarray, unit: str | None) -> None:
        """Append a column of numbers. It is read in place of any of the same name."""
        self.added[name] = values
        self.columns[name] = Column(pd.Series(values))
        self.units[name] = unit or header(name).unit

    def numbers(self, name: str) -> np.ndarray:
        """The column as numbers in its own unit. Blanks, placeholders and typos are NaN."""
        column = self[name]
        if column.ambiguous:
            message = (
                "Column {name!r} holds {value!r}, where the mark may be a decimal or a thousands separator. "
                "Give the decimal mark with {@decimal}."
            )
            raise DataError(say(message, name=name, value=column.ambiguous))
        if not self.holds_numbers(name):
            row = int(column.typos.argmax())
            message = "Column {name!r} should hold numbers, but row {row} has {value!r}."
            if _CLASS_LIMITS.fullmatch(column.cell(row)):
                message = "Column {name!r} should hold numbers, but row {row} has {value!r}. Give a class's midpoint."
            raise DataError(
                say(message, name=name, row=int(self.table.lines[row]), value=column.cell(row)[:LONGEST_NAME])
            )
        self._name_typos(name)
        return column.numbers()

    def noted_numbers(self, name: str) -> np.ndarray:
        """The same, with a note on each row that has a typo or a placeholder."""
        values = self.numbers(name)
        self.account.note(self[name].typos, say("{name} is not a number", name=name))
        self.account.note(self[name].placeholders, say("{name} holds a code for missing", name=name))
        return values

    def holds_numbers(self, name: str) -> bool:
        column = self[name]
        return column.numeric or 2 * column.typos.sum() <= np.isfinite(column.numbers()).sum()

    def name_all_typos(self) -> None:
        """Remark on the cells that are not numbers, in every column of measurements, used or not."""
        for name, column in self.columns.items():
            if column.marks and _is_measurement_or_unknown(name):
                self._name_typos(name)

    def _name_typos(self, name: str) -> None:
        if name in self._named_typos:
            return
        self._named_typos.add(name)
        column = self[name]
        if len(rows := np.flatnonzero(column.typos)):
            cells = listed((f"{self.table.lines[row]} ({column.cell(row)})" for row in rows[:9]), 8)
            message = "Column {name!r} is not a number in row {cells}; read as missing."
            self.account.remark(say(message, name=name, cells=cells))

    def as_text(self) -> pd.DataFrame:
        """Every cell as it was typed, then the added columns."""
        return beside(self.table.as_text(), self.added)

    def as_values(self) -> pd.DataFrame:
        """The same, typed for use in Python."""
        return beside(self.table.as_values(self.with_role(*roles("identifiers"))), self.added)


def open_fieldbook(
    source: Source, reading: Reading | None = None, wanted: Iterable[Any] = (), unwanted: Container[str] = ()
) -> Fieldbook:
    """Read a file, or take a DataFrame. `wanted` holds the roles and names that tell its sheet and its header.

    A sheet with any of the `unwanted` roles is taken only if every sheet has one.
    """
    sought = {str(name) for name in wanted if name}
    stems = {header(name).stem for name in sought}

    def relevance(row: list[str]) -> float:
        headers = {header(cell) for cell in row[: limits.COLUMNS] if cell}
        return sum(SOUGHT if h.role in sought or h.stem in stems else KNOWN if h.role else 0 for h in headers)

    def is_identifier(name: str) -> bool:
        return header(name).role in [*roles("identifiers"), "species"] and header(name).role != "row"

    def is_measurement(name: str) -> bool:
        return _is_measurement_or_unknown(name) and (header(name).role is not None or header(name).stem in stems)

    hints = Hints(
        relevance=relevance,
        is_other_table=lambda row: any((header(cell).role or "") in unwanted for cell in row),
        is_identifier=is_identifier,
        names_subject=lambda name: header(name).role in ("tree", "stem", "species"),
        is_measurement=is_measurement,
    )
    return Fieldbook(read_table(source, reading, hints), reading or Reading())


def _is_measurement_or_unknown(name: str) -> bool:
    return header(name).role not in [*roles("identifiers"), *roles("words")]


def _unit_pairs(given: Any) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = [f"{name}={unit}" for name, unit in given.items()]
    else:
        pairs = [pair for each in as_list(given) for pair in split_names(each)]
    units = {}
    for pair in pairs:
        name, _, text = pair.rpartition("=")
        if not name:
            raise DataError(say("{@units} takes pairs such as dbh=mm,age=months, not {value!r}.", value=pair))
        if (unit := unit_named(text)) is None:
            message = "{@units}: {value!r} is no unit that is known. These are: {known}."
            raise DataError(say(message, value=text, known=", ".join(UNITS)))
        units[name.strip()] = unit
    return units
