"""What the volume job found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ...modelling.recipes import NetworkSize
from ...report.blocks import Section, Summary
from ..common.result import Fitted
from ..common.table_model import TableModel
from . import JOB, report

if TYPE_CHECKING:
    from ...mapping.fitted_map import FittedMap
    from .survey import Surveyed


@dataclass(frozen=True, kw_only=True)
class Contest:
    """The two best of the paper's starts under one kind of fitness, by their methods' names."""

    fitness: str
    winner: str
    winner_rmse: float
    runner_up: str
    runner_up_rmse: float
    is_clear: bool  # by a paired test over whole groups


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VolumeResult(Fitted[TableModel]):
    """A model of stock volume and, where rasters were given, its `map` and `totals`."""

    job = JOB

    importance: pd.DataFrame
    """Each input's rise in held-out RMSE when it is shuffled."""
    responses: pd.DataFrame
    """The mean prediction as one input changes."""
    generations: pd.DataFrame | None = None
    """For the paper's recipe: each start's held-out scores at each count of generations."""
    totals: pd.DataFrame | None = None
    """With rasters: the whole area's total and each zone's, with their standard errors."""

    surveyed: "Surveyed | None" = None
    contests: list[Contest] = field(default_factory=list)
    network: NetworkSize | None = None  # of the paper's recipe

    @property
    def map(self) -> "FittedMap | None":
        """The map, which can be read without being saved; None without rasters."""
        return self.surveyed.map if self.surveyed else None

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)

    def write_other_files(self, folder: Path) -> None:
        super().write_other_files(folder)
        if self.surveyed:
            self.surveyed.map.copy_to(folder)
            self.surveyed.mapped.write_zones(folder)
