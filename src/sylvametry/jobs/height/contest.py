"""The candidate curves, and the terms on which they compete."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...modelling.problem import folds_for
from ...validation.folds import ALL, Folds
from .classical import fit_curves
from .curves import Curve
from .mixed import Design, fit_default
from .outline import Understood
from .settings import CLASSICAL, HeightSettings
from .trees import GIVEN, Trees

Candidate = Callable[[int], list[Curve]]  # from a fold's number to the curves fitted on its training trees


@dataclass(frozen=True, kw_only=True)
class Contest:
    candidates: Mapping[str, Candidate]
    folds: Folds  # of the measured trees
    scored_on: Trees  # the measured trees, with the stand columns that a held-out plot may use


def default_contest(read: Understood, settings: HeightSettings) -> Contest:
    """The default curve against the classical ones."""
    folds = folds_for(read.groups, settings)
    scored_on = _as_poorly_known(read)

    def classical(name: str, fold: int) -> list[Curve]:
        trees = read.measured.take(folds.training(fold))
        return [fit_curves(name, trees, len(read.model.group_names), plots=bool(read.model.layout.plot))]

    candidates: dict[str, Candidate] = {"auto": default_candidate(read, folds, scored_on)}
    candidates |= {name: partial(classical, name) for name in CLASSICAL}
    return Contest(candidates=candidates, folds=folds, scored_on=scored_on)


def default_candidate(read: Understood, folds: Folds, scored_on: Trees) -> Candidate:
    design = Design(
        given=read.model.given,
        of_heights=read.of_heights,
        species=len(read.model.group_names),
        common_species=read.model.common_species,
        plots=bool(read.model.layout.plot),
        one_size=read.selection.is_narrow,
        stand_size=float(np.log(np.average(read.trees.dbh, weights=read.trees.dbh**2))),
    )
    to_serve = _stands_in_scoring(read, scored_on)

    def fit(fold: int) -> list[Curve]:
        return fit_default(read.measured.take(folds.training(fold)), design, None if fold == ALL else to_serve)

    return fit


def _stands_in_scoring(read: Understood, scored_on: Trees) -> np.ndarray:
    """Every stand that a fold's curves will be asked about, so that it need fit no other fallbacks."""
    given = [read.measured, read.selection.sample] if read.selection.is_one_sided else [read.measured]
    calibrated = [trees.without(read.of_heights) for trees in given]
    return np.vstack([trees.stands for trees in [*given, *calibrated, scored_on, read.measured.plain()]])


def _as_poorly_known(read: Understood) -> Trees:
    """The measured trees, with their stand columns blank as often as those of the trees to be filled are."""
    trees = read.measured.without(_lacked_by_bare_plots(read))
    if not len(read.unmeasured):
        return trees
    turn = np.random.default_rng(read.model.seed).permutation(trees.visits) + 0.5
    to_fill = read.trees.stands[read.trees.visit[read.unmeasured]]
    for column in range(GIVEN, to_fill.shape[1]):
        known_share = np.isfinite(trees.stands[:, column]).mean()
        wanted_share = np.isfinite(to_fill[:, column]).mean()
        if column not in read.of_heights and wanted_share < known_share:
            trees = trees.without([column], turn > trees.visits * wanted_share / known_share)
    return trees


def _lacked_by_bare_plots(read: Understood) -> list[int]:
    """The columns made from heights that most trees on plots without heights lack, as such columns usually do."""
    visits = read.trees.visit[read.unmeasured]
    bare = read.trees.stands[visits[~read.trees.has_heights()[visits]]]
    return [column for column in read.of_heights if np.isfinite(bare[:, column]).sum() <= len(bare) / 2]
