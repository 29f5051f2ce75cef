"""What a header or a word means, by vocabulary.toml and the conventions' files."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..tables.units import per_area, quantity, unit_named
from ..tables.words import key, tidy

_HERE = Path(__file__).parent
_FILES = [_HERE / "vocabulary.toml", *sorted(_HERE.glob("conventions/*.toml"))]
_BREAK = re.compile(r"[\s_./(\[【,-]+|(?<=[\u4e00-\u9fff])(?=[a-z])")
_PRIMES = {'"': "in", "′′": "in", "''": "in", "′": "ft", "'": "ft"}
_LAST = 10_000  # the rank of a single letter, which may stand for anything


class Header(NamedTuple):
    stem: str  # the name without its unit, as a `key`
    unit: str | None
    role: str | None
    rank: int  # lower is a surer sign of the role


@dataclass(frozen=True, kw_only=True)
class Convention:
    """An inventory's habits, which hold only in a table that has enough of its `marks` among its headers."""

    name: str = ""
    marks: list[str] = field(default_factory=list)
    marks_needed: int = 0
    units: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    beside: dict[str, dict[str, str]] = field(default_factory=dict)  # roles that need another header
    dates: str | None = None
    flat_aspect: float | None = None
    oldest_stand: float = float("inf")

    def marks_among(self, stems: set[str]) -> int:
        return len(stems & set(map(key, self.marks)))

    def roles_among(self, stems: set[str]) -> dict[str, str]:
        tables = [self.roles, *(roles for other, roles in self.beside.items() if key(other) in stems)]
        return {key(name): role for roles in tables for name, role in roles.items()}


def _load() -> tuple[dict[str, Any], list[Convention]]:
    """Every file's tables as one, with lists of one name joined in order; and the conventions."""
    merged: dict[str, Any] = {"letters": []}
    conventions = []
    for file in _FILES:
        tables = tomllib.loads(file.read_text("utf-8"))
        merged["letters"] += tables.pop("letters", [])
        if "convention" in tables:
            conventions.append(Convention(**tables.pop("convention")))
        for title, table in tables.items():
            section = merged.setdefault(title, {})
            for name, value in table.items():
                section[name] = section.get(name, []) + value if isinstance(value, list) else value
    return merged, conventions


VOCABULARY, CONVENTIONS = _load()


def roles(kind: str) -> list[str]:
    return VOCABULARY["kinds"][kind]


@cache
def words(kind: str) -> frozenset[str]:
    return frozenset(map(word_form, VOCABULARY["words"][kind]))


def word_form(text: str) -> str:
    """Its `key`, unless it is a mark with no letters, such as a tick."""
    return key(text) or tidy(text)


def recognise(stems: set[str]) -> Convention:
    """The convention that most of a table's headers point to, or a plain one."""
    enough = [each for each in CONVENTIONS if each.marks_among(stems) >= each.marks_needed]
    return max(enough, key=lambda each: each.marks_among(stems), default=Convention())


@lru_cache(maxsize=4096)
def header(name: str) -> Header:
    """Split a header such as `dbh_cm` or `Height (ft)` into its role and unit."""
    text = tidy(name)[:200]
    splits = [(key(text[: gap.start()]), unit_named(text[gap.end() :])) for gap in _BREAK.finditer(text)]
    readings = [(key(text), None), *((stem, unit) for stem, unit in splits if stem and unit)]
    bare_role, _ = _roles().get(key(text), (None, 0))
    if bare_role in roles("sizes") and text.endswith(tuple(_PRIMES)) and text[0] not in _PRIMES:
        readings.insert(0, (key(text), next(unit for mark, unit in _PRIMES.items() if text.endswith(mark))))
    # A remark in brackets, as in `DBH (at 1.3 m)`, does not hide the role.
    if remark := re.match(r"([^(\[]+)[(\[].*[)\]]$", text):
        readings.append((key(remark[1]), None))
    for stem, unit in readings:
        if stem not in _roles():
            continue
        role, rank = _roles()[stem]
        if unit and quantity(unit) != VOCABULARY["quantities"].get(role, quantity(unit)):
            return Header(key(text), None, None, 0)
        if unit and role in ("stems", "expansion", "count"):
            unit = per_area(unit)  # In `stems_ha`, the hectare is what they are counted on.
        if role == "biomass" and mentions(text, "fresh"):  # Biomass is dry.
            return Header(key(text), unit or next((unit for _, unit in splits if unit), None), None, 0)
        if role == "count" and unit:
            role = "stems"
        return Header(stem, unit or _by_key("implied_units").get(stem), role, rank)
    if (whole := unit_named(text)) and quantity(whole).startswith("lumber"):  # `Board feet` is no length.
        return Header(key(text), whole, None, 0)
    # `plot_a` is not a time, nor `check_in` a length: a short unit needs a known role or brackets.
    plain = [(stem, unit) for stem, unit in readings if unit and (unit not in ("years", "in", "t") or text[-1] in ")]")]
    return Header(*(plain or readings)[0], None, 0)


def without_unit(name: str) -> str:
    """A header as it was typed, up to its unit."""
    stem = header(name).stem
    ends = [gap.start() for gap in _BREAK.finditer(name)]
    return next((name[:end] for end in ends if key(name[:end]) == stem), name)


def is_special(name: str, kind: str) -> bool:
    return header(name).stem in map(key, VOCABULARY["special"][kind])


def mentions(name: str, kind: str) -> bool:
    """Whether a word of this kind stands anywhere in a header."""
    return any(word in key(name) for word in words(kind))


def has_word(name: str, kind: str) -> bool:
    """The same, as a whole word: `crown_ratio` has `ratio`, and `regeneration` has not."""
    return not words(kind).isdisjoint(map(key, _BREAK.split(tidy(name))))


def usual_unit(role: str | None) -> str | None:
    return VOCABULARY["usual_units"].get(role)


def has_any(names: Iterable[str], marks: Iterable[str]) -> bool:
    return not {header(name).stem for name in names}.isdisjoint(map(key, marks))


def header_codes(name: str) -> dict[str, str]:
    """What the numbers under an inventory's own header mean."""
    return _by_key("codes").get(header(name).stem, {})


def class_code(role: str, text: str) -> int | None:
    """The inventory code of an aspect or a slope position that is given as a word."""
    word = key(text)
    return class_words(role).get(word) or class_words(role).get(_endings().sub("", word))


@cache
def class_words(role: str) -> dict[str, int]:
    return {key(word): int(code) for code, names in VOCABULARY[role].items() for word in names}


@cache
def _endings() -> re.Pattern[str]:
    return re.compile(f"({'|'.join(VOCABULARY['words']['class_endings'])})$")


@cache
def _by_key(title: str) -> dict[str, Any]:
    return {key(name): value for name, value in VOCABULARY[title].items()}


@cache
def _roles() -> dict[str, tuple[str, int]]:
    return {
        key(name): (role, rank if len(name) > 1 or not name.isascii() else _LAST)
        for role, names in VOCABULARY["headers"].items()
        for rank, name in enumerate(names)
    }
