"""The site job. The paper's recipe and its printed networks each have a module with the same two steps."""

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ..common.choose_columns import named_columns
from . import default, paper, published
from .result import SiteResult
from .settings import PUBLISHED, SiteSettings

RECIPES = {"paper": paper} | dict.fromkeys(PUBLISHED, published)


def wanted(settings: SiteSettings) -> list[str]:
    return [*roles("site_targets"), "age", *named_columns(settings)]


def understand(book: Fieldbook, settings: SiteSettings) -> object:
    return RECIPES.get(settings.method, default).understand(book, settings)


def fit(book: Fieldbook, settings: SiteSettings) -> SiteResult:
    return RECIPES.get(settings.method, default).fit(book, settings)
