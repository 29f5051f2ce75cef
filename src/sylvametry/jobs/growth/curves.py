"""One family of curves for each quantity: a power of it follows one path for all plots, each at its own level.

With the power 1 every plot gains the same amount, and with 0 (the logarithm) the same share. Like any algebraic
difference form (Bailey and Clutter 1974), two steps along it agree with one.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...learners.forms import NotEstimable
from ...saved import Saved, require
from ...text import say
from .starts import Pairs, Projector, Starts

POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
NODES = 64  # at which the path is kept
PAIRS_PER_TERM = 15  # of the polynomial in the clock that gives the path's slope,
MOST_TERMS = 3  # up to so many
ROUNDS = 4  # of Gauss-Newton
MOST_PAIRS = 10_000  # More do not move so few terms.
FEWEST_PAIRS = 3
TINY = 1e-6  # of the usual value, in place of zero under a logarithm
SIGNED_ROOM = 10  # times its range, that a quantity with values below zero may fall further


def clock(time: np.ndarray, is_aged: bool) -> np.ndarray:
    """A year counts for less in an old stand than in a young one."""
    return np.log(time) if is_aged else time


@dataclass(frozen=True, kw_only=True)
class Curve(Saved, tag="GrowthCurve"):
    power: float
    origin: float  # 0, unless the quantity can be negative
    usual: float  # its mean above that
    is_rising: bool  # whether it never falls, as a height does not
    is_aged: bool
    nodes: np.ndarray  # of the clock, over the ages that were measured
    levels: np.ndarray  # of the path there

    def __post_init__(self) -> None:
        require(len(self.nodes) == len(self.levels) > 1 and self.usual > 0)

    def level(self, values: np.ndarray) -> np.ndarray:
        """Box and Cox's (1964) transformation."""
        relative = np.maximum((values - self.origin) / self.usual, 0)
        return (relative**self.power - 1) / self.power if self.power else np.log(np.maximum(relative, TINY))

    def value(self, levels: np.ndarray) -> np.ndarray:
        relative = np.maximum(self.power * levels + 1, 0) ** (1 / self.power) if self.power else np.exp(levels)
        return self.origin + self.usual * relative

    def slope(self, values: np.ndarray) -> np.ndarray:
        """How far the value moves with its level."""
        return self.usual * np.maximum((values - self.origin) / self.usual, TINY) ** (1 - self.power)

    def path(self, clocks: np.ndarray) -> np.ndarray:
        """Beyond the oldest age it is linear in 1 / age, as Schumacher's (1939) curve is, and so levels off."""
        first, last = np.diff(self.levels)[[0, -1]] / np.diff(self.nodes)[[0, -1]]
        before = np.minimum(clocks - self.nodes[0], 0)
        after = np.maximum(clocks - self.nodes[-1], 0)
        return (
            np.interp(clocks, self.nodes, self.levels)
            + first * before
            + last * (-np.expm1(-after) if self.is_aged else after)
        )

    def carry(self, values: np.ndarray, time: np.ndarray, to: np.ndarray) -> np.ndarray:
        return self.value(
            self.level(values) + self.path(clock(to, self.is_aged)) - self.path(clock(time, self.is_aged))
        )


def fit_curve(pairs: Pairs, column: int, is_aged: bool, is_rising: bool) -> Curve:
    """By least squares on the later values, with the power that fits them best."""
    own = pairs[pairs.have_both(column)].at_most(MOST_PAIRS)
    if len(own) < FEWEST_PAIRS:
        raise NotEstimable(say("needs more remeasured plots"))
    before = own.earlier.state[:, column]
    after = own.later.state[:, column]
    values = np.append(before, after)
    origin = min(values.min() - SIGNED_ROOM * np.ptp(values), -1) if values.min() < 0 else 0.0
    start, end = (clock(visits.time, is_aged) for visits in (own.earlier, own.later))
    nodes = np.linspace(start.min(), end.max(), NODES)
    terms = int(np.clip(own.is_consecutive.sum() // PAIRS_PER_TERM + 1, 1, MOST_TERMS)) if is_aged else 1

    def basis(clocks: np.ndarray) -> np.ndarray:
        return ((clocks - nodes.mean()) / np.ptp(nodes))[:, None] ** np.arange(1, terms + 1)

    def fitted(power: float) -> Curve:
        flat = Curve(
            power=power,
            origin=float(origin),
            usual=float(values.mean() - origin) or 1.0,
            is_rising=is_rising,
            is_aged=is_aged,
            nodes=nodes,
            levels=np.zeros(NODES),
        )
        levels = basis(nodes) @ _coefficients(flat, basis(end) - basis(start), before, after)
        if is_rising:
            levels = np.append(0, np.cumsum(np.maximum(np.diff(levels), 0)))
        return replace(flat, levels=levels)

    def misfit(curve: Curve) -> float:
        return float(np.sum((curve.carry(before, own.earlier.time, own.later.time) - after) ** 2))

    if origin:  # A quantity that can be negative gains amounts, and not shares.
        return fitted(1.0)
    powers = POWERS if values.min() > 0 else POWERS[1:]  # Zero has no logarithm.
    return min(map(fitted, reversed(powers)), key=misfit)


def _coefficients(curve: Curve, design: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    start = curve.level(before)
    slope = curve.slope(after)
    coefficients = np.linalg.lstsq(design * slope[:, None], (curve.level(after) - start) * slope, rcond=None)[0]
    for _ in range(ROUNDS):
        predicted = curve.value(start + design @ coefficients)
        coefficients += np.linalg.lstsq(design * curve.slope(predicted)[:, None], after - predicted, rcond=None)[0]
    return coefficients


@dataclass(frozen=True)
class Curves(Projector, tag="GrowthCurves"):
    curves: list[Curve]

    @property
    def is_aged(self) -> bool:
        return self.curves[0].is_aged

    def paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        return np.stack(
            [each.carry(starts.state[:, [j]], starts.time[:, None], times) for j, each in enumerate(self.curves)],
            axis=-1,
        )

    def levels(self, state: np.ndarray) -> np.ndarray:
        return np.stack([each.level(state[..., j]) for j, each in enumerate(self.curves)], axis=-1)

    def values(self, levels: np.ndarray) -> np.ndarray:
        return np.stack([each.value(levels[..., j]) for j, each in enumerate(self.curves)], axis=-1)

    def along(self, clocks: np.ndarray) -> np.ndarray:
        """Every quantity's path."""
        return np.stack([each.path(clocks) for each in self.curves], axis=-1)
