"""Learn the shape of height growth from plots or stems that were measured more than once."""

from dataclasses import dataclass, replace

import numpy as np

from ...learners.forms import NotEstimable
from ...learners.nonlinear import least_squares
from ...mensuration.remeasurements import VisitPairs, pair_visits
from ...text import say
from ..common.gada import GADA, GADA_PARAMETERS, fit_gada
from ..common.guides import Guide
from .curves import Envelope, Family, Gada, log_guide

FEWEST_PLOTS = 5  # one for each of the usual folds
FEWEST_PAIRS = 8  # twice what a GADA form needs
LEAST_GROWING = 0.75  # of the pairs. Of rows that only share a number, about half would seem to grow.
# The pairs grow with the square of the visits, so these bound the work.
MOST_APART = 19  # visits
MOST_PAIRS = 10_000

PIECES = 5  # of the guide curve, in each of which the envelope has its own pace
HALF_GAP = 2.5  # standard deviations of log height about the guide, so that the envelope holds nearly every plot
LEAST_HALF_GAP = 0.05  # in log height, so that its two curves differ though all plots be alike
BACKWARD = 0.5  # An index is often wanted at an age before the one measured, so errors that way count too.
# The pull toward the guide's shape, in standard errors of one pair. Simulated plots, from anamorphic to strongly
# polymorphic, gave the truest indices near this value.
PENALTY = 1.5
LEAST_PULL = 1e-6  # so that the shape is determined even where the guide fits exactly
SMOOTHING = 3  # A change of pace between pieces is penalised so many times as much as the pace itself.
USUAL_POWER = 0.7  # between 0, which mixes the two curves' log heights, and 1, which mixes their heights
POWER_LIMITS = (0.05, 3)


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """Earlier and later heights of the same plots."""

    age: np.ndarray  # of every row
    height: np.ndarray
    visits: VisitPairs

    @classmethod
    def find(cls, plot: np.ndarray, age: np.ndarray, height: np.ndarray, year: np.ndarray) -> "Pairs | None":
        """None unless enough plots recur, and grow as remeasured ones do. `plot` may be −1, and `year` NaN."""
        visits = pair_visits(np.where(plot >= 0, plot, np.nan), age, year, most_apart=MOST_APART)
        if len(visits) < FEWEST_PAIRS or len(np.unique(plot[visits.earlier])) < FEWEST_PLOTS:
            return None
        if np.mean(height[visits.later] >= height[visits.earlier]) < LEAST_GROWING:
            return None
        return cls(age=age, height=height, visits=visits[:: len(visits) // MOST_PAIRS + 1])

    def within(self, rows: np.ndarray) -> "Pairs":
        return replace(self, visits=self.visits.within(rows))

    @property
    def rows(self) -> np.ndarray:
        """Those that are in any pair."""
        return np.union1d(self.visits.earlier, self.visits.later)

    @property
    def earlier_height(self) -> np.ndarray:
        return self.height[self.visits.earlier]

    @property
    def later_height(self) -> np.ndarray:
        return self.height[self.visits.later]

    def forward(self, family: Family) -> np.ndarray:
        """Each pair's later height, as projected from its earlier one."""
        return family.project(self.earlier_height, self.age[self.visits.earlier], self.age[self.visits.later])


def fit_family(name: str, pairs: Pairs) -> Family:
    """A GADA form by its name, or else the envelope."""
    if len(pairs.visits) <= len(GADA_PARAMETERS):
        raise NotEstimable(say("needs more remeasured plots"))
    rows = pairs.rows
    guide = Guide.rough(pairs.age[rows], pairs.height[rows])
    if name not in GADA:
        return _fit_envelope(guide, pairs)
    ages = (pairs.age[pairs.visits.earlier], pairs.age[pairs.visits.later])
    return Gada(name, fit_gada(name, guide, pairs.earlier_height, *ages, pairs.later_height))


def _anamorphic_envelope(guide: Guide, pairs: Pairs) -> Envelope:
    """Two multiples of the guide, between which the plots lie."""
    rows = pairs.rows
    usual = log_guide(guide, pairs.age[rows])
    knots = np.unique(np.quantile(usual, np.linspace(0, 1, PIECES + 1)[1:-1]))
    return Envelope(
        guide=guide,
        knots=knots,
        half_gap=float(max(HALF_GAP * np.std(np.log(pairs.height[rows]) - usual), LEAST_HALF_GAP)),
        log_pace=np.zeros((2, len(knots) + 1)),
        power=USUAL_POWER,
    )


def _fit_envelope(guide: Guide, pairs: Pairs) -> Envelope:
    """Penalised least squares on the pairs, forward and backward."""
    start = _anamorphic_envelope(guide, pairs)
    earlier = pairs.earlier_height
    later = pairs.later_height
    before = start.pieces(pairs.age[pairs.visits.earlier])
    after = start.pieces(pairs.age[pairs.visits.later])
    pull = PENALTY * np.std(start.carry(earlier, before, after) - later) + LEAST_PULL

    def envelope(parameters: np.ndarray) -> Envelope:
        """The paces are kept near 1 and not 0, as MINPACK sizes its steps by the parameters."""
        *paces, power = parameters
        return replace(start, log_pace=np.reshape(paces, (2, -1)) - 1, power=float(np.clip(power, *POWER_LIMITS)))

    def errors(parameters: np.ndarray) -> np.ndarray:
        *_, power = parameters
        curves = envelope(parameters)
        forward = curves.carry(earlier, before, after) - later
        backward = curves.carry(later, after, before) - earlier
        bends = SMOOTHING * np.diff(curves.log_pace)
        departures = np.hstack([curves.log_pace.ravel(), bends.ravel(), power - USUAL_POWER])
        return np.concatenate([forward, BACKWARD * backward, pull * departures])

    return envelope(least_squares(errors, np.append(np.ones(start.log_pace.size), USUAL_POWER)))
