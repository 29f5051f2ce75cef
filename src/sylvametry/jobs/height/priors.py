"""The default curve's coefficients: where each sits in one vector, and what is assumed of it before any height."""

from dataclasses import dataclass, replace

import numpy as np

from .curves import BUMPS, SIZE_TERM, KorfParameters, StandTerms

PARAMETERS = len(KorfParameters._fields)
SPECIES_TERMS = 3  # a species' own coefficients for each parameter: an intercept and the first two stand numbers
# These bound the size of the normal equations.
RESPONSIVE_SPECIES = 30  # The commonest get their own response to the stand,
DISTINCT_SPECIES = 180  # the next their own curve, and the rest share one.

# Prior variances. All but the intercepts' are only where the learning starts.
INTERCEPT_VARIANCE = 4  # of the level: next to no constraint
LINEAR_VARIANCE = 0.01  # a tenth of the height, for a species or for one standard deviation of a stand number
SMOOTH_VARIANCE = 0.003  # for a bump, the interaction or a class
SHAPE_SHARE = 0.3  # of those, that slope and bend have
# How many coefficients a prior variance is worth. Slope and bend are held more firmly: a few heights to a plot say
# little about them, and a variance that they set alone lets the curve swing where nothing was measured.
LEVEL_PRIOR_COUNT = 0.5
SHAPE_PRIOR_COUNT = 3.0


@dataclass(frozen=True, kw_only=True)
class UsualCurve:
    """What curves are like before any height is seen. Slopes are of log height on log diameter."""

    slope: float
    log_slope_variance: float
    bend: float
    bend_variance: float


# Within a plot, at its basal-area-weighted mean diameter, fully measured forests of China, Finland and the USA have
# slopes of 0.38 to 0.54 and bends of 0.6 to 1.1.
WITHIN_PLOTS = UsualCurve(slope=0.42, log_slope_variance=0.02, bend=0.7, bend_variance=0.2)
# Trees of one size show little of the curve, and mostly by differences between plots, which mislead.
FROM_ONE_SIZE = replace(WITHIN_PLOTS, log_slope_variance=0.01, bend_variance=0.05)
ACROSS_PLOTS = UsualCurve(slope=0.6, log_slope_variance=0.5, bend=0.6, bend_variance=0.5)
# In the same forests, a thicker stand has a higher and flatter curve.
LEVEL_WITH_SIZE = 0.8
SLOPE_WITH_SIZE = -0.3


class Layout:
    """The vector holds the shared coefficients, parameter by parameter, and then each species' own.

    Coefficients of one `group` share a prior variance, which is learned unless they are the shared intercepts.
    """

    def __init__(self, stand: StandTerms, species_counts: np.ndarray, usual: UsualCurve) -> None:
        self.stand = stand
        self.usual = usual
        linear = 1 + len(stand.numbers)
        kinds = _term_kinds(stand)
        self.terms = len(kinds)
        self.shared_count = PARAMETERS * self.terms

        own_terms = min(SPECIES_TERMS, linear)
        self.width = _species_widths(species_counts, own_terms)
        self.offset = PARAMETERS * (self.terms + np.cumsum(self.width) - self.width)
        own_shape = (len(species_counts), PARAMETERS, own_terms)
        self.is_own = np.broadcast_to(np.arange(own_terms) < self.width[:, None, None], own_shape)

        shared_groups = int(kinds.max()) + 1
        groups_per_parameter = shared_groups + own_terms
        first_group = np.arange(PARAMETERS)[:, None] * groups_per_parameter
        own_groups = np.broadcast_to(first_group + shared_groups + np.arange(own_terms), own_shape)
        self.group = np.append(first_group + kinds, own_groups[self.is_own]).astype(int)
        self.is_intercept = self.group % groups_per_parameter == 0
        is_of_shape = self.group >= groups_per_parameter

        self.usual_variance = np.full(len(self.group), LINEAR_VARIANCE)
        self.usual_variance[: self.shared_count][np.tile(kinds >= linear, PARAMETERS)] = SMOOTH_VARIANCE
        self.usual_variance[is_of_shape] *= SHAPE_SHARE
        self.usual_variance[self.is_intercept] = INTERCEPT_VARIANCE, usual.log_slope_variance, usual.bend_variance
        self.prior_count = np.where(is_of_shape, SHAPE_PRIOR_COUNT, LEVEL_PRIOR_COUNT)

    def split(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shared coefficients and the species' own, as `StandCurve` holds them."""
        own = np.zeros(self.is_own.shape)
        own[self.is_own] = vector[self.shared_count :]
        return vector[: self.shared_count].reshape(PARAMETERS, -1), own

    def prior_mean(self, above: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The usual curve, through the mean of these heights. x is log(d / d₀)."""
        mean = np.zeros(len(self.group))
        level = np.log(above.mean()) - self.usual.slope * x.mean()
        mean[self.is_intercept] = level, np.log(self.usual.slope), self.usual.bend
        if self.stand.has_size:
            mean[SIZE_TERM] = LEVEL_WITH_SIZE * self.stand.scale[0]
            mean[self.terms + SIZE_TERM] = SLOPE_WITH_SIZE * self.stand.scale[0]
        return mean

    def relearn(self, variance: np.ndarray, departure: np.ndarray, error_variance: np.ndarray) -> np.ndarray:
        """MacKay's (1992) rule: a group's squared departures from the prior, over how many the data determine."""
        squares = np.bincount(self.group, departure**2)[self.group]
        determined = np.bincount(self.group, 1 - error_variance / variance)[self.group]
        learned = (squares + self.prior_count * self.usual_variance) / (determined + self.prior_count)
        return np.where(self.is_intercept, variance, learned)

    def between_species(self, variance: np.ndarray) -> float:
        """The variance of the species' levels."""
        return variance[self.shared_count] if self.width.any() else LINEAR_VARIANCE


def _term_kinds(stand: StandTerms) -> np.ndarray:
    """Each linear term is a kind of its own. The smooth terms are one kind, as are the classes of each column."""
    numbers = len(stand.numbers)
    linear = 1 + numbers
    interactions = 1 if numbers > 1 else 0
    smooth = len(BUMPS) * numbers + interactions if stand.smooth else 0
    classes = np.repeat(np.arange(len(stand.classes)), stand.class_counts) + linear + 1
    return np.concatenate([np.arange(linear), np.full(smooth, linear), classes])


def _species_widths(counts: np.ndarray, own_terms: int) -> np.ndarray:
    """How many terms each species has of its own. A lone species has the shared curve."""
    is_measured = counts > 0
    if is_measured.sum() < 2:
        return np.zeros(len(counts), int)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    return np.select([~is_measured, rank < RESPONSIVE_SPECIES, rank < DISTINCT_SPECIES], [0, own_terms, 1])
