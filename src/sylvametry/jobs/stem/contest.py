"""One target's candidates on the same folds, and what is delivered of them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...learners.forms import Form
from ...learners.members import MEMBERS
from ...modelling.compare import Comparison, compare_candidates
from ...modelling.outcome import UNBOUNDED, Outcome
from ...modelling.problem import Problem
from ...validation.folds import ALL
from ...validation.intervals import Interval, conformal_bounds
from ...validation.scores import clearly_better
from ...work import parallel_map
from ..equations.forms import Layout
from ..equations.uncertainty import Uncertainty
from .classical import fit_classical
from .corrections import Correcting, as_one
from .pooled import Pooled, Scatter
from .settings import CLASSICAL, CORRECTIONS, POOLED, StemSettings

TREES_PER_SIZE = 60  # in each class of sizes that has an error of its own,
MOST_SIZES = 10  # up to so many classes
EXACT = 1e-9  # as a share: an error so small is rounding


class _Prepared(NamedTuple):
    """What the candidates of one fold start from."""

    pooled: Pooled
    correcting: Correcting


@dataclass(frozen=True, kw_only=True)
class Contest:
    comparison: Comparison
    pooled: Pooled  # on all trees

    @classmethod
    def run(cls, problem: Problem, layout: Layout, settings: StemSettings) -> "Contest":
        def prepare(fold: int) -> _Prepared:
            pooled = Pooled.fit(problem.target, layout, problem.inputs, problem.part(fold))
            return _Prepared(pooled, Correcting.of(pooled.allometry, problem.part(fold), problem.seed))

        def classical(name: str, fold: int) -> Form:
            return fit_classical(name, layout, problem.part(fold))

        def corrected(name: str, fold: int) -> Form:
            correcting = prepared[fold].correcting
            return correcting.plain if name == POOLED else correcting.fit(MEMBERS[name])

        folds = [ALL, *range(problem.folds.run)]
        prepared = dict(zip(folds, parallel_map(prepare, folds), strict=True))
        comparison = compare_candidates(
            problem,
            settings.method,
            others={name: partial(classical, name) for name in CLASSICAL},
            members={name: partial(corrected, name) for name in (POOLED, *CORRECTIONS)},
            estimators=settings.candidates,
        )
        return cls(comparison=comparison, pooled=prepared[ALL].pooled)

    @property
    def classical(self) -> list[str]:
        """Those that could be fitted, the best first."""
        return sorted((name for name in CLASSICAL if name in self.comparison.fits), key=self.comparison.rmse)

    def better_classical(self) -> str | None:
        """One that clearly beats the default, as it may where the quantity truly falls with height."""
        found = self.comparison
        rivals = {name: found.predicted[name] for name in self.classical}
        is_default = found.method == "auto" and found.rmse("auto") > EXACT * found.observed.mean()
        return clearly_better(found.observed, found.predicted["auto"], rivals, found.groups) if is_default else None

    def outcome(self, unit: str | None) -> Outcome:
        outcome = self.comparison.outcome(unit, compact=[*CLASSICAL, POOLED])
        assert outcome.compact is not None
        return replace(
            outcome,
            form=as_one(outcome.form),
            interval=self._interval(self.comparison.method),
            compact=replace(outcome.compact, interval=self._interval(outcome.compact.name)),
        )

    def _interval(self, name: str) -> Interval:
        """A stem's error is a share of its size, beyond the felled trees too. That share differs between sizes."""
        rows = self.comparison.predicted[name] > 0
        predicted = self.comparison.predicted[name][rows]
        errors = self.comparison.observed[rows] / predicted - 1
        count = int(np.clip(len(errors) // TREES_PER_SIZE, 1, MOST_SIZES))
        sizes = np.argsort(np.argsort(predicted)) * count // len(predicted)
        by_size = (
            pd.DataFrame({"knot": predicted, "share": np.abs(errors)})
            .groupby(sizes)
            .agg({"knot": "median", "share": "mean"})
        )
        knots = np.array([0, *by_size.knot, UNBOUNDED])
        scales = knots * (np.pad(by_size.share, 1, mode="edge") + EXACT)
        low, high = conformal_bounds(errors * predicted / np.interp(predicted, knots, scales))
        return Interval(knots=knots, scales=scales, low=low, high=high)

    def uncertainty(self) -> Uncertainty:
        found = self.comparison
        problem = found.problem
        fitted_groups = len(np.unique(problem.folds.groups)) * (1 - 1 / problem.folds.count)
        scatter = Scatter.of(found.observed, found.predicted[found.method], found.groups, fitted_groups)
        return self.pooled.uncertainty(
            problem.X, self.pooled.allometry.predict(problem.X), problem.folds.groups, scatter
        )
