"""Show a result: as a report with the answer first, as a card in a notebook, or as figures."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from ..text import Naming, Text, as_keyword, one_of, say, translate
from .blocks import Figures, Section
from .charts import STYLE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_drawing = threading.Lock()  # matplotlib's settings belong to the whole process


@dataclass(frozen=True, kw_only=True)
class Heading:
    title: Text
    source: Text
    answer: list[Text]
    warnings: list[Text]


def document(heading: Heading, sections: list[Section], language: str) -> str:
    one_of(language, ("en", "zh"), "language")
    footer = say("Made with sylvametry {version}.", version=__version__)
    with _styled():
        return _render("report.html", language, None, heading=heading, sections=sections, footer=footer)


def card(heading: Heading, notes: list[Text], tables: list[str]) -> str:
    """A fragment of HTML for a notebook, where settings are keywords."""
    return _render("card.html", "en", as_keyword, heading=heading, notes=notes, tables=tables)


def figures(sections: list[Section]) -> dict[str, "Figure"]:
    blocks = [block for section in sections for block in section.blocks if isinstance(block, Figures)]
    with _styled():
        return {name: chart.titled_figure() for block in blocks for name, chart in block.charts.items()}


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib

    with _drawing, matplotlib.rc_context(STYLE):
        yield


def _render(name: str, language: str, naming: Naming | None, **values: Any) -> str:
    import jinja2

    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters["t"] = lambda text: translate(text, language, naming)
    template = pages.from_string(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return template.render(language=language, translate=pages.filters["t"], **values)
