"""The area that an inventory is for, as the user states it."""

import re

from ..tables.units import convert
from ..text import DataError, say
from .areas import parse_area
from .book import Fieldbook


def area_column(book: Fieldbook, given: object) -> str | None:
    """The column of the strata's areas, if that is what the setting names."""
    return None if given is None else book.match(str(given))


def stated_hectares(given: object, in_inches: bool) -> float | None:
    """A bare number is in hectares, unless the trees are in inches."""
    if given is None:
        return None
    text = str(given)
    area = parse_area(text, of_plot=False)
    if area is None or area.of_sides or not area.size > 0 or (in_inches and area.unit is None):
        raise DataError(say("{@area} takes an area such as 46.8ha or 120ac, or a column; not {value!r}.", value=given))
    if re.match(r"\s*[1-9]\d{0,2},\d{3}(?![\d.,])", text):
        message = "{@area}: in {value!r}, the comma may be a decimal or a thousands separator. Write it without one."
        raise DataError(say(message, value=given))
    return float(convert(area.size, area.unit or "ha", "ha"))
