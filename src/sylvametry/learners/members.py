"""The candidates that the default model blends. Each sets its own size and cost from the rows it gets.

Their settings are tuning choices, with no published source. Judge a change by the accuracy benchmarks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps

import numpy as np

from ..text import say
from ..work import monitor
from .coding import Coded, Coding
from .forms import Blend, Form, Network, NotEstimable, Rescaled
from .kernel_ridge import fit_kernel_ridge
from .linear import bayesian_ridge
from .sample import MOST_ROWS, Sample, standardise
from .smoothing import KernelMean
from .splines import fit_splines
from .trees import joined

# Under 1, since the pilot sees no interactions: an input that it finds idle keeps 24% of the top scale, not 13%.
RELEVANCE_POWER = 0.7
LARGE_ROWS = 3000  # From here on, an ensemble has fewer members, to save time.

SLOPE_VARIANCE = 0.05  # the regression's prior, for standardised inputs and target
SLOPE_PRIOR_STRENGTH = 0.3  # in coefficients

USUAL_UNITS = 3
MOST_UNITS = 8
ROWS_PER_EXTRA_UNIT = 600
MOST_INPUT_WEIGHTS = 300  # An epoch costs the square of the weights for each row.
BAG_SHARE = 0.8
MOST_BAG_ROWS = 8000

FEWEST_TO_STOP_EARLY = 1500  # rows, of which boosting can spare some to say when to stop
STOPPING_ONE_IN = 8  # groups
STOPPING_SHARES = (0.03, 0.3)  # of the rows. Very uneven groups may give too few or too many.
SHORT_BOOSTING = 80  # trees
SHORT_RATE = 0.06
MOST_SHORT_RATE = 0.3  # for a large table whose groups are too uneven to spare any
ROWS_PER_BOOSTED_LEAF_ROW = 100
LARGEST_LEAST_LEAF = 40
BOOSTING_COLUMN_SHARE = 0.7  # With 40%, tables with many idle dummies are less accurate.

EXTRA_COLUMN_SHARE = 0.6
ROWS_PER_EXTRA_LEAF_ROW = 2000  # An extra tree's leaves grow with the table, which bounds the saved model's size.


@dataclass(frozen=True, kw_only=True)
class Training:
    """What a learner is given: as many of the sample's rows as it takes, coded, with a standardised target."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    coding: Coding
    sample: Sample

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def groups(self) -> np.ndarray:
        return self.sample.groups[: self.rows]

    @property
    def stretch(self) -> np.ndarray:
        """A factor for each column, so that the relevant ones count for more."""
        return self.sample.relevance**RELEVANCE_POWER

    @property
    def random_state(self) -> int:
        """The seed, within the 32 bits that scikit-learn takes."""
        return self.sample.seed % 2**32


Member = Callable[[Sample], Form]
Learner = Callable[[Training], Form]


def member(fewest: int, most: int, rooted: bool = False, ranked: bool = True) -> Callable[[Learner], Member]:
    """Make a member of a learner that needs `fewest` rows and uses at most `most`.

    A `rooted` one fits the square root of a heteroscedastic target. The others do not, which varies the blend.
    """

    def wrap(learner: Learner) -> Member:
        @wraps(learner)
        def fit(sample: Sample) -> Form:
            if len(sample.y) < fewest:
                raise NotEstimable(say("needs at least {count} rows", count=fewest))
            coding = sample.coding if ranked else Coding.standard(sample.X, sample.kinds)
            form = _fit_rescaled(learner, sample, coding, most, fits_root=rooted and sample.is_heteroscedastic)
            coded = Coded(coding, form)
            return Blend([coded, sample.offset], np.ones(2)) if sample.offset else coded

        return fit

    return wrap


def _fit_rescaled(learner: Learner, sample: Sample, coding: Coding, most: int, fits_root: bool) -> Rescaled:
    X = coding.apply(sample.X[:most])
    y = sample.y[:most]
    weight = sample.weight[:most]
    target = standardise(np.sqrt(y.clip(0)) if fits_root else y, weight)
    if target.deviation and np.ptp(X, axis=0).any():
        fitted = learner(Training(X=X, y=target.values, weight=weight, coding=coding, sample=sample))
    else:
        fitted = Network.constant(X.shape[1], 0)
    form = Rescaled(
        form=fitted, scale=target.deviation, shift=target.mean, squared=fits_root, offset=sample.winsorising_loss
    )
    if fits_root:  # The square of a mean root falls short of the mean.
        form.offset += sample.winsorising_loss + float(np.average(y - form.predict(X), weights=weight))
    return form


@member(fewest=2, most=MOST_ROWS, rooted=True, ranked=False)
def regression(data: Training) -> Form:
    """Bayesian ridge, with one penalty for the numbers and another for the classes."""
    is_class = np.array(data.sample.kinds)[data.coding.owners] > 0
    slopes, intercept = bayesian_ridge(
        data.X,
        data.y,
        data.weight,
        penalty=is_class.astype(int),
        prior_variance=np.full(len(is_class), SLOPE_VARIANCE),
        prior_strength=SLOPE_PRIOR_STRENGTH,
    )
    return Network.linear(slopes, intercept)


@member(fewest=10, most=50_000, rooted=True)
def splines(data: Training) -> Form:
    return fit_splines(data.X, data.y, data.weight, data.coding, data.sample.kinds)


@member(fewest=8, most=30_000)
def rbf(data: Training) -> Form:
    return fit_kernel_ridge(data.X, data.y, data.weight, data.stretch)


@member(fewest=15, most=30_000, rooted=True)
def networks(data: Training) -> Form:
    """Bagged, Bayesian-regularised networks with a skip path."""
    from .network_training import NetworkTrainer

    wanted_units = USUAL_UNITS + data.rows // ROWS_PER_EXTRA_UNIT
    affordable_units = max(MOST_INPUT_WEIGHTS // data.X.shape[1], 1)
    bagged = NetworkTrainer(
        hidden=min(wanted_units, affordable_units, MOST_UNITS),
        trainer="bayesian",
        start="narrow",
        skip=True,
        ensemble=6 if data.rows < LARGE_ROWS else 3,
        subsample=min(BAG_SHARE, MOST_BAG_ROWS / data.rows),
        scale=None,
        max_epochs=40,
        tol=1e-3,
        decay=0.1,
        random_state=data.random_state,
    )
    network = bagged.train(data.X * data.stretch, data.y, data.weight, data.groups).network_
    network.weights = network.weights * data.stretch[:, None]
    network.skip = network.skip * data.stretch
    return network


@member(fewest=20, most=MOST_ROWS)
def boosted_trees(data: Training) -> Form:
    """Where no rows can be spared to stop it, the boosting is kept short, and its trees small."""
    held = _stopping_rows(data)
    if held is None:
        from .shallow import Booster

        rate = np.clip(SHORT_RATE * np.sqrt(data.rows / FEWEST_TO_STOP_EARLY), SHORT_RATE, MOST_SHORT_RATE)
        return Booster(data.X, data.y, float(rate), data.weight).grow(SHORT_BOOSTING).form()
    from .boosting import boost

    return boost(
        data.X,
        data.y,
        data.weight,
        held,
        learning_rate=0.15 if data.rows > 50_000 else 0.1,
        max_iter=300,
        n_iter_no_change=15,
        max_leaf_nodes=16 if data.rows < 5000 else 31,
        min_samples_leaf=min(data.rows // ROWS_PER_BOOSTED_LEAF_ROW, LARGEST_LEAST_LEAF),
        max_features=BOOSTING_COLUMN_SHARE,
        random_state=data.random_state,
    )


def _stopping_rows(data: Training) -> np.ndarray | None:
    """A mask of whole groups to hold back for early stopping, if the table can spare them."""
    rank = np.random.default_rng(data.sample.seed).permutation(data.groups.max() + 1)[data.groups]
    held = rank % STOPPING_ONE_IN == 0
    least, most = STOPPING_SHARES
    return held if data.rows >= FEWEST_TO_STOP_EARLY and least < float(held.mean()) < most else None


@member(fewest=15, most=15_000)
def extra_trees(data: Training) -> Form:
    """Extremely randomised trees, grown one by one so that the run can be stopped between them."""
    from .extra_trees import random_tree

    count = 100 if data.rows < LARGE_ROWS else 40
    columns = np.ascontiguousarray(data.X.T)
    least_leaf = 3 + data.rows // ROWS_PER_EXTRA_LEAF_ROW
    tried = max(int(EXTRA_COLUMN_SHARE * len(columns)), 1)
    rng = np.random.default_rng(data.sample.seed)
    grown = []
    for _ in range(count):
        monitor().check()
        grown.append(random_tree(columns, data.y, data.weight, least_leaf, tried, rng))
    return joined(grown, 1 / count)


@member(fewest=5, most=5000)
def grnn(data: Training) -> Form:
    return KernelMean.fit(data.X, np.diag(data.sample.relevance), data.y, data.groups)


MEMBERS: dict[str, Member] = {
    "rbf": rbf,
    "networks": networks,
    "extra-trees": extra_trees,
    "boosted-trees": boosted_trees,
    "splines": splines,
    "regression": regression,
}
