"""The paper's three models: a momentum network on raw class codes, and two regressions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...fieldbook.book import open_fieldbook
from ...fieldbook.classes import FLAT, aspect_code
from ...fieldbook.vocabulary import class_code, header
from ...learners.coding import Binned, Coded, Coding, Dummies, Lookup
from ...learners.forms import Form, Network, NotEstimable
from ...learners.linear import least_squares
from ...modelling.inputs import Input
from ...modelling.problem import Problem
from ...modelling.recipes import Recipe
from ...tables.table import Source
from ...tables.words import label
from ...text import DataError, say

SETTINGS = {
    "trainer": "momentum",
    "activation": "logistic",
    "output": "logistic",
    "start": "narrow",  # The paper starts from random weights, and makes no use of MATLAB.
    "scale": (0, 1),
    "learning_rate": 0.1,
    "momentum": 0.7,
    "validation_fraction": 0.2,
    "max_fail": 3000,
}
MOST_PASSES, MOST_UPDATES = 10_000, 20_000_000
FOLDS = 3  # The paper trains on up to 61 of 87 plots.
ROWS_PER_CLASS = 2
MODELS = ("paper", "dummy-regression", "coefficient-regression")
Means = list[dict[float, float] | None]

SECTORS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW", "flat"]  # in the order of the inventory's codes
SECTOR_EDGES = np.append(0, np.arange(22.5, 360, 45))  # Below 0 is flat ground, and north lies at both ends.


def _as_class(each: Input) -> Input:
    """The paper takes aspect as a class. Its own four are among these sectors."""
    if each.kind != "aspect":
        return each
    return replace(each, kind="class", classes=[str(code + 1) for code in range(len(SECTORS))], spellings=SECTORS)


def _sector(degrees: np.ndarray) -> np.ndarray:
    return aspect_code(degrees) - 1


def recipe_for(rows: int) -> Recipe:
    """The paper's network. A large table gets fewer passes, as each of them makes more updates."""
    return Recipe([30], 1, {**SETTINGS, "max_epochs": int(np.clip(MOST_UPDATES // rows, 50, MOST_PASSES))})


def read_class_means(source: Source | None, inputs: list[Input]) -> Means:
    inputs = [_as_class(each) for each in inputs]
    means: Means = [None] * len(inputs)
    if source is None:
        return means
    table = open_fieldbook(source, wanted=["factor", "class", "mean"])
    factor, kind, mean = (table.column(name, "class_means") for name in ("factor", "class", "mean"))
    places = {header(each.name).stem: i for i, each in enumerate(inputs) if each.kind == "class"}
    for name, text, value in zip(table[factor].labels, table[kind].labels, table.numbers(mean), strict=True):
        i = places.get(header(str(name)).stem)
        if i is None or not value >= 0:
            raise DataError(
                say("{@class_means}: {name!r} must be a class input, with means of zero or more.", name=name)
            )
        role, classes = inputs[i].role, inputs[i].classes
        text = str((role in ("aspect", "slope_position") and class_code(role or "", str(text))) or label(str(text)))
        # A class that the table lacks may still be the poorest, which sets the divisor.
        own = means[i] = means[i] or {}
        own[float(classes.index(text)) if text in classes else -1.0 - len(own)] = value
    return means


@dataclass
class PaperModels:
    """Each method fits one model to the given rows of the problem."""

    problem: Problem
    inputs: list[Input]
    recipe: Recipe
    means: Means

    @cached_property
    def X(self) -> np.ndarray:
        """The inputs, with each aspect as its sector."""
        X = self.problem.X.copy()
        X[:, self._aspects] = _sector(X[:, self._aspects])
        return X

    @cached_property
    def factors(self) -> dict[int, Input]:
        """The class inputs, by their column."""
        return {i: each for i, each in enumerate(map(_as_class, self.inputs)) if each.kind == "class"}

    @property
    def _aspects(self) -> list[int]:
        return [i for i, each in enumerate(self.inputs) if each.kind == "aspect"]

    def fit(self, name: str, rows: np.ndarray) -> Form:
        """The model reads aspect in degrees, as every other does."""
        fitted = self._fit_to_classes(name, rows)
        sectors = _sector(np.append(FLAT, SECTOR_EDGES))
        for i in self._aspects:
            fitted.coding.terms[i] = Binned(SECTOR_EDGES, sectors, fitted.coding.terms[i])
        return fitted

    def _fit_to_classes(self, name: str, rows: np.ndarray) -> Coded:
        X, y = self.X[rows], self.problem.y[rows]
        if name == "paper":
            return self.recipe.search(X, y, self.problem.folds.groups[rows], self.problem.seed)[0]
        coding = self.dummies(X) if name == "dummy-regression" else self.coefficients(X, y)[0]
        b = least_squares(coding.apply(X), y).coefficients
        return Coded(coding, Network.linear(b[1:], b[0]))

    def dummies(self, X: np.ndarray) -> Coding:
        coding = Coding.plain(X)
        classes = sum(pd.Series(self.X[:, i]).nunique() for i in self.factors)
        if len(X) < ROWS_PER_CLASS * classes:
            message = "needs twice as many plots as its {classes} classes, and has {rows}"
            raise NotEstimable(say(message, classes=classes, rows=len(X)))
        for i in self.factors:
            codes, counts = np.unique(X[np.isfinite(X[:, i]), i], return_counts=True)
            coding.terms[i] = Dummies(codes, counts / max(counts.sum(), 1))
        return coding

    def coefficients(self, X: np.ndarray, y: np.ndarray) -> tuple[Coding, pd.DataFrame]:
        """The coding by class coefficients, and the paper's table 1."""
        from ...learners.class_coefficients import ClassCoefficientEncoder

        coding, factors, tables = Coding.plain(X), list(self.factors), []
        if factors:
            encoder = ClassCoefficientEncoder([self.means[i] for i in factors]).fit(X[:, factors], y)
            for i, table, otherwise in zip(factors, encoder.tables_, encoder.otherwise_, strict=True):
                table = table[table.index >= 0].sort_index()
                coding.terms[i] = Lookup(table.index.to_numpy(float), table.coefficient.to_numpy(), otherwise)
                names = [self.factors[i].spellings[int(code)] for code in table.index]
                tables.append(
                    pd.DataFrame({"factor": self.inputs[i].name, "class": names, **table.reset_index(drop=True)})
                )
        return coding, pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def tables(self) -> dict[str, pd.DataFrame]:
        """The paper's tables 1 and 4, from all rows."""
        X, y, fitted = self.X, self.problem.y, []
        by_coefficient, classes = self.coefficients(X, y)
        for name in MODELS[1:]:
            try:
                coding = self.dummies(X) if name == "dummy-regression" else by_coefficient
                terms = [
                    (f"{each.name} = {each.spellings[int(code)]}", k > 0)
                    if isinstance(term, Dummies)
                    else (each.name, True)
                    for each, term in zip(map(_as_class, self.inputs), coding.terms, strict=True)
                    for k, code in enumerate(term.classes if isinstance(term, Dummies) else [0])
                ]  # Each factor's first class is the reference.
                fit = least_squares(coding.apply(X)[:, [kept for _, kept in terms]], y)
            except NotEstimable:
                continue
            table = fit.table([term for term, kept in terms if kept])
            fitted.append(
                table.assign(candidate=name, multiple_correlation=np.sqrt(max(fit.r2, 0)))[
                    ["candidate", *table, "multiple_correlation"]
                ]
            )
        found = {
            "class_coefficients": classes,
            "regressions": pd.concat(fitted, ignore_index=True) if fitted else pd.DataFrame(),
        }
        return {name: table for name, table in found.items() if len(table)}
