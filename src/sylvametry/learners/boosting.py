"""scikit-learn's histogram boosting, turned into plain trees."""

import threading
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from ..work import monitor
from .trees import Tree, TreeSum, joined

_openmp = ThreadpoolController().select(user_api="openmp")
# A fit empties and refills the process's warning filters, so two at once would garble them.
_fitting = threading.Lock()


def boost(X: np.ndarray, y: np.ndarray, weight: np.ndarray, held: np.ndarray, **settings: Any) -> TreeSum:
    """Fit with scikit-learn's `settings`. The `held` rows only say when to stop."""
    booster = HistGradientBoostingRegressor(early_stopping=True, **settings)
    # Its own binning of weighted rows sorts each column once for every bin, which takes longer than the fit.
    edges = [_bin_edges(x, booster.max_bins) for x in X.T]
    bins = np.column_stack([np.searchsorted(own, x) for own, x in zip(edges, X.T, strict=True)])
    with _fitting, _openmp.limit(limits=1):
        monitor().check()
        watched = {"X_val": bins[held], "y_val": y[held], "sample_weight_val": weight[held]}
        booster.fit(bins[~held], y[~held], weight[~held], **watched)
    # The trees have no public attribute; a test holds these to the booster's own predictions.
    grown = [_as_tree(tree.nodes, edges) for (tree,) in booster._predictors]
    no_split = np.array([-1])
    baseline = Tree(feature=no_split, value=booster._baseline_prediction.ravel(), left=no_split, right=no_split)
    return joined([baseline, *grown], 1.0)


def _bin_edges(x: np.ndarray, most: int) -> np.ndarray:
    centres = np.unique(x)
    if len(centres) > most:
        centres = np.unique(np.quantile(x, np.linspace(0, 1, most)))
    return (centres[:-1] + centres[1:]) / 2


def _as_tree(nodes: np.ndarray, edges: list[np.ndarray]) -> Tree:
    """Each threshold is turned from a bin into the input's own value."""
    feature = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
    value = nodes["value"].copy()
    for split in np.flatnonzero(feature >= 0):
        value[split] = edges[feature[split]][int(nodes["num_threshold"][split])]
    return Tree(
        feature=feature, value=value, left=nodes["left"].astype(np.int64), right=nodes["right"].astype(np.int64)
    )
