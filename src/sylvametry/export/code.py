"""A program as a stand-alone function, in Python with NumPy or in base R."""

from ..tables.words import tidy
from ..text import Text, say, sentences
from .equation import as_typed, description
from .notation import Notation
from .program import Argument, Program

PYTHON_HELPER = """
def code(values, known, other):
    texts = [" ".join(str(value).casefold().split()) for value in np.atleast_1d(values)]
    return np.array([known.get(text, known.get(text.removesuffix(".0"), other)) for text in texts], int)
"""
R_HELPER = """  code <- function(values, known, places, other) {
    found <- places[match(tolower(trimws(gsub("[[:space:]]+", " ", as.character(values)))), known)]
    ifelse(is.na(found), other, found)
  }
  # read.csv() puts dots for the marks in a header, and leaves its letters undecoded outside UTF-8.
  column <- function(name) {
    undecoded <- rawToChar(charToRaw(name))
    for (each in c(name, make.names(name), undecoded, make.names(undecoded))) {
      if (each %in% names(data)) return(data[, each, drop = TRUE])
    }
    stop("No column ", name, ". Read the table with check.names = FALSE, fileEncoding = 'UTF-8-BOM'.")
  }"""


def _or_average(argument: Argument) -> Text:
    return sentences(as_typed(argument), say("Any other is taken as the average class, as predict takes it."))


def python(program: Program) -> str:
    forms = {op: f"np.{op}({{}})" for op in ("exp", "log", "sqrt", "tanh", "sin", "sign")} | {
        "minimum": "np.minimum({}, {})",
        "maximum": "np.maximum({}, {})",
        "power": "{} ** {}",
        "logsig": "(0.5 + 0.5 * np.tanh(0.5 * ({})))",
        "interp": "np.interp({}, [{}], [{}])",
        "pick": "np.array([{1}])[{0}]",
    }
    spell = Notation(forms)
    lines = [f"# {line}".rstrip() for line in ["-*- coding: utf-8 -*-", *description(program, _or_average)]]
    lines += ["import numpy as np", "", PYTHON_HELPER, "", "def predict(data):"]
    lines.append('    """From a mapping or DataFrame of the input columns to a dict of arrays."""')
    for each in program.arguments:
        known = {tidy(text): place for text, place in each.codes.items()}
        read = (
            f"code(data[{each.column!r}], {known!r}, {len(each.classes)})"
            if known
            else f"np.atleast_1d(np.asarray(data[{each.column!r}], float))"
        )
        lines.append(f"    {each.name} = {read}")
    lines += [f"    {name} = {spell(term)}" for name, term in program.steps.items()]
    outputs = ", ".join(f"{column!r}: {name}" for column, name in program.outputs.items())
    return "\n".join([*lines, f"    return {{{outputs}}}", ""])


def r(program: Program) -> str:
    def text(value: str) -> str:
        return '"' + "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in value) + '"'

    forms = {
        "minimum": "pmin({}, {})",
        "maximum": "pmax({}, {})",
        "logsig": "stats::plogis({})",
        "pick": "c({1})[{0} + 1]",
        "interp": "stats::approx(c({1}), c({2}), {0}, rule = 2)$y",
    }
    spell = Notation(forms)
    usage = program.words(say("From a data frame of the input columns to a data frame."))
    lines = [f"# {line}".rstrip() for line in [*description(program, _or_average), "", usage]]
    lines += ["predict_model <- function(data) {", R_HELPER]
    for each in program.arguments:
        known = {tidy(spelling): place for spelling, place in each.codes.items()}
        lists = f"c({', '.join(map(text, known))}), c({', '.join(map(str, known.values()))}), {len(each.classes)}"
        column = f"column({text(each.column)})"
        lines.append(f"  {each.name} <- " + (f"code({column}, {lists})" if known else f"as.numeric({column})"))
    lines += [f"  {name} <- {spell(term)}" for name, term in program.steps.items()]
    values = ", ".join(program.outputs.values())
    titles = ", ".join(map(text, program.outputs))
    result = f"  stats::setNames(data.frame({values}), c({titles}))"
    return "\n".join([*lines, result, "}", ""])
