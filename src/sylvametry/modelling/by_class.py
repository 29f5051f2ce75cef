"""A model with a form of its own for each class of one input, such as the position from pith to bark."""

from dataclasses import dataclass

import numpy as np

from ..learners.forms import Form
from ..saved import require


def cut_points(values: np.ndarray, most: int | None) -> np.ndarray:
    """Boundaries between the distinct values or, past `most` of them, between classes of about equal count."""
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    middles = (distinct[1:] + distinct[:-1]) / 2
    if most is None or len(distinct) <= most:
        return middles
    quantiles = np.quantile(values, np.arange(1, most) / most)
    next_above = np.searchsorted(middles, quantiles).clip(max=len(middles) - 1)
    return middles[np.unique(next_above)]


def class_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each value's class, counted from 0. A blank is in none, which is -1."""
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


@dataclass
class ByPosition(Form, tag="ByPosition"):
    """`edges` cut the input at `column` into classes. A row with no form of its own takes the overall one."""

    column: int
    edges: np.ndarray
    forms: list[Form | None]  # None for a class too thin to have its own
    overall: Form

    def __post_init__(self) -> None:
        require(len(self.forms) == len(self.edges) + 1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        values = self.overall.predict(X)
        classes = class_of(X[:, self.column], self.edges)
        for place, form in enumerate(self.forms):
            if form is not None:
                rows = classes == place
                values[rows] = form.predict(X[rows])
        return values
