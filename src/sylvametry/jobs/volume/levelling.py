"""Set a model's level to the area's, where its plots stand for unequal shares of that.

The `weights` here are those of the scored rows, and are 0 outside the area.
"""

from dataclasses import replace

import numpy as np

from ...learners.forms import Form, Rescaled
from ...learners.members import MEMBERS
from ...modelling.compare import Comparison
from ...validation.folds import ALL
from ...validation.scores import evenly_drawn

ALIKE = 1.1  # the largest weight over the least, up to which a sample is as good as proportional
STEPS = 5  # in which a shift makes up for the plots that it takes below zero
FEWEST_PLOTS = 5  # in the area, from which a level can be told


def is_uneven(weights: np.ndarray) -> bool:
    inside = weights[weights > 0]
    return len(inside) >= FEWEST_PLOTS and inside.max() > ALIKE * inside.min()


def level_to_design(comparison: Comparison, weights: np.ndarray) -> Comparison:
    """Score by the design, and make the weighted errors of the blend and its members cancel."""
    levelled = replace(comparison, drawn=evenly_drawn(weights, np.lexsort((comparison.observed, weights))))
    for name in ("auto", *MEMBERS):
        if name in comparison.fits:
            fits = {fold: _levelled(comparison, name, fold, weights) for fold in comparison.fits[name]}
            levelled = levelled.with_candidate(name, fits)
    return levelled


def _levelled(comparison: Comparison, name: str, fold: int, weights: np.ndarray) -> Form:
    """A fold's model is levelled by the other folds' errors."""
    problem = comparison.problem
    observed = comparison.observed
    predicted = comparison.predicted[name]
    others = weights if fold == ALL else np.where(comparison.fold_of == fold, 0, weights)
    scale = 1.0
    shift = 0.0
    if problem.floor == 0 and others @ observed > others @ predicted > 0:  # Bare ground is not lifted.
        scale = (others @ observed) / (others @ predicted)
    else:  # A shift keeps the contrasts between pixels, and so the total's error.
        for _ in range(STEPS):
            shift += others @ (observed - problem.bounded(predicted + shift)) / (others.sum() or 1)
    return Rescaled(form=comparison.fits[name][fold], scale=scale, shift=shift, squared=False, offset=0.0)
