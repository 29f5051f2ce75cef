"""Set a model's level to the area's, where its plots stand for unequal shares of that."""

import numpy as np

from ...learners.forms import Form, Rescaled
from ...learners.members import MEMBERS
from ...modelling.compare import Comparison
from ...validation.folds import ALL
from ...validation.scores import evenly_drawn

ALIKE = 1.1  # the largest weight over the least, up to which a sample is as good as proportional
STEPS = 5  # in which a shift makes up for the plots that it takes below zero
FEWEST_PLOTS = 5  # in the area, from which a level can be told


def level_to_design(comparison: Comparison, weights: np.ndarray) -> bool:
    """Score by the design, and make the weighted errors of the blend and its members cancel, if the weights differ.

    `weights` are the problem's rows', and 0 outside the area. A fold is levelled by the other folds' errors.
    """
    problem = comparison.problem
    weights = weights[problem.folds.scored]
    if np.count_nonzero(weights) < FEWEST_PLOTS or weights.max() <= ALIKE * weights[weights > 0].min():
        return False
    observed = comparison.observed
    comparison.drawn = evenly_drawn(weights, np.lexsort((observed, weights)))
    fold_of = problem.folds.of_row[problem.folds.scored]

    def levelled(name: str, fold: int) -> Form:
        others = weights * ((fold_of != fold) | (fold == ALL))
        predicted = comparison.predicted[name]
        scale, shift = 1.0, 0.0
        if problem.floor == 0 and others @ observed > others @ predicted > 0:  # Bare ground is not lifted.
            scale = (others @ observed) / (others @ predicted)
        else:  # A shift keeps the contrasts between pixels, and so the total's error.
            for _ in range(STEPS):
                shift += others @ (observed - problem.bounded(predicted + shift)) / (others.sum() or 1)
        return Rescaled(form=comparison.fits[name][fold], scale=scale, shift=shift, squared=False, offset=0.0)

    for name in [name for name in ("auto", *MEMBERS) if name in comparison.fits]:
        comparison.add(name, {fold: levelled(name, fold) for fold in comparison.fits[name]})
    return True
