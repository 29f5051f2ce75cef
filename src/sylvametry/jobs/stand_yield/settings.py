"""The yield job's settings."""

from dataclasses import dataclass

from ...settings.declaration import Column, Names, SideTable, setting
from ...settings.fitting import MEMBER_NAMES, NetworkFit, methods
from ...text import say
from ..common.settings import Tabular

NETWORK = "paper"
DUMMY_REGRESSION = "dummy-regression"
COEFFICIENT_REGRESSION = "coefficient-regression"
REGRESSIONS = (DUMMY_REGRESSION, COEFFICIENT_REGRESSION)
PAPER_MODELS = (NETWORK, *REGRESSIONS)


@dataclass(frozen=True, kw_only=True)
class YieldSettings(Tabular, NetworkFit):
    main = ("target", "inputs", "categorical", "by", "method")

    method: str = methods(*MEMBER_NAMES, *PAPER_MODELS)
    target: Column = setting(say("Yield"), "Column of yields. Rows where it is blank are predicted, not trained on.")
    age: Column = setting(say("Age"), "Column of ages.")
    by: Column = setting(
        say("Split the yield table by"),
        "Column that splits the yield table; a number is binned. Default: the class input that matters most.",
    )
    studies: Names = setting(
        say("The paper's studies"),
        "The paper's studies to run: all, or some of hidden, rates, passes, samples.",
        hint="all",
    )
    draws: int = setting(say("Draws"), "Random draws of each sample size in the samples study.", default=10, least=1)
    class_means: SideTable = setting(
        say("Class means (factor, class, mean)"), "Table of factor, class and mean, for the paper's class coefficients."
    )
