"""How a tree list was read, as a model keeps it for the next table."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ..saved import Saved
from ..settings.tables import TreeReading
from ..tables.words import as_list, label, split_names
from ..text import DataError, say
from .areas import parse_area
from .book import Fieldbook
from .keys import Key
from .vocabulary import header, roles

Settings = TypeVar("Settings", bound=TreeReading)


@dataclass(kw_only=True)
class TreeColumns(Saved, tag="TreeColumns"):
    dbh: str
    dbh_unit: str
    girth: bool
    height: str | None
    height_unit: str
    species: str | None
    plot: list[str]
    visit: str | None
    status: str | None  # or "none", as for `count`
    dead: list[str]
    plot_area: str | None  # a column, or an area
    expansion: str | None
    live: list[str] = field(default_factory=list)
    tree: list[str] = field(default_factory=list)  # as the user named them
    count: str | None = None
    baf: str | None = None  # a column, or a number with its unit
    visit_gap: float | None = None
    units: dict[str, str] = field(default_factory=dict)  # those that the user stated
    headers: list[str] = field(default_factory=list)  # of every column

    def carried(self, book: Fieldbook, given: Settings) -> Settings:
        """The settings for another table: those that were given, and then training's, where it has the columns."""
        self._carry_units(book, given)
        found: dict[str, Any] = {
            "height": self.height and book.match(self.height),
            "species": self.species and book.match(self.species),
            "plot": None if given.group else self._plot(book),
            "tree": _all_or_none(book, self.tree),
            "count": _one_or_none(book, self.count),
            "status": _one_or_none(book, self.status),
        }
        if not (given.dbh or given.girth):
            found["girth" if self.girth else "dbh"] = book.match(self.dbh)
        has_plots = found["plot"] or given.plot or given.group or book.with_role(*roles("plots"))
        if has_plots and found["plot"] != ["none"]:
            found["visit"] = self.visit and book.locate(self.visit)
            found["visit_gap"] = self.visit_gap if found["visit"] else None
        if not (given.plot_area or given.expansion or given.baf):
            is_area = self.plot_area and parse_area(self.plot_area)
            found["expansion"] = _one_or_none(book, self.expansion)
            if not self.expansion:
                found["plot_area"] = self.plot_area if is_area else _one_or_none(book, self.plot_area)
            found["baf"] = self.baf if self.baf and self.baf[0].isdigit() else _one_or_none(book, self.baf)
        settings = replace(given, **{n: v for n, v in found.items() if v and getattr(given, n) is None})
        if found["status"] and settings.status == found["status"] != "none":
            settings = self._with_codes(settings)
        return settings

    def _plot(self, book: Fieldbook) -> list[str] | None:
        """Nothing where the customary column is the one, so that any restarts in this table are found afresh."""
        names = _all_or_none(book, self.plot or ["none"])
        return None if names == book.with_role(*roles("plots"))[:1] else names

    def _with_codes(self, given: Settings) -> Settings:
        """Codes mean what they did in training, unless the user says otherwise. A new one is asked about."""
        if not (self.dead or self.live):
            return given
        dead, live = as_list(given.dead), as_list(given.live)
        named = {label(value) for each in dead + live for value in split_names(each)}
        dead += [value for value in self.dead if value not in named]
        live += [value for value in self.live if value not in named]
        return replace(given, dead=dead or ["none"], live=live or None)

    def _carry_units(self, book: Fieldbook, given: TreeReading) -> None:
        """A header with no unit has the one that it had in training."""
        sizes = {self.dbh: (self.dbh_unit, given.dbh_unit), self.height or "": (self.height_unit, given.height_unit)}
        units = {name: unit for name, (unit, stated) in sizes.items() if name and not stated and not header(name).unit}
        for trained, unit in (units | {n: u for n, u in self.units.items() if n not in sizes}).items():
            if (name := book.match(trained)) and not book.units[name]:
                book.units[name] = unit
                book.assumed_units.add(name)

    def check_units(self, book: Fieldbook, dbh: str, height: str | None) -> None:
        """A model that was fitted in other units than the usual gives reason to doubt a bare header."""
        for name, unit, usual in ((dbh, self.dbh_unit, "cm"), (height, self.height_unit, "m")):
            if name and not book.units[name] and unit != usual:
                raise unit_in_doubt(book, name, unit, usual)

    def remark_on_lost_plots(self, book: Fieldbook, plot: Key, given: TreeReading) -> None:
        if self.plot and not (plot or given.plot or given.group):
            message = "No column names the plots, so no tree gains from its plot's others. Name it with {@plot}."
            book.account.remark(say(message))


def unit_in_doubt(book: Fieldbook, name: str, trained: str, other: str) -> DataError:
    message = (
        "The model was fitted in {unit}, and column {name!r} gives no unit. Pass {same} if it is in the same, or "
        "{other} or the like if not."
    )
    same, different = (book.units_advice({name: unit}) for unit in (trained, other))
    return DataError(say(message, unit=trained, name=name, same=same, other=different))


def _one_or_none(book: Fieldbook, name: str | None) -> str | None:
    return name if name is None or book.is_none(name) else book.match(name)


def _all_or_none(book: Fieldbook, names: list[str]) -> list[str] | None:
    found = [match for name in names if (match := _one_or_none(book, name))]
    return found if found and len(found) == len(names) else None
