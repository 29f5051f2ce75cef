"""Which diameters and heights of a tree list are measurements, and which trees may shape a curve."""

import numpy as np

from ..settings.tables import Sizing
from ..tables.units import checked_unit, convert
from ..text import DataError, Setting, Text, listed, say
from . import odd_plots
from .book import Fieldbook
from .dimensions import BREAST_HEIGHT
from .gaps import Gaps
from .keys import median_by, per_row
from .modelled import modelled_heights
from .sizes import TALLEST, THICKEST, Sizes, describe_tree, stray_diameters
from .status import marked
from .status_words import State
from .visits import Visits

WHOLE_STEM = 0.999  # of the total height; a standing length under this is a broken tree's


def find_sizes(book: Fieldbook, settings: Sizing, needs_height: bool) -> Sizes:
    if settings.dbh and settings.girth:
        raise DataError(say("Give {@dbh} or {@girth}, not both."))
    girth = None if settings.dbh else book.find(settings.girth, "girth", "girth")
    is_girth = bool(girth and (settings.girth or not book.with_role("dbh")))
    dbh = girth if is_girth else book.find(settings.dbh, "dbh", "dbh")
    if dbh is None:
        message = "No column for diameter; found {found}. Name it with {@dbh}, or with {@girth} if it holds girths."
        raise DataError(say(message, found=listed(book.columns, 40)))
    if needs_height:
        height: str | None = book.need(settings.height, "height", say("height"), "height")
    else:
        height = book.find(settings.height, "height", "height")
    if height == dbh:
        raise DataError(say("Column {name!r} cannot be both the diameter and the height.", name=dbh))
    _state_unit(book, dbh, settings.dbh_unit, "dbh_unit")
    _state_unit(book, height, settings.height_unit, "height_unit")
    book.account.chose(say("girth") if is_girth else say("diameter"), dbh, book.units[dbh] or "cm")
    book.account.chose(say("height"), height, (height and book.units[height]) or "m")
    return Sizes(
        book=book,
        settings=settings,
        dbh_column=dbh,
        is_girth=is_girth,
        height_column=height,
        dbh=book.noted_numbers(dbh) / (np.pi if is_girth else 1),
        height=book.noted_numbers(height) if height else np.full(len(book), np.nan),
    )


def _state_unit(book: Fieldbook, name: str | None, given: str | None, setting: str) -> None:
    if name is None or given is None:
        return
    unit = checked_unit(given, "m", setting)
    if book.given_units.get(name, unit) != unit:
        raise DataError(say("{setting} and {@units} differ about {name!r}.", setting=Setting(setting), name=name))
    book.state_unit(name, unit)


def question_second_stems(sizes: Sizes) -> None:
    """A second diameter on a few trees is a fork's. On most of them, it is a second caliper reading or visit."""
    book = sizes.book
    for name in [] if sizes.settings.dbh or sizes.settings.girth else book.with_role("second_dbh"):
        if 0 < 2 * (book[name].numbers() > 0).sum() < (sizes.dbh > 0).sum():
            message = (
                "Column {name!r} looks like second stems, which the sums would lack. Give each stem a row of its "
                "own, or pass {first} to count the first alone."
            )
            first = Setting("girth" if sizes.is_girth else "dbh", sizes.dbh_column)
            raise DataError(say(message, name=name, first=first))


def with_broken_tops(sizes: Sizes, states: np.ndarray) -> np.ndarray:
    """A live tree whose standing length is under its total height has lost its top."""
    book = sizes.book
    for name in book.with_role("standing_length")[:1] if sizes.height_column else []:
        length = convert(book.numbers(name), book.units[name], sizes.height_unit, name)
        states = np.where((length > 0) & (length < WHOLE_STEM * sizes.height), np.maximum(states, State.BROKEN), states)
    return states


def usable_sizes(
    sizes: Sizes, visits: Visits, species: str | None, states: np.ndarray, gaps: Gaps, for_curve: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Diameters [cm] and heights [m], with NaN for each that is no measurement."""

    def unusable(why: Text) -> Text:
        return say("{why}, so no prediction", why=why) if for_curve else why

    book, account = sizes.book, sizes.book.account
    dbh, height = sizes.centimetres, sizes.metres
    modelled = modelled_heights(book, visits, species, dbh, height)
    height = np.where(modelled, np.nan, height)
    thick, slender = _in_other_units(book, visits, dbh, np.where(states < State.BROKEN, height, np.nan), gaps)
    suspect = thick | slender

    account.note(~(dbh > 0), unusable(say("no diameter")))
    account.note((dbh > THICKEST) & ~suspect, unusable(say("impossible diameter")))
    dbh = np.where((dbh > 0) & (dbh <= THICKEST) & ~suspect, dbh, np.nan)
    stray = stray_diameters(dbh)
    account.note(stray, unusable(say("excluded: diameter far above all others")))
    account.note(((height < 0) | (height > TALLEST)) & ~slender, say("impossible height, taken as not measured"))
    account.note(height == 0, say("height 0, taken as not measured"))
    account.note(modelled, say("modelled height, taken as not measured"))
    return np.where(stray, np.nan, dbh), np.where((height > 0) & (height <= TALLEST) & ~slender, height, np.nan)


def _in_other_units(
    book: Fieldbook, visits: Visits, dbh: np.ndarray, height: np.ndarray, gaps: Gaps
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of visits that are far too thick, and far too slender. No setting mends one plot: it is named."""
    visit = visits.codes
    slenderness = odd_plots.slenderness_by(visit, visits.count, dbh, height)
    thick = odd_plots.too_thick(visit, visits.count, dbh, slenderness)
    slender = odd_plots.too_slender(slenderness) & ~thick

    def leave_out(odd: np.ndarray, reason: Text) -> np.ndarray:
        rows = per_row(odd, visit, False)
        if odd.any():
            gaps.blank(odd, reason)
            book.account.note(rows, say("excluded: {reason}", reason=reason))
            size = describe_tree(*(median_by(np.where(rows, 0, -1), values, 1)[0] for values in (dbh, height)))
            message = "Check the units of plot {names}: the typical tree there is {size}."
            book.account.remark(say(message, names=visits.names(book, odd), size=size))
        return rows

    return (
        leave_out(thick, say("the plot's diameters seem to be in another unit")),
        leave_out(slender, say("the plot's trees are far too tall for their diameters")),
    )


def sound_trees(
    book: Fieldbook, states: np.ndarray, dbh: np.ndarray, height: np.ndarray, for_curve: bool
) -> np.ndarray:
    """The trees whose diameter and height may shape a curve.

    Each of the others gets its reason if the table is read for that; otherwise only those that are not live do.
    """
    note = book.account.note
    at_root_collar = marked(book, "diameter_method", "root_collar", "")
    if for_curve:
        note(height <= BREAST_HEIGHT, say("excluded: not above breast height"))
    dead = say("excluded: dead; the prediction is for a sound tree") if for_curve else say("excluded: dead")
    note(states >= State.DEAD, dead)
    note(np.isin(states, (State.GONE, State.FALLEN, State.CUT)), say("excluded: cut, fallen or missing"))
    note(states == State.UNSAMPLED, say("excluded: not sampled"))
    if for_curve:
        note(states == State.BROKEN, say("excluded: broken top; the prediction is for a sound tree"))
        note(at_root_collar & (states < State.BROKEN), say("excluded: the diameter is at the root collar"))
    return (height > BREAST_HEIGHT) & np.isfinite(dbh) & (states < State.BROKEN) & ~at_root_collar
