"""Simulated stems: those of an estate, each with a form of its own, and samples of them that are felled."""

import numpy as np
import pandas as pd

from .estate import EQUATIONS, Estate

SPECIES_FORMS = (1.0, 0.94, 1.06, 0.9)  # in the order of their names
STAND_DEVIATION = 0.03  # of the logarithm of volume, near what Finnish stands show
TREE_DEVIATION = 0.06


def usual_volume(trees: pd.DataFrame, species: list[str]) -> pd.Series:
    """The mean volume [m³] of trees of each size and species. Short stems are fuller than a power of height has it."""
    a, b, c = EQUATIONS.loc[0, ["a", "b", "c"]]
    form = trees.species.map(dict(zip(sorted(species), SPECIES_FORMS, strict=False)))
    return form * a * trees.dbh_cm**b * trees.height_m**c * (0.9 + 1.6 / trees.height_m)


def with_volumes(estate: Estate, seed: int = 0) -> pd.DataFrame:
    """The estate's live trees, with their stands and their true volumes."""
    rng = np.random.default_rng(seed)
    trees = estate.trees[estate.trees.status == "live"].merge(estate.plots[["plot", "stand"]])
    of_stands = rng.normal(0, STAND_DEVIATION, trees.stand.max() + 1)[trees.stand]
    departure = of_stands + rng.normal(0, TREE_DEVIATION, len(trees))
    usual = usual_volume(trees, list(trees.species.unique()))
    return trees.assign(volume_m3=(usual * np.exp(departure)).round(5), true_mean_volume_m3=usual.round(5))


def felled(trees: pd.DataFrame, stands: int, per_stand: int, rng: np.random.Generator) -> pd.DataFrame:
    """So many trees from each of some stands, all drawn at random."""
    drawn = trees[trees.stand.isin(rng.choice(trees.stand.unique(), stands, replace=False))]
    sample = drawn.groupby("stand").sample(per_stand, random_state=rng)
    columns = ["stand", "species", "dbh_cm", "height_m", "volume_m3", "true_mean_volume_m3"]
    return sample[columns].reset_index(drop=True)
