"""Which stratum each plot is in, and the strata's areas: from a column, a table or polygons."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..settings.declaration import refuse_unless
from ..settings.tables import PROPORTIONAL, Reading, Sampling
from ..tables.cells import Column
from ..tables.layers import is_vector
from ..tables.table import Source
from ..tables.units import convert, quantity, unit_named
from ..text import DataError, listed, say
from .book import Fieldbook, open_fieldbook
from .keys import Key, median_by, per_row, repeated

ROUNDING = 0.01  # of an area or a share that was typed more than once, or to add up to a whole


@dataclass(frozen=True, kw_only=True)
class Strata:
    key: Key
    areas: np.ndarray | None = None  # of each stratum, or of the whole where there is no key; NaN for one with none
    unit: str | None = None  # of those; None where they may be mere shares
    area_column: str | None = None  # if the plots' own table has them

    @property
    def hectares(self) -> float | None:
        if self.areas is None or self.unit is None or quantity(self.unit) != "area":
            return None
        return float(convert(np.nansum(self.areas), self.unit, "ha")) or None


def is_proportional(settings: Sampling) -> bool:
    return isinstance(settings.strata, str | Path) and str(settings.strata) == PROPORTIONAL


def read_strata(book: Fieldbook, drawn: np.ndarray, settings: Sampling, area_column: str | None) -> Strata:
    """`area_column` is one that the user named for the strata's areas."""
    refuse_unless(is_vector(settings.strata), settings, ["strata_layer"], say("polygons in {@strata}"))
    named = book.find(settings.stratum, "stratum") if settings.stratum else None
    if book.is_none(settings.stratum):
        if settings.strata is not None:
            raise DataError(say("{@strata} cannot be given with {@stratum:none}."))
        return _unstratified(book, drawn, area_column)
    if settings.strata is None or is_proportional(settings):
        columns = [named] if named else [name for name in book.with_role("stratum") if name in book.table.columns]
        return _from_columns(book, Key.of(book, columns[:1]), drawn, area_column, is_proportional(settings))
    if area_column:
        raise DataError(say("{@area} and {@strata} both give the strata's areas. Give one of them."))
    if is_vector(settings.strata):
        return _from_polygons(book, named, Path(str(settings.strata)), settings.strata_layer)
    return _from_table(book, named, settings.strata, Reading(decimal=settings.decimal))


def _unstratified(book: Fieldbook, drawn: np.ndarray, area_column: str | None) -> Strata:
    """The plots are one sample, of the area that any strata of the table add up to."""
    own = _from_columns(book, Key.of(book, book.with_role("stratum")[:1]), drawn, area_column, True)
    areas = None if own.areas is None else np.array([np.nansum(own.areas)])
    return Strata(key=Key.of(book, []), areas=areas, unit=own.unit)


def _from_columns(book: Fieldbook, key: Key, drawn: np.ndarray, named: str | None, may_lack_key: bool) -> Strata:
    name = named or book.find(None, "strata", "stratum_area")
    if name is None:
        return Strata(key=key)
    if not key and len(book[name].labels.categories) > 1:
        if may_lack_key:
            return Strata(key=key)
        message = "Column {name!r} gives the areas of strata, but no column names the strata. Name it with {@stratum}."
        raise DataError(say(message, name=name))
    values = np.where(drawn, book.numbers(name), np.nan)
    areas = median_by(key.codes_or_one, values, max(key.count, 1))
    if (odd := np.abs(values - per_row(areas, key.codes_or_one, np.nan)) > ROUNDING * values).any():
        message = "In row {rows}, {name!r} is not what the rest of the stratum has."
        raise DataError(say(message, rows=book.account.row_numbers(odd), name=name))
    book.account.chose(say("stratum area"), name, book.units[name])
    return Strata(key=key, areas=areas, unit=book.units[name], area_column=name)


def _from_table(book: Fieldbook, named: str | None, source: Source, reading: Reading) -> Strata:
    listing = open_fieldbook(
        source, reading, wanted=["stratum", "stratum_area", "area", named], unwanted=("dbh", "girth")
    )
    sizes = listing.with_role("stratum_area", "area") or [name for name in listing.columns if _is_area(listing, name)]
    if not sizes:
        raise _unusable(listing)
    key, theirs = _stratum_columns(book, named, listing, sizes)
    labels = theirs.labels
    areas = pd.Series(listing.numbers(sizes[0]), np.asarray(labels, object))[labels.codes >= 0]
    if areas.index.has_duplicates:
        stands = listing.with_role("stand", "region")
        if not stands or repeated(Key.of(listing, stands).codes, labels.codes).any():
            twice = np.array(theirs.spellings(), object)[np.unique(labels.codes[repeated(labels.codes)])]
            raise DataError(say("{@strata} lists stratum {names} more than once.", names=listed(twice)))
        book.account.remark(say("Each stratum's area is the sum of those of its stands."))
        areas = areas.groupby(level=0).sum(skipna=False)
    return Strata(key=key, areas=_by_code(key, areas, theirs), unit=listing.units[sizes[0]] or unit_named(sizes[0]))


def _from_polygons(book: Fieldbook, named: str | None, path: Path, layer_name: str | None) -> Strata:
    from ..rasters.areas import Layer
    from ..rasters.polygon_areas import hectares_by_stratum

    layer = Layer.open(path, layer_name, "strata_layer")
    listing = Fieldbook(layer.attributes(), Reading())
    key, theirs = _stratum_columns(book, named, listing, listing.with_role("stratum_area", "area"))
    labels = theirs.labels
    areas = pd.Series(hectares_by_stratum(layer, labels.codes, len(labels.categories)), labels.categories)
    book.account.remark(say("The strata's areas are measured from their polygons."))
    return Strata(key=key, areas=_by_code(key, areas, theirs), unit="ha")


def _stratum_columns(book: Fieldbook, named: str | None, listing: Fieldbook, sizes: list[str]) -> tuple[Key, Column]:
    """The plots' strata, and the listing's: under a customary header, or under one that both tables have."""
    others = [name for name in listing.columns if name not in sizes and listing.role(name) != "row"]
    shared = [name for name in others if book.match(name)]
    names = [name for name in [named and listing.match(named), *listing.with_role("stratum"), *shared] if name]
    own = named or (names and (book.match(names[0]) or next(iter(book.with_role("stratum")), None)))
    if not (names and own):
        raise _unusable(listing)
    return Key.of(book, [own]), listing[names[0]]


def _by_code(key: Key, areas: pd.Series, theirs: Column) -> np.ndarray:
    if len(unsampled := areas.index[areas > 0].difference(key.labels.categories)):
        raise no_plots(list(pd.Series(theirs.spellings(), theirs.labels.categories)[unsampled]))
    return areas.reindex(key.labels.categories).to_numpy()


def _unusable(listing: Fieldbook) -> DataError:
    message = (
        "{@strata} takes proportional, or polygons or a table of areas, such as area_ha, with a column of strata that "
        "the plots' table has too; found {found}."
    )
    return DataError(say(message, found=listed(listing.columns, 20)))


def _is_area(book: Fieldbook, name: str) -> bool:
    unit = book.units[name] or unit_named(name)
    return unit is not None and quantity(unit) == "area"


def no_plots(names: list[str]) -> DataError:
    message = "Stratum {names} has an area, but no measured plot. Join it to the stratum that is most like it."
    return DataError(say(message, names=listed(names)))
