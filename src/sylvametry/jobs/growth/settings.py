"""The growth job's settings."""

from dataclasses import dataclass

from ...settings.declaration import Column, Columns, setting
from ...settings.methods import method_name
from ...settings.tables import Living
from ...text import say
from ..common.settings import GADA_FORMS, Projecting, Tabular

CURVES = "curves"
CORRECTIONS = ("regression", "networks", "rbf")
MEAN_INCREMENT = "mean-increment"
LINEAR_INCREMENT = "linear-increment"
CLUTTER = "clutter"
METHODS = (CLUTTER, *GADA_FORMS, MEAN_INCREMENT, LINEAR_INCREMENT, CURVES, *CORRECTIONS)


@dataclass(frozen=True, kw_only=True)
class GrowthSettings(Tabular, Projecting, Living):
    main = ("target", "inputs", "to_age", "years", "method")

    method: str = setting(
        say("Method"),
        "The candidate that is delivered.",
        default="auto",
        choices={"auto": say("Best (recommended)")} | {name: method_name(name) for name in METHODS},
    )
    target: Columns = setting(  # type: ignore[assignment]
        say("What to project"),
        "Columns to project. Default: volume, basal area, stems and dominant height; for stems, their own sizes.",
    )
    inputs: Columns = setting(
        say("Known at the earlier visit"),
        "Columns that are known at the earlier visit, besides the targets. Default: those with customary names.",
    )
    age: Column = setting(say("Age"), "Column of ages; none to time the visits by their years alone.")
    visit: Column = setting(say("Year or date"), "Column of each visit's year or date.")
    tree: Columns = setting(say("Tree number"), "For single stems: column, or columns, naming the stem.")
    harvest: Column = setting(
        say("Harvest"),
        "Column that marks a visit after a thinning or a felling; none to take every loss as part of growth.",
    )
    base_age: float | None = setting(
        say("Base age (years)"), "Of the site index in Clutter's system. Default: a round middle age.", least=0.1
    )
    keep_wild: bool = setting(
        say("Keep rows that are far from all others"),
        "Fit to a visit even if its values are far from what the plot's other visits give.",
        default=False,
    )
