"""The site job."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from ...fieldbook.ages import check_base_age
from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...fieldbook.sizes import stand_heights
from ...fieldbook.vocabulary import roles
from ...learners.forms import Form
from ...learners.members import MEMBERS, splines
from ...modelling.compare import Candidate, Comparison, compare, fit_member, prepare
from ...modelling.inputs import Input, read_inputs
from ...modelling.outcome import UNBOUNDED, Outcome
from ...modelling.problem import Problem
from ...modelling.recipes import Recipe
from ...report.sentences import too_many_weights
from ...settings.declaration import refuse_unless
from ...tables.units import convert
from ...text import DataError, Text, say
from ...validation.folds import ALL
from ...validation.intervals import Interval, conformal_bounds
from ...validation.scores import score_table
from ...work import single_threaded
from ..common.conclude import conclude, outcome
from ..common.guides import GUIDES, Guide
from ..common.result import Findings, at_least, chosen_method, paths
from ..common.study import FEWEST_ROWS, Study, choose_inputs, find_age, named_columns, one_target, set_up
from . import published, summary
from .base_age import BaseAges, species_ages
from .curves import GADA, AgeCurves, Typical
from .model import SiteModel, Stands
from .projection import Chosen, Remeasured
from .settings import SiteSettings
from .visits import drift, series_of

RECIPE = Recipe(list(range(2, 21)), 5, {"goal": 0.001, "max_fail": 10})
PAPER_FOLDS, AGE_ONLY_LARGEST = 4, 10  # Three quarters of the plots train.
NARROW = 1.3  # Under this ratio of old to young, the ages say nothing of a curve's shape.
FARTHEST_ASYMPTOTE = 3  # times the curve's height at the oldest plot


@dataclass(frozen=True, kw_only=True)
class Understood:
    method: str
    target: str
    unit: str
    inputs: list[Input]
    stands: Stands
    common_age: float
    study: Study | None  # None for a published network, which is not fitted


def wanted(settings: SiteSettings) -> list[str]:
    return [*roles("site_targets"), "age", *named_columns(settings)]


def understand(book: Fieldbook, settings: SiteSettings) -> Understood:
    method = chosen_method(settings, [*MEMBERS, *GUIDES, *GADA, "guide-splines", *published.NAMES])
    at_least(settings.common_age, 0.1, "common_age")
    at_least(settings.class_width, 0.01, "class_width")
    is_fitted = method not in published.NAMES
    refuse_unless(is_fitted, settings, ["categorical", "folds", "group"], say("a method that is fitted"))
    if is_fitted:
        column: str | None = one_target(book, settings, say("dominant height"), *roles("site_targets"))
    else:
        column = book.find(settings.target, "target", *roles("site_targets"))
    target = column or "dominant_height_m"
    unit = book.units.get(target) or "m"
    book.account.chose(say("dominant height"), column, unit)
    height = stand_heights(book, target, unit) if column else np.full(len(book), np.nan)
    study = None
    if is_fitted:
        age = find_age(book, settings, settings.age, needed=True)
        study = set_up(
            book,
            settings,
            targets=[target],
            Y=height[:, None].copy(),
            names=choose_inputs(book, settings, [target], roles("site_inputs"), age),
            held_out=("plot", "tree", "stand"),
            folds=PAPER_FOLDS if method == "paper" else 5,
            aged=True,
            needs_age=True,
        )
    inputs = study.inputs if study else _published_inputs(book, settings, method, unit)
    X = study.X if study else read_inputs(inputs, book)
    plot = Key.of(book, [])
    if study:
        height = np.where(np.isin(np.arange(len(book)), study.problems[0].rows), height, np.nan)  # none that is wild
        plot = series_of(book, study.samples.subject, X[:, 0], height, is_named=bool(settings.plot))

    base_ages = BaseAges.find(book, settings, species_ages(settings.base_ages))
    base = base_ages.read(book)
    base_ages.check(book, inputs[0].name, base)
    if settings.common_age:
        check_base_age(book, inputs[0].name, settings.common_age, "common_age")
    return Understood(
        method=method,
        target=target,
        unit=unit,
        inputs=inputs,
        stands=Stands(book=book, X=X, height=height, plot=plot, base_age=base, base_ages=base_ages),
        common_age=float(settings.common_age or base_ages.fixed or np.round(np.nanmedian(base))),
        study=study,
    )


@single_threaded
def fit(book: Fieldbook, settings: SiteSettings) -> Findings:
    read = understand(book, settings)
    if read.study is None:
        return _apply_published(read, settings)
    study, method, unit = read.study, read.method, read.unit
    (problem,) = study.problems
    remeasured = Remeasured.find(study, read.stands.plot)
    searches: dict[str, pd.DataFrame] = {}
    if method in GADA and not remeasured:
        raise DataError(
            say(
                "{@method:{method}} cannot be fitted: it {reason}.",
                method=method,
                reason=say("needs more remeasured plots"),
            )
        )
    others = _classical(problem, remeasured) | (
        _paper(problem, RECIPE.overridden(settings), searches) if method == "paper" else {}
    )
    plain = [*GUIDES, "guide-splines", *GADA]
    comparison = compare(problem, method, others, estimators=settings.candidates, finish=_rising(problem), plain=plain)

    chosen = _family(remeasured, comparison)
    projected = remeasured and remeasured.scores(comparison, chosen.name)
    errors = (
        projected[1].error / drift(projected[1].age, projected[1].to)
        if projected
        else np.log(comparison.observed / np.maximum(comparison.predicted[method], 0.1 * problem.y.min()))
    )
    reach, cautions = _reach(problem)
    delivered = outcome(study, comparison, ("guide-splines", *GUIDES))
    model = SiteModel(
        job="site",
        method=method,
        seed=settings.seed,
        inputs=study.inputs,
        outcomes=[replace(delivered, unit=unit)],
        aged=True,
        family=chosen.family,
        compact_family=chosen.compact,
        plot=remeasured.key if remeasured else [],
        base_ages=read.stands.base_ages,
        common_age=read.common_age,
        class_width=1.0,
        drift_bounds=np.array(conformal_bounds(np.asarray(errors))),
        reach=reach,
        headers=list(book.columns),
        pools_visits=True,
    )
    model.class_width = settings.class_width or summary.class_width(model, problem.X, problem.y)
    found = conclude(study, [comparison], model, rows=model.rate(read.stands))
    found.warnings += cautions
    found.sources = paths(settings.base_ages)
    for metres in (1, 2):
        limit = convert(np.array(metres), "m", unit)
        shares = {
            name: np.mean(np.abs(values - comparison.observed) <= limit)
            for name, values in comparison.predicted.items()
        }
        found.scores.insert(found.scores.shape[1] - 1, f"within_{metres}_m", found.scores.candidate.map(shares))
    found.tables["guide_curves"] = _guide_table(comparison)
    if projected:
        found.tables["projection"] = projected[0]
    if searches:
        found.tables["size_search"] = (
            pd.concat(dict(sorted(searches.items())), names=["candidate"]).reset_index(0).reset_index(drop=True)
        )
        found.views["age_only"] = pd.DataFrame(
            {"observed": comparison.observed, "predicted": comparison.predicted["paper-age-only"]}
        )
        found.warnings += too_many_weights(
            len(study.inputs), int(searches["paper"].query("chosen").hidden.iloc[0]), len(problem.y)
        )
    summary.add(found, model, read.stands, problem.rows, problem.y)
    return found


def _family(remeasured: Remeasured | None, comparison: Comparison) -> Chosen:
    """The curves along which a measured plot is carried to another age."""
    method = comparison.method
    if remeasured and method in GADA:
        return Chosen(method, remeasured.family(method, ALL))
    if remeasured and method in ("auto", "guide-splines", *MEMBERS):
        return remeasured.choose(comparison)
    return Chosen(method, None)


def _classical(problem: Problem, remeasured: Remeasured | None) -> dict[str, Candidate]:
    def guide(name: str, fold: int) -> Guide:
        X, y, _ = problem.part(fold)
        return Guide.fit(name, X[:, 0], y)

    def gada(name: str, fold: int) -> Form:
        assert remeasured
        mean = guide("hossfeld", fold)
        return Typical(remeasured.family(name, fold), float(mean.at(np.array([np.nan]))[0]), mean.usual_age)

    def anamorphic(fold: int) -> Form:
        return fit_member(splines, prepare(problem, problem.folds.training(fold), multiplier_knows_age=False))

    candidates: dict[str, Candidate] = {name: partial(guide, name) for name in GUIDES}
    return candidates | {"guide-splines": anamorphic} | {name: partial(gada, name) for name in GADA if remeasured}


def _paper(problem: Problem, recipe: Recipe, searches: dict[str, pd.DataFrame]) -> dict[str, Candidate]:
    small = replace(recipe, sizes=[size for size in recipe.sizes if size <= AGE_ONLY_LARGEST] or recipe.sizes[:1])

    def fit_fold(name: str, fold: int) -> Form:
        X, y, groups = problem.part(fold)
        form, table = (
            recipe.search(X, y, groups, problem.seed)
            if name == "paper"
            else small.search(X[:, :1], y, groups, problem.seed)
        )
        if fold == ALL:
            searches[name] = table
        return form

    return {name: partial(fit_fold, name) for name in ("paper", "paper-age-only")}


def _rising(problem: Problem) -> Callable[[Form, int], Form]:
    """What makes a fold's member rise smoothly with age."""

    @cache
    def frame(fold: int) -> AgeCurves:
        X, y, _ = problem.part(fold)
        return AgeCurves.over(X[:, 0], y)

    return lambda form, fold: frame(fold).following(form, problem.part(fold)[0])


def _levels_off(guide: Guide, oldest: float) -> bool:
    return bool(guide.parameters[0] < FARTHEST_ASYMPTOTE * guide.at(np.array([oldest]))[0])


def _reach(problem: Problem) -> tuple[np.ndarray, list[Text]]:
    """The ages at which the data can give a height, and what they cannot tell."""
    age = problem.X[:, 0]
    young, old = np.quantile(age, [0.02, 0.98])
    if old < NARROW * young:
        message = (
            "The ages span only {young:.3g} to {old:.3g} years, so the curve's shape cannot be estimated. No index "
            "is given at other ages."
        )
        return np.array([age.min(), age.max()]), [say(message, young=age.min(), old=age.max())]
    if not _levels_off(Guide.fit("chapman-richards", age, problem.y, belief=0.01), age.max()):
        message = (
            "Height has not begun to level off by age {old:.3g}, so its asymptote cannot be estimated. No index is "
            "given beyond age {limit:.3g}."
        )
        return np.array([0, 1.5 * age.max()]), [say(message, old=age.max(), limit=1.5 * age.max())]
    return np.array([0, 1e6]), []


def _guide_table(comparison: Comparison) -> pd.DataFrame:
    age, rows = comparison.problem.X[:, 0], []
    for name in [name for name in GUIDES if name in comparison.fits]:
        guide = comparison.fits[name][ALL]
        assert isinstance(guide, Guide)
        known = _levels_off(guide, age.max()) and age.max() >= NARROW * age.min()
        parameters = dict(zip("abc", guide.parameters, strict=False)) if known else {}
        rows.append(
            {
                "candidate": name,
                "equation": GUIDES[name][1],
                **parameters,
                "note": "" if known else say("the asymptote cannot be estimated"),
            }
        )
    return pd.DataFrame(rows, columns=["candidate", "equation", "a", "b", "c", "note"], dtype=object).astype(
        dict.fromkeys("abc", float)
    )


def _published_inputs(book: Fieldbook, settings: SiteSettings, method: str, unit: str) -> list[Input]:
    inputs = published.published(method, unit)[0]
    given = book.named(settings.inputs, "inputs")
    if given and len(given) != len(inputs):
        message = "{@inputs} must name, in this order: {names}."
        raise DataError(say(message, names=", ".join(each.name for each in inputs)))
    given = given or find_age(book, settings, settings.age, needed=True)
    return [*(replace(each, name=name) for each, name in zip(inputs, given, strict=False)), *inputs[len(given) :]]


def _apply_published(read: Understood, settings: SiteSettings) -> Findings:
    """Nothing is fitted, so any number of rows will do, and every measured height is held out."""
    method, target, unit = read.method, read.target, read.unit
    X, height = read.stands.X, read.stands.height
    form = published.published(method, unit)[1]
    rows = np.flatnonzero(np.isfinite(height) & (X[:, 0] > 0))
    observed, predicted, rmse = (
        height[rows],
        form.predict(X[rows]).clip(0),
        float(convert(np.array(published.RMSE), "m", unit)),
    )
    interval = Interval(np.zeros(1), np.array([rmse]), -1.645, 1.645)
    scores = pd.DataFrame(
        [
            {
                "target": target,
                "candidate": method,
                "delivered": True,
                "rows": 0,
                "note": say("no measured heights"),
            }
        ]
    )
    if len(rows):
        scores = score_table(target, observed, {method: predicted}, np.arange(len(rows)), method, {})
    if len(rows) >= FEWEST_ROWS:
        interval, rmse = Interval.fit(observed, predicted), scores.rmse[0]
    relative = 1.645 * rmse / convert(np.mean(published.HEIGHTS), "m", unit)
    delivered = Outcome(target, unit, form, 0.0, UNBOUNDED, interval, rmse)
    width = settings.class_width or float(convert(np.array(2.0), "m", unit).round())
    model = SiteModel(
        job="site",
        method=method,
        seed=settings.seed,
        inputs=read.inputs,
        outcomes=[delivered],
        aged=True,
        family=None,
        plot=[],
        base_ages=read.stands.base_ages,
        common_age=read.common_age,
        class_width=width,
        drift_bounds=np.array([-relative, relative]),
        reach=np.array([0, 1e6]),
        headers=list(read.stands.book.columns),
    )
    held = pd.DataFrame({"target": target, "row": rows, "observed": observed, "predicted": predicted})
    how = say("Nothing was fitted, so all {rows:,} measured heights test the network.", rows=len(rows))
    found = Findings(
        model,
        model.rate(read.stands),
        scores,
        held,
        [],
        [how],
        published.assumptions(),
        sources=paths(settings.base_ages),
    )
    summary.add(found, model, read.stands, rows, observed)
    return found
