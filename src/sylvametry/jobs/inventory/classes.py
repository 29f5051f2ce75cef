"""What the estimates are split by: classes of trees, such as species, and parts of the area, such as strata."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...tables import limits
from ...tables.table import no_column
from ...tables.words import key, split_names
from ...text import DataError, Setting, say
from .cruise import Cruise
from .settings import InventorySettings
from .tally import DiameterClasses, Tally

ALL = "all"
BLANK = "(blank)"
MOST_SPLITS = 4  # Every combination of them gets its rows, and there are 16 of four.
MOST_CLASSES = 5000  # as many as the richest forest has species


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str  # of its column in the estimates
    labels: list[str]
    codes: np.ndarray  # of each tree that counts, or else of each plot
    is_of_trees: bool


def choose_splits(cruise: Cruise, tally: Tally | None, strata: Key | None, settings: InventorySettings) -> list[Split]:
    if settings.by is None:
        return [stratum_split(cruise, strata)] if strata else []
    names = [] if cruise.book.is_none(settings.by) else list(dict.fromkeys(split_names(settings.by)))
    limits.within(len(names), MOST_SPLITS, say("names in {@by}"))
    splits = [_split(cruise, tally, strata, name, settings) for name in names]
    return list({each.name: each for each in splits}.values())


def stratum_split(cruise: Cruise, strata: Key, name: str = "stratum") -> Split:
    return _of_column(cruise.plots, strata.columns[0], name, np.arange(len(cruise.plots)), is_of_trees=False)


def species_split(cruise: Cruise, tally: Tally) -> Split:
    """One blank class where the table names no species."""
    column = cruise.trees.columns.species if cruise.trees else None
    if column is None:
        return Split(name="species", labels=[BLANK], codes=np.zeros(len(tally.rows), int), is_of_trees=True)
    return _of_column(cruise.book, column, "species", tally.rows, is_of_trees=True)


def _split(cruise: Cruise, tally: Tally | None, strata: Key | None, name: str, settings: InventorySettings) -> Split:
    column = cruise.book.match(name) or cruise.plots.match(name)
    trees = cruise.trees
    if trees and tally and key(name) == key("dbh_class") and column is None:
        labels = DiameterClasses.of(trees, settings).labels(tally.dbh)
        return Split(name="dbh_class", labels=list(labels.categories), codes=labels.codes.astype(int), is_of_trees=True)
    if trees and tally and trees.columns.species and key(name) == "species":
        return species_split(cruise, tally)
    if strata and key(name) == "stratum" and column is None:
        return stratum_split(cruise, strata)
    if column is None:
        raise no_column(name, "by", {**cruise.book.columns, **cruise.plots.columns})
    if trees and column == trees.columns.dbh:
        raise DataError(say("To split the estimates by diameter, pass {advice}.", advice=Setting("by", "dbh_class")))
    if tally and not cruise.is_of_plots(column):
        return _of_column(cruise.book, column, column, tally.rows, is_of_trees=True)
    cruise.need_on_every_plot(column)
    return _of_column(cruise.plots, column, column, np.arange(len(cruise.plots)), is_of_trees=False)


def _of_column(book: Fieldbook, column: str, name: str, rows: np.ndarray, *, is_of_trees: bool) -> Split:
    """Numbers come in their own order, and blanks last."""
    cells = book[column]
    spellings = cells.spellings()
    limits.within(len(spellings), MOST_CLASSES, say("classes in {name!r}", name=column))
    numbers = pd.to_numeric(pd.Series(cells.labels.categories), errors="coerce")
    order = np.argsort(numbers.to_numpy(float), kind="stable")
    places = np.append(np.argsort(order), len(order))
    labels = [f"{text} ({column})" if text in (ALL, BLANK) else text for text in (spellings[code] for code in order)]
    return Split(name=name, labels=[*labels, BLANK], codes=places[cells.labels.codes[rows]], is_of_trees=is_of_trees)
