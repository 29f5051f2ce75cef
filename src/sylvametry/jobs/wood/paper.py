"""The paper's three kinds of GRNN: overall, by radial position, and on key variables."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...learners.coding import Coded, Coding
from ...learners.forms import Form, NotEstimable
from ...learners.smoothing import KernelMean, principal_components
from ...learners.stepwise import DIRECTIONS, StepwiseSelector
from ...modelling.by_class import ByPosition, class_of, cut_points
from ...modelling.compare import Candidate, Comparison
from ...modelling.inputs import Input
from ...modelling.problem import Problem
from ...text import say
from ...validation.folds import ALL
from .settings import WoodSettings

MODELS = ("paper", "paper-by-position", *(f"paper-key-{way}" for way in (*DIRECTIONS, "start")))
THIN_ROWS, THIN_TREES = 8, 3


@dataclass
class PaperModels:
    problem: Problem
    inputs: list[Input]
    settings: WoodSettings
    position: int | None
    anatomy: list[int]  # the inputs that the networks see
    start: list[int]

    def candidates(self) -> dict[str, Candidate]:
        ways = [*DIRECTIONS, "start"] if self.start else DIRECTIONS
        found: dict[str, Candidate] = {
            "paper": lambda fold: self._overall(*self.problem.part(fold)),
            "paper-by-position": self._by_position,
        }
        return found | {f"paper-key-{way}": partial(self._on_key_variables, way) for way in ways}

    def _coded(self, X: np.ndarray) -> tuple[Coding, np.ndarray]:
        coding = Coding.standard(np.where(np.isin(np.arange(X.shape[1]), self.anatomy), X, 0), self.problem.kinds)
        return coding, coding.apply(X) * np.isin(coding.owners, self.anatomy)

    def _overall(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Form:
        coding, Z = self._coded(X)
        return Coded(coding, KernelMean.fit(Z, principal_components(Z)[0], y, groups, self.settings.spread))

    def _edges(self) -> np.ndarray:
        assert self.position is not None
        return cut_points(
            self.problem.X[:, self.position],
            None if self.problem.kinds[self.position] > 0 else self.settings.bins,
        )

    def _by_position(self, fold: int) -> Form:
        if self.position is None:
            raise NotEstimable(say("needs a column of radial positions; see {@position}"))
        (X, y, groups), edges = self.problem.part(fold), self._edges()
        classes = [class_of(X[:, self.position], edges) == place for place in range(len(edges) + 1)]
        thin = [rows.sum() < THIN_ROWS or len(np.unique(groups[rows])) < THIN_TREES for rows in classes]
        forms = [
            None if few else self._overall(X[rows], y[rows], groups[rows])
            for rows, few in zip(classes, thin, strict=True)
        ]
        return ByPosition(self.position, edges, forms, self._overall(X, y, groups))

    def _selection(self, way: str, fold: int) -> tuple[Coding, np.ndarray, StepwiseSelector]:
        X, y, _ = self.problem.part(fold)
        coding, Z = self._coded(X)
        start = np.flatnonzero(np.isin(coding.owners, self.start)).tolist() if way == "start" else None
        selector = StepwiseSelector(
            "both" if start else way, start=start, p_enter=self.settings.enter, p_remove=self.settings.remove
        )
        return coding, Z, selector.fit(Z, y)

    def _on_key_variables(self, way: str, fold: int) -> Form:
        """The overall model's steps, components included, on the variables that the search picks."""
        coding, Z, selector = self._selection(way, fold)
        _, y, groups = self.problem.part(fold)
        is_key = selector.get_support()
        projection = principal_components(Z * is_key)[0] * is_key[:, None]  # all zeros, if it picks none
        return Coded(coding, KernelMean.fit(Z, projection, y, groups, self.settings.spread))

    def key_variables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each search's combination on all samples, and its steps."""
        combinations, steps = [], []
        for name in [name for name in self.candidates() if "key" in name]:
            coding, _, selector = self._selection(name.rpartition("-")[2], ALL)
            names, about = (
                np.array([each.name for each in self.inputs])[coding.owners],
                {"target": self.problem.target, "candidate": name},
            )
            combinations.append(about | {"inputs": ", ".join(dict.fromkeys(names[selector.selected_]))})
            steps += [
                about | step | {"feature": names[step["feature"]]} for step in selector.history_.to_dict("records")
            ]
        return pd.DataFrame(combinations), pd.DataFrame(steps)

    def components(self) -> pd.DataFrame:
        """The loadings, under a first row of each component's share of the variance."""
        coding, Z = self._coded(self.problem.X)
        loadings, shares = principal_components(Z)
        kept = np.isin(coding.owners, self.anatomy)
        table = pd.DataFrame(np.vstack([shares[: loadings.shape[1]], loadings[kept]])).rename(
            columns=lambda i: f"PC{i + 1}"
        )
        table.insert(
            0,
            "input",
            pd.Series(
                [say("share of the variance"), *(self.inputs[i].name for i in coding.owners[kept])],
                dtype=object,
            ),
        )
        return table

    def checks(self, comparison: Comparison) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """Each model's output regressed on its target, on its training samples and on held-out trees."""
        problem, rows = self.problem, []
        fitted = {name: comparison.fits[name][ALL].predict(problem.X) for name in MODELS if name in comparison.fits}
        for name, values in fitted.items():
            parts = {"": np.ones(len(values), bool)}
            if isinstance(form := comparison.fits[name][ALL], ByPosition):
                at, each = problem.X[:, form.column], self.inputs[form.column]
                for place, own in enumerate(form.forms):
                    mine = class_of(at, form.edges) == place
                    ends = dict.fromkeys(
                        each.spellings[int(v)] if each.classes else f"{v:g}" for v in (at[mine].min(), at[mine].max())
                    )
                    parts["–".join(ends) if own else say("{name} (thin: overall model)", name="–".join(ends))] = mine
            for position, mine in parts.items():
                held = mine[problem.folds.scored]
                sides = {
                    "fit": (problem.y[mine], values[mine]),
                    "test": (comparison.observed[held], comparison.predicted[name][held]),
                }
                lines = {
                    f"{side}_{part}": value
                    for side, pair in sides.items()
                    for part, value in output_on_target(*pair).items()
                }
                rows.append(
                    {
                        "target": problem.target,
                        "candidate": name,
                        "position": position,
                        "rows": int(mine.sum()),
                        **lines,
                    }
                )
        return pd.DataFrame(rows).assign(position=pd.Series([row["position"] for row in rows], dtype=object)), fitted


def output_on_target(target: np.ndarray, output: np.ndarray) -> dict[str, float]:
    """MATLAB's `postreg`: slope, intercept and Pearson's r."""
    if len(target) < 3 or not np.ptp(target):
        return dict.fromkeys(("slope", "intercept", "r"), np.nan)
    slope = np.mean((target - target.mean()) * (output - output.mean())) / target.var()
    r = slope * target.std() / output.std() if np.ptp(output) else np.nan
    return {"slope": slope, "intercept": output.mean() - slope * target.mean(), "r": r}
