"""The height job: compare curves on held-out plots, fill the table, and sum it to plots."""

from ...fieldbook.book import Fieldbook
from ...fieldbook.trees import read_trees
from ...modelling.estimators import check_estimators
from ...settings.declaration import refuse_unless
from ...text import Setting
from ..common.plot_table import check_dominant_rule, tree_list_columns
from . import paper
from .contest import default_contest
from .delivery import deliver
from .outline import Understood, outline
from .result import HeightResult
from .scoring import Scoring
from .settings import CLASSICAL, HeightSettings


def wanted(settings: HeightSettings) -> list[str | None]:
    return tree_list_columns(settings)


def understand(book: Fieldbook, settings: HeightSettings) -> Understood:
    check_estimators(settings.candidates or {}, [*CLASSICAL, *paper.METHODS, "dbh"])  # held_out has a column `dbh`
    tally = read_trees(book, settings)
    check_dominant_rule(tally, settings.dominant_rule)
    refuse_unless(tally.columns.species, settings, ["species_groups"], Setting("species"))
    read = outline(tally, settings)
    book.name_all_typos()
    return read


def fit(book: Fieldbook, settings: HeightSettings) -> HeightResult:
    read = understand(book, settings)
    if settings.method in paper.METHODS:
        return paper.fit(read, settings)
    contest = default_contest(read, settings)
    return deliver(read, contest, Scoring.of(contest, read, settings), settings)
