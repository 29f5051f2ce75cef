"""The volume report."""

from typing import Any

from ...report import diagnostics as common
from ...report import maps
from ...report.blocks import Figures, Listing, Section
from ...report.charts import SERIES, Chart
from ...text import say
from ..common.result import Findings


def sections(found: Findings) -> list[Section]:
    mapped, method = found.views.get("mapped"), common.blend_method(found)
    if "full-blend" in set(found.scores.candidate):
        method.append(
            say(
                "For mapping, one small network was taught that blend's predictions, inside each fold. It is "
                "the model delivered and scored as auto; full-blend is the blend itself."
            )
        )
    starts: list[Any] = []
    if (table := found.tables.get("generations")) is not None:
        charts = []
        for fitness, part in table.groupby("fitness"):
            charts.append(Chart(say("Fitness: {kind}", kind=fitness), say("Generations"), "RMSE", "best"))
            for (name, line), colour in zip(part.groupby("start"), SERIES, strict=False):
                charts[-1].line(line.generations, line.rmse, colour, name, marker="o", markersize=3)
        how = say(
            "Restarts get as much arithmetic as the search beside them. Accuracy is P = (1 − mean(|observed − "
            "predicted| / observed)) × 100%, over plots above zero."
        )
        starts = [
            *found.views["verdicts"],
            how,
            Figures(charts, wide=True),
            Listing(table.rename(columns={"p": "P (%)"})),
        ]
    return [
        *(maps.sections(mapped, found.views["plots"]) if mapped else []),
        common.errors(found),
        common.comparison(found, *["spatial_rmse"] * ("spatial_rmse" in found.scores)),
        Section(say("Genetic, swarm and random starts"), starts),
        common.effects(found, found.scores.target[0], 6),
        common.data_notes(found),
        Section(say("Method"), [*method, *(maps.METHOD if mapped else [])]),
    ]
