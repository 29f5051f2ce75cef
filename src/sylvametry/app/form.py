"""One task's form as it stands: its values and files, as settings and as the command that would repeat it."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..settings.declaration import Declared, Kind, names_of
from ..tables.files import refuse_other_documents
from ..tables.words import split_pairs
from ..text import DataError, Incomplete, Setting, as_flag, listed, say
from .fields import FILE_KINDS, TASKS
from .uploads import Files

Value = str | bool | list[str]  # what was typed, chosen or ticked
ARGUMENTS = ("model", "table")  # which a command takes by their places
DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")  # Three digits after it could be thousands.
EXAMPLE_FOLDER = "demo/simulated"  # where `sylvametry demo` writes the examples


@dataclass(frozen=True)
class Form:
    """It never changes, so a result can tell whether it still belongs to the form that is shown."""

    task: str
    values: Mapping[str, Value] = field(default_factory=dict)  # none of them a default
    files: Mapping[str, Files] = field(default_factory=dict)  # A file setting never comes from typed text.

    @property
    def fields(self) -> dict[str, Declared]:
        return TASKS[self.task].fields

    def with_value(self, name: str, value: Value) -> "Form":
        each = self.fields[name]
        value = value.strip() if isinstance(value, str) else value
        files = dict(self.files)
        if each.kind in FILE_KINDS:
            value = [word for word in each.words if isinstance(value, list) and word in value]
            if value and each.kind is Kind.FILE:  # The tick stands in for the file.
                files.pop(name, None)
        values = {**self.values, name: value}
        if not value or value == each.default:
            del values[name]
        return replace(self, values=values, files=files)

    def with_pair(self, name: str, key: str, value: str) -> "Form":
        """For a setting such as `units`, which holds pairs."""
        pairs = split_pairs(self.values.get(name)) | {key: value}
        return self.with_value(name, ",".join(f"{key}={value}" for key, value in pairs.items() if value))

    def with_upload(self, name: str, new: Files) -> "Form":
        """A field for several files gains them. Any other has its file replaced, unless the new ones are its parts."""
        old = self.files.get(name)
        if old and not old.is_example:
            together = replace(new, typed={**old.typed, **new.typed})
            are_parts = len(together.groups) == 1 and not set(old.groups) & set(new.typed)
            if are_parts or self.fields[name].kind is not Kind.FILE:
                return replace(self, files={**self.files, name: old.joined(new)})
        if self.fields[name].kind is Kind.FILE and len(new.groups) > 1:
            raise DataError(
                say("{setting} takes one file at a time, not {names}.", setting=Setting(name), names=listed(new.groups))
            )
        if name == "table":
            refuse_other_documents(Path(new.paths()[0]))
        return self.with_files(name, new)

    def with_files(self, name: str, files: Files | None) -> "Form":
        """What described the field's earlier files goes with them, as does the rest of an example."""
        form = self
        if old := self.files.get(name):
            is_own = name != "table" or not old.is_example
            gone = {each.name for each in self.fields.values() if each.of == name}
            kept = {key: each for key, each in self.files.items() if key != name and (is_own or not each.is_example)}
            values = {key: value for key, value in self.values.items() if key not in gone}
            kept = {key: each for key, each in kept.items() if key not in gone or each.awaits_table}
            form = Form(self.task, values, kept)
        if files is None:
            return form
        if name == "table":
            form = replace(form, files={key: replace(each, awaits_table=False) for key, each in form.files.items()})
        if self.fields[name].kind is Kind.FILE:
            form = form.with_value(name, [])
        return replace(form, files={**form.files, name: files})

    def lacks(self, other: "Form") -> list[str]:
        """The settings that the `other` has and this has not, an example's aside."""
        if any(files.is_example for files in other.files.values()):
            return []
        return [name for name in {**other.files, **other.values} if name not in {*self.files, *self.values, "table"}]

    def with_settings_of(self, other: "Form") -> "Form":
        names = self.lacks(other)
        values = {name: value for name, value in other.values.items() if name in names}
        files = {name: each for name, each in other.files.items() if name in names}
        return Form(self.task, {**self.values, **values}, {**self.files, **files})

    def without_file(self, name: str, main: str) -> "Form":
        rest = self.files[name].without(main)
        return replace(self, files={**self.files, name: rest}) if rest else self.with_files(name, None)

    def with_layer_name(self, name: str, main: str, layer: str) -> "Form":
        files = self.files[name]
        layers = {**files.layers, main: layer.replace("=", " ").strip()}
        return replace(self, files={**self.files, name: replace(files, layers=layers)})

    def needed(self, name: str) -> Path:
        """The table or the model."""
        if name not in self.files:
            raise Incomplete(say("{setting}: choose a file first.", setting=Setting(name)))
        return Path(self.files[name].paths()[0])

    def settings(self, kind: Any = None, **more: Any) -> Any:
        """The task's own, or those of them that another `kind` has."""
        kind = kind or TASKS[self.task].settings
        given = [name for name in names_of(kind) if name in self.values or name in self.files]
        return kind(**{name: self._setting(self.fields[name]) for name in given}, **more)

    def _setting(self, each: Declared) -> Any:
        value: Any = self.values.get(each.name)
        if each.kind in FILE_KINDS:
            sources = self._sources(each.name)
            return sources[0] if each.kind is Kind.FILE else sources
        if each.kind not in (Kind.NUMBER, Kind.WHOLE):
            return value
        try:
            return int(value) if each.kind is Kind.WHOLE else float(DECIMAL_COMMA.sub(".", value))
        except ValueError as error:
            message = "{setting} must be a number, not {value!r}."
            raise DataError(say(message, setting=Setting(each.name), value=value)) from error

    def _sources(self, name: str, for_command: bool = False) -> list[str]:
        ticked: Any = self.values.get(name, [])
        return [*(self.files[name].paths(for_command) if name in self.files else []), *ticked]

    @property
    def out(self) -> str:
        """Where the command writes: not over one of its own inputs."""
        usual = "predictions.csv" if self.task == "predict" else "out"
        taken = {path.partition("/")[0] for files in self.files.values() for path in files.typed.values()}
        return f"{self.task}-{usual}" if usual in taken else usual

    def command(self, language: str) -> str:
        """It is for the folder that holds the files. The examples' files are those that `demo` writes."""
        words = ["sylvametry", self.task]
        for name, each in self.fields.items():
            if name in ARGUMENTS:
                words += [f"./{path}" if path.startswith("-") else path for path in self._sources(name, True)]
            elif name in self.values or name in self.files:
                words += self._flag_words(each)
        words += ["--out", self.out, *(["--language", language] if language != "en" else [])]
        line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        return f"sylvametry demo && {line}" if any(files.is_example for files in self.files.values()) else line

    def _flag_words(self, each: Declared) -> list[str]:
        flag = as_flag(Setting(each.name))
        value = self.values.get(each.name)
        if each.kind is Kind.FLAG:
            return [flag]
        if each.kind in FILE_KINDS:
            texts = self._sources(each.name, for_command=True)
        elif each.kind is Kind.NUMBER:
            texts = [DECIMAL_COMMA.sub(".", str(value))]
        else:
            texts = [",".join(value) if isinstance(value, list) else str(value)]
        return [word for text in texts for word in ([f"{flag}={text}"] if text.startswith("-") else [flag, text])]
