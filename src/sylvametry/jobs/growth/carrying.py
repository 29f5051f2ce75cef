"""Remeasured plots' paths over all ages, for another job's yield table.

This is the one module of the growth job that others import.
"""

from dataclasses import dataclass

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.samples import measurement_years
from ...mensuration.remeasurements import pair_visits
from . import breaks
from .curves import Curve, clock, fit_curve
from .starts import FEWEST_STEPS, Pairs, Starts

LEAST_PAIRED = 0.5  # of the rows, for the table to be one of remeasured plots


@dataclass(frozen=True, kw_only=True)
class PlotPaths:
    """Each array has a value for every row of the table."""

    plots: np.ndarray
    visits: Starts  # blank where a row is not used
    pairs: Pairs  # consecutive visits with no harvest or slip between. Their `groups` are the earlier ones' rows.

    @classmethod
    def of(cls, book: Fieldbook, plots: np.ndarray, ages: np.ndarray, yields: np.ndarray) -> "PlotPaths | None":
        """None unless most rows were remeasured, and the plots grew."""
        is_used = (ages > 0) & np.isfinite(yields)
        ages = np.where(is_used, ages, np.nan)
        steps = pair_visits(plots, ages, measurement_years(book), most_apart=1)
        if len(np.union1d(steps.earlier, steps.later)) < max(LEAST_PAIRED * is_used.sum(), FEWEST_STEPS):
            return None
        is_cut = breaks.sudden_losses(book, steps, ages[steps.later] - ages[steps.earlier], is_used)
        is_cut |= yields[steps.later] < breaks.LEAST_STOCK * yields[steps.earlier]
        for harvest in book.with_role("harvest")[:1]:
            is_cut |= breaks.marked_harvests(book, harvest, steps)
        visits = Starts(time=ages, state=yields[:, None], site=np.empty((len(ages), 0)))
        steps = steps[~is_cut]
        steps = steps[~breaks.slips(visits.state, steps, clock(ages, is_aged=True), is_aged=True)]
        if len(steps) < FEWEST_STEPS or yields[steps.later].sum() <= yields[steps.earlier].sum():
            return None
        is_next = np.ones(len(steps), bool)
        pairs = Pairs(
            earlier=visits[steps.earlier], later=visits[steps.later], groups=steps.earlier, is_consecutive=is_next
        )
        return cls(plots=plots, visits=visits, pairs=pairs)

    def mean_at(self, rows: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """Over the plots of some rows. Each is carried from its visit that is nearest in age, along their own curve."""
        curve = self._curve(rows)
        rows = rows[np.isfinite(self.visits.time[rows])]
        time = self.visits.time[rows]
        stock = self.visits.state[rows, 0]
        means = []
        for age in ages:
            # Of a stand before and after a thinning, the thinned one is carried forward and the other back.
            order = rows[np.lexsort((np.where(age > time, stock, -stock), np.abs(time - age)))]
            nearest = order[np.unique(self.plots[order], return_index=True)[1]]
            means.append(curve.carry(self.visits.state[nearest, 0], self.visits.time[nearest], np.array(age)).mean())
        return np.array(means)

    def _curve(self, rows: np.ndarray) -> Curve:
        """With few intervals among the rows, that of all plots."""
        own = self.pairs[np.isin(self.pairs.groups, rows)]
        return fit_curve(own if len(own) >= FEWEST_STEPS else self.pairs, 0, is_aged=True, is_rising=True)
