"""Read a table of sections, and turn it into a table with one row to each stem."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...fieldbook.blanks import fill_plots, fill_within_plots
from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import (
    Key,
    categorical,
    combined,
    first_rows,
    median_by,
    per_row,
    repeated,
    tally,
    values_per_key,
)
from ...fieldbook.plots import plot_names
from ...fieldbook.stand_columns import value_codes
from ...fieldbook.vocabulary import roles
from ...settings.declaration import refuse_unless
from ...settings.tables import Reading
from ...tables.cells import spell
from ...tables.units import convert
from ...tables.write import rounded
from ...text import DataError, Setting, Text, listed, say
from ..common.rows import Rows
from .section_faults import OVERSHOOT, stem_faults
from .sections import OVER_BARK, UNDER_BARK, Points, section_volumes
from .settings import StemSettings

STEMS_NAMED = 8
METRIC = {"dbh": "cm", "height": "m"}  # the units of what is measured like a diameter, and like a height
HIGHEST_STUMP = 0.5  # m. A stem's lowest diameter is at its stump, unless it is the middle of a section.
EVEN = 0.011  # m, by which rounding may change the spacing of sections
LEAST_EXTENT = 0.15  # of the total height, that even a butt log reaches
USUAL_BARK = (0.002, 0.2)  # of the diameter, on one side, from eucalypts to cork oaks
USUAL_BUTT = (0.6, 2.5)  # the lowest diameter over that at breast height


@dataclass(frozen=True, kw_only=True)
class Summed:
    stems: Fieldbook  # with a column for each of the `volumes`
    volumes: list[str]
    sections: Rows  # the user's own

    def share_accounts(self) -> None:
        """Let each of the two tables say all that was understood of both."""
        own = self.sections.book.account
        for choice in self.stems.account.choices:
            own.chose(choice.purpose, list(choice.columns), choice.unit)
        self.stems.account.choices = own.choices
        self.stems.account.remarks[:0] = [*own.remarks, *own.note_lines()]


def has_sections(book: Fieldbook, settings: StemSettings) -> bool:
    return bool(settings.section_diameter or book.with_role("section_diameter", "middle_diameter"))


def sum_sections(book: Fieldbook, settings: StemSettings) -> Summed:
    diameter = book.need(
        settings.section_diameter, "section_diameter", say("diameter"), "section_diameter", "middle_diameter"
    )
    reader = _Reader(book, settings, diameter, book.find(settings.section_height, "section_height", "section_height"))
    key = reader.stem_key()
    stems = _stem_table(book, key, reader.own_columns(), settings)
    points, faults = reader.points(key)
    is_us = reader.unit_of(diameter, "dbh") == "in"
    top = None if settings.top_diameter is None else convert(settings.top_diameter, "in" if is_us else "cm", "cm")
    unit = "ft3" if is_us else "m3"
    added = {}
    names = []
    is_sound = ~np.logical_or.reduce(list(faults.values()))
    for name, volumes in section_volumes(points, top, settings.whole_stem).items():
        in_unit = convert(volumes, "m3", unit)
        sums = rounded(np.bincount(points.stem, in_unit, key.count))
        stems.add(f"{name}_{unit}", np.where(is_sound, sums, np.nan), unit)
        added[f"section_{name}_{unit}"] = pd.Series(in_unit, points.rows).reindex(range(len(book))).to_numpy()
        names.append(f"{name}_{unit}")
    for fault, which in faults.items():
        stems.account.note(which, say("excluded: {reason}", reason=fault))
    if not (settings.dbh or settings.girth or stems.with_role("dbh", "girth")):
        stems.add("dbh_cm", points.diameters_at_breast_height(), "cm")
    _remark_on_extent(points, settings, top)
    return Summed(stems=stems, volumes=names, sections=Rows(book, added))


@dataclass(frozen=True)
class _Reader:
    book: Fieldbook
    settings: StemSettings
    diameter: str
    height: str | None

    def size_column(self, role: str) -> str | None:
        """The tree's own diameter or height."""
        return self.book.find(getattr(self.settings, role), role, role)

    def unit_of(self, name: str, like: str) -> str:
        """A bare header has the unit of the tree's own diameter, or height."""
        own = self.size_column(like)
        stated = getattr(self.settings, f"{like}_unit") or (own and self.book.units[own])
        return self.book.units[name] or stated or METRIC[like]

    def metric(self, name: str, like: str, purpose: Text | None = None) -> np.ndarray:
        unit = self.unit_of(name, like)
        if purpose:
            self.book.account.chose(purpose, name, unit)
        return convert(self.book.noted_numbers(name), unit, METRIC[like], name)

    def own_columns(self) -> list[str]:
        return [name for name in (self.diameter, self.height, self._bark_column(), self._under_column()) if name]

    def stem_key(self) -> Key:
        """One number under two plots, stands or species is two trees. They are numbered in the table's order."""
        book = self.book
        names = book.named(self.settings.tree, "tree") or [book.need(None, "tree", say("tree"), "tree")]
        names += [] if self.settings.tree else book.with_role("stem")[:1]
        fill_plots(book, names[0], of_trees=True)
        for name in names[1:]:
            fill_within_plots(book, name, book[names[0]].labels.codes)
        larger = book.with_role(*roles("plots"), *roles("larger_than_plots"), "species", *roles("times"))
        for name in [name for name in larger if name not in names]:
            codes = Key.of(book, names).codes
            fill_within_plots(book, name, codes)
            if (values_per_key(codes, book[name].labels.codes) > 1).any():
                names.insert(0, name)
        key = Key.of(book, names)
        if (key.codes < 0).any():
            raise DataError(
                say("Row {rows} has no {name!r}.", rows=book.account.row_numbers(key.codes < 0), name=names[-1])
            )
        book.account.chose(say("tree"), names)
        in_order, codes = pd.factorize(key.codes)
        return Key(names, categorical(in_order, key.labels.categories[codes]))

    def points(self, key: Key) -> tuple[Points, dict[Text, np.ndarray]]:
        """With the stems that cannot be summed, by reason."""
        book = self.book
        over = self.metric(self.diameter, "dbh", say("diameter along the stem"))
        is_huber = self._is_huber(key)
        lengths = self._lengths() if is_huber else None
        height = self._heights(key, lengths)
        usable = (over >= 0) & (height >= 0)
        book.account.note(~usable, say("excluded: no diameter, or no height on the stem"))
        copies = repeated(pd.factorize(over)[0], pd.factorize(height)[0], key.codes) & usable
        book.account.note(copies, say("excluded: a copy of an earlier row"))
        rows = np.flatnonzero(usable & ~copies)
        if not len(rows):
            raise DataError(say("No row has both a diameter and a height on the stem."))
        rows = rows[np.lexsort((height[rows], key.codes[rows]))]
        total = self.size_column("height")
        points = Points(
            book=book,
            rows=rows,
            stem=key.codes[rows],
            height=height[rows],
            length=None if lengths is None else lengths[rows],
            diameters={name: values[rows] for name, values in self._diameters(over).items()},
            total_heights=median_by(key.codes, self.metric(total, "height") if total else over * np.nan, key.count),
        )
        self._refuse_twins(points, key)
        has_gap = tally(key.codes, key.count, ~usable & is_huber) > 0  # Two ends can span a blank; a middle cannot.
        if is_huber and lengths is None:
            points = replace(points, length=self._even_lengths(points, key, has_gap))
        self._refuse_overlaps(points, key)
        self._check_units(points, key)
        return points, stem_faults(points, has_gap, self.settings.keep_wild)

    def _is_huber(self, key: Key) -> bool:
        settings = self.settings
        has_lengths = settings.section_length is not None or self.book.with_role("section_length")
        if settings.sections:
            refuse_unless(settings.sections == "huber", settings, ["section_length"], Setting("sections", "huber"))
            return settings.sections == "huber"
        if self.book.role(self.diameter) == "middle_diameter" or settings.section_length is not None:
            return True
        lowest = pd.Series(self.metric(self.height, "height")).groupby(key.codes).min() if self.height else None
        may_be_middles = has_lengths if lowest is None else lowest.median() >= HIGHEST_STUMP
        if may_be_middles:
            message = (
                "These diameters may be at the sections' ends, or at their middles. Say which, with "
                "{@sections:smalian} or {@sections:huber}."
            )
            raise DataError(say(message))
        return False

    def _lengths(self) -> np.ndarray | None:
        given = self.settings.section_length
        if given is not None and not self.book.match(str(given)) and (number := spell(str(given))[0]):
            like = self.height or self.size_column("height")
            length = convert(float(number.replace(",", ".")), self.unit_of(like, "height") if like else "m", "m")
            if not length > 0:
                raise DataError(say("{@section_length} takes a column, or a number above zero."))
            return np.full(len(self.book), length)
        name = self.book.find(None if given is None else str(given), "section_length", "section_length")
        return self.metric(name, "height", say("length of a section")) if name else None

    def _heights(self, key: Key, lengths: np.ndarray | None) -> np.ndarray:
        """Sections with lengths alone follow one another from the ground, in the table's order."""
        if self.height is None and lengths is not None:
            return pd.Series(lengths).groupby(key.codes).cumsum().to_numpy() - lengths / 2
        name = self.height or self.book.need(None, "section_height", say("height on the stem"))
        return self.metric(name, "height", say("height on the stem"))

    def _even_lengths(self, points: Points, key: Key, has_gap: np.ndarray) -> np.ndarray:
        steps = np.where(points.is_first, np.nan, np.diff(points.height, prepend=np.nan))
        usual = median_by(points.stem, steps, key.count)[points.stem]
        if (uneven := (np.abs(steps - usual) > EVEN) & ~has_gap[points.stem]).any():
            message = (
                "The middles of tree {names} are not evenly spaced, so the sections' lengths are not known. Give them "
                "with {@section_length}, and leave out any row that is no middle."
            )
            raise DataError(say(message, names=_names(self.book, key, points.stem[uneven])))
        return np.where(np.isnan(usual), 2 * points.height, usual)

    def _refuse_overlaps(self, points: Points, key: Key) -> None:
        """A sheet of middles often has the diameters at the ground, at breast height and at the tip's base too."""
        reached = np.where(points.is_first, 0, np.roll(points.height + points.reach, 1))
        if (overlaps := points.height - points.reach < reached - EVEN).any():
            message = (
                "The sections of tree {names} overlap, or start below the ground, as in row {rows}. Leave out the rows "
                "that are no section's middle, or pass {@sections:smalian} to use them all."
            )
            rows = self.book.account.row_numbers(points.rows[overlaps])
            raise DataError(say(message, names=_names(self.book, key, points.stem[overlaps]), rows=rows))

    def _bark_column(self) -> str | None:
        return self.book.find(self.settings.bark, "bark", "bark", "double_bark")

    def _under_column(self) -> str | None:
        is_off = self.settings.bark is not None and self.settings.under_bark is None
        return None if is_off else self.book.find(self.settings.under_bark, "under_bark", "under_bark")

    def _diameters(self, over: np.ndarray) -> dict[str, np.ndarray]:
        book = self.book
        bark = self._bark_column()
        if (name := self._under_column()) == self.diameter:
            return {OVER_BARK: over}
        if name:
            under = self.metric(name, "dbh", say("diameter under bark"))
        elif bark and any(book[bark].texts):
            name = bark
            is_double = book.role(bark) == "double_bark"
            if not book.units[bark] and self.unit_of(bark, "dbh") != "in":
                message = "Column {name!r} gives no unit, and bark is as often in mm as in cm. Give it, as in {advice}."
                raise DataError(say(message, name=bark, advice=book.units_advice({bark: "mm"})))
            thickness = self.metric(bark, "dbh", say("bark on both sides") if is_double else say("bark on one side"))
            under = over - (1 if is_double else 2) * thickness
        else:
            return {OVER_BARK: over}
        known = (over > 0) & np.isfinite(under)
        share = np.median((over - under)[known] / over[known]) / 2 if known.any() else np.nan
        if share < USUAL_BARK[0] or share > USUAL_BARK[1]:
            message = "By {name!r}, the bark on each side is {share:.1%} of the diameter. Check its unit; see {@units}."
            raise DataError(say(message, name=name, share=share))
        return {OVER_BARK: over, UNDER_BARK: np.where(over == 0, 0, np.clip(under, 0, over))}

    def _refuse_twins(self, points: Points, key: Key) -> None:
        if (again := ~points.is_first & (np.diff(points.height, prepend=np.nan) == 0)).any():
            message = (
                "Tree {names} has two diameters at one height, as in row {rows}. Correct it, or name every column that "
                "tells the stems apart with {@tree}."
            )
            rows = self.book.account.row_numbers(points.rows[again])
            raise DataError(say(message, names=_names(self.book, key, points.stem[again]), rows=rows))

    def _check_units(self, points: Points, key: Key) -> None:
        """Against the trees' own sizes."""
        dbh = self.size_column("dbh")
        at_breast = median_by(key.codes, self.metric(dbh, "dbh"), key.count) if dbh else np.full(key.count, np.nan)
        first, last = points.is_first, points.is_last
        butts = pd.Series(points.diameters[OVER_BARK][first]) / at_breast[points.stem[first]]
        extent = pd.Series(points.height[last]) / points.total_heights[points.stem[last]]
        for name, ratio, (least, most) in (
            (self.diameter, butts, USUAL_BUTT),
            (self.height, extent, (LEAST_EXTENT, OVERSHOOT)),
        ):
            if ratio.notna().any() and not least < ratio.dropna().median() < most:
                message = "The values of {name!r} do not fit the trees' own sizes. Give its unit with {@units}."
                raise DataError(say(message, name=name or self.settings.section_length))


def _stem_table(book: Fieldbook, key: Key, of_sections: list[str], settings: StemSettings) -> Fieldbook:
    """The columns that have one value to a stem, which may be written on one of its rows alone."""
    columns = {}
    for name in [name for name in book.columns if name not in of_sections]:
        if book.role(name) in roles("sizes") or name in (settings.dbh, settings.height, settings.girth):
            _mend_odd_cells(book, key, name)
        codes = value_codes(book, name)
        if values_per_key(key.codes, codes).max() <= 1:
            columns[name] = book[name].taken_or_blank(first_rows(np.where(codes >= 0, key.codes, -1), key.count))
    stems = Fieldbook(book.table.with_columns(columns, book.table.lines[first_rows(key.codes)]), Reading())
    stems.units |= {name: book.units[name] for name in columns}
    stems.given_units = book.given_units
    stems.unit_pairs = book.unit_pairs
    return stems


def _mend_odd_cells(book: Fieldbook, key: Key, name: str) -> None:
    """A tree's size that is repeated on all its rows is what most of them say."""
    codes = value_codes(book, name)
    written = codes >= 0
    alike = combined(key.codes, codes)
    is_usual = 2 * per_row(tally(alike, 0), alike, 0) > tally(key.codes, key.count, written)[key.codes]
    usual = first_rows(np.where(is_usual, key.codes, -1), key.count)[key.codes]
    if (torn := written & (usual < 0)).any():
        message = (
            "Tree {names} has several values of {name!r}. Correct it, or name every column that tells the stems "
            "apart with {@tree}."
        )
        raise DataError(say(message, names=_names(book, key, key.codes[torn]), name=name))
    book.account.note(
        written & ~is_usual, say("{name} differs from the tree's other rows, and is taken from them", name=name)
    )
    book.fill(name, np.where(written, usual, np.arange(len(book))))


def _names(book: Fieldbook, key: Key, stems: np.ndarray) -> str:
    rows = first_rows(key.codes)[np.unique(stems)[: STEMS_NAMED + 1]]
    return listed(plot_names(book, key.columns, rows), STEMS_NAMED)


def _remark_on_extent(points: Points, settings: StemSettings, top: float | None) -> None:
    remark = points.book.account.remark
    formula = say("Smalian's formula") if points.length is None else say("Huber's formula")
    if settings.whole_stem:
        if np.isnan(points.total_heights).all():
            raise DataError(say("{setting} needs {other}.", setting=Setting("whole_stem"), other=Setting("height")))
        remark(say("Volumes are by {formula}, with a cylinder for the stump and a cone for the tip.", formula=formula))
    else:
        message = (
            "Volumes are by {formula}, over the measured sections alone. {@whole_stem} adds the stump and the tip."
        )
        remark(say(message, formula=formula))
    short = points.is_last & (points.diameters[OVER_BARK] > (top or np.inf)) & (points.length is None)
    if short.any():
        message = "{count:,} stems were not measured as far as the top diameter, and count up to their last diameter."
        remark(say(message, count=int(short.sum())))
