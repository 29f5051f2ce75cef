"""Fitted stem equations as plain data. A row of inputs starts with the diameter [cm]; its `Layout` gives the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...export.forms import NotCompact
from ...export.program import at_least, clip, pick
from ...learners.forms import Form, in_chunks
from ...mensuration.stem_forms import STEM_FORMS
from ...saved import Saved, require

ROWS_AT_ONCE = 65_536
ANY_HEIGHT = 10.0  # m, in place of the height where an equation takes none


@dataclass(frozen=True, kw_only=True)
class Layout(Saved, tag="StemLayout"):
    """Which inputs follow the diameter: a height [m], then the species, then any others."""

    has_height: bool
    species: int  # how many there are; 0 without that input

    @property
    def species_column(self) -> int:
        return 1 + self.has_height

    @property
    def first_other(self) -> int:
        return self.species_column + bool(self.species)

    def height(self, X: np.ndarray) -> np.ndarray:
        return X[:, 1] if self.has_height else np.full(len(X), ANY_HEIGHT)

    def species_of(self, X: np.ndarray) -> np.ndarray:
        """Each row's species. Any that training lacked has the place after the last."""
        if not self.species:
            return np.zeros(len(X), int)
        return np.nan_to_num(X[:, self.species_column], nan=self.species).astype(int)

    def abundance(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each species' count of rows, and its rank from 0 for the commonest. The place after the last has none."""
        counts = np.append(np.bincount(self.species_of(X), minlength=self.species + 1)[:-1], 0)
        return counts, np.argsort(np.argsort(-counts, kind="stable"))


@dataclass(frozen=True, kw_only=True)
class Effect(Saved, tag="StemEffect"):
    """What one further input adds to the logarithm. A blank, or a class that training lacked, adds nothing."""

    column: int
    classes: int  # 0 for a number, which is held to its range and counted from its centre
    low: float
    high: float
    is_logged: bool
    centre: float
    coefficients: np.ndarray  # one for each class, or the number's one

    def term(self, x: Any) -> Any:
        """Of a number."""
        held = clip(x, self.low, self.high)
        return (np.log(held) if self.is_logged else held) - self.centre

    def value(self, X: np.ndarray) -> np.ndarray:
        x = X[:, self.column]
        if self.classes:
            return np.append(self.coefficients, 0)[np.nan_to_num(x, nan=self.classes).astype(int)]
        return self.coefficients[0] * np.nan_to_num(self.term(x))

    def formula(self, x: list[Any]) -> Any:
        if self.classes:
            return pick(x[self.column], np.append(self.coefficients, 0))
        return self.coefficients[0] * self.term(x[self.column])


@dataclass(frozen=True, kw_only=True)
class Onset(Saved, tag="StemOnset"):
    """The share of a whole stem that is merchantable, or the like: 1 − (dbh / D)^power, after Burkhart (1977)."""

    dbh: float  # cm, under which there is none; 0 for a whole stem
    power: float | None = None  # None where it sets in all at once

    def share(self, dbh: Any) -> Any:
        if self.power:
            return np.maximum(1 - (self.dbh / dbh) ** self.power, 0)
        return at_least(dbh, self.dbh)


@dataclass(frozen=True, kw_only=True)
class Allometry(Form, tag="Allometry"):
    """One of the published forms. Each species has a row of coefficients, and the last row is for any other."""

    layout: Layout
    form: str
    coefficients: np.ndarray
    corrections: np.ndarray  # factors that turn the exponential of a mean logarithm into a mean
    effects: list[Effect]
    onset: Onset

    def __post_init__(self) -> None:
        require(self.coefficients.shape == (self.layout.species + 1, len(STEM_FORMS[self.form].terms) + 1))
        require(len(self.corrections) == len(self.coefficients))

    def predict(self, X: np.ndarray) -> np.ndarray:
        species = self.layout.species_of(X)
        factor, terms = STEM_FORMS[self.form].parts(X[:, 0], self.layout.height(X))
        exponent = sum(own[species] * term for own, term in zip(self.coefficients.T, terms, strict=True))
        exponent += sum(effect.value(X) for effect in self.effects)
        return self.corrections[species] * factor * np.exp(exponent) * self.onset.share(X[:, 0])

    def formula(self, x: list[Any]) -> Any:
        species = x[self.layout.species_column] if self.layout.species else 0
        factor, terms = STEM_FORMS[self.form].parts(x[0], x[1] if self.layout.has_height else ANY_HEIGHT)
        exponent = sum(pick(species, own) * term for own, term in zip(self.coefficients.T, terms, strict=True))
        exponent = sum((effect.formula(x) for effect in self.effects), exponent)
        value = pick(species, self.corrections) * factor * np.exp(exponent)
        return value * self.onset.share(x[0]) if self.onset.dbh else value


@dataclass(frozen=True, kw_only=True)
class Grid(Saved, tag="StemGrid"):
    """Nodes that are evenly spaced in the logarithm of diameter, and of height."""

    log_dbh: np.ndarray
    log_height: np.ndarray
    sheet_of_species: np.ndarray  # Those with few trees share a sheet.


@dataclass(frozen=True, kw_only=True)
class Corrected(Form, tag="CorrectedAllometry"):
    """An allometry times a multiplier, which is interpolated in a grid and is level beyond it."""

    allometry: Allometry
    grid: Grid
    multipliers: np.ndarray  # sheets by diameters by heights

    def __post_init__(self) -> None:
        grid = self.grid
        require(self.multipliers.shape == (grid.sheet_of_species.max() + 1, len(grid.log_dbh), len(grid.log_height)))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return in_chunks(lambda rows: self.allometry.predict(rows) * self._multiplier(rows), X, ROWS_AT_ONCE)

    def _multiplier(self, X: np.ndarray) -> np.ndarray:
        layout = self.allometry.layout
        sheet = self.grid.sheet_of_species[layout.species_of(X)]
        i, across = _cell(np.log(X[:, 0]), self.grid.log_dbh)
        j, up = _cell(np.log(layout.height(X)), self.grid.log_height)
        table = self.multipliers
        thinner = (1 - up) * table[sheet, i, j] + up * table[sheet, i, j + 1]
        thicker = (1 - up) * table[sheet, i + 1, j] + up * table[sheet, i + 1, j + 1]
        return (1 - across) * thinner + across * thicker

    def formula(self, x: list[Any]) -> Any:
        if np.ptp(self.multipliers):
            raise NotCompact
        return self.multipliers.flat[0] * self.allometry.formula(x)


@dataclass(frozen=True)
class Capped(Form, tag="CappedAllometry"):
    """A part of a stem, which is never more than the whole that it is a part of."""

    part: Form
    whole: Form

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.minimum(self.part.predict(X), self.whole.predict(X))

    def formula(self, x: list[Any]) -> Any:
        part: Any = self.part
        whole: Any = self.whole
        return np.minimum(part.formula(x), whole.formula(x))


def _cell(values: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The node below each value, and how far the value lies toward the next."""
    place = np.clip(np.nan_to_num((values - nodes[0]) / (nodes[1] - nodes[0])), 0, len(nodes) - 1)
    below = np.minimum(place.astype(int), len(nodes) - 2)
    return below, place - below
