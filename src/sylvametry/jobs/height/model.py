"""The height model: fills a tree list, and calibrates to each plot with no refit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...saved import Saved, require
from ...tables.table import Table
from ...tables.units import convert, units_like
from ...tables.words import header
from ...text import Text, say
from ..inputs import Input
from ..model import Model
from ..rows import Notes, Rows, with_interval
from .curves import Curve, SpeciesCurves, StandCurve, heights, serving
from .effects import BREAST_HEIGHT, cells_of
from .tally import Tally, TreeColumns, read_tally
from .trees import COUNT, GIVEN, RANGE, SIZE, TOP, Trees, mean_by, stand_statistics

FAR = 5  # standard deviations from the curve at which a measured height is queried
POSITIVE_ROLES = ("dominant_height", "mean_height", "age", "basal_area", "stems", "site_index")


def stand_values(given: Input, table: Table, name: str) -> np.ndarray:
    """A stand with trees has no height, age or density of 0, so there it means "not recorded"."""
    values = given.read(table, name)
    return (
        np.where(values > 0, values, np.nan)
        if given.kind == "number" and header(given.name).role in POSITIVE_ROLES
        else values
    )


@dataclass
class KnownPlots(Saved):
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
        stands, named = trees.stands.copy(), cells.unit < len(labels)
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
class HeightModel(Model):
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

    def columns(self) -> list[str]:
        names = [self.layout.dbh, self.layout.height, self.layout.species, *self.layout.plot]
        return [name for name in names if name] + [each.name for each in self.given]

    def rehearse(self) -> None:
        require(self.bounds.shape == (2, 2) and {self.layout.dbh_unit, self.layout.height_unit} <= {*units_like("m")})
        require(len(self.group_of) == (len(self.species.classes) if self.species else 0) and self.curves)
        species, stands = np.append(self.group_of, [0, -1]), np.ones((1, GIVEN + len(self.given)))
        require(not self.known or self.known.stands.shape[1:] == stands.shape[1:])
        trees = Trees(
            np.full(len(species), 20.0), np.full(len(species), 15.0), species, np.zeros(len(species), int), stands
        )
        for curve in self.curves:
            heights([curve], trees)

    def trees(self, table: Table, layout: TreeColumns, tally: Tally, notes: Notes) -> tuple[Trees, np.ndarray]:
        """The trees that have a diameter, and their rows. Named units come first, in the order of their labels."""
        rows = np.flatnonzero(np.isfinite(tally.dbh))
        species = np.zeros(len(table), int) if self.species is None else np.full(len(table), -1)
        if self.species and layout.species:
            codes = self.species.read(table, layout.species, notes)
            species = np.append(self.group_of, -1)[np.nan_to_num(codes, nan=-1).astype(int)]
        elif self.species:
            notes.add(np.ones(len(table), bool), say("no species column: curve of all species"))
        given = np.full((len(table), len(self.given)), np.nan)
        for i, each in enumerate(self.given):
            if name := each.locate(table):
                if i + GIVEN == self.top:  # A dominant height is in the trees' unit.
                    table.units[name] = table.units[name] or layout.height_unit
                given[:, i] = stand_values(each, table, name)
                notes.add(each.outside(given[:, i]), say("{name} is outside the training range", name=name))
                table.chose(say("stand input"), name, table.units[name] or each.unit)
        top, first = np.full(len(table), np.nan), next(iter(self.curves), None)
        # The paper's curves take a dominant height wherever there is one, even if training had none.
        if (
            self.top is None
            and isinstance(first, SpeciesCurves)
            and first.dominant
            and (name := table.find(None, "", "dominant_height"))
        ):
            table.units[name] = table.units[name] or layout.height_unit
            table.chose(say("dominant height"), name, table.units[name])
            top = stand_values(Input(name, "number", "m"), table, name)

        named = 0 if tally.unit is None else len(tally.unit.categories)
        unit = np.full(len(table), -1) if tally.unit is None else tally.unit.codes.astype(np.int64)
        loose = unit < 0
        if loose.any():  # Trees with no plot share a unit only where their stand columns are the same.
            columns = np.nan_to_num(np.column_stack([given, top])[loose], nan=-np.inf)
            alike = np.unique(columns, axis=0, return_inverse=True)[1] if np.isfinite(columns).any() else 0
            unit[loose] = named + alike
        units = max(named, unit.max() + 1)
        counted = rows[tally.live[rows] & (tally.dbh[rows] <= 3 * self.diameters.high)]
        per_ha = None if tally.per_ha is None else np.nan_to_num(tally.per_ha[counted])
        stands = stand_statistics(tally.dbh[counted], unit[counted], units, per_ha)
        stands[(stands[:, COUNT] < self.fewest_trees) | (np.arange(units) >= named), SIZE : RANGE + 1] = np.nan
        stands[:, TOP] = mean_by(unit, top, units)
        means = [mean_by(unit, given[:, i], units) for i in range(len(self.given))]
        height = np.where(tally.dbh <= 3 * self.diameters.high, tally.sound, np.nan)
        if self.layout.plot:
            height[loose] = np.nan
        return Trees(tally.dbh[rows], height[rows], species[rows], unit[rows], np.column_stack([stands, *means])), rows

    def apply(self, table: Table) -> Rows:
        layout, notes = self.layout.within(table), Notes(len(table))
        tally = read_tally(table, layout, notes)
        return self.fill(table, layout, tally, notes, *self.trees(table, layout, tally, notes))

    def fill(
        self, table: Table, layout: TreeColumns, tally: Tally, notes: Notes, trees: Trees, rows: np.ndarray
    ) -> Rows:
        def note(mask: np.ndarray, text: Text) -> None:
            notes.add(np.bincount(rows[mask], minlength=len(table)) > 0, text)

        measured = np.bincount(trees.unit[np.isfinite(trees.height)], minlength=len(trees.stands)) > 0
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
        low, high = self.bounds[measured[trees.unit].astype(int)].T

        note(self.diameters.outside(trees.dbh), say("{name} is outside the training range", name=layout.dbh))
        note(
            np.abs(trees.height - value) > FAR * deviation,
            say("measured height is far from the curve: check it"),
        )
        for mask, text in self._fallbacks(trees, measured):
            note(mask[trees.unit], text)
        three = np.full((3, len(table)), np.nan)
        three[:, rows] = value, np.maximum(value + low * deviation, BREAST_HEIGHT), value + high * deviation
        three = convert(three, "m", layout.height_unit)
        target, given = layout.height or self.layout.height or "", np.isfinite(tally.height)
        source = np.where(given, 1, np.where(np.isfinite(three[0]), 2, 0))
        added = with_interval(target, *three) | {
            f"{target}_filled": np.where(given, tally.height, three[0]),
            "height_source": pd.Categorical.from_codes(source, ["", "measured", "predicted"]),
        }
        return Rows(table, added, notes)

    def _recognise(self, tally: Tally, trees: Trees, measured: np.ndarray) -> np.ndarray:
        """Each unit's place among the known plots, or -1.

        Another survey may use the same plot numbers. So a plot is recalled only if it has too few trees
        to stand alone, or has the very same diameters and no heights.
        """
        saved = np.full(len(trees.stands), -1)
        if self.known and tally.unit is not None and self.known.labels:
            place = self.known.index.get_indexer(tally.unit.categories)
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
