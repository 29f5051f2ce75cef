"""From the plots to the delivered model, its scores and its map."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from .survey import Survey

Rivals = Callable[[Problem], Mapping[str, Candidate]]  # candidates to compare besides the blend's members


def deliver(plots: Plots, settings: VolumeSettings, rivals: Rivals = lambda problem: {}) -> VolumeResult:
    study = plots.study
    comparisons = _compared(plots, settings, rivals)
    explained = explanation(comparisons)
    model = _model(plots, comparisons, explained, settings)
    rows = model.fill(study.book, study.X)
    study.note_far_rows(comparisons)
    spatial = [_spatial_rmse(problem, plots.places, settings.method, rivals) for problem in plots.problems]
    if settings.screen is not None:
        message = "The correlation screen, run anew in each fold, keeps: {names}."
        kept = dict.fromkeys(name for problem in plots.problems for name in _kept_by_screen(problem))
        study.book.account.remark(say(message, names=", ".join(kept)))
    surveyed = plots.survey.map(model.predictor(), comparisons, settings) if plots.survey else None
    return VolumeResult(
        rows=rows,
        cautions=[*study.cautions, *(surveyed.left_out if surveyed else [])],
        sources=surveyed.files if surveyed else [],
        model=model,
        assessment=assess(comparisons, study.fold_plan, [{"spatial_rmse": each} if each else {} for each in spatial]),
        importance=explained.importance,
        responses=explained.responses,
        totals=surveyed.mapped.totals if surveyed else None,
        surveyed=surveyed,
    )


def _compared(plots: Plots, settings: VolumeSettings, rivals: Rivals) -> list[Comparison]:
    """Each target's candidates. For a map they are levelled to the area, and the blend is distilled."""
    comparisons = [
        compare(problem, settings.method, rivals(problem), estimators=settings.candidates) for problem in plots.problems
    ]
    if plots.survey is None:
        return comparisons
    comparisons = [_levelled(plots.survey, each) for each in comparisons]
    if settings.method != "auto":
        return comparisons
    from .distil import distil

    pixels = plots.survey.placed.sample_pixels(plots.study.inputs)
    return [distil(each, pixels) for each in comparisons]


def _levelled(survey: "Survey", comparison: Comparison) -> Comparison:
    problem = comparison.problem
    weights = survey.weights(problem.target)[problem.rows][problem.folds.scored]
    if not is_uneven(weights):
        return comparison
    survey.book.account.remark(say("Plots stand for unequal areas, so the scores are weighted as they are."))
    return level_to_design(comparison, weights)


def _model(plots: Plots, comparisons: list[Comparison], explained: Explanation, settings: VolumeSettings) -> TableModel:
    # The area of applicability is that of the target with the fewest plots, so that it holds for all.
    problem = min(plots.problems, key=lambda each: len(each.y))
    placed = plots.survey.placed if plots.survey else None
    imagery = placed.region.predictors.kind if placed else ""
    return TableModel(
        job=VolumeResult.job.name,
        method=settings.method,
        seed=settings.seed,
        inputs=problem.inputs,
        outcomes=[each.outcome(plots.study.book.units[each.problem.target]) for each in comparisons],
        domain=Domain.of(problem.X, problem.kinds, explained.rises(problem.inputs), problem.folds.of_row, imagery),
        plot_hectares=placed.plot_hectares if placed else None,
    )


def _spatial_rmse(problem: Problem, places: np.ndarray | None, method: str, rivals: Rivals) -> dict[str, float]:
    """By candidate, with whole blocks held out. Of the rivals, only one that is delivered is fitted again."""
    blocked = None if places is None else in_blocks(problem, places)
    if blocked is None:
        return {}
    delivered = {name: candidate for name, candidate in rivals(blocked).items() if name == method}
    comparison = compare(blocked, method, delivered)
    rmse = {name: accuracy(comparison.observed, values)["rmse"] for name, values in comparison.predicted.items()}
    return rmse | {FULL_BLEND: rmse["auto"]}


def _kept_by_screen(problem: Problem) -> list[str]:
    screened = np.nan_to_num(problem.screened(np.arange(len(problem.y))))
    return [each.name for each, values in zip(problem.inputs, screened.T, strict=True) if np.ptp(values) > 0]
