"""From the design that a table states to the one that the estimators take."""

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.design import StatedDesign
from ...fieldbook.keys import Key
from ...sampling.design import Design, scaled_to_strata
from ...text import DataError, say

LONE_WEIGHT = 8  # times the next plot's. A slipped digit gives 10, and a mistyped stratum more.


def make_design(book: Fieldbook, stated: StatedDesign, clusters: Key, *, keep_wild: bool) -> Design:
    """Each stratum's area is shared among its measured plots. Unless `keep_wild`, no one plot may outweigh the rest."""
    weights = stated.weights
    strata = None
    if stated.strata is not None and stated.strata.areas is not None:
        strata = stated.strata.key.codes.clip(min=0)
        weights = scaled_to_strata(weights, strata, stated.strata.areas)
    design = Design.of(weights, strata, clusters.codes_or_own, sizes_known=stated.are_areas_known)
    if not keep_wild:
        _refuse_lone_weight(book, design.weights)
    return design


def _refuse_lone_weight(book: Fieldbook, weights: np.ndarray) -> None:
    heaviest = weights == weights.max()
    if np.count_nonzero(heaviest) == 1 and weights.max() > LONE_WEIGHT * weights[~heaviest].max(initial=0):
        message = (
            "The plot in row {rows} would stand for {share:.0%} of the area, far more than any other. Check its "
            "stratum and its weight or, if they are right, pass {@keep_wild}."
        )
        raise DataError(say(message, rows=book.account.row_numbers(heaviest), share=weights.max() / weights.sum()))
