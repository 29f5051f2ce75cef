"""One index for a plot, from all its visits."""

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, per_row, repeated
from ...fieldbook.plots import remark_on_restart
from ...fieldbook.samples import measurement_years, unknown_classes
from ...text import say
from ..common.guides import Guide
from .curves import log_guide

# A plot's standing among its peers fades as exp(-|log of the ratio of ages| / MEMORY). The value lies between
# what remeasured eucalyptus plots and spruce stems show; remeasurements set the interval's size themselves.
MEMORY = 3.0
# A measurement's own error is taken to be as large as the drift over about a sixth of the stand's age. So a visit
# at the base age counts most, but not alone.
MEASUREMENT = 0.3
# Rows are one stand's if they give one planting year, or if their heights for their ages are steady.
SAME_PLANTING = 3  # years
STEADY = 0.05  # standard deviation within a plot, on a log scale
STEADY_SHARE = 0.5  # of the variance between all rows. Strangers give all of it.
SEVERAL_SPECIES = 0.1  # of the rows. If more repeat a plot and age under another species, each species is rated alone.
FEWEST_PLOTS = 4  # among which a plot's own variance can be set against the whole


def drift(age: np.ndarray, to: np.ndarray) -> np.ndarray:
    """How a projection's relative error grows with its span. It is zero at the age measured."""
    return np.sqrt(-2 * np.expm1(-np.abs(np.log(to / age)) / MEMORY))


def series_of(book: Fieldbook, plot: Key, age: np.ndarray, height: np.ndarray, is_named: bool) -> Key:
    """The rows that are visits to one stand. It is false if no plot recurs, or if a plot's rows are strangers."""
    none = Key.of(book, [])
    if not repeated(plot.codes).any():
        return none
    plot = _by_species(book, plot, age)
    measured = (age > 0) & (height > 0)
    if is_named or plot.groups_among(measured) < FEWEST_PLOTS:
        return plot
    standing = np.log(height) - log_guide(Guide.rough(age[measured], height[measured]), age)
    rows = pd.DataFrame({"standing": np.where(measured, standing, np.nan), "planted": measurement_years(book) - age})
    if _are_visits(plot, rows):
        return plot
    for name in unknown_classes(book):
        finer = Key.of(book, [name, *plot.columns])
        still_recurs = 2 * finer.count <= len(book)
        if finer.count > plot.count and still_recurs and _are_visits(finer, rows):
            remark_on_restart(book, plot, name)
            return finer
    message = (
        "Rows with one {key} do not grow like one stand, so each is rated alone. Pass {@plot:{key}} if they are "
        "visits to one, or name with it the column within which the numbers restart."
    )
    book.account.remark(say(message, key=",".join(plot.columns)))
    return none


def _by_species(book: Fieldbook, plot: Key, age: np.ndarray) -> Key:
    """A plot may be rated for several species at one visit."""
    species = next(iter(book.with_role("species")), None)
    if species is None:
        return plot
    ages, _ = pd.factorize(age)
    is_another_species = repeated(ages, plot.codes) & ~repeated(book[species].labels.codes, ages, plot.codes)
    return Key.of(book, [species, *plot.columns]) if is_another_species.mean() > SEVERAL_SPECIES else plot


def _are_visits(plot: Key, rows: pd.DataFrame) -> bool:
    has_plot = plot.codes >= 0
    plots = rows[has_plot].groupby(plot.codes[has_plot])
    planting_range = plots.planted.max() - plots.planted.min()
    if planting_range[plots.planted.count() > 1].median() <= SAME_PLANTING:
        return True
    within = plots.standing.var().mean()
    return np.isnan(within) or within <= max(STEADY**2, STEADY_SHARE * rows.standing.var())


def _each_plot(plot: np.ndarray) -> range:
    return range(plot.max(initial=-1) + 1)


def latest(plot: np.ndarray, age: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each plot's value at the greatest age that has one, on all its rows."""
    rows = pd.DataFrame({"plot": plot, "age": age, "value": values})[plot >= 0]
    by_age = rows.sort_values(["age", "value"], na_position="first")
    last = by_age.groupby("plot").value.last().reindex(_each_plot(plot))
    return np.where(plot >= 0, per_row(last.to_numpy(), plot, np.nan), values)


def pooled(plot: np.ndarray, index: np.ndarray, age: np.ndarray, to: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On each row, its plot's index at age `to`, and the drift that sizes its interval; NaN if no visit gives one.

    It is the geometric mean of the visits' indices, each weighted by how near that visit is to `to`.
    """
    rows = np.flatnonzero((plot >= 0) & np.isfinite(index))
    spans = drift(age[rows], to[rows])
    weight = 1 / (spans**2 + MEASUREMENT**2)
    visits = pd.DataFrame(
        {"weight": weight, "weighted_log": weight * np.log(index[rows]), "span": spans, "value": index[rows]}
    )
    plots = visits.groupby(plot[rows]).agg(
        weight=("weight", "sum"),
        weighted_log=("weighted_log", "sum"),
        nearest=("span", "min"),
        visits=("span", "size"),
        only=("value", "max"),
    )
    plots = plots.reindex(_each_plot(plot))
    has_several = plots.visits > 1
    value = np.where(has_several, np.exp(plots.weighted_log / plots.weight), plots.only)
    # The visits' errors of drift are much the same, so the interval is no narrower than the nearest visit's.
    span = np.where(has_several, np.maximum(plots.nearest, plots.weight**-0.5), plots.nearest)
    return per_row(value, plot, np.nan), per_row(span, plot, np.nan)
