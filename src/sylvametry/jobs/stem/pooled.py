"""Schumacher and Hall's form for all species at once. Each departs from the rest only as far as its trees show."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from ...learners.linear import Sums, evidence_ridge
from ...modelling.inputs import Input
from ...modelling.members import need_rows
from ...modelling.problem import Training
from ...sampling.estimator import by_class
from ..equations.forms import Allometry, Effect, Layout, Onset
from ..equations.uncertainty import Basis, Uncertainty
from .onset import fitted_rows, gradual_onset

# The exponents from which the fit starts: a solid of one shape; or, of diameter alone, what most forests give.
EXPONENTS_WITH_HEIGHT = np.array([2.0, 1.0])
EXPONENT_WITHOUT_HEIGHT = np.array([2.4])
LEAST_EXPONENT = 0.05  # so that the equation rises, even where a few trees say otherwise
# Standard deviations in the logarithm, before the data are seen. Each is then learned from them.
COMMON_DEVIATION = 0.5
LEVEL_DEVIATION = 0.1  # of a species or a class
SLOPE_DEVIATION = 0.05  # of a species' exponents
NUMBER_DEVIATION = 0.2  # of a further input, for one standard deviation of it
PRIOR_STRENGTH = 1.0  # in coefficients
LEAST_SCATTER = 1e-3  # of the logarithm, which keeps an exact fit from dividing by zero
# The commonest species get terms of their own. These limits keep their covariance under a megabyte or two.
MOST_LEVELS = 300
MOST_SLOPES = 50
FEWEST_FOR_SLOPES = 10  # trees
# Large trees hold most of a total, and it is upward that an equation is extrapolated, so they count for more.
WEIGHT_POWER = 0.5


@dataclass(frozen=True, kw_only=True)
class Pooled:
    allometry: Allometry
    basis: Basis
    variance: np.ndarray  # of each of the basis's coefficients, before the data are seen
    noise: float

    @classmethod
    def fit(cls, target: str, layout: Layout, inputs: list[Input], data: Training) -> "Pooled":
        onset = gradual_onset(layout, data)
        rows = fitted_rows(onset, data)
        need_rows(target, int(rows.sum()), 2)
        X = data.X[rows]
        weight = (X[:, 0] ** 2 * layout.height(X)) ** WEIGHT_POWER
        weight /= weight.mean()
        basis = _basis(layout, inputs, X, weight)
        design = basis.matrix(X)
        usual = EXPONENTS_WITH_HEIGHT if layout.has_height else EXPONENT_WITHOUT_HEIGHT
        departure = np.log(data.y[rows] / onset.share(X[:, 0])) - basis.sizes(X) @ usual
        mean = np.average(departure, weights=weight)
        scale = max(np.sqrt(np.average((departure - mean) ** 2, weights=weight)), LEAST_SCATTER)
        y = (departure - mean) / scale

        sums = Sums(_gram(design, weight), design.T @ (weight * y), weight @ y**2, len(y))
        blocks = np.repeat(np.arange(len(basis.widths)), basis.widths)
        ridge = evidence_ridge(sums, blocks, (_prior_deviations(basis, X)[blocks] / scale) ** 2, PRIOR_STRENGTH)
        coefficients = scale * ridge.slopes
        coefficients[: basis.common] += [mean, *usual]
        allometry = _allometry(basis, coefficients, onset)
        ratio = data.y.sum() / allometry.predict(data.X).sum()
        return cls(
            allometry=replace(allometry, corrections=ratio * allometry.corrections),
            basis=basis,
            variance=scale**2 * ridge.variance,
            noise=scale**2 * ridge.noise,
        )

    def uncertainty(self, X: np.ndarray, predicted: np.ndarray, groups: np.ndarray, scatter: "Scatter") -> Uncertainty:
        """That of a ridge regression of relative errors on the basis, in which each tree counts by its size.

        The covariance is a sandwich. Its filling is the stands' and the trees' scatter, and what shrinking costs.
        """
        design = self.basis.matrix(X)
        weight = predicted / predicted.mean()
        penalty = self.noise / self.variance
        bread = np.linalg.inv(_gram(design, weight) + np.diag(penalty))
        of_stands = by_class(weight, groups).T @ design
        filling = scatter.of_trees * _gram(design, weight**2) + scatter.of_stands * (of_stands.T @ of_stands).toarray()
        filling += np.diag(self.noise * penalty)
        stands = len(np.unique(groups))
        return Uncertainty(
            basis=self.basis,
            covariance=bread @ filling @ bread,
            freedom=float(stands - 1),
            stand_deviation=float(np.sqrt(scatter.of_stands)),
            tree_deviation=float(np.sqrt(scatter.of_trees)),
        )


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """Variances of the error as a share of the prediction."""

    of_stands: float
    of_trees: float

    @classmethod
    def of(cls, observed: np.ndarray, predicted: np.ndarray, groups: np.ndarray, fitted_groups: float) -> "Scatter":
        """By moments, from held-out errors. Two trees of one stand have only the stand's part in common.

        They also share the error of the fit itself, which is that of the mean of the `fitted_groups`.
        """

        def of_pairs(values: np.ndarray) -> float:
            return float(np.sum(np.bincount(groups, values) ** 2) - values @ values)

        errors = observed - predicted
        whole = float(errors @ errors / (predicted @ predicted))
        has_pairs = np.bincount(groups[predicted > 0]).max() > 1
        shared = float(np.clip(of_pairs(errors) / of_pairs(predicted), 0, whole)) if has_pairs else 0.0
        return cls(of_stands=shared / (1 + 1 / fitted_groups), of_trees=whole - shared)


def _gram(design: csr_array, weight: np.ndarray) -> np.ndarray:
    return (design.T @ diags_array(weight) @ design).toarray()


def _basis(layout: Layout, inputs: list[Input], X: np.ndarray, weight: np.ndarray) -> Basis:
    counts, rank = layout.abundance(X)
    levels = min(int(np.count_nonzero(counts)), MOST_LEVELS)
    has_slopes = (counts >= FEWEST_FOR_SLOPES) & (rank < MOST_SLOPES) & (levels > 1)
    return Basis(
        layout=layout,
        centres=np.average(np.log(X[:, : layout.species_column]), axis=0, weights=weight),
        level_of_species=np.minimum(rank, levels),
        slopes_of_species=np.where(has_slopes, rank, -1),
        effects=[_effect(column, inputs[column], X[:, column]) for column in range(layout.first_other, len(inputs))],
    )


def _effect(column: int, each: Input, x: np.ndarray) -> Effect:
    """A number that is always above zero, such as a wood density, enters as a power."""
    known = x[np.isfinite(x)] if np.isfinite(x).any() else np.zeros(1)
    effect = Effect(
        column=column,
        classes=len(each.classes),
        low=float(known.min()),
        high=float(known.max()),
        is_logged=bool(known.min() > 0),
        centre=0.0,
        coefficients=np.zeros(len(each.classes) or 1),
    )
    return replace(effect, centre=float(effect.term(known).mean()))


def _prior_deviations(basis: Basis, X: np.ndarray) -> np.ndarray:
    """One for each block of the basis."""

    def of_effect(effect: Effect) -> float:
        spread = np.nan_to_num(effect.term(X[:, effect.column])).std()
        return LEVEL_DEVIATION if effect.classes else NUMBER_DEVIATION / (spread or 1)

    slopes = [SLOPE_DEVIATION] * len(basis.centres)
    return np.array([COMMON_DEVIATION, LEVEL_DEVIATION, *slopes, *map(of_effect, basis.effects)])


def _allometry(basis: Basis, coefficients: np.ndarray, onset: Onset) -> Allometry:
    common, levels, *rest = np.split(coefficients, np.cumsum(basis.widths)[:-1])
    sizes = len(basis.centres)
    own = np.column_stack([np.append(block, 0)[basis.slopes_of_species] for block in rest[:sizes]])
    exponents = np.maximum(common[1:] + own, LEAST_EXPONENT)
    at_centres = common[0] + np.append(levels, 0)[basis.level_of_species]
    return Allometry(
        layout=basis.layout,
        form="schumacher-hall" if basis.layout.has_height else "power",
        coefficients=np.column_stack([at_centres - exponents @ basis.centres, exponents]),
        corrections=np.ones(len(exponents)),
        effects=[replace(each, coefficients=block) for each, block in zip(basis.effects, rest[sizes:], strict=True)],
        onset=onset,
    )
