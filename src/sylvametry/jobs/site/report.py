"""The site report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...learners.coding import Coded
from ...learners.forms import Network
from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary, network_equation
from ...report.charts import GREEN, INK, Chart
from ...report.headings import headed
from ...report.listing import Listing
from ...report.names import labelled
from ...text import Text, say
from ..common.gada import GADA_PARAMETERS
from .curve_tables import GUIDE_PARAMETERS
from .model import SiteModel
from .reach import AgeSupport
from .settings import AGE_ONLY, PUBLISHED
from .summary import SiteClasses

if TYPE_CHECKING:
    from .result import SiteResult

BAR_WIDTH = 0.85  # of a class's
LABEL_MARGIN = 0.35  # inches to the right of the curves, for their classes' names


def summary(result: "SiteResult") -> Summary:
    if result.model.method in PUBLISHED:
        message = "Nothing was fitted, so all {rows:,} measured heights test the network."
        errors = Summary(answer=[], validation=[say(message, rows=len(result.held_out))], warnings=_assumptions())
    else:
        errors = sentences.assessed(result.assessment, result.model.outcomes)
    return Summary(
        answer=[*_indices(result), *errors.answer, *_stability(result)],
        validation=errors.validation,
        warnings=[*errors.warnings, *_age_limits(result.ages), *sentences.too_many_weights(result.network)],
    )


def _indices(result: "SiteResult") -> list[Text]:
    model = result.model
    if result.site_summary is None or result.classes is None:
        return [say("No site index can be given at age {age:g}.", age=model.common_age)]
    common = result.site_summary.iloc[0]
    message = (
        "At age {age:g}, the site index of {count:,} plots averages {mean:.1f} {unit}, from {low:.1f} to {high:.1f}."
    )
    lines = [
        say(
            message,
            age=model.common_age,
            count=common["plots"],
            mean=common["mean"],
            unit=model.unit,
            low=common["min"],
            high=common["max"],
        )
    ]
    if "common_age" in result.rows.added:
        base_age = pd.Series(result.rows.added["base_age"])
        message = (
            "Each plot also has an index at its own base age ({low:.3g} to {high:.3g} years). Rank plots only at "
            "the common age."
        )
        lines.append(say(message, low=base_age.min(), high=base_age.max()))
    if bare := result.classes.bare_plots:
        lines.append(say("{count:,} of them are rated from site factors alone, which is less sure.", count=bare))
    return lines


def _stability(result: "SiteResult") -> list[Text]:
    if result.stability is None:
        return []
    # The plot's own columns come first, and one of them might be headed as a statistic is.
    plots = result.stability.loc[:, ~result.stability.columns.duplicated(keep="last")]
    message = (
        "From single visits, a plot's index varies by {within:.2f} {unit} (standard deviation), against {between:.2f} "
        "{unit} between plots."
    )
    within = np.sqrt((plots["sd"] ** 2).mean())
    return [say(message, within=within, between=plots["mean"].std(), unit=result.model.unit)]


def _age_limits(ages: AgeSupport | None) -> list[Text]:
    if ages and ages.lacks_shape:
        message = (
            "The ages span only {young:.3g} to {old:.3g} years, so the curve's shape cannot be estimated. No index "
            "is given at other ages."
        )
        return [say(message, young=ages.youngest, old=ages.oldest)]
    if ages and ages.lacks_asymptote:
        message = (
            "Height has not begun to level off by age {old:.3g}, so its asymptote cannot be estimated. No index is "
            "given beyond age {limit:.3g}."
        )
        return [say(message, old=ages.oldest, limit=ages.reach.max())]
    return []


def _assumptions() -> list[Text]:
    return [
        say(
            "This is a network printed in the paper, for 59 plots in Guangdong; it was not fitted to your data. "
            "Its height may fall with age, so use it only to reproduce the paper."
        ),
        say(
            "The paper leaves its scaling and class codes unstated. Assumed: inputs and height scaled to [−1, 1] by "
            "the ranges in its table 1, soil depth in cm, aspect coded 1 (north) to 8 (north-west) and 9 (flat), and "
            "slope position coded 1 (ridge) to 6 (flat)."
        ),
    ]


def sections(result: "SiteResult") -> list[Section]:
    model = result.model
    parts = []
    if result.classes and result.site_summary is not None and result.site_table is not None:
        parts.append(_site_curves(model, result.classes, result.site_summary))
        parts.append(_site_table(result.site_table, model.unit))
    if result.projection is not None:
        parts.append(_remeasured(result, result.projection))
    if result.importance is not None and result.responses is not None:
        parts.append(diagnostics.effects(result.importance, result.responses))
    if len(result.held_out):
        parts.append(_errors(result))
    if result.importance is not None:
        parts.append(diagnostics.comparison(result.scores, model.method, ["relative_mae", "within_1_m", "within_2_m"]))
    if result.guide_curves is not None:
        parts.append(_guide_curves(result.guide_curves))
    if result.gada_curves is not None:
        parts.append(_gada_curves(result.gada_curves))
    if result.size_search is not None:
        parts.append(Section(say("Search for the hidden size"), [Listing(result.size_search, "chosen")]))
    return [*parts, diagnostics.data_notes(result.book.account), _method(model)]


def _site_curves(model: SiteModel, classes: SiteClasses, statistics: pd.DataFrame) -> Section:
    height = labelled(say("Height"), model.unit)
    curves = Chart(say("Site curves over the data"), say("Age (years)"), height, margins={"right": LABEL_MARGIN})
    curves.points(classes.measured.age, classes.measured.height)
    for centre, curve in classes.curves.items():
        curves.line(curve.age, curve.height, linewidth=1.2)
        curves.text(curve.age[-1], curve.height[-1], f"\u00a0{centre:g}")
    curves.add(lambda ax, t: ax.axvline(model.common_age, color=INK, linewidth=0.8, linestyle=":"))

    counts = Chart(say("Plots by site class"), labelled(say("Site index"), model.unit), say("Plots"))
    counts.add(lambda ax, t: ax.bar(classes.plots.index, classes.plots, BAR_WIDTH * model.class_width, color=GREEN))

    message = "A class is named by its height at age {age:g}, and spans {width:g} {unit}."
    naming = say(message, age=model.common_age, width=model.class_width, unit=model.unit)
    figures = Figures({"site_curves": curves, "site_classes": counts}, wide=True)
    return Section(
        say("Site curves"), [naming, figures, Listing(statistics, caption=labelled(say("Site index"), model.unit))]
    )


def _site_table(site_table: pd.DataFrame, unit: str) -> Section:
    names = {
        name: labelled(say("Class {name}", name=name.removeprefix("class_")), unit) for name in site_table.columns[1:]
    }
    listing = Listing(headed(site_table, names), alike=[names.values()])
    return Section(say("Site-index table"), [say("Height by age, with one column for each site class."), listing])


def _remeasured(result: "SiteResult", projection: pd.DataFrame) -> Section:
    blocks: list[Any] = [
        say("Each held-out plot's height was carried from every visit to every later one, and also backward."),
        Listing(projection.drop(columns="tied_with_delivered"), "delivered"),
    ]
    if result.tracks:
        index = labelled(say("Site index"), result.model.unit)
        chart = Chart(say("Index of the same plot at each visit"), say("Age (years)"), index)
        for track in result.tracks:
            chart.line(track.age, track.height, linewidth=0.8, alpha=0.6, marker="o", markersize=2)
        blocks += [say("A level line is a stable index."), Figures({"stability": chart}, wide=True)]
    return Section(say("Remeasured plots"), blocks)


def _errors(result: "SiteResult") -> Section:
    held_out = result.held_out
    unit = result.model.unit
    more = {}
    if result.size_search is not None:
        more["age_alone"] = diagnostics.agreement(held_out.observed, held_out[AGE_ONLY], say("From age alone"), unit)
    return diagnostics.errors(held_out, summary(result).validation, unit, more)


def _guide_curves(table: pd.DataFrame) -> Section:
    how = say(
        "The plain standard errors and AIC take every row as independent. The clustered errors take only the groups "
        "that are held out as independent: quote them if a plot has several rows."
    )
    return Section(say("Guide curves"), _curve_blocks(table, GUIDE_PARAMETERS, "rows", how))


def _gada_curves(table: pd.DataFrame) -> Section:
    how = say(
        "X is solved from each plot's earlier height. A plot's pairs of visits overlap, so quote the clustered "
        "standard errors. AIC only ranks these forms against each other."
    )
    return Section(say("GADA curves"), _curve_blocks(table, GADA_PARAMETERS, "pairs", how))


def _curve_blocks(table: pd.DataFrame, parameters: Sequence[str], count: str, how: Text) -> list[Any]:
    """One wide table as two narrow ones: a row for each curve, then a row for each parameter."""
    columns = ["candidate", "equation", count, "residual_sd", "aic"]
    if table.note.any():
        columns.append("note")
    curves = Listing(table[columns].pipe(headed, {"residual_sd": say("Residual SD"), "aic": "AIC"}))
    # The parameters differ in size by powers of ten, so each is rounded alone.
    rows = [
        [curve["candidate"], name, *(curve[name + suffix] for suffix in ("", "_se", "_cluster_se"))]
        for _, curve in table.iterrows()
        for name in parameters
        if np.isfinite(curve[name])
    ]
    if not rows:
        return [curves]
    numbers = [say("Estimate"), say("Standard error"), say("Clustered standard error")]
    estimates = Listing(
        pd.DataFrame(rows, columns=pd.Index(["candidate", say("Parameter"), *numbers], dtype=object)),
        style=_significant,
    )
    return [curves, how, estimates]


def _significant(value: float) -> str:
    return f"{value:.4g}" if np.isfinite(value) else ""


def _method(model: SiteModel) -> Section:
    blocks: list[Any] = [] if model.method in PUBLISHED else diagnostics.blend_method(model.method)
    if model.method == "auto":
        message = (
            "For each site, a smooth curve that always rises is then drawn through the blend's heights at "
            "seven ages. The scores are that curve's."
        )
        blocks.append(say(message))
    if model.family:
        message = (
            "A measured plot follows the one curve, of a family learned from the remeasurements, that "
            "passes through its height. The index's interval comes from held-out projections."
        )
    else:
        message = (
            "A measured plot's index is H × f(A₀, site) / f(A, site), so it is exactly H at the base age. "
            "With one visit to each plot its interval cannot be validated: it assumes that a plot's standing drifts "
            "as it does in remeasured stands elsewhere."
        )
    blocks.append(say(message))
    form = model.outcome.form
    if isinstance(form, Coded) and isinstance(form.form, Network):
        blocks.append(say("Classes enter by their order, counted from 0."))
        blocks.append(network_equation(form.form, [each.name for each in model.inputs], model.outcome.target))
    return Section(say("Method"), blocks)
