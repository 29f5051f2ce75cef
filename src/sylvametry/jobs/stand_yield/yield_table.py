"""Yield by age and class, with the mean annual increment and the age at which it peaks."""

import numpy as np
import pandas as pd

from ...text import say
from ...validation import explain
from ..inputs import Input
from ..tabular.growth import Guide, round_ages
from ..tabular.model import Outcome
from ..tabular.study import Problem

EDGE = 0.02  # A peak this near the end of the measured ages, as a share of their range, is not established.


def yield_tables(
    problem: Problem, outcome: Outcome, by: int | None, inputs: list[Input]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The model's mean over each class's own plots, smoothed by a Chapman-Richards curve through zero."""
    age = problem.X[:, 0]
    probes, ages = (
        np.nanquantile(age, np.linspace(0.02, 0.98, 25)),
        round_ages(np.nanmin(age), np.nanmax(age)),
    )
    classes: dict[str, np.ndarray] = {say("all"): np.isfinite(age)}
    if by is not None:
        classes |= {
            name: np.isfinite(age) & (problem.X[:, by] == code) for code, name in enumerate(inputs[by].spellings)
        }
    tables, peaks = [], []
    for name, rows in classes.items():
        if not rows.any():
            continue
        mean = explain.response(outcome.value, explain.background(problem.X[rows], problem.seed), 0, probes)
        curve, low, high = Guide.fit("chapman-richards", probes, mean), age[rows].min(), age[rows].max()
        values = curve.at(ages)
        columns = {
            "age": ages,
            "yield": values,
            "mean_annual_increment": values / ages,
            "extrapolated": (ages < low) | (ages > high),
        }
        tables.append(pd.DataFrame({"class": pd.Series([name] * len(ages), dtype=object), **columns}))
        fine = np.linspace(low, high, 1001)
        increment = curve.at(fine) / fine
        place = int(increment.argmax())
        found = EDGE < place / 1000 < 1 - EDGE
        why = say("still rising at the oldest plot") if place > 500 else say("already falling at the youngest plot")
        peaks.append(
            {
                "class": name,
                "plots": int(rows.sum()),
                "youngest": low,
                "oldest": high,
                "peak_age": round(float(fine[place]), 1) if found else say("not reached"),
                "peak_increment": increment[place] if found else np.nan,
                "note": "" if found else why if high > low else say("one age only"),
            }
        )
    numbers = {"plots": int, "youngest": float, "oldest": float, "peak_increment": float}
    return pd.concat(tables, ignore_index=True), pd.DataFrame(peaks, dtype=object).astype(numbers)
