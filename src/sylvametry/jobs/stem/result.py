"""What the stem job found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...report.blocks import Section, Summary
from ...report.listing import Listing
from ...text import say
from ..common.result import Fitted
from ..common.rows import Rows
from ..equations.model import StemModel
from ..equations.uncertainty import Uncertainty
from . import JOB, report
from .contest import Contest


@dataclass(frozen=True, kw_only=True)
class TargetFacts:
    trees: int
    error_of_sum: float  # the standard error of a sum over many such trees, as a share of it
    better_classical: str | None  # a published form that is clearly better than the default

    @classmethod
    def of(cls, contest: Contest, known: Uncertainty) -> "TargetFacts":
        X = contest.comparison.problem.X
        sizes = contest.pooled.allometry.predict(X)
        gradient = sizes @ known.basis.matrix(X) / sizes.sum()
        return cls(
            trees=len(X),
            error_of_sum=float(np.sqrt(gradient @ known.covariance @ gradient)),
            better_classical=contest.better_classical(),
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StemResult(Fitted[StemModel]):
    """Equations of stem volume or mass. From a table of sections, `predictions` has one row for each tree."""

    job = JOB

    volume_table: pd.DataFrame
    """Each target by species, diameter and height."""
    coefficients: pd.DataFrame
    """Those of every published form, with their standard errors."""
    equations: pd.DataFrame | None
    """The best published form of each target, as a table of formulas."""

    section_rows: Rows | None
    dbh: np.ndarray  # cm, of each row of the predictions
    targets: list[TargetFacts]

    @cached_property
    def section_volumes(self) -> pd.DataFrame | None:
        """For a table of sections: its rows, each with the volume of its section."""
        return self.section_rows.frame() if self.section_rows else None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        own = {} if self.section_volumes is None else {"section_volumes": self.section_volumes}
        return super().tables | own

    def saved_tables(self) -> dict[str, pd.DataFrame]:
        own = {"section_volumes": self.section_rows.for_file()} if self.section_rows else {}
        return super().saved_tables() | own

    def more_sheets(self) -> list[Section]:
        return [Section(say("Every cell of the volume table"), [Listing(self.volume_table)])]

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)
