"""The paper's three models: a momentum network on raw class codes, and two regressions."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...fieldbook.classes import FLAT, aspect_code
from ...learners.coding import Binned, Coded, Coding, Dummies, Lookup
from ...learners.forms import Form, Network, NotEstimable
from ...learners.linear import least_squares
from ...modelling.compare import Candidate
from ...modelling.inputs import Input
from ...modelling.problem import USUAL_FOLDS, Problem
from ...modelling.recipes import NetworkSize, Recipe
from ...text import say
from .class_means import ClassMeans, read_class_means
from .settings import COEFFICIENT_REGRESSION, DUMMY_REGRESSION, NETWORK, PAPER_MODELS, REGRESSIONS, YieldSettings

HIDDEN_UNITS = 30  # the paper's
SETTINGS = {
    "trainer": "momentum",
    "activation": "logistic",
    "output": "logistic",
    "start": "narrow",  # The paper starts from random weights, and makes no use of MATLAB.
    "scale": (0, 1),
    "learning_rate": 0.1,
    "momentum": 0.7,
    "validation_fraction": 0.2,  # The paper watched its test plots to stop; an inner split does so here.
    "max_fail": 3000,
}
MOST_PASSES = 10_000  # the paper's
# Each pass updates the weights once for every row, so a large table needs fewer passes, and can afford fewer.
MOST_UPDATES = 20_000_000
FEWEST_PASSES = 50
FOLDS = 3  # The paper trains on up to 61 of 87 plots.
ROWS_PER_CLASS = 2  # that the dummy regression needs

SECTORS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW", "flat"]  # in the order of the inventory's codes
SECTOR_EDGES = np.append(0, np.arange(22.5, 360, 45))  # Below 0 is flat ground, and north lies at both ends.


def default_folds(settings: YieldSettings) -> int:
    return FOLDS if settings.method in PAPER_MODELS else USUAL_FOLDS


class ClassCoefficients(NamedTuple):
    coding: Coding
    tables: dict[int, pd.DataFrame]  # by the factor's column: each class code's mean, count and coefficient


@dataclass(frozen=True, kw_only=True)
class PaperModels:
    """Fits any of the three models to given rows of the problem."""

    problem: Problem
    compared: tuple[str, ...]  # those that join the comparison, which by default is none
    recipe: Recipe
    factors: dict[int, Input]  # the class inputs by their column, aspect among them
    class_means: ClassMeans

    @classmethod
    def of(cls, problem: Problem, settings: YieldSettings) -> "PaperModels":
        inputs = [_aspect_as_class(each) for each in problem.inputs]
        factors = {column: each for column, each in enumerate(inputs) if each.kind == "class"}
        return cls(
            problem=problem,
            compared=_compared(settings),
            recipe=_recipe(len(problem.y), settings),
            factors=factors,
            class_means=read_class_means(settings.class_means, factors),
        )

    @cached_property
    def X(self) -> np.ndarray:
        """The inputs, with each aspect as its sector."""
        X = self.problem.X.copy()
        X[:, self._aspects] = _sector(X[:, self._aspects])
        return X

    @property
    def _aspects(self) -> list[int]:
        return [column for column, each in enumerate(self.problem.inputs) if each.kind == "aspect"]

    def candidates(self) -> dict[str, Candidate]:
        def fit_fold(name: str, fold: int) -> Form:
            return self.fit(name, self.problem.folds.training(fold))

        return {name: partial(fit_fold, name) for name in self.compared}

    def network_size(self) -> NetworkSize | None:
        """Of the largest network that is compared."""
        if NETWORK not in self.compared:
            return None
        return NetworkSize(inputs=len(self.problem.inputs), hidden=max(self.recipe.sizes), rows=len(self.problem.y))

    def fit(self, name: str, rows: np.ndarray) -> Form:
        """The model reads aspect in degrees, as every other does."""
        fitted = self._fit_to_sectors(name, rows)
        sectors = _sector(np.append(FLAT, SECTOR_EDGES))
        for column in self._aspects:
            fitted.coding.terms[column] = Binned(SECTOR_EDGES, sectors, fitted.coding.terms[column])
        return fitted

    def _fit_to_sectors(self, name: str, rows: np.ndarray) -> Coded:
        X = self.X[rows]
        y = self.problem.y[rows]
        if name == NETWORK:
            return self.recipe.search(X, y, self.problem.folds.groups[rows], self.problem.seed).best
        coding = self.regression_coding(name, X, y)
        coefficients = least_squares(coding.apply(X), y).coefficients
        return Coded(coding, Network.linear(coefficients[1:], coefficients[0]))

    def regression_coding(self, name: str, X: np.ndarray, y: np.ndarray) -> Coding:
        """The two regressions differ only in how they code a class."""
        if name == COEFFICIENT_REGRESSION:
            return self.class_coefficients(X, y).coding
        assert name == DUMMY_REGRESSION
        return self._dummies(X)

    def _dummies(self, X: np.ndarray) -> Coding:
        classes = sum(pd.Series(self.X[:, column]).nunique() for column in self.factors)
        if len(X) < ROWS_PER_CLASS * classes:
            message = "needs twice as many plots as its {classes} classes, and has {rows}"
            raise NotEstimable(say(message, classes=classes, rows=len(X)))
        coding = Coding.plain(X)
        for column in self.factors:
            values = X[:, column]
            codes, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            coding.terms[column] = Dummies(codes, counts / max(counts.sum(), 1))
        return coding

    def class_coefficients(self, X: np.ndarray, y: np.ndarray) -> ClassCoefficients:
        """Each class is coded by its mean yield over that of the poorest class."""
        from ...learners.class_coefficients import ClassCoefficientEncoder

        coding = Coding.plain(X)
        columns = list(self.factors)
        if not columns:
            return ClassCoefficients(coding, {})
        encoder = ClassCoefficientEncoder([self.class_means.get(column) for column in columns]).fit(X[:, columns], y)
        tables = {}
        for column, table, otherwise in zip(columns, encoder.tables_, encoder.otherwise_, strict=True):
            present = table[table.index >= 0].sort_index()
            coding.terms[column] = Lookup(present.index.to_numpy(float), present.coefficient.to_numpy(), otherwise)
            tables[column] = present
        return ClassCoefficients(coding, tables)


def _compared(settings: YieldSettings) -> tuple[str, ...]:
    """The network is slow, so it is trained only to be delivered."""
    if settings.method == NETWORK:
        return PAPER_MODELS
    if settings.method in REGRESSIONS or settings.class_means is not None:
        return REGRESSIONS
    return ()


def _recipe(rows: int, settings: YieldSettings) -> Recipe:
    passes = int(np.clip(MOST_UPDATES // rows, FEWEST_PASSES, MOST_PASSES))
    recipe = Recipe(sizes=[HIDDEN_UNITS], parameters={**SETTINGS, "max_epochs": passes})
    return recipe.overridden(settings) if settings.method == NETWORK else recipe


def _aspect_as_class(each: Input) -> Input:
    """The paper takes aspect as a class. Its own four are among these sectors."""
    if each.kind != "aspect":
        return each
    return replace(each, kind="class", classes=[str(code + 1) for code in range(len(SECTORS))], spellings=SECTORS)


def _sector(degrees: np.ndarray) -> np.ndarray:
    """Each bearing's place in `SECTORS`."""
    return aspect_code(degrees) - 1
