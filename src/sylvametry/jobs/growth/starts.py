"""What a projection starts from, and what every kind of projector offers."""

from dataclasses import dataclass

import numpy as np

from ...saved import Saved

FEWEST_STEPS = 8  # from one visit to the next, that growth is learned from


@dataclass(frozen=True, kw_only=True)
class Starts:
    """A row for each measured visit. Time is the age, or else the calendar year."""

    time: np.ndarray
    state: np.ndarray  # a column for each quantity that changes, the targets first; NaN where it was not measured
    site: np.ndarray  # a column for each input that does not

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: np.ndarray | slice) -> "Starts":
        return Starts(time=self.time[rows], state=self.state[rows], site=self.site[rows])

    def measured(self, targets: int) -> np.ndarray:
        """The rows that have a time and any of the targets."""
        return np.flatnonzero(np.isfinite(self.state[:, :targets]).any(axis=1) & np.isfinite(self.time))


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """Earlier visits, and what a later visit to the same plot found."""

    earlier: Starts
    later: Starts
    groups: np.ndarray  # what is held out whole
    is_consecutive: np.ndarray

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: np.ndarray | slice) -> "Pairs":
        return Pairs(
            earlier=self.earlier[rows],
            later=self.later[rows],
            groups=self.groups[rows],
            is_consecutive=self.is_consecutive[rows],
        )

    @property
    def years(self) -> np.ndarray:
        return self.later.time - self.earlier.time

    @property
    def consecutive(self) -> "Pairs":
        return self[self.is_consecutive]

    def have_both(self, column: int) -> np.ndarray:
        """Whether a quantity was measured at both visits of each."""
        return np.isfinite(self.earlier.state[:, column] + self.later.state[:, column])

    def at_most(self, count: int) -> "Pairs":
        return self[:: (len(self) - 1) // count + 1] if len(self) else self


def thinned_last(state: np.ndarray) -> np.ndarray:
    """A key that orders a plot's two rows at one time: the smaller stand is the one after a thinning."""
    return -np.nansum(state, axis=1)


class Projector(Saved):
    def paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        """Each start's state at the times in its row: starts by times by quantities. NaN where it cannot say."""
        raise NotImplementedError
