"""Pair each plot's visits, but not across a harvest or a slip."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, combined, per_row, repeated, tally
from ...fieldbook.plots import plot_names
from ...fieldbook.tree_numbers import seem_renumbered
from ...mensuration.remeasurements import VisitPairs, is_out_of_step, pair_visits
from ...tables.units import convert
from ...text import DataError, Text, listed, say
from . import breaks
from .curves import clock
from .settings import GrowthSettings
from .starts import thinned_last
from .timeline import Subjects

MOST_APART = 10  # visits. The pairs grow with the square of the visits.
MOST_TWINS = 0.25  # of the rows, that may share their plot and time with another, and be left out
PLOTS_NAMED = 8
HARVEST = say("a harvest")
LOSS = say("a harvest or another sudden loss")
SLIP = say("a change that seems to be a slip")


@dataclass(frozen=True, kw_only=True)
class Pairing:
    places: VisitPairs
    is_consecutive: np.ndarray
    cautions: list[Text]
    # Masks of the table's rows:
    follows_loss: np.ndarray
    ends_in_slip: np.ndarray  # a plot's latest visit, where that seems to be the one at fault


@dataclass(frozen=True)
class Series:
    """Each plot's visits in order, cut wherever a change is no growth."""

    book: Fieldbook
    settings: GrowthSettings
    subjects: Subjects
    time: np.ndarray
    calendar: np.ndarray  # each row's year, by which an age is checked
    is_aged: bool

    @property
    def subject(self) -> Key:
        return self.subjects.key

    def pairs(self, state: np.ndarray, of_stems: bool) -> Pairing:
        """Rows that are left out are blanked in `state`."""
        book = self.book
        harvest = book.find(self.settings.harvest, "harvest", "harvest")
        book.account.chose(say("harvest"), harvest)
        self._leave_out_twins(state, may_be_cut=harvest is not None)
        usable = np.isfinite(state).any(axis=1) & (self.subject.codes >= 0)
        rows = np.flatnonzero(usable)
        rows = rows[np.lexsort((thinned_last(state[rows]), self.time[rows], self.subject.codes[rows]))]
        is_next = np.diff(self.subject.codes[rows]) == 0
        is_later = np.diff(self.time[rows]) > 0
        steps = VisitPairs(rows[:-1], rows[1:])[is_next & is_later]
        reasons = self._breaks(state, steps, usable, harvest, of_stems)
        begins = np.zeros(len(book), bool)
        for which in reasons.values():
            begins[steps.later[which]] = True
        series = np.full(len(book), np.nan)
        series[rows] = np.cumsum(begins[rows] | np.append(True, ~(is_next & is_later))[: len(rows)])
        places = pair_visits(series, self.time, self.calendar, most_apart=MOST_APART)
        order = np.zeros(len(book), int)
        order[rows] = np.arange(len(rows))

        def after(*whys: Text) -> np.ndarray:
            rows = np.zeros(len(book), bool)
            for why in reasons.keys() & whys:
                rows[steps.later[reasons[why]]] = True
            return rows

        slipped = after(SLIP)
        ends_in_slip = np.zeros(len(book), bool)
        ends_in_slip[steps.later] = (
            slipped[steps.later] & ~slipped[steps.earlier] & ~np.isin(steps.later, steps.earlier)
        )
        book.account.note(ends_in_slip, say("not projected until it is checked"))
        follows_loss = after(HARVEST, LOSS)
        follows_loss[rows[1:][is_next & ~is_later]] = True  # the second of two rows at one time
        return Pairing(
            places=places,
            is_consecutive=order[places.later] - order[places.earlier] == 1,
            cautions=self._tell(steps, reasons),
            follows_loss=follows_loss,
            ends_in_slip=ends_in_slip,
        )

    def _leave_out_twins(self, state: np.ndarray, may_be_cut: bool) -> None:
        """Two rows at one time are a copy, or the stand before and after a harvest, or they are not understood."""
        book = self.book
        moment = combined(self.subject.codes, np.where(np.isfinite(state).any(axis=1), pd.factorize(self.time)[0], -1))
        moment[self.subject.codes < 0] = -1
        copies = repeated(*(pd.factorize(values)[0] for values in state.T), moment)
        book.account.note(copies, say("excluded: a copy of an earlier row"))
        counts = per_row(tally(moment, 0, ~copies), moment, 0)
        twins = ~copies & (counts > (2 if may_be_cut else 1))
        if twins.sum() > MOST_TWINS * (moment >= 0).sum():
            message = (
                "Plot {names} has several rows at one time. Name every column that tells them apart with {@plot} or "
                "{@tree}; or, if they are the stand before and after a thinning, name its column with {@harvest}."
            )
            raise DataError(say(message, names=self._names(np.flatnonzero(twins))))
        book.account.note(twins, say("excluded: its plot has another row at that time"))
        state[copies | twins] = np.nan

    def _breaks(
        self, state: np.ndarray, steps: VisitPairs, usable: np.ndarray, harvest: str | None, of_stems: bool
    ) -> dict[Text, np.ndarray]:
        book = self.book
        cut = breaks.marked_harvests(book, harvest, steps) if harvest else np.zeros(len(steps), bool)
        reasons = {HARVEST: cut}
        elapsed = self.time[steps.later] - self.time[steps.earlier]
        if self.subjects.plot and (diameters := book.with_role("dbh")):
            dbh = convert(book[diameters[0]].numbers(), book.units[diameters[0]], "cm", diameters[0])
            visit = combined(self.subjects.plot.codes, pd.factorize(self.calendar)[0])[steps.later]
            renumbered = per_row(seem_renumbered(book, dbh, steps.earlier, steps.later, visit), visit, False)
            reasons[say("trees that were numbered anew")] = renumbered
            cut = cut | renumbered
        if not (of_stems or book.is_none(self.settings.harvest)):
            lost = breaks.sudden_losses(book, steps, elapsed, usable)
            reasons[LOSS] = lost & ~cut
            cut = cut | lost
        if not self.settings.keep_wild:
            is_slip = np.zeros(len(steps), bool)
            is_slip[~cut] = breaks.slips(state, steps[~cut], clock(self.time, self.is_aged), self.is_aged)
            reasons[SLIP] = is_slip
        years = self.calendar[steps.later] - self.calendar[steps.earlier]
        reasons[say("an age that is out of step with the years")] = is_out_of_step(elapsed, years)
        return reasons

    def _tell(self, steps: VisitPairs, reasons: dict[Text, np.ndarray]) -> list[Text]:
        message = "Not learned from, for {reason} between the visits: {count:,} of {all:,} intervals (plot {names})."
        warnings = []
        for reason, which in reasons.items():
            if which.any():
                rows = steps.later[which]
                self.book.account.note(
                    np.isin(np.arange(len(self.book)), rows), say("since the last visit: {reason}", reason=reason)
                )
                warnings.append(say(message, reason=reason, count=len(rows), all=len(steps), names=self._names(rows)))
        return warnings

    def _names(self, rows: np.ndarray) -> str:
        _, first = np.unique(self.subject.codes[rows], return_index=True)
        return listed(plot_names(self.book, self.subject.columns, rows[np.sort(first)[: PLOTS_NAMED + 1]]), PLOTS_NAMED)
