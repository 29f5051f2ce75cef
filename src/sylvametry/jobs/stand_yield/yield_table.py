"""Yield by age and class, with the mean annual increment and the age at which it peaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...modelling.outcome import Outcome
from ...text import say
from ...validation.wild import beyond_gap
from ..common.guides import AGE, GENTLE_BELIEF, Guide, round_ages
from ..common.study import Study
from ..growth.carrying import PlotPaths
from .classes import Classes
from .stand_paths import StandPaths, can_give_curves, growing_inputs

EQUATION = "chapman-richards"  # smooth and through zero, as a stepped or clipped model would peak falsely
LEAST_AGE_RATIO = 1.25  # of the oldest plot to the youngest. Over less, there is no growth to tabulate.
STRAGGLER = 0.5  # A few plots that are older than the rest by this share of their range do not extend the table.
FEW_PLOTS = 2
# The model is consulted at these quantiles of the plots' ages. Beyond them, too few plots support it.
PROBE_QUANTILES = np.linspace(0.02, 0.98, 25)
MOST_MOVED = 100  # plots of a class, each of which is predicted at every such age
LEAST_YIELD = 1e-9  # so that nothing is divided by zero
PEAK_SEARCH_AGES = 1001  # steps of a tenth of a year, where the plots span a century
FALL = 0.005  # A peak is established if the increment is this much lower at both the youngest and the oldest plot.
PEAK_COLUMNS = {
    "class": object,
    "plots": int,
    "youngest": float,
    "oldest": float,
    "peak_age": float,
    "peak_increment": float,
    "few_plots": bool,
    "note": object,
}


@dataclass(frozen=True, kw_only=True)
class YieldTables:
    table: pd.DataFrame
    peaks: pd.DataFrame  # All plots together come first.
    split_by: str | None
    intervals: int  # between visits, whose growth the table follows; 0 where it follows the model


@dataclass(frozen=True, kw_only=True)
class _Part:
    """The plots of one class, or all of them."""

    name: str
    rows: np.ndarray  # whether each training row is among them
    is_known_to_model: bool  # false for a class of a column that is not an input


@dataclass(frozen=True, kw_only=True)
class _ClassCurve:
    name: str
    plots: int
    curve: Guide | None = None  # None for a class with no measured plot
    youngest: float = np.nan
    oldest: float = np.nan


@dataclass(frozen=True, kw_only=True)
class _Peak:
    age: float = np.nan
    increment: float = np.nan
    note: str = ""  # why there is none


def can_tabulate(study: Study) -> bool:
    (problem,) = study.problems
    if not study.aged or problem.floor < 0:
        return False
    age = problem.X[:, AGE]
    return bool(np.nanmax(age) > LEAST_AGE_RATIO * np.nanmin(age))


def yield_tables(study: Study, outcome: Outcome, classes: Classes | None) -> YieldTables:
    """The mean of each class's own plots as they grow, smoothed by a Chapman-Richards curve through zero."""
    growth = _Growth(study, outcome, classes)
    curves = [growth.class_curve(part) for part in _parts(study, growth.usable, classes)]
    whole = curves[0]
    ages = round_ages(whole.youngest, whole.oldest)
    peaks = pd.DataFrame([_peak_row(each) for each in curves], dtype=object)
    return YieldTables(
        table=pd.concat([_rows_by_age(each, each.curve, ages) for each in curves if each.curve], ignore_index=True),
        peaks=peaks.astype(PEAK_COLUMNS),
        split_by=classes.column if classes else None,
        intervals=len(growth.paths.pairs) if growth.paths else 0,
    )


def _parts(study: Study, usable: np.ndarray, classes: Classes | None) -> list[_Part]:
    parts = [_Part(name=say("all"), rows=usable, is_known_to_model=True)]
    if classes:
        (problem,) = study.problems
        codes = classes.codes[problem.rows]
        for code, name in enumerate(classes.names):
            parts.append(_Part(name=name, rows=usable & (codes == code), is_known_to_model=classes.input is not None))
    return parts


class _Growth:
    """Grows the training plots: as they grew, where they were remeasured, and else under the model."""

    def __init__(self, study: Study, outcome: Outcome, classes: Classes | None) -> None:
        (self.problem,) = study.problems
        self.plots = study.samples.subject
        self.outcome = outcome
        X = self.problem.X
        self.age = X[:, AGE]
        self.usable = np.isfinite(self.age) & ~beyond_gap(self.age, STRAGGLER)
        self.growing = [
            column
            for column in growing_inputs(study.inputs, X[self.usable])
            if not _is_split_by(study, classes, column)
        ]
        self.predicted = outcome.value(X)
        usual_for_age = Guide.rough(self.age, self.predicted).at(self.age)
        self.relative_yield = self.predicted / np.maximum(usual_for_age, LEAST_YIELD)
        yields = np.full(len(study.book), np.nan)
        yields[self.problem.rows] = self.problem.y
        self.paths = PlotPaths.of(study.book, self.plots.codes_or_own, study.X[:, AGE], yields)

    def class_curve(self, part: _Part) -> _ClassCurve:
        plots = self.plots.groups_among(self.problem.rows[part.rows])
        if not plots:
            return _ClassCurve(name=part.name, plots=0)
        age = self.age[part.rows]
        return _ClassCurve(name=part.name, plots=plots, curve=self._curve(part), youngest=age.min(), oldest=age.max())

    def _curve(self, part: _Part) -> Guide:
        """A class that the model knows nothing of follows its own plots or, with too few, is scaled to their total."""
        X = self.problem.X[part.rows]
        measured = self.problem.y[part.rows]
        has_own_curves = can_give_curves(X)
        reference = X if has_own_curves else self.problem.X[self.usable]
        ages = np.quantile(reference[:, AGE], PROBE_QUANTILES)
        if self.paths:
            return Guide.fit(EQUATION, ages, self.paths.mean_at(self.problem.rows[part.rows], ages))
        if has_own_curves and not part.is_known_to_model:
            return Guide.fit(EQUATION, X[:, AGE], measured, belief=GENTLE_BELIEF)
        mean = self._mean_yield(_from_poor_to_good(X, self.relative_yield[part.rows]), ages, reference)
        predicted_total = self.predicted[part.rows].sum()
        if not part.is_known_to_model and predicted_total > 0:
            mean = mean * measured.sum() / predicted_total
        return Guide.fit(EQUATION, ages, mean)

    def _mean_yield(self, plots: np.ndarray, ages: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Of these plots at each age, as they grow along the curves that the `reference` plots show."""
        paths = StandPaths(inputs=self.problem.inputs, growing=self.growing, reference=reference)
        moved = paths.at(plots, ages).reshape(-1, plots.shape[1])
        return self.outcome.value(moved).reshape(len(ages), -1).mean(axis=1)


def _from_poor_to_good(X: np.ndarray, relative_yield: np.ndarray) -> np.ndarray:
    """Plots at even steps of their yield for their age. Unlike a random few, they have the mean of them all."""
    count = min(len(X), MOST_MOVED)
    ranks = ((np.arange(count) + 0.5) * len(X) / count).astype(int)
    return X[np.argsort(relative_yield, kind="stable")[ranks]]


def _is_split_by(study: Study, classes: Classes | None, column: int) -> bool:
    """A table by age group keeps each plot in its group."""
    return classes is not None and classes.input == column and study.inputs[column].kind == "class"


def _rows_by_age(of_class: _ClassCurve, curve: Guide, ages: np.ndarray) -> pd.DataFrame:
    yields = curve.at(ages)
    columns = {
        "class": pd.Series([of_class.name] * len(ages), dtype=object),
        "age": ages,
        "yield": yields,
        "mean_annual_increment": yields / ages,
        "extrapolated": (ages < of_class.youngest) | (ages > of_class.oldest),
        "few_plots": of_class.plots <= FEW_PLOTS,
    }
    return pd.DataFrame(columns)


def _peak_row(of_class: _ClassCurve) -> dict[str, object]:
    peak = _peak(of_class)
    return {
        "class": of_class.name,
        "plots": of_class.plots,
        "youngest": of_class.youngest,
        "oldest": of_class.oldest,
        "peak_age": peak.age,
        "peak_increment": peak.increment,
        "few_plots": of_class.plots <= FEW_PLOTS,
        "note": peak.note,
    }


def _peak(of_class: _ClassCurve) -> _Peak:
    """Of the mean annual increment, within the ages of the class's own plots."""
    if of_class.curve is None:
        return _Peak(note=say("no measured plot"))
    if of_class.youngest == of_class.oldest:
        return _Peak(note=say("one age only"))
    ages = np.linspace(of_class.youngest, of_class.oldest, PEAK_SEARCH_AGES)
    increment = of_class.curve.at(ages) / ages
    top = increment.argmax()
    if max(increment[0], increment[-1]) < (1 - FALL) * increment[top]:
        return _Peak(age=round(float(ages[top]), 1), increment=increment[top])
    if increment[-1] > increment[0]:
        return _Peak(note=say("not yet falling at the oldest plot"))
    return _Peak(note=say("already falling at the youngest plot"))
