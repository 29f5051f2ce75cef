"""A program as equations, in plain text and in LaTeX."""

import json
import re

from .notation import Notation
from .program import Program

DIGITS = 12
LEGEND = (
    "interp(x, [knots], [values]) is linear between the knots and level beyond them. pick(class, [values]) takes the "
    "value at the class's place, counted from 0. logsig(x) = 1 / (1 + exp(-x)). log is the natural logarithm."
)
TERMS_TO_A_LINE = 3


def quoted(text: str) -> str:
    """The user's text on one line and in quotes, so that it stays text in any file or comment."""
    return re.sub("[\u0085\u2028\u2029]", " ", json.dumps(text, ensure_ascii=False))


def description(program: Program) -> list[str]:
    lines = [*(" ".join(line.split()) for line in program.about), "", "Inputs:"]
    for each in program.arguments:
        lines.append(f"  {each.name}: column {quoted(each.column)} ({each.about})")
        if each.classes:
            codes = [f"{i} = {quoted(name)}" for i, name in enumerate(each.classes)]
            lines.append(f"    {', '.join(codes)}, {len(codes)} = any other")
    return [re.sub(r"[\x00-\x1f]", " ", line) for line in lines]


def plain_text(program: Program, digits: int = DIGITS) -> str:
    forms = {
        "minimum": "min({}, {})",
        "maximum": "max({}, {})",
        "interp": "interp({}, [{}], [{}])",
        "pick": "pick({}, [{}])",
        "power": "{}^{}",
    }
    spell = Notation(dict(forms), number=lambda value: f"{value:.{digits}g}")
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
    spell = Notation(dict(forms), name, number)
    lines = [f"{name(step)} &= {_broken(spell(term))}" for step, term in program.steps.items()]
    comments = [f"% {line}".rstrip() for line in [*description(program), LEGEND, "Needs amsmath."]]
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
    return "\n".join([*description(program), "", LEGEND, "", plain_text(program), "", "LaTeX:", "", latex(program)])
