"""Stepwise selection as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .stepwise import Stepwise


class StepwiseSelector(Stepwise, SelectorMixin, BaseEstimator):
    """Add the input with the smallest p-value while one is under `p_enter`; else drop one over `p_remove`.

    Parameters
    ----------
    direction : "forward" only adds, "backward" only drops, "both" does both.
    start : inputs to start from, by position or name. Default: none, or all for "backward".
    p_enter, p_remove : the thresholds; `p_enter` may not exceed `p_remove`.

    Attributes
    ----------
    selected_ : positions of the chosen inputs, in their order of entry.
    history_ : one row per step, with `action`, `feature`, `f`, `p` and the `r2` that follows.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        return self.search(X, y, list(getattr(self, "feature_names_in_", [])))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)
