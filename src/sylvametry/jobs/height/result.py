"""What the height job hands back."""

from dataclasses import dataclass, field

import pandas as pd

from ...learners.forms import Network
from ...modelling.recipes import NetworkSize
from ...report.blocks import Section, Summary
from ...text import Text
from ..common.result import Fitted
from . import JOB, report
from .model import HeightModel
from .views import PlotView, SpeciesView


@dataclass(frozen=True, kw_only=True)
class CalibrationCounts:
    """The heights that calibrated the scored trees' plots: the median, and the 5th and 95th percentiles."""

    low: int
    usual: int
    high: int


@dataclass(frozen=True, kw_only=True)
class HowScored:
    calibration: CalibrationCounts | None  # None where single trees were held out
    is_weighted: bool  # whether the scored trees were drawn to have the sizes of those to be filled
    unchecked_share: float  # of the trees to be filled: those of sizes that next to no measured tree has
    volume_bias: float | None  # with such trees, a 90% bound on the relative bias of the filled trees' ΣD²H
    regressors: list[str]  # the user's that were scored


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class HeightResult(Fitted[HeightModel]):
    """A tree list with its heights filled, and its plots."""

    job = JOB

    plots: pd.DataFrame
    """One row for each plot and visit: its own columns, and the sums and means over its live trees."""
    heights_per_plot: pd.DataFrame | None = None
    """The held-out error by the number of heights measured in a plot. It needs three plots."""
    species_scores: pd.DataFrame | None = None
    """The delivered model's held-out errors by species, where there are several."""
    parameters: pd.DataFrame | None = None
    """Where a published equation is delivered: each species' parameters, standard errors, residual SD and AIC."""
    curves: pd.DataFrame | None = None
    """The same for every published equation that was a candidate, so that their AICs can be compared."""
    variance_components: pd.DataFrame
    """How far plots, species within a plot and single trees stray from the delivered curve."""
    paper_comparison: pd.DataFrame | None = None
    """With the paper's methods: each model by species group, on its fitting plots and on the test plots."""
    size_search: pd.DataFrame | None = None
    """With the paper's networks: each hidden size's fit, and how often it distorted."""

    how_scored: HowScored
    plot_remarks: list[Text]  # on how `plots` was made
    species_views: list[SpeciesView]
    plot_views: list[PlotView]
    networks: dict[str, Network] = field(default_factory=dict)  # the paper's, by species group
    network_size: NetworkSize | None = None  # of that for all species

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)
