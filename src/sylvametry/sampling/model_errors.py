"""How the errors of modelled trees reach a total. An error that trees share does not average away over them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array


@dataclass(frozen=True, kw_only=True)
class ErrorSource:
    """One cause of error, independent of all others, such as a curve's level or a plot's own."""

    shifts: np.ndarray  # of each tree, when the cause is off by one standard deviation
    groups: np.ndarray | None = None  # Trees with one code share the cause. Without codes, all trees do.
    is_own: bool = False  # whether each tree has the cause to itself

    def take(self, rows: np.ndarray) -> "ErrorSource":
        return replace(self, shifts=self.shifts[rows], groups=None if self.groups is None else self.groups[rows])


def class_variances(sources: list[ErrorSource], effects: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """The variance of each class's total, to first order. `effects` is how far each tree's shift moves its total."""
    variances = np.zeros(count)
    for source in sources:
        moves = effects * source.shifts
        if source.is_own:
            variances += np.bincount(classes, moves**2, count)
        elif source.groups is None:
            variances += np.bincount(classes, moves, count) ** 2
        else:
            shape = (source.groups.max(initial=0) + 1, count)
            variances += coo_array((moves, (source.groups, classes)), shape=shape).tocsr().power(2).sum(axis=0)
    return variances
