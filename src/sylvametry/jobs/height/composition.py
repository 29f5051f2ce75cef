"""What a plot's species and sizes say of each species' height there, before any height is measured.

It is one shift in level for each species on each plot, so a curve still rises with diameter. Measured heights then
correct it, as they do the rest of the curve, so it counts for less the more of them a plot has.
"""

from dataclasses import dataclass

import numpy as np

from ...learners.trees import TreeSum
from ...saved import Saved, require
from .effects import Cells
from .trees import SIZE, Trees

MOST_SPECIES = 12  # whose shares are told apart
# The columns of `Trees.mix`: three sizes, stems and basal area; then a share and a relative size for each species.
OF_THE_STAND = 5
MEAN_DBH = 0


def species_mix(
    dbh: np.ndarray, species: np.ndarray, visit: np.ndarray, visits: int, common: np.ndarray, count: np.ndarray | None
) -> np.ndarray:
    """For each visit, from its live trees. `count` is the trees that each row stands for."""
    count = np.ones(len(dbh)) if count is None else count
    kinds = len(common) + 1  # The last is for any other species, and for the unknown -1.
    kind_of = np.full(max(species.max(initial=0), common.max(initial=0)) + 2, kinds - 1)
    kind_of[common] = np.arange(len(common))
    cell = visit * kinds + kind_of[species]
    stems, sums, squares = (
        np.bincount(cell, count * dbh**power, visits * kinds).reshape(visits, kinds) for power in range(3)
    )
    thinnest = np.full(visits, np.inf)
    thickest = np.zeros(visits)
    np.minimum.at(thinnest, visit, dbh)
    np.maximum.at(thickest, visit, dbh)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = sums.sum(axis=1) / stems.sum(axis=1)
        shares = squares / squares.sum(axis=1)[:, None]
        relative = sums / stems / mean[:, None]
    of_the_stand = [mean, thinnest, thickest, stems.sum(axis=1), squares.sum(axis=1)]
    return np.nan_to_num(np.column_stack([*of_the_stand, shares[:, :-1], relative[:, :-1]]), posinf=0)


def cell_features(trees: Trees, cells: Cells, common: np.ndarray, columns: list[int]) -> np.ndarray:
    """For each cell: its stand's `columns` and mix; and which species it is, with its own share and size."""
    assert trees.mix is not None
    mix = trees.mix[cells.visit]
    shares, relative = np.split(mix[:, OF_THE_STAND:], 2, axis=1)
    is_own = cells.species[:, None] == common
    own_size = (relative * is_own).sum(axis=1)
    stands = np.nan_to_num(trees.stands[:, columns], nan=-1)[cells.visit]
    own = [(shares * is_own).sum(axis=1), own_size, own_size * mix[:, MEAN_DBH]]
    return np.column_stack([stands, mix[:, :OF_THE_STAND], shares, is_own, *own])


@dataclass(frozen=True, kw_only=True)
class Composition(Saved, tag="Composition"):
    common: np.ndarray  # the species of `Trees.mix`
    columns: list[int]  # of `Trees.stands`
    trees: TreeSum

    def __post_init__(self) -> None:
        require(self.common.ndim == 1 and self.columns[:1] == [SIZE])

    def levels(self, trees: Trees, cells: Cells) -> np.ndarray:
        """Each cell's shift in log height; none for trees that are not a plot's tally."""
        if trees.mix is None:
            return np.zeros(len(cells.visit))
        return self.trees.predict(cell_features(trees, cells, self.common, self.columns))
