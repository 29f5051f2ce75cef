"""The means of a mapped area and of its zones, from the map and the plots together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..sampling.design import Design
from ..sampling.estimates import Estimate, benchmarked, direct_mean, direct_means
from ..sampling.small_area import FEWEST_PLOTS, NestedErrors, ZoneMeans

ASSISTED = "model-assisted"
SMALL_AREA = "small-area"
MAP_ALONE = "map"
ENOUGH_CLUSTERS = 10  # for a zone to stand on its own. A standard error from fewer is itself off by a quarter or more.
FEWEST_PROBES = 50  # in a zone. With fewer, it takes the whole area's gap between models.
LEAST_ERROR = 0.5  # of the small-area model's, for a zone that stands on its own
MOST_SHIFT = 0.5  # of their errors, or their stock: how far the small zones alone are moved so that all add up


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """The sample, a value to each row of the table, in the map's unit."""

    design: Design
    observed: np.ndarray
    residuals: np.ndarray  # held out
    mapped: np.ndarray  # whether the plot is on mapped ground
    unmapped: np.ndarray  # or in the area, but under cloud or without data
    parts: np.ndarray  # 0 for the ground that no zone holds, and then each zone
    folds: np.ndarray  # in which each plot was held out
    plot_hectares: float  # the ground that one plot's value is of
    # Random pixels by folds: how far each fold's model, whose residuals those are, lies above the map.
    gaps: np.ndarray
    gap_parts: np.ndarray

    def gap(self, part: int | None = None) -> float:
        """The mean gap over a part, or with None the whole area, with the folds weighted as its plots are."""
        own = self.mapped if part is None else self.mapped & (self.parts == part)
        gaps = self.gaps if part is None else self.gaps[self.gap_parts == part]
        if len(gaps) < FEWEST_PROBES:
            gaps = self.gaps
        if not (len(gaps) and own.any()):
            return 0.0
        return float(np.average(gaps.mean(axis=0)[self.folds[own]], weights=self.design.weights[own]))

    @cached_property
    def units(self) -> pd.DataFrame:
        """Each cluster's mean within a part, since its plots are not independent."""
        sampled = self.design.sampled
        columns = {
            "part": self.parts,
            "observed": self.observed,
            "residual": self.residuals,
            "weight": self.design.weights,
        }
        plots = pd.DataFrame(columns)[sampled].assign(cluster=self.design.clusters)[self.mapped[sampled]]
        how = {"observed": "mean", "residual": "mean", "weight": "sum"}
        return plots.groupby(["part", "cluster"], as_index=False).agg(how)

    def of_parts(self, values: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The direct means of some parts' plots, and then their standard errors."""
        if not len(parts):
            return np.zeros((2, 0))
        domains = np.where(self.mapped, pd.Index(parts).get_indexer(self.parts), -1)
        return np.array(direct_means(values, self.design, domains, len(parts))).T


@dataclass(frozen=True, kw_only=True)
class Means:
    """Each array has a place for the whole area, and then one for each part. What cannot be told is NaN."""

    mean: np.ndarray
    standard_error: np.ndarray
    freedom: np.ndarray  # of a t interval
    estimator: np.ndarray
    plots_only: np.ndarray  # the mean of the plots, with no help from the map
    plots_only_error: np.ndarray

    @classmethod
    def unknown(cls, places: int) -> "Means":
        mean, standard_error, freedom, plots_only, plots_only_error = np.full((5, places), np.nan)
        return cls(
            mean=mean,
            standard_error=standard_error,
            freedom=freedom,
            estimator=np.full(places, "", object),
            plots_only=plots_only,
            plots_only_error=plots_only_error,
        )


def estimate_means(
    plots: Sampled, area: np.ndarray, map_means: np.ndarray, is_signed: bool, unlike: np.ndarray | float = 0.0
) -> Means:
    """`area` and `map_means` have the places of `Means`, as has the share that is `unlike` any plot.

    The parts are made to add up to the whole.
    """
    found = Means.unknown(len(area))
    residual = direct_mean(plots.residuals, plots.design, plots.mapped)
    if np.isnan(residual.standard_error):
        return found
    clusters = _effective_clusters(plots.units, len(area) - 1)
    large = np.flatnonzero((clusters >= ENOUGH_CLUSTERS) & (area[1:] > 0))
    small = np.flatnonzero((clusters < ENOUGH_CLUSTERS) & (area[1:] > 0))
    whole = Estimate(map_means[0] + plots.gap() + residual.mean, residual.standard_error)
    found.mean[0], found.standard_error[0] = whole
    found.plots_only[0], found.plots_only_error[0] = direct_mean(plots.observed, plots.design, plots.mapped)
    found.freedom[0] = _freedom(plots.design, plots.mapped)
    found.estimator[0] = ASSISTED

    residuals, found.standard_error[large + 1] = plots.of_parts(plots.residuals, large)
    found.mean[large + 1] = map_means[large + 1] + np.array([plots.gap(part) for part in large.tolist()]) + residuals
    found.plots_only[large + 1], found.plots_only_error[large + 1] = plots.of_parts(plots.observed, large)
    found.freedom[large + 1] = [_freedom(plots.design, plots.mapped & (plots.parts == part)) for part in large]
    found.estimator[large + 1] = ASSISTED

    if len(large) + len(small) == 1:  # The one part is the whole.
        (only,) = np.append(large, small)
        for values in vars(found).values():
            values[only + 1] = values[0]
        return found
    borrowed = _borrowed(plots, area[1:], map_means[1:])
    # Plots that happen to agree, as those without a species do, give next to no error.
    found.standard_error[large + 1] = np.maximum(
        found.standard_error[large + 1], LEAST_ERROR * borrowed.standard_error[large]
    )
    if len(small):
        # Where the map extrapolates, it may be off by all that sets it apart from the plots.
        apart = np.hypot(map_means - found.plots_only[0], plots.units.observed.std())
        found.mean[small + 1] = borrowed.mean[small] if is_signed else borrowed.mean[small].clip(0)
        found.standard_error[small + 1] = np.hypot(borrowed.standard_error[small], (unlike * apart)[small + 1])
        found.freedom[small + 1] = np.inf  # The error allows for the variances' own already.
        found.estimator[small + 1] = SMALL_AREA if len(plots.units) >= FEWEST_PLOTS else MAP_ALONE
    _add_up(found, area, small + 1, np.append(large, small) + 1, is_signed)
    return found


def _effective_clusters(units: pd.DataFrame, parts: int) -> np.ndarray:
    """Of each part: as many equal ones as would be as good as its unequal ones (Kish 1965)."""
    sums, squares = (np.bincount(units.part, units.weight**power, parts) for power in (1, 2))
    return np.round(sums**2 / np.where(squares > 0, squares, 1))


def _freedom(design: Design, domain: np.ndarray) -> int:
    """Its clusters less its strata."""
    clusters = np.unique(design.clusters[domain[design.sampled]])
    return len(clusters) - len(np.unique(design.cluster_strata[clusters])) or len(clusters) - 1


def _borrowed(plots: Sampled, area: np.ndarray, map_means: np.ndarray) -> ZoneMeans:
    """Of every part, from a line through the plots' held-out predictions. With too few plots, the map's own."""
    units = plots.units
    if len(units) < FEWEST_PLOTS:
        return ZoneMeans(map_means, np.full(len(area), np.nan))
    model = NestedErrors(
        observed=units.observed.to_numpy(),
        predictor=(units.observed - units.residual).to_numpy(),
        zones=units.part.to_numpy(),
        zone_predictor=np.nan_to_num(map_means) + plots.gap(),
        # One more than its plots, as even a zone that is hardly larger than they are is not just their ground.
        zone_sizes=np.maximum(area / plots.plot_hectares, np.bincount(units.part, minlength=len(area)) + 1),
    )
    mean, error = model.zone_means()
    return ZoneMeans(mean, error * _spread_factor(model.predictor, units.residual.to_numpy(), model.zone_predictor))


def _spread_factor(predicted: np.ndarray, residuals: np.ndarray, at: np.ndarray) -> np.ndarray | float:
    """Where the residuals clearly grow with the prediction: how much larger than usual they are `at` some values."""
    squares = residuals**2
    if not (np.ptp(predicted) and np.ptp(squares)) or np.corrcoef(predicted, squares)[0, 1] < 2 / np.sqrt(len(squares)):
        return 1.0
    return np.sqrt(np.maximum(np.polyval(np.polyfit(predicted, squares, 1), at) / squares.mean(), 1))


def _add_up(found: Means, area: np.ndarray, small: np.ndarray, parts: np.ndarray, is_signed: bool) -> None:
    """Share out what the parts lack of the whole. The small ones take it first, so that the others stay as they are."""
    before = found.mean[small]
    totals = found.mean * area
    # A stock is corrected in proportion to itself, so that none is moved below zero. A change has no such scale.
    stocks = np.nan_to_num(totals).clip(0)
    sizes = area if is_signed or not stocks[parts].any() else stocks
    if sizes[small].any():
        room = MOST_SHIFT * np.nan_to_num(found.standard_error[small]) @ area[small]
        room_below = room if is_signed else min(room, MOST_SHIFT * totals[small].sum())
        taken = np.clip(totals[0] - totals[parts].sum(), -room_below, room)
        totals[small] = benchmarked(totals[small], totals[small].sum() + taken, sizes[small])
    found.mean[parts] = benchmarked(totals[parts], totals[0], sizes[parts]) / area[parts]
    found.standard_error[small] = np.hypot(found.standard_error[small], found.mean[small] - before)
