"""The yield job."""

from functools import partial

import numpy as np
import pandas as pd

from ...learners.forms import Form
from ...learners.members import MEMBERS
from ...options import Yield
from ...tables.table import Source, split_names
from ...text import DataError, listed, one_of, say
from ..findings import Findings, at_least, chosen_method, paths, single_threaded
from ..recipes import too_many_weights
from ..rows import Notes
from ..tabular.compare import compare
from ..tabular.conclude import conclude, outcome
from ..tabular.model import TableModel
from ..tabular.study import (
    SITE_ROLES,
    Study,
    choose_inputs,
    find_age,
    one_target,
    open_table,
    read_targets,
    set_up,
)
from . import paper
from .studies import STUDIES, Studies, covering_rows
from .yield_table import yield_tables

TARGET_ROLES = ("volume", "biomass")
MOST_CLASSES_BY_DEFAULT = 12


@single_threaded
def fit_yield(source: Source, options: Yield) -> Findings:
    method = chosen_method(options, [*MEMBERS, *paper.MODELS])
    wanted = (
        list(STUDIES)
        if options.studies == "all"
        else [one_of(name, STUDIES, "--studies") for name in split_names(options.studies)]
    )
    at_least(options.draws, 1, "--draws")
    table = open_table(source, options, (*TARGET_ROLES, "age"))
    target, notes = one_target(table, options, say("yield"), *TARGET_ROLES), Notes(len(table))
    age = find_age(table, options, options.age)
    names = choose_inputs(table, options, [target], (*SITE_ROLES, "site_class", "site_index", "species", "origin"), age)
    uses_paper = method in paper.MODELS
    Y = read_targets(table, [target], notes)
    study = set_up(
        table,
        options,
        notes,
        [target],
        Y,
        names,
        ("plot", "stand"),
        paper.FOLDS if uses_paper else 5,
        aged=bool(age),
    )
    (problem,) = study.problems
    by = _class_named(study, options.by)

    recipe = paper.recipe_for(len(problem.y))
    models = paper.PaperModels(
        problem,
        study.inputs,
        recipe.overridden(options) if method == "paper" else recipe,
        paper.read_class_means(options.class_means, study.inputs),
    )

    def fit(name: str, fold: int) -> Form:
        return models.fit(name, problem.folds.training(fold))

    compared = (
        paper.MODELS if method == "paper" else paper.MODELS[1:] if uses_paper or options.class_means is not None else ()
    )
    comparison = compare(
        problem, method, {name: partial(fit, name) for name in compared}, estimators=options.candidates
    )
    model = TableModel("yield", method, options.seed, study.inputs, [outcome(study, comparison)], bool(age))
    found = conclude(study, [comparison], model)
    found.sources = paths(options.class_means)
    message = "Modelled {target} from {rows:,} rows with an overall average accuracy of {oaa:.0f}%."
    found.answer.insert(0, say(message, target=target, rows=len(problem.y), oaa=found.scores.oaa[0]))
    if compared:
        found.tables |= models.tables()
    if method == "paper":
        found.warnings += too_many_weights(len(names), models.recipe.sizes[-1], len(problem.y))
    found.tables |= {f"study_{name}": STUDIES[name](Studies(models, options.draws)) for name in wanted}
    _add_plan(found, study)
    _add_yield_table(found, study, model, by)
    return found


def _class_named(study: Study, name: str | None) -> int | None:
    if name is None:
        return None
    classes = {each.name: i for i, each in enumerate(study.inputs) if each.kind == "class"}
    if (column := study.table.column(name, "--by")) not in classes:
        raise DataError(say("--by must name a class input ({names}), not {name!r}.", names=listed(classes), name=name))
    return classes[column]


def _add_plan(found: Findings, study: Study) -> None:
    """Every row counts here, measured or not: the plan says which plots to go and measure."""
    table, names = study.table, [each.name for each in study.inputs if each.kind == "class"]
    if names:
        codes = np.column_stack([table[name].labels.codes for name in names]).astype(float)
        order = np.lexsort([*codes.T, *(table[name].labels.codes for name in study.key)])
        rows = np.sort(order[covering_rows(codes[order])])
        cells = {name: [table[name].texts[code] for code in table[name].codes[rows]] for name in [*study.key, *names]}
        found.tables["plot_plan"] = pd.DataFrame(cells if study.key else {"row": table.lines[rows], **cells})


def _add_yield_table(found: Findings, study: Study, model: TableModel, by: int | None) -> None:
    (problem,) = study.problems
    if not model.aged or problem.floor < 0 or not np.nanmax(problem.X[:, 0]) > 1.25 * np.nanmin(problem.X[:, 0]):
        study.table.remarks.append(say("There is no yield table: it needs an age among the inputs, over a fair range."))
        return
    if by is None:
        small = {
            each.name: i for i, each in enumerate(study.inputs) if 1 < len(each.classes) <= MOST_CLASSES_BY_DEFAULT
        }
        by = next((small[name] for name in found.tables["importance"].input if name in small), None)
    found.tables["yield_table"], peaks = yield_tables(problem, model.outcomes[0], by, study.inputs)
    found.tables["increment_peaks"], found.views["by"] = peaks, None if by is None else study.inputs[by].name
    found.views["measured"] = problem.X[:, 0], problem.y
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
                "Mean annual increment peaks at {age:.0f} years, at {value:.3g} a year.",
                age=whole.peak_age,
                value=whole.peak_increment,
            )
        )
