"""A fitted stem model, and each of its targets as an equation for a tree list."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.measurements import find_sizes
from ...fieldbook.tree_columns import unit_in_doubt
from ...fieldbook.vocabulary import is_special
from ...modelling.inputs import Input, name_stand_ins, read_inputs
from ...saved import require
from ...tables.units import convert
from ...tables.words import key
from ...text import DataError, Setting, Text, listed, say
from ..common.rows import Rows
from ..common.settings import Predict
from ..common.table_model import TableModel
from .equation import Equation, Reach, Stems, metric_unit
from .forms import Layout
from .sizes import measured_sizes
from .uncertainty import Uncertainty
from .wood_density import HEAVIEST

if TYPE_CHECKING:
    from ...sampling.model_errors import ErrorSource

FEWEST_TO_LEAN_ON = 3  # species. Fewer tell nothing of how far another may be from them.


@dataclass(kw_only=True, repr=False, eq=False)
class StemModel(TableModel, tag="StemModel"):
    layout: Layout
    is_by_species: bool  # and not by some other class, such as a stratum
    quantities: list[str]  # each outcome's name in an inventory
    uncertainties: list[Uncertainty]
    settings: ClassVar[tuple[str, ...]] = (
        *("dbh", "girth", "height", "dbh_unit", "height_unit"),
        *("species", "inputs", "categorical"),
    )

    @property
    def sizes(self) -> list[Input]:
        return self.inputs[: self.layout.species_column]

    @property
    def others(self) -> list[Input]:
        """The inputs besides the sizes. Any species comes first."""
        return self.inputs[self.layout.species_column :]

    def named_inputs(self) -> list[Input]:
        return self.others

    def rehearse(self) -> None:
        super().rehearse()
        require(len(self.outcomes) == len(self.quantities) == len(self.uncertainties))
        for each in self.uncertainties:
            each.basis.rehearse(np.array([[each.low for each in self.inputs]]))

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        name_stand_ins(self.inputs, book, settings.inputs, settings.categorical)
        if settings.species and not self.layout.species:
            raise DataError(say("{setting}: this model was fitted without one.", setting=Setting("species")))
        if settings.height and not self.layout.has_height:
            raise DataError(say("{setting}: this model was fitted without one.", setting=Setting("height")))
        if settings.species:
            book.stand_ins[self.others[0].name] = book.named(settings.species, "species")[0]
        sizes = find_sizes(book, self._with_size_columns(book, settings), needs_height=self.layout.has_height)
        for each, name in zip(self.sizes, (sizes.dbh_column, sizes.height_column), strict=False):
            _carry_unit(book, each, name or "")
        measured = measured_sizes(sizes)[: len(self.sizes)]
        for each, values in zip(self.sizes, measured, strict=True):
            book.account.note(each.outside(values), say("{name} is outside the training range", name=each.name))
        return self.fill(book, np.column_stack([*measured, read_inputs(self.others, book)]))

    def _with_size_columns(self, book: Fieldbook, settings: Predict) -> Predict:
        """Training's columns, where the table has them and the user names no others."""
        dbh, *height = (book.stand_ins.get(each.name) or book.match(each.name) for each in self.sizes)
        return replace(
            settings,
            dbh=settings.dbh or (None if settings.girth else dbh),
            height=settings.height or (height[0] if height else "none"),
        )

    def predictable(self, book: Fieldbook, X: np.ndarray) -> np.ndarray:
        return np.isfinite(X[:, : len(self.sizes)]).all(axis=1)

    def equations(self, origin: Text | str, book: Fieldbook, species_column: str | None) -> "list[FittedEquation]":
        """Its targets, for the rows of one tree list."""
        columns = [self._other_values(each, book, species_column, origin) for each in self.others]
        names = self.others[0] if self.is_by_species and species_column else None
        symbols = ["H"] if self.layout.has_height else []
        symbols += ["rho"] if any(values is None for values in columns) else []
        reach = Reach.ALWAYS
        if names:
            reach = Reach.IF_NO_OTHER_DOES if self.layout.species >= FEWEST_TO_LEAN_ON else Reach.NOT
        return [
            FittedEquation(
                quantity=quantity,
                unit=metric_unit(outcome.unit),
                origin=origin,
                species=dict(zip(names.classes, names.spellings, strict=True)) if names else {},
                reach=reach,
                symbols=frozenset(symbols),
                least_dbh=self.sizes[0].low,
                most_dbh=self.sizes[0].high,
                model=self,
                place=place,
                others=columns,
            )
            for place, (quantity, outcome) in enumerate(zip(self.quantities, self.outcomes, strict=True))
        ]

    def _other_values(
        self, each: Input, book: Fieldbook, species_column: str | None, origin: Text | str
    ) -> np.ndarray | None:
        """None for the wood density, which is found as for any other equation."""
        if each.kind == "number" and is_special(each.name, "wood_density"):
            return None
        is_species = self.is_by_species and each is self.others[0]
        if is_species and species_column:
            return each.values(book, species_column)
        if is_species and len(each.classes) == 1:
            return np.zeros(len(book))
        if (column := book.locate(each.name)) is None:
            message = "The model {origin} needs a column {name!r}, which the trees lack; found {found}."
            raise DataError(say(message, origin=origin, name=each.name, found=listed(book.columns, 40)))
        return each.read(book, column)


def _carry_unit(book: Fieldbook, trained: Input, name: str) -> None:
    """A bare header has the unit that it had in training. Another bare one is in doubt, unless that was the usual."""
    if book.units[name] or trained.unstated in (None, trained.unit):
        return
    if key(name) != key(trained.name):
        raise unit_in_doubt(book, name, trained.unstated or "", trained.unit or "")
    book.units[name] = trained.unstated
    book.assumed_units.add(name)


def _as_trained(densities: np.ndarray, trained: Input) -> np.ndarray:
    """From g/cm³. With no unit stated, the values that it was trained on tell theirs."""
    return convert(densities, "g/cm3", trained.unit or ("kg/m3" if trained.low > HEAVIEST else "g/cm3"))


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedEquation(Equation):
    model: StemModel
    place: int  # among its outcomes
    others: list[np.ndarray | None]  # its further inputs, on every row of the tree list

    def _inputs(self, stems: Stems) -> np.ndarray:
        sizes = (stems.dbh, stems.height)[: len(self.model.sizes)]
        others = [
            _as_trained(stems.more["rho"], each) if values is None else values[stems.rows]
            for each, values in zip(self.model.others, self.others, strict=True)
        ]
        return np.column_stack([*sizes, *others])

    def values(self, stems: Stems) -> np.ndarray:
        outcome = self.model.outcomes[self.place]
        values = outcome.value(self._inputs(stems))
        return convert(values, outcome.unit, self.unit) if self.unit else values

    def outside(self, stems: Stems) -> np.ndarray:
        pairs = zip(self.model.sizes, (stems.dbh, stems.height), strict=False)
        return np.logical_or.reduce([each.outside(values) for each, values in pairs])

    def errors(self, stems: Stems, stands: np.ndarray) -> "list[ErrorSource]":
        from ...sampling.model_errors import Coefficients, Shift

        known = self.model.uncertainties[self.place]
        ones = np.ones(len(stems.rows))
        design = known.basis.matrix(self._inputs(stems))
        return [
            Coefficients(design=design, covariance=known.covariance, freedom=known.freedom),
            Shift(shifts=known.stand_deviation * ones, groups=stands, freedom=known.freedom),
            Shift(shifts=known.tree_deviation * ones, is_own=True),
        ]

    @property
    def written(self) -> Text:
        message = "The stem model of {target} (method {method}), from {inputs}"
        target = self.model.outcomes[self.place].target
        return say(message, target=target, method=self.model.method, inputs=", ".join(self.model.columns()))

    @property
    def stated_error(self) -> Text:
        known = self.model.uncertainties[self.place]
        if known.stand_deviation:
            message = "That of its fit, with {stand:.1f}% on each stand and {tree:.1f}% on each tree"
        else:
            message = "That of its fit, with {tree:.1f}% on each tree. No difference between stands was seen"
        return say(message, stand=100 * known.stand_deviation, tree=100 * known.tree_deviation)
