"""Score height curves on plots they never saw, given as many heights as the user really measures."""

from dataclasses import dataclass, replace

import numpy as np

from ...validation.folds import Folds
from .curves import Curve
from .own_heights import without_own_share
from .prediction import as_used, predict_heights, serving
from .trees import Trees

MOST_COPIES = 6  # of a plot, which bounds the time: at least a sixth of its heights are hidden at once


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One fold's trees as the model will meet them: some with heights, and the `scored` ones without."""

    trees: Trees
    scored: np.ndarray
    rows: np.ndarray  # of the scored trees, among all measured trees
    calibrating: np.ndarray  # heights given in each scored tree's plot


@dataclass(frozen=True, kw_only=True)
class Predicted:
    """For the scored trees, in the order of their rows."""

    height: np.ndarray
    deviation: np.ndarray
    calibrating: np.ndarray


def usual_counts(trees: Trees, unmeasured: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each visit, a number of heights drawn from what the trees still to be filled have in their plots.

    Where nothing is left to fill, each visit keeps all but one of its own.
    """
    counts = trees.height_counts()
    wanted = np.sort(counts[trees.visit[unmeasured]])
    if not len(wanted):
        return counts
    quantiles = (rng.permutation(len(counts)) + 0.5) / len(counts)
    return wanted[(quantiles * len(wanted)).astype(int)]


def trials(measured: Trees, folds: Folds, by_plot: bool, counts: np.ndarray, rng: np.random.Generator) -> list[Trial]:
    """`counts` gives each visit's calibration heights, as far as it has them to spare."""
    if by_plot:
        return [_by_plot(measured, folds.held(fold), counts, rng) for fold in range(folds.run)]
    return [_by_tree(measured, folds.held(fold)) for fold in range(folds.run)]


def _by_tree(measured: Trees, rows: np.ndarray) -> Trial:
    height = measured.height.copy()
    height[rows] = np.nan
    return Trial(trees=replace(measured, height=height), scored=rows, rows=rows, calibrating=np.ones(len(rows), int))


def _by_plot(measured: Trees, rows: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> Trial:
    """Score every tree once.

    A plot's trees stand in a random ring, cut into arcs. Each arc is hidden in a copy of the plot, which is calibrated
    by the trees that follow it.
    """
    rows = rows[np.lexsort((rng.random(len(rows)), measured.visit[rows]))]
    visits, first, size = np.unique(measured.visit[rows], return_index=True, return_counts=True)
    arc = np.maximum(size - counts[visits], _divide_up(size, MOST_COPIES))
    given = size - arc

    plot_of_copy, turn = _ranges(_divide_up(size, arc))
    start = turn * arc[plot_of_copy]
    hidden_count = np.minimum(arc[plot_of_copy], size[plot_of_copy] - start)

    copy, place = _ranges(hidden_count + given[plot_of_copy])
    plot = plot_of_copy[copy]
    source = rows[first[plot] + (start[copy] + place) % size[plot]]
    is_hidden = place < hidden_count[copy]
    trees = Trees(
        dbh=measured.dbh[source],
        height=np.where(is_hidden, np.nan, measured.height[source]),
        species=measured.species[source],
        visit=copy,
        stands=measured.stands[visits[plot_of_copy]],
        mix=measured.mix_of(visits[plot_of_copy]),
    )
    return Trial(
        trees=trees, scored=np.flatnonzero(is_hidden), rows=source[is_hidden], calibrating=given[plot[is_hidden]]
    )


def _divide_up(counts: np.ndarray, by: np.ndarray | int) -> np.ndarray:
    return (counts + by - 1) // by


def _ranges(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For lengths 2 and 3: the owners 0 0 1 1 1, and the places 0 1 0 1 2."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def predict(fits: list[list[Curve]], tried: list[Trial], measured: Trees) -> Predicted:
    """Each trial by its own fold's curves."""
    parts = [_predict_fold(curves, trial, measured) for curves, trial in zip(fits, tried, strict=True)]
    order = np.argsort(np.concatenate([trial.rows for trial in tried]))
    return Predicted(
        height=np.concatenate([part.height for part in parts])[order],
        deviation=np.concatenate([part.deviation for part in parts])[order],
        calibrating=np.concatenate([part.calibrating for part in parts])[order],
    )


def _predict_fold(curves: list[Curve], trial: Trial, measured: Trees) -> Predicted:
    predicted = predict_heights(curves, trial.trees)
    height = predicted.height[trial.scored]
    leaned = _leans_on_own_heights(curves, trial.trees)[trial.trees.visit[trial.scored]]
    if leaned.any():
        rows = trial.rows[leaned]
        height[leaned] = without_own_share(height[leaned], measured.height[rows], measured.visit[rows])
    return Predicted(height=height, deviation=predicted.deviation[trial.scored], calibrating=trial.calibrating)


def _leans_on_own_heights(curves: list[Curve], trees: Trees) -> np.ndarray:
    """For each visit, whether its curve takes a stand column that was made from its heights."""
    stands = as_used(curves, trees)
    by_curve = np.array([np.isfinite(stands[:, curve.of_heights]).any(axis=1) for curve in curves])
    return by_curve[serving(curves, stands), np.arange(trees.visits)]
