"""How many plots would reach the allowed error, and where to put them."""

import numpy as np
import pandas as pd

from ...sampling import sample_size
from ...sampling.estimator import Domains, Estimator, by_class
from .classes import ALL, stratum_split
from .cruise import Cruise
from .estimates import Estimation

COLUMNS = ["variable", "stratum", "area_share", "drawn", "now", "standard_deviation", "proportional", "optimal"]


def sample_size_table(cruise: Cruise, estimations: list[Estimation], allowed_percent: float) -> pd.DataFrame:
    """For each variable with a total: the whole, then each stratum."""
    plans = [_plan(cruise, each, allowed_percent) for each in estimations if each.quantity.denominator is None]
    known = [plan for plan in plans if plan is not None]
    return pd.concat(known, ignore_index=True)[COLUMNS] if known else pd.DataFrame(columns=COLUMNS)


def _plan(cruise: Cruise, estimation: Estimation, allowed_percent: float) -> pd.DataFrame | None:
    """None where the plots show no scatter to plan by, or a mean of zero."""
    sample = estimation.sample
    design = sample.plain_design
    values = np.nan_to_num(estimation.quantity.numerator.of_plots)
    of_plots = np.zeros(len(values), int)
    of_plots[design.sampled] = design.cluster_strata[design.clusters]
    counts = design.cluster_counts
    domains = Domains(of_plots=of_plots, of_classes=np.arange(len(counts)))
    _, means = Estimator(design).totals_and_means(by_class(values, of_plots), domains)
    deviations = means.standard_error * np.sqrt(counts)
    mean = design.weights @ values
    if np.isnan(deviations).all() or mean == 0:
        return None
    pooled = np.sqrt(np.average(np.nan_to_num(deviations) ** 2, weights=counts - 1))
    strata = sample_size.Strata(
        shares=design.stratum_sums(design.weights),
        deviations=np.where(counts > 1, deviations, pooled),
        room=np.full(len(counts), np.inf) if sample.fractions is None else counts / sample.fractions,
    )
    allowed = abs(mean) * allowed_percent / 100
    rows = pd.DataFrame(
        {
            "area_share": strata.shares,
            "now": counts,
            "standard_deviation": strata.deviations,
            "proportional": sample_size.proportional(strata, allowed, estimation.confidence),
            "optimal": sample_size.optimal(strata, allowed, estimation.confidence),
        }
    )
    whole = rows[["now", "proportional", "optimal"]].sum().to_frame().T.assign(stratum=ALL, area_share=1.0)
    whole["standard_deviation"] = np.sqrt(strata.shares @ strata.deviations**2)
    parts = [whole]
    if sample.strata and len(counts) > 1:
        split = stratum_split(cruise, sample.strata)
        codes = pd.Series(split.codes[design.sampled]).groupby(of_plots[design.sampled]).first()
        parts.append(rows.assign(stratum=[split.labels[code] for code in codes]).iloc[np.argsort(codes.to_numpy())])
    drawn = "clusters" if sample.clusters else "plots"
    return pd.concat(parts).assign(variable=estimation.quantity.name, drawn=drawn)
