"""Height-age curves that are positive, smooth and rising on every site and at every age."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...export.forms import NotCompact
from ...learners.forms import Blend, Form
from ...saved import Saved, require
from ..common.gada import GADA, GADA_PARAMETERS
from ..common.guides import AGE, Guide

PROBES = (0.01, 0.08, 0.25, 0.5, 0.75, 0.92, 0.99)  # quantiles of age at which a free model is consulted
LEAST_RISE = 1e-6  # of the guide's log height. Two ages between which it rises less are one knot.
LEAST_PACE = 0.15  # No stretch of a site's curve rises more slowly than this share of the guide's pace.
LOWEST = 0.05  # of the guide's height. A free model's height is lifted to it, so that it has a logarithm.
BEND_WIDTH = 0.25  # of the usual gap between knots: the stretch over which one piece gives way to the next
ROWS_MATCHED = 600  # enough for a mean at each age
MATCHING_STEPS = 3  # enough for the shifts to settle
STEP_LIMITS = (-0.5, 1)  # One step may at most halve or double a height.
TINY = 1e-300  # stands for zero in a logarithm or a divisor
Heights = Callable[[np.ndarray], np.ndarray]  # from one age per row to one height per row


def ramps(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Split values into rising, smooth pieces: one below the knots, one between each two, and one above."""
    width = BEND_WIDTH * (np.median(np.diff(knots)) if len(knots) > 1 else 1.0)
    softplus = [width * np.logaddexp(0, (values - knot) / width) for knot in knots]
    beyond = np.array([values, *softplus, np.zeros_like(values)])
    return beyond[:-1] - beyond[1:]


def log_guide(guide: Guide, age: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(guide.at(age), TINY))


def guide_height(guide: Guide, age: float) -> float:
    return float(guide.at(np.array([age]))[0])


def site_factors(X: np.ndarray) -> np.ndarray:
    return np.delete(X, AGE, axis=1)


def with_age(age: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return np.insert(factors, AGE, age, axis=1)


@dataclass
class AgeCurves(Form, tag="AgeCurves"):
    """For each site, the smooth rising curve that follows a free model's heights at a few ages.

    Beyond those ages it keeps the pace of the guide curve.
    """

    free: Form
    guide: Guide
    ages: np.ndarray
    shifts: np.ndarray | None = None  # in log height, at each of the ages

    @classmethod
    def over(cls, age: np.ndarray, height: np.ndarray) -> "AgeCurves":
        """The guide curve itself, ready to follow another model."""
        guide = Guide.rough(age, height)
        ages = np.unique(np.quantile(age, PROBES))
        is_distinct = np.append(True, np.diff(log_guide(guide, ages)) > LEAST_RISE)
        return cls(free=guide, guide=guide, ages=ages[is_distinct])

    def following(self, free: Form, X: np.ndarray) -> "AgeCurves":
        """The curves of `free`, shifted to match its heights between the ages too, on the training rows `X`.

        A jagged model may happen to dip or peak at the very ages at which it is consulted.
        """
        by_age = np.argsort(X[:, AGE], kind="stable")
        X = X[by_age[:: len(X) // ROWS_MATCHED + 1]]
        age = X[:, AGE]
        unshifted = replace(self, free=free)
        levels = unshifted._levels(X)
        wanted = free.predict(X)
        knots = log_guide(self.guide, self.ages)
        nearness = np.array([np.interp(log_guide(self.guide, age), knots, own) for own in np.eye(len(knots))])
        normal = nearness @ nearness.T + np.eye(len(knots))  # as if one more row at each age asked for no shift
        shifts = np.zeros(len(knots))
        for _ in range(MATCHING_STEPS):
            gaps = wanted / self._through(levels + shifts[:, None])(age) - 1
            shifts += np.log1p(np.linalg.solve(normal, nearness @ gaps).clip(*STEP_LIMITS))
        # Where the model falls with age the shifts cannot follow it, but the mean height is still its own.
        total = self._through(levels + shifts[:, None])(age).sum()
        return replace(unshifted, shifts=shifts + np.log(max(wanted.sum() / total, LOWEST)))

    def curves(self, X: np.ndarray) -> Heights:
        return self._through(self._levels(X) + (0 if self.shifts is None else self.shifts[:, None]))

    def _levels(self, X: np.ndarray) -> np.ndarray:
        """The free model's log heights: ages by rows."""
        probe = X.copy()
        levels = np.empty((len(self.ages), len(X)))
        for i, (age, usual) in enumerate(zip(self.ages, self.guide.at(self.ages), strict=True)):
            probe[:, AGE] = age
            levels[i] = np.log(np.maximum(self.free.predict(probe), LOWEST * usual))
        return levels

    def _through(self, levels: np.ndarray) -> Heights:
        knots = log_guide(self.guide, self.ages)
        least = LEAST_PACE * knots[:, None]
        # The mean of the least rising sequence above the levels and the greatest one below them.
        above = np.maximum.accumulate(levels - least)
        below = np.minimum.accumulate((levels - least)[::-1])[::-1]
        rising = (above + below) / 2 + least
        guides_pace = np.ones(levels.shape[1])
        pace = np.vstack([guides_pace, np.diff(rising, axis=0) / np.diff(knots)[:, None], guides_pace])
        offset = rising[0] - knots[0]  # from the guide, at the youngest age
        return lambda age: np.exp(offset + (pace * ramps(log_guide(self.guide, age), knots)).sum(axis=0))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.curves(X)(X[:, AGE])


def curves_of(form: Form, X: np.ndarray) -> Heights:
    """Each row's height as a function of age."""
    if isinstance(form, AgeCurves):
        return form.curves(X)
    if isinstance(form, Blend):
        parts = [curves_of(each, X) for each in form.members]
        return lambda age: form.weights @ np.array([curves(age) for curves in parts])
    factors = site_factors(X)
    return lambda age: form.predict(with_age(age, factors))


@dataclass
class AtAge(Form):
    """Each site's height at one age, whatever the row's own."""

    form: Form
    age: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return curves_of(self.form, X)(np.full(len(X), self.age))


class Family(Saved):
    """Curves of which exactly one passes through any height at any age."""

    def project(self, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def project(family: Family | None, curves: Heights, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
    """The height at age `to` of stands that are `height` tall at `age`; exactly that height at that age.

    Without a family, each keeps its ratio to its own site's curve.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if family:
            projected = family.project(height, age, to)
        else:
            start = curves(age)
            projected = np.where(start > 0, height * curves(to) / start, np.nan)
    is_sound = (projected > 0) & np.isfinite(projected) & np.isfinite(age) & np.isfinite(to)
    return np.where(age == to, height, np.where(is_sound, projected, np.nan))


@dataclass(kw_only=True)
class CompactFamily(Saved, tag="CompactFamily"):
    """What `export` gives for a family that has no equation, with both's held-out errors of projection."""

    name: str
    family: Family
    rmse: float
    delivered_rmse: float


@dataclass
class Gada(Family, tag="Gada"):
    equation: str
    parameters: np.ndarray

    def __post_init__(self) -> None:
        require(self.equation in GADA and self.parameters.shape == (len(GADA_PARAMETERS),))

    def project(self, height: Any, age: Any, to: Any) -> Any:
        """It takes traced values too."""
        with np.errstate(all="ignore"):
            return GADA[self.equation].function(height, age, to, *self.parameters)


@dataclass
class Anamorphic(Family, tag="Anamorphic"):
    """Every curve is a multiple of one guide curve."""

    guide: Guide

    def project(self, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return height * self.guide.at(to) / self.guide.at(age)


@dataclass
class Envelope(Family, tag="Envelope"):
    """A poor site's curve and a good site's, both free in shape; every other is a fixed mix of the two.

    The mix is of heights raised to `power`. Outside the pair, a curve keeps its ratio to the nearer one.
    """

    guide: Guide
    knots: np.ndarray
    half_gap: float  # between the pair at the guide's usual age, in log height
    log_pace: np.ndarray  # against the guide: 2 by the pieces of `ramps`
    power: float

    @property
    def _centre(self) -> np.ndarray:
        """The guide's log height at its usual age, from which the pair's are reckoned."""
        return log_guide(self.guide, np.array([self.guide.usual_age]))

    def pieces(self, age: np.ndarray) -> np.ndarray:
        return ramps(log_guide(self.guide, age), self.knots) - ramps(self._centre, self.knots)

    def _pair(self, pieces: np.ndarray) -> np.ndarray:
        """The lower curve's log heights, then the upper's. Far beyond the data, the two may cross."""
        return np.sort(np.exp(self.log_pace) @ pieces + [[-self.half_gap], [self.half_gap]], axis=0)

    def carry(self, height: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """`project`, given the `pieces` of both ages."""
        centre = self._centre
        own = np.log(height) - centre
        start = self._pair(before)
        inside = own.clip(*start)
        poor, good = np.exp(self.power * start)
        mix = (np.exp(self.power * inside) - poor) / np.maximum(good - poor, TINY)
        poor_after, good_after = np.exp(self.power * self._pair(after))
        mixed = (1 - mix) * poor_after + mix * good_after
        return np.exp(centre + np.log(np.maximum(mixed, TINY)) / self.power + own - inside)

    def project(self, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        return self.carry(height, self.pieces(age), self.pieces(to))


@dataclass
class Typical(Form, tag="Typical"):
    """The one curve of a family that passes through a typical plot."""

    family: Family
    height: float
    age: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.family.project(np.full(len(X), self.height), np.full(len(X), self.age), X[:, AGE]))

    def formula(self, x: list[Any]) -> Any:
        if not isinstance(self.family, Gada):
            raise NotCompact
        return self.family.project(self.height, self.age, x[AGE])
