"""Published forms for a stem's volume or mass, each linear in its logarithm. D is in cm and H in m."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..fieldbook.dimensions import BREAST_HEIGHT
from .formula import Formula

LEAST_HEIGHT = BREAST_HEIGHT + 0.1  # A tree that has a diameter is taller than breast height.


@dataclass(frozen=True)
class StemForm:
    """ln y = a + b·terms[0] + c·terms[1] + …, where y is the quantity over its `factor`."""

    terms: tuple[str, ...]
    factor: str = "1"

    @cached_property
    def _formulas(self) -> list[Formula]:
        return [Formula.parse(text) for text in (self.factor, *self.terms)]

    @property
    def needs_height(self) -> bool:
        return any("H" in each.names for each in self._formulas)

    def parts(self, dbh: Any, height: Any) -> tuple[Any, list[Any]]:
        """The factor, and the terms with a 1 before them."""
        factor, *terms = (each.value({"D": dbh, "H": np.maximum(height, LEAST_HEIGHT)}) for each in self._formulas)
        return factor, [1.0, *terms]

    def written(self, coefficients: np.ndarray, correction: float) -> str:
        """As a formula that a table of equations can hold."""
        first, *others = coefficients
        exponent = "".join(
            f" {'-' if b < 0 else '+'} {abs(b):.8g}*{term}" for b, term in zip(others, self.terms, strict=True)
        )
        factor = "" if self.factor == "1" else f"*{self.factor}"
        return f"{correction:.8g}*exp({first:.8g}{exponent}){factor}"


STEM_FORMS = {
    "schumacher-hall": StemForm(("ln(D)", "ln(H)")),  # Schumacher and Hall (1933)
    "spurr": StemForm(("ln(D^2*H)",)),  # Spurr (1952)
    "laasasenaho": StemForm(("ln(D)", "ln(H)", "ln(H-1.3)", "D")),  # Laasasenaho (1982)
    "form-factor": StemForm((), factor="pi*(D/200)^2*H"),  # a share of the cylinder at breast height
    "power": StemForm(("ln(D)",)),  # of diameter alone, as in Huxley's (1932) allometry
}
