"""Each tree's volume: from the user's table of equations, or from a column of the tree list."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...fieldbook.book import open_fieldbook
from ...fieldbook.keys import per_row, tally
from ...fieldbook.stand_columns import plot_values
from ...fieldbook.trees import TreeList
from ...mensuration.plots import stem_volume
from ...tables.table import Source
from ...text import DataError, Setting, Text, listed, say

MOST_SPECIES_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class TreeVolumes:
    values: np.ndarray | None  # m³ for each row; None where nothing gives volumes
    warnings: list[Text] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class VolumeEquations:
    """The user's table, and the a, b and c that it gives each row of a tree list; NaN where it gives none."""

    table: pd.DataFrame  # species, a, b and c. The species is empty in the row that serves all the others.
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray

    @classmethod
    def read(cls, source: Source, trees: TreeList, setting: str) -> "VolumeEquations":
        """An equation with a blank species, or `*`, serves all the others."""
        species = trees.columns.species
        book = open_fieldbook(source, wanted=["species", "a", "b", "c"])
        table = pd.DataFrame({name: book.numbers(book.column(name, setting)) for name in "abc"})
        if not (np.isfinite(table.to_numpy()).all() and (table.a > 0).all()):
            message = "{setting}: every row needs numbers a, b and c, with a above zero."
            raise DataError(say(message, setting=Setting(setting)))
        name = book.find(None, setting, "species") or (species and book.match(species))
        served = pd.Index(np.asarray(book[name].labels.astype(object)) if name else [None] * len(table)).fillna("")
        if served.has_duplicates:
            message = "{setting}: {names} is listed more than once."
            raise DataError(say(message, setting=Setting(setting), names=listed(served[served.duplicated()])))
        place = np.full(len(trees.dbh), served.get_indexer([""])[0])
        if species:
            labels = trees.book[species].labels
            own = np.append(served.get_indexer(labels.categories), -1)[labels.codes]
            place = np.where(own >= 0, own, place)
        a, b, c = (per_row(table[name].to_numpy(), place, np.nan) for name in "abc")
        table.insert(0, "species", [book[name].cell(row) if name and label else "" for row, label in enumerate(served)])
        return cls(table=table, a=a, b=b, c=c)

    def volumes(self, dbh: np.ndarray, height: np.ndarray) -> np.ndarray:
        return stem_volume(dbh, height, self.a, self.b, self.c)


def tree_volumes(trees: TreeList, height: np.ndarray, equations: Source | None) -> TreeVolumes:
    """`height` is in metres. A plot on which an equation cannot serve some live tree gets a note."""
    if equations is None:
        return TreeVolumes(values=_volume_column(trees))
    read = VolumeEquations.read(equations, trees, "volume_equations")
    volume = read.volumes(trees.dbh, height)
    lacking = trees.live & np.isfinite(trees.dbh) & np.isnan(volume)
    warnings = _name_missing_equations(trees, lacking & np.isnan(read.a))
    trees.gaps.caution(_visits_with(trees, lacking & np.isfinite(read.a)), say("no volume: a tree has no height"))
    return TreeVolumes(values=volume, warnings=warnings)


def _volume_column(trees: TreeList) -> np.ndarray | None:
    """A column in m³, unless it has one value to a plot and so is the stand's."""
    book = trees.book
    name = next((name for name in book.with_role("volume") if book.units[name] == "m3"), None)
    if name is None or (trees.visits.key and plot_values(book, name, trees.visits) is not None):
        return None
    book.account.chose(say("tree volume"), name, "m3")
    return book.numbers(name)


def _name_missing_equations(trees: TreeList, lacking: np.ndarray) -> list[Text]:
    """Note the trees that no equation served, and their plots; and give a warning that names their species."""
    if not lacking.any():
        return []
    visits = _visits_with(trees, lacking)
    trees.book.account.note(lacking, say("no volume equation for the species"))
    trees.gaps.caution(visits, say("no volume: a species has no equation"))
    message = (
        "There is no volume equation for {names}, so {plots:,} of {all:,} plots have no volume. Add a row for each to "
        "the table of {@volume_equations}, or one whose species is * for all others."
    )
    return [say(message, names=species_names(trees, lacking), plots=int(visits.sum()), all=len(visits))]


def species_names(trees: TreeList, rows: np.ndarray) -> str:
    """The commonest first."""
    if trees.columns.species is None:
        return say("trees with no species")
    species = trees.book[trees.columns.species]
    spelled = species.spellings()
    commonest = pd.Series(species.labels.codes[rows]).value_counts().index
    names = listed([spelled[code] for code in commonest if code >= 0], MOST_SPECIES_NAMED)
    if -1 not in commonest:
        return names
    return say("{names} and trees with no species", names=names) if names else say("trees with no species")


def _visits_with(trees: TreeList, rows: np.ndarray) -> np.ndarray:
    return tally(trees.visits.codes, trees.visits.count, rows) > 0
