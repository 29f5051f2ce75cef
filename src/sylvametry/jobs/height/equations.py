"""The published equations, by the names of their methods."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ...mensuration import height_curves


@dataclass(frozen=True)
class Equation:
    function: Callable[..., Any]
    text: str  # of the height above breast height
    takes_dominant_height: bool = False

    def above(self, dbh: Any, dominant_height: Any, parameters: Iterable[Any]) -> Any:
        """Height above breast height [m]."""
        sizes = (dbh, dominant_height) if self.takes_dominant_height else (dbh,)
        return self.function(*sizes, *parameters, breast_height=0)


EQUATIONS = {
    "naslund": Equation(height_curves.naslund, "d² / (a + b·d)²"),
    "curtis": Equation(height_curves.curtis, "a·(d / (1 + d))^b"),
    "michailoff": Equation(height_curves.michailoff, "a·exp(−b / d)"),
    "wykoff": Equation(height_curves.wykoff, "a·exp(−b / (d + 1))"),
    "power": Equation(height_curves.power, "a·d^b"),
    "chapman-richards": Equation(height_curves.chapman_richards, "a·(1 − exp(−b·d))^c"),
    "weibull": Equation(height_curves.weibull, "a·(1 − exp(−b·d^c))"),
    "korf": Equation(height_curves.korf, "a·exp(−b·d^−c)"),
    "traditional-1": Equation(height_curves.traditional_1, "a·d^b·exp(−c / Ht)", takes_dominant_height=True),
    "traditional-2": Equation(height_curves.traditional_2, "(a + b·Ht)·d / (c + d)", takes_dominant_height=True),
    "traditional-2-printed": Equation(
        height_curves.traditional_2_printed, "(a + b·Ht) / (c + d)", takes_dominant_height=True
    ),
}
