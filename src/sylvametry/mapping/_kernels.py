"""Float32 passes over predictors by pixels, a few hundred pixels at a time so that all stays in cache."""

import numpy as np

from ..jit import kernel

SPAN, SEARCH_SPAN = 288, 2080  # not powers of two, whose rows would compete for the same cache lines
DEPTH = 5  # rows of predictors taken at once
GROUP = 4  # units, or plots, worked out in one sweep
F = np.float32


@kernel
def _sweep(weights: np.ndarray, first: int, z: np.ndarray, count: int, out: np.ndarray) -> None:
    """out = weights[first : first + GROUP] @ z, for the first `count` pixels. z's rows come in fives."""
    count = (count + 31) & ~31  # Whole vectors: a few spare pixels cost less than a remainder loop.
    for j in range(0, GROUP, 2):
        w, v, p, q = weights[first + j], weights[first + j + 1], out[j], out[j + 1]
        for i in range(0, len(z), DEPTH):
            a0, a1, a2, a3, a4 = w[i], w[i + 1], w[i + 2], w[i + 3], w[i + 4]
            b0, b1, b2, b3, b4 = v[i], v[i + 1], v[i + 2], v[i + 3], v[i + 4]
            x, fresh = z[i : i + DEPTH], i == 0
            for k in range(count):
                u0, u1, u2, u3, u4 = x[0, k], x[1, k], x[2, k], x[3, k], x[4, k]
                p[k] = (F(0) if fresh else p[k]) + a0 * u0 + a1 * u1 + a2 * u2 + a3 * u3 + a4 * u4
                q[k] = (F(0) if fresh else q[k]) + b0 * u0 + b1 * u1 + b2 * u2 + b3 * u3 + b4 * u4


@kernel
def _gather(X: np.ndarray, start: int, count: int, rows: np.ndarray, terms: np.ndarray, z: np.ndarray) -> None:
    """Copy `rows` of X into z, each clipped to terms[0:2], less terms[2], times terms[3]."""
    for i in range(len(rows)):
        source, target = X[rows[i], start : start + count], z[i]
        low, high, centre, scale = terms[0, i], terms[1, i], terms[2, i], terms[3, i]
        for k in range(count):
            value = source[k]
            target[k] = ((low if not value > low else high if value > high else value) - centre) * scale


@kernel
def network(
    X: np.ndarray,
    rows: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = Σ outputs · tanh(weights @ [z, 1]), where the last unit is linear."""
    z, nets = np.ones((weights.shape[1], SPAN), F), np.zeros((GROUP, SPAN), F)
    for start in range(0, X.shape[1], SPAN):
        count = min(SPAN, X.shape[1] - start)
        total = out[start : start + count]
        _gather(X, start, count, rows, terms, z)
        for k in range(count):
            total[k] = F(0)
        for first in range(0, len(weights), GROUP):
            _sweep(weights, first, z, count, nets)
            for j in range(GROUP):
                net, v = nets[j], outputs[first + j]
                if first + j == len(weights) - 1:
                    for k in range(count):
                        total[k] += net[k]
                elif v:
                    for k in range(count):
                        # Lambert's continued fraction for tanh(x / 2), then the double-angle formula.
                        x = F(0.5) * (F(9) if net[k] > F(9) else F(-9) if net[k] < F(-9) else net[k])
                        s = x * x
                        p = x * (F(135135) + s * (F(17325) + s * (F(378) + s)))
                        q = F(135135) + s * (F(62370) + s * (F(3150) + s * F(28)))
                        total[k] += v * F(2) * p * q / (p * p + q * q)


@kernel
def applicable(
    X: np.ndarray, limits: np.ndarray, rows: np.ndarray, terms: np.ndarray, plots: np.ndarray, out: np.ndarray
) -> None:
    """Clear `out` for each set pixel that is beyond `limits`, or near no plot.

    plots @ [z, 1] is reach² + |z|² − |z − plot|². Pixels leave the search as soon as one plot is near.
    """
    z, nets = np.ones((plots.shape[1], SEARCH_SPAN), F), np.zeros((GROUP, SEARCH_SPAN), F)
    gap, place, moves = np.zeros(SEARCH_SPAN, F), np.zeros(SEARCH_SPAN, np.uint32), np.zeros(SEARCH_SPAN, np.uint32)
    for start in range(0, X.shape[1], SEARCH_SPAN):
        count = min(SEARCH_SPAN, X.shape[1] - start)
        flags = out[start : start + count]
        for k in range(count):
            gap[k], place[k] = F(0), k
        for i in range(limits.shape[1]):
            values, low, high = X[i, start : start + count], limits[0, i], limits[1, i]
            for k in range(count):
                gap[k] += F(0) if (values[k] >= low) & (values[k] <= high) else F(1)
        for k in range(count):
            flags[k] = flags[k] if gap[k] == F(0) else 0
            gap[k] = F(0) if flags[k] else F(-np.inf)
        _gather(X, start, count, rows, terms, z)
        for i in range(len(rows)):
            values = z[i]
            for k in range(count):
                gap[k] += values[k] * values[k]
        for first in range(0, len(plots), GROUP):
            _sweep(plots, first, z, count, nets)
            n0, n1, n2, n3, searching = nets[0], nets[1], nets[2], nets[3], 0
            for k in range(count):
                found = (n0[k] >= gap[k]) | (n1[k] >= gap[k]) | (n2[k] >= gap[k]) | (n3[k] >= gap[k])
                gap[k] = F(-np.inf) if found else gap[k]
                searching += not found
            if 3 * searching <= count or first + GROUP == len(
                plots
            ):  # Closing the ranks pays only once most have left.
                kept = 0
                for k in range(count):
                    moves[kept] = k
                    kept += gap[k] > F(-np.inf)
                for k in range(kept):
                    gap[k], place[k] = gap[moves[k]], place[moves[k]]
                for i in range(len(rows)):
                    values = z[i]
                    for k in range(kept):
                        values[k] = values[moves[k]]
                count = kept
                if not count:
                    break
        for k in range(count):
            flags[place[k]] = 0
