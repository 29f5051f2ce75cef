"""Simulated felled trees, for the tests of stem equations."""

from functools import cache

import numpy as np
import pandas as pd

from sylvametry.demo import stems
from sylvametry.demo.estate import Estate

ESTATE = Estate.simulate(800)
STANDING = stems.with_volumes(ESTATE)
FELLED = stems.felled(STANDING, 30, 6, np.random.default_rng(0))


@cache
def cones(count=40, step=1.0):
    """Stems whose cross-section narrows evenly to the top, for which Smalian's and Huber's formulas are exact."""
    rng = np.random.default_rng(1)
    dbh = rng.uniform(6, 40, count).round(1)
    height = (4 + dbh * rng.uniform(0.5, 0.8, count)).round()
    parts = []
    for tree in range(count):
        at = np.arange(0, height[tree] + 1e-9, step)
        diameter = dbh[tree] * np.sqrt((height[tree] - at) / (height[tree] - 1.3))
        sizes = {"tree": tree + 1, "dbh_cm": dbh[tree], "height_m": height[tree]}
        parts.append(pd.DataFrame({**sizes, "section_height_m": at, "section_diameter_cm": diameter}))
    return pd.concat(parts, ignore_index=True)


def true_volumes(sections, top=0.0):
    """Of those stems, up to a diameter."""
    trees = sections.groupby("tree").first()
    base = trees.section_diameter_cm
    return (np.pi * (base / 200) ** 2 * trees.height_m / 2 * (1 - (top / base) ** 4)).clip(lower=0).to_numpy()
