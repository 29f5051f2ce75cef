"""Sum a tree list to plots.csv: one row for each plot and visit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...fieldbook.account import note_column
from ...fieldbook.ages import AGE, dated_ages
from ...fieldbook.dimensions import basal_area
from ...fieldbook.keys import median_by
from ...fieldbook.stand_columns import plot_columns
from ...fieldbook.trees import TreeList
from ...fieldbook.vocabulary import roles
from ...mensuration import plots
from ...report.blocks import Section
from ...report.listing import Listing
from ...report.workbook import MOST_CELLS
from ...settings.tables import TreeReading
from ...tables.table import beside
from ...tables.units import convert
from ...text import DataError, Setting, Text, say

VOLUME = "volume_m3"


@dataclass(frozen=True, kw_only=True)
class PlotTable:
    table: pd.DataFrame  # in the order of the tree list
    remarks: list[Text]  # on how it was made
    warnings: list[Text]  # of the plots that are left blank

    def sheet(self) -> Section:
        keys = list(self.table.columns[: list(self.table.columns).index("trees_tallied")])
        listing = Listing(self.table, labels=[*keys, "species_1", "species_2"], as_typed=keys)
        too_long = say("Its {count:,} rows are in the CSV file.", count=len(self.table))
        return Section(say("Plot summary"), [too_long if self.table.size > MOST_CELLS else listing])


def tree_list_columns(settings: TreeReading) -> list[str | None]:
    """The roles and names that tell a tree list's sheet and header."""
    return [*roles("tree_list"), settings.dbh, settings.girth, settings.height]


def amount_column(name: str, unit: str) -> str:
    """Its name for one tree, as in `volume_m3`."""
    return name if not unit or name.endswith(f"_{unit}") else f"{name}_{unit}"


def check_dominant_rule(trees: TreeList, rule: str) -> None:
    if rule == "leading" and not trees.columns.species:
        message = "{setting} needs {other}."
        raise DataError(say(message, setting=Setting("dominant_rule", rule), other=Setting("species")))
    if rule == "marked" and not trees.dominant.any():
        raise DataError(say("{@dominant_rule:marked} needs trees that a status or a crown class marks as dominant."))


def plot_table(trees: TreeList, height: np.ndarray, amounts: dict[str, np.ndarray], rule: str) -> PlotTable:
    """Sums and means over each visit's live trees, from each row's height [m] and amounts, such as `volume_m3`.

    Whatever needs a height or an amount that is NaN is blank.
    """
    live = _LiveTrees.of(trees, height, amounts)
    gaps = trees.gaps
    leaders = np.where(gaps.no_means, -1, _leading_species(live))
    dominant = _dominant_height(live, rule, leaders)
    added = {
        **_counts(live),
        **_blanked(_densities(live), gaps.no_sums),
        **_blanked(_mean_sizes(live, dominant, trees), gaps.no_means),
        **_species_columns(live, leaders, trees),
        **_blanked(_amounts(live), gaps.no_sums),
    }
    notes = gaps.notes()
    if (wants_heights := _wants_heights(live, dominant, rule) & ~gaps.no_means).any():
        notes[say("no dominant height: it needs heights that were not measured")] = wants_heights
    if notes:
        added["note"] = note_column(notes, live.visits)
    _remark_on_marks(trees, rule)
    table = beside(_plot_columns(trees), added)
    return PlotTable(
        table=table.iloc[np.argsort(trees.visits.first_rows)].reset_index(drop=True),
        remarks=_remarks(live, rule, int(wants_heights.sum())),
        warnings=gaps.lines(trees.book, trees.visits),
    )


@dataclass(frozen=True, kw_only=True)
class _LiveTrees:
    """The rows that count in a plot's sums."""

    visit: np.ndarray
    visits: int
    dbh: np.ndarray  # cm
    height: np.ndarray  # m. A broken tree has the height that it was measured at.
    amounts: dict[str, np.ndarray]
    species: np.ndarray
    has_sound_height: np.ndarray
    is_marked: np.ndarray  # as dominant
    count: np.ndarray  # trees in the row
    is_per_ha: bool
    expansion: np.ndarray  # trees that the row stands for: per hectare, if the area is known
    weight: np.ndarray  # in a mean: the same, with the plot's usual one where the row has none

    @classmethod
    def of(cls, trees: TreeList, height: np.ndarray, amounts: dict[str, np.ndarray]) -> "_LiveTrees":
        rows = np.flatnonzero(trees.live & np.isfinite(trees.dbh) & (trees.visits.codes >= 0))
        visit = trees.visits.codes[rows]
        count = np.ones(len(rows)) if trees.count is None else trees.count[rows]
        expansion = count if trees.per_ha is None else trees.per_ha[rows]
        usual = plots.mean_by(visit, expansion, trees.visits.count)[visit]
        species = trees.columns.species
        return cls(
            visit=visit,
            visits=trees.visits.count,
            dbh=trees.dbh[rows],
            height=height[rows],
            amounts={name: values[rows] for name, values in amounts.items()},
            species=trees.book[species].labels.codes[rows] if species else np.zeros(len(rows), int),
            has_sound_height=np.isfinite(trees.sound[rows]),
            is_marked=trees.dominant[rows],
            count=count,
            is_per_ha=trees.per_ha is not None,
            expansion=expansion,
            weight=np.nan_to_num(np.where(np.isnan(expansion), usual, expansion), nan=1.0),
        )

    @property
    def volume(self) -> np.ndarray | None:
        return self.amounts.get(VOLUME)

    def visits_with(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.visit[chosen], minlength=self.visits) > 0


def _blanked(columns: dict[str, np.ndarray], unknown: np.ndarray) -> dict[str, np.ndarray]:
    return {name: np.where(unknown, np.nan, values) for name, values in columns.items()}


def _counts(live: _LiveTrees) -> dict[str, Any]:
    tallied = np.bincount(live.visit, np.nan_to_num(live.count), live.visits)
    return {
        "trees_tallied": tallied if (tallied % 1).any() else tallied.astype(np.int64),
        "heights_measured": np.bincount(live.visit[live.has_sound_height], minlength=live.visits),
    }


def _densities(live: _LiveTrees) -> dict[str, np.ndarray]:
    if not live.is_per_ha:
        return {}
    return {
        "stems_ha": plots.stems_per_ha(live.visit, live.visits, live.expansion),
        "basal_area_m2_ha": plots.basal_area_per_ha(live.visit, live.dbh, live.visits, live.expansion),
    }


def _mean_sizes(live: _LiveTrees, dominant: np.ndarray, trees: TreeList) -> dict[str, np.ndarray]:
    columns = trees.columns
    diameter = plots.quadratic_mean_diameter(live.visit, live.dbh, live.visits, live.weight)
    return {
        f"quadratic_mean_dbh_{columns.dbh_unit}": convert(diameter, "cm", columns.dbh_unit),
        f"dominant_height_{columns.height_unit}": convert(dominant, "m", columns.height_unit),
    }


def _amounts(live: _LiveTrees) -> dict[str, np.ndarray]:
    return {
        f"{name}_ha" if live.is_per_ha else name: plots.plot_total(live.visit, values, live.visits, live.expansion)
        for name, values in live.amounts.items()
    }


def _leading_species(live: _LiveTrees) -> np.ndarray:
    """By volume where every tree's is known, and else by basal area."""
    size = basal_area(live.dbh)
    if live.volume is not None:
        size = np.where(live.visits_with(np.isnan(live.volume))[live.visit], size, live.volume)
    return plots.leading_species(live.visit, live.species, live.weight * size, live.visits)


def _species_columns(live: _LiveTrees, leaders: np.ndarray, trees: TreeList) -> dict[str, np.ndarray]:
    if not trees.columns.species:
        return {}
    names = np.array([*trees.book[trees.columns.species].spellings(), None], object)
    columns = {}
    for rank, leader in enumerate(leaders, 1):
        is_leader = live.species == leader[live.visit]
        share = plots.basal_area_share(live.visit, live.dbh, is_leader, live.visits, live.weight)
        columns[f"species_{rank}"] = names[leader]
        columns[f"share_{rank}"] = np.where(leader >= 0, share, np.nan)
    return columns


def _dominant_height(live: _LiveTrees, rule: str, leaders: np.ndarray) -> np.ndarray:
    if rule == "marked":
        return plots.complete_mean(live.visit, live.height, live.visits, live.count * live.is_marked)
    if rule == "leading":
        return plots.dominant_height_of_species(live.visit, live.height, live.species, leaders, live.count)
    size = live.dbh if rule == "thickest" else live.height
    of_largest = plots.dominant_height if live.is_per_ha else plots.dominant_height_by_share
    return of_largest(live.visit, live.height, size, live.visits, live.weight)


def _wants_heights(live: _LiveTrees, dominant: np.ndarray, rule: str) -> np.ndarray:
    """The visits whose dominant height is blank for want of heights, and not for want of dominant trees."""
    unmeasured = np.isnan(live.height)
    return np.isnan(dominant) & live.visits_with(unmeasured & live.is_marked if rule == "marked" else unmeasured)


def _plot_columns(trees: TreeList) -> pd.DataFrame:
    """The table's own columns that describe the plot, and its age where dates give that."""
    of_trees = [trees.columns.dbh, trees.columns.height, trees.columns.status, trees.columns.count]
    table = plot_columns(trees.book, trees.visits, [name for name in of_trees if name])
    ages = [] if trees.book.with_role("age") else dated_ages(trees.book)
    if ages and np.array_equal(ages[0], ages[-1], equal_nan=True):
        table[AGE] = median_by(trees.visits.codes, ages[0], trees.visits.count).round(2)
    return table


def _remark_on_marks(trees: TreeList, rule: str) -> None:
    if rule != "marked" and trees.dominant.any() and not trees.book.with_role("crown_class"):
        message = "Some trees are marked as dominant. See {@dominant_rule:marked} to take dominant height from them."
        trees.book.account.remark(say(message))


def _remarks(live: _LiveTrees, rule: str, wanting_heights: int) -> list[Text]:
    remarks = [_describe_rule(rule, live.is_per_ha)]
    if not live.is_per_ha:
        message = (
            "With no plot area or expansion column, plots.csv has no sums per hectare of its own; see {@plot_area}."
        )
        remarks.append(say(message))
    if wanting_heights:
        message = "{count:,} plots lack a height that their dominant height needs, so it is blank."
        remarks.append(say(message, count=wanting_heights))
    if live.volume is not None and (lacking := int(live.visits_with(np.isnan(live.volume)).sum())):
        remarks.append(say("{count:,} plots have a tree with no volume, so their volume is blank.", count=lacking))
    return remarks


def _describe_rule(rule: str, is_per_ha: bool) -> Text:
    if rule == "marked":
        return say("Dominant height is the mean height of the trees that are marked as dominant.")
    if rule == "leading":
        return say("Dominant height is the mean of the three tallest trees of each of the two leading species.")
    if is_per_ha:
        message = "Dominant height is the mean height of the 100 {which} trees per hectare."
    else:
        message = "With no plot area, dominant height is the mean height of the {which} fifth of each plot's trees."
    return say(message, which=say("thickest") if rule == "thickest" else say("tallest"))
