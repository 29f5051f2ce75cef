"""A network's training rows: checked, merged and scaled; and its weights, scaled back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._passes import Rows, Shape, pack
from .forms import Network


@dataclass(frozen=True, kw_only=True)
class TrainingRows:
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray  # numbered from 0; with none given, each row is its own

    @classmethod
    def distinct(cls, X: np.ndarray, y: np.ndarray, weight: np.ndarray, groups: Any) -> "TrainingRows":
        """Sort the rows and merge copies, so that neither order nor repetition sways the fit."""
        codes = np.zeros(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        table = np.column_stack([X, y, codes])
        order = np.lexsort(table.T)
        order = order[weight[order] > 0]
        table = table[order]
        is_new = np.append(True, (table[1:] != table[:-1]).any(axis=1))
        kept = order[is_new]
        return cls(
            X=X[kept],
            y=y[kept],
            weight=np.add.reduceat(weight[order], np.flatnonzero(is_new)),
            groups=np.arange(len(kept)) if groups is None else np.unique(codes[kept], return_inverse=True)[1],
        )

    def packed(self, rows: np.ndarray) -> Rows:
        return pack(self.X[rows], self.y[rows], self.weight[rows])


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """MATLAB's `mapminmax`. A constant column maps to zero, which drops it."""

    factor: np.ndarray
    offset: np.ndarray

    @classmethod
    def onto(cls, bounds: tuple[float, float] | None, values: np.ndarray) -> "Scaling":
        """Take each column's range to `bounds`; with None, leave it as it is."""
        span = np.ptp(values, axis=0)
        if bounds is None:
            return cls(factor=np.ones_like(span), offset=np.zeros_like(span))
        low, high = bounds
        factor = (high - low) / np.where(span > 0, span, np.inf)
        return cls(factor=factor, offset=np.where(span > 0, low - factor * values.min(axis=0), 0.0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values * self.factor + self.offset


def merged(members: list[np.ndarray], shape: Shape, x_scaling: Scaling, y_scaling: Scaling) -> Network:
    """The members' mean as one network that takes and gives the data's own units."""
    top = (shape.inputs + 1) * shape.hidden
    hidden_layer = np.hstack([w[:top].reshape(-1, shape.hidden) for w in members])
    weights = hidden_layer[:-1]
    biases = hidden_layer[-1]
    mean = np.mean(members, axis=0)
    output_bias = mean[top + shape.hidden]
    skip = mean[-shape.inputs :] if shape.skip else np.zeros(shape.inputs)
    return Network(
        weights=weights * x_scaling.factor[:, None],
        biases=biases + x_scaling.offset @ weights,
        output_weights=np.concatenate([w[top : top + shape.hidden] for w in members]) / len(members),
        output_bias=float(output_bias + x_scaling.offset @ skip),
        skip=skip * x_scaling.factor,
        logistic=shape.gain != 1,
        logistic_output=shape.logistic_output,
        scale=float(1 / y_scaling.factor),
        shift=float(-y_scaling.offset / y_scaling.factor),
    )
