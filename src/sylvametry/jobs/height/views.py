"""The numbers behind the height report's figures, in the table's own units."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...fieldbook import keys
from ...fieldbook.tree_columns import TreeColumns
from ...tables.units import convert
from ..common.rows import Rows
from .model import HeightModel
from .outline import Understood
from .prediction import predict_heights
from .trees import Trees

SPECIES_DRAWN = 9
PLOTS_DRAWN = 6
CURVES_PER_SPECIES = 7
POINTS_PER_CURVE = 30
MANY_PLOTS = 50  # With more, the curves are of the quarter that have the most heights.
FULLEST_QUARTER = 0.75
SHORTEST_DRAWN = 0.03  # quantiles of the plots, by their tallest tree
TALLEST_DRAWN = 0.97
MARGIN = 0.1  # of the diameter, by which a curve is drawn beyond its plot's trees


class Sizes(NamedTuple):
    dbh: np.ndarray
    height: np.ndarray


@dataclass(frozen=True, kw_only=True)
class SpeciesView:
    name: str
    measured: Sizes
    curves: list[Sizes]  # calibrated, on plots from short to tall


@dataclass(frozen=True, kw_only=True)
class PlotView:
    name: str
    measured: Sizes  # of every tree; NaN where it has no height
    predicted: np.ndarray


def species_views(model: HeightModel, trees: Trees) -> list[SpeciesView]:
    """Of the species with the most heights."""
    is_measured = np.isfinite(trees.height)
    counts = keys.tally(trees.species, len(model.group_names), is_measured)
    views = []
    for species in _commonest(counts[: len(model.group_names)], SPECIES_DRAWN):
        own = np.flatnonzero(is_measured & (trees.species == species))
        if len(own):
            measured = _shown(model.layout, trees.dbh[own], trees.height[own])
            curves = _plot_curves(model, trees, own)
            views.append(SpeciesView(name=model.group_names[species], measured=measured, curves=curves))
    return views


def plot_views(read: Understood, filled: Rows) -> list[PlotView]:
    """Of the plots with the most heights."""
    layout = read.model.layout
    trees = read.trees
    predicted = np.asarray(filled.added[f"{layout.height}_predicted"])
    key = [filled.book[name] for name in [*layout.plot, layout.visit] if name]
    views = []
    for visit in _commonest(trees.height_counts()[: read.tally.visits.key.count], PLOTS_DRAWN):
        own = np.flatnonzero(trees.visit == visit)
        if len(own):
            rows = read.rows[own]
            name = " / ".join(column.cell(rows[0]) for column in key)
            measured = _shown(layout, trees.dbh[own], trees.height[own])
            views.append(PlotView(name=name, measured=measured, predicted=predicted[rows]))
    return views


def _commonest(counts: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-counts, kind="stable")[:most]


def _shown(layout: TreeColumns, dbh: np.ndarray, height: np.ndarray) -> Sizes:
    return Sizes(dbh=convert(dbh, "cm", layout.dbh_unit), height=convert(height, "m", layout.height_unit))


def _plot_curves(model: HeightModel, trees: Trees, own: np.ndarray) -> list[Sizes]:
    """The curves of the species whose measured trees are at `own`, each over its plot's diameters."""
    spans = _plots_to_draw(trees, own)
    grid = np.linspace((1 - MARGIN) * spans.thinnest, (1 + MARGIN) * spans.thickest, POINTS_PER_CURVE).T
    calibrating = trees.take(np.flatnonzero(np.isin(trees.visit, spans.index) & np.isfinite(trees.height)))
    along_curves = Trees(
        dbh=grid.ravel(),
        height=np.full(grid.size, np.nan),
        species=np.full(grid.size, trees.species[own[0]]),
        visit=np.repeat(np.searchsorted(np.sort(spans.index), spans.index), POINTS_PER_CURVE),
        stands=calibrating.stands,
        mix=calibrating.mix,
    )
    heights = predict_heights(model.curves, along_curves.followed_by(calibrating)).height[: grid.size]
    return [_shown(model.layout, *curve) for curve in zip(grid, heights.reshape(grid.shape), strict=True)]


def _plots_to_draw(trees: Trees, own: np.ndarray) -> pd.DataFrame:
    """A few visits from short to tall, with the range of their diameters."""
    by_visit = pd.DataFrame({"dbh": trees.dbh[own], "height": trees.height[own]}).groupby(trees.visit[own])
    spans = by_visit.agg(
        thinnest=("dbh", "min"), thickest=("dbh", "max"), tallest=("height", "max"), heights=("dbh", "size")
    )
    if len(spans) > MANY_PLOTS:
        spans = spans[spans.heights >= spans.heights.quantile(FULLEST_QUARTER)]
    places = np.linspace(SHORTEST_DRAWN, TALLEST_DRAWN, CURVES_PER_SPECIES) * len(spans)
    return spans.sort_values("tallest").iloc[np.unique(places.astype(int))]
