"""Totals, means and ratios under a design, with their standard errors, for many classes at once.

Variances are by Taylor linearisation over the clusters within strata (Särndal, Swensson and Wretman 1992). Values are
per hectare, in sparse matrices of plots by classes, so the work grows with what was tallied and not with the number of
classes. A total is in the unit of the values times that of the weights.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from .design import Design

ROUNDING = 1e-13  # of the sum of squares from which a variance is left by subtraction


class Estimates(NamedTuple):
    """One of each for every class."""

    value: np.ndarray
    standard_error: np.ndarray  # NaN with under two clusters
    freedom: np.ndarray  # the degrees of freedom of its t interval: clusters less strata


@dataclass(frozen=True, kw_only=True)
class Domains:
    """Parts of the area, such as counties. Each class lies within one, as the pine of one county does."""

    of_plots: np.ndarray
    of_classes: np.ndarray
    count: int | None = None  # where the last ones may have no plots

    @property
    def ground(self) -> csr_array:
        """Plots by domains: 1 where the plot lies in the domain."""
        return by_class(np.ones(len(self.of_plots)), self.of_plots, self.count)


def by_class(values: np.ndarray, classes: np.ndarray, count: int | None = None) -> csr_array:
    """A matrix with a row for each value, which stands in the column of its class."""
    shape = (len(values), classes.max(initial=0) + 1 if count is None else count)
    return csr_array((values, classes, np.arange(len(values) + 1)), shape=shape)


@dataclass(frozen=True)
class _Sums:
    """What variances need of some values. Each has a column for every class."""

    clusters: csr_array  # each cluster's weighted sum
    part_means: csr_array  # the mean of each part of known size
    strata: csr_array  # each stratum's sum of its clusters' residuals from those means

    @property
    def totals(self) -> np.ndarray:
        return self.clusters.sum(axis=0)


class Estimator:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.rows = np.flatnonzero(design.sampled)
        weights = design.weights[self.rows]
        in_parts = by_class(np.ones(len(weights)), design.known_parts)
        shares = weights / np.bincount(design.known_parts, weights)[design.known_parts]
        self.to_clusters = by_class(weights, design.clusters).T.tocsr()
        self.to_part_means = by_class(shares, design.known_parts).T.tocsr()
        self.to_strata = by_class(np.ones(len(design.cluster_strata)), design.cluster_strata).T.tocsr()
        self.cluster_areas = self.to_clusters @ in_parts  # clusters by parts

    def totals_and_means(self, values: csr_array, domains: Domains) -> tuple[Estimates, Estimates]:
        """Each class's total, and its mean over the area of its domain."""
        ratio = _Ratio(self, self.sums(values), self.sums(domains.ground), domains.of_classes, domains)
        return ratio.numerators(), ratio.ratios()

    def ratios(self, values: csr_array, others: csr_array, partners: np.ndarray, domains: Domains) -> Estimates:
        """Each class's total over that of its partner, which is a column of `others`."""
        return _Ratio(self, self.sums(values), self.sums(others), partners, domains).ratios()

    def sums(self, values: csr_array) -> _Sums:
        sampled = values if len(self.rows) == values.shape[0] else values[self.rows]
        clusters = self.to_clusters @ sampled
        part_means = self.to_part_means @ sampled
        strata = self.to_strata @ clusters - (self.to_strata @ self.cluster_areas) @ part_means
        return _Sums(clusters, part_means, strata)

    @cached_property
    def is_lone(self) -> np.ndarray:
        """The clusters that are the only one of their stratum."""
        return self.design.cluster_counts[self.design.cluster_strata] == 1

    @cached_property
    def stratum_factors(self) -> np.ndarray:
        """m / (m − 1), times the design's own factor; 0 for a stratum with one cluster."""
        counts = self.design.cluster_counts
        return np.where(counts > 1, self.design.factors * counts / np.maximum(counts - 1, 1), 0)

    @property
    def cluster_factors(self) -> np.ndarray:
        return self.stratum_factors[self.design.cluster_strata]

    def covariance(self, first: _Sums, second: _Sums, partners: np.ndarray | None = None) -> np.ndarray:
        """Of each class's total in `first` with its partner's in `second`, from the strata with several clusters.

        A cluster's residual is its sum less its area times the mean of its part. The products of residuals are
        multiplied out, since the residuals themselves are not sparse.
        """
        weighted_areas = (diags_array(self.cluster_factors) @ self.cluster_areas).T.tocsr()
        second_residuals = weighted_areas @ second.clusters - (weighted_areas @ self.cluster_areas) @ second.part_means
        products = _products(first.clusters, second.clusters, partners, self.cluster_factors)
        of_means = _products(weighted_areas @ first.clusters, second.part_means, partners)
        of_means += _products(first.part_means, second_residuals, partners)
        of_strata = _products(first.strata, second.strata, partners, self.stratum_factors / self.design.cluster_counts)
        covariance = products - of_means - of_strata
        return np.where(np.abs(covariance) > ROUNDING * np.abs(products), covariance, 0)


@dataclass(frozen=True)
class _Ratio:
    """The totals of y over those of x. Its variance is that of the total of y − Rx, over x²."""

    estimator: Estimator
    y: _Sums
    x: _Sums
    partners: np.ndarray
    domains: Domains

    def numerators(self) -> Estimates:
        return self._estimates(self.y.totals, self._y_variance + self._lone_variance)

    def ratios(self) -> Estimates:
        return self._estimates(self._ratio, (self._residual_variance + self._lone_variance) / self._denominator**2)

    def _estimates(self, value: np.ndarray, variance: np.ndarray) -> Estimates:
        holds = (self.x.clusters != 0).astype(float)
        clusters = holds.sum(axis=0)[self.partners]
        strata = (self.estimator.to_strata @ holds != 0).sum(axis=0)[self.partners]
        freedom = np.where(clusters > strata, clusters - strata, clusters - 1)
        error = np.sqrt(np.maximum(variance, 0))
        return Estimates(value, np.where(clusters > 1, error, np.nan), np.where(clusters > 1, freedom, np.nan))

    @cached_property
    def _denominator(self) -> np.ndarray:
        totals = self.x.totals[self.partners]
        return np.where(totals != 0, totals, np.nan)

    @cached_property
    def _ratio(self) -> np.ndarray:
        return self.y.totals / self._denominator

    @cached_property
    def _y_variance(self) -> np.ndarray:
        return self.estimator.covariance(self.y, self.y)

    @cached_property
    def _residual_variance(self) -> np.ndarray:
        between = self.estimator.covariance(self.y, self.x, self.partners)
        return self._of_residual(self._y_variance, between, self.estimator.covariance(self.x, self.x))

    def _of_residual(self, yy: np.ndarray, xy: np.ndarray, xx: np.ndarray) -> np.ndarray:
        square = yy - 2 * self._ratio * xy + self._ratio**2 * xx[self.partners]
        return np.where(square > ROUNDING * yy, square, 0)

    @cached_property
    def _lone_variance(self) -> np.ndarray:
        """What strata with one cluster add, which have no variance of their own.

        Each is measured against the mean of all, which overstates it (R's `lonely.psu = "adjust"`). As one cluster may
        happen to lie on that mean, it never adds less than a cluster of its area does in the other strata.
        """
        estimator = self.estimator
        is_lone = estimator.is_lone
        if not is_lone.any():
            return np.zeros(len(self.partners))
        of_design = estimator.design.factors[estimator.design.cluster_strata]
        factors = is_lone * of_design
        y = self.y.clusters
        x = self.x.clusters
        against_mean = self._of_residual(
            _products(y, y, None, factors), _products(y, x, self.partners, factors), _products(x, x, None, factors)
        )
        areas = estimator.sums(self.domains.ground).clusters
        lone_squares = _products(areas, areas, None, factors)
        other_squares = _products(areas, areas, None, ~is_lone * of_design)
        share = np.divide(lone_squares, other_squares, out=np.zeros(len(lone_squares)), where=other_squares > 0)
        count = len(is_lone)
        return np.maximum(
            against_mean * count / max(count - 1, 1), self._residual_variance * share[self.domains.of_classes]
        )


def _products(
    left: csr_array, right: csr_array, partners: np.ndarray | None, weights: np.ndarray | None = None
) -> np.ndarray:
    """Σ weight · left · right over the rows, for each column of `left` and its partner in `right`, or the same one."""
    cells = left.tocoo()
    if not cells.nnz:
        return np.zeros(left.shape[1])
    if left is right and partners is None:
        others = cells.data
    else:
        right.sort_indices()
        others = right[cells.row, cells.col if partners is None else partners[cells.col]]
    row_weights = 1 if weights is None else weights[cells.row]
    return np.bincount(cells.col, row_weights * cells.data * others, left.shape[1])


def half_width(standard_error: np.ndarray, freedom: np.ndarray, confidence: float) -> np.ndarray:
    """Of Student's two-sided interval."""
    from scipy.special import stdtrit

    return stdtrit(freedom, (1 + confidence) / 2) * standard_error
