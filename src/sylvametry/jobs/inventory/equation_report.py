"""What an inventory says of its equations, its heights and its carbon."""

from typing import TYPE_CHECKING

import pandas as pd

from ...fieldbook.vocabulary import mentions
from ...tables.units import convert
from ...text import Text, listed, say
from ..equations.amounts import Use
from ..equations.equation import Equation
from .layouts import frame
from .shown import Shown, name_of

if TYPE_CHECKING:
    from .result import InventoryResult


def table(result: "InventoryResult") -> pd.DataFrame | None:
    """A row for each equation that was used."""
    uses = result.details.equations
    if not uses:
        return None
    unit = "in" if result.details.is_us else "cm"
    columns = [
        (say("Variable"), [name_of(each.equation.quantity) for each in uses]),
        (say("Species"), [each.species for each in uses]),
        (say("Equation"), [each.equation.written for each in uses]),
        (say("Source"), [each.equation.origin for each in uses]),
        (say("Range of diameters"), [_range(each.equation, unit) for each in uses]),
        (say("Trees"), pd.Series([each.trees for each in uses])),
        (say("Outside its range"), pd.Series([each.outside for each in uses])),
        (say("Its error"), [each.equation.stated_error or say("Not stated, and left out") for each in uses]),
    ]
    return frame([(heading, cells) for heading, cells in columns if any(cell != "" for cell in cells)])


def _range(equation: Equation, unit: str) -> Text | str:
    least, most = (convert(limit, "cm", unit) for limit in (equation.least_dbh, equation.most_dbh))
    if most < float("inf"):
        return f"{least:.4g}–{most:.4g} {unit}"
    return f"≥ {least:.4g} {unit}" if least else ""


def assumptions(result: "InventoryResult") -> list[Text]:
    """What the totals rest on, and which errors they leave out."""
    details = result.details
    lines = list(details.equation_remarks)
    for quantity, uses in _by_quantity(result).items():
        silent = sum(each.equation.stated_error is None for each in uses)
        if silent == len(uses):
            lines.append(
                say("{name}: no error is stated for its equation, so that is left out.", name=name_of(quantity))
            )
        elif silent:
            message = "{name}: no error is stated for {count:,} of its {all:,} equations, so theirs is left out."
            lines.append(say(message, name=name_of(quantity), count=silent, all=len(uses)))
    carbon = details.carbon
    if carbon and carbon.fraction is not None:
        if carbon.root_ratio is not None:
            message = "Roots are {ratio:g} of {mass}, and carbon is {fraction:g} of the two together."
        elif any(mentions(name, "roots") for name in carbon.of):
            message = "Carbon is {fraction:g} of {mass}."
        else:
            message = "Carbon is {fraction:g} of {mass}, with no roots added; see {@root_ratio}."
        mass = say("the biomass") if carbon.of == ["biomass"] else " + ".join(carbon.of)
        lines.append(say(message, fraction=carbon.fraction, ratio=carbon.root_ratio, mass=mass))
    if carbon:
        lines.append(say("CO₂e is carbon × 44/12. These factors are taken to have no error."))
    return lines


def _by_quantity(result: "InventoryResult") -> dict[str, list[Use]]:
    uses: dict[str, list[Use]] = {}
    for each in result.details.equations:
        uses.setdefault(each.equation.quantity, []).append(each)
    return uses


def beyond_range(result: "InventoryResult") -> list[Text]:
    counts = {name: sum(each.outside for each in uses) for name, uses in _by_quantity(result).items()}
    if not any(counts.values()):
        return []
    message = "Trees outside the range of their equation, which is extrapolated to them: {counts}."
    return [say(message, counts=listed(f"{name} {count:,}" for name, count in counts.items() if count))]


def heights(result: "InventoryResult") -> list[Text]:
    facts = result.details.heights
    if facts is None:
        return []
    unit = Shown(result.details.is_us).unit("m")
    message = (
        "Of the trees that count, {measured:,} have a measured height, and {filled:,} were filled from "
        "those by the height model (method {method}). A filled height is typically off by {rmse:.2f} {unit}."
    )
    rmse = facts.rmse * unit.factor
    filled = say(
        message, measured=facts.measured, filled=facts.filled, method=facts.method, rmse=rmse, unit=unit.symbol
    )
    shared = say(
        "The height model's error is that of the curve, which all trees share; of each plot's calibration, which its "
        "trees share; and of single trees."
    )
    return [filled, shared]
