"""What the growth job found."""

from dataclasses import dataclass

import pandas as pd

from ...report.blocks import Section, Summary
from ..common.result import Fitted
from . import JOB, report
from .model import GrowthModel


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GrowthResult(Fitted[GrowthModel]):
    """A model of growth, and each plot carried forward from its latest visit. `held_out` has a row for each pair."""

    job = JOB

    paths: pd.DataFrame
    """Each plot's visits and projection, with the current and the mean annual increment."""
    culmination: pd.DataFrame | None
    """With ages: where each plot's two increments cross."""
    errors_by_horizon: pd.DataFrame
    """The held-out error of the delivered model, by the years projected over."""
    clutter: pd.DataFrame | None
    """The coefficients of Clutter's system, where the table has its quantities."""

    subject: list[str]  # the columns that name a plot or a stem
    intervals: int  # that were learned from
    to_age: float | None
    years: float  # where there is no age to project to

    def more_sheets(self) -> list[Section]:
        return report.sheets(self)

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)
