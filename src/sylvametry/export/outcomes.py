"""Trace a model's inputs and outcomes, from the user's columns on, and say exactly what was exported."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..fieldbook.classes import FLAT
from ..fieldbook.vocabulary import VOCABULARY
from ..modelling.inputs import Input
from ..modelling.outcome import Outcome
from ..settings.methods import method_name
from ..tables.units import convert
from ..text import say
from .forms import NotCompact, trace_form
from .program import Program, clip, pick

ASPECT_CODES = list("123456789")
ASPECT_DEGREES = [*range(0, 360, 45), FLAT, FLAT]  # of each code, and of an unknown one


def trace_input(program: Program, each: Input) -> Any:
    """An input as the user's table had it, turned into what the model takes."""
    if each.kind == "class":
        usual = int(np.nan_to_num(each.usual))
        return program.classes(each.name, say("class"), each.spellings, _spelled(each, each.classes), usual)
    if each.kind == "aspect" and each.unit == "code":
        about = say("1 north to 8 north-west, 9 flat, or a compass word")
        code = program.classes(each.name, about, ASPECT_CODES, _spelled(each, ASPECT_CODES), 0)
        return program.let("degrees", pick(code, ASPECT_DEGREES))
    unit = each.unstated or each.unit
    trained = np.array([each.low, each.high, np.nan_to_num(each.usual, nan=each.low)])
    low, high, middle = convert(trained, each.unit, unit)
    about = say("{unit}, trained on {low:.5g} to {high:.5g}", unit=unit or say("number"), low=low, high=high)
    if each.kind == "aspect":
        about = say("degrees from north; -1 if flat")
    return program.let("u", convert(program.number(each.name, about, middle, (low, high)), unit, each.unit))


def _spelled(each: Input, labels: list[str]) -> dict[str, int]:
    """Every way to write each class, with its place."""
    pairs = zip(labels, each.spellings or labels, strict=True)
    places = {text: place for place, pair in enumerate(pairs) for text in pair}
    if each.role in ("aspect", "slope_position"):
        for code, words in VOCABULARY[each.role].items():
            if code in labels:
                places |= {text: labels.index(code) for word in words for text in _with_endings(word)}
    return places


def _with_endings(word: str) -> list[str]:
    """A Chinese word for a slope's direction or part may end in the word for slope."""
    return [word] if word.isascii() else [word, *(word + ending for ending in VOCABULARY["words"]["slope"])]


def trace_outcome(program: Program, outcome: Outcome, inputs: list[Input], x: list[Any]) -> Any:
    """Give the program an output, from the traced inputs `x`. Returns its value before it is bounded."""
    value = program.let("f", trace_form(program, outcome.form, x, class_counts(inputs)))
    program.output(f"{outcome.target}_predicted", clip(value, outcome.floor, outcome.ceiling))
    return value


def class_counts(inputs: list[Input]) -> list[int]:
    return [len(each.classes) for each in inputs]


def exportable(outcome: Outcome, inputs: list[Input], program: Program) -> Outcome:
    """The outcome itself, or with its compact member in place of a form that makes no equation."""
    if _is_compact(outcome, inputs):
        message = "{target}: this is the delivered model itself. Its held-out RMSE is {rmse:.4g}."
        program.about.append(say(message, target=outcome.target, rmse=outcome.rmse))
        return outcome
    compact = outcome.compact
    assert compact is not None
    message = (
        "{target}: the delivered model has no compact form, so this is its best compact member, {name}. "
        "Its own held-out RMSE is {rmse:.4g}, against {delivered:.4g} for the delivered model."
    )
    program.about.append(
        say(message, target=outcome.target, name=method_name(compact.name), rmse=compact.rmse, delivered=outcome.rmse)
    )
    return replace(outcome, form=compact.form, interval=compact.interval, rmse=compact.rmse)


def _is_compact(outcome: Outcome, inputs: list[Input]) -> bool:
    scratch = Program()
    try:
        trace_outcome(scratch, outcome, inputs, [trace_input(scratch, each) for each in inputs])
    except NotCompact:
        return False
    return True
