"""The paper's three kinds of GRNN: overall, by radial position, and on key variables."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...fieldbook.book import Fieldbook
from ...learners.coding import Coded
from ...learners.forms import Form, NotEstimable
from ...learners.smoothing import KernelMean, principal_components
from ...learners.stepwise import Stepwise
from ...modelling.by_class import ByPosition, class_of, cut_points
from ...modelling.compare import Candidate
from ...modelling.problem import Problem, Training
from ...text import DataError, Setting, one_of, say
from .components import Standardised, standardise
from .settings import BY_POSITION, FROM_START, OVERALL, PAPER_MODELS, SEARCHES, WoodSettings

# A position with fewer is thin, and uses the overall model: a spread is chosen by leaving out whole trees.
FEWEST_ROWS = 8
FEWEST_TREES = 3


@dataclass(frozen=True, kw_only=True)
class InputColumns:
    """Places among the model's inputs."""

    anatomy: list[int]  # those that the networks see
    position: int | None
    start: list[int]  # those from which one more stepwise search starts


def further_inputs(settings: WoodSettings, position: str | None, taken: list[str]) -> list[str]:
    """The model by position must read the position, though it is not asked for as an input."""
    return [position] if settings.method in PAPER_MODELS and position and position not in taken else []


def starting_columns(book: Fieldbook, settings: WoodSettings, inputs: list[str]) -> list[int]:
    columns = [inputs.index(one_of(name, inputs, "start")) for name in book.named(settings.start, "start")]
    if settings.method == FROM_START and not columns:
        raise DataError(say("{setting} needs {other}.", setting=Setting("method", FROM_START), other=Setting("start")))
    return columns


@dataclass(frozen=True)
class PaperModels:
    """The paper's models of one target."""

    problem: Problem
    columns: InputColumns
    settings: WoodSettings

    def candidates(self) -> dict[str, Candidate]:
        """If any of them is to be delivered, all are compared; otherwise none is."""
        if self.settings.method not in PAPER_MODELS:
            return {}
        return {
            OVERALL: lambda fold: self._overall(self.problem.part(fold)),
            BY_POSITION: self._by_position,
            **{
                name: partial(self._on_key_variables, name)
                for name in SEARCHES
                if name != FROM_START or self.columns.start
            },
        }

    def standardised(self, training: Training) -> Standardised:
        return standardise(training.X, self.problem.kinds, self.columns.anatomy)

    def search(self, name: str, inputs: Standardised, y: np.ndarray) -> Stepwise:
        """The fitted stepwise search of one of the models on key variables."""
        start = np.flatnonzero(np.isin(inputs.coding.owners, self.columns.start)).tolist()
        selector = Stepwise(
            SEARCHES[name],
            start=start if name == FROM_START else None,
            p_enter=self.settings.enter,
            p_remove=self.settings.remove,
        )
        return selector.search(inputs.Z, y)

    def _grnn(self, inputs: Standardised, projection: np.ndarray, training: Training) -> Form:
        network = KernelMean.fit(inputs.Z, projection, training.y, training.groups, self.settings.spread)
        return Coded(inputs.coding, network)

    def _overall(self, training: Training) -> Form:
        inputs = self.standardised(training)
        loadings, _ = principal_components(inputs.Z)
        return self._grnn(inputs, loadings, training)

    def _on_key_variables(self, name: str, fold: int) -> Form:
        """The overall model's steps, components included, on the variables that the search picks."""
        training = self.problem.part(fold)
        inputs = self.standardised(training)
        is_key = np.isin(np.arange(inputs.Z.shape[1]), self.search(name, inputs, training.y).selected_)
        loadings, _ = principal_components(inputs.Z * is_key)
        return self._grnn(inputs, loadings * is_key[:, None], training)  # all zeros, if it picks none

    def _by_position(self, fold: int) -> Form:
        column = self.columns.position
        if column is None:
            raise NotEstimable(say("needs a column of radial positions; see {@position}"))
        is_class = self.problem.inputs[column].kind == "class"
        edges = cut_points(self.problem.X[:, column], None if is_class else self.settings.bins)
        training = self.problem.part(fold)
        classes = class_of(training.X[:, column], edges)
        forms = [self._of_position(training, classes == place) for place in range(len(edges) + 1)]
        return ByPosition(column=column, edges=edges, forms=forms, overall=self._overall(training))

    def _of_position(self, training: Training, rows: np.ndarray) -> Form | None:
        own = Training(X=training.X[rows], y=training.y[rows], groups=training.groups[rows])
        is_thin = len(own.y) < FEWEST_ROWS or len(np.unique(own.groups)) < FEWEST_TREES
        return None if is_thin else self._overall(own)
