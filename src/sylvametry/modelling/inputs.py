"""A model's input columns: how each is read, and the range it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..fieldbook.book import Fieldbook
from ..fieldbook.classes import aspect_classes, aspect_degrees, aspect_unit, holds_classes, slope_positions
from ..fieldbook.tree_columns import unit_in_doubt
from ..fieldbook.vocabulary import header, usual_unit
from ..learners.coding import CIRCLE, NUMBER
from ..saved import Saved, require
from ..settings.declaration import Names, Pairs
from ..tables import limits
from ..tables.table import matching
from ..tables.units import UNITS, convert, units_like
from ..tables.words import key, split_names
from ..text import DataError, listed, one_of, say

# Units that a bare header is not taken to share with training, and the one that it more often has.
METRIC_FOR = {"in": "cm", "ft": "m", "%": "deg"}
RANGE_TOLERANCE = 1e-9  # relative. A change of units may move a value by this little, and it is still in range.


@dataclass
class Input(Saved, tag="Input"):
    """One column as a model sees it: numbers, an aspect in degrees, or each class's place in `classes`."""

    name: str
    kind: str  # "number", "class" or "aspect"
    unit: str | None = None
    classes: list[str] = field(default_factory=list)  # as they are matched
    spellings: list[str] = field(default_factory=list)  # the same, as they are shown
    low: float = np.nan
    high: float = np.nan
    usual: float = np.nan  # the median in training, or the commonest class
    unstated: str | None = None  # the unit of its column in training, where that is not `unit`
    zero_is_flat: bool = False  # for an aspect whose inventory writes north as 360

    def __post_init__(self) -> None:
        require(self.kind in ("number", "class", "aspect"))
        require(len(set(self.classes)) == len(self.spellings))
        require({self.unit, self.unstated} <= {None, *UNITS})

    @property
    def code(self) -> int:
        """Its kind, as the learners' coding knows it."""
        if self.kind == "class":
            return max(len(self.classes), 1)
        return CIRCLE if self.kind == "aspect" else NUMBER

    @property
    def role(self) -> str | None:
        return header(self.name).role

    @classmethod
    def describe(
        cls, book: Fieldbook, name: str, is_class: bool, training: np.ndarray, most: int = limits.CLASSES
    ) -> "Input":
        """A column as an input, with the classes and the range that the `training` rows have."""
        is_aspect = book.role(name) == "aspect"
        column = book[name]
        # Compass words are directions, even in a DataFrame's categorical column.
        is_class = is_class or (column.categorical and (column.numeric or not is_aspect))
        unit = aspect_unit(book, name, is_class) if is_aspect else book.units[name]
        if is_aspect and unit and not is_class:
            kind = "aspect"
        elif is_class or holds_classes(book, name):
            kind = "class"
        else:
            kind = "number"
        described = cls(name, kind, unit, zero_is_flat=is_aspect and book.convention.flat_aspect == 0)
        if kind == "class":
            described = described._with_classes(book, training, most)
        return described.trained_on(described.values(book, name)[training])

    def _with_classes(self, book: Fieldbook, training: np.ndarray, most: int) -> "Input":
        labels = self._labels(book, self.name)
        seen = labels.categories[np.unique(labels.codes[training & (labels.codes >= 0)])]
        limits.within(len(seen), most, say("classes in {name!r}", name=self.name))
        classes = sorted(seen, key=_codes_before_words)
        if self.unit == "deg":  # No one bearing can name its sector.
            return replace(self, classes=classes, spellings=classes)
        spelled = _first_spellings(labels, book, self.name)
        return replace(self, classes=classes, spellings=[spelled[each] for each in classes])

    def trained_on(self, values: np.ndarray) -> "Input":
        """With the range and the usual value of these."""
        known = values[np.isfinite(values)]
        if not len(known):
            return self
        usual = np.bincount(known.astype(int)).argmax() if self.kind == "class" else np.median(known)
        return replace(self, low=float(known.min()), high=float(known.max()), usual=float(usual))

    def values(self, book: Fieldbook, name: str) -> np.ndarray:
        """A column's values in the model's units. Blanks, typos and unseen classes are NaN."""
        if self.kind == "class":
            return self._class_places(book, name)
        if self.kind == "aspect":
            return self._degrees(book, name)
        return self._numbers(book, name)

    def _class_places(self, book: Fieldbook, name: str) -> np.ndarray:
        labels = self._labels(book, name)
        place_of_label = pd.Index(self.classes, dtype=object).get_indexer(labels.categories)
        places = np.append(place_of_label, -1)[labels.codes]  # A blank's code, -1, picks the one appended.
        return np.where(places < 0, np.nan, places)

    def _numbers(self, book: Fieldbook, name: str) -> np.ndarray:
        unit = book.units[name]
        if unit is None and key(name) == key(self.name):
            unit = self.unstated
        elif unit is None and self.unit in METRIC_FOR:
            raise unit_in_doubt(book, name, self.unit, METRIC_FOR[self.unit])
        elif unit and self.unit is None:
            return self._in_usual_unit(book, name, unit)
        return convert(book.numbers(name), unit, self.unit, name)

    def _in_usual_unit(self, book: Fieldbook, name: str, unit: str) -> np.ndarray:
        """Training's header gave no unit, so it had the usual one, unless the values show otherwise."""
        typed = book.numbers(name)
        usual = usual_unit(self.role)
        if usual is None or usual == unit or usual not in units_like(unit):
            return typed
        values = convert(typed, unit, usual)
        half = np.isfinite(typed).sum() / 2
        fits_only_as_typed = self.outside(typed).sum() < half < self.outside(values).sum()
        if fits_only_as_typed:
            message = (
                "The model's {trained!r} gave no unit, and {name!r} matches it only if both are in {unit}. If they "
                "are, fit the model again with {@units:{trained}={unit}}; if not, give this column in {usual}."
            )
            raise DataError(say(message, trained=self.name, name=name, unit=unit, usual=usual))
        message = "The model's {trained!r} gave no unit, and is taken to be in {usual}; {name!r} is converted to that."
        book.account.remark(say(message, trained=self.name, usual=usual, name=name))
        return values

    def read(self, book: Fieldbook, name: str) -> np.ndarray:
        """As `values`, with a note on each row whose value is of no use, or lies outside the training range."""
        values = self.values(book, name)
        note = book.account.note
        if self.kind == "number":
            is_blank = np.isnan(book.noted_numbers(name)) & ~book[name].typos & ~book[name].placeholders
            if name not in book.added:  # A row without its layers has a note that says why.
                note(is_blank, say("{name} is blank", name=name))
            note(self.outside(values), say("{name} is outside the training range", name=name))
            return values
        is_blank = book[name].labels.codes < 0
        if self.kind == "class":
            note(np.isnan(values) & ~is_blank, say("unseen class of {name}", name=name))
            note(is_blank, say("{name} is blank", name=name))
        else:
            note(np.isnan(values) & ~is_blank, say("{name} is not a direction", name=name))
        return values

    def _labels(self, book: Fieldbook, name: str) -> pd.Categorical:
        """Words mean what they did in training: they are turned into codes only if they were then."""
        if self.role == "aspect" and self.unit:
            return aspect_classes(self._degrees(book, name))
        return slope_positions(book[name].labels) if self.role == "slope_position" else book[name].labels

    def _degrees(self, book: Fieldbook, name: str) -> np.ndarray:
        unit = aspect_unit(book, name, self.kind == "class", self.unit)
        as_trained = self.zero_is_flat and key(name) == key(self.name)
        return aspect_degrees(book, name, unit, as_trained or book.convention.flat_aspect == 0)

    def outside(self, values: np.ndarray) -> np.ndarray:
        """Whether each value is beyond the training range."""
        margin = RANGE_TOLERANCE * max(abs(self.low), abs(self.high))
        return (values < self.low - margin) | (values > self.high + margin)


def _codes_before_words(text: str) -> tuple[float, str]:
    """A key that sorts whole numbers by their size, and then words."""
    return (len(text) if text.isdigit() else np.inf, text)


def _first_spellings(labels: pd.Categorical, book: Fieldbook, name: str) -> dict[str, str]:
    """Each label as the column spells it in the first row that has it."""
    column = book[name]
    spellings = column.spellings()
    codes, first_rows = np.unique(labels.codes, return_index=True)
    return {
        labels.categories[code]: spellings[column.labels.codes[row]]
        for code, row in zip(codes, first_rows, strict=True)
        if code >= 0
    }


def read_inputs(inputs: list[Input], book: Fieldbook) -> np.ndarray:
    """A column for each input, and a row for each of the table's."""
    names = [book.locate(each.name) or "" for each in inputs]
    if lacking := [each.name for each, name in zip(inputs, names, strict=True) if not name]:
        message = "The model needs {names}, which the table lacks; found {found}. Name its columns with {@inputs}."
        raise DataError(say(message, names=listed(lacking, 20), found=listed(book.columns, 40)))
    purposes = {"number": say("input"), "class": say("class input"), "aspect": say("direction input")}
    X = np.empty((len(book), len(inputs)))
    for i, (each, name) in enumerate(zip(inputs, names, strict=True)):
        book.account.chose(purposes[each.kind], name, book.units[name] or each.unstated or each.unit)
        X[:, i] = each.read(book, name)
    return X


def name_stand_ins(inputs: list[Input], book: Fieldbook, named: Pairs, categorical: Names) -> None:
    """Take the columns that the user named for a model's inputs."""
    trained = [each.name for each in inputs]
    entries = [f"{name}={column}" for name, column in named.items()] if isinstance(named, Mapping) else named
    unpaired = []
    for entry in split_names(entries):
        name, _, column = entry.rpartition("=")
        if name and not book.match(entry):  # A header may itself hold an equals sign.
            book.stand_ins[_trained_name(name, trained)] = book.column(column, "inputs")
        else:
            unpaired.append(book.column(entry, "inputs"))
    book.stand_ins |= _paired_in_order(trained, unpaired, book)
    classes = [book.locate(each.name) for each in inputs if each.kind == "class"]
    if stray := [name for name in book.named(categorical, "categorical") if name not in classes]:
        raise DataError(say("{@categorical}: the model was not fitted with {names} as classes.", names=listed(stray)))


def _trained_name(name: str, trained: list[str]) -> str:
    found = matching(name, trained)
    return found[0] if found else one_of(name, trained, "inputs")


def _paired_in_order(trained: list[str], columns: list[str], book: Fieldbook) -> dict[str, str]:
    """The columns that are no input's yet stand for the inputs that the table lacks, if there are just as many."""
    located = {name: book.locate(name) for name in trained}
    spare = [column for column in columns if column not in located.values()]
    lacking = [name for name in trained if located[name] is None]
    if spare and len(spare) != len(lacking):
        example = next(iter(lacking or trained), "INPUT")
        message = "{@inputs}: say which of the model's inputs ({names}) each column stands for, as in {@inputs:{pair}}"
        raise DataError(say(message, names=listed(trained, 20), pair=f"{example}={spare[0]}"))
    return dict(zip(lacking, spare, strict=False))
