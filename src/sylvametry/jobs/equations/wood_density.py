"""Each tree's wood density [g/cm³]: its own, else its species', else one for all."""

import re

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook, open_fieldbook
from ...fieldbook.keys import per_row
from ...fieldbook.vocabulary import is_special
from ...tables.units import checked_unit, convert
from ...text import DataError, Setting, Text, listed, say
from ..common.settings import Equating

LIGHTEST, HEAVIEST = 0.08, 1.45  # g/cm³: from balsa to the densest ironwoods
UNIT = "g/cm3"


def wood_densities(book: Fieldbook, species: str | None, settings: Equating) -> tuple[np.ndarray, Text]:
    """NaN where nothing gives one; and where they came from."""
    given = None if settings.wood_density is None else str(settings.wood_density)
    number = re.fullmatch(r"\s*(\d*[.,]?\d+)\s*(.*)", given) if given and not book.match(given) else None
    column = _customary(book) if number or given is None else book.find(given, "wood_density")
    densities = np.full(len(book), np.nan)
    origins: list[Text | str] = []
    if column:
        book.account.chose(say("wood density"), column, book.units[column] or UNIT)
        densities = _of_column(book, column)
        origins.append(say("the column {name!r}", name=column))
    if settings.wood_densities is not None:
        densities = np.where(np.isnan(densities), _of_species(book, species, settings), densities)
        origins.append(say("the table of species"))
    if number:
        unit = checked_unit(number[2], UNIT, "wood_density") if number[2] else UNIT
        for_all = _checked(np.array([convert(float(number[1].replace(",", ".")), unit, UNIT)]), Setting("wood_density"))
        densities = np.where(np.isnan(densities), for_all, densities)
        origins.append(f"{for_all[0]:g} g/cm³")
    first, *others = origins or [""]
    for other in others:
        first = say("{first}, or else {other}", first=first, other=other)
    return densities, say("Wood density: {origins}. Its own error is left out.", origins=first)


def _customary(book: Fieldbook) -> str | None:
    return next((name for name in book.columns if is_special(name, "wood_density")), None)


def _of_column(book: Fieldbook, column: str) -> np.ndarray:
    values = convert(book.numbers(column), book.units[column], UNIT, column)
    return _checked(np.where(values == 0, np.nan, values), column)


def _of_species(book: Fieldbook, species: str | None, settings: Equating) -> np.ndarray:
    """A blank or `*` species serves all the others."""
    if species is None:
        raise DataError(say("{setting} needs {other}.", setting=Setting("wood_densities"), other=Setting("species")))
    listing = open_fieldbook(settings.wood_densities, wanted=["species", "wood_property"], unwanted=("dbh", "girth"))
    names = listing.find(None, "wood_densities", "species") or listing.match(species)
    column = _customary(listing) or listing.match("density")
    if not (names and column):
        message = "{@wood_densities} needs the columns species and wood_density; found {found}."
        raise DataError(say(message, found=listed(listing.columns, 20)))
    served = pd.Index(np.asarray(listing[names].labels.astype(object))).fillna("")
    if served.has_duplicates:
        message = "{setting}: {names} is listed more than once."
        raise DataError(say(message, setting=Setting("wood_densities"), names=listed(served[served.duplicated()])))
    labels = book[species].labels
    own = per_row(served.get_indexer(labels.categories), labels.codes, -1)
    return per_row(_of_column(listing, column), np.where(own >= 0, own, served.get_indexer([""])[0]), np.nan)


def _checked(densities: np.ndarray, name: Setting | str) -> np.ndarray:
    if (odd := (densities < LIGHTEST) | (densities > HEAVIEST)).any():
        message = (
            "{name}: no wood has a density of {value:g} g/cm³. If it is in kg/m³, say so: write 520kg/m3, or head the "
            "column wood_density_kg_m3."
        )
        raise DataError(say(message, name=name, value=densities[odd][0]))
    return densities
