"""What each tree adds to its plot: stems, basal area, volume, and any column of the tree list."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...fieldbook.dimensions import basal_area
from ...fieldbook.trees import TreeList
from ...fieldbook.vocabulary import roles
from ...sampling.model_errors import ErrorSource
from ...tables.units import convert
from ...text import DataError, Setting, Text, listed, say
from ..common.tree_volumes import VolumeEquations, species_names
from ..height.filling import Filling, fill_heights
from .cruise import Cruise
from .settings import InventorySettings
from .tally import DiameterClasses, Tally
from .variables import TREES, Variable, in_usual_unit

# A stem's volume over its basal area [m]. A sapling has about 1, and the tallest forests about 35. A slip of unit is
# off by 35 times (ft³), or 1,000 (dm³).
FORM_HEIGHTS = (0.5, 50.0)


@dataclass(frozen=True, kw_only=True)
class HeightFacts:
    """Of the trees that count."""

    measured: int
    filled: int
    method: str
    rmse: float  # m


@dataclass(frozen=True, kw_only=True)
class TreeVariables:
    """Heights are filled only if something `needs_heights`, and when it first asks for them."""

    cruise: Cruise
    trees: TreeList
    tally: Tally
    classes: DiameterClasses
    equations: VolumeEquations | None
    needs_heights: bool
    settings: InventorySettings

    @cached_property
    def filling(self) -> Filling | None:
        if not self.needs_heights:
            return None
        if self.trees.columns.height is None:
            message = "Heights are needed, and no column has them; found {found}. Name it with {@height}."
            raise DataError(say(message, found=listed(self.trees.book.columns, 40)))
        return fill_heights(self.trees, self.tally.rows, self.settings, self.settings.seed)

    @cached_property
    def heights(self) -> np.ndarray:
        """Of every row, in metres."""
        return self.filling.heights if self.filling else convert(self.trees.height, self.trees.columns.height_unit, "m")

    @property
    def height_errors(self) -> list[ErrorSource]:
        return [source.take(self.tally.rows) for source in self.filling.errors] if self.filling else []

    @property
    def height_facts(self) -> HeightFacts | None:
        if self.filling is None:
            return None
        measured = int(np.isfinite(self.filling.trees.height[self.tally.rows]).sum())
        filled = len(self.tally.rows) - measured
        return HeightFacts(measured=measured, filled=filled, method=self.filling.method, rmse=self.filling.rmse)

    @cached_property
    def by_equations(self) -> np.ndarray:
        """Every row's volume [m³]."""
        assert self.equations is not None
        return self.equations.volumes(self.trees.dbh, self.heights)

    def stems(self) -> Variable:
        return self._summed("stems", TREES, np.ones(len(self.tally.rows)))

    def basal_area(self) -> Variable:
        return self._summed("basal_area", "m2", basal_area(self.tally.dbh))

    def diameter(self, name: str) -> Variable:
        return self._summed(name, "cm", self.tally.dbh, is_amount=False)

    def height(self, name: str) -> Variable:
        heights = self.heights[self.tally.rows]
        return self._summed(name, "m", heights, by_height=np.ones(len(heights)), is_amount=False)

    def volume_by_equations(self) -> Variable:
        assert self.equations is not None
        rows = self.tally.rows
        volume = self.by_equations[rows]
        if not self._is_credible(volume):
            message = (
                "By {@equations}, a typical tree of {dbh:.3g} cm holds {volume:.3g} m³, which no stem does. They must "
                "give m³ from a diameter in cm and a height in m."
            )
            raise DataError(say(message, dbh=np.median(self.tally.dbh), volume=np.median(volume)))
        by_height = np.nan_to_num(self.equations.c[rows] * volume / self.heights[rows])
        return self._summed("volume", "m3", volume, by_height=by_height)

    def column(self, column: str, name: str) -> Variable:
        book = self.trees.book
        rows = self.tally.rows
        role = book.role(column)
        if role == "volume" and book.units[column] is None:  # It has that of the other sizes, if that makes stems.
            book.units[column] = "ft3" if self.cruise.is_in_inches else "m3"
        measured = in_usual_unit(book, column, book.noted_numbers(column))
        values = self._without_blanks(column, measured.values, measured.is_amount)
        if role in roles("never_negative") and (values[rows] < 0).any():
            negative = book.account.row_numbers(rows[values[rows] < 0])
            raise DataError(say("{name!r} is below zero in row {rows}.", name=column, rows=negative))
        if measured.is_per_area and self.trees.per_ha is not None:  # Each tree's value has been expanded already.
            values = np.divide(values, self.trees.per_ha, out=np.zeros(len(values)), where=self.trees.per_ha > 0)
        if role == "volume" and measured.unit == "m3":
            self._check_volumes(column, values[rows])
        book.account.chose(say("tree volume") if name == "volume" else say("target"), column, book.units[column])
        unit = measured.unit if book.units[column] or measured.is_per_area else ""
        return replace(self._summed(name, unit, values[rows], is_amount=measured.is_amount), of_rows=values)

    def gaps_in(self, column: str) -> np.ndarray:
        """The rows whose blank is not explained by their being thinner than every tree that has a value."""
        blank = np.isnan(self.trees.book.numbers(column)[self.tally.rows])
        thinnest = self.tally.dbh[~blank].min() if not blank.all() else 0
        return self.tally.rows[blank & (self.tally.dbh >= thinnest)]

    def _without_blanks(self, column: str, values: np.ndarray, is_amount: bool) -> np.ndarray:
        book = self.trees.book
        blank = np.isnan(values[self.tally.rows])
        gaps = self.gaps_in(column) if is_amount else self.tally.rows[blank]
        if len(gaps):
            message = "{name!r} is blank on {count:,} live trees (row {rows}), so it has no total. Fill them in."
            fault = say(message, name=column, count=len(gaps), rows=book.account.row_numbers(gaps))
            raise DataError(_with_ways_round(fault) if book.role(column) == "volume" else fault)
        if not blank.any():
            return values
        thinnest = self.tally.dbh[~blank].min()
        unit = self.classes.unit
        message = "{name!r} is blank on the {count:,} live trees under {least:.4g} {unit} alone; they count as zero."
        book.account.remark(
            say(message, name=column, count=int(blank.sum()), least=convert(thinnest, "cm", unit), unit=unit)
        )
        return np.where(np.isnan(values) & (self.trees.dbh < thinnest), 0, values)

    def _check_volumes(self, column: str, volumes: np.ndarray) -> None:
        if self._is_credible(volumes):
            return
        book = self.trees.book
        typed = book.numbers(column)[self.tally.rows]
        likely = next((unit for unit in ("m3", "dm3", "ft3") if self._is_credible(convert(typed, unit, "m3"))), "m3/ha")
        message = "In {unit}, the volumes in {name!r} do not fit the trees' diameters. Give their unit, as in {advice}."
        raise DataError(say(message, unit=book.units[column], name=column, advice=book.units_advice({column: likely})))

    def _is_credible(self, volume: np.ndarray) -> bool:
        form_heights = (volume / basal_area(self.tally.dbh))[volume > 0]
        return not len(form_heights) or bool(FORM_HEIGHTS[0] < np.median(form_heights) < FORM_HEIGHTS[1])

    def _summed(
        self, name: str, unit: str, values: np.ndarray, by_height: np.ndarray | None = None, is_amount: bool = True
    ) -> Variable:
        of_trees = self.tally.per_ha * values
        sums = np.bincount(self.tally.plot, of_trees, len(self.cruise.plots))
        return Variable(
            name=name,
            unit=unit,
            of_plots=np.where(self.cruise.measured, sums, np.nan),
            of_trees=of_trees,
            by_height=None if by_height is None else self.tally.per_ha * by_height,
            is_amount=is_amount,
        )


def _with_ways_round(fault: Text) -> Text:
    message = "{fault} Or give {@equations}, or pass {advice} for stems and basal area alone."
    return say(message, fault=fault, advice=Setting("target", "none"))


def read_equations(trees: TreeList, tally: Tally, settings: InventorySettings) -> VolumeEquations | None:
    """Equations that serve every tree that counts."""
    if settings.equations is None:
        return None
    equations = VolumeEquations.read(settings.equations, trees, "equations")
    if len(lacking := tally.rows[np.isnan(equations.a[tally.rows])]):
        message = (
            "There is no volume equation for {names}. Add a row for each to the table of {@equations}, or one whose "
            "species is * for all others."
        )
        raise DataError(say(message, names=species_names(trees, lacking)))
    return equations
