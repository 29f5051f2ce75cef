"""The height model: fills a tree list, and calibrates to each plot with no refit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ...export.program import Program
from ...fieldbook.book import Fieldbook
from ...fieldbook.dimensions import BREAST_HEIGHT
from ...fieldbook.sizes import question_other_heights
from ...fieldbook.tree_columns import TreeColumns
from ...fieldbook.trees import TreeList, read_trees
from ...fieldbook.vocabulary import roles
from ...mensuration.plots import mean_by
from ...modelling.inputs import Input, name_stand_ins
from ...saved import require
from ...settings.tables import TreeReading
from ...tables.units import convert, units_like
from ...text import DataError, Text, say
from ..common.model import Model
from ..common.rows import Rows, with_interval
from ..common.settings import Predict
from .beyond import Reach
from .composition import species_mix
from .curves import Curve, StandCurve, dominant_of, known_dominant_height
from .effects import FAR, Calibration
from .export import trace_model
from .known_plots import KnownPlots
from .prediction import Prediction, predict_heights, serving
from .slips import Screen, lone_diameters
from .trees import COUNT, GIVEN, RANGE, SIZE, TOP, Trees, stand_statistics

FAR_THICKER = 3  # times the thickest training tree. Such a tree is no part of its plot's statistics or calibration.
ROUNDING = 1e-9  # m


def stand_values(given: Input, book: Fieldbook, name: str) -> np.ndarray:
    """A stand with trees has no height, age or density of 0, so there it means "not recorded"."""
    values = given.values(book, name)
    if given.kind == "number" and given.role in roles("above_zero"):
        return np.where(values > 0, values, np.nan)
    return values


@dataclass(frozen=True, kw_only=True)
class _Met:
    """A table's trees as the curves meet them, with what the model remembers of their plots."""

    trees: Trees
    is_calibrated: np.ndarray  # of each visit: whether it has heights, or had them in training
    recalled: Calibration | None = None  # NaN for the trees of other plots


@dataclass(kw_only=True, repr=False, eq=False)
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
    common_species: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # the groups with most heights
    mixes_per_hectare: bool = False  # whether a plot's density is per hectare, and not as tallied
    settings: ClassVar = (*(each.name for each in fields(TreeReading)), "inputs", "categorical")

    def columns(self) -> list[str]:
        names = [self.layout.dbh, self.layout.height, self.layout.species, *self.layout.plot]
        return [name for name in names if name] + [each.name for each in self.given]

    def rehearse(self) -> None:
        stands = np.ones((1, GIVEN + len(self.given)))
        require(self.curves and self.bounds.shape == (2, 2))
        require({self.layout.dbh_unit, self.layout.height_unit} <= {*units_like("m")})
        require(len(self.group_of) == (len(self.species.classes) if self.species else 0))
        require(not self.screen or len(self.screen.species) == len(self.group_names) + 1)
        require(not self.known or self.known.stands.shape[1:] == stands.shape[1:])
        species = np.append(self.group_of, [0, -1])
        probes = Trees.probes(species, np.zeros(len(species), int), stands)
        mix = species_mix(probes.dbh, species, probes.visit, 1, self.common_species, None)
        for curve in self.curves:
            predict_heights([curve], replace(probes, height=np.full(len(probes), 15.0), mix=mix))

    def unit_of(self, target: str) -> str | None:
        return self.layout.height_unit

    def named_inputs(self) -> list[Input]:
        return self.given

    def trial_inputs(self) -> list[Input]:
        layout = self.layout
        diameter = Input(layout.dbh, "number", layout.dbh_unit, usual=self.diameters.usual * self.typed_per_cm)
        species = [self.species] if self.species else []
        plots = [Input(name, "number") for name in [*layout.plot, layout.visit] if name]
        stand = [replace(each, usual=np.nan) for each in self.given]  # A known plot has its own.
        return [diameter, *species, *plots, *stand]

    def trace(self, program: Program, plot: str | None) -> Self:
        trace_model(program, self, plot)
        return self

    @property
    def typed_per_cm(self) -> float:
        """What the table has, as a diameter or a girth in its own unit, for a diameter of 1 cm."""
        return float(convert(np.pi if self.layout.girth else 1.0, "cm", self.layout.dbh_unit))

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        if settings.dominant_height and self.top is not None:
            book.stand_ins[self.given[self.top - GIVEN].name] = book.column(settings.dominant_height, "dominant_height")
        elif settings.dominant_height and not (self._takes_any_top or book.is_none(settings.dominant_height)):
            raise DataError(say("{@dominant_height}: this model was fitted without one."))
        name_stand_ins(self.given, book, settings.inputs, settings.categorical)
        tally = read_trees(book, settings, self.layout)
        if self.screen:
            tally = self.screen.cleared(tally, self.species_groups(tally))
        filled = self.fill(tally, *self.trees(tally, settings.dominant_height))
        if tally.columns.height is None and settings.height is None:
            expected = np.asarray(filled.added[f"{self.layout.height}_predicted"])
            known = [*self.layout.headers, tally.columns.dbh, *book.stand_ins.values()]
            question_other_heights(book, expected, tally.columns.height_unit, known, "height")
        return filled

    def trees(self, tally: TreeList, dominant_height: str | None = None) -> tuple[Trees, np.ndarray]:
        """The trees that have a diameter, and their rows. Named visits come first, in the order of their labels."""
        species = self.species_groups(tally)
        given = self._stand_columns(tally)
        top = self._unfitted_top(tally, dominant_height)
        visit = _visit_codes(tally, np.column_stack([given, top]))
        visits = max(tally.visits.key.count, visit.max() + 1)
        is_plausible = tally.dbh <= FAR_THICKER * self.diameters.high
        of_the_stand = tally.live & ~lone_diameters(tally) if self.screen else tally.live
        counted = np.flatnonzero(of_the_stand & is_plausible)
        count = None if tally.count is None else np.nan_to_num(tally.count[counted], nan=1)
        statistics = self._diameter_statistics(tally, counted, count, visit, visits)
        mix = self._mix(tally, counted, count, species, visit, visits)
        statistics[:, TOP] = mean_by(visit, top, visits)
        stands = np.column_stack([statistics, *(mean_by(visit, column, visits) for column in given.T)])
        height = np.where(is_plausible, tally.sound, np.nan)
        if self.layout.plot:
            height[tally.visits.key.codes < 0] = np.nan
        rows = np.flatnonzero(np.isfinite(tally.dbh))
        trees = Trees(
            dbh=tally.dbh[rows], height=height[rows], species=species[rows], visit=visit[rows], stands=stands, mix=mix
        )
        return trees, rows

    def _diameter_statistics(
        self, tally: TreeList, counted: np.ndarray, count: np.ndarray | None, visit: np.ndarray, visits: int
    ) -> np.ndarray:
        per_ha = None if tally.per_ha is None else np.nan_to_num(tally.per_ha[counted])
        stands = stand_statistics(tally.dbh[counted], visit[counted], visits, per_ha, count)
        is_no_plot = np.arange(visits) >= tally.visits.key.count
        stands[(stands[:, COUNT] < self.fewest_trees) | is_no_plot, SIZE : RANGE + 1] = np.nan
        return stands

    def _mix(
        self,
        tally: TreeList,
        counted: np.ndarray,
        count: np.ndarray | None,
        species: np.ndarray,
        visit: np.ndarray,
        visits: int,
    ) -> np.ndarray | None:
        """None if training knew the plots' areas, and this table does not."""
        if self.mixes_per_hectare:
            if tally.per_ha is None:
                return None
            count = np.nan_to_num(tally.per_ha[counted])
        return species_mix(tally.dbh[counted], species[counted], visit[counted], visits, self.common_species, count)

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
        return self.top is None and any(dominant_of(curve) for curve in self.curves)

    def _unfitted_top(self, tally: TreeList, given: str | None) -> np.ndarray:
        book = tally.book
        name = book.find(given, "dominant_height", "dominant_height") if self._takes_any_top else None
        if name is None:
            return np.full(len(book), np.nan)
        book.units[name] = book.units[name] or tally.columns.height_unit
        book.account.chose(say("dominant height"), name, book.units[name])
        return stand_values(Input(name, "number", "m"), book, name)

    def fill(self, tally: TreeList, trees: Trees, rows: np.ndarray) -> Rows:
        """The table with its heights filled. `trees` are at its `rows`."""
        book = tally.book
        met = self._meet(tally, trees)
        predicted = self._predict(met)
        for mask, text in self._tree_notes(met, predicted, tally.columns.dbh):
            book.account.note(np.bincount(rows[mask], minlength=len(book)) > 0, text)

        def on_rows(metres: np.ndarray) -> np.ndarray:
            values = np.full(len(book), np.nan)
            values[rows] = metres
            return convert(values, "m", tally.columns.height_unit)

        low, high = self.bounds[met.is_calibrated[trees.visit].astype(int)].T
        height = on_rows(predicted.height)
        lower = on_rows(np.maximum(predicted.height + low * predicted.deviation, BREAST_HEIGHT))
        upper = on_rows(predicted.height + high * predicted.deviation)
        target = tally.columns.height or self.layout.height or ""
        is_measured = np.isfinite(tally.height)
        source = np.select([is_measured, np.isfinite(height)], [1, 2])
        added = with_interval(target, height, lower, upper) | {
            f"{target}_filled": np.where(is_measured, tally.height, height),
            "height_source": pd.Categorical.from_codes(source, ["", "measured", "predicted"]),
        }
        return Rows(book, added)

    def _meet(self, tally: TreeList, trees: Trees) -> _Met:
        as_new = _Met(trees=trees, is_calibrated=trees.has_heights())
        if not (self.known and self.known.labels and tally.visits.key):
            return as_new
        place = self.known.recognise(tally.visits.key.labels.categories, trees, self.fewest_trees)
        is_known = place >= 0
        if not is_known.any():
            return as_new
        kept = self.known.stands[place[is_known]]
        own = trees.stands[is_known, GIVEN:]
        # The table's own stand columns are the newer, but one that was blank in training must not change the curve.
        kept[:, GIVEN:] = np.where(np.isfinite(own + kept[:, GIVEN:]), own, kept[:, GIVEN:])
        stands = trees.stands.copy()
        stands[is_known] = kept
        recalled = Calibration.unknown(len(trees))
        on_known = is_known[trees.visit]
        recalled.put(on_known, self.known.recall(place[trees.visit[on_known]], trees.species[on_known]))
        is_calibrated = np.where(is_known, np.isfinite(stands[:, TOP]), as_new.is_calibrated)
        return _Met(trees=replace(trees, stands=stands), is_calibrated=is_calibrated, recalled=recalled)

    def _predict(self, met: _Met) -> Prediction:
        """With the error that comes of following the curve beyond the sizes that were measured."""
        trees = met.trees
        predicted = predict_heights(self.curves, trees, met.recalled)
        return replace(predicted, deviation=np.hypot(predicted.deviation, self.slope_shifts(trees, predicted.height)))

    def slope_shifts(self, trees: Trees, height: np.ndarray) -> np.ndarray:
        """How far each height [m] moves if, beyond those sizes, the slope is off by one standard deviation."""
        if self.reach:
            return self.reach.shifts(trees, height)
        outside = np.log(trees.dbh / trees.dbh.clip(self.diameters.low, self.diameters.high))
        return self.beyond_range * outside * (height - BREAST_HEIGHT)

    def _tree_notes(self, met: _Met, predicted: Prediction, dbh_column: str) -> Iterator[tuple[np.ndarray, Text]]:
        trees = met.trees
        if met.recalled:
            yield (
                np.isfinite(met.recalled.shifts.level),
                say("known plot: its saved statistics and calibration are used"),
            )
        yield self.diameters.outside(trees.dbh), say("{name} is outside the training range", name=dbh_column)
        is_far = np.abs(trees.height - predicted.height) > FAR * predicted.deviation
        yield is_far, say("measured height is far from the curve: check it")
        for visits, text in self._visit_notes(met):
            yield visits[trees.visit], text

    def _visit_notes(self, met: _Met) -> Iterator[tuple[np.ndarray, Text]]:
        """Where the richest curve could not be used in full."""
        richest = self.curves[0]
        stands = met.trees.stands
        if isinstance(richest, StandCurve):
            lacks = ~np.isfinite(stands)
            if SIZE in richest.columns:
                yield lacks[:, SIZE], say("too few trees in the plot: curve without diameter statistics")
            lacks[np.ix_(met.is_calibrated, np.array(richest.of_heights, int))] = False  # Those plots do not need them.
            lacks_a_column = lacks[:, [column for column in richest.columns if column >= GIVEN]].any(axis=1)
            falls_back = serving(self.curves, stands) > 0
            yield lacks_a_column & falls_back, say("a stand column is missing: curve without stand columns")
        if dominant := dominant_of(richest):
            known = known_dominant_height(met.trees, dominant.column)
            yield np.isnan(known), say("no heights in the plot: dominant height estimated from diameters")
            outside = (known < dominant.low - ROUNDING) | (known > dominant.high + ROUNDING)
            yield outside, say("{name} is outside the training range", name=say("dominant height"))
        elif richest.variances.calibrates:
            yield ~met.is_calibrated, say("no heights measured in the plot: not calibrated")


def _visit_codes(tally: TreeList, stand_columns: np.ndarray) -> np.ndarray:
    """Each row's visit. Trees with no plot share one only where their stand columns are the same."""
    visit = tally.visits.key.codes.copy()
    has_no_plot = visit < 0
    if has_no_plot.any():
        columns = np.nan_to_num(stand_columns[has_no_plot], nan=-np.inf)
        alike = np.unique(columns, axis=0, return_inverse=True)[1] if np.isfinite(columns).any() else 0
        visit[has_no_plot] = tally.visits.key.count + alike
    return visit
