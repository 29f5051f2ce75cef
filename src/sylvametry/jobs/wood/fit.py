"""The wood job."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...learners.members import MEMBERS, grnn
from ...modelling.by_class import class_of, cut_points
from ...modelling.compare import Comparison, compare
from ...modelling.inputs import Input
from ...settings.declaration import refuse_unless
from ...text import DataError, Setting, listed, one_of, say
from ...work import parallel_map, single_threaded
from ..common.conclude import conclude, outcome
from ..common.result import Findings, at_least, chosen_method
from ..common.study import Study, choose_inputs, customary, named_columns, read_targets, set_up
from ..common.table_model import TableModel
from . import paper
from .few_variables import few_variables
from .settings import WoodSettings

WOOD_MEMBERS = {**MEMBERS, "grnn": grnn}
TREND_CLASSES = 15


@dataclass(frozen=True, kw_only=True)
class Understood:
    method: str
    study: Study
    position: str | None
    anatomy: list[int]  # the inputs, but for a position that was not asked for
    start: list[int]  # those from which one more stepwise search starts


def wanted(settings: WoodSettings) -> list[str]:
    return ["wood_property", "anatomy", *named_columns(settings)]


def understand(book: Fieldbook, settings: WoodSettings) -> Understood:
    method = chosen_method(settings, [*WOOD_MEMBERS, *paper.MODELS], has_network=False)
    uses_paper = method in paper.MODELS
    at_least(settings.bins, 2, "bins")
    at_least(settings.spread, 1e-6, "spread")
    refuse_unless(uses_paper, settings, ["bins", "spread", "start"], Setting("method", "paper"))
    if not 0 < settings.enter <= settings.remove <= 1:
        raise DataError(say("{@enter} and {@remove} are p-values, and the first may not exceed the second."))
    asked = book.named(settings.inputs, "inputs")
    customary_targets = [name for name in customary(book, ["wood_property"]) if name not in asked]
    targets = book.named(settings.target, "target") or customary_targets
    targets = targets or [book.need(None, "target", say("wood properties"))]
    position = book.find(settings.position, "position", "position")
    names = choose_inputs(book, settings, targets, roles("wood_inputs"), [])
    if uses_paper and position and position not in [*names, *targets]:
        names.append(position)
    Y = read_targets(book, targets)
    study = set_up(book, settings, targets=targets, Y=Y, names=names, held_out=("tree", "plot"), folds=5)
    book.account.chose(say("radial position"), position)

    start = [names.index(one_of(name, names, "start")) for name in book.named(settings.start, "start")]
    if method == "paper-key-start" and not start:
        raise DataError(say("{setting} needs {other}.", setting=Setting("method", method), other=Setting("start")))
    anatomy = [i for i, name in enumerate(names) if name != position or name in asked] or [0]
    return Understood(method=method, study=study, position=position, anatomy=anatomy, start=start)


@single_threaded
def fit(book: Fieldbook, settings: WoodSettings) -> Findings:
    read = understand(book, settings)
    method, study, position = read.method, read.study, read.position
    uses_paper = method in paper.MODELS
    names = [each.name for each in study.inputs]
    targets = [problem.target for problem in study.problems]
    papers = [
        paper.PaperModels(
            problem,
            study.inputs,
            settings,
            names.index(position) if position in names else None,
            read.anatomy,
            read.start,
        )
        for problem in study.problems
    ]
    comparisons = [
        compare(each.problem, method, each.candidates() if uses_paper else {}, WOOD_MEMBERS, settings.candidates)
        for each in papers
    ]
    model = TableModel(
        "wood", method, settings.seed, study.inputs, [outcome(study, each) for each in comparisons], False
    )
    found = conclude(study, comparisons, model)
    samples = len(study.folds.of_row)
    found.answer.insert(0, say("Modelled {targets} from {count:,} samples.", targets=listed(targets), count=samples))

    few = parallel_map(
        lambda problem: few_variables(problem, names, settings),
        study.problems,
        say("Finding the variables worth measuring"),
    )
    found.tables["variables_needed"], found.tables["variables_picked"] = (
        pd.concat(part, ignore_index=True) for part in zip(*few, strict=True)
    )
    found.tables["components"] = max(papers, key=lambda each: len(each.problem.y)).components()
    if position:
        _add_trends(found, book, position, study, settings)
    if uses_paper:
        _add_paper(found, papers, comparisons)
    return found


def _add_trends(found: Findings, book: Fieldbook, position: str, study: Study, settings: WoodSettings) -> None:
    each = Input.describe(
        book,
        position,
        position in book.named(settings.categorical, "categorical"),
        np.ones(len(book), bool),
    )
    at = each.values(book, position)
    classes = class_of(at, cut_points(at, None if each.classes else TREND_CLASSES))
    held = found.held_out.assign(at=at[found.held_out.row], place=classes[found.held_out.row]).query("place >= 0")
    trends = held.groupby(["target", "place"], sort=False).agg(
        position=("at", "mean"),
        samples=("at", "size"),
        observed=("observed", "mean"),
        predicted=("predicted", "mean"),
    )
    trends = trends.reset_index().sort_values("place", kind="stable").drop(columns="place")
    if len(trends):
        found.views["trends"] = position, each.spellings, held, trends
        found.tables["trends"] = (
            trends.assign(position=[each.spellings[round(code)] for code in trends.position])
            if each.classes
            else trends
        )


def _add_paper(found: Findings, papers: list[paper.PaperModels], comparisons: list[Comparison]) -> None:
    keys = [each.key_variables() for each in papers]
    found.tables["key_variables"], steps = (pd.concat(part, ignore_index=True) for part in zip(*keys, strict=True))
    found.tables |= {"stepwise_history": steps} if len(steps) else {}
    checks = [each.checks(comparison) for each, comparison in zip(papers, comparisons, strict=True)]
    found.tables["output_on_target"] = pd.concat([table for table, _ in checks], ignore_index=True)
    found.views["outputs"] = {
        (c.problem.target, name): ((c.problem.y, values), (c.observed, c.predicted[name]))
        for c, (_, fitted) in zip(comparisons, checks, strict=True)
        for name, values in fitted.items()
    }
