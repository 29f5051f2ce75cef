"""Apply equations to a tree list: each tree's volume, biomass or other amount."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...fieldbook.trees import TreeList
from ...text import DataError, Text, listed, say
from ..common.settings import Equating
from .assignment import assign, is_named, species_names
from .equation import Equation, Stems
from .plausibility import WHOLE, implausible
from .sources import read_equations
from .wood_density import wood_densities

if TYPE_CHECKING:
    from ...sampling.model_errors import ErrorSource

STEP = 1e-3  # relative, by which an input is raised to find how the amount follows it


@dataclass(frozen=True, kw_only=True)
class Use:
    """One equation, as a report lists it."""

    equation: Equation
    species: str  # of the trees that it served
    trees: int
    outside: int  # its range


@dataclass(frozen=True, kw_only=True)
class Amount:
    """One quantity of some trees."""

    equations: list[Equation]
    served: np.ndarray  # each tree's equation; -1 for none
    stems: Stems

    @property
    def quantity(self) -> str:
        return self.equations[0].quantity

    @property
    def unit(self) -> str:
        return self.equations[0].unit

    def needs(self, symbol: str) -> np.ndarray:
        """The trees whose equation takes it."""
        return np.append([symbol in each.symbols for each in self.equations], False)[self.served]

    def take(self, places: np.ndarray) -> "Amount":
        return replace(self, served=self.served[places], stems=self.stems.take(places))

    @cached_property
    def parts(self) -> list[tuple[Equation, np.ndarray]]:
        """Each equation that is used, and the places of its trees."""
        places = pd.Series(self.served).groupby(self.served).indices
        return [(each, places[number]) for number, each in enumerate(self.equations) if number in places]

    @cached_property
    def as_given(self) -> np.ndarray:
        values = np.full(len(self.served), np.nan)
        for equation, places in self.parts:
            values[places] = equation.values(self.stems.take(places))
        return values

    @cached_property
    def values(self) -> np.ndarray:
        """NaN where a tree has no equation, or lacks what that takes. Never below zero."""
        return np.maximum(self.as_given, 0)

    def response(self, symbol: str) -> np.ndarray:
        """How far each value rises with the logarithm of the height `H`, or of the volume `V`."""
        if not self.needs(symbol).any():
            return np.zeros(len(self.served))
        raised = replace(self, stems=self.stems.varied(symbol, 1 + STEP))
        return (raised.values - self.values) / np.log1p(STEP)

    def errors(self, stands: np.ndarray) -> "list[ErrorSource]":
        """Relative to the values."""
        return [
            replace(source, places=places)
            for equation, places in self.parts
            for source in equation.errors(self.stems.take(places), stands[places])
        ]

    def uses(self) -> Iterator[Use]:
        for equation, places in self.parts:
            stems = self.stems.take(places)
            yield Use(
                equation=equation,
                species=species_names(stems, np.ones(len(places), bool)) if stems.species_column else "",
                trees=len(places),
                outside=int(equation.outside(stems).sum()),
            )


@dataclass(frozen=True, kw_only=True)
class Equations:
    """The equations of a run, each given to its trees. They have no heights yet."""

    amounts: list[Amount]  # of every row that has a diameter; volume first, since another may be reckoned from it
    rows: np.ndarray
    remarks: list[Text]

    @classmethod
    def read(cls, trees: TreeList, settings: Equating) -> "Equations":
        book = trees.book
        species = trees.columns.species
        equations = read_equations(book, species, settings)
        rows = np.flatnonzero(np.isfinite(trees.dbh))
        more = {}
        origin = None
        if any("rho" in each.symbols for each in equations):
            densities, origin = wood_densities(book, species, settings)
            more["rho"] = densities[rows]
        no_heights = np.full(len(rows), np.nan)
        stems = Stems(book=book, species_column=species, rows=rows, dbh=trees.dbh[rows], height=no_heights, more=more)
        amounts = []
        for quantity in sorted(dict.fromkeys(each.quantity for each in equations), key=lambda name: name != "volume"):
            own = [each for each in equations if each.quantity == quantity]
            if other := next((each for each in own if each.unit != own[0].unit), None):
                message = "{first} and {second} give {quantity} in units that do not add up."
                raise DataError(say(message, first=own[0].origin, second=other.origin, quantity=quantity))
            amounts.append(Amount(equations=own, served=assign(own, stems), stems=stems))
        remarks = [line for each in amounts for line in _who_gets_what(each)]
        if origin and any(each.needs("rho").any() for each in amounts):
            remarks.append(origin)
        return cls(amounts=amounts, rows=rows, remarks=remarks)

    def gives(self, quantity: str) -> bool:
        return any(each.quantity == quantity for each in self.amounts)

    def needs(self, symbol: str, rows: np.ndarray) -> bool:
        """Whether the equation of any of these rows of the table takes it."""
        return any(each.needs(symbol)[self.places(rows)].any() for each in self.amounts)

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Of some rows of the table, among the trees."""
        return np.searchsorted(self.rows, rows)

    def applied(self, height: np.ndarray, volume: np.ndarray | None, counted: np.ndarray) -> dict[str, Amount]:
        """By quantity. `height` [m] and any measured `volume` [m³] are of every row; the `counted` rows are checked."""
        done: dict[str, Amount] = {}
        for each in self.amounts:
            stems = replace(each.stems, height=height[self.rows])
            if takers := [equation for equation in each.equations if "V" in equation.symbols]:
                if "volume" not in done and volume is None:
                    message = "{origin} takes the volume V. Add a volume equation, or a column of tree volumes."
                    raise DataError(say(message, origin=takers[0].origin))
                volumes = done["volume"].values if volume is None or "volume" in done else volume[self.rows]
                stems = replace(stems, more={**stems.more, "V": volumes})
            done[each.quantity] = replace(each, stems=stems)
            _check(done[each.quantity], self.places(counted))
        return done


def on_rows(amount: Amount) -> np.ndarray:
    """Its values on every row of the table."""
    values = np.full(len(amount.stems.book), np.nan)
    values[amount.stems.rows] = amount.values
    return values


def _who_gets_what(amount: Amount) -> Iterator[Text]:
    """The species that no equation names, and the equations left idle, which may be misspelled for them."""
    others = np.zeros(len(amount.served), bool)
    for equation, places in amount.parts:
        others[places] = ~is_named(equation, amount.stems.take(places))
    named = [name for each in amount.equations for name in each.species]
    if named and others.any():
        message = "The {name} of {names} is by the equation for all other species."
        yield say(message, name=amount.quantity, names=species_names(amount.stems, others))
    used = [equation for equation, _ in amount.parts]
    idle = [each for each in amount.equations if each not in used]
    if others.any() and (absent := [name for each in idle for name in each.species.values()]):
        yield say("No tree is of {names}, which have a {name} equation.", names=listed(absent), name=amount.quantity)
    for each in idle:
        if not each.species and each.origin not in [equation.origin for equation in used]:
            yield say("No tree is left for {origin} to serve.", origin=each.origin)


def _check(amount: Amount, counted: np.ndarray) -> None:
    """Stop at what no tree can have, and note the rows that an equation is stretched to."""
    is_counted = np.zeros(len(amount.served), bool)
    is_counted[counted] = True
    for equation, all_places in amount.parts:
        places = all_places[is_counted[all_places]]
        stems = amount.stems.take(places)
        values = amount.as_given[places]
        _refuse_failures(equation, stems, values)
        if fault := implausible(values, amount.unit, amount.quantity, stems.dbh, stems.height):
            message = "By {origin}, {fault}. Check its units: dbh_unit, height_unit and unit."
            if amount.quantity in WHOLE and not implausible(values, amount.unit, "", stems.dbh, stems.height):
                message = (
                    "By {origin}, {fault}. Check its units: dbh_unit, height_unit and unit. If it is for a part of the "
                    "tree, give its quantity another name, such as sawlogs."
                )
            raise DataError(say(message, origin=equation.origin, fault=fault))
        stems.note(equation.outside(stems), say("outside the range of its equation"))
        stems.note(values < 0, say("its {name} equation gives less than zero, taken as zero", name=amount.quantity))
        if amount.quantity in WHOLE and 2 * np.count_nonzero(values < 0) > len(values):
            raise DataError(
                say("{origin} gives less than zero for most trees. Check its formula.", origin=equation.origin)
            )


def _refuse_failures(equation: Equation, stems: Stems, values: np.ndarray) -> None:
    inputs = {"H": stems.height, **stems.more}
    has_inputs = np.logical_and.reduce([np.isfinite(stems.dbh), *(np.isfinite(inputs[s]) for s in equation.symbols)])
    if (failed := has_inputs & ~np.isfinite(values)).any():
        message = "{origin} gives no number for the tree in row {rows}."
        raise DataError(say(message, origin=equation.origin, rows=stems.book.account.row_numbers(stems.rows[failed])))


def unserved(amount: Amount) -> Iterator[tuple[np.ndarray, Text, Text]]:
    """The trees that have no equation, and those that lack a wood density; each with what is wrong, and the remedy."""
    stems = amount.stems
    if (lacking := amount.served < 0).any():
        yield (
            lacking,
            say("There is no {name} equation for {names}", name=amount.quantity, names=species_names(stems, lacking)),
            say("Add a row for each to the table of {@equations}, or one whose species is * for all others."),
        )
    if "rho" in stems.more and (lacking := amount.needs("rho") & np.isnan(stems.more["rho"])).any():
        yield (
            lacking,
            say("There is no wood density for {names}", names=species_names(stems, lacking)),
            say("Give one for all with {@wood_density}, or a table of species with {@wood_densities}."),
        )
