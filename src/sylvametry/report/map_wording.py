"""A map's totals in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..rasters.write import DIGITS
from ..text import Text, listed, say

BIASED = 3  # standard errors between the map's sum and the estimate


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


@dataclass(frozen=True)
class Wording:
    totals: pd.DataFrame
    name: str  # of what is mapped
    total_unit: str

    @property
    def whole(self) -> pd.Series:
        return self.totals.iloc[0]

    @property
    def unit(self) -> str:
        return f" {self.total_unit}".rstrip()

    def total(self, has_plots: bool) -> list[Text]:
        whole = self.whole
        if not np.isfinite(whole.total):
            return self._map_alone(has_plots)
        area = figure(whole.area_ha)
        message = (
            "The total over {area} ha is {total} ± {error}{unit} (model-assisted estimate and its standard error)."
        )
        total = say(message, area=area, total=figure(whole.total), error=figure(whole.standard_error), unit=self.unit)
        message = (
            "That is a mean {name} of {mean} ± {error:.3g}, from {plots:,} plots. The map itself sums to {total}{unit}."
        )
        mean = say(
            message,
            name=self.name,
            mean=figure(whole["mean"]),
            error=whole.mean_standard_error,
            plots=whole.plots,
            total=figure(whole.map_total),
            unit=self.unit,
        )
        message = (
            "The estimate holds only if the plots are a probability sample of this area, and it covers the "
            "mapped area only."
        )
        return [total, mean, say(message)]

    def _map_alone(self, has_plots: bool) -> list[Text]:
        whole = self.whole
        message = "Over {area} mapped ha, the mean {name} is {mean}."
        lines = [say(message, area=figure(whole.area_ha), name=self.name, mean=figure(whole.map_mean))]
        if np.isfinite(whole.map_total):
            why = say("under two plots lie in the mapped area") if has_plots else say("no plots check this imagery")
            message = "The map sums to {total}{unit}. It has no standard error, as {why}."
            lines.append(say(message, total=figure(whole.map_total), unit=self.unit, why=why))
        return lines

    def unmapped(self, estimate: tuple[float, float] | None) -> list[Text]:
        """`estimate` is the unmapped ground's own total and standard error, if it has plots enough."""
        whole = self.whole
        if not whole.unmapped_ha > 0:
            return []
        message = "Another {area} ha is under cloud or without data. It is left out, not counted as zero."
        lines = [say(message, area=figure(whole.unmapped_ha))]
        if estimate and np.isfinite([*estimate, whole.total]).all():
            message = "With that ground estimated from its own plots, all {area} ha hold {total} ± {error}{unit}."
            area = figure(whole.area_ha + whole.unmapped_ha)
            error = figure(np.hypot(whole.standard_error, estimate[1]))
            lines.append(say(message, area=area, total=figure(whole.total + estimate[0]), error=error, unit=self.unit))
        return lines

    def zones(self) -> list[Text]:
        unchecked = self.totals.zone[self.totals["mean"].notna() & self.totals.mean_standard_error.isna()]
        message = (
            "Zones with under two plots or clusters have the map's figure, corrected as the whole is, and no "
            "standard error: {names}."
        )
        return [say(message, names=listed(unchecked))] if len(unchecked) else []

    def bias(self) -> list[Text]:
        whole = self.whole
        if not abs(whole.map_mean - whole["mean"]) > BIASED * whole.mean_standard_error + 2**-DIGITS * abs(
            whole["mean"]
        ):
            return []
        message = (
            "The plots show that the map's pixels are off by {gap} on average. The estimate corrects for that, and the "
            "map does not."
        )
        return [say(message, gap=f"{whole.map_mean - whole['mean']:+.3g}")]

    def extrapolated(self) -> Text:
        outside = self.whole.outside_applicability_ha
        message = "{area} ha ({share:.1%}) is unlike any plot, so the map extrapolates there."
        return say(message, area=figure(outside), share=outside / self.whole.area_ha)
