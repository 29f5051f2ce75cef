"""Read a table of plots, with its inputs from its own columns or from rasters."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...modelling.problem import USUAL_FOLDS, Problem
from ...settings.declaration import names_of, refuse_unless
from ...settings.imagery import RASTERS, Imagery
from ...text import DataError, Incomplete, Setting, say
from ..common.choose_columns import choose_inputs, customary, read_targets
from ..common.study import Study, set_up
from .settings import VolumeSettings

if TYPE_CHECKING:
    from .survey import Survey

CEILING = 1.25  # times the largest plot: beyond the plots, a network's value is no evidence of more
MAP_SETTINGS = [
    *names_of(Imagery),
    "crs",
    "radius",
    "per",
    "plot_area",
    "weights",
    "stratum",
    "strata",
    "strata_layer",
    "visit",
    "visit_gap",
    "use_visit",
    "tasseled_cap",
]


@dataclass(frozen=True, kw_only=True)
class Plots:
    study: Study
    problems: list[Problem]  # one for each target
    survey: "Survey | None"  # None for a plain table of predictors
    places: np.ndarray | None  # each row's two coordinates, in any system


def read_plots(book: Fieldbook, settings: VolumeSettings, folds: int = USUAL_FOLDS) -> Plots:
    has_rasters = any(getattr(settings, name) for name in RASTERS)
    if not (has_rasters or settings.inputs or settings.categorical or customary(book, roles("volume_inputs"))):
        message = (
            "Add the imagery with {@scene}, {@dem} or {@raster}; or name the columns to predict from with {@inputs}."
        )
        raise Incomplete(say(message))
    refuse_unless(has_rasters, settings, MAP_SETTINGS, say("{@scene}, {@dem} or {@raster}"))
    if settings.screen is not None and not 0 < settings.screen <= 1:
        message = "{setting} must be a p-value above 0 and up to 1, not {value}."
        raise DataError(say(message, setting=Setting("screen"), value=settings.screen))
    targets = book.named(settings.target, "target") or [book.need(None, "target", say("volume"), *roles("amounts"))]
    values = read_targets(book, targets)

    def study_of(Y: np.ndarray, inputs: list[str]) -> Study:
        # A total needs every plot's held-out residual.
        return set_up(
            book,
            settings,
            targets=targets,
            Y=Y,
            names=inputs,
            held_out=("plot",),
            folds=folds,
            every=has_rasters,
        )

    if not has_rasters:
        study = study_of(values, choose_inputs(book, settings, targets, roles("volume_inputs"), []))
        return Plots(study=study, problems=_problems(study, settings), survey=None, places=_coordinates(book, settings))

    from .placing import place_plots  # GDAL loads only where there are rasters.
    from .survey import Survey

    placed = place_plots(book, settings, targets, values)
    study = study_of(np.where(placed.occasion.rows[:, None], values, np.nan), placed.inputs)
    survey = Survey.of(placed, study, values, settings)
    return Plots(study=study, problems=_problems(study, settings), survey=survey, places=placed.centres)


def _problems(study: Study, settings: VolumeSettings) -> list[Problem]:
    return [
        replace(each, screen=settings.screen, ceiling=CEILING * each.y.max() if each.y.max() > 0 else each.ceiling)
        for each in study.problems
    ]


def _coordinates(book: Fieldbook, settings: VolumeSettings) -> np.ndarray | None:
    names = book.coordinates(settings.x, settings.y)
    if not (names and all(book[name].numeric for name in names)):
        return None
    return np.array([book.numbers(name) for name in names])
