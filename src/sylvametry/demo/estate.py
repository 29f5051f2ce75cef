"""A simulated estate in which every tree is known, and cruises of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .forest import PLOT_AREA, SPECIES

# Each stratum's share of the area, and its typical diameter [cm] and stems to a plot.
STRATA = {"young": (0.3, 12, 45), "middle": (0.45, 20, 32), "old": (0.25, 31, 20)}
EQUATIONS = pd.DataFrame({"species": ["*"], "a": [6e-5], "b": [1.88], "c": [0.95]})
PLOTS_PER_STAND = 8  # which share some of their size and site
OPENINGS = 0.04  # the share of plots that have no trees
DEAD = 0.04  # of the trees


@dataclass(frozen=True)
class Estate:
    """Plots of 400 m² that cover it wholly, and their trees."""

    plots: pd.DataFrame  # plot, stand, stratum, and the true volume per hectare
    trees: pd.DataFrame

    @classmethod
    def simulate(cls, plots: int = 4000, seed: int = 0) -> "Estate":
        rng = np.random.default_rng(seed)
        stand = np.arange(plots) // PLOTS_PER_STAND
        shares, diameters, stems = np.array(list(STRATA.values())).T
        stratum = np.searchsorted(np.cumsum(shares), (stand + 0.5) / (stand[-1] + 1))

        def varying(deviation: float) -> np.ndarray:
            return np.exp(rng.normal(0, deviation, stand[-1] + 1)[stand] + rng.normal(0, deviation, plots))

        size = diameters[stratum] * varying(0.08)
        counts = rng.poisson(stems[stratum] * varying(0.1)) * (rng.random(plots) > OPENINGS)
        trees = _trees(np.repeat(np.arange(plots), counts), size, varying(0.07), rng)
        live = trees[trees.status == "live"]
        a, b, c = EQUATIONS.loc[0, ["a", "b", "c"]]
        volume = np.bincount(live["plot"] - 1, a * live.dbh_cm**b * live.height_m**c, plots)
        table = {
            "plot": np.arange(plots) + 1,
            "stand": stand + 1,
            "stratum": np.array(list(STRATA))[stratum],
            "true_volume_m3_ha": volume * 10_000 / PLOT_AREA,
        }
        return cls(pd.DataFrame(table), trees)

    @property
    def strata(self) -> pd.DataFrame:
        return (self.plots.groupby("stratum").size() * PLOT_AREA / 10_000).rename("area_ha").reset_index()

    @property
    def volume(self) -> float:
        """The true total [m³]."""
        return float(self.plots.true_volume_m3_ha.sum() * PLOT_AREA / 10_000)

    def cruise(self, plots: pd.DataFrame, heights: int, rng: np.random.Generator) -> pd.DataFrame:
        """The tree list of some plots, with so many heights measured at random on each."""
        trees = self.trees[self.trees["plot"].isin(plots["plot"])]
        turn = pd.Series(rng.random(len(trees)), trees.index).groupby(trees["plot"]).rank()
        return trees.assign(height_m=trees.height_m.where(turn <= heights)).reset_index(drop=True)


def _trees(plot: np.ndarray, size: np.ndarray, site: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Heights follow Näslund's curve, raised or lowered by the plot's site and the species."""
    dbh = np.maximum(1.1 * size[plot] * rng.weibull(3.4, len(plot)), 5).round(1)
    kind = rng.choice(len(SPECIES), len(plot), p=[0.5, 0.3, 0.15, 0.05])
    level = (site * (size / 18) ** 0.3)[plot] * np.array(list(SPECIES.values()))[kind]
    height = 1.3 + level * (dbh / (1.3 + 0.2 * dbh)) ** 2 * np.exp(rng.normal(0, 0.1, len(plot)))
    columns = {
        "plot": plot + 1,
        "plot_area_m2": PLOT_AREA,
        "species": np.array(list(SPECIES))[kind],
        "status": np.where(rng.random(len(plot)) < DEAD, "dead", "live"),
        "dbh_cm": dbh,
        "height_m": height.round(1),
    }
    return pd.DataFrame(columns)
