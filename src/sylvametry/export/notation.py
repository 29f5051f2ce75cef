"""Spell a term in some language's notation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .program import OPERATORS, Term

SUM, PRODUCT, POWER, ATOM = range(4)
RANK = {"add": SUM, "subtract": SUM, "multiply": PRODUCT, "divide": PRODUCT, "power": POWER}


@dataclass
class Notation:
    """`forms` holds a template for each op that is not spelled `op(a, b)` or `a + b`."""

    forms: dict[str, str | Callable[..., str]] = field(default_factory=dict)
    name: Callable[[str], str] = str
    number: Callable[[float], str] = repr
    brackets: str = "({})"

    def __call__(self, term: Any, needs: int = SUM) -> str:
        if isinstance(term, list):
            return ", ".join(map(self.number, term))
        if not isinstance(term, Term):
            text, rank = self.number(float(term)), SUM if term < 0 else ATOM
        elif term.op == "name":
            return self.name(term.parts[0])
        elif callable(form := self.forms.get(term.op)):
            return form(term)
        elif term.op in ("add", "subtract"):
            text, rank = self._sum(term), SUM
        elif term.op in RANK:
            rank = RANK[term.op]
            sides = (
                self(term.parts[0], rank + (rank == POWER)),
                self(term.parts[1], rank + (term.op != "multiply")),
            )
            text = (form or f"{{}} {OPERATORS[term.op]} {{}}").format(*sides)
        else:
            text, rank = (
                (form or f"{term.op}({', '.join(['{}'] * len(term.parts))})").format(*map(self, term.parts)),
                ATOM,
            )
        return self.brackets.format(text) if rank < needs else text

    def _sum(self, term: Term) -> str:
        """Without recursion, as a sum may be hundreds of terms long; and `a - 2b`, not `a + (-2)b`."""
        tail: list[str] = []
        while isinstance(term, Term) and term.op in ("add", "subtract"):
            minus, (term, last) = term.op == "subtract", term.parts
            if not isinstance(last, Term) and last < 0:
                minus, last = not minus, -last
            elif (
                isinstance(last, Term)
                and last.op == "multiply"
                and isinstance(last.parts[0], float)
                and last.parts[0] < 0
            ):
                minus, last = not minus, -last.parts[0] * last.parts[1]
            tail.append(f" {'-' if minus else '+'} {self(last, PRODUCT)}")
        return self(term) + "".join(reversed(tail))
