"""Growth curves through zero, and models that build on one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...learners.forms import Form, NotEstimable
from ...learners.nonlinear import least_squares
from ...saved import require
from ...text import say

# Size at age t, from the asymptote a, a time b and a shape c. All rise from zero when these are positive.
GUIDES: dict[str, tuple[Callable[..., np.ndarray], str]] = {
    "chapman-richards": (lambda t, a, b, c: a * (1 - np.e ** (-t / b)) ** c, "a·(1 − exp(−t / b))^c"),
    "schumacher": (lambda t, a, b: a * np.e ** (-b / t), "a·exp(−b / t)"),
    "korf": (lambda t, a, b, c: a * np.e ** (-((b / t) ** c)), "a·exp(−(b / t)^c)"),
    "hossfeld": (lambda t, a, b, c: a / (1 + (b / t) ** c), "a / (1 + (b / t)^c)"),
}


@dataclass
class Guide(Form):
    """One growth curve in the first input, which is age. A blank age counts as `usual_age`."""

    equation: str
    parameters: np.ndarray
    usual_age: float

    def __post_init__(self) -> None:
        require(self.equation in GUIDES and (self.parameters > 0).all())

    @classmethod
    def fit(cls, equation: str, age: np.ndarray, size: np.ndarray, belief: float = 0.0) -> "Guide":
        """Least squares. With `belief`, the curve's time and shape are drawn gently toward their starts."""
        known = np.flatnonzero(age > 0)
        age, size = (part[known[:: len(known) // 20_000 + 1]] for part in (age, size))
        function, count = GUIDES[equation][0], 2 if equation == "schumacher" else 3
        if len(age) < (1 if belief else count + 1):
            raise NotEstimable(say("needs at least {count} rows", count=count + 1))
        usual = float(np.median(age))
        start = np.array([1, usual * (1 if equation == "hossfeld" else 0.6), 0.7 if equation == "korf" else 1.3])[
            :count
        ]
        start[0] = max(size.mean(), 1e-9) / function(age, *start).mean()
        pull = belief * (size.std() + 0.02 * size.mean())
        found = least_squares(
            lambda p: np.append(function(age, *p) - size, pull * np.log(p[1:] / start[1:])),
            start,
            positive=True,
        )
        return cls(equation, found, usual)

    def at(self, age: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", over="ignore"):
            return GUIDES[self.equation][0](
                np.where(np.isnan(age), self.usual_age, np.maximum(age, 0.0)), *self.parameters
            )

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.at(X[:, 0])


@dataclass
class Grown(Form):
    """A guide curve times a multiplier, which may depend on anything, age included."""

    guide: Guide
    multiplier: Form

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.guide.predict(X) * self.multiplier.predict(X)


def round_ages(low: float, high: float, most: int = 16) -> np.ndarray:
    step = next((step for step in (0.5, 1, 2, 5, 10, 20, 25, 50) if (high - low) / step <= most), (high - low) / most)
    return np.arange(max(np.ceil(low / step), 1) * step, high + 1e-9, step)
