"""Code each class by its mean yield, relative to the poorest class of its factor."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class ClassCoefficientEncoder(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Replace each class by its mean target divided by the lowest class mean of that column.

    The divisor is the lowest mean above zero, so a class whose mean is zero gets 0. A blank or unseen
    class gets the overall mean over the same divisor. Fit it inside the folds, as a pipeline does:
    coefficients taken from all rows carry the held-out targets with them.

    Parameters
    ----------
    means : for each column, a mapping from class to mean to use in place of the data's own, or None.

    Attributes
    ----------
    tables_ : for each column, a table by class of `mean`, `count` and `coefficient`.
    otherwise_ : for each column, the coefficient of a blank or unseen class.
    """

    def __init__(self, means: Sequence[Mapping[Any, float] | None] | None = None) -> None:
        self.means = means

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=None, ensure_all_finite=False, y_numeric=True)
        given = self.means or [None] * X.shape[1]
        if len(given) != X.shape[1]:
            raise ValueError(f"means has {len(given)} entries for {X.shape[1]} columns.")
        self.tables_ = []
        self.otherwise_ = []
        for classes, means in zip(X.T, given, strict=True):
            table = pd.Series(y, dtype=float).groupby(classes, sort=False).agg(["mean", "count"])
            if means is not None:
                table = pd.DataFrame({"mean": pd.Series(means, dtype=float)}).join(table["count"]).fillna(0)
            lowest = min(table["mean"][table["mean"] > 0], default=1.0)
            self.tables_.append(table.assign(coefficient=table["mean"] / lowest))
            self.otherwise_.append(float(np.mean(y) if means is None else table["mean"].mean()) / lowest)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        parts = zip(X.T, self.tables_, self.otherwise_, strict=True)
        return np.column_stack(
            [np.append(table.coefficient, rest)[table.index.get_indexer(x)] for x, table, rest in parts]
        )
