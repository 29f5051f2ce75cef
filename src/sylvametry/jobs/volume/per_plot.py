"""Whether the target is per unit of area or per plot."""

import numpy as np

from ...fieldbook.areas import read_plot_areas
from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...mapping.totals import DENSITIES, PER_PLOT
from ...settings.declaration import refuse_unless
from ...text import DataError, Setting, say
from .settings import VolumeSettings

SMALL_VOLUME = 20  # A typical volume under this is as likely to be per plot as per hectare.
SAME_AREA = 0.01  # of their mean: the most by which the plots' areas may differ, as rounding makes them


def plot_hectares(book: Fieldbook, settings: VolumeSettings, targets: list[str]) -> float | None:
    """The plots' area if the targets are per plot; None if they are per unit of area, or are no amounts at all."""
    per_plot = [target for target in targets if settings.per != "ha" and book.units[target] in PER_PLOT]
    others = [target for target in targets if book.units[target] not in (None, *PER_PLOT)]
    if per_plot and others:
        message = "{first!r} is per plot and {second!r} is not. Give both per hectare, or map them in two runs."
        raise DataError(say(message, first=per_plot[0], second=others[0]))
    (hectares,) = {_of_target(book, settings, target) for target in targets}
    return hectares


def _of_target(book: Fieldbook, settings: VolumeSettings, target: str) -> float | None:
    unit = book.units[target]
    per = settings.per
    if per == "plot" and unit in DENSITIES:
        message = "{name!r} is headed as per unit of area, yet {@per:plot} is given. State its unit with {@units}."
        raise DataError(say(message, name=target))
    if per == "ha" and unit not in DENSITIES:
        book.units[target] = f"{unit}/ha" if f"{unit}/ha" in DENSITIES else "ha"
    if per == "ha" or (per is None and unit and unit not in PER_PLOT):
        refuse_unless(False, settings, ["plot_area"], Setting("per", "plot"))
        return None
    stated = read_plot_areas(book, settings.plot_area)
    areas = stated.hectares if stated else None
    if per is None and unit is None:
        _take_as_per_hectare(book, target, has_areas=areas is not None)
        return None
    if areas is None or np.ptp(areas[np.isfinite(areas)]) > SAME_AREA * np.nanmean(areas):
        message = (
            "{name!r} is per plot, so totals need one plot area for all: give {@plot_area}, or a column "
            "that is per hectare."
        )
        raise DataError(say(message, name=target))
    return float(np.nanmean(areas))


def _take_as_per_hectare(book: Fieldbook, target: str, has_areas: bool) -> None:
    """Say so, or ask if the table gives reason to think otherwise."""
    values = book.numbers(target)
    stocked = values[values > 0]
    is_small = book.role(target) in roles("yield_targets") and len(stocked) and np.median(stocked) < SMALL_VOLUME
    if has_areas or is_small:
        message = "{name!r} gives no unit, and may be per hectare or per plot. Say which with {@per:ha} or {@per:plot}."
        raise DataError(say(message, name=target))
    message = "{name!r} gives no unit, and is taken to be per hectare. If it is not, see {@per}."
    book.account.remark(say(message, name=target))
