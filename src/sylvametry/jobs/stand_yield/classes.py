"""The classes by which a yield table is split."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ...fieldbook.classes import holds_classes
from ...tables import limits
from ...text import say
from ..common.study import Study

BINS = 4  # of a number
MOST_CODES = 12  # A column with no more whole numbers than this holds codes, such as strata.
MOST_CLASSES = 200


@dataclass(frozen=True)
class Classes:
    column: str
    names: list[str]
    codes: np.ndarray  # for each row of the table
    input: int | None  # its place among the model's inputs, if it is one


def classes_of(study: Study, column: str) -> Classes:
    """Every class that the table has, measured or not. Rows with none are a class too."""
    book = study.book
    place = next((i for i, each in enumerate(study.inputs) if each.name == column), None)
    is_class = study.inputs[place].kind == "class" if place is not None else holds_classes(book, column)
    if is_class and place is not None:
        names = list(study.inputs[place].spellings)
        codes = np.nan_to_num(study.X[:, place], nan=-1).astype(int)
        unseen = (codes < 0) & (book[column].labels.codes >= 0)
        more, labels = pd.factorize(book[column].labels.codes[unseen], sort=True)
        codes[unseen] = len(names) + more
        spelled = book[column].spellings()
        names += [spelled[label] for label in labels]
    elif is_class:
        names, codes = book[column].spellings(), book[column].labels.codes.astype(int)
    else:
        names, codes = _binned(book.numbers(column))
    limits.within(len(names), MOST_CLASSES, say("classes in {name!r}", name=column))
    if (codes < 0).any():
        names, codes = [*names, say("(blank)")], np.where(codes < 0, len(names), codes)
    return Classes(column, names, codes, place)


def _binned(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Classes of about equal count, between round numbers. Each holds its lower edge."""
    known = values[np.isfinite(values)]
    distinct = np.unique(known)
    if len(distinct) <= BINS or (len(distinct) <= MOST_CODES and not (distinct % 1).any()):
        return [f"{value:.10g}" for value in distinct], pd.Index(distinct).get_indexer(values)
    quantiles = np.quantile(known, np.linspace(0, 1, BINS + 1))
    digits = -int(np.floor(np.log10((quantiles[-2] - quantiles[1] or np.ptp(known)) / BINS)))
    edges = np.unique(quantiles[1:-1].round(digits))
    edges = edges[(edges > known.min()) & (edges <= known.max())]
    if not len(edges):
        edges = distinct[[len(distinct) // 2]]
    between = [f"{low:.10g}–{high:.10g}" for low, high in pairwise(edges)]
    names = [f"< {edges[0]:.10g}", *between, f"≥ {edges[-1]:.10g}"]
    return names, np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))
