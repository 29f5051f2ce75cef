"""Rate each row: from its measured height, from another visit's, or from its site factors alone."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...tables.units import convert
from ...text import say
from ..common.guides import AGE
from ..common.rows import Rows, with_interval
from .base_age import BaseAges
from .curves import Heights, curves_of, project, site_factors
from .visits import drift, latest, pooled

if TYPE_CHECKING:
    from .model import SiteModel


class Source(IntEnum):
    """What a row's index comes from."""

    NONE = 0
    MEASURED = 1
    ANOTHER_VISIT = 2
    SITE_FACTORS = 3


SOURCE_NAMES = {
    Source.NONE: "",
    Source.MEASURED: "measured height",
    Source.ANOTHER_VISIT: "another visit",
    Source.SITE_FACTORS: "site factors alone",
}


@dataclass(frozen=True, kw_only=True)
class Stands:
    """What a site index is worked out from, for each row."""

    book: Fieldbook
    X: np.ndarray  # age, then the site factors
    height: np.ndarray  # as measured, in the model's unit
    plot: Key  # false where one visit says nothing of another
    base_age: np.ndarray
    base_ages: BaseAges

    @property
    def age(self) -> np.ndarray:
        return self.X[:, AGE]


class Estimate(NamedTuple):
    """Heights with their 90% intervals."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def where(self, kept: np.ndarray, otherwise: "Estimate | float" = np.nan) -> "Estimate":
        return Estimate(*np.where(kept, self, otherwise))


@dataclass(frozen=True, kw_only=True)
class Anchors:
    """The measured height and age that each row's curve passes through; NaN where it has none."""

    height: np.ndarray
    age: np.ndarray
    source: np.ndarray

    @classmethod
    def of(cls, stands: Stands) -> "Anchors":
        height = np.where(stands.age > 0, stands.height, np.nan)
        row = _nearest_measured(stands, height)
        is_anchored = np.isfinite(height[row])
        has_site = np.isfinite(site_factors(stands.X)).any(axis=1)
        source = np.select(
            [np.isfinite(height), is_anchored, has_site],
            [Source.MEASURED, Source.ANOTHER_VISIT, Source.SITE_FACTORS],
            Source.NONE,
        )
        return cls(height=height[row], age=np.where(is_anchored, stands.age[row], np.nan), source=source)


def _nearest_measured(stands: Stands, height: np.ndarray) -> np.ndarray:
    """For a row with no height, its plot's measured row of the nearest age, if there is one. Else the row itself."""
    row = np.arange(len(height))
    if not (stands.plot and np.isfinite(height).any()):
        return row
    plot = stands.plot.codes
    visits = pd.DataFrame({"age": stands.age, "height": height, "plot": plot, "row": row})
    visits = visits[(plot >= 0) & (stands.age > 0)].sort_values(["age", "height"])
    measured = visits.dropna().rename(columns={"row": "anchor"})
    nearest = pd.merge_asof(visits[visits.height.isna()], measured, on="age", by="plot", direction="nearest")
    nearest = nearest.dropna(subset="anchor")
    row[nearest.row] = nearest.anchor
    return row


@dataclass(frozen=True, kw_only=True)
class _RowCurves:
    """Each row's site curve, and the measurement that its own curve passes through."""

    model: "SiteModel"
    age: np.ndarray
    plot: np.ndarray  # −1 where a row is rated alone
    anchors: Anchors
    site_curves: Heights

    def height(self, to: np.ndarray, anchored: np.ndarray) -> Estimate:
        """At the given ages: along the plot's own curve where it is `anchored`, and else along its site's."""
        anchors = self.anchors
        projected = project(self.model.family, self.site_curves, anchors.height, anchors.age, to)
        with np.errstate(divide="ignore", invalid="ignore"):
            own = self._with_interval(projected, drift(anchors.age, to))
        mean = np.where(to > 0, np.maximum(self.site_curves(to), 0), np.where(to == 0, 0.0, np.nan))
        return own.where(anchored, Estimate(mean, *self.model.outcome.bounds(mean)))

    def visit_index(self, to: np.ndarray) -> Estimate:
        """From each row alone."""
        anchored = np.isfinite(self.anchors.height)
        is_known = self.model.reaches(to) | (to == self.anchors.age)
        height = self.height(to, anchored)
        return height.where(is_known & (self.anchors.source != Source.NONE) & (height.value > 0))

    def measured_only(self, by_visit: Estimate) -> np.ndarray:
        return np.where(self.anchors.source == Source.MEASURED, by_visit.value, np.nan)

    def plot_index(self, to: np.ndarray, by_visit: Estimate) -> Estimate:
        """From all the measured visits to a row's plot, where there are any."""
        index, span = pooled(self.plot, self.measured_only(by_visit), self.age, to)
        return self._with_interval(index, span).where(np.isfinite(index), by_visit)

    def _with_interval(self, height: np.ndarray, span: np.ndarray) -> Estimate:
        low, high = self.model.drift_bounds
        return Estimate(height, height * np.exp(low * span), height * np.exp(high * span))


def rate(model: "SiteModel", stands: Stands) -> Rows:
    """Each row's height, index and class. The book gets a note on those that have none, or a less sure one."""
    age = stands.age
    plot = stands.plot.codes if model.pools_visits else np.full(len(age), -1)
    anchors = Anchors.of(stands)
    curves = _RowCurves(
        model=model, age=age, plot=plot, anchors=anchors, site_curves=curves_of(model.outcome.form, stands.X)
    )
    base_age = latest(plot, age, stands.base_age)
    common_age = np.full(len(age), model.common_age)
    by_visit = curves.visit_index(common_age)
    common = curves.plot_index(common_age, by_visit)
    own = common if (base_age == common_age).all() else curves.plot_index(base_age, curves.visit_index(base_age))
    _note(model, stands, anchors, base_age, own.value)

    added: dict[str, Any] = {
        **with_interval(model.outcome.target, *curves.height(age, anchors.source == Source.ANOTHER_VISIT)),
        **_index_columns(own, model.unit),
        "base_age": base_age,
        "site_class": _site_class(common.value, model.class_width),
    }
    if stands.plot:
        added[f"visit_index_{model.unit}"] = curves.measured_only(by_visit)
    if stands.base_ages.fixed != model.common_age:
        added[f"site_index_common_{model.unit}"] = common.value
        added["common_age"] = common_age
    added["index_source"] = pd.Categorical.from_codes(anchors.source, [SOURCE_NAMES[each] for each in Source])
    return Rows(stands.book, added)


def _note(model: "SiteModel", stands: Stands, anchors: Anchors, base_age: np.ndarray, index: np.ndarray) -> None:
    model.predictable(stands.book, stands.X)
    note = stands.book.account.note
    source = anchors.source
    note(source == Source.SITE_FACTORS, say("index from site factors alone"))
    note(source == Source.ANOTHER_VISIT, say("height and index projected from another visit"))
    note(source == Source.NONE, say("no index: it needs a height with its age, or site factors"))
    is_beyond_reach = (source != Source.NONE) & np.isfinite(base_age) & np.isnan(index)
    note(is_beyond_reach, say("no index: the curve cannot be estimated at the base age"))
    is_extrapolated = model.inputs[AGE].outside(base_age) & np.isfinite(index) & (base_age != anchors.age)
    note(is_extrapolated, say("the base age is outside the ages measured"))


def _index_columns(index: Estimate, own_unit: str) -> dict[str, np.ndarray]:
    """In metres, and in the table's unit if that is another."""
    columns = {}
    for unit in dict.fromkeys(["m", own_unit]):
        for suffix, values in zip(("", "_lower", "_upper"), index, strict=True):
            columns[f"site_index_{unit}{suffix}"] = convert(values, own_unit, unit)
    return columns


def _site_class(index: np.ndarray, width: float) -> np.ndarray:
    """The nearest multiple of the width, above zero."""
    return np.maximum(np.floor(index / width + 0.5), 1) * width
