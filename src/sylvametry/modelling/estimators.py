"""A user's scikit-learn regressors as candidates. They cannot be saved without pickle, so they are only compared."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..learners.coding import Circle, Coding, Dummies, Term
from ..learners.forms import Form, NotEstimable
from ..tables.units import convert
from ..text import DataError, Text, listed, say
from ..work import Cancelled
from .inputs import Input

LONGEST_REASON = 200  # characters of an estimator's own error that are repeated
HELD_OUT_COLUMNS = ("target", "row", "observed", "predicted", "fold")


def check_estimators(estimators: Mapping[str, Any], built_in: Iterable[str]) -> None:
    """Each will have a row in the scores and a column among the held-out predictions, under its name."""
    taken = {"auto", "blend", *built_in, *HELD_OUT_COLUMNS}
    for name, estimator in estimators.items():
        if name in taken:
            raise DataError(say("{@candidates}: the name {name!r} is taken. Choose another.", name=name))
        if isinstance(estimator, type) or not all(hasattr(estimator, part) for part in ("fit", "predict")):
            message = "{@candidates}: {name!r} must be a regressor with fit and predict, such as Ridge()."
            raise DataError(say(message, name=name))


def fit_estimator(estimator: Any, inputs: list[Input], X: np.ndarray, y: np.ndarray) -> Form:
    """A copy of the estimator, fitted to a DataFrame whose columns have the inputs' names."""
    from sklearn.base import clone

    columns = _Columns.suiting(estimator, inputs, X)
    training = columns.of(X)
    with _dropped_on_failure(training):
        fitted = clone(estimator, safe=False)
        fitted.fit(training, y)
    return _Fitted(fitted, columns)


@contextmanager
def _dropped_on_failure(given: pd.DataFrame) -> Iterator[None]:
    """A user's own code may raise anything, and that should not cost the run its other candidates."""
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:
        reason = str(error) or type(error).__name__
        message = "{reason} (it was given {columns})"
        raise _failure(say(message, reason=reason[:LONGEST_REASON], columns=listed(given.columns))) from error


def _failure(reason: Text) -> NotEstimable:
    warnings.warn(say("A candidate failed, and is left out: {reason}", reason=reason), RuntimeWarning, stacklevel=1)
    return NotEstimable(say("failed: {reason}", reason=reason))


@dataclass(frozen=True, kw_only=True)
class _Columns:
    """What is prepared for an estimator, which is whatever it has no means to do itself."""

    inputs: list[Input]
    coding: Coding | None  # makes dummies and fills blanks
    means: np.ndarray | None  # for the blanks, where numbers stay in their own units

    @classmethod
    def suiting(cls, estimator: Any, inputs: list[Input], X: np.ndarray) -> "_Columns":
        from sklearn.compose import ColumnTransformer
        from sklearn.pipeline import Pipeline

        parts = [estimator, *(estimator.get_params().values() if hasattr(estimator, "get_params") else ())]
        if any(isinstance(part, ColumnTransformer) for part in parts):
            return cls(inputs=inputs, coding=None, means=None)
        is_ready_made = type(estimator).__module__.partition(".")[0] in ("sklearn", "sylvametry")
        is_bare = is_ready_made and not any(isinstance(part, Pipeline) for part in parts)
        means = None if is_bare else pd.DataFrame(X).mean().fillna(0).to_numpy()
        return cls(inputs=inputs, coding=Coding.standard(X, [each.code for each in inputs]), means=means)

    def of(self, X: np.ndarray) -> pd.DataFrame:
        if self.coding is None:
            return pd.DataFrame({each.name: _as_typed(each, X[:, i]) for i, each in enumerate(self.inputs)})
        columns: dict[str, Any] = {}
        for i, (each, term) in enumerate(zip(self.inputs, self.coding.terms, strict=True)):
            columns |= zip(_coded_names(each, term), term.apply(X[:, i]), strict=True)
            if self.means is not None and each.kind == "number":
                columns[each.name] = _as_typed(each, np.where(np.isnan(X[:, i]), self.means[i], X[:, i]))
        return pd.DataFrame(columns, dtype=float)


def _as_typed(each: Input, values: np.ndarray) -> np.ndarray | pd.Categorical:
    """Classes by their names, and numbers in the table's unit."""
    if each.kind == "class":
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), each.spellings)
    return convert(values, each.unit, each.unstated)


def _coded_names(each: Input, term: Term) -> list[str]:
    if isinstance(term, Dummies):
        return [f"{each.name}_{each.spellings[int(code)]}" for code in term.classes]
    if isinstance(term, Circle):
        return [f"{each.name}_north", f"{each.name}_east"]
    return [each.name, f"{each.name}_blank"][: term.width]


@dataclass
class _Fitted(Form):
    estimator: Any
    columns: _Columns

    def predict(self, X: np.ndarray) -> np.ndarray:
        if not len(X):
            return np.zeros(0)
        rows = self.columns.of(X)
        with _dropped_on_failure(rows):  # An encoder may fail here, on a class that its fold lacked
            values = np.asarray(self.estimator.predict(rows), float).reshape(len(X))
        if not np.isfinite(values).all():
            raise _failure(say("some of its predictions are not numbers"))
        return values
