"""What became of each tree between two visits, as entries that add up to its plot's annual change.

A survivor's growth counts by what the tree stood for at the earlier visit. Where that has changed, as when it crosses
from a small plot to a large one or grows on a prism point, the difference goes to ingrowth. That offsets the trees
which only came into the sample, and leaves every component unbiased (Van Deusen, Dell and Thomas 1986).
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...fieldbook.keys import combined, per_row, tally
from ...fieldbook.plots import plot_names
from ...fieldbook.status_words import State
from ...fieldbook.tree_numbers import SHRINKAGE, seem_renumbered
from ...fieldbook.trees import TreeList
from ...text import DataError, Text, listed, say
from .cruise import Cruise
from .revisits import Revisits
from .tally import DiameterClasses, Tally

# A tree that lost so many cm, and this share of its diameter, is another with the same number.
OTHER_TREE_LOSS = 5.0
OTHER_TREE_SHARE = 0.25
# A tree's growth is a slip if it is over so many cm a year, and so many times what one tree in twenty reaches.
FASTEST_GROWTH = 3.0
WILD_GROWTH = 4
MOST_UNTRACEABLE = 0.5  # of the trees. With more, components would mean little.
TREES_NAMED = 6


class Component(IntEnum):
    SURVIVOR_GROWTH = 0
    INGROWTH = 1
    MORTALITY = 2
    REMOVALS = 3
    UNTRACED = 4


FATES = {
    State.FALLEN: Component.MORTALITY,
    State.DEAD: Component.MORTALITY,
    State.DEAD_AND_DOWN: Component.MORTALITY,
    State.CUT: Component.REMOVALS,
}


@dataclass(frozen=True, kw_only=True)
class Ledger:
    entries: Tally  # Each is on its plot's later visit, and its `per_ha` is signed and for one year.
    classed_as: Tally  # the same entries by the rows that give their classes: a survivor's growth has its earlier one's
    components: np.ndarray | None  # None where trees cannot be followed
    unknown: np.ndarray  # the plots whose change cannot be told
    findings: list[Text]


class _Entries(NamedTuple):
    rows: np.ndarray
    per_ha: np.ndarray
    component: np.ndarray | int
    classed_as: np.ndarray | None = None  # where it is not `rows`


def keep_ledger(
    cruise: Cruise, trees: TreeList, revisits: Revisits, classes: DiameterClasses, keep_wild: bool
) -> Ledger:
    assert trees.per_ha is not None
    plot = per_row(revisits.later, trees.visits.codes, -1)
    is_later = (plot >= 0) & (plot == trees.visits.codes)
    counts = np.zeros(len(plot), bool)
    counts[Tally.of(trees, trees.live, revisits.later >= 0, classes).rows] = True
    is_unseen = (plot >= 0) & (
        (trees.states == State.UNSAMPLED) | (trees.live & np.isnan(trees.dbh) & (trees.numbers >= 0))
    )
    tracing = _Tracing.of(trees, plot, is_later, counts)
    if tracing.can_follow:
        if not keep_wild:
            tracing.question_wild_growth(counts, revisits.years)
        left_out = per_row(is_unseen, tracing.partner, False)
        unknown = tally(plot, len(cruise.plots), (trees.states == State.UNSAMPLED) & ~tracing.is_traceable) > 0
        parts = tracing.entries(counts & ~left_out)
        findings = tracing.findings(cruise, counts, left_out)
    else:
        unknown = tally(plot, len(cruise.plots), trees.states == State.UNSAMPLED) > 0
        rows = np.flatnonzero(counts)
        parts = [_Entries(rows, np.where(is_later, trees.per_ha, -trees.per_ha)[rows], Component.UNTRACED)]
        findings = [tracing.why_not()]

    rows = np.concatenate([each.rows for each in parts])
    per_year = np.concatenate([each.per_ha for each in parts]) / revisits.years[plot[rows]]
    classed_as = np.concatenate([each.rows if each.classed_as is None else each.classed_as for each in parts])
    components = np.concatenate([np.broadcast_to(each.component, len(each.rows)) for each in parts])
    return Ledger(
        entries=Tally(rows=rows, plot=plot[rows], per_ha=per_year, dbh=trees.dbh[rows]),
        classed_as=Tally(rows=classed_as, plot=plot[rows], per_ha=per_year, dbh=trees.dbh[classed_as]),
        components=components if tracing.can_follow else None,
        unknown=unknown,
        findings=findings,
    )


@dataclass(frozen=True, kw_only=True)
class _Tracing:
    """Each array has a value for every row of the tree list."""

    trees: TreeList
    plot: np.ndarray  # the row of its plot's later visit; -1 if it is of neither visit
    is_later: np.ndarray
    is_traceable: np.ndarray  # whether its number names one tree at both visits
    partner: np.ndarray  # the same tree's row at the other visit, or -1
    is_renumbered: np.ndarray
    shrank: np.ndarray
    can_follow: bool

    @classmethod
    def of(cls, trees: TreeList, plot: np.ndarray, is_later: np.ndarray, counts: np.ndarray) -> "_Tracing":
        tree = combined(plot, np.where(plot >= 0, trees.numbers, -1))
        count = int(tree.max()) + 1
        is_twice = (tally(tree, count, is_later) > 1) | (tally(tree, count, ~is_later) > 1)
        tree[per_row(is_twice, tree, False)] = -1
        rows = np.full((2, count + 1), -1)  # each tree's, at the earlier visit and at the later
        rows[is_later[tree >= 0].astype(int), tree[tree >= 0]] = np.flatnonzero(tree >= 0)
        partner = rows[(~is_later).astype(int), tree]

        compared = np.flatnonzero(is_later & counts & per_row(counts, partner, False))
        before = trees.dbh[partner[compared]]
        plots = int(plot.max()) + 1
        is_mixed_up = seem_renumbered(trees.book, trees.dbh, partner[compared], compared, plot[compared])
        is_mixed_up = np.pad(is_mixed_up, (0, plots - len(is_mixed_up)))
        has_trees = np.minimum(tally(plot, plots, counts & is_later), tally(plot, plots, counts & ~is_later)) > 0
        has_new_numbers = has_trees & (tally(plot, plots, partner >= 0) == 0) & (tally(plot, plots, tree >= 0) > 0)
        is_renumbered = per_row(is_mixed_up | has_new_numbers, plot, False)
        is_traceable = (tree >= 0) & ~is_renumbered
        shrank = is_later & trees.live & per_row(trees.live, partner, False) & is_traceable
        shrank &= trees.dbh < per_row(trees.dbh, partner, np.nan) - SHRINKAGE
        others = compared[before - trees.dbh[compared] > np.maximum(OTHER_TREE_LOSS, OTHER_TREE_SHARE * before)]
        is_traceable[np.append(others, partner[others])] = False
        return cls(
            trees=trees,
            plot=plot,
            is_later=is_later,
            is_traceable=is_traceable,
            partner=np.where(is_traceable, partner, -1),
            is_renumbered=is_renumbered,
            shrank=shrank,
            can_follow=bool(len(compared) and np.mean(~is_traceable[counts]) <= MOST_UNTRACEABLE),
        )

    def entries(self, counts: np.ndarray) -> list[_Entries]:
        trees = self.trees
        per_ha = trees.per_ha
        assert per_ha is not None
        survives = counts & per_row(counts, self.partner, False)
        after = np.flatnonzero(survives & self.is_later)
        before = self.partner[after]
        crossed = per_ha[after] != per_ha[before]
        new = np.flatnonzero(counts & ~survives & self.is_later)
        lost = np.flatnonzero(counts & ~survives & ~self.is_later)
        fates = np.array([FATES.get(state, Component.UNTRACED) for state in State])
        fate = fates[per_row(trees.states, self.partner[lost], State.GONE)]
        # A tree that lives on, but under the least diameter, has grown out of the stock.
        fate[per_row(trees.live, self.partner[lost], False)] = Component.INGROWTH
        return [
            _Entries(after, per_ha[before], Component.SURVIVOR_GROWTH, classed_as=before),
            _Entries(before, -per_ha[before], Component.SURVIVOR_GROWTH),
            _Entries(after[crossed], (per_ha[after] - per_ha[before])[crossed], Component.INGROWTH),
            _Entries(new, per_ha[new], np.where(self.is_traceable[new], Component.INGROWTH, Component.UNTRACED)),
            _Entries(lost, -per_ha[lost], fate),
        ]

    def question_wild_growth(self, counts: np.ndarray, years: np.ndarray) -> None:
        trees = self.trees
        rows = np.flatnonzero(self.is_later & counts & per_row(counts, self.partner, False))
        if not len(rows):
            return
        before = trees.dbh[self.partner[rows]]
        growth = (trees.dbh[rows] - before) / np.maximum(years[self.plot[rows]], 1)
        wild = np.flatnonzero(growth > max(FASTEST_GROWTH, WILD_GROWTH * np.quantile(growth, 0.95)))
        if len(wild):
            message = (
                "The tree in row {rows} grew far faster than all others, from {before:.4g} to {after:.4g} cm. "
                "Correct it or, if that is right, pass {@keep_wild}."
            )
            numbers = trees.book.account.row_numbers(rows[wild])
            raise DataError(say(message, rows=numbers, before=before[wild[0]], after=trees.dbh[rows[wild[0]]]))

    def findings(self, cruise: Cruise, counts: np.ndarray, left_out: np.ndarray) -> list[Text]:
        """What a forester should look up in the field sheets. Each such row gets a note too."""
        trees = self.trees
        revived = self.is_later & counts & (per_row(trees.states, self.partner, State.LIVE) >= State.GONE)
        notes = {
            say("shrank since the previous visit"): self.shrank,
            say("live again after being dead or gone, and counted as ingrowth"): revived,
            say("not measured at the other visit, so left out of the change"): counts & left_out,
        }
        findings = []
        for note, rows in notes.items():
            trees.book.account.note(rows, note)
            if rows.any():
                message = "Trees noted as “{note}”: {count:,} ({names})."
                names = plot_names(trees.book, trees.named_by, np.flatnonzero(rows)[: TREES_NAMED + 1])
                findings.append(say(message, note=note, count=int(rows.sum()), names=listed(names, TREES_NAMED)))
        if self.is_renumbered.any():
            message = "The trees of plot {names} seem to have been numbered anew, so their change is untraced."
            findings.append(
                say(message, names=cruise.names(tally(self.plot, len(cruise.plots), self.is_renumbered) > 0))
            )
        return findings

    def why_not(self) -> Text:
        if (self.trees.numbers >= 0).any():
            return say("The trees' numbers do not name the same trees at both visits, so the change is not split.")
        return say("The trees are not numbered, so the change is not split into its components; see {@tree}.")
