"""The trees of a landscape's plots, at three visits. At the last, each plot holds its pixel's volume."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .forest import PLOT_AREA, SPECIES, dominant_height
from .landscape import MEAN_ELEVATION
from .stems import usual_volume

VISITS = (2014, 2019, 2024)
AGES = np.arange(16, 110)  # that a plot may have at the last visit
PLANTED = 56  # trees on a plot
MEDIAN_LIFE = 130  # years, of a tree of mean size
HEIGHTS_PER_PLOT = 6
PER_HECTARE = 10_000 / PLOT_AREA


@dataclass(frozen=True, kw_only=True)
class Stand:
    """One plot's trees, which keep their ranks as they grow."""

    site_index: float
    species: np.ndarray
    size: np.ndarray  # each tree's diameter over the mean
    stature: np.ndarray  # and its height over the dominant trees'
    life: np.ndarray

    @classmethod
    def planted(cls, elevation: float, rng: np.random.Generator) -> "Stand":
        """Higher ground is poorer."""
        size = (1.1 * rng.weibull(4, PLANTED)).clip(0.5)
        naslund = (size / (0.3 + size)) ** 2 * rng.lognormal(0, 0.04, PLANTED)
        return cls(
            site_index=17 * rng.lognormal((MEAN_ELEVATION - elevation) / 3000, 0.06),
            species=rng.choice(list(SPECIES)[:3], PLANTED, p=[0.6, 0.3, 0.1]),
            size=size * rng.lognormal(0, 0.06),
            stature=naslund / naslund[np.argsort(size)[-round(100 / PER_HECTARE) :]].mean(),
            life=MEDIAN_LIFE * size * rng.lognormal(0, 0.7, PLANTED),
        )

    def at(self, ages: np.ndarray) -> pd.DataFrame:
        """A row for each tree and age."""
        age = np.repeat(ages, PLANTED)
        tree = np.tile(np.arange(PLANTED), len(ages))
        top = dominant_height(age, np.array(self.site_index))
        columns = {
            "age": age,
            "tree": tree + 1,
            "species": self.species[tree],
            "status": np.where(age < self.life[tree], "live", "dead"),
            "dbh_cm": (0.75 * top**1.05 * self.size[tree]).round(1),
            "height_m": (top * self.stature[tree]).round(1),
        }
        return pd.DataFrame(columns)

    def volume(self, ages: np.ndarray) -> np.ndarray:
        """m³/ha at each age."""
        trees = self.at(ages)
        volumes = usual_volume(trees, list(SPECIES)).where(trees.status == "live", 0)
        return PER_HECTARE * volumes.to_numpy().reshape(len(ages), PLANTED).sum(axis=1)


def tree_list(plots: pd.DataFrame, years_ahead: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tally, and each plot's truth."""
    rng = np.random.default_rng(seed)
    tallies = []
    truths = []
    for plot in plots.to_dict("records"):
        stand = Stand.planted(plot["elevation_m"], rng)
        age = AGES[np.abs(stand.volume(AGES) - plot["volume_m3_ha"]).argmin()]
        trees = stand.at(age + np.array(VISITS) - VISITS[-1])
        trees.insert(0, "year", np.repeat(VISITS, PLANTED))
        is_live = trees.status == "live"
        was_live = is_live.groupby(trees.tree).shift(fill_value=False)
        is_measured = is_live & trees.tree.isin(rng.choice(PLANTED, HEIGHTS_PER_PLOT, replace=False) + 1)
        trees = trees.assign(
            dbh_cm=trees.dbh_cm.where(is_live, trees.groupby("tree").dbh_cm.shift()),
            height_m=trees.height_m.where(is_measured),
            true_height_m=trees.height_m.where(is_live),
        )
        place = {name: plot[name] for name in ("plot", "x", "y", "elevation_m")} | {"plot_area_m2": PLOT_AREA}
        tallies.append(pd.DataFrame(place, trees.index).join(trees)[is_live | was_live])
        truths.append([plot["plot"], stand.site_index, *stand.volume(np.array([age + years_ahead]))])
    return pd.concat(tallies, ignore_index=True), pd.DataFrame(truths, columns=["plot", "site_index", "later_volume"])
