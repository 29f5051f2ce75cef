"""Totals for the whole area and each zone, and the model-assisted estimate with its standard error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..rasters.grid import overlap
from ..report.map_wording import Wording, figure
from ..sampling.design import Design
from ..sampling.estimates import Estimate, assisted_mean, benchmarked, direct_mean
from ..tables.units import UNITS
from ..text import DataError, Text, say
from ..work import parallel_map
from .draw import Drawn
from .mapper import AREA, OUTSIDE, TOTAL, UNMAPPED, UNSEEN, Mapper, Tally
from .region import Region

# The area that a density is counted on, in hectares, and the unit of its total.
DENSITIES = {
    "m3/ha": (1.0, "m³"),
    "t/ha": (1.0, "t"),
    "kg/ha": (1.0, "kg"),
    "m2/ha": (1.0, "m²"),
    "/ha": (1.0, ""),
    "ha": (1.0, ""),
    "m3/mu": (UNITS["mu"]["size"], "m³"),
    "ft3/ac": (UNITS["ac"]["size"], "ft³"),
    "ft2/ac": (UNITS["ac"]["size"], "ft²"),
    "/ac": (UNITS["ac"]["size"], ""),
}
PER_PLOT = {"m3": "m³", "t": "t", "kg": "kg", "m2": "m²"}
FEWEST_PROBES = 50
NO_ZONE = "(no zone)"
WHOLE, REST, FIRST_ZONE = range(3)  # the order of the sums. REST is the ground that no zone holds.
ROUNDING = 1e-6  # of an area: what is left when it is summed in two ways
# Plots stand for the unmapped ground if there are this many, and at least half as densely as on the mapped ground.
FEWEST_UNMAPPED, LEAST_DENSITY = 5, 0.5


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
        gaps = gaps if len(gaps) >= FEWEST_PROBES else self.gaps
        if len(gaps) and own.any():
            map_mean += np.average(gaps.mean(axis=0)[self.folds[own]], weights=self.design.weights[own])
        return assisted_mean(map_mean, self.residuals, self.design, own)


@dataclass
class Mapped:
    totals: pd.DataFrame
    answer: list[Text]
    warnings: list[Text]
    preview: np.ndarray
    mapper: Mapper


def total_up(mapper: Mapper, drawn: Drawn, plots: Sampled | None) -> Mapped:
    region, outcome = mapper.region, mapper.model.outcomes[0]
    if not drawn.tally.sums[AREA].any():
        raise DataError(say("No pixel can be mapped: all are masked, under cloud or without data."))
    parts = _with_unread_ground(region, drawn.tally)
    sums = np.column_stack([parts.sum(axis=1), parts])
    area = sums[AREA]
    map_mean = sums[TOTAL] / np.where(area > 0, area, np.nan)
    counts = np.zeros(len(area), int)
    mean, error = np.full((2, len(area)), np.nan)
    if plots:
        counts[REST:] = np.bincount(plots.zones[plots.mapped] + 1, minlength=parts.shape[1])
        counts[WHOLE] = counts.sum()
        mean, error = _estimates(plots, area, map_mean, counts, is_signed=outcome.floor < 0)
    if mapper.model.plot_hectares:
        per, unit = 1.0, PER_PLOT.get(outcome.unit or "", "")
    else:  # A height or an index has a mean, but no total.
        per, unit = DENSITIES.get(outcome.unit or "ha", (np.nan, ""))
    totals = pd.DataFrame(
        {
            "zone": ["all", NO_ZONE, *(region.zones.names if region.zones else [])],
            "area_ha": area,
            "unmapped_ha": sums[UNMAPPED],
            "outside_applicability_ha": sums[OUTSIDE],
            "plots": counts,
            "map_total": sums[TOTAL] / per,
            "total": mean * area / per,
            "standard_error": error * area / per,
            "map_mean": map_mean,
            "mean": mean,
            "mean_standard_error": error,
        }
    )
    has_rest = region.zones and area[REST] + sums[UNMAPPED, REST] > 0
    totals = totals.iloc[[WHOLE, *range(FIRST_ZONE, len(totals)), *([REST] if has_rest else [])]].reset_index(drop=True)
    words = Wording(totals, mapper.descriptions[0], unit)
    unmapped = _unmapped_total(plots, area[WHOLE], sums[UNMAPPED, WHOLE], per) if plots else None
    answer = [*words.total(plots is not None), *words.unmapped(unmapped), *words.zones(), words.extrapolated()]
    return Mapped(totals, answer, [*words.bias(), *_warnings(drawn.tally)], drawn.preview, mapper)


def _with_unread_ground(region: Region, tally: Tally) -> np.ndarray:
    """The sums, with the unmapped ground that no block could count: beyond the grid, or in a scene's gaps."""
    sums = tally.sums.copy()
    rest = 0.0
    if region.zones:
        beyond = region.zones.hectares_beyond(region.mask)
        sums[UNMAPPED, 1:] += beyond
        rest = -beyond.sum() if region.mask else 0.0
    if region.mask:
        rest += region.mask.hectares_beyond(None)[0]
    elif region.is_swaths:
        swaths, grid = region.swaths(tally.outlines), region.predictors.grid
        blocks = [block for block in region.blocks(grid.whole) if overlap(block, swaths.extent)]
        rest = sum(parallel_map(swaths.hectares_within, blocks)) - sums[AREA, 0]
    if rest > ROUNDING * sums[[AREA, UNMAPPED]].sum():
        sums[UNMAPPED, 0] += rest
    return sums


def _estimates(
    plots: Sampled, area: np.ndarray, map_mean: np.ndarray, counts: np.ndarray, is_signed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Means and their errors: the whole's, then those of its parts, which are made to add up to it."""
    mean, error = np.full((2, len(area)), np.nan)
    whole = plots.estimate(map_mean[WHOLE])
    if np.isnan(whole.standard_error):
        return mean, error
    parts = np.flatnonzero(area)[1:]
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


def _unmapped_total(plots: Sampled, mapped_ha: float, unmapped_ha: float, per: float) -> tuple[float, float] | None:
    """The total of the unmapped ground and its standard error, from the plots that lie on it."""
    weights = plots.design.weights
    if np.count_nonzero(weights[plots.unmapped]) < FEWEST_UNMAPPED:
        return None
    if weights[plots.unmapped].sum() * mapped_ha < LEAST_DENSITY * weights[plots.mapped].sum() * unmapped_ha:
        return None
    found = direct_mean(plots.observed, plots.design, plots.unmapped)
    return found.mean * unmapped_ha / per, found.standard_error * unmapped_ha / per


def _warnings(tally: Tally) -> list[Text]:
    warnings = []
    if tally.strays:
        message = (
            "{count:,} cells hold a nodata code, such as -9999, that their file does not declare. They are "
            "neither mapped nor totalled."
        )
        warnings.append(say(message, count=tally.strays))
    if unseen := tally.sums[UNSEEN].sum():
        message = (
            "{area} ha is of a class that no plot has. It is predicted as the average class, and marked as unlike "
            "any plot."
        )
        warnings.append(say(message, area=figure(unseen)))
    return warnings
