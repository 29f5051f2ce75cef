"""The rows of the estimates: every class of one or more splits, and the trees and plots that each holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from ...fieldbook.keys import combined, first_rows
from ...sampling.estimator import Domains, by_class
from .classes import ALL, Split
from .tally import Tally
from .variables import Variable


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """The classes of some of the splits. The others are `ALL`."""

    labels: pd.DataFrame  # a row for each class, and a column for every split
    domains: Domains
    tally: Tally | None
    of_trees: np.ndarray | None  # each tree's class
    splits_trees: bool

    def matrix(self, variable: Variable) -> csr_array:
        """Plots by classes. A plot's own variable cannot be split among its trees, and is by domain."""
        if not self.splits_trees or variable.of_trees is None:
            return by_class(np.nan_to_num(variable.of_plots), self.domains.of_plots)
        return self.summed(variable.of_trees)

    def summed(self, of_trees: np.ndarray) -> csr_array:
        cell, plots_and_classes = self._cells
        shape = (len(self.domains.of_plots), len(self.labels))
        return coo_array((np.bincount(cell, of_trees), plots_and_classes), shape=shape).tocsr()

    @cached_property
    def _cells(self) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """Each tree's cell of the matrix, and each cell's plot and class. They are sorted once, for all variables."""
        assert self.tally is not None
        places, cell = np.unique(self.tally.plot.astype(int) * len(self.labels) + self.of_trees, return_inverse=True)
        return cell, np.divmod(places, len(self.labels))

    def plot_counts(self, sampled: np.ndarray) -> np.ndarray:
        """The sampled plots that lie in each part of the area, or that hold each class of trees."""
        if self.splits_trees and self.tally is not None:
            return (self.summed(sampled[self.tally.plot].astype(float)) != 0).sum(axis=0)
        return np.bincount(self.domains.of_plots[sampled], minlength=len(self.labels))


def groupings(splits: Sequence[Split], plots: int, tally: Tally | None) -> Iterator[Grouping]:
    """The whole first, then by each split alone, then by every pair, and so on."""
    for size in range(len(splits) + 1):
        for chosen in combinations(splits, size):
            yield _grouping(splits, chosen, plots, tally)


def _grouping(splits: Sequence[Split], chosen: Sequence[Split], plots: int, tally: Tally | None) -> Grouping:
    domains = combined(np.zeros(plots, int), *(each.codes for each in chosen if not each.is_of_trees))
    splits_trees = any(each.is_of_trees for each in chosen)
    of_trees: np.ndarray | None
    if splits_trees and tally is not None:
        codes = {each.name: each.codes if each.is_of_trees else each.codes[tally.plot] for each in chosen}
        of_trees = combined(*codes.values())
        first = first_rows(of_trees)
        of_classes = domains[tally.plot[first]]
    else:
        codes = {each.name: each.codes for each in chosen}
        of_trees = None if tally is None else domains[tally.plot]
        first = first_rows(domains)
        of_classes = np.arange(len(first))
    labels = {
        each.name: np.array(each.labels, object)[codes[each.name][first]] if each.name in codes else ALL
        for each in splits
    }
    return Grouping(
        labels=pd.DataFrame(labels, index=range(len(first)), dtype="str"),
        domains=Domains(of_plots=domains, of_classes=of_classes),
        tally=tally,
        of_trees=of_trees,
        splits_trees=splits_trees,
    )
