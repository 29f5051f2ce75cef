"""Keys: which rows belong together. Codes run from 0, and -1 is a row with none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .book import Fieldbook

ROWS_SEARCHED = 20_000


@dataclass(frozen=True)
class Key:
    """Rows in groups, such as plots, and the columns that say so. It is false if no column does."""

    columns: list[str]
    labels: pd.Categorical

    @classmethod
    def of(cls, book: Fieldbook, columns: list[str]) -> "Key":
        if not columns:
            return cls([], categorical(np.full(len(book), -1), []))
        return cls(columns, joined([book[name].labels for name in columns]))

    def __bool__(self) -> bool:
        return bool(self.columns)

    @cached_property
    def codes(self) -> np.ndarray:
        return self.labels.codes.astype(np.int64)

    @property
    def count(self) -> int:
        return len(self.labels.categories)

    @cached_property
    def codes_or_own(self) -> np.ndarray:
        """Its codes; a row in no group is a group of its own."""
        return np.where(self.codes < 0, self.count + np.arange(len(self.codes)), self.codes)

    def groups_among(self, rows: np.ndarray) -> int:
        return len(np.unique(self.codes_or_own[rows]))

    @property
    def codes_or_one(self) -> np.ndarray:
        """Its codes; without any column, the whole table is one group."""
        return self.codes if self else np.zeros(len(self.labels), np.int64)


def categorical(codes: np.ndarray, names: list[str] | np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object), validate=False)


def combined(*parts: np.ndarray) -> np.ndarray:
    """One code for each combination, in the order of the parts. A row has none where the last part has none."""
    codes = _packed(parts)
    starts = run_starts(codes)  # Most tables are sorted, so few rows need to be looked up.
    places, distinct = pd.factorize(np.where(parts[-1][starts] >= 0, codes[starts], -1), sort=True)
    return (places - (distinct[:1] < 0).sum())[np.cumsum(starts) - 1]


def _packed(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    """One number for each combination, in the order of the parts."""
    codes = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        span = int(part.max(initial=0)) + 2
        if int(codes.max(initial=0)) * span > 2**62:
            codes = pd.factorize(codes, sort=True)[0]
        codes *= span
        codes += part
        codes += 1
    return codes


def joined(parts: list[pd.Categorical]) -> pd.Categorical:
    """The same for labels, which are joined as `stand / plot`."""
    if len(parts) == 1:
        return parts[0]
    codes = combined(*(part.codes for part in parts))
    first = first_rows(codes)
    names = [np.append(part.categories, "")[part.codes[first]] for part in parts]
    return categorical(codes, [" / ".join(n.replace(" / ", "/") for n in row) for row in zip(*names, strict=True)])


def first_rows(codes: np.ndarray, count: int | None = None) -> np.ndarray:
    """The first row of each code, or -1 for one that no row has."""
    first = np.full((int(codes.max(initial=-1)) + 1 if count is None else count) + 1, -1)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first[:-1]


def tally(codes: np.ndarray, count: int, rows: np.ndarray | None = None) -> np.ndarray:
    """How many rows, or how many of `rows`, each code has."""
    return np.bincount(codes[codes >= 0 if rows is None else rows & (codes >= 0)], minlength=count)


def label_counts(labels: pd.Categorical) -> dict[str, int]:
    return dict(zip(labels.categories, tally(labels.codes, len(labels.categories)), strict=True))


def per_row(values: np.ndarray, codes: np.ndarray, otherwise: float | bool) -> np.ndarray:
    """Each code's value, on its rows."""
    return np.append(values, otherwise)[codes]


def values_per_key(key: np.ndarray, by: np.ndarray) -> np.ndarray:
    """How many different values of `by` each key has."""
    changes = np.flatnonzero(run_starts(key) | run_starts(by))
    changes = changes[(key[changes] >= 0) & (by[changes] >= 0)]
    span = int(by.max(initial=0)) + 1
    pairs = pd.unique(key[changes].astype(np.int64) * span + by[changes])
    return np.bincount(pairs // span, minlength=int(key.max(initial=-1)) + 1)


def share_split(key: np.ndarray, by: np.ndarray) -> float:
    """The share of the keys under which `by` takes several values."""
    counts = values_per_key(key, by)
    return float((counts > 1).sum() / max((counts > 0).sum(), 1))


def repeated(*parts: np.ndarray) -> np.ndarray:
    """The rows that have the same combination as an earlier one. A row without the last part has none."""
    return pd.Index(_packed(parts)).duplicated() & (parts[-1] >= 0)


def run_starts(codes: np.ndarray) -> np.ndarray:
    """The rows at which a stretch of one code begins."""
    return np.append(True, codes[1:] != codes[:-1])[: len(codes)]


def some_groups(codes: np.ndarray) -> np.ndarray:
    """The rows of evenly spaced whole groups, few enough to search for a pattern."""
    return codes % (len(codes) // ROWS_SEARCHED + 1) == 0


def in_blocks(codes: np.ndarray) -> bool:
    """Whether the rows of each code stand together."""
    codes = codes[codes >= 0]
    return run_starts(codes).sum() == len(pd.unique(codes))


def median_by(codes: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Each code's median of its known values; NaN if it has none."""
    known = (codes >= 0) & np.isfinite(values)
    groups = pd.Categorical.from_codes(codes[known], pd.RangeIndex(count))  # so that pandas need not code them again
    return pd.Series(values[known]).groupby(groups, observed=False).median().to_numpy(float)
