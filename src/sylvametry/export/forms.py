"""Trace fitted forms into a program."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..learners import coding
from ..learners.forms import Additive, Blend, Form, Network, Rescaled
from ..modelling.outcome import Multiplied
from .program import Program, Term, at_least, interp, pick, weighted


class NotCompact(Exception):
    """The form holds trees or training samples, which make no equation."""


@runtime_checkable
class HasFormula(Protocol):
    """A job's own form, which writes itself out."""

    def formula(self, x: list[Any]) -> Any:
        """Its value from the traced inputs. It may raise `NotCompact`."""


def trace_form(program: Program, form: Form, x: list[Any], classes: list[int]) -> Any:
    """`classes` gives each raw input's number of classes, or 0."""
    match form:
        case coding.Coded():
            columns = [
                column
                for term, value, count in zip(form.coding.terms, x, classes, strict=False)
                for column in _coded(term, value, count)
            ]
            return trace_form(program, form.form, [program.let("z", column) for column in columns], [])
        case Network():
            return trace_network(program, form, x)
        case Additive():
            return sum(
                (program.let("s", interp(*curve)) for curve in zip(x, form.knots, form.values, strict=True)),
                form.intercept,
            )
        case Rescaled():
            value = form.shift + form.scale * program.let("y", trace_form(program, form.form, x, classes))
            return form.offset + (np.maximum(value, 0) ** 2 if form.squared else value)
        case Blend():
            return weighted(
                form.weights,
                [program.let("m", trace_form(program, member, x, classes)) for member in form.members],
            )
        case Multiplied():
            return trace_form(program, form.guide, x, classes) * trace_form(program, form.multiplier, x, classes)
        case HasFormula():
            return program.let("g", form.formula(x))
    raise NotCompact


def trace_network(program: Program, network: Network, x: list[Any]) -> Any:
    def activated(value: Any, logistic: bool) -> Any:
        if not logistic:
            return np.tanh(value)
        return Term("logsig", value) if isinstance(value, Term) else 1 / (1 + np.exp(-value))

    units = [
        program.let("h", activated(weighted(w, x, b), network.logistic))
        for w, b in zip(network.weights.T, network.biases, strict=True)
    ]
    weights = np.append(network.output_weights, network.skip)
    if network.logistic_output:
        return network.shift + network.scale * activated(weighted(weights, units + x, network.output_bias), True)
    return weighted(network.scale * weights, units + x, network.shift + network.scale * network.output_bias)


def _coded(term: coding.Term, x: Any, classes: int) -> list[Any]:
    if not term.width:
        return []
    if classes:  # Whatever the coding, each class has one set of numbers.
        return [pick(x, column) for column in term.apply(np.append(np.arange(classes), np.nan))]
    if isinstance(term, coding.Number):
        coded = interp(x, term.knots, term.values)
        return [coded, 0.0] if term.marks_blanks else [coded]
    if isinstance(term, coding.Circle):
        sloping = at_least(x, 0)
        return [sloping * np.sin(x * (np.pi / 180) + turn) for turn in (np.pi / 2, 0)]
    if isinstance(term, coding.Binned):
        steps = [at_least(x, edge) for edge in term.edges]
        return [weighted(np.diff(column), steps, column[0]) for column in term.term.apply(term.classes)]
    return [x]
