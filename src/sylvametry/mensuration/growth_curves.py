"""Size by age: a stand's height [m], its volume [m³/ha], or any other, from its age t [years].

Each curve has an asymptote a in the size's unit, a time b [years], and most a shape c. With those positive, it rises
from zero. They use only arithmetic, so that they can be traced for export.
"""

import numpy as np

from .arguments import limit_at_zero


def chapman_richards(t: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    """a·(1 − exp(−t / b))^c, after Richards (1959) and Chapman (1961)."""
    return a * (1 - np.e ** (-t / b)) ** c


@limit_at_zero
def schumacher(t: np.ndarray, a: float, b: float) -> np.ndarray:
    """a·exp(−b / t), after Schumacher (1939)."""
    return a * np.e ** (-b / t)


@limit_at_zero
def korf(t: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    """a·exp(−(b / t)^c), after Korf (1939)."""
    return a * np.e ** (-((b / t) ** c))


@limit_at_zero
def hossfeld(t: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    """a / (1 + (b / t)^c), Hossfeld's (1822) fourth form. The size at age b is half of a."""
    return a / (1 + (b / t) ** c)
