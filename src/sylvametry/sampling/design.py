"""How a sample of plots was drawn: its strata, clusters and weights."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Design:
    """Make one with `Design.of`. Codes run from 0."""

    weights: np.ndarray  # of each plot, in proportion to the area that it stands for; 0 if it is not in the sample
    clusters: np.ndarray  # of each plot in the sample: its primary sampling unit
    known_parts: np.ndarray  # of each plot in the sample: the part of known size that its weight is a share of
    cluster_strata: np.ndarray  # of each cluster
    factors: np.ndarray  # of each stratum, by which its variance is multiplied

    @classmethod
    def of(
        cls,
        weights: np.ndarray,
        strata: np.ndarray | None = None,
        clusters: np.ndarray | None = None,
        sizes_known: bool = False,
    ) -> "Design":
        """With no clusters, each plot is its own. Unless the strata's `sizes_known`, the weights estimate them.

        Strata that cut through clusters were not sampled independently, so they count only as parts of known size.
        """
        rows = np.flatnonzero(weights > 0)
        units = rows if clusters is None else clusters[rows]
        _, first, codes = np.unique(units, return_index=True, return_inverse=True)
        whole = np.zeros(len(rows), int)
        plot_strata = whole if strata is None else np.unique(strata[rows], return_inverse=True)[1]
        is_nested = (plot_strata[first][codes] == plot_strata).all()
        cluster_strata = (plot_strata if is_nested else whole)[first]
        return cls(
            weights=np.where(weights > 0, weights, 0.0),
            clusters=codes,
            known_parts=plot_strata if sizes_known else whole,
            cluster_strata=cluster_strata,
            factors=np.ones(cluster_strata.max(initial=-1) + 1),
        )

    @property
    def sampled(self) -> np.ndarray:
        return self.weights > 0

    @property
    def cluster_counts(self) -> np.ndarray:
        """Of each stratum."""
        return np.bincount(self.cluster_strata)

    def stratum_sums(self, values: np.ndarray) -> np.ndarray:
        """Each stratum's sum of a value that every plot has."""
        return np.bincount(self.cluster_strata[self.clusters], values[self.sampled])

    def post_stratified(self) -> "Design":
        """For plots that were put into strata after they were drawn, so that each stratum's count is by chance.

        A stratum's W²s²/nₕ becomes Ws²/n + (1 − W)s²/n² (Cochran 1977, section 5A.9).
        """
        counts = self.cluster_counts
        n = counts.sum()
        shares = self.stratum_sums(self.weights) / self.weights.sum()
        return replace(self, factors=self.factors * counts * (shares / n + (1 - shares) / n**2) / shares**2)

    def finite(self, fractions: np.ndarray) -> "Design":
        """With the finite-population factor 1 − f, from the fraction f of each stratum that its plots cover."""
        return replace(self, factors=self.factors * (1 - fractions))


def scaled_to_strata(weights: np.ndarray, strata: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Weights that add up to each stratum's size, and keep their proportions within it.

    Equal weights become N_h / n_h (Cochran 1977, section 5.3).
    """
    sums = np.bincount(strata, weights, len(sizes))
    return weights * (sizes / np.where(sums > 0, sums, 1))[strata]
