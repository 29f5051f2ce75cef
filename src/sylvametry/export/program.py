"""A model as a list of formulas.

A `Term` records the arithmetic done to it, NumPy's functions included. So the functions that predict
are the ones that get exported, and no curve is written down twice.
"""

import keyword
import re
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..text import Text, translate

FUNCTIONS = ("exp", "log", "sqrt", "tanh", "sin", "minimum", "maximum", "sign")
OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "^"}
UNBOUNDED = 1e29  # A limit beyond this stands for none.
LONGEST_NAME = 40
RESERVED = {
    *keyword.kwlist,
    *FUNCTIONS,
    "np",
    "data",
    "code",
    "column",
    "c",
    "min",
    "max",
    "logsig",
    "interp",
    "pick",
    "function",
    "repeat",
    "next",
    "TRUE",
    "FALSE",
    "NULL",
    "NA",
    "Inf",
    "NaN",
    "approx",
    "pmin",
    "pmax",
    "float",
}


class Term(NDArrayOperatorsMixin):
    """`op` is "name", "interp", "pick", "logsig", or one of FUNCTIONS and OPERATORS."""

    def __init__(self, op: str, *parts: Any) -> None:
        self.op = op
        self.parts = parts

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **more: Any) -> Any:
        op = ufunc.__name__
        parts = [part if isinstance(part, Term) else float(part) for part in given]
        first, last = (None if isinstance(part, Term) else part for part in (parts[0], parts[-1]))
        if op == "negative":
            return Term("multiply", -1.0, parts[0])
        if op == "expm1":
            return Term("exp", parts[0]) - 1
        if op == "power" and first == np.e:
            return Term("exp", parts[1])
        if (op in ("add", "subtract") and last == 0) or (op in ("multiply", "divide") and last == 1):
            return parts[0]
        if (op, first) in (("add", 0), ("multiply", 1)):
            return parts[1]
        if op == "multiply" and 0 in (first, last):
            return 0.0
        return Term(op, *parts) if op in FUNCTIONS or op in OPERATORS else NotImplemented


def clip(x: Any, low: float, high: float) -> Any:
    x = np.maximum(x, low) if low > -UNBOUNDED else x
    return np.minimum(x, high) if high < UNBOUNDED else x


def at_least(x: Any, edge: float) -> Any:
    """1 or 0, in the arithmetic that every format has."""
    return 1 + np.minimum(np.sign(x - edge), 0)


def interp(x: Any, knots: np.ndarray, values: np.ndarray) -> Any:
    if not isinstance(x, Term) or len(knots) == 1:
        return float(np.interp(0 if isinstance(x, Term) else x, knots, values))
    if len(knots) == 2:
        return values[0] + np.diff(values)[0] / np.diff(knots)[0] * (clip(x, *knots) - knots[0])
    return Term("interp", x, knots.tolist(), values.tolist())


def hinges(term: Term) -> Any:
    """An `interp` as a sum of clipped lines, for formats that have no such function."""
    x, knots, values = term.parts
    slopes = np.diff(values) / np.diff(knots)
    return sum(
        (slope * (clip(x, low, high) - low) for slope, low, high in zip(slopes, knots, knots[1:], strict=False)),
        values[0],
    )


def pick(code: Any, values: Any) -> Any:
    """One value for each class; the last is for any other."""
    values = [float(value) for value in values]
    return values[0] if len(set(values)) == 1 else Term("pick", code, values)


def weighted(weights: Any, terms: list[Any], constant: Any = 0.0) -> Any:
    return sum((float(weight) * term for weight, term in zip(weights, terms, strict=True)), constant)


@dataclass
class Argument:
    column: str
    name: str
    about: str
    example: float | str
    span: tuple[float, float] = (np.nan, np.nan)
    classes: list[str] = field(default_factory=list)
    codes: dict[str, int] = field(default_factory=dict)  # each accepted spelling's place in `classes`


@dataclass
class Program:
    """Within the formulas, a class argument's name stands for its place in `classes`, counted from 0."""

    arguments: list[Argument] = field(default_factory=list)
    steps: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)  # each column's step
    about: list[Text] = field(default_factory=list)
    language: str = "en"
    # An argument that only the last output needs, such as the measured height from which an index is worked out.
    for_last_output: Argument | None = None

    def words(self, text: str) -> str:
        return str(translate(text, self.language))

    def _fresh(self, wanted: str, numbered: bool = False) -> str:
        """A name that is safe in every format, whatever the user's column is called."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")[:LONGEST_NAME]
        if not stem[:1].isalpha():
            stem = "x"
            numbered = True
        taken = {*self.steps, *(argument.name for argument in self.arguments), *RESERVED}
        if not numbered and stem not in taken:
            return stem
        return next(name for number in count(1) if (name := f"{stem}{number}") not in taken)

    def number(self, column: str, about: str, example: float, span: tuple[float, float] = (np.nan, np.nan)) -> Term:
        self.arguments.append(
            Argument(column=column, name=self._fresh(column), about=about, example=example, span=span)
        )
        return Term("name", self.arguments[-1].name)

    def classes(self, column: str, about: str, classes: list[str], codes: dict[str, int], usual: int) -> Term:
        self.arguments.append(
            Argument(
                column=column,
                name=self._fresh(column),
                about=about,
                example=classes[usual],
                classes=classes,
                codes=codes,
            )
        )
        return Term("name", self.arguments[-1].name)

    def let(self, stem: str, value: Any) -> Any:
        if not isinstance(value, Term) or value.op == "name":
            return value
        name = self._fresh(stem, numbered=len(stem) == 1)
        self.steps[name] = value
        return Term("name", name)

    def output(self, column: str, value: Any) -> None:
        self.outputs[column] = self._fresh(column if column.isascii() else "predicted")
        if not isinstance(value, Term):  # Even a constant gives one value for each row.
            zeros = Term("multiply", 0.0, Term("name", self.arguments[0].name))
            value = Term("add", float(value), zeros)
        self.steps[self.outputs[column]] = value

    def evaluate(self, given: dict[str, Any]) -> dict[str, Any]:
        """Every step's values, from each argument's numbers or class places by name."""
        known = dict(given)

        def value(term: Any) -> Any:
            if not isinstance(term, Term):
                return term
            if term.op == "name":
                return known[term.parts[0]]
            parts = [value(part) for part in term.parts]
            special: dict[str, Any] = {
                "pick": lambda code, values: np.take(values, code),
                "logsig": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
            }
            return (special.get(term.op) or getattr(np, term.op))(*parts)

        with np.errstate(all="ignore"):
            for name, term in self.steps.items():
                known[name] = value(term)
        return known
