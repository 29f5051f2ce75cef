"""Units of measure: their spellings, and conversion between those of one quantity."""

from functools import cache
from typing import Any

import numpy as np

from ..text import DataError, one_of, say
from .words import WORDS, key, tidy

UNITS: dict[str, dict[str, Any]] = WORDS["units"]
SYMBOLS = {"um": "µm", "deg": "°", "mpa": "MPa", "gpa": "GPa"}


def unit_named(text: str) -> str | None:
    unit = _spellings().get(key(text))
    return per_area(unit) if unit and tidy(text).lstrip("([").startswith("/") else unit


def per_area(unit: str) -> str:
    """`/ha` for `ha`, where a count is meant. Any other unit is left as it is."""
    return f"/{unit}" if f"/{unit}" in UNITS else unit


def symbol(unit: str) -> str:
    """As it is printed, such as m³/ha."""
    return SYMBOLS.get(unit) or unit.replace("3", "³").replace("2", "²")


def quantity(unit: str) -> str:
    return UNITS[unit]["of"]


def is_per_area(unit: str | None) -> bool:
    return unit is not None and "/" in unit and quantity(unit) != "density"


def units_like(unit: str) -> list[str]:
    return [name for name in UNITS if quantity(name) == quantity(unit)]


def checked_unit(text: str, like: str, setting: str) -> str:
    """The unit that `text` spells, which must measure what `like` does."""
    return one_of(unit_named(text) or text, units_like(like), setting)


def convert(values: Any, source: str | None, wanted: str | None, column: str = "") -> Any:
    if source is None or wanted is None or source == wanted:
        return values
    if source not in units_like(wanted):
        message = "Column {column!r} is in {unit}, which cannot be turned into {wanted}."
        raise DataError(say(message, column=column, unit=source, wanted=wanted))
    if source == "%":
        return np.degrees(np.arctan(values / 100))
    if wanted == "%":
        return 100 * np.tan(np.radians(values))
    return values * (UNITS[source]["size"] / UNITS[wanted]["size"])


@cache
def _spellings() -> dict[str, str]:
    # The keys of `/ha` and `ha` are alike, and the plain unit takes them.
    ordered = sorted(UNITS.items(), key=lambda item: not item[0].startswith("/"))
    return {key(spelling): unit for unit, entry in ordered for spelling in [unit, *entry["also"]]}
