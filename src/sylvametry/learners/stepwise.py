"""Stepwise selection of inputs by partial F-tests, as MATLAB's `stepwisefit` does it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

DIRECTIONS = ("forward", "backward", "both")
TOLERANCE = 1e-10  # An input with less of its variance left than this repeats those already in.


class StepwiseSelector(SelectorMixin, BaseEstimator):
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

    def __init__(
        self,
        direction: str = "both",
        *,
        start: Sequence[int | str] | None = None,
        p_enter: float = 0.05,
        p_remove: float = 0.10,
    ) -> None:
        self.direction = direction
        self.start = start
        self.p_enter = p_enter
        self.p_remove = p_remove

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        if self.direction not in DIRECTIONS:
            raise ValueError(f"direction must be one of {DIRECTIONS}, not {self.direction!r}.")
        if self.direction == "both" and self.p_enter > self.p_remove:
            raise ValueError(
                f"p_enter ({self.p_enter}) may not exceed p_remove ({self.p_remove}), or the search would cycle."
            )
        (rows, count), names = X.shape, list(getattr(self, "feature_names_in_", range(X.shape[1])))
        table = np.column_stack([X, y]).astype(float)
        table = (table - table.mean(axis=0)) / np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), np.inf)
        swept, steps = table.T @ table / rows, []
        chosen: list[int] = []
        for name in self.start if self.start is not None else range(count * (self.direction == "backward")):
            if name not in [*names, *range(count)]:
                raise ValueError(f"start names {name!r}, which is not an input.")
            column = names.index(name) if isinstance(name, str) else int(name)
            if column not in chosen and swept[column, column] > TOLERANCE and len(chosen) < rows - 2:
                swept = _sweep(swept, column)
                chosen.append(column)

        for _ in range(count * count + count):
            inside, left, pivots = (
                np.isin(np.arange(count), chosen),
                max(swept[-1, -1], 0),
                np.diag(swept)[:-1],
            )
            change = swept[:-1, -1] ** 2 / np.where(inside | (pivots > TOLERANCE), pivots, np.inf)
            freedom = np.maximum(rows - 1 - len(chosen) - ~inside, 1)
            f = np.where(change > TOLERANCE, change * freedom / np.maximum(left - change * ~inside, 1e-14), 0)
            p = fdtrc(1, freedom, f)
            best, worst = int(np.where(inside, -1, f).argmax()), int(np.where(inside, f, np.inf).argmin())
            if self.direction != "backward" and not inside[best] and p[best] < self.p_enter and len(chosen) < rows - 2:
                action, column, chosen = "add", best, [*chosen, best]
            elif self.direction != "forward" and inside[worst] and p[worst] > self.p_remove:
                action, column, chosen = "remove", worst, [other for other in chosen if other != worst]
            else:
                break
            swept = _sweep(swept, column)
            steps.append((action, names[column], f[column], p[column], 1 - swept[-1, -1]))
        self.selected_ = np.array(chosen, int)
        self.history_ = pd.DataFrame(steps, columns=["action", "feature", "f", "p", "r2"])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)


def _sweep(matrix: np.ndarray, k: int) -> np.ndarray:
    """Move input k into the regression, or out of it (Goodnight 1979)."""
    pivot = matrix[k, k]
    swept = matrix - np.outer(matrix[:, k], matrix[k]) / pivot
    swept[k], swept[:, k] = matrix[k] / pivot, -matrix[:, k] / pivot
    swept[k, k] = 1 / pivot
    return swept
