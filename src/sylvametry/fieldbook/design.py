"""The sampling design that a table of plots states: its weights, its strata and their areas."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..settings.tables import PROPORTIONAL, Reading, Sampling
from ..tables.table import Source
from ..tables.units import quantity, unit_named
from ..text import DataError, Text, listed, say
from .book import Fieldbook, open_fieldbook
from .keys import Key, median_by, per_row, share_split, tally
from .vocabulary import is_special

# A mass rises with the stand's volume. A sampling weight does not, as the richer stands are sampled more densely.
LIKE_A_MASS = 0.5  # correlation
ROUNDING = 0.01  # of shares that were typed to add up to 1 or to 100


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Masks of a table's rows."""

    drawn: np.ndarray  # the plots of one inventory
    measured: np.ndarray  # those of them with a value to use
    wanted: np.ndarray  # those of these in the area that is totalled


@dataclass(frozen=True)
class Strata:
    key: Key
    areas: np.ndarray | None  # of each stratum, in any one unit; NaN for one that has none


@dataclass(frozen=True, kw_only=True)
class StatedDesign:
    """A value to each row of the table, but for the strata's areas."""

    weights: np.ndarray  # as the table has them, or else 1; 0 for a row that is not in the sample
    clusters: np.ndarray
    strata: np.ndarray | None = None  # codes from 0; None with under two strata
    stratum_areas: np.ndarray | None = None  # by code, in any one unit
    description: Text | None = None  # None for a simple random sample


def read_design(book: Fieldbook, sample: Sample, clusters: Key, target: str, settings: Sampling) -> StatedDesign:
    """A plot that was drawn but has no value gets no weight, yet counts toward its stratum's area."""
    column = _weight_column(book, settings.weights, target)
    weights = _weights(book, column, sample.wanted) if column else np.ones(len(book))
    is_proportional = isinstance(settings.strata, str | Path) and str(settings.strata) == PROPORTIONAL
    if settings.strata is None or is_proportional:
        strata = _table_strata(book, sample, is_proportional)
    else:
        strata = _file_strata(book, settings.strata, Reading(decimal=settings.decimal))
    key = strata.key
    used = sample.measured & (weights > 0)
    if len(np.unique(key.codes[sample.wanted & (key.codes >= 0)])) < 2:
        description = say("Plots are weighted by {name!r}.", name=column) if column else None
        return StatedDesign(weights=np.where(used, weights, 0), clusters=clusters.codes_or_own, description=description)

    name = key.columns[0]
    book.account.chose(say("stratum"), name)
    if (unplaced := sample.wanted & (key.codes < 0)).any():
        raise DataError(say("Row {rows} has no {name!r}.", rows=book.account.row_numbers(unplaced), name=name))
    areas = strata.areas
    if areas is None and column and settings.weights is None:
        areas = _shares(book, key, column, np.where(sample.drawn, weights, np.nan))
        if areas is not None:
            weights = np.ones(len(book))
    if areas is not None:
        _check_areas(book, key, areas, sample)
        description = say("The strata of {name!r} are weighted by their areas.", name=name)
    elif column:
        areas = _summed_weights(key, weights, sample.drawn)
        description = say(
            "Plots are weighted by {weights!r}, within the strata of {name!r}.", weights=column, name=name
        )
    elif is_proportional:
        areas = _summed_weights(key, weights, sample.measured)
        description = say("The strata of {name!r} are taken to have plots in proportion to their areas.", name=name)
    else:
        raise _no_areas(book, name)
    return StatedDesign(
        weights=np.where(used & (key.codes >= 0), weights, 0),
        clusters=clusters.codes_or_own,
        strata=key.codes.clip(min=0),
        stratum_areas=np.nan_to_num(areas),
        description=description,
    )


def _summed_weights(key: Key, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counted = rows & (weights > 0) & (key.codes >= 0)
    return np.bincount(key.codes[counted], weights[counted], key.count)


def _no_areas(book: Fieldbook, name: str) -> DataError:
    message = (
        "Column {name!r} puts the plots in strata ({strata}), but nothing gives their areas. Pass {@strata} a "
        "table of stratum and area_ha, or name the plots' weights with {@weights}. If each stratum has plots in "
        "proportion to its area, pass {@strata:proportional}."
    )
    return DataError(say(message, name=name, strata=listed(book[name].spellings())))


def _weight_column(book: Fieldbook, given: str | None, target: str) -> str | None:
    name = book.find(given, "weights", "weight", "inclusion_probability")
    if name or given is not None:
        return name
    for name in book.with_role("expansion"):
        if len(book[name].labels.categories) > 1:
            message = (
                "Column {name!r} differs between plots. Pass {@weights:{name}} if it is the area that each stands "
                "for, or {@weights:none} if it only turned their trees into values per hectare."
            )
            raise DataError(say(message, name=name))
    return _bare_weight_column(book, target)


def _bare_weight_column(book: Fieldbook, target: str) -> str | None:
    """A column that is headed only "weight", unless it looks like a mass."""
    bare = (name for name in book.columns if is_special(name, "bare_weight") and not book.units[name])
    name = next((name for name in bare if name != target and name not in book.added and book[name].numeric), None)
    if name is None:
        return None
    pairs = pd.DataFrame({"weight": book.numbers(name), "target": book.numbers(target)}).dropna()
    if pairs.empty:
        return None
    is_continuous = pairs.weight.nunique() > len(pairs) / 2
    if is_continuous and pairs.corr().loc["weight", "target"] > LIKE_A_MASS:
        message = (
            "Column {name!r} rises with {target!r}, as a mass would. Pass {@weights:{name}} if it holds sampling "
            "weights, or {@weights:none} if it does not."
        )
        raise DataError(say(message, name=name, target=target))
    return name


def _weights(book: Fieldbook, name: str, wanted: np.ndarray) -> np.ndarray:
    values = book.numbers(name)
    if (bad := wanted & ~(values > 0)).any():
        message = "{@weights}: {name!r} must be above zero for every plot, and is not in row {rows}."
        raise DataError(say(message, name=name, rows=book.account.row_numbers(bad)))
    values = np.where(values > 0, values, np.nan)
    if book.role(name) == "inclusion_probability":
        book.account.chose(say("inclusion probability"), name)
        return 1 / values
    book.account.chose(say("sampling weight"), name)
    return values


def _shares(book: Fieldbook, key: Key, column: str, weights: np.ndarray) -> np.ndarray | None:
    """A column of weights may hold each stratum's share of the area, W_h, as the textbooks' tables do."""
    shares = median_by(key.codes, weights, key.count)
    add_up = any(abs(np.nansum(shares) / whole - 1) <= ROUNDING for whole in (1, 100))
    if not add_up or share_split(key.codes, pd.factorize(weights)[0]):
        return None
    message = (
        "Over the strata, {name!r} adds up to a whole, so it is taken as their shares of the area. If it is each "
        "plot's weight, pass {@weights:{name}}."
    )
    book.account.remark(say(message, name=column))
    return shares


def _table_strata(book: Fieldbook, sample: Sample, is_proportional: bool) -> Strata:
    key = Key.of(book, [name for name in book.with_role("stratum") if name in book.table.columns][:1])
    name = book.find(None, "strata", "stratum_area")
    if name and not key and not is_proportional and len(book[name].labels.categories) > 1:
        message = "Column {name!r} gives the areas of strata, but no column names the strata. Head that one stratum."
        raise DataError(say(message, name=name))
    if not (key and name):
        return Strata(key, None)
    values = np.where(sample.drawn, book.numbers(name), np.nan)
    areas = median_by(key.codes, values, key.count)
    if (odd := np.abs(values - per_row(areas, key.codes, np.nan)) > ROUNDING * values).any():
        message = "In row {rows}, {name!r} is not what the rest of the stratum has."
        raise DataError(say(message, rows=book.account.row_numbers(odd), name=name))
    book.account.chose(say("stratum area"), name, book.units[name])
    return Strata(key, areas)


def _file_strata(book: Fieldbook, source: Source, reading: Reading) -> Strata:
    """A table of areas. Its strata are under a customary header, or under one that the plots' table has too."""
    listing = open_fieldbook(source, reading, wanted=["stratum", "stratum_area", "area"])
    sizes = listing.with_role("stratum_area", "area") or [name for name in listing.columns if _is_area(listing, name)]
    names = listing.with_role("stratum") or [name for name in listing.columns if name not in sizes and book.match(name)]
    own = names and (book.match(names[0]) or next(iter(book.with_role("stratum")), None))
    if not (sizes and own):
        message = (
            "{@strata} takes proportional, or a table with a column of areas, such as area_ha, and a column of strata "
            "that the plots' table has too; found {found}."
        )
        raise DataError(say(message, found=listed(listing.columns, 20)))
    labels = listing[names[0]].labels
    areas = pd.Series(listing.numbers(sizes[0]), np.asarray(labels, object))[labels.codes >= 0]
    if areas.index.has_duplicates:
        twice = areas.index[areas.index.duplicated()].unique()
        raise DataError(say("{@strata} lists stratum {names} more than once.", names=listed(twice)))
    key = Key.of(book, [own])
    if len(unsampled := areas.index[areas > 0].difference(key.labels.categories)):
        spelled = pd.Series(listing[names[0]].spellings(), labels.categories)
        raise _no_plots(list(spelled[unsampled]))
    return Strata(key, areas.reindex(key.labels.categories).to_numpy())


def _is_area(book: Fieldbook, name: str) -> bool:
    unit = book.units[name] or unit_named(name)
    return unit is not None and quantity(unit) == "area"


def _check_areas(book: Fieldbook, key: Key, areas: np.ndarray, sample: Sample) -> None:
    names = np.array(book[key.columns[0]].spellings(), object)
    if (lacking := (tally(key.codes, key.count, sample.wanted) > 0) & ~(areas > 0)).any():
        raise DataError(say("Stratum {names} has plots, but no area above zero.", names=listed(names[lacking])))
    if (empty := (areas > 0) & (tally(key.codes, key.count, sample.measured) == 0)).any():
        raise _no_plots(list(names[empty]))


def _no_plots(names: list[str]) -> DataError:
    message = "Stratum {names} has an area, but no measured plot. Join it to the stratum that is most like it."
    return DataError(say(message, names=listed(names)))
