"""The wood job."""

from dataclasses import dataclass

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...learners.members import MEMBERS, grnn
from ...modelling.assessment import assess
from ...modelling.compare import Comparison, compare
from ...modelling.explanation import explanation
from ...text import say
from ..common.choose_columns import choose_inputs, customary, named_columns, read_targets
from ..common.study import Study, set_up
from ..common.table_model import TableModel
from . import JOB, paper, paper_tables
from .components import components
from .few_variables import few_variables
from .result import WoodResult
from .settings import WoodSettings
from .trends import radial_profile

WOOD_MEMBERS = {**MEMBERS, "grnn": grnn}


@dataclass(frozen=True, kw_only=True)
class Understood:
    study: Study
    position: str | None  # the column of radial positions, which need not be an input
    columns: paper.InputColumns


def wanted(settings: WoodSettings) -> list[str]:
    return ["wood_property", "anatomy", *named_columns(settings)]


def understand(book: Fieldbook, settings: WoodSettings) -> Understood:
    asked_inputs = book.named(settings.inputs, "inputs")
    targets = _targets(book, settings, asked_inputs)
    position = book.find(settings.position, "position", "position")
    names = choose_inputs(book, settings, targets, roles("wood_inputs"), first=[])
    names += paper.further_inputs(settings, position, taken=[*names, *targets])
    Y = read_targets(book, targets)
    study = set_up(book, settings, targets=targets, Y=Y, names=names, held_out=("tree", "plot"))
    book.account.chose(say("radial position"), position)
    # The position is no part of the anatomy, unless it was asked for or is the only input.
    anatomy = [column for column, name in enumerate(names) if name != position or name in asked_inputs] or [0]
    columns = paper.InputColumns(
        anatomy=anatomy,
        position=names.index(position) if position in names else None,
        start=paper.starting_columns(book, settings, names),
    )
    return Understood(study=study, position=position, columns=columns)


def _targets(book: Fieldbook, settings: WoodSettings, asked_inputs: list[str]) -> list[str]:
    if named := book.named(settings.target, "target"):
        return named
    properties = [name for name in customary(book, ["wood_property"]) if name not in asked_inputs]
    return properties or [book.need(None, "target", say("wood properties"))]


def fit(book: Fieldbook, settings: WoodSettings) -> WoodResult:
    understood = understand(book, settings)
    study = understood.study
    paper_models = [paper.PaperModels(problem, understood.columns, settings) for problem in study.problems]
    comparisons = [
        compare(each.problem, settings.method, each.candidates(), members=WOOD_MEMBERS, estimators=settings.candidates)
        for each in paper_models
    ]
    model = _model(study, comparisons, settings)
    rows = model.fill(book, study.X)
    study.note_far_rows(comparisons)
    assessment = assess(comparisons, study.fold_plan)
    explained = explanation(comparisons)
    variables = few_variables(study.problems, settings)
    profile = radial_profile(book, understood.position, settings.categorical, assessment.held_out)
    searches = paper_tables.searches(paper_models)
    outputs = paper_tables.outputs(comparisons)
    most_measured = max(study.problems, key=lambda problem: len(problem.y))
    return WoodResult(
        rows=rows,
        cautions=study.cautions,
        model=model,
        assessment=assessment,
        importance=explained.importance,
        responses=explained.responses,
        variables_needed=variables.needed,
        variables_picked=variables.picked,
        components=components(most_measured, understood.columns.anatomy),
        trends=profile.table() if profile else None,
        key_variables=paper_tables.key_variables(searches),
        stepwise_history=paper_tables.stepwise_history(searches),
        output_on_target=paper_tables.output_on_target(comparisons, outputs),
        training_rows=len(study.folds.of_row),
        profile=profile,
        outputs=outputs,
    )


def _model(study: Study, comparisons: list[Comparison], settings: WoodSettings) -> TableModel:
    outcomes = [each.outcome(study.book.units[each.problem.target]) for each in comparisons]
    return TableModel(job=JOB.name, method=settings.method, seed=settings.seed, inputs=study.inputs, outcomes=outcomes)
