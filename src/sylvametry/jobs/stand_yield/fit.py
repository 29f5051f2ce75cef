"""The yield job."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...learners.forms import Form
from ...learners.members import MEMBERS
from ...modelling.compare import compare
from ...report.sentences import too_many_weights
from ...settings.declaration import refuse_unless
from ...tables.words import split_names
from ...text import Setting, listed, one_of, say
from ...work import single_threaded
from ..common.conclude import conclude, outcome
from ..common.result import Findings, at_least, chosen_method, paths
from ..common.study import Study, choose_inputs, find_age, named_columns, one_target, read_targets, set_up
from ..common.table_model import TableModel
from . import paper
from .classes import Classes, classes_of
from .settings import YieldSettings
from .studies import STUDIES, Studies, covering_rows
from .yield_table import yield_tables

MOST_CLASSES_BY_DEFAULT = 12


@dataclass(frozen=True, kw_only=True)
class Understood:
    method: str
    study: Study
    studies: list[str]  # the paper's, that were asked for
    by: Classes | None  # those that the user asked to split the yield table by


def wanted(settings: YieldSettings) -> list[str]:
    return [*roles("yield_targets"), "age", *named_columns(settings)]


def understand(book: Fieldbook, settings: YieldSettings) -> Understood:
    method = chosen_method(settings, [*MEMBERS, *paper.MODELS])
    asked = STUDIES if settings.studies == "all" else split_names(settings.studies)
    studies = [one_of(name, STUDIES, "studies") for name in asked]
    at_least(settings.draws, 1, "draws")
    refuse_unless("samples" in studies, settings, ["draws"], Setting("studies", "samples"))
    target = one_target(book, settings, say("yield"), *roles("yield_targets"))
    age = find_age(book, settings, settings.age)
    refuse_unless(age, settings, ["by"], Setting("age"))
    study = set_up(
        book,
        settings,
        targets=[target],
        names=choose_inputs(book, settings, [target], roles("yield_inputs"), age),
        Y=read_targets(book, [target]),
        held_out=("plot", "stand", "tree"),
        folds=paper.FOLDS if method in paper.MODELS else 5,
        aged=bool(age),
    )
    by = classes_of(study, book.column(settings.by, "by")) if settings.by else None
    return Understood(method=method, study=study, studies=studies, by=by)


@single_threaded
def fit(book: Fieldbook, settings: YieldSettings) -> Findings:
    read = understand(book, settings)
    method, study = read.method, read.study
    (problem,) = study.problems
    uses_paper = method in paper.MODELS
    recipe = paper.recipe_for(len(problem.y))
    models = paper.PaperModels(
        problem,
        study.inputs,
        recipe.overridden(settings) if method == "paper" else recipe,
        paper.read_class_means(settings.class_means, study.inputs),
    )

    def fit_fold(name: str, fold: int) -> Form:
        return models.fit(name, problem.folds.training(fold))

    compared = (
        paper.MODELS
        if method == "paper"
        else paper.MODELS[1:]
        if uses_paper or settings.class_means is not None
        else ()
    )
    comparison = compare(
        problem, method, {name: partial(fit_fold, name) for name in compared}, estimators=settings.candidates
    )
    model = TableModel("yield", method, settings.seed, study.inputs, [outcome(study, comparison)], problem.aged)
    found = conclude(study, [comparison], model)
    found.sources = paths(settings.class_means)
    message = "Modelled {target} from {rows:,} rows with an overall average accuracy of {oaa:.0f}%."
    found.answer.insert(0, say(message, target=problem.target, rows=len(problem.y), oaa=found.scores.oaa[0]))
    if compared:
        found.tables |= models.tables()
    if method == "paper":
        found.warnings += too_many_weights(len(study.inputs), models.recipe.sizes[-1], len(problem.y))
    found.tables |= {f"study_{name}": STUDIES[name](Studies(models, settings.draws)) for name in read.studies}
    _add_plan(found, study)
    _add_yield_table(found, study, model, read.by)
    return found


def _add_plan(found: Findings, study: Study) -> None:
    """Every row counts here, measured or not: the plan says which plots to go and measure."""
    book, key = study.book, study.samples.plot.columns or study.samples.held_out.columns
    if names := [each.name for each in study.inputs if each.kind == "class"]:
        codes = np.column_stack([book[name].labels.codes for name in names]).astype(float)
        order = np.lexsort([*codes.T, *(book[name].labels.codes for name in key)])
        rows = np.sort(order[covering_rows(codes[order])])
        cells = {name: [book[name].cell(row) for row in rows] for name in [*key, *names]}
        found.tables["plot_plan"] = pd.DataFrame(cells if key else {"row": book.table.lines[rows], **cells})


def _add_yield_table(found: Findings, study: Study, model: TableModel, by: Classes | None) -> None:
    (problem,) = study.problems
    if not model.aged or problem.floor < 0 or not np.nanmax(problem.X[:, 0]) > 1.25 * np.nanmin(problem.X[:, 0]):
        message = (
            "There is no yield table: it needs an age among the inputs, over a fair range, and no yield below zero."
        )
        study.book.account.remark(say(message))
        return
    if by is None:
        small = {each.name for each in study.inputs if 1 < len(each.classes) <= MOST_CLASSES_BY_DEFAULT}
        by = next((classes_of(study, name) for name in found.tables["importance"].input if name in small), None)
    made = yield_tables(study, model.outcomes[0], by)
    peaks = made.peaks
    found.tables |= {"yield_table": made.table, "increment_peaks": peaks}
    found.views |= {"by": by and by.column, "measured": (problem.X[:, 0], problem.y)}
    if len(empty := peaks["class"][peaks.plots == 0]):
        found.warnings.append(
            say("Classes with no measured plot, and so no yield table: {names}.", names=listed(empty))
        )
    if len(thin := peaks["class"][peaks.few_plots & (peaks.plots > 0)]):
        found.warnings.append(say("Classes whose yield table rests on a plot or two: {names}.", names=listed(thin)))
    whole = peaks.iloc[0]
    if whole.note:
        found.answer.append(
            say(
                "The peak of mean annual increment is not reached within these ages: it is {why}.",
                why=whole.note,
            )
        )
    else:
        found.answer.append(
            say(
                "Mean annual increment peaks at {age:g} years, at {value:.3g} a year.",
                age=round(whole.peak_age, 1 if whole.peak_age < 10 else None),
                value=whole.peak_increment,
            )
        )
    if by and len(known := peaks[1:].query("note == ''")):
        ages = listed(f"{name} {age:.3g}" for name, age in zip(known["class"], known.peak_age, strict=True))
        found.answer.append(say("By {name}, it peaks at these ages: {ages}.", name=by.column, ages=ages))
