"""Folds of whole blocks of the area, which test a model on ground far from any plot."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...modelling.problem import USUAL_FOLDS, Problem
from ...validation.folds import make_folds

BLOCKS_ACROSS = 5
FEWEST_ROWS = 30  # a few more than there are blocks


def in_blocks(problem: Problem, places: np.ndarray) -> Problem | None:
    """The same problem, with folds of whole blocks: strips of equal count, each cut across into equal parts.

    `places` are the two coordinates of the table's rows. None if some are blank, or there are too few.
    """
    own = pd.DataFrame(places[:, problem.rows].T, columns=["x", "y"])
    centres = own.groupby(problem.folds.groups).transform("mean")
    if len(centres) < FEWEST_ROWS or centres.isna().any(axis=None):
        return None
    strip = np.ceil(centres.x.rank(pct=True) * BLOCKS_ACROSS)
    part = np.ceil(centres.y.groupby(strip).rank(pct=True) * BLOCKS_ACROSS)
    block = (strip * BLOCKS_ACROSS + part).to_numpy(int)
    if len(np.unique(block)) < USUAL_FOLDS:
        return None
    return replace(problem, folds=make_folds(block, USUAL_FOLDS, problem.seed, every=True))
