"""Float32 passes over a chunk of inputs by pixels, a few hundred pixels at a time so that all stays in cache."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..learners.shallow import ShallowTrees

# Pixels taken at once. Neither is a power of two, whose rows would compete for the same cache lines.
NETWORK_SPAN = 288
SEARCH_SPAN = 2080
VECTOR = 32  # Both spans are multiples of this many pixels.
# The loops below are written out for these two sizes.
DEPTH = 5  # coded inputs in one step of a sweep
GROUP = 4  # hidden units, or plots, in one sweep
SATURATED = 9  # Beyond it, tanh is ±1 to single precision.
COMPACT_AT = 3  # The search moves its remaining pixels together once one in this many is left.
F = np.float32


class Scaling(NamedTuple):
    """Each coded input is a row of the chunk, clipped to `low` and `high`, less `centre`, times `scale`.

    One with a `code` is a dummy, times `scale`: 1 where the row holds that code, and `centre` where it is NaN.
    """

    rows: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    code: np.ndarray  # NaN for a number


class TanhNetwork(NamedTuple):
    """Σ output_weights · tanh(weights @ [z, 1]), where the last unit is linear and is added as it is; plus trees."""

    scaling: Scaling
    weights: np.ndarray  # units by coded inputs, padded to GROUP and DEPTH
    output_weights: np.ndarray
    trees: ShallowTrees  # on the coded inputs


class Neighbourhoods(NamedTuple):
    """Where the training plots lie. plots @ [z, 1] is threshold² + |z|² − |z − plot|²."""

    scaling: Scaling
    plots: np.ndarray  # padded to GROUP and DEPTH
    least: np.ndarray  # of each row of the chunk, for a pixel to be applicable at all
    most: np.ndarray


@kernel
def _sweep(weights: np.ndarray, first: int, z: np.ndarray, count: int, out: np.ndarray) -> None:
    """out = weights[first : first + GROUP] @ z, for the first `count` pixels."""
    count = (count + VECTOR - 1) & ~(VECTOR - 1)  # A few spare pixels cost less than a remainder loop.
    for j in range(0, GROUP, 2):
        a = weights[first + j]
        b = weights[first + j + 1]
        sum_a = out[j]
        sum_b = out[j + 1]
        for i in range(0, len(z), DEPTH):
            a0, a1, a2, a3, a4 = a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4]
            b0, b1, b2, b3, b4 = b[i], b[i + 1], b[i + 2], b[i + 3], b[i + 4]
            x = z[i : i + DEPTH]
            is_first = i == 0
            for k in range(count):
                u0, u1, u2, u3, u4 = x[0, k], x[1, k], x[2, k], x[3, k], x[4, k]
                sum_a[k] = (F(0) if is_first else sum_a[k]) + a0 * u0 + a1 * u1 + a2 * u2 + a3 * u3 + a4 * u4
                sum_b[k] = (F(0) if is_first else sum_b[k]) + b0 * u0 + b1 * u1 + b2 * u2 + b3 * u3 + b4 * u4


@kernel
def _code(X: np.ndarray, start: int, count: int, scaling: Scaling, z: np.ndarray) -> None:
    """Write the coded inputs of `count` pixels to z. A NaN counts as its input's lowest value."""
    rows, lows, highs, centres, scales, codes = scaling  # once, as each use of a field counts a reference
    for i in range(len(rows)):
        source = X[rows[i], start : start + count]
        target = z[i]
        low = lows[i]
        high = highs[i]
        centre = centres[i]
        scale = scales[i]
        code = codes[i]
        if code == code:
            for k in range(count):
                value = source[k]
                target[k] = (F(1) if value == code else F(0) if value == value else centre) * scale
        else:
            for k in range(count):
                value = source[k]
                target[k] = ((low if not value > low else high if value > high else value) - centre) * scale


@kernel
def _add_trees(z: np.ndarray, trees: ShallowTrees, total: np.ndarray) -> None:
    """Every split is tested for every pixel, since that vectorises and a walk down the tree does not."""
    inputs, thresholds, leaves = trees
    for tree in range(len(leaves)):
        i0, i1, i2, i3 = inputs[tree, 0], inputs[tree, 1], inputs[tree, 2], inputs[tree, 3]
        i4, i5, i6 = inputs[tree, 4], inputs[tree, 5], inputs[tree, 6]
        t0, t1, t2, t3 = thresholds[tree, 0], thresholds[tree, 1], thresholds[tree, 2], thresholds[tree, 3]
        t4, t5, t6 = thresholds[tree, 4], thresholds[tree, 5], thresholds[tree, 6]
        v0, v1, v2, v3 = leaves[tree, 0], leaves[tree, 1], leaves[tree, 2], leaves[tree, 3]
        v4, v5, v6, v7 = leaves[tree, 4], leaves[tree, 5], leaves[tree, 6], leaves[tree, 7]
        for k in range(len(total)):
            first = v1 if z[i3, k] > t3 else v0
            second = v3 if z[i4, k] > t4 else v2
            third = v5 if z[i5, k] > t5 else v4
            fourth = v7 if z[i6, k] > t6 else v6
            left = second if z[i1, k] > t1 else first
            right = fourth if z[i2, k] > t2 else third
            total[k] += right if z[i0, k] > t0 else left


@kernel
def predict(X: np.ndarray, network: TanhNetwork, out: np.ndarray) -> None:
    """Write the network's value for each pixel to `out`."""
    scaling, weights, output_weights, trees = network
    z = np.ones((weights.shape[1], NETWORK_SPAN), F)
    activations = np.zeros((GROUP, NETWORK_SPAN), F)
    limit = F(SATURATED)
    for start in range(0, X.shape[1], NETWORK_SPAN):
        count = min(NETWORK_SPAN, X.shape[1] - start)
        total = out[start : start + count]
        _code(X, start, count, scaling, z)
        for k in range(count):
            total[k] = F(0)
        _add_trees(z, trees, total)
        for first in range(0, len(weights), GROUP):
            _sweep(weights, first, z, count, activations)
            for j in range(GROUP):
                net = activations[j]
                output_weight = output_weights[first + j]
                if first + j == len(weights) - 1:
                    for k in range(count):
                        total[k] += net[k]
                elif output_weight:
                    for k in range(count):
                        # Lambert's continued fraction gives tanh(net / 2) as p / q, and the double-angle formula tanh.
                        x = F(0.5) * (limit if net[k] > limit else -limit if net[k] < -limit else net[k])
                        s = x * x
                        p = x * (F(135135) + s * (F(17325) + s * (F(378) + s)))
                        q = F(135135) + s * (F(62370) + s * (F(3150) + s * F(28)))
                        total[k] += output_weight * F(2) * p * q / (p * p + q * q)


@kernel
def clear_inapplicable(X: np.ndarray, near: Neighbourhoods, out: np.ndarray) -> None:
    """Clear `out` for each set pixel that has an input out of range, or is near no plot.

    A pixel leaves the search as soon as one plot is near. Its squared length is then set to −∞.
    """
    plots = near.plots
    inputs = len(near.scaling.rows)
    z = np.ones((plots.shape[1], SEARCH_SPAN), F)
    closeness = np.zeros((GROUP, SEARCH_SPAN), F)
    squares = np.zeros(SEARCH_SPAN, F)
    pixel = np.zeros(SEARCH_SPAN, np.uint32)  # where each one still in the search is in the span
    moves = np.zeros(SEARCH_SPAN, np.uint32)
    for start in range(0, X.shape[1], SEARCH_SPAN):
        count = min(SEARCH_SPAN, X.shape[1] - start)
        flags = out[start : start + count]
        _clear_out_of_range(X, start, near, flags, squares)
        for k in range(count):
            pixel[k] = k
            squares[k] = F(0) if flags[k] else F(-np.inf)
        _code(X, start, count, near.scaling, z)
        for i in range(inputs):
            values = z[i]
            for k in range(count):
                squares[k] += values[k] * values[k]
        for first in range(0, len(plots), GROUP):
            _sweep(plots, first, z, count, closeness)
            c0, c1, c2, c3 = closeness[0], closeness[1], closeness[2], closeness[3]
            searching = 0
            for k in range(count):
                square = squares[k]
                found = (c0[k] >= square) | (c1[k] >= square) | (c2[k] >= square) | (c3[k] >= square)
                squares[k] = F(-np.inf) if found else square
                searching += not found
            if COMPACT_AT * searching <= count or first + GROUP == len(plots):
                count = _compact(z, inputs, squares, pixel, count, moves)
                if not count:
                    break
        for k in range(count):
            flags[pixel[k]] = 0


@kernel
def _clear_out_of_range(X: np.ndarray, start: int, near: Neighbourhoods, flags: np.ndarray, misses: np.ndarray) -> None:
    """`misses` is room to count in."""
    count = len(flags)
    for k in range(count):
        misses[k] = F(0)
    for i in range(len(near.least)):
        values = X[i, start : start + count]
        least = near.least[i]
        most = near.most[i]
        for k in range(count):
            misses[k] += F(0) if (values[k] >= least) & (values[k] <= most) else F(1)
    for k in range(count):
        flags[k] = flags[k] if misses[k] == F(0) else 0


@kernel
def _compact(z: np.ndarray, inputs: int, squares: np.ndarray, pixel: np.ndarray, count: int, moves: np.ndarray) -> int:
    """Move the pixels that are still in the search to the front, and return how many they are."""
    kept = 0
    for k in range(count):
        moves[kept] = k
        kept += squares[k] > F(-np.inf)
    for k in range(kept):
        squares[k] = squares[moves[k]]
        pixel[k] = pixel[moves[k]]
    for i in range(inputs):
        values = z[i]
        for k in range(kept):
            values[k] = values[moves[k]]
    return kept


@kernel
def add_by_zone(values: np.ndarray, hectares: np.ndarray, zones: np.ndarray, sums: np.ndarray) -> None:
    """Add each value times its hectares to its zone's sum, a run of one zone at a time. No zone, −1, comes first."""
    for row in range(len(zones)):
        zone = zones[row, 0]
        run = 0.0
        for k in range(zones.shape[1]):
            if zones[row, k] != zone:
                sums[zone + 1] += run
                zone = zones[row, k]
                run = 0.0
            if values[row, k]:
                run += values[row, k] * hectares[row, k]
        sums[zone + 1] += run
