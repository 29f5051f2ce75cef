"""Quantities as people read them: in words, and in hectares or in acres."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...report.names import decimals
from ...tables.units import convert
from ...text import Text, say
from .variables import TREES, Quantity, Variable

NAMES = {
    "stems": say("Stems"),
    "basal_area": say("Basal area"),
    "volume": say("Volume"),
    "biomass": say("Biomass"),
    "root_biomass": say("Biomass of roots"),
    "total_biomass": say("Biomass with roots"),
    "carbon": say("Carbon"),
    "co2e": "CO₂e",
}
SPLIT_NAMES = {
    "species": say("Species"),
    "dbh_class": say("Diameter class"),
    "stratum": say("Stratum"),
    "component": say("Component"),
}
US_UNITS = {"m3": "ft3", "m2": "ft2", "ha": "ac", "cm": "in", "m": "ft"}
SYMBOLS = {"m3": "m³", "m2": "m²", "ft3": "ft³", "ft2": "ft²", "bf": say("board feet"), TREES: say("trees")}
DIGITS = 4  # significant. No sample of plots gives more.


class Unit(NamedTuple):
    symbol: str
    factor: float  # from the metric one

    def per(self, other: "Unit") -> "Unit":
        return Unit(say("{above}/{below}", above=self.symbol, below=other.symbol), self.factor / other.factor)


@dataclass(frozen=True)
class Shown:
    is_us: bool

    def unit(self, metric: str) -> Unit:
        own = US_UNITS.get(metric, metric) if self.is_us else metric
        return Unit(SYMBOLS.get(own, own), 1.0 if own == metric else float(convert(1.0, metric, own)))

    @property
    def area(self) -> Unit:
        return self.unit("ha")

    def total(self, quantity: Quantity) -> Unit:
        return self.unit(quantity.numerator.unit)

    def mean(self, quantity: Quantity) -> Unit:
        if quantity.denominator is None:
            return self.per_area(quantity.numerator)
        above, below = quantity.units
        if not below:
            return self.unit(above)
        return self.unit(above).per(Unit(say("tree"), 1.0) if below == TREES else self.unit(below))

    def per_area(self, variable: Variable) -> Unit:
        return self.unit(variable.unit).per(self.area)


def name_of(name: str) -> Text | str:
    return NAMES.get(name, name)


def figure(value: float, like: float | None = None) -> str:
    """A number with the decimals that suit it, or that suit the one that it belongs to."""
    return f"{value:z,.{decimals(value if like is None else like, DIGITS)}f}" if np.isfinite(value) else ""
