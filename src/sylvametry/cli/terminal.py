"""What the commands print."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..fieldbook.book import Fieldbook
from ..text import say, translate
from ..work import Monitor, watched

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tell(lines: Iterable[str], language: str = "en", indent: str = "") -> None:
    for line in lines:
        print(indent + _CONTROL.sub(" ", translate(line, language)))


def tell_reading(book: Fieldbook, language: str = "en") -> None:
    """Which column was taken for what, and what became of the rows."""
    account = book.account
    tell([say("Read {count:,} rows.", count=len(book))], language)
    taken = [
        f"{translate(each.purpose, language)}: {each.shown}" + (f" [{each.unit}]" if each.unit else "")
        for each in account.choices
    ]
    tell([*taken, *account.remarks, *account.note_lines()], language, "  ")


@contextmanager
def progress(language: str = "en") -> Iterator[None]:
    """Show notices and, on a terminal, a bar for long work."""

    def notice(text: str) -> None:
        print(translate(text, language), file=sys.stderr)

    if not sys.stderr.isatty():
        with watched(Monitor(notice=notice)):
            yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(translate(say("Reading"), language), total=None)

        def advance(label: str, done: int, total: int) -> None:
            bar.reset(task, description=translate(label, language), completed=done, total=total)

        with watched(Monitor(progress=advance, notice=notice)):
            yield
