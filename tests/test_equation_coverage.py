"""Whether a total's 95% interval holds the true volume when the felled trees, too, are drawn anew. All simulated.

`python tests/test_equation_coverage.py 300` measures it for every case.
"""

import sys
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import sylvametry
from sylvametry.demo import stems
from sylvametry.demo.estate import Estate


class Case(NamedTuple):
    estate_plots: int
    plots: int  # that are measured
    heights: int  # on each of them
    stands: int  # in which trees are felled
    per_stand: int


CASES = {
    "usual": Case(estate_plots=4000, plots=45, heights=3, stands=20, per_stand=5),
    # Every tree is measured, so the equation's is the only error.
    "census": Case(estate_plots=800, plots=800, heights=999, stands=20, per_stand=5),
    "few_stands": Case(estate_plots=800, plots=800, heights=999, stands=6, per_stand=8),
}


@cache
def estate(plots):
    return Estate.simulate(plots)


def trials(name, count):
    """Each inventory's first row of volume, with the truth beside it."""
    case = CASES[name]
    forest = estate(case.estate_plots)
    rows = []
    for seed in range(count):
        rng = np.random.default_rng([seed, list(CASES).index(name)])
        trees = stems.with_volumes(forest, rng.integers(2**31))
        model = sylvametry.fit_stem(stems.felled(trees, case.stands, case.per_stand, rng)).model
        plots = forest.plots.sample(case.plots, random_state=rng)[["plot", "stand"]]
        area = f"{forest.strata.area_ha.sum()}ha"
        cruise = forest.cruise(plots, case.heights, rng)
        result = sylvametry.inventory(cruise, plots=plots, equations=model, area=area, finite=True)
        rows.append(result.estimates.query("variable == 'volume'").assign(truth=trees.volume_m3.sum()))
    table = pd.concat(rows, ignore_index=True)
    return table.assign(holds=table.truth.between(table.lower, table.upper), miss=table.total - table.truth)


def error_ratio(found):
    return np.sqrt(np.mean(found.miss**2) / np.mean(found.standard_error**2 + found.model_error**2))


@pytest.mark.parametrize("name", ["census", "few_stands"])
def test_the_interval_holds_the_true_volume(name):
    count = 15
    found = trials(name, count)
    assert found.holds.sum() >= binom.ppf(0.001, count, 0.95)
    assert 0.4 < error_ratio(found) < 1.7


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        found = trials(case, int(sys.argv[1]))
        print(
            f"{case}: {found.holds.mean():.1%} held; bias {(found.miss / found.truth).mean():+.2%}; "
            f"RMSE / stated error {error_ratio(found):.2f}; model error {(found.model_error / found.truth).mean():.2%}",
            flush=True,
        )
