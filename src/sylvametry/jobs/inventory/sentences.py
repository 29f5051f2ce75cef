"""An inventory's findings in words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...report.blocks import Summary
from ...text import Text, listed, say
from . import change_report
from .classes import ALL
from .equation_report import assumptions, beyond_range
from .facts import DesignFacts
from .shown import Shown, figure, name_of
from .variables import Quantity

if TYPE_CHECKING:
    from .result import InventoryResult

STRATA_LISTED = 9  # in a sentence. The report's table has them all.
FEW_DEGREES = 5  # of freedom, under which t is a third larger than in a large sample, and the error itself is unsure


def summary(result: "InventoryResult") -> Summary:
    details = result.details
    others = [each for each in details.quantities if each is not details.lead]
    answer = [
        *_lead(result),
        *_by_stratum(result),
        *(_in_brief(result, each) for each in others),
        *precision(result),
        *change_report.headline(result),
    ]
    validation = [*design_lines(result), *assumptions(result)]
    warnings = [*_warnings(result), *beyond_range(result), *change_report.warnings(result)]
    return Summary(answer=answer, validation=validation, warnings=warnings)


def whole(result: "InventoryResult", quantity: Quantity) -> Any:
    """Its first row, which is of the whole area."""
    return result.estimates[result.estimates.variable == quantity.name].iloc[0]


def _lead(result: "InventoryResult") -> list[Text]:
    lead = result.details.lead
    row = whole(result, lead)
    shown = Shown(result.details.is_us)
    if np.isnan(row.total):
        unit = shown.mean(lead)
        first = _with_interval(name_of(lead.name), row["mean"], unit, row, result.design.confidence)
        return (
            [first, say("No area is known, so there are no totals; see {@area}.")] if not lead.denominator else [first]
        )
    first = _with_interval(
        say("{name}, in all", name=name_of(lead.name)), row.total, shown.total(lead), row, result.design.confidence
    )
    assert result.design.hectares is not None
    mean = shown.mean(lead)
    second = say(
        "That is {mean} {unit} on {area} {area_unit}, from {plots:,} plots.",
        mean=figure(row["mean"] * mean.factor),
        unit=mean.symbol,
        area=figure(result.design.hectares * shown.area.factor),
        area_unit=shown.area.symbol,
        plots=result.design.plots,
    )
    return [first, second]


def _with_interval(name: str, value: float, unit: Any, row: Any, confidence: float) -> Text:
    like = value * unit.factor
    if np.isnan(row.upper):
        return say("{name}: {value} {unit}, with no known error.", name=name, value=figure(like), unit=unit.symbol)
    return say(
        "{name}: {value} ± {reach} {unit} ({confidence:g}% interval: {lower} to {upper}, or ±{percent:.1f}%).",
        name=name,
        value=figure(like),
        reach=figure((row.upper - value) * unit.factor, like),
        unit=unit.symbol,
        confidence=100 * confidence,
        lower=figure(row.lower * unit.factor, like),
        upper=figure(row.upper * unit.factor, like),
        percent=np.nan_to_num(row.error_pct),
    )


def _by_stratum(result: "InventoryResult") -> list[Text]:
    table = result.details.by_stratum
    if table is None or table.stratum.nunique() - 1 > STRATA_LISTED:
        return []
    lead = result.details.lead
    table = table[table.variable == lead.name]
    shown = Shown(result.details.is_us)
    has_totals = table.total.notna().all()
    unit = shown.total(lead) if has_totals else shown.mean(lead)
    parts = []
    for row in table[table.stratum != ALL].itertuples():
        value = (row.total if has_totals else row.mean) * unit.factor
        reach = figure(row.upper * unit.factor - value, value)
        parts.append(f"{row.stratum} = {figure(value)}" + (f" ± {reach}" if reach else ""))
    return [say("By stratum, in {unit}: {parts}.", unit=unit.symbol, parts="; ".join(parts))]


def _in_brief(result: "InventoryResult", quantity: Quantity) -> Text:
    row = whole(result, quantity)
    shown = Shown(result.details.is_us)
    mean = shown.mean(quantity)
    line = say(
        "{name}: {value} {unit}", name=name_of(quantity.name), value=figure(row["mean"] * mean.factor), unit=mean.symbol
    )
    if np.isfinite(row.total):
        total = shown.total(quantity)
        line = say(
            "{first}, or {total} {unit} in all", first=line, total=figure(row.total * total.factor), unit=total.symbol
        )
    if np.isfinite(row.error_pct):
        return say("{first} (±{percent:.1f}%).", first=line, percent=row.error_pct)
    return say("{first}.", first=line)


def precision(result: "InventoryResult") -> list[Text]:
    """Whether the allowed error is reached, and what would reach it."""
    lead = result.details.lead
    plans = result.sample_size[result.sample_size.variable == lead.name]
    if plans.empty:
        return []
    plan = plans.iloc[0]
    allowed = result.design.allowed_error
    drawn = say("clusters") if result.design.clusters else say("plots")
    if whole(result, lead).error_pct <= allowed:
        verdict = say("The allowed error of {allowed:g}% is met.", allowed=allowed)
    else:
        verdict = say("The allowed error of {allowed:g}% is not met.", allowed=allowed)
    if len(plans) == 1:
        message = "{verdict} For the sampling error alone, it takes {count:,} {drawn}."
        return [say(message, verdict=verdict, count=plan.proportional, drawn=drawn)]
    message = (
        "{verdict} For the sampling error alone, it takes {count:,} {drawn} in proportion to the strata's areas, or "
        "{optimal:,} shared optimally."
    )
    return [say(message, verdict=verdict, count=plan.proportional, drawn=drawn, optimal=plan.optimal)]


def design_lines(result: "InventoryResult") -> list[Text]:
    design = result.design
    lines = [_sample(design), design.weighting, design.occasion]
    if design.is_post_stratified:
        lines.append(say("The plots were put into their strata after they were drawn, and the errors allow for that."))
    if design.is_finite:
        lines.append(say("The finite-population factor is applied."))
    lines.append(_empty_plots(design))
    classes = result.details.classes
    if classes and classes.least:
        lines.append(say("Trees under {least:g} {unit} are left out.", least=classes.least, unit=classes.unit))
    return [line for line in lines if line]


def _sample(design: DesignFacts) -> Text:
    units = say("{plots:,} plots", plots=design.plots)
    if design.clusters:
        units = say("{plots:,} plots in {clusters:,} clusters", plots=design.plots, clusters=design.clusters)
    if design.strata is None:
        return say("The {units} are taken as a random or systematic sample of the area.", units=units)
    message = "The {units} are taken as a random or systematic sample of {strata:,} strata."
    return say(message, units=units, strata=len(design.strata))


def _empty_plots(design: DesignFacts) -> Text | None:
    if design.empty is None:
        return None
    if design.only_listed and design.only_listed.count:
        message = (
            "Plots with no live tree count as zero: {count:,}, of which {listed:,} are only in the table of plots "
            "({names})."
        )
        return say(message, count=design.empty.count, listed=design.only_listed.count, names=design.only_listed.names)
    if design.empty.count:
        message = "Plots with no live tree count as zero: {count:,} ({names})."
        return say(message, count=design.empty.count, names=design.empty.names)
    if design.only_listed is None:
        return say("Every plot has trees. If empty ones were left off the list, the totals are too high; see {@plots}.")
    return None


def _warnings(result: "InventoryResult") -> list[Text]:
    design = result.design
    message = "Plots left out, as {reason}: {count:,} ({names}). The others stand for their area."
    warnings = [say(message, reason=why, count=some.count, names=some.names) for why, some in design.left_out.items()]
    if design.lone_strata:
        message = (
            "Stratum {names} has one plot or cluster, and so no error of its own. In the whole's error it is measured "
            "against the overall mean, and counts for no less than the other strata's scatter gives."
        )
        warnings.append(say(message, names=listed(design.lone_strata)))
    freedom = whole(result, result.details.lead).degrees_of_freedom
    if np.isnan(freedom):
        warnings.append(say("One plot or cluster gives no sampling error, so there is no interval."))
    elif freedom < FEW_DEGREES:
        message = "The interval has only {count:.0f} degrees of freedom, so its width is itself unsure."
        warnings.append(say(message, count=freedom))
        if design.clusters:
            warnings.append(say("If the plots were drawn one by one, and not as clusters, name them with {@group}."))
    return warnings
