"""Whether the sums per hectare can be those of single plots."""

from dataclasses import dataclass

import numpy as np

from ..tables.units import convert
from ..text import DataError, Setting, Text, say, sentences
from .book import Fieldbook
from .dimensions import basal_area
from .expansion import DENSE, Expansion
from .keys import combined, in_blocks, median_by, repeated, share_split, tally
from .repeats import Tallied
from .sizes import Sizes
from .vocabulary import roles

# m²/ha in the typical plot. Only groves of redwood pass the first, and nothing passes the second.
DENSEST, IMPOSSIBLE = 250, 1000
SPARSEST = 1
LARGEST_PLOT, FEWEST_STEMS = 20, 10  # ha and trees/ha. A plot may be as large, but not also as empty.
FEWEST_TREES = 5  # in each part, for a column to be taken for the plot's


@dataclass(frozen=True)
class Stocking:
    """Each visit's sums per hectare, over its live trees with diameters."""

    basal_area: np.ndarray
    stems: np.ndarray
    hectares: np.ndarray

    @classmethod
    def of(cls, tallied: Tallied, expansion: Expansion, live: np.ndarray) -> "Stocking":
        assert expansion.per_ha is not None
        visit, count = tallied.visits.codes, tallied.visits.count
        rows = live & (visit >= 0) & np.isfinite(tallied.dbh * expansion.per_ha)
        factor = expansion.per_ha[rows]
        return cls(
            basal_area=np.bincount(visit[rows], factor * basal_area(tallied.dbh[rows]), count),
            stems=np.bincount(visit[rows], factor, count),
            hectares=median_by(visit, expansion.areas.hectares, count) if expansion.areas else np.full(count, np.nan),
        )

    @property
    def usual(self) -> float:
        stocked = self.basal_area[self.basal_area > 0]
        return float(np.median(stocked)) if len(stocked) else np.nan


def is_one_plot(tallied: Tallied, stocking: Stocking, expansion: Expansion, was_asked: bool) -> bool:
    """Where no column is known to name the plots: whether the table, or each of its stands, is one plot.

    It stops if a column looks like the plots', or if the user asked for sums that would cover several.
    """
    book, visit = tallied.book, tallied.visits.codes
    stands = tallied.visits.plot.columns
    whole = ",".join(stands) or "none"
    again = repeated(visit, tallied.trees.codes)
    areas = None if stands else expansion.areas
    areas_differ = bool(areas and np.nanmax(areas.hectares) > np.nanmin(areas.hectares))
    crowded = stocking.usual > DENSE or tallied.are_many(again) or areas_differ
    if name := _plot_like_column(tallied, crowded):
        message = (
            "No column is known to name the plots, so each sum per hectare would cover several. Pass {@plot:{name}} "
            "if that column names them, or {@plot:{whole}} if the trees do stand on one plot."
        )
        raise DataError(say(message, name=",".join([*stands, name]), whole=whole))
    if not crowded:
        if not stands:
            book.account.remark(say("No column names the plots, so the table is summed as one. See {@plot}."))
        return True
    message = (
        "No column names the plots, and the trees seem to be from several: they sum to {basal_area:,.0f} m²/ha. "
        "Name the column with {@plot} to get sums per hectare, or pass {@plot:{whole}} if they do stand on one plot."
    )
    text = say(message, basal_area=stocking.usual, whole=whole)
    if was_asked:
        raise DataError(text)
    book.account.remark(text)
    return False


def _plot_like_column(tallied: Tallied, crowded: bool) -> str | None:
    book, visit = tallied.book, tallied.visits.codes
    used = tallied.visits.key.columns
    known = [name for name in book.with_role(*roles("plots"), "subplot", "row") if name not in used]
    for name in [*known, *tallied.unclaimed()]:
        codes = book[name].identities()
        part = combined(visit, codes)
        if share_split(visit, codes) < 0.5 or np.median(tally(part, 0)) < FEWEST_TREES:
            continue
        if name in known:
            # The quadrats or rows of one large plot come in blocks too, but their sum is a credible one.
            if crowded or book.role(name) in roles("plots"):
                return name
        elif in_blocks(part) or (crowded and tallied.explains(name, repeated(visit, tallied.trees.codes))):
            return name
    return None


def check_stocking(book: Fieldbook, stocking: Stocking, sizes: Sizes, expansion: Expansion, plots_named: bool) -> None:
    """Refuse a typical plot that no forest has, and say which units would mend it."""
    usual = stocking.usual
    is_vast = np.isfinite(stocking.hectares).any() and np.nanmedian(stocking.hectares) > LARGEST_PLOT
    is_empty = is_vast and np.median(stocking.stems) < FEWEST_STEMS
    if not (usual > (IMPOSSIBLE if plots_named else DENSEST) or is_empty):
        return
    advice = [*_other_sizes(usual, sizes), *_other_areas(book, usual, stocking, expansion)]
    if not advice:
        message = (
            "Check the units, what a row stands for, and that {@plot} names every column that tells the plots apart."
        )
        advice = [say(message)]
    message = "The typical plot would have {basal_area:,.4g} m²/ha of basal area, which is not credible."
    raise DataError(sentences(say(message, basal_area=usual), *advice))


def _other_sizes(usual: float, sizes: Sizes) -> list[Text]:
    if usual < IMPOSSIBLE or sizes.book.states_unit(sizes.dbh_column):
        return []
    return [
        sizes.advice(each)
        for each in sizes.other_readings()
        if SPARSEST < usual * convert(1.0, each.dbh_unit, sizes.dbh_unit) ** 2 < DENSE
    ][:1]


def _other_areas(book: Fieldbook, usual: float, stocking: Stocking, expansion: Expansion) -> list[Text]:
    areas = expansion.areas
    if areas is None or areas.unit is None:
        return []
    typed = float(convert(np.nanmedian(stocking.hectares), "ha", areas.unit))
    advice = []
    for unit in ("m2", "ha", "mu", "ac"):
        other = usual / convert(1.0, unit, areas.unit)
        if SPARSEST < other < 2 * DENSE:
            units = (
                book.units_advice({areas.column: unit}) if areas.column else Setting("plot_area", f"{typed:g}{unit}")
            )
            advice.append(say("Pass {units} if it has {basal_area:.3g} m²/ha.", units=units, basal_area=other))
    return advice
