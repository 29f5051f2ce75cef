"""What one cell of a status column says."""

import re
import unicodedata
from enum import IntEnum
from functools import cache, lru_cache

from ..tables.words import tidy
from .vocabulary import VOCABULARY


class State(IntEnum):
    """Where two columns differ about a tree, the later state holds."""

    UNSTATED = 0
    LIVE = 1
    DOMINANT = 2  # live, and marked as one of the plot's dominant trees
    BROKEN = 3  # live, with a damaged top
    UNSAMPLED = 4
    GONE = 5  # not found, a gap in the row, or tallied by mistake
    FALLEN = 6
    CUT = 7
    DEAD = 8
    DEAD_AND_DOWN = 9


STATES = {
    "unknown": State.UNSTATED,
    "live": State.LIVE,
    "standing": State.LIVE,
    "dominant": State.DOMINANT,
    "broken": State.BROKEN,
    "unsampled": State.UNSAMPLED,
    "gone": State.GONE,
    "fallen": State.FALLEN,
    "cut": State.CUT,
    "dead": State.DEAD,
}
NOT_STANDING = {"gone", "fallen", "cut"}
LONGEST = 80  # characters; anything longer is free text
_CLAUSE = re.compile(r"[,;:(/、。]| - ")


@lru_cache(maxsize=4096)
def meanings(text: str) -> frozenset[str] | None:
    """The kinds of phrase that a text is made of, or None if any part of it is not a known phrase."""
    spaced = _spaced(text)
    if not spaced or len(spaced) > LONGEST or _pattern().sub("", spaced).strip():
        return None
    kinds = frozenset(_phrases()[phrase] for phrase in _pattern().findall(spaced)) - {"filler"}
    return kinds or None


def state_of(text: str, in_status_column: bool) -> State | None:
    """None if the cell is not understood. Under a status header, `dead (beetle)` is known by its first clause."""
    kinds = meanings(text)
    if kinds is None and in_status_column:
        first, *others = [meanings(clause) or frozenset() for clause in _CLAUSE.split(tidy(text))]
        kinds = first.union(*others) if first & {"live", "dead"} else None
    if kinds is None or ("live" in kinds and "dead" in kinds):
        return None
    if "live" in kinds and kinds & NOT_STANDING:  # such as a fallen tree that still grows
        return None
    if "dead" in kinds and kinds & NOT_STANDING:
        return State.DEAD_AND_DOWN
    return max(STATES[kind] for kind in kinds)


def speaks_of(kind: str, text: str) -> bool:
    """Whether free text has a phrase of this kind in it. That alone proves nothing."""
    return any(_phrases()[phrase] == kind for phrase in _pattern().findall(_spaced(text[:500])))


def _spaced(text: str) -> str:
    """Words without accents, with one space between them."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", tidy(text)) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", bare))


@cache
def _phrases() -> dict[str, str]:
    return {_spaced(phrase): kind for kind, phrases in VOCABULARY["status"].items() for phrase in phrases}


@cache
def _pattern() -> re.Pattern[str]:
    """Any phrase, the longest first. Latin ones match whole words; Chinese has no spaces."""
    phrases = sorted(_phrases(), key=len, reverse=True)
    return re.compile("|".join(rf"\b{phrase}\b" if phrase.isascii() else phrase for phrase in phrases))
