"""What every equation offers, whether it is a formula or a fitted model."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from ...fieldbook.book import Fieldbook
from ...tables.units import quantity, units_like
from ...text import Text

if TYPE_CHECKING:
    from ...sampling.model_errors import ErrorSource

METRIC_UNITS = {"volume": "m3", "mass": "t", "lumber": "bf"}  # in which each kind of amount is given
ROUNDING = 1e-9  # relative. A change of units may move a diameter by this little, and it is still in range.


def metric_unit(unit: str | None) -> str:
    """Empty for what is no volume or mass."""
    return METRIC_UNITS.get(quantity(unit), "") if unit else ""


def mistakable_units(unit: str) -> list[str]:
    """Those that an amount headed with this unit may really be in."""
    return [*units_like(unit), *(["bf"] if quantity(unit) == "volume" else [])]


@dataclass(frozen=True, kw_only=True)
class Stems:
    """Some rows of a tree list."""

    book: Fieldbook
    species_column: str | None
    rows: np.ndarray
    dbh: np.ndarray  # cm
    height: np.ndarray  # m
    more: dict[str, np.ndarray] = field(default_factory=dict)  # by their symbols: `rho` [g/cm³], `V` [m³]

    def take(self, places: np.ndarray) -> "Stems":
        more = {symbol: values[places] for symbol, values in self.more.items()}
        return replace(self, rows=self.rows[places], dbh=self.dbh[places], height=self.height[places], more=more)

    def on_table(self, which: np.ndarray) -> np.ndarray:
        """A mask of these stems, as a mask of all the table's rows."""
        rows = np.zeros(len(self.book), bool)
        rows[self.rows[which]] = True
        return rows

    def note(self, which: np.ndarray, text: Text) -> None:
        if which.any():
            self.book.account.note(self.on_table(which), text)

    def varied(self, symbol: str, factor: float) -> "Stems":
        """With the height `H`, or one of the others, multiplied."""
        if symbol == "H":
            return replace(self, height=factor * self.height)
        return replace(self, more={**self.more, symbol: factor * self.more[symbol]})


class Reach(IntEnum):
    """How an equation serves a species that it does not name."""

    NOT = 0
    IF_NO_OTHER_DOES = 1
    ALWAYS = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Equation:
    quantity: str
    unit: str  # metric, of its values
    origin: Text | str  # where the user can find it
    species: dict[str, str]  # those that it names, as they are matched and as they are spelled
    reach: Reach
    symbols: frozenset[str]  # what it needs besides the diameter
    least_dbh: float = 0.0  # cm
    most_dbh: float = np.inf

    def values(self, stems: Stems) -> np.ndarray:
        raise NotImplementedError

    def outside(self, stems: Stems) -> np.ndarray:
        """The trees beyond its range."""
        return (stems.dbh < self.least_dbh * (1 - ROUNDING)) | (stems.dbh > self.most_dbh * (1 + ROUNDING))

    def errors(self, stems: Stems, stands: np.ndarray) -> "list[ErrorSource]":
        """Relative to its values. `stands` numbers the trees' stands."""
        raise NotImplementedError

    @property
    def written(self) -> Text | str:
        """For a report."""
        raise NotImplementedError

    @property
    def stated_error(self) -> Text | None:
        """For a report. None if it states none."""
        raise NotImplementedError
