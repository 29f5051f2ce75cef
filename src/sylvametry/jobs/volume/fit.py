"""The volume job: a model from a table, or from plots and rasters to a map and its totals."""

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...settings.declaration import refuse_unless
from ...text import DataError, Setting, say
from ..common.choose_columns import named_columns
from . import paper
from .deliver import deliver
from .plots import Plots, read_plots
from .result import VolumeResult
from .settings import PAPER_MODELS, VolumeSettings


def wanted(settings: VolumeSettings) -> list[str]:
    return [*roles("amounts"), *named_columns(settings)]


def understand(book: Fieldbook, settings: VolumeSettings) -> Plots:
    if settings.method == "paper" and len(book.named(settings.target, "target")) > 1:
        raise DataError(say("The paper's comparison of starts takes one {@target} at a time."))
    if settings.method in PAPER_MODELS:
        return read_plots(book, settings, paper.FOLDS)
    refuse_unless(False, settings, ["generations", "fitness"], Setting("method", "paper"))
    return read_plots(book, settings)


def fit(book: Fieldbook, settings: VolumeSettings) -> VolumeResult:
    plots = understand(book, settings)
    if settings.method in PAPER_MODELS:
        return paper.fit(plots, settings)
    return deliver(plots, settings)
