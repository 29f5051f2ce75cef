"""A fault or a doubt as the page shows it: beside its field, in the fields' own labels, and with its choices."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..settings.declaration import Declared, Kind
from ..tables.words import split_names, split_pairs
from ..text import DataError, Incomplete, Naming, Setting, Text, UnknownCodes, in_words, say, translate
from .fields import FILE_KINDS, TASKS
from .form import Form, Value

PLACEHOLDERS = ("…", "NAME=FILE")  # Such advice shows how a value is written, and is no value.
TOGETHER = {"x", "y"}  # Advice on both of these is one choice.
LABELS = {name: each for task in reversed(TASKS.values()) for name, each in task.fields.items()}


@dataclass(frozen=True, kw_only=True)
class Choice:
    words: str
    values: Mapping[str, Value]  # that it gives the form


@dataclass(frozen=True, kw_only=True)
class Message:
    error: DataError
    field: str
    choices: list[Choice]

    @property
    def is_waiting(self) -> bool:
        return isinstance(self.error, Incomplete)

    @property
    def codes(self) -> UnknownCodes | None:
        return self.error if isinstance(self.error, UnknownCodes) else None


def by_label(form: Form, language: str) -> Naming:
    """A setting as the page names it."""

    def naming(setting: Setting) -> str:
        each = form.fields.get(setting.name) or LABELS.get(setting.name)
        label = translate(each.label, language) if each else setting.name.replace("_", " ")
        if not _is_value(setting):
            return f"“{label}”"
        if each and setting.value in each.words:  # It is a tick, with a label of its own.
            return f"“{translate(each.words[setting.value or ''], language)}”"
        if setting.name == "units":
            pairs = [say("{name} in {unit}", name=name, unit=unit) for name, unit in split_pairs(setting.value).items()]
            return f"“{translate(in_words(pairs), language)}”"
        words = each.choices if each else {}
        return f"“{label}” = {translate(words.get(setting.value or '', setting.value), language)}"

    return naming


def _is_value(setting: Setting) -> bool:
    return setting.value is not None and not any(mark in setting.value for mark in PLACEHOLDERS)


def message_of(error: DataError, form: Form, columns: list[str], language: str) -> Message:
    choices = [] if isinstance(error, UnknownCodes) else _choices_in(error.text, form, columns, language)
    field = _field_of(error, form, is_question=bool(choices) or isinstance(error, UnknownCodes))
    return Message(error=error, field=field, choices=choices)


def _field_of(error: DataError, form: Form, is_question: bool) -> str:
    """The field that it is a fault of; else the one whose file it names; else its first setting; else the data."""
    text = error.text
    named = list(dict.fromkeys(each.name for each in text.settings if each.name in form.fields))
    if isinstance(subject := text.values.get("setting"), Setting) and subject.name in form.fields:
        return subject.name
    quoted = [value for value in text.values.values() if type(value) is str]
    for name, files in form.files.items():
        if any(file in quoted for file in files.typed) or files.folder.path.name in quoted:
            return name
    if isinstance(error, Incomplete) and named:
        return named[0]
    # A doubt about the table is asked beside it, and not under a setting that may be folded away.
    is_shown = named and (named[0] in form.values or named[0] in TASKS[form.task].main)
    return (
        named[0] if is_shown and not is_question else next(name for name in ("table", "scene") if name in form.fields)
    )


def _choices_in(text: Text, form: Form, columns: list[str], language: str) -> list[Choice]:
    """The values that a message advises. A setting that it only names offers its own few."""
    advised = []
    for setting in text.settings:
        each = form.fields.get(setting.name)
        if each and setting.value is None and each.name != "method" and each.name not in form.values:
            advised += [Setting(each.name, value) for value in each.choices if value != each.default]
            advised += [Setting(each.name, "")] if each.kind is Kind.FLAG else []
        elif each and _is_value(setting):
            advised.append(setting)
    naming = by_label(form, language)
    choices = []
    for setting in dict.fromkeys(advised):
        value = _as_form_value(form, form.fields[setting.name], setting.value or "", columns)
        if value is not None:
            words = naming(setting if setting.value else Setting(setting.name)).replace("“", "").replace("”", "")
            choices.append(Choice(words=words, values={setting.name: value}))
    if len(choices) > 1 and {name for each in choices for name in each.values} == TOGETHER:
        values = {name: value for each in choices for name, value in each.values.items()}
        return [Choice(words=", ".join(each.words for each in choices), values=values)]
    return choices


def _as_form_value(form: Form, each: Declared, text: str, columns: list[str]) -> Value | None:
    """None for advice that the field cannot take as it stands."""
    if each.kind is Kind.FLAG:
        return True
    if each.kind in FILE_KINDS:
        return [text] if text in each.words else None
    if each.kind in (Kind.COLUMN, Kind.COLUMNS):
        names = [text] if text in columns else split_names(text)
        if not set(names) <= {*columns, "none"}:
            return None
        return names if each.kind is Kind.COLUMNS else text
    if "=" in text:  # It adds to the pairs that are there.
        pairs = split_pairs(form.values.get(each.name)) | split_pairs(text)
        return ",".join(f"{name}={value}" for name, value in pairs.items())
    return text
