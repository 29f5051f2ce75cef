"""A map's totals in words."""

from collections.abc import Callable

import numpy as np

from ..mapping.estimates import ENOUGH_CLUSTERS, MAP_ALONE, SMALL_AREA
from ..mapping.student import TOLERANCE
from ..mapping.totals import Mapped, Totals
from ..rasters.write import DIGITS
from ..text import Text, listed, say
from .blocks import Summary
from .names import decimals, named

MOSTLY = 0.5  # of a zone's area
BIASED = 3  # standard errors between the map's sum and the estimate
SIGNIFICANT = 4  # digits of a figure in a sentence


def summary(mapped: Mapped) -> Summary:
    """What is said of the area is said once, however many outputs there are."""
    first = mapped.outputs[0]

    def of_each(sentences: Callable[[Totals], list[Text]]) -> list[Text]:
        if len(mapped.outputs) == 1:
            return sentences(first)
        return [
            say("{name}: {text}", name=named(each.target), text=text)
            for each in mapped.outputs
            for text in sentences(each)
        ]

    answer = of_each(_answer)
    if np.isfinite(first.whole["mean"]):
        message = (
            "The estimate holds only if the plots are a probability sample of this area, and it covers the "
            "mapped area only."
        )
        answer.append(say(message))
    answer += [*_unmapped(first), *of_each(_with_unmapped), *_small_zones(first), _extrapolated(first)]
    warnings = [*of_each(_bias), *of_each(_unfaithful), *_strange_zones(first), *_odd_cells(mapped)]
    return Summary(answer=[*answer, *of_each(_student)], warnings=warnings)


def _answer(totals: Totals) -> list[Text]:
    """A map with no skill does not lead."""
    has_estimate = np.isfinite(totals.whole["mean"])
    if totals.has_skill:
        return [*_estimate(totals), _plots_alone(totals), *_worth(totals)] if has_estimate else _map_alone(totals)
    useless = say(
        "The imagery predicts the plots no better than their mean, so the map does not show where there is more."
    )
    return [_plots_alone(totals), useless, _estimate(totals)[0]] if has_estimate else [useless, *_map_alone(totals)]


def _figure(value: float, like: float | None = None) -> str:
    """An error has the decimals of the figure that it is `like`."""
    if like is not None:
        return f"{value:,.{decimals(like, SIGNIFICANT)}f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{SIGNIFICANT}g}"


def _unit(totals: Totals) -> str:
    return f" {totals.unit}".rstrip()


def _map_unit(totals: Totals) -> str:
    return f" {totals.map_unit}".rstrip()


def _estimate(totals: Totals) -> list[Text]:
    whole = totals.whole
    values = {
        "area": _figure(whole.area_ha),
        "mean": _figure(whole["mean"]),
        "mean_error": _figure(whole.mean_standard_error, like=whole["mean"]),
        "map_unit": _map_unit(totals),
        "lower": _figure(whole.lower),
        "upper": _figure(whole.upper),
        "plots": whole.plots,
    }
    if np.isnan(whole.total):
        message = (
            "The mean over {area} ha is {mean}{map_unit} (model-assisted, from {plots:,} plots; standard error "
            "{mean_error}; 95% interval: {lower} to {upper})."
        )
        return [say(message, **values)]
    values |= {"total": _figure(whole.total), "error": _figure(whole.standard_error), "unit": _unit(totals)}
    total = say(
        "The total over {area} ha is {total}{unit} (model-assisted; standard error {error}; 95% "
        "interval: {lower} to {upper}).",
        **values,
    )
    message = (
        "That is a mean of {mean}{map_unit} (standard error {mean_error}), from {plots:,} plots. The map itself sums "
        "to {sum}{unit}."
    )
    return [total, say(message, sum=_figure(whole.map_total), **values)]


def _plots_alone(totals: Totals) -> Text:
    whole = totals.whole
    if np.isnan(whole.total):
        mean, error = totals.plots_only
        message = "The plots alone give a mean of {mean}{unit} (standard error {error})."
        return say(message, mean=_figure(mean), error=_figure(error, like=mean), unit=_map_unit(totals))
    return say(
        "The plots alone give {total}{unit} on {area} ha (standard error {error}).",
        total=_figure(whole.plots_only_total),
        error=_figure(whole.plots_only_standard_error),
        unit=_unit(totals),
        area=_figure(whole.area_ha),
    )


def _worth(totals: Totals) -> list[Text]:
    worth = totals.whole.imagery_worth_plots
    if worth > 0:
        return [say("The imagery was worth as much as {count:,.0f} more plots.", count=worth)]
    return [say("The imagery did not make the estimate more precise.")] if worth <= 0 else []


def _student(totals: Totals) -> list[Text]:
    message = (
        "A quick stand-in for the blend was mapped. Its pixels typically differ from the blend's by {departure:.2g}, "
        "which takes the held-out RMSE from {rmse:.4g} to {mapped:.4g} at most."
    )
    if not totals.departure:
        return []
    return [say(message, departure=totals.departure, rmse=totals.rmse, mapped=totals.mapped_rmse)]


def _unfaithful(totals: Totals) -> list[Text]:
    message = "The stand-in may add {cost:.1%} to the error. For the blend itself, pass {@exact}."
    cost = totals.mapped_rmse / totals.rmse - 1 if totals.departure else 0
    return [say(message, cost=cost)] if cost > TOLERANCE else []


def _map_alone(totals: Totals) -> list[Text]:
    whole = totals.whole
    message = "{name} averages {mean}{unit} over the {area} ha that were mapped."
    mean = _figure(whole.map_mean)
    lines = [say(message, area=_figure(whole.area_ha), name=named(totals.target), mean=mean, unit=_map_unit(totals))]
    if np.isfinite(whole.map_total):
        why = say("under two plots lie in the mapped area") if totals.has_plots else say("no plots check this imagery")
        message = "The map sums to {total}{unit}. It has no standard error, as {why}."
        lines.append(say(message, total=_figure(whole.map_total), unit=_unit(totals), why=why))
    return lines


def _unmapped(totals: Totals) -> list[Text]:
    area = totals.whole.unmapped_ha
    message = "Another {area} ha is under cloud or without data. It is left out, not counted as zero."
    return [say(message, area=_figure(area))] if area > 0 else []


def _with_unmapped(totals: Totals) -> list[Text]:
    whole = totals.whole
    rest = totals.unmapped
    if not (whole.unmapped_ha > 0 and rest and np.isfinite([*rest, whole.total]).all()):
        return []
    everything = say(
        "With that ground estimated from its own plots, all {area} ha hold {total}{unit} (standard error {error}).",
        area=_figure(whole.area_ha + whole.unmapped_ha),
        total=_figure(whole.total + rest.total),
        error=_figure(np.hypot(whole.standard_error, rest.standard_error)),
        unit=_unit(totals),
    )
    return [everything]


def _small_zones(totals: Totals) -> list[Text]:
    table = totals.table
    if (unchecked := table.estimator == MAP_ALONE).any():
        message = (
            "With so few plots, these zones have the map's figure, corrected as the whole is, and no error: {names}."
        )
        return [say(message, names=listed(table.zone[unchecked]))]
    small = table.estimator == SMALL_AREA
    message = (
        "Zones with under {enough} plots or clusters borrow strength from the others, so their figures rest on a "
        "model: {count:,} of {zones:,}."
    )
    return [say(message, enough=ENOUGH_CLUSTERS, count=int(small.sum()), zones=len(table) - 1)] if small.any() else []


def _strange_zones(totals: Totals) -> list[Text]:
    zones = totals.table[1:]
    names = zones.zone[zones.outside_applicability_ha > MOSTLY * zones.area_ha]
    message = (
        "Zones that are mostly unlike any plot: {count:,} ({names}). If that is not forest, leave it out with {@mask}."
    )
    return [say(message, count=len(names), names=listed(names))] if len(names) else []


def _extrapolated(totals: Totals) -> Text:
    outside = totals.whole.outside_applicability_ha
    message = "{area} ha ({share:.1%}) is unlike any plot, so the map extrapolates there."
    return say(message, area=_figure(outside), share=outside / totals.whole.area_ha)


def _bias(totals: Totals) -> list[Text]:
    whole = totals.whole
    gap = whole.map_mean - whole["mean"]
    rounding = 2**-DIGITS * abs(whole["mean"])
    message = (
        "The plots show that the map's pixels are off by {gap} on average. The estimate corrects for that, and the "
        "map does not."
    )
    return [say(message, gap=f"{gap:+.3g}")] if abs(gap) > BIASED * whole.mean_standard_error + rounding else []


def _odd_cells(mapped: Mapped) -> list[Text]:
    warnings = []
    if mapped.stray_cells:
        message = (
            "{count:,} cells hold a nodata code, such as -9999, that their file does not declare. They are "
            "neither mapped nor totalled."
        )
        warnings.append(say(message, count=mapped.stray_cells))
    if mapped.unseen_ha:
        message = (
            "{area} ha is of a class that no plot has. It is predicted as the average class, and marked as unlike "
            "any plot."
        )
        warnings.append(say(message, area=_figure(mapped.unseen_ha)))
    return warnings
