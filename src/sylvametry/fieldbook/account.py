"""What the user is told about a table: what was understood, and what was left out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..text import Text, listed, say

ROWS_NAMED = 6


@dataclass(frozen=True)
class Choice:
    """Which columns were taken for what."""

    purpose: Text
    columns: tuple[str, ...]
    unit: str | None

    @property
    def shown(self) -> str:
        return " + ".join(self.columns)


@dataclass(frozen=True)
class NoteCount:
    note: Text
    count: int
    first_rows: str  # as a spreadsheet numbers them


@dataclass
class Account:
    lines: np.ndarray  # each row's number in a spreadsheet
    remarks: list[Text] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    notes: dict[Text, np.ndarray] = field(default_factory=dict)  # each with a mask of the rows it is about

    def chose(self, purpose: Text, columns: str | list[str] | None, unit: str | None = None) -> None:
        names = (columns,) if isinstance(columns, str) else tuple(columns or ())
        if names and (choice := Choice(purpose, names, unit)) not in self.choices:
            self.choices.append(choice)

    def remark(self, text: Text) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def note(self, rows: np.ndarray, text: Text) -> None:
        if rows.any():
            self.notes[text] = self.notes.get(text, False) | rows

    def row_numbers(self, rows: np.ndarray) -> str:
        return listed(self.lines[rows][: ROWS_NAMED + 1], ROWS_NAMED)

    def note_counts(self) -> list[NoteCount]:
        return [NoteCount(text, int(rows.sum()), self.row_numbers(rows)) for text, rows in self.notes.items()]

    def note_lines(self) -> list[Text]:
        message = "{note}: {count:,} (row {rows})"
        return [say(message, note=each.note, count=each.count, rows=each.first_rows) for each in self.note_counts()]

    def note_column(self) -> pd.Categorical:
        return note_column(self.notes, len(self.lines))


def both_notes(first: str, second: str) -> str:
    """Still a message, so that it can be translated. Either may be empty."""
    return say("{first}; {second}", first=first, second=second) if first and second else first or second


def note_column(notes: dict[Text, np.ndarray], count: int) -> pd.Categorical:
    """Each row's notes, joined."""
    codes = np.zeros(count, np.int64)
    texts: list[str] = [""]
    for text, rows in notes.items():
        before, after = np.unique(codes[rows], return_inverse=True)
        codes[rows] = len(texts) + after
        texts += [both_notes(texts[code], text) for code in before]
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))
