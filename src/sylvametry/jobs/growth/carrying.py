"""Remeasured plots' paths over all ages, for another job's yield table.

This is the one module of the growth job that others import.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...mensuration.remeasurements import pair_visits
from . import breaks
from .curves import Curve, clock, fit_curve
from .starts import FEWEST_STEPS, Pairs, Starts

LEAST_PAIRED = 0.5  # of the rows, for the table to be one of remeasured plots


@dataclass(frozen=True, kw_only=True)
class PlotPaths:
    curve: Curve
    plots: np.ndarray  # of each row
    levels: np.ndarray  # of each row, above the curve's own path
    intervals: int  # that it was learned from

    def mean_at(self, rows: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """Over the plots of some rows. Each counts once, at the mean level of its visits."""
        levels = pd.Series(self.levels[rows]).groupby(self.plots[rows]).mean().to_numpy()
        return self.curve.value(levels[:, None] + self.curve.path(clock(ages, True))).mean(axis=0)


def plot_paths(plots: np.ndarray, ages: np.ndarray, years: np.ndarray, yields: np.ndarray) -> PlotPaths | None:
    """None unless most rows were remeasured with no harvest or slip between, and the plots grew."""
    ages = np.where(ages > 0, ages, np.nan)
    visits = Starts(time=ages, state=yields[:, None], site=np.empty((len(ages), 0)))
    steps = pair_visits(plots, ages, years, most_apart=1)
    steps = steps[yields[steps.later] >= breaks.LEAST_STOCK * yields[steps.earlier]]
    if len(steps) < FEWEST_STEPS or len(np.union1d(steps.earlier, steps.later)) < LEAST_PAIRED * len(ages):
        return None
    steps = steps[~breaks.slips(visits.state, steps, clock(ages, True), True)]
    if yields[steps.later].sum() <= yields[steps.earlier].sum():
        return None
    pairs = Pairs(
        earlier=visits[steps.earlier],
        later=visits[steps.later],
        groups=plots[steps.earlier],
        is_consecutive=np.ones(len(steps), bool),
    )
    curve = fit_curve(pairs, 0, is_aged=True, is_rising=True)
    levels = curve.level(yields) - curve.path(clock(ages, True))
    return PlotPaths(curve=curve, plots=plots, levels=levels, intervals=len(steps))
