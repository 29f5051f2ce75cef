"""Simulated field tables. Each keeps its truth in columns whose names start with `true_`."""

import numpy as np
import pandas as pd

SPECIES = {
    "Pinus massoniana": 1.0,
    "Cunninghamia lanceolata": 1.1,
    "Schima superba": 0.86,
    "Acer fabri": 0.75,
}
PLOT_AREA = 400


def trees(plots: int = 60, per_plot: int = 40, measured: int = 5, seed: int = 0) -> pd.DataFrame:
    """A tree list with `measured` heights on each plot. The true curve is Näslund's, shifted by plot."""
    rng = np.random.default_rng(seed)
    plot = np.repeat(np.arange(plots), per_plot)
    age = rng.integers(10, 60, plots)
    quality = rng.normal(0, 0.12, plots)
    size = 3.2 * age**0.5 * np.exp(quality + rng.normal(0, 0.1, plots))
    dbh = np.maximum(size[plot] * rng.weibull(3.4, len(plot)) * 1.1, 2).round(1)
    kind = rng.choice(len(SPECIES), len(plot), p=[0.5, 0.3, 0.19, 0.01])
    level = np.exp(quality) * (size / 18) ** 0.3
    above = level[plot] * np.array(list(SPECIES.values()))[kind] * (dbh / (1.3 + 0.2 * dbh)) ** 2
    height = (1.3 + above * np.exp(rng.normal(0, 0.08, len(plot)))).round(1).clip(1.4)
    return pd.DataFrame(
        {
            "plot": [f"{number + 1:03}" for number in plot],
            "plot_area_m2": PLOT_AREA,
            "age": age[plot],
            "species": np.array(list(SPECIES))[kind],
            "dbh_cm": dbh,
            "height_m": np.where(np.arange(len(plot)) % per_plot < measured, height, np.nan),
            "true_height_m": height,
        }
    )


def dominant_height(age: np.ndarray, index: np.ndarray, base_age: float = 30) -> np.ndarray:
    """True height curves: Chapman-Richards, a little quicker to level off on good sites."""
    rate = 0.035 * (index / 15) ** 0.25
    return index * ((1 - np.exp(-rate * age)) / (1 - np.exp(-rate * base_age))) ** 1.15


def stands(plots: int = 200, seed: int = 0, visits: int = 1) -> pd.DataFrame:
    """Plots with site factors, dominant height and volume. The true index is at age 30."""
    rng = np.random.default_rng(seed)
    elevation = rng.uniform(50, 1400, plots).round()
    slope = rng.uniform(0, 40, plots).round()
    aspect = rng.integers(1, 9, plots)
    position = rng.integers(1, 6, plots)
    soil = rng.uniform(40, 120, plots).round()
    humus = rng.uniform(0, 25, plots).round()
    site = 0.14 - ((elevation - 450) / 1700) ** 2 + 0.3 * np.log(soil / 80) + 0.03 * (position - 3) - 0.003 * slope
    site += 0.07 * np.cos(np.radians(45 * (aspect - 1))) * slope / 20
    index = 15 * np.exp(site + rng.normal(0, 0.07, plots))
    share = rng.integers(4, 9, plots)
    table = pd.DataFrame(
        {
            "plot": [f"{number + 1:03}" for number in range(plots)],
            "age": rng.integers(6, 62 - 5 * visits, plots),
            "composition": [f"{tenths}马{10 - tenths}木荷" for tenths in share],
            "elevation_m": elevation,
            "slope_deg": slope,
            "aspect": np.array(["N", "NE", "E", "SE", "S", "SW", "W", "NW"])[aspect - 1],
            "slope_position": np.array(["ridge", "upper", "middle", "lower", "valley"])[position - 1],
            "soil_depth_cm": soil,
            "humus_depth_cm": humus,
            "true_site_index_m": index,
        }
    )
    table = pd.concat([table.assign(age=table.age + 5 * visit) for visit in range(visits)], ignore_index=True)
    height = dominant_height(table.age.to_numpy(), table.true_site_index_m.to_numpy())
    table["dominant_height_m"] = (height * np.exp(rng.normal(0, 0.025, len(table)))).round(1)
    table["true_volume_m3_ha"] = 1.1 * height**1.8
    table["volume_m3_ha"] = (table.true_volume_m3_ha * rng.gamma(60, 1 / 60, len(table))).round(1)
    return table
