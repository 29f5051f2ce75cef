"""The height model: fills a tree list, and calibrates to each plot with no refit."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.dimensions import BREAST_HEIGHT
from ...fieldbook.sizes import question_other_heights
from ...fieldbook.tree_columns import TreeColumns
from ...fieldbook.trees import TreeList, read_trees
from ...fieldbook.vocabulary import roles
from ...modelling.inputs import Input, name_stand_ins
from ...saved import Saved, require
from ...settings.tables import TreeReading
from ...tables.units import convert, units_like
from ...text import DataError, Text, say
from ..common.model import Model
from ..common.rows import Rows, with_interval
from ..common.settings import Predict
from .beyond import Reach
from .curves import Curve, SpeciesCurves, StandCurve, as_used, heights, serving
from .effects import FAR, cells_of
from .slips import Screen, lone_diameters
from .trees import COUNT, GIVEN, RANGE, SIZE, TOP, Trees, mean_by, stand_statistics


def stand_values(given: Input, book: Fieldbook, name: str) -> np.ndarray:
    """A stand with trees has no height, age or density of 0, so there it means "not recorded"."""
    values = given.values(book, name)
    return (
        np.where(values > 0, values, np.nan) if given.kind == "number" and given.role in roles("above_zero") else values
    )


@dataclass
class KnownPlots(Saved, tag="KnownPlots"):
    """The statistics and calibration of the plots that the model was fitted to."""

    labels: list[str]
    stands: np.ndarray
    span: int
    cells: np.ndarray  # unit · span + species + 1, ascending; each unit has a cell for any other species
    state: np.ndarray  # as `heights` gives it, 5 by cells

    def __post_init__(self) -> None:
        require(len(self.labels) == len(self.stands) and self.state.shape == (5, len(self.cells)))

    @classmethod
    def remember(cls, labels: list[str], curves: list[Curve], trees: Trees, species: int) -> "KnownPlots":
        units = len(trees.stands)
        columns = (trees.dbh, np.full(units, 20.0)), (trees.height, np.full(units, np.nan))
        others = (trees.species, np.full(units, -1)), (trees.unit, np.arange(units))
        dbh, height, kind, unit = (np.concatenate(pair) for pair in (*columns, *others))
        state = heights(curves, Trees(dbh, height, kind, unit, trees.stands))[2:]
        cells = cells_of(unit, kind, units)
        by_cell = np.empty((5, len(cells.unit)))
        by_cell[:, cells.of_tree] = state
        stands, named = as_used(curves, trees).copy(), cells.unit < len(labels)
        stands[:, TOP] = trees.measured_top()
        keys = cells.unit * (species + 1) + cells.species + 1
        return cls(labels, stands[: len(labels)], species + 1, keys[named], by_cell[:, named])

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.labels, dtype=object)

    def recall(self, unit: np.ndarray, species: np.ndarray) -> np.ndarray:
        own = np.searchsorted(self.cells, unit * self.span + species + 1).clip(max=len(self.cells) - 1)
        found = self.cells[own] == unit * self.span + species + 1
        return self.state[:, np.where(found, own, np.searchsorted(self.cells, unit * self.span))]


@dataclass
class HeightModel(Model, tag="HeightModel"):
    layout: TreeColumns
    species: Input | None
    group_of: np.ndarray  # the curve group of each class of `species`
    group_names: list[str]
    given: list[Input]  # stand columns
    top: int | None  # where dominant height is among the stand statistics, if it was given
    diameters: Input  # the training range, in cm
    fewest_trees: int  # that a plot needs for diameter statistics of its own
    curves: list[Curve]
    bounds: np.ndarray  # of the 90% interval in standard deviations: without, and with, calibration
    known: KnownPlots | None
    rmse: float = np.nan  # held out, in metres
    plain_rmse: float = np.nan  # the same with no heights or diameter statistics, as the curve is exported
    screen: Screen | None = None  # Without one, no row counts as wild.
    reach: Reach | None = None  # if only trees of certain sizes had heights
    beyond_range: float = 0.0  # the slope's error outside the training diameters
    settings: ClassVar = (*(each.name for each in fields(TreeReading)), "inputs", "categorical")

    def columns(self) -> list[str]:
        names = [self.layout.dbh, self.layout.height, self.layout.species, *self.layout.plot]
        return [name for name in names if name] + [each.name for each in self.given]

    def rehearse(self) -> None:
        require(self.bounds.shape == (2, 2) and {self.layout.dbh_unit, self.layout.height_unit} <= {*units_like("m")})
        require(len(self.group_of) == (len(self.species.classes) if self.species else 0) and self.curves)
        require(not self.screen or len(self.screen.species) == len(self.group_names) + 1)
        species, stands = np.append(self.group_of, [0, -1]), np.ones((1, GIVEN + len(self.given)))
        require(not self.known or self.known.stands.shape[1:] == stands.shape[1:])
        trees = Trees(
            np.full(len(species), 20.0), np.full(len(species), 15.0), species, np.zeros(len(species), int), stands
        )
        for curve in self.curves:
            heights([curve], trees)

    def trees(self, tally: TreeList, dominant_height: str | None = None) -> tuple[Trees, np.ndarray]:
        """The trees that have a diameter, and their rows. Named units come first, in the order of their labels."""
        rows = np.flatnonzero(np.isfinite(tally.dbh))
        species = self.species_groups(tally)
        given = self._stand_columns(tally)
        top = self._unfitted_top(tally, dominant_height)
        named = tally.visits.key.count
        unit = tally.visits.key.codes.copy()
        loose = unit < 0
        if loose.any():  # Trees with no plot share a unit only where their stand columns are the same.
            columns = np.nan_to_num(np.column_stack([given, top])[loose], nan=-np.inf)
            alike = np.unique(columns, axis=0, return_inverse=True)[1] if np.isfinite(columns).any() else 0
            unit[loose] = named + alike
        units = max(named, unit.max() + 1)
        of_the_stand = tally.live & ~lone_diameters(tally) if self.screen else tally.live
        counted = np.flatnonzero(of_the_stand & (tally.dbh <= 3 * self.diameters.high))
        per_ha = None if tally.per_ha is None else np.nan_to_num(tally.per_ha[counted])
        count = None if tally.count is None else np.nan_to_num(tally.count[counted], nan=1)
        stands = stand_statistics(tally.dbh[counted], unit[counted], units, per_ha, count)
        stands[(stands[:, COUNT] < self.fewest_trees) | (np.arange(units) >= named), SIZE : RANGE + 1] = np.nan
        stands[:, TOP] = mean_by(unit, top, units)
        means = [mean_by(unit, given[:, i], units) for i in range(len(self.given))]
        height = np.where(tally.dbh <= 3 * self.diameters.high, tally.sound, np.nan)
        if self.layout.plot:
            height[loose] = np.nan
        return Trees(tally.dbh[rows], height[rows], species[rows], unit[rows], np.column_stack([stands, *means])), rows

    def species_groups(self, tally: TreeList) -> np.ndarray:
        """Each row's curve group, or -1 where the model does not know it."""
        book = tally.book
        if self.species is None:
            return np.zeros(len(book), int)
        if tally.columns.species is None:
            book.account.note(np.ones(len(book), bool), say("no species column: curve of all species"))
            return np.full(len(book), -1)
        codes = self.species.read(book, tally.columns.species)
        return np.append(self.group_of, -1)[np.nan_to_num(codes, nan=-1).astype(int)]

    def _stand_columns(self, tally: TreeList) -> np.ndarray:
        book = tally.book
        given = np.full((len(book), len(self.given)), np.nan)
        for i, each in enumerate(self.given):
            if name := book.locate(each.name):
                if i + GIVEN == self.top:  # A dominant height is in the trees' unit.
                    book.units[name] = book.units[name] or tally.columns.height_unit
                given[:, i] = stand_values(each, book, name)
                book.account.note(each.outside(given[:, i]), say("{name} is outside the training range", name=name))
                book.account.chose(say("stand input"), name, book.units[name] or each.unit)
        return given

    @property
    def _takes_any_top(self) -> bool:
        """The paper's curves take a dominant height wherever there is one, even if training had none."""
        first = next(iter(self.curves), None)
        return self.top is None and isinstance(first, SpeciesCurves) and bool(first.dominant)

    def _unfitted_top(self, tally: TreeList, given: str | None) -> np.ndarray:
        book = tally.book
        name = book.find(given, "dominant_height", "dominant_height") if self._takes_any_top else None
        if name is None:
            return np.full(len(book), np.nan)
        book.units[name] = book.units[name] or tally.columns.height_unit
        book.account.chose(say("dominant height"), name, book.units[name])
        return stand_values(Input(name, "number", "m"), book, name)

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        if settings.dominant_height and self.top is not None:
            book.stand_ins[self.given[self.top - GIVEN].name] = book.column(settings.dominant_height, "dominant_height")
        elif settings.dominant_height and not (self._takes_any_top or book.is_none(settings.dominant_height)):
            raise DataError(say("{@dominant_height}: this model was fitted without one."))
        name_stand_ins(self.given, book, settings)
        tally = read_trees(book, settings, self.layout)
        if self.screen:
            tally = self.screen.cleared(tally, self.species_groups(tally))
        filled = self.fill(tally, *self.trees(tally, settings.dominant_height))
        if tally.columns.height is None and settings.height is None:
            expected = np.asarray(filled.added[f"{self.layout.height}_predicted"])
            known = [*self.layout.headers, tally.columns.dbh, *book.stand_ins.values()]
            question_other_heights(book, expected, tally.columns.height_unit, known, "height")
        return filled

    def fill(self, tally: TreeList, trees: Trees, rows: np.ndarray) -> Rows:
        book, layout = tally.book, tally.columns

        def note(mask: np.ndarray, text: Text) -> None:
            book.account.note(np.bincount(rows[mask], minlength=len(book)) > 0, text)

        measured = trees.has_heights()
        saved, recalled = self._recognise(tally, trees, measured), None
        if self.known and (saved >= 0).any():
            own, kept = trees.stands[saved >= 0], self.known.stands[saved[saved >= 0]]
            kept[:, GIVEN:] = np.where(np.isfinite(own + kept)[:, GIVEN:], own[:, GIVEN:], kept[:, GIVEN:])
            trees.stands[saved >= 0] = kept
            measured[saved >= 0] = np.isfinite(kept[:, TOP])
            recalled, mine = np.full((5, len(rows)), np.nan), saved[trees.unit] >= 0
            recalled[:, mine] = self.known.recall(saved[trees.unit[mine]], trees.species[mine])
            note(mine, say("known plot: its saved statistics and calibration are used"))
        value, deviation = heights(self.curves, trees, recalled)[:2] if len(rows) else np.zeros((2, 0))
        if self.reach:
            deviation = np.hypot(deviation, self.reach.deviation(trees, value))
        else:
            outside = np.log(trees.dbh / trees.dbh.clip(self.diameters.low, self.diameters.high))
            deviation = np.hypot(deviation, self.beyond_range * outside * (value - BREAST_HEIGHT))
        low, high = self.bounds[measured[trees.unit].astype(int)].T

        note(self.diameters.outside(trees.dbh), say("{name} is outside the training range", name=layout.dbh))
        note(np.abs(trees.height - value) > FAR * deviation, say("measured height is far from the curve: check it"))
        for mask, text in self._fallbacks(trees, measured):
            note(mask[trees.unit], text)
        three = np.full((3, len(book)), np.nan)
        three[:, rows] = value, np.maximum(value + low * deviation, BREAST_HEIGHT), value + high * deviation
        three = convert(three, "m", layout.height_unit)
        target, given = layout.height or self.layout.height or "", np.isfinite(tally.height)
        source = np.where(given, 1, np.where(np.isfinite(three[0]), 2, 0))
        added = with_interval(target, *three) | {
            f"{target}_filled": np.where(given, tally.height, three[0]),
            "height_source": pd.Categorical.from_codes(source, ["", "measured", "predicted"]),
        }
        return Rows(book, added)

    def _recognise(self, tally: TreeList, trees: Trees, measured: np.ndarray) -> np.ndarray:
        """Each unit's place among the known plots, or -1.

        Another survey may use the same plot numbers. So a plot is recalled only if it has too few trees
        to stand alone, or has the very same diameters and no heights.
        """
        saved = np.full(len(trees.stands), -1)
        if self.known and tally.visits.key and self.known.labels:
            place = self.known.index.get_indexer(tally.visits.key.labels.categories)
            own, kept = trees.stands[: len(place)], self.known.stands[place]
            few = (own[:, COUNT] < self.fewest_trees) & ~((own[:, COUNT] >= kept[:, COUNT]) & measured[: len(place)])
            same = (
                np.isclose(own[:, : RANGE + 1], kept[:, : RANGE + 1], rtol=1e-9).all(axis=1) & ~measured[: len(place)]
            )
            saved[: len(place)] = np.where(few | same, place, -1)
        return saved

    def _fallbacks(self, trees: Trees, measured: np.ndarray) -> list[tuple[np.ndarray, Text]]:
        first, found = self.curves[0], []
        if isinstance(first, StandCurve):
            lacks = ~np.isfinite(trees.stands)
            if SIZE in first.stand.numbers:
                found.append((lacks[:, SIZE], say("too few trees in the plot: curve without diameter statistics")))
            lacks[np.ix_(measured, np.array(first.of_heights, int))] = False  # Those plots do not need them.
            stand_columns = [column for column in first.stand.numbers if column >= GIVEN]
            found.append(
                (
                    lacks[:, stand_columns].any(axis=1) & (serving(self.curves, trees.stands) > 0),
                    say("a stand column is missing: curve without stand columns"),
                )
            )
        if isinstance(first, SpeciesCurves) and first.dominant:
            known = first.dominant.known(trees)
            found.append((np.isnan(known), say("no heights in the plot: dominant height estimated from diameters")))
            outside = (known < first.dominant.low - 1e-9) | (known > first.dominant.high + 1e-9)
            found.append((outside, say("{name} is outside the training range", name=say("dominant height"))))
        elif first.spread.calibrates:
            found.append((~measured, say("no heights measured in the plot: not calibrated")))
        return found
