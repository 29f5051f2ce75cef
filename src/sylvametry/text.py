"""Messages as data: a template, its values, and the settings that it names.

In a template, `{@plot_area}` names a setting and `{@plot_area:400m2}` gives it a value. Each front end spells
these its own way: the command line as a flag, Python as a keyword, and the page as its field's label.
"""

import re
import shlex
import string
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, reduce
from pathlib import Path
from typing import Any

LONGEST_NAME = 60  # characters of a user's own text that a message repeats


@dataclass(frozen=True)
class Setting:
    """A setting by its Python name, with the value that a message advises for it."""

    name: str
    value: str | None = None


Naming = Callable[[Setting], str]


def as_flag(setting: Setting) -> str:
    """`--plot-area 400m2`, quoted so that it can be pasted into any shell."""
    flag = "--" + setting.name.replace("_", "-")
    value = setting.value
    if value is None:
        return flag
    if re.search(r'["$`\\!]', value):
        value = shlex.quote(value)
    elif not re.fullmatch(r"[\w%+=:,./…-]+", value):
        value = f'"{value}"'
    return f"{flag}={value}" if value.startswith("-") else f"{flag} {value}"


def as_keyword(setting: Setting) -> str:
    """`plot_area='400m2'`, as it is passed in Python."""
    if setting.value is None:
        return f"`{setting.name}`"
    is_number = re.fullmatch(r"(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", setting.value)
    return f"{setting.name}={setting.value if is_number else repr(setting.value)}"


class Text(str):
    """An English sentence as Python shows it, with what it was made from."""

    template: str
    values: dict[str, Any]
    settings: list[Setting]


class _Writer(string.Formatter):
    """Fills templates in one language, and keeps the settings that it meets."""

    def __init__(self, language: str, naming: Naming) -> None:
        self.templates = {} if language == "en" else catalogue(language)
        self.naming = naming
        self.settings: list[Setting] = []

    def write(self, template: str, values: Mapping[str, Any]) -> str:
        return self.vformat(self.templates.get(template, template), (), values)

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        name = str(key)
        value = Setting(name[1:]) if name.startswith("@") else kwargs[name]
        return self.write(value.template, value.values) if isinstance(value, Text) else value

    def format_field(self, value: Any, format_spec: str) -> str:
        if not isinstance(value, Setting):
            return format(value, format_spec)
        self.settings.append(replace(value, value=format_spec) if format_spec else value)
        return self.naming(self.settings[-1])


def say(template: str, /, **values: Any) -> Text:
    """Fill an English template. Every template has its translation in `zh.toml`."""
    writer = _Writer("en", as_keyword)
    text = Text(writer.write(template, values))
    text.template = template
    text.values = values
    text.settings = writer.settings
    return text


_naming: ContextVar[Naming] = ContextVar("naming", default=as_flag)


@contextmanager
def naming_settings(naming: Naming) -> Iterator[None]:
    """Have reports and notes spell the settings otherwise than as flags."""
    token = _naming.set(naming)
    try:
        yield
    finally:
        _naming.reset(token)


def translate(text: Any, language: str, naming: Naming | None = None) -> Any:
    """Put a `Text` into `language`. Anything else, such as a user's own words, is left alone."""
    if not isinstance(text, Text):
        return text
    return _Writer(language, naming or _naming.get()).write(text.template, text.values)


@cache
def catalogue(language: str) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))


def listed(items: Any, most: int = 8) -> str:
    """Join the first few items with commas."""
    names = [str(item) for item in items]
    return ", ".join(name[:LONGEST_NAME] for name in names[:most]) + (", …" if len(names) > most else "")


def in_words(items: Iterable[str], most: int = 8) -> str:
    """The same for items that may be messages, which can then still be translated."""
    names = list(items)
    shown = [*names[:most], "…"] if len(names) > most else names
    return reduce(lambda first, second: say("{first}, {second}", first=first, second=second), shown or [""])


def sentences(*parts: Text) -> Text:
    """Several sentences as one message."""
    return reduce(lambda first, second: say("{first} {second}", first=first, second=second), parts)


class DataError(ValueError):
    """Input that cannot be used. The message gives the fault, the evidence and the remedy."""

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


class Incomplete(DataError):
    """Something has yet to be given. While a form is being filled in, that is no fault."""


class UnknownCodes(DataError):
    """Values of a status column that may each mean live or dead. `dead` and `live` are those settled so far."""

    def __init__(self, text: Text, counts: Mapping[str, int], dead: Sequence[str], live: Sequence[str]) -> None:
        super().__init__(text)
        self.counts = counts
        self.dead = dead
        self.live = live


def one_of(value: str, choices: Iterable[str], setting: str) -> str:
    if value not in (names := list(choices)):
        message = "{setting} cannot be {value!r}; choose from {choices}."
        raise DataError(say(message, setting=Setting(setting), value=value, choices=listed(names, 40)))
    return value


def missing_extra(name: str) -> DataError:
    message = (
        'This needs the {name} extra. In the folder of sylvametry\'s source, install it with: pip install ".[{name}]"'
    )
    return DataError(say(message, name=name))
