"""The change between visits, in words and tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...text import Text, say
from .change import NET, ChangeFacts
from .classes import ALL
from .layouts import of_quantity
from .shown import Shown, figure, name_of
from .variables import Quantity

if TYPE_CHECKING:
    from .result import InventoryResult

COMPONENTS = {
    "survivor_growth": say("Survivors' growth"),
    "ingrowth": say("Ingrowth"),
    "mortality": say("Mortality"),
    "removals": say("Removals"),
    "untraced": say("Untraced"),
    NET: say("Net change"),
}


def _rows(result: "InventoryResult", quantity: Quantity) -> pd.DataFrame:
    assert result.change is not None
    return result.change[result.change.variable == quantity.name]


def _of_whole(result: "InventoryResult", facts: ChangeFacts, quantity: Quantity) -> pd.DataFrame:
    """The components, and the net change last."""
    rows = _rows(result, quantity)
    rows = rows[(rows[facts.splits] == ALL).all(axis=1)]
    return rows.iloc[np.argsort(rows.component == NET, kind="stable")]


def headline(result: "InventoryResult") -> list[Text]:
    facts = result.change_facts
    if facts is None:
        return []
    quantity = facts.quantities[0]
    unit = Shown(result.details.is_us).mean(quantity)
    *parts, net = _of_whole(result, facts, quantity).itertuples()
    like = max(abs(each.mean) for each in (*parts, net)) * unit.factor
    reach = (net.upper - net.lower) / 2 / (result.design.hectares or 1)
    line = say(
        "{name}, net change a year: {value} ± {reach} {unit}, from {plots:,} remeasured plots.",
        name=name_of(quantity.name),
        value=figure(net.mean * unit.factor, like),
        reach=figure(reach * unit.factor, like) or "?",
        unit=unit.symbol,
        plots=net.plots,
    )
    for part in parts:
        value = figure(part.mean * unit.factor, like)
        line = say("{first} {name}: {value}.", first=line, name=COMPONENTS[part.component], value=value)
    return [line]


def warnings(result: "InventoryResult") -> list[Text]:
    facts = result.change_facts
    if facts is None:
        return []
    message = "Not in the change, as they have no earlier visit that was measured in full: {count:,} plots ({names})."
    unpaired = [say(message, count=facts.unpaired.count, names=facts.unpaired.names)] if facts.unpaired.count else []
    return [*unpaired, *facts.warnings]


def method(result: "InventoryResult") -> list[Text]:
    facts = result.change_facts
    if facts is None:
        return []
    message = (
        "Each plot is compared with its previous measured visit, {mean:.3g} years before on average ({least:.3g} to "
        "{most:.3g}). The figures are for one year, and losses are negative."
    )
    least, mean, most = facts.years
    of_components = say(
        "Trees that died or were cut count at their earlier size. Ingrowth includes trees that moved to a larger plot. "
        "Untraced trees cannot be matched between the visits, or are gone with no cause given."
    )
    is_split = len(_of_whole(result, facts, facts.quantities[0])) > 1
    return [say(message, least=least, mean=mean, most=most), *([of_components] if is_split else [])]


def tables(result: "InventoryResult", in_full: bool) -> dict[Text | None, pd.DataFrame]:
    """For each quantity, the components in the whole area; `in_full`, in every class too."""
    facts = result.change_facts
    if facts is None:
        return {}
    found: dict[Text | None, pd.DataFrame] = {}
    for quantity in facts.quantities:
        rows = _of_whole(result, facts, quantity)
        if in_full:
            rows = pd.concat([rows, _rows(result, quantity).drop(rows.index)])
        worded = rows.assign(component=pd.Series([COMPONENTS[name] for name in rows.component], rows.index, object))
        title = say("{name}, a year", name=name_of(quantity.name))
        found[title] = of_quantity(result, quantity, worded, ["component", *(facts.splits if in_full else [])])
    return found
