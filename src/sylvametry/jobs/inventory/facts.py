"""What the report says of how the estimates were made."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.keys import repeated
from ...text import Text, say
from ..equations.amounts import Use
from .carbon import CarbonFacts
from .classes import stratum_split
from .cruise import Cruise
from .estimates import Estimation
from .settings import InventorySettings
from .tally import DiameterClasses
from .tree_variables import HeightFacts
from .variables import Quantity


@dataclass(frozen=True, kw_only=True)
class SomePlots:
    count: int
    names: str  # the first few

    @classmethod
    def of(cls, cruise: Cruise, which: np.ndarray) -> "SomePlots":
        return cls(count=int(which.sum()), names=cruise.names(which))


@dataclass(frozen=True, kw_only=True)
class DesignFacts:
    """Of the sample behind the leading estimate."""

    plots: int
    clusters: int | None
    hectares: float | None
    strata: pd.DataFrame | None  # each one's `stratum`, `share` of the area, `plots` and `clusters`
    lone_strata: list[str]  # those with one plot or cluster
    weighting: Text | None  # as the table states it
    occasion: Text | None
    is_finite: bool
    is_post_stratified: bool
    empty: SomePlots | None  # None for a table of plot values
    only_listed: SomePlots | None  # those of them that only the table of plots has; None without such a table
    left_out: dict[Text, SomePlots]  # by reason
    confidence: float
    allowed_error: float


@dataclass(frozen=True, kw_only=True)
class Details:
    quantities: list[Quantity]
    lead: Quantity
    splits: list[str]
    by_stratum: pd.DataFrame | None  # the estimates, split by stratum alone
    classes: DiameterClasses | None
    equations: list[Use]
    equation_remarks: list[Text]
    carbon: CarbonFacts | None
    heights: HeightFacts | None
    is_us: bool  # whether people are to read acres, feet and inches


def describe_design(
    cruise: Cruise, lead: Estimation, estimations: list[Estimation], settings: InventorySettings
) -> DesignFacts:
    sample = lead.sample
    design = sample.design
    strata = _strata(cruise, lead)
    has_lone = len(design.cluster_counts) > 1 and (design.cluster_counts == 1).any()
    left_out = _left_out(cruise, estimations)
    empty = only_listed = None
    if cruise.tree_plots:
        stems = next(each.quantity.numerator for each in estimations if each.quantity.name == "stems")
        empty = SomePlots.of(cruise, design.sampled & (stems.of_plots == 0))
        if settings.plots is not None:
            only_listed = SomePlots.of(cruise, design.sampled & cruise.tree_plots.is_unlisted)
    return DesignFacts(
        plots=int(design.sampled.sum()),
        clusters=len(design.cluster_strata) if sample.clusters else None,
        hectares=sample.hectares,
        strata=strata,
        lone_strata=list(strata.stratum[strata.clusters == 1]) if strata is not None and has_lone else [],
        weighting=sample.stated.description,
        occasion=cruise.occasion.description,
        is_finite=settings.finite,
        is_post_stratified=settings.post_stratified,
        empty=empty,
        only_listed=only_listed,
        left_out={why: SomePlots.of(cruise, which) for why, which in left_out.items() if which.any()},
        confidence=settings.confidence,
        allowed_error=settings.allowed_error,
    )


def _strata(cruise: Cruise, lead: Estimation) -> pd.DataFrame | None:
    if lead.sample.strata is None:
        return None
    design = lead.sample.design
    split = stratum_split(cruise, lead.sample.strata)
    plots = pd.DataFrame({"weight": design.weights[design.sampled], "cluster": design.clusters})
    table = plots.groupby(split.codes[design.sampled]).agg(
        share=("weight", "sum"), plots=("weight", "size"), clusters=("cluster", "nunique")
    )
    table.insert(0, "stratum", [split.labels[code] for code in table.index])
    return table.reset_index(drop=True)


def _left_out(cruise: Cruise, estimations: list[Estimation]) -> dict[Text, np.ndarray]:
    """One row of each plot that is not in the sample, under the first reason that holds for it."""
    plot = cruise.plot.codes_or_own
    is_told = np.isin(plot, plot[cruise.measured])
    whys = {why: which & cruise.occasion.rows for why, which in cruise.unmeasured.items()}
    whys[say("they were measured only at another visit")] = cruise.occasion.missed
    reasons = {}
    for why, which in whys.items():
        own = which & ~is_told
        reasons[why] = own & ~repeated(np.where(own, plot, -1))
        is_told |= np.isin(plot, plot[own])
    for quantity in [each.quantity for each in estimations]:
        for variable in filter(None, [quantity.numerator, quantity.denominator]):
            why = say("they have no {name}, which alone leaves them out", name=variable.name)
            reasons[why] = cruise.measured & np.isnan(variable.of_plots)
    return reasons
