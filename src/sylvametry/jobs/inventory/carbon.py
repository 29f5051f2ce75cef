"""From biomass above ground to roots, carbon and its CO₂."""

from dataclasses import dataclass
from functools import reduce

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import mentions
from ...settings.declaration import refuse_unless
from ...text import DataError, listed, say
from .settings import InventorySettings
from .variables import Variable

CO2_PER_CARBON = 44 / 12  # the masses of a molecule and of its atom of carbon
DERIVED = ("root_biomass", "total_biomass", "carbon", "co2e")


@dataclass(frozen=True, kw_only=True)
class CarbonFacts:
    of: list[str]  # the masses that it is reckoned from
    root_ratio: float | None
    fraction: float | None  # None where carbon has an equation or a column of its own


def carbon_variables(
    book: Fieldbook, variables: dict[str, Variable], named: list[Variable], settings: InventorySettings
) -> tuple[list[Variable], CarbonFacts | None]:
    """Those that follow from the `named` masses, or else from a `biomass`; or from a `carbon` of the user's own."""
    masses = {name: each for name, each in variables.items() if each.unit == "t"}
    parts = [] if "carbon" in variables else named or [masses[name] for name in ["biomass"] if name in masses]
    needs = say("a biomass in a unit of mass, and no carbon of its own; see {@equations} and {@carbon_of}")
    refuse_unless(parts, settings, ["root_ratio", "carbon_fraction", "carbon_of"], needs)
    if "carbon" in masses:
        return [masses["carbon"].scaled("co2e", CO2_PER_CARBON)], CarbonFacts(of=[], root_ratio=None, fraction=None)
    if others := [name for name in masses if name not in [each.name for each in parts]]:
        message = "No carbon is reckoned from {names}. Name the dry masses that make up a tree with {@carbon_of}."
        book.account.remark(say(message, names=listed(others)))
    if not parts:
        return [], None
    _check_parts(parts, masses, settings)
    biomass = reduce(Variable.plus, parts)
    ratio = settings.root_ratio
    whole = biomass.scaled("total_biomass", 1 + (ratio or 0))
    roots = [] if ratio is None else [biomass.scaled("root_biomass", ratio), whole]
    carbon = whole.scaled("carbon", settings.carbon_fraction)
    facts = CarbonFacts(of=[each.name for each in parts], root_ratio=ratio, fraction=settings.carbon_fraction)
    return [*roots, carbon, carbon.scaled("co2e", CO2_PER_CARBON)], facts


def _check_parts(parts: list[Variable], masses: dict[str, Variable], settings: InventorySettings) -> None:
    if odd := [each.name for each in parts if each.unit != "t"]:
        raise DataError(say("{@carbon_of}: {names} has no unit of mass; see {@units}.", names=listed(odd)))
    roots = [name for name in masses if mentions(name, "roots") or name in DERIVED]
    if roots and settings.root_ratio is not None:
        message = (
            "{names} may hold the roots already. Name it in {@carbon_of} in place of {@root_ratio}, or leave it out."
        )
        raise DataError(say(message, names=listed(roots)))
