"""The site model: an index from a measured height, from another visit, or from site factors alone."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...fieldbook.plots import nested
from ...fieldbook.sizes import question_other_heights, stand_heights
from ...fieldbook.tree_columns import unit_in_doubt
from ...fieldbook.vocabulary import header, roles
from ...modelling.inputs import read_inputs
from ...saved import require
from ...tables.units import convert, units_like
from ...text import say
from ..common.rows import Rows, with_interval
from ..common.settings import Predict
from ..common.table_model import TableModel
from .base_age import BaseAges
from .curves import CompactFamily, Family, Heights, curves_of
from .visits import drift, latest, pooled, series_of

SOURCES = ["", "measured height", "another visit", "site factors alone"]


@dataclass(frozen=True, kw_only=True)
class Stands:
    """What a site index is worked out from, for each row."""

    book: Fieldbook
    X: np.ndarray  # age, then the site factors
    height: np.ndarray  # as measured, in the model's unit
    plot: Key  # false where one visit says nothing of another
    base_age: np.ndarray
    base_ages: BaseAges


@dataclass
class SiteModel(TableModel, tag="SiteModel"):
    family: Family | None  # from remeasurements; without it, a plot keeps its ratio to its site's curve
    plot: list[str]  # columns that tell which rows are visits to one plot
    base_ages: BaseAges
    common_age: float
    class_width: float
    drift_bounds: np.ndarray  # of the 90% interval, in log height per unit of `drift`
    reach: np.ndarray  # the ages at which these data can give a height
    headers: list[str] = field(default_factory=list, kw_only=True)  # of every column in training
    pools_visits: bool = field(default=False, kw_only=True)  # whether a plot's visits give it one index
    compact_family: CompactFamily | None = field(default=None, kw_only=True)
    settings: ClassVar = (*TableModel.settings, "target", "base_age", "composition", "species", "shares")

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

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        subject = self.understand(book, settings).subject
        ageless = book.locate(self.inputs[0].name) is None and len(self.inputs) > 1  # Bare land has no age.
        X = read_inputs(self.inputs[ageless:], book)
        X = np.column_stack([np.full(len(X), np.nan), X]) if ageless else X
        trained = [name for name in map(book.locate, self.plot) if name]
        if self.plot and len(trained) == len(self.plot) and not (settings.plot or settings.group):
            subject = nested(book, trained, book.with_role(*roles("larger_than_plots")), False)
        base_ages = self.base_ages.carried(book, settings)
        name = self._height_column(book, settings.target)
        height = self._heights(book, name) if name else np.full(len(X), np.nan)
        if self.pools_visits:
            subject = series_of(book, subject, X[:, 0], height, is_named=bool(settings.plot))
        elif not self.plot:
            subject = Key.of(book, [])
        stands = Stands(
            book=book,
            X=X,
            height=height,
            plot=subject,
            base_age=base_ages.read(book),
            base_ages=base_ages,
        )
        rows = self.rate(stands)
        if name is None and settings.target is None:
            expected = np.asarray(rows.added[f"{self.outcomes[0].target}_predicted"])
            inputs = [book.locate(each.name) or "" for each in self.inputs]
            question_other_heights(book, expected, self.unit, [*self.headers, *inputs], "target")
        return rows

    def _height_column(self, book: Fieldbook, given: str | None) -> str | None:
        """A mean height does not stand in for a dominant one unasked."""
        target = self.outcomes[0].target
        if given is not None:
            return book.find(given, "target")
        alike = [
            role for role in roles("site_targets") if role != "mean_height" or header(target).role != "dominant_height"
        ]
        return book.locate(target) or next((name for name in book.with_role(*alike) if name not in self.headers), None)

    def _heights(self, book: Fieldbook, name: str) -> np.ndarray:
        if book.units[name] is None and self.unit != "m" and name != self.outcomes[0].target:
            raise unit_in_doubt(book, name, self.unit, "m")
        unit = book.units[name] or self.unit
        book.account.chose(say("dominant height"), name, unit)
        return convert(stand_heights(book, name, unit), unit, self.unit)

    def project(self, curves: Heights, height: np.ndarray, age: np.ndarray, to: np.ndarray) -> np.ndarray:
        """The height at age `to` of stands that are `height` tall at `age`; exactly that height at that age."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.family:
                moved = self.family.project(height, age, to)
            else:
                start = curves(age)
                moved = np.where(start > 0, height * curves(to) / start, np.nan)
        return np.where(age == to, height, np.where((moved > 0) & np.isfinite(moved + age + to), moved, np.nan))

    def rate(self, stands: Stands) -> Rows:
        book, X = stands.book, stands.X
        outcome, age = self.outcomes[0], X[:, 0]
        plot = stands.plot.codes if self.pools_visits else np.full(len(X), -1)
        base = latest(plot, age, stands.base_age)
        self.predictable(book, X)
        height, anchor_age, source = self._anchors(stands)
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

        def of_plot(to: np.ndarray, by_visit: np.ndarray) -> np.ndarray:
            value, span = pooled(plot, np.where(source == 1, by_visit[0], np.nan), age, to)
            return np.where(np.isfinite(value), value * np.exp([0, *self.drift_bounds] * span[:, None]).T, by_visit)

        common_age = np.full(len(X), self.common_age)
        by_visit = index(common_age)
        common = of_plot(common_age, by_visit)
        own = common if (base == common_age).all() else of_plot(base, index(base))
        book.account.note(source == 3, say("index from site factors alone"))
        book.account.note(source == 2, say("height and index projected from another visit"))
        book.account.note(source == 0, say("no index: it needs a height with its age, or site factors"))
        book.account.note(
            (source > 0) & np.isfinite(base) & np.isnan(own[0]),
            say("no index: the curve cannot be estimated at the base age"),
        )
        book.account.note(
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
            "site_class": np.maximum(np.floor(common[0] / self.class_width + 0.5), 1) * self.class_width,
        }
        if stands.plot:
            added[f"visit_index_{self.unit}"] = np.where(source == 1, by_visit[0], np.nan)
        if stands.base_ages.fixed != self.common_age:
            added |= {
                f"site_index_common_{self.unit}": common[0],
                "common_age": np.full(len(X), self.common_age),
            }
        return Rows(book, added | {"index_source": pd.Categorical.from_codes(source, SOURCES)})

    def _anchors(self, stands: Stands) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The measured height and age that each row's curve passes through, and its place in SOURCES."""
        age = stands.X[:, 0]
        height = np.where(age > 0, stands.height, np.nan)
        source, anchor = np.isfinite(height).astype(int), np.arange(len(age))
        if stands.plot and source.any():
            plot = stands.plot.codes
            rows = pd.DataFrame({"age": age, "height": height, "plot": plot, "row": anchor})[
                (plot >= 0) & (age > 0)
            ].sort_values(["age", "height"])
            nearest = pd.merge_asof(
                rows[rows.height.isna()], rows.dropna(), on="age", by="plot", direction="nearest"
            ).dropna(subset="row_y")
            anchor[nearest.row_x], source[nearest.row_x] = nearest.row_y, 2
        return height[anchor], np.where(source > 0, age[anchor], np.nan), source
