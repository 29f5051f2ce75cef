"""Means of zones that hold few plots or none, by borrowing strength from the others.

The model is the nested-error regression of Battese, Harter and Fuller (1988): a plot's value is a line in a predictor,
plus an effect of its zone, plus an error of its own. The formulas are in Rao and Molina (2015), chapter 7.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

FEWEST_PLOTS = 6  # With fewer, a variance that is left after fitting a line has no finite mean.
SHARES = (np.arange(200) + 0.5) / 200  # of the plots' standard deviation that lies between zones, all alike beforehand


class ZoneMeans(NamedTuple):
    mean: np.ndarray
    standard_error: np.ndarray


class Blup(NamedTuple):
    """The best linear unbiased prediction, at one ratio of the zones' variance to the plots' own."""

    coefficients: np.ndarray  # the intercept, and the slope
    residual_variance: float
    log_likelihood: float  # the restricted one, but for a constant
    mean: np.ndarray  # of each zone
    variance: np.ndarray  # of its error, were the ratio known: g₁ + g₂


@dataclass(frozen=True, kw_only=True)
class NestedErrors:
    observed: np.ndarray  # on each plot
    predictor: np.ndarray  # on each plot
    zones: np.ndarray  # of each plot, from 0
    zone_predictor: np.ndarray  # its mean over each whole zone
    zone_sizes: np.ndarray | float = np.inf  # the plots that each zone has room for

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.zones, minlength=len(self.zone_predictor))

    @cached_property
    def _columns(self) -> np.ndarray:
        """Plots by 1, the predictor, and the observed value. A predictor that does not rise with it is left out."""
        is_useful = np.ptp(self.predictor) > 0 and np.cov(self.predictor, self.observed)[0, 1] > 0
        ones = np.ones(len(self.observed))
        return np.column_stack([ones, self.predictor, self.observed] if is_useful else [ones, self.observed])

    @cached_property
    def _sample_means(self) -> np.ndarray:
        """Zones by columns; 0 where a zone has no plot."""
        sums = [np.bincount(self.zones, column, len(self.counts)) for column in self._columns.T]
        return np.column_stack(sums) / np.maximum(self.counts, 1)[:, None]

    @cached_property
    def _within(self) -> np.ndarray:
        """The columns' sums of squares and products about their zones' means."""
        deviations = self._columns - self._sample_means[self.zones]
        return deviations.T @ deviations

    def blup(self, ratio: float) -> Blup:
        means = self._sample_means
        terms = means.shape[1] - 1
        shrinkage = 1 / (1 + self.counts * ratio)
        products = self._within + means.T @ (means * (self.counts * shrinkage)[:, None])
        inverse = np.linalg.inv(products[:terms, :terms])
        coefficients = inverse @ products[:terms, terms]
        freedom = len(self.observed) - terms
        # A perfect fit is given the least variance that has a logarithm.
        variance = max(products[terms, terms] - coefficients @ products[:terms, terms], np.finfo(float).tiny) / freedom

        # The plots are part of their zone, so its mean is theirs where they cover it all.
        covered = np.minimum(self.counts / self.zone_sizes, 1)
        trust = 1 - (1 - covered) * shrinkage
        population = np.column_stack([np.ones(len(means)), self.zone_predictor])[:, :terms]
        by_line = population - trust[:, None] * means[:, :terms]
        of_ground = (1 - covered) ** 2 * ratio * shrinkage + (1 - covered) / self.zone_sizes
        of_line = ((by_line @ inverse) * by_line).sum(axis=1)
        return Blup(
            coefficients=coefficients,
            residual_variance=variance,
            log_likelihood=(np.log(shrinkage).sum() + np.linalg.slogdet(inverse)[1] - freedom * np.log(variance)) / 2,
            mean=by_line @ coefficients + trust * means[:, terms],
            variance=variance * (of_ground + of_line),
        )

    def zone_means(self) -> ZoneMeans:
        """The BLUP, averaged over the variance ratios by their likelihood (Datta and Ghosh 1991).

        Few zones hold two plots, so the likeliest ratio alone is often zero, and its errors then far too small.
        """
        ratios = SHARES**2 / (1 - SHARES**2)
        likelihoods = np.array([self.blup(ratio).log_likelihood for ratio in ratios])
        weights = np.exp(likelihoods - likelihoods.max())
        freedom = len(self.observed) - self._columns.shape[1] + 1
        mean, square = np.zeros((2, len(self.counts)))
        for ratio, weight in zip(ratios, weights / weights.sum(), strict=True):
            fitted = self.blup(ratio)
            mean += weight * fitted.mean
            square += weight * (fitted.mean**2 + fitted.variance * freedom / (freedom - 2))
        return ZoneMeans(mean, np.sqrt(np.maximum(square - mean**2, 0)))
