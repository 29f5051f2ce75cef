"""The yield job."""

from dataclasses import dataclass

import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...modelling.assessment import assess
from ...modelling.compare import Comparison, compare
from ...modelling.domain import Domain
from ...modelling.explanation import Explanation, explanation
from ...settings.declaration import refuse_unless
from ...text import Setting, say
from ..common.choose_columns import choose_inputs, find_age, named_columns, one_target, read_targets
from ..common.guides import AGE
from ..common.result import paths
from ..common.study import Study, set_up
from ..common.table_model import TableModel
from . import JOB, paper, paper_tables, studies
from .classes import Classes, classes_of, most_important_classes
from .plot_plan import plot_plan
from .result import Measured, YieldResult
from .settings import YieldSettings
from .yield_table import YieldTables, can_tabulate, yield_tables


@dataclass(frozen=True, kw_only=True)
class Understood:
    study: Study
    studies: list[str]  # the paper's, that were asked for
    by: Classes | None  # those that the user asked to split the yield table by


def wanted(settings: YieldSettings) -> list[str]:
    return [*roles("yield_targets"), "age", *named_columns(settings)]


def understand(book: Fieldbook, settings: YieldSettings) -> Understood:
    asked_studies = studies.asked_for(settings)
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
        folds=paper.default_folds(settings),
        aged=bool(age),
    )
    by = classes_of(study, book.column(settings.by, "by")) if settings.by else None
    return Understood(study=study, studies=asked_studies, by=by)


def fit(book: Fieldbook, settings: YieldSettings) -> YieldResult:
    understood = understand(book, settings)
    study = understood.study
    (problem,) = study.problems
    paper_models = paper.PaperModels.of(problem, settings)
    comparison = compare(problem, settings.method, paper_models.candidates(), estimators=settings.candidates)
    explained = explanation([comparison])
    model = _model(study, comparison, explained)
    rows = model.fill(book, study.X)
    study.note_far_rows([comparison])
    studied = studies.run(understood.studies, paper_models, settings.draws)
    tabulated = _tabulate(understood, model, explained.importance)
    return YieldResult(
        rows=rows,
        cautions=study.cautions,
        sources=paths(settings.class_means),
        model=model,
        assessment=assess([comparison], study.fold_plan),
        importance=explained.importance,
        responses=explained.responses,
        yield_table=tabulated.table if tabulated else None,
        increment_peaks=tabulated.peaks if tabulated else None,
        split_by=tabulated.split_by if tabulated else None,
        intervals=tabulated.intervals if tabulated else 0,
        plot_plan=plot_plan(study),
        class_coefficients=paper_tables.class_coefficients(paper_models),
        regressions=paper_tables.regressions(paper_models),
        study_hidden=studied.get("hidden"),
        study_rates=studied.get("rates"),
        study_passes=studied.get("passes"),
        study_samples=studied.get("samples"),
        training_rows=len(problem.y),
        measured=Measured(ages=problem.X[:, AGE], yields=problem.y) if study.aged else None,
        network=paper_models.network_size(),
    )


def _model(study: Study, comparison: Comparison, explained: Explanation) -> TableModel:
    problem = comparison.problem
    importance = explained.rises(study.inputs)
    return TableModel(
        job=JOB.name,
        method=comparison.method,
        seed=problem.seed,
        inputs=study.inputs,
        outcomes=[comparison.outcome(study.book.units[problem.target])],
        aged=study.aged,
        domain=Domain.of(problem.X, problem.kinds, importance, problem.folds.of_row, imagery=""),
    )


def _tabulate(understood: Understood, model: TableModel, importance: pd.DataFrame) -> YieldTables | None:
    study = understood.study
    if not can_tabulate(study):
        message = (
            "There is no yield table: it needs an age among the inputs, over a fair range, and no yield below zero."
        )
        study.book.account.remark(say(message))
        return None
    (outcome,) = model.outcomes
    return yield_tables(study, outcome, understood.by or most_important_classes(study, importance))
