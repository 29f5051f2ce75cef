"""Kernel-weighted means: the arithmetic of the generalised regression neural network."""

import math
from dataclasses import dataclass

import numpy as np

from ..saved import require
from ..work import parallel_map
from .forms import Form, loop

MATLAB_BIAS = 0.8326  # so that a sample one spread away weighs a half
PAIRS_AT_ONCE = 400_000
MOST_QUERIES = 1000  # left-out rows that judge a spread
STEPS_PER_WEIGHT = 20  # a rough cost of one pair beyond its distance, to judge whether compiling pays
COARSE_RATIOS = 2.0 ** np.arange(-5, 5)
FINE_RATIOS = 2.0 ** (np.arange(-3, 4) / 4)  # between the coarse search's neighbours
NO_GROUP = np.zeros(0, np.int64)


def _means(
    queries: np.ndarray,
    centres: np.ndarray,
    squares: np.ndarray,
    targets: np.ndarray,
    rates: np.ndarray,
    own: np.ndarray,
    groups: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, queries by spreads by targets. `centres` is inputs by rows, and `squares` their squared lengths."""
    inputs, count = centres.shape
    distance = np.full(count + 3, np.inf)  # padded, as the minimum is sought four at a time
    weight = np.empty(count)
    for q in range(len(queries)):
        # Half the squared distance, less the query's own length: that cancels, and far out it would swamp the rest.
        for n in range(count):
            distance[n] = squares[n] / 2
        x = queries[q]
        for i in range(0, inputs - 5, 6):  # Six inputs to a pass, as each pass loads and stores every distance.
            c = centres[i : i + 6]
            x0, x1, x2, x3, x4, x5 = x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4], x[i + 5]
            for n in range(count):
                distance[n] -= x0 * c[0, n] + x1 * c[1, n] + x2 * c[2, n] + x3 * c[3, n] + x4 * c[4, n] + x5 * c[5, n]
        for i in range(inputs - inputs % 6, inputs):
            x0 = x[i]
            for n in range(count):
                distance[n] -= x0 * centres[i, n]
        for n in range(len(groups)):
            distance[n] = np.inf if groups[n] == own[q] else distance[n]
        d0 = d1 = d2 = d3 = np.inf  # four running minima, which do not wait on each other
        for n in range(0, count, 4):
            d0, d1 = min(d0, distance[n]), min(d1, distance[n + 1])
            d2, d3 = min(d2, distance[n + 2]), min(d3, distance[n + 3])
        nearest = min(d0, d1, d2, d3)
        for s in range(len(rates)):
            total = 0.0
            rate = rates[s] / 32
            for n in range(count):
                # exp(-64t) as the 64th power of a Padé approximant: exact to 1e-12, and it vectorises.
                t = rate * (distance[n] - nearest)
                u = t * t
                even = 1 + u * (5 / 44 + u * (1 / 792 + u / 665280))
                odd = t * (0.5 + u * (1 / 66 + u / 15840))
                w = (even - odd) / (even + odd) if t < 0.75 else 0.0  # Beyond it, the weight is under 1e-20.
                for _ in range(6):
                    w *= w
                weight[n] = w
                total += w
            for k in range(len(targets)):
                row = targets[k]
                mean = 0.0
                for n in range(count):
                    mean += weight[n] * row[n]
                out[q, s, k] = mean / total


class Smoother:
    """Training rows laid out for `means`. The nearest always weighs 1, so no mean is ever 0 / 0."""

    def __init__(self, points: np.ndarray, targets: np.ndarray) -> None:
        self.middle = points.mean(axis=0)
        self.centres = np.array((points - self.middle).T, order="C")
        self.squares = (self.centres**2).sum(axis=0)
        self.targets = np.array(targets.reshape(len(points), -1).T, float, order="C")

    def means(
        self,
        queries: np.ndarray,
        spreads: np.ndarray,
        own: np.ndarray = NO_GROUP,
        groups: np.ndarray = NO_GROUP,
    ) -> np.ndarray:
        """Queries by spreads by targets. With `groups`, each query ignores the rows of its `own` group."""
        count = len(self.squares)
        rates = (MATLAB_BIAS / spreads) ** 2
        queries = np.subtract(queries, self.middle, order="C")
        out = np.empty((len(queries), len(spreads), len(self.targets)))
        means = loop(_means, steps=len(queries) * count * (len(self.centres) + STEPS_PER_WEIGHT))
        step = PAIRS_AT_ONCE // (count * len(spreads)) + 1

        def part(start: int) -> None:
            rows = slice(start, start + step)
            with np.errstate(invalid="ignore", over="ignore"):
                means(queries[rows], self.centres, self.squares, self.targets, rates, own[rows], groups, out[rows])

        if len(queries) <= step:
            part(0)
        else:
            parallel_map(part, range(0, len(queries), step))
        return out

    def left_out_errors(self, spreads: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """For each spread, the mean squared error with whole groups left out, over each target's variance."""
        step = math.ceil(len(groups) / MOST_QUERIES)
        means = self.means(self.centres.T[::step] + self.middle, spreads, groups[::step].copy(), groups)
        variance = self.targets.var(axis=1)
        squared_errors = (means - self.targets.T[::step, None]) ** 2
        return (squared_errors / np.where(variance > 0, variance, 1)).mean(axis=(0, 2))

    def best_spread(self, groups: np.ndarray) -> tuple[float, float]:
        """The spread with the least left-out error, by a coarse search and a fine one, and that error."""
        radius = np.sqrt(self.squares.mean())
        if not radius or len(np.unique(groups)) < 2:
            return float(radius or 1), np.inf
        best = radius / 4
        for ratios in (COARSE_RATIOS, FINE_RATIOS):
            errors = self.left_out_errors(best * ratios, groups)
            best = best * ratios[errors.argmin()]
        return float(best), float(errors.min())


def whole_groups(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """Group numbers. With fewer than two groups, each row is its own."""
    codes = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    return (codes if codes.max() else np.arange(rows)).astype(np.int64)


@dataclass
class KernelMean(Form, tag="KernelMean"):
    """The mean of the targets, weighted by exp(−(0.8326·d / spread)²), with d measured after `projection`."""

    projection: np.ndarray
    points: np.ndarray
    targets: np.ndarray
    spread: float

    def __post_init__(self) -> None:
        require(self.points.shape == (*self.targets.shape, self.projection.shape[1]))
        require(self.points.size and self.spread > 0)

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        projection: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        spread: float | None = None,
    ) -> "KernelMean":
        points = X @ projection
        if not spread:
            spread, _ = Smoother(points, y).best_spread(whole_groups(groups, len(y)))
        return cls(projection=projection, points=points, targets=y, spread=spread)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return Smoother(self.points, self.targets).means(X @ self.projection, np.array([self.spread]))[:, 0, 0]


def principal_components(Z: np.ndarray, least_share: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
    """Loadings of the components that each hold more than `least_share` of the variance, and all shares.

    This is MATLAB's `prepca` rule, a floor for each component and not a cumulative target. One is always kept.
    """
    _, singular_values, axes = np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)
    shares = singular_values**2 / (singular_values @ singular_values or 1)
    axes = axes[: max((shares > least_share).sum(), 1)]
    largest_loadings = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return axes.T * np.sign(largest_loadings), shares
