"""The sections that every job's report has."""

import numpy as np
import pandas as pd

from ..jobs.findings import Findings
from ..text import say
from .blocks import Figures, Listing, Section, labelled
from .charts import AMBER, Chart


def agreement(held: pd.DataFrame, title: str, unit: str | None = None) -> Chart:
    chart = Chart(title, labelled(say("Predicted"), unit), labelled(say("Observed"), unit))
    return chart.points(held.predicted, held.observed).guide(1)


def residuals(held: pd.DataFrame, against: str, title: str, x_label: str, unit: str | None = None) -> Chart:
    error = held.observed - held.predicted
    bins = held[against].rank(method="first") * min(max(len(held) // 25, 1), 12) // (len(held) + 1)
    chart = Chart(title, x_label, labelled(say("Observed − predicted"), unit)).points(held[against], error).guide(0)
    return chart.line(held[against].groupby(bins).mean(), error.groupby(bins).mean(), AMBER, say("Running mean"))


def errors(found: Findings, unit: str | None = None, *more: Chart) -> Section:
    charts = [
        agreement(found.held_out, say("Observed against predicted"), unit),
        residuals(found.held_out, "predicted", say("Residuals by prediction"), labelled(say("Predicted"), unit), unit),
    ]
    return Section(say("Errors on held-out data"), [*found.validation, Figures([*charts, *more], wide=not more)])


def comparison(found: Findings, *more: str) -> Section:
    scores = found.scores
    best = scores[scores.delivered].set_index("target").rmse.reindex(scores.target).to_numpy()
    verdicts = [
        row.note if np.isnan(row.rmse) else say("delivered") if row.delivered else say("cannot be told apart") if row.tied_with_delivered
        else say("worse") if row.rmse > delivered else say("better")
        for row, delivered in zip(scores.itertuples(), best, strict=True)
    ]  # fmt: skip
    columns = ["target"] * (scores.target.nunique() > 1) + ["candidate", "rmse", "rmse_se", "mae", "bias", "r2", *more]
    columns += ["weight"] * ("weight" in scores and scores.weight.notna().any())
    table = scores[[*columns, "delivered"]].assign(verdict=pd.Series(verdicts, scores.index, object))
    how = say(
        "Every model was scored on the same held-out rows. Two models cannot be told apart where a paired test "
        "over whole groups finds no difference at the 5% level. Bias is predicted minus observed."
    )
    return Section(say("Comparison of models"), [how, Listing(table, "delivered", 120)])


def data_notes(found: Findings) -> Section:
    table, notes = found.rows.table, found.rows.note_counts()
    taken = pd.DataFrame(table.choices, columns=[say("Used as"), say("Column"), say("Unit")], dtype=object)
    blocks = [Listing(taken, most=60), *table.remarks]
    if notes:
        listing = pd.DataFrame(notes, columns=[say("Note in predictions.csv"), say("Rows"), say("First rows")], dtype=object)
        blocks += [Listing(listing.astype({"Rows": int}))]
    else:
        blocks += [say("No row was excluded or flagged.")]
    return Section(say("Data, and what was excluded"), blocks)
