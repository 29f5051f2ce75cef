"""How a table is read, and which of its columns say what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from ..text import say
from .declaration import Column, ColumnOrAmount, Columns, Kind, Settings, SideTable, Words, setting

PROPORTIONAL = "proportional"


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    units: Annotated[str | Sequence[str] | Mapping[str, str] | None, Kind.WORDS] = setting(
        say("Units"), "Units of columns, such as dbh=mm,age=months,slope=%,aspect=code.", hint="dbh=mm,age=months"
    )
    sheet: str | None = setting(
        say("Sheet"), "Sheet or layer that holds the table. Default: the one that has the columns."
    )
    encoding: str | None = setting(
        say("Text encoding"), "Text encoding, such as gb18030. Default: detected.", hint="gb18030"
    )
    decimal: Literal[".", ","] | None = setting(
        say("Decimal mark"), "Decimal mark, where the file leaves it in doubt.", choices={".": "12.5", ",": "12,5"}
    )
    dates: Literal["day-first", "month-first", "year-first"] | None = setting(
        say("Dates"),
        "Order of day, month and year, where the file leaves it in doubt.",
        choices={"day-first": "31/12/2024", "month-first": "12/31/2024", "year-first": "24/12/31"},
    )


@dataclass(frozen=True, kw_only=True)
class Grouping(Reading):
    plot: Columns = setting(say("Plot"), "Column, or columns, naming the plot.")
    group: Columns = setting(
        say("Held out whole"),
        "Column, or columns, naming what is held out whole. Default: the cluster, else the plot, or for wood the tree.",
    )


@dataclass(frozen=True, kw_only=True)
class Visiting(Grouping):
    visit: Column = setting(
        say("Visit"),
        "Column that tells a plot's visits apart, such as the year or the date; none if all rows are one inventory.",
    )
    visit_gap: float | None = setting(
        say("Most days between dates of one visit"),
        "Most days between two dates of one visit. Default: told from the dates, and any tree numbers.",
        least=0,
    )


@dataclass(frozen=True, kw_only=True)
class Living(Grouping):
    """Which trees are alive."""

    status: Column = setting(say("Status"), "Column that marks dead and broken trees.")
    dead: Words = setting(
        say("Status values that mean dead"),
        "Values in that column that mean dead, beyond the customary words. Any others are then live.",
    )
    live: Words = setting(
        say("Status values that mean live"), "Values in that column that mean live. Any others are then dead."
    )


@dataclass(frozen=True, kw_only=True)
class Sizing(Living):
    """Which columns give a tree's size and species."""

    dbh: Column = setting(say("Diameter"), "Column of diameters at breast height.")
    height: Column = setting(say("Height"), "Column of heights, blank where none was measured.")
    species: Column = setting(say("Species"), "Column of species.")
    girth: Column = setting(
        say("Girth, in place of diameter"), "Column of girths at breast height, in place of diameters."
    )
    # The page has a picker of units over each column.
    dbh_unit: str | None = setting(None, "Unit of diameter or girth: cm, mm, in.")
    height_unit: str | None = setting(None, "Unit of height: m, dm, ft.")


@dataclass(frozen=True, kw_only=True)
class TreeReading(Sizing, Visiting):
    plot_area: ColumnOrAmount = setting(
        say("Plot area"), "Column of plot areas, or one area, such as 400m2, 0.04ha, 20x20 or 1/10ac.", hint="400m2"
    )
    expansion: Column = setting(
        say("Trees per hectare that a row stands for"),
        "Column of the trees per hectare, or per acre, that each row stands for.",
    )
    baf: ColumnOrAmount = setting(
        say("Prism factor"),
        "Column of prism factors, or one factor. It is in m²/ha unless it says otherwise, as 20ft2/ac does.",
        hint="4m2/ha",
    )
    count: Column = setting(say("Trees in a row"), "Column of the trees tallied in each row.")
    tree: Columns = setting(
        say("Tree number"),
        "Column, or columns, that number a plot's trees; none to take every row as a stem of its own.",
    )
    dominant_height: Column = setting(say("Dominant height"), "Column of the plot's dominant height.")


@dataclass(frozen=True, kw_only=True)
class Sampling(Visiting):
    """Which plots make a total, and what each stands for."""

    weights: Column = setting(
        say("Sampling weights"), "Column of sampling weights, for the totals; none to use no such column."
    )
    stratum: Column = setting(say("Stratum"), "Column of each plot's stratum; none to take the plots as one sample.")
    strata: SideTable = setting(
        say("Strata and their areas"),
        "Table of the strata and their areas, or their polygons; or proportional, if each has plots in proportion to "
        "its area.",
        words={PROPORTIONAL: say("Each stratum has plots in proportion to its area")},
    )
    strata_layer: str | None = setting(
        say("Layer of the strata"), "The strata's layer, in a GeoPackage that has several."
    )
    use_visit: str | int | Sequence[str | int] | None = setting(
        say("Visit to total"),
        "Visit, or years, to total, such as 2020 or 2019,2020; latest for each plot's last. Default: the latest "
        "inventory.",
        hint="2020",
    )
