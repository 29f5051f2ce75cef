"""The curves, with a learned correction to each quantity's rate that depends on the whole stand as it then is.

All quantities are carried forward together in short steps, so a projection depends on nothing but where it starts.
"""

from dataclasses import dataclass

import numpy as np

from ...learners.coding import NUMBER
from ...learners.forms import Form, NotEstimable, in_chunks
from ...learners.members import MEMBERS
from ...learners.sample import Sample
from ...saved import require
from ...text import say
from .curves import Curves, clock
from .standing import Standing
from .starts import Pairs, Projector, Starts

STEPS_PER_INTERVAL = 3  # in the usual time between visits
MOST_STEPS = 60  # in the longest horizon that was seen
FASTEST_PACE = 2.0  # times the curve's own, that a stand keeps beyond the ages and the horizons that were seen
NEARLY_LEVEL = 1e-12  # in place of a curve's change of zero
MOST_PAIRS = 20_000  # that are learned from
MOST_KERNEL_PAIRS = 600  # A kernel's every step costs a distance to each of them.
ROWS_AT_ONCE = 4096


@dataclass(frozen=True, kw_only=True)
class Dynamics(Projector, tag="Dynamics"):
    curves: Curves
    standing: Standing
    rates: list[Form]  # added to that of each quantity's level, from the standing's features and the site
    step: float  # of the clock
    horizon: float  # years: the longest that was seen

    def __post_init__(self) -> None:
        require(len(self.rates) == len(self.curves.curves) and self.step > 0 and self.horizon > 0)

    def paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        return in_chunks(lambda rows: self._paths(starts[rows], times[rows]), np.arange(len(starts)), ROWS_AT_ONCE)

    def _paths(self, starts: Starts, times: np.ndarray) -> np.ndarray:
        """A time between two steps lies on the line between them.

        Beyond the ages or the horizons that were seen, a stand follows the curves at the pace that it then has.
        """
        is_aged = self.curves.is_aged
        begun = clock(starts.time, is_aged)
        ends = clock(times, is_aged)
        last = np.minimum(ends.max(axis=1), clock(starts.time + self.horizon, is_aged))
        if is_aged:
            last = np.minimum(last, self.standing.ages[1])
        steps = np.maximum(np.ceil((last - begun) / self.step), 0).astype(int)
        levels = np.empty((len(starts), steps.max(initial=0) + 2, len(self.rates)))
        levels[:] = self.curves.levels(self.standing.completed(starts.state, begun))[:, None]
        goes_beyond = ends.max(axis=1) > begun + steps * self.step
        for number in range(steps.max(initial=0) + 1):
            rows = np.flatnonzero(steps + goes_beyond > number)  # One more step gives the pace.
            if len(rows):
                now = begun[rows] + number * self.step
                levels[rows, number + 1] = self._stepped(levels[rows, number], now, starts.site[rows])
        stepped = np.clip((ends - begun[:, None]) / self.step, 0, steps[:, None])
        below = stepped.astype(int)
        rows = np.arange(len(starts))[:, None]
        share = (stepped - below)[..., None]
        found = (1 - share) * levels[rows, below] + share * levels[rows, below + 1]
        left_at = begun + steps * self.step
        pace = self._pace(levels[rows[:, 0], steps + 1] - levels[rows[:, 0], steps], left_at)
        rest = self.curves.along(ends) - self.curves.along(begun[:, None] + stepped * self.step)
        return self.curves.values(found + pace[:, None] * rest)

    def _pace(self, change: np.ndarray, now: np.ndarray) -> np.ndarray:
        """A step's change in each level, as a multiple of the curve's."""
        usual = self.curves.along(now + self.step) - self.curves.along(now)
        return np.clip(change / np.where(usual == 0, NEARLY_LEVEL, usual), 0, FASTEST_PACE)

    def _stepped(self, levels: np.ndarray, now: np.ndarray, site: np.ndarray) -> np.ndarray:
        """By the midpoint rule."""
        middle = now + self.step / 2
        before = self.curves.along(now)
        halfway = levels + self.curves.along(middle) - before + self.step / 2 * self._rates(levels, now, site)
        change = self.curves.along(now + self.step) - before + self.step * self._rates(halfway, middle, site)
        is_rising = [each.is_rising for each in self.curves.curves]
        return levels + np.where(is_rising, np.maximum(change, 0), change)

    def _rates(self, levels: np.ndarray, clocks: np.ndarray, site: np.ndarray) -> np.ndarray:
        X = np.hstack([self.standing.features(self.curves.values(levels), clocks), site])
        return np.column_stack([rate.predict(X) for rate in self.rates])


@dataclass(frozen=True, kw_only=True)
class Learning:
    """What the corrections of one fold share."""

    curves: Curves
    standing: Standing
    samples: list[Sample]  # one for each quantity
    step: float
    horizon: float

    @classmethod
    def of(cls, pairs: Pairs, curves: Curves, site_kinds: list[int], seed: int) -> "Learning":
        """A rate is observed over a whole interval, so it is learned as that of the stand halfway through.

        That stand is projected, by a first regression. The mean of the two visits would let the later one's error in.
        """
        own = pairs.consecutive.at_most(MOST_PAIRS)
        standing = Standing.fit(own, curves)
        start, end = (clock(visits.time, curves.is_aged) for visits in (own.earlier, own.later))
        span = end - start
        middle = start + span / 2
        levels = curves.levels(standing.completed(own.earlier.state, start))
        gain = curves.along(end) - curves.along(start)
        rates = (curves.levels(own.later.state) - curves.levels(own.earlier.state) - gain) / span[:, None]
        expected = curves.values(levels + gain)
        kinds = [NUMBER] * standing.width + site_kinds

        def features(halfway: np.ndarray) -> np.ndarray:
            return np.hstack([standing.features(curves.values(halfway), middle), own.earlier.site])

        def samples(X: np.ndarray) -> list[Sample]:
            """A pair counts by how far its rate moves the later value."""
            found = []
            for rate, curve, later in zip(rates.T, curves.curves, expected.T, strict=True):
                rows = np.isfinite(rate)
                if rows.sum() < 2:
                    raise NotEstimable(say("needs more remeasured plots"))
                weight = span[rows] * curve.slope(later[rows])
                found.append(Sample.prepare(X[rows], rate[rows], weight, own.groups[rows], kinds, seed))
            return found

        halfway = levels + curves.along(middle) - curves.along(start)
        first = features(halfway)
        first_rates = np.column_stack([MEMBERS["regression"](each).predict(first) for each in samples(first)])
        halfway += first_rates * span[:, None] / 2
        longest = clock(pairs.later.time, curves.is_aged) - clock(pairs.earlier.time, curves.is_aged)
        return cls(
            curves=curves,
            standing=standing,
            samples=samples(features(halfway)),
            step=float(max(np.median(span) / STEPS_PER_INTERVAL, longest.max() / MOST_STEPS)),
            horizon=float(pairs.years.max()),
        )

    def fit(self, name: str) -> Dynamics:
        if name == "rbf" and len(self.samples[0].y) > MOST_KERNEL_PAIRS:
            raise NotEstimable(say("is too slow for over {count} pairs of visits", count=MOST_KERNEL_PAIRS))
        return Dynamics(
            curves=self.curves,
            standing=self.standing,
            rates=[MEMBERS[name](each) for each in self.samples],
            step=self.step,
            horizon=self.horizon,
        )
