"""What a model remembers of its plots, to tell where a map can be trusted (Meyer and Pebesma 2021)."""

from dataclasses import dataclass, field

import numpy as np

from ..learners.coding import Coding
from ..learners.forms import squared_distances
from ..saved import KEY, Saved, require

MOST_PLOTS = 2000  # kept, since their distances are held pair by pair and a pixel may be compared with them all
MARGIN = 0.2  # A predictor this share of its range beyond the plots' is outside, however little it matters.
WHISKER = 1.5  # interquartile ranges above the upper quartile, as in a box plot


@dataclass(frozen=True, kw_only=True)
class Domain(Saved, tag="Domain"):
    """Plots in a space where each input is standardised and weighted by its importance."""

    coding: Coding
    weights: np.ndarray  # of the coded columns
    plots: np.ndarray  # those with most neighbours first, as a search ends at the first near one
    threshold: float = field(metadata={KEY: "reach"})  # the distance within which a pixel is like some plot
    imagery: str  # how the scene's bands were scaled

    def __post_init__(self) -> None:
        require(self.plots.shape[1:] == self.weights.shape == self.coding.owners.shape)

    @classmethod
    def of(cls, X: np.ndarray, kinds: list[int], importance: np.ndarray, fold: np.ndarray, imagery: str) -> "Domain":
        """`fold` is the one that held each row out. Where no input has importance, all count alike."""
        step = -(-len(X) // MOST_PLOTS)
        coding = Coding.standard(X, kinds)
        input_weights = np.maximum(importance, 0) if (importance > 0).any() else np.ones(len(kinds))
        weights = (input_weights / input_weights.max())[coding.owners]
        plots = coding.apply(X[::step]) * weights
        squares = squared_distances(plots, plots)
        threshold = _threshold(squares, fold[::step])
        order = _search_order(squares <= threshold**2)
        return cls(coding=coding, weights=weights, plots=plots[order], threshold=threshold, imagery=imagery)


def _threshold(squares: np.ndarray, fold: np.ndarray) -> float:
    """The upper whisker of each plot's distance to the nearest plot of another fold.

    Dividing by the mean distance, as the dissimilarity index does, would change neither side of the test.
    """
    nearest = np.sqrt(np.where(fold[:, None] == fold, np.inf, squares).min(axis=1))
    if not np.isfinite(nearest).all():
        return 0.0
    lower, upper = np.quantile(nearest, [0.25, 0.75])
    return float(min(upper + WHISKER * (upper - lower), nearest.max()))


def _search_order(is_near: np.ndarray) -> list[int]:
    """A greedy cover: each next plot is the one near most of those that no earlier one is near. The rest follow."""
    order = []
    covered = np.zeros(len(is_near), bool)
    gain = is_near.sum(axis=1)
    while gain.max() > 0:
        best = int(gain.argmax())
        order.append(best)
        gain = gain - is_near[:, is_near[best] & ~covered].sum(axis=1)
        covered |= is_near[best]
    return list(dict.fromkeys([*order, *range(len(is_near))]))
