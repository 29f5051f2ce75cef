"""Read a tree list: its columns, its units, and which trees may shape a curve."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...options import Height
from ...saved import Saved
from ...tables.keys import find_key, joined, key_of, share_split, visits
from ...tables.table import Table, split_names
from ...tables.units import checked_unit, convert
from ...tables.words import VOCABULARY, header, label, mentions
from ...text import DataError, say
from ..inputs import locate, read_numbers, unit_in_doubt
from ..plot_area import plot_hectares, stated_area
from ..rows import Notes
from .effects import BREAST_HEIGHT

THICKEST, TALLEST = 1200.0, 130.0  # cm and m; no tree known is larger
STATUS = VOCABULARY["status"]
ROLES = ["dbh", "girth", "height", "plot", "species"]


@dataclass
class TreeColumns(Saved):
    dbh: str
    dbh_unit: str
    girth: bool
    height: str | None
    height_unit: str
    species: str | None
    plot: list[str]
    visit: str | None
    status: str | None
    dead: list[str]
    plot_area: str | None
    expansion: str | None

    @classmethod
    def find(cls, table: Table, options: Height) -> "TreeColumns":
        girth = table.find(options.girth, "--girth", "girth")
        if options.dbh or not girth or (table.with_role("dbh") and not options.girth):
            dbh = table.need(options.dbh, "--dbh", say("diameter"), "dbh")
        else:
            dbh = girth
        height = table.need(options.height, "--height", say("height"), "height")
        if height == dbh:
            raise DataError(say("Column {name!r} cannot be both the diameter and the height.", name=dbh))
        plot = find_key(table, options.group, "plot", of_trees=True) or find_key(table, options.group, "stand")
        visit = table.find(options.visit, "--visit", "visit") if plot else None
        if visit and not options.visit and not share_split(key_of(table, plot).codes, visits(table, visit).codes):
            visit = None
        dbh_unit = checked_unit(options.dbh_unit, "cm", "--dbh-unit") if options.dbh_unit else table.units[dbh]
        height_unit = (
            checked_unit(options.height_unit, "m", "--height-unit") if options.height_unit else table.units[height]
        )
        table.units |= {dbh: dbh_unit, height: height_unit}
        return cls(
            dbh,
            dbh_unit or "cm",
            dbh == girth,
            height,
            height_unit or "m",
            table.find(options.species, "--species", "species"),
            plot,
            visit,
            table.find(options.status, "--status", "status"),
            [label(word) or "" for word in split_names(options.dead)],
            options.plot_area and str(options.plot_area),
            options.expansion and table.column(options.expansion, "--expansion"),
        )

    def within(self, table: Table) -> "TreeColumns":
        """The same columns in another table. A header with no unit has the unit it had in training."""
        dbh = locate(table, self.dbh) or table.need(None, "--dbh", say("diameter"), "dbh", "girth")
        height, plot = locate(table, self.height), [locate(table, name) for name in self.plot]
        for name, saved, unit, usual in (
            (dbh, self.dbh, self.dbh_unit, "cm"),
            (height, self.height, self.height_unit, "m"),
        ):
            if name and not table.units[name] and unit != usual:
                if header(name).stem != header(saved or "").stem or header(saved or "").unit:
                    raise unit_in_doubt(name, unit)
                table.units[name] = unit
        own_plots = find_key(table, None, "plot", of_trees=True) if self.plot else []
        plots = own_plots if None in plot or set(plot) < set(own_plots) else [name for name in plot if name]
        visit = locate(table, self.visit) or (table.find(None, "--visit", "visit") if plots else None)
        if visit and not self.visit and not share_split(key_of(table, plots).codes, visits(table, visit).codes):
            visit = None
        return replace(
            self,
            dbh=dbh,
            dbh_unit=table.units[dbh] or "cm",
            girth=self.girth if header(dbh).stem == header(self.dbh).stem else header(dbh).role == "girth",
            height=height,
            height_unit=(table.units[height] or "m") if height else self.height_unit,
            species=locate(table, self.species),
            plot=plots,
            visit=visit if plots else None,
            status=locate(table, self.status) or table.find(None, "--status", "status"),
            plot_area=self.plot_area
            if self.plot_area and (table.match(self.plot_area) or stated_area(self.plot_area))
            else None,
            expansion=locate(table, self.expansion),
        )


@dataclass
class Tally:
    """Every row of the table, in centimetres and metres."""

    dbh: np.ndarray  # NaN where it is no diameter
    height: np.ndarray  # as measured, in the user's unit; NaN where it is no height
    sound: np.ndarray  # the same in metres, on trees that may shape a curve
    live: np.ndarray
    plot: pd.Categorical | None
    unit: pd.Categorical | None
    per_ha: np.ndarray | None


def read_tally(table: Table, columns: TreeColumns, notes: Notes) -> Tally:
    table.chose(say("girth") if columns.girth else say("diameter"), columns.dbh, columns.dbh_unit)
    table.chose(say("height"), columns.height, columns.height_unit)
    table.chose(say("species"), columns.species)
    table.chose(say("plot"), " + ".join(columns.plot) or None)
    table.chose(say("visit"), columns.visit)
    dbh = convert(read_numbers(table, columns.dbh, notes), columns.dbh_unit, "cm", columns.dbh) / (
        np.pi if columns.girth else 1
    )
    height = read_numbers(table, columns.height, notes) if columns.height else np.full(len(table), np.nan)
    metres = convert(height, columns.height_unit, "m", columns.height or "")
    _check_units(table, columns, dbh, metres)

    notes.add(~(dbh > 0), say("no diameter, so no prediction"))
    notes.add(dbh > THICKEST, say("impossible diameter, so no prediction"))
    notes.add((metres < 0) | (metres > TALLEST), say("impossible height, taken as not measured"))
    notes.add(metres == 0, say("height 0, taken as not measured"))
    dbh = np.where((dbh > 0) & (dbh <= THICKEST), dbh, np.nan)
    measured = (metres > 0) & (metres <= TALLEST)
    notes.add(measured & (metres <= BREAST_HEIGHT), say("excluded: not above breast height"))
    dead, broken = _damage(table, columns, height)
    notes.add(dead, say("excluded: dead; the prediction is for a sound tree"))
    notes.add(broken & ~dead, say("excluded: broken top; the prediction is for a sound tree"))
    sound = measured & (metres > BREAST_HEIGHT) & np.isfinite(dbh) & ~dead & ~broken
    for name in table.with_role("tree_class"):  # A table that this job filled is not evidence for itself.
        sound &= ~table[name].where(lambda text: text in ("predicted", "modelled", "modeled"))

    plot = key_of(table, columns.plot) if columns.plot else None
    unit = joined([visits(table, columns.visit), plot]) if columns.visit and plot is not None else plot
    return Tally(
        dbh,
        np.where(measured, height, np.nan),
        np.where(sound, metres, np.nan),
        ~dead,
        plot,
        unit,
        _per_hectare(table, columns),
    )


def _check_units(table: Table, columns: TreeColumns, dbh: np.ndarray, height: np.ndarray) -> None:
    """Refuse unstated units that make trees of an impossible shape, as inches and feet read as metric do."""
    if table.units[columns.dbh] and (not columns.height or table.units[columns.height]):
        return
    both = (dbh > 0) & (height > BREAST_HEIGHT)
    if both.sum() < 5:
        return
    d, h = np.median(dbh[both]), np.median(height[both])
    slenderness = np.median((height[both] - BREAST_HEIGHT) / dbh[both])
    if d > 150 or h > 65 or not 0.14 < slenderness < 2.4 or (d > 60 and slenderness < 0.2):
        message = (
            "Read as {dbh_unit} and {height_unit}, the typical tree is {d:.3g} cm thick and {h:.3g} m tall, "
            "which is not "
            "credible. State the units: --units {dbh}=in,{height}=ft, or mm, cm, dm or m as they apply."
        )
        names = {"dbh": columns.dbh, "height": columns.height}
        raise DataError(say(message, dbh_unit=columns.dbh_unit, height_unit=columns.height_unit, d=d, h=h, **names))


def _damage(table: Table, columns: TreeColumns, height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dead, broken = np.zeros((2, len(table)), bool)
    for name in dict.fromkeys([columns.status, *table.with_role("status")] if columns.status else []):
        codes = columns.dead * (name == columns.status) + STATUS["us_dead"] * (header(name).stem == "statuscd")
        snapped = table[name].where(lambda text: mentions(text, STATUS["broken"]))
        dead |= table[name].labels.isin(codes)
        dead |= table[name].where(lambda text: mentions(re.sub(r"dead t(op|ip)", "", text), STATUS["dead"]))
        broken |= snapped
        table.chose(say("status"), name)
    for role, mask in (("dead", dead), ("broken", broken)):
        for name in table.with_role(role):
            mask |= table[name].where(lambda text: label(text) in STATUS["yes"])
            table.chose(say("status"), name)
    for name in table.with_role("standing_length")[:1] if columns.height else []:
        length = convert(table.numbers(name), table.units[name], columns.height_unit, name)
        broken |= (length > 0) & (length < 0.999 * height)
    return dead, broken


def _per_hectare(table: Table, columns: TreeColumns) -> np.ndarray | None:
    """The trees per hectare that each row stands for."""
    name = columns.expansion or (None if columns.plot_area else table.find(None, "--expansion", "expansion"))
    if name:
        unit = table.units[name] or "/ha"
        table.chose(say("trees that a row stands for"), name, unit)
        values = convert(table.numbers(name), unit, "/ha", name)
        return np.where(values >= 0, values, np.nan)
    area = plot_hectares(table, columns.plot_area)
    return None if area is None else 1 / area
