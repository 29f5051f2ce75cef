"""Compare the blend with the classical curves, deliver the method asked for, and rate every plot by it."""

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from ...fieldbook.book import Fieldbook
from ...learners.forms import Form
from ...learners.members import MEMBERS, splines
from ...modelling.assessment import assess
from ...modelling.compare import Candidate, Comparison, compare
from ...modelling.domain import Domain
from ...modelling.explanation import Explanation, explanation
from ...modelling.members import prepare
from ...modelling.problem import USUAL_FOLDS, Problem
from ...tables.units import convert
from ...text import DataError, say
from ...validation.intervals import conformal_bounds
from ..common.gada import GADA
from ..common.guides import AGE, GUIDES, Guide
from ..common.result import paths
from . import curve_tables, summary
from .curves import AgeCurves, Typical, guide_height
from .data import SiteStudy, read_study
from .model import SiteModel
from .projection import Chosen, Remeasured
from .rating import rate
from .reach import AgeSupport
from .result import SiteResult
from .settings import SiteSettings

GUIDE_SPLINES = "guide-splines"
FREE_METHODS = ("auto", GUIDE_SPLINES, *MEMBERS)  # those that leave the shape of the site curves to remeasurements
TOLERANCES = (1, 2)  # m. The paper reports the share of errors within each.
LEAST_PREDICTED = 0.1  # of the lowest measured height, so that every error has a logarithm


def understand(book: Fieldbook, settings: SiteSettings) -> SiteStudy:
    return read_study(book, settings, USUAL_FOLDS)


def fit(book: Fieldbook, settings: SiteSettings) -> SiteResult:
    return fit_among(understand(book, settings), settings, {})


def fit_among(read: SiteStudy, settings: SiteSettings, more: Mapping[str, Candidate]) -> SiteResult:
    """`more` are candidates beside the usual ones."""
    study = read.study
    stands = read.data.stands
    (problem,) = study.problems
    remeasured = Remeasured.find(study, stands.plot)
    comparison = _compare(problem, settings, remeasured, more)
    chosen = _choose_family(comparison, remeasured)
    explained = explanation([comparison])
    ages = AgeSupport.of(problem.X[:, AGE], problem.y)
    outcome = comparison.outcome(read.data.unit, compact=(GUIDE_SPLINES, *GUIDES))
    common_age = read.data.common_age
    model = SiteModel(
        job="site",
        method=settings.method,
        seed=settings.seed,
        inputs=study.inputs,
        outcomes=[outcome],
        aged=True,
        domain=_domain(problem, explained),
        family=chosen.family,
        compact_family=chosen.compact,
        plot=remeasured.key if remeasured else [],
        base_ages=stands.base_ages,
        common_age=common_age,
        class_width=settings.class_width or summary.class_width(problem, outcome.form, chosen.family, common_age),
        drift_bounds=_drift_bounds(comparison, chosen),
        reach=ages.reach,
        headers=list(study.book.columns),
        pools_visits=True,
    )
    rows = rate(model, stands)
    study.note_far_rows([comparison])
    return SiteResult(
        model=model,
        rows=rows,
        assessment=assess([comparison], study.fold_plan, [_shares_within(comparison, model.unit)]),
        cautions=study.cautions,
        sources=paths(settings.base_ages),
        importance=explained.importance,
        responses=explained.responses,
        guide_curves=curve_tables.guide_curves(comparison),
        gada_curves=curve_tables.gada_curves(remeasured, problem.folds) if remeasured else None,
        projection=chosen.projections.scores(chosen.name) if chosen.projections else None,
        ages=ages,
        **summary.describe(model, stands, rows, problem.rows),
    )


def _compare(
    problem: Problem, settings: SiteSettings, remeasured: Remeasured | None, more: Mapping[str, Candidate]
) -> Comparison:
    method = settings.method
    if method in GADA and not remeasured:
        message = "{@method:{method}} cannot be fitted: it {reason}."
        raise DataError(say(message, method=method, reason=say("needs more remeasured plots")))
    classical = _classical(problem, remeasured)
    return compare(
        problem,
        method,
        {**classical, **more},
        estimators=settings.candidates,
        finish=_rising(problem),
        plain=list(classical),
    )


def _classical(problem: Problem, remeasured: Remeasured | None) -> dict[str, Candidate]:
    def guide(name: str, fold: int) -> Guide:
        training = problem.part(fold)
        return Guide.fit(name, training.X[:, AGE], training.y)

    def guide_splines(fold: int) -> Form:
        return prepare(problem, problem.folds.training(fold), baseline_only=AGE).fit(splines)

    def gada(remeasured: Remeasured, name: str, fold: int) -> Form:
        mean = guide("hossfeld", fold)
        return Typical(remeasured.family(name, fold), height=guide_height(mean, mean.usual_age), age=mean.usual_age)

    candidates: dict[str, Candidate] = {name: partial(guide, name) for name in GUIDES}
    candidates[GUIDE_SPLINES] = guide_splines
    if remeasured:
        candidates |= {name: partial(gada, remeasured, name) for name in GADA}
    return candidates


def _rising(problem: Problem) -> Callable[[Form, int], Form]:
    """What makes a fold's member rise smoothly with age."""

    @cache
    def guide_curves(fold: int) -> AgeCurves:
        training = problem.part(fold)
        return AgeCurves.over(training.X[:, AGE], training.y)

    return lambda form, fold: guide_curves(fold).following(form, problem.part(fold).X)


def _choose_family(comparison: Comparison, remeasured: Remeasured | None) -> Chosen:
    if remeasured is None:
        return Chosen(name=comparison.method)
    return remeasured.choose(comparison) if comparison.method in FREE_METHODS else remeasured.as_asked(comparison)


def _drift_bounds(comparison: Comparison, chosen: Chosen) -> np.ndarray:
    """From held-out projections or, without any, from the held-out errors of height."""
    if chosen.projections:
        errors = chosen.projections.errors_per_drift(chosen.name)
    else:
        predicted = np.maximum(comparison.predicted[comparison.method], LEAST_PREDICTED * comparison.problem.y.min())
        errors = np.log(comparison.observed / predicted)
    return np.array(conformal_bounds(errors))


def _domain(problem: Problem, explained: Explanation) -> Domain:
    importance = explained.rises(problem.inputs)
    importance[AGE] = 0  # A map is of one age.
    return Domain.of(problem.X, problem.kinds, importance, problem.folds.of_row, imagery="")


def _shares_within(comparison: Comparison, unit: str) -> dict[str, dict[str, float]]:
    """For each tolerance, every candidate's share of held-out errors within it."""
    errors = {name: np.abs(values - comparison.observed) for name, values in comparison.predicted.items()}

    def shares(metres: int) -> dict[str, float]:
        limit = convert(np.array(metres), "m", unit)
        return {name: float(np.mean(own <= limit)) for name, own in errors.items()}

    return {f"within_{metres}_m": shares(metres) for metres in TOLERANCES}
