"""From the plots to the delivered model, its scores and its map."""

from collections.abc import Callable, Mapping

import numpy as np

from ...modelling.assessment import assess
from ...modelling.compare import Candidate, Comparison, compare
from ...modelling.domain import Domain
from ...modelling.explanation import Explanation, explanation
from ...modelling.problem import Problem
from ...text import say
from ...validation.scores import accuracy
from ..common.table_model import TableModel
from .levelling import is_uneven, level_to_design
from .plots import Plots
from .result import VolumeResult
from .settings import FULL_BLEND, VolumeSettings
from .spatial import in_blocks

Rivals = Callable[[Problem], Mapping[str, Candidate]]  # candidates to compare besides the blend's members


def deliver(plots: Plots, settings: VolumeSettings, rivals: Rivals = lambda problem: {}) -> VolumeResult:
    study = plots.study
    comparison = _compared(plots, settings, rivals)
    explained = explanation([comparison])
    model = _model(plots, comparison, explained, settings)
    rows = model.fill(study.book, study.X)
    study.note_far_rows([comparison])
    spatial = _spatial_rmse(plots, settings.method, rivals)
    if settings.screen is not None:
        message = "The correlation screen, run anew in each fold, keeps: {names}."
        study.book.account.remark(say(message, names=", ".join(_kept_by_screen(plots.problem))))
    surveyed = plots.survey.map(model.predictor(), comparison, settings) if plots.survey else None
    return VolumeResult(
        rows=rows,
        cautions=[*study.cautions, *(surveyed.left_out if surveyed else [])],
        sources=surveyed.files if surveyed else [],
        model=model,
        assessment=assess([comparison], study.fold_plan, {"spatial_rmse": spatial} if spatial else None),
        importance=explained.importance,
        responses=explained.responses,
        totals=surveyed.mapped.totals if surveyed else None,
        surveyed=surveyed,
    )


def _compared(plots: Plots, settings: VolumeSettings, rivals: Rivals) -> Comparison:
    """The candidates. For a map they are levelled to the area, and the blend is distilled."""
    problem = plots.problem
    comparison = compare(problem, settings.method, rivals(problem), estimators=settings.candidates)
    if plots.survey is None:
        return comparison
    weights = plots.survey.weights[problem.rows][problem.folds.scored]
    if is_uneven(weights):
        comparison = level_to_design(comparison, weights)
        plots.study.book.account.remark(say("Plots stand for unequal areas, so the scores are weighted as they are."))
    if settings.method == "auto":
        from .distil import distil

        comparison = distil(comparison, plots.survey.placed.sample_pixels(problem.inputs))
    return comparison


def _model(plots: Plots, comparison: Comparison, explained: Explanation, settings: VolumeSettings) -> TableModel:
    problem = plots.problem
    placed = plots.survey.placed if plots.survey else None
    imagery = placed.region.predictors.kind if placed else ""
    return TableModel(
        job=VolumeResult.job.name,
        method=settings.method,
        seed=settings.seed,
        inputs=problem.inputs,
        outcomes=[comparison.outcome(plots.study.book.units[problem.target])],
        domain=Domain.of(problem.X, problem.kinds, explained.rises(problem.inputs), problem.folds.of_row, imagery),
        plot_hectares=placed.plot_hectares if placed else None,
    )


def _spatial_rmse(plots: Plots, method: str, rivals: Rivals) -> dict[str, float]:
    """By candidate, with whole blocks held out. Of the rivals, only one that is delivered is fitted again."""
    blocked = None if plots.places is None else in_blocks(plots.problem, plots.places)
    if blocked is None:
        return {}
    delivered = {name: candidate for name, candidate in rivals(blocked).items() if name == method}
    comparison = compare(blocked, method, delivered)
    rmse = {name: accuracy(comparison.observed, values)["rmse"] for name, values in comparison.predicted.items()}
    return rmse | {FULL_BLEND: rmse["auto"]}


def _kept_by_screen(problem: Problem) -> list[str]:
    screened = np.nan_to_num(problem.screened(np.arange(len(problem.y))))
    return [each.name for each, values in zip(problem.inputs, screened.T, strict=True) if np.ptp(values) > 0]
