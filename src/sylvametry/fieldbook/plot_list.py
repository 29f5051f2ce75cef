"""A tree list's plots as a table of their own, with those that only the user's table of plots has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..settings.tables import Reading, TreeReading
from ..tables.cells import Column
from ..tables.table import Source
from ..text import DataError, listed, say
from .blanks import fill_within_plots
from .book import Fieldbook, open_fieldbook
from .keys import Key, first_rows, per_row, repeated, values_per_key
from .plots import find_plots, listed_plots
from .stand_columns import plot_values, value_codes
from .tree_numbers import TreeNumbers
from .trees import TreeList
from .vocabulary import roles

PARTS = ("point", "subplot")
OF_THE_DESIGN = ("stratum", "cluster", "plot_area")  # Where both tables have one of these, they must agree.
NEVER_OF_PLOTS = ("species", "remarks")  # These describe trees, even where all of a plot's are alike.


@dataclass(frozen=True, kw_only=True)
class PlotList:
    """The user's table of plots."""

    book: Fieldbook
    key: dict[str, str]  # each column of the tree list that names the plot, and its column here
    of_trees: np.ndarray  # each tree's row here; -1 for a tree on no plot

    @classmethod
    def match(cls, source: Source, trees: Fieldbook, settings: TreeReading) -> "PlotList":
        given = settings.plot or settings.group
        plot = find_plots(trees, given, "plot" if settings.plot else "group", TreeNumbers.find(trees, settings.tree))
        if not plot:
            raise DataError(say("{@plots} needs a column of plots in the tree list. Name it with {@plot}."))
        reading = Reading(decimal=settings.decimal, dates=settings.dates)
        book = open_fieldbook(source, reading, ["plot", *plot.columns], unwanted=("dbh", "girth"))
        key = _unique_key(book, trees, {name: _counterpart(book, trees, name) for name in plot.columns}, plot)
        listed_key = Key.of(book, list(key.values()))
        tree_key = Key.of(trees, list(key))
        places = listed_key.labels.categories.get_indexer(tree_key.labels.categories)
        if (places < 0).any():
            rows = first_rows(tree_key.codes)[places < 0]
            message = "{count:,} plots have trees, but are not in the table of {@plots}: {names}. It has {found}."
            names = listed_plots(trees, list(key), np.sort(rows))
            found = listed_plots(book, list(key.values()), np.arange(len(book)))
            raise DataError(say(message, count=len(rows), names=names, found=found))
        matched = cls(book=book, key=key, of_trees=per_row(first_rows(listed_key.codes)[places], tree_key.codes, -1))
        matched._check_agreement(trees)
        return matched

    def lend_columns(self, trees: Fieldbook, settings: TreeReading) -> None:
        """Let the tree list be read with what this table says of its plots, such as their areas."""
        named = [self.book.match(str(name)) for name in (settings.plot_area, settings.baf, settings.expansion) if name]
        for name in self.book.columns:
            is_wanted = name in named or self.book.role(name) in [*roles("of_stands"), "expansion"]
            if is_wanted and _counterpart_if_any(trees, self.book, name) is None:
                trees.columns[name] = self.book[name].taken_or_blank(self.of_trees)
                trees.units[name] = self.book.units[name]

    def _check_agreement(self, trees: Fieldbook) -> None:
        for name in trees.with_role(*OF_THE_DESIGN):
            other = _counterpart_if_any(self.book, trees, name)
            if other is None or trees.units[name] != self.book.units[other]:
                continue
            own = trees[name].labels
            theirs = self.book[other].labels
            expected = per_row(theirs.codes, self.of_trees, -1)
            found = per_row(theirs.categories.get_indexer(own.categories), own.codes, -1)
            if (differs := (own.codes >= 0) & (expected >= 0) & (found != expected)).any():
                message = "In row {rows}, {name!r} is not what the table of {@plots} has for that plot."
                raise DataError(say(message, rows=trees.account.row_numbers(differs), name=name))


def _counterpart_if_any(book: Fieldbook, other: Fieldbook, name: str) -> str | None:
    """The column of `book` that says what the `other` table's does."""
    role = other.role(name)
    alike = roles("plots") if role in roles("plots") else [] if role in (None, "region") else [role]
    return book.match(name) or next(iter(book.with_role(*alike)), None)


def _counterpart(book: Fieldbook, trees: Fieldbook, name: str) -> str:
    if (found := _counterpart_if_any(book, trees, name)) is None:
        message = "The table of {@plots} needs the column {name!r}, which names the trees' plots; found {found}."
        raise DataError(say(message, name=name, found=listed(book.columns, 40)))
    return found


def _unique_key(book: Fieldbook, trees: Fieldbook, key: dict[str, str], plot: Key) -> dict[str, str]:
    """The key, with any visits, parts or larger units that it takes to give each row of the table its own."""

    def repeats(columns: dict[str, str]) -> np.ndarray:
        return repeated(Key.of(book, list(columns.values())).codes)

    if (unnamed := Key.of(book, list(key.values())).codes < 0).any():
        raise DataError(
            say("In the table of {@plots}, row {rows} has no plot.", rows=book.account.row_numbers(unnamed))
        )
    for name in trees.with_role(*roles("larger_than_plots"), *PARTS, *roles("times")):
        other = _counterpart_if_any(book, trees, name)
        if other and name not in key and other not in key.values():
            wider = {name: other, **key}
            if repeats(wider).sum() < repeats(key).sum():
                fill_within_plots(trees, name, plot.codes)
                key = wider
    if (again := repeats(key)).any():
        message = "The table of {@plots} has plot {names} more than once, in row {rows}."
        names = listed_plots(book, list(key.values()), np.flatnonzero(again))
        raise DataError(say(message, names=names, rows=book.account.row_numbers(again)))
    return key


@dataclass(frozen=True, kw_only=True)
class TreePlots:
    """A row for each visit in a tree list, in the order of their codes, and then one for each plot with no trees."""

    book: Fieldbook
    visits: int  # the rows that come from the tree list
    of_tree_list: list[str]  # the tree list's columns that describe plots
    of_list: list[str]  # the columns that come from the user's table of plots

    @property
    def is_unlisted(self) -> np.ndarray:
        """The plots that are not in the tree list."""
        return np.arange(len(self.book)) >= self.visits

    @classmethod
    def of(cls, trees: TreeList, listing: PlotList | None, settings: Reading) -> "TreePlots":
        first = trees.visits.first_rows
        bare = _without_trees(trees, listing) if listing else np.zeros(0, int)
        no_rows = np.full(len(bare), -1)
        columns = {
            name: trees.book[name].taken_or_blank(np.append(rows, no_rows)) for name, rows in _of_plots(trees).items()
        }
        units = {name: trees.book.units[name] for name in columns}
        lines = trees.book.table.lines[first]
        of_tree_list = list(columns)
        of_list = []
        if listing:
            rows = np.append(listing.of_trees[first], bare)
            lines = listing.book.table.lines[rows]
            for name, (column, unit) in _listed_columns(listing, trees, rows, columns).items():
                columns[name] = column
                units[name] = unit
                of_list.append(name)
        book = Fieldbook(trees.book.table.with_columns(columns, lines), Reading(dates=settings.dates))
        book.units |= units
        book.convention = trees.book.convention
        book.account.remarks.clear()
        return cls(book=book, visits=len(first), of_tree_list=of_tree_list, of_list=of_list)


def _without_trees(trees: TreeList, listing: PlotList) -> np.ndarray:
    """The rows of the table of plots that no tree is on."""
    finer = [name for name in listing.key if trees.book.role(name) in PARTS and name not in trees.visits.key.columns]
    if finer:
        message = (
            "The table of {@plots} has a row for each {name!r}, but the trees are summed over those. Give one row to "
            "each plot or, if each is a plot of its own, pass {@plot:{both}}."
        )
        raise DataError(say(message, name=finer[0], both=",".join([*trees.visits.plot.columns, finer[0]])))
    has_trees = np.zeros(len(listing.book), bool)
    has_trees[listing.of_trees[listing.of_trees >= 0]] = True
    return np.flatnonzero(~has_trees)


def _of_plots(trees: TreeList) -> dict[str, np.ndarray]:
    """The columns that describe plots, each with the row that holds every visit's value, or -1."""
    book = trees.book
    visits = trees.visits
    own = [trees.columns.dbh, trees.columns.height, trees.columns.species, trees.columns.status, *trees.factor_columns]
    found: dict[str, np.ndarray | None] = {}
    for name in book.columns:
        role = book.role(name)
        if name in visits.key.columns or role in roles("times"):
            found[name] = visits.first_rows
        elif name not in own and role not in [*roles("of_trees"), *NEVER_OF_PLOTS]:
            may_vary = role in roles("of_stands")
            if may_vary or values_per_key(visits.codes, value_codes(book, name)).max(initial=0) <= 1:
                found[name] = plot_values(book, name, visits)
    return {name: rows for name, rows in found.items() if rows is not None}


def _listed_columns(
    listing: PlotList, trees: TreeList, rows: np.ndarray, of_trees: dict[str, Column]
) -> dict[str, tuple[Column, str | None]]:
    """Each column of the table of plots and its unit, under the tree list's name for it where that has one."""
    book = listing.book
    names = {own: name for name in of_trees if (own := _counterpart_if_any(book, trees.book, name))}
    names |= {own: name for name, own in listing.key.items()}
    columns = {}
    for own in book.columns:
        name = names.get(own, own)
        column = book[own].taken(rows)
        is_finer_in_trees = name in trees.visits.key.columns and name not in listing.key
        is_blank = not (pd.notna(column.labels[: trees.visits.count])).any() and name in of_trees
        if not (is_finer_in_trees or is_blank):
            columns[name] = (column, book.units[own] or trees.book.units.get(name))
    return columns
