"""Score how well each model carries a held-out plot's height from one visit to another."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...fieldbook.keys import Key
from ...fieldbook.samples import measurement_years
from ...modelling.compare import Comparison
from ...validation.folds import ALL, CrossFit, cross_fit
from ...validation.scores import FAR_WORSE, score_table
from ..common.guides import GUIDES, Guide
from ..common.study import Study
from .curves import GADA, Anamorphic, CompactFamily, Family, curves_of
from .remeasured import Pairs, fit_family


@dataclass(frozen=True)
class Chosen:
    name: str
    family: Family | None  # None where a plot keeps its ratio to the delivered model's curve
    compact: CompactFamily | None = None


@dataclass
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
        pairs = Pairs.find(plot.codes[problem.rows], problem.X[:, 0], problem.y, year[problem.rows])
        if pairs is None:
            return None

        def fit(name: str, fold: int) -> Family:
            return fit_family(name, pairs.only(problem.folds.of_row != fold))

        names = ["auto", *GADA]
        families = cross_fit({name: partial(fit, name) for name in names}, problem.folds, names)
        return cls(plot.columns, pairs, families) if "auto" in families.final else None

    def family(self, name: str, fold: int) -> Family:
        self.families.require(name)
        return self.families.final[name] if fold == ALL else self.families.by_fold[name][fold]

    def choose(self, comparison: Comparison) -> Chosen:
        """The free family, unless a classical one carries held-out plots forward clearly better."""
        scored = self.scores(comparison, "auto")
        if scored is None:
            return Chosen("auto", self.family("auto", ALL), None)
        table = scored[0].set_index("candidate")
        own = table.rmse["auto"]
        classical = table.drop("auto")
        best = str(classical.rmse.idxmin())
        guide = comparison.fits[best][ALL] if best in GUIDES else None
        compact = Anamorphic(guide) if isinstance(guide, Guide) else self.family(best, ALL)
        is_clear = ~classical.tied_with_delivered | (own > FAR_WORSE * classical.rmse)
        if ((classical.rmse < own) & is_clear).any():
            return Chosen(best, compact, None)
        stand_in = CompactFamily(name=best, family=compact, rmse=float(table.rmse[best]), delivered_rmse=float(own))
        return Chosen("auto", self.family("auto", ALL), stand_in)

    def scores(self, comparison: Comparison, delivered: str) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """Every candidate's scores, and the delivered one's log errors with the ages that they span."""
        problem, parts = comparison.problem, []
        ratios = [
            name
            for name in dict.fromkeys([*GUIDES, delivered])
            if name in comparison.fits and name not in self.families.final
        ]
        for fold in range(problem.folds.run):
            held = self.pairs.only(problem.folds.of_row == fold)
            start, end = np.append(held.first, held.second), np.append(held.second, held.first)
            height, age, to = held.height[start], held.age[start], held.age[end]
            moved = {name: self.family(name, fold).project(height, age, to) for name in self.families.final}
            for name in ratios:
                curves = curves_of(comparison.fits[name][fold], problem.X[start])
                moved[name] = height * curves(to) / np.maximum(curves(age), 1e-9)
            moved = {
                name: np.where(np.isfinite(values) & (values > 0), values, height) for name, values in moved.items()
            }
            parts.append(
                pd.DataFrame(
                    {
                        "age": age,
                        "to": to,
                        "observed": held.height[end],
                        "group": problem.folds.groups[start],
                        **moved,
                    }
                )
            )
        both = pd.concat(parts, ignore_index=True)
        ahead, back, names = (
            both[both.to > both.age],
            both[both.to < both.age],
            [*self.families.final, *ratios],
        )
        if len(ahead) < 2:
            return None
        table = score_table(
            problem.target,
            ahead.observed.to_numpy(),
            {n: ahead[n].to_numpy() for n in names},
            ahead.group.to_numpy(),
            delivered,
            {},
        )
        table["back_rmse"] = [np.sqrt(np.mean((back[name] - back.observed) ** 2)) for name in table.candidate]
        table = table.rename(columns={"rows": "pairs"})[
            ["candidate", "delivered", "pairs", "rmse", "rmse_se", "bias", "back_rmse", "tied_with_delivered"]
        ]
        return table, both[["age", "to"]].assign(error=np.log(both.observed / both[delivered]))
