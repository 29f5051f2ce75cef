"""Messages that remember their template, so that they can be shown in another language."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any


class Text(str):
    """An English sentence, with the template and values it was made from."""

    template: str
    values: dict[str, Any]


def say(template: str, /, **values: Any) -> Text:
    """Fill an English template. Every template has its translation in `zh.toml`."""
    text = Text(template.format(**values))
    text.template, text.values = template, values
    return text


def translate(text: Any, language: str) -> Any:
    """Put a `Text` into `language`. Anything else, such as a user's own words, is left alone."""
    if language == "en" or not isinstance(text, Text):
        return text
    values = {name: translate(value, language) for name, value in text.values.items()}
    return catalogue(language).get(text.template, text.template).format(**values)


@cache
def catalogue(language: str) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))


def listed(items: Any, most: int = 8) -> str:
    """Join the first few items with commas."""
    names = [str(item) for item in items]
    return ", ".join(name[:60] for name in names[:most]) + (", …" if len(names) > most else "")


class DataError(ValueError):
    """Input that cannot be used. The message gives the fault, the evidence and the remedy."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self.text),)


def one_of(value: str, choices: Iterable[str], flag: str) -> str:
    if value not in (names := list(choices)):
        raise DataError(
            say(
                "{flag} cannot be {value!r}; choose from {choices}.",
                flag=flag,
                value=value,
                choices=listed(names, 40),
            )
        )
    return value


def missing_extra(name: str) -> DataError:
    message = (
        'This needs the {name} extra. In the folder of sylvametry\'s source, install it with: pip install ".[{name}]"'
    )
    return DataError(say(message, name=name))
