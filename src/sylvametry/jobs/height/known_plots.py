"""What a height model remembers of the plots that it was fitted to."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ...saved import KEY, Saved, require
from .curves import Curve
from .effects import CALIBRATION_PARTS, Calibration, cells_of
from .prediction import as_used, predict_heights
from .trees import COUNT, RANGE, TOP, Trees


@dataclass(frozen=True, kw_only=True)
class KnownPlots(Saved, tag="KnownPlots"):
    """Their statistics and their calibration."""

    labels: list[str]
    stands: np.ndarray
    span: int
    cells: np.ndarray  # visit · span + species + 1, ascending; each visit has a cell for any other species
    calibration: np.ndarray = field(metadata={KEY: "state"})  # of the cells: a `Calibration`'s parts, one to a row

    def __post_init__(self) -> None:
        require(len(self.labels) == len(self.stands))
        require(self.calibration.shape == (CALIBRATION_PARTS, len(self.cells)))

    @classmethod
    def remember(cls, labels: list[str], curves: list[Curve], trees: Trees, species: int) -> "KnownPlots":
        of_any_other_species = Trees.probes(np.full(trees.visits, -1), np.arange(trees.visits), trees.stands)
        probed = trees.followed_by(of_any_other_species)
        cells = cells_of(probed.visit, probed.species, probed.visits)
        by_cell = Calibration.unknown(len(cells.visit))
        by_cell.put(cells.of_tree, predict_heights(curves, probed).calibration)
        stands = as_used(curves, trees).copy()
        stands[:, TOP] = trees.measured_top()
        span = species + 1
        is_named = cells.visit < len(labels)
        return cls(
            labels=labels,
            stands=stands[: len(labels)],
            span=span,
            cells=(cells.visit * span + cells.species + 1)[is_named],
            calibration=np.array(by_cell.take(is_named).parts),
        )

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.labels, dtype=object)

    def recognise(self, labels: pd.Index, trees: Trees, fewest_trees: int) -> np.ndarray:
        """Each visit's place among the known plots, or -1. `labels` name the first visits of `trees`.

        Another survey may use the same plot numbers. So a plot is recalled only if it has too few trees
        to stand alone, or has the very same diameters and no heights.
        """
        place = self.index.get_indexer(labels)
        own = trees.stands[: len(labels)]
        kept = self.stands[place]
        has_heights = trees.has_heights()[: len(labels)]
        is_whole = (own[:, COUNT] >= kept[:, COUNT]) & has_heights
        is_too_few = (own[:, COUNT] < fewest_trees) & ~is_whole
        of_diameters = slice(COUNT, RANGE + 1)
        is_the_same = np.isclose(own[:, of_diameters], kept[:, of_diameters], rtol=1e-9).all(axis=1) & ~has_heights
        places = np.full(trees.visits, -1)
        places[: len(labels)] = np.where(is_too_few | is_the_same, place, -1)
        return places

    def recall(self, place: np.ndarray, species: np.ndarray) -> Calibration:
        """For trees of these species, on the known plots at these places."""
        wanted = place * self.span + species + 1
        own = np.searchsorted(self.cells, wanted).clip(max=len(self.cells) - 1)
        any_other = np.searchsorted(self.cells, place * self.span)
        return Calibration.from_array(self.calibration).take(np.where(self.cells[own] == wanted, own, any_other))
