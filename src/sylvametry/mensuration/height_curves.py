"""Published height-diameter equations: total height [m] from the diameter at breast height `dbh` [cm].

Each takes numbers, arrays or Series. With `breast_height=0` it gives the height above breast height. With positive
parameters, the eight equations of diameter alone rise from breast height. All use only arithmetic, so that they can be
traced for export.

"The paper" is "Generalized height-diameter model for natural mixed spruce-fir coniferous and broadleaf forests based on
BP neural network".
"""

from typing import Any

import numpy as np

from ..fieldbook.dimensions import BREAST_HEIGHT
from .arguments import limit_at_zero

Values = Any  # a number, an array or a Series


def naslund(dbh: Values, a: float, b: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + d² / (a + b·d)², after Näslund (1936)."""
    return breast_height + (dbh / (a + b * dbh)) ** 2


def curtis(dbh: Values, a: float, b: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·(d / (1 + d))^b, after Curtis (1967)."""
    return breast_height + a * (dbh / (1 + dbh)) ** b


@limit_at_zero
def michailoff(dbh: Values, a: float, b: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·exp(−b / d), after Michailoff (1943)."""
    return breast_height + a * np.e ** (-b / dbh)


def wykoff(dbh: Values, a: float, b: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·exp(−b / (d + 1)), after Wykoff, Crookston and Stage (1982).

    They write exp(b₀ + b₁ / (d + 1)), in feet and inches. In the same units, a is exp(b₀) and b is −b₁.
    """
    return breast_height + a * np.e ** (-b / (dbh + 1))


def power(dbh: Values, a: float, b: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·d^b, after Stoffels and van Soest (1953)."""
    return breast_height + a * dbh**b


def chapman_richards(dbh: Values, a: float, b: float, c: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·(1 − exp(−b·d))^c, after Richards (1959) and Chapman (1961)."""
    return breast_height + a * (1 - np.e ** (-b * dbh)) ** c


def weibull(dbh: Values, a: float, b: float, c: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·(1 − exp(−b·d^c)), after Yang, Kozak and Smith (1978)."""
    return breast_height + a * (1 - np.e ** (-b * dbh**c))


@limit_at_zero
def korf(dbh: Values, a: float, b: float, c: float, *, breast_height: float = BREAST_HEIGHT) -> Values:
    """Height [m] from diameter [cm]: 1.3 + a·exp(−b·d^−c), after Korf (1939)."""
    return breast_height + a * np.e ** (-b * dbh**-c)


def traditional_1(
    dbh: Values, dominant_height: Values, a: float, b: float, c: float, *, breast_height: float = BREAST_HEIGHT
) -> Values:
    """Height [m] from diameter [cm] and dominant height Ht [m]: 1.3 + a·d^b·exp(−c / Ht).

    The first of the two equations with which the paper compares its networks.
    """
    return breast_height + a * dbh**b * np.e ** (-c / dominant_height)


def traditional_2(
    dbh: Values, dominant_height: Values, a: float, b: float, c: float, *, breast_height: float = BREAST_HEIGHT
) -> Values:
    """Height [m] from diameter [cm] and dominant height Ht [m]: 1.3 + (a + b·Ht)·d / (c + d).

    The second equation of the paper, with the factor d that it seems to lack in print.
    """
    return breast_height + (a + b * dominant_height) * dbh / (c + dbh)


def traditional_2_printed(
    dbh: Values, dominant_height: Values, a: float, b: float, c: float, *, breast_height: float = BREAST_HEIGHT
) -> Values:
    """Height [m] from diameter [cm] and dominant height Ht [m]: 1.3 + (a + b·Ht) / (c + d).

    The second equation of the paper, as it is printed.
    """
    return breast_height + (a + b * dominant_height) / (c + dbh)
