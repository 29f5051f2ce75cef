"""Yield by age and class, with the mean annual increment and the age at which it peaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...modelling.outcome import Outcome
from ...text import say
from ...validation.wild import beyond_gap
from ..common.guides import Guide, round_ages
from ..common.study import Study
from .classes import Classes
from .stand_paths import StandPaths, can_give_curves, growing_inputs

FALL = 0.005  # A peak is established if the increment is this much lower at both the youngest and the oldest plot.
STRAGGLER = 0.5  # A few plots that are older than the rest by this share of their range do not extend the table.
PROBES = 25  # ages at which the model is consulted
MOST_MOVED = 100  # plots of a class
FEW_PLOTS = 2


@dataclass(frozen=True)
class YieldTables:
    table: pd.DataFrame
    peaks: pd.DataFrame


def yield_tables(study: Study, outcome: Outcome, classes: Classes | None) -> YieldTables:
    """The model's mean over each class's own plots as they grow, smoothed by a Chapman-Richards curve through zero."""
    (problem,) = study.problems
    X, age = problem.X, problem.X[:, 0]
    usable = np.isfinite(age) & ~beyond_gap(age, STRAGGLER)
    ages = round_ages(age[usable].min(), age[usable].max())
    growing = [i for i in growing_inputs(study.inputs, X[usable]) if not _is_split_by(study, classes, i)]
    modelled = outcome.value(X)
    standing = modelled / np.maximum(Guide.rough(age, modelled).at(age), 1e-9)

    def curve_of(rows: np.ndarray, is_own_level: bool) -> Guide:
        if is_own_level and can_give_curves(X[rows]):
            return Guide.fit("chapman-richards", age[rows], problem.y[rows], belief=0.5)
        reference = X[rows] if can_give_curves(X[rows]) else X[usable]
        probes = np.quantile(reference[:, 0], np.linspace(0.02, 0.98, PROBES))
        paths = StandPaths(study.inputs, growing, reference)
        moved = paths.at(_from_poor_to_good(X[rows], standing[rows]), probes)
        mean = outcome.value(moved.reshape(-1, X.shape[1])).reshape(len(probes), -1).mean(axis=1)
        if is_own_level and modelled[rows].sum() > 0:
            mean = mean * problem.y[rows].sum() / modelled[rows].sum()
        return Guide.fit("chapman-richards", probes, mean)

    tables, peaks = [], []
    parts: list[tuple[str, np.ndarray, bool]] = [(say("all"), usable, False)]
    if classes:  # The model knows nothing of a column that is not its input, so such a class follows its own plots.
        codes = classes.codes[problem.rows]
        parts += [(name, usable & (codes == code), classes.input is None) for code, name in enumerate(classes.names)]
    for name, rows, is_own_level in parts:
        count = study.samples.subject.groups_among(problem.rows[rows])
        peak = {"class": name, "plots": count, "few_plots": count <= FEW_PLOTS}
        if not count:
            peaks.append(peak | {"peak_age": np.nan, "note": say("no measured plot")})
            continue
        curve = curve_of(rows, is_own_level)
        youngest, oldest = age[rows].min(), age[rows].max()
        columns = {
            "class": pd.Series([name] * len(ages), dtype=object),
            "age": ages,
            "yield": curve.at(ages),
            "mean_annual_increment": curve.at(ages) / ages,
            "extrapolated": (ages < youngest) | (ages > oldest),
            "few_plots": peak["few_plots"],
        }
        tables.append(pd.DataFrame(columns))
        peaks.append(peak | _peak(curve, youngest, oldest))
    order = ["class", "plots", "youngest", "oldest", "peak_age", "peak_increment", "few_plots", "note"]
    kinds = {"plots": int, "youngest": float, "oldest": float, "peak_increment": float, "few_plots": bool}
    return YieldTables(pd.concat(tables, ignore_index=True), pd.DataFrame(peaks, dtype=object)[order].astype(kinds))


def _from_poor_to_good(X: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Plots at even steps of their standing for their age. Unlike a random few, they have the mean of them all."""
    count = min(len(X), MOST_MOVED)
    return X[np.argsort(standing, kind="stable")[((np.arange(count) + 0.5) * len(X) / count).astype(int)]]


def _is_split_by(study: Study, classes: Classes | None, place: int) -> bool:
    """A table by age group keeps each plot in its group."""
    return classes is not None and classes.input == place and study.inputs[place].kind == "class"


def _peak(curve: Guide, youngest: float, oldest: float) -> dict[str, object]:
    fine = np.linspace(youngest, oldest, 1001)
    increment = curve.at(fine) / fine
    place = int(increment.argmax())
    found = max(increment[0], increment[-1]) < (1 - FALL) * increment[place]
    if increment[-1] > increment[0]:
        why = say("not yet falling at the oldest plot")
    else:
        why = say("already falling at the youngest plot")
    return {
        "youngest": youngest,
        "oldest": oldest,
        "peak_age": round(float(fine[place]), 1) if found else say("not reached"),
        "peak_increment": increment[place] if found else np.nan,
        "note": "" if found else why if oldest > youngest else say("one age only"),
    }
