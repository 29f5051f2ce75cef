"""The visits whose sums are unknown. Unknown is not zero."""

from dataclasses import dataclass, field

import numpy as np

from ..text import Text, say
from .book import Fieldbook
from .dimensions import BREAST_HEIGHT
from .keys import per_row, tally
from .status_words import State
from .visits import Visits

MOST_LACKING = 0.2  # of a visit's trees. With more unmeasured, even its means are unknown.


@dataclass
class Gaps:
    """Masks over visits."""

    no_sums: np.ndarray  # per hectare
    no_means: np.ndarray  # such as the mean diameter and the dominant height
    blanked: dict[Text, np.ndarray] = field(default_factory=dict)  # by reason
    cautions: dict[Text, np.ndarray] = field(default_factory=dict)  # on visits that keep their sums

    @classmethod
    def none(cls, count: int) -> "Gaps":
        return cls(np.zeros(count, bool), np.zeros(count, bool))

    def blank(self, visits: np.ndarray, reason: Text, means: np.ndarray | bool = True) -> None:
        """Each visit is counted under the first reason that blanks it."""
        if (new := visits & ~self.no_sums).any():
            self.blanked[reason] = new
        self.no_sums |= visits
        self.no_means |= visits & means

    def caution(self, visits: np.ndarray, text: Text) -> None:
        if (kept := visits & ~self.no_sums).any():
            self.cautions[text] = kept

    def notes(self) -> dict[Text, np.ndarray]:
        """For the rows of a table of plots."""
        return {say("blank: {reason}", reason=reason): which for reason, which in self.blanked.items()} | self.cautions

    def lines(self, book: Fieldbook, visits: Visits) -> list[Text]:
        message = "Plots left blank in plots.csv, as {reason}: {count:,} ({names})."
        return [
            say(message, reason=reason, count=int(which.sum()), names=visits.names(book, which))
            for reason, which in self.blanked.items()
        ]


@dataclass(frozen=True, kw_only=True)
class Record:
    """What each row of a tree list records."""

    states: np.ndarray
    counted: np.ndarray  # live, and neither a copy nor a count of none
    typed_dbh: np.ndarray
    dbh: np.ndarray  # cm; NaN where it is no diameter
    height: np.ndarray  # m
    has_species: np.ndarray
    per_ha: np.ndarray | None
    own_expansions: bool  # whether each tree has its own, in a column


def add_unmeasured(gaps: Gaps, visits: Visits, record: Record) -> None:
    visit, count = visits.codes, visits.count
    measured = record.counted & np.isfinite(record.dbh)
    trees = tally(visit, count, measured)
    rows = tally(visit, count)

    unsampled = tally(visit, count, record.states == State.UNSAMPLED)
    seen = tally(visit, count, np.isfinite(record.dbh) | record.counted)
    gaps.blank((unsampled > 0) & (seen == 0), say("the visit was not sampled"))

    lacking = record.counted & ~measured & ~((record.height > 0) & (record.height <= BREAST_HEIGHT))
    unconfirmed = lacking & (record.states == State.UNSTATED) & ~(record.height > 0)
    # One row with nothing in it records an empty plot, and a diameter of 0 among trees an empty planting spot.
    marks_empty = unconfirmed & per_row(rows == 1, visit, False) & ~record.has_species & ~(record.typed_dbh > 0)
    is_spot = unconfirmed & (record.typed_dbh == 0) & per_row((trees > 0) | (rows == 1), visit, False)
    # An inventory gives no expansion to a tree outside its sample.
    is_outside = np.zeros(len(visit), bool)
    if record.own_expansions and record.per_ha is not None:
        is_outside = lacking & ~(record.per_ha > 0) & per_row(trees > 0, visit, False)
    missing = tally(visit, count, lacking & ~marks_empty & ~is_spot & ~is_outside)
    gaps.blank(missing > 0, say("live trees lack diameters"), means=missing > MOST_LACKING * (missing + trees))

    if record.per_ha is not None:
        unexpanded = tally(visit, count, measured & np.isnan(record.per_ha))
        gaps.blank(unexpanded > 0, say("live trees lack a plot area or an expansion"), means=False)
    gaps.caution(unsampled > 0, say("trees that were not sampled are left out"))
    gaps.caution(tally(visit, count, is_outside) > 0, say("trees with no diameter and no expansion are left out"))
    gaps.caution(tally(visit, count, is_spot) > 0, say("a diameter of 0 is taken as no tree"))
