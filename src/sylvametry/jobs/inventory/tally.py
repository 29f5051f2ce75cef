"""The trees that count in an inventory, and their diameter classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.keys import per_row
from ...fieldbook.trees import TreeList
from ...mensuration.diameter_classes import DECIMALS, diameter_class
from ...tables.units import convert
from ...text import DataError, say
from .settings import InventorySettings

USUAL_WIDTH = {"cm": 5.0, "in": 2.0}
US_FIRST_LIMIT = 1.0  # inches, so that the 6-inch class runs from 5 to 7


@dataclass(frozen=True, kw_only=True)
class DiameterClasses:
    unit: str  # cm, or inches for a table in inches
    width: float
    least: float | None  # under which trees are left out
    start: float

    @classmethod
    def of(cls, trees: TreeList, settings: InventorySettings) -> "DiameterClasses":
        unit = "in" if trees.columns.dbh_unit == "in" else "cm"
        width = settings.class_width or USUAL_WIDTH[unit]
        start = US_FIRST_LIMIT if unit == "in" and width == USUAL_WIDTH[unit] else 0.0
        return cls(unit=unit, width=width, least=settings.min_dbh, start=settings.min_dbh or start)

    def is_thin(self, dbh: np.ndarray) -> np.ndarray:
        return np.round(convert(dbh, "cm", self.unit), DECIMALS) < (self.least or 0)

    def limits(self, dbh: np.ndarray) -> np.ndarray:
        """The lower limit of each tree's class."""
        return diameter_class(convert(dbh, "cm", self.unit), self.width, self.start)

    def name(self, limit: float) -> str:
        """With a dash that no spreadsheet takes for a date's."""
        return f"{max(limit, 0):g}–{round(limit + self.width, DECIMALS):g}"

    def labels(self, dbh: np.ndarray) -> pd.Categorical:
        codes, limits = pd.factorize(self.limits(dbh), sort=True)
        return pd.Categorical.from_codes(codes, [self.name(limit) for limit in limits])


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Some rows of a tree list, all on measured plots."""

    rows: np.ndarray
    plot: np.ndarray  # each one's row in the table of plots
    per_ha: np.ndarray
    dbh: np.ndarray  # cm

    @classmethod
    def of(cls, trees: TreeList, chosen: np.ndarray, measured_plots: np.ndarray, classes: DiameterClasses) -> "Tally":
        assert trees.per_ha is not None
        is_whole = np.isfinite(trees.dbh) & np.isfinite(trees.per_ha)
        on_measured = per_row(measured_plots, trees.visits.codes, False)
        rows = np.flatnonzero(chosen & is_whole & on_measured & ~classes.is_thin(trees.dbh))
        return cls(rows=rows, plot=trees.visits.codes[rows], per_ha=trees.per_ha[rows], dbh=trees.dbh[rows])


def live_tally(trees: TreeList, measured_plots: np.ndarray, classes: DiameterClasses) -> Tally:
    """The live trees. Each of them that does not count gets a note."""
    tally = Tally.of(trees, trees.live, measured_plots, classes)
    account = trees.book.account
    has_dbh = trees.live & np.isfinite(trees.dbh)
    on_measured = per_row(measured_plots, trees.visits.codes, False)
    is_thin = has_dbh & on_measured & classes.is_thin(trees.dbh)
    account.note(is_thin, say("excluded: under the least diameter"))
    account.note(has_dbh & ~on_measured, say("excluded: its plot or visit is not in the totals"))
    if is_thin.any() and not len(tally.rows):
        message = "No tree reaches the {@min_dbh} of {least:g} {unit}."
        raise DataError(say(message, least=classes.least, unit=classes.unit))
    return tally
