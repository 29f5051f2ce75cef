"""A table's rows with what a job added to them, and the reasons that go with each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..tables.table import Table, displaced
from ..tables.write import rounded
from ..text import Text, listed, say


class Notes:
    """Remarks on rows. Each is kept once, with a mask of the rows it is about."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.masks: dict[Text, np.ndarray] = {}

    def add(self, rows: np.ndarray, text: Text) -> None:
        if rows.any():
            self.masks[text] = self.masks.get(text, False) | rows

    def column(self) -> pd.Categorical:
        codes, texts = np.zeros(self.count, np.int64), [""]
        for text, rows in self.masks.items():
            before, after = np.unique(codes[rows], return_inverse=True)
            codes[rows] = len(texts) + after
            texts += [f"{texts[code]}; {text}" if code else str(text) for code in before]
        return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))


@dataclass
class Rows:
    table: Table
    added: dict[str, np.ndarray | pd.Categorical]
    notes: Notes

    def note_counts(self) -> list[tuple[Text, int, str]]:
        """Each note, how many rows bear it, and the first of them as a spreadsheet numbers them."""
        return [
            (text, int(rows.sum()), listed(self.table.lines[rows][:7], 6)) for text, rows in self.notes.masks.items()
        ]

    def note_lines(self) -> list[Text]:
        """The same, one sentence to a note."""
        message = "{note}: {count:,} (row {rows})"
        return [say(message, note=note, count=count, rows=first) for note, count, first in self.note_counts()]

    def frame(self) -> pd.DataFrame:
        """Every input row and column, then the added columns."""
        added = {**self.added, "note": self.notes.column()}
        plain = {name: v.astype(object) if isinstance(v, pd.Categorical) else v for name, v in added.items()}
        return beside(self.table.as_values(), plain)

    def for_file(self) -> pd.DataFrame:
        """The same, with the input's cells as they were typed."""
        added = {name: rounded(v) if v.dtype == float else v for name, v in self.added.items()}
        return beside(self.table.as_text(), {**added, "note": self.notes.column()})


def beside(given: pd.DataFrame, added: dict) -> pd.DataFrame:
    """Append columns. An input column with the name of an added one is kept as `<name>_input`."""
    renamed = displaced(list(given.columns), list(added))
    return pd.concat([given.rename(columns=renamed), pd.DataFrame(added, index=given.index)], axis=1)


def with_interval(target: str, value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict:
    return {f"{target}_predicted": value, f"{target}_lower": lower, f"{target}_upper": upper}
