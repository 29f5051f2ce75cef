"""Plot areas, as crews write them: `400`, `0,04 ha`, `20x20`, `1/10 acre`, `r=11.28 m`."""

import re
from dataclasses import dataclass

import numpy as np

from ..tables.cells import NO_NUMBER, spell
from ..tables.units import convert, quantity, unit_named
from ..tables.words import tidy
from ..text import DataError, Setting, Text, say
from .book import Fieldbook

# A bare number up to the first is in hectares, and from the second on in square metres. Between them lie the
# usual plots of one hectare and of one mu.
MOST_HECTARES, FEWEST_SQUARE_METRES = 0.5, 20
PARTS_OF_AN_ACRE = (4, 5, 10, 20, 24, 25, 40, 50, 100)
LARGEST_USUAL_PLOT = 2500  # m²
LARGEST_ODD_PLOT = 10_000  # m². A larger plot is laid out in round hundreds.
_NUMBER = r"(\d[\d.,]*|[.,]\d+)"
_UNIT = r"[ -]?([^\d\s.,x×*/][^x×*]*?)?"
_PLAIN = re.compile(rf"{_NUMBER}{_UNIT}$")
_FRACTION = re.compile(rf"(\d+) ?[/⁄] ?([1-9]\d*)(?:th|rd|nd)?{_UNIT}$")
_RECTANGLE = re.compile(rf"{_NUMBER}{_UNIT} ?[x×*] ?{_NUMBER}{_UNIT}$")
_CIRCLE = re.compile(rf"(?:r|radius) ?=? ?{_NUMBER}{_UNIT}$")


@dataclass(frozen=True)
class Area:
    size: float
    unit: str | None
    of_sides: bool = False  # a product of two lengths that gave no unit


def parse_area(text: str, of_plot: bool = True) -> Area | None:
    text = tidy(text)
    if found := _PLAIN.match(text):
        return _area(_number(found[1], found[2], of_plot), found[2])
    if found := _FRACTION.match(text):
        return _area(int(found[1]) / int(found[2]), found[3])
    if found := _RECTANGLE.match(text):
        return _of_lengths(_number(found[1]) * _number(found[3]), found[4] or found[2])
    if found := _CIRCLE.match(text):
        return _of_lengths(np.pi * _number(found[1]) ** 2, found[2])
    return None


def _number(text: str, spelled: str | None = None, of_plot: bool = True) -> float:
    """Where a mark may be either, `1.000 m²` is a thousand, and `1,000 ha` is one. `666.667 m²` is a plot of one mu."""
    number, mark = spell(text)
    if mark != "?":
        return float(number or "nan")
    unit = unit_named(spelled or "")
    whole = float(re.sub("[.,]", "", text))
    is_no_plot = of_plot and unit == "m2" and whole > LARGEST_ODD_PLOT and whole % 100
    return whole if unit in ("m2", "ft2") and not is_no_plot else float(text.replace(",", "."))


def _area(size: float, spelled: str | None) -> Area | None:
    unit = unit_named(spelled or "")
    if np.isnan(size) or (spelled and (unit is None or quantity(unit) != "area")):
        return None
    return Area(size, unit)


def _of_lengths(size: float, spelled: str | None) -> Area | None:
    unit = unit_named(spelled or "")
    if np.isnan(size) or (spelled and unit not in ("m", "ft", "m2", "ft2")):
        return None
    return Area(size, f"{unit.removesuffix('2')}2") if unit else Area(size, None, of_sides=True)


@dataclass(frozen=True)
class PlotAreas:
    hectares: np.ndarray  # of each row; NaN where it has none
    column: str | None  # None for one area in a setting
    unit: str | None  # of the numbers that gave none themselves


def read_plot_areas(book: Fieldbook, given: object, in_inches: bool = False) -> PlotAreas | None:
    """The areas that the user gave, as one value or a column, or else those in the customary column."""
    text = None if given is None else str(given)
    if text is not None and not book.is_none(text) and not book.match(text):
        return _stated_area(book, text, in_inches)
    if name := book.find(text, "plot_area", "plot_area", "plot_radius"):
        hectares, unit = _column_hectares(book, name, in_inches)
        if text is None and np.isnan(hectares).all():
            return None
        if not (hectares > 0).any():
            raise DataError(say("{name} holds no plot area above zero.", name=name))
        return PlotAreas(np.where(hectares > 0, hectares, np.nan), name, unit)
    return None


def plain_area_column(book: Fieldbook, plots: int) -> str | None:
    """A column headed only `area` or `radius`, if its unit and values show it to be the plots'."""
    for name in book.with_role("area", "radius"):
        unit = book.units[name]
        is_radius = book.role(name) == "radius"
        if unit is None or quantity(unit) != ("length" if is_radius else "area") or not book[name].numeric:
            continue
        values = np.unique(book[name].numbers()[book[name].numbers() > 0])
        area = np.pi * convert(values, unit, "m") ** 2 if is_radius else convert(values, unit, "m2")
        # A stand is larger than a plot, and crowns have more sizes than there are plots.
        if (
            0 < len(area) <= plots < len(book) / 2
            and area[0] >= FEWEST_SQUARE_METRES
            and area[-1] <= LARGEST_USUAL_PLOT
        ):
            return name
    return None


def _stated_area(book: Fieldbook, text: str, in_inches: bool) -> PlotAreas:
    area = parse_area(text)
    if area is None or not area.size > 0:
        message = "{@plot_area} takes a column, or an area such as 400m2, 0.04ha, 20x20 or 1/10ac; not {value!r}."
        raise DataError(say(message, value=text))
    unit = area.unit or _evident_unit(area.size, area.of_sides, in_inches)
    if unit is None:
        _question_fraction(np.array([area.size]), area.of_sides, in_inches)
        likely = _likely_unit(area.size, area.of_sides, in_inches)
        raise DataError(_unit_doubt(area.size, Setting("plot_area", f"{area.size:g}{likely}"), likely))
    book.account.chose(say("plot area"), f"{area.size:g}", unit)
    return PlotAreas(np.full(len(book), convert(area.size, unit, "ha")), None, unit)


def _column_hectares(book: Fieldbook, name: str, in_inches: bool) -> tuple[np.ndarray, str | None]:
    column = book[name]
    unit = book.units[name]
    if book.role(name) in ("plot_radius", "radius"):
        unit = unit or ("ft" if in_inches else "m")
        book.account.chose(say("plot radius"), name, unit)
        return convert(np.pi * convert(book.numbers(name), unit, "m", name) ** 2, "m2", "ha"), None

    # Cells that are plain numbers follow the file's decimal mark. The others are spelled out.
    spelled = [None if tidy(text) in NO_NUMBER or spell(text)[0] else parse_area(text) for text in column.texts]
    is_spelled = np.array([area is not None for area in spelled])[column.codes]
    if (unread := column.typos & ~is_spelled).any():
        row = int(unread.argmax())
        message = "Column {name!r} should hold plot areas, such as 400 m2 or 20x20, but row {row} has {value!r}."
        raise DataError(say(message, name=name, row=int(book.table.lines[row]), value=column.cell(row)[:60]))
    sizes = np.array([area.size if area else np.nan for area in spelled])[column.codes]
    sizes = np.where(is_spelled, sizes, column.numbers() if is_spelled.any() else book.numbers(name))
    own = np.array([convert(1.0, area.unit, "ha") if area and area.unit else np.nan for area in spelled])[column.codes]
    bare = np.isnan(own) & (sizes > 0)
    if unit in ("m", "ft"):  # as in `plot size (m)`, over `20x20`
        unit = f"{unit}2"
    if unit is None and bare.any():
        usual = float(np.median(sizes[bare]))
        of_sides = any(area.of_sides for area in spelled if area)
        if (unit := _evident_unit(usual, of_sides, in_inches)) is None:
            _question_fraction(sizes[bare], of_sides, in_inches)
            likely = _likely_unit(usual, of_sides, in_inches)
            raise DataError(_unit_doubt(usual, book.units_advice({name: likely}), likely))
    book.account.chose(say("plot area"), name, unit)
    return np.where(np.isnan(own), convert(sizes, unit, "ha", name), sizes * own), unit


def _evident_unit(size: float, of_sides: bool, in_inches: bool) -> str | None:
    if in_inches:
        return None
    return "m2" if of_sides or size >= FEWEST_SQUARE_METRES else "ha" if size <= MOST_HECTARES else None


def _question_fraction(sizes: np.ndarray, of_sides: bool, in_inches: bool) -> None:
    """A US cruiser calls a tenth-acre plot a 10."""
    if not in_inches or of_sides or not np.isin(sizes, PARTS_OF_AN_ACRE).all():
        return
    if np.ptp(sizes):
        raise DataError(say("The plot sizes look like parts of an acre. Write them as 1/10 ac, or with their unit."))
    message = "A plot size of {size:g} gives no unit. Pass {advice} if it means that, or else give the area's unit."
    raise DataError(say(message, size=sizes[0], advice=Setting("plot_area", f"1/{sizes[0]:g}ac")))


def _likely_unit(size: float, of_sides: bool, in_inches: bool) -> str:
    if not in_inches:
        return "ha"
    return "ft2" if of_sides or size >= FEWEST_SQUARE_METRES else "ac"


def _unit_doubt(size: float, advice: Setting, unit: str) -> Text:
    message = (
        "A plot area of {size:g} gives no unit. Pass {advice} if it is in {unit}, or else put ha, mu, m2, ac or ft2 "
        "in its place."
    )
    return say(message, size=size, advice=advice, unit=unit)
