"""The numbers by which a crew tells the trees of a plot apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..settings.declaration import Names
from .book import Fieldbook
from .keys import combined, repeated, tally

GLANCE = 50  # distinct values that show whether a column holds numbers or names
CHANCE_REPEATS = 0.02  # of the rows; a crew's slips
SHRINKAGE = 0.5  # cm. Less is within what a tape and loose bark give.
# A plot's trees were numbered anew if so many of them, and this share, shrank or changed their species.
FEWEST_AT_ODDS = 3
SHARE_AT_ODDS = 0.3


@dataclass(frozen=True)
class TreeNumbers:
    """False where the trees are not numbered."""

    columns: list[str]
    codes: np.ndarray  # one for each stem's name within its plot; -1 where it has none
    numbers: np.ndarray | None  # the tree's own number, if it is one

    @classmethod
    def find(cls, book: Fieldbook, given: Names) -> "TreeNumbers":
        names = book.named(given, "tree") if given else _customary(book)
        if not names:
            return cls([], np.full(len(book), -1), None)
        tree = next((name for name in names if book.role(name) == "tree"), names[-1])
        numbers = book[tree].numbers() if book[tree].numeric else None
        codes = book[tree].identities().astype(np.int64)
        if numbers is not None and book[tree].is_whole and any(text.startswith("0") for text in book[tree].texts):
            codes = np.where(np.isfinite(numbers), pd.factorize(numbers)[0] + codes.max() + 1, codes)  # 001 is 1.
        if numbers is not None:
            codes[numbers == 0] = -1  # the number of every tree that has no tag
        parts = [book[name].identities() for name in names if name != tree]
        return cls(names, combined(*parts, codes) if parts else codes, numbers)

    def __bool__(self) -> bool:
        return bool(self.columns)

    def restart_under(self, plot: np.ndarray, unit: np.ndarray, rows: np.ndarray) -> bool:
        """Whether, in these rows, a plot's tree numbers come again under another value of `unit`."""
        again = repeated(plot[rows], self.codes[rows]) & ~repeated(unit[rows], plot[rows], self.codes[rows])
        return bool(again.sum() > max(CHANCE_REPEATS * rows.sum(), 1))


def seem_renumbered(
    book: Fieldbook, dbh: np.ndarray, earlier: np.ndarray, later: np.ndarray, plot: np.ndarray
) -> np.ndarray:
    """For each code of `plot`, whether its trees' numbers name other trees than before. `dbh` is in cm.

    `earlier`, `later` and `plot` have a value for each pair of rows that share a number.
    """
    at_odds = dbh[later] < dbh[earlier] - SHRINKAGE
    for name in book.with_role("species")[:1]:
        species = book[name].labels.codes
        at_odds |= (species[later] != species[earlier]) & (np.minimum(species[later], species[earlier]) >= 0)
    compared = tally(plot, 0)
    odd = tally(plot, len(compared), at_odds)
    return (odd >= FEWEST_AT_ODDS) & (odd > SHARE_AT_ODDS * compared)


def _customary(book: Fieldbook) -> list[str]:
    # A column headed `tree` may hold the species.
    numbered = [
        name
        for name in book.with_role("tree", "stem")
        if any(character.isdigit() for text in book[name].texts[:GLANCE] for character in text)
    ]
    if not numbered:
        return []
    stems = [name for name in book.with_role("stem") if name != numbered[0]]
    return [*book.with_role("subplot"), numbered[0], *stems[:1]]
