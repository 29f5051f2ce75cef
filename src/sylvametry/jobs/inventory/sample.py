"""How the measured plots stand for the area: their strata, clusters and weights, and the area itself."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...fieldbook.areas import read_plot_areas
from ...fieldbook.design import Sample, StatedDesign, read_design
from ...fieldbook.forest_area import area_column, stated_hectares
from ...fieldbook.keys import Key, median_by, share_split
from ...fieldbook.plots import WIDESPREAD, remark_on_restart
from ...fieldbook.vocabulary import roles
from ...sampling.design import Design
from ...text import DataError, Setting, listed, say
from ..common.design import make_design
from .cruise import Cruise, plot_targets
from .settings import InventorySettings

AREAS_AGREE = 0.01  # of the whole: what rounding the strata's areas may cost


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """The plots that have a value, and what each stands for."""

    stated: StatedDesign
    design: Design  # Its weights add up to 1.
    plain_design: Design  # the same, with no finite-population factor and no allowance for post-strata
    clusters: Key  # false where each plot was drawn alone
    hectares: float | None
    fractions: np.ndarray | None  # the share of each stratum that its plots cover, if that is to count

    @property
    def strata(self) -> Key | None:
        return self.stated.strata.key if self.stated.strata else None


def read_sample(cruise: Cruise, measured: np.ndarray, settings: InventorySettings) -> Sampled:
    """Plots that lack the value pass their weight to the others of their stratum."""
    book = cruise.plots
    if not measured.any():
        raise DataError(say("No plot of this inventory was measured."))
    sample = Sample(drawn=cruise.occasion.rows, measured=measured, wanted=measured)
    target = None if cruise.trees else next(iter(plot_targets(book, settings)), None)
    stated = read_design(book, sample, target, settings, area_column(book, settings.area))
    clusters = _clusters(cruise, stated.strata.key if stated.strata else None, settings)
    _question_twin_stratum(cruise, stated)
    # A stratum with one plot may well outweigh the rest, and is handled as such.
    design = make_design(book, stated, clusters, keep_wild=settings.keep_wild or stated.weight_column is None)
    plain = replace(design, weights=design.weights / design.weights.sum())
    hectares = _hectares(cruise, stated, settings)

    if hectares:
        _refuse_small_area(cruise, measured, hectares)

    design = plain
    if settings.post_stratified:
        if not stated.are_areas_known:
            raise DataError(say("{@post_stratified} needs strata whose areas are known; see {@strata}."))
        design = design.post_stratified()
    fractions = _fractions(cruise, plain, hectares, settings) if settings.finite else None
    if fractions is not None:
        design = design.finite(fractions)
    return Sampled(
        stated=stated, design=design, plain_design=plain, clusters=clusters, hectares=hectares, fractions=fractions
    )


def _clusters(cruise: Cruise, strata: Key | None, settings: InventorySettings) -> Key:
    """The primary sampling units, where they are not the plots themselves."""
    book = cruise.plots
    plot = cruise.plot
    names = book.named(settings.group, "group") if settings.group else book.with_role("cluster")[:1]
    if not (names or settings.group) and len(plot.columns) > 1 and book.role(plot.columns[-1]) in ("point", "subplot"):
        names = [name for name in plot.columns[-2:-1] if book.role(name) in roles("plots")]
    if not names:
        return Key.of(book, [])
    # Where the plots' numbers restart within a larger unit, so do those of their clusters.
    outer = [name for name in plot.columns if name not in names and book.role(name) in roles("stands")]
    key = Key.of(book, [*outer, *names])
    if strata and not settings.post_stratified and share_split(key.codes, strata.codes) > WIDESPREAD:
        remark_on_restart(book, key, strata.columns[0])
        key = Key.of(book, [*strata.columns, *key.columns])
    elif strata and not settings.post_stratified and share_split(key.codes, strata.codes):
        message = "Some clusters lie in several strata, so the strata are taken as assigned after the plots were drawn."
        book.account.remark(say(message))
    if key.groups_among(cruise.measured) == cruise.measured.sum():
        return Key.of(book, [])
    book.account.chose(say("cluster"), key.columns)
    return key


def _question_twin_stratum(cruise: Cruise, stated: StatedDesign) -> None:
    """A mistyped stratum beside a column of areas is a stratum of one plot, whose area would count twice."""
    strata = stated.strata
    if strata is None or strata.area_column is None or strata.areas is None:
        return
    key = strata.key
    counts = np.bincount(key.codes[cruise.occasion.rows & (key.codes >= 0)], minlength=key.count)
    areas = strata.areas
    is_twin = (counts == 1) & np.isin(areas, areas[counts > 1])
    are_all_alike = np.count_nonzero(counts > 1) > 1 and not np.ptp(areas[counts > 0])
    if is_twin.any() and not are_all_alike:
        message = (
            "Stratum {names} has one plot, and the very area of another stratum. Correct its name or, if it is a "
            "stratum of its own, give the areas in a table with {@strata}."
        )
        raise DataError(say(message, names=listed(np.array(cruise.plots[key.columns[0]].spellings())[is_twin])))


def _hectares(cruise: Cruise, stated: StatedDesign, settings: InventorySettings) -> float | None:
    given = None if area_column(cruise.plots, settings.area) else stated_hectares(settings.area, cruise.is_in_inches)
    if given and stated.hectares and abs(given - stated.hectares) > AREAS_AGREE * given:
        message = "{@area} is {given:,.6g} ha, but the table's own areas add up to {own:,.6g} ha. Correct one of them."
        raise DataError(say(message, given=given, own=stated.hectares))
    if stated.strata and (column := stated.strata.area_column) and not (given or stated.hectares):
        message = "{name!r} gives no unit, so it serves as shares. For totals, give its unit, as in {advice}."
        cruise.plots.account.remark(say(message, name=column, advice=cruise.plots.units_advice({column: "ha"})))
    elif not (given or stated.hectares) and stated.are_areas_known:
        message = (
            "The strata's areas give no unit, so they serve as shares. For totals, head them area_ha or give {@area}."
        )
        cruise.plots.account.remark(say(message))
    return given or stated.hectares


def _refuse_small_area(cruise: Cruise, measured: np.ndarray, hectares: float) -> None:
    trees = cruise.trees
    if trees and trees.plot_hectares is not None:
        covered = np.nansum(median_by(trees.visits.codes, trees.plot_hectares, len(measured))[measured])
        _refuse_overfull(covered / hectares)


def _refuse_overfull(share: float) -> None:
    if share > 1 + AREAS_AGREE:
        message = "The plots cover {share:.0%} of the area that they sample. Check the units of both areas."
        raise DataError(say(message, share=share))


def _fractions(cruise: Cruise, design: Design, hectares: float | None, settings: InventorySettings) -> np.ndarray:
    """The share of each stratum's area that its plots cover."""
    if hectares is None:
        raise DataError(say("{setting} needs {other}.", setting=Setting("finite"), other=Setting("area")))
    fractions = design.stratum_sums(_plot_hectares(cruise, settings)) / (hectares * design.stratum_sums(design.weights))
    _refuse_overfull(fractions.max())
    return np.minimum(fractions, 1)


def _plot_hectares(cruise: Cruise, settings: InventorySettings) -> np.ndarray:
    """A plot with no area of its own, as an empty one may be, has the usual one."""
    trees = cruise.trees
    areas = None if trees else read_plot_areas(cruise.plots, settings.plot_area, cruise.is_in_inches)
    hectares = trees.plot_hectares if trees else areas.hectares if areas else None
    if hectares is None:
        raise DataError(say("{@finite} needs plots of fixed area; see {@plot_area}."))
    if trees:
        if share_split(trees.visits.codes, pd.factorize(hectares)[0]):
            raise DataError(say("{@finite} needs one area for all the trees of a plot, and these plots are nested."))
        hectares = median_by(trees.visits.codes, hectares, len(cruise.plots))
    return np.where(np.isnan(hectares), np.nanmedian(hectares), hectares)
