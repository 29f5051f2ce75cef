"""What the yield job found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...modelling.recipes import NetworkSize
from ...report.blocks import Section, Summary
from ..common.result import Fitted
from ..common.table_model import TableModel
from . import JOB, report


@dataclass(frozen=True, kw_only=True, eq=False)
class Measured:
    """The plots that were trained on."""

    ages: np.ndarray  # in years
    yields: np.ndarray


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class YieldResult(Fitted[TableModel]):
    """A model of stand yield, and its yield table. A table that the run lacks is None.

    Attributes
    ----------
    importance : each input's rise in held-out RMSE when it is shuffled.
    responses : the mean prediction as one input changes.
    yield_table : yield and mean annual increment, by class and age. It needs an age among the inputs.
    increment_peaks : the age at which each class's mean annual increment peaks; where it is blank, `note` says why.
    plot_plan : the fewest plots in which every class appears. It needs a class input.
    class_coefficients : the paper's coefficient of each class.
    regressions : the terms of the paper's two regressions, with their significance, and each model's AIC.
    study_hidden, study_rates, study_passes, study_samples : the paper's studies that were asked for.
    split_by : the column whose classes split the yield table.
    intervals : those between visits whose growth the yield table follows; 0 where it follows the model.
    """

    job = JOB

    importance: pd.DataFrame
    responses: pd.DataFrame
    yield_table: pd.DataFrame | None = None
    increment_peaks: pd.DataFrame | None = None
    plot_plan: pd.DataFrame | None = None
    class_coefficients: pd.DataFrame | None = None
    regressions: pd.DataFrame | None = None
    study_hidden: pd.DataFrame | None = None
    study_rates: pd.DataFrame | None = None
    study_passes: pd.DataFrame | None = None
    study_samples: pd.DataFrame | None = None

    split_by: str | None = None
    intervals: int = 0
    training_rows: int
    measured: Measured | None = None  # drawn behind the yield table's curves
    network: NetworkSize | None = None  # the paper's, where it was trained

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)
