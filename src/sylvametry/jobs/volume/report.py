"""The volume report. What tells of a map is imported only if there is one, as it loads GDAL."""

from typing import TYPE_CHECKING

import pandas as pd

from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary
from ...report.charts import SERIES, Chart
from ...report.listing import Listing
from ...report.names import unit_words
from ...text import Text, listed, say
from .settings import FULL_BLEND

if TYPE_CHECKING:
    from .result import Contest, VolumeResult

INPUTS_DRAWN = 5
START_NAMES = {
    "paper": say("the genetic algorithm"),
    "swarm": say("the particle swarm"),
    "restarts": say("random restarts"),
}
FITNESS_NAMES = {"forward": say("forward-pass"), "trained": say("trained")}


def summary(result: "VolumeResult") -> Summary:
    of_model = sentences.assessed(result.assessment, result.model.outcomes)
    of_map = _map_summary(result)
    return Summary(
        answer=[*of_map.answer, *of_model.answer, *map(_verdict, result.contests)],
        validation=[*of_model.validation, *_spatial_error(result.scores)],
        warnings=[*of_model.warnings, *sentences.too_many_weights(result.network), *of_map.warnings],
    )


def sections(result: "VolumeResult") -> list[Section]:
    more_scores = ["spatial_rmse"] if "spatial_rmse" in result.scores else []
    of_model = [
        *_by_target(result),
        diagnostics.comparison(result.scores, result.model.method, more_scores),
        *_starts(result),
        diagnostics.data_notes(result.book.account),
    ]
    if result.surveyed is None:
        return [*of_model, Section(say("Method"), _model_method(result))]
    from ...report import maps

    method = Section(say("Method"), [*_model_method(result), *maps.TOTALS_METHOD, maps.APPLICABILITY_METHOD])
    return maps.around(result.surveyed.mapped, [*of_model, method], result.surveyed.plot_points)


def _by_target(result: "VolumeResult") -> list[Section]:
    """Each target's errors, and what its inputs do."""
    outcomes = result.model.outcomes
    sections = []
    for outcome in outcomes:
        held_out, importance, responses = (
            table[table.target == outcome.target] for table in (result.held_out, result.importance, result.responses)
        )
        validation = summary(result).validation if outcome is outcomes[0] else []
        own = [
            diagnostics.effects(importance, responses, INPUTS_DRAWN),
            diagnostics.errors(held_out, validation, unit_words(outcome.unit)),
        ]
        sections += own if len(outcomes) == 1 else [section.of(outcome.target) for section in own]
    return sections


def _map_summary(result: "VolumeResult") -> Summary:
    if result.surveyed is None:
        return Summary(answer=[])
    from ...report import map_wording

    totals = map_wording.summary(result.surveyed.mapped)
    return Summary(answer=[*totals.answer, *result.surveyed.basis], warnings=totals.warnings)


def _spatial_error(scores: pd.DataFrame) -> list[Text]:
    if "spatial_rmse" not in scores:
        return []
    message = (
        "With whole blocks of the area held out, which is the test for ground far from any plot, the RMSE is {rmse}."
    )
    return [say(message, rmse=listed(f"{rmse:.4g}" for rmse in scores.spatial_rmse[scores.delivered].dropna()))]


def _model_method(result: "VolumeResult") -> list[Text]:
    method = diagnostics.blend_method(result.model.method)
    if FULL_BLEND in set(result.scores.candidate):
        message = (
            "For mapping, one small network was taught that blend's predictions, inside each fold. It is "
            "the model delivered and scored as auto; full-blend is the blend itself."
        )
        method.append(say(message))
    return method


def _verdict(contest: "Contest") -> Text:
    return say(
        "With {fitness} fitness, {best} won (held-out RMSE {rmse:.4g}), {how} {second} ({other:.4g}).",
        fitness=FITNESS_NAMES[contest.fitness],
        best=START_NAMES[contest.winner],
        rmse=contest.winner_rmse,
        how=say("clearly ahead of") if contest.is_clear else say("but cannot be told apart from"),
        second=START_NAMES[contest.runner_up],
        other=contest.runner_up_rmse,
    )


def _starts(result: "VolumeResult") -> list[Section]:
    table = result.generations
    if table is None:
        return []
    charts = {f"generations_{fitness}": _by_generations(fitness, part) for fitness, part in table.groupby("fitness")}
    how = say(
        "Restarts get as much arithmetic as the search beside them. Accuracy is P = (1 − mean(|observed − "
        "predicted| / observed)) × 100%, over plots above zero."
    )
    listing = Listing(table.rename(columns={"p": "P (%)"}))
    blocks = [*map(_verdict, result.contests), how, Figures(charts, wide=True), listing]
    return [Section(say("Genetic, swarm and random starts"), blocks)]


def _by_generations(fitness: str, table: pd.DataFrame) -> Chart:
    chart = Chart(say("Fitness: {kind}", kind=fitness), say("Generations"), "RMSE", "best")
    for (start, line), colour in zip(table.groupby("start"), SERIES, strict=False):
        chart.line(line.generations, line.rmse, colour, start, marker="o", markersize=3)
    return chart
