"""The wood job's findings in words, and its report."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary
from ...report.charts import AMBER, GREEN, GREY, Chart
from ...report.headings import headed
from ...report.listing import Listing
from ...report.names import amount, named, titled
from ...settings.methods import method_name
from ...text import in_words, say
from .paper_tables import Outputs, regress
from .trends import RadialProfile

if TYPE_CHECKING:
    from .result import WoodResult

# What the page has room for. The files have the rest.
MOST_TARGETS = 9
MOST_OUTPUT_CHARTS = 42  # the paper's six models of each of seven properties
MOST_OUTPUT_ROWS = 120
MOST_TICKS = 12
INPUTS_RANKED = 8  # for each of several targets
INPUTS_DRAWN = 5  # for a single target, which with their ranking fill two rows
TWO_ACROSS = (1, 2, 4)  # counts of figures that would leave rows of three ragged
HEADROOM = 1.1  # of an axis that starts at zero


def summary(result: "WoodResult") -> Summary:
    assessed = sentences.assessed(result.assessment, result.model.outcomes)
    message = "{target}: it is enough to measure {inputs}."
    useful = [
        say(message, target=named(each.target), inputs=_enough(_of(result.variables_needed, each.target)))
        for each in result.assessment.verdicts
        if each.has_skill
    ]
    closing = say("With all the variables, and from {count:,} samples:", count=result.training_rows)
    return replace(assessed, answer=[*useful, closing, *assessed.answer])


def sections(result: "WoodResult") -> list[Section]:
    """A section with no blocks is not shown."""
    targets = _targets(result)[:MOST_TARGETS]
    method = result.model.method
    rule = say(
        "Of the standardised inputs, the components that each hold more than 5% of the variance, with their loadings."
    )
    return [
        Section(say("Which variables are worth measuring"), [*_needed(result, targets), *_picked(result, targets)]),
        Section(say("From pith to bark"), _trends(result.profile, targets)),
        _effects(result, targets),
        _errors(result, targets),
        diagnostics.comparison(result.scores, method),
        Section(say("Principal components"), [rule, Listing(result.components, alike=[result.components.columns[1:]])]),
        Section(say("The paper's three kinds of model"), _paper(result)),
        diagnostics.data_notes(result.book.account),
        Section(say("Method"), diagnostics.blend_method(method)),
    ]


def _targets(result: "WoodResult") -> list[str]:
    return [outcome.target for outcome in result.model.outcomes]


def _of(table: pd.DataFrame, target: str) -> pd.DataFrame:
    return table[table.target == target]


def _by_target(name: str, charts: dict[str, Chart]) -> Figures:
    return Figures({f"{name}_{target}": chart for target, chart in charts.items()}, wide=len(charts) in TWO_ACROSS)


def _needed(result: "WoodResult", targets: list[str]) -> list[Any]:
    curves = {target: _of(result.variables_needed, target) for target in targets}
    how = say(
        "In each fold, a forward search ranked the variables on the training trees alone, and an additive model used "
        "the first few. The marked point is the fewest within 5% of the best; the table names them, as ranked on all "
        "samples."
    )
    advice = pd.DataFrame([_advice(curve) for curve in curves.values()], dtype=object)
    charts = {target: _needed_chart(curve, target) for target, curve in curves.items()}
    return [how, Listing(advice), _by_target("variables_needed", charts)]


def _enough(curve: pd.DataFrame) -> str:
    """The names of the fewest variables that will do."""
    inputs = curve.added[curve.variables <= curve.variables[curve.enough].item()]
    return in_words(map(named, inputs), len(inputs))


def _advice(curve: pd.DataFrame) -> dict[str, str]:
    """Each RMSE is in its own target's unit, so each is rounded alone."""
    enough = curve[curve.enough].iloc[0]
    return {"target": enough.target, "inputs": _enough(curve), "rmse": amount(enough.rmse, None)}


def _needed_chart(curve: pd.DataFrame, target: str) -> Chart:
    enough = curve[curve.enough]
    chart = Chart(titled(target), say("Variables measured"), say("Held-out RMSE"))
    chart.line(curve.variables, curve.rmse, marker="o", markersize=3.5)
    chart.line(enough.variables, enough.rmse, AMBER, marker="o", markersize=8)
    chart.ticks(curve.variables)
    return chart.add(lambda ax, t: ax.set_ylim(0, HEADROOM * ax.get_ylim()[1]))


def _picked(result: "WoodResult", targets: list[str]) -> list[Any]:
    picked = result.variables_picked
    counts = picked.pivot(index="input", columns="target", values="folds_picked")[targets]
    most_picked_first = counts.sum(axis=1).sort_values(ascending=False, kind="stable").index
    table = counts.loc[most_picked_first].reset_index()
    message = "In how many of the {count} folds stepwise selection picked each variable:"
    return [
        say(message, count=int(picked.folds.max())),
        Listing(headed(table, {name: named(name) for name in targets})),
    ]


def _trends(profile: RadialProfile | None, targets: list[str]) -> list[Any]:
    if profile is None:
        return []
    how = say("Lines are means at each position; the predictions are for held-out trees.")
    return [how, _by_target("trend", {target: _trend_chart(profile, target) for target in targets})]


def _trend_chart(profile: RadialProfile, target: str) -> Chart:
    samples = _of(profile.samples, target)
    means = _of(profile.means, target)
    chart = Chart(titled(target), titled(profile.column), legend="best")
    chart.points(samples.position, samples.observed)
    chart.line(means.position, means.observed, GREEN, say("Measured"))
    chart.line(means.position, means.predicted, AMBER, say("Predicted"), linestyle="--")
    if 0 < len(profile.class_names) <= MOST_TICKS:
        chart.ticks(range(len(profile.class_names)), profile.class_names)
    return chart


def _errors(result: "WoodResult", targets: list[str]) -> Section:
    charts = {}
    for target in targets:
        held_out = _of(result.held_out, target)
        charts[target] = diagnostics.agreement(held_out.observed, held_out.predicted, titled(target))
    figures = _by_target("observed_against_predicted", charts)
    return Section(say("Errors on held-out data"), [*result.summary().validation, figures])


def _effects(result: "WoodResult", targets: list[str]) -> Section:
    if len(targets) == 1:
        return diagnostics.effects(result.importance, result.responses, INPUTS_DRAWN)
    how = say(
        "Importance is the rise in held-out RMSE when an input is shuffled. The response curves are in responses.csv."
    )
    charts = {
        target: diagnostics.importance(_of(result.importance, target).head(INPUTS_RANKED), named(target))
        for target in targets
    }
    return Section(say("What each input does"), [how, _by_target("importance", charts)])


def _paper(result: "WoodResult") -> list[Any]:
    if result.key_variables is None or result.output_on_target is None:
        return []
    how = say(
        "Each network's output is regressed on its target. A narrow GRNN reproduces its training samples by "
        "design, so judge it by the held-out trees. The black line is 1:1."
    )
    charts = {
        f"output_on_target_{each.target}_{each.candidate.replace('-', '_')}": _output_chart(each)
        for each in result.outputs[:MOST_OUTPUT_CHARTS]
    }
    lines = result.output_on_target
    labels = pd.Series([_position_label(row) for row in lines.itertuples()], lines.index, object)
    shown = lines.assign(position=labels).drop(columns=["last_position", "thin"])
    return [how, Listing(result.key_variables), Figures(charts), Listing(shown, most=MOST_OUTPUT_ROWS)]


def _output_chart(outputs: Outputs) -> Chart:
    fit = regress(outputs.fit)
    test = regress(outputs.test)
    chart = Chart(
        say("{name}: {text}", name=named(outputs.target), text=method_name(outputs.candidate)),
        say("Target"),
        say("Output"),
    )
    chart.points(outputs.fit.target, outputs.fit.output, GREY)
    chart.points(outputs.test.target, outputs.test.output, GREEN)
    chart.guide(1)
    chart.guide(fit.slope, fit.intercept, GREY, say("fitting, r = {r:.2f}", r=fit.r))
    return chart.guide(test.slope, test.intercept, GREEN, say("test, r = {r:.2f}", r=test.r))


def _position_label(row: Any) -> str:
    if pd.isna(row.position):
        return ""
    ends = [end if isinstance(end, str) else f"{end:g}" for end in (row.position, row.last_position)]
    label = "–".join(dict.fromkeys(ends))
    return say("{name} (thin: overall model)", name=label) if row.thin else label
