"""A guide curve: the mean size of stands by their age."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...learners.forms import Form, NotEstimable
from ...learners.nonlinear import least_squares
from ...mensuration import growth_curves
from ...saved import require
from ...text import say

AGE = 0  # the column of a model's inputs that holds age, where it has one
MOST_ROWS = 20_000  # More do not move a curve of three parameters.
GENTLE_BELIEF = 0.5  # enough to give a sound curve where the ages span too little to fix its shape
LEAST_SCATTER = 0.02  # of the mean size, so that a belief still holds where all sizes are alike
AGE_STEPS = (0.5, 1, 2, 5, 10, 20, 25, 50)  # years between the rows of a table


class GuideForm(NamedTuple):
    function: Callable[..., np.ndarray]
    text: str
    # Where a fit starts: the curve of a stand that, at the median age, is about half grown.
    time_start: float  # times that age
    shape_starts: tuple[float, ...]


GUIDES = {
    "chapman-richards": GuideForm(growth_curves.chapman_richards, "a·(1 − exp(−t / b))^c", 0.6, (1.3,)),
    "schumacher": GuideForm(growth_curves.schumacher, "a·exp(−b / t)", 0.6, ()),
    "korf": GuideForm(growth_curves.korf, "a·exp(−(b / t)^c)", 0.6, (0.7,)),
    "hossfeld": GuideForm(growth_curves.hossfeld, "a / (1 + (b / t)^c)", 1, (1.3,)),
}


@dataclass
class Guide(Form, tag="Guide"):
    """A blank age counts as `usual_age`."""

    equation: str
    parameters: np.ndarray
    usual_age: float

    def __post_init__(self) -> None:
        require(self.equation in GUIDES and (self.parameters > 0).all())

    @classmethod
    def fit(cls, equation: str, age: np.ndarray, size: np.ndarray, belief: float = 0.0) -> "Guide":
        """Least squares. With `belief`, the curve's time and shape are drawn toward their starts."""
        form = GUIDES[equation]
        known = np.flatnonzero(age > 0)
        rows = known[:: len(known) // MOST_ROWS + 1]
        age = age[rows]
        size = size[rows]
        needed = 3 + len(form.shape_starts)
        if len(rows) < (1 if belief else needed):
            raise NotEstimable(say("needs at least {count} rows", count=needed))
        usual_age = float(np.median(age))
        start = np.array([1, usual_age * form.time_start, *form.shape_starts])
        start[0] = max(size.mean(), 1e-9) / form.function(age, *start).mean()
        pull = belief * (size.std() + LEAST_SCATTER * size.mean())

        def errors(parameters: np.ndarray) -> np.ndarray:
            return np.append(form.function(age, *parameters) - size, pull * np.log(parameters[1:] / start[1:]))

        return cls(equation, least_squares(errors, start, positive=True), usual_age)

    @classmethod
    def rough(cls, age: np.ndarray, size: np.ndarray) -> "Guide":
        """A curve that any stands give, however few: to set them against, or for a model to correct."""
        return cls.fit("hossfeld", age, size, GENTLE_BELIEF)

    def at(self, age: np.ndarray) -> np.ndarray:
        age = np.where(np.isnan(age), self.usual_age, np.maximum(age, 0.0))
        with np.errstate(divide="ignore", over="ignore"):
            return GUIDES[self.equation].function(age, *self.parameters)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.at(X[:, AGE])

    def formula(self, x: list[Any]) -> Any:
        return GUIDES[self.equation].function(x[AGE], *self.parameters)


def growth_baseline(X: np.ndarray, size: np.ndarray) -> Guide | None:
    """The curve that the blend's members multiply, so that they need not learn growth itself. A change has none."""
    age = X[:, AGE]
    return Guide.rough(age, size) if size.min() >= 0 and np.ptp(size) and (age > 0).any() else None


def round_ages(low: float, high: float, most: int = 16) -> np.ndarray:
    """At most about so many round ages between two, for the rows of a table."""
    step = next((step for step in AGE_STEPS if (high - low) / step <= most), (high - low) / most)
    return np.arange(max(np.ceil(low / step), 1) * step, high + 1e-9, step)
