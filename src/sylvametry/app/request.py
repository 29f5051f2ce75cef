"""A filled-in form as a job call, and as the command that would repeat it."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from .. import api, options
from ..jobs.model import Model, load
from ..tables.table import Table, read_table
from ..text import DataError, say
from ..work import Cancelled, Monitor, watched
from .fields import TASKS, Field

SIDECARS = (".shx", ".prj", ".cpg", ".xml", ".tfw", ".ovr", ".qix", ".sbn", ".sbx")


def main_files(files: list[Path]) -> list[Path]:
    """What to name on a command line, of the files uploaded together: a scene's folder, a shapefile's .shp."""
    if any(path.name.upper().endswith("_MTL.TXT") for path in files):
        return [files[0].parent]
    shapes = [path for path in files if path.suffix.lower() == ".shp"]
    return shapes or [path for path in files if path.suffix.lower() not in SIDECARS] or files


def parsed(each: Field, value: Any) -> Any:
    """A field's value as its setting, or None for the default."""
    value = value.strip() if isinstance(value, str) else list(value) if isinstance(value, tuple) else value
    if not value or (each.choices and value == next(iter(each.choices))):
        return None
    if each.kind in ("number", "whole"):
        try:
            return int(value) if each.kind == "whole" else float(value)
        except ValueError as error:
            raise DataError(say("{flag} must be a number, not {value!r}.", flag=each.flag, value=value)) from error
    return value


@dataclass
class Finished:
    folder: Path
    model: Model
    answer: list[str]


@dataclass
class Understanding:
    table: Table | None = None
    error: DataError | None = None


@dataclass
class Request:
    task: str
    table: Path | None
    language: str
    settings: dict[str, Any] = field(default_factory=dict)

    def command(self) -> str:
        def shown(value: Any) -> str:
            return (
                value.name
                if isinstance(value, Path)
                else f"{value:g}"
                if isinstance(value, float) and value.is_integer()
                else str(value)
            )

        words = [
            "sylvametry",
            self.task,
            *(shown(path) for path in (self.settings.get("model"), self.table if self.task != "map" else None) if path),
        ]
        for each in TASKS[self.task].fields:
            value = self.settings.get(each.name)
            if value is not None and each.name != "model":
                values = value if each.kind == "files" else [",".join(value) if each.kind == "columns" else value]
                for one in map(shown, values):
                    words += (
                        [each.flag]
                        if value is True
                        else [f"{each.flag}={one}"]
                        if one.startswith("-")
                        else [each.flag, one]
                    )
        words += (
            ["--out", "predictions.csv"]
            if self.task == "predict"
            else ["--out", "out", *["--language", "zh"] * (self.language == "zh")]
        )
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _options(self, kind: Any) -> Any:
        return kind(**{each.name: self.settings[each.name] for each in fields(kind) if each.name in self.settings})

    def _needed(self, name: str) -> Path:
        path = self.table if name == "table" else self.settings.get(name)
        if path is None:
            raise DataError(
                say("Choose a table first.") if name == "table" else say("--model: choose a saved model first.")
            )
        return path

    def model(self) -> Model:
        try:
            return load(self._needed("model"))
        except DataError as error:
            raise (
                error
                if "--model" in error.text
                else DataError(say("{flag}: {reason}", flag="--model", reason=error.text))
            ) from None

    def understand(self) -> Understanding:
        """Read the table as the job would, and stop before any fitting."""
        found = Understanding()

        def keep(table: Table) -> None:
            found.table = found.table or table

        def stop(table: Table) -> None:
            raise Cancelled

        try:
            with suppress(Cancelled), watched(Monitor(opened=keep, understood=stop)):
                if self.table and self.task in options.JOBS:
                    api.run(self.task, self.table, self._options(options.JOBS[self.task]))
                elif self.table and self.task == "predict" and "model" in self.settings:
                    model = self.model()
                    model.apply(model.read(self.table, self._options(options.Reading)))
        except DataError as error:
            found.error = error
        if found.table is None and self.table and self.task != "map":
            with suppress(DataError):
                found.table = read_table(
                    self.table,
                    options.Reading(**{name: self.settings.get(name) for name in ("sheet", "encoding", "decimal")}),
                )
        return found

    def run(self, folder: Path, monitor: Monitor) -> Finished:
        with watched(monitor):
            if self.task in options.JOBS:
                result = api.run(self.task, self._needed("table"), self._options(options.JOBS[self.task]))
                result.save(folder, language=self.language)
                return Finished(folder, result.model, [])
            model = self.model()
            if self.task == "map":
                api.run_map(model, folder, self._options(options.Map), self.language)
                return Finished(folder, model, [])
            rows = api.predict_file(
                self._needed("model"),
                self._needed("table"),
                folder / "predictions.csv",
                self._options(options.Reading),
            )
            notes = rows.note_lines()
            return Finished(folder, model, [say("Applied the model to {count:,} rows.", count=len(rows.table)), *notes])

    def field_of(self, error: DataError) -> str:
        """The field that a message is about: the one whose flag or file it names, or else the table."""
        own = TASKS[self.task].fields
        flagged = [each.name for flag in re.findall(r"--[a-z-]+", error.text) for each in own if each.flag == flag]
        given = {each.name: self.settings.get(each.name) or [] for each in own if each.kind in ("file", "files")}
        named = [
            name
            for name, paths in given.items()
            for path in (paths if isinstance(paths, list) else [paths])
            if path.name in error.text
        ]
        return next(
            (f"{self.task}_{name}" for name in [*flagged, *named]),
            "map_scene" if self.task == "map" else "table",
        )
