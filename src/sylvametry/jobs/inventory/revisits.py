"""The plots of an inventory that were measured before, each with its previous visit."""

from dataclasses import dataclass

import numpy as np

from ...fieldbook.keys import per_row
from ...fieldbook.occasions import CHECK_PLOTS
from ...fieldbook.samples import measurement_years
from ...tables.units import convert
from ...text import say
from .cruise import Cruise

LEAST_YEARS = 0.25  # A visit that is sooner after another is a check of the crew's work.


@dataclass(frozen=True, kw_only=True)
class Revisits:
    """Each array has a value for every row of the table of plots."""

    earlier: np.ndarray  # for a plot of this inventory, the row of its previous visit; or -1
    years: np.ndarray  # since then; NaN where the plot has no pair
    always_empty: np.ndarray  # the plots that an undated table of plots alone has, which did not change

    @property
    def is_paired(self) -> np.ndarray:
        return (self.earlier >= 0) | self.always_empty

    @property
    def is_earlier(self) -> np.ndarray:
        return np.isin(np.arange(len(self.earlier)), self.earlier)

    @property
    def later(self) -> np.ndarray:
        """For both visits of a pair, the row of the later one; or -1."""
        rows = np.flatnonzero(self.earlier >= 0)
        later = np.full(len(self.earlier), -1)
        later[rows] = rows
        later[self.earlier[rows]] = rows
        return later

    def annual_change(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.always_empty, 0, (values - per_row(values, self.earlier, np.nan)) / self.years)


def find_revisits(cruise: Cruise) -> Revisits | None:
    """A visit that was not measured is passed over, so it is no loss."""
    plot = cruise.plot.codes
    now = np.flatnonzero(cruise.measured & (plot >= 0))
    others = ~cruise.occasion.rows & ~cruise.is_unmeasured & np.isin(plot, plot[now])
    if not others.any():
        return None
    time = _times(cruise)
    if np.isnan(time[others]).all():
        cruise.book.account.remark(
            say("The visits have no years, dates or ages that can be read, so no annual change is given.")
        )
        return None
    of_plots = np.full(cruise.plot.count, -1)
    of_plots[plot[now]] = now
    rows = np.flatnonzero(others)
    rows = rows[time[of_plots[plot[rows]]] - time[rows] >= LEAST_YEARS]
    rows = rows[np.argsort(time[rows], kind="stable")]
    earlier = np.full(len(time), -1)
    earlier[of_plots[plot[rows]]] = rows  # The last that is written, and so the latest, holds.
    is_bare = cruise.tree_plots.is_unlisted if cruise.tree_plots else np.zeros(len(time), bool)
    if np.count_nonzero(earlier >= 0) <= max(CHECK_PLOTS * np.count_nonzero(cruise.measured & ~is_bare), 1):
        if len(rows):
            cruise.book.account.remark(say("Too few plots were measured before, so no annual change is given."))
        return None
    years = np.round(time - per_row(time, earlier, np.nan), 2)  # so that leap days leave whole years whole
    return Revisits(earlier=earlier, years=years, always_empty=cruise.measured & is_bare & np.isnan(time))


def _times(cruise: Cruise) -> np.ndarray:
    """In years: by the calendar, or else by the stands' ages."""
    plots = cruise.plots
    time = measurement_years(plots)
    if np.isnan(time).all() and (ages := plots.with_role("age")):
        return convert(plots[ages[0]].numbers(), plots.units[ages[0]], "years", ages[0])
    return time
