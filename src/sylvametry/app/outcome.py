"""Run a form, and keep what it gave: its files in either language, and what other tasks can take from them."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

import pandas as pd

from ..fieldbook.vocabulary import header
from ..jobs.common.job import Feed
from ..jobs.common.model import Model
from ..jobs.common.result import Fitted
from ..jobs.common.rows import Rows
from ..jobs.map_model import map_model
from ..jobs.registry import JOBS
from ..jobs.running import run, traced
from ..report import page
from ..report.blocks import Section
from ..report.diagnostics import data_notes
from ..report.workbook import write_workbook
from ..tables.write import write_table
from ..text import DataError, Text, naming_settings, say
from .fields import TASKS
from .form import Form
from .messages import by_label
from .reading import saved_model
from .uploads import Folder

Writer = Callable[[Path, str], object]  # of all the files, to a folder and in a language
FOR_PEOPLE = ("report.html", "results.xlsx")
MAP_FILES = {"map.tif": say("Map"), "totals.gpkg": say("Zones")}
TABLES = {"predict": {"predictions.csv": say("Predictions")}, "map": {"totals.csv": say("Totals")}}


@dataclass(kw_only=True, eq=False)
class Finished:
    form: Form
    root: Path
    write: Writer
    model: Model | None  # None for a task that fits none
    folders: dict[str, Folder] = field(default_factory=dict)  # by language
    number: int = field(default_factory=count().__next__)  # which tells its report's address from an earlier run's
    _writing: threading.Lock = field(default_factory=threading.Lock)

    def folder(self, language: str) -> Folder:
        """The other language's files are written when they are first wanted."""
        with self._writing:
            if language not in self.folders:
                folder = Folder(self.root)
                with naming_settings(by_label(self.form, language)):
                    self.write(folder.path, language)
                self.folders[language] = folder
        return self.folders[language]

    @cached_property
    def names(self) -> list[str]:
        """Of its files."""
        first = next(iter(self.folders.values()))
        return sorted(path.name for path in first.path.iterdir() if not path.name.startswith("."))

    @property
    def downloads(self) -> Mapping[str, Text]:
        """The files that have buttons of their own."""
        task = self.form.task
        tables = JOBS[task].main_tables if task in JOBS else TABLES[task]
        offered = {**tables, **MAP_FILES, "model.json": say("Model")}
        return {name: title for name, title in offered.items() if name in self.names}

    @cached_property
    def feeds(self) -> list[Feed]:
        if self.form.task not in JOBS:
            return []
        feeds = [*JOBS[self.form.task].feeds, Feed("model.json", "predict", "model")]
        try:
            if self.model and self.model.predictor():
                feeds.append(Feed("model.json", "map", "model"))
        except DataError:
            pass  # It cannot be mapped.
        return [each for each in feeds if each.file in self.names and self._has_columns_for(each)]

    def _has_columns_for(self, feed: Feed) -> bool:
        if not feed.needs:
            return True
        names = pd.read_csv(next(iter(self.folders.values())).path / feed.file, nrows=0).columns
        return any(header(name).role in feed.needs for name in names)

    @cached_property
    def export_remarks(self) -> list[Text]:
        """What an export would be, which may be another model than the one delivered. Empty if there can be none."""
        try:
            return traced(self.model)[0].about[1:] if self.model else []
        except DataError:
            return []


def run_form(form: Form, root: Path, language: str) -> Finished:
    if form.task == "map":
        return _map(form, root, language)
    finished = _fit(form, root) if form.task in JOBS else _predict(form, root)
    finished.folder(language)
    return finished


def _fit(form: Form, root: Path) -> Finished:
    result = run(JOBS[form.task], form.needed("table"), form.settings())
    model = result.model if isinstance(result, Fitted) else None
    return Finished(
        form=form, root=root, write=lambda path, language: result.save(path, language=language), model=model
    )


def _map(form: Form, root: Path, language: str) -> Finished:
    first = Folder(root)
    with naming_settings(by_label(form, language)):
        result = map_model(saved_model(form), first.path, form.settings(language=language))

    def write(folder: Path, language: str) -> None:
        for path in first.path.iterdir():
            if path.name not in FOR_PEOPLE:
                os.link(path, folder / path.name)
        result.write_for_people(folder, language)

    return Finished(form=form, root=root, write=write, model=None, folders={language: first})


def _predict(form: Form, root: Path) -> Finished:
    model = saved_model(form)
    settings = form.settings()
    rows = model.apply(model.open(form.needed("table"), settings), settings)
    return Finished(
        form=form, root=root, write=lambda path, language: _write_rows(form, rows, path, language), model=None
    )


def _write_rows(form: Form, rows: Rows, folder: Path, language: str) -> None:
    account = rows.book.account
    heading = page.Heading(
        title=TASKS[form.task].title,
        source=say("{name} · {rows:,} rows", name=form.needed("table").name, rows=len(rows.book)),
        answer=[say("Applied the model to {count:,} rows.", count=len(rows.book)), *account.note_lines()],
        warnings=[],
    )
    notes = data_notes(account)
    sections = [Section(say("Predictions"), [rows.listing(only_used=True)]), notes]
    write_table(rows.for_file(), folder / "predictions.csv", language)
    write_workbook(folder / "results.xlsx", heading, [rows.sheet(), notes], language)
    (folder / "report.html").write_text(page.document(heading, sections, language), encoding="utf-8")
