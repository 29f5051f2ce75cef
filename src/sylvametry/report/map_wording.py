"""A map's totals in words."""

import numpy as np

from ..mapping.totals import Mapped, Totals
from ..rasters.write import DIGITS
from ..text import Text, listed, say
from .blocks import Summary

BIASED = 3  # standard errors between the map's sum and the estimate


def summary(mapped: Mapped) -> Summary:
    """What is said of the area is said once, however many outputs there are."""
    first = mapped.outputs[0]
    answer = []
    warnings = []
    for totals in mapped.outputs:
        answer += _estimate(totals) if np.isfinite(totals.whole.total) else _map_alone(totals)
        warnings += _bias(totals)
    answer += _unmapped(first)
    for totals in mapped.outputs:
        answer += _with_unmapped(totals)
    answer += [*_unchecked_zones(first), _extrapolated(first)]
    return Summary(answer=answer, warnings=[*warnings, *_odd_cells(mapped)])


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _unit(totals: Totals) -> str:
    return f" {totals.unit}".rstrip()


def _estimate(totals: Totals) -> list[Text]:
    whole = totals.whole
    total = say(
        "The total over {area} ha is {total} ± {error}{unit} (model-assisted estimate and its standard error).",
        area=_figure(whole.area_ha),
        total=_figure(whole.total),
        error=_figure(whole.standard_error),
        unit=_unit(totals),
    )
    mean = say(
        "That is a mean {name} of {mean} ± {error:.3g}, from {plots:,} plots. The map itself sums to {total}{unit}.",
        name=totals.name,
        mean=_figure(whole["mean"]),
        error=whole.mean_standard_error,
        plots=whole.plots,
        total=_figure(whole.map_total),
        unit=_unit(totals),
    )
    condition = say(
        "The estimate holds only if the plots are a probability sample of this area, and it covers the "
        "mapped area only."
    )
    return [total, mean, condition]


def _map_alone(totals: Totals) -> list[Text]:
    whole = totals.whole
    message = "Over {area} mapped ha, the mean {name} is {mean}."
    lines = [say(message, area=_figure(whole.area_ha), name=totals.name, mean=_figure(whole.map_mean))]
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
        "With that ground estimated from its own plots, all {area} ha hold {total} ± {error}{unit}.",
        area=_figure(whole.area_ha + whole.unmapped_ha),
        total=_figure(whole.total + rest.total),
        error=_figure(np.hypot(whole.standard_error, rest.standard_error)),
        unit=_unit(totals),
    )
    return [everything]


def _unchecked_zones(totals: Totals) -> list[Text]:
    table = totals.table
    unchecked = table.zone[table["mean"].notna() & table.mean_standard_error.isna()]
    message = (
        "Zones with under two plots or clusters have the map's figure, corrected as the whole is, and no "
        "standard error: {names}."
    )
    return [say(message, names=listed(unchecked))] if len(unchecked) else []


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
