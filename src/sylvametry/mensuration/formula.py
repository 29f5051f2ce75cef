"""A formula as foresters write it, such as `0.0673(ρD²H)^0.976` or `ln V = a + b ln D`.

It is parsed as arithmetic and never run as code: Python's parser sees only operators and numbered placeholders.
"""

import ast
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..text import DataError, say

MOST_TOKENS = 200  # several times the longest published equation, and well within what the parser can nest
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "exp": np.exp,
    "ln": np.log,
    "log10": np.log10,
    "lg": np.log10,
    "sqrt": np.sqrt,
}
INVERSES = {"ln": "exp", "log10": "10^", "lg": "10^"}  # of what may stand on the left of the equals sign
OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
CONSTANTS = {"pi": np.pi, "e": np.e}

_SIGNS = str.maketrans(
    dict.fromkeys("×·⋅∙∗", "*")
    | dict.fromkeys("−–—", "-")
    | dict.fromkeys("[{", "(")
    | dict.fromkeys("]}", ")")
    | {"÷": "/", "ρ": " rho ", "π": " pi "}
)
_RAISED = re.compile(r"[⁻⁺]?[⁰¹²³⁴-⁹]+")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>(?:ln|lg)(?=[DH]\b)|[^\W\d]\w*)|\S"
)
_LEFT_SIDE = re.compile(
    r"\s*(?:(?P<function>ln|log10|lg|log)\s*)?(?:\(\s*\w+\s*\)|(?(function)\w+|\w*))\s*", re.IGNORECASE
)


@dataclass(frozen=True)
class Formula:
    text: str
    subject: str  # the name before any equals sign
    tree: ast.expr
    operands: tuple[float | str, ...]  # The placeholder `x3` stands for the fourth: a number, or a name.

    @classmethod
    def parse(cls, text: str) -> "Formula":
        """A `DataError` says what is wrong with it."""
        subject, right = _sides(_ordinary(text))
        tokens = _tokens(right)
        source, operands = _with_placeholders(_with_brackets(tokens))
        try:
            tree = ast.parse(source, mode="eval").body
        except SyntaxError as error:
            raise _out_of_place() from error
        if not all(map(_is_arithmetic, ast.walk(tree))):
            raise _out_of_place()
        return cls(text=text, subject=subject, tree=tree, operands=operands)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each for each in self.operands if isinstance(each, str)))

    def value(self, known: Mapping[str, Any]) -> Any:
        """`known` has a number or an array for each name. What cannot be worked out is NaN or infinite."""
        values = {**CONSTANTS, **known}

        def of(node: Any) -> Any:
            if isinstance(node, ast.Name):
                operand = self.operands[int(node.id[1:])]
                return values[operand] if isinstance(operand, str) else operand
            if isinstance(node, ast.BinOp):
                return OPERATORS[type(node.op)](of(node.left), of(node.right))
            if isinstance(node, ast.UnaryOp):
                return OPERATORS[type(node.op)](of(node.operand))
            return FUNCTIONS[node.func.id](of(node.args[0]))

        with np.errstate(all="ignore"):
            return of(self.tree)


def _out_of_place() -> DataError:
    return DataError(say("a bracket or an operator is missing, or out of place"))


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in FUNCTIONS and len(node.args) == 1
    return isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, *OPERATORS))


def _ordinary(text: str) -> str:
    """Plain signs and decimal points, with `^` for raised digits."""
    text = unicodedata.normalize("NFKC", _RAISED.sub(lambda raised: f"^({raised[0]})", text))
    text = text.translate(_SIGNS).replace("**", "^")
    return text if "." in text else re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text)


def _sides(text: str) -> tuple[str, str]:
    """The quantity's name, and what gives that quantity itself, where the left side is its logarithm."""
    left, _, right = text.removeprefix("'").rpartition("=")
    found = _LEFT_SIDE.fullmatch(left)
    if found is None:
        raise DataError(say("only a name, or its ln or log10, may stand before the equals sign"))
    subject = left[found.end("function") if found["function"] else 0 :].strip(" ()")
    if not found["function"]:
        return subject, right
    function = found["function"].lower()
    return subject, f"{INVERSES.get(function, function)}({right})"


Token = float | str


def _tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text):
        word = found[0]
        if word.lower() == "log":
            raise DataError(say("log may be to base e or to base 10, so write ln or log10"))
        if not (found["number"] or found["name"] or word in "+-*/^()"):
            raise DataError(say("{sign!r} is no part of arithmetic", sign=word))
        if found["number"]:
            tokens.append(float(word))
        else:
            tokens.append(word.lower() if word.lower() in FUNCTIONS else word)
    if len(tokens) > MOST_TOKENS:
        raise DataError(say("it is too long"))
    return tokens


def _is_name(token: Token) -> bool:
    return isinstance(token, str) and token not in FUNCTIONS and token not in "+-*/^()"


def _with_brackets(tokens: list[Token]) -> list[Token]:
    """`ln D` becomes `ln(D)`, where nothing that follows could be meant to be inside."""
    rest = [*reversed(tokens)]
    done: list[Token] = []
    while rest:
        done.append(rest.pop())
        if done[-1] in FUNCTIONS and rest[-1:] != ["("]:
            if not (rest and _is_name(rest[-1]) and rest[-2:-1] in ([], ["+"], ["-"], [")"])):
                raise DataError(say("{function} needs brackets around what it applies to", function=done[-1]))
            done += ["(", rest.pop(), ")"]
    return done


def _with_placeholders(tokens: list[Token]) -> tuple[str, tuple[Token, ...]]:
    """Python's spelling of it, with the multiplication that is understood in `0.5 D^2 H` written out."""
    words = []
    operands: list[Token] = []
    is_dividing = [False]  # within each open bracket: whether the factor at hand is a divisor
    last: Token = "("
    for token in tokens:
        follows_factor = isinstance(last, float) or _is_name(last) or last == ")"
        if follows_factor and (isinstance(token, float) or token not in "+-*/^)"):
            if isinstance(token, float):
                raise _out_of_place()
            if is_dividing[-1]:
                raise DataError(say("it needs brackets, or a *, to show how much stands below the division"))
            words.append("*")
        if token == "(":
            is_dividing.append(False)
        elif token == ")" and len(is_dividing) > 1:
            is_dividing.pop()
        elif follows_factor and token in ("+", "-", "*", "/"):
            is_dividing[-1] = token == "/"
        if isinstance(token, float) or _is_name(token):
            words.append(f"x{len(operands)}")
            operands.append(token)
        else:
            words.append("**" if token == "^" else token)
        last = token
    return " ".join(words), tuple(operands)
