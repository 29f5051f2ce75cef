"""Forward and Jacobian passes of a one-hidden-layer network, a block of rows at a time.

The weight vector holds the hidden weights (input by input, biases last), the output weights, the
output bias and, with a skip path, one weight per input. `top` is where the output weights begin.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ._algebra import VECTOR, aligned, dot, tanh

# The most rows of a block. With few inputs, a short block's Jacobian stays in the fastest cache. With more it cannot,
# and a long block spends less of its time on finishing each sum.
SHORT_BLOCK = 208
LONG_BLOCK = 336
FEW_INPUTS = 5


class Shape(NamedTuple):
    inputs: int
    hidden: int
    # A unit gives (1 - gain) + gain·tanh(gain·x): tanh at gain 1, the logistic function at 0.5.
    gain: float
    skip: bool
    logistic_output: bool

    @property
    def skip_weights(self) -> int:
        return self.inputs if self.skip else 0

    @property
    def size(self) -> int:
        return (self.inputs + 2) * self.hidden + 1 + self.skip_weights


class Rows(NamedTuple):
    """Rows in blocks, with the row index last so that loops over it vectorise. Padding weighs nothing."""

    x: np.ndarray  # block, input (the last is constant 1), row
    y: np.ndarray  # block, row
    root_weight: np.ndarray  # block, row
    length: int
    weight: float


def pack(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Rows:
    count = len(y)
    blocks = math.ceil(count / (SHORT_BLOCK if x.shape[1] <= FEW_INPUTS else LONG_BLOCK))
    width = VECTOR * math.ceil(count / (VECTOR * blocks)) if count else 0
    padded = np.zeros((blocks * width, x.shape[1] + 3))
    padded[:count] = np.column_stack([x, np.ones(count), y, np.sqrt(weight)])
    cube = padded.reshape(blocks, width, x.shape[1] + 3).transpose(0, 2, 1)
    return Rows(
        x=_aligned_copy(cube[:, :-2]),
        y=_aligned_copy(cube[:, -2]),
        root_weight=_aligned_copy(cube[:, -1]),
        length=count,
        weight=float(weight.sum()),
    )


def _aligned_copy(values: np.ndarray) -> np.ndarray:
    copied = aligned(1, values.size).reshape(values.shape)
    copied[...] = values
    return copied


@kernel
def forward(w: np.ndarray, shape: Shape, x: np.ndarray, units: np.ndarray, out: np.ndarray) -> None:
    """Fill `units` and `out` for one block."""
    inputs = shape.inputs
    hidden = shape.hidden
    gain = shape.gain
    width = len(out)
    top = (inputs + 1) * hidden
    bias = w[top + hidden]
    for k in range(width):
        out[k] = bias
    for j in range(hidden):
        unit = units[j]
        bias = w[inputs * hidden + j]
        v = w[top + j]
        for k in range(width):
            unit[k] = bias
        for i in range(0, inputs - 1, 2):
            a, b = w[i * hidden + j], w[(i + 1) * hidden + j]
            xa, xb = x[i], x[i + 1]
            for k in range(width):
                unit[k] += a * xa[k] + b * xb[k]
        # The inputs went in pairs. An odd one out is added here; otherwise its weight is zero.
        a = w[(inputs - 1) * hidden + j] * (inputs % 2)
        xa = x[inputs - 1]
        for k in range(width):
            unit[k] = 1.0 - gain + gain * tanh(gain * (unit[k] + a * xa[k]))
            out[k] += v * unit[k]
    if shape.skip:
        for i in range(inputs):
            a = w[top + hidden + 1 + i]
            xa = x[i]
            for k in range(width):
                out[k] += a * xa[k]
    if shape.logistic_output:
        for k in range(width):
            out[k] = 0.5 + 0.5 * tanh(0.5 * out[k])


@kernel
def total_error(w: np.ndarray, shape: Shape, rows: Rows, absolute: bool) -> float:
    """The weighted sum of squared, or absolute, errors."""
    width = rows.y.shape[1]
    units = aligned(shape.hidden + 1, width)
    out = units[shape.hidden]
    total = 0.0
    for b in range(len(rows.y)):
        forward(w, shape, rows.x[b], units, out)
        y = rows.y[b]
        root = rows.root_weight[b]
        for k in range(width):
            error = y[k] - out[k]
            total += root[k] * root[k] * (abs(error) if absolute else error * error)
    return total


@kernel
def squared_error(w: np.ndarray, shape: Shape, rows: Rows) -> float:
    return total_error(w, shape, rows, np.bool_(False))


@kernel
def jacobian(w: np.ndarray, shape: Shape, rows: Rows, b: int, into: np.ndarray, gradient: np.ndarray) -> None:
    """Write block b's weighted Jacobian, a weight to a row, then its errors; add Jᵀe to `gradient`."""
    inputs = shape.inputs
    hidden = shape.hidden
    gain = shape.gain
    size = len(w)
    top = (inputs + 1) * hidden
    x = rows.x[b]
    y = rows.y[b]
    root = rows.root_weight[b]
    error = into[size]
    scale = into[top + hidden]
    width = len(y)
    forward(w, shape, x, into[top : top + hidden], error)
    for k in range(width):
        scale[k] = root[k] * (error[k] * (1.0 - error[k]) if shape.logistic_output else 1.0)
        error[k] = root[k] * (y[k] - error[k])
    for j in range(hidden):
        unit = into[top + j]
        slope = into[inputs * hidden + j]
        v = w[top + j]
        for k in range(width):
            centred = unit[k] - (1.0 - gain)
            slope[k] = v * scale[k] * (gain * gain - centred * centred)
            unit[k] *= scale[k]
        for i in range(inputs):
            row = into[i * hidden + j]
            column = x[i]
            for k in range(width):
                row[k] = slope[k] * column[k]
    for i in range(size - top - hidden - 1):
        row = into[top + hidden + 1 + i]
        column = x[i]
        for k in range(width):
            row[k] = scale[k] * column[k]
    for i in range(size):
        gradient[i] += dot(into[i], error)
