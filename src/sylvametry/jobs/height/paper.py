"""The paper's recipe: a network of diameter and dominant height for each species group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import Network, NotEstimable
from ...modelling.recipes import Recipe
from ...text import say
from ...validation.scores import accuracy
from ...work import parallel_map
from .classical import species_sets, with_spread
from .curves import Curve, Dominant, NetworkCurves
from .effects import Spread
from .trees import SIZE, Trees

RECIPE = Recipe(list(range(2, 12)), 20, {"activation": "logistic", "scale": (0, 1), "goal": 0.001})
FOLDS = 3  # The paper fits eight plots and tests four.
FEWEST_TREES = 8
TOLERANCE = 0.02  # of the range of heights: a smaller dip or kink is not seen on a plot


def fit_dominant(trees: Trees, column: int | None) -> Dominant:
    known = Dominant(column, np.zeros(2), np.nan, np.nan, np.nan).known(trees)
    both = np.isfinite(known + trees.stands[:, SIZE])
    usual, size = float(np.nanmean(known)), trees.stands[both, SIZE]
    line = np.polyfit(size, np.log(known[both]), 1)[::-1] if len(np.unique(size)) > 2 else np.array([np.log(usual), 0])
    return Dominant(column, line, usual, float(np.nanmin(known)), float(np.nanmax(known)))


class DistortionCheck:
    """Whether a network's curves fall with diameter or dominant height, or wiggle, where there are data."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.tolerance = TOLERANCE * np.ptp(y)
        tops = np.unique(np.quantile(X[:, 1], np.linspace(0.05, 0.95, 7)))
        diameters = np.linspace(np.quantile(X[:, 0], 0.01), np.quantile(X[:, 0], 0.99), 40)
        self.grid = np.stack(np.meshgrid(diameters, tops), axis=-1)
        # A short stand has no thick trees, so its curve may do what it likes there.
        near = [np.abs(X[:, 1] - top) <= np.quantile(np.abs(X[:, 1] - top), 1 / 3) for top in tops]
        ends = np.array([np.quantile(X[rows, 0], [0.01, 0.99]) for rows in near])
        self.inside = (diameters >= ends[:, :1]) & (diameters <= ends[:, 1:])

    def __call__(self, network: Network) -> bool:
        h = np.where(self.inside, network.predict(self.grid.reshape(-1, 2)).reshape(self.inside.shape), np.nan)
        if any((np.fmax.accumulate(h, axis) - h > self.tolerance).any() for axis in (0, 1)):
            return True
        # A sound curve bends one way, or makes one S. Each chord spans a fifth of the diameters.
        sag = h[:, 4:-4] - (h[:, :-8] + h[:, 8:]) / 2
        signs = [np.sign(row[np.abs(row) > self.tolerance / 2]) for row in sag]
        return any(np.count_nonzero(np.diff(row)) > 1 for row in signs)


def search_size(
    X: np.ndarray, y: np.ndarray, recipe: Recipe, seed: list[int], whole: bool
) -> tuple[Network, pd.DataFrame]:
    """The best sound network of the last size before most repeats distort, and the table of sizes.

    Unless the `whole` table is wanted, the search ends at the first size that distorts.
    """
    distorts, rows, chosen, settled = DistortionCheck(X, y), [], None, False
    for size in recipe.sizes:
        networks = parallel_map(
            lambda task: recipe.train(X, y, task[0], [*seed, *task]).network_,
            [(size, i) for i in range(recipe.repeats)],
        )
        runs = pd.DataFrame([{**accuracy(y, network.predict(X)), "bad": distorts(network)} for network in networks])
        rows.append(
            {
                "hidden": size,
                "mean_r2": runs.r2.mean(),
                "mean_rmse": runs.rmse.mean(),
                "share_distorted": runs.bad.mean(),
            }
        )
        settled = settled or runs.bad.mean() > 0.5
        if chosen is None or not settled:
            chosen = networks[runs.sort_values(["bad", "rmse"]).index[0]]
            chosen_size = size
        if settled and not whole:
            break
    assert chosen is not None
    table = pd.DataFrame(rows)
    return chosen, table.assign(chosen=table.hidden == chosen_size)


@dataclass
class PaperFit:
    """Fits the networks, and keeps the size search of the fit that saw all the trees."""

    recipe: Recipe
    species: int
    seed: int
    all_trees: int
    searches: list[pd.DataFrame] | None = None

    def __call__(self, trees: Trees, dominant: Dominant) -> list[Curve]:
        if len(trees.dbh) < FEWEST_TREES:
            raise NotEstimable(say("needs at least {count} rows", count=FEWEST_TREES))
        which, sets = species_sets(trees, self.species)
        X, whole = (
            np.column_stack([trees.dbh, dominant.of(trees)[trees.unit]]),
            len(trees.dbh) == self.all_trees,
        )
        found = [
            search_size(X[rows], trees.height[rows], self.recipe, [self.seed, i], whole) for i, rows in enumerate(sets)
        ]
        if whole:
            self.searches = [table for _, table in found]
        nil = Spread.usual(trees.height - BREAST_HEIGHT, plots=False)
        curves = NetworkCurves(nil, which, dominant, float(trees.dbh.mean()), [network for network, _ in found])
        return [with_spread(curves, trees)]
