"""Turn raw inputs into the numbers that a learner sees.

A raw matrix has one column per input: a number, an angle in degrees (negative for "no direction"), or
a class's index. Blanks and unseen classes are NaN, and are coded as the average.
"""

from dataclasses import dataclass

import numpy as np

from ..saved import Saved, require
from .forms import Form, in_chunks

# The kinds of input. Any other kind is a count of classes.
NUMBER = 0
CIRCLE = -1
MOST_DUMMIES = 60  # of one input; costs grow with their cube
MOST_DUMMIES_IN_ALL = 300
KNOTS = 9  # at the octiles, between which a number's rank is interpolated
# A number's blanks get an indicator column only if there are enough of them to learn its effect from.
FEWEST_MARKED_BLANKS = 3
LEAST_MARKED_SHARE = 0.02
UNIFORM_SCALE = np.sqrt(12)  # gives ranks from 0 to 1 a variance of 1


class Term(Saved):
    """The coding of one raw column."""

    @property
    def width(self) -> int:
        raise NotImplementedError

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        raise NotImplementedError


@dataclass
class Number(Term, tag="Number"):
    """Piecewise linear through the knots, and level beyond them."""

    knots: np.ndarray
    values: np.ndarray
    marks_blanks: bool

    def __post_init__(self) -> None:
        require(self.knots.shape == self.values.shape == (max(len(self.knots), 1),))

    @property
    def width(self) -> int:
        return 2 if self.marks_blanks else 1

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        blank = np.isnan(values)
        coded = np.where(blank, 0.0, np.interp(values, self.knots, self.values))
        return [coded, blank] if self.marks_blanks else [coded]


@dataclass
class Circle(Term, tag="Circle"):
    """Northness and eastness. Flat ground sits at the centre."""

    width = 2

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        angle = np.radians(values)
        return [np.where(values >= 0, wave(angle), 0.0) for wave in (np.cos, np.sin)]


@dataclass
class Dummies(Term, tag="Dummies"):
    classes: np.ndarray
    shares: np.ndarray

    def __post_init__(self) -> None:
        require(self.classes.shape == self.shares.shape == (len(self.classes),))

    @property
    def width(self) -> int:
        return len(self.classes)

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        known = np.isin(values, self.classes)
        return [np.where(known, values == code, share) for code, share in zip(self.classes, self.shares, strict=True)]


@dataclass
class Lookup(Term, tag="Lookup"):
    """One number for each class."""

    classes: np.ndarray
    values: np.ndarray
    otherwise: float
    width = 1

    def __post_init__(self) -> None:
        require(self.classes.shape == self.values.shape == (len(self.classes),))

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        place = np.where(np.isin(values, self.classes), np.searchsorted(self.classes, values), -1)
        return [np.append(self.values, self.otherwise)[place]]


@dataclass
class Plain(Term, tag="Plain"):
    """The value as it stands, as the papers take it."""

    otherwise: float
    width = 1

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        return [np.where(np.isnan(values), self.otherwise, values)]


@dataclass
class Binned(Term, tag="Binned"):
    """A number turned into a class, which `term` then codes. A value on an edge is in the bin above it."""

    edges: np.ndarray
    classes: np.ndarray  # of each bin
    term: Term

    def __post_init__(self) -> None:
        require(self.edges.shape == (len(self.classes) - 1,) and self.classes.ndim == 1)

    @property
    def width(self) -> int:
        return self.term.width

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        classes = self.classes[np.searchsorted(self.edges, values, "right")]
        return self.term.apply(np.where(np.isnan(values), np.nan, classes))


@dataclass
class Coding(Saved, tag="Coding"):
    terms: list[Term]

    @property
    def owners(self) -> np.ndarray:
        """The raw column behind each coded one."""
        return np.repeat(np.arange(len(self.terms)), [term.width for term in self.terms])

    def apply(self, X: np.ndarray) -> np.ndarray:
        columns = [column for i, term in enumerate(self.terms) for column in term.apply(X[:, i])]
        return np.array(columns, float).reshape(len(columns), len(X)).T

    @classmethod
    def standard(cls, X: np.ndarray, kinds: list[int], ranked: float = 0.0) -> "Coding":
        """Standardised numbers, moved by the share `ranked` toward their ranks, which tames long tails."""
        terms: list[Term] = []
        most = _dummies_each(X, kinds)
        for values, kind in zip(X.T, kinds, strict=True):
            known = values[np.isfinite(values)]
            if kind == CIRCLE:
                terms.append(Circle())
            elif kind == NUMBER:
                blanks = len(values) - len(known)
                marks_blanks = blanks >= max(FEWEST_MARKED_BLANKS, LEAST_MARKED_SHARE * len(values))
                terms.append(_number(known, ranked, marks_blanks))
            else:
                codes, counts = np.unique(known, return_counts=True)
                common = commonest(counts, most)
                terms.append(Dummies(codes[common], counts[common] / max(len(known), 1)))
        return cls(terms)

    @classmethod
    def plain(cls, X: np.ndarray) -> "Coding":
        return cls([Plain(float(np.nanmedian(values)) if np.isfinite(values).any() else 0.0) for values in X.T])


def commonest(counts: np.ndarray, most: int) -> np.ndarray:
    """The places of the largest counts, in order."""
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _dummies_each(X: np.ndarray, kinds: list[int]) -> int:
    """The most dummies that an input may have, if all the inputs are to stay within their limit."""
    counts = class_counts(X, kinds)
    allowed = (most for most in range(MOST_DUMMIES, 0, -1) if np.minimum(counts, most).sum() <= MOST_DUMMIES_IN_ALL)
    return next(allowed, 1)


def class_counts(X: np.ndarray, kinds: list[int]) -> list[int]:
    """How many classes these rows have, in each class input."""
    return [len(np.unique(x[np.isfinite(x)])) for x, kind in zip(X.T, kinds, strict=True) if kind > 0]


def _number(known: np.ndarray, ranked: float, marks_blanks: bool) -> Number:
    if not len(known) or np.ptp(known) == 0:
        return Number(np.zeros(1), np.zeros(1), marks_blanks)
    levels = np.linspace(0, 1, KNOTS if ranked else 2)
    knots, which = np.unique(np.quantile(known, levels), return_inverse=True)
    ranks = np.bincount(which, levels) / np.bincount(which)
    values = (1 - ranked) * (knots - known.mean()) / known.std() + ranked * UNIFORM_SCALE * ranks
    coded = np.interp(known, knots, values)
    return Number(knots, (values - coded.mean()) / coded.std(), marks_blanks)


@dataclass
class Coded(Form, tag="Coded"):
    coding: Coding
    form: Form

    def predict(self, X: np.ndarray) -> np.ndarray:
        return in_chunks(lambda rows: self.form.predict(self.coding.apply(rows)), X)
