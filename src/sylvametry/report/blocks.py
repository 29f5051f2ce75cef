"""The parts that a report is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..export.equation import plain_text
from ..export.forms import trace_network
from ..export.program import Program
from ..learners.forms import Network
from ..text import Text, say
from .charts import Chart
from .headings import HEADINGS

MOST_ROWS = 40


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A result in sentences."""

    answer: list[Text]
    validation: list[Text] = field(default_factory=list)  # how the answer's errors were measured
    warnings: list[Text] = field(default_factory=list)


@dataclass
class Section:
    title: Text
    blocks: list[Any]  # sentences, and the classes below


@dataclass
class Figures:
    kind: ClassVar[str] = "figures"
    charts: Mapping[str, Chart]  # by their names in `Result.figures`
    wide: bool = False


@dataclass
class Code:
    kind: ClassVar[str] = "code"
    text: str


class Listing:
    """A table, cut to its first rows. The boolean column `mark` picks rows to stand out."""

    kind = "table"

    def __init__(
        self, frame: pd.DataFrame, mark: str | None = None, most: int = MOST_ROWS, headings: bool = True
    ) -> None:
        shown = frame.head(most)
        self.marked = list(shown[mark]) if mark else [False] * len(shown)
        shown = shown.drop(columns=[mark] if mark else []).iloc[:, :24]
        self.headings = [HEADINGS.get(name, name) if headings else name for name in shown.columns]
        self.numeric = [dtype.kind in "iuf" for dtype in shown.dtypes]
        self.rows = list(zip(*(_cells(shown.iloc[:, i]) for i in range(shown.shape[1])), strict=True))
        self.more = (
            say("The first {shown} of {count:,} rows.", shown=most, count=len(frame)) if len(frame) > most else None
        )


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype.kind not in "iuf":
        words = {True: say("yes"), False: say("no")}
        return [words[cell] if isinstance(cell, bool) else "" if pd.isna(cell) else cell for cell in column.tolist()]
    values = column.to_numpy(float, na_value=np.nan)
    known = np.abs(values[np.isfinite(values)])
    if not (known % 1).any():
        style = ",.0f" if known.max(initial=0) > 9999 else ".0f"
    elif known.max() < 1e4 and (
        column.name in ("coefficient", "standard_error", "a", "b", "c")
        or known.max() > 1e4 * np.quantile(known[known > 0], 0.2)
    ):
        style = ".4g"
    else:  # One number of decimals down the column, enough for three or four digits.
        style = f",.{int(np.clip(2 - np.floor(np.log10(known.max() / 2)), 0, 4 if known.max() < 0.02 else 3))}f"
    return [format(value, "z" + style) if np.isfinite(value) else "" for value in values]


def labelled(name: str, unit: str | None) -> str:
    return say("{name} ({unit})", name=name, unit=unit) if unit else name


def network_equation(network: Network, inputs: list[str], output: str) -> Code:
    """A network in the data's own units, with its scaling multiplied in."""
    program = Program()
    program.output(output, trace_network(program, network, [program.number(name, "", 0) for name in inputs]))
    return Code(plain_text(program, digits=8))
