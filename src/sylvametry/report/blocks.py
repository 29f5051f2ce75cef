"""The parts that a report is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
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

Style = Callable[[float], str]  # for every number of a table, in place of a style for each column
# What a page has room for. The files have the rest.
MOST_ROWS = 40
MOST_COLUMNS = 24
GROUPED_FROM = 10_000  # Smaller whole numbers have no thousands separator, as they may be years.
# A column of coefficients, or of other values whose sizes differ widely, gets significant digits and not decimals.
COEFFICIENTS = ("coefficient", "standard_error", "a", "b", "c")
SIGNIFICANT = ".4g"
SIGNIFICANT_BELOW = 1e4  # From here on, that style would give an exponent.
WIDE_RATIO = 1e4  # of the largest value to a small one, which is the one at this quantile:
SMALL_QUANTILE = 0.2
TINY = 0.2  # A column whose values are all smaller gets a fourth decimal.
EQUATION_DIGITS = 8  # significant, in each weight of a printed network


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

    def of(self, target: str) -> "Section":
        """The same, where a report has one for each target: its title and its figures' names say which."""
        blocks = [
            replace(block, charts={f"{name}_{target}": chart for name, chart in block.charts.items()})
            if isinstance(block, Figures)
            else block
            for block in self.blocks
        ]
        return Section(say("{name}: {text}", name=target, text=self.title), blocks)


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
        self,
        frame: pd.DataFrame,
        mark: str | None = None,
        most: int = MOST_ROWS,
        headings: bool = True,
        style: Style | None = None,
        caption: str | None = None,
    ) -> None:
        self.caption = caption
        shown = frame.head(most)
        self.marked = list(shown[mark]) if mark else [False] * len(shown)
        if mark:
            shown = shown.drop(columns=mark)
        columns = [column for _, column in shown.iloc[:, :MOST_COLUMNS].items()]
        self.headings = [HEADINGS.get(column.name, column.name) if headings else column.name for column in columns]
        self.numeric = [_is_numeric(column) for column in columns]
        self.rows = list(zip(*(_cells(column, style) for column in columns), strict=True))
        self.more: Text | None = None
        if len(frame) > most:
            self.more = say("The first {shown} of {count:,} rows.", shown=most, count=len(frame))


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _cells(column: pd.Series, own_style: Style | None) -> list[Any]:
    if not _is_numeric(column):
        return [_word(cell) for cell in column.tolist()]
    values = column.to_numpy(float, na_value=np.nan)
    if own_style:
        return [own_style(value) for value in values]
    style = _number_style(np.abs(values[np.isfinite(values)]), column.name in COEFFICIENTS)
    return [f"{value:z{style}}" if np.isfinite(value) else "" for value in values]  # z: no negative zero


def _word(cell: Any) -> Any:
    if isinstance(cell, bool):
        return say("yes") if cell else say("no")
    return "" if pd.isna(cell) else cell


def _number_style(sizes: np.ndarray, are_coefficients: bool) -> str:
    """One format for a whole column, from the absolute values in it."""
    largest = sizes.max(initial=0)
    if not (sizes % 1).any():
        return ",.0f" if largest >= GROUPED_FROM else ".0f"
    differ_widely = largest > WIDE_RATIO * np.quantile(sizes[sizes > 0], SMALL_QUANTILE)
    if largest < SIGNIFICANT_BELOW and (are_coefficients or differ_widely):
        return SIGNIFICANT
    return f",.{_decimals(largest)}f"


def _decimals(largest: float) -> int:
    """Enough to give the largest value three digits, or four if it starts with a 1."""
    wanted = 2 - np.floor(np.log10(largest / 2))
    return int(np.clip(wanted, 0, 4 if largest < TINY else 3))


def labelled(name: str, unit: str | None) -> str:
    return say("{name} ({unit})", name=name, unit=unit) if unit else name


def network_equation(network: Network, inputs: list[str], output: str) -> Code:
    """A network in the data's own units, with its scaling multiplied in."""
    program = Program()
    program.output(output, trace_network(program, network, [program.number(name, "", 0) for name in inputs]))
    return Code(plain_text(program, digits=EQUATION_DIGITS))
