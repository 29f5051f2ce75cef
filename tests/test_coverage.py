"""Repeated inventories of one simulated forest, each taken through the whole default path of `fit_volume`.

For more repeats than a test can afford: python tests/test_coverage.py 400
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from geo import NORTH, WEST, raster
from scipy import stats

from sylvametry import fit_volume

SIDE = 70  # pixels
PIXEL_HECTARES = 0.09
PLOTS = 80
REPEATS = 50
NORMAL_95 = stats.norm.ppf(0.975)


def inventories(folder, count):
    """Each simple random sample's total and standard error, beside the truth and the plots' own estimate."""
    rng = np.random.default_rng(0)
    layers = rng.normal(size=(3, SIDE, SIDE)).astype("float32")
    # Curved in two layers and blind to the third, with skewed noise that grows with the volume.
    expected = 150 + 60 * np.tanh(layers[0]) + 20 * layers[1] ** 2
    volume = expected * rng.gamma(16, 1 / 16, expected.shape)
    path = raster(folder / "layers.tif", layers, names=["first", "second", "third"])
    for seed in range(count):
        row, column = np.divmod(np.random.default_rng([1, seed]).choice(SIDE**2, PLOTS, replace=False), SIDE)
        plots = pd.DataFrame(
            {"x": WEST + 30 * column + 15, "y": NORTH - 30 * row - 15, "volume_m3_ha": volume[row, column]}
        )
        whole = fit_volume(plots, raster=path).totals.iloc[0]
        truth = volume.sum() * PIXEL_HECTARES
        yield {
            "error": whole.total - truth,
            "standard_error": whole.standard_error,
            "direct_error": plots.volume_m3_ha.mean() * SIDE**2 * PIXEL_HECTARES - truth,
            "truth": truth,
        }


def test_the_default_totals_intervals_hold_the_truth(tmp_path):
    """Each bound is one that a right estimator would cross once in a hundred such studies."""
    runs = pd.DataFrame(inventories(tmp_path, REPEATS))
    z = runs.error / runs.standard_error
    assert (z.abs() < NORMAL_95).sum() >= stats.binom.ppf(0.01, REPEATS, 0.95)
    assert abs(z.mean()) < stats.norm.ppf(0.995) / np.sqrt(REPEATS)
    # Intervals that are too wide would pass the first bound, but not this one.
    least, most = stats.chi2.interval(0.99, REPEATS)
    assert least < (z**2).sum() < most
    assert (runs.error**2).mean() < (runs.direct_error**2).mean()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        runs = pd.DataFrame(inventories(Path(scratch), int(sys.argv[1])))
    print(f"95% intervals that hold the truth: {(runs.error.abs() < NORMAL_95 * runs.standard_error).mean():.1%}")
    print(f"Bias: {(runs.error / runs.truth).mean():+.2%} of the total")
    print(f"RMSE over stated standard error: {np.sqrt((runs.error**2).mean() / (runs.standard_error**2).mean()):.2f}")
