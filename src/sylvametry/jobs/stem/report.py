"""The stem job's sentences and report."""

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary
from ...report.charts import AMBER, Chart
from ...report.listing import Listing
from ...report.names import amount, labelled, named, titled
from ...settings.methods import method_name
from ...tables.units import convert
from ...text import Text, in_words, say

if TYPE_CHECKING:
    from .result import StemResult

# What a page has room for. The files have the rest.
SPECIES_SHOWN = 3
DIAMETERS_SHOWN = 18
HEIGHTS_SHOWN = 12
TREES_PER_BIN = 25
MOST_BINS = 12
FORMULA_PERCENT = 0.5  # Measured stems differ by ten times as much.
TABLE_DIGITS = 4  # significant, in the largest cell


def summary(result: "StemResult") -> Summary:
    assessed = sentences.assessed(result.assessment)
    model = result.model
    answer = [_usual_tree(result)]
    warnings = list(assessed.warnings)
    for outcome, known, facts in zip(model.outcomes, model.uncertainties, result.targets, strict=True):
        message = (
            "{target}, from {trees:,} trees: one tree is typically off by {one:.1f}% (held-out RMSE {rmse}), and a "
            "sum over many like them by {many:.1f}%."
        )
        one = 100 * np.hypot(known.stand_deviation, known.tree_deviation)
        many = 100 * facts.error_of_sum
        rmse = amount(outcome.rmse, outcome.unit)
        answer.append(say(message, target=named(outcome.target), trees=facts.trees, one=one, rmse=rmse, many=many))
        if one < FORMULA_PERCENT:
            message = "{target} follows the sizes almost exactly, so it seems to come from an equation."
            warnings.append(say(message, target=outcome.target))
        if facts.better_classical:
            message = (
                "For {target}, {name} is clearly better on held-out trees than the default. To "
                "deliver it, pass {@method:{name}}."
            )
            warnings.append(say(message, target=outcome.target, name=facts.better_classical))
    return Summary(answer=answer, validation=assessed.validation, warnings=warnings)


def _usual_tree(result: "StemResult") -> Text:
    """A cell from the middle of the volume table."""
    outcome = result.model.outcomes[0]
    table = result.volume_table
    near = table[~table.extrapolated] if not table.extrapolated.all() else table
    by = result.model.others[0].name if result.model.layout.species else None
    own = near[near[by] == near[by].iloc[0]] if by else near
    cell = own.iloc[len(own) // 2]
    sizes = [amount(f"{cell[each.name]:g}", each.unstated) for each in result.model.sizes]
    return say(
        "{target} of a tree of {tree}: {value}.",
        target=named(outcome.target),
        tree=in_words([*([cell[by]] if by else []), *sizes]),
        value=amount(cell[outcome.target], outcome.unit),
    )


def sections(result: "StemResult") -> list[Section]:
    return [
        Section(say("Volume table"), _two_way_tables(result)),
        Section(say("Errors on held-out data"), [*summary(result).validation, *_error_charts(result)]),
        diagnostics.comparison(result.scores, result.model.method),
        Section(say("Published forms"), _published(result)),
        Section(say("Method"), _method(result.model.method)),
        diagnostics.data_notes(result.book.account),
    ]


def _two_way_tables(result: "StemResult") -> list[Any]:
    model = result.model
    outcome = model.outcomes[0]
    table = result.volume_table
    by = model.others[0].name if model.layout.species else None
    parts = list(table.groupby(by, sort=False))[:SPECIES_SHOWN] if by else [(None, table)]
    decimals = int(np.clip(TABLE_DIGITS - 1 - np.floor(np.log10(table[outcome.target].max() or 1)), 0, 6))
    listings = [
        Listing(
            _two_way(result, part),
            most=DIAMETERS_SHOWN + 1,
            headings=False,
            style=lambda value: f"{value:,.{decimals}f}" if np.isfinite(value) else "",
            caption=name,
        )
        for name, part in parts
    ]
    message = (
        "{target}, with diameters down the side and any heights across. Cells far from every felled tree are blank "
        "here. volume_table.csv has every cell, species and target."
    )
    return [say(message, target=titled(outcome.target, outcome.unit)), *listings]


def _two_way(result: "StemResult", part: pd.DataFrame) -> pd.DataFrame:
    dbh, *height = result.model.sizes
    target = result.model.outcomes[0].target
    near = part[~part.extrapolated]
    grid = (
        near.pivot(index=dbh.name, columns=height[0].name, values=target)
        if height
        else near.set_index(dbh.name)[[target]]
    )
    grid = grid.iloc[:: ceil(len(grid) / DIAMETERS_SHOWN), :: ceil(len(grid.columns) / HEIGHTS_SHOWN)]
    if height:
        grid.columns = [f"{value:g} {height[0].unstated}" for value in grid.columns]
    grid.columns = grid.columns.astype(object)
    grid.insert(0, named(dbh.name), [f"{value:g} {dbh.unstated}" for value in grid.index])
    return grid


def _error_charts(result: "StemResult") -> list[Figures]:
    unit = result.model.sizes[0].unstated
    figures = []
    for number, (target, held_out) in enumerate(result.held_out.groupby("target", sort=False)):
        held_out = held_out[held_out.predicted > 0]
        dbh = pd.Series(convert(result.dbh[held_out.row], "cm", unit), held_out.index)
        count = min(max(len(dbh) // TREES_PER_BIN, 1), MOST_BINS)
        bins = dbh.rank(method="first") * count // (len(dbh) + 1)
        sums = held_out[["observed", "predicted"]].groupby(bins).sum()
        errors = Chart(
            named(target), labelled(say("Diameter"), unit), labelled(say("Observed − predicted"), "%"), "upper right"
        )
        errors.points(dbh, 100 * (held_out.observed / held_out.predicted - 1)).guide(0)
        if count > 1:
            errors.line(
                dbh.groupby(bins).mean(), 100 * (sums.observed / sums.predicted - 1), AMBER, say("Running mean")
            )
        suffix = f"_{target}" if number else ""
        agreement = diagnostics.agreement(held_out.observed, held_out.predicted, titled(target))
        figures.append(
            Figures({f"observed_against_predicted{suffix}": agreement, f"residuals{suffix}": errors}, wide=True)
        )
    return figures


def _published(result: "StemResult") -> list[Any]:
    how = say(
        "Each is fitted by least squares on logarithms, with D in cm and H in m: to every species that has enough "
        "trees, and to all together (*). Its exponential is multiplied by the correction. These are each target's "
        "best; coefficients.csv has all, and equations.csv has these as formulas."
    )
    table = result.coefficients
    scores = result.scores[result.scores.candidate.isin(table.candidate)].drop_duplicates("target")
    best = table.merge(scores[["target", "candidate"]])
    columns = ["species", "trees", "term", "coefficient", "standard_error", "clustered_standard_error", "correction"]
    listings = [
        Listing(
            part[columns],
            caption=say("{name}: {text}", name=named(target), text=method_name(name)),
            style=lambda value: f"{value:.5g}",
        )
        for (target, name), part in best.groupby(["target", "candidate"], sort=False)
    ]
    return [how, *listings] if listings else []


def _method(method: str) -> list[Text]:
    intervals = say("The 90% intervals come from the held-out errors, and are in proportion to the prediction.")
    if method != "auto":
        return [say("The delivered model is {method}, refitted on all rows.", method=method_name(method)), intervals]
    default = say(
        "The model is Schumacher and Hall's form, in which each species leans on the rest, times a blend of the "
        "corrections that have a weight above. It is positive, rises with diameter and height, has the felled trees' "
        "own sum, and follows that form beyond them."
    )
    return [default, intervals]
