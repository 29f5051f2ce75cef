"""What a model remembers of its plots, to tell where a map can be trusted (Meyer and Pebesma 2021)."""

from dataclasses import dataclass

import numpy as np

from ..learners.coding import Coding
from ..learners.forms import squared_distances
from ..saved import Saved, require

MOST_PLOTS = 2000
MARGIN = 0.2  # A predictor this share of its range beyond the plots' is outside, however little it matters.


@dataclass
class Domain(Saved, tag="Domain"):
    """Plots in a space where each input is standardised and weighted by its importance."""

    coding: Coding
    weights: np.ndarray  # of the coded columns
    plots: np.ndarray  # those with most neighbours first, as a search ends at the first near one
    reach: float  # the distance within which a pixel is like some plot
    imagery: str  # how the scene's bands were scaled

    def __post_init__(self) -> None:
        require(self.plots.shape[1:] == self.weights.shape == self.coding.owners.shape)

    @classmethod
    def of(cls, X: np.ndarray, kinds: list[int], importance: np.ndarray, fold: np.ndarray, imagery: str) -> "Domain":
        step = -(-len(X) // MOST_PLOTS)
        coding, fold = Coding.standard(X, kinds), fold[::step]
        weights = np.maximum(importance, 0) if (importance > 0).any() else np.ones(len(kinds))
        weights = (weights / weights.max())[coding.owners]
        plots = coding.apply(X[::step]) * weights
        squares = squared_distances(plots, plots)
        # Dividing by the mean distance, as the dissimilarity index does, would change neither side of the test.
        nearest = np.sqrt(np.where(fold[:, None] == fold, np.inf, squares).min(axis=1))
        low, high = np.quantile(nearest, [0.25, 0.75]) if np.isfinite(nearest).all() else (0, 0)
        reach = float(min(high + 1.5 * (high - low), nearest.max()))
        near, order = squares <= reach**2, []
        gain, covered = near.sum(axis=1), np.zeros(len(plots), bool)
        while gain.max() > 0:
            order.append(int(gain.argmax()))
            gain = gain - near[:, near[order[-1]] & ~covered].sum(axis=1)
            covered |= near[order[-1]]
        return cls(coding, weights, plots[list(dict.fromkeys([*order, *range(len(plots))]))], reach, imagery)
