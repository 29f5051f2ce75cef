"""The paper's search for the largest network whose curves do not distort."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...learners.forms import Network
from ...modelling.recipes import Recipe
from ...validation.scores import accuracy
from ...work import parallel_map

MOSTLY = 0.5  # of a size's repeats. With more of them distorted, it is too large.
TOLERANCE = 0.02  # of the range of heights: a smaller dip or kink is not seen on a plot
# The curves are drawn for these quantiles of dominant height, between these of diameter.
TOP_QUANTILES = np.linspace(0.05, 0.95, 7)
DBH_QUANTILES = [0.01, 0.99]
DIAMETERS = 40
HALF_CHORD = 4  # diameters, so that a chord spans a fifth of them
NEAREST_SHARE = 1 / 3  # of the trees, by dominant height, which show what diameters a curve's stands have


class DistortionCheck:
    """Whether a network's curves fall with diameter or dominant height, or wiggle, where there are data."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        dbh, top = X.T
        self.tolerance = TOLERANCE * np.ptp(y)
        tops = np.unique(np.quantile(top, TOP_QUANTILES))
        thinnest, thickest = np.quantile(dbh, DBH_QUANTILES)
        diameters = np.linspace(thinnest, thickest, DIAMETERS)
        self.grid = np.stack(np.meshgrid(diameters, tops), axis=-1)
        # A short stand has no thick trees, so its curve may do what it likes there.
        distances = [np.abs(top - each) for each in tops]
        nearest = [distance <= np.quantile(distance, NEAREST_SHARE) for distance in distances]
        low, high = np.array([np.quantile(dbh[rows], DBH_QUANTILES) for rows in nearest]).T
        self.inside = (diameters >= low[:, None]) & (diameters <= high[:, None])

    def __call__(self, network: Network) -> bool:
        heights = network.predict(self.grid.reshape(-1, 2)).reshape(self.inside.shape)
        heights = np.where(self.inside, heights, np.nan)
        return self._falls(heights) or self._wiggles(heights)

    def _falls(self, heights: np.ndarray) -> bool:
        return any((np.fmax.accumulate(heights, axis) - heights > self.tolerance).any() for axis in (0, 1))

    def _wiggles(self, heights: np.ndarray) -> bool:
        """A sound curve bends one way, or makes one S."""
        chords = (heights[:, : -2 * HALF_CHORD] + heights[:, 2 * HALF_CHORD :]) / 2
        bulges = heights[:, HALF_CHORD:-HALF_CHORD] - chords
        signs = [np.sign(row[np.abs(row) > self.tolerance / 2]) for row in bulges]
        return any(np.count_nonzero(np.diff(row)) > 1 for row in signs)


class Search(NamedTuple):
    network: Network
    sizes: pd.DataFrame  # a row for each hidden size that was tried


def search_size(X: np.ndarray, y: np.ndarray, recipe: Recipe, seed: list[int], every_size: bool) -> Search:
    """The best sound network of the last size before most repeats distort. X is diameter and dominant height.

    Unless `every_size` is wanted for the table, the search ends at the first size that distorts.
    """

    def train(size: int, repeat: int) -> Network:
        return recipe.train(X, y, size, [*seed, size, repeat]).network_

    distorts = DistortionCheck(X, y)
    rows = []
    best = {}
    chosen = recipe.sizes[0]
    is_settled = False
    for size in recipe.sizes:
        networks = parallel_map(partial(train, size), range(recipe.repeats))
        runs = pd.DataFrame([{**accuracy(y, each.predict(X)), "distorted": distorts(each)} for each in networks])
        share = runs.distorted.mean()
        rows.append(
            {"hidden": size, "mean_r2": runs.r2.mean(), "mean_rmse": runs.rmse.mean(), "share_distorted": share}
        )
        best[size] = networks[runs.sort_values(["distorted", "rmse"]).index[0]]
        is_settled = is_settled or share > MOSTLY
        if not is_settled:
            chosen = size
        elif not every_size:
            break
    table = pd.DataFrame(rows)
    return Search(best[chosen], table.assign(chosen=table.hidden == chosen))
