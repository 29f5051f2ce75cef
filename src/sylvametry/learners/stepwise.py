"""Stepwise selection of inputs by partial F-tests, as MATLAB's `stepwisefit` does it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

DIRECTIONS = ("forward", "backward", "both")
TOLERANCE = 1e-10  # An input with less of its variance left than this repeats those already in.
LEAST_RESIDUAL = 1e-14  # share of the variance; keeps the F of an exact fit finite


class _Step(NamedTuple):
    action: str  # "add" or "remove"
    column: int
    f: float
    p: float


class Stepwise:
    """The settings and the work of `StepwiseSelector`, which describes them. It does not load scikit-learn."""

    def __init__(
        self,
        direction: str = "both",
        *,
        start: Sequence[int | str] | None = None,
        p_enter: float = 0.05,
        p_remove: float = 0.10,
    ) -> None:
        self.direction = direction
        self.start = start
        self.p_enter = p_enter
        self.p_remove = p_remove

    def search(self, X: np.ndarray, y: np.ndarray, names: Sequence[Any] = ()) -> Self:
        if self.direction not in DIRECTIONS:
            raise ValueError(f"direction must be one of {DIRECTIONS}, not {self.direction!r}.")
        if self.direction == "both" and self.p_enter > self.p_remove:
            raise ValueError(
                f"p_enter ({self.p_enter}) may not exceed p_remove ({self.p_remove}), or the search would cycle."
            )
        rows, count = X.shape
        names = list(names or range(count))
        swept = _correlations(np.column_stack([X, y]).astype(float))
        chosen: list[int] = []
        for column in self._starting_columns(names):
            if column not in chosen and swept[column, column] > TOLERANCE and _has_room(chosen, rows):
                swept = _sweep(swept, column)
                chosen.append(column)

        history = []
        for _ in range(count * count + count):
            step = self._next_step(swept, chosen, rows)
            if step is None:
                break
            if step.action == "add":
                chosen.append(step.column)
            else:
                chosen.remove(step.column)
            swept = _sweep(swept, step.column)
            history.append((step.action, names[step.column], step.f, step.p, 1 - swept[-1, -1]))
        self.selected_ = np.array(chosen, int)
        self.history_ = pd.DataFrame(history, columns=["action", "feature", "f", "p", "r2"])
        return self

    def _starting_columns(self, names: list[Any]) -> list[int]:
        positions = list(range(len(names)))
        if self.start is None:
            return positions if self.direction == "backward" else []
        for name in self.start:
            if name not in [*names, *positions]:
                raise ValueError(f"start names {name!r}, which is not an input.")
        return [names.index(name) if isinstance(name, str) else int(name) for name in self.start]

    def _next_step(self, swept: np.ndarray, chosen: list[int], rows: int) -> _Step | None:
        inside = np.isin(np.arange(len(swept) - 1), chosen)
        f, p = _partial_f_tests(swept, inside, rows)
        best = int(np.where(inside, -1, f).argmax())
        if self.direction != "backward" and not inside[best] and p[best] < self.p_enter and _has_room(chosen, rows):
            return _Step("add", best, f[best], p[best])
        worst = int(np.where(inside, f, np.inf).argmin())
        if self.direction != "forward" and inside[worst] and p[worst] > self.p_remove:
            return _Step("remove", worst, f[worst], p[worst])
        return None


def _has_room(chosen: list[int], rows: int) -> bool:
    """Whether one more input would leave the residual a degree of freedom."""
    return len(chosen) < rows - 2


def _correlations(table: np.ndarray) -> np.ndarray:
    """Of the columns. A constant one has zeros throughout."""
    deviations = np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), np.inf)
    standardised = (table - table.mean(axis=0)) / deviations
    return standardised.T @ standardised / len(table)


def _partial_f_tests(swept: np.ndarray, inside: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """F and p for dropping each input that is `inside`, and for adding each that is not. The target is last."""
    pivots = np.diag(swept)[:-1]
    explained = swept[:-1, -1] ** 2 / np.where(inside | (pivots > TOLERANCE), pivots, np.inf)
    # Both are those of the larger model: the one that has the input.
    residual = np.maximum(swept[-1, -1] - np.where(inside, 0, explained), LEAST_RESIDUAL)
    freedom = np.maximum(rows - 1 - inside.sum() - np.where(inside, 0, 1), 1)
    f = np.where(explained > TOLERANCE, explained * freedom / residual, 0)
    return f, fdtrc(1, freedom, f)


def _sweep(matrix: np.ndarray, k: int) -> np.ndarray:
    """Move input k into the regression, or out of it (Goodnight 1979)."""
    pivot = matrix[k, k]
    swept = matrix - np.outer(matrix[:, k], matrix[k]) / pivot
    swept[k] = matrix[k] / pivot
    swept[:, k] = -matrix[:, k] / pivot
    swept[k, k] = 1 / pivot
    return swept
