"""A column of cells, read as numbers or as labels. Each distinct text is looked at once."""

import copy
import datetime
import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .units import unit_named
from .words import MISSING, WORDS, label, tidy

NO_NUMBER = MISSING | set(WORDS["missing_numbers"])
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PLAIN = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]{1,3})?$")
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$")  # 1,234: a decimal mark or a thousands mark
_GROUPED = re.compile(r"([-+]?[1-9][0-9]{0,2}([ '’.,])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)([.,])([0-9]*))?$")
_WITH_UNIT = re.compile(r"([-+]?[\d.,]+) ?([^\d.,\s].*)$")
_GLANCE = 300  # distinct texts, from which a column's kind is judged
_NUMERIC_SHARE = 0.8  # of a column's filled cells; the rest are then typos
_PLACEHOLDER_GAP = 3  # times the extreme of the other values
_EXACT_INTEGERS = 2**53  # A float holds every whole number below this.
_MOST_TIDIED = 20_000  # Tidying more distinct texts than this takes longer than reading the file.
_UNCACHED = ("exact", "categorical", "codes", "_distinct", "decimal")


def _text(value: Any) -> str:
    if isinstance(value, str):
        text = value.strip()
        return text[1:] if text[:1] == "'" and text[1:].startswith(FORMULA_STARTS) else text
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e18:
            return str(int(value))
        return "" if math.isnan(value) else str(value)
    if isinstance(value, datetime.datetime) and value is not pd.NaT and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def spell(text: str) -> tuple[str | None, str]:
    """A number as Python writes it, or None; and the decimal mark that it proves, or "?" if it may be either."""
    text = tidy(text).replace("−", "-").replace("。", ".").replace("–", "-")
    if _EITHER.match(text):
        return text, "?"
    if _PLAIN.match(text):
        return text.replace(",", "."), "," if "," in text else "." if "." in text else ""
    if parts := _GROUPED.match(text):
        whole = parts[1].replace(parts[2], "")
        return f"{whole}.{parts[4]}" if parts[3] else whole, parts[3] or {".": ",", ",": "."}.get(parts[2], "")
    return None, ""


class _Parsed(NamedTuple):
    """A column's distinct texts, read as numbers."""

    values: np.ndarray
    is_typo: np.ndarray
    respelled: dict[int, str]  # as Python writes them, by their places
    ambiguous: str | None  # the first whose mark may be either a decimal or a thousands mark


class Column:
    """Cells as codes into their distinct texts."""

    def __init__(self, cells: pd.Series, typed: bool = True) -> None:
        self.exact = cells.dtype.kind in "iuf"  # holds numbers already
        is_coded = isinstance(cells.dtype, pd.CategoricalDtype)
        self.categorical = typed and is_coded  # declared to be classes, in Python
        self.codes, self._distinct = pd.factorize(cells, use_na_sentinel=False)
        if is_coded:
            self._distinct = self._distinct.astype(object)
        self.decimal = "."  # the mark of the file as a whole; empty if unknown

    def keep(self, rows: np.ndarray) -> None:
        """Drop all other rows, and the texts that only they held."""
        self.codes, used = pd.factorize(self.codes[rows])
        texts = self.texts
        self._distinct = self._distinct[used]
        self._forget()
        self.texts = [texts[i] for i in used]

    @cached_property
    def texts(self) -> list[str]:
        return [_text(value) for value in self._distinct.tolist()]

    def take_unit(self) -> str | None:
        """If its cells are typed with one unit, as in `12.5 cm` or `15°`, drop that from them and return it."""
        if self.numeric:
            return None
        given = [text for text in self.texts[:_GLANCE] if tidy(text) not in NO_NUMBER]
        ends = {found[2] if (found := _WITH_UNIT.match(text)) else "" for text in given if spell(text)[0] is None}
        # `12a` and `3t` are far likelier to be names.
        if len(ends) != 1 or (end := ends.pop()) in ("a", "A", "t", "T") or not (unit := unit_named(end)):
            return None
        self._distinct = pd.Index([text.removesuffix(end).strip() for text in self.texts], dtype=object)
        self._forget()
        return unit

    def _forget(self) -> None:
        self.__dict__ = {name: self.__dict__[name] for name in _UNCACHED}

    def taken(self, rows: np.ndarray) -> "Column":
        """A copy in which each row has the cell of another."""
        column = copy.copy(self)
        column.codes = self.codes[rows]
        for stale in ("labels", "numeric"):
            column.__dict__.pop(stale, None)
        return column

    def taken_or_blank(self, rows: np.ndarray) -> "Column":
        """The same, with a blank cell where the row is -1."""
        column = self.taken(rows)
        if (rows < 0).any():
            column._distinct = self._distinct.append(pd.Index([np.nan], dtype=float if self.exact else object))
            column.codes = np.where(rows < 0, len(self._distinct), column.codes)
            column._forget()
        return column

    def cell(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def holds(self, text: str) -> np.ndarray:
        """The rows that have exactly this text."""
        if text not in self.texts:
            return np.zeros(len(self.codes), bool)
        return (np.array(self.texts, object) == text)[self.codes]

    def where(self, test: Callable[[str], bool], exact: bool = False) -> np.ndarray:
        """The rows whose text, tidied unless `exact`, passes `test`."""
        return np.array([test(text if exact else tidy(text)) for text in self.texts], bool)[self.codes]

    def _some_texts(self) -> list[str]:
        return self.texts[:: max(len(self.texts) // _GLANCE, 1)]

    @cached_property
    def _glance(self) -> list[tuple[str | None, str]]:
        return [spell(text) for text in self._some_texts() if tidy(text) not in NO_NUMBER]

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that its texts prove."""
        texts = [] if self.exact else self._some_texts()
        if self._distinct.dtype == object:  # A workbook's true numbers say nothing about its typed ones.
            texts = [text for text in self._distinct[:_GLANCE] if isinstance(text, str)]
        return {spell(text)[1] for text in texts} - {"", "?"} if self.numeric else set()

    @cached_property
    def numeric(self) -> bool:
        """Whether it holds numbers, give or take a few typos."""
        if self.exact:
            return True
        if len(self.texts) > _GLANCE:
            return sum(number is not None for number, _ in self._glance) >= _NUMERIC_SHARE * len(self._glance)
        counts = np.bincount(self.codes, minlength=len(self.texts))
        given = np.array([tidy(text) not in NO_NUMBER for text in self.texts], bool)
        good = np.array([spell(text)[0] is not None for text in self.texts], bool)
        return bool(counts[good].sum() >= _NUMERIC_SHARE * counts[given].sum())

    @property
    def is_whole(self) -> bool:
        """Whether it holds words or whole numbers, as names and codes are."""
        return not self.numeric or not (np.nan_to_num(self.numbers()) % 1).any()

    @property
    def holds_few_names(self) -> bool:
        """Whether it puts the rows into groups: several, but of two rows or more on average."""
        return bool(1 < self.codes.max() + 1 <= len(self.codes) / 2) and self.is_whole

    @cached_property
    def _parsed(self) -> _Parsed:
        if self.exact:
            values = self._distinct.to_numpy(float, na_value=np.nan)
            return _Parsed(_finite(values), is_typo=np.zeros(len(values), bool), respelled={}, ambiguous=None)
        marks = self.marks or {self.decimal}
        mark = next(iter(marks)) if len(marks) == 1 else ""
        values = np.full(len(self.texts), np.nan)
        typo = np.zeros(len(values), bool)
        respelled = {}
        unsure = None
        for i, (cell, text) in enumerate(zip(self._distinct.tolist(), self.texts, strict=True)):
            if (mark == "." or not isinstance(cell, str)) and text.isascii() and "_" not in text:
                try:
                    values[i] = float(text)
                    continue
                except ValueError:
                    pass
            number, proof = spell(text)
            if number is None:
                typo[i] = tidy(text) not in NO_NUMBER
                continue
            if proof == "?":
                unsure = unsure or (None if mark else text)
                number = number.replace(",", ".") if not mark or mark in number else re.sub("[.,]", "", number)
            values[i] = float(number)
            if number != text and (mark or proof != "?"):
                respelled[i] = number
        return _Parsed(_finite(values), is_typo=typo, respelled=respelled, ambiguous=unsure)

    @property
    def ambiguous(self) -> str | None:
        return self._parsed.ambiguous

    @property
    def typos(self) -> np.ndarray:
        return self._parsed.is_typo[self.codes]

    @cached_property
    def _placeholders(self) -> np.ndarray:
        """Codes such as -9999 that stand far from every other value, so that they cannot be measurements."""
        values = self._parsed.values
        coded = np.isclose(values[:, None], WORDS["sentinels"], rtol=1e-7, atol=0).any(axis=1)
        rest = values[~coded & np.isfinite(values)]
        far_below = values < _PLACEHOLDER_GAP * rest.min(initial=-1)
        far_above = values > _PLACEHOLDER_GAP * rest.max(initial=0 if len(rest) else 999)
        return coded & (far_below | far_above)

    @property
    def placeholders(self) -> np.ndarray:
        return self._placeholders[self.codes]

    def numbers(self) -> np.ndarray:
        return np.where(self._placeholders, np.nan, self._parsed.values)[self.codes]

    @cached_property
    def labels(self) -> pd.Categorical:
        """Its values as they are compared, in sorted order; missing ones have code -1."""
        respelled = self._parsed.respelled if self.marks == {","} else {}
        names = [label(respelled.get(i, text)) for i, text in enumerate(self.texts)]
        used = np.bincount(self.codes, minlength=len(names)) > 0
        names = [name if used[i] and name not in ("-9999", "-999") else None for i, name in enumerate(names)]
        codes, distinct = pd.factorize(np.array(names, object), sort=True)
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(distinct, dtype=object), validate=False)

    def identities(self) -> np.ndarray:
        """Codes that are equal where the cells are, and -1 for a blank. Quick even where every cell differs."""
        if len(self._distinct) <= _MOST_TIDIED:
            return self.labels.codes
        return np.where(np.isnan(self.numbers()) if self.exact else self.holds(""), -1, self.codes)

    def spellings(self) -> list[str]:
        """For each label, the way it is written most often."""
        counts = np.bincount(self.codes, minlength=len(self.texts))
        of_text = np.full(len(counts), -1)
        of_text[self.codes] = self.labels.codes
        best = {of_text[i]: self.texts[i] for i in sorted(range(len(counts)), key=lambda i: (counts[i], self.texts[i]))}
        usual = [best.get(code, name) for code, name in enumerate(self.labels.categories)]
        return [re.sub(r"^(\d+)\.0$", r"\1", text) for text in usual]

    def as_text(self) -> pd.Categorical:
        """The cells as given, but with numbers spelled the plain way."""
        texts = self.texts
        if self.numeric and not self.exact and (self.decimal != "." or not _plain(texts)):
            texts = [self._parsed.respelled.get(i, text) for i, text in enumerate(texts)]
        codes, distinct = pd.factorize(np.array(texts, object))
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(distinct, dtype=object), validate=False)

    def as_values(self, identifier: bool) -> Any:
        """The cells as numbers where that loses nothing, else as text. A typo stays, among its numbers."""
        texts = np.array([text or None for text in self.texts], object)
        if self.numeric and not any(re.match(r"0[0-9]|[0-9]{16}", text) for text in self.texts):
            values, typo, _, unsure = self._parsed
            known = values[np.isfinite(values)]
            if not unsure and not (identifier and (typo.any() or (known % 1).any())):
                if typo.any():
                    return np.where(typo, texts, values.astype(object))[self.codes]
                whole = ((values % 1 == 0) & (np.abs(values) < _EXACT_INTEGERS)).all()
                return values.astype(np.int64 if whole else float)[self.codes]
        return pd.array(texts, dtype="str").take(self.codes)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def _plain(texts: list[str]) -> bool:
    joined = "".join(texts)
    return joined.isascii() and not any(mark in joined for mark in ", '")
