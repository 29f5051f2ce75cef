"""Pair the visits to a plot, as growth and site curves are fitted to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

# Ages and dates are rounded, so a stand's age need not advance by exactly the years that passed. The two may differ
# by half a year and half the advance, but never by more than two and a half years.
ROUNDING_YEARS = 0.5
ADVANCE_SHARE = 0.5
MOST_MISMATCH_YEARS = 2.5


@dataclass(frozen=True)
class VisitPairs:
    """The positions of each pair's two rows. It is indexed as an array is, by a slice or a mask of pairs."""

    earlier: np.ndarray
    later: np.ndarray

    def __len__(self) -> int:
        return len(self.earlier)

    def __getitem__(self, which: slice | np.ndarray) -> "VisitPairs":
        return VisitPairs(self.earlier[which], self.later[which])

    def within(self, rows: np.ndarray) -> "VisitPairs":
        """The pairs whose visits are both in a mask of rows."""
        return self[rows[self.earlier] & rows[self.later]]


def pair_visits(plot: Any, age: Any, year: Any = None, *, most_apart: int | None = None) -> VisitPairs:
    """Every earlier and later visit to the same plot, from each row's plot, age [years] and year of measurement.

    These are all the forward intervals, so they overlap. `most_apart` limits how many visits apart the two may be:
    1 gives consecutive visits alone. A row with no plot or no age is in no pair, and nor are two rows of one age.
    Where both years are known the age must have advanced with them, or the stand was felled or redrawn in between.
    """
    codes, _ = pd.factorize(pd.Series(plot), sort=True)
    age = np.asarray(age, float)
    year = np.full(len(age), np.nan) if year is None else np.asarray(year, float)
    if not len(codes) == len(age) == len(year):
        raise ValueError(f"plot, age and year must be equally long, not {len(codes)}, {len(age)} and {len(year)}.")
    pairs = _same_plot(codes, age, most_apart)
    advance = age[pairs.later] - age[pairs.earlier]
    return pairs[(advance > 0) & ~is_out_of_step(advance, year[pairs.later] - year[pairs.earlier])]


def is_out_of_step(advance: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Whether an age's advance differs from the years that passed, by more than rounding does."""
    return np.abs(years - advance) > np.minimum(MOST_MISMATCH_YEARS, ROUNDING_YEARS + ADVANCE_SHARE * advance)


def _same_plot(codes: np.ndarray, age: np.ndarray, most_apart: int | None) -> VisitPairs:
    """Consecutive visits first, then those two apart, and so on."""
    order = np.lexsort((age, codes))
    order = order[codes[order] >= 0]
    earlier = [order[:0]]
    later = [order[:0]]
    for apart in range(1, len(order) if most_apart is None else most_apart + 1):
        is_one_plot = codes[order[:-apart]] == codes[order[apart:]]
        if not is_one_plot.any():
            break
        earlier.append(order[:-apart][is_one_plot])
        later.append(order[apart:][is_one_plot])
    return VisitPairs(np.concatenate(earlier), np.concatenate(later))
