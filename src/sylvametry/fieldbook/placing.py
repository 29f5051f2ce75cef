"""Where and when each tree of a list was tallied: its cluster, its plot and the visit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..settings.tables import TreeReading
from ..text import DataError, Setting, say
from .book import Fieldbook
from .expansion import uses_prism
from .keys import Key, categorical, per_row, share_split, tally
from .plots import clusters_of, find_plots, find_stands, held_out_unit, nested
from .repeats import Tallied
from .tree_numbers import TreeNumbers
from .visits import Visits, find_visits
from .vocabulary import roles


@dataclass(frozen=True, kw_only=True)
class Placing:
    numbers: TreeNumbers
    visits: Visits
    held_out: Key
    plots_are_sure: bool  # False where a stand, or the whole table, stands in for the plot


def place_trees(book: Fieldbook, settings: TreeReading, for_curve: bool) -> Placing:
    numbers = TreeNumbers.find(book, settings.tree)
    given = settings.plot or settings.group  # Without --plot, the unit that is held out is also the plot.
    plot = find_plots(book, given, "plot" if settings.plot else "group", numbers)
    if not (plot or given):
        plot = nested(book, book.with_role("cluster")[:1], book.with_role(*roles("stands")), False, numbers)
        plot = plot or find_stands(book, numbers)
    held_out = held_out_unit(book, settings.group, plot)
    if plot and held_out and share_split(plot.codes, held_out.codes):
        message = "{@group} cuts through plots, and a plot is held out whole. Name the plot, or something larger."
        raise DataError(say(message))
    if plot and not settings.plot and uses_prism(book, settings) and (points := _points_within(book, plot)):
        held_out = clusters_of(book, plot, points) if held_out is plot and not settings.group else held_out
        plot = points
    book.account.chose(say("plot"), plot.columns)
    if for_curve and held_out.columns != plot.columns:
        book.account.chose(say("held out whole"), held_out.columns)

    for name in ("visit", "visit_gap"):
        if not plot and getattr(settings, name) not in (None, "none"):
            raise DataError(say("{setting} needs {other}.", setting=Setting(name), other=Setting("plot")))
    visits = find_visits(book, plot, numbers, settings.visit, settings.visit_gap)
    book.account.chose(say("visit"), visits.column)
    return Placing(numbers=numbers, visits=visits, held_out=held_out, plots_are_sure=_are_sure(book, settings, plot))


def _points_within(book: Fieldbook, plot: Key) -> Key | None:
    """Each sweep of a prism is a sample of its own, so that points within a plot are not added up."""
    for name in book.with_role("point", "subplot"):
        if name not in plot.columns and share_split(plot.codes, book[name].labels.codes):
            return nested(book, [*plot.columns, name], [], True)
    return None


def _are_sure(book: Fieldbook, settings: TreeReading, plot: Key) -> bool:
    if settings.plot or book.is_none(settings.group):
        return True
    if not plot or book.role(plot.columns[-1]) in [*roles("stands"), "cluster"]:
        return False
    finer = book.with_role("plot") if settings.group else []
    return not any(share_split(plot.codes, book[name].labels.codes) for name in finer)


def settle_repeats(tallied: Tallied, settings: TreeReading) -> tuple[Tallied, np.ndarray]:
    """Tell why trees stand twice in a visit, or stop to ask. Returns the rows that are copies."""
    book = tallied.book
    copies = tallied.copies()
    book.account.note(copies, say("excluded: a copy of an earlier row"))
    if not tallied.visits.plot or book.is_none(settings.tree) or book.is_none(settings.visit):
        return tallied, copies
    again = tallied.second_stems(copies)
    if again.any() and tallied.are_many(again):
        ages = [name for name in book.with_role("age") if tallied.explains(name, again)]
        if ages and not tallied.visits.column:
            book.account.chose(say("visit"), ages[0])
            visits = find_visits(book, tallied.visits.plot, tallied.trees, ages[0], None)
            return replace(tallied, visits=visits), copies
        if tallied.are_numbered_apart(again):
            return tallied, copies
        tallied.question_repeats(again)
    tallied.question_blocks()
    book.account.note(again, say("a tree number is used twice on its plot: counted as a second stem"))
    return tallied, copies


def in_order_of_size(visits: Visits, held_out: Key, dbh: np.ndarray) -> Visits:
    """Within a cluster, order the visits by their trees, so that no result hangs on how its plots were numbered."""
    if held_out.columns == visits.plot.columns or not visits.plot:
        return visits
    visit = visits.codes
    placed = visit >= 0
    ranks = pd.factorize(dbh, sort=True)[0] + 1
    size = np.bincount(visit[placed], ranks[placed], visits.count)
    order = np.lexsort((size, tally(visit, visits.count), held_out.codes[visits.first_rows]))
    labels = categorical(per_row(np.argsort(order), visit, -1), visits.key.labels.categories[order])
    return replace(visits, key=Key(visits.key.columns, labels), first_rows=visits.first_rows[order])
