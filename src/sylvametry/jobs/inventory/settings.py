"""The inventory job's settings."""

from dataclasses import dataclass
from typing import Literal

from ...settings.declaration import ColumnOrAmount, Columns, Names, SideTable, Words, setting
from ...settings.tables import Sampling
from ...text import DataError, say
from ..common.settings import Equating

LEAST_CONFIDENCE = 0.5  # Anything less is a slip, such as the 0.05 of a test's level.
CARBON_FRACTIONS = (0.3, 0.7)  # Woods have 0.4 to 0.6.
MOST_ROOT_RATIO = 3  # Even shrubland has less. More is a percentage.


@dataclass(frozen=True, kw_only=True)
class InventorySettings(Sampling, Equating):
    main = ("plots", "strata", "area", "plot_area", "equations", "by")

    plots: SideTable = setting(
        say("Table of plots"),
        "For a tree list: a table with a row for every plot. Those that have no trees count as zero.",
    )
    area: ColumnOrAmount = setting(
        say("Area of the forest"),
        "The whole area, such as 46.8ha or 120ac; or a column of each stratum's area. Totals need one.",
        hint="46.8ha",
    )
    by: Names = setting(
        say("Split the estimates by"),
        "What to split the estimates by: species, dbh_class, stratum or any column. Default: the stratum.",
        hint="species,dbh_class",
    )
    target: Columns = setting(
        say("Other columns to estimate"),
        "Columns of trees or plots to estimate, besides a tree list's stems, basal area and volume; or none.",
    )
    ratio: Names = setting(
        say("Ratios to estimate"),
        "Ratios of two totals to estimate, such as volume/forest_share, or dbh/stems for the mean diameter.",
        hint="dbh/stems",
    )
    per: Literal["ha", "plot"] | None = setting(
        say("Plot values with no unit are"),
        "Whether plot values are per hectare or per plot, where their headers do not say.",
        choices={"ha": say("per hectare"), "plot": say("per plot")},
    )
    min_dbh: float | None = setting(
        say("Least diameter"), "Thinner trees are left out. It is in cm, or in inches for a table in inches.", least=0
    )
    class_width: float | None = setting(
        say("Width of a diameter class"), "Width of a diameter class. Default: 5 cm, or 2 inches.", hint="5", least=0.1
    )
    root_ratio: float | None = setting(
        say("Ratio of roots to shoots"),
        "Biomass of the roots, over that above ground. It adds roots.",
        hint="0.24",
        least=0,
    )
    carbon_of: Names = setting(
        say("Masses that hold the carbon"),
        "The dry masses whose sum carbon is reckoned from, such as stem,branch,leaf,root. Default: the biomass.",
    )
    carbon_fraction: float = setting(say("Carbon fraction"), "Carbon in dry biomass.", default=0.47)  # IPCC (2006)
    finite: bool = setting(
        say("Finite-population factor"), "Apply the finite-population factor, for plots of fixed area.", default=False
    )
    post_stratified: bool = setting(
        say("The strata were assigned after the plots were drawn"),
        "The plots were put into their strata after they were drawn.",
        default=False,
    )
    unmeasured: Words = setting(
        say("Statuses of plots that were not measured"),
        "Values in the plots' status column that mean not measured, beyond the customary words; or none.",
    )
    confidence: float = setting(say("Confidence"), "Confidence of the intervals.", default=0.95)
    allowed_error: float = setting(
        say("Allowed error (%)"),
        "Half-width of the interval, in percent, that the number of plots is planned for.",
        default=10.0,
        least=0.1,
    )
    group: Columns = setting(
        say("Cluster"), "Column, or columns, naming the clusters that were drawn. Default: the cluster, else the plot."
    )
    keep_wild: bool = setting(
        say("Keep values that are far from all others"),
        "Accept a weight, a plot, a tree or a growth that is far above all the others.",
        default=False,
    )
    seed: int = setting(say("Seed"), "Seed of the height model's random choices.", default=0, least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not LEAST_CONFIDENCE <= self.confidence < 1:
            message = "{@confidence} is a share from 0.5 to under 1, such as 0.95; not {value:g}."
            raise DataError(say(message, value=self.confidence))
        if not CARBON_FRACTIONS[0] <= self.carbon_fraction <= CARBON_FRACTIONS[1]:
            raise DataError(
                say("{@carbon_fraction} is a share such as 0.47; not {value:g}.", value=self.carbon_fraction)
            )
        if (self.root_ratio or 0) > MOST_ROOT_RATIO:
            raise DataError(say("{@root_ratio} is a ratio such as 0.24; not {value:g}.", value=self.root_ratio))
