"""What became of each plot of an inventory: whether it is in the total and, if not, why."""

from dataclasses import dataclass

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...fieldbook.occasions import Occasion
from ...fieldbook.plots import plot_names
from ...text import Text, listed, say

PLOTS_NAMED = 30


@dataclass(frozen=True, kw_only=True)
class Roll:
    """Masks of the table's rows."""

    occasion: Occasion
    typed: np.ndarray  # The target is a number,
    possible: np.ndarray  # and one that the quantity can have.
    wild: np.ndarray  # The target is far beyond all others.
    placed: np.ndarray  # It has coordinates.
    on_image: np.ndarray
    has_inputs: np.ndarray
    fitted: np.ndarray

    @property
    def measured(self) -> np.ndarray:
        """The plots whose values stand: those that were fitted, and those that only lacked a pixel."""
        return self.fitted | (self.occasion.rows & self.possible & ~self.wild & self.placed & ~self.has_inputs)

    def left_out(self, book: Fieldbook, plot: Key, inside: np.ndarray) -> list[Text]:
        """A sentence for each reason that keeps plots from the total of the mapped ground. The first one counts."""
        typed = self.occasion.rows & self.typed
        reasons = [
            (self.occasion.missed, say("measured only at another visit")),
            (self.occasion.rows & ~self.typed & inside, say("no measured value")),
            (typed & ~self.placed, say("no usable coordinates")),
            (typed & ~self.on_image, say("off the image")),
            (typed & ~inside, say("outside the area")),
            (typed & ~self.possible, say("a value below zero")),
            (typed & ~self.has_inputs & ~self.wild, say("under cloud or without data")),
            (typed & ~self.fitted, say("a value far beyond all others")),
        ]
        unexplained = ~(self.fitted & inside)
        lines = []
        for own, why in reasons:
            if (own & unexplained).any():
                lines.append(_named(book, plot, np.flatnonzero(own & unexplained), why))
            unexplained &= ~own
        return lines


def _named(book: Fieldbook, plot: Key, rows: np.ndarray, why: Text) -> Text:
    columns = plot.columns or book.with_role("row")[:1]
    if not columns:
        message = "Rows not in the model-assisted total ({why}): {count:,} ({names})."
        return say(message, why=why, count=len(rows), names=listed(book.table.lines[rows], PLOTS_NAMED))
    names = list(dict.fromkeys(plot_names(book, columns, rows)))
    message = "Plots not in the model-assisted total ({why}): {count:,} ({names})."
    return say(message, why=why, count=len(names), names=listed(names, PLOTS_NAMED))
