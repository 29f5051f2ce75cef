"""The stem job."""

from dataclasses import dataclass, replace

from ...fieldbook.book import Fieldbook
from ...modelling.assessment import assess
from ...modelling.outcome import Outcome
from ...settings.declaration import refuse_unless
from ...text import say
from ..common.choose_columns import named_columns
from ..equations.forms import Capped
from ..equations.model import StemModel
from . import JOB, tables
from .contest import Contest
from .felled import Felled, read_felled
from .result import StemResult, TargetFacts
from .section_table import Summed, has_sections, sum_sections
from .sections import PARTS
from .settings import OF_SECTIONS, StemSettings


@dataclass(frozen=True, kw_only=True)
class Understood:
    felled: Felled
    summed: Summed | None  # where the table is of sections


def wanted(settings: StemSettings) -> list[str | None]:
    of_sections = ["section_diameter", "section_height", settings.section_diameter, settings.section_height]
    return ["dbh", "girth", "height", "volume", "biomass", settings.dbh, *of_sections, *named_columns(settings)]


def understand(book: Fieldbook, settings: StemSettings) -> Understood:
    if not has_sections(book, settings):
        needs = say("diameters along the stem ({@section_diameter})")
        refuse_unless(False, settings, [*OF_SECTIONS, "tree"], needs)
        return Understood(felled=read_felled(book, settings, []), summed=None)
    summed = sum_sections(book, settings)
    felled = read_felled(summed.stems, settings, summed.volumes)
    summed.share_accounts()
    return Understood(felled=felled, summed=summed)


def fit(book: Fieldbook, settings: StemSettings) -> StemResult:
    understood = understand(book, settings)
    study = understood.felled.study
    contests = [Contest.run(problem, understood.felled.layout, settings) for problem in study.problems]
    model = _model(understood.felled, contests, settings)
    return StemResult(
        rows=model.fill(study.book, study.X),
        cautions=study.cautions,
        model=model,
        assessment=assess([each.comparison for each in contests], study.fold_plan),
        volume_table=tables.volume_table(model, study.problems[0]),
        coefficients=tables.coefficients(model, contests),
        equations=tables.formulas(model, contests),
        section_rows=understood.summed.sections if understood.summed else None,
        dbh=study.X[:, 0],
        targets=[TargetFacts.of(*each) for each in zip(contests, model.uncertainties, strict=True)],
    )


def _model(felled: Felled, contests: list[Contest], settings: StemSettings) -> StemModel:
    units = felled.study.book.units
    outcomes = [each.outcome(units[each.comparison.problem.target]) for each in contests]
    return StemModel(
        job=JOB.name,
        method=settings.method,
        seed=settings.seed,
        inputs=felled.study.inputs,
        outcomes=_within_wholes(dict(zip(felled.quantities, outcomes, strict=True))),
        layout=felled.layout,
        is_by_species=felled.is_by_species,
        quantities=felled.quantities,
        uncertainties=[each.uncertainty() for each in contests],
    )


def _within_wholes(outcomes: dict[str, Outcome]) -> list[Outcome]:
    """Each is fitted alone, so beyond the felled trees a part could outgrow its whole."""
    for name, of_whole in PARTS:
        part = outcomes.get(name)
        whole = outcomes.get(of_whole)
        if part and whole and part.unit == whole.unit and part.compact and whole.compact:
            compact = replace(part.compact, form=Capped(part.compact.form, whole.compact.form))
            outcomes[name] = replace(part, form=Capped(part.form, whole.form), compact=compact)
    return list(outcomes.values())
