"""Columns of classes, and aspect and slope position in all their spellings."""

import re

import numpy as np
import pandas as pd

from ..tables.words import MISSING
from ..text import DataError, say
from .book import Fieldbook
from .keys import categorical
from .vocabulary import class_code, is_special, roles

FLAT = -1.0  # the aspect of ground that faces no way
FLAT_CODE = 9
CODES = np.arange(10)  # 1 north to 8 north-west; 9, and in some tables 0, is flat
MOST_ASPECT_CLASSES = 20  # Any more numbers than this are bearings.
KNOWN_DIRECTIONS = 0.9  # of the cells, in a column of compass words with a few slips


def holds_classes(book: Fieldbook, name: str) -> bool:
    """Whether a column's values are classes, even if they are written as numbers."""
    role = book.role(name)
    is_coded = role == "site_factor" and (is_special(name, "coded_factor") or re.search("class|type", name))
    return bool(book[name].categorical or role in roles("classes") or is_coded or not book.holds_numbers(name))


def aspect_unit(book: Fieldbook, name: str, is_class: bool, trained: str | None = None) -> str | None:
    """Either "deg" or "code", under which words fall too; or None for classes of the user's own."""
    column = book[name]
    numbers = column.numbers()
    if not column.numeric and trained is None:
        known = column.where(lambda text: text in MISSING or class_code("aspect", text) is not None)
        if (known | np.isfinite(numbers)).mean() < KNOWN_DIRECTIONS:
            return None
    numbers = numbers[np.isfinite(numbers)]
    if book.units[name] or not len(numbers):
        return book.units[name] or "code"
    if not np.isin(numbers, CODES).all():
        are_bearings = len(np.unique(numbers)) > MOST_ASPECT_CLASSES or not (numbers % 45).any()
        return "deg" if not is_class or trained or are_bearings else None
    if is_special(name, "coded_aspect") and trained != "deg":
        return "code"
    if trained or is_class:
        return trained or None
    message = "Column {name!r} holds only 0 to 9. Pass {codes} if those are inventory codes, or {degrees} if degrees."
    codes, degrees = (book.units_advice({name: unit}) for unit in ("code", "deg"))
    raise DataError(say(message, name=name, codes=codes, degrees=degrees))


def aspect_degrees(book: Fieldbook, name: str, unit: str | None, zero_is_flat: bool) -> np.ndarray:
    """Degrees from north, or FLAT; NaN for a cell that is no direction."""
    column = book[name]
    numbers = column.numbers()
    codes = np.array([class_code("aspect", text) or np.nan for text in column.texts])[column.codes]
    if unit != "deg":
        codes = np.where(np.isin(numbers, CODES), np.where(numbers == 0, FLAT_CODE, numbers), codes)
    bearings = np.where((numbers >= 0) & (numbers <= 360), numbers % 360, np.nan)
    bearings = np.where((numbers == FLAT) | ((numbers == 0) & zero_is_flat), FLAT, bearings)
    of_codes = np.where(codes == FLAT_CODE, FLAT, 45 * (codes - 1))
    return np.where(np.isnan(codes) & (unit == "deg"), bearings, of_codes)


def aspect_code(degrees: np.ndarray) -> np.ndarray:
    """The Chinese inventory's code: 1 north to 8 north-west, and 9 for flat ground."""
    sector = np.floor((degrees + 22.5) / 45)
    return np.where(degrees == FLAT, FLAT_CODE, sector - 8 * np.floor(sector / 8) + 1)  # % is slow for a map's pixels.


def aspect_classes(degrees: np.ndarray) -> pd.Categorical:
    return categorical(np.nan_to_num(aspect_code(degrees)).astype(int) - 1, [str(code) for code in CODES[1:]])


def slope_positions(labels: pd.Categorical) -> pd.Categorical:
    """The labels, with the words for slope positions turned into their codes."""
    coded = [str(class_code("slope_position", text) or text) for text in labels.categories]
    codes, names = pd.factorize(np.array(coded, object))
    return categorical(np.append(codes, -1)[labels.codes], names)
