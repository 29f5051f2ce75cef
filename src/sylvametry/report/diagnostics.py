"""The sections that the reports of all fits have."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..fieldbook.account import Account
from ..settings.methods import method_name
from ..text import Text, say
from .blocks import Figures, Section
from .charts import AMBER, Chart
from .listing import Listing
from .names import class_name, labelled, named, titled, unit_words

ROWS_PER_BIN = 25  # enough for a running mean that shows a trend and not the noise
MOST_BINS = 12
INPUTS_RANKED = 12
SCORES_SHOWN = ("candidate", "rmse", "rmse_se", "mae", "bias", "r2")


def agreement(observed: pd.Series, predicted: pd.Series, title: str, unit: str | None = None) -> Chart:
    chart = Chart(title, labelled(say("Predicted"), unit), labelled(say("Observed"), unit))
    return chart.points(predicted, observed).guide(1)


def residuals(held_out: pd.DataFrame, against: str, title: str, x_label: str, unit: str | None = None) -> Chart:
    error = held_out.observed - held_out.predicted
    x = held_out[against]
    count = min(max(len(x) // ROWS_PER_BIN, 1), MOST_BINS)
    bins = x.rank(method="first") * count // (len(x) + 1)
    chart = Chart(title, x_label, labelled(say("Observed − predicted"), unit)).points(x, error).guide(0)
    return chart.line(x.groupby(bins).mean(), error.groupby(bins).mean(), AMBER, say("Running mean"))


def errors(
    held_out: pd.DataFrame, validation: list[Text], unit: str | None = None, more: Mapping[str, Chart] | None = None
) -> Section:
    x_label = labelled(say("Predicted"), unit)
    charts = {
        "observed_against_predicted": agreement(
            held_out.observed, held_out.predicted, say("Observed against predicted"), unit
        ),
        "residuals": residuals(held_out, "predicted", say("Residuals by prediction"), x_label, unit),
        **(more or {}),
    }
    return Section(say("Errors on held-out data"), [*validation, Figures(charts, wide=not more)])


def comparison(scores: pd.DataFrame, method: str, more: Sequence[str] = (), remarks: Sequence[Text] = ()) -> Section:
    """`more` names further columns of the scores."""
    columns = [*SCORES_SHOWN, *more]
    if "weight" in scores and method == "auto":
        columns.append("weight")
    delivered = scores[scores.delivered].set_index("target").rmse
    verdicts = [_verdict(row, delivered[row.target]) for row in scores.itertuples()]
    table = scores[[*columns, "delivered"]].assign(verdict=pd.Series(verdicts, scores.index, object))
    how = say(
        "Every model was scored on the same held-out rows. Two models cannot be told apart where a paired test "
        "over whole groups finds no difference at the 5% level. Bias is predicted minus observed."
    )
    listings = [
        Listing(part, "delivered", caption=titled(target)) for target, part in table.groupby(scores.target, sort=False)
    ]
    return Section(say("Comparison of models"), [how, *remarks, *listings])


def _verdict(score: Any, delivered_rmse: float) -> Text:
    if np.isnan(score.rmse):
        return score.note
    if score.delivered:
        return say("delivered")
    if score.tied_with_delivered:
        return say("cannot be told apart")
    return say("worse") if score.rmse > delivered_rmse else say("better")


def data_notes(account: Account, file: str = "predictions.csv") -> Section:
    """`file` is the one that has each row's notes."""
    choices = [(each.purpose, each.shown, unit_words(each.unit)) for each in account.choices]
    taken = pd.DataFrame(choices, columns=[say("Used as"), say("Column"), say("Unit")], dtype=object)
    blocks = [Listing(taken, most=len(taken)), *account.remarks]
    if notes := [(each.note, each.count, each.first_rows) for each in account.note_counts()]:
        headings = [say("Note in {file}", file=file), say("Rows"), say("First rows")]
        blocks.append(Listing(pd.DataFrame(notes, columns=headings, dtype=object).astype({"Rows": int})))
    else:
        blocks.append(say("No row was excluded or flagged."))
    return Section(say("Data, and what was excluded"), blocks)


def effects(ranking: pd.DataFrame, responses: pd.DataFrame, inputs_drawn: int = 8) -> Section:
    """Which inputs matter to one target, and how. The curves share one scale, so that their sizes can be compared."""
    names = list(ranking.input[:inputs_drawn])
    shown = responses[responses.input.isin(names)].predicted
    margin = 0.08 * (shown.max() - shown.min()) + 1e-6 * abs(shown.max()) + 1e-12  # never zero, though all be level
    charts = {"importance": importance(ranking, say("Importance"))}
    for name in names:
        chart = _response(responses[responses.input == name])
        charts[f"response_{name}"] = chart.add(lambda ax, t: ax.set_ylim(shown.min() - margin, shown.max() + margin))
    how = say(
        "Importance is the rise in held-out RMSE when an input is shuffled. Each curve is the mean prediction as one "
        "input changes and the others stay as measured; it shows association, not cause."
    )
    return Section(say("What each input does"), [how, Figures(charts)])


def _response(curve: pd.DataFrame) -> Chart:
    first = curve.iloc[0]
    chart = Chart(named(first.input), titled(first.input), titled(first.target))
    if curve.value.isna().all():
        return chart.classes([class_name(first.input, label) for label in curve["class"]], curve.predicted)
    return chart.line(curve.value, curve.predicted)


def importance(ranking: pd.DataFrame, title: str) -> Chart:
    top = ranking.head(INPUTS_RANKED)
    return Chart(title, say("Rise in RMSE")).bars(
        [named(name) for name in top.input], top.rmse_rise, top.standard_error.fillna(0)
    )


def blend_method(method: str) -> list[Text]:
    intervals = say("The 90% intervals come from the held-out errors, and widen where those were larger.")
    if method != "auto":
        return [say("The delivered model is {method}, refitted on all rows.", method=method_name(method)), intervals]
    blend = say(
        "The model is a weighted mean of the candidates that have a weight above. The weights are not negative, come "
        "from held-out predictions, and were never fitted on the rows that score them. Coding, scaling and tuning were "
        "all done inside the folds."
    )
    return [blend, intervals]
