"""Shrunken additive effects, for classes too many to have a dummy each.

The learners' cost grows with the cube of their columns, and that of these effects only with the rows.
"""

from dataclasses import dataclass

import numpy as np

from ..work import monitor
from .coding import MOST_DUMMIES, Coded, Coding, Dummies, Lookup, Term, class_counts, commonest
from .forms import Form, Network

DUMMY_BUDGET = 150  # of all the inputs together: two with the most dummies, and a few small ones
SWEEPS = 4  # of backfitting, in which each input is refitted to what the others leave
# Among many idle inputs some seem to matter, so each variance is lowered by one of these many standard errors.
CAUTIONS = (16.0, 8.0, 4.0, 2.0, 1.0, 0.25)
TRIAL_ROWS = 10_000  # on which the cautions are compared
TRIAL_FOLDS = 5
INTERACTION_SHARE = 0.01  # of the variance: credited to every input, as one with no effect of its own may interact


def are_crowded(X: np.ndarray, kinds: list[int]) -> bool:
    """Whether some class of these rows would go without a dummy."""
    counts = class_counts(X, kinds)
    return sum(counts) > DUMMY_BUDGET or max(counts, default=0) > MOST_DUMMIES


class Factor:
    """One class input. The rows of a class in one group share their errors, so they count once, as a cell."""

    def __init__(self, values: np.ndarray, weight: np.ndarray, groups: np.ndarray) -> None:
        self.rows = np.flatnonzero(np.isfinite(values))
        self.classes, self.class_of_row = np.unique(values[self.rows], return_inverse=True)
        count = max(len(self.classes), 1)
        cells, self.cell_of_row = np.unique(groups[self.rows] * count + self.class_of_row, return_inverse=True)
        self.class_of_cell = cells % count
        self.cell_size = np.bincount(self.cell_of_row)
        self.cell_weight = np.bincount(self.cell_of_row, weight[self.rows]) / self.cell_size
        self.effects = np.zeros(len(self.classes))

    def refit(self, residual: np.ndarray, caution: float) -> None:
        """Predict the effects afresh as random ones, and update in place the residual that has them taken off."""
        partial = residual[self.rows] + self.effects[self.class_of_row]
        self.effects = self._shrunken_means(np.bincount(self.cell_of_row, partial) / self.cell_size, caution)
        residual[self.rows] = partial - self.effects[self.class_of_row]

    def _shrunken_means(self, cells: np.ndarray, caution: float) -> np.ndarray:
        """The variances within and between classes come from a one-way analysis of variance."""
        classes = len(self.classes)
        freedom_between = classes - 1
        freedom_within = len(cells) - classes
        if freedom_between < 1 or freedom_within < 1:
            return np.zeros(classes)
        cells = cells - np.average(cells, weights=self.cell_weight)
        sizes = np.bincount(self.class_of_cell, self.cell_weight)
        means = np.bincount(self.class_of_cell, self.cell_weight * cells) / sizes
        within = self.cell_weight @ (cells - means[self.class_of_cell]) ** 2 / freedom_within
        chance = freedom_between * within * (1 + caution * np.sqrt(2 / freedom_between + 2 / freedom_within))
        between = (sizes @ means**2 - chance) / (sizes.sum() - sizes @ sizes / sizes.sum())
        return means * sizes / (sizes + within / between) if between > 0 else np.zeros(classes)

    def predict(self, values: np.ndarray) -> np.ndarray:
        return Lookup(self.classes, self.effects, 0.0).apply(values)[0]

    @property
    def dummies(self) -> int:
        return min(len(self.classes), MOST_DUMMIES)

    @property
    def worth(self) -> float:
        """The variance that it explains, for each dummy that it would take."""
        explained = np.sum(self.effects[self.class_of_row] ** 2) / max(len(self.rows), 1)
        return float(explained + INTERACTION_SHARE) / max(self.dummies, 1)


@dataclass(frozen=True, kw_only=True)
class Division:
    """The classes, divided between the learners and a sum of effects."""

    X: np.ndarray  # the inputs, blank in each column that gets no dummies
    offset: Form  # the effects of all the classes that get none


def class_factors(X: np.ndarray, kinds: list[int], weight: np.ndarray, groups: np.ndarray) -> dict[int, Factor]:
    return {column: Factor(X[:, column], weight, groups) for column, kind in enumerate(kinds) if kind > 0}


def backfit(factors: dict[int, Factor], residual: np.ndarray, caution: float) -> np.ndarray:
    """Fit the factors' effects to what other inputs leave of a standardised target. Returns each row's sum."""
    left = residual.copy()
    for factor in factors.values():
        factor.effects = np.zeros(len(factor.classes))
    for _ in range(SWEEPS):
        for factor in factors.values():
            monitor().check()
            factor.refit(left, caution)
    return residual - left


def best_caution(
    X: np.ndarray, kinds: list[int], residual: np.ndarray, weight: np.ndarray, groups: np.ndarray
) -> float:
    """The caution whose effects best predict held-out groups, if it beats the greatest by a standard error.

    The rows come in a random order.
    """
    X = X[:TRIAL_ROWS]
    residual = residual[:TRIAL_ROWS]
    weight = weight[:TRIAL_ROWS]
    groups = np.unique(groups[:TRIAL_ROWS], return_inverse=True)[1]
    squares = np.zeros((len(CAUTIONS), len(residual)))
    for fold in range(TRIAL_FOLDS):
        held = groups % TRIAL_FOLDS == fold
        factors = class_factors(X[~held], kinds, weight[~held], groups[~held])
        for i, caution in enumerate(CAUTIONS):
            backfit(factors, residual[~held], caution)
            predicted = sum(factor.predict(X[held, column]) for column, factor in factors.items())
            squares[i, held] = weight[held] * (residual[held] - predicted) ** 2
    best = squares.sum(axis=1).argmin()
    gains = np.bincount(groups, squares[0] - squares[best])
    return CAUTIONS[best if gains.mean() > gains.std() / np.sqrt(len(gains)) else 0]


def divide(X: np.ndarray, factors: dict[int, Factor], scale: float) -> Division:
    """Give the dummies to the inputs that are most worth them. `scale` puts effects into the target's units."""
    X = X.copy()
    spare = DUMMY_BUDGET
    terms: list[Term] = [Dummies(np.zeros(0), np.zeros(0)) for _ in X.T]
    for column, factor in sorted(factors.items(), key=lambda pair: -pair[1].worth):
        effects = scale * factor.effects
        if factor.dummies <= spare:
            spare -= factor.dummies
            effects[commonest(np.bincount(factor.class_of_row), MOST_DUMMIES)] = 0
        else:
            X[:, column] = np.nan
        if effects.any():
            terms[column] = Lookup(factor.classes, effects, 0.0)
    coding = Coding(terms)
    return Division(X=X, offset=Coded(coding, Network.linear(np.ones(len(coding.owners)), 0)))
