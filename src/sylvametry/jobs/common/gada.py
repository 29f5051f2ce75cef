"""The two GADA forms, which carry a measured size to another age, and their fit to pairs of visits."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...learners.nonlinear import least_squares
from ...mensuration.site_curves import gada_hossfeld, gada_richards
from .guides import Guide

# A GADA fit starts from a few curves on either side of the guide.
MATURE = 3  # times the usual age, at which the guide's height stands for the asymptote
RICHARDS_RATES = (0.5, 1.5)  # b1, times the usual age
RICHARDS_B2 = (-1, 0.8)
RICHARDS_SHAPE = 1.3  # b2 + b3 / X
RICHARDS_LIFT = 2  # added to the asymptote, so that its logarithm X is above zero
HOSSFELD_SHARES = (0.2, 0.8)  # b1, as a share of the asymptote
HOSSFELD_SHAPE = 1.4  # b3


class GadaForm(NamedTuple):
    function: Callable[..., Any]
    text: str


GADA = {
    "gada-richards": GadaForm(gada_richards, "exp(X)·(1 − exp(−b1·t))^(b2 + b3 / X)"),
    "gada-hossfeld": GadaForm(gada_hossfeld, "(b1 + X) / (1 + (b2 / X)·t^−b3)"),
}
GADA_PARAMETERS = ("b1", "b2", "b3")


def fit_gada(
    name: str, guide: Guide, size: np.ndarray, age: np.ndarray, later_age: np.ndarray, later_size: np.ndarray
) -> np.ndarray:
    """Its parameters, by least squares on the later sizes, from the best of a few starts."""

    def errors(parameters: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return GADA[name].function(size, age, later_age, *parameters) - later_size

    def squares(parameters: np.ndarray) -> float:
        with np.errstate(over="ignore"):
            return np.nan_to_num(np.sum(errors(parameters) ** 2), nan=np.inf)

    return min((least_squares(errors, np.array(start)) for start in _starts(name, guide)), key=squares)


def _starts(name: str, guide: Guide) -> list[list[float]]:
    age = guide.usual_age
    asymptote = float(guide.at(np.array(MATURE * age)))
    if name == "gada-richards":
        site = np.log(asymptote + RICHARDS_LIFT)
        return [[rate / age, b2, (RICHARDS_SHAPE - b2) * site] for rate in RICHARDS_RATES for b2 in RICHARDS_B2]
    return [
        [share * asymptote, (1 - share) * asymptote * age**HOSSFELD_SHAPE, HOSSFELD_SHAPE] for share in HOSSFELD_SHARES
    ]
