"""The paper's recipe: networks of diameter and dominant height by species group, against its two equations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.forms import NotEstimable
from ...modelling.problem import folds_for
from ...modelling.recipes import NetworkSize, Recipe
from ...tables.units import convert
from ...text import say
from ...validation.folds import ALL, Folds
from ...validation.scores import accuracy
from .classical import fit_curves, species_sets, with_variances
from .contest import Candidate, Contest, default_candidate
from .curves import Curve, Dominant, NetworkCurves, dominant_height_of_trees, known_dominant_height
from .delivery import deliver
from .effects import Variances
from .estimates import curve_names
from .model import HeightModel
from .outline import Understood
from .own_heights import allowing_for_own_heights
from .prediction import predict_heights
from .result import HeightResult
from .scoring import Scoring
from .settings import TRADITIONAL, HeightSettings
from .size_search import search_size
from .trees import SIZE, Trees

METHODS = ("paper", *TRADITIONAL)
RECIPE = Recipe(
    sizes=list(range(2, 12)), repeats=20, parameters={"activation": "logistic", "scale": (0, 1), "goal": 0.001}
)
FOLDS = 3  # The paper fits eight plots and tests four.
INPUTS = 2  # diameter and dominant height
FEWEST_TREES = 8
FEWEST_FOR_LINE = 3  # plots of different SIZE
SCORES_COMPARED = ("r2", "mae", "rmse")


@dataclass(frozen=True, kw_only=True)
class _Networks:
    curves: NetworkCurves
    searches: list[pd.DataFrame]  # the sizes that were tried for each


def fit(read: Understood, settings: HeightSettings) -> HeightResult:
    """The networks are trained only where they were asked for. The equations and the default always compete."""
    folds = folds_for(read.groups, settings, FOLDS)
    candidates: dict[str, Candidate] = {"auto": default_candidate(read, folds, read.measured)}
    candidates |= {name: partial(_fit_equation, name, read, folds) for name in TRADITIONAL}
    if settings.method in TRADITIONAL:
        return _compare(read, candidates, folds, settings)
    train: Callable[[int], _Networks] = cache(partial(_train, RECIPE.overridden(settings), read, folds))
    result = _compare(read, {"paper": lambda fold: [train(fold).curves], **candidates}, folds, settings)
    return _with_networks(result, train(ALL), len(read.measured))


def _compare(
    read: Understood, candidates: dict[str, Candidate], folds: Folds, settings: HeightSettings
) -> HeightResult:
    contest = Contest(candidates=candidates, folds=folds, scored_on=read.measured)
    scoring = Scoring.of(contest, read, settings)
    return replace(deliver(read, contest, scoring, settings), paper_comparison=_comparison(read.model, scoring))


def _fit_dominant(trees: Trees, column: int | None) -> Dominant:
    known = known_dominant_height(trees, column)
    usual = float(np.nanmean(known))
    has_both = np.isfinite(known + trees.stands[:, SIZE])
    size = trees.stands[has_both, SIZE]
    line = np.array([np.log(usual), 0])
    if len(np.unique(size)) >= FEWEST_FOR_LINE:
        line = np.polyfit(size, np.log(known[has_both]), 1)[::-1]
    return Dominant(column=column, line=line, usual=usual, low=float(np.nanmin(known)), high=float(np.nanmax(known)))


def _fit_equation(name: str, read: Understood, folds: Folds, fold: int) -> list[Curve]:
    trees = read.measured.take(folds.training(fold))
    dominant = _fit_dominant(trees, read.model.top)
    curve = fit_curves(name, trees, len(read.model.group_names), plots=False, dominant=dominant)
    return [allowing_for_own_heights(curve, read.of_heights, trees)]


def _train(recipe: Recipe, read: Understood, folds: Folds, fold: int) -> _Networks:
    trees = read.measured.take(folds.training(fold))
    if len(trees) < FEWEST_TREES:
        raise NotEstimable(say("needs at least {count} rows", count=FEWEST_TREES))
    dominant = _fit_dominant(trees, read.model.top)
    curve_of, sets = species_sets(trees, len(read.model.group_names))
    X = np.column_stack([trees.dbh, dominant_height_of_trees(trees, dominant)])
    searches = [
        search_size(X[rows], trees.height[rows], recipe, [read.model.seed, number], every_size=fold == ALL)
        for number, rows in enumerate(sets)
    ]
    curves = NetworkCurves(
        variances=Variances.usual(trees.height - BREAST_HEIGHT, plots=False),
        curve_of=curve_of,
        dominant=dominant,
        reference=float(trees.dbh.mean()),
        networks=[search.network for search in searches],
    )
    curves = allowing_for_own_heights(with_variances(curves, trees), read.of_heights, trees)
    return _Networks(curves=curves, searches=[search.sizes for search in searches])


def _with_networks(result: HeightResult, trained: _Networks, trees: int) -> HeightResult:
    networks = trained.curves.networks
    names = curve_names(result.model, trained.curves.curve_of)
    tables = [sizes.assign(group=name) for name, sizes in zip(names, trained.searches, strict=True)]
    return replace(
        result,
        size_search=pd.concat(tables, ignore_index=True)[["group", *trained.searches[0]]],
        networks=dict(zip(names, networks, strict=True)),
        network_size=NetworkSize(inputs=INPUTS, hidden=len(networks[-1].biases), rows=trees),
    )


def _comparison(model: HeightModel, scoring: Scoring) -> pd.DataFrame:
    """The paper's tables 3 and 4: each model by species group, on its fitting plots and on the test plots."""
    fitting = scoring.measured.take(scoring.folds.training(0))
    tested = scoring.measured.take(np.flatnonzero(scoring.folds.scored))
    on_both_sides = [code for code in np.intersect1d(fitting.species, tested.species) if code >= 0]

    def scores(side: str, trees: Trees, height: np.ndarray, species: int) -> dict[str, float]:
        own = trees.species == species
        unit = model.layout.height_unit
        found = accuracy(convert(trees.height[own], "m", unit), convert(height[own], "m", unit))
        return {f"{side}_{score}": found[score] for score in SCORES_COMPARED}

    rows = []
    for name in [name for name in scoring.fits.by_fold if name in METHODS]:
        fitted = predict_heights(scoring.fits.by_fold[name][0], fitting).height
        for species in on_both_sides:
            row = {"group": model.group_names[species] or say("all species"), "candidate": name}
            fit_scores = scores("fit", fitting, fitted, species)
            test_scores = scores("test", tested, scoring.heights[name], species)
            rows.append({**row, **fit_scores, **test_scores})
    return pd.DataFrame(rows).sort_values("group", kind="stable", ignore_index=True) if rows else pd.DataFrame()
