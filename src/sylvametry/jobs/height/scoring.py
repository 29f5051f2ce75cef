"""Score the candidates on held-out plots, for the trees that are to be filled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...tables.units import convert
from ...validation.folds import CrossFit, Folds, cross_fit
from ...validation.intervals import conformal_bounds
from ...validation.scores import accuracy, clearly_better, score_table
from ...work import parallel_map
from . import held_out, regressors
from .beyond import Beyond, DefaultFill
from .contest import Contest
from .curves import Curve
from .held_out import Predicted
from .outline import Understood
from .prediction import predict_heights
from .selection import Selection
from .settings import CLASSICAL, HeightSettings
from .trees import Trees

HEIGHTS_TRIED = (0, 1, 2, 3, 5, 10)
# Where under this share of the trees to be filled are on plots with heights, those plots get their bounds from a trial
# of their own, with the usual number of heights.
FEW_CALIBRATED = 0.3
USUAL_HEIGHTS = 3
UNKNOWN_BEYOND = ["bias", "r2", "relative_mae", "oaa"]  # the scores that cannot be estimated for unmeasured sizes


@dataclass(frozen=True, kw_only=True)
class Scoring:
    fits: CrossFit[list[Curve]]
    regressors: regressors.Regressors
    folds: Folds
    measured: Trees  # with only the stand columns that the trees to be filled can use
    counts: np.ndarray  # of the heights that calibrate each of their visits
    selection: Selection
    seed: int

    @classmethod
    def of(cls, contest: Contest, read: Understood, settings: HeightSettings) -> "Scoring":
        """Fit every candidate to every fold, and the one that was asked for to all trees."""
        fits = cross_fit(contest.candidates, contest.folds, [settings.method])
        fits.require(settings.method)
        counts = held_out.usual_counts(read.trees, read.unmeasured, np.random.default_rng(settings.seed))
        return cls(
            fits=fits,
            regressors=regressors.cross_validate(settings.candidates or {}, read, contest),
            folds=contest.folds,
            measured=contest.scored_on,
            counts=counts[read.trees.has_heights()],
            selection=read.selection,
            seed=settings.seed,
        )

    @cached_property
    def observed(self) -> np.ndarray:
        return self.measured.height[self.folds.scored]

    @cached_property
    def groups(self) -> np.ndarray:
        return self.folds.groups[self.folds.scored]

    @cached_property
    def drawn(self) -> np.ndarray:
        """The places, among the scored trees, of those that stand for the trees to be filled."""
        return self.selection.like_the_filled(np.flatnonzero(self.folds.scored), self.measured.dbh)

    @cached_property
    def predicted(self) -> dict[str, Predicted]:
        """Each curve's predictions for the scored trees."""
        rng = np.random.default_rng(self.seed)
        tried = held_out.trials(self.measured, self.folds, self.folds.by_group, self.counts, rng)
        predicted = parallel_map(lambda fits: held_out.predict(fits, tried, self.measured), self.fits.by_fold.values())
        return dict(zip(self.fits.by_fold, predicted, strict=True))

    @cached_property
    def heights(self) -> dict[str, np.ndarray]:
        """Every candidate's heights for the scored trees, the user's regressors' too."""
        of_curves = {name: each.height for name, each in self.predicted.items()}
        return of_curves | {name: each.held_out for name, each in self.regressors.heights.items()}

    @cached_property
    def beyond(self) -> dict[str, Beyond]:
        """What to expect of each candidate on sizes that have no heights; empty where there are no such sizes."""
        if not self.selection.is_one_sided:
            return {}
        fills = {name: self._fill_blanks(name) for name in self.fits.by_fold}
        default = "auto" if "auto" in fills else next(iter(fills))
        height, deviation = fills[default]
        default_fill = DefaultFill(
            measured=self.measured,
            blanks=self.selection.blanks,
            height=height,
            deviation=deviation,
            scored_deviation=self.predicted[default].deviation,
        )
        filled = {name: height for name, (height, _) in fills.items()}
        filled |= {name: each.filled for name, each in self.regressors.heights.items()}
        return {name: default_fill.expect(filled[name], self.heights[name], self.observed) for name in filled}

    def _fill_blanks(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        """Heights for the selection's blanks, and their standard deviations, as the means over the folds' curves."""
        sample = self.selection.sample
        is_blank = np.isnan(sample.height)
        by_fold = [predict_heights(curves, sample) for curves in self.fits.by_fold[method]]
        height = np.mean([each.height[is_blank] for each in by_fold], axis=0)
        return height, np.mean([each.deviation[is_blank] for each in by_fold], axis=0)

    def _as_on_the_filled(self, method: str, height: np.ndarray) -> np.ndarray:
        """Heights for the drawn trees, with errors of the size that the filled trees will have."""
        if not self.beyond:
            return height[self.drawn]
        return self.observed + self.beyond[method].error_ratio * (height - self.observed)

    def better_than_default(self) -> str | None:
        """The classical curve that must stand in for the default, if any."""
        heights = {name: self._as_on_the_filled(name, each.height) for name, each in self.predicted.items()}
        rivals = {name: values for name, values in heights.items() if name in CLASSICAL}
        return clearly_better(self.observed[self.drawn], heights["auto"], rivals, self.groups[self.drawn])

    def with_heights(self, method: str, count: int, measured: Trees) -> Predicted:
        """One curve's predictions with `count` heights measured in each plot."""
        counts = np.full(measured.visits, count)
        tried = held_out.trials(measured, self.folds, by_plot=True, counts=counts, rng=np.random.default_rng(self.seed))
        return held_out.predict(self.fits.by_fold[method], tried, measured)

    def by_count(self, method: str) -> dict[int, Predicted]:
        """The same for 0, 1, 2… heights, as far as the plots have them."""
        if not self.folds.by_group:
            return {}
        usual = np.median(self.measured.height_counts())
        counts = [count for count in HEIGHTS_TRIED if count < usual]
        predicted = parallel_map(lambda count: self.with_heights(method, count, self.measured), counts)
        return dict(zip(counts, predicted, strict=True))

    def accuracy(self, method: str, predicted: Predicted, unit: str = "m") -> dict[str, float]:
        observed = convert(self.observed[self.drawn], "m", unit)
        height = convert(self._as_on_the_filled(method, predicted.height), "m", unit)
        unknown = UNKNOWN_BEYOND if self.selection.is_one_sided else []
        return accuracy(observed, height) | dict.fromkeys(unknown, np.nan)

    def bounds(self, method: str, by_count: dict[int, Predicted]) -> np.ndarray:
        """Interval bounds for plots without heights and with them, each from held-out plots of that kind."""

        def errors(predicted: Predicted) -> np.ndarray:
            return ((self.observed - predicted.height) / predicted.deviation)[self.drawn]

        usual = self.predicted[method]
        is_calibrated = usual.calibrating[self.drawn] > 0
        if is_calibrated.mean() < FEW_CALIBRATED:
            count = min(max(by_count, default=0), USUAL_HEIGHTS)
            calibrated = errors(by_count.get(count, usual))
        else:
            calibrated = errors(usual)[is_calibrated]
        bare = errors(by_count.get(0, usual))
        return np.array([conformal_bounds(bare), conformal_bounds(calibrated)])

    def scores(self, method: str, target: str, unit: str) -> pd.DataFrame:
        """Where the scores are estimates, the measured trees' own follow in further columns."""
        observed = convert(self.observed[self.drawn], "m", unit)
        heights = {name: convert(self._as_on_the_filled(name, each), "m", unit) for name, each in self.heights.items()}
        dropped = {**self.fits.dropped, **self.regressors.dropped}
        table = score_table(target, observed, heights, self.groups[self.drawn], method, dropped)
        if not self.selection.is_one_sided:
            return table
        own = {name: accuracy(observed, convert(each, "m", unit)) for name, each in self.heights.items()}
        measured = pd.DataFrame(own).T[["rmse", "bias", "r2"]].add_prefix("measured_")
        return table.assign(**dict.fromkeys(UNKNOWN_BEYOND, np.nan)).join(measured, on="candidate")
