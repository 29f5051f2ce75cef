"""Judge the candidate curves on held-out plots, for the trees that are to be filled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...tables.units import convert
from ...validation.folds import CrossFit, Folds
from ...validation.intervals import conformal_bounds
from ...validation.scores import accuracy, clearly_better, score_table
from ...work import parallel_map
from . import held_out
from .beyond import Beyond, expect_beyond
from .curves import CLASSICAL, Curve
from .held_out import Predicted
from .selection import Selection
from .trees import Trees

HEIGHTS_TRIED = (0, 1, 2, 3, 5, 10)
# Where fewer of the trees to be filled are on plots with heights, those plots get their bounds from a trial of their
# own, with this many heights.
FEW_CALIBRATED, USUAL_HEIGHTS = 0.3, 3
UNKNOWN_BEYOND = ["bias", "r2", "relative_mae", "oaa"]  # the scores that cannot be estimated for unmeasured sizes


@dataclass(frozen=True, kw_only=True)
class Jury:
    fits: CrossFit[list[Curve]]
    folds: Folds
    measured: Trees  # with only the stand columns that the trees to be filled can use
    counts: np.ndarray  # of the heights that calibrate each of their units
    selection: Selection
    seed: int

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
    def results(self) -> dict[str, Predicted]:
        """Each candidate's predictions for the scored trees."""
        rng = np.random.default_rng(self.seed)
        tried = held_out.trials(self.measured, self.folds, self.folds.by_group, self.counts, rng)
        predicted = parallel_map(lambda each: held_out.predict(each, tried), self.fits.by_fold.values())
        return dict(zip(self.fits.by_fold, predicted, strict=True))

    @cached_property
    def beyond(self) -> dict[str, Beyond]:
        """What to expect of each candidate on sizes that have no heights; empty where there are no such sizes."""
        if not self.selection.is_one_sided:
            return {}
        return expect_beyond(self.fits.by_fold, self.results, self.measured, self.observed, self.selection.sample)

    def _as_on_the_filled(self, method: str, predicted: Predicted) -> np.ndarray:
        """Predictions for the drawn trees, with errors of the size that the filled trees will have."""
        if not self.beyond:
            return predicted.height[self.drawn]
        return self.observed + self.beyond[method].growth * (predicted.height - self.observed)

    def better_than_default(self) -> str | None:
        """The classical curve that must stand in for the default, if any."""
        predicted = {name: self._as_on_the_filled(name, result) for name, result in self.results.items()}
        rivals = {name: values for name, values in predicted.items() if name in CLASSICAL}
        return clearly_better(self.observed[self.drawn], predicted["auto"], rivals, self.groups[self.drawn])

    def with_heights(self, method: str, count: int, measured: Trees) -> Predicted:
        """One candidate's predictions with `count` heights measured in each plot."""
        counts = np.full(len(measured.stands), count)
        tried = held_out.trials(measured, self.folds, True, counts, np.random.default_rng(self.seed))
        return held_out.predict(self.fits.by_fold[method], tried)

    def by_count(self, method: str) -> dict[int, Predicted]:
        """The same for 0, 1, 2… heights, as far as the plots have them."""
        usual = np.median(np.bincount(self.measured.unit))
        counts = [k for k in HEIGHTS_TRIED if self.folds.by_group and k < usual]
        return dict(
            zip(counts, parallel_map(lambda k: self.with_heights(method, k, self.measured), counts), strict=True)
        )

    def accuracy(self, method: str, predicted: Predicted, unit: str = "m") -> dict[str, float]:
        pair = np.array([self.observed[self.drawn], self._as_on_the_filled(method, predicted)])
        unknown = UNKNOWN_BEYOND if self.selection.is_one_sided else []
        return accuracy(*convert(pair, "m", unit)) | dict.fromkeys(unknown, np.nan)

    def bounds(self, method: str, by_count: dict[int, Predicted]) -> np.ndarray:
        """Interval bounds for plots without heights and with them, each from held-out plots of that kind."""

        def errors(predicted: Predicted) -> np.ndarray:
            return ((self.observed - predicted.height) / predicted.deviation)[self.drawn]

        usual = self.results[method]
        is_calibrated = usual.calibrating[self.drawn] > 0
        if is_calibrated.mean() < FEW_CALIBRATED:
            calibrated = errors(by_count.get(min(max(by_count, default=0), USUAL_HEIGHTS), usual))
        else:
            calibrated = errors(usual)[is_calibrated]
        return np.array([conformal_bounds(errors(by_count.get(0, usual))), conformal_bounds(calibrated)])

    def scores(self, method: str, target: str, unit: str) -> pd.DataFrame:
        """Where the scores are estimates, the measured trees' own follow in further columns."""
        observed = convert(self.observed[self.drawn], "m", unit)
        predicted = {name: convert(self._as_on_the_filled(name, r), "m", unit) for name, r in self.results.items()}
        table = score_table(target, observed, predicted, self.groups[self.drawn], method, self.fits.dropped)
        if not self.selection.is_one_sided:
            return table
        own = {name: accuracy(observed, convert(r.height, "m", unit)) for name, r in self.results.items()}
        measured = pd.DataFrame(own).T[["rmse", "bias", "r2"]].add_prefix("measured_")
        return table.assign(**dict.fromkeys(UNKNOWN_BEYOND, np.nan)).join(measured, on="candidate")
