"""The yield report."""

from typing import Any

import pandas as pd

from ...report import diagnostics as common
from ...report.blocks import Figures, Listing, Section
from ...report.charts import AMBER, GREEN, INK, SERIES, Chart, short
from ...text import say
from ..common.result import Findings

CLASSES_ACROSS = 10


def sections(found: Findings) -> list[Section]:
    tables, target = found.tables, found.scores.target[0]
    plan: list[Any] = []
    if "plot_plan" in tables:
        covering = say(
            "Every class of every factor appears in these {count} plots, the smallest such set found. If only "
            "a few plots can be "
            "measured, start with these; a few dozen drawn at random will still do better.",
            count=len(tables["plot_plan"]),
        )
        plan = [covering, Listing(tables["plot_plan"], headings=False)]
    method = [say("Where there is an age, the candidates learn a multiplier of one growth curve through zero.")] * (
        found.model.method == "auto"
    )
    return [
        Section(say("Yield table"), _yield_table(found, target) if "yield_table" in tables else []),
        common.errors(found),
        common.effects(found, target),
        common.comparison(found, "oaa"),
        Section(
            say("Class coefficients"),
            [Listing(tables["class_coefficients"], most=80)] if "class_coefficients" in tables else [],
        ),
        Section(say("Regressions"), [Listing(tables["regressions"], most=80)] if "regressions" in tables else []),
        Section(say("Studies"), _studies(tables)),
        Section(say("Which plots to measure"), plan),
        common.data_notes(found),
        Section(
            say("Method"),
            [
                *common.blend_method(found),
                *method,
                say("Overall average accuracy is OAA = (1 − RMSE / mean) × 100%."),
            ],
        ),
    ]


def _yield_table(found: Findings, target: str) -> list[Any]:
    table, peaks, age = found.tables["yield_table"], found.tables["increment_peaks"], say("Age (years)")
    growth = Chart(say("Yield by age"), age, target).points(*found.views["measured"])
    increment = Chart(say("Mean annual increment"), age, say("{name} a year", name=target))
    parts = {name: table[table["class"] == name] for name in peaks["class"][peaks.plots > 0]}
    drawn = peaks["class"][[0, *sorted(peaks.plots[1:].nlargest(len(SERIES)).index)]]
    for name, colour in zip([name for name in drawn if name in parts], [INK, *SERIES], strict=False):
        part = parts[name]
        within = part[~part.extrapolated]
        growth.line(
            within.age,
            within["yield"],
            colour,
            name if colour == INK else short(name),
            linewidth=2.2 if colour == INK else 1.3,
        )
        increment.line(within.age, within.mean_annual_increment, colour, linewidth=2.2 if colour == INK else 1.3)
    how = say(
        "A smooth curve through zero, fitted to the model's mean over each class's own plots. As age moves, so do "
        "their height, basal area and stems. Ages beyond a class's plots are left blank, and * marks a class that "
        "rests on a plot or two."
    )
    blocks: list[Any] = [how]
    if found.views["by"]:
        blocks.append(say("The classes are those of {name}.", name=found.views["by"]))
    blocks.append(Figures([growth, increment], wide=True))
    names = list(parts)
    for start in range(0, len(names), CLASSES_ACROSS):
        shown = {name: parts[name] for name in names[start : start + CLASSES_ACROSS]}
        wide = pd.DataFrame(
            {i: part["yield"].where(~part.extrapolated).to_numpy() for i, part in enumerate(shown.values())}
        )
        wide.columns = pd.Index(
            [f"{name} *" if part.few_plots.any() else name for name, part in shown.items()], dtype=object
        )
        wide.insert(0, age, table.age.unique(), allow_duplicates=True)
        blocks.append(Listing(wide, headings=False))
    return [*blocks, Listing(peaks.drop(columns="few_plots"), most=len(peaks))]


def _studies(tables: dict[str, pd.DataFrame]) -> list[Any]:
    charts, listings, oaa = [], [], "OAA (%)"
    for name, column, title, label in (
        ("study_hidden", "hidden", say("Accuracy by hidden size"), say("Hidden units")),
        ("study_passes", "passes", say("Accuracy by passes"), say("Passes")),
    ):
        if (table := tables.get(name)) is not None:
            chart = (
                Chart(title, label, oaa)
                .line(table[column], table.fit_oaa, AMBER, say("fitting"))
                .line(table[column], table.test_oaa, GREEN, say("test"))
            )
            if column == "passes":
                chart.add(lambda ax, t: ax.set_xscale("log")).add(lambda ax, t: ax.xaxis.set_major_formatter("{x:g}"))
            charts.append(chart)
    if (table := tables.get("study_rates")) is not None:
        charts.append(Chart(say("Test accuracy by learning rate and momentum"), say("Momentum"), oaa, "lower left"))
        for (rate, part), colour in zip(table.groupby("learning_rate"), SERIES, strict=False):
            charts[-1].line(part.momentum, part.test_oaa, colour, say("rate {rate}", rate=rate))
        grid = table.pivot(index="learning_rate", columns="momentum", values="test_oaa").reset_index()
        listings += [say("Test accuracy by learning rate and momentum"), Listing(grid)]
    if (table := tables.get("study_samples")) is not None:
        charts.append(Chart(say("Test accuracy by sample size"), say("Plots"), oaa, "lower right"))
        for (name, part), colour in zip(table[table["sample"] == "random"].groupby("candidate"), SERIES, strict=False):
            charts[-1].line(
                part.plots, part.test_oaa.where(part.test_oaa > -25), colour, name, marker="o", markersize=3
            )
        grid = table.pivot(index=["sample", "plots"], columns="candidate", values="test_oaa").reset_index()
        listings += [
            say(
                "Test accuracy by sample size, as the mean of the draws. A blank means that the model was not "
                "estimable."
            ),
            Listing(grid),
        ]
    return [Figures(charts, wide=True), *listings] if charts else []
