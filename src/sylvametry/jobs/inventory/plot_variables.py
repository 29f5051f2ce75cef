"""The columns of a table of plots, as values per hectare."""

import numpy as np

from ...fieldbook.areas import parse_area, read_plot_areas
from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import mentions, roles
from ...text import DataError, say
from ..common.choose_columns import read_targets
from .cruise import Cruise
from .settings import InventorySettings
from .variables import SHARE, Measured, Variable, in_usual_unit

LARGEST_SHARE = 1.1  # An inventory may raise its shares a little, to make up for ground that it could not reach.
SMALL_VOLUME = 20  # A typical volume under this is as likely to be per plot as per hectare.
OTHER_AREAS = {"ac": {"volume": "ft3/ac", "basal_area": "ft2/ac"}, "mu": {"volume": "m3/mu"}}  # with usual units


def plot_variable(cruise: Cruise, column: str, name: str, settings: InventorySettings) -> Variable:
    book = cruise.plots
    cruise.need_on_every_plot(column)
    measured = in_usual_unit(book, column, read_targets(book, [column])[:, 0])
    if not measured.is_amount:
        return Variable(name=name, unit=measured.unit, of_plots=measured.values, is_amount=False)
    if measured.is_per_area is None and _is_share(book, column, measured):
        message = "{name!r} runs from 0 to about 1, so it is taken as a share of the plot, and its total is an area."
        book.account.remark(say(message, name=column))
        return Variable(name=name, unit=SHARE, of_plots=measured.values)
    is_per_area = _is_per_area(cruise, column, measured, settings)
    values = measured.values if is_per_area else _per_hectare(cruise, column, measured.values, settings)
    return Variable(name=name, unit=measured.unit, of_plots=values)


def _is_share(book: Fieldbook, column: str, measured: Measured) -> bool:
    known = measured.values[np.isfinite(measured.values)]
    return book.role(column) not in [*roles("amounts"), "stems"] and bool(
        ((known >= 0) & (known <= LARGEST_SHARE)).all()
    )


def _is_per_area(cruise: Cruise, column: str, measured: Measured, settings: InventorySettings) -> bool:
    if measured.is_per_area is not None:
        return measured.is_per_area
    if settings.per:
        return settings.per == "ha"
    _question_other_areas(cruise, column, settings)
    values = measured.values[measured.values > 0]
    is_small = cruise.plots.role(column) in roles("yield_targets") and len(values) and np.median(values) < SMALL_VOLUME
    if (
        is_small
        or mentions(column, "of_one_plot")
        or settings.plot_area
        or cruise.plots.with_role("plot_area", "plot_radius")
    ):
        message = "{name!r} gives no unit, and may be per hectare or per plot. Say which with {@per:ha} or {@per:plot}."
        raise DataError(say(message, name=column))
    message = "{name!r} gives no unit, and is taken to be per hectare. If it is not, see {@per}."
    cruise.plots.account.remark(say(message, name=column))
    return True


def _question_other_areas(cruise: Cruise, column: str, settings: InventorySettings) -> None:
    """Beside acres or mu, a bare amount is as likely to be on those as on a hectare."""
    book = cruise.plots
    area = parse_area(str(settings.area))
    stated = [unit.rpartition("/")[2] for unit in (*book.units.values(), area and area.unit) if unit]
    for own, usual in OTHER_AREAS.items():
        if own in stated:
            message = "{name!r} gives no unit, and {area} is in use. Give its unit, as in {advice}; or see {@per}."
            advice = book.units_advice({column: usual.get(book.role(column) or "", f"/{own}")})
            raise DataError(say(message, name=column, area=own, advice=advice))


def _per_hectare(cruise: Cruise, column: str, values: np.ndarray, settings: InventorySettings) -> np.ndarray:
    book = cruise.plots
    if settings.per == "ha" and cruise.trees is None:
        message = "{name!r} is headed as per plot, yet {@per:ha} is given. State its unit with {@units}, such as m3/ha."
        raise DataError(say(message, name=column))
    areas = read_plot_areas(book, settings.plot_area, cruise.is_in_inches)
    if areas is None:
        message = (
            "{name!r} is per plot, so it needs the plots' area: give {@plot_area}, or a column that is per hectare."
        )
        raise DataError(say(message, name=column))
    if (lacking := cruise.measured & (np.abs(values) > 0) & np.isnan(areas.hectares)).any():
        raise DataError(
            say("Plot {names} has a value of {name!r}, but no area.", names=cruise.names(lacking), name=column)
        )
    return np.where(values == 0, 0, values / areas.hectares)
