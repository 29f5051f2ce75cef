"""Sum a filled tree list to one row per plot and visit."""

from typing import Any

import numpy as np
import pandas as pd

from ...tables.table import Source, Table, read_table
from ...tables.units import convert
from ...tables.words import header
from ...text import DataError, Text, listed, say
from ..rows import beside
from .tally import Tally, TreeColumns
from .trees import DOMINANT_SHARE, DOMINANTS_PER_HA, leading_mean, mean_by

TREE_ROLES = (
    "tree",
    "dbh",
    "girth",
    "height",
    "status",
    "dead",
    "broken",
    "standing_length",
    "tree_class",
    "expansion",
)
CONSTANT = 0.8  # the share of plots in which a column must not vary, to count as the plot's
DOMINANTS_PER_SPECIES = 3


def plot_value(codes: np.ndarray, unit: np.ndarray, units: int) -> np.ndarray | None:
    """For a column that describes plots, a row holding each unit's value (-1 where it varies); else None."""
    rows = np.flatnonzero((codes >= 0) & (unit >= 0))
    sample = np.full(units, -1)
    sample[unit[rows]] = rows
    varies = np.bincount(unit[rows], codes[rows] != codes[sample[unit[rows]]], units) > 0
    testable = np.bincount(unit[rows], minlength=units) > 1
    return np.where(varies, -1, sample) if testable.any() and varies.sum() <= (1 - CONSTANT) * testable.sum() else None


def value_codes(table: Table, name: str) -> np.ndarray:
    column = table[name]
    return pd.factorize(column.numbers())[0] if column.numeric else column.labels.codes


def tree_volumes(source: Source, table: Table, layout: TreeColumns, dbh: np.ndarray, height: np.ndarray) -> np.ndarray:
    """V [m³] = a·D^b·H^c by species. A row with a blank species, or `*`, serves all the others."""
    equations = read_table(source, wanted=["species", "a", "b", "c"])
    values = np.column_stack([equations.numbers(equations.column(name, "--volume-equations")) for name in "abc"])
    if not (np.isfinite(values).all() and (values[:, 0] > 0).all()):
        raise DataError(say("--volume-equations: every row needs numbers a, b and c, with a above zero."))
    name = equations.find(None, "--volume-equations", "species") or (layout.species and equations.match(layout.species))
    kinds = pd.Index(np.asarray(equations[name].labels.astype(object)) if name else [None] * len(values)).fillna("")
    if kinds.has_duplicates:
        raise DataError(
            say(
                "{flag}: {names} is listed more than once.",
                flag="--volume-equations",
                names=listed(kinds[kinds.duplicated()]),
            )
        )
    place = np.full(len(table), kinds.get_indexer([""])[0])
    if layout.species:
        labels = table[layout.species].labels
        own = np.append(kinds.get_indexer(labels.categories), -1)[labels.codes]
        place = np.where(own >= 0, own, place)
    a, b, c = np.vstack([values, np.full(3, np.nan)])[place].T
    return a * dbh**b * height**c


def summarise(
    table: Table, layout: TreeColumns, tally: Tally, filled: np.ndarray, volume: np.ndarray | None, rule: str
) -> tuple[pd.DataFrame, list[Text]]:
    """Live trees only. `filled` is in metres, with broken trees at the height they were measured at."""
    unit_of = np.zeros(len(table), np.int64) if tally.unit is None else tally.unit.codes.astype(np.int64)
    units = 1 if tally.unit is None else len(tally.unit.categories)
    rows = np.flatnonzero(tally.live & np.isfinite(tally.dbh) & (unit_of >= 0))
    unit, dbh, height = unit_of[rows], tally.dbh[rows], filled[rows]
    factor = np.ones(len(rows)) if tally.per_ha is None else tally.per_ha[rows]
    weight = np.nan_to_num(np.where(np.isnan(factor), mean_by(unit, factor, units)[unit], factor), nan=1.0)
    basal = np.pi * (dbh / 200) ** 2
    added: dict[str, Any] = {
        "trees_tallied": np.bincount(unit, minlength=units),
        "heights_measured": np.bincount(unit[np.isfinite(tally.sound[rows])], minlength=units),
    }
    remarks = []
    if tally.per_ha is not None:
        added |= {
            "stems_ha": np.bincount(unit, factor, units),
            "basal_area_m2_ha": np.bincount(unit, factor * basal, units),
        }
    else:
        remarks.append(
            say("With no plot area or expansion column, plots.csv has no sums per hectare of its own; see --plot-area.")
        )
    added[f"quadratic_mean_dbh_{layout.dbh_unit}"] = convert(
        np.sqrt(mean_by(unit, dbh**2, units, weight)), "cm", layout.dbh_unit
    )

    species = table[layout.species].labels.codes[rows] if layout.species else np.zeros(len(rows), int)
    size = basal
    if volume is not None:
        complete = np.isfinite(np.bincount(unit, volume[rows], units))
        size = np.where(complete[unit], volume[rows], basal)
    leaders = _leading_species(unit, species, weight * size, units)
    top, how = _dominant_height(rule, tally.per_ha is not None, unit, dbh, height, weight, species, leaders)
    added[f"dominant_height_{layout.height_unit}"] = convert(top, "m", layout.height_unit)
    if layout.species:
        names = np.array([*table[layout.species].spellings(), None], object)
        for rank, leader in enumerate(leaders, 1):
            added[f"species_{rank}"] = names[leader]
            share = mean_by(unit, (species == leader[unit]).astype(float), units, weight * basal)
            added[f"share_{rank}"] = np.where(leader >= 0, share, np.nan)
    if volume is not None:
        added["volume_m3" if tally.per_ha is None else "volume_m3_ha"] = np.bincount(unit, factor * volume[rows], units)
        if not complete.all():
            remarks.append(
                say(
                    "{count:,} plots have a tree with no volume, so their volume is blank.",
                    count=int((~complete).sum()),
                )
            )

    first = np.unique(unit_of, return_index=True)[1][-units:]
    order = np.argsort(first)
    return beside(_constants(table, layout, unit_of, first), added).iloc[order].reset_index(drop=True), [
        how,
        *remarks,
    ]


def _constants(table: Table, layout: TreeColumns, unit: np.ndarray, first: np.ndarray) -> pd.DataFrame:
    keys, kept = [*layout.plot, layout.visit], {}
    for name, column in table.columns.items():
        if name not in keys and (header(name).role in TREE_ROLES or name in (layout.dbh, layout.height, layout.status)):
            continue
        rows = first if name in keys else plot_value(value_codes(table, name), unit, len(first))
        if rows is not None:
            values = column.as_values(name in keys) if table.frame is None else table.as_values()[name].array
            # The unit goes into the header, where the next job will find it.
            title = f"{name}_{table.units[name]}" if table.units[name] != header(name).unit else name
            kept[title] = pd.Series(values).iloc[rows].reset_index(drop=True).where(rows >= 0)
    return pd.DataFrame(kept, index=range(len(first)))


def _leading_species(unit: np.ndarray, species: np.ndarray, size: np.ndarray, units: int) -> np.ndarray:
    sums = pd.Series(size[species >= 0]).groupby([unit[species >= 0], species[species >= 0]]).sum()
    ranked = sums.sort_values(ascending=False, kind="stable").index.to_frame(index=False, name=["unit", "species"])
    rank, leaders = ranked.groupby("unit").cumcount().to_numpy(), np.full((2, units), -1)
    leaders[rank[rank < 2], ranked.unit[rank < 2]] = ranked.species[rank < 2]
    return leaders


def _dominant_height(
    rule: str,
    has_area: bool,
    unit: np.ndarray,
    dbh: np.ndarray,
    height: np.ndarray,
    weight: np.ndarray,
    species: np.ndarray,
    leaders: np.ndarray,
) -> tuple[np.ndarray, Text]:
    units = leaders.shape[1]
    if rule == "leading":
        chosen = [species == leader[unit] for leader in leaders]
        wanted = np.full(units, float(DOMINANTS_PER_SPECIES))
        means = np.array([leading_mean(height[c], height[c], unit[c], np.ones(c.sum()), wanted) for c in chosen])
        counts = np.array([np.minimum(np.bincount(unit[c], minlength=units), DOMINANTS_PER_SPECIES) for c in chosen])
        how = say("Dominant height is the mean of the three tallest trees of each of the two leading species.")
        return mean_by(np.tile(np.arange(units), 2), means.ravel(), units, counts.ravel()), how
    wanted = (
        np.full(units, float(DOMINANTS_PER_HA))
        if has_area
        else np.maximum(DOMINANT_SHARE * np.bincount(unit, minlength=units), 1)
    )
    which = say("thickest") if rule == "thickest" else say("tallest")
    if has_area:
        how = say("Dominant height is the mean height of the 100 {which} trees per hectare.", which=which)
    else:
        how = say(
            "With no plot area, dominant height is the mean height of the {which} fifth of each plot's trees.",
            which=which,
        )
    return leading_mean(height, dbh if rule == "thickest" else height, unit, weight, wanted), how
