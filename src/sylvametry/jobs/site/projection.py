"""Score how well each model carries a held-out plot's height from one visit to another, and choose among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...fieldbook.keys import Key
from ...fieldbook.samples import measurement_years
from ...modelling.compare import Comparison
from ...validation.folds import ALL, CrossFit, cross_fit
from ...validation.scores import clearly_better, score_table
from ..common.gada import GADA
from ..common.guides import AGE, GUIDES, Guide
from ..common.study import Study
from .curves import Anamorphic, CompactFamily, Family, curves_of
from .pairs import Pairs, fit_family
from .visits import drift

ENVELOPE = "auto"  # the free family's name among the candidates
FEWEST_SCORED = 2  # pairs, which a standard error needs
LEAST_HEIGHT = 1e-9  # of a curve, by which a measured height is divided
COLUMNS = ["candidate", "delivered", "pairs", "rmse", "rmse_se", "bias", "back_rmse", "tied_with_delivered"]


@dataclass(frozen=True, kw_only=True)
class Projections:
    """Held-out heights, each carried from one visit's age to another's by every candidate."""

    age: np.ndarray
    to: np.ndarray
    observed: np.ndarray
    groups: np.ndarray
    predicted: dict[str, np.ndarray]

    def where(self, kept: np.ndarray) -> "Projections":
        return Projections(
            age=self.age[kept],
            to=self.to[kept],
            observed=self.observed[kept],
            groups=self.groups[kept],
            predicted={name: values[kept] for name, values in self.predicted.items()},
        )

    def forward(self) -> "Projections":
        return self.where(self.to > self.age)

    def rmse(self, name: str) -> float:
        return float(np.sqrt(np.mean((self.predicted[name] - self.observed) ** 2)))

    def errors_per_drift(self, name: str) -> np.ndarray:
        return np.log(self.observed / self.predicted[name]) / drift(self.age, self.to)

    def scores(self, delivered: str) -> pd.DataFrame:
        forward = self.forward()
        backward = self.where(self.to < self.age)
        table = score_table("", forward.observed, forward.predicted, forward.groups, delivered, {})
        return table.assign(pairs=table.rows, back_rmse=table.candidate.map(backward.rmse))[COLUMNS]


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """The curves along which a measured plot is carried to another age."""

    name: str
    family: Family | None = None  # None where a plot keeps its ratio to the delivered model's curve
    compact: CompactFamily | None = None
    projections: Projections | None = None  # None where too few pairs were held out


@dataclass(frozen=True, kw_only=True)
class Remeasured:
    key: list[str]
    pairs: Pairs
    families: CrossFit[Family]

    @classmethod
    def find(cls, study: Study, plot: Key) -> "Remeasured | None":
        """`plot` tells the visits to one stand or stem, even where something larger is held out."""
        (problem,) = study.problems
        if not plot:
            return None
        year = measurement_years(study.book)
        pairs = Pairs.find(plot.codes[problem.rows], problem.X[:, AGE], problem.y, year[problem.rows])
        if pairs is None:
            return None

        def fit(name: str, fold: int) -> Family:
            return fit_family(name, pairs.within(problem.folds.of_row != fold))

        names = [ENVELOPE, *GADA]
        families = cross_fit({name: partial(fit, name) for name in names}, problem.folds, names)
        return cls(key=plot.columns, pairs=pairs, families=families) if ENVELOPE in families.final else None

    def family(self, name: str, fold: int) -> Family:
        self.families.require(name)
        return self.families.final[name] if fold == ALL else self.families.by_fold[name][fold]

    def as_asked(self, comparison: Comparison) -> Chosen:
        """The method's own curves: a GADA form, or else the ratio to the delivered model."""
        method = comparison.method
        family = self.family(method, ALL) if method in GADA else None
        return Chosen(name=method, family=family, projections=self._projections(comparison, [*GUIDES, method]))

    def choose(self, comparison: Comparison) -> Chosen:
        """The free family, unless a classical one carries held-out plots forward clearly better."""
        envelope = self.family(ENVELOPE, ALL)
        projections = self._projections(comparison, list(GUIDES))
        if projections is None:
            return Chosen(name=ENVELOPE, family=envelope)
        forward = projections.forward()
        classical = {name: values for name, values in forward.predicted.items() if name != ENVELOPE}
        if better := clearly_better(forward.observed, forward.predicted[ENVELOPE], classical, forward.groups):
            return Chosen(name=better, family=self._classical(better, comparison), projections=projections)
        best = min(classical, key=forward.rmse)
        compact = CompactFamily(
            name=best,
            family=self._classical(best, comparison),
            rmse=forward.rmse(best),
            delivered_rmse=forward.rmse(ENVELOPE),
        )
        return Chosen(name=ENVELOPE, family=envelope, compact=compact, projections=projections)

    def _classical(self, name: str, comparison: Comparison) -> Family:
        if name in GADA:
            return self.family(name, ALL)
        guide = comparison.fits[name][ALL]
        assert isinstance(guide, Guide)
        return Anamorphic(guide)

    def _projections(self, comparison: Comparison, models: Sequence[str]) -> Projections | None:
        """Every held-out pair, both ways: along each family, and by its ratio to each of the `models`."""
        problem = comparison.problem
        age = self.pairs.age
        height = self.pairs.height
        held = [self.pairs.visits.within(problem.folds.of_row == fold) for fold in range(problem.folds.run)]
        if sum(map(len, held)) < FEWEST_SCORED:
            return None
        starts = [np.append(visits.earlier, visits.later) for visits in held]
        ends = [np.append(visits.later, visits.earlier) for visits in held]

        def carried(name: str, fold: int) -> np.ndarray:
            """A candidate that gives no height is scored as if the plot had not grown."""
            start = starts[fold]
            to = age[ends[fold]]
            if name in self.families.final:
                values = self.family(name, fold).project(height[start], age[start], to)
            else:
                curves = curves_of(comparison.fits[name][fold], problem.X[start])
                values = height[start] * curves(to) / np.maximum(curves(age[start]), LEAST_HEIGHT)
            return np.where(np.isfinite(values) & (values > 0), values, height[start])

        names = dict.fromkeys([*self.families.final, *(name for name in models if name in comparison.fits)])
        return Projections(
            age=age[np.concatenate(starts)],
            to=age[np.concatenate(ends)],
            observed=height[np.concatenate(ends)],
            groups=problem.folds.groups[np.concatenate(starts)],
            predicted={name: np.concatenate([carried(name, fold) for fold in range(len(held))]) for name in names},
        )
