"""What is estimated: a value per hectare on every plot and, for a tree's, each tree's part in that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.expansion import area_in_header
from ...fieldbook.vocabulary import has_word
from ...tables.units import convert, quantity
from .tally import Tally

HEIGHT = "height"
TREES = "trees"  # the unit of a count of stems
SHARE = "ha"  # of a plot's share in some kind of land, whose total is that land's area
USUAL_UNITS = {"volume": "m3", "basal_area": "m2", "biomass": "t", "stems": TREES}  # by role
# These have a mean, but no total.
LEVEL_ROLES = (
    *("dbh", "girth", "height", "mean_dbh", "mean_height", "dominant_height"),
    *("site_index", "age", "elevation", "slope"),
)
# What adds up over an area, by what its unit measures, and the unit that it is given in.
PER_PLOT = {"volume": "m3", "mass": "t", "area": "m2", "lumber": "bf"}
PER_AREA = {
    "volume per area": ("m3/ha", "m3"),
    "mass per area": ("t/ha", "t"),
    "basal area": ("m2/ha", "m2"),
    "lumber per area": ("bf/ha", "bf"),
}


@dataclass(frozen=True, kw_only=True)
class Variable:
    name: str
    unit: str  # of its total; empty where the table gives none
    of_plots: np.ndarray  # per hectare; NaN where it was not measured
    of_trees: np.ndarray | None = None  # per hectare, for each tree that counts
    of_rows: np.ndarray | None = None  # of a column: each tree's own value, on every row of the tree list
    # How far `of_trees` rises with each cause of error: a metre of HEIGHT, or the logarithm of an equation's quantity.
    responses: dict[str, np.ndarray] = field(default_factory=dict)
    is_amount: bool = True  # False for such as a height or an age, which has a mean but no total
    on: Callable[[Tally], "Variable"] | None = None  # of a tree's variable: the same, for other trees

    def plus(self, other: "Variable") -> "Variable":
        of_trees = None if self.of_trees is None or other.of_trees is None else self.of_trees + other.of_trees
        causes = {*self.responses, *other.responses}
        responses = {
            cause: self.responses.get(cause, np.zeros(1)) + other.responses.get(cause, 0) for cause in sorted(causes)
        }
        own = self.on
        others = other.on
        return Variable(
            name=self.name,
            unit=self.unit,
            of_plots=self.of_plots + other.of_plots,
            of_trees=of_trees,
            responses=responses,
            on=(lambda tally: own(tally).plus(others(tally))) if own and others else None,
        )

    def scaled(self, name: str, factor: float) -> "Variable":
        own = self.on
        return Variable(
            name=name,
            unit=self.unit,
            of_plots=factor * self.of_plots,
            of_trees=None if self.of_trees is None else factor * self.of_trees,
            responses={cause: factor * response for cause, response in self.responses.items()},
            on=(lambda tally: own(tally).scaled(name, factor)) if own else None,
        )


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """A variable's total and its mean per hectare; or, with a denominator, the ratio of two totals."""

    name: str
    numerator: Variable
    denominator: Variable | None = None

    @property
    def units(self) -> tuple[str, str | None]:
        """Of the numerator, and of any denominator that it is counted on."""
        below = self.denominator.unit if self.denominator and self.numerator.is_amount else None
        return self.numerator.unit, below

    @property
    def unit(self) -> str:
        above, below = self.units
        return f"{above}/{'tree' if below == TREES else below}" if below else above

    @property
    def has_value(self) -> np.ndarray:
        known = np.isfinite(self.numerator.of_plots)
        return known & np.isfinite(self.denominator.of_plots) if self.denominator else known


def variable_name(book: Fieldbook, column: str, taken: list[str]) -> str:
    """Its header; or its role, for a customary amount that is not in board feet, if that name is free."""
    role = book.role(column)
    unit = book.units[column]
    is_lumber = unit is not None and quantity(unit).startswith("lumber")
    name = role if role in USUAL_UNITS and role not in taken and not is_lumber else column
    return f"{column}_column" if name in taken else name


class Measured(NamedTuple):
    """A column's values, in the metric unit that results are given in."""

    values: np.ndarray
    unit: str  # of a total
    is_per_area: bool | None  # None where the column gives no unit
    is_amount: bool = True


def in_usual_unit(book: Fieldbook, name: str, values: np.ndarray) -> Measured:
    unit = book.units[name]
    role = book.role(name) or ""
    measures = quantity(unit) if unit else None
    # In `snags_ha` or `tons/acre`, the header gives no more than the area that it is counted on.
    if unit in (None, "ha", "ac", "mu") or measures == "count per area":
        counted_on = None if role in LEVEL_ROLES else area_in_header(book, name)
        if counted_on is None:
            is_level = role in LEVEL_ROLES or (not role and has_word(name, "level"))
            return Measured(values, USUAL_UNITS.get(role, ""), None, is_amount=not is_level)
        is_metric = counted_on != "/ac" or role == "stems"
        return Measured(convert(values, counted_on, "/ha"), USUAL_UNITS.get(role, "") if is_metric else "", True)
    if measures in PER_AREA:
        per_hectare, total = PER_AREA[measures]
        return Measured(convert(values, unit, per_hectare), total, True)
    if measures in PER_PLOT:
        return Measured(convert(values, unit, PER_PLOT[measures]), PER_PLOT[measures], False)
    assert unit is not None
    metric = {"in": "cm", "ft": "m"}.get(unit, unit)
    return Measured(convert(values, unit, metric), metric, None, is_amount=False)
