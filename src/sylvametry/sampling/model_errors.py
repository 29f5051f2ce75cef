"""How the errors of modelled trees reach a total. An error that trees share does not average away over them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from .estimator import by_class


@dataclass(frozen=True, kw_only=True)
class ErrorSource:
    """One cause of error, independent of all others."""

    places: np.ndarray | slice = field(default_factory=lambda: slice(None))  # the trees that it bears on
    freedom: float = np.inf  # the degrees of freedom with which its size is known

    @property
    def is_local(self) -> bool:
        """Whether it is drawn anew on each tree or at each visit, so that the plots' scatter holds it."""
        return False

    def variances(self, effects: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
        """Of each class's total, to first order. `effects` is how far each of its trees' errors moves that total."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Shift(ErrorSource):
    """One number that may be off, such as a curve's level; or one for each plot, or for each tree."""

    shifts: np.ndarray  # of each tree, when the cause is off by one standard deviation
    groups: np.ndarray | None = None  # Trees with one code share the cause. Without codes, all trees do.
    is_own: bool = False  # whether each tree has the cause to itself
    is_of_visits: bool = False  # whether the groups are visits to plots

    @property
    def is_local(self) -> bool:
        return self.is_own or self.is_of_visits

    def take(self, rows: np.ndarray) -> "Shift":
        return replace(self, shifts=self.shifts[rows], groups=None if self.groups is None else self.groups[rows])

    def variances(self, effects: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
        moves = effects * self.shifts
        if self.is_own:
            return np.bincount(classes, moves**2, count)
        if self.groups is None:
            return np.bincount(classes, moves, count) ** 2
        shape = (self.groups.max(initial=0) + 1, count)
        return coo_array((moves, (self.groups, classes)), shape=shape).tocsr().power(2).sum(axis=0)


@dataclass(frozen=True, kw_only=True)
class Coefficients(ErrorSource):
    """The coefficients of a regression, which all trees share."""

    design: csr_array  # trees by coefficients
    covariance: np.ndarray

    def variances(self, effects: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
        gradients = by_class(effects, classes, count).T @ self.design
        return np.maximum(gradients.multiply(gradients @ self.covariance).sum(axis=1), 0)


class Variance(NamedTuple):
    """Of each class's total."""

    value: np.ndarray
    unsureness: np.ndarray  # Σ part² / its degrees of freedom, over the parts that it is the sum of

    def scaled(self, factor: np.ndarray | float) -> "Variance":
        """That of the total times a factor."""
        return Variance(self.value * factor**2, self.unsureness * factor**4)


def class_variances(causes: Iterable[tuple[ErrorSource, np.ndarray]], classes: np.ndarray, count: int) -> Variance:
    """Each source comes with how far every tree's error moves its class's total."""
    value = np.zeros(count)
    unsureness = np.zeros(count)
    for source, effects in causes:
        part = source.variances(effects[source.places], classes[source.places], count)
        value += part
        unsureness += part**2 / source.freedom
    return Variance(value, unsureness)


def joint_freedom(of_sampling: np.ndarray, freedom: np.ndarray, of_models: Variance) -> np.ndarray:
    """Satterthwaite's (1946) degrees of freedom for a sampling variance and the models' together.

    They are never more than the sample's own, and are fewer where an equation rests on a few stands.
    """
    unsureness = of_sampling**2 / freedom + of_models.unsureness
    whole = (of_sampling + of_models.value) ** 2
    joint = np.divide(whole, unsureness, out=np.full(len(whole), np.inf), where=of_models.unsureness > 0)
    return np.minimum(freedom, joint)
