"""Whether trees can be the size that their units make them, and which units would make them so."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ..settings.tables import Sizing
from ..tables.units import convert, unit_named
from ..text import DataError, Setting, Text, say, sentences
from .areas import parse_area
from .book import Fieldbook
from .dimensions import BREAST_HEIGHT

THICKEST, TALLEST = 1200.0, 130.0  # cm and m; no tree known is larger
TALLEST_STAND = 90  # m, in a grove of redwood
FEWEST_TREES, MOST_TREES = 5, 5000  # from which the typical tree is judged
# Each pair of units, with how much rarer it is than the usual ones. The scale is that of `Typical.oddness`.
RARITY = {("cm", "m"): 0, ("in", "ft"): 0, ("mm", "dm"): 0, ("mm", "m"): 0.5, ("cm", "dm"): 1, ("mm", "cm"): 1}
RARE, CONTRADICTS = 2.5, 1.5  # for any other pair, and for each unit that the table stated otherwise
US_UNITS = ("in", "ft", "ac", "/ac", "ft2", "ft2/ac", "ft3", "ft3/ac", "bf", "mbf", "bf/ac", "mbf/ac")
AS_LIKELY = 2  # Readings this close to the best are offered too.


@dataclass(frozen=True)
class Typical:
    """The median tree of a table, under one reading of its units."""

    dbh_unit: str
    height_unit: str
    dbh: float  # cm
    height: float  # m; NaN if there are none
    slenderness: float  # m above breast height for each cm

    @property
    def is_usual(self) -> bool:
        """From open woodland to dense eucalyptus. Inches and feet read as metric give a slenderness near 6."""
        stout = self.dbh > 60 and self.slenderness < 0.2
        return not (self.dbh > 150 or self.height > 50 or self.slenderness <= 0.14 or self.slenderness >= 2.4 or stout)

    @property
    def is_possible(self) -> bool:
        """From baobabs to bamboo, and up to groves of redwood."""
        return not (
            self.dbh > 400 or self.height > TALLEST_STAND or self.slenderness <= 0.075 or self.slenderness >= 3.5
        )

    @property
    def oddness(self) -> float:
        """Half its squared distance from a common tree: 20 cm, 15 m and 0.7, each with its spread on a log scale."""
        distances = np.log([self.dbh / 20, self.height / 15, self.slenderness / 0.7]) / [0.8, 0.6, 0.5]
        return float(np.nansum(distances**2) / 2)


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """Diameters and heights as they were typed, but for girths, which are divided by π."""

    book: Fieldbook
    settings: Sizing
    dbh_column: str
    is_girth: bool
    height_column: str | None
    dbh: np.ndarray
    height: np.ndarray

    @property
    def dbh_unit(self) -> str:
        return self.book.units[self.dbh_column] or "cm"

    @property
    def height_unit(self) -> str:
        return (self.height_column and self.book.units[self.height_column]) or "m"

    @cached_property
    def centimetres(self) -> np.ndarray:
        return convert(self.dbh, self.dbh_unit, "cm", self.dbh_column)

    @cached_property
    def metres(self) -> np.ndarray:
        return convert(self.height, self.height_unit, "m", self.height_column or "")

    def typical(self, dbh_unit: str, height_unit: str) -> Typical | None:
        rows = np.flatnonzero((self.dbh > 0) & (self.height > 0))
        has_heights = len(rows) >= FEWEST_TREES
        rows = rows if has_heights else np.flatnonzero(self.dbh > 0)
        if len(rows) < FEWEST_TREES:
            return None
        rows = rows[:: len(rows) // MOST_TREES + 1]
        dbh = convert(self.dbh[rows], dbh_unit, "cm", self.dbh_column)
        height = convert(self.height[rows], height_unit, "m", self.height_column or "")
        if not has_heights:
            return Typical(dbh_unit, height_unit, float(np.median(dbh)), np.nan, np.nan)
        slenderness = np.median((height - BREAST_HEIGHT) / dbh)
        return Typical(dbh_unit, height_unit, float(np.median(dbh)), float(np.median(height)), float(slenderness))

    def check_units(self) -> None:
        """Refuse units that make impossible trees, and unstated ones that make unusual trees."""
        now = self.typical(self.dbh_unit, self.height_unit)
        stated = all(self.book.states_unit(name) for name in (self.dbh_column, self.height_column) if name)
        if now and now.is_usual:
            self._question_us_units(now)
        if now is None or now.is_usual or (stated and now.is_possible):
            return
        message = "Read as {units}, the typical tree is {size}, which is not credible."
        units = now.dbh_unit if np.isnan(now.height) else f"{now.dbh_unit}, {now.height_unit}"
        advice = [self.advice(each) for each in self.other_readings()]
        advice += [self.advice(now)] if now.is_possible else []
        check = say("Check that {@dbh} and {@height} name the right columns.")
        raise DataError(
            sentences(say(message, units=units, size=describe_tree(now.dbh, now.height)), *(advice or [check]))
        )

    def _question_us_units(self, now: Typical) -> None:
        """Beside feet or acres, a size with no unit may well be in inches or feet."""
        units = self.book.units
        area = parse_area(str(getattr(self.settings, "plot_area", None)))
        of_prism = unit_named(str(getattr(self.settings, "baf", None)).lstrip("0123456789., "))
        stated = (*units.values(), *self.book.unit_pairs.values(), area and area.unit, of_prism)
        found = [unit for unit in stated if unit in US_UNITS]
        bare = [name for name in (self.dbh_column, self.height_column) if name and not units[name]]
        if not (found and bare):
            return
        us = self.typical(units[self.dbh_column] or "in", units.get(self.height_column or "") or "ft")
        if us and us.is_usual:
            evidence = say(
                "Column {name!r} gives no unit, and US units are in use ({unit}).", name=bare[0], unit=found[0]
            )
            raise DataError(sentences(evidence, *map(self.advice, sorted([us, now], key=self._cost))))

    def other_readings(self) -> list[Typical]:
        """The other units that give usual trees, the likeliest first."""
        has_heights = ((self.dbh > 0) & (self.height > 0)).sum() >= FEWEST_TREES
        pairs = product(("cm", "mm", "in", "m"), ("m", "dm", "ft", "cm") if has_heights else [self.height_unit])
        readings = [self.typical(*pair) for pair in pairs if pair != (self.dbh_unit, self.height_unit)]
        usual = sorted((each for each in readings if each and each.is_usual), key=self._cost)
        return [each for each in usual[:2] if self._cost(each) <= self._cost(usual[0]) + AS_LIKELY]

    def _cost(self, reading: Typical) -> float:
        units = {self.dbh_column: reading.dbh_unit, self.height_column: reading.height_unit}
        changed = [n for n, unit in units.items() if n and self.book.states_unit(n) and self.book.units[n] != unit]
        rarity = RARITY.get((reading.dbh_unit, reading.height_unit), RARE)
        return reading.oddness + rarity + CONTRADICTS * len(changed)

    def advice(self, reading: Typical) -> Text:
        if self.settings.dbh_unit or self.settings.height_unit:
            message = "Pass {dbh} {height} if it is {size}."
            dbh = Setting("dbh_unit", reading.dbh_unit)
            return say(
                message,
                dbh=dbh,
                height=Setting("height_unit", reading.height_unit),
                size=describe_tree(reading.dbh, reading.height),
            )
        units = {self.dbh_column: reading.dbh_unit}
        units |= {self.height_column: reading.height_unit} if self.height_column else {}
        return say(
            "Pass {units} if it is {size}.",
            units=self.book.units_advice(units),
            size=describe_tree(reading.dbh, reading.height),
        )


def describe_tree(dbh: float, height: float) -> Text:
    if np.isnan(height):
        return say("{dbh:.3g} cm thick", dbh=dbh)
    return say("{dbh:.3g} cm thick and {height:.3g} m tall", dbh=dbh, height=height)


def stray_diameters(dbh: np.ndarray) -> np.ndarray:
    """A diameter over a metre and three times the next thickest is a slip of the decimal point, not a tree."""
    sizes = np.unique(dbh[np.isfinite(dbh)])[-10:]
    gaps = np.flatnonzero((sizes[1:] > 3 * sizes[:-1]) & (sizes[1:] > 100))
    stray = dbh > sizes[gaps[0]] if len(gaps) else np.zeros(len(dbh), bool)
    return stray & (stray.mean() < 0.1)


def stand_heights(book: Fieldbook, name: str, unit: str) -> np.ndarray:
    """A column of dominant or mean heights, in its own unit. Those that no stand has are NaN."""
    height = book.noted_numbers(name)
    metres = convert(height, unit, "m", name)
    usual = np.median(metres[metres > 0]) if (metres > 0).sum() >= FEWEST_TREES else np.nan
    if usual > (TALLEST_STAND if book.states_unit(name) else 45):
        typed = float(convert(usual, "m", unit))
        sizes = {each: float(convert(typed, each, "m")) for each in ("ft", "dm", "cm", "m")}
        credible = [each for each, size in sizes.items() if 2 < size <= TALLEST_STAND]
        credible.sort(key=lambda each: abs(np.log(sizes[each] / 18)))  # the nearest to a common stand first
        message = "Pass {units} if it is {height:.3g} m."
        advice = [say(message, units=book.units_advice({name: each}), height=sizes[each]) for each in credible]
        message = "Read as {unit}, the typical height is {height:.3g} m, which is not credible."
        raise DataError(sentences(say(message, unit=unit, height=usual), *advice))
    book.account.note((metres < 0) | (metres > TALLEST), say("impossible height, taken as not measured"))
    book.account.note((metres >= 0) & (metres <= BREAST_HEIGHT), say("excluded: not above breast height"))
    return np.where((metres > BREAST_HEIGHT) & (metres <= TALLEST) & ~_wholly_filled(book, height), height, np.nan)


def _wholly_filled(book: Fieldbook, height: np.ndarray) -> np.ndarray:
    """The rows of a plots.csv whose stand height comes from a curve alone, which knows nothing of their site."""
    column = book.match("heights_measured")
    if column is None or not book[column].numeric:
        return np.zeros(len(book), bool)
    is_filled = (book.numbers(column) == 0) & np.isfinite(height)
    book.account.note(is_filled, say("no tree's height was measured, so its stand height is not used"))
    return is_filled


def question_other_heights(book: Fieldbook, expected: np.ndarray, unit: str, unused: list[str], setting: str) -> None:
    """Where no column of heights was found, stop if an unknown one is much like the heights that are expected."""
    for name in book.columns:
        is_output = name.endswith(("_predicted", "_lower", "_upper", "_filled"))
        if name in unused or is_output or book.role(name) not in (None, "mean_height") or not book[name].numeric:
            continue
        own = book.units[name] or unit
        if own not in ("m", "dm", "cm", "ft"):
            continue
        values = convert(book[name].numbers(), own, unit)
        rows = (values > 0) & (expected > 0)
        if rows.sum() < FEWEST_TREES or not (np.ptp(values[rows]) and np.ptp(expected[rows])):
            continue
        low, high = np.quantile(values[rows] / expected[rows], [0.25, 0.75])
        if low > 0.65 and high < 1.5 and np.corrcoef(values[rows], expected[rows])[0, 1] > 0.4:
            message = (
                "Column {name!r} looks like measured heights. Pass {column} if it is, or {none} if the table has none."
            )
            raise DataError(say(message, name=name, column=Setting(setting, name), none=Setting(setting, "none")))
