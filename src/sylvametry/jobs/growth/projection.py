"""The delivered projection: for each target, a weighted mean of projectors, with its interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...saved import Saved, require
from .curves import Curves, clock
from .spread import Spread
from .starts import Projector, Starts

SLACK = 1e-6  # years, by which rounding may put an age or a horizon beyond those that were seen


class Paths(NamedTuple):
    """Starts by times by targets."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def kept_sound(found: np.ndarray, curves: Curves, starts: Starts, times: np.ndarray) -> np.ndarray:
    """A projector's paths: at the measurement where no time has passed, never below zero, and rising if they must."""
    measured = starts.state[:, None]
    floors = [np.where(each.is_rising, starts.state[:, j], each.origin) for j, each in enumerate(curves.curves)]
    bounded = np.maximum(found, np.column_stack(floors)[:, None])
    return np.where((times == starts.time[:, None])[..., None], measured, bounded)


def sizes_and_spans(curves: Curves, starts: Starts, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What an interval is scaled by. The size is by the curves alone, and at least the measured one."""
    sizes = np.abs(np.maximum(curves.paths(starts, times), starts.state[:, None]))
    return sizes, clock(times, curves.is_aged) - clock(starts.time, curves.is_aged)[:, None]


@dataclass(frozen=True, kw_only=True)
class Projection(Saved, tag="Projection"):
    curves: Curves  # which also stand in where a projector cannot say
    projectors: list[Projector]
    weights: np.ndarray  # projectors by targets
    spreads: list[Spread]  # one for each target
    times: np.ndarray  # the first and the last that were seen
    horizon: float  # years: the longest that was seen

    def __post_init__(self) -> None:
        require(self.weights.shape == (len(self.projectors), len(self.spreads)))

    @property
    def is_aged(self) -> bool:
        return self.curves.is_aged

    def values(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        """Starts by times by targets. No time may be before its start."""
        targets = len(self.spreads)
        total = np.zeros((*times.shape, targets))
        for projector, weights in zip(self.projectors, self.weights, strict=True):
            found = projector.paths(starts, times)
            if np.isnan(found).any():
                found = np.where(np.isnan(found), self.curves.paths(starts, times), found)
            total += weights * kept_sound(found, self.curves, starts, times)[..., :targets]
        measured = starts.state[:, None, :targets]
        total = np.where(np.isnan(measured), np.nan, total)
        return np.where((times == starts.time[:, None])[..., None], measured, total)

    def with_bounds(self, values: np.ndarray, starts: Starts, times: np.ndarray) -> Paths:
        sizes, spans = sizes_and_spans(self.curves, starts, times)
        scales = np.stack([each.scale(sizes[..., j], spans) for j, each in enumerate(self.spreads)], axis=-1)
        low, high = np.array([(each.low, each.high) for each in self.spreads]).T
        floors = [each.origin for each in self.curves.curves[: len(self.spreads)]]
        return Paths(values, np.maximum(values + low * scales, floors), values + high * scales)

    def paths(self, starts: Starts, times: np.ndarray) -> Paths:
        return self.with_bounds(self.values(starts, times), starts, times)

    def is_beyond(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        """Whether each projection leaves the ages, or the horizons, that were seen."""
        begun = starts.time[:, None]
        of_age = (times > self.times[1] + SLACK) | (begun < self.times[0] - SLACK) if self.is_aged else False
        return (times > begun) & (of_age | (times - begun > self.horizon + SLACK))
