"""Which rows are one plot, and which plots share their errors."""

import re

import numpy as np
import pandas as pd

from ..settings.declaration import Names
from ..text import DataError, listed, say
from .blanks import fill_plots, fill_within_plots
from .book import Fieldbook
from .keys import (
    Key,
    categorical,
    combined,
    first_rows,
    in_blocks,
    per_row,
    repeated,
    run_starts,
    share_split,
    tally,
    values_per_key,
)
from .tree_numbers import TreeNumbers
from .vocabulary import roles

WIDESPREAD = 0.3  # of the plots. What splits fewer may be slips, or plots that straddle a boundary.
SLIP, SMALLEST_PLOT = 2, 8  # So few rows are a slip, in a table whose plots typically have so many.
FEWEST_CLUSTERS = 3  # that can be cut into folds
MINGLED = 1.5  # stretches of rows to each value, on average
PLOTS_NAMED = 8
_BEFORE_NUMBER = re.compile(r"(?<=\D) (?=\d)")


def find_plots(book: Fieldbook, given: Names, setting: str, trees: TreeNumbers | None = None) -> Key:
    """The plots. Numbers that restart within a larger unit get that unit put before them.

    `trees` is given for a tree list, and is None for a table with a row to each plot or visit.
    """
    names = book.named(given, setting) if given else book.with_role(*roles("plots"))[:1]
    larger = book.with_role(*roles("larger_than_plots"), *([] if trees is None else ["slope_position"]))
    return nested(book, names, larger, bool(given), trees)


def nested(book: Fieldbook, names: list[str], larger: list[str], given: bool, trees: TreeNumbers | None = None) -> Key:
    """The key of some columns, under those of the `larger` units that its values restart within."""
    if not names:
        return Key.of(book, [])
    _join_spellings(book, names[-1])
    fill_plots(book, names[-1], trees is not None, trees.numbers if trees else None)
    for outer in names[:-1]:
        fill_within_plots(book, outer, book[names[-1]].labels.codes)
    key = Key.of(book, names)
    # To name a column that would have been found anyway is to say that it is enough.
    insisted = given and (len(names) > 1 or book.role(names[-1]) in roles("identifiers"))
    for outer in [name for name in larger if name not in names]:
        fill_within_plots(book, outer, key.codes)
        share = share_split(key.codes, book[outer].labels.codes)
        if not share:
            continue
        settled = insisted or (given and share <= WIDESPREAD)
        if not _changes_over_time(book, key, outer) and _restarts(book, key, outer, share, settled, trees):
            remark_on_restart(book, key, outer)
            key = _without_strays(book, Key.of(book, [outer, *key.columns]), key, trees is not None)
        elif book.role(outer) != "slope_position":
            message = "Some values of {key} stand under several of {outer!r}, and each is kept as one."
            book.account.remark(say(message, key=" + ".join(key.columns), outer=outer))
    return key


def remark_on_restart(book: Fieldbook, key: Key, outer: str) -> None:
    message = "Values of {key} restart within each {outer!r}, so the two are used together."
    book.account.remark(say(message, key=" + ".join(key.columns), outer=outer))


def _join_spellings(book: Fieldbook, name: str) -> None:
    """`P 1` and `P1` are one plot."""
    labels = book[name].labels
    if " " not in "".join(labels.categories):
        return
    joined, distinct = pd.factorize(np.array([_BEFORE_NUMBER.sub("", text) for text in labels.categories], object))
    if len(distinct) < len(joined):
        codes = per_row(joined, labels.codes, -1)
        book.fill(name, np.where(codes < 0, np.arange(len(book)), per_row(first_rows(codes), codes, 0)))


def _changes_over_time(book: Fieldbook, key: Key, outer: str) -> bool:
    """Whether plots moved to another unit between visits, as to an older age class.

    Numbers that restart would meet within one year, if most years saw several units.
    """
    unit = book[outer].labels.codes
    for name in book.with_role("year", "visit"):
        time = book[name].labels.codes
        if share_split(time, unit) > 0.5 and not share_split(combined(time, key.codes), unit):
            return True
    return False


def _restarts(book: Fieldbook, key: Key, outer: str, share: float, settled: bool, trees: TreeNumbers | None) -> bool:
    """Whether one value of `key` under two values of `outer` is two plots."""
    if trees is None:
        return not settled
    plot = key.codes
    unit = book[outer].labels.codes
    split = per_row(values_per_key(plot, unit) > 1, plot, False)
    advice = {"one": ",".join(key.columns), "both": ",".join([outer, *key.columns]), "outer": outer}
    if book.role(outer) == "transect" and (settled or in_blocks(plot)):
        if settled:
            return False
        message = (
            "Plots have trees under several values of {outer!r}. Pass {@plot:{one}} if those are parts of one plot, "
            "or {@plot:{both}} if each is a plot."
        )
        raise DataError(say(message, **advice))
    if trees and trees.restart_under(plot, unit, split):
        return True
    # Trees that are numbered afresh on each plot, but straight through `outer`, are on one plot.
    if settled or (trees and repeated(trees.codes).mean() > 0.5):
        return False
    part = combined(unit, plot)
    if share > WIDESPREAD and _are_mingled(plot, part, trees):
        message = (
            "Within each plot, {outer!r} changes from tree to tree. Pass {@plot:{one}} if it describes the trees, "
            "or {@plot:{both}} if each of its values has plots of its own."
        )
        raise DataError(say(message, **advice))
    if share > WIDESPREAD:
        return True
    if book.role(outer) == "slope_position":  # These are judged by eye.
        return False
    sizes = per_row(tally(part, 0), part, 0)
    odd = split & (2 * sizes < per_row(tally(plot, 0), plot, 0))
    if odd.any() and (sizes[odd] <= SLIP).all() and np.median(tally(plot, 0)) >= SMALLEST_PLOT:
        message = (
            "In row {rows}, {outer!r} is not what the rest of the plot has. Pass {@plot:{one}} if that is a slip, "
            "or {@plot:{both}} if those rows are plots of their own."
        )
        raise DataError(say(message, rows=book.account.row_numbers(odd), **advice))
    return True


def _are_mingled(plot: np.ndarray, part: np.ndarray, trees: TreeNumbers) -> bool:
    """Whether each plot's trees come together, in the order of their numbers, while its parts take turns."""
    order = np.arange(len(plot)) if trees.numbers is None else np.argsort(trees.numbers, kind="stable")
    return in_blocks(plot[order]) and bool(run_starts(part[order]).sum() > MINGLED * (part.max() + 1))


def _without_strays(book: Fieldbook, key: Key, inner: Key, of_trees: bool) -> Key:
    """A tree or two with no stand, on a plot number that several stands have, is on no known plot."""
    unplaced = book[key.columns[0]].labels.codes < 0
    stray = unplaced & (per_row(tally(inner.codes, inner.count, unplaced), inner.codes, 0) <= SLIP)
    if not (of_trees and stray.any()):
        return key
    labels = categorical(np.where(stray, -1, key.codes), key.labels.categories)
    return Key(key.columns, labels.remove_unused_categories())


def find_stands(book: Fieldbook, trees: TreeNumbers | None = None) -> Key:
    """The smallest unit above the plot, for a table that names no plots."""
    names = book.with_role(*roles("stands"))
    return nested(book, names[:1], names[1:], False, trees)


def held_out_unit(book: Fieldbook, given: Names, smallest: Key) -> Key:
    """The largest unit that shares errors: the one that the user named, else the cluster, else `smallest`."""
    if given:
        names = book.named(given, "group")
        return smallest if set(names) == set(smallest.columns) else nested(book, names, [], True)
    clusters = book.with_role("cluster")[:1]
    if not clusters or clusters == smallest.columns[-1:]:
        return smallest
    if smallest:
        fill_within_plots(book, clusters[0], smallest.codes)
    outer = [name for name in smallest.columns[:-1] if book.role(name) in roles("stands")]
    return clusters_of(book, Key.of(book, [*outer, *clusters]), smallest)


def clusters_of(book: Fieldbook, cluster: Key, plot: Key) -> Key:
    """The clusters, if they hold whole plots and are enough to hold out. A plot in none is its own."""
    if share_split(plot.codes, cluster.codes) > 0:
        return plot
    labels = cluster.labels
    if (alone := (cluster.codes < 0) & (plot.codes >= 0)).any():
        codes = combined(np.where(alone, cluster.count + plot.codes, cluster.codes))
        labels = categorical(codes, [str(code) for code in range(codes.max() + 1)])
    if len(labels.categories) < FEWEST_CLUSTERS <= plot.count:
        message = "There are too few values of {name!r} to hold each out, so the scores hold for these only."
        book.account.remark(say(message, name=cluster.columns[-1]))
        return plot
    return Key(cluster.columns, labels)


def plot_names(book: Fieldbook, columns: list[str], rows: np.ndarray) -> list[str]:
    """The plots or visits of some rows, as the user typed them."""
    return [" / ".join(book[name].cell(row) for name in columns) for row in rows]


def listed_plots(book: Fieldbook, columns: list[str], rows: np.ndarray) -> str:
    """The first few of them, for a message."""
    return listed(plot_names(book, columns, rows[: PLOTS_NAMED + 1]), PLOTS_NAMED)
