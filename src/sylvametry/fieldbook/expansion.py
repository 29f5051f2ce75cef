"""What a row of a tree list stands for: a count of trees, and so many per hectare."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..settings.tables import TreeReading
from ..tables.cells import spell
from ..tables.units import checked_unit, convert, per_area, quantity
from ..tables.words import key, tidy
from ..text import DataError, Setting, say
from .areas import PlotAreas, plain_area_column, read_plot_areas
from .book import Fieldbook
from .dimensions import basal_area
from .keys import combined, median_by, per_row, repeated, share_split, tally, values_per_key
from .stand_columns import spread_over_plots, value_codes
from .tree_numbers import CHANCE_REPEATS
from .visits import Visits
from .vocabulary import is_special

# One tree on a plot of 40 m². A number that is the same throughout a plot, and larger, is the stand's total.
LARGEST_EXPANSION = 250
# Prism factors in m²/ha seldom reach 5, and those in ft²/ac start there.
SMALLEST_US_FACTOR = 5
OFTEN_REPEATED = 0.3  # of a plot's rows. Counts are, and the numbers of trees with second stems are not.
DENSE = 80  # m²/ha; few surveys have a typical plot above this
FEW_BLANK_COUNTS = 0.05  # of the rows, which were overlooked rather than left blank on purpose
# A tally by diameter class has at most so many classes. With so many rows, single trees would share some of them.
MOST_CLASSES = 40
FEWEST_TALLY_ROWS = 30
SELDOM_VARIES = (
    0.2  # of the visits. A column that varies within no more is the plots' own, or a count that is mostly 1.
)
CLEARLY_FEWER = 0.8  # different values under one reading of an expansion, for each under the other
_PER_AREA = {
    "/ac": re.compile(r"acre|(^|[^a-z])(ac|tpa)([^a-z]|$)"),
    "/ha": re.compile(r"hectare|公顷|(^|[^a-z])(ha|tph|sph|hm2)([^a-z]|$)"),
    "/mu": re.compile(r"亩"),
}


@dataclass(frozen=True, kw_only=True)
class Expansion:
    count: np.ndarray | None  # trees tallied in each row; None where each row is one
    per_ha: np.ndarray | None  # trees per hectare that each row stands for, its count included
    areas: PlotAreas | None = None
    count_column: str | None = None
    expansion_column: str | None = None
    baf: str | None = None  # a column, or a number with its unit


@dataclass(frozen=True)
class _Sources:
    book: Fieldbook
    settings: TreeReading
    visits: Visits
    dbh: np.ndarray
    in_inches: bool


def read_expansion(
    book: Fieldbook, settings: TreeReading, visits: Visits, dbh: np.ndarray, in_inches: bool
) -> Expansion:
    """A setting wins over any column. Among columns, an expansion wins, then a prism factor, then the plot area."""
    sources = _Sources(book, settings, visits, dbh, in_inches)
    given = [name for name in ("expansion", "baf", "plot_area") if _is_given(book, getattr(settings, name))]
    if "expansion" in given and len(given) > 1:
        message = "{@expansion} and {other} each say what a row stands for. Give one of them."
        raise DataError(say(message, other=Setting(given[1])))
    expansion = _expansion_column(sources) if given in ([], ["expansion"]) else None
    baf = settings.baf
    if expansion and (book.role(expansion) == "baf" or _measures(book.units[expansion]) == "basal area"):
        baf, expansion = expansion, None
    count_column, count = _counts(sources, expansion)
    if expansion:
        given_ha = _per_hectare(sources, expansion)
        if count is not None and count_column:
            is_whole_row = _includes_count(sources, expansion, given_ha, count_column, count)
            given_ha = given_ha if is_whole_row else given_ha * count
        return Expansion(count=count, per_ha=given_ha, count_column=count_column, expansion_column=expansion)

    baf, factors = _prism_factors(sources, baf, count, only_if_partial=given == ["plot_area"])
    areas = None
    if factors is None or np.isnan(factors[np.isfinite(dbh)]).any():  # Small trees may be on a fixed plot.
        areas = _plot_areas(sources)
    elif "plot_area" in given:
        raise DataError(say("Every tree has a prism factor, so {@plot_area} applies to none."))
    elif not given and settings.plot_area is None:
        _question_fixed_plots(book, baf)
    per_ha = None
    if factors is not None or areas:
        by_area = 1 / areas.hectares if areas else np.nan
        by_prism = np.nan if factors is None else factors / basal_area(dbh)
        per_ha = np.where(np.isnan(by_prism), by_area, by_prism) * (1 if count is None else count)
    return Expansion(count=count, per_ha=per_ha, areas=areas, count_column=count_column, baf=baf)


def _question_fixed_plots(book: Fieldbook, baf: str | None) -> None:
    for name in book.with_role("plot_area", "plot_radius"):
        if (value_codes(book, name) >= 0).any():
            message = (
                "The trees have both a prism factor and a plot area. Pass {@baf:{baf}} if they were tallied by "
                "prism, or {@plot_area:{area}} if on fixed plots."
            )
            raise DataError(say(message, baf=baf, area=name))


def uses_prism(book: Fieldbook, settings: TreeReading) -> bool:
    named = _is_given(book, settings.expansion) and book.role(book.column(str(settings.expansion), "expansion"))
    customary = settings.baf is None and not (settings.plot_area or settings.expansion) and book.with_role("baf")
    return bool(_is_given(book, settings.baf) or named == "baf" or customary)


def _is_given(book: Fieldbook, value: object) -> bool:
    return value is not None and not book.is_none(str(value))


def _measures(unit: str | None) -> str | None:
    return unit and quantity(unit)


def area_in_header(book: Fieldbook, name: str) -> str | None:
    """`/ha`, `/ac` or `/mu`, wherever in a header it stands."""
    words = tidy(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    in_words = next((unit for unit, pattern in _PER_AREA.items() if pattern.search(words)), None)
    return per_area(book.units[name]) if book.units[name] else in_words  # type: ignore[arg-type]


def _expansion_column(sources: _Sources) -> str | None:
    book = sources.book
    if name := book.find(sources.settings.expansion, "expansion", "expansion"):
        return name
    if sources.settings.expansion is not None or book.with_role("baf"):
        return None
    for name in book.columns:
        unit = area_in_header(book, name)
        role = book.role(name)
        is_density = role == "stems" or (role is None and re.match("tp[ah]|exp|trees?", key(name)))
        if is_density and _measures(unit) == "count per area" and book[name].numeric and _is_of_trees(sources, name):
            return name
    return None


def _is_of_trees(sources: _Sources, name: str) -> bool:
    """Whether a number of trees per hectare is what each row stands for, and not its stand's total."""
    book, visits = sources.book, sources.visits
    values = book[name].numbers()
    codes = value_codes(book, name)
    if not visits.key or not np.isfinite(values).any():
        return False
    if share_split(visits.codes, codes) > 0.5:
        return True
    # Plots of one size share their factor, while no two stands have the same total.
    is_small = convert(np.nanmedian(values), area_in_header(book, name), "/ha") <= LARGEST_EXPANSION
    return bool(is_small and 2 * (codes.max() + 1) <= visits.count and not book.with_role("plot_area"))


def _per_hectare(sources: _Sources, name: str) -> np.ndarray:
    book = sources.book
    unit = area_in_header(book, name)
    if unit is None and sources.in_inches:
        message = (
            "Column {name!r} says how many trees a row stands for, but not on what area. Pass {acre} if it is per "
            "acre, or {hectare} if per hectare."
        )
        acre, hectare = (book.units_advice({name: each}) for each in ("/ac", "/ha"))
        raise DataError(say(message, name=name, acre=acre, hectare=hectare))
    book.account.chose(say("trees that a row stands for"), name, unit or "/ha")
    is_written = np.isfinite(book[name].numbers()[np.isfinite(sources.dbh)])
    if 2 * is_written.sum() < len(is_written):
        spread_over_plots(book, name, sources.visits)
    values = convert(book.noted_numbers(name), unit, "/ha", name)
    return np.where(values >= 0, values, np.nan)


def _counts(sources: _Sources, expansion: str | None) -> tuple[str | None, np.ndarray | None]:
    book, given = sources.book, sources.settings.count
    if given is not None:
        name = book.find(given, "count")
    else:
        bare = [name for name in book.with_role("counted", "count", "stems") if not book.units[name]]
        name = next((name for name in bare if name != expansion and _holds_counts(sources, name)), None)
    if name is None:
        return None, None
    values = book.noted_numbers(name)
    if (values < 0).any():
        message = "Column {name!r} counts trees, but row {rows} is below zero."
        raise DataError(say(message, name=name, rows=book.account.row_numbers(values < 0)))
    book.account.chose(say("trees in a row"), name)
    is_blank = np.isnan(values) & ~book[name].typos
    if book.role(name) != "counted" and (values == 1).any():
        _question_blank_counts(book, name, is_blank & np.isfinite(sources.dbh))
    return name, np.where(is_blank, 1, values)


def _question_blank_counts(book: Fieldbook, name: str, is_blank: np.ndarray) -> None:
    """Where single trees are written as 1, a blank may be a class of a tally sheet that had none."""
    if is_blank.sum() > max(FEW_BLANK_COUNTS * len(book), 1):
        message = (
            "Column {name!r} has 1 for some trees, and is blank in {count:,} rows ({rows}). Fill those in: 0 where "
            "there was no tree, and 1 where there was one."
        )
        raise DataError(say(message, name=name, count=int(is_blank.sum()), rows=book.account.row_numbers(is_blank)))
    book.account.note(is_blank, say("{name} is blank, and is taken as one tree", name=name))


def question_unnamed_counts(
    book: Fieldbook, settings: TreeReading, visits: Visits, dbh: np.ndarray, species: str | None
) -> None:
    """A list with one row to each plot, species and diameter class is a tally, and its counts must be somewhere."""
    rows = np.isfinite(dbh)
    classes, limits = pd.factorize(dbh)
    if settings.count or book.with_role("tree") or len(limits) > MOST_CLASSES or rows.sum() < FEWEST_TALLY_ROWS:
        return
    kinds = [book[species].labels.codes] if species else []
    if 2 * len(limits) > rows.sum() or repeated(visits.codes, *kinds, classes).any():
        return
    sources = _Sources(book, settings, visits, dbh, in_inches=False)
    for name in book.columns:
        is_unknown = book.role(name) in (None, "row") and not book.units[name] and name not in visits.key.columns
        if is_unknown and _holds_counts(sources, name) and (book[name].numbers() == 1).any():
            message = (
                "Each diameter has one row to a plot, as in a tally by classes. Pass {@count:{name}} if that column "
                "counts the trees, or {@count:none} if each row is one tree."
            )
            raise DataError(say(message, name=name))


def _holds_counts(sources: _Sources, name: str) -> bool:
    """Not so for a plot's total of trees, for their running number, or for a measurement headed `N`."""
    book, visit = sources.book, sources.visits.codes
    if not book[name].numeric:
        return False
    values = book[name].numbers()
    codes = value_codes(book, name)
    if book.role(name) == "counted":  # An inventory's own column, which holds nothing else.
        return True
    if not book[name].is_whole or not np.isfinite(values).any():
        return False
    if share_split(visit, codes) <= SELDOM_VARIES:
        return bool(np.nanmedian(np.where(np.isnan(values), 1, values)) == 1 and np.nanmax(values) > 1)
    share_repeated = repeated(visit, codes).mean()
    if is_special(name, "tree_number") and share_repeated < OFTEN_REPEATED:
        return False
    if _counts_rows_of_a_tree(sources, values):
        return False
    is_running = share_repeated < CHANCE_REPEATS and np.median(values_per_key(visit, codes)) > 3
    return not (is_running and np.nanmedian(np.abs(np.diff(values))) == 1)


def _counts_rows_of_a_tree(sources: _Sources, values: np.ndarray) -> bool:
    """Whether it is the number of a tree's stems, in a table where each of them has a row already."""
    numbers = [sources.book[name].identities() for name in sources.book.with_role("tree")[:1]]
    if not numbers or not (values > 1).any():
        return False
    tree = combined(sources.visits.codes, *numbers)
    return bool(np.mean((per_row(tally(tree, 0), tree, 0) == values)[values > 1]) > 0.5)


def _includes_count(sources: _Sources, name: str, per_ha: np.ndarray, count_column: str, count: np.ndarray) -> bool:
    """Whether an expansion is the whole row's. It is if dividing it by the count leaves fewer different values."""
    if sources.settings.count is not None or (count == 1).all():
        return False
    rows = count > 0
    visit = sources.visits.codes[rows]
    as_given, per_tree = (
        values_per_key(visit, pd.factorize(np.round(np.log(values + 1e-9), 2))[0]).sum()
        for values in (per_ha[rows], per_ha[rows] / count[rows])
    )
    if CLEARLY_FEWER * max(as_given, per_tree) > min(as_given, per_tree):
        return bool(per_tree < as_given)
    message = (
        "Rows have both a count and an expansion. Pass {@count:{count}} if {name!r} is for each tree counted, or "
        "{@count:none} if it is for the whole row."
    )
    raise DataError(say(message, count=count_column, name=name))


def _prism_factors(
    sources: _Sources, given: object, count: np.ndarray | None, only_if_partial: bool
) -> tuple[str | None, np.ndarray | None]:
    """The column or number of the basal area factor, and each row's in m²/ha."""
    book = sources.book
    text = None if given is None else str(given)
    stated = re.fullmatch(r"([\d.,]+) ?(.*)", tidy(text)) if text and not book.match(text) else None
    if stated:
        name = "baf"
        number = float((spell(stated[1])[0] or "nan").replace(",", "."))
        if not number > 0:
            raise DataError(say("{@baf} takes a column, or a number above zero; not {value!r}.", value=text))
        values = np.full(len(book), number)
        pair = next((unit for each, unit in book.unit_pairs.items() if key(each) == "baf"), None)
        unit = checked_unit(stated[2], "m2/ha", "baf") if stated[2] else pair
    elif name := book.find(text, "baf", "baf") or "":
        if not (book.with_role("plot_area") or sources.settings.plot_area):
            spread_over_plots(book, name, sources.visits)
        values = book.noted_numbers(name)
        values = np.where(values > 0, values, np.nan)
        if np.isnan(values).all() or (only_if_partial and np.isfinite(values[np.isfinite(sources.dbh)]).all()):
            return None, None
        unit = book.units[name]
    else:
        return None, None
    if unit is None and np.nanmedian(values) >= SMALLEST_US_FACTOR:
        _question_factor(sources, name, values, count, is_number=bool(stated))
    unit = unit or "m2/ha"
    shown = f"{values[0]:g}" if stated else name
    book.account.chose(say("prism factor"), shown, unit)
    return f"{values[0]!s}{unit}" if stated else name, convert(values, unit, "m2/ha", name)


def _question_factor(
    sources: _Sources, name: str, factors: np.ndarray, count: np.ndarray | None, is_number: bool
) -> None:
    visit = sources.visits.codes
    weights = np.nan_to_num(factors * (1 if count is None else count))
    usual = float(np.median(np.bincount(visit[visit >= 0], weights[visit >= 0])))
    is_round = np.nanmedian(factors) % SMALLEST_US_FACTOR == 0
    if usual <= DENSE and not (sources.in_inches and (is_round or not is_number)):
        return
    us, metric = (sources.book.units_advice({name: unit}) for unit in ("ft2/ac", "m2/ha"))
    message = (
        "The prism factor gives no unit, and in m²/ha the typical point would have {usual:.0f} m²/ha. Pass {us} if "
        "it is in ft²/ac, or {metric} if it is in m²/ha."
    )
    raise DataError(say(message, usual=usual, us=us, metric=metric))


def _plot_areas(sources: _Sources) -> PlotAreas | None:
    """Each row's area. A blank takes its visit's or else its plot's, where that has only one."""
    book, visits = sources.book, sources.visits
    areas = read_plot_areas(book, sources.settings.plot_area, sources.in_inches)
    if sources.settings.plot_area is None:
        if areas is None and (name := plain_area_column(book, visits.count)):
            _question_subplots(sources, name)
            areas = read_plot_areas(book, name, sources.in_inches)
        areas = _with_subplot_areas(sources, areas)
    if areas is None or not np.isnan(areas.hectares).any():
        return areas
    hectares = areas.hectares
    for codes in (visits.codes, visits.plot.codes_or_one):
        count = int(codes.max()) + 1
        is_one = values_per_key(codes, pd.factorize(hectares)[0]) == 1
        own = per_row(np.where(is_one, median_by(codes, hectares, count), np.nan), codes, np.nan)
        hectares = np.where(np.isnan(hectares), own, hectares)
    return replace(areas, hectares=hectares)


def _question_subplots(sources: _Sources, name: str) -> None:
    book = sources.book
    for subplot in [each for each in book.with_role("subplot") if each not in sources.visits.key.columns]:
        if share_split(sources.visits.codes, book[subplot].labels.codes):
            message = (
                "Plots have several values of {subplot!r}. Pass {@plot_area:{name}} if that is the whole plot's "
                "area; if it is each part's, give the whole plot's with {@plot_area}."
            )
            raise DataError(say(message, subplot=subplot, name=name))


def _with_subplot_areas(sources: _Sources, areas: PlotAreas | None) -> PlotAreas | None:
    """A smaller area that is written on some trees only is the one that they were tallied on."""
    book = sources.book
    names = [name for name in book.with_role("subplot_area") if (value_codes(book, name) >= 0).any()]
    small = read_plot_areas(book, names[0], sources.in_inches) if areas and names else None
    if areas is None or small is None:
        return areas
    on_small = np.isfinite(small.hectares)
    if on_small[np.isfinite(sources.dbh)].all():
        message = (
            "Every tree has both {area!r} and {small!r}. Pass {@plot_area:{area}} if all were tallied on the whole "
            "plot; if not, blank the second for those that were."
        )
        raise DataError(say(message, area=areas.column, small=names[0]))
    return replace(areas, hectares=np.where(on_small, small.hectares, areas.hectares))
