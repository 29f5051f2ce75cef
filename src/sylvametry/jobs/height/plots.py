"""Sum a filled tree list to one row per plot and visit."""

from typing import Any

import numpy as np
import pandas as pd

from ...fieldbook.account import note_column
from ...fieldbook.ages import AGE, dated_ages
from ...fieldbook.book import open_fieldbook
from ...fieldbook.dimensions import basal_area
from ...fieldbook.keys import median_by, tally
from ...fieldbook.stand_columns import plot_columns
from ...fieldbook.trees import TreeList
from ...tables.table import Source, beside
from ...tables.units import convert
from ...text import DataError, Setting, Text, listed, say
from .trees import DOMINANT_SHARE, DOMINANTS_PER_HA, leading_mean, mean_by

DOMINANT_RULES = ("thickest", "tallest", "leading", "marked")
DOMINANTS_PER_SPECIES = 3
MOST_SPECIES_NAMED = 20


def tree_volumes(source: Source, trees: TreeList, height: np.ndarray) -> np.ndarray:
    """V [m³] = a·D^b·H^c by species. A row with a blank species, or `*`, serves all the others."""
    species = trees.columns.species
    equations = open_fieldbook(source, wanted=["species", "a", "b", "c"])
    values = np.column_stack([equations.numbers(equations.column(name, "volume_equations")) for name in "abc"])
    if not (np.isfinite(values).all() and (values[:, 0] > 0).all()):
        raise DataError(say("{@volume_equations}: every row needs numbers a, b and c, with a above zero."))
    name = equations.find(None, "volume_equations", "species") or (species and equations.match(species))
    kinds = pd.Index(np.asarray(equations[name].labels.astype(object)) if name else [None] * len(values)).fillna("")
    if kinds.has_duplicates:
        message = "{setting}: {names} is listed more than once."
        raise DataError(say(message, setting=Setting("volume_equations"), names=listed(kinds[kinds.duplicated()])))
    place = np.full(len(height), kinds.get_indexer([""])[0])
    if species:
        labels = trees.book[species].labels
        own = np.append(kinds.get_indexer(labels.categories), -1)[labels.codes]
        place = np.where(own >= 0, own, place)
    a, b, c = np.vstack([values, np.full(3, np.nan)])[place].T
    return a * trees.dbh**b * height**c


def name_missing_equations(trees: TreeList, volume: np.ndarray) -> list[Text]:
    """Note the live trees that no equation served, and their plots; and give a warning that names their species."""
    lacking = trees.live & np.isfinite(trees.dbh) & np.isnan(volume)
    if not lacking.any():
        return []
    book, species = trees.book, trees.columns.species
    codes = book[species].labels.codes[lacking] if species else np.array([-1])
    spelled = book[species].spellings() if species else []
    commonest = pd.Series(codes).value_counts().index
    names: str = listed([spelled[code] for code in commonest if code >= 0], MOST_SPECIES_NAMED)
    if -1 in commonest:
        names = say("{names} and trees with no species", names=names) if names else say("trees with no species")
    visits = tally(trees.visits.codes, trees.visits.count, lacking) > 0
    book.account.note(lacking, say("no volume equation for the species"))
    trees.gaps.caution(visits, say("no volume: a species has no equation"))
    message = (
        "There is no volume equation for {names}, so {plots:,} of {all:,} plots have no volume. Add a row for each to "
        "the table of {@volume_equations}, or one whose species is * for all others."
    )
    return [say(message, names=names, plots=int(visits.sum()), all=len(visits))]


def check_dominant_rule(trees: TreeList, rule: str) -> None:
    if rule == "leading" and not trees.columns.species:
        raise DataError(
            say("{setting} needs {other}.", setting=Setting("dominant_rule", rule), other=Setting("species"))
        )
    if rule == "marked" and not trees.dominant.any():
        raise DataError(say("{@dominant_rule:marked} needs trees that a status or a crown class marks as dominant."))


class PlotSums:
    """Sums and means over each visit's live trees. Broken ones count at the height that they were measured at."""

    def __init__(self, trees: TreeList, filled: np.ndarray, volume: np.ndarray | None) -> None:
        self.trees = trees
        self.visits = trees.visits.count
        self.rows = rows = np.flatnonzero(trees.live & np.isfinite(trees.dbh) & (trees.visits.codes >= 0))
        self.visit = trees.visits.codes[rows]
        self.dbh = trees.dbh[rows]
        self.height = filled[rows]  # m
        self.volume = None if volume is None else volume[rows]
        self.count = np.ones(len(rows)) if trees.count is None else trees.count[rows]
        self.factor = self.count if trees.per_ha is None else trees.per_ha[rows]
        usual = mean_by(self.visit, self.factor, self.visits)[self.visit]
        self.weight = np.nan_to_num(np.where(np.isnan(self.factor), usual, self.factor), nan=1.0)
        species = trees.columns.species
        self.species = trees.book[species].labels.codes[rows] if species else np.zeros(len(rows), int)
        self.leaders = self._leading_species()

    def table(self, rule: str) -> tuple[pd.DataFrame, list[Text]]:
        """plots.csv, in the order of the tree list, and remarks on how it was made."""
        trees, columns = self.trees, self.trees.columns
        top, how = self._dominant_height(rule)
        remarks = [how]
        tallied = np.bincount(self.visit, np.nan_to_num(self.count), self.visits)
        added: dict[str, Any] = {
            "trees_tallied": tallied if (tallied % 1).any() else tallied.astype(np.int64),
            "heights_measured": np.bincount(self.visit[np.isfinite(trees.sound[self.rows])], minlength=self.visits),
        }
        if trees.per_ha is not None:
            added["stems_ha"] = self._sum(1.0)
            added["basal_area_m2_ha"] = self._sum(basal_area(self.dbh))
        else:
            message = (
                "With no plot area or expansion column, plots.csv has no sums per hectare of its own; see {@plot_area}."
            )
            remarks.append(say(message))
        mean_dbh = np.sqrt(self._mean(self.dbh**2, self.weight))
        added[f"quadratic_mean_dbh_{columns.dbh_unit}"] = convert(mean_dbh, "cm", columns.dbh_unit)
        added[f"dominant_height_{columns.height_unit}"] = convert(self._known(top), "m", columns.height_unit)
        added |= self._species_columns()
        if self.volume is not None:
            added["volume_m3" if trees.per_ha is None else "volume_m3_ha"] = self._sum(self.volume)
            if lacking := int(np.isnan(np.bincount(self.visit, self.volume, self.visits)).sum()):
                remarks.append(
                    say("{count:,} plots have a tree with no volume, so their volume is blank.", count=lacking)
                )
        if notes := trees.gaps.notes():
            added["note"] = note_column(notes, self.visits).astype(object)
        table = beside(self._constants(), added)
        return table.iloc[np.argsort(trees.visits.first_rows)].reset_index(drop=True), remarks

    def _sum(self, values: np.ndarray | float) -> np.ndarray:
        return np.where(self.trees.gaps.no_sums, np.nan, np.bincount(self.visit, self.factor * values, self.visits))

    def _mean(self, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return self._known(mean_by(self.visit, values, self.visits, weight))

    def _known(self, means: np.ndarray) -> np.ndarray:
        return np.where(self.trees.gaps.no_means, np.nan, means)

    def _constants(self) -> pd.DataFrame:
        trees = self.trees
        own = [trees.columns.dbh, trees.columns.height, trees.columns.status, trees.columns.count]
        table = plot_columns(trees.book, trees.visits, [name for name in own if name])
        ages = [] if trees.book.with_role("age") else dated_ages(trees.book)
        if ages and np.array_equal(ages[0], ages[-1], equal_nan=True):
            table[AGE] = median_by(trees.visits.codes, ages[0], self.visits).round(2)
        return table

    def _leading_species(self) -> np.ndarray:
        """Each visit's first and second species, by volume where it is known, and else by basal area."""
        size = basal_area(self.dbh)
        if self.volume is not None:
            complete = np.isfinite(np.bincount(self.visit, self.volume, self.visits))
            size = np.where(complete[self.visit], self.volume, size)
        named = self.species >= 0
        sums = pd.Series((self.weight * size)[named]).groupby([self.visit[named], self.species[named]]).sum()
        ranked = sums.sort_values(ascending=False, kind="stable").index.to_frame(index=False, name=["visit", "species"])
        rank = ranked.groupby("visit").cumcount().to_numpy()
        leaders = np.full((2, self.visits), -1)
        leaders[rank[rank < 2], ranked.visit[rank < 2]] = ranked.species[rank < 2]
        return np.where(self.trees.gaps.no_means, -1, leaders)

    def _species_columns(self) -> dict[str, np.ndarray]:
        if not self.trees.columns.species:
            return {}
        names = np.array([*self.trees.book[self.trees.columns.species].spellings(), None], object)
        columns = {}
        for rank, leader in enumerate(self.leaders, 1):
            share = self._mean((self.species == leader[self.visit]).astype(float), self.weight * basal_area(self.dbh))
            columns[f"species_{rank}"] = names[leader]
            columns[f"share_{rank}"] = np.where(leader >= 0, share, np.nan)
        return columns

    def _dominant_height(self, rule: str) -> tuple[np.ndarray, Text]:
        visit, height = self.visit, self.height
        if rule == "marked":
            top = mean_by(visit, height, self.visits, self.count * self.trees.dominant[self.rows])
            return top, say("Dominant height is the mean height of the trees that are marked as dominant.")
        if rule == "leading":
            wanted = np.full(self.visits, float(DOMINANTS_PER_SPECIES))
            chosen = [self.species == leader[visit] for leader in self.leaders]
            means = [leading_mean(height[c], height[c], visit[c], self.count[c], wanted) for c in chosen]
            counts = [np.minimum(np.bincount(visit[c], self.count[c], self.visits), wanted) for c in chosen]
            top = mean_by(np.tile(np.arange(self.visits), 2), np.ravel(means), self.visits, np.ravel(counts))
            return top, say(
                "Dominant height is the mean of the three tallest trees of each of the two leading species."
            )
        which = say("thickest") if rule == "thickest" else say("tallest")
        if self.trees.per_ha is not None:
            wanted = np.full(self.visits, float(DOMINANTS_PER_HA))
            message = "Dominant height is the mean height of the 100 {which} trees per hectare."
        else:
            wanted = np.maximum(DOMINANT_SHARE * np.bincount(visit, self.weight, self.visits), 1)
            message = "With no plot area, dominant height is the mean height of the {which} fifth of each plot's trees."
        size = self.dbh if rule == "thickest" else height
        return leading_mean(height, size, visit, self.weight, wanted), say(message, which=which)
