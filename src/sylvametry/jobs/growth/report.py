"""The growth job's sentences and report."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...modelling.inputs import Input
from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary
from ...report.charts import AMBER, GREEN, GREY, Chart
from ...report.listing import Listing, with_their_limits
from ...report.names import amount, named, titled
from ...settings.methods import method_name
from ...text import Text, say
from ...text import sentences as both

if TYPE_CHECKING:
    from .result import GrowthResult

PLOTS_DRAWN = 40  # More lines would hide each other.
TARGETS_DRAWN = 6
AGE_BINS = 12  # of the mean increments that are drawn


def summary(result: "GrowthResult") -> Summary:
    assert result.assessment.folds
    folds = result.assessment.folds
    message = (
        "Learned from {intervals:,} intervals between visits. Scored on {pairs:,} pairs of visits in {groups:,} groups "
        "of {key}, each held out whole."
    )
    validation = say(
        message, intervals=result.intervals, pairs=folds.rows, groups=folds.groups, key=" + ".join(folds.key)
    )
    return Summary(
        answer=[*_outlook(result), *_culmination(result), *_errors(result)],
        validation=[validation, *sentences.stand_ins(result.assessment), *_other_methods(result)],
        warnings=_beyond(result),
    )


def _ends(result: "GrowthResult") -> tuple[pd.DataFrame, pd.DataFrame]:
    """The latest visit and the goal of each plot that was projected."""
    is_projected = (result.paths.source == "projected").to_numpy()
    next_is_projected = np.append(is_projected[1:], False)
    return result.paths[~is_projected & next_is_projected], result.paths[is_projected & ~next_is_projected]


def _span(years: float | None) -> Text:
    return say("one year") if years == 1 else say("{years:g} years", years=years)


def _outlook(result: "GrowthResult") -> list[Text]:
    latest, goal = _ends(result)
    if goal.empty:
        return [say("No plot was projected, as none is younger than that.")] if result.to_age else []
    when = say("at age {age:g}", age=result.to_age) if result.to_age else say("after {span}", span=_span(result.years))
    message = "{name}: a mean of {then} {when}, from {now} at the latest visits ({count:,} in all)."
    lines = []
    for each in result.model.targets:
        known = goal[each.name].notna().to_numpy()
        if known.any():
            now, then = (amount(rows[each.name][known].mean(), each.unit) for rows in (latest, goal))
            lines.append(say(message, name=named(each.name), now=now, then=then, when=when, count=int(known.sum())))
    return lines


def _culmination(result: "GrowthResult") -> list[Text]:
    table = result.culmination
    if table is None or 2 * table.culmination_age.count() < len(table):
        return []
    low, middle, high = table.culmination_age.quantile([0.25, 0.5, 0.75])
    message = (
        "{name}: its mean annual increment typically peaks at age {middle:.3g}, and for half of the plots between "
        "{low:.3g} and {high:.3g}."
    )
    peak = say(message, name=named(table.target[0]), low=low, middle=middle, high=high)
    share = table.extrapolated[table.culmination_age.notna()].mean()
    return [both(peak, say("For {share:.0%} of them that is an extrapolation.", share=share)) if share else peak]


def _errors(result: "GrowthResult") -> list[Text]:
    lines = []
    units = {each.name: each.unit for each in result.model.targets}
    for name, table in result.errors_by_horizon.groupby("target", sort=False):
        first, last = (amount(rmse, units[name]) for rmse in table.rmse.iloc[[0, -1]])
        shortest = {"name": named(name), "first": first, "short": table.years.iloc[0]}
        if len(table) == 1:
            lines.append(say("{name}: typically off by {first} after {short:.3g} years.", **shortest))
        else:
            message = "{name}: typically off by {first} after {short:.3g} years, and {last} after {long:.3g}."
            lines.append(say(message, last=last, long=table.years.iloc[-1], **shortest))
    return lines


def _other_methods(result: "GrowthResult") -> list[Text]:
    delivered = result.scores[result.scores.delivered]
    message = "{method} does not project {name}, which follows the plain curves."
    others = delivered.target[delivered.candidate != result.model.method]
    return [say(message, method=method_name(result.model.method), name=named(name)) for name in others]


def _beyond(result: "GrowthResult") -> list[Text]:
    _, goal = _ends(result)
    if not goal.extrapolated.any():
        return []
    message = (
        "{count:,} of {all:,} projections go beyond the ages or the horizons that were seen, where they follow a plain "
        "curve. They are flagged."
    )
    return [say(message, count=int(goal.extrapolated.sum()), all=len(goal))]


def sections(result: "GrowthResult") -> list[Section]:
    method = say(
        "Each quantity follows a curve that is learned from all plots, at the plot's own level. Its rate is corrected "
        "for how the whole stand differs from the usual one, step by step. No harvest is simulated. The 90% intervals "
        "come from the held-out errors, and widen with the horizon."
    )
    delivered = say("The delivered model is {method}, refitted on all rows.", method=method_name(result.model.method))
    by_horizon = [
        Listing(table.drop(columns="target"), caption=titled(name))
        for name, table in result.errors_by_horizon.groupby("target", sort=False)
    ]
    return [
        Section(say("Paths"), [Figures(_path_charts(result), wide=True)]),
        Section(say("Errors on held-out data"), [*summary(result).validation, *by_horizon, _growth_charts(result)]),
        diagnostics.comparison(result.scores, result.model.method),
        Section(say("Clutter's system"), _clutter(result.clutter)),
        Section(say("Method"), [method if result.model.method == "auto" else delivered]),
        diagnostics.data_notes(result.book.account),
    ]


def sheets(result: "GrowthResult") -> list[Section]:
    paths = result.paths
    keys = result.subject
    sources = {"measured": say("Measured"), "projected": say("Projected")}
    paths = paths.assign(source=pd.Series([sources[each] for each in paths.source], paths.index, object))
    listing = Listing(paths, labels=keys, as_typed=keys, alike=with_their_limits(paths.columns))
    found = [Section(say("Paths"), [listing])]
    if result.culmination is not None:
        found.append(Section(say("Peaks of increment"), [Listing(result.culmination, labels=keys, as_typed=keys)]))
    return found


def _path_charts(result: "GrowthResult") -> dict[str, Chart]:
    paths = result.paths
    plot = paths.groupby(result.subject, sort=False, observed=True).ngroup()
    drawn = [rows for _, rows in paths[plot % (plot.max() // PLOTS_DRAWN + 1) == 0].groupby(plot)]
    time = result.model.time_name
    charts = {f"paths_{each.name}": _path_chart(drawn, time, each) for each in result.model.targets[:TARGETS_DRAWN]}
    if result.culmination is not None:
        charts["increments"] = _increment_chart(paths, result.culmination.target[0])
    return charts


def _time_label(time: str) -> Text:
    return say("Age") if time == "age" else say("Year")


def _path_chart(plots: list[pd.DataFrame], time: str, target: Input) -> Chart:
    def joined(parts: list[pd.DataFrame]) -> tuple[np.ndarray, np.ndarray]:
        """One line, with a gap between plots."""
        points = np.concatenate([np.vstack([each[[time, target.name]], [np.nan, np.nan]]) for each in parts])
        return points[:, 0], points[:, 1]

    measured = [rows[rows.source == "measured"] for rows in plots]
    ahead = [rows.iloc[len(own) - 1 :] for rows, own in zip(plots, measured, strict=True)]
    chart = Chart(named(target.name), _time_label(time), titled(target.name, target.unit), legend="best")
    chart.line(*joined(measured), colour=GREY, label=say("Measured"), linewidth=0.8, marker="o", markersize=2)
    return chart.line(*joined(ahead), colour=GREEN, label=say("Projected"), linewidth=0.9)


def _increment_chart(paths: pd.DataFrame, name: str) -> Chart:
    """Means over the rows of about one age. The current increment is that of the years before it."""
    rows = paths.dropna(subset=[f"{name}_cai", f"{name}_mai"]) if f"{name}_mai" in paths else paths[:0]
    chart = Chart(
        say("Increments of {name}", name=named(name)),
        say("Age"),
        say("{name} a year", name=titled(name)),
        legend="best",
    )
    if rows.empty:
        return chart
    means = rows.groupby(pd.cut(rows.age, AGE_BINS), observed=True)[["age", f"{name}_cai", f"{name}_mai"]].mean()
    chart.line(means.age, means[f"{name}_cai"], AMBER, say("Current"))
    return chart.line(means.age, means[f"{name}_mai"], GREEN, say("Mean"))


def _growth_charts(result: "GrowthResult") -> Figures:
    charts = {}
    for name, rows in list(result.held_out.groupby("target", sort=False))[:TARGETS_DRAWN]:
        title = say("Change in {name}", name=titled(name))
        charts[f"change_{name}"] = diagnostics.agreement(
            rows.observed - rows.earlier, rows.predicted - rows.earlier, title
        )
    return Figures(charts)


def _clutter(table: pd.DataFrame | None) -> list[Any]:
    if table is None:
        return []
    message = (
        "ln H, ln G₂ − (A₁/A₂) ln G₁ and ln V, each by least squares. S is the dominant height at age {age:g}, along "
        "the first equation."
    )
    equations = pd.Series([named(name) for name in table.equation], table.index, object)
    shown = table[["equation", "term", "coefficient", "standard_error"]].assign(equation=equations)
    return [say(message, age=table.base_age[0]), Listing(shown)]
