"""Learn the shape of height growth from plots or stems that were measured more than once."""

from dataclasses import dataclass, replace

import numpy as np

from ...learners.forms import NotEstimable
from ...learners.nonlinear import least_squares
from ...text import say
from ..common.guides import Guide
from .curves import GADA, Envelope, Family, Gada, log_guide

FEWEST_PLOTS, FEWEST_PAIRS, MOST_PAIRS, LONGEST_SPAN = 5, 8, 10_000, 20
PIECES = 5
BACKWARD = 0.5  # An index is often wanted at an age before the one measured, so errors that way count too.
# The pull toward the guide's shape, in standard errors of one pair. Simulated plots, from anamorphic to strongly
# polymorphic, gave the truest indices near this value.
PENALTY = 1.5
USUAL_POWER = 0.7


@dataclass
class Pairs:
    """Every earlier and later measurement of the same plot, as positions in `age` and `height`."""

    age: np.ndarray
    height: np.ndarray
    first: np.ndarray
    second: np.ndarray

    @classmethod
    def find(cls, plot: np.ndarray, age: np.ndarray, height: np.ndarray, year: np.ndarray) -> "Pairs | None":
        """None unless enough plots recur, and grow as remeasured ones do. `year` may be NaN."""
        order = np.lexsort((age, plot))
        first = np.concatenate([order[:-span] for span in range(1, LONGEST_SPAN)])
        second = np.concatenate([order[span:] for span in range(1, LONGEST_SPAN)])
        gap = age[second] - age[first]
        # Where the years are known, a stand that was felled or redrawn between visits is not the same stand.
        same = (
            (plot[first] == plot[second])
            & (plot[first] >= 0)
            & (gap > 0)
            & ~(np.abs(year[second] - year[first] - gap) > np.minimum(2.5, 0.5 + 0.5 * gap))
        )
        first, second = first[same], second[same]
        if (
            len(first) < FEWEST_PAIRS
            or len(np.unique(plot[first])) < FEWEST_PLOTS
            or np.mean(height[second] >= height[first]) < 0.75
        ):
            return None
        step = len(first) // MOST_PAIRS + 1
        return cls(age, height, first[::step], second[::step])

    def only(self, rows: np.ndarray) -> "Pairs":
        kept = rows[self.first] & rows[self.second]
        return replace(self, first=self.first[kept], second=self.second[kept])

    def ends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Earlier height, earlier age, later age, later height."""
        return self.height[self.first], self.age[self.first], self.age[self.second], self.height[self.second]


def fit_family(name: str, pairs: Pairs) -> Family:
    h0, t0, t1, h1 = pairs.ends()
    if len(h0) < 4:
        raise NotEstimable(say("needs more remeasured plots"))
    rows = np.union1d(pairs.first, pairs.second)
    age, height = pairs.age[rows], pairs.height[rows]
    guide = Guide.rough(age, height)
    if name in GADA:
        return _fit_gada(name, guide, pairs)
    u = log_guide(guide, age)
    knots = np.unique(np.quantile(u, np.linspace(0, 1, PIECES + 1)[1:-1]))
    start = Envelope(
        guide,
        knots,
        float(max(2.5 * np.std(np.log(height) - u), 0.05)),
        np.zeros((2, len(knots) + 1)),
        USUAL_POWER,
    )
    before, after = start.pieces(t0), start.pieces(t1)
    pull = PENALTY * np.std(start.carry(h0, before, after) - h1) + 1e-6

    def family(p: np.ndarray) -> Envelope:
        return replace(start, log_pace=(p[:-1] - 1).reshape(2, -1), power=float(np.clip(p[-1], 0.05, 3)))

    def errors(p: np.ndarray) -> np.ndarray:
        curves = family(p)
        misses = curves.carry(h0, before, after) - h1, BACKWARD * (curves.carry(h1, after, before) - h0)
        roughness = curves.log_pace.ravel(), 3 * np.diff(curves.log_pace).ravel(), [p[-1] - USUAL_POWER]
        return np.concatenate([*misses, pull * np.concatenate(roughness)])

    return family(least_squares(errors, np.append(np.ones(start.log_pace.size), USUAL_POWER)))


def _fit_gada(name: str, guide: Guide, pairs: Pairs) -> Gada:
    """Least squares on the forward pairs, from the best of a few starts that the guide curve suggests."""
    h0, t0, t1, h1 = pairs.ends()
    usual = guide.usual_age
    top = float(guide.at(np.array([3 * usual]))[0])
    if name == "gada-richards":
        starts = [[rate / usual, b2, (1.3 - b2) * np.log(top + 2)] for rate in (0.5, 1.5) for b2 in (-1, 0.8)]
    else:
        starts = [[share * top, (1 - share) * top * usual**1.4, 1.4] for share in (0.2, 0.8)]
    fits = [Gada(name, least_squares(lambda p: GADA[name](h0, t0, t1, *p) - h1, np.array(start))) for start in starts]
    return min(fits, key=lambda fit: np.nan_to_num(np.sum((fit.project(h0, t0, t1) - h1) ** 2), nan=np.inf))
