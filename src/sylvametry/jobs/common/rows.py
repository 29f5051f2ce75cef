"""A table's rows with what a job added to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...tables.table import beside
from ...tables.write import rounded


@dataclass(frozen=True)
class Rows:
    book: Fieldbook
    added: dict[str, np.ndarray | pd.Categorical]

    def frame(self) -> pd.DataFrame:
        """Every input row and column, then the added columns. A DataFrame's index stays its index."""
        return self.for_sheet().drop(columns=self.book.table.of_index, errors="ignore")

    def for_sheet(self) -> pd.DataFrame:
        """The same, with the index's named levels as columns."""
        added = {**self.added, "note": self.book.account.note_column()}
        plain = {name: v.astype(object) if isinstance(v, pd.Categorical) else v for name, v in added.items()}
        return beside(self.book.as_values(), plain)

    def for_file(self) -> pd.DataFrame:
        """As for a sheet, with the input's cells as they were typed."""
        added = {name: rounded(v) if v.dtype == float else v for name, v in self.added.items()}
        return beside(self.book.as_text(), {**added, "note": self.book.account.note_column()})


def with_interval(target: str, value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, Any]:
    return {f"{target}_predicted": value, f"{target}_lower": lower, f"{target}_upper": upper}
