"""The plots and the trees behind the estimates, as they are saved."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...fieldbook.account import both_notes, note_column
from ...fieldbook.keys import categorical, per_row
from ...text import say
from ..common.plot_table import VOLUME, PlotTable, amount_column, plot_table
from ..common.rows import Rows
from ..equations.amounts import on_rows
from .cruise import Cruise
from .stand_table import column_of
from .tree_variables import TreeVariables
from .variables import SHARE, Variable


def tree_rows(trees: TreeVariables) -> Rows:
    """The user's rows, with what each adds to its plot. That is blank for a row that does not count."""
    book = trees.trees.book
    tally = trees.tally
    place = np.full(len(book), -1)
    place[tally.rows] = np.arange(len(tally.rows))
    labels = trees.classes.labels(tally.dbh)
    added: dict[str, Any] = dict(trees.filling.columns) if trees.filling else {}
    added |= _by_equations(trees)
    added["dbh_class"] = categorical(per_row(labels.codes, place, -1), list(labels.categories))
    added["trees_per_ha"] = per_row(tally.per_ha, place, np.nan)
    return Rows(book, added)


def plots_of_trees(trees: TreeVariables, variables: dict[str, Variable], dominant_rule: str) -> PlotTable:
    """What `height` writes, of the trees that reach the least diameter; then the plots that have no trees."""
    cruise = trees.cruise
    listing = trees.filling.trees if trees.filling else trees.trees
    listing = replace(listing, live=listing.live & ~trees.classes.is_thin(listing.dbh))
    amounts = _amounts(trees, variables.get("volume"))
    summed = plot_table(listing, trees.heights, amounts, dominant_rule)
    order = np.argsort(listing.visits.first_rows)
    rows = np.append(order, np.arange(len(order), len(cruise.plots)))
    table = _with_listed(cruise, summed.table, rows, [f"{name}_ha" for name in amounts])
    for variable in variables.values():
        if variable.of_trees is not None and variable.is_amount and column_of(variable) not in table:
            table[column_of(variable)] = variable.of_plots[rows]
    return replace(summed, table=_with_reasons(cruise, table, rows))


def _by_equations(trees: TreeVariables) -> dict[str, np.ndarray]:
    return {amount_column(name, each.unit): on_rows(each) for name, each in trees.amounts.items()}


def _amounts(trees: TreeVariables, volume: Variable | None) -> dict[str, np.ndarray]:
    """Of every row, on plots and visits outside the inventory too."""
    measured = {VOLUME: volume.of_rows} if volume and volume.of_rows is not None and volume.unit == "m3" else {}
    return measured | _by_equations(trees)


def _with_listed(cruise: Cruise, table: pd.DataFrame, rows: np.ndarray, sums: list[str]) -> pd.DataFrame:
    """With the columns and the plots that only the table of plots has. `rows` gives the order of all plots."""
    assert cruise.tree_plots is not None
    known = cruise.plots.as_values().iloc[rows].reset_index(drop=True)
    place = table.columns.get_loc("trees_tallied")
    for name in reversed([name for name in cruise.tree_plots.of_list if name not in table]):
        table.insert(place, name, known[name])
    bare = cruise.tree_plots.is_unlisted
    if not bare.any():
        return table
    added = known.loc[bare, [name for name in known if name in table]]
    for name in ("trees_tallied", "heights_measured"):
        added[name] = 0
    for name in ("stems_ha", "basal_area_m2_ha", *sums):
        if name in table:
            added[name] = np.where(cruise.is_unmeasured[bare], np.nan, 0.0)
    return pd.concat([table, added], ignore_index=True)


def _with_reasons(cruise: Cruise, table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """A note on each plot that is not in the totals, unless it has its reason already."""
    own = table["note"].fillna("").to_numpy(object) if "note" in table else np.full(len(table), "", object)
    reasons = {say("excluded: not the visit that is totalled"): ~cruise.occasion.rows[rows]}
    reasons |= {
        say("blank: {reason}", reason=why): which[rows] & (own == "") for why, which in cruise.unmeasured.items()
    }
    added = np.asarray(note_column(reasons, len(table)), object)
    if not (added != "").any():
        return table
    notes = pd.Series(list(map(both_notes, own, added)), table.index, object)
    return table.drop(columns="note", errors="ignore").assign(note=notes)


def plot_rows(cruise: Cruise, variables: dict[str, Variable]) -> Rows:
    """A table of plot values, with those per hectare that it lacks."""
    amounts = [each for each in variables.values() if each.is_amount and each.unit != SHARE]
    return Rows(
        cruise.book, {column_of(each): each.of_plots for each in amounts if column_of(each) not in cruise.book.columns}
    )
