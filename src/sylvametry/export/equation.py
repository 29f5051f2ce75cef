"""A program as equations, in plain text and in LaTeX."""

import json
import re
from collections.abc import Callable

from ..text import Text, say
from .notation import Notation
from .program import Argument, Program

DIGITS = 12
LEGEND = say(
    "interp(x, [knots], [values]) is linear between the knots and level beyond them. pick(class, [values]) takes the "
    "value at the class's place, counted from 0. logsig(x) = 1 / (1 + exp(-x)). log is the natural logarithm."
)
TERMS_TO_A_LINE = 3


def quoted(text: str) -> str:
    """The user's text on one line and in quotes, so that it stays text in any file or comment."""
    return re.sub("[\u0085\u2028\u2029]", " ", json.dumps(text, ensure_ascii=False))


def description(program: Program, classes: Callable[[Argument], Text] | None = None) -> list[str]:
    """`classes` says how the classes of an argument are given. By default, by their places in the formulas."""
    lines = [*(" ".join(program.words(line).split()) for line in program.about), "", program.words(say("Inputs:"))]
    for each in program.arguments:
        text = say("{name}: column {column} ({about})", name=each.name, column=quoted(each.column), about=each.about)
        lines.append(f"  {program.words(text)}")
        if each.classes:
            lines.append(f"    {program.words((classes or _by_place)(each))}")
    return [re.sub(r"[\x00-\x1f]", " ", line) for line in lines]


def _by_place(argument: Argument) -> Text:
    places = ", ".join(f"{quoted(name)} → {i}" for i, name in enumerate(argument.classes))
    message = "In the formulas, each class stands for its place: {places}, and any other → {other}."
    return say(message, places=places, other=len(argument.classes))


def as_typed(argument: Argument) -> Text:
    return say("Give the class itself: {classes}.", classes=", ".join(map(quoted, argument.classes)))


def plain_text(program: Program, digits: int = DIGITS) -> str:
    forms = {
        "minimum": "min({}, {})",
        "maximum": "max({}, {})",
        "interp": "interp({}, [{}], [{}])",
        "pick": "pick({}, [{}])",
        "power": "{}^{}",
    }
    spell = Notation(forms, number=lambda value: f"{value:.{digits}g}")
    return "\n".join(f"{name} = {spell(term)}" for name, term in program.steps.items())


def latex(program: Program) -> str:
    def number(value: float) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", f"{value:.{DIGITS}g}")

    def name(text: str) -> str:
        short = re.fullmatch(r"([a-z])(\d+)", text)
        return f"{short[1]}_{{{short[2]}}}" if short else "\\mathrm{" + text.replace("_", r"\_") + "}"

    forms = {op: rf"\{op}({{}})" for op in ("exp", "tanh", "sin")} | {
        "log": r"\ln({})",
        "sqrt": r"\sqrt{{{}}}",
        "minimum": r"\min({}, {})",
        "maximum": r"\max({}, {})",
        "power": "{}^{{{}}}",
        "multiply": r"{} \cdot {}",
        "sign": r"\operatorname{{sgn}}({})",
        "logsig": r"\operatorname{{logsig}}({})",
        "interp": r"\operatorname{{interp}}({}, [{}], [{}])",
        "pick": r"\operatorname{{pick}}({}, [{}])",
    }
    spell = Notation(forms, name, number)
    lines = [f"{name(step)} &= {_broken(spell(term))}" for step, term in program.steps.items()]
    comments = [
        f"% {line}".rstrip() for line in [*description(program), *map(program.words, (LEGEND, say("Needs amsmath.")))]
    ]
    return "\n".join([*comments, r"\begin{align*}", " \\\\\n".join(lines), r"\end{align*}", ""])


def _broken(formula: str) -> str:
    """Start a new line after every few terms, outside any braces."""
    pieces = re.split(r"((?: [+-]|,) )", formula)
    depth = 0
    count = 0
    for i in range(1, len(pieces), 2):
        depth += pieces[i - 1].count("{") - pieces[i - 1].count("}")
        count += 1
        if not depth and count >= TERMS_TO_A_LINE:
            pieces[i] = ", \\\\\n&\\quad " if "," in pieces[i] else f" \\\\\n&\\quad{pieces[i]}"
            count = 0
    return "".join(pieces)


def equation(program: Program) -> str:
    return "\n".join(
        [*description(program), "", program.words(LEGEND), "", plain_text(program), "", "LaTeX:", "", latex(program)]
    )
