"""Height-age curves that are positive, smooth and rising on every site and at every age."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...learners.forms import Blend, Form
from ...saved import Saved, require
from ..common.guides import Guide

PROBES = (0.01, 0.08, 0.25, 0.5, 0.75, 0.92, 0.99)  # quantiles of age at which a free model is consulted
LEAST_PACE = 0.15  # No stretch of a site's curve rises more slowly than this share of the guide's pace.
LOWEST = 0.05  # of the guide's height
ROWS_MATCHED, MATCHING_STEPS = 600, 3  # enough for a mean at each age, and for the shifts to settle
Heights = Callable[[np.ndarray], np.ndarray]  # from one age per row to one height per row


def ramps(u: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Split u into rising, smooth pieces: one below the knots, one between each two, and one above."""
    width = 0.25 * (np.median(np.diff(knots)) if len(knots) > 1 else 1.0)
    beyond = np.array([u, *(width * np.logaddexp(0, (u - knot) / width) for knot in knots), np.zeros_like(u)])
    return beyond[:-1] - beyond[1:]


def log_guide(guide: Guide, age: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(guide.at(age), 1e-300))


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
        return cls(guide, guide, ages[np.append(True, np.diff(log_guide(guide, ages)) > 1e-6)])

    def following(self, free: Form, X: np.ndarray) -> "AgeCurves":
        """The curves of `free`, shifted to match its heights between the ages too, on the training rows `X`.

        A jagged model may happen to dip or peak at the very ages at which it is consulted.
        """
        X = X[np.argsort(X[:, 0], kind="stable")[:: len(X) // ROWS_MATCHED + 1]]
        unshifted = replace(self, free=free)
        levels = unshifted._levels(X)
        wanted = free.predict(X)
        knots = log_guide(self.guide, self.ages)
        nearness = np.array([np.interp(log_guide(self.guide, X[:, 0]), knots, own) for own in np.eye(len(knots))])
        normal = nearness @ nearness.T + np.eye(len(knots))  # as if one more row at each age asked for no shift
        shifts = np.zeros(len(knots))
        for _ in range(MATCHING_STEPS):
            gaps = wanted / self._through(levels + shifts[:, None])(X[:, 0]) - 1
            shifts += np.log1p(np.linalg.solve(normal, nearness @ gaps).clip(-0.5, 1))
        # Where the model falls with age the shifts cannot follow it, but the mean height is still its own.
        total = self._through(levels + shifts[:, None])(X[:, 0]).sum()
        return replace(unshifted, shifts=shifts + np.log(max(wanted.sum() / total, LOWEST)))

    def curves(self, X: np.ndarray) -> Heights:
        return self._through(self._levels(X) + (0 if self.shifts is None else self.shifts[:, None]))

    def _levels(self, X: np.ndarray) -> np.ndarray:
        """The free model's log heights: ages by rows."""
        probe = X.copy()
        levels = np.empty((len(self.ages), len(X)))
        for i, (age, usual) in enumerate(zip(self.ages, self.guide.at(self.ages), strict=True)):
            probe[:, 0] = age
            levels[i] = np.log(np.maximum(self.free.predict(probe), LOWEST * usual))
        return levels

    def _through(self, levels: np.ndarray) -> Heights:
        knots = log_guide(self.guide, self.ages)
        least = LEAST_PACE * knots[:, None]
        # The mean of the least rising sequence above the levels and the greatest one below them.
        above = np.maximum.accumulate(levels - least)
        below = np.minimum.accumulate((levels - least)[::-1])[::-1]
        rising = (above + below) / 2 + least
        ends = np.ones(levels.shape[1])
        pace = np.vstack([ends, np.diff(rising, axis=0) / np.diff(knots)[:, None], ends])
        return lambda age: np.exp(rising[0] - knots[0] + (pace * ramps(log_guide(self.guide, age), knots)).sum(axis=0))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.curves(X)(X[:, 0])


def curves_of(form: Form, X: np.ndarray) -> Heights:
    """Each row's height as a function of age."""
    if isinstance(form, AgeCurves):
        return form.curves(X)
    if isinstance(form, Blend):
        parts = [curves_of(each, X) for each in form.members]
        return lambda age: form.weights @ np.array([curves(age) for curves in parts])
    return lambda age: form.predict(np.column_stack([age, X[:, 1:]]))


class Family(Saved):
    """Curves of which exactly one passes through any height at any age."""

    def project(self, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass(kw_only=True)
class CompactFamily(Saved, tag="CompactFamily"):
    """What `export` gives for a family that has no equation, with both's held-out errors of projection."""

    name: str
    family: Family
    rmse: float
    delivered_rmse: float


def gada_richards(h: np.ndarray, t0: np.ndarray, t: np.ndarray, b1: float, b2: float, b3: float) -> np.ndarray:
    """The Chapman-Richards GADA form (Cieszewski 2002): height at age t of a stand h tall at age t0."""
    start = np.log(-np.expm1(-b1 * t0))
    q = np.log(h) - b2 * start
    site = (q + np.sqrt(q * q - 4 * b3 * start)) / 2
    return h * (np.expm1(-b1 * t) / np.expm1(-b1 * t0)) ** (b2 + b3 / site)


def gada_hossfeld(h: np.ndarray, t0: np.ndarray, t: np.ndarray, b1: float, b2: float, b3: float) -> np.ndarray:
    """The Hossfeld GADA form (Cieszewski 2002)."""
    site = (h - b1 + np.sqrt((h - b1) ** 2 + 4 * b2 * h * t0**-b3)) / 2
    return (b1 + site) / (1 + b2 / site * t**-b3)


GADA: dict[str, Callable[..., np.ndarray]] = {"gada-richards": gada_richards, "gada-hossfeld": gada_hossfeld}


@dataclass
class Gada(Family, tag="Gada"):
    equation: str
    parameters: np.ndarray

    def __post_init__(self) -> None:
        require(self.equation in GADA and self.parameters.shape == (3,))

    def project(self, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return GADA[self.equation](height, age, to, *self.parameters)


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

    def pieces(self, age: np.ndarray) -> np.ndarray:
        return ramps(log_guide(self.guide, age), self.knots) - ramps(
            log_guide(self.guide, np.array([np.nan])), self.knots
        )

    def carry(self, height: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """`project`, given the `pieces` of both ages."""
        centre = log_guide(self.guide, np.array([np.nan]))
        start, end = (
            np.exp(self.log_pace) @ pieces + [[-self.half_gap], [self.half_gap]] for pieces in (before, after)
        )
        start, end = np.sort(start, axis=0), np.sort(end, axis=0)  # Far beyond the data, the pair may cross.
        own = np.log(height) - centre
        inside, (low, high) = own.clip(*start), np.exp(self.power * start)
        mix = (np.exp(self.power * inside) - low) / np.maximum(high - low, 1e-300)
        mixed = (1 - mix) * np.exp(self.power * end[0]) + mix * np.exp(self.power * end[1])
        return np.exp(centre + np.log(np.maximum(mixed, 1e-300)) / self.power + own - inside)

    def project(self, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        return self.carry(height, self.pieces(age), self.pieces(to))


@dataclass
class Typical(Form, tag="Typical"):
    """The one curve of a family that passes through a typical plot."""

    family: Family
    height: float
    age: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.family.project(np.full(len(X), self.height), np.full(len(X), self.age), X[:, 0]))
