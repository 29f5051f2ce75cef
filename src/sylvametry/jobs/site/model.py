"""The site model: an index from a measured height, from another visit, or from site factors alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...saved import require
from ...tables.keys import key_of
from ...tables.table import Table
from ...tables.units import convert, units_like
from ...text import say
from ..inputs import locate, read_inputs, read_numbers, unit_in_doubt
from ..rows import Notes, Rows, with_interval
from ..tabular.model import TableModel
from .base_age import BaseAges
from .curves import Family, Heights, curves_of

BREAST_HEIGHT, TALLEST = 1.3, 130.0
# A plot's standing among its peers fades as exp(-|log of the ratio of ages| / MEMORY). The value lies between
# what remeasured eucalyptus plots and spruce stems show; remeasurements set the interval's size themselves.
MEMORY = 3.0
SOURCES = ["", "measured height", "another visit", "site factors alone"]


def usable_heights(table: Table, name: str, unit: str, notes: Notes) -> np.ndarray:
    height = read_numbers(table, name, notes)
    metres = convert(height, unit, "m", name)
    notes.add((metres < 0) | (metres > TALLEST), say("impossible height, taken as not measured"))
    notes.add((metres >= 0) & (metres <= BREAST_HEIGHT), say("excluded: not above breast height"))
    return np.where((metres > BREAST_HEIGHT) & (metres <= TALLEST), height, np.nan)


def drift(age: np.ndarray, to: np.ndarray) -> np.ndarray:
    """How a projection's relative error grows with its span. It is zero at the age measured."""
    return np.sqrt(-2 * np.expm1(-np.abs(np.log(to / age)) / MEMORY))


@dataclass
class SiteModel(TableModel):
    family: Family | None  # from remeasurements; without it, a plot keeps its ratio to its site's curve
    plot: list[str]  # columns that tell which rows are visits to one plot
    base_ages: BaseAges
    common_age: float
    class_width: float
    drift_bounds: np.ndarray  # of the 90% interval, in log height per unit of `drift`
    reach: np.ndarray  # the ages at which these data can give a height

    @property
    def unit(self) -> str:
        return self.outcomes[0].unit or "m"

    def columns(self) -> list[str]:
        return [*super().columns(), self.outcomes[0].target]

    def rehearse(self) -> None:
        super().rehearse()
        require(
            self.drift_bounds.shape == self.reach.shape == (2,)
            and self.unit in units_like("m")
            and self.class_width > 0
        )
        one = np.ones(1)
        self.project(curves_of(self.outcomes[0].form, np.zeros((1, len(self.inputs)))), one, one, 2 * one)

    def apply(self, table: Table) -> Rows:
        notes, ageless = Notes(len(table)), self.inputs[0].locate(table) is None and len(self.inputs) > 1
        X = read_inputs(self.inputs[ageless:], table, notes)  # Bare land has no age.
        return self.fill(table, np.column_stack([np.full(len(X), np.nan), X]) if ageless else X, notes)

    def project(self, curves: Heights, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        """The height at age `to` of stands that are `height` tall at `age`; exactly that height at that age."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.family:
                moved = self.family.project(height, age, to)
            else:
                start = curves(age)
                moved = np.where(start > 0, height * curves(to) / start, np.nan)
        return np.where(age == to, height, np.where((moved > 0) & np.isfinite(moved + age + to), moved, np.nan))

    def fill(self, table: Table, X: np.ndarray, notes: Notes) -> Rows:
        outcome, age = self.outcomes[0], X[:, 0]
        self.predictable(X, notes)
        height, anchor_age, source = self._anchors(table, age, notes)
        curves = curves_of(outcome.form, X)
        has_site = np.isfinite(X[:, 1:]).any(axis=1)
        source = np.where((source == 0) & has_site, 3, source)

        def at(to: np.ndarray, anchored: np.ndarray) -> np.ndarray:
            """Height and its interval at the given ages, along the plot's own curve where it is `anchored`."""
            own = self.project(curves, height, anchor_age, to)
            with np.errstate(divide="ignore", invalid="ignore"):
                bounds = own * np.exp(self.drift_bounds[:, None] * drift(anchor_age, to))
            mean = np.where(to > 0, np.maximum(curves(to), 0), np.where(to == 0, 0.0, np.nan))
            return np.where(anchored, np.array([own, *bounds]), np.array([mean, *outcome.bounds(mean)]))

        def index(to: np.ndarray) -> np.ndarray:
            anchored = (source == 1) | (source == 2)
            within = ((to >= self.reach[0]) & (to <= self.reach[1])) | (anchored & (to == anchor_age))
            values = np.where(within & (source > 0), at(to, anchored), np.nan)
            return np.where(values[0] > 0, values, np.nan)

        base = self.base_ages.within(table).read(table, notes)
        own, common = index(base), index(np.full(len(X), self.common_age))
        notes.add(source == 3, say("index from site factors alone"))
        notes.add(source == 2, say("height and index projected from another visit"))
        notes.add(source == 0, say("no index: it needs a height with its age, or site factors"))
        notes.add(
            (source > 0) & np.isfinite(base) & np.isnan(own[0]),
            say("no index: the curve cannot be estimated at the base age"),
        )
        notes.add(
            self.inputs[0].outside(base) & np.isfinite(own[0]) & (base != anchor_age),
            say("the base age is outside the ages measured"),
        )
        added = with_interval(outcome.target, *at(age, (source == 2) & (age > 0)))
        for unit in dict.fromkeys(["m", self.unit]):
            value, lower, upper = convert(own, self.unit, unit)
            added |= {
                f"site_index_{unit}": value,
                f"site_index_{unit}_lower": lower,
                f"site_index_{unit}_upper": upper,
            }
        added |= {
            "base_age": base,
            "site_class": np.floor(common[0] / self.class_width + 0.5) * self.class_width,
        }
        if self.base_ages.fixed != self.common_age:
            added |= {
                f"site_index_common_{self.unit}": common[0],
                "common_age": np.full(len(X), self.common_age),
            }
        return Rows(table, added | {"index_source": pd.Categorical.from_codes(source, SOURCES)}, notes)

    def _anchors(self, table: Table, age: np.ndarray, notes: Notes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The measured height and age that each row's curve passes through, and its place in SOURCES."""
        height, target = np.full(len(age), np.nan), self.outcomes[0].target
        if name := locate(table, target):
            if table.units[name] is None and self.unit != "m" and name != target:
                raise unit_in_doubt(name, self.unit)
            unit = table.units[name] or self.unit
            height = np.where(age > 0, convert(usable_heights(table, name, unit, notes), unit, self.unit), np.nan)
        source, anchor = np.isfinite(height).astype(int), np.arange(len(age))
        key = [locate(table, name) for name in self.plot]
        if key and all(key) and source.any():
            plot = key_of(table, [name for name in key if name]).codes
            rows = pd.DataFrame({"age": age, "height": height, "plot": plot, "row": anchor})[
                (plot >= 0) & (age > 0)
            ].sort_values(["age", "height"])
            nearest = pd.merge_asof(
                rows[rows.height.isna()], rows.dropna(), on="age", by="plot", direction="nearest"
            ).dropna(subset="row_y")
            anchor[nearest.row_x], source[nearest.row_x] = nearest.row_y, 2
        return height[anchor], np.where(source > 0, age[anchor], np.nan), source
