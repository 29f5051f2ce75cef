"""The wood job's settings."""

from dataclasses import dataclass

from ...settings.declaration import Column, Columns, refuse_unless, setting
from ...settings.fitting import MEMBER_NAMES, methods
from ...text import DataError, Setting, say
from ..common.settings import Tabular

OVERALL = "paper"
BY_POSITION = "paper-by-position"
# The paper's models on key variables, each with the direction of its stepwise search.
FROM_START = "paper-key-start"
SEARCHES = {
    "paper-key-forward": "forward",
    "paper-key-backward": "backward",
    "paper-key-both": "both",
    FROM_START: "both",
}
PAPER_MODELS = (OVERALL, BY_POSITION, *SEARCHES)


@dataclass(frozen=True, kw_only=True)
class WoodSettings(Tabular):
    main = ("target", "inputs", "group", "method")

    method: str = methods(*MEMBER_NAMES, "grnn", *PAPER_MODELS)
    target: Columns = setting(  # type: ignore[assignment]
        say("Properties"), "Columns of the properties to predict. A sample may lack some of them."
    )
    group: Columns = setting(say("Tree"), "Column, or columns, naming what is held out whole. Default: the tree.")
    position: Column = setting(say("Radial position"), "Column of radial positions or ring numbers.")
    bins: int = setting(
        say("Most position classes"), "Most classes that a numeric position is cut into.", default=8, least=2
    )
    spread: float | None = setting(
        say("Spread of the GRNN"), "Spread of the GRNN. Default: the best when whole trees are left out.", least=1e-6
    )
    enter: float = setting(
        say("p-value to enter"), "p-value at which stepwise selection takes a variable in.", default=0.05
    )
    remove: float = setting(
        say("p-value to remove"), "p-value at which stepwise selection drops a variable.", default=0.10
    )
    start: Columns = setting(say("Starting inputs"), "Inputs from which one more stepwise search starts.")

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_unless(self.method in PAPER_MODELS, self, ["bins", "spread", "start"], Setting("method", OVERALL))
        if not 0 < self.enter <= self.remove <= 1:
            raise DataError(say("{@enter} and {@remove} are p-values, and the first may not exceed the second."))
