"""The site model: an index from a measured height, from another visit, or from site factors alone."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ...export.forms import trace_form
from ...export.outcomes import class_counts
from ...export.program import Program
from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...fieldbook.plots import nested
from ...fieldbook.sizes import question_other_heights, stand_heights
from ...fieldbook.tree_columns import unit_in_doubt
from ...fieldbook.vocabulary import header, roles
from ...mapping.predictor import Predictor
from ...modelling.inputs import Input, read_inputs
from ...modelling.outcome import Outcome
from ...saved import require
from ...tables.units import convert, units_like
from ...text import DataError, say
from ..common.guides import AGE
from ..common.rows import Rows
from ..common.settings import Predict
from ..common.table_model import TableModel
from .base_age import BaseAges
from .curves import Anamorphic, AtAge, CompactFamily, Family, Gada, curves_of, project, with_age
from .rating import Stands, rate
from .visits import series_of

ANY_AGE = (0, 1e6)  # years: the reach of a curve that has no limit, in numbers that JSON holds
EXAMPLE_HEIGHTS = (0.5, 1.6)  # times the middle one: the range of measured heights that an export offers


@dataclass(kw_only=True, repr=False, eq=False)
class SiteModel(TableModel, tag="SiteModel"):
    family: Family | None  # from remeasurements; without it, a plot keeps its ratio to its site's curve
    plot: list[str]  # columns that tell which rows are visits to one plot
    base_ages: BaseAges
    common_age: float
    class_width: float
    drift_bounds: np.ndarray  # of the 90% interval, in log height per unit of `drift`
    reach: np.ndarray  # the youngest and oldest ages at which these data can give a height
    headers: list[str] = field(default_factory=list)  # of every column in training
    pools_visits: bool = False  # whether a plot's visits give it one index
    compact_family: CompactFamily | None = None
    settings: ClassVar = (*TableModel.settings, "target", "base_age", "composition", "species", "shares")

    @property
    def outcome(self) -> Outcome:
        """Dominant height."""
        return self.outcomes[0]

    @property
    def unit(self) -> str:
        return self.outcome.unit or "m"

    def reaches(self, age: Any) -> Any:
        youngest, oldest = self.reach
        return (age >= youngest) & (age <= oldest)

    def columns(self) -> list[str]:
        return [*super().columns(), self.outcome.target]

    def rehearse(self) -> None:
        super().rehearse()
        require(self.drift_bounds.shape == self.reach.shape == (2,))
        require(self.unit in units_like("m") and self.class_width > 0)
        curves = curves_of(self.outcome.form, np.zeros((1, len(self.inputs))))
        one = np.ones(1)
        project(self.family, curves, height=one, age=one, to=2 * one)

    def trial_inputs(self) -> list[Input]:
        inputs = [*self.inputs, Input(self.outcome.target, "number", self.unit)]
        if not self.base_ages.fixed:
            inputs.append(Input("base_age", "number", "years", usual=self.common_age))
        return inputs

    def predictor(self) -> Predictor:
        """The index of bare land at the common age. No layer need give an age."""
        of_height = super().predictor()
        if not self.reaches(self.common_age):
            raise DataError(say("No site index can be given at age {age:g}.", age=self.common_age))
        index = replace(
            self.outcome,
            target=f"site_index_at_{self.common_age:g}",
            form=AtAge(self.outcome.form, self.common_age),
            compact=None,
        )
        return replace(of_height, outputs=[index], constants={self.inputs[AGE].name: self.common_age})

    def compact(self, program: Program) -> Self:
        model = super().compact(program)
        if self.family is None or isinstance(self.family, Gada | Anamorphic):
            return model
        if compact := self.compact_family:
            message = (
                "The delivered site curves have no equation, so the index follows {name}. It carries a held-out plot "
                "forward with an RMSE of {rmse:.4g}, against {delivered:.4g}."
            )
            program.about.append(say(message, name=compact.name, rmse=compact.rmse, delivered=compact.delivered_rmse))
        return replace(model, family=compact.family if compact else None, compact_family=None)

    def trace_outputs(self, program: Program, x: list[Any]) -> list[Any]:
        (site_height,) = super().trace_outputs(program, x)
        if self.reaches(self.common_age):
            program.output(f"site_index_{self.unit}", self._trace_index(program, x, site_height))
            program.about.append(say("The site index is at age {age:g}.", age=self.common_age))
        return [site_height]

    def _trace_index(self, program: Program, x: list[Any], site_height: Any) -> Any:
        middle = float(np.median(self.outcome.interval.knots).round(1))
        low, high = (share * middle for share in EXAMPLE_HEIGHTS)
        about = say("{unit}, as measured; only the index needs it", unit=self.unit)
        measured = program.number(self.outcome.target, about, middle, (low, high))
        program.for_last_output = program.arguments[-1]
        if isinstance(self.family, Gada):
            return self.family.project(measured, x[AGE], self.common_age)
        if isinstance(self.family, Anamorphic):
            now = trace_form(program, self.family.guide, [x[AGE]], [])
            return measured * trace_form(program, self.family.guide, [self.common_age], []) / now
        at_common_age = [*x]
        at_common_age[AGE] = self.common_age
        return measured * trace_form(program, self.outcome.form, at_common_age, class_counts(self.inputs)) / site_height

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        subject = self.understand(book, settings).subject
        X = self._read_inputs(book)
        plot = self._plot_as_trained(book, settings, subject)
        base_ages = self.base_ages.carried(book, settings)
        column = self._height_column(book, settings.target)
        height = self._heights(book, column) if column else np.full(len(X), np.nan)
        if self.pools_visits:
            plot = series_of(book, plot, X[:, AGE], height, is_named=bool(settings.plot))
        elif not self.plot:
            plot = Key.of(book, [])
        stands = Stands(book=book, X=X, height=height, plot=plot, base_age=base_ages.read(book), base_ages=base_ages)
        rows = rate(self, stands)
        if column is None and settings.target is None:
            expected = np.asarray(rows.added[f"{self.outcome.target}_predicted"])
            inputs = [book.locate(each.name) or "" for each in self.inputs]
            question_other_heights(book, expected, self.unit, [*self.headers, *inputs], "target")
        return rows

    def _read_inputs(self, book: Fieldbook) -> np.ndarray:
        """Bare land has no age, so a table with site factors may lack that column."""
        factors = [each for place, each in enumerate(self.inputs) if place != AGE]
        if factors and book.locate(self.inputs[AGE].name) is None:
            return with_age(np.full(len(book), np.nan), read_inputs(factors, book))
        return read_inputs(self.inputs, book)

    def _plot_as_trained(self, book: Fieldbook, settings: Predict, otherwise: Key) -> Key:
        """The columns that told plots apart in training, if the table has them all and the user names no others."""
        trained = [name for name in map(book.locate, self.plot) if name]
        if self.plot and len(trained) == len(self.plot) and not (settings.plot or settings.group):
            return nested(book, trained, book.with_role(*roles("larger_than_plots")), False)
        return otherwise

    def _height_column(self, book: Fieldbook, given: str | None) -> str | None:
        """A mean height does not stand in for a dominant one unasked."""
        if given is not None:
            return book.find(given, "target")
        target = self.outcome.target
        is_dominant = header(target).role == "dominant_height"
        alike = [role for role in roles("site_targets") if not (is_dominant and role == "mean_height")]
        return book.locate(target) or next((name for name in book.with_role(*alike) if name not in self.headers), None)

    def _heights(self, book: Fieldbook, name: str) -> np.ndarray:
        if book.units[name] is None and self.unit != "m" and name != self.outcome.target:
            raise unit_in_doubt(book, name, self.unit, "m")
        unit = book.units[name] or self.unit
        book.account.chose(say("dominant height"), name, unit)
        return convert(stand_heights(book, name, unit), unit, self.unit)
