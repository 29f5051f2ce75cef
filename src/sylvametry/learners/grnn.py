"""The generalised regression neural network (Specht 1991), as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from .smoothing import Smoother, whole_groups

UNIT_SPREAD = np.ones(1)  # for inputs that are already divided by their spreads
STEPS = (4.0, 2.0, 2.0, 1.4)  # ratios by which each input's spread is tried wider and narrower, round by round


class GRNNRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The mean of the training targets, weighted by exp(−(0.8326·d / spread)²), as in MATLAB's `newgrnn`.

    Inputs are not scaled. Far from the data, the prediction tends to the nearest sample's.

    Parameters
    ----------
    spread : the distance at which a sample weighs a half: one number, one per input, or "auto" for the
        one with the least error when whole `groups` are left out.
    per_input : with "auto", search one spread for each input.

    Attributes
    ----------
    spread_ : the spread used; an array if there is one per input.
    """

    def __init__(self, spread: Any = "auto", *, per_input: bool = False) -> None:
        self.spread = spread
        self.per_input = per_input

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each sample's tree. Without it, single samples are left out."""
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        check_consistent_length(X, groups)
        if isinstance(self.spread, str) and self.spread == "auto":
            self.spread_ = self._search(X, y, whole_groups(groups, len(X)))
        else:
            spreads = np.asarray(self.spread, float)
            if spreads.shape not in ((), (X.shape[1],)) or not (spreads > 0).all():
                raise ValueError(f"spread must be 'auto', a positive number, or one per input; not {self.spread!r}.")
            self.spread_ = spreads if spreads.ndim else float(spreads)
        self.smoother_ = Smoother(X / self.spread_, y)
        self.output_shape_ = y.shape[1:]
        return self

    def _search(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Any:
        if not self.per_input:
            return Smoother(X, y).best_spread(groups)[0]
        spreads = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        size, lowest = Smoother(X / spreads, y).best_spread(groups)
        spreads = spreads * size
        if not np.isfinite(lowest):
            return spreads
        for step in STEPS:
            for column in np.eye(len(spreads)):
                for trial in (spreads * step**column, spreads / step**column):
                    if (error := Smoother(X / trial, y).left_out_errors(UNIT_SPREAD, groups)[0]) < lowest:
                        spreads = trial
                        lowest = error
                        break
        return spreads

    def predict(self, X: Any) -> np.ndarray:
        if not self._is_plainly_valid(X):
            check_is_fitted(self)
            X = validate_data(self, X, reset=False, dtype=np.float64)
        return self.smoother_.means(X / self.spread_, UNIT_SPREAD).reshape(len(X), *self.output_shape_)

    def _is_plainly_valid(self, X: Any) -> bool:
        """On a few hundred samples, scikit-learn's checks take longer than the prediction does."""
        if type(X) is not np.ndarray or X.dtype != np.float64 or hasattr(self, "feature_names_in_"):
            return False
        has_every_input = X.shape[1:] == (getattr(self, "n_features_in_", -1),)
        return has_every_input and len(X) > 0 and bool(np.isfinite(X).all())
