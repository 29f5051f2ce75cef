"""Equations that are formulas: the rows of a user's table, and those that are built in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...fieldbook.book import Fieldbook, open_fieldbook
from ...fieldbook.vocabulary import VOCABULARY, header
from ...mensuration.formula import CONSTANTS, Formula
from ...settings.tables import Reading
from ...tables.cells import spell
from ...tables.table import Source
from ...tables.units import convert, quantity, unit_named
from ...tables.words import key, label
from ...text import DataError, Setting, Text, listed, say
from ..common.settings import CHAVE, VOLUME_EXPANSION
from .equation import Equation, Reach, Stems, metric_unit

if TYPE_CHECKING:
    from ...sampling.model_errors import ErrorSource

SYMBOLS = {key(name): symbol for symbol, names in VOCABULARY["formula_symbols"].items() for name in names}
COLUMNS = {key(name): column for column, names in VOCABULARY["equation_columns"].items() for name in names}
WORKED_OUT = ("stems", "basal_area", "root_biomass", "total_biomass", "co2e", "dbh", "height")  # by the job itself
MEASURES = {"volume": "volume", "biomass": "mass", "carbon": "mass"}  # what the unit of each must measure
US_UNITS = ("ft3", "bf", "mbf", "lb")
LONGEST_SHOWN = 80  # characters of a bad formula


@dataclass(frozen=True, kw_only=True, eq=False)
class FormulaEquation(Equation):
    formula: Formula
    coefficients: dict[str, float] = field(default_factory=dict)
    dbh_unit: str = "cm"
    height_unit: str = "m"
    own_unit: str  # that the formula gives
    shared_error: float | None = None  # as a share: the standard error of its mean, which all its trees have
    tree_error: float | None = None  # as a share: the scatter of single trees about it

    def values(self, stems: Stems) -> np.ndarray:
        of_trees = {
            "D": convert(stems.dbh, "cm", self.dbh_unit),
            "H": convert(stems.height, "m", self.height_unit),
            **stems.more,
        }
        known: dict[str, Any] = {
            name: of_trees[SYMBOLS[key(name)]]
            for name in self.formula.names
            if name not in self.coefficients and name not in CONSTANTS
        }
        values = self.formula.value(known | self.coefficients) + np.zeros(len(stems.rows))
        return convert(values, self.own_unit, self.unit)

    def errors(self, stems: Stems, stands: np.ndarray) -> "list[ErrorSource]":
        from ...sampling.model_errors import Shift

        return [
            Shift(shifts=np.full(len(stems.rows), size), is_own=is_own)
            for size, is_own in ((self.shared_error, False), (self.tree_error, True))
            if size
        ]

    @property
    def written(self) -> Text:
        units = {"D": self.dbh_unit, "H": self.height_unit, "rho": "g/cm³", "V": "m³"}
        parts = [f"{symbol} [{unit}]" for symbol, unit in units.items() if symbol in {"D", *self.symbols}]
        parts += [f"{name} = {value:.12g}" for name, value in self.coefficients.items()]
        unit = self.own_unit.replace("3", "³")
        return say("{formula} [{unit}], with {parts}", formula=self.formula.text, unit=unit, parts=", ".join(parts))

    @property
    def stated_error(self) -> Text | None:
        if self.shared_error is not None:
            return say("{percent:g}%, shared by all its trees", percent=100 * self.shared_error)
        if self.tree_error is not None:
            message = "{percent:.0f}% on each tree. Its bias at any one site is not known, and is left out"
            return say(message, percent=100 * self.tree_error)
        return None


def built_in(name: str, expansion: float | None) -> FormulaEquation:
    shared: dict[str, Any] = {"quantity": "biomass", "unit": "t", "species": {}, "reach": Reach.ALWAYS}
    if name == CHAVE:
        return FormulaEquation(
            origin=say("Chave et al. (2014), equation 4, for tropical trees"),
            formula=Formula.parse("0.0673*(rho*D^2*H)^0.976"),
            own_unit="kg",
            symbols=frozenset({"H", "rho"}),
            least_dbh=5.0,
            most_dbh=212.0,
            tree_error=float(np.sqrt(np.expm1(0.357**2))),  # from the residual deviation of their logarithms
            **shared,
        )
    if expansion is None:
        needs = Setting("biomass_expansion")
        raise DataError(say("{setting} needs {other}.", setting=Setting("equations", VOLUME_EXPANSION), other=needs))
    return FormulaEquation(
        origin=say("Volume by wood density and an expansion factor (IPCC 2006, volume 4, chapter 2)"),
        formula=Formula.parse("V*rho*BEF"),
        coefficients={"BEF": expansion},
        own_unit="t",
        symbols=frozenset({"V", "rho"}),
        **shared,
    )


def read_formulas(source: Source, trees: Fieldbook, species_column: str | None, decimal: Any) -> list[FormulaEquation]:
    """Rows that differ only in their species are one equation, with one error."""
    wanted = ["species", "formula", "quantity", "unit", "a", "b", "c"]
    table = _Table(open_fieldbook(source, Reading(decimal=decimal), wanted, unwanted=("plot", "point")), species_column)
    merged: dict[Any, FormulaEquation] = {}
    for row in range(len(table.book)):
        each = table.equation(row)
        likeness = (each.quantity, each.written, each.least_dbh, each.most_dbh, each.shared_error)
        if same := merged.get(likeness):
            each = replace(same, species=same.species | each.species, reach=max(same.reach, each.reach))
        merged[likeness] = each
    used = {
        table.coefficients.get(name) or table.book.match(name) for each in merged.values() for name in each.coefficients
    }
    if idle := [name for name in table.coefficients.values() if name not in used and table.book[name].numeric]:
        trees.account.remark(say("{name}: no formula uses {names}.", name=table.name, names=listed(idle)))
    return list(merged.values())


class _Table:
    def __init__(self, book: Fieldbook, species_column: str | None) -> None:
        self.book = book
        self.columns = {COLUMNS[key(name)]: name for name in book.columns if key(name) in COLUMNS}
        self.species = book.find(None, "equations", "species") or (species_column and book.match(species_column))
        self.name = Path(book.table.path).name if book.table.path else Setting("equations")
        others = [name for name in book.columns if name not in [*self.columns.values(), self.species]]
        self.coefficients = {name.strip(): name for name in others}
        if "formula" not in self.columns:
            self._need_a_and_b()
        if units := [name for name in others if "unit" in key(name) or "单位" in name]:
            message = "{name}: {column!r} is not understood. Head the units dbh_unit, height_unit and unit."
            raise DataError(say(message, name=self.name, column=units[0]))

    def _need_a_and_b(self) -> None:
        """Without formulas, the table is of a·D^b·H^c."""
        self.coefficients = {name.lower(): column for name, column in self.coefficients.items()}
        if not {"a", "b"} <= set(self.coefficients) or "d" in self.coefficients:
            message = (
                "{name} needs a column headed formula; or else just a, b and c, for a·D^b·H^c. Its columns are {found}."
            )
            raise DataError(say(message, name=self.name, found=listed(self.book.columns, 20)))

    def equation(self, row: int) -> FormulaEquation:
        origin = say("{name}, row {row}", name=self.name, row=int(self.book.table.lines[row]))
        try:
            return self._equation(row, origin)
        except DataError as error:
            raise DataError(say("{origin}: {fault}.", origin=origin, fault=error.text)) from None

    def _equation(self, row: int, origin: Text) -> FormulaEquation:
        formula = self._formula(row)
        coefficients = self._coefficients(row, formula)
        name, unit = self._quantity(row, formula)
        if unit in US_UNITS and not self._text(row, "dbh_unit"):
            raise DataError(say("it gives {unit}, so it needs a dbh_unit and a height_unit", unit=unit))
        if "formula" not in self.columns and coefficients["a"] <= 0:
            raise DataError(say("a must be above zero. For a logarithm, write the formula exp(a + b*ln(D) + c*ln(H))"))
        dbh_unit = self._length_unit(row, "dbh_unit", "cm")
        species = self.book[self.species].cell(row) if self.species else ""
        matched = label(species)  # None for a blank or a *
        error = self._number(row, "error_pct")
        least = convert(self._number(row, "min_dbh") or 0.0, dbh_unit, "cm")
        most = convert(self._number(row, "max_dbh") or np.inf, dbh_unit, "cm")
        if not least < most:
            raise DataError(say("min_dbh must be under max_dbh"))
        named = [each for each in formula.names if each not in coefficients and each not in CONSTANTS]
        return FormulaEquation(
            quantity=name,
            unit=metric_unit(unit),
            origin=origin,
            species={matched: species} if matched else {},
            reach=Reach.NOT if matched else Reach.ALWAYS,
            symbols=frozenset(SYMBOLS[key(each)] for each in named) - {"D"},
            least_dbh=least,
            most_dbh=most,
            formula=formula,
            coefficients=coefficients,
            dbh_unit=dbh_unit,
            height_unit=self._length_unit(row, "height_unit", "m"),
            own_unit=unit,
            shared_error=None if error is None else error / 100,
        )

    def _text(self, row: int, column: str) -> str:
        cell = self.book[self.columns[column]].cell(row).strip() if column in self.columns else ""
        return cell if label(cell) else ""

    def _number(self, row: int, column: str) -> float | None:
        text = self._text(row, column)
        if not text:
            return None
        cells = self.book[self.columns[column]]
        value = float(spell(text[:-1].strip())[0] or "nan") if text.endswith("%") else float(cells.numbers()[row])
        if not value >= 0:
            raise DataError(say("{column} must be a plain number from 0 up, not {value!r}", column=column, value=text))
        return value

    def _formula(self, row: int) -> Formula:
        if "formula" not in self.columns:
            has_height = "c" in self.coefficients and abs(self.book.numbers(self.coefficients["c"])[row]) > 0
            return Formula.parse("a*D^b*H^c" if has_height else "a*D^b")
        text = self._text(row, "formula").removeprefix("'")
        if not text:
            raise DataError(say("it has no formula"))
        try:
            return Formula.parse(text)
        except DataError as error:
            raise DataError(say("in {text!r}, {fault}", text=text[:LONGEST_SHOWN], fault=error.text)) from None

    def _coefficients(self, row: int, formula: Formula) -> dict[str, float]:
        """A name is a column's if it is spelled just so, as `d` may be beside the diameter `D`."""
        found = {}
        for name in formula.names:
            column = self.coefficients.get(name)
            if column is None and name not in CONSTANTS and key(name) not in SYMBOLS:
                column = next((own for each, own in self.coefficients.items() if key(each) == key(name)), None)
                if column is None:
                    message = "{name!r} is neither D, H, rho nor V, and no column of the table gives it"
                    raise DataError(say(message, name=name[:LONGEST_SHOWN]))
            if column is not None:
                found[name] = float(self.book.numbers(column)[row])
                if np.isnan(found[name]):
                    raise DataError(say("it has no number for {name}", name=name))
        has_size = any(SYMBOLS.get(key(name)) in ("D", "V") for name in formula.names if name not in found)
        if not has_size and formula.operands != (0,):
            raise DataError(say("the formula has no diameter D"))
        return found

    def _quantity(self, row: int, formula: Formula) -> tuple[str, str]:
        """Its name and its unit. Either may be left out for a volume."""
        name = self._text(row, "quantity")
        if not name and formula.subject and header(formula.subject).role != "volume":
            raise DataError(say("it needs a quantity, such as biomass"))
        role = header(name).role
        stated = self._text(row, "unit")
        unit = unit_named(stated) if stated else header(name).unit
        if role in ("volume", "biomass"):
            name = role
        elif key(name) in map(key, VOCABULARY["words"]["carbon"]):
            name = "carbon"
        if not stated and unit is None and name in ("", "volume"):
            unit = "m3"
        if unit is None or not metric_unit(unit):
            raise DataError(say("it needs a unit of volume or mass, such as m3, dm3, ft3, bf, kg, t or lb"))
        if not name and quantity(unit) != "volume":
            raise DataError(say("it needs a quantity, such as biomass"))
        if name in WORKED_OUT:
            raise DataError(say("{name} is worked out, and takes no equation", name=name))
        if quantity(unit) == "lumber" and name == "volume":
            name = "volume_bf"
        if name in MEASURES and quantity(unit) != MEASURES[name]:
            raise DataError(say("{name} cannot be in {unit}", name=name, unit=unit))
        return name or "volume", unit

    def _length_unit(self, row: int, column: str, usual: str) -> str:
        unit = unit_named(self._text(row, column) or usual)
        if unit is None or quantity(unit) != "length":
            raise DataError(say("{column} must be a length, such as cm, mm, in, m or ft", column=column))
        return unit
