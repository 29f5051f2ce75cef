"""Move plots to another age. Their height, basal area and stems move too, and their site stays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...fieldbook.vocabulary import roles
from ...learners.linear import correlation_p
from ...modelling.inputs import Input
from ..common.guides import AGE, Guide

# A class needs so many rows, and this ratio of its oldest to its youngest age, to show curves of its own.
FEWEST_ROWS = 8
LEAST_AGE_RATIO = 1.3
TREND_P = 0.01  # An input under an unknown header changes with age if its correlation is this sure.


class _ByAge(NamedTuple):
    """One input's values in some plots, and those plots' ages."""

    age: np.ndarray
    value: np.ndarray


def growing_inputs(inputs: list[Input], X: np.ndarray) -> list[int]:
    """The inputs, other than age, that describe the stand and not its site."""
    return [
        column for column, each in enumerate(inputs) if column != AGE and _grows(each, _ByAge(X[:, AGE], X[:, column]))
    ]


def _grows(each: Input, plots: _ByAge) -> bool:
    if each.role is not None:
        return each.role in roles("growing")
    known = np.isfinite(plots.age) & np.isfinite(plots.value)
    if each.kind != "number" or known.sum() < FEWEST_ROWS:
        return False
    (p,) = correlation_p(plots.value[known, None], plots.age[known])
    return bool(p < TREND_P)


def can_give_curves(X: np.ndarray) -> bool:
    age = X[:, AGE]
    return len(age) >= FEWEST_ROWS and age.max() >= LEAST_AGE_RATIO * age.min()


@dataclass(frozen=True, kw_only=True)
class StandPaths:
    """Each growing input follows the curve of age that `reference` shows. A plot keeps its place against that curve."""

    inputs: list[Input]
    growing: list[int]
    reference: np.ndarray  # rows of inputs, each with an age

    def at(self, plots: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """The inputs of these plots at each age: ages by plots by inputs."""
        moved = np.tile(plots, (len(ages), 1, 1))
        moved[:, :, AGE] = ages[:, None]
        for column in self.growing:
            known = self.reference[np.isfinite(self.reference[:, column])]
            reference = _ByAge(known[:, AGE], known[:, column])
            if len(known) > 1 and np.ptp(reference.age):
                start = _ByAge(plots[:, AGE], plots[:, column])
                moved[:, :, column] = _follow(self.inputs[column], reference, start, ages)
        return moved


def _follow(each: Input, reference: _ByAge, start: _ByAge, ages: np.ndarray) -> np.ndarray:
    """One input's values, ages by plots."""
    if each.kind == "class":  # such as the age group: that of the plot nearest in age
        nearest = np.abs(reference.age - ages[:, None]).argmin(axis=1)
        return reference.value[nearest][:, None]
    age_ratio = ages[:, None] / start.age
    if reference.value.min() < 0 or not reference.value.any():  # It is no size, so it is shifted and not scaled.
        return start.value + _slope(np.log(reference.age), reference.value) * np.log(age_ratio)
    power = _power_of_age(reference)
    if power <= 0 or each.role == "stems":  # Stems thin out, and do not start from zero.
        return start.value * age_ratio**power
    guide = Guide.rough(reference.age, reference.value)
    return start.value * guide.at(ages)[:, None] / guide.at(start.age)


def _power_of_age(plots: _ByAge) -> float:
    """The exponent b of value = a·age^b."""
    positive = plots.value > 0
    age = plots.age[positive]
    return _slope(np.log(age), np.log(plots.value[positive])) if np.ptp(age) else 0.0


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    slope, _ = np.polyfit(x, y, 1)
    return slope
