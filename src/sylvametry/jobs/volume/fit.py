"""The volume job: a model from a table, or from plots and rasters to a map and its totals."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...learners.members import MEMBERS
from ...modelling.compare import Candidate, compare
from ...modelling.problem import Problem
from ...report.sentences import too_many_weights
from ...settings.declaration import refuse_unless
from ...settings.imagery import Imagery
from ...tables.words import split_names
from ...text import DataError, Setting, one_of, say
from ...validation.folds import make_folds
from ...validation.scores import accuracy
from ...work import single_threaded
from ..common.conclude import conclude, outcome
from ..common.result import Findings, at_least, chosen_method
from ..common.study import Study, choose_inputs, named_columns, one_target, read_targets, set_up
from ..common.table_model import TableModel
from . import paper
from .levelling import level_to_design
from .settings import VolumeSettings

if TYPE_CHECKING:
    from .survey import Survey

FITNESS = ("forward", "trained")
BLOCKS_ACROSS, FEWEST_FOR_BLOCKS = 5, 30
CEILING = 1.25  # times the largest plot: beyond the plots, a network's value is no evidence of more
MAP_SETTINGS = [
    *(each.name for each in fields(Imagery)),
    "crs",
    "radius",
    "per",
    "plot_area",
    "weights",
    "strata",
    "visit",
    "visit_gap",
    "use_visit",
    "tasseled_cap",
]


@dataclass(frozen=True, kw_only=True)
class Understood:
    method: str
    study: Study
    survey: "Survey | None"  # None for a plain table of predictors
    points: np.ndarray | None  # each row's place, across and along


def wanted(settings: VolumeSettings) -> list[str]:
    return [*roles("amounts"), *named_columns(settings)]


def understand(book: Fieldbook, settings: VolumeSettings) -> Understood:
    method = chosen_method(settings, [*MEMBERS, *paper.MODELS])
    uses_paper = method in paper.MODELS
    has_rasters = settings.paths("scene") or settings.paths("raster") or settings.dem or settings.mask or settings.zones
    at_least(settings.radius, 0, "radius")
    at_least(settings.visit_gap, 0, "visit_gap")
    refuse_unless(has_rasters, settings, MAP_SETTINGS, say("{@scene}, {@dem} or {@raster}"))
    refuse_unless(uses_paper, settings, ["generations", "fitness"], Setting("method", "paper"))
    if settings.screen is not None and not 0 < settings.screen <= 1:
        message = "{setting} must be a p-value above 0 and up to 1, not {value}."
        raise DataError(say(message, setting=Setting("screen"), value=settings.screen))
    target = one_target(book, settings, say("volume"), *roles("amounts"))
    Y = read_targets(book, [target])
    survey = None
    if has_rasters:
        from .survey import Survey

        survey = Survey(book, settings, target, Y[:, 0])
        Y[~survey.occasion.rows] = np.nan
    study = set_up(
        book,
        settings,
        targets=[target],
        Y=Y,
        names=survey.names if survey else choose_inputs(book, settings, [target], roles("volume_inputs"), []),
        held_out=("plot",),
        folds=paper.FOLDS if uses_paper else 5,
        every=survey is not None,
    )
    if survey:
        survey.settle_design(study)
    points = survey.located.centres if survey else _coordinates(book, settings)
    return Understood(method=method, study=study, survey=survey, points=points)


@single_threaded
def fit(book: Fieldbook, settings: VolumeSettings) -> Findings:
    read = understand(book, settings)
    method, study, survey = read.method, read.study, read.survey
    uses_paper = method in paper.MODELS
    names = [each.name for each in study.inputs]
    (problem,) = study.problems
    problem.screen = settings.screen
    problem.ceiling = CEILING * problem.y.max() if problem.y.max() > 0 else problem.ceiling

    counts = _generations(settings)
    kinds = list(FITNESS) if settings.fitness == "both" else [one_of(settings.fitness, FITNESS, "fitness")]
    recipe = paper.RECIPE.overridden(settings) if method == "paper" else paper.RECIPE

    def others(on: Problem, names: list[str]) -> dict[str, Candidate]:
        return {
            name: partial(paper.Starts(on, recipe).fit, name, max(counts), kinds[0]) for name in names if uses_paper
        }

    comparison = compare(problem, method, others(problem, [*paper.MODELS]), estimators=settings.candidates)
    if survey and level_to_design(comparison, survey.weights[problem.rows]):
        message = "Plots stand for unequal areas, so the scores are weighted as they are."
        book.account.remark(say(message))
    if survey and method == "auto":
        from .distil import distil

        distil(comparison, survey.pixels(study.inputs))
    model = TableModel("volume", method, settings.seed, study.inputs, [outcome(study, comparison)], False)
    found = conclude(study, [comparison], model, imagery=survey.region.predictors.kind if survey else "")
    blocked = read.points is not None and _in_blocks(problem, read.points[:, problem.rows])
    if blocked:
        spatial = compare(blocked, method, others(blocked, [method]))
        scores = {name: accuracy(spatial.observed, values)["rmse"] for name, values in spatial.predicted.items()}
        found.scores.insert(
            found.scores.shape[1] - 1,
            "spatial_rmse",
            found.scores.candidate.map(scores | {"full-blend": scores["auto"]}),
        )
        message = (
            "With whole blocks of the area held out, which is the test for ground far from any plot, the RMSE is "
            "{rmse:.4g}."
        )
        found.validation.append(say(message, rmse=scores[method]))
    if settings.screen is not None:
        kept = np.ptp(np.nan_to_num(problem.inputs(np.arange(len(problem.y)))), axis=0) > 0
        book.account.remark(
            say(
                "The correlation screen, run anew in each fold, keeps: {names}.",
                names=", ".join(np.array(names)[kept]),
            )
        )
    if method == "paper":
        found.tables["generations"], found.views["verdicts"] = paper.Starts(problem, recipe).by_generations(
            counts, kinds
        )
        found.answer += found.views["verdicts"]
        found.warnings += too_many_weights(len(names), recipe.sizes[-1], len(problem.y))
    if survey:
        survey.map(found, model, comparison)
    return found


def _generations(settings: VolumeSettings) -> list[int]:
    given = settings.generations
    counts = split_names(str(given) if isinstance(given, int) else given)
    if not counts or not all(count.isdigit() and int(count) for count in counts):
        raise DataError(say("{@generations} takes whole numbers, such as 100,200; not {value!r}.", value=given))
    return sorted({int(count) for count in counts})


def _coordinates(book: Fieldbook, settings: VolumeSettings) -> np.ndarray | None:
    names = book.coordinates(settings.x, settings.y)
    return (
        np.array([book.numbers(name) for name in names])
        if names and all(book[name].numeric for name in names)
        else None
    )


def _in_blocks(problem: Problem, points: np.ndarray) -> Problem | None:
    """The same problem, with folds of whole blocks: strips of equal count, each cut across into equal parts."""
    places = pd.DataFrame(points.T, columns=["x", "y"]).groupby(problem.folds.groups).transform("mean")
    if len(places) < FEWEST_FOR_BLOCKS or places.isna().any(axis=None):
        return None
    strip = np.ceil(places.x.rank(pct=True) * BLOCKS_ACROSS)
    block = (strip * BLOCKS_ACROSS + np.ceil(places.y.groupby(strip).rank(pct=True) * BLOCKS_ACROSS)).to_numpy(int)
    return (
        replace(problem, folds=make_folds(block, 5, problem.seed, every=True)) if len(np.unique(block)) >= 5 else None
    )
