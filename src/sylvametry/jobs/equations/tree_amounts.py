"""Each tree's amounts, for a table of plots in which what is unknown may stay blank."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...fieldbook.keys import tally
from ...fieldbook.stand_columns import plot_values
from ...fieldbook.trees import TreeList
from ...text import Text, say
from ..common.plot_table import amount_column
from ..common.settings import Equating
from .amounts import Amount, Equations, on_rows, unserved
from .sources import files_read


@dataclass(frozen=True, kw_only=True)
class TreeAmounts:
    """Each has a value for every row, under a name such as `volume_m3`."""

    by_equations: dict[str, np.ndarray]
    measured: dict[str, np.ndarray]
    warnings: list[Text]
    files: list[Path]

    @property
    def all(self) -> dict[str, np.ndarray]:
        return self.measured | self.by_equations


def tree_amounts(trees: TreeList, height: np.ndarray, settings: Equating) -> TreeAmounts:
    """`height` is in metres. A plot on which an equation cannot serve some live tree gets a note."""
    equations = Equations.read(trees, settings)
    volume = None if equations.gives("volume") else _volume_column(trees)
    counted = np.flatnonzero(trees.live & np.isfinite(trees.dbh))
    amounts = equations.applied(height, volume, counted).values()
    for remark in equations.remarks:
        trees.book.account.remark(remark)
    return TreeAmounts(
        by_equations={amount_column(each.quantity, each.unit): on_rows(each) for each in amounts},
        measured={} if volume is None else {amount_column("volume", "m3"): volume},
        warnings=[line for each in amounts for line in _name_gaps(trees, each.take(equations.places(counted)))],
        files=files_read(settings),
    )


def _volume_column(trees: TreeList) -> np.ndarray | None:
    """A column in m³, unless it has one value to a plot and so is the stand's."""
    book = trees.book
    name = next((name for name in book.with_role("volume") if book.units[name] == "m3"), None)
    if name is None or (trees.visits.key and plot_values(book, name, trees.visits) is not None):
        return None
    book.account.chose(say("tree volume"), name, "m3")
    return book.numbers(name)


def _name_gaps(trees: TreeList, amount: Amount) -> list[Text]:
    """Note the trees that were not served, and their plots; and give a warning that names their species."""

    def visits_with(which: np.ndarray) -> np.ndarray:
        return tally(trees.visits.codes, trees.visits.count, amount.stems.on_table(which)) > 0

    name = amount.quantity
    amount.stems.note(amount.served < 0, say("no {name} equation for the species", name=name))
    trees.gaps.caution(visits_with(amount.served < 0), say("no {name}: a species has no equation", name=name))
    without_height = amount.needs("H") & np.isnan(amount.stems.height)
    trees.gaps.caution(visits_with(without_height), say("no {name}: a tree has no height", name=name))
    message = "{fault}, so {plots:,} of {all:,} plots have no {name}. {remedy}"
    return [
        say(message, fault=fault, plots=int(visits_with(which).sum()), all=trees.visits.count, name=name, remedy=remedy)
        for which, fault, remedy in unserved(amount)
    ]
