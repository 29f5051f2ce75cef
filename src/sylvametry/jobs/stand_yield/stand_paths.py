"""Move plots to another age. Their height, basal area and stems move too, and their site stays."""

from dataclasses import dataclass

import numpy as np

from ...fieldbook.vocabulary import roles
from ...learners.linear import correlation_p
from ...modelling.inputs import Input
from ..common.guides import Guide

FEWEST_ROWS, NARROW = 8, 1.3  # A class needs so many rows, and this ratio of old to young, for curves of its own.
TREND_P = 0.01  # An input under an unknown header changes with age if its correlation is this sure.


def growing_inputs(inputs: list[Input], X: np.ndarray) -> list[int]:
    """The inputs, after age, that describe the stand and not its site."""
    found = []
    for i, each in enumerate(inputs[1:], 1):
        rows = np.isfinite(X[:, 0] + X[:, i])
        is_unknown = each.role is None and each.kind == "number" and rows.sum() >= FEWEST_ROWS
        if each.role in roles("growing") or (is_unknown and correlation_p(X[rows][:, [i]], X[rows, 0])[0] < TREND_P):
            found.append(i)
    return found


def can_give_curves(X: np.ndarray) -> bool:
    return len(X) >= FEWEST_ROWS and X[:, 0].max() >= NARROW * X[:, 0].min()


@dataclass(frozen=True)
class StandPaths:
    """Each growing input follows the curve of age that `reference` shows. A plot keeps its place against that curve."""

    inputs: list[Input]
    growing: list[int]
    reference: np.ndarray  # rows of inputs, each with an age

    def at(self, plots: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """The inputs of these plots at each age: ages by plots by inputs."""
        moved = np.tile(plots, (len(ages), 1, 1))
        moved[:, :, 0] = ages[:, None]
        for i in self.growing:
            known = self.reference[np.isfinite(self.reference[:, i])]
            if len(known) > 1 and np.ptp(known[:, 0]):
                moved[:, :, i] = self._follow(self.inputs[i], known[:, 0], known[:, i], plots[:, [0, i]], ages)
        return moved

    @staticmethod
    def _follow(each: Input, age: np.ndarray, value: np.ndarray, plots: np.ndarray, to: np.ndarray) -> np.ndarray:
        own_age, own = plots.T
        if each.kind == "class":  # such as the age group: that of the plot nearest in age
            return value[np.abs(age - to[:, None]).argmin(axis=1)][:, None]
        if value.min() < 0 or not value.any():
            slope = np.polyfit(np.log(age), value, 1)[0]
            return own + slope * np.log(to[:, None] / own_age)
        positive = value > 0
        power = np.polyfit(np.log(age[positive]), np.log(value[positive]), 1)[0] if np.ptp(age[positive]) else 0.0
        if power <= 0 or each.role == "stems":  # Stems thin out, and do not start from zero.
            return own * (to[:, None] / own_age) ** power
        guide = Guide.rough(age, value)
        return own * guide.at(to)[:, None] / guide.at(own_age)
