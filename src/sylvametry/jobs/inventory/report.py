"""The inventory's report and workbook."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...report import diagnostics
from ...report.blocks import Figures, Section
from ...report.charts import GREY, SERIES, Chart, short
from ...report.listing import Listing
from ...report.names import labelled
from ...text import Text, say
from . import change_report, equation_report, layouts, sentences
from .classes import ALL
from .shown import Shown, figure, name_of

if TYPE_CHECKING:
    from .result import InventoryResult

# What a page has room for. The workbook has the rest.
MOST_ROWS = 60
FEW_CLASSES = 15  # up to which every variable has its table
SPECIES_ACROSS = 9
SPECIES_STACKED = 6
STRATA_DRAWN = 25


def sections(result: "InventoryResult") -> list[Section]:
    return [
        Section(say("The whole area"), [_whole_area(result), _reading(result)]),
        Section(say("By stratum"), _by_stratum(result)),
        *(_by_split(result, name) for name in _other_splits(result)),
        Section(say("Change since the previous visit"), _change(result)),
        Section(say("Stand and stock tables"), _stand_tables(result)),
        Section(say("Diameter distribution"), _distributions(result)),
        Section(say("Sampling design"), _design(result)),
        Section(say("How many plots are needed"), _plan(result)),
        Section(say("Equations and heights"), _equations(result)),
        diagnostics.data_notes(result.book.account, f"{result.rows_file}.csv"),
    ]


def sheets(result: "InventoryResult") -> list[Section]:
    """Unlike the report, the workbook has every class of every variable."""
    details = result.details
    found = [Section(say("The whole area"), [_whole_area(result)])]
    if details.by_stratum is not None:
        tables = layouts.by_class(result, details.by_stratum, ["stratum"])
        found.append(Section(say("By stratum"), _listings({**tables, say("Strata"): layouts.strata(result)})))
    if _other_splits(result):
        found.append(Section(say("By class"), _listings(layouts.by_class(result, result.estimates, details.splits))))
    if changes := change_report.tables(result, in_full=True):
        found.append(Section(say("Change"), [*_listings(changes), *change_report.method(result)]))
    if stand_tables := _stand_listings(layouts.stand_tables(result)):
        found.append(Section(say("Stand and stock tables"), stand_tables))
    planned = [each for each in details.quantities if each.name in set(result.sample_size.variable)]
    if plans := {name_of(each.name): layouts.plan(result, each) for each in planned}:
        found.append(Section(say("Plots needed"), _listings(plans)))
    if details.equations:
        found.append(Section(say("Equations"), _listings({None: equation_report.table(result)})))
    assumed = [*equation_report.assumptions(result), *equation_report.heights(result)]
    if result.summed_plots:
        found.append(result.summed_plots.sheet())
    found.append(result.rows.sheet(say("Trees") if result.summed_plots else say("Plots")))
    return [*found, Section(say("Method"), [*sentences.design_lines(result), _reading(result), *assumed])]


def _whole_area(result: "InventoryResult") -> Listing:
    """Each row is of another quantity, so its errors and limits take the decimals of its own mean or total."""
    table = layouts.whole_area(result)
    mean = table[say("Mean")]
    estimate = table[say("Total")].fillna(mean) if say("Total") in table else mean
    like = dict.fromkeys(table.columns, estimate) | {say("Mean"): mean, "±": mean, "±%": pd.Series(100.0, table.index)}
    return Listing(table, headings=False, style=figure, like=like)


def _other_splits(result: "InventoryResult") -> list[str]:
    """The strata have a section of their own."""
    return [name for name in result.details.splits if name != "stratum" or result.details.by_stratum is None]


def _listings(tables: Mapping[Any, pd.DataFrame | None]) -> list[Listing]:
    given = {name: table for name, table in tables.items() if table is not None}
    return [Listing(table, most=MOST_ROWS, headings=False, caption=name) for name, table in given.items()]


def _reading(result: "InventoryResult") -> Text:
    message = (
        "The errors are standard errors: of the total, or of the mean where there is none. The limits are those of the "
        "{confidence:g}% interval by Student's t, from the errors together. ± and ±% are half its width."
    )
    return say(message, confidence=100 * result.design.confidence)


def _by_split(result: "InventoryResult", name: str) -> Section:
    others = [each for each in result.details.splits if each != name]
    rows = result.estimates[(result.estimates[others] == ALL).all(axis=1)]
    titles = {"species": say("By species"), "dbh_class": say("By diameter class")}
    blocks: list[Any] = _listings(layouts.by_class(result, rows, [name]))
    if rows[name].nunique() > FEW_CLASSES and len(blocks) > 1:
        blocks = [blocks[0], say("results.xlsx has the other variables by these classes.")]
    return Section(titles.get(name, say("By {name}", name=name)), blocks)


def _by_stratum(result: "InventoryResult") -> list[Any]:
    rows = result.details.by_stratum
    if rows is None:
        return []
    lead = result.details.lead
    unit = Shown(result.details.is_us).mean(lead)
    drawn = rows[(rows.variable == lead.name) & (rows.stratum != ALL)].head(STRATA_DRAWN)
    means = drawn["mean"] * unit.factor
    chart = Chart(say("Mean of each stratum, with its interval"), labelled(name_of(lead.name), unit.symbol))
    chart.bars(list(drawn.stratum), means, (means.abs() * drawn.error_pct / 100).fillna(0))
    of_lead, *others = _listings(layouts.by_class(result, rows, ["stratum"]))
    return [of_lead, Figures({"strata": chart}, wide=True), *others]


def _change(result: "InventoryResult") -> list[Any]:
    return [*change_report.method(result), *_listings(change_report.tables(result, in_full=False))]


def _stand_tables(result: "InventoryResult") -> list[Any]:
    listings = _stand_listings(layouts.stand_tables(result, SPECIES_ACROSS))
    how = say("Means over the whole area. A class holds its lower limit, and the standing dead are in no other figure.")
    return [how, *listings] if listings else []


def _stand_listings(tables: Mapping[Any, pd.DataFrame]) -> list[Listing]:
    return [
        Listing(table, most=len(table), headings=False, style=_decimals_of(table) if title else None, caption=title)
        for title, table in tables.items()
    ]


def _decimals_of(table: pd.DataFrame) -> Any:
    """All the cells of a stand table have the decimals of its sum."""
    whole = table.iloc[-1, -1]
    return lambda value: figure(value, like=whole)


def _distributions(result: "InventoryResult") -> list[Any]:
    titles = {column: each.title for column, each in layouts.stock_columns(result).items()}
    columns = [column for column in ("stems_ha", "volume_m3_ha", "basal_area_m2_ha") if column in titles][:2]
    charts = {f"distribution_{column}": _distribution(result, column, titles[column]) for column in columns}
    return [Figures(charts, wide=True)] if charts else []


def _distribution(result: "InventoryResult", column: str, title: Text) -> Chart:
    table = result.stand_table
    classes = result.details.classes
    assert table is not None
    assert classes is not None
    grid = layouts.by_species_and_class(result, column, SPECIES_STACKED)[:-1]
    upper = table.drop_duplicates("dbh_class").set_index("dbh_class")[f"to_{classes.unit}"]
    middles = upper[grid.iloc[:, 0]].to_numpy() - classes.width / 2
    parts = grid.iloc[:, 1:-1] if grid.shape[1] > 2 else grid.iloc[:, 1:]
    colours = [*SERIES[:SPECIES_STACKED], GREY]

    def draw(ax: Any, t: Any) -> None:
        below = np.zeros(len(middles))
        for (name, values), colour in zip(parts.fillna(0).items(), colours, strict=False):
            label = short(t(name)) if parts.shape[1] > 1 else ""
            ax.bar(middles, values, 0.9 * classes.width, below, color=colour, label=label)
            below = below + values.to_numpy()

    return Chart(title, labelled(say("Diameter"), classes.unit), legend="upper right").add(draw)


def _design(result: "InventoryResult") -> list[Any]:
    strata = layouts.strata(result)
    method = say(
        "Each plot's value per hectare is weighted by the area that it stands for. The sampling error is taken over "
        "the plots, or over their clusters, within strata; for a systematic sample that mostly errs on the safe side. "
        "It leaves out any error in the area itself."
    )
    table = [] if strata is None else [Listing(strata, most=MOST_ROWS, headings=False)]
    return [*sentences.design_lines(result), *table, method]


def _plan(result: "InventoryResult") -> list[Any]:
    verdict = sentences.precision(result)
    if not verdict:
        return []
    return [*verdict, Listing(layouts.plan(result, result.details.lead), most=MOST_ROWS, headings=False)]


def _equations(result: "InventoryResult") -> list[Any]:
    table = equation_report.table(result)
    listings = [] if table is None else [Listing(table, most=len(table), headings=False)]
    return [*listings, *equation_report.assumptions(result), *equation_report.heights(result)]
