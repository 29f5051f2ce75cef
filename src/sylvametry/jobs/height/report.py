"""The height report."""

from typing import Any

from ...report import diagnostics as common
from ...report.blocks import Figures, Listing, Section, labelled, network_equation
from ...report.charts import AMBER, GREEN, Chart
from ...text import say
from ..common.result import Findings
from .model import HeightModel

NETWORKS_PRINTED = 30


def sections(found: Findings) -> list[Section]:
    assert isinstance(found.model, HeightModel)
    layout, tables = found.model.layout, found.tables
    axes = labelled(say("Diameter"), layout.dbh_unit), labelled(say("Height"), layout.height_unit)
    curves = []
    for name, points, lines in found.views["species"]:
        curves.append(
            Chart(say("Species {name}", name=name) if name.isdigit() else name or say("all species"), *axes).points(
                *points
            )
        )
        for line in lines:
            curves[-1].line(*line, linewidth=1.2)
    plots = [
        Chart(say("Plot {name}", name=name), *axes, legend="lower right")
        .points(dbh, predicted, GREEN, say("Predicted"))
        .points(dbh, measured, AMBER, say("Measured"))
        for name, dbh, measured, predicted in found.views["plots"]
    ]
    drawn = say(
        "Points are measured trees of the commonest species. Each line is one plot's curve, from a short stand "
        "to a tall one."
    )
    errors = common.errors(
        found,
        layout.height_unit,
        common.residuals(found.held_out, "dbh", say("Residuals by diameter"), axes[0], layout.height_unit),
    )
    errors.blocks += [Listing(tables["species_scores"], most=15)] if "species_scores" in tables else []
    effort: list[Any] = []
    if len(tables.get("heights_per_plot", ())) > 1:
        effort = [
            say("The held-out error in a new plot, by the number of heights measured there."),
            Listing(tables["heights_per_plot"].dropna(axis="columns")),
        ]
    comparison = common.comparison(found)
    if found.model.reach:
        estimated = say(
            "These errors are estimates for the trees to be filled. scores.csv also has each model's errors on the "
            "measured trees, which the figures above show."
        )
        comparison.blocks.insert(1, estimated)
    keys = [name for name in [*layout.plot, layout.visit] if name in tables["plots"]]
    summary = tables["plots"][keys].astype(str).join(tables["plots"].loc[:, "trees_tallied":])
    return [
        Section(say("Curves over the data"), [drawn, Figures(curves, wide=len(curves) in (1, 2, 4))]),
        Section(
            say("Plot by plot"),
            [say("The plots with the most measured heights."), Figures(plots)] if plots else [],
        ),
        errors,
        Section(say("How many heights to measure"), effort),
        comparison,
        Section(say("Plot summary"), [*found.views["plot_remarks"], Listing(summary, most=12)]),
        *_paper(found),
        common.data_notes(found),
        Section(say("Method"), _method(found)),
    ]


def _paper(found: Findings) -> list[Section]:
    sections = []
    if "size_search" in found.tables:
        rule = say(
            "Each size was trained repeatedly. A network distorts if, within the data, its height falls with diameter "
            "or dominant height, or wiggles. The marked size is the last before most repeats distort."
        )
        sections.append(
            Section(say("Search for the hidden size"), [rule, Listing(found.tables["size_search"], "chosen", 120)])
        )
        blocks: list[Any] = [
            say("D is diameter in cm; Ht and H are dominant height and height in m; logsig(x) = 1 / (1 + exp(−x)).")
        ]
        for name, network in list(found.views["networks"].items())[-NETWORKS_PRINTED:]:
            blocks += [name, network_equation(network, ["D", "Ht"], "H")]
        sections.append(Section(say("Network equations"), blocks))
    if len(found.tables.get("paper_comparison", ())):
        sections.append(
            Section(
                say("Fitting and test plots, by species"),
                [Listing(found.tables["paper_comparison"], most=80)],
            )
        )
    return sections


def _method(found: Findings) -> list[Any]:
    intervals = say(
        "The 90% intervals come from the errors on held-out plots, scaled to each tree's size and to how well "
        "its plot is known."
    )
    if found.model.method == "paper":
        return [
            say(
                "One logistic network of diameter and dominant height for each species group, trained by "
                "Levenberg-Marquardt."
            ),
            intervals,
        ]
    if "parameters" in found.tables:
        return [
            say("One curve for each species with 30 heights or more, with d in cm and H in m."),
            Listing(found.tables["parameters"]),
            intervals,
        ]
    default = say(
        "Height follows a Korf curve that always rises with diameter and stays above 1.3 m. Its level, slope and bend "
        "depend smoothly on the plot's diameters and stand columns, and on the species; a rare species leans "
        "on the others. "
        "It is fitted together with random effects for each plot's level and slope and for each species within a plot, "
        "so that every measured height calibrates its own plot."
    )
    mean = say("The curve is then raised or lowered to the mean of the heights, so that filled heights can be summed.")
    return [default, mean, intervals]
