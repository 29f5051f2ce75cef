"""What a header or a cell's text means, by the vocabulary."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

VOCABULARY: dict[str, Any] = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
MISSING = frozenset(VOCABULARY["missing"])
UNITS: dict[str, dict[str, Any]] = VOCABULARY["units"]

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_BREAK = re.compile(r"[\s_./(\[【,-]+|(?<=[\u4e00-\u9fff])(?=[a-z])")


class Header(NamedTuple):
    stem: str  # the name without its unit, as a `key`
    unit: str | None
    role: str | None
    rank: int  # lower is a surer sign of the role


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


def unit_named(text: str) -> str | None:
    spelled = key(text)
    if spelled in ("ha", "hm2", "ac", "acre") and tidy(text).lstrip("([").startswith("/"):
        spelled = "perha" if spelled[0] == "h" else "perac"
    return _spellings().get(spelled)


@lru_cache(maxsize=4096)
def header(name: str) -> Header:
    """Split a header such as `dbh_cm`, `胸径/cm` or `Height (ft)` into its role and unit."""
    text, roles = tidy(name)[:200], _roles()
    splits = [(key(text[: gap.start()]), unit_named(text[gap.end() :])) for gap in _BREAK.finditer(text)]
    readings = [(key(text), None), *((stem, unit) for stem, unit in splits if stem and unit)]
    # A remark in brackets, as in `DBH (at 1.3 m)`, does not hide the role.
    if remark := re.match(r"([^(\[]+)[(\[].*[)\]]$", text):
        readings.append((key(remark[1]), None))
    for stem, unit in readings:
        if stem in roles:
            # In `stems_ha`, the hectare is what they are counted on.
            counted = roles[stem][0] in ("stems", "expansion") and unit in ("ha", "ac")
            return Header(stem, f"/{unit}" if counted else unit, *roles[stem])
    # `plot_a` is not a time, nor `check_in` a length: a short unit needs a known role or brackets.
    plain = [r for r in readings if r[1] and (r[1] not in ("years", "in", "t") or text[-1] in ")]")]
    return Header(*(plain or readings)[0], None, 0)


def class_code(role: str, text: str) -> int | None:
    """The inventory code of a word such as `西南坡` or `upper`."""
    codes, word = _codes(role), key(text)
    return codes.get(word) or codes.get(re.sub("(坡向|坡位|坡|向|facing|erly|ern)$", "", word))


def mentions(text: str, words: list[str]) -> bool:
    spaced = f" {re.sub(r'[^a-z0-9]+', ' ', text)} "
    return any(f" {word} " in spaced if word.isascii() else word in text for word in words)


@cache
def _roles() -> dict[str, tuple[str, int]]:
    return {key(name): (role, rank) for role, names in VOCABULARY["headers"].items() for rank, name in enumerate(names)}


@cache
def _spellings() -> dict[str, str]:
    # The keys of `/ha` and `ha` are alike, and the plain unit takes them.
    ordered = sorted(UNITS.items(), key=lambda item: not item[0].startswith("/"))
    return {key(spelling): unit for unit, entry in ordered for spelling in [unit, *entry["also"]]}


@cache
def _codes(role: str) -> dict[str, int]:
    return {key(word): int(code) for code, words in VOCABULARY["codes"][role].items() for word in words}
