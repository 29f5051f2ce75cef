"""The yield job's findings in words, and its report."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary
from ...report.charts import INK, SERIES, Chart
from ...report.headings import HEADINGS, headed
from ...report.listing import Listing
from ...report.names import amount, class_name, labelled, named, titled, unit_words
from ...text import Text, in_words, say
from . import study_report

if TYPE_CHECKING:
    from .result import YieldResult

MOST_TERMS = 80  # rows shown of the paper's tables; the files have them all
SHORT_ROTATION = 10  # years. An earlier peak is given to a tenth of a year.
# Widths of lines, in points.
WHOLE_WIDTH = 2.2
CLASS_WIDTH = 1.3


class _ClassRows(NamedTuple):
    name: str
    plots: int
    rows: pd.DataFrame  # of the yield table


def summary(result: "YieldResult") -> Summary:
    assessed = sentences.assessed(result.assessment, result.model.outcomes)
    (outcome,) = result.model.outcomes
    answer = []
    warnings = [*assessed.warnings, *sentences.too_many_weights(result.network)]
    if (peaks := result.increment_peaks) is not None:
        answer = [*_yield_at_age(result), _overall_peak(peaks.iloc[0], outcome.unit), *_class_peaks(result, peaks[1:])]
        warnings += _thin_classes(result, peaks)
    message = "{target} was modelled from {rows:,} rows, with an overall average accuracy of {oaa:.0f}%."
    accuracy = say(message, target=named(outcome.target), rows=result.training_rows, oaa=result.scores.oaa.iloc[0])
    return Summary(
        answer=[*answer, accuracy, *assessed.answer],
        validation=[*assessed.validation, *_of_paths(result)],
        warnings=warnings,
    )


def _yield_at_age(result: "YieldResult") -> list[Text]:
    """Of all plots together, at two of the table's ages within those measured."""
    assert result.yield_table is not None
    assert result.increment_peaks is not None
    rows = _measured_classes(result.yield_table, result.increment_peaks)[0].rows
    rows = rows[~rows.extrapolated]
    if len(rows) < 2:
        return []
    (outcome,) = result.model.outcomes
    middle, last = (rows.iloc[place] for place in ((len(rows) - 1) // 2, -1))
    text = say(
        "{target} averages {first} at age {young:g}, and {second} at age {old:g}.",
        target=named(outcome.target),
        first=amount(middle["yield"], outcome.unit),
        young=middle.age,
        second=amount(last["yield"], outcome.unit),
        old=last.age,
    )
    return [text]


def _class_names(result: "YieldResult", labels: pd.Series) -> list[str]:
    return [class_name(result.split_by, label) for label in labels]


def _of_paths(result: "YieldResult") -> list[Text]:
    message = (
        "The yield table follows the plots' own growth over {count:,} intervals between visits: each class's mean "
        "path, smoothed through zero."
    )
    return [say(message, count=result.intervals)] if result.intervals else []


def _overall_peak(whole: pd.Series, unit: str | None) -> Text:
    if whole.note:
        return say("Mean annual increment has no peak within these ages: it is {why}.", why=whole.note)
    age = round(whole.peak_age, 1 if whole.peak_age < SHORT_ROTATION else None)
    message = "Mean annual increment peaks at {age:g} years, at {value} a year."
    return say(message, age=age, value=amount(whole.peak_increment, unit))


def _class_peaks(result: "YieldResult", peaks: pd.DataFrame) -> list[Text]:
    reached = peaks.dropna(subset="peak_age")
    if reached.empty or not result.split_by:
        return []
    names = _class_names(result, reached["class"])
    ages = in_words(
        say("{name} {age:.3g}", name=name, age=age) for name, age in zip(names, reached.peak_age, strict=True)
    )
    return [say("By {name}, it peaks at these ages: {ages}.", name=named(result.split_by), ages=ages)]


def _thin_classes(result: "YieldResult", peaks: pd.DataFrame) -> list[Text]:
    unmeasured = _class_names(result, peaks["class"][peaks.plots == 0])
    thin = _class_names(result, peaks["class"][peaks.few_plots & (peaks.plots > 0)])
    warnings = []
    if len(unmeasured):
        warnings.append(
            say("Classes with no measured plot, and so no yield table: {names}.", names=in_words(unmeasured))
        )
    if len(thin):
        warnings.append(say("Classes whose yield table rests on a plot or two: {names}.", names=in_words(thin)))
    return warnings


def sections(result: "YieldResult") -> list[Section]:
    """A section with no blocks is not shown."""
    method = result.model.method
    unit = unit_words(result.model.outcomes[0].unit)
    return [
        Section(say("Yield table"), _yield_table(result)),
        diagnostics.effects(result.importance, result.responses),
        Section(say("Which plots to measure"), _plot_plan(result.plot_plan)),
        diagnostics.errors(result.held_out, sentences.assessed(result.assessment).validation, unit),
        diagnostics.comparison(result.scores, method, more=["oaa"]),
        Section(say("Class coefficients"), _paper_table(result.class_coefficients)),
        Section(say("Regressions"), _paper_table(result.regressions)),
        Section(say("Studies"), study_report.blocks(result)),
        diagnostics.data_notes(result.book.account),
        Section(say("Method"), _method(method)),
    ]


def _yield_table(result: "YieldResult") -> list[Any]:
    table = result.yield_table
    peaks = result.increment_peaks
    if table is None or peaks is None:
        return []
    of_model = say(
        "A smooth curve through zero, fitted to the model's mean over each class's own plots. As age moves, so do "
        "their height, basal area and stems."
    )
    marks = say("Ages beyond a class's plots are left blank, and * marks a class that rests on a plot or two.")
    blocks: list[Any] = [*(_of_paths(result) or [of_model]), marks]
    if result.split_by:
        blocks.append(say("The classes are those of {name}.", name=named(result.split_by)))
    (outcome,) = result.model.outcomes
    peaks = peaks.assign(**{"class": pd.Series([say("all"), *_class_names(result, peaks["class"][1:])], dtype=object)})
    classes = _measured_classes(table, peaks)
    increment = labelled(HEADINGS["peak_increment"], unit_words(outcome.unit))
    return [
        *blocks,
        Figures(_curves(result, classes), wide=True),
        _across(classes, titled(outcome.target, outcome.unit)),
        Listing(headed(peaks.drop(columns="few_plots"), {"peak_increment": increment}), most=len(peaks)),
    ]


def _measured_classes(table: pd.DataFrame, peaks: pd.DataFrame) -> list[_ClassRows]:
    """All plots together come first. Rows are found by their place, as one of the user's classes may be "all" too."""
    measured = peaks[peaks.plots > 0]
    places = np.split(np.arange(len(table)), len(measured))
    return [
        _ClassRows(name, plots, table.iloc[rows])
        for name, plots, rows in zip(measured["class"], measured.plots, places, strict=True)
    ]


def _largest(classes: list[_ClassRows], count: int) -> list[_ClassRows]:
    """Those with most plots, in the table's order."""
    places = pd.Series([each.plots for each in classes], dtype=int).nlargest(count).index
    return [classes[place] for place in sorted(places)]


def _curves(result: "YieldResult", classes: list[_ClassRows]) -> dict[str, Chart]:
    (outcome,) = result.model.outcomes
    age = say("Age (years)")
    title = titled(outcome.target, outcome.unit)
    growth = Chart(say("Yield by age"), age, title)
    increment = Chart(say("Mean annual increment"), age, say("{name} a year", name=title))
    if result.measured:
        growth.points(result.measured.ages, result.measured.yields)

    def draw(rows: pd.DataFrame, colour: str, label: str, width: float) -> None:
        within = rows[~rows.extrapolated]
        growth.line(within.age, within["yield"], colour, label, linewidth=width)
        increment.line(within.age, within.mean_annual_increment, colour, linewidth=width)

    whole, *others = classes
    draw(whole.rows, INK, whole.name, WHOLE_WIDTH)
    for each, colour in zip(_largest(others, len(SERIES)), SERIES, strict=False):
        draw(each.rows, colour, each.name, CLASS_WIDTH)
    return {"yield_by_age": growth, "mean_annual_increment": increment}


def _across(classes: list[_ClassRows], title: str) -> Listing:
    """The yield table as it is printed: a row for each age, and a column for each class."""
    names = [say("{name} *", name=each.name) if each.rows.few_plots.any() else each.name for each in classes]
    yields = [each.rows["yield"].mask(each.rows.extrapolated) for each in classes]
    values = np.column_stack([classes[0].rows.age, *yields])
    table = pd.DataFrame(values, columns=pd.Index([say("Age (years)"), *names], object))
    return Listing(table, headings=False, caption=title, alike=[names])


def _paper_table(table: pd.DataFrame | None) -> list[Listing]:
    return [] if table is None else [Listing(table.rename(columns={"aic": "AIC"}), most=MOST_TERMS)]


def _plot_plan(plan: pd.DataFrame | None) -> list[Any]:
    if plan is None:
        return []
    message = (
        "Every class of every factor appears in these {count} plots, the smallest such set found. If only a few plots "
        "can be measured, start with these; a few dozen drawn at random will still do better."
    )
    in_classes = pd.DataFrame(
        {name: [class_name(name, str(cell)) for cell in plan[name]] for name in plan}, dtype=object
    )
    return [say(message, count=len(plan)), Listing(in_classes, labels=plan.columns)]


def _method(method: str) -> list[Text]:
    lines = diagnostics.blend_method(method)
    if method == "auto":
        lines.append(say("Where there is an age, the candidates learn a multiplier of one growth curve through zero."))
    return [*lines, say("Overall average accuracy is OAA = (1 − RMSE / mean) × 100%.")]
