"""Heights for another job: filled as `height` fills them, with the errors that the trees share.

This is the one module of the height job that others import.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...fieldbook.trees import TreeList
from ...sampling.model_errors import Shift
from ...settings.declaration import names_of
from ...settings.tables import TreeReading
from ...tables.units import convert
from ...text import Text
from .contest import default_contest
from .curves import Curve
from .delivery import delivered_method, delivered_model, name_unmeasured_species
from .model import HeightModel
from .outline import FEWEST_HEIGHTS, Understood, outline
from .prediction import Prediction, predict_heights
from .priors import LINEAR_VARIANCE
from .scoring import Scoring
from .settings import HeightSettings


@dataclass(frozen=True, kw_only=True)
class Filling:
    """Each array has a value for every row of the table."""

    trees: TreeList  # without its wild heights
    heights: np.ndarray  # m, measured or filled
    columns: dict[str, Any]  # those that `height` adds to the table
    errors: list[Shift]  # of the heights, in metres; none on a measured one
    method: str
    rmse: float  # m, held out
    cautions: list[Text]


def fill_heights(trees: TreeList, wanted: np.ndarray, reading: TreeReading, seed: int) -> Filling | None:
    """None if all the `wanted` rows have a height, and none of those is plainly mistyped."""
    if np.isfinite(trees.height[wanted]).all() and np.isfinite(trees.sound).sum() < FEWEST_HEIGHTS:
        return None
    settings = HeightSettings(**{name: getattr(reading, name) for name in names_of(TreeReading)}, seed=seed)
    read = outline(trees, settings)
    if np.isfinite(read.tally.height[wanted]).all():
        return None
    contest = default_contest(read, settings)
    scoring = Scoring.of(contest, read, settings)
    method = delivered_method(scoring, settings)
    model = delivered_model(read, contest, scoring, method, scoring.by_count(method))
    columns = model.fill(read.tally, read.trees, read.rows).added
    layout = model.layout
    return Filling(
        trees=read.tally,
        heights=convert(np.asarray(columns[f"{layout.height}_filled"]), layout.height_unit, "m"),
        columns=columns,
        errors=_error_sources(read, scoring, model),
        method=model.method,
        rmse=model.rmse,
        cautions=name_unmeasured_species(read),
    )


def _error_sources(read: Understood, scoring: Scoring, model: HeightModel) -> list[Shift]:
    predicted = predict_heights(model.curves, read.trees)
    others = [
        *_of_calibration(read, predicted),
        _of_unmeasured_species(read, model, predicted.height),
        Shift(shifts=model.slope_shifts(read.trees, predicted.height)),
    ]
    kept = [_on_filled_rows(read, source) for source in others]
    height = predicted.height
    del predicted, others  # to make room for the folds' predictions
    return [*_of_the_curve(read, scoring, scoring.fits.by_fold[model.method], height), *kept]


def _of_the_curve(read: Understood, scoring: Scoring, by_fold: list[list[Curve]], height: np.ndarray) -> list[Shift]:
    """The delete-a-group jackknife (Kott 2001): how far the heights move when a fold's plots are not fitted.

    The plots still calibrate themselves, so this is the curve's own part.
    """
    folds = scoring.folds
    scale = np.sqrt((folds.count - 1) / folds.run)

    def without_fold(curves: list[Curve]) -> Shift:
        with np.errstate(invalid="ignore"):  # A fold may have no curve for a stand that lacks a column.
            moved = predict_heights(curves, read.trees).height - height
        return _on_filled_rows(read, Shift(shifts=scale * np.nan_to_num(moved)))

    return [without_fold(curves) for curves in by_fold]


def _of_calibration(read: Understood, predicted: Prediction) -> list[Shift]:
    """A plot's level and slope, as two independent causes (by Cholesky), and then what is left to each tree."""
    covariance = predicted.calibration.covariance
    above = predicted.height - BREAST_HEIGHT
    level = np.sqrt(covariance.level)
    slope_with_level = covariance.cross / level
    slope_alone = np.sqrt(np.maximum(covariance.slope - slope_with_level**2, 0))
    of_tree = np.maximum(predicted.deviation**2 - covariance.of_sum(above, predicted.by_slope), 0)
    return [
        Shift(shifts=level * above + slope_with_level * predicted.by_slope, groups=read.trees.visit, is_of_visits=True),
        Shift(shifts=slope_alone * predicted.by_slope, groups=read.trees.visit, is_of_visits=True),
        Shift(shifts=np.sqrt(of_tree), is_own=True),
    ]


def _of_unmeasured_species(read: Understood, model: HeightModel, height: np.ndarray) -> Shift:
    """Such a species is as far from the curve as species are varied, and is so on every plot."""
    column = read.tally.columns.species
    species = read.tally.book[column].labels.codes[read.rows] if column else np.full(len(read.rows), -1)
    is_unmeasured = (read.trees.species < 0) & (species >= 0)
    variance = max(float(np.max(model.curves[0].species_variance(np.array([-1])))), LINEAR_VARIANCE)
    shifts = np.where(is_unmeasured, np.sqrt(variance) * (height - BREAST_HEIGHT), 0)
    return Shift(shifts=shifts, groups=species.astype(int) + 1)


def _on_filled_rows(read: Understood, source: Shift) -> Shift:
    count = len(read.tally.book)
    shifts = np.zeros(count, np.float32)  # An error needs few digits, and there are a dozen such columns.
    shifts[read.rows] = np.where(np.isnan(read.tally.height[read.rows]), source.shifts, 0)
    groups = None
    if source.groups is not None:
        groups = np.zeros(count, np.int32)
        groups[read.rows] = source.groups
    return replace(source, shifts=shifts, groups=groups)
