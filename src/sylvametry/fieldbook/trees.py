"""A tree list, understood: its plots and visits, its live trees, their sizes, and what each row stands for."""

from dataclasses import dataclass, replace

import numpy as np

from ..settings.tables import TreeReading
from ..text import DataError, say
from . import odd_plots
from .book import Fieldbook
from .expansion import Expansion, question_unnamed_counts, read_expansion
from .gaps import Gaps, Record, add_unmeasured
from .keys import Key
from .measurements import find_sizes, question_second_stems, sound_trees, usable_sizes, with_broken_tops
from .placing import Placing, in_order_of_size, place_trees, settle_repeats
from .repeats import Tallied
from .sizes import Sizes
from .status import Context, Status, marked, read_status
from .status_words import State
from .stocking import Stocking, check_stocking, is_one_plot
from .tree_columns import TreeColumns
from .visits import Visits, question_small_visits


@dataclass(frozen=True, kw_only=True)
class TreeList:
    """Each array has one value for each row of the table."""

    book: Fieldbook
    columns: TreeColumns
    visits: Visits
    held_out: Key  # the cluster, or else the plot
    dbh: np.ndarray  # cm; NaN where it is no diameter
    height: np.ndarray  # as measured, in the user's unit; NaN where it is no measurement
    sound: np.ndarray  # the same in metres, on the trees that may shape a curve
    live: np.ndarray  # whether the row counts in its plot's sums
    standing_dead: np.ndarray
    states: np.ndarray  # a `State`
    numbers: np.ndarray  # a code for the tree's number within its plot; -1 for none, and on a copied row
    named_by: list[str]  # the columns of its plot and its number
    dominant: np.ndarray  # whether it is marked as a dominant tree
    count: np.ndarray | None  # trees in the row; None where each row is one
    per_ha: np.ndarray | None  # trees per hectare that the row stands for
    factor_columns: list[str]  # those that gave these two
    plot_hectares: np.ndarray | None  # where every tree is on a plot of fixed area
    gaps: Gaps
    for_curve: bool  # False where it is read to be summed, so that a note must not speak of a fit


def read_trees(
    book: Fieldbook, given: TreeReading, trained: TreeColumns | None = None, *, for_curve: bool = True
) -> TreeList:
    """With `trained`, the table is one to apply a model to: it needs no heights, and will not be summed."""
    settings = trained.carried(book, given) if trained else given
    sizes = find_sizes(book, settings, needs_height=for_curve and trained is None)
    species = book.find(settings.species, "species", "species")
    book.account.chose(say("species"), species)
    placing = place_trees(book, settings, for_curve)
    taken = [name for name in (sizes.dbh_column, sizes.height_column, species, *placing.visits.key.columns) if name]
    context = Context(
        taken=taken,
        species=species,
        sizes=[name for name in (sizes.dbh_column, sizes.height_column) if name],
        visit=placing.visits.codes,
        is_measured=(sizes.dbh > 0) | (sizes.height > 0),
    )
    status = read_status(book, settings.status, settings.dead, settings.live, context)
    if trained:
        trained.check_units(book, sizes.dbh_column, sizes.height_column)
        trained.remark_on_lost_plots(book, placing.visits.plot, given)
    sizes.check_units()
    if given.visit is None:
        question_small_visits(book, placing.visits, placing.numbers, sizes.dbh)

    taken += [name for name in (status.column, settings.count, settings.expansion, *placing.numbers.columns) if name]
    tallied = Tallied(book, placing.visits, placing.numbers, sizes.centimetres, sizes.metres, taken)
    tallied, copies = settle_repeats(tallied, settings)
    visits = in_order_of_size(tallied.visits, placing.held_out, sizes.dbh)
    placing = replace(placing, visits=visits)

    gaps = Gaps.none(visits.count)
    states = with_broken_tops(sizes, status.states)
    dbh, height = usable_sizes(sizes, visits, species, states, gaps, for_curve)
    expansion = read_expansion(book, settings, visits, dbh, in_inches=sizes.dbh_unit == "in")
    live = (states <= State.BROKEN) & ~copies
    live &= True if expansion.count is None else expansion.count != 0
    if trained is None and expansion.per_ha is not None:
        if expansion.count is None and expansion.expansion_column is None:
            question_unnamed_counts(book, settings, visits, dbh, species)
        expansion = _checked_sums(
            replace(tallied, visits=visits, dbh=dbh), placing, sizes, settings, expansion, live, gaps
        )
        if settings.status is None and not status.column and not (states > State.BROKEN).any():
            book.account.remark(say("No column says which trees are dead, so all count as live. See {@status}."))
    record = Record(
        states=states,
        counted=live,
        typed_dbh=np.where(book[sizes.dbh_column].typos, np.inf, sizes.dbh),
        dbh=dbh,
        height=height,
        has_species=book[species].labels.codes >= 0 if species else np.zeros(len(book), bool),
        per_ha=expansion.per_ha,
        own_expansions=expansion.expansion_column is not None,
    )
    add_unmeasured(gaps, visits, record)
    sound = sound_trees(book, states, dbh, height, for_curve) & ~copies
    if trained is None:
        book.account.note(visits.codes < 0, say("excluded: on no known plot"))
    in_top_class = marked(book, "crown_class", "dominant", "dominant_class")
    return TreeList(
        book=book,
        columns=_columns(sizes, settings, species, visits, status, expansion, trained),
        visits=visits,
        held_out=placing.held_out,
        dbh=dbh,
        height=np.where(np.isfinite(height), sizes.height, np.nan),
        sound=np.where(sound, height, np.nan),
        live=live,
        standing_dead=(states == State.DEAD) & ~copies,
        states=states,
        numbers=np.where(copies, -1, tallied.trees.codes).astype(np.int32),
        named_by=list(dict.fromkeys([*visits.plot.columns, *tallied.trees.columns])),
        dominant=live & ((states == State.DOMINANT) | (in_top_class & (states < State.BROKEN))),
        count=expansion.count,
        per_ha=expansion.per_ha,
        factor_columns=[name for name in (expansion.count_column, expansion.expansion_column) if name],
        plot_hectares=expansion.areas.hectares if expansion.areas and not expansion.baf else None,
        gaps=gaps,
        for_curve=for_curve,
    )


def _checked_sums(
    tallied: Tallied,
    placing: Placing,
    sizes: Sizes,
    settings: TreeReading,
    expansion: Expansion,
    live: np.ndarray,
    gaps: Gaps,
) -> Expansion:
    """The expansion, once the sums that it gives are known to be those of whole, single plots."""
    book = sizes.book
    if (unplaced := live & np.isfinite(tallied.dbh) & (tallied.visits.codes < 0)).any():
        message = (
            "Row {rows} has no {plot}, and the rows around it do not show it, so some plot's sums would lack those "
            "trees. Fill in the plot, or remove the row."
        )
        plot = " + ".join(tallied.visits.plot.columns)
        raise DataError(say(message, rows=book.account.row_numbers(unplaced), plot=plot))
    assert expansion.per_ha is not None
    question_second_stems(sizes)
    stocking = Stocking.of(tallied, expansion, live)
    was_asked = bool(settings.plot_area or settings.expansion or settings.baf)
    if not placing.plots_are_sure and not is_one_plot(tallied, stocking, expansion, was_asked):
        return replace(expansion, per_ha=None)
    check_stocking(book, stocking, sizes, expansion, plots_named=bool(settings.plot))
    visit = np.where(live, tallied.visits.codes, -1)
    mistyped = odd_plots.wrong_area(stocking.hectares, stocking.basal_area)
    if expansion.areas:
        mistyped |= odd_plots.wrong_area_in_a_row(visit, len(mistyped), tallied.dbh, expansion.areas.hectares)
    gaps.blank(mistyped, say("the area seems mistyped"), means=False)
    overfull = odd_plots.overfull(visit, stocking.basal_area, tallied.dbh, tallied.height, expansion.per_ha)
    gaps.blank(overfull, say("no stand has room for so many trees of that diameter"))
    return expansion


def _columns(
    sizes: Sizes,
    settings: TreeReading,
    species: str | None,
    visits: Visits,
    status: Status,
    expansion: Expansion,
    trained: TreeColumns | None,
) -> TreeColumns:
    book = sizes.book
    ignores_numbers = book.is_none(settings.tree) or book.is_none(settings.visit)
    return TreeColumns(
        dbh=sizes.dbh_column,
        dbh_unit=sizes.dbh_unit,
        girth=sizes.is_girth,
        height=sizes.height_column,
        height_unit=trained.height_unit if trained and not sizes.height_column else sizes.height_unit,
        species=species,
        plot=visits.plot.columns,
        visit=visits.column,
        status="none" if book.is_none(settings.status) else status.column,
        dead=status.dead,
        live=status.live,
        plot_area=None if settings.plot_area is None else str(settings.plot_area),
        expansion=settings.expansion,
        tree=["none"] if ignores_numbers else book.named(settings.tree, "tree"),
        count=settings.count,
        baf=expansion.baf if settings.baf else None,
        visit_gap=None if settings.visit_gap is None else float(settings.visit_gap),
        units=dict(book.given_units),
        headers=list(book.columns),
    )
