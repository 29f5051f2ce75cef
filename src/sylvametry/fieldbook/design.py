"""The sampling design that a table of plots states: its weights, its strata and their areas."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from ..settings.tables import Sampling
from ..tables.units import convert, quantity
from ..text import DataError, Text, listed, say
from .book import Fieldbook
from .keys import Key, median_by, share_split, tally
from .strata import ROUNDING, Strata, is_proportional, no_plots, read_strata
from .vocabulary import is_special

# A mass rises with the stand's volume. A sampling weight does not, as the richer stands are sampled more densely.
LIKE_A_MASS = 0.5  # correlation


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Masks of a table's rows."""

    drawn: np.ndarray  # the plots of one inventory
    measured: np.ndarray  # those of them with a value to use
    wanted: np.ndarray  # those of these in the area that is totalled


@dataclass(frozen=True, kw_only=True)
class StatedDesign:
    weights: np.ndarray  # of each row, as the table has them, or else 1; 0 for a row that is not in the sample
    weight_column: str | None
    hectares: float | None  # the whole area, where the strata's or the weights have a unit
    description: Text | None  # None for a simple random sample
    strata: Strata | None = None  # None with under two. Its areas are in any one unit, and 0 for one with none.
    are_areas_known: bool = False  # and not merely the sums of the strata's weights


def read_design(
    book: Fieldbook, sample: Sample, target: str | None, settings: Sampling, area_column: str | None = None
) -> StatedDesign:
    """A plot that was drawn but has no value gets no weight, yet counts toward its stratum's area."""
    column = _weight_column(book, settings.weights, target)
    weights = _weights(book, column, sample.wanted) if column else np.ones(len(book))
    strata = read_strata(book, sample.drawn, settings, area_column)
    key = strata.key
    unstratified = StatedDesign(
        weights=np.where(sample.measured & (weights > 0), weights, 0),
        weight_column=column,
        hectares=strata.hectares or _represented_hectares(book, column, weights[sample.drawn]),
        description=say("Plots are weighted by {name!r}.", name=column) if column else None,
    )
    if key and strata.areas is not None:
        _refuse_unmeasured_strata(book, key, strata.areas, sample)
    if len(np.unique(key.codes[sample.wanted & (key.codes >= 0)])) < 2:
        return unstratified
    book.account.chose(say("stratum"), key.columns)
    if (unplaced := sample.wanted & (key.codes < 0)).any():
        raise DataError(
            say("Row {rows} has no {name!r}.", rows=book.account.row_numbers(unplaced), name=key.columns[0])
        )
    stated = replace(unstratified, weights=np.where(key.codes >= 0, unstratified.weights, 0))
    if strata.areas is None and column and settings.weights is None:
        shares = _shares(book, key, column, np.where(sample.drawn, weights, np.nan))
        if shares is not None:
            strata = replace(strata, areas=shares)
            stated = replace(stated, weights=(stated.weights > 0).astype(float), weight_column=None, hectares=None)
    if strata.areas is not None:
        return _by_areas(book, stated, strata, strata.areas, sample)
    name = key.columns[0]
    if column:
        areas = _summed_weights(key, weights, sample.drawn)
        description = say(
            "Plots are weighted by {weights!r}, within the strata of {name!r}.", weights=column, name=name
        )
    elif is_proportional(settings):
        areas = _summed_weights(key, weights, sample.measured)
        description = say("The strata of {name!r} are taken to have plots in proportion to their areas.", name=name)
    else:
        raise _no_areas(book, name)
    return replace(stated, strata=replace(strata, areas=areas), description=description)


def _by_areas(book: Fieldbook, stated: StatedDesign, strata: Strata, areas: np.ndarray, sample: Sample) -> StatedDesign:
    key = strata.key
    _refuse_unmeasured_strata(book, key, areas, sample)
    if (lacking := (tally(key.codes, key.count, sample.wanted) > 0) & ~(areas > 0)).any():
        names = listed(_names(book, key, lacking))
        raise DataError(say("Stratum {names} has plots, but no area above zero.", names=names))
    description = say("The strata of {name!r} are weighted by their areas.", name=key.columns[0])
    strata = replace(strata, areas=np.nan_to_num(areas))
    return replace(stated, strata=strata, are_areas_known=True, description=description)


def _refuse_unmeasured_strata(book: Fieldbook, key: Key, areas: np.ndarray, sample: Sample) -> None:
    if (empty := (areas > 0) & (tally(key.codes, key.count, sample.measured) == 0)).any():
        raise no_plots(_names(book, key, empty))


def _names(book: Fieldbook, key: Key, which: np.ndarray) -> list[str]:
    """Some strata, as the user typed them."""
    return list(compress(book[key.columns[0]].spellings(), which))


def _represented_hectares(book: Fieldbook, column: str | None, weights: np.ndarray) -> float | None:
    """Weights in a unit of area are the ground that each plot stands for."""
    unit = book.units[column] if column else None
    return float(convert(np.nansum(weights), unit, "ha")) if unit and quantity(unit) == "area" else None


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


def _weight_column(book: Fieldbook, given: str | None, target: str | None) -> str | None:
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


def _bare_weight_column(book: Fieldbook, target: str | None) -> str | None:
    """A column that is headed only "weight", unless it looks like a mass."""
    bare = (name for name in book.columns if is_special(name, "bare_weight") and not book.units[name])
    name = next((name for name in bare if name != target and name not in book.added and book[name].numeric), None)
    if name is None or target is None:
        return name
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
