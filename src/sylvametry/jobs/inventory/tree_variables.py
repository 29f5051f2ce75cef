"""What each tree adds to its plot: stems, basal area, volume, and any column of the tree list."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...fieldbook.dimensions import basal_area
from ...fieldbook.keys import Key
from ...fieldbook.trees import TreeList
from ...fieldbook.vocabulary import roles
from ...sampling.model_errors import ErrorSource
from ...tables.units import convert
from ...text import DataError, Setting, Text, listed, say
from ..equations.amounts import Amount, Equations, Use, unserved
from ..equations.equation import metric_unit, mistakable_units
from ..equations.plausibility import BARE_UNITS, WHOLE, implausible
from ..height.filling import Filling, fill_heights
from .cruise import Cruise
from .settings import InventorySettings
from .shown import name_of
from .tally import DiameterClasses, Tally
from .variables import HEIGHT, TREES, Variable, in_usual_unit, variable_name

OfTrees = tuple[np.ndarray, dict[str, np.ndarray]]  # each tree's value, and its response to each cause of error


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
    valued: np.ndarray  # the rows that need values: those of the tally, and of the visits that it is compared with
    classes: DiameterClasses
    equations: Equations
    needs_heights: bool
    settings: InventorySettings

    @cached_property
    def filling(self) -> Filling | None:
        if not self.needs_heights:
            return None
        if self.trees.columns.height is None:
            message = "Heights are needed, and no column has them; found {found}. Name it with {@height}."
            raise DataError(say(message, found=listed(self.trees.book.columns, 40)))
        return fill_heights(self.trees, self.valued, self.settings, self.settings.seed)

    @cached_property
    def heights(self) -> np.ndarray:
        """Of every row, in metres."""
        return self.filling.heights if self.filling else convert(self.trees.height, self.trees.columns.height_unit, "m")

    def errors(self, tally: Tally) -> dict[str, list[ErrorSource]]:
        """By cause. With no column of stands, a plot's trees share a stand's departure from an equation."""
        of_heights = [source.take(tally.rows) for source in self.filling.errors] if self.filling else []
        plots = self.cruise.plots
        stands = Key.of(plots, plots.with_role("stand", "cluster")[:1]).codes_or_own[tally.plot]
        return {HEIGHT: [*of_heights], **{name: each.errors(stands) for name, each in self._counted(tally).items()}}

    @property
    def height_facts(self) -> HeightFacts | None:
        if self.filling is None:
            return None
        measured = int(np.isfinite(self.filling.trees.height[self.tally.rows]).sum())
        filled = len(self.tally.rows) - measured
        return HeightFacts(measured=measured, filled=filled, method=self.filling.method, rmse=self.filling.rmse)

    @cached_property
    def amounts(self) -> dict[str, Amount]:
        """By the equations, of every row that has a diameter."""
        column = None if self.equations.gives("volume") else self.amount_column("volume")
        takes_volume = column and self.equations.needs("V", self.tally.rows)
        volume = self.column(column, "volume") if column and takes_volume else None
        measured = volume.of_rows if volume and volume.unit == "m3" else None
        return self.equations.applied(self.heights, measured, self.valued)

    @cached_property
    def counted(self) -> dict[str, Amount]:
        return self._amounts_of(self.tally.rows)

    def _counted(self, tally: Tally) -> dict[str, Amount]:
        return self.counted if tally is self.tally else self._amounts_of(tally.rows)

    def _amounts_of(self, rows: np.ndarray) -> dict[str, Amount]:
        places = self.equations.places(rows)
        return {name: each.take(places) for name, each in self.amounts.items()}

    def uses(self) -> list[Use]:
        return [use for each in self.counted.values() for use in each.uses()]

    def amount_column(self, role: str) -> str | None:
        """The column of the trees' own volumes, or masses."""
        book = self.cruise.book
        of_trees = (name for name in book.with_role(role) if not self.cruise.is_of_plots(name))
        return next((name for name in of_trees if any(book[name].texts)), None)

    def own_amounts(self) -> dict[str, Variable]:
        """By column: the trees' own volumes and masses that are totalled unasked. It fills no heights."""
        book = self.cruise.book
        target = self.settings.target
        by_equations = [each.quantity for each in self.equations.amounts]
        own = {}
        for role in WHOLE:
            column = self.amount_column(role)
            if column is None:
                continue
            if role in by_equations:
                message = "{quantity} is from {@equations}, and not from {name!r}."
                book.account.remark(say(message, quantity=name_of(role), name=column))
            elif (target is not None or role != "volume") and len(self.gaps_in(column)):
                book.account.remark(say("{name!r} is blank on some live trees, so it is not totalled.", name=column))
            elif not book.is_none(target) and column not in by_equations:
                own[column] = self.column(column, variable_name(book, column, by_equations))
        return own

    def stems(self) -> Variable:
        return self._summed("stems", TREES, lambda tally: (np.ones(len(tally.rows)), {}))

    def basal_area(self) -> Variable:
        return self._summed("basal_area", "m2", lambda tally: (basal_area(tally.dbh), {}))

    def diameter(self, name: str) -> Variable:
        return self._summed(name, "cm", lambda tally: (tally.dbh, {}), is_amount=False)

    def height(self, name: str) -> Variable:
        def of_trees(tally: Tally) -> OfTrees:
            return self.heights[tally.rows], {HEIGHT: np.ones(len(tally.rows))}

        return self._summed(name, "m", of_trees, is_amount=False)

    def by_equations(self, name: str) -> Variable:
        def of_trees(tally: Tally) -> OfTrees:
            counted = self._counted(tally)
            return counted[name].values, self._responses(counted, name)

        return self._summed(name, self.counted[name].unit, of_trees)

    def _responses(self, counted: dict[str, Amount], name: str) -> dict[str, np.ndarray]:
        """An amount that is reckoned from the volume has that one's errors too."""
        amount = counted[name]
        responses = {name: amount.values}
        if self.filling:
            responses[HEIGHT] = np.nan_to_num(amount.response("H") / amount.stems.height)
        if amount.needs("V").any() and "volume" in counted:
            volume = counted["volume"].values
            per_volume = np.divide(amount.response("V"), volume, out=np.zeros(len(volume)), where=volume > 0)
            for cause, response in self._responses(counted, "volume").items():
                responses[cause] = responses.get(cause, 0) + per_volume * response
        return responses

    def column(self, column: str, name: str) -> Variable:
        book = self.trees.book
        rows = self.tally.rows
        role = book.role(column)
        if role in BARE_UNITS and book.units[column] is None:
            book.units[column] = BARE_UNITS[role][self.cruise.is_in_inches]
        measured = in_usual_unit(book, column, book.noted_numbers(column))
        values = self._without_blanks(column, measured.values, measured.is_amount)
        if role in roles("never_negative") and (values[rows] < 0).any():
            negative = book.account.row_numbers(rows[values[rows] < 0])
            raise DataError(say("{name!r} is below zero in row {rows}.", name=column, rows=negative))
        if measured.is_per_area and self.trees.per_ha is not None:  # Each tree's value has been expanded already.
            values = np.divide(values, self.trees.per_ha, out=np.zeros(len(values)), where=self.trees.per_ha > 0)
        if role in BARE_UNITS:
            self._check_amounts(column, values[rows], measured.unit)
        book.account.chose(say("tree volume") if name == "volume" else say("target"), column, book.units[column])
        unit = measured.unit if book.units[column] or measured.is_per_area else ""
        variable = self._summed(name, unit, lambda tally: (values[tally.rows], {}), measured.is_amount)
        return replace(variable, of_rows=values)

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
        least = convert(thinnest, "cm", self.classes.unit)
        message = "{name!r} is blank on the {count:,} live trees under {least:.4g} {unit} alone; they count as zero."
        book.account.remark(say(message, name=column, count=int(blank.sum()), least=least, unit=self.classes.unit))
        return np.where(np.isnan(values) & (self.trees.dbh < thinnest), 0, values)

    def _check_amounts(self, column: str, values: np.ndarray, unit: str) -> None:
        """A tree's volume may be its merchantable part alone."""
        book = self.trees.book
        rows = self.tally.rows
        heights = convert(self.trees.height[rows], self.trees.columns.height_unit, "m")

        def is_plausible(values: np.ndarray, unit: str, quantity: str) -> bool:
            return implausible(values, unit, quantity, self.tally.dbh, heights) is None

        if is_plausible(values, unit, ""):
            return
        typed = book.numbers(column)[rows]
        others = mistakable_units(unit)
        role = book.role(column) or ""
        fitting = (
            each for each in others if is_plausible(convert(typed, each, metric_unit(each)), metric_unit(each), role)
        )
        message = "In {unit}, the values of {name!r} do not fit the trees' sizes. Give their unit, as in {advice}."
        advice = book.units_advice({column: next(fitting, f"{unit}/ha")})
        raise DataError(say(message, unit=book.units[column], name=column, advice=advice))

    def _summed(self, name: str, unit: str, of_trees: Callable[[Tally], OfTrees], is_amount: bool = True) -> Variable:
        def on(tally: Tally) -> Variable:
            values, responses = of_trees(tally)
            per_ha = tally.per_ha * values
            sums = np.bincount(tally.plot, per_ha, len(self.cruise.plots))
            return Variable(
                name=name,
                unit=unit,
                of_plots=np.where(self.cruise.measured, sums, np.nan),
                of_trees=per_ha,
                responses={cause: tally.per_ha * response for cause, response in responses.items()},
                is_amount=is_amount,
                on=on,
            )

        return on(self.tally)


def _with_ways_round(fault: Text) -> Text:
    message = "{fault} Or give {@equations}, or pass {advice} for stems and basal area alone."
    return say(message, fault=fault, advice=Setting("target", "none"))


def read_equations(trees: TreeList, rows: np.ndarray, settings: InventorySettings) -> Equations:
    """Equations that serve the trees of all those rows."""
    equations = Equations.read(trees, settings)
    for amount in equations.amounts:
        for _, fault, remedy in unserved(amount.take(equations.places(rows))):
            raise DataError(say("{fault}. {remedy}", fault=fault, remedy=remedy))
    return equations
