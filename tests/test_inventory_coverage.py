"""Whether the whole job's 95% interval holds the true volume, over repeated inventories of a simulated estate.

`python tests/test_inventory_coverage.py 500` measures it for every design.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import sylvametry
from sylvametry.demo.estate import EQUATIONS, Estate

PLOTS = 45
HEIGHTS = 3  # on each plot


@cache
def estate(plots=4000):
    return Estate.simulate(plots)


def area(forest):
    return f"{forest.strata.area_ha.sum()}ha"


def simple(rng):
    return estate(), estate().plots.sample(PLOTS, random_state=rng)[["plot"]], {"area": area(estate())}


def systematic(rng):
    plots = estate().plots
    step = len(plots) / PLOTS
    order = np.random.default_rng(1).permutation(plots.stand.max())[plots.stand - 1].argsort(kind="stable")
    return (
        estate(),
        plots.iloc[order[(step * (rng.random() + np.arange(PLOTS))).astype(int)]][["plot"]],
        {"area": area(estate())},
    )


def stratified(rng):
    plots = estate().plots.groupby("stratum").sample(PLOTS // 3, random_state=rng)
    return estate(), plots[["plot", "stratum"]], {"strata": estate().strata}


def post_stratified(rng):
    plots = estate().plots.sample(PLOTS, random_state=rng)
    return estate(), plots[["plot", "stratum"]], {"strata": estate().strata, "post_stratified": True}


def clusters(rng):
    """Twenty stands, with two to six plots in each."""
    plots = estate().plots.rename(columns={"stand": "cluster"})
    stands = rng.choice(plots.cluster.unique(), 20, replace=False)
    drawn = pd.concat(plots[plots.cluster == stand].sample(rng.integers(2, 7), random_state=rng) for stand in stands)
    return estate(), drawn[["plot", "cluster"]], {"area": area(estate())}


def weights(rng):
    """An old plot is three times as likely to be drawn as a young one."""
    plots = estate().plots
    chance = plots.stratum.map({"young": 1, "middle": 2, "old": 3})
    chance *= PLOTS / chance.sum()
    drawn = plots.assign(inclusion_probability=chance)[rng.random(len(plots)) < chance]
    return estate(), drawn[["plot", "inclusion_probability"]], {"area": area(estate())}


def finite(rng):
    """The plots cover half the area."""
    small = estate(96)
    plots = small.plots.groupby("stratum").sample(frac=0.5, random_state=rng)
    return small, plots[["plot", "stratum"]], {"strata": small.strata, "finite": True}


def census(rng):
    """Every diameter is known, so the height model's is the only error."""
    small = Estate.simulate(32, seed=rng.integers(2**31))
    return small, small.plots[["plot"]], {"area": area(small), "finite": True}


DESIGNS = {
    each.__name__: each for each in (simple, systematic, stratified, post_stratified, clusters, weights, finite, census)
}


def trials(design, count):
    """Each inventory's first row of volume, with the truth beside it."""
    rows = []
    for seed in range(count):
        rng = np.random.default_rng([seed, list(DESIGNS).index(design)])
        forest, plots, settings = DESIGNS[design](rng)
        trees = forest.cruise(plots, HEIGHTS, rng)
        result = sylvametry.inventory(trees, plots=plots, equations=EQUATIONS, by="none", **settings)
        rows.append(result.estimates.query("variable == 'volume'").assign(truth=forest.volume))
    table = pd.concat(rows, ignore_index=True)
    return table.assign(holds=table.truth.between(table.lower, table.upper), miss=table.total - table.truth)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_interval_holds_the_true_volume(design):
    count = 20
    found = trials(design, count)
    assert found.holds.sum() >= binom.ppf(0.001, count, 0.95)
    stated = np.sqrt(np.mean(found.standard_error**2 + found.model_error**2))
    assert 0.5 < np.sqrt(np.mean(found.miss**2)) / stated < 1.6


if __name__ == "__main__":
    for name in sys.argv[2:] or DESIGNS:
        found = trials(name, int(sys.argv[1]))
        stated = np.sqrt(np.mean(found.standard_error**2 + found.model_error**2))
        print(
            f"{name}: {found.holds.mean():.1%} held; bias {(found.miss / found.truth).mean():+.2%}; "
            f"RMSE / stated error {np.sqrt(np.mean(found.miss**2)) / stated:.2f}; "
            f"model error {(found.model_error / found.truth).mean():.2%}",
            flush=True,
        )
