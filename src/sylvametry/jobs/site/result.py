"""What the site job finds."""

from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from ...modelling.recipes import NetworkSize
from ...report.blocks import Section, Summary
from ..common.job import Job
from ..common.result import Fitted
from . import JOB, report
from .model import SiteModel
from .reach import AgeSupport
from .summary import ByAge, SiteClasses


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SiteResult(Fitted[SiteModel]):
    """Each plot's site index, in `predictions`, and the curves behind it. A table that a run lacks is None.

    Attributes
    ----------
    importance
        Each input's rise in held-out RMSE when it is shuffled. A published network has none, nor the next two.
    responses
        The mean predicted height as each input changes.
    guide_curves
        Each guide curve's parameters, their plain and clustered standard errors, its residual SD and its AIC.
    gada_curves
        The same for each GADA form, where plots were remeasured.
    projection
        Each candidate's error in carrying a held-out plot between visits, where plots were remeasured.
    size_search
        Each hidden size's errors, for the paper's recipe.
    site_summary
        The index's statistics over the plots, if any has an index.
    site_table
        Height by age, with a column for each site class, if any plot has an index.
    stability
        How each remeasured plot's index varies between its visits.
    """

    job: ClassVar[Job] = JOB

    importance: pd.DataFrame | None = None
    responses: pd.DataFrame | None = None
    guide_curves: pd.DataFrame | None = None
    gada_curves: pd.DataFrame | None = None
    projection: pd.DataFrame | None = None
    size_search: pd.DataFrame | None = None
    site_summary: pd.DataFrame | None = None
    site_table: pd.DataFrame | None = None
    stability: pd.DataFrame | None = None

    ages: AgeSupport | None = None  # None where nothing was fitted
    classes: SiteClasses | None = None
    tracks: list[ByAge] = field(default_factory=list)  # some remeasured plots' index at each visit
    network: NetworkSize | None = None  # that the paper's recipe delivers

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)
