"""The wood report."""

from typing import Any

import pandas as pd

from ...report import diagnostics as common
from ...report.blocks import Figures, Listing, Section
from ...report.charts import AMBER, GREEN, GREY, Chart
from ...text import say
from ..common.result import Findings

MOST_TARGETS, MOST_CHECKS = 9, 42


def sections(found: Findings) -> list[Section]:
    tables, targets = found.tables, list(found.scores.target.unique())[:MOST_TARGETS]
    wide = len(targets) in (1, 2, 4)
    held = [common.agreement(found.held_out[found.held_out.target == target], target) for target in targets]
    ranks = [
        common.importance(tables["importance"][tables["importance"].target == target].head(8), target)
        for target in targets
    ]
    rule = say(
        "Of the standardised inputs, the components that each hold more than 5% of the variance, with their loadings."
    )
    effects = (
        common.effects(found, targets[0], 6)
        if len(targets) == 1
        else Section(
            say("What each input does"),
            [
                say(
                    "Importance is the rise in held-out RMSE when an input is shuffled. The response curves "
                    "are in responses.csv."
                ),
                Figures(ranks, wide),
            ],
        )
    )
    return [
        Section(say("Which variables are worth measuring"), _few(tables, targets, wide)),
        Section(say("From pith to bark"), _trends(found, targets, wide) if "trends" in tables else []),
        Section(say("Errors on held-out data"), [*found.validation, Figures(held, wide)]),
        effects,
        common.comparison(found),
        Section(say("Principal components"), [rule, Listing(tables["components"])]),
        Section(say("The paper's three kinds of model"), _paper(found) if "outputs" in found.views else []),
        common.data_notes(found),
        Section(say("Method"), common.blend_method(found)),
    ]


def _few(tables: dict[str, pd.DataFrame], targets: list[str], wide: bool) -> list[Any]:
    charts, advice = [], []
    for target in targets:
        curve = tables["variables_needed"].query("target == @target")
        enough = curve[curve.enough].iloc[0]
        chart = Chart(target, say("Variables measured"), say("Held-out RMSE")).line(
            curve.variables, curve.rmse, marker="o", markersize=3.5
        )
        chart.line([enough.variables], [enough.rmse], AMBER, marker="o", markersize=8)
        charts.append(chart.ticks(curve.variables).add(lambda ax, t: ax.set_ylim(0, 1.1 * ax.get_ylim()[1])))
        advice.append(
            {
                "target": target,
                "inputs": ", ".join(curve.added[: enough.variables]),
                "rmse": f"{enough.rmse:.4g}",
            }
        )
    how = say(
        "In each fold, a forward search ranked the variables on the training trees alone, and an additive "
        "model used the first few. "
        "The marked point is the fewest within 5% of the best; the table names them, as ranked on all samples."
    )
    picks = tables["variables_picked"]
    counts = picks.pivot(index="input", columns="target", values="folds_picked")[targets]
    counts = (
        counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]
        .rename_axis(say("Input"))
        .reset_index()
    )
    often = say(
        "In how many of the {count} folds stepwise selection picked each variable:",
        count=int(picks.folds.max()),
    )
    return [how, Listing(pd.DataFrame(advice)), Figures(charts, wide), often, Listing(counts, headings=False)]


def _trends(found: Findings, targets: list[str], wide: bool) -> list[Any]:
    position, names, held, trends = found.views["trends"]
    charts = []
    for target in targets:
        samples, means = held[held.target == target], trends[trends.target == target]
        chart = Chart(target, position, "", "best").points(samples["at"], samples.observed)
        chart.line(means.position, means.observed, GREEN, say("Measured")).line(
            means.position, means.predicted, AMBER, say("Predicted"), linestyle="--"
        )
        charts.append(chart.ticks(range(len(names)), names) if 0 < len(names) <= 12 else chart)
    return [
        say("Lines are means at each position; the predictions are for held-out trees."),
        Figures(charts, wide),
    ]


def _paper(found: Findings) -> list[Any]:
    checks, charts = found.tables["output_on_target"], []
    for row in checks[checks.position == ""].head(MOST_CHECKS).itertuples():
        fitted, tested = found.views["outputs"][row.target, row.candidate]
        chart = (
            Chart(f"{row.target}: {row.candidate}", say("Target"), say("Output"))
            .points(fitted[0], fitted[1], GREY)
            .points(tested[0], tested[1], GREEN)
            .guide(1)
        )
        chart.guide(row.fit_slope, row.fit_intercept, GREY, say("fitting, r = {r:.2f}", r=row.fit_r))
        charts.append(chart.guide(row.test_slope, row.test_intercept, GREEN, say("test, r = {r:.2f}", r=row.test_r)))
    how = say(
        "Each network's output is regressed on its target. A narrow GRNN reproduces its training samples by "
        "design, so judge it by the held-out trees. The black line is 1:1."
    )
    return [how, Listing(found.tables["key_variables"]), Figures(charts), Listing(checks, most=120)]
