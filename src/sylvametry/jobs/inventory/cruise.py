"""What was measured: a table of plots, and the trees on them if the table is a tree list."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, repeated, share_split
from ...fieldbook.occasions import Occasion, choose_occasion
from ...fieldbook.plot_list import PlotList, TreePlots
from ...fieldbook.plot_status import remarked_unmeasured, unmeasured_plots
from ...fieldbook.plots import find_plots, nested, plot_names
from ...fieldbook.trees import TreeList, read_trees
from ...fieldbook.vocabulary import roles
from ...settings.declaration import names_of, refuse_unless
from ...settings.tables import TreeReading, Visiting
from ...tables.units import is_per_area
from ...text import DataError, Text, listed, say
from ..common.plot_table import check_dominant_rule
from .settings import InventorySettings

OF_TREE_LISTS = [
    *(name for name in names_of(TreeReading) if name not in [*names_of(Visiting), "plot_area", "status"]),
    *("equations", "wood_density", "wood_densities", "biomass_expansion"),
    *("plots", "min_dbh", "class_width", "dominant_rule"),
]
US_AMOUNTS = ("ft3/ac", "ft2/ac", "ft3", "/ac", "bf", "mbf", "bf/ac", "mbf/ac")


@dataclass(frozen=True, kw_only=True)
class Cruise:
    """Each mask has a value for every row of `plots`."""

    book: Fieldbook  # the user's table
    plots: Fieldbook  # a row for each visit to a plot
    plot: Key
    occasion: Occasion  # the rows that are this inventory
    unmeasured: dict[Text, np.ndarray]  # by reason
    trees: TreeList | None = None  # whose visits are the first rows of `plots`
    tree_plots: TreePlots | None = None

    @cached_property
    def is_unmeasured(self) -> np.ndarray:
        return np.logical_or.reduce([np.zeros(len(self.plots), bool), *self.unmeasured.values()])

    @cached_property
    def measured(self) -> np.ndarray:
        """The plots of this inventory that have values."""
        return self.occasion.rows & ~self.is_unmeasured

    @property
    def is_in_inches(self) -> bool:
        if self.trees:
            return self.trees.columns.dbh_unit == "in"
        return any(unit in US_AMOUNTS for unit in self.book.units.values())

    def is_of_plots(self, column: str) -> bool:
        """Whether a column describes the plots. Of two by one name, the tree list's is meant."""
        if self.tree_plots is None or column not in self.book.table.columns:
            return column in self.plots.columns
        return column in self.tree_plots.of_tree_list

    def need_on_every_plot(self, column: str) -> None:
        """What only the tree list has would be known for just the plots with trees, and so biased."""
        tree_plots = self.tree_plots
        if tree_plots and column not in tree_plots.of_list and (tree_plots.is_unlisted & self.measured).any():
            message = "The plots with no trees have no {name!r}. Put that column in the table of {@plots}."
            raise DataError(say(message, name=column))

    def pass_on_account(self) -> None:
        """Let the account of the user's table say what was understood of its plots too."""
        own = self.plots.account
        if own is self.book.account:
            return
        for choice in own.choices:
            self.book.account.chose(choice.purpose, list(choice.columns), choice.unit)
        for remark in own.remarks:
            self.book.account.remark(remark)

    def names(self, which: np.ndarray, most: int = 8) -> str:
        """Some plots, as the user typed them; or their rows, where nothing names them."""
        rows = np.flatnonzero(which)[: most + 1]
        return listed(
            plot_names(self.plots, self.plot.columns, rows) if self.plot else self.plots.table.lines[rows], most
        )


def read_cruise(book: Fieldbook, settings: InventorySettings) -> Cruise:
    is_tree_list = _is_tree_list(book, settings)
    refuse_unless(is_tree_list, settings, OF_TREE_LISTS, say("a tree list, with a column of diameters ({@dbh})"))
    cruise = _from_trees(book, settings) if is_tree_list else _from_plots(book, settings)
    _question_leading_zeros(cruise)
    return cruise


def _question_leading_zeros(cruise: Cruise) -> None:
    """One plot that is typed as 03 and as 3 would count twice, each time with some of its trees."""
    names = cruise.plot.labels.categories
    bare = names.str.replace(r"(?<![\d.])0+(?=\d)", "", regex=True)
    if cruise.trees and bare.has_duplicates:
        message = "Plots {names} differ only by leading zeros. Write one plot in one way, or rename different ones."
        raise DataError(say(message, names=listed(names[bare.duplicated(keep=False)])))


def _is_tree_list(book: Fieldbook, settings: InventorySettings) -> bool:
    """A table of plots may have their mean diameter."""
    if settings.dbh or settings.girth:
        return True
    diameters = book.with_role("dbh", "girth")
    if not diameters or settings.plots is not None:
        return bool(diameters)
    names = book.named(settings.plot, "plot") or book.with_role(*roles("plots"))[:1]
    others = book.with_role(*roles("larger_than_plots"), *roles("times"))
    has_plot_values = any(is_per_area(book.units[name]) for name in book.with_role(*roles("amounts")))
    rows_are_trees = repeated(Key.of(book, [*others, *names]).codes).any() if names else not has_plot_values
    if rows_are_trees:
        return True
    message = "Each row is taken as a plot, and {name!r} as its mean. If the rows are trees, pass {@dbh:{name}}."
    book.account.remark(say(message, name=diameters[0]))
    return False


def _from_trees(book: Fieldbook, settings: InventorySettings) -> Cruise:
    listing = None if settings.plots is None else PlotList.match(settings.plots, book, settings)
    if listing:
        listing.lend_columns(book, settings)
    trees = read_trees(book, settings, for_curve=False)
    check_dominant_rule(trees, settings.dominant_rule)
    if trees.per_ha is None:
        message = (
            "Nothing says what area a tree stands for. Give {@plot_area}, {@baf} or {@expansion}; and name the plots "
            "with {@plot}, or pass {@plot:none} if the table is one plot."
        )
        raise DataError(say(message))
    _remark_on_subplots(trees)
    tree_plots = TreePlots.of(trees, listing, settings)
    plots = tree_plots.book
    plot = Key.of(plots, trees.visits.plot.columns)
    cruise = Cruise(
        book=book,
        plots=plots,
        plot=plot,
        occasion=Occasion.whole(len(plots)),
        unmeasured=_unmeasured(trees, tree_plots, settings),
        trees=trees,
        tree_plots=tree_plots,
    )
    return replace(cruise, occasion=_occasion_of_trees(cruise, trees, tree_plots, settings))


def _remark_on_subplots(trees: TreeList) -> None:
    book = trees.book
    if trees.plot_hectares is None:
        return
    for name in book.with_role("subplot", "point")[:1]:
        if name not in trees.visits.key.columns and share_split(trees.visits.codes, book[name].labels.codes):
            message = (
                "The area is taken to be that of a whole plot. If it is that of each {name!r}, pass {@plot:{both}}."
            )
            book.account.remark(say(message, name=name, both=",".join([*trees.visits.plot.columns, name])))


def _unmeasured(trees: TreeList, tree_plots: TreePlots, settings: InventorySettings) -> dict[Text, np.ndarray]:
    """The plots that the tree list cannot sum, and those that a status says were not measured."""
    count = len(tree_plots.book)
    blanked = {reason: np.pad(visits, (0, count - len(visits))) for reason, visits in trees.gaps.blanked.items()}
    has_trees = np.bincount(trees.visits.codes[trees.live & (trees.dbh > 0)], minlength=count) > 0
    stated = unmeasured_plots(tree_plots.book, None, settings.unmeasured, has_trees)
    return blanked | stated | remarked_unmeasured(tree_plots.book, ~has_trees)


def _occasion_of_trees(cruise: Cruise, trees: TreeList, tree_plots: TreePlots, settings: InventorySettings) -> Occasion:
    """If the table of plots does not say when, a plot that only it has was empty at every visit."""
    plots = cruise.plots
    visit = trees.visits.column
    is_dated = any(name == visit or plots.role(name) in roles("times") for name in tree_plots.of_list)
    dated = cruise.measured & (is_dated | ~tree_plots.is_unlisted)
    # The visits are settled, and each has one date.
    as_settled = replace(settings, visit=visit or settings.visit, visit_gap=0 if visit else None)
    occasion = choose_occasion(plots, cruise.plot, Key.of(plots, []), dated, as_settled)
    if tree_plots.of_list and not is_dated and occasion.missed.any():
        message = (
            "Plot {names} has trees at other visits only, so at this one it was either empty or not measured. Give "
            "the table of {@plots} a row for each visit that was made, with its year."
        )
        raise DataError(say(message, names=cruise.names(occasion.missed)))
    return occasion


def _from_plots(book: Fieldbook, settings: InventorySettings) -> Cruise:
    plot = find_plots(book, settings.plot, "plot")
    for part in book.with_role("point", "subplot")[:1]:
        if plot and not settings.plot and part not in plot.columns and repeated(plot.codes).any():
            plot = nested(book, [*plot.columns, part], [], True)
    book.account.chose(say("plot"), plot.columns)
    unmeasured = unmeasured_plots(book, settings.status, settings.unmeasured, None)
    values = np.array([book.numbers(name) for name in _value_columns(book, settings)])
    unmeasured |= remarked_unmeasured(book, ~np.nan_to_num(values).any(axis=0))
    cruise = Cruise(book=book, plots=book, plot=plot, occasion=Occasion.whole(len(book)), unmeasured=unmeasured)
    has_value = np.isfinite(values).any(axis=0)
    occasion = choose_occasion(book, plot, Key.of(book, plot.columns), cruise.measured & has_value, settings)
    again = repeated(np.where(occasion.rows, plot.codes, -1))
    if again.any() and not book.is_none(settings.visit):
        message = (
            "Plot {names} has several rows. Give each plot one, or name the column that tells them apart with {@plot} "
            "or {@visit}. If they are trees, name their diameters with {@dbh}."
        )
        raise DataError(say(message, names=cruise.names(again)))
    return replace(cruise, occasion=occasion)


def _value_columns(book: Fieldbook, settings: InventorySettings) -> list[str]:
    if names := plot_targets(book, settings):
        return names
    message = (
        "No column of diameters, and none of plot values such as volume; found {found}. Name the one with {@dbh}, or "
        "the other with {@target}."
    )
    raise DataError(say(message, found=listed(book.columns, 40)))


def plot_targets(book: Fieldbook, settings: InventorySettings) -> list[str]:
    """In a table of plots: the columns that the user named, or else the customary amounts."""
    if settings.target is None:
        return [name for role in ("stems", "basal_area", "volume", "biomass") for name in book.with_role(role)[:1]]
    return book.named(settings.target, "target")
