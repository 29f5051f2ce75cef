"""A model's input columns: how each is read, and the range it was trained on."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..learners.coding import CIRCLE, NUMBER
from ..saved import Saved, require
from ..tables import limits
from ..tables.table import Table
from ..tables.units import convert
from ..tables.words import MISSING, UNITS, class_code, header, key
from ..text import DataError, listed, say
from .rows import Notes

FLAT = -1.0  # the aspect of ground that faces no way
CLASS_ROLES = (
    "species",
    "slope_position",
    "slope_class",
    "landform",
    "soil_type",
    "origin",
    "age_group",
    "site_class",
    "composition",
    "species_1",
    "species_2",
)
CODED_HEADERS = ("aspectclass", "aspectcode", "坡向", "poxiang")


@dataclass
class Input(Saved):
    """One column as a model sees it: numbers, an aspect in degrees, or each class's place in `classes`."""

    name: str
    kind: str  # "number", "class" or "aspect"
    unit: str | None = None
    classes: list[str] = field(default_factory=list)
    spellings: list[str] = field(default_factory=list)
    low: float = np.nan
    high: float = np.nan
    usual: float = np.nan
    unstated: str | None = None  # the unit of its column in training, where that is not `unit`

    def __post_init__(self) -> None:
        require(self.kind in ("number", "class", "aspect") and len({*self.classes}) == len(self.spellings))
        require({self.unit, self.unstated} <= {None, *UNITS})

    @property
    def code(self) -> int:
        """Its kind, as the learners' coding knows it."""
        return {"number": NUMBER, "aspect": CIRCLE}.get(self.kind, max(len(self.classes), 1))

    @classmethod
    def describe(
        cls, table: Table, name: str, is_class: bool, training: np.ndarray, most: int = limits.CLASSES
    ) -> "Input":
        role, column = header(name).role, table[name]
        unit = _aspect_unit(table, name, is_class) if role == "aspect" else table.units[name]
        if role == "aspect" and unit and not is_class:
            return cls(name, "aspect", unit).trained_on(_aspect(table, name, unit)[training])
        coded = role == "site_factor" and re.search("class|type|类型|级", name)
        if not (is_class or coded or role in CLASS_ROLES or not _holds_numbers(table, name)):
            return cls(name, "number", unit).trained_on(table.numbers(name)[training])
        labels = _labels(table, name, unit)
        seen = labels.categories[np.unique(labels.codes[training & (labels.codes >= 0)])]
        limits.within(len(seen), most, say("classes in {name!r}", name=name))
        classes = sorted(seen, key=lambda text: (len(text), text) if text.isdigit() else (99, text))
        present, first = np.unique(labels.codes, return_index=True)
        own = column.spellings()
        spelled = {
            labels.categories[c]: own[column.labels.codes[i]] for c, i in zip(present, first, strict=True) if c >= 0
        }
        shown = classes if unit == "deg" else [spelled[name] for name in classes]
        described = cls(name, "class", unit, classes, shown)
        return described.trained_on(described.read(table, name)[training])

    def trained_on(self, values: np.ndarray) -> "Input":
        known = values[np.isfinite(values)]
        if not len(known):
            return self
        usual = np.bincount(known.astype(int)).argmax() if self.kind == "class" else np.median(known)
        return replace(self, low=float(known.min()), high=float(known.max()), usual=float(usual))

    def locate(self, table: Table) -> str | None:
        return locate(table, self.name)

    def read(self, table: Table, name: str, notes: Notes | None = None) -> np.ndarray:
        """Its values in the model's units. Blanks, typos and unseen classes are NaN."""
        notes, unit = notes or Notes(len(table)), table.units[name]
        if header(self.name).role == "aspect":
            unit = _aspect_unit(table, name, self.kind == "class", self.unit)
        if self.kind == "class":
            labels = _labels(table, name, unit)
            places = pd.Index(self.classes, dtype=object).get_indexer(labels.categories)
            codes = np.append(places, -1)[labels.codes]
            notes.add((codes < 0) & (labels.codes >= 0), say("unseen class of {name}", name=name))
            notes.add(labels.codes < 0, say("{name} is blank", name=name))
            return np.where(codes < 0, np.nan, codes)
        if self.kind == "aspect":
            values = _aspect(table, name, unit)
            notes.add(
                np.isnan(values) & (table[name].labels.codes >= 0),
                say("{name} is not a direction", name=name),
            )
            return values
        if unit is None and key(name) == key(self.name):
            unit = self.unstated
        elif unit is None and self.unit in ("in", "ft", "%"):
            raise unit_in_doubt(name, self.unit)
        values = convert(read_numbers(table, name, notes), unit, self.unit, name)
        notes.add(
            np.isnan(values) & ~table[name].typos & ~table[name].placeholders,
            say("{name} is blank", name=name),
        )
        notes.add(self.outside(values), say("{name} is outside the training range", name=name))
        return values

    def outside(self, values: np.ndarray) -> np.ndarray:
        margin = 1e-9 * max(abs(self.low), abs(self.high))
        return (values < self.low - margin) | (values > self.high + margin)


def unit_in_doubt(name: str, unit: str) -> DataError:
    message = (
        "The model was fitted in {unit}, and column {name!r} gives no unit. Pass --units {name}={unit} or the like."
    )
    return DataError(say(message, unit=unit, name=name))


def locate(table: Table, name: str | None) -> str | None:
    """The column of a new table that stands for one a model was fitted with."""
    if name is None:
        return None
    role = header(name).role
    vague = role in (
        None,
        "row",
        "stand",
        "tree_class",
        "wood_property",
        "position",
        "band",
        "site_factor",
        "anatomy",
    )
    return table.match(name) or (None if vague else next(iter(table.with_role(role or "")), None))


def read_numbers(table: Table, name: str, notes: Notes) -> np.ndarray:
    values = table.numbers(name)
    notes.add(table[name].typos, say("{name} is not a number", name=name))
    notes.add(table[name].placeholders, say("{name} holds a code for missing", name=name))
    return values


def read_inputs(inputs: list[Input], table: Table, notes: Notes) -> np.ndarray:
    names = [each.locate(table) for each in inputs]
    if lacking := [each.name for each, name in zip(inputs, names, strict=True) if name is None]:
        message = "The model needs {names}, which the table lacks; found {found}."
        raise DataError(say(message, names=listed(lacking, 20), found=listed(table.columns, 40)))
    X = np.empty((len(table), len(inputs)))
    for i, (each, name) in enumerate(zip(inputs, names, strict=True)):
        X[:, i] = each.read(table, name or "", notes)
        purposes = {"number": say("input"), "class": say("class input"), "aspect": say("aspect, as a circle")}
        table.chose(purposes[each.kind], name, table.units[name or ""] or each.unstated or each.unit)
    return X


def aspect_code(degrees: np.ndarray) -> np.ndarray:
    """The Chinese inventory's code: 1 north to 8 north-west, and 9 for flat ground."""
    return np.where(degrees == FLAT, 9, (degrees + 22.5) % 360 // 45 + 1)


def _holds_numbers(table: Table, name: str) -> bool:
    column = table[name]
    return column.numeric or 2 * column.typos.sum() <= np.isfinite(column.numbers()).sum()


def _aspect_unit(table: Table, name: str, is_class: bool, saved: str | None = None) -> str | None:
    """ "deg" or "code" (words count as codes), or None for classes of the user's own."""
    column = table[name]
    if not column.numeric:
        known = column.where(lambda text: text in MISSING or class_code("aspect", text) is not None)
        if saved is None and (known | np.isfinite(column.numbers())).mean() < 0.9:
            return None
    numbers = column.numbers()
    numbers = numbers[np.isfinite(numbers)]
    if table.units[name] or not len(numbers):
        return table.units[name] or "code"
    if not np.isin(numbers, np.arange(10)).all():
        return "deg" if not is_class or saved or len(np.unique(numbers)) > 20 or not (numbers % 45).any() else None
    if key(name) in CODED_HEADERS or saved:
        return "code" if key(name) in CODED_HEADERS else saved
    if is_class:
        return None
    message = (
        "Column {name!r} holds only 0 to 9, which may be inventory codes or degrees. Pass --units {name}=code or "
        "--units {name}=deg."
    )
    raise DataError(say(message, name=name))


def _aspect(table: Table, name: str, unit: str | None) -> np.ndarray:
    column = table[name]
    numbers = column.numbers()
    codes = np.array([class_code("aspect", text) or np.nan for text in column.texts])[column.codes]
    if unit != "deg":
        codes = np.where(np.isin(numbers, np.arange(10)), np.where(numbers == 0, 9, numbers), codes)
    degrees = np.where(numbers == FLAT, FLAT, np.where((numbers >= 0) & (numbers <= 360), numbers % 360, np.nan))
    return np.where(codes == 9, FLAT, np.where(np.isnan(codes) & (unit == "deg"), degrees, 45 * (codes - 1)))


def _labels(table: Table, name: str, unit: str | None) -> pd.Categorical:
    """Class labels, with the words for aspect and slope position turned into their codes."""
    labels, role = table[name].labels, header(name).role
    if role == "aspect" and unit:
        codes = np.nan_to_num(aspect_code(_aspect(table, name, unit))).astype(int) - 1
        return pd.Categorical.from_codes(codes, pd.Index(list("123456789"), dtype=object))
    if role != "slope_position":
        return labels
    codes, names = pd.factorize(np.array([str(class_code(role, text) or text) for text in labels.categories], object))
    return pd.Categorical.from_codes(np.append(codes, -1)[labels.codes], pd.Index(names, dtype=object))
