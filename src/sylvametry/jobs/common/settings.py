"""The settings that several jobs have, and those of applying a saved model."""

from dataclasses import dataclass
from typing import Any, Literal

from ...settings.declaration import Column, ColumnOrAmount, Columns, Pairs, SideTable, Sources, setting
from ...settings.fitting import Fit
from ...settings.tables import Grouping, TreeReading
from ...text import DataError, say

GADA_FORMS = ("gada-richards", "gada-hossfeld")  # those of `gada.py`, which loads too much for `--help`
CHAVE = "chave-2014"
VOLUME_EXPANSION = "volume-expansion"
BUILT_IN = {
    CHAVE: say("Biomass of tropical trees, by Chave et al. (2014)"),
    VOLUME_EXPANSION: say("Biomass from volume, wood density and an expansion factor"),
}


@dataclass(frozen=True, kw_only=True)
class Tabular(Fit):
    """For a table with one row to each plot or sample."""

    target: Column = setting(say("Target"), "Column to predict. Rows where it is blank are predicted, not trained on.")
    inputs: Columns = setting(say("Inputs"), "Columns to predict from. Default: those with customary names.")
    categorical: Columns = setting(say("Inputs that are classes"), "Those of the inputs that are classes.")
    keep_wild: bool = setting(
        say("Keep rows that are far from all others"),
        "Fit to a row even if its target or age is far beyond all the others.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True)
class Dominance(TreeReading):
    """Which trees give a plot its dominant height."""

    dominant_rule: Literal["thickest", "tallest", "leading", "marked"] = setting(
        say("Dominant trees"),
        "A plot's dominant height is that of the 100 thickest or tallest trees per hectare, of three dominants of each "
        "of the two leading species, or of the trees marked as dominant.",
        default="thickest",
        choices={
            "thickest": say("thickest"),
            "tallest": say("tallest"),
            "leading": say("of the two leading species"),
            "marked": say("those marked as dominant"),
        },
    )


@dataclass(frozen=True, kw_only=True)
class Equating(Dominance):
    """The equations that give each tree its volume and its biomass."""

    equations: Sources = setting(
        say("Equations: stem models, or tables of formulas"),
        "One or more of: a model from the stem job; a table of formulas, or of species, a, b and c; chave-2014; "
        "volume-expansion.",
        words=BUILT_IN,
    )
    wood_density: ColumnOrAmount = setting(
        say("Wood density"),
        "For an equation that takes it: a column of the trees, or one density such as 0.52 or 520kg/m3.",
        hint="0.52",
    )
    wood_densities: SideTable = setting(
        say("Wood densities of the species"), "Table of species and wood_density, for trees with none of their own."
    )
    biomass_expansion: float | None = setting(
        say("Biomass expansion factor"),
        "For volume-expansion: the whole tree's biomass above ground, over that of its stem.",
        hint="1.2",
        least=1,
    )

    @property
    def all_equations(self) -> Any:
        return self.equations


@dataclass(frozen=True, kw_only=True)
class Summing(Equating):
    """How a tree list is summed to plots."""

    volume_equations: SideTable = setting(None, "One table of equations, by its longer name.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.equations is not None and self.volume_equations is not None:
            raise DataError(say("Give {@equations} or {@volume_equations}, not both."))

    @property
    def all_equations(self) -> Any:
        return self.volume_equations if self.equations is None else self.equations


@dataclass(frozen=True, kw_only=True)
class Projecting(Grouping):
    """How far each plot is carried from its latest visit."""

    to_age: float | None = setting(
        say("Project to the age"), "For growth: the age, in years, to project each plot to.", least=0.01
    )
    years: float | None = setting(
        say("Project over so many years"),
        "For growth: the years to project each plot over, from its latest visit.",
        least=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.to_age is not None and self.years is not None:
            raise DataError(say("Give {@to_age} or {@years}, not both."))


@dataclass(frozen=True, kw_only=True)
class Predict(TreeReading, Projecting):
    species: Columns = setting(  # type: ignore[assignment]
        say("Species"), "Column of species; for a site model, that of the leading species or those of the leading two."
    )
    inputs: Pairs = setting(
        say("Columns for the model's inputs"),
        "Columns for those of the model's inputs that the table heads otherwise, in order or as INPUT=COLUMN.",
        hint="elevation=ALT",
    )
    categorical: Columns = setting(
        say("Inputs that are classes"), "Those inputs that are classes, as they were in training."
    )
    age: Column = setting(say("Age"), "Column of ages.")
    target: Column = setting(
        say("Dominant height, for a site model"), "For a site model: column of measured dominant heights."
    )
    base_age: float | None = setting(
        say("Base age (years)"), "For a site model: one base age, in years, for every plot.", least=0.1
    )
    composition: Column = setting(say("Species composition"), "For a site model: column of composition strings.")
    shares: Columns = setting(
        say("Their shares"), "For a site model: columns of the basal-area shares of the two leading species."
    )
