"""What the inventory job hands back."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ...report.blocks import Section, Summary
from ..common.plot_table import PlotTable
from ..common.result import Result
from . import JOB, report, sentences
from .change import ChangeFacts
from .facts import DesignFacts, Details


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class InventoryResult(Result):
    """An inventory's estimates, and the plots and trees behind them. Its tables are metric."""

    job = JOB

    estimates: pd.DataFrame
    """Each variable's mean per hectare and its total, with their errors: the whole first, and then every class."""
    stand_table: pd.DataFrame | None
    """For a tree list: what a hectare holds by species and diameter class, with the standing dead trees apart."""
    sample_size: pd.DataFrame
    """The plots that would reach the allowed error, in all and in each stratum."""
    change: pd.DataFrame | None
    """For plots that were measured again: the change a year, and its components where trees are numbered."""

    summed_plots: PlotTable | None  # for a tree list
    design: DesignFacts
    change_facts: ChangeFacts | None
    details: Details

    @cached_property
    def plots(self) -> pd.DataFrame:
        """One row for each plot and visit, with its values per hectare."""
        return self.summed_plots.table if self.summed_plots else self.rows.frame()

    @cached_property
    def trees(self) -> pd.DataFrame | None:
        """For a tree list: every row and column, with its diameter class and the trees that it stands for."""
        return self.rows.frame() if self.summed_plots else None

    @property
    def rows_file(self) -> str:
        return "trees" if self.summed_plots else "plots"

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return self.saved_tables() | {self.rows_file: self.plots if self.trees is None else self.trees}

    def saved_tables(self) -> dict[str, pd.DataFrame]:
        return super().saved_tables() | ({"plots": self.summed_plots.table} if self.summed_plots else {})

    def summary(self) -> Summary:
        return sentences.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)

    def sheets(self, sections: list[Section]) -> list[Section]:
        return report.sheets(self)
