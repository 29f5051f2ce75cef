"""From biomass above ground to roots, carbon and its CO₂."""

from dataclasses import dataclass

from ...settings.declaration import refuse_unless
from ...text import say
from .settings import InventorySettings
from .variables import Variable

CO2_PER_CARBON = 44 / 12  # the masses of a molecule and of its atom of carbon
DERIVED = ("root_biomass", "total_biomass", "carbon", "co2e")


@dataclass(frozen=True, kw_only=True)
class CarbonFacts:
    root_ratio: float | None
    fraction: float | None  # None where carbon has an equation or a column of its own


def carbon_variables(
    variables: dict[str, Variable], settings: InventorySettings
) -> tuple[list[Variable], CarbonFacts | None]:
    """Those that follow from a `biomass`, or a `carbon`, that is in tonnes."""
    biomass, carbon = (
        each if (each := variables.get(name)) and each.unit == "t" else None for name in ("biomass", "carbon")
    )
    needs = say("a biomass with a unit of mass, and no carbon of its own; see {@equations}")
    refuse_unless(biomass and "carbon" not in variables, settings, ["root_ratio", "carbon_fraction"], needs)
    if carbon:
        return [carbon.scaled("co2e", CO2_PER_CARBON)], CarbonFacts(root_ratio=None, fraction=None)
    if biomass is None or "carbon" in variables:
        return [], None
    ratio = settings.root_ratio
    whole = biomass.scaled("total_biomass", 1 + (ratio or 0))
    roots = [] if ratio is None else [biomass.scaled("root_biomass", ratio), whole]
    carbon = whole.scaled("carbon", settings.carbon_fraction)
    facts = CarbonFacts(root_ratio=ratio, fraction=settings.carbon_fraction)
    return [*roots, carbon, carbon.scaled("co2e", CO2_PER_CARBON)], facts
