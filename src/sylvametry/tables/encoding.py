"""Bytes to text."""

import codecs
import re
from itertools import islice

from ..text import DataError, Text, listed, say

# What Excel and Notepad write in Chinese and in western languages.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
# The library's usual limit of 0.2 takes short words among digits and commas for garble, and then finds nothing.
# This one rules out only such text as UTF-16 read byte by byte, which scores 4.
MOST_GARBLE = 3.0
WORDS_SHOWN = 4
WORDS_SEARCHED = 200


def detected(data: bytes) -> str:
    """The likeliest encoding. UTF-8 comes first where it is possible at all, since other text seldom fits it."""
    import charset_normalizer

    matches = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=MOST_GARBLE, preemptive_behaviour=False
    )
    possible = [codecs.lookup(match.encoding).name for match in matches]
    return min(possible, key=lambda name: name != "utf-8", default="utf-8")


def decoded(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding).lstrip("\ufeff").rstrip("\x1a\0")
    except (UnicodeError, LookupError) as error:
        message = "The file is not {encoding} text. If it is a table, name its encoding with {@encoding}."
        raise DataError(say(message, encoding=encoding)) from error
    if "\0" in text:
        raise DataError(
            say("The file holds binary data, not a text table. Check its format and the ending of its name.")
        )
    return text


def encoding_remarks(text: str, encoding: str) -> list[Text]:
    """No detector is sure, so the user is shown the words that a wrong encoding would garble."""
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return []
    words = dict.fromkeys(_word_at(text, found) for found in islice(re.finditer(r"[^\0-\x7f]+", text), WORDS_SEARCHED))
    message = "The text was read as {encoding}, which gives: {words}. If that is garbled, change it with {@encoding}."
    return [say(message, encoding=encoding, words=listed(words or re.findall(r"\w+", text[:80]), WORDS_SHOWN))]


def _word_at(text: str, found: re.Match[str]) -> str:
    before = re.findall(r"[A-Za-z]*$", text[max(found.start() - 20, 0) : found.start()])[0]
    after = re.findall(r"^\w*", text[found.end() : found.end() + 20])[0]
    return before + found[0] + after
