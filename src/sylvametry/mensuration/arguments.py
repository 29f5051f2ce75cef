"""Let a function that is written for arrays take numbers and Series too."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def by_position(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Series and lists are taken as arrays, so that the labels of a sorted or filtered frame play no part."""

    def plain(value: Any) -> Any:
        return np.asarray(value) if isinstance(value, pd.Series | list) else value

    @functools.wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        positional: Any = [plain(value) for value in args]
        named: Any = {name: plain(value) for name, value in keywords.items()}
        return function(*positional, **named)

    return call


def limit_at_zero(equation: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """For an equation that divides by its first argument. At zero it gives its limit, by way of infinity."""

    def number(value: Any) -> Any:
        return np.float64(value) if isinstance(value, int | float) else value

    @functools.wraps(equation)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        positional: Any = [number(value) for value in args]
        named: Any = {name: number(value) for name, value in keywords.items()}
        with np.errstate(divide="ignore"):
            return equation(*positional, **named)

    return call
