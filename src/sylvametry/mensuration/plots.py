"""From trees to plots.

Each array has one value for each tree, and each result one for each plot. `plot` numbers the trees' plots from 0 to
`plots` − 1. `weight` is the trees that a row stands for: per hectare, for a result per hectare. Stems, basal area and
the quadratic mean diameter are as in Kershaw, Ducey, Beers and Husch (2016), Forest Mensuration.
"""

import numpy as np
import pandas as pd

from ..fieldbook.dimensions import basal_area
from .arguments import by_position

DOMINANTS_PER_HA = 100  # Assmann (1970)
DOMINANT_SHARE = 0.2  # of the trees, where no area is known (Weise 1880)
DOMINANTS_PER_SPECIES = 3
# Of a mean's weight. Rounding in a running total can leave the first tree beyond the chosen ones this much.
NEGLIGIBLE_SHARE = 1e-4

Weight = np.ndarray | float  # one for each tree, or one for all


@by_position
def plot_total(plot: np.ndarray, values: np.ndarray | float, plots: int, weight: Weight) -> np.ndarray:
    """The sum of a tree attribute, such as volume [m³/ha from m³]. It is NaN if any tree's is."""
    return np.bincount(plot, np.broadcast_to(weight * values, len(plot)), plots)


@by_position
def stems_per_ha(plot: np.ndarray, plots: int, weight: Weight) -> np.ndarray:
    """Stand density [trees/ha]."""
    return plot_total(plot, 1.0, plots, weight)


@by_position
def basal_area_per_ha(plot: np.ndarray, dbh: np.ndarray, plots: int, weight: Weight) -> np.ndarray:
    """Stand basal area [m²/ha] from diameters [cm]."""
    return plot_total(plot, basal_area(dbh), plots, weight)


@by_position
def mean_by(plot: np.ndarray, values: np.ndarray, plots: int, weight: Weight = 1.0) -> np.ndarray:
    """The weighted mean of the known values; NaN where there is none."""
    weight = np.where(np.isfinite(values), weight, 0.0)
    total = np.bincount(plot, weight, plots)
    return np.bincount(plot, weight * np.nan_to_num(values), plots) / np.where(total > 0, total, np.nan)


@by_position
def complete_mean(plot: np.ndarray, values: np.ndarray, plots: int, weight: Weight) -> np.ndarray:
    """The weighted mean; NaN where a tree that has weight has no value."""
    mean = mean_by(plot, values, plots, weight)
    is_unknown = np.isnan(values)
    if not is_unknown.any():
        return mean
    unknown_share = mean_by(plot, is_unknown.astype(float), plots, weight)
    return np.where(unknown_share > NEGLIGIBLE_SHARE, np.nan, mean)


@by_position
def quadratic_mean_diameter(plot: np.ndarray, dbh: np.ndarray, plots: int, weight: Weight) -> np.ndarray:
    """The diameter of the tree of mean basal area, in the unit of `dbh` (Curtis and Marshall 2000)."""
    return np.sqrt(mean_by(plot, dbh**2, plots, weight))


@by_position
def mean_of_largest(
    plot: np.ndarray, values: np.ndarray, size: np.ndarray, weight: Weight, wanted: np.ndarray
) -> np.ndarray:
    """The mean over each plot's largest trees, until their weights reach `wanted`. The last counts in part.

    Among trees of one size the higher value comes first, and an unknown one last. The mean is NaN if one of the chosen
    trees has no value, or if any tree has no size, since it might be among them.
    """
    plots = len(wanted)
    weight = np.broadcast_to(weight, len(plot))
    is_unranked = np.bincount(plot[np.isnan(size) & (weight > 0)], minlength=plots) > 0
    order = np.lexsort((-values, -size, plot))
    plot = plot[order]
    weight = weight[order]
    totals = np.bincount(plot, weight, plots)
    before = np.cumsum(weight) - weight - (np.cumsum(totals) - totals)[plot]
    counted = np.clip(wanted[plot] - before, 0, weight)
    return np.where(is_unranked, np.nan, complete_mean(plot, values[order], plots, counted))


@by_position
def dominant_height(plot: np.ndarray, height: np.ndarray, size: np.ndarray, plots: int, weight: Weight) -> np.ndarray:
    """The mean height [m] of the 100 largest trees per hectare, after Assmann (1970).

    `size` is their diameter, for the thickest, or their height, for the tallest.
    """
    return mean_of_largest(plot, height, size, weight, np.full(plots, float(DOMINANTS_PER_HA)))


@by_position
def dominant_height_by_share(
    plot: np.ndarray, height: np.ndarray, size: np.ndarray, plots: int, weight: Weight
) -> np.ndarray:
    """The mean height [m] of the largest fifth of the trees, and at least one, after Weise (1880). It needs no area."""
    wanted = np.maximum(DOMINANT_SHARE * stems_per_ha(plot, plots, weight), 1)
    return mean_of_largest(plot, height, size, weight, wanted)


@by_position
def dominant_height_of_species(
    plot: np.ndarray, height: np.ndarray, species: np.ndarray, leaders: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """The mean height [m] of the three tallest trees of each leading species, as site index in mixed stands takes it.

    `leaders` is as `leading_species` gives it, and `count` is the trees that were tallied in each row.
    """
    ranks, plots = leaders.shape
    wanted = np.full(plots, float(DOMINANTS_PER_SPECIES))
    means = []
    counts = []
    for leader in leaders:
        own = species == leader[plot]
        means.append(mean_of_largest(plot[own], height[own], height[own], count[own], wanted))
        counts.append(np.minimum(np.bincount(plot[own], count[own], plots), wanted))
    return complete_mean(np.tile(np.arange(plots), ranks), np.ravel(means), plots, np.ravel(counts))


@by_position
def leading_species(
    plot: np.ndarray, species: np.ndarray, amount: np.ndarray, plots: int, ranks: int = 2
) -> np.ndarray:
    """The species with the most `amount`, such as basal area: `ranks` by plots. Species count from 0; -1 is none."""
    named = species >= 0
    sums = pd.Series(amount[named]).groupby([plot[named], species[named]]).sum()
    ranked = sums.sort_values(ascending=False, kind="stable").index.to_frame(index=False, name=["plot", "species"])
    rank = ranked.groupby("plot").cumcount().to_numpy()
    kept = rank < ranks
    leaders = np.full((ranks, plots), -1)
    leaders[rank[kept], ranked["plot"][kept]] = ranked["species"][kept]
    return leaders


@by_position
def basal_area_share(plot: np.ndarray, dbh: np.ndarray, chosen: np.ndarray, plots: int, weight: Weight) -> np.ndarray:
    """The share, from 0 to 1, of the basal area that the `chosen` trees have."""
    return mean_by(plot, chosen.astype(float), plots, weight * basal_area(dbh))
