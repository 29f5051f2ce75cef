"""The paper's sensitivity studies. The first fold stands for the paper's one split into fitting and test plots."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from ...learners.coding import Coding
from ...learners.forms import Form, NotEstimable
from ...learners.members import rbf
from ...modelling.members import prepare
from ...settings.declaration import refuse_unless
from ...tables.words import split_names
from ...text import Setting, one_of, say
from ...validation.scores import accuracy
from ...work import parallel_map
from .paper import PaperModels
from .plot_plan import covering_rows
from .settings import PAPER_MODELS, YieldSettings

HIDDEN = range(10, 101, 10)
# The grid of the paper's figure 3.
RATES = (0.1, 0.15, 0.2, 0.3, 0.5, 0.7)
MOMENTA = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
# Four counts of passes to each power of ten, from 10 to the paper's 10,000.
FEWEST_PASSES = 10
PASS_COUNTS = 13
SAMPLE_SIZES = (9, 17, 26, 35, 44, 45, 52, 61, 100, 150, 250, 500, 1000)  # The paper's end at 61 plots.
FEWEST_IN_SAMPLE = 3  # rows, for a line with an error
DEFAULT_STAND_IN = "rbf"  # one quick member, in place of the whole blend


@dataclass(frozen=True, kw_only=True)
class Draw:
    """A sample of training rows, and the rows that test what is fitted to it."""

    kind: str  # "random" or "covering"
    size: int  # as it is reported. A fold with fewer training rows than the first gives all that it has.
    training: np.ndarray
    test: np.ndarray


class Studies:
    """Each public method is one study, and gives its table."""

    def __init__(self, models: PaperModels, draws: int) -> None:
        self.models = models
        self.draws = draws
        self.problem = models.problem
        self.training = self.problem.folds.training(0)
        self.test = self.problem.folds.held(0)

    def hidden(self) -> pd.DataFrame:
        def row(size: int) -> dict[str, float]:
            return {"hidden": size, **self._accuracy(hidden=size)}

        return pd.DataFrame(parallel_map(row, HIDDEN, say("Studying the hidden size")))

    def rates(self) -> pd.DataFrame:
        def row(pair: tuple[float, float]) -> dict[str, float]:
            rate, momentum = pair
            return {"learning_rate": rate, "momentum": momentum} | self._accuracy(learning_rate=rate, momentum=momentum)

        return pd.DataFrame(parallel_map(row, product(RATES, MOMENTA), say("Studying the learning rate")))

    def passes(self) -> pd.DataFrame:
        """Training with nothing to stop it, so that overfitting shows."""

        def row(count: int) -> dict[str, float]:
            return {"passes": count, **self._accuracy(max_epochs=count, max_fail=count + 1, validation_fraction=0)}

        most = self.models.recipe.parameters["max_epochs"]
        counts = np.unique(np.geomspace(FEWEST_PASSES, most, PASS_COUNTS).astype(int))
        return pd.DataFrame(parallel_map(row, counts.tolist(), say("Studying the passes")))

    def samples(self) -> pd.DataFrame:
        """Accuracy by the number of training rows."""

        def row(task: tuple[Draw, str]) -> dict[str, object]:
            draw, name = task
            oaa = self._test_accuracy(name, draw)
            return {"sample": draw.kind, "plots": draw.size, "candidate": name, "oaa": oaa}

        tasks = product([*self._random_draws(), *self._covering_draws()], [*PAPER_MODELS, DEFAULT_STAND_IN])
        runs = pd.DataFrame(parallel_map(row, tasks, say("Studying the sample size")))
        by_size = runs.groupby(["sample", "candidate", "plots"], sort=False)
        return by_size.oaa.agg(test_oaa="mean", sd="std", draws="count").reset_index()

    @cached_property
    def _coded(self) -> np.ndarray:
        return Coding.plain(self.models.X[self.training]).apply(self.models.X)

    def _accuracy(self, *, hidden: int | None = None, **parameters: float) -> dict[str, float]:
        """Of the paper's network with these changes, on the fitting and the test plots."""
        recipe = self.models.recipe.changed(**parameters)
        X = self._coded
        y = self.problem.y
        network = recipe.train(
            X[self.training],
            y[self.training],
            hidden=hidden or recipe.sizes[0],
            seed=self.problem.seed,
            groups=self.problem.folds.groups[self.training],
        )
        sides = {"fit_oaa": self.training, "test_oaa": self.test}
        return {side: accuracy(y[rows], network.predict(X[rows]))["oaa"] for side, rows in sides.items()}

    def _random_draws(self) -> list[Draw]:
        """The folds take turns. Within a turn, each sample holds all the smaller ones."""
        folds = self.problem.folds
        largest = min(len(self.training), max(SAMPLE_SIZES))
        sizes = [*(size for size in SAMPLE_SIZES if size < largest), largest]
        rng = np.random.default_rng(self.problem.seed)
        draws = []
        for turn in range(self.draws):
            fold = turn % folds.run
            pool = rng.permutation(folds.training(fold))
            draws += [Draw(kind="random", size=size, training=pool[:size], test=folds.held(fold)) for size in sizes]
        return draws

    def _covering_draws(self) -> list[Draw]:
        """The fewest plots that hold every class, if anything can be fitted to them."""
        factors = list(self.models.factors)
        if not factors:
            return []
        cover = self.training[covering_rows(self.models.X[self.training][:, factors])]
        if len(cover) < FEWEST_IN_SAMPLE:
            return []
        return [Draw(kind="covering", size=len(cover), training=cover, test=self.test)]

    def _test_accuracy(self, name: str, draw: Draw) -> float:
        try:
            predicted = self._fit(name, draw.training).predict(self.problem.X[draw.test])
        except NotEstimable:
            return np.nan
        return accuracy(self.problem.y[draw.test], predicted.clip(0))["oaa"]

    def _fit(self, name: str, rows: np.ndarray) -> Form:
        if name == DEFAULT_STAND_IN:
            return prepare(self.problem, rows).fit(rbf)
        return self.models.fit(name, rows)


STUDIES: dict[str, Callable[[Studies], pd.DataFrame]] = {
    "hidden": Studies.hidden,
    "rates": Studies.rates,
    "passes": Studies.passes,
    "samples": Studies.samples,
}


def asked_for(settings: YieldSettings) -> list[str]:
    names = split_names(settings.studies)
    asked = list(STUDIES) if names == ["all"] else [one_of(name, STUDIES, "studies") for name in names]
    refuse_unless("samples" in asked, settings, ["draws"], Setting("studies", "samples"))
    return asked


def run(names: list[str], models: PaperModels, draws: int) -> dict[str, pd.DataFrame]:
    studies = Studies(models, draws)
    return {name: STUDIES[name](studies) for name in names}
