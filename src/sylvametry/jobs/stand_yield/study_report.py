"""The paper's studies in the report."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ...report.blocks import Figures
from ...report.charts import AMBER, GREEN, SERIES, Chart
from ...report.headings import HEADINGS
from ...report.listing import Listing
from ...text import Text, say

if TYPE_CHECKING:
    from .result import YieldResult

OAA = HEADINGS["oaa"]
LOWEST_DRAWN = -25  # OAA. A fit to a handful of plots can be so wild that it would flatten every other line.


def blocks(result: "YieldResult") -> list[Any]:
    charts = {}
    tables: list[Any] = []
    if (table := result.study_hidden) is not None:
        charts["study_hidden"] = _fitting_and_test(table, "hidden", say("Accuracy by hidden size"), say("Hidden units"))
    if (table := result.study_passes) is not None:
        charts["study_passes"] = _passes_chart(table)
    if (table := result.study_rates) is not None:
        title = say("Test accuracy by learning rate and momentum")
        charts["study_rates"] = _rates_chart(table, title)
        tables += [title, _test_accuracy(table, down=["learning_rate"], across="momentum")]
    if (table := result.study_samples) is not None:
        charts["study_samples"] = _samples_chart(table)
        how = say(
            "Test accuracy by sample size, as the mean of the draws. A blank means that the model was not estimable."
        )
        tables += [how, _test_accuracy(table, down=["sample", "plots"], across="candidate")]
    return [Figures(charts, wide=True), *tables] if charts else []


def _fitting_and_test(table: pd.DataFrame, against: str, title: Text, x_label: Text) -> Chart:
    chart = Chart(title, x_label, OAA)
    chart.line(table[against], table.fit_oaa, AMBER, say("fitting"))
    return chart.line(table[against], table.test_oaa, GREEN, say("test"))


def _passes_chart(table: pd.DataFrame) -> Chart:
    chart = _fitting_and_test(table, "passes", say("Accuracy by passes"), say("Passes"))
    chart.add(lambda ax, t: ax.set_xscale("log"))
    return chart.add(lambda ax, t: ax.xaxis.set_major_formatter("{x:g}"))


def _rates_chart(table: pd.DataFrame, title: Text) -> Chart:
    chart = Chart(title, say("Momentum"), OAA, legend="lower left")
    for (rate, rows), colour in zip(table.groupby("learning_rate"), SERIES, strict=False):
        chart.line(rows.momentum, rows.test_oaa, colour, say("rate {rate}", rate=rate))
    return chart


def _samples_chart(table: pd.DataFrame) -> Chart:
    chart = Chart(say("Test accuracy by sample size"), say("Plots"), OAA, legend="lower right")
    random = table[table["sample"] == "random"]
    for (name, rows), colour in zip(random.groupby("candidate"), SERIES, strict=False):
        shown = rows.test_oaa.where(rows.test_oaa > LOWEST_DRAWN)
        chart.line(rows.plots, shown, colour, name, marker="o", markersize=3)
    return chart


def _test_accuracy(table: pd.DataFrame, *, down: list[str], across: str) -> Listing:
    return Listing(table.pivot(index=down, columns=across, values="test_oaa").reset_index())
