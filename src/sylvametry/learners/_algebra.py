"""Small dense kernels for the trainers.

They run on one thread, on matrices that fit in cache, where a call into BLAS costs more than it saves.
"""

import numpy as np

from ..jit import kernel

TILE = 4  # rows of the Gram matrix that one sweep fills


@kernel
def tanh(x: float) -> float:
    """tanh to within 1e-14, in arithmetic alone, so that loops over it vectorise.

    exp(2x) is the eighth power of the (6, 6) Padé approximant of exp(x / 4).
    """
    z = 0.25 * (20.0 if x > 20.0 else -20.0 if x < -20.0 else x)
    s = z * z
    even = 1.0 + s * (5.0 / 44.0 + s * (1.0 / 792.0 + s * (1.0 / 665280.0)))
    odd = z * (0.5 + s * (1.0 / 66.0 + s * (1.0 / 15840.0)))
    up, down = even + odd, even - odd
    up, down = up * up, down * down
    up, down = up * up, down * down
    up, down = up * up, down * down
    return (up - down) / (up + down)


@kernel
def add_gram(rows: np.ndarray, gram: np.ndarray) -> None:
    """Add rows·rowsᵀ to the lower triangle of `gram`. The number of rows is a multiple of TILE."""
    for i in range(0, rows.shape[0], TILE):
        a0, a1, a2, a3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for j in range(0, i + TILE, 2):
            b0, b1 = rows[j], rows[j + 1]
            s00 = s01 = s10 = s11 = s20 = s21 = s30 = s31 = 0.0
            for k in range(rows.shape[1]):
                s00 += a0[k] * b0[k]
                s01 += a0[k] * b1[k]
                s10 += a1[k] * b0[k]
                s11 += a1[k] * b1[k]
                s20 += a2[k] * b0[k]
                s21 += a2[k] * b1[k]
                s30 += a3[k] * b0[k]
                s31 += a3[k] * b1[k]
            gram[i, j] += s00
            gram[i, j + 1] += s01
            gram[i + 1, j] += s10
            gram[i + 1, j + 1] += s11
            gram[i + 2, j] += s20
            gram[i + 2, j + 1] += s21
            gram[i + 3, j] += s30
            gram[i + 3, j + 1] += s31


@kernel
def cholesky(gram: np.ndarray, size: int, ridge: float, upper: np.ndarray) -> bool:
    """Factor gram[:size, :size] + ridge·I as UᵀU. False if it is not positive definite."""
    for i in range(size):
        for j in range(i, size):
            upper[i, j] = gram[j, i]
        upper[i, i] += ridge
    for i in range(size):
        row = upper[i, i:size]
        # Four finished rows at a time, so that `row` is loaded and stored a quarter as often.
        for k in range(0, i - 3, 4):
            p0, p1 = upper[k, i:size], upper[k + 1, i:size]
            p2, p3 = upper[k + 2, i:size], upper[k + 3, i:size]
            f0, f1, f2, f3 = p0[0], p1[0], p2[0], p3[0]
            for j in range(size - i):
                row[j] -= f0 * p0[j] + f1 * p1[j] + f2 * p2[j] + f3 * p3[j]
        for k in range(i - i % 4, i):
            p0 = upper[k, i:size]
            f0 = p0[0]
            for j in range(size - i):
                row[j] -= f0 * p0[j]
        if not row[0] > 0.0:
            return False
        scale = 1.0 / np.sqrt(row[0])
        for j in range(size - i):
            row[j] *= scale
    return True


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@kernel
def add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] += factor * source[k]


@kernel
def copy(target: np.ndarray, source: np.ndarray) -> None:
    # A slice assignment would do, but takes seconds to compile.
    for k in range(len(target)):
        target[k] = source[k]


@kernel
def forward_solve(upper: np.ndarray, first: int, size: int, x: np.ndarray) -> None:
    """Solve Uᵀx = b in place, for a right side that is zero before `first`."""
    for i in range(first, size):
        x[i] /= upper[i, i]
        add_scaled(x[i + 1 : size], -x[i], upper[i, i + 1 : size])


@kernel
def solve(upper: np.ndarray, size: int, x: np.ndarray) -> None:
    """Solve UᵀUx = b in place."""
    forward_solve(upper, np.int64(0), size, x)
    for i in range(size - 1, -1, -1):
        x[i] = (x[i] - dot(upper[i, i + 1 : size], x[i + 1 : size])) / upper[i, i]


@kernel
def inverse_trace(upper: np.ndarray, size: int, scratch: np.ndarray) -> float:
    """The trace of (UᵀU)⁻¹."""
    total = 0.0
    for i in range(size):
        for j in range(i, size):
            scratch[j] = 1.0 if j == i else 0.0
        forward_solve(upper, i, size, scratch)
        total += dot(scratch[i:size], scratch[i:size])
    return total
