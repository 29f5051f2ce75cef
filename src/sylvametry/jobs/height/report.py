"""The height job's findings in words, and its report."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ...report import diagnostics, sentences
from ...report.blocks import Figures, Section, Summary, network_equation
from ...report.charts import AMBER, GREEN, Chart
from ...report.headings import headed
from ...report.listing import Listing
from ...report.names import labelled
from ...text import Text, listed, say
from .estimates import PARAMETER_NAMES
from .size_search import MOSTLY

if TYPE_CHECKING:
    from .result import HeightResult

# The rows that each listing is cut to.
SPECIES_LISTED = 15
PLOTS_LISTED = 12
SIZES_LISTED = 120
COMPARISONS_LISTED = 80
NETWORKS_PRINTED = 30
COMPONENTS = {
    "plot_level": say("Variance of the plots' level"),
    "plot_slope": say("Variance of the plots' slope"),
    "plot_level_slope": say("Correlation of level and slope"),
    "species_within_plot": say("Variance of species within a plot"),
    "tree_residual": say("Residual variance"),
    "residual_power": say("Power of the residual variance"),
}
HEADINGS = {
    **{f"{name}_se": say("SE of {name}", name=name) for name in PARAMETER_NAMES},
    "residual_sd": say("Residual SD (m)"),
    "aic": "AIC",
    "component": say("Component"),
    "estimate": say("Estimate"),
    "scale": say("Scale of the estimate"),
}


def summary(result: "HeightResult") -> Summary:
    assessment = result.assessment
    assert assessment.folds
    return Summary(
        answer=[*_counts(result), _typical_error(result), *sentences.stand_ins(assessment)],
        validation=[sentences.describe_folds(assessment.folds), *_how_scored(result)],
        warnings=[
            *sentences.lack_of_skill(assessment),
            *_distorted(result.size_search),
            *sentences.too_many_weights(result.network_size),
        ],
    )


def _counts(result: "HeightResult") -> list[Text]:
    counts = pd.Series(result.rows.added["height_source"]).value_counts()
    message = "Filled {filled:,} missing heights, and kept {measured:,} as measured."
    lines = [say(message, filled=int(counts["predicted"]), measured=int(counts["measured"]))]
    if counts[""]:
        lines.append(say("{count:,} rows have no height, for want of a diameter.", count=int(counts[""])))
    return lines


def _typical_error(result: "HeightResult") -> Text:
    delivered = result.scores.iloc[0]
    unit = result.model.layout.height_unit
    if result.how_scored.volume_bias is None:
        message = (
            "A filled height is typically off by {rmse:.2f} {unit} (held-out RMSE; R² {r2:.2f}, bias {bias:+.2f} "
            "{unit})."
        )
        return say(message, rmse=delivered.rmse, unit=unit, r2=delivered.r2, bias=delivered.bias)
    message = (
        "A filled height is typically off by an estimated {rmse:.2f} {unit}. Only trees of certain sizes have heights, "
        "so the fill's bias cannot be measured: allow ±{bias:.0%} of the filled trees' volume (D²H), and more if they "
        "were chosen for their height. Heights of thin, middling and thick trees alike would settle it."
    )
    return say(message, rmse=delivered.rmse, unit=unit, bias=result.how_scored.volume_bias)


def _how_scored(result: "HeightResult") -> list[Text]:
    how = result.how_scored
    lines = []
    if counts := how.calibration:
        message = (
            "Each held-out plot was calibrated with as many heights as this table's plots have, as far as it had "
            "them to spare: typically {middle} (from {low} to {high}). No tree was scored against its own height."
        )
        lines.append(say(message, low=counts.low, middle=counts.usual, high=counts.high))
    if how.unchecked_share:
        message = (
            "For their plots, {share:.0%} of the trees to be filled are of sizes that next to no measured tree has. "
            "Their errors are estimated from the measured trees' and from how far the curve is followed beyond those."
        )
        lines.append(say(message, share=how.unchecked_share))
    elif how.is_weighted:
        message = "The measured trees differ in size from those to be filled; scores and intervals allow for that."
        lines.append(say(message))
    return lines


def _distorted(search: pd.DataFrame | None) -> list[Text]:
    if search is None:
        return []
    groups = search.group[search.chosen & (search.share_distorted > MOSTLY)]
    if groups.empty:
        return []
    return [say("Even the smallest network mostly distorts for: {groups}.", groups=listed(groups))]


def sections(result: "HeightResult") -> list[Section]:
    return [
        _curves(result),
        _plot_summary(result),
        _plot_by_plot(result),
        _effort(result.heights_per_plot),
        _errors(result),
        _comparison(result),
        *_paper(result),
        diagnostics.data_notes(result.book.account),
        Section(say("Method"), [*_method(result), *_variance_components(result), *_equations(result.curves)]),
    ]


def _axes(result: "HeightResult") -> tuple[str, str]:
    layout = result.model.layout
    return labelled(say("Diameter"), layout.dbh_unit), labelled(say("Height"), layout.height_unit)


def _curves(result: "HeightResult") -> Section:
    charts = {}
    for view in result.species_views:
        title = say("Species {name}", name=view.name) if view.name.isdigit() else view.name or say("all species")
        chart = Chart(title, *_axes(result)).points(*view.measured)
        for curve in view.curves:
            chart.line(*curve, linewidth=1.2)
        charts[f"curves_{view.name}" if view.name else "curves"] = chart
    drawn = say(
        "Points are measured trees of the commonest species. Each line is one plot's curve, from a short stand "
        "to a tall one."
    )
    fills_rows_of_two = len(charts) in (1, 2, 4)
    return Section(say("Curves over the data"), [drawn, Figures(charts, wide=fills_rows_of_two)])


def _plot_by_plot(result: "HeightResult") -> Section:
    charts = {}
    for view in result.plot_views:
        chart = Chart(say("Plot {name}", name=view.name), *_axes(result), legend="lower right")
        chart.points(view.measured.dbh, view.predicted, GREEN, say("Predicted"))
        chart.points(view.measured.dbh, view.measured.height, AMBER, say("Measured"))
        charts[f"plot_{view.name}"] = chart
    blocks = [say("The plots with the most measured heights."), Figures(charts)] if charts else []
    return Section(say("Plot by plot"), blocks)


def _errors(result: "HeightResult") -> Section:
    unit = result.model.layout.height_unit
    diameter, _ = _axes(result)
    by_diameter = diagnostics.residuals(result.held_out, "dbh", say("Residuals by diameter"), diameter, unit)
    validation = result.summary().validation
    section = diagnostics.errors(result.held_out, validation, unit, {"residuals_by_diameter": by_diameter})
    if result.species_scores is not None:
        section.blocks.append(Listing(result.species_scores, most=SPECIES_LISTED, labels=["species"]))
    return section


def _effort(table: pd.DataFrame | None) -> Section:
    blocks = []
    if table is not None and len(table) > 1:
        about = say("The held-out error in a new plot, by the number of heights measured there.")
        blocks = [about, Listing(table.dropna(axis="columns"))]
    return Section(say("How many heights to measure"), blocks)


def _comparison(result: "HeightResult") -> Section:
    remarks = []
    if result.model.reach:
        message = (
            "These errors are estimates for the trees to be filled. scores.csv also has each model's errors on the "
            "measured trees, which the figures above show."
        )
        remarks.append(say(message))
    if names := result.how_scored.regressors:
        message = (
            "Your own regressors ({names}) are only compared, and are not calibrated to a plot's measured heights."
        )
        remarks.append(say(message, names=listed(names)))
    return diagnostics.comparison(result.scores, result.model.method, remarks=remarks)


def _plot_summary(result: "HeightResult") -> Section:
    layout = result.model.layout
    keys = [name for name in [*layout.plot, layout.visit] if name in result.plots]
    sums = result.plots[keys].join(result.plots.loc[:, "trees_tallied":])
    labels = [*keys, "species_1", "species_2"]
    return Section(
        say("Plot summary"), [*result.plot_remarks, Listing(sums, most=PLOTS_LISTED, labels=labels, as_typed=keys)]
    )


def _paper(result: "HeightResult") -> list[Section]:
    found = []
    if result.size_search is not None:
        rule = say(
            "Each size was trained repeatedly. A network distorts if, within the data, its height falls with diameter "
            "or dominant height, or wiggles. The marked size is the last before most repeats distort."
        )
        sizes = Listing(result.size_search, "chosen", SIZES_LISTED)
        found.append(Section(say("Search for the hidden size"), [rule, sizes]))
    if result.networks:
        key = say("D is diameter in cm; Ht and H are dominant height and height in m; logsig(x) = 1 / (1 + exp(−x)).")
        blocks: list[Any] = [key]
        for name, network in list(result.networks.items())[-NETWORKS_PRINTED:]:
            blocks += [name, network_equation(network, ["D", "Ht"], "H")]
        found.append(Section(say("Network equations"), blocks))
    if result.paper_comparison is not None and len(result.paper_comparison):
        comparison = Listing(result.paper_comparison, most=COMPARISONS_LISTED)
        found.append(Section(say("Fitting and test plots, by species"), [comparison]))
    return found


def _method(result: "HeightResult") -> list[Any]:
    intervals = say(
        "The 90% intervals come from the errors on held-out plots, scaled to each tree's size and to how well "
        "its plot is known."
    )
    if result.networks:
        networks = say(
            "One logistic network of diameter and dominant height for each species group, trained by "
            "Levenberg-Marquardt."
        )
        return [networks, intervals]
    if result.parameters is not None:
        about = say("One curve for each species with 30 heights or more, with d in cm and H in m.")
        errors = say(
            "These standard errors take the trees to be independent. parameters.csv also has those that allow for "
            "trees sharing a plot."
        )
        shown = [name for name in result.parameters if not name.endswith("_cluster_se")]
        return [about, Listing(result.parameters[shown].pipe(headed, HEADINGS)), errors, intervals]
    default = say(
        "Height follows a Korf curve that always rises with diameter and stays above 1.3 m. Its level, slope and bend "
        "depend smoothly on the plot's diameters and stand columns, and on the species; a rare species leans "
        "on the others. It is fitted together with random effects for each plot's level and slope and for each species "
        "within a plot, so that every measured height calibrates its own plot."
    )
    mean = say("The curve is then raised or lowered to the mean of the heights, so that filled heights can be summed.")
    mix = say("Where held-out plots bear it out, a plot's mix of species shifts each species' level as well.")
    return [default, mix, mean, intervals]


def _variance_components(result: "HeightResult") -> list[Any]:
    table = result.variance_components
    shown = pd.DataFrame(
        {
            "component": pd.Series([COMPONENTS[name] for name in table.component], dtype=object),
            "estimate": table.estimate.map("{:.3g}".format),  # They are of very different sizes.
            "scale": table.scale,
        }
    )
    about = say("The variance components of the delivered model, with H its height in m:")
    return [about, Listing(shown.pipe(headed, HEADINGS))]


def _equations(curves: pd.DataFrame | None) -> list[Any]:
    if curves is None:
        return []
    of_all_species = curves.groupby("candidate").tail(1).sort_values("aic")
    names = [name for name in PARAMETER_NAMES if name in curves]
    shown = of_all_species[["candidate", "equation", *names, "residual_sd", "aic"]]
    about = say(
        "The published equations, fitted to all species together with no plot effects, with d in cm. curves.csv has "
        "them by species, with standard errors."
    )
    return [about, Listing(shown.pipe(headed, HEADINGS))]
