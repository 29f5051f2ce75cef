"""Conversion between units of one quantity."""

from typing import Any

import numpy as np

from ..text import DataError, one_of, say
from .words import UNITS, unit_named


def units_like(unit: str) -> list[str]:
    return [name for name, entry in UNITS.items() if entry["of"] == UNITS[unit]["of"]]


def checked_unit(text: str, like: str, flag: str) -> str:
    """The unit that `text` spells, which must measure what `like` does."""
    return one_of(unit_named(text) or text, units_like(like), flag)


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
