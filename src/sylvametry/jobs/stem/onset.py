"""Where a quantity begins: a merchantable volume is zero in thin trees, and rises steeply just above them."""

from itertools import product

import numpy as np

from ...learners.forms import NotEstimable
from ...learners.linear import least_squares
from ...modelling.problem import Training
from ..equations.forms import Layout, Onset

# The onsets that are tried: their diameters, as shares of that of the thinnest trees with any, and their powers.
DIAMETER_SHARES = np.linspace(0.5, 1.2, 15)
THINNEST = 0.02  # the quantile that stands for those trees
POWERS = (2.0, 3.0, 4.0, 6.0)
LEAST_SHARE = 0.3  # The logarithm of a tree that has less of its whole stem says too little to be fitted.
MOST_TREES = 2000  # on which they are tried
# With no zeros to show it, an onset must leave no more than this share of the squared errors, in this many trees.
CLEAR_GAIN = 0.5
FEWEST_TREES = 30


def sudden_onset(data: Training) -> Onset:
    """At the diameter that best parts the trees with none from the others, if any does."""
    order = np.argsort(data.X[:, 0], kind="stable")
    dbh = data.X[order, 0]
    gain = np.cumsum(np.where(data.y[order] > 0, -1, 1))[:-1]  # trees put right, if those up to each are given zero
    gain[dbh[:-1] == dbh[1:]] = 0
    last = int(gain.argmax())
    return Onset(dbh=float(dbh[last : last + 2].mean()) if gain[last] > 0 else 0.0)


def fitted_rows(onset: Onset, data: Training) -> np.ndarray:
    return (data.y > 0) & (onset.share(data.X[:, 0]) >= LEAST_SHARE)


def gradual_onset(layout: Layout, data: Training) -> Onset:
    """The one with which a power of the sizes fits best. For a whole stem that is none."""
    some = Training(*(each[:: len(data.y) // MOST_TREES + 1] for each in data))
    sudden = sudden_onset(data)
    if (some.y > 0).sum() < FEWEST_TREES:
        return sudden
    thinnest = np.quantile(some.X[some.y > 0, 0], THINNEST)
    tried = [Onset(dbh=float(share * thinnest), power=power) for share, power in product(DIAMETER_SHARES, POWERS)]
    misfits = [_misfit(each, layout, some) for each in tried]
    is_better = min(misfits) < (1 if sudden.dbh else CLEAR_GAIN) * _misfit(sudden, layout, some)
    return tried[int(np.argmin(misfits))] if is_better else sudden


def _misfit(onset: Onset, layout: Layout, data: Training) -> float:
    """The squared errors, relative to each tree's size."""
    sizes = np.log(data.X[:, : layout.species_column])
    share = onset.share(data.X[:, 0])
    rows = fitted_rows(onset, data)
    try:
        intercept, *exponents = least_squares(sizes[rows], np.log(data.y[rows] / share[rows])).coefficients
    except NotEstimable:
        return np.inf
    errors = data.y - share * np.exp(intercept + sizes @ exponents)
    return float(np.sum((errors / (data.X[:, 0] ** 2 * layout.height(data.X))) ** 2))
