"""How a stand differs from the usual one of its age: in its size, and in its proportions.

Volume, basal area and height rise together so closely that a learner sees little but size in them. It is their
proportions that tell an overstocked stand, or a height that was measured too high, so the state is whitened.
"""

from dataclasses import dataclass

import numpy as np

from ...saved import Saved, require
from .curves import Curves, clock
from .starts import Pairs

SMALLEST = 1e-3  # of a quantity's usual value. Less, or none, counts as this.
LEAST_VARIANCE = 2e-3  # of a proportion, among standardised quantities; what varies less is rounding
PAIRS_PER_TERM = 10  # of the polynomial in the clock that gives the usual stand, beyond a line's two,
MOST_TERMS = 3  # up to a quadratic's
RANGE = (0.002, 0.998)  # the quantiles that a standing is held between


@dataclass(frozen=True, kw_only=True)
class Standing(Saved, tag="Standing"):
    origins: np.ndarray
    floors: np.ndarray
    ages: np.ndarray  # the clock's first and last reading; both 0 where time is the calendar's
    usual: np.ndarray  # coefficients of each logarithm's polynomial in the clock
    covariance: np.ndarray  # of the departures from that
    whitening: np.ndarray
    limits: np.ndarray  # the lower ones, and the upper

    def __post_init__(self) -> None:
        require(self.covariance.shape == self.whitening.shape == (len(self.origins),) * 2)

    @classmethod
    def fit(cls, pairs: Pairs, curves: Curves) -> "Standing":
        state = np.concatenate([pairs.earlier.state, pairs.later.state])
        clocks = clock(np.append(pairs.earlier.time, pairs.later.time), curves.is_aged)
        origins = np.array([each.origin for each in curves.curves])
        floors = SMALLEST * np.array([each.usual for each in curves.curves])
        ages = np.array([clocks.min(), clocks.max()]) * curves.is_aged
        logs = np.log(np.maximum(state - origins, floors))
        terms = min(len(pairs) // PAIRS_PER_TERM + 2, MOST_TERMS) if curves.is_aged else 1
        design = _maturity(clocks, ages)[:, None] ** np.arange(terms)
        known = np.isfinite(logs)
        usual = np.column_stack(
            [np.linalg.lstsq(design[has], x[has], rcond=None)[0] for x, has in zip(logs.T, known.T, strict=True)]
        )
        departures = np.nan_to_num(logs - design @ usual)
        deviations = np.sqrt((departures**2).sum(axis=0) / known.sum(axis=0)) + SMALLEST
        standard = departures / deviations / np.sqrt(known.sum(axis=0))
        variances, axes = np.linalg.eigh(standard.T @ standard)
        variances = np.maximum(variances, 0) + LEAST_VARIANCE
        whitening = (axes / np.sqrt(variances)) @ axes.T / deviations[:, None]
        complete = known.all(axis=1) if known.all(axis=1).any() else slice(None)
        return cls(
            origins=origins,
            floors=floors,
            ages=ages,
            usual=usual,
            covariance=(axes * variances) @ axes.T * np.outer(deviations, deviations),
            whitening=whitening,
            limits=np.quantile(departures[complete] @ whitening, RANGE, axis=0),
        )

    @property
    def width(self) -> int:
        """Of the features."""
        return 2 * len(self.origins) + 1 if np.ptp(self.ages) else len(self.origins)

    def _usual_logs(self, clocks: np.ndarray) -> np.ndarray:
        return _maturity(clocks, self.ages)[:, None] ** np.arange(len(self.usual)) @ self.usual

    def _departures(self, state: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(state - self.origins, self.floors)) - self._usual_logs(clocks)

    def completed(self, state: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """With each blank as the others make likeliest."""
        is_blank = np.isnan(state)
        if not is_blank.any():
            return state
        departures = self._departures(state, clocks)
        patterns, pattern_of = np.unique(is_blank, axis=0, return_inverse=True)
        for number, blank in enumerate(patterns):
            rows = np.flatnonzero(pattern_of == number)
            slopes = np.linalg.solve(self.covariance[np.ix_(~blank, ~blank)], self.covariance[np.ix_(~blank, blank)])
            departures[np.ix_(rows, blank)] = departures[np.ix_(rows, ~blank)] @ slopes
        return np.where(is_blank, self.origins + np.exp(departures + self._usual_logs(clocks)), state)

    def features(self, state: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """The standing; and, by age, the maturity and the two multiplied, since youth is less settled."""
        standing = (self._departures(state, clocks) @ self.whitening).clip(*self.limits)
        if not np.ptp(self.ages):
            return standing
        maturity = _maturity(clocks, self.ages)[:, None]
        return np.hstack([standing, standing * maturity, maturity])


def _maturity(clocks: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """From −1 at the youngest age to 1 at the oldest."""
    return (2 * (clocks.clip(*ages) - ages.mean()) / np.ptp(ages)) if np.ptp(ages) else np.zeros(len(clocks))
