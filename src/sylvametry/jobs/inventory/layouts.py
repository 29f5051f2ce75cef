"""The inventory's tables as people read them, for the report and the workbook."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ...report.names import labelled
from ...text import Text, say
from .classes import ALL, BLANK
from .shown import SPLIT_NAMES, Shown, name_of
from .stand_table import column_of
from .variables import Quantity, Variable

if TYPE_CHECKING:
    from .result import InventoryResult

WORDS = {ALL: say("all"), BLANK: say("(blank)")}


def frame(columns: list[tuple[Any, Any]]) -> pd.DataFrame:
    """Headings and words stay messages, so that they can be translated."""
    values = [
        pd.Series(each, dtype=object) if isinstance(each, list) else pd.Series(np.asarray(each)) for _, each in columns
    ]
    return pd.concat(values, axis=1).set_axis(pd.Index([heading for heading, _ in columns], dtype=object), axis=1)


def in_words(labels: pd.Series) -> list[str]:
    return [WORDS.get(label, label) for label in labels]


def whole_area(result: "InventoryResult") -> pd.DataFrame:
    """A row for each quantity, with its units beside its figures."""
    shown = Shown(result.details.is_us)
    quantities = result.details.quantities
    rows = result.estimates.drop_duplicates("variable")
    means = [shown.mean(each) for each in quantities]
    totals = [shown.total(each) for each in quantities]
    to_mean = np.array([unit.factor for unit in means])
    to_total = np.array([unit.factor for unit in totals])
    has_total = rows.total.notna().to_numpy()
    to_interval = np.where(has_total, to_total, to_mean)
    columns = [
        (say("Variable"), [name_of(each.name) for each in quantities]),
        (say("Mean"), rows["mean"] * to_mean),
        ("±", rows["mean"].abs() * rows.error_pct / 100 * to_mean),
        (say("Unit"), [unit.symbol for unit in means]),
    ]
    if has_total.any():
        columns.append((say("Total"), rows.total * to_total))
        columns.append((say("Unit"), [unit.symbol if has else "" for unit, has in zip(totals, has_total, strict=True)]))
    return frame([*columns, *_errors(rows, to_interval, "")])


def by_class(result: "InventoryResult", rows: pd.DataFrame, splits: list[str]) -> dict[str, pd.DataFrame]:
    """Some rows of the estimates, as a table for each quantity that they split. The leading one comes first."""
    details = result.details
    ordered = sorted(details.quantities, key=lambda each: each is not details.lead)
    parts = [(each, rows[rows.variable == each.name]) for each in ordered]
    return {name_of(each.name): of_quantity(result, each, own, splits) for each, own in parts if len(own) > 1}


def of_quantity(result: "InventoryResult", quantity: Quantity, rows: pd.DataFrame, splits: list[str]) -> pd.DataFrame:
    shown = Shown(result.details.is_us)
    mean = shown.mean(quantity)
    columns = [(_split_heading(result, name), in_words(rows[name])) for name in splits]
    columns += [(say("Plots"), rows.plots), (labelled(say("Mean"), mean.symbol), rows["mean"] * mean.factor)]
    unit = mean
    if rows.total.notna().any():
        unit = shown.total(quantity)
        columns.append((labelled(say("Total"), unit.symbol), rows.total * unit.factor))
    return frame([*columns, *_errors(rows, unit.factor, unit.symbol)])


def _split_heading(result: "InventoryResult", name: str) -> str:
    classes = result.details.classes
    return labelled(SPLIT_NAMES.get(name, name), classes.unit if classes and name == "dbh_class" else None)


def _errors(rows: pd.DataFrame, factor: Any, symbol: str) -> list[tuple[str, Any]]:
    """Of the total where there is one, and else of the mean."""
    sampling = rows.standard_error.where(rows.total.notna(), rows.mean_standard_error)
    columns = [(say("Sampling error"), sampling)]
    if (rows.model_error > 0).any():
        columns.append((say("Model error"), rows.model_error))
    columns += [(say("Lower limit"), rows.lower), (say("Upper limit"), rows.upper)]
    return [
        *((labelled(name, symbol), values * factor) for name, values in columns),
        ("±%", rows.error_pct),
    ]


def strata(result: "InventoryResult") -> pd.DataFrame | None:
    table = result.design.strata
    if table is None:
        return None
    area = Shown(result.details.is_us).area
    columns: list[tuple[str, Any]] = [
        (say("Stratum"), list(table.stratum)),
        (say("Share of the area (%)"), 100 * table.share),
    ]
    if result.design.hectares:
        columns.append((labelled(say("Area"), area.symbol), table.share * result.design.hectares * area.factor))
    columns.append((say("Plots"), table.plots))
    return frame([*columns, (say("Clusters"), table.clusters)] if result.design.clusters else columns)


def plan(result: "InventoryResult", quantity: Quantity) -> pd.DataFrame:
    rows = result.sample_size[result.sample_size.variable == quantity.name]
    unit = Shown(result.details.is_us).mean(quantity)
    columns = [
        (say("Stratum"), in_words(rows.stratum)),
        (labelled(say("Standard deviation"), unit.symbol), rows.standard_deviation * unit.factor),
        (say("Measured"), rows.now),
    ]
    if len(rows) == 1:
        return frame([*columns[1:], (say("Needed"), rows.proportional)])
    return frame(
        [*columns, (say("Needed, in proportion"), rows.proportional), (say("Needed, optimally"), rows.optimal)]
    )


class Stock(NamedTuple):
    title: Text
    factor: float  # to the unit in that title


def stand_tables(result: "InventoryResult", most_species: int | None = None) -> dict[Text | None, pd.DataFrame]:
    """A table for each column of the stand table; or just one, where there are no species to set side by side."""
    table = result.stand_table
    stock = stock_columns(result)
    if table is None or not stock:
        return {}
    if table.species.nunique() > 1:
        return {each.title: by_species_and_class(result, column, most_species) for column, each in stock.items()}
    classes = (_split_heading(result, "dbh_class"), [*table.dbh_class, say("all")])
    sums = [(each.title, np.append(table[column], table[column].sum()) * each.factor) for column, each in stock.items()]
    return {None: frame([classes, *sums])}


def stock_columns(result: "InventoryResult") -> dict[str, Stock]:
    """The columns of the stand table that have any trees."""
    table = result.stand_table
    if table is None:
        return {}
    shown = Shown(result.details.is_us)
    variables: dict[str, Variable] = {
        each.name: each.numerator for each in result.details.quantities if not each.denominator
    }
    named = {column_of(each): (name_of(each.name), shown.per_area(each)) for each in variables.values()}
    named["dead_stems_ha"] = (say("Standing dead stems"), shown.per_area(variables["stems"]))
    named["dead_basal_area_m2_ha"] = (say("Standing dead basal area"), shown.per_area(variables["basal_area"]))
    return {
        column: Stock(say("{name} ({unit})", name=name, unit=unit.symbol), unit.factor)
        for column, (name, unit) in named.items()
        if column in table and table[column].any()
    }


def by_species_and_class(result: "InventoryResult", column: str, most_species: int | None = None) -> pd.DataFrame:
    """A column of the stand table, with diameter classes down and species across, the most stocked first."""
    table = result.stand_table
    assert table is not None
    assert result.details.classes is not None
    limit = f"from_{result.details.classes.unit}"
    is_dead = column.startswith("dead_")
    rows = table[table["dead_stems_ha" if is_dead else "stems_ha"] > 0]
    grid = (
        rows.pivot_table(column, [limit, "dbh_class"], "species", aggfunc="sum") * stock_columns(result)[column].factor
    )
    stocking = rows.groupby("species")["dead_basal_area_m2_ha" if is_dead else "basal_area_m2_ha"].sum()
    species = list(stocking.sort_values(ascending=False, kind="stable").index)
    cut = len(species) if most_species is None or len(species) <= most_species + 1 else most_species
    parts = [(WORDS.get(name, name), grid[name]) for name in species[:cut] if len(species) > 1 or name != BLANK]
    if species[cut:]:
        parts.append((say("Others"), grid[species[cut:]].sum(axis=1, min_count=1)))
    if len(parts) != 1:
        parts.append((say("All species"), grid.sum(axis=1)))
    classes = [*grid.index.get_level_values("dbh_class"), say("all")]
    with_sums = [(heading, np.append(values, values.sum())) for heading, values in parts]
    return frame([(_split_heading(result, "dbh_class"), classes), *with_sums])
