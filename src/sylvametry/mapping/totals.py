"""Totals for the whole area and each zone, as tables and as a GeoPackage."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..modelling.outcome import Outcome
from ..rasters.grid import Grid, overlap
from ..rasters.outlines import write_layer, zone_shapes
from ..sampling.estimates import Estimate, direct_mean
from ..tables.units import UNITS, symbol
from ..text import DataError, say
from ..work import parallel_map
from .draw import Drawn, Preview
from .estimates import Means, Sampled, estimate_means
from .mapper import PROBES, Mapper
from .probes import Probes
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
    "/mu": Density(UNITS["mu"]["size"], ""),
    "bf/ha": Density(1.0, "bf"),
    "bf/ac": Density(UNITS["ac"]["size"], "bf"),
    "mbf/ac": Density(UNITS["ac"]["size"], "mbf"),
    "ft3/ac": Density(UNITS["ac"]["size"], "ft³"),
    "ft2/ac": Density(UNITS["ac"]["size"], "ft²"),
    "/ac": Density(UNITS["ac"]["size"], ""),
}
NO_DENSITY = Density(np.nan, "")  # A height or an index has a mean, but no total.
PER_PLOT = {"m3": "m³", "t": "t", "kg": "kg", "m2": "m²"}
CONFIDENCE = 0.95
FEWEST_PROBES = 200  # from which a student's departure is told better than from its own check
WHOLE, REST, FIRST_ZONE = range(3)  # places in the arrays below. REST is the ground that no zone holds.
ROUNDING = 1e-6  # of an area: what is left when it is summed in two ways
# Plots stand for the unmapped ground if there are this many, and at least this densely as on the mapped ground.
FEWEST_UNMAPPED = 5
LEAST_DENSITY = 0.5


class Total(NamedTuple):
    total: float
    standard_error: float


@dataclass(frozen=True, kw_only=True)
class Totals:
    """Of one output."""

    target: str
    name: str  # of its band
    unit: str  # of a total
    map_unit: str  # of a pixel, and of a mean
    has_skill: bool
    rmse: float  # held out, in the target's own unit
    departure: float  # of the student that was mapped from that model, as a root mean square; 0 with no student
    plots_only: Estimate  # the whole area's mean
    table: pd.DataFrame  # the whole area, then each zone
    has_plots: bool
    unmapped: Total | None  # of the unmapped ground, where plots enough lie on it

    @property
    def whole(self) -> pd.Series:
        return self.table.iloc[0]

    @property
    def mapped_rmse(self) -> float:
        """Of what was mapped, were all of a student's departure to add to the error."""
        return float(np.hypot(self.rmse, self.departure))


@dataclass(frozen=True, kw_only=True)
class Mapped:
    """What a finished map shows."""

    outputs: list[Totals]
    stray_cells: int  # with a nodata code that their file does not declare
    unseen_ha: float  # of a class that no plot has
    preview: Preview
    grid: Grid
    zone_shapes: np.ndarray | None  # in the order of the tables' rows, after the whole area

    @property
    def totals(self) -> pd.DataFrame:
        """One table. With several outputs, a first column `target` tells their rows apart."""
        if len(self.outputs) == 1:
            return self.outputs[0].table
        tables = {each.name: each.table for each in self.outputs}
        return pd.concat(tables, names=["target"]).reset_index("target").reset_index(drop=True)

    def write_zones(self, folder: Path) -> None:
        """The zones with their rows of the totals, in a layer for each output."""
        if self.zone_shapes is not None:
            for each in self.outputs:
                rows = each.table.iloc[1 : 1 + len(self.zone_shapes)].drop(columns="imagery_worth_plots")
                write_layer(folder / "totals.gpkg", each.name, rows, self.zone_shapes, self.grid)


def total_up(mapper: Mapper, drawn: Drawn, samples: Mapping[str, Sampled] | None = None) -> Mapped:
    """`samples` are by target. An output without one has only the map's own sums."""
    if not drawn.tally.mapped_ha.any():
        raise DataError(say("No pixel can be mapped: all are masked, under cloud or without data."))
    tally = _with_unread_ground(mapper.region, drawn.tally)
    outputs = [
        _totals(mapper, tally, drawn.probes, place, (samples or {}).get(output.target))
        for place, output in enumerate(mapper.predictor.outputs)
    ]
    return Mapped(
        outputs=outputs,
        stray_cells=int(tally.stray_cells),
        unseen_ha=float(tally.unseen_ha.sum()),
        preview=Preview.of(mapper, drawn),
        grid=mapper.region.predictors.grid,
        zone_shapes=zone_shapes(mapper.region.zones) if mapper.region.zones else None,
    )


def _totals(mapper: Mapper, tally: Tally, probes: Probes, place: int, plots: Sampled | None) -> Totals:
    """Of the output at `place`."""
    output = mapper.predictor.outputs[place]
    density = _density(output, is_per_plot=bool(mapper.predictor.plot_hectares))
    area = _whole_then_parts(tally.mapped_ha)
    unmapped = _whole_then_parts(tally.unmapped_ha)
    unlike = _whole_then_parts(tally.inapplicable_ha)
    amount = _whole_then_parts(tally.amounts[place])
    map_mean = amount / np.where(area > 0, area, np.nan)
    counts = np.zeros(len(area), int)
    found = Means.unknown(len(area))
    if plots:
        counts = _whole_then_parts(np.bincount(plots.parts[plots.mapped], minlength=len(tally.mapped_ha)))
        found = estimate_means(
            plots, area, map_mean, is_signed=output.floor < 0, unlike=unlike / np.where(area > 0, area, 1)
        )
    to_total = area / density.hectares
    lower, upper = _interval(found, output.floor) * (to_total if density is not NO_DENSITY else 1)
    table = pd.DataFrame(
        {
            "zone": ["all", "(no zone)", *mapper.region.zone_names],
            "area_ha": area,
            "unmapped_ha": unmapped,
            "outside_applicability_ha": unlike,
            "plots": counts,
            "map_total": amount / density.hectares,
            "total": found.mean * to_total,
            "standard_error": found.standard_error * to_total,
            "map_mean": map_mean,
            "mean": found.mean,
            "mean_standard_error": found.standard_error,
            "lower": lower,
            "upper": upper,
            "estimator": found.estimator,
            "plots_only_total": found.plots_only * to_total,
            "plots_only_standard_error": found.plots_only_error * to_total,
            "imagery_worth_plots": _worth(found, counts[WHOLE]),
        }
    )
    shown = [WHOLE, *range(FIRST_ZONE, len(table))]
    if mapper.region.zones and area[REST] + unmapped[REST] > 0:
        shown.append(REST)
    return Totals(
        target=output.target,
        name=mapper.output_names[place],
        unit=density.total_unit,
        map_unit=_map_unit(output, is_per_plot=bool(mapper.predictor.plot_hectares)),
        has_skill=output.has_skill,
        rmse=output.rmse,
        departure=_departure(mapper, probes, place),
        plots_only=Estimate(found.plots_only[WHOLE], found.plots_only_error[WHOLE]),
        table=table.iloc[shown].reset_index(drop=True),
        has_plots=plots is not None,
        unmapped=_unmapped_total(plots, area[WHOLE], unmapped[WHOLE], density) if plots else None,
    )


def _density(output: Outcome, is_per_plot: bool) -> Density:
    if is_per_plot:  # It is mapped per hectare.
        return Density(1.0, PER_PLOT.get(output.unit or "", ""))
    return DENSITIES.get(output.unit or "ha", NO_DENSITY)


def _map_unit(output: Outcome, is_per_plot: bool) -> str:
    unit = symbol(output.unit or "")
    return f"{unit}/ha" if is_per_plot else "/ha" if unit == "ha" else unit


def _departure(mapper: Mapper, probes: Probes, place: int) -> float:
    """Measured at random pixels of the finished map."""
    output = mapper.predictor.outputs[place]
    student = mapper.students.get(output.target)
    if student is None:
        return 0.0
    if len(probes.zones) < FEWEST_PROBES:
        return student.departure
    some = slice(None, None, len(probes.zones) // PROBES + 1)
    return float(np.sqrt(np.mean((output.value(probes.inputs[some]) - probes.outputs[some, place]) ** 2)))


def _interval(found: Means, floor: float) -> np.ndarray:
    """The means' lower bounds, and then their upper ones."""
    if np.isnan(found.standard_error).all():  # SciPy is not loaded for nothing.
        return np.array([found.standard_error] * 2)
    from ..sampling.estimator import half_width

    half = half_width(found.standard_error, found.freedom, CONFIDENCE)
    return np.array([np.maximum(found.mean - half, floor), found.mean + half])


def _worth(found: Means, plots: int) -> np.ndarray:
    """For the whole area: the further plots with which the plots alone would be as precise."""
    worth = np.full(len(found.mean), np.nan)
    if found.standard_error[WHOLE] > 0:
        efficiency = (found.plots_only_error[WHOLE] / found.standard_error[WHOLE]) ** 2
        worth[WHOLE] = max(round(plots * (efficiency - 1)), 0)
    return worth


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


def _unmapped_total(plots: Sampled, mapped_ha: float, unmapped_ha: float, density: Density) -> Total | None:
    """From the plots that lie on the unmapped ground."""
    weights = plots.design.weights
    if np.count_nonzero(weights[plots.unmapped]) < FEWEST_UNMAPPED:
        return None
    if weights[plots.unmapped].sum() * mapped_ha < LEAST_DENSITY * weights[plots.mapped].sum() * unmapped_ha:
        return None
    found = direct_mean(plots.observed, plots.design, plots.unmapped)
    return Total(found.mean * unmapped_ha / density.hectares, found.standard_error * unmapped_ha / density.hectares)
