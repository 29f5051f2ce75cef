"""The customary projectors: plain increments, and the GADA forms."""

from dataclasses import dataclass

import numpy as np

from ...learners.forms import NotEstimable
from ...saved import require
from ...text import say
from ..common.gada import GADA, GADA_PARAMETERS, fit_gada
from ..common.guides import Guide
from .starts import Pairs, Projector, Starts

MOST_GADA_PAIRS = 2000  # More do not move a curve of three parameters.


@dataclass(frozen=True, kw_only=True)
class Increments(Projector, tag="Increments"):
    """Each quantity gains a steady amount a year, which may be a linear function of the first visit."""

    is_aged: bool
    means: np.ndarray  # of the state and any age, which stand in for blanks
    intercepts: np.ndarray
    slopes: np.ndarray

    def __post_init__(self) -> None:
        require(self.slopes.shape == (len(self.means), len(self.intercepts)))

    @classmethod
    def mean(cls, pairs: Pairs, is_aged: bool) -> "Increments":
        """All the gain, over all the years."""
        gain = pairs.later.state - pairs.earlier.state
        known = _known(pairs.earlier, is_aged)
        return cls(
            is_aged=is_aged,
            means=np.nanmean(known, axis=0),
            intercepts=np.nansum(gain, axis=0) / (pairs.years @ np.isfinite(gain)),
            slopes=np.zeros((known.shape[1], gain.shape[1])),
        )

    @classmethod
    def linear(cls, pairs: Pairs, is_aged: bool) -> "Increments":
        """By least squares on the gains."""
        known = _known(pairs.earlier, is_aged)
        means = np.nanmean(known, axis=0)
        design = np.column_stack([np.ones(len(pairs)), np.nan_to_num(known - means)]) * pairs.years[:, None]
        gains = (pairs.later.state - pairs.earlier.state).T
        if np.isfinite(gains).sum(axis=1).min() <= design.shape[1]:
            raise NotEstimable(say("needs more remeasured plots"))
        fits = [np.linalg.lstsq(design[np.isfinite(gain)], gain[np.isfinite(gain)], rcond=None)[0] for gain in gains]
        return cls(is_aged=is_aged, means=means, intercepts=np.array(fits)[:, 0], slopes=np.array(fits)[:, 1:].T)

    def paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        rates = self.intercepts + np.nan_to_num(_known(starts, self.is_aged) - self.means) @ self.slopes
        return starts.state[:, None] + rates[:, None] * (times - starts.time[:, None])[..., None]


def _known(starts: Starts, is_aged: bool) -> np.ndarray:
    return np.column_stack([starts.state, starts.time]) if is_aged else starts.state


@dataclass(frozen=True, kw_only=True)
class GadaCurves(Projector, tag="GadaCurves"):
    equation: str
    parameters: np.ndarray  # a row for each quantity; NaN for one that the form was not fitted to

    def __post_init__(self) -> None:
        require(self.equation in GADA and self.parameters.shape[1:] == (len(GADA_PARAMETERS),))

    @classmethod
    def fit(cls, equation: str, pairs: Pairs, targets: int) -> "GadaCurves":
        """To those of the targets that grow."""
        parameters = np.full((pairs.earlier.state.shape[1], len(GADA_PARAMETERS)), np.nan)
        for column in range(targets):
            is_positive = (pairs.earlier.state[:, column] > 0) & (pairs.later.state[:, column] > 0)
            own = pairs[is_positive].at_most(MOST_GADA_PAIRS)
            before = own.earlier.state[:, column]
            after = own.later.state[:, column]
            if len(own) > len(GADA_PARAMETERS) and after.sum() > before.sum():
                guide = Guide.rough(np.append(own.earlier.time, own.later.time), np.append(before, after))
                parameters[column] = fit_gada(equation, guide, before, own.earlier.time, own.later.time, after)
        return cls(equation=equation, parameters=parameters)

    def paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            function = GADA[self.equation].function
            found = function(starts.state[:, None], starts.time[:, None, None], times[..., None], *self.parameters.T)
        return np.where(np.isfinite(found), found, np.nan)
