"""The paper's three printed networks, for reproducing it. They are never a default."""

import tomllib
from pathlib import Path

import numpy as np

from ...learners.coding import Coded, Coding, Plain
from ...learners.forms import Form, Network
from ...modelling.inputs import Input
from ...tables.units import convert
from ...text import Text, say

NAMES = ("published-2", "published-3", "published-8")
HEIGHTS, RMSE = (8.0, 21.4), 1.9449  # metres; the second is the paper's own, on the plots it was fitted to


def _classes(name: str, count: int, unit: str | None) -> Input:
    codes = [str(code + 1) for code in range(count)]
    return Input(name, "class", unit, codes, codes, 0, count - 1)


def published(name: str, unit: str) -> tuple[list[Input], Form]:
    """A network's inputs, with the ranges of the paper's table 1, and the network in the user's unit of height."""
    printed = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))[name]
    units = np.array(printed["units"]).T
    inputs = [
        Input("age", "number", "years", [], [], *printed["ages"]),
        Input("elevation", "number", "m", low=25, high=1458),
        _classes("aspect", 9, "code"),
        _classes("slope_position", 6, None),
        Input("slope", "number", "deg", low=0, high=44),
        Input("soil_depth", "number", "cm", low=40, high=120),
        Input("humus_depth", "number", "cm", low=0, high=25),
    ][: len(units) - 2]
    middle, half = (np.array([(each.high + sign * each.low) / 2 for each in inputs]) for sign in (1, -1))
    weights, (low, high) = units[:-2] / half[:, None], convert(np.array(HEIGHTS), "m", unit)
    network = Network(
        weights,
        units[-2] - middle @ weights,
        units[-1],
        printed["bias"],
        np.zeros(len(inputs)),
        scale=(high - low) / 2,
        shift=(high + low) / 2,
    )
    return inputs, Coded(Coding([Plain(value) for value in middle]), network)


def assumptions() -> list[Text]:
    return [
        say(
            "This is a network printed in the paper, for 59 plots in Guangdong; it was not fitted to your data. "
            "Its height may fall with age, so use it only to reproduce the paper."
        ),
        say(
            "The paper leaves its scaling and class codes unstated. Assumed: inputs and height scaled to [−1, "
            "1] by the "
            "ranges in its table 1, soil depth in cm, aspect coded 1 (north) to 8 (north-west) and 9 (flat), and slope "
            "position coded 1 (ridge) to 6 (flat)."
        ),
    ]
