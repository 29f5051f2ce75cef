"""What a model keeps for each target: its fitted form, its bounds and its interval."""

from dataclasses import dataclass

import numpy as np

from ..learners import coding, smoothing, trees  # noqa: F401  (a saved outcome may hold their forms)
from ..learners.forms import Form
from ..saved import Saved
from ..validation.intervals import Interval

UNBOUNDED = 1e30  # as good as infinite, yet a number that JSON and single precision hold


@dataclass(frozen=True, kw_only=True)
class Compact(Saved, tag="Compact"):
    """What `export` gives where the delivered form cannot be written out, with its own held-out RMSE."""

    name: str
    form: Form
    interval: Interval
    rmse: float


@dataclass(frozen=True, kw_only=True)
class Outcome(Saved, tag="Outcome"):
    target: str
    unit: str | None
    form: Form
    floor: float  # 0 for a quantity that cannot be negative
    ceiling: float
    interval: Interval
    rmse: float
    compact: Compact | None = None
    has_skill: bool = True  # whether it did better on held-out data than the mean

    def value(self, X: np.ndarray) -> np.ndarray:
        return self.form.predict(X).clip(self.floor, self.ceiling)

    def bounds(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = self.interval.around(value)
        return np.maximum(lower, self.floor), upper


@dataclass
class Multiplied(Form, tag="Grown"):
    """A rough curve times a multiplier, which may depend on any input."""

    guide: Form
    multiplier: Form

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.guide.predict(X) * self.multiplier.predict(X)
