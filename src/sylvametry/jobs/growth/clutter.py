"""Clutter's (1963) compatible system, in which basal area is projected and volume follows from it.

    ln G₂ = (A₁/A₂) ln G₁ + a₀ (1 − A₁/A₂) + a₁ (1 − A₁/A₂) S
    ln V = b₀ + b₁ / A + b₂ S + b₃ ln G

The site index S is read from the dominant height, along Schumacher's guide curve ln H = c₀ + c₁ / A.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...learners.forms import NotEstimable
from ...learners.linear import least_squares
from ...saved import require
from ...text import say
from .starts import Pairs, Projector, Starts

TERMS = {
    "height": {"c0": "1", "c1": "1/A"},
    "basal_area": {"a0": "1 - A1/A2", "a1": "(1 - A1/A2) S"},
    "volume": {"b0": "1", "b1": "1/A", "b2": "S", "b3": "ln G"},
}


class Columns(NamedTuple):
    """The places of its quantities in the state."""

    height: int
    basal_area: int
    volume: int


@dataclass(frozen=True, kw_only=True)
class Clutter(Projector, tag="Clutter"):
    columns: list[int]
    base_age: float
    coefficients: np.ndarray  # in the order of TERMS
    standard_errors: np.ndarray

    def __post_init__(self) -> None:
        require(len(self.columns) == len(Columns._fields))

    @classmethod
    def fit(cls, visits: Starts, pairs: Pairs, columns: Columns, base_age: float) -> "Clutter":
        """By ordinary least squares: height and volume on all visits, and basal area on the consecutive pairs."""
        visits = visits[np.all(visits.state[:, columns] > 0, axis=1)]
        pairs = pairs.consecutive
        pairs = pairs[np.all(pairs.earlier.state[:, columns] > 0, axis=1)]
        pairs = pairs[pairs.later.state[:, columns.basal_area] > 0]
        if len(pairs) <= len(TERMS["volume"]):
            raise NotEstimable(say("needs more remeasured plots"))
        height, basal_area, volume = np.log(visits.state[:, columns]).T
        guide = least_squares(1 / visits.time[:, None], height)

        def site(of: Starts) -> np.ndarray:
            return _height_at(of.state[:, columns.height], of.time, base_age, guide.coefficients[1])

        of_volume = least_squares(np.column_stack([1 / visits.time, site(visits), basal_area]), volume)
        kept = pairs.earlier.time / pairs.later.time
        before = pairs.earlier.state[:, columns.basal_area]
        after = pairs.later.state[:, columns.basal_area]
        gained = np.log(after) - kept * np.log(before)
        design = np.column_stack([1 - kept, (1 - kept) * site(pairs.earlier)])
        inverse = np.linalg.pinv(design)
        of_area = inverse @ gained
        variance = np.sum((gained - design @ of_area) ** 2) / (len(gained) - len(of_area))
        area_errors = np.sqrt(variance * np.sum(inverse**2, axis=1))
        return cls(
            columns=list(columns),
            base_age=base_age,
            coefficients=np.concatenate([guide.coefficients, of_area, of_volume.coefficients]),
            standard_errors=np.concatenate([guide.errors, area_errors, of_volume.errors]),
        )

    def paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        """The volume equation gives the ratio of the later volume to the measured one."""
        _, c1, a0, a1, _, b1, _, b3 = self.coefficients
        height, basal_area, volume = (np.where(x > 0, x, np.nan)[:, None] for x in starts.state[:, self.columns].T)
        age = starts.time[:, None]
        site = _height_at(height, age, self.base_age, c1)
        later_area = basal_area ** (age / times) * np.exp((1 - age / times) * (a0 + a1 * site))
        later_volume = volume * np.exp(b1 * (1 / times - 1 / age)) * (later_area / basal_area) ** b3
        found = np.full((*times.shape, starts.state.shape[1]), np.nan)
        found[..., self.columns] = np.stack([_height_at(height, age, times, c1), later_area, later_volume], axis=-1)
        return found

    def table(self) -> pd.DataFrame:
        terms = [(equation, *term) for equation, own in TERMS.items() for term in own.items()]
        table = pd.DataFrame(terms, columns=["equation", "parameter", "term"])
        return table.assign(coefficient=self.coefficients, standard_error=self.standard_errors, base_age=self.base_age)


def _height_at(height: np.ndarray, age: np.ndarray, to: np.ndarray | float, slope: float) -> np.ndarray:
    return height * np.exp(slope * (1 / to - 1 / age))
