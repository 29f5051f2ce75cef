"""The table of estimates: every quantity, in the whole and in every class, with its errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...sampling.estimator import Estimator, half_width
from ...sampling.model_errors import ErrorSource, Variance, class_variances, joint_freedom
from .classes import Split
from .groupings import Grouping, groupings
from .sample import Sampled
from .tally import Tally
from .variables import Quantity, Variable

FIGURES = [
    "plots",
    "mean",
    "mean_standard_error",
    "total",
    "standard_error",
    "model_error",
    "lower",
    "upper",
    "error_pct",
    "degrees_of_freedom",
]
OWN_COLUMNS = ["variable", "unit", "component", *FIGURES]


@dataclass(frozen=True, kw_only=True)
class Estimation:
    """One quantity, on the plots that have it."""

    quantity: Quantity
    sample: Sampled
    errors: dict[str, list[ErrorSource]]  # by cause, on the trees that count
    confidence: float
    is_change: bool = False  # which may be negative, whatever the plots show

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(self.sample.design)

    def rows(self, grouping: Grouping) -> pd.DataFrame | None:
        """None where the classes are of trees, and the quantity is a plot's own."""
        quantity = self.quantity
        if grouping.splits_trees and quantity.numerator.of_trees is None:
            return None
        denominator = quantity.denominator
        figures = self._ratios(grouping, denominator) if denominator else self._totals(grouping)
        plots = grouping.plot_counts(self.sample.design.sampled)
        table = pd.DataFrame(
            {"variable": quantity.name, "unit": quantity.unit, **grouping.labels, "plots": plots, **figures}
        )
        return table.reindex(columns=["variable", "unit", *grouping.labels, *FIGURES])[plots > 0]

    def _totals(self, grouping: Grouping) -> dict[str, np.ndarray]:
        variable = self.quantity.numerator
        domains = grouping.domains
        totals, means = self.estimator.totals_and_means(grouping.matrix(variable), domains)
        of_model = self._model_variance(grouping, variable.responses)
        figures = {"mean": means.value, "mean_standard_error": means.standard_error}
        hectares = self.sample.hectares
        if hectares is None:
            shares = np.bincount(domains.of_plots, self.sample.design.weights)[domains.of_classes]
            of_model = of_model.scaled(1 / np.where(shares > 0, shares, np.nan))
            return figures | self._interval(means.value, means.standard_error, of_model, means.freedom)
        total = hectares * totals.value
        error = hectares * totals.standard_error
        interval = self._interval(total, error, of_model.scaled(hectares), totals.freedom)
        return figures | {"total": total, "standard_error": error} | interval

    def _ratios(self, grouping: Grouping, denominator: Variable) -> dict[str, np.ndarray]:
        """A tree's variable is of the class alone, above and below. A plot's is of the whole domain."""
        numerator = self.quantity.numerator
        domains = grouping.domains
        below = grouping.matrix(denominator)
        partners = domains.of_classes if denominator.of_trees is None else np.arange(len(grouping.labels))
        ratios = self.estimator.ratios(grouping.matrix(numerator), below, partners, domains)
        responses = dict(numerator.responses)
        for cause, response in denominator.responses.items():
            responses[cause] = responses.get(cause, 0) - np.nan_to_num(ratios.value)[grouping.of_trees] * response
        divisor = np.abs(self.sample.design.weights @ below)[partners]
        of_model = self._model_variance(grouping, responses).scaled(1 / np.where(divisor > 0, divisor, np.nan))
        interval = self._interval(ratios.value, ratios.standard_error, of_model, ratios.freedom)
        return {"mean": ratios.value, "mean_standard_error": ratios.standard_error} | interval

    def _model_variance(self, grouping: Grouping, responses: dict[str, np.ndarray]) -> Variance:
        """Of each class's total, per hectare of the whole area."""
        count = len(grouping.labels)
        if not responses or grouping.tally is None or grouping.of_trees is None:
            return Variance(np.zeros(count), np.zeros(count))
        weights = self.sample.design.weights[grouping.tally.plot]
        effects = {cause: weights * response for cause, response in responses.items()}
        causes = [(source, effects[cause]) for cause in effects for source in self.errors.get(cause, [])]
        return class_variances(causes, grouping.of_trees, count)

    def _interval(
        self, value: np.ndarray, of_sampling: np.ndarray, of_models: Variance, freedom: np.ndarray
    ) -> dict[str, np.ndarray]:
        of_model = np.sqrt(of_models.value)
        freedom = joint_freedom(of_sampling**2, freedom, of_models)
        reach = half_width(np.hypot(of_sampling, of_model), freedom, self.confidence)
        parts = [each.of_plots for each in (self.quantity.numerator, self.quantity.denominator) if each]
        floor = -np.inf if self.is_change or any((values < 0).any() for values in parts) else 0
        return {
            "model_error": of_model,
            "lower": np.maximum(value - reach, floor),
            "upper": value + reach,
            "error_pct": 100 * reach / np.where(value != 0, np.abs(value), np.nan),
            "degrees_of_freedom": freedom,
        }


def named_apart(splits: Sequence[Split]) -> list[Split]:
    """Under names that the table's own columns do not have."""
    return [replace(each, name=f"{each.name}_class") if each.name in OWN_COLUMNS else each for each in splits]


def estimate_table(estimations: Sequence[Estimation], splits: Sequence[Split], tally: Tally | None) -> pd.DataFrame:
    plots = len(estimations[0].sample.design.weights)
    every = list(groupings(splits, plots, tally))
    return pd.concat([each.rows(grouping) for each in estimations for grouping in every], ignore_index=True)
