"""Simulated permanent plots. Columns whose names start with `true_` hold the truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .forest import dominant_height

YEARS_BETWEEN = 5
YEARS_AHEAD = 10  # at which each visit's true volume is also given
FIRST_AGE = 6  # from which stands are grown, a year at a time
LAST_AGE = 100
FORM_FACTOR = 0.42


class Stands(NamedTuple):
    """Plots by years of age, from zero."""

    height: np.ndarray
    stems: np.ndarray
    basal_area: np.ndarray

    @property
    def volume(self) -> np.ndarray:
        return FORM_FACTOR * self.basal_area * self.height


def _grown(plots: int, rng: np.random.Generator) -> Stands:
    """Basal area rises to what the site can carry, in good years and bad, and stems die as the stand closes."""
    index = 16 * np.exp(rng.normal(0, 0.15, plots))
    height = dominant_height(np.arange(LAST_AGE + 1), index[:, None])
    capacity = 2.6 * index * np.exp(rng.normal(0, 0.08, plots))
    stems = np.tile(rng.uniform(1200, 3000, (plots, 1)), LAST_AGE + 1)
    basal_area = stems * (height / 90) ** 2
    for age in range(FIRST_AGE, LAST_AGE):
        closure = basal_area[:, age] / capacity
        stems[:, age + 1] = stems[:, age] * np.exp(-0.03 * closure**2 * rng.gamma(4, 1 / 4, plots))
        rate = -0.07 * np.log(closure) * rng.gamma(16, 1 / 16, plots)
        basal_area[:, age + 1] = basal_area[:, age] * np.exp(rate)
    return Stands(height, stems, basal_area)


def visits(plots: int = 80, count: int = 4, seed: int = 0) -> pd.DataFrame:
    """A row for each of `count` visits to every plot."""
    rng = np.random.default_rng(seed)
    stands = _grown(plots, rng)
    plot = np.repeat(np.arange(plots), count)
    since_first = YEARS_BETWEEN * np.tile(np.arange(count), plots)
    age = rng.integers(8, 45, plots)[plot] + since_first
    height = stands.height[plot, age] * np.exp(rng.normal(0, 0.02, len(plot)))
    basal_area = stands.basal_area[plot, age] * np.exp(rng.normal(0, 0.01, len(plot)))
    return pd.DataFrame(
        {
            "plot": [f"{number + 1:03}" for number in plot],
            "year": 2005 + since_first,
            "age": age,
            "dominant_height_m": height.round(1),
            "stems_ha": stands.stems[plot, age].round(),
            "basal_area_m2_ha": basal_area.round(2),
            "volume_m3_ha": (FORM_FACTOR * basal_area * height).round(1),
            "true_later_volume_m3_ha": stands.volume[plot, age + YEARS_AHEAD],
        }
    )
