"""Direct and model-assisted means of parts of an area, with their standard errors.

A domain is a part of the area, such as a zone of a map, and holds only a few plots as often as many.
"""

from typing import NamedTuple

import numpy as np

from .design import Design


class Estimate(NamedTuple):
    mean: float
    standard_error: float  # NaN with under two clusters


def direct_means(values: np.ndarray, design: Design, domains: np.ndarray, count: int) -> list[Estimate]:
    """The weighted mean Σwy / Σw of each domain's plots (Hájek 1971). A plot in none has the code -1.

    The factor m / (m − 1) counts only the clusters in the domain, since its mean was fitted to those.
    """
    from .estimator import Domains, Estimator, by_class

    own = np.where(domains < 0, count, domains)
    estimator = Estimator(design)
    parts = Domains(of_plots=own, of_classes=np.arange(count), count=count + 1)
    by_domain = by_class(np.where(domains < 0, 0, values), own, count + 1)[:, :count]
    _, means = estimator.totals_and_means(by_domain, parts)
    holds = (estimator.sums(parts.ground).clusters != 0).astype(float)[:, :count]
    inside = holds.sum(axis=0)
    in_its_strata = design.cluster_counts @ (estimator.to_strata @ holds != 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = means.standard_error * np.sqrt(inside / (inside - 1) * (in_its_strata - 1) / in_its_strata)
    return [Estimate(float(mean), float(error)) for mean, error in zip(means.value, errors, strict=True)]


def direct_mean(values: np.ndarray, design: Design, domain: np.ndarray | None = None) -> Estimate:
    """The same for one domain, which is a mask of the plots; or for the whole area."""
    codes = np.zeros(len(values), int) if domain is None else np.where(domain, 0, -1)
    return direct_means(values, design, codes, 1)[0]


def benchmarked(parts: np.ndarray, whole: float, sizes: np.ndarray) -> np.ndarray:
    """Totals of parts that add up to the whole's: each takes a share of the difference, in proportion to its size."""
    return parts + (whole - parts.sum()) * sizes / sizes.sum()
