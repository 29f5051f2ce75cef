"""The volume job's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...settings.declaration import ColumnOrAmount, Columns, setting
from ...settings.fitting import MEMBER_NAMES, NetworkFit, methods
from ...settings.imagery import RASTERS, Imagery, PlotPlaces
from ...settings.tables import Sampling
from ...text import say
from ..common.settings import Tabular

PAPER_MODELS = ("paper", "swarm", "restarts")
FULL_BLEND = "full-blend"  # the blend's name among the scores, where its student is delivered as auto


@dataclass(frozen=True, kw_only=True)
class VolumeSettings(Imagery, Sampling, Tabular, NetworkFit, PlotPlaces):
    main = ("target", *RASTERS, "crs", "method")

    method: str = methods(*MEMBER_NAMES, *PAPER_MODELS)
    target: Columns = setting(  # type: ignore[assignment]
        say("Volume, or several amounts"),
        "Column of volumes, or several columns to map in one pass. Blank rows are predicted, not trained on.",
    )
    categorical: Columns = setting(say("Inputs that are classes"), "Those of the inputs, or layers, that are classes.")
    per: Literal["ha", "plot"] | None = setting(
        say("The target is"),
        "Whether the target is per hectare or per plot, where its header does not say.",
        choices={"ha": say("per hectare"), "plot": say("per plot")},
    )
    plot_area: ColumnOrAmount = setting(
        say("Plot area"), "Area of the plots, such as 900m2, for a target that is per plot.", hint="900m2"
    )
    tasseled_cap: bool = setting(
        say("Add the tasseled cap"), "Add brightness, greenness and wetness to a scene's predictors.", default=False
    )
    screen: float | None = setting(
        say("Correlation screen (p-value)"),
        "Keep only inputs whose correlation with the target has a p-value under this, in each fold.",
    )
    generations: str | int | Sequence[int] = setting(
        say("Generations"),
        "Generation counts that the paper's recipe compares. The largest is delivered.",
        default="100,200,300,400,500",
    )
    fitness: Literal["forward", "trained", "both"] = setting(
        say("Fitness"),
        "How the paper's searches score a member: by a forward pass, or after brief training.",
        default="forward",
        choices={"forward": say("forward-pass"), "trained": say("trained"), "both": say("both")},
    )
