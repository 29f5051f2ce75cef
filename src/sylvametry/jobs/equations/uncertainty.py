"""How far a fitted stem equation may be off: in its coefficients, in one stand, and in one tree."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...saved import Saved, require
from .forms import Effect, Layout

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, kw_only=True)
class Basis(Saved, tag="StemBasis"):
    """The columns of a regression in logarithms: the sizes, the same again by species, and then further inputs."""

    layout: Layout
    centres: np.ndarray  # of the logarithms of the diameter and of any height
    level_of_species: np.ndarray  # each one's place among the levels; the last is for all that have none of their own
    slopes_of_species: np.ndarray  # the same among the slopes; -1 for one with too few trees
    effects: list[Effect]

    @property
    def common(self) -> int:
        """The columns that all species share: a constant, and the sizes."""
        return 1 + len(self.centres)

    @property
    def widths(self) -> list[int]:
        """Of the blocks of columns: the common ones, the levels, each size's slopes, and each further input's."""
        levels = int(self.level_of_species.max()) + 1 if self.layout.species else 0
        slopes = [int(self.slopes_of_species.max()) + 1] * len(self.centres)
        return [self.common, levels, *slopes, *(each.classes or 1 for each in self.effects)]

    def sizes(self, X: np.ndarray) -> np.ndarray:
        return np.log(X[:, : len(self.centres)]) - self.centres

    def rehearse(self, X: np.ndarray) -> None:
        species = self.layout.species + 1
        require(len(self.level_of_species) == len(self.slopes_of_species) == species)
        require(len(self.centres) == self.layout.species_column)
        for effect in self.effects:
            effect.value(X)

    def matrix(self, X: np.ndarray) -> "csr_array":
        from scipy.sparse import csr_array

        species = self.layout.species_of(X)
        sizes = list(self.sizes(X).T)
        ones = np.ones(len(X))
        _, *starts, width = np.append(0, np.cumsum(self.widths))
        # Each entry has, for every row, a place within its block and a value. The place -1 is none.
        entries = [(self.level_of_species[species] if self.layout.species else -ones, ones)]
        entries += [(self.slopes_of_species[species], size) for size in sizes]
        for effect in self.effects:
            x = X[:, effect.column]
            if effect.classes:
                entries.append((np.nan_to_num(x, nan=-1), ones))
            else:
                entries.append((np.zeros(len(X)), np.nan_to_num(effect.term(x))))
        columns = [place * ones for place in range(self.common)]
        values = [ones, *sizes]
        for start, (place, value) in zip(starts, entries, strict=True):
            columns.append(np.where(place < 0, 0, start + place))
            values.append(np.where(place < 0, 0, value))
        row_starts = len(columns) * np.arange(len(X) + 1)
        parts = np.column_stack(values).ravel(), np.column_stack(columns).ravel().astype(int), row_starts
        return csr_array(parts, shape=(len(X), width))


@dataclass(frozen=True, kw_only=True)
class Uncertainty(Saved, tag="StemUncertainty"):
    """All are relative to the prediction."""

    basis: Basis
    covariance: np.ndarray  # of the basis's coefficients
    freedom: float  # the degrees of freedom on which that rests
    stand_deviation: float  # which the trees of a stand share
    tree_deviation: float

    def __post_init__(self) -> None:
        require(self.covariance.shape == (sum(self.basis.widths),) * 2)
