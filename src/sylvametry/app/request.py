"""A filled-in form as a job call, and as the command that would repeat it."""

import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..fieldbook.book import Fieldbook, open_fieldbook
from ..jobs.common.model import Model
from ..jobs.common.result import Fitted
from ..jobs.common.settings import Predict
from ..jobs.loading import load
from ..jobs.map_model import map_model
from ..jobs.registry import JOBS
from ..jobs.running import open_for, predict_file, run
from ..settings.declaration import Declared, Kind, names_of
from ..settings.imagery import Map
from ..settings.tables import Reading
from ..text import DataError, Setting, as_flag, say, translate
from ..work import Monitor, watched
from .fields import FILE_KINDS, TASKS

SIDECARS = (".shx", ".prj", ".cpg", ".xml", ".tfw", ".ovr", ".qix", ".sbn", ".sbx")


def main_files(files: list[Path]) -> list[Path]:
    """What to name on a command line, of the files uploaded together: a scene's folder, a shapefile's .shp."""
    if any(path.name.upper().endswith("_MTL.TXT") for path in files):
        return [files[0].parent]
    shapes = [path for path in files if path.suffix.lower() == ".shp"]
    return shapes or [path for path in files if path.suffix.lower() not in SIDECARS] or files


def parsed(each: Declared, value: Any) -> Any:
    """A field's value as its setting, or None for the default."""
    value = value.strip() if isinstance(value, str) else value
    if not value or value == each.default:
        return None
    if each.kind in (Kind.NUMBER, Kind.WHOLE):
        try:
            return int(value) if each.kind is Kind.WHOLE else float(value)
        except ValueError as error:
            message = "{setting} must be a number, not {value!r}."
            raise DataError(say(message, setting=Setting(each.name), value=value)) from error
    return list(value) if isinstance(value, tuple) else value


def _typed(value: Any) -> str:
    """A value as it is typed in a command."""
    if isinstance(value, Path):
        return value.name
    return f"{value:g}" if isinstance(value, float) and value.is_integer() else str(value)


def _flag_words(each: Declared, value: Any) -> list[str]:
    flag = as_flag(Setting(each.name))
    if each.kind is Kind.FLAG:
        return [flag]
    values = (
        value if each.kind in (Kind.FILES, Kind.SOURCES) else [",".join(value) if each.kind is Kind.COLUMNS else value]
    )
    words = []
    for text in map(_typed, values):
        words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return words


@dataclass
class Finished:
    folder: Path
    model: Model | None  # None for a job that fits none
    answer: list[str]


@dataclass
class Understanding:
    book: Fieldbook | None = None
    error: DataError | None = None


@dataclass
class Request:
    task: str
    table: Path | None
    language: str
    settings: dict[str, Any] = field(default_factory=dict)

    def command(self) -> str:
        files = [self.settings.get("model"), self.table if self.task != "map" else None]
        words = ["sylvametry", self.task, *(_typed(path) for path in files if path)]
        for each in TASKS[self.task].fields:
            if each.name in self.settings and each.name != "model":
                words += _flag_words(each, self.settings[each.name])
        words += ["--out", "predictions.csv" if self.task == "predict" else "out"]
        if self.language == "zh" and self.task != "predict":
            words += ["--language", "zh"]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _given(self, kind: Any, **more: Any) -> Any:
        return kind(**{name: self.settings[name] for name in names_of(kind) if name in self.settings}, **more)

    def _needed(self, name: str) -> Path:
        path = self.table if name == "table" else self.settings.get(name)
        if path is None:
            raise DataError(
                say("Choose a table first.") if name == "table" else say("{@model}: choose a saved model first.")
            )
        return path

    def model(self) -> Model:
        path = self._needed("model")
        try:
            return load(path)
        except DataError as error:
            raise DataError(say("{setting}: {reason}", setting=Setting("model"), reason=error.text)) from None

    def understand(self) -> Understanding:
        """Read the table as the job would, and fit nothing. A doubt leaves what was understood up to it."""
        found = Understanding()
        if self.table is None or self.task == "map":
            return found
        try:
            if job := JOBS.get(self.task):
                settings = self._given(job.settings)
                found.book = open_for(job, self.table, settings)
                job.steps.understand(found.book, settings)
            elif "model" in self.settings:
                model = self.model()
                given = self._given(Predict)
                found.book = model.open(self.table, given)
                model.apply(found.book, given)
        except DataError as error:
            found.error = error
        if found.book is None:  # The columns can still be shown and chosen from.
            plain = Reading(**{name: self.settings.get(name) for name in ("sheet", "encoding", "decimal")})
            with suppress(DataError):
                found.book = open_fieldbook(self.table, plain)
        return found

    def run(self, folder: Path, monitor: Monitor) -> Finished:
        with watched(monitor):
            if job := JOBS.get(self.task):
                result = run(job, self._needed("table"), self._given(job.settings))
                result.save(folder, language=self.language)
                return Finished(folder, result.model if isinstance(result, Fitted) else None, [])
            model = self.model()
            if self.task == "map":
                map_model(model, folder, self._given(Map, language=self.language))
                return Finished(folder, model, [])
            rows = predict_file(
                self._needed("model"), self._needed("table"), folder / "predictions.csv", self._given(Predict)
            )
            notes = rows.book.account.note_lines()
            return Finished(folder, model, [say("Applied the model to {count:,} rows.", count=len(rows.book)), *notes])

    def label(self, setting: Setting) -> str:
        """A setting as the page shows it: by its field's label."""
        labels = {each.name: translate(each.label, self.language) for each in TASKS[self.task].fields}
        if setting.name not in labels:
            return as_flag(setting)
        return f"“{labels[setting.name]}”" + ("" if setting.value is None else f" = {setting.value}")

    def field_of(self, error: DataError) -> str:
        """The field that a message is about: the one whose setting or file it names, or else the table."""
        own = {each.name: each for each in TASKS[self.task].fields}
        named = [setting.name for setting in error.text.settings if setting.name in own]
        values = [value for value in error.text.values.values() if isinstance(value, str)]
        for name in [name for name, each in own.items() if each.kind in FILE_KINDS]:
            paths = self.settings.get(name) or []
            if any(
                path.name in values or str(path) in values for path in (paths if isinstance(paths, list) else [paths])
            ):
                named.append(name)
        return f"{self.task}_{named[0]}" if named else "map_scene" if self.task == "map" else "table"
