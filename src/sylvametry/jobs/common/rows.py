"""A table's rows with what a job added to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...report.blocks import Section
from ...report.listing import Listing, with_their_limits
from ...report.workbook import MOST_CELLS
from ...tables.table import beside
from ...text import Text, say

SOURCE_COLUMNS = ("height_source", "index_source")
SOURCES = {"measured": say("measured"), "predicted": say("predicted")}


@dataclass(frozen=True)
class Rows:
    book: Fieldbook
    added: dict[str, np.ndarray | pd.Categorical]

    def frame(self) -> pd.DataFrame:
        """Every input row and column, then the added columns. A DataFrame's index stays its index."""
        rows = self.for_sheet().drop(columns=self.book.table.of_index, errors="ignore")
        return rows.assign(note=np.asarray(rows.note.cat.rename_categories(str.__str__), object))

    def for_sheet(self) -> pd.DataFrame:
        """The same, with the index's named levels as columns."""
        plain = {name: v.astype(object) if isinstance(v, pd.Categorical) else v for name, v in self.added.items()}
        return beside(self.book.as_values(), {**plain, "note": self.book.account.note_column()})

    def for_file(self) -> pd.DataFrame:
        """As for a sheet, with the input's cells as they were typed."""
        return beside(self.book.as_text(), {**self.added, "note": self.book.account.note_column()})

    def sheet(self, title: Text | None = None) -> Section:
        is_long = len(self.book) * (len(self.book.columns) + len(self.added)) > MOST_CELLS
        rows = say("Its {count:,} rows are in the CSV file.", count=len(self.book)) if is_long else self.listing()
        return Section(title or say("Your rows, with predictions"), [rows])

    def listing(self, only_used: bool = False) -> Listing:
        """For people: the user's own columns as they are, and the added ones rounded and headed in words.

        With `only_used`, the added ones follow the user's first, and those that the job did not read are left out.
        """
        rows = self.for_sheet()
        own = list(rows.columns[: -len(self.added) - 1])
        added = list(rows.columns[len(own) :])
        for name in set(SOURCE_COLUMNS) & set(added):
            rows[name] = pd.Series([SOURCES.get(cell, cell) for cell in rows[name]], rows.index, object)
        if only_used:
            used = {name for choice in self.book.account.choices for name in choice.columns}
            first, *others = own
            *results, note = added
            rows = rows[[first, *results, *(name for name in others if name in used), note]]
        return Listing(rows, labels=own, as_typed=own, alike=with_their_limits(added))


def with_interval(target: str, value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, Any]:
    return {f"{target}_predicted": value, f"{target}_lower": lower, f"{target}_upper": upper}
