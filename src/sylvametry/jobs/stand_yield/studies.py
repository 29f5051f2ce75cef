"""The paper's sensitivity studies, and its plan for covering every class with few plots."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...learners.coding import Coding
from ...learners.forms import NotEstimable
from ...learners.members import rbf
from ...modelling.compare import fit_member, prepare
from ...text import say
from ...validation.scores import accuracy
from ...work import parallel_map
from .paper import MODELS, PaperModels

HIDDEN = range(10, 101, 10)
RATES, MOMENTA = (0.1, 0.15, 0.2, 0.3, 0.5, 0.7), (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # the paper's figure 3
SAMPLE_SIZES = (9, 17, 26, 35, 44, 45, 52, 61)
MOST_PATTERNS = 3000
# Within these, of classes and of patterns × factors, integer programming takes seconds at most.
MOST_CLASSES_SOLVED, MOST_CELLS_SOLVED = 100, 21_000


def covering_rows(classes: np.ndarray) -> np.ndarray:
    """Few rows in which every class of every column appears: the very fewest, unless the problem is large."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    codes = np.nan_to_num(classes, nan=-1).astype(int)
    rows = pd.DataFrame(codes).drop_duplicates().index.to_numpy()
    if len(rows) > MOST_PATTERNS:  # A few rows of each class keep it solvable and small.
        each = max(MOST_PATTERNS // (codes.max(axis=0) + 1).sum(), 1)
        rows = np.unique(np.concatenate([pd.Series(rows).groupby(column[rows]).head(each) for column in codes.T]))
    holds = _incidence(codes[rows])
    if not 0 < holds.shape[0] <= MOST_CLASSES_SOLVED or holds.nnz > MOST_CELLS_SOLVED:
        return rows[_greedy_cover(holds)]
    plan = milp(
        np.ones(len(rows)),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(holds, 1),
        options={"node_limit": 200},
    )
    return rows[plan.x > 0.5]


def _incidence(codes: np.ndarray) -> Any:
    """A sparse matrix of all the columns' classes by the rows, with 1 where the row is of the class."""
    from scipy.sparse import csc_array

    row, column = np.nonzero(codes >= 0)
    classes, which = np.unique(column * (codes.max() + 1) + codes[row, column], return_inverse=True)
    return csc_array((np.ones(len(row)), (which, row)), shape=(len(classes), len(codes)))


def _greedy_cover(holds: Any) -> np.ndarray:
    """Take the row that adds most classes, with rare ones counting for more; then drop the rows that are spare."""

    def classes_of(row: np.intp) -> np.ndarray:
        return holds.indices[holds.indptr[row] : holds.indptr[row + 1]]

    need = 1 / holds.sum(axis=1)
    taken = np.zeros(holds.shape[1], bool)
    while need.any():
        best = (holds.T @ need).argmax()
        taken[best] = True
        need[classes_of(best)] = 0
    times_held = holds @ taken
    for row in np.flatnonzero(taken):
        if (times_held[classes_of(row)] > 1).all():
            taken[row] = False
            times_held[classes_of(row)] -= 1
    return taken


class Studies:
    """Each method is one study, and gives its table. The first fold is the paper's one split."""

    def __init__(self, models: PaperModels, draws: int) -> None:
        self.models, self.draws, self.problem = models, draws, models.problem
        self.train, self.test = self.problem.folds.training(0), self.problem.folds.held(0)
        self.X = Coding.plain(models.X[self.train]).apply(models.X)

    def _accuracy(self, hidden: int | None = None, **settings: float) -> dict[str, float]:
        recipe, y = self.models.recipe.changed(**settings), self.problem.y
        network = recipe.train(
            self.X[self.train],
            y[self.train],
            hidden or recipe.sizes[0],
            self.problem.seed,
            self.problem.folds.groups[self.train],
        )
        sides = {"fit_oaa": self.train, "test_oaa": self.test}
        return {name: accuracy(y[rows], network.predict(self.X[rows]))["oaa"] for name, rows in sides.items()}

    def hidden(self) -> pd.DataFrame:
        return pd.DataFrame(
            parallel_map(lambda size: {"hidden": size, **self._accuracy(size)}, HIDDEN, say("Studying the hidden size"))
        )

    def rates(self) -> pd.DataFrame:
        grid = [{"learning_rate": rate, "momentum": momentum} for rate, momentum in product(RATES, MOMENTA)]
        return pd.DataFrame(
            parallel_map(lambda pair: pair | self._accuracy(None, **pair), grid, say("Studying the learning rate"))
        )

    def passes(self) -> pd.DataFrame:
        """Training with nothing to stop it, so that overfitting shows."""
        counts = np.unique(np.geomspace(10, self.models.recipe.settings["max_epochs"], 13).astype(int))

        def run(count: int) -> dict[str, float]:
            return {
                "passes": count,
                **self._accuracy(None, max_epochs=count, max_fail=count + 1, validation_fraction=0),
            }

        return pd.DataFrame(parallel_map(run, counts.tolist(), say("Studying the passes")))

    def samples(self) -> pd.DataFrame:
        """Accuracy by the number of training rows. The RBF network stands in for the default blend."""
        problem, rng, most = self.problem, np.random.default_rng(self.problem.seed), len(self.train)
        sizes = sorted({size for size in (*SAMPLE_SIZES, 100, 150, 250, 500, 1000, most) if size <= min(most, 1000)})
        samples = []
        for draw in range(self.draws):
            fold = draw % problem.folds.run
            pool, test = rng.permutation(problem.folds.training(fold)), problem.folds.held(fold)
            samples += [("random", size, pool[:size], test) for size in sizes]
        if factors := list(self.models.factors):
            cover = self.train[covering_rows(self.models.X[self.train][:, factors])]
            samples += [("covering", len(cover), cover, self.test)] * (len(cover) > 2)

        def run(task: tuple[tuple[str, int, np.ndarray, np.ndarray], str]) -> dict[str, object]:
            (kind, size, rows, test), name = task
            try:
                form = fit_member(rbf, prepare(problem, rows)) if name == "rbf" else self.models.fit(name, rows)
                oaa = accuracy(problem.y[test], form.predict(problem.X[test]).clip(0))["oaa"]
            except NotEstimable:
                oaa = np.nan
            return {"sample": kind, "plots": size, "candidate": name, "oaa": oaa}

        runs = pd.DataFrame(parallel_map(run, product(samples, [*MODELS, "rbf"]), say("Studying the sample size")))
        return (
            runs.groupby(["sample", "candidate", "plots"], sort=False)
            .oaa.agg(test_oaa="mean", sd="std", draws="count")
            .reset_index()
        )


STUDIES = {
    "hidden": Studies.hidden,
    "rates": Studies.rates,
    "passes": Studies.passes,
    "samples": Studies.samples,
}
