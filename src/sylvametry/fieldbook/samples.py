"""A table with one row to each plot, visit or wood sample: which rows are one subject, and what is held out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..settings.tables import Grouping
from ..text import say
from .blanks import fill_within_plots
from .book import Fieldbook
from .dates import DAYS_PER_YEAR, measurement_dates
from .keys import Key, first_rows, repeated, tally
from .plots import WIDESPREAD, find_plots, find_stands, held_out_unit, listed_plots, nested, remark_on_restart
from .repeats import RESOLVED
from .vocabulary import roles


@dataclass(frozen=True, kw_only=True)
class Samples:
    plot: Key
    tree: Key  # in a table of stems or of wood samples
    held_out: Key

    @property
    def subject(self) -> Key:
        """What is measured again at another age: the stem if there are stems, or else the plot."""
        return self.tree or self.plot


def read_samples(book: Fieldbook, settings: Grouping, units: tuple[str, ...], age: str | None = None) -> Samples:
    """Without clusters, the first of `units` that the table has is held out: "plot", "tree" or "stand".

    A table that a model is applied to has no `units`, as nothing of it is held out.
    """
    named = book.named(settings.group, "group")
    # A group under a header that says nothing else is the first of the units.
    own = named if named and book.role(named[-1]) not in roles("identifiers") else []
    plot = find_plots(book, settings.plot or (None if units[:1] == ("tree",) else own), "plot")
    if own and units[:1] == ("tree",):
        tree = nested(book, own, [], True)
    else:
        larger = dict.fromkeys([*reversed(plot.columns), *book.with_role(*roles("larger_than_plots"))])
        tree = nested(book, [] if own else book.with_role("tree")[:1], list(larger), False)
    found = (plot if unit == "plot" else tree if unit == "tree" else find_stands(book) for unit in units)
    smallest = next(filter(None, found), Key.of(book, []))
    held_out = held_out_unit(book, settings.group, smallest) if units else smallest
    if plot.columns != held_out.columns:
        book.account.chose(say("plot"), plot.columns)
    book.account.chose(say("held out whole"), held_out.columns)
    if plot and plot.count < len(book):
        _spread_plot_columns(book, plot)
    if age and plot and not tree:
        plot = _apart_by_age(book, plot, age)
    return Samples(plot=plot, tree=tree, held_out=held_out)


def _spread_plot_columns(book: Fieldbook, plot: Key) -> None:
    """Where a plot's number is written only on its first row, so are its planting date and its site."""
    if not (book.table[plot.columns[-1]].labels.codes < 0).any():
        return
    for name in book.with_role(*roles("site_inputs"), "planted", "plot_area", "composition", "base_age"):
        fill_within_plots(book, name, plot.codes, carry_down=False)


def _apart_by_age(book: Fieldbook, plot: Key, age: str) -> Key:
    """Note the plots that have one age twice. If that is usual and some column tells them apart, it is put first."""
    ages = pd.factorize(book[age].numbers())[0]
    again = repeated(plot.codes, ages) & (plot.codes >= 0)
    twice = tally(plot.codes, plot.count, again) > 0
    if not twice.any():
        return plot
    message = "plot and age stand in another row too; they are held out together"
    book.account.note(again, say(message))
    for name in unknown_classes(book) if twice.mean() > WIDESPREAD else []:
        apart = Key.of(book, [name, *plot.columns])
        is_series = np.median(tally(apart.codes, apart.count)) >= 2
        if is_series and repeated(apart.codes, ages).sum() <= (1 - RESOLVED) * again.sum():
            remark_on_restart(book, plot, name)
            return apart
    names = listed_plots(book, plot.columns, first_rows(plot.codes)[twice])
    message = "Plots that have one age twice: {count:,} ({names}). If they are different plots, see {@plot}."
    book.account.remark(say(message, count=int(twice.sum()), names=names))
    return plot


def unknown_classes(book: Fieldbook) -> list[str]:
    """The columns with no known role that may name something larger than a plot."""
    return [name for name in book.columns if book.role(name) is None and book[name].holds_few_names]


def measurement_years(book: Fieldbook) -> np.ndarray:
    """When each row was measured, in years from 1970; NaN where the table does not say."""
    for name in book.with_role("date", "year", "visit"):
        dates = measurement_dates(book, name)
        if dates is not None:
            return np.mean(dates.readings, axis=0) / DAYS_PER_YEAR  # to within half a year, under any reading
    return np.full(len(book), np.nan)
