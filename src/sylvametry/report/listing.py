"""A table as people read it: headings in words, figures rounded alike, and no wider than a page."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..settings.methods import method_name
from ..text import Text, say
from .charts import width_in_letters
from .headings import HEADINGS
from .names import titled

Style = Callable[[float], str]  # for every number of a table, in place of a style for each column
# What a page has room for. The files have the rest.
MOST_ROWS = 40
MOST_COLUMNS = 60
PAGE_LETTERS = 112  # across an A4 sheet, and across the report on the page of a laptop
CELL_PADDING = 3  # letters
WRAPPED_FROM = 24  # A longer text is broken over lines.
GROUPED_FROM = 10_000  # Smaller whole numbers have no thousands separator, as they may be years.
# A column of coefficients, or of other values whose sizes differ widely, gets significant digits and not decimals.
COEFFICIENTS = ("coefficient", "standard_error", "a", "b", "c")
SIGNIFICANT = ".4g"
SIGNIFICANT_BELOW = 1e4  # From here on, that style would give an exponent.
WIDE_RATIO = 1e4  # of the largest value to a small one, which is the one at this quantile:
SMALL_QUANTILE = 0.2
TINY = 0.2  # A column whose values are all smaller gets a fourth decimal.
# Columns in one unit, which share their decimals.
ALIKE = (
    re.compile("(fit_|test_|back_|spatial_|validation_|mean_)?(rmse|mae)(_se|_of_no_change)?|bias"),
    re.compile("min|max|mean|median|sd"),
    re.compile("(fit_|test_|mean_)?r2"),
    re.compile("within_._m"),
)
IN_WORDS: dict[str, Callable[[str], str]] = {"target": titled, "input": titled, "candidate": method_name}


class Column(NamedTuple):
    heading: Any
    values: pd.Series
    style: Style | None  # None for words
    in_words: Callable[[str], str] | None = None  # for a column of names
    like: pd.Series | None = None  # the column whose decimals it takes, row by row

    def cells(self, rows: int | None = None) -> list[Any]:
        shown = self.values.iloc[:rows]
        if self.style and self.like is not None:
            return [_with_decimals_of(self.style(like), value) for value, like in zip(shown, self.like, strict=False)]
        if self.style:
            return [self.style(value) for value in shown.to_numpy(float, na_value=np.nan)]
        return [_word(cell, self.in_words) for cell in shown.tolist()]


class Part(NamedTuple):
    """As many of a table's columns as fit across a page."""

    headings: list[Any]
    numeric: list[bool]
    rows: list[tuple[Any, ...]]


class Listing:
    """A report shows its first rows, and the workbook all. The boolean column `mark` picks rows to stand out.

    Each set of columns in `alike` shares its decimals. The `labels` are columns that name things, in digits or not.
    Those `as_typed` keep the user's own headers. With a `style`, a column may be `like` other values, row by row.
    """

    kind = "table"

    def __init__(
        self,
        frame: pd.DataFrame,
        mark: str | None = None,
        most: int = MOST_ROWS,
        headings: bool = True,
        style: Style | None = None,
        caption: str | None = None,
        alike: Sequence[Iterable[Any]] = (),
        labels: Iterable[Any] = (),
        as_typed: Iterable[Any] = (),
        like: Mapping[Any, pd.Series] | None = None,
    ) -> None:
        self.caption = caption
        self.most = most
        self.marked = list(frame[mark]) if mark else [False] * len(frame)
        self.more: Text | None = None
        if len(frame) > most:
            self.more = say("The first {shown} of {count:,} rows.", shown=most, count=len(frame))
        self._frame = frame.drop(columns=mark) if mark else frame
        self._translates = headings
        self._style = style
        self._like = like or {}
        self._labels = set(labels)
        self._as_typed = set(as_typed)
        names = list(self._frame.columns)
        usual = [[name for name in names if pattern.fullmatch(str(name))] for pattern in ALIKE]
        self._alike = {name: list(group) for group in map(list, [*usual, *alike]) for name in group}

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def columns(self) -> list[Column]:
        return [self._column(name, values) for name, values in self._frame.items()]

    def _column(self, name: Any, values: pd.Series) -> Column:
        heading = name
        if self._translates and type(name) is str and name not in self._as_typed:
            heading = HEADINGS.get(name) or titled(name)
        if values.dtype.kind not in "iuf" or name in self._labels:
            return Column(heading, values, None, None if name in self._as_typed else IN_WORDS.get(name))
        if self._style:
            return Column(heading, values, self._style, like=self._like.get(name))
        together = self._frame[self._alike[name]].select_dtypes("number") if name in self._alike else values
        sizes = np.abs(together.to_numpy(float, na_value=np.nan))
        style = _number_style(sizes[np.isfinite(sizes)], name in COEFFICIENTS, is_shared=sizes.size > len(values))
        return Column(heading, values, lambda value: f"{value:z{style}}" if np.isfinite(value) else "")  # z: no -0

    @staticmethod
    def is_short(text: Any) -> bool:
        """Whether a cell is kept on one line."""
        return width_in_letters(str(text)) < WRAPPED_FROM

    def parts(self, translate: Callable[[Any], str]) -> list[Part]:
        """The shown rows. A table that is too wide is cut down its length, and each part repeats the first column."""
        columns = self.columns[:MOST_COLUMNS]
        cells = [column.cells(self.most) for column in columns]
        widths = [
            _width(translate(each.heading), map(translate, own)) for each, own in zip(columns, cells, strict=True)
        ]
        return [
            Part(
                headings=[columns[place].heading for place in places],
                numeric=[columns[place].style is not None for place in places],
                rows=list(zip(*(cells[place] for place in places), strict=True)),
            )
            for places in _across_pages(widths)
        ]


def with_their_limits(names: Iterable[str]) -> list[list[str]]:
    """Sets of columns that hold one quantity: its value, and the limits of its interval."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(re.sub("_(predicted|filled|lower|upper)$", "", name), []).append(name)
    return list(groups.values())


def _width(heading: Any, cells: Iterable[Any]) -> int:
    """A heading is broken between its words, and a Chinese one anywhere but in its brackets."""
    words = [width_in_letters(word) + 1 for word in re.findall("（.*?）|[!-~]+", str(heading))]  # They are bold.
    texts = [width_in_letters(str(cell)) for cell in cells]
    return CELL_PADDING + min(max([4, *words, *texts]), WRAPPED_FROM)


def _across_pages(widths: list[int]) -> list[list[int]]:
    """The columns of each part: as few parts as fit, and about equally wide."""
    first, *others = widths or [0]
    for count in range(1, len(others) + 1):
        parts = np.array_split(np.arange(1, len(widths)), count)
        if all(first + sum(widths[place] for place in part) <= PAGE_LETTERS for part in parts):
            return [[0, *part.tolist()] for part in parts]
    return [list(range(len(widths)))]


def _with_decimals_of(text: str, value: float) -> str:
    return f"{value:z,.{len(text.partition('.')[2])}f}" if np.isfinite(value) else ""


def _word(cell: Any, in_words: Callable[[str], str] | None) -> Any:
    if isinstance(cell, bool):
        return say("yes") if cell else say("no")
    if pd.isna(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}"
    return in_words(cell) if in_words and type(cell) is str else cell


def _number_style(sizes: np.ndarray, are_coefficients: bool, is_shared: bool) -> str:
    """One format for a whole column, or for several, from the absolute values in them."""
    largest = sizes.max(initial=0)
    if not (sizes % 1).any():
        return ",.0f" if largest >= GROUPED_FROM else ".0f"
    differ_widely = largest > WIDE_RATIO * np.quantile(sizes[sizes > 0], SMALL_QUANTILE)
    if largest < SIGNIFICANT_BELOW and (are_coefficients or differ_widely) and not is_shared:
        return SIGNIFICANT
    # Enough to give the largest value three digits, or four if it starts with a 1.
    wanted = 2 - np.floor(np.log10(largest / 2))
    return f",.{int(np.clip(wanted, 0, 4 if largest < TINY else 3))}f"
