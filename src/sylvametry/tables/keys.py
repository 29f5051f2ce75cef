"""Which rows belong to one plot, or to one tree."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..text import DataError, listed, say
from .table import Table
from .words import header

_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")


def joined(parts: list[pd.Categorical]) -> pd.Categorical:
    """One label for each combination. A row has none where the last, innermost, part is missing."""
    if len(parts) == 1:
        return parts[0]
    codes = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        _, first, codes = np.unique(codes * (len(part.categories) + 1) + part.codes + 1, True, True)
    names = [np.append(part.categories, "")[part.codes[first]] for part in parts]
    labels = pd.Index(
        [" / ".join(name.replace(" / ", "/") for name in row) for row in zip(*names, strict=True)],
        dtype=object,
    )
    return pd.Categorical.from_codes(np.where(parts[-1].codes < 0, -1, codes), labels).remove_unused_categories()


def key_of(table: Table, names: list[str]) -> pd.Categorical:
    return joined([table[name].labels for name in names])


def visits(table: Table, name: str) -> pd.Categorical:
    """A visit's label. Dates count by year, as a crew may spend several days on one plot."""
    labels = table[name].labels
    years = [found[0] if (found := _YEAR.search(text)) else text for text in labels.categories]
    codes, distinct = pd.factorize(np.array(years, object), sort=True)
    return pd.Categorical.from_codes(np.append(codes, -1)[labels.codes], pd.Index(distinct, dtype=object))


def share_split(key: np.ndarray, by: np.ndarray) -> float:
    """The share of the keys under which `by` takes several values."""
    known = (key >= 0) & (by >= 0)
    span = int(by.max(initial=0)) + 1
    counts = np.bincount(pd.unique(key[known].astype(np.int64) * span + by[known]) // span)
    return float((counts > 1).sum() / max((counts > 0).sum(), 1))


def find_key(table: Table, given: str | Sequence[str] | None, *roles: str, of_trees: bool = False) -> list[str]:
    """The columns that name a group. Numbers that restart within each stand get the stand put before them."""
    if given == "none" and given not in table.columns:
        return []
    names = table.named(given, "--group") or table.with_role(*roles)[:1]
    if not names:
        return []
    larger = ["stand", "slope_position"] if of_trees else ["stand"]
    larger += ["plot"] if header(names[-1]).role == "tree" else []
    for outer in table.with_role(*larger):
        # One plot cannot lie in two stands. Slope positions are judged by eye, so a slip or two proves nothing.
        floor = 0.3 if header(outer).role == "slope_position" else 0
        if outer in names or share_split(key_of(table, names).codes, table[outer].labels.codes) <= floor:
            continue
        if given:
            message = "Values of {key} recur under several values of {outer!r}, and are merged as --group asks."
        else:
            message = "Values of {key} restart within each {outer!r}, so the two are used together."
        if (remark := say(message, key=listed(names), outer=outer)) not in table.remarks:
            table.remarks.append(remark)
        names = names if given else [outer, *names]
    if of_trees and not given:
        _refuse_hidden_restart(table, names)
    return names


def _refuse_hidden_restart(table: Table, names: list[str]) -> None:
    """Stop where the rows run through the plots again under each value of some unknown column."""
    key = key_of(table, names).codes.astype(np.int64)
    moves = key[1:] != key[:-1]
    if 2 * (moves.sum() + 1) < 3 * (key.max() + 1) or 2 * moves.sum() > len(key):
        return
    for name, column in table.columns.items():
        if header(name).role is not None or name in names or not 1 < len(column.texts) <= moves.sum():
            continue
        outer = column.labels.codes
        runs = (moves | (outer[1:] != outer[:-1])).sum() + 1
        whole_runs = runs == moves.sum() + 1 == len(key_of(table, [name, *names]).categories)
        if (
            whole_runs
            and share_split(key, outer) > 0.3
            and not any(share_split(key, table[other].labels.codes) > 0.3 for other in table.with_role("visit"))
        ):
            message = (
                "Values of {key} recur under each value of {outer!r}. If those are different plots, pass "
                "--group {both}; if they are the same plots, pass --group {key}."
            )
            raise DataError(say(message, key=",".join(names), outer=name, both=",".join([name, *names])))
