"""The area of the plots, from a column or from one stated value."""

import re

import numpy as np

from ..tables.table import Table
from ..tables.units import checked_unit, convert
from ..tables.words import tidy
from ..text import DataError, say


def stated_area(text: str) -> tuple[float, str] | None:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(\D.*)?", tidy(text))
    return (float(found[1]), found[2] or "") if found else None


def plot_hectares(table: Table, given: str | None) -> np.ndarray | None:
    stated = stated_area(given) if given else None
    if stated:
        name, area = "--plot-area", np.full(len(table), stated[0])
        unit = checked_unit(stated[1], "ha", "--plot-area") if stated[1] else None
    elif name := table.find(given, "--plot-area", "plot_area") or "":
        area, unit = table.numbers(name), table.units[name]
    else:
        return None
    if not (area > 0).any():
        raise DataError(say("{name} holds no plot area above zero.", name=name))
    usual = np.median(area[area > 0])
    if unit is None and 0.5 < usual < 20:
        raise DataError(
            say(
                "A plot area of {area:g} may be in ha, mu or m2. Give its unit, as in --plot-area 1ha or "
                "--units {name}=ha.",
                area=usual,
                name=name,
            )
        )
    unit = unit or ("m2" if usual >= 20 else "ha")
    table.chose(say("plot area"), name, unit)
    return convert(np.where(area > 0, area, np.nan), unit, "ha", name)
