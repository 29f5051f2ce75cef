"""Small dense kernels for the trainers.

They run on one thread, on matrices that fit in cache, where a call into BLAS costs more than it saves.
"""

import numpy as np

from ..jit import kernel

TILE = 4  # rows of the Gram matrix that one sweep fills
VECTOR = 16  # numbers that a compiled loop takes in one step. Rows are padded to it, so that no loop has a remainder.
CACHE_LINE = 64  # bytes. A load that straddles two takes twice as long.


@kernel
def padded(count: int, unit: int) -> int:
    return unit * -(-count // unit)


@kernel
def aligned(rows: int, width: int) -> np.ndarray:
    """Zeros, of which each row starts on a cache line if the width is a multiple of VECTOR."""
    room = np.zeros(rows * width + VECTOR)
    first = (CACHE_LINE - np.int64(room.ctypes.data) % CACHE_LINE) // room.itemsize
    return room[first : first + rows * width].reshape(rows, width)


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
def _add_products(rows: np.ndarray, i: int, j: int, length: int, into: np.ndarray) -> None:
    """Add the products of rows i to i + 3 with rows j and j + 1, over their first `length` columns."""
    a0, a1, a2, a3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
    b0, b1 = rows[j], rows[j + 1]
    s00 = s01 = s10 = s11 = s20 = s21 = s30 = s31 = 0.0
    for k in range(length):
        s00 += a0[k] * b0[k]
        s01 += a0[k] * b1[k]
        s10 += a1[k] * b0[k]
        s11 += a1[k] * b1[k]
        s20 += a2[k] * b0[k]
        s21 += a2[k] * b1[k]
        s30 += a3[k] * b0[k]
        s31 += a3[k] * b1[k]
    into[i, j] += s00
    into[i, j + 1] += s01
    into[i + 1, j] += s10
    into[i + 1, j + 1] += s11
    into[i + 2, j] += s20
    into[i + 2, j + 1] += s21
    into[i + 3, j] += s30
    into[i + 3, j + 1] += s31


@kernel
def add_gram(rows: np.ndarray, gram: np.ndarray) -> None:
    """Add rows·rowsᵀ to the lower triangle of `gram`. The number of rows is a multiple of TILE."""
    for i in range(0, rows.shape[0], TILE):
        for j in range(0, i + TILE, 2):
            _add_products(rows, i, j, rows.shape[1], gram)


@kernel
def cholesky(gram: np.ndarray, size: int, ridge: float, lower: np.ndarray, products: np.ndarray) -> bool:
    """Factor gram[:size, :size] + ridge·I as LLᵀ, two columns at a time. False if it is not positive definite."""
    clear(lower)
    clear(products)
    for j in range(0, size, 2):
        for i in range(j - j % TILE, size, TILE):
            _add_products(lower, i, j, padded(j, VECTOR), products)  # The columns from j on are still zero.
        for column in range(j, min(j + 2, size)):
            beside = lower[column, j]  # zero for the first of the two
            pivot = gram[column, column] + ridge - products[column, column] - beside * beside
            if not pivot > 0.0:
                return False
            lower[column, column] = np.sqrt(pivot)
            scale = 1.0 / np.sqrt(pivot)
            for i in range(column + 1, size):
                lower[i, column] = scale * (gram[i, column] - products[i, column] - beside * lower[i, j])
    return True


@kernel
def clear(matrix: np.ndarray) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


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
def forward_solve(lower: np.ndarray, first: int, size: int, x: np.ndarray) -> None:
    """Solve Lx = b in place, for a right side that is zero before `first`."""
    for i in range(first, size):
        x[i] = (x[i] - dot(lower[i, first:i], x[first:i])) / lower[i, i]


@kernel
def solve(lower: np.ndarray, size: int, x: np.ndarray) -> None:
    """Solve LLᵀx = b in place."""
    forward_solve(lower, np.int64(0), size, x)
    for i in range(size - 1, -1, -1):
        x[i] /= lower[i, i]
        add_scaled(x[:i], -x[i], lower[i, :i])


@kernel
def inverse_trace(lower: np.ndarray, size: int, inverse: np.ndarray) -> float:
    """The trace of (LLᵀ)⁻¹, which is the sum of the squares of L⁻¹. `inverse` receives that."""
    clear(inverse)
    total = 0.0
    for i in range(size):
        row = inverse[i]
        row[i] = 1.0 / lower[i, i]
        for k in range(i):
            factor = lower[i, k] * row[i]
            earlier = inverse[k]
            for j in range(padded(k + 1, VECTOR)):
                row[j] -= factor * earlier[j]
        total += dot(row, row)
    return total
