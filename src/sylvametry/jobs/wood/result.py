"""What the wood job found."""

from dataclasses import dataclass, field

import pandas as pd

from ...report.blocks import Section, Summary
from ..common.result import Fitted
from ..common.table_model import TableModel
from . import JOB, report
from .paper_tables import Outputs
from .trends import RadialProfile


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class WoodResult(Fitted[TableModel]):
    """A model of each wood property, and the variables worth measuring. A table that the run lacks is None.

    Attributes
    ----------
    importance : each input's rise in held-out RMSE when it is shuffled.
    responses : the mean prediction as one input changes.
    variables_needed : held-out error on the first 1, 2, … variables of a forward search.
    variables_picked : in how many folds stepwise selection picked each variable.
    components : the principal components' loadings, under a first row of their shares of the variance.
    trends : measured and predicted means from pith to bark. It needs a radial position.
    key_variables : the variables that each of the paper's stepwise searches picks.
    stepwise_history : the steps of those searches.
    output_on_target : each of the paper's models regressed on its target, in training and held out.
    """

    job = JOB

    importance: pd.DataFrame
    responses: pd.DataFrame
    variables_needed: pd.DataFrame
    variables_picked: pd.DataFrame
    components: pd.DataFrame
    trends: pd.DataFrame | None = None
    key_variables: pd.DataFrame | None = None
    stepwise_history: pd.DataFrame | None = None
    output_on_target: pd.DataFrame | None = None

    training_rows: int  # the samples that have any property
    profile: RadialProfile | None = None  # the points behind `trends`
    outputs: list[Outputs] = field(default_factory=list)  # the points behind `output_on_target`

    def summary(self) -> Summary:
        return report.summary(self)

    def sections(self) -> list[Section]:
        return report.sections(self)
