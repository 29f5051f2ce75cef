"""Spell a term in some language's notation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .program import OPERATORS, Term

SUM, PRODUCT, POWER, ATOM = range(4)
RANK = {"add": SUM, "subtract": SUM, "multiply": PRODUCT, "divide": PRODUCT, "power": POWER}


@dataclass
class Notation:
    """`forms` holds a template for each op that is not spelled `op(a, b)` or `a + b`."""

    forms: Mapping[str, str | Callable[..., str]]
    name: Callable[[str], str] = str
    number: Callable[[float], str] = repr

    def __call__(self, term: Any, needs: int = SUM) -> str:
        if isinstance(term, list):
            return ", ".join(map(self.number, term))
        if not isinstance(term, Term):
            text = self.number(float(term))
            rank = SUM if term < 0 else ATOM
        elif term.op == "name":
            return self.name(term.parts[0])
        elif callable(form := self.forms.get(term.op)):
            return form(term)
        elif term.op in ("add", "subtract"):
            text = self._sum(term)
            rank = SUM
        elif term.op in RANK:
            rank = RANK[term.op]
            # A side of the same rank needs brackets in (a^b)^c, a^(b^c) and a / (b * c), but not in a * b * c.
            left = self(term.parts[0], rank + 1 if rank == POWER else rank)
            right = self(term.parts[1], rank if term.op == "multiply" else rank + 1)
            text = form.format(left, right) if form else f"{left} {OPERATORS[term.op]} {right}"
        else:
            arguments = [self(part) for part in term.parts]
            text = form.format(*arguments) if form else f"{term.op}({', '.join(arguments)})"
            rank = ATOM
        return f"({text})" if rank < needs else text

    def _sum(self, term: Term) -> str:
        """Without recursion, as a sum may be hundreds of terms long; and `a - 2b`, not `a + (-2)b`."""
        tail: list[str] = []
        while isinstance(term, Term) and term.op in ("add", "subtract"):
            minus = term.op == "subtract"
            term, last = term.parts
            if (positive := _without_minus(last)) is not None:
                minus = not minus
                last = positive
            tail.append(f" {'-' if minus else '+'} {self(last, PRODUCT)}")
        return self(term) + "".join(reversed(tail))


def _without_minus(term: Any) -> Any:
    """A negative number, or a negative multiple, with its sign turned. None for any other term."""
    if not isinstance(term, Term):
        return -term if term < 0 else None
    if term.op != "multiply":
        return None
    factor, rest = term.parts
    return -factor * rest if isinstance(factor, float) and factor < 0 else None
