"""The training rows that the blend's members share, and what a quick additive fit, the pilot, tells of them.

The thresholds are tuning choices, with no published source.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import class_effects
from .coding import Coding
from .forms import Additive, Form
from .splines import fit_splines

MOST_ROWS = 200_000
PILOT_ROWS = 10_000
RANKED_SHARE = 0.5  # Numbers are moved halfway to their ranks.
LEAST_RELEVANCE = 0.15  # An input with no effect of its own may still interact, which the pilot cannot see.
# A residual is winsorised only if it is far out against both the noise and the target's own variation.
NOISE_LIMIT = 3.5 * 1.48  # median absolute residuals, of which 1.48 make a normal standard deviation
TARGET_LIMIT = 2.0  # standard deviations of the target
HETEROSCEDASTIC_CORRELATION = 0.1  # between the prediction and the size of the residual


class Standardised(NamedTuple):
    values: np.ndarray  # all zero, for a constant
    mean: float
    deviation: float


def standardise(y: np.ndarray, weight: np.ndarray) -> Standardised:
    mean = float(np.average(y, weights=weight))
    deviation = float(np.sqrt(np.average((y - mean) ** 2, weights=weight))) if np.ptp(y) else 0.0
    return Standardised((y - mean) / (deviation or np.inf), mean, deviation)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Training rows in a random order, so that the first n are a fair sample."""

    X: np.ndarray
    y: np.ndarray  # less the offset, and winsorised
    weight: np.ndarray
    groups: np.ndarray
    kinds: list[int]
    seed: int
    coding: Coding
    relevance: np.ndarray  # of each coded column, from LEAST_RELEVANCE to 1 more than that
    winsorising_loss: float  # what winsorising took off the mean
    is_heteroscedastic: bool  # whether the target is never negative, and its errors grow with the prediction
    offset: Form | None  # the effects of classes that have no dummies, added to every member

    @classmethod
    def prepare(
        cls, X: np.ndarray, y: np.ndarray, weight: np.ndarray, groups: np.ndarray, kinds: list[int], seed: int
    ) -> "Sample":
        """The pilot tells which inputs matter, which values are outliers, and how errors grow."""
        rows = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
        X = X[rows]
        y = y[rows]
        weight = weight[rows] / weight[rows].mean()
        groups = groups[rows]
        offset = None
        if class_effects.are_crowded(X, kinds):
            division = _divide_classes(X, y, weight, groups, kinds)
            offset = division.offset
            y = y - offset.predict(X)
            X = division.X

        coding = Coding.standard(X, kinds, ranked=RANKED_SHARE)
        coded = coding.apply(X)
        target = standardise(y, weight)
        pilot = _fit_pilot(coded, target.values, weight, coding, kinds)
        fitted = pilot.predict(coded)
        residual = (target.values - fitted) * np.sqrt(weight)
        limit = max(NOISE_LIMIT * np.median(np.abs(residual)), TARGET_LIMIT)
        clipped = residual.clip(-limit, limit)
        winsorised = y - target.deviation * (residual - clipped) / np.sqrt(weight)
        return cls(
            X=X,
            y=winsorised,
            weight=weight,
            groups=groups,
            kinds=kinds,
            seed=seed,
            coding=coding,
            relevance=_relevance(pilot, coded[:PILOT_ROWS], coding),
            winsorising_loss=float(np.average(y - winsorised, weights=weight)),
            is_heteroscedastic=bool(y.min() >= 0) and _grows_with(np.abs(clipped), fitted),
            offset=offset,
        )


def _fit_pilot(coded: np.ndarray, y: np.ndarray, weight: np.ndarray, coding: Coding, kinds: list[int]) -> Additive:
    return fit_splines(coded[:PILOT_ROWS], y[:PILOT_ROWS], weight[:PILOT_ROWS], coding, kinds)


def _relevance(pilot: Additive, coded: np.ndarray, coding: Coding) -> np.ndarray:
    """From the standard deviation of each input's effect, as a share of the largest."""
    effects = np.zeros((len(coding.terms), len(coded)))
    for owner, x, knots, values in zip(coding.owners, coded.T, pilot.knots, pilot.values, strict=True):
        effects[owner] += np.interp(x, knots, values)
    deviations = effects.std(axis=1)
    return (LEAST_RELEVANCE + deviations / (deviations.max() or 1))[coding.owners]


def _grows_with(error_size: np.ndarray, fitted: np.ndarray) -> bool:
    covariance = np.mean((error_size - error_size.mean()) * fitted)
    return bool(covariance > HETEROSCEDASTIC_CORRELATION * error_size.std() * fitted.std())


def _divide_classes(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, groups: np.ndarray, kinds: list[int]
) -> class_effects.Division:
    """Fit curves of the numbers and effects of the classes in turn, so that neither takes the other's credit."""
    target = standardise(y, weight)
    without_classes = np.where(np.array(kinds) > 0, np.nan, X)
    coding = Coding.standard(without_classes, kinds, ranked=RANKED_SHARE)
    coded = coding.apply(X)
    factors = class_effects.class_factors(X, kinds, weight, groups)

    residual = target.values - _fit_pilot(coded, target.values, weight, coding, kinds).predict(coded)
    caution = class_effects.best_caution(X, kinds, residual, weight, groups)
    effects = class_effects.backfit(factors, residual, caution)

    residual = target.values - _fit_pilot(coded, target.values - effects, weight, coding, kinds).predict(coded)
    class_effects.backfit(factors, residual, caution)
    return class_effects.divide(X, factors, target.deviation)
