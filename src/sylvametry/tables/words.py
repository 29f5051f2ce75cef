"""The forms in which people's words are compared."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

WORDS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
MISSING = frozenset(WORDS["missing"])

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))


def tidy(text: str) -> str:
    """Ordinary characters for full-width ones, single spaces, and lower case."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.casefold().split())


def key(text: str) -> str:
    """Letters and digits alone, without accents, for comparing names."""
    return "".join(c for c in unicodedata.normalize("NFKD", tidy(text)) if c.isalnum() or c in "%°")


def label(text: str) -> str | None:
    """The form in which class values and identifiers are compared. `108.0` is `108`; `001` is not `1`."""
    text = tidy(text)
    if text in MISSING:
        return None
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", text) if text[-1] == "0" else text


def as_list(given: Any) -> list[str]:
    """A setting that may be repeated, as a list of texts."""
    if given is None:
        return []
    return [str(each) for each in (given if isinstance(given, list | tuple) else [given])]


def split_names(names: Any) -> list[str]:
    """The names in a list, or in one string with commas between them."""
    parts = names.replace("，", ",").split(",") if isinstance(names, str) else as_list(names)
    return [part.strip() for part in parts if part.strip()]


def split_pairs(pairs: Any) -> dict[str, Any]:
    """A mapping as it is, or one from texts such as `age=50,soil=clay`."""
    if isinstance(pairs, Mapping):
        return dict(pairs)
    parts = (pair.partition("=") for pair in split_names(pairs))
    return {name.strip(): value.strip() for name, _, value in parts}
