"""Totals for the whole area and each zone, and the model-assisted estimate with its standard error."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..modelling.outcome import Outcome
from ..rasters.grid import overlap
from ..sampling.design import Design
from ..sampling.estimates import Estimate, assisted_mean, benchmarked, direct_mean, direct_means
from ..tables.units import UNITS
from ..text import DataError, say
from ..work import parallel_map
from .draw import Drawn, Preview
from .mapper import NO_ZONE, Mapper
from .region import Region
from .tally import Tally


class Density(NamedTuple):
    hectares: float  # the area that it is counted on
    total_unit: str


DENSITIES = {
    "m3/ha": Density(1.0, "m³"),
    "t/ha": Density(1.0, "t"),
    "kg/ha": Density(1.0, "kg"),
    "m2/ha": Density(1.0, "m²"),
    "/ha": Density(1.0, ""),
    "ha": Density(1.0, ""),
    "m3/mu": Density(UNITS["mu"]["size"], "m³"),
    "ft3/ac": Density(UNITS["ac"]["size"], "ft³"),
    "ft2/ac": Density(UNITS["ac"]["size"], "ft²"),
    "/ac": Density(UNITS["ac"]["size"], ""),
}
NO_DENSITY = Density(np.nan, "")  # A height or an index has a mean, but no total.
PER_PLOT = {"m3": "m³", "t": "t", "kg": "kg", "m2": "m²"}
FEWEST_PROBES = 50  # in a zone. With fewer, it takes the whole area's gap between models.
WHOLE, REST, FIRST_ZONE = range(3)  # places in the arrays below. REST is the ground that no zone holds.
ROUNDING = 1e-6  # of an area: what is left when it is summed in two ways
# Plots stand for the unmapped ground if there are this many, and at least this densely as on the mapped ground.
FEWEST_UNMAPPED = 5
LEAST_DENSITY = 0.5


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """The sample, a value to each row of the table, in the map's unit."""

    design: Design
    observed: np.ndarray
    residuals: np.ndarray  # held out
    mapped: np.ndarray  # whether the plot is on mapped ground
    unmapped: np.ndarray  # or in the area, but under cloud or without data
    zones: np.ndarray
    folds: np.ndarray  # in which each plot was held out
    # Random pixels by folds: how far each fold's model, whose residuals those are, lies above the model mapped.
    gaps: np.ndarray
    gap_zones: np.ndarray

    def estimate(self, map_mean: float, zone: int | None = None) -> Estimate:
        """A zone's mean, or with None the whole area's."""
        own = self.mapped if zone is None else self.mapped & (self.zones == zone)
        gaps = self.gaps if zone is None else self.gaps[self.gap_zones == zone]
        if len(gaps) < FEWEST_PROBES:
            gaps = self.gaps
        if len(gaps) and own.any():
            map_mean += np.average(gaps.mean(axis=0)[self.folds[own]], weights=self.design.weights[own])
        if zone is None:
            return assisted_mean(map_mean, direct_mean(self.residuals, self.design, own))
        return assisted_mean(map_mean, self._zone_residuals[zone + 1])

    @cached_property
    def _zone_residuals(self) -> list[Estimate]:
        """The ground that no zone holds comes first."""
        places = np.where(self.mapped, self.zones + 1, -1)
        return direct_means(self.residuals, self.design, places, places.max() + 1)


class Total(NamedTuple):
    total: float
    standard_error: float


@dataclass(frozen=True, kw_only=True)
class Totals:
    """Of one output."""

    name: str  # of its band
    unit: str  # of a total
    table: pd.DataFrame  # the whole area, then each zone
    has_plots: bool
    unmapped: Total | None  # of the unmapped ground, where plots enough lie on it

    @property
    def whole(self) -> pd.Series:
        return self.table.iloc[0]


@dataclass(frozen=True, kw_only=True)
class Mapped:
    """What a finished map shows."""

    outputs: list[Totals]
    stray_cells: int  # with a nodata code that their file does not declare
    unseen_ha: float  # of a class that no plot has
    preview: Preview

    @property
    def totals(self) -> pd.DataFrame:
        """One table. With several outputs, a first column `target` tells their rows apart."""
        if len(self.outputs) == 1:
            return self.outputs[0].table
        tables = {each.name: each.table for each in self.outputs}
        return pd.concat(tables, names=["target"]).reset_index("target").reset_index(drop=True)


def total_up(mapper: Mapper, drawn: Drawn, samples: Mapping[str, Sampled] | None = None) -> Mapped:
    """`samples` are by target. An output without one has only the map's own sums."""
    if not drawn.tally.mapped_ha.any():
        raise DataError(say("No pixel can be mapped: all are masked, under cloud or without data."))
    tally = _with_unread_ground(mapper.region, drawn.tally)
    outputs = [
        _totals(mapper, tally, place, (samples or {}).get(output.target))
        for place, output in enumerate(mapper.predictor.outputs)
    ]
    return Mapped(
        outputs=outputs,
        stray_cells=int(tally.stray_cells),
        unseen_ha=float(tally.unseen_ha.sum()),
        preview=Preview.of(mapper, drawn),
    )


def _totals(mapper: Mapper, tally: Tally, place: int, plots: Sampled | None) -> Totals:
    """Of the output at `place`."""
    output = mapper.predictor.outputs[place]
    density = _density(output, is_per_plot=bool(mapper.predictor.plot_hectares))
    area = _whole_then_parts(tally.mapped_ha)
    unmapped = _whole_then_parts(tally.unmapped_ha)
    amount = _whole_then_parts(tally.amounts[place])
    map_mean = amount / np.where(area > 0, area, np.nan)
    counts = np.zeros(len(area), int)
    mean, error = np.full((2, len(area)), np.nan)
    if plots:
        counts = _whole_then_parts(np.bincount(plots.zones[plots.mapped] - NO_ZONE, minlength=len(tally.mapped_ha)))
        mean, error = _estimates(plots, area, map_mean, counts, is_signed=output.floor < 0)
    table = pd.DataFrame(
        {
            "zone": ["all", "(no zone)", *mapper.region.zone_names],
            "area_ha": area,
            "unmapped_ha": unmapped,
            "outside_applicability_ha": _whole_then_parts(tally.inapplicable_ha),
            "plots": counts,
            "map_total": amount / density.hectares,
            "total": mean * area / density.hectares,
            "standard_error": error * area / density.hectares,
            "map_mean": map_mean,
            "mean": mean,
            "mean_standard_error": error,
        }
    )
    shown = [WHOLE, *range(FIRST_ZONE, len(table))]
    if mapper.region.zones and area[REST] + unmapped[REST] > 0:
        shown.append(REST)
    return Totals(
        name=mapper.output_names[place],
        unit=density.total_unit,
        table=table.iloc[shown].reset_index(drop=True),
        has_plots=plots is not None,
        unmapped=_unmapped_total(plots, area[WHOLE], unmapped[WHOLE], density) if plots else None,
    )


def _density(output: Outcome, is_per_plot: bool) -> Density:
    if is_per_plot:  # It is mapped per hectare.
        return Density(1.0, PER_PLOT.get(output.unit or "", ""))
    return DENSITIES.get(output.unit or "ha", NO_DENSITY)


def _whole_then_parts(parts: np.ndarray) -> np.ndarray:
    return np.append(parts.sum(), parts)


def _with_unread_ground(region: Region, tally: Tally) -> Tally:
    """Add the unmapped ground that no block could count: beyond the grid, or in a scene's gaps."""
    in_zones = region.zones.hectares_beyond(region.mask) if region.zones else np.zeros(0)
    in_no_zone = 0.0
    if region.mask:
        in_no_zone = region.mask.hectares_beyond(None)[0] - in_zones.sum()
    elif region.is_swaths:
        swaths = region.swaths(tally.outlines)
        blocks = [block for block in region.blocks(region.predictors.grid.whole) if overlap(block, swaths.extent)]
        in_no_zone = sum(parallel_map(swaths.hectares_within, blocks)) - tally.mapped_ha.sum()
    counted = tally.mapped_ha.sum() + tally.unmapped_ha.sum() + in_zones.sum()
    if not in_no_zone > ROUNDING * counted:
        in_no_zone = 0.0
    return replace(tally, unmapped_ha=tally.unmapped_ha + np.append(in_no_zone, in_zones))


def _estimates(
    plots: Sampled, area: np.ndarray, map_mean: np.ndarray, counts: np.ndarray, is_signed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Means and their errors: the whole's, then those of its parts, which are made to add up to it."""
    mean, error = np.full((2, len(area)), np.nan)
    whole = plots.estimate(map_mean[WHOLE])
    if np.isnan(whole.standard_error):
        return mean, error
    parts = REST + np.flatnonzero(area[REST:])
    for place in parts[counts[parts] > 0]:
        mean[place], error[place] = plots.estimate(map_mean[place], place - FIRST_ZONE)
    map_totals = (map_mean * area)[parts]
    # A stock is corrected in proportion to itself, so that a lake gets none. A change has no such scale.
    sizes = area[parts] if is_signed or not map_totals.any() else map_totals
    total = whole.mean * area[WHOLE]
    synthetic = benchmarked(map_totals, total, sizes)
    own = np.where(np.isfinite(error[parts]), (mean * area)[parts], synthetic)
    mean[WHOLE], error[WHOLE] = whole
    mean[parts] = benchmarked(own, total, sizes) / area[parts]
    return mean, error


def _unmapped_total(plots: Sampled, mapped_ha: float, unmapped_ha: float, density: Density) -> Total | None:
    """From the plots that lie on the unmapped ground."""
    weights = plots.design.weights
    if np.count_nonzero(weights[plots.unmapped]) < FEWEST_UNMAPPED:
        return None
    if weights[plots.unmapped].sum() * mapped_ha < LEAST_DENSITY * weights[plots.mapped].sum() * unmapped_ha:
        return None
    found = direct_mean(plots.observed, plots.design, plots.unmapped)
    return Total(found.mean * unmapped_ha / density.hectares, found.standard_error * unmapped_ha / density.hectares)
