"""The classes by which a yield table is split."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...fieldbook.classes import holds_classes
from ...tables import limits
from ...text import say
from ..common.study import Study

BINS = 4  # A number is cut near its quartiles.
MOST_CODES = 12  # A column with no more whole numbers than this holds codes, such as strata.
MOST_CLASSES = 200  # Each has a curve fitted, and a column in the report.
MOST_CLASSES_BY_DEFAULT = 12  # A longer table is made only on request.
BLANK = -1  # the code of a row that has no class


@dataclass(frozen=True, kw_only=True)
class Classes:
    column: str
    names: list[str]
    codes: np.ndarray  # for each row of the table, its class's place in `names`
    input: int | None  # the column's place among the model's inputs, if it is one


class _Labels(NamedTuple):
    names: list[str]
    codes: np.ndarray


def most_important_classes(study: Study, importance: pd.DataFrame) -> Classes | None:
    """Those of the class input that matters most, among the inputs that have few."""
    eligible = {each.name for each in study.inputs if 1 < len(each.classes) <= MOST_CLASSES_BY_DEFAULT}
    return next((classes_of(study, name) for name in importance.input if name in eligible), None)


def classes_of(study: Study, column: str) -> Classes:
    """Every class that the table has, measured or not. Rows with none are a class too."""
    place = next((i for i, each in enumerate(study.inputs) if each.name == column), None)
    names, codes = _labels(study, column, place)
    limits.within(len(names), MOST_CLASSES, say("classes in {name!r}", name=column))
    if (codes == BLANK).any():
        codes = np.where(codes == BLANK, len(names), codes)
        names = [*names, say("(blank)")]
    return Classes(column=column, names=names, codes=codes, input=place)


def _labels(study: Study, column: str, place: int | None) -> _Labels:
    book = study.book
    if place is not None and study.inputs[place].kind == "class":
        return _input_labels(study, place)
    if place is None and holds_classes(book, column):
        return _Labels(book[column].spellings(), book[column].labels.codes.astype(int))
    return _number_labels(book.numbers(column))


def _input_labels(study: Study, place: int) -> _Labels:
    """The classes that the model knows, and then those that only unmeasured plots have."""
    trained = study.inputs[place]
    column = study.book[trained.name]
    codes = np.nan_to_num(study.X[:, place], nan=BLANK).astype(int)
    is_unseen = (codes == BLANK) & (column.labels.codes >= 0)
    unseen_codes, unseen_labels = pd.factorize(column.labels.codes[is_unseen], sort=True)
    codes[is_unseen] = len(trained.spellings) + unseen_codes
    spellings = column.spellings()
    return _Labels([*trained.spellings, *(spellings[label] for label in unseen_labels)], codes)


def _number_labels(values: np.ndarray) -> _Labels:
    """A class for each of a few values, or else bins. Each bin holds its lower edge."""
    known = values[np.isfinite(values)]
    distinct = np.unique(known)
    are_codes = len(distinct) <= MOST_CODES and not (distinct % 1).any()
    if are_codes or len(distinct) <= BINS:
        return _Labels([f"{value:.10g}" for value in distinct], pd.Index(distinct).get_indexer(values))
    edges = _round_edges(known)
    between = [f"{low:.10g}–{high:.10g}" for low, high in pairwise(edges)]
    names = [f"< {edges[0]:.10g}", *between, f"≥ {edges[-1]:.10g}"]
    return _Labels(names, np.where(np.isnan(values), BLANK, np.searchsorted(edges, values, side="right")))


def _round_edges(values: np.ndarray) -> np.ndarray:
    """Round numbers that cut the values into bins of about equal count."""
    quantiles = np.quantile(values, np.linspace(0, 1, BINS + 1))[1:-1]
    span = quantiles[-1] - quantiles[0] or np.ptp(values)
    decimals = -int(np.floor(np.log10(span / BINS)))
    edges = np.unique(quantiles.round(decimals))
    edges = edges[(edges > values.min()) & (edges <= values.max())]
    if len(edges):
        return edges
    distinct = np.unique(values)
    return distinct[[len(distinct) // 2]]
