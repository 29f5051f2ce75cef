"""The site report."""

from typing import Any

from ...learners.coding import Coded
from ...learners.forms import Network
from ...report import diagnostics as common
from ...report.blocks import Figures, Listing, Section, labelled, network_equation
from ...report.charts import GREEN, INK, Chart
from ...text import say
from ..common.result import Findings
from .model import SiteModel

CLASSES_ACROSS = 15


def sections(found: Findings) -> list[Section]:
    model, tables = found.model, found.tables
    assert isinstance(model, SiteModel)
    height, index = labelled(say("Height"), model.unit), labelled(say("Site index"), model.unit)
    parts = []
    if "site_table" in tables:
        ages, curves = found.views["family"]
        family = Chart(say("Site curves over the data"), say("Age (years)"), height, margins={"right": 0.35}).points(
            *found.views["measured"]
        )
        for centre, curve in curves.items():
            family.line(ages, curve, linewidth=1.2).text(ages[-1], curve[-1], f"\u00a0{centre:g}")
        family.add(lambda ax, t: ax.axvline(model.common_age, color=INK, linewidth=0.8, linestyle=":"))
        counts = found.views["classes"]
        classes = Chart(say("Plots by site class"), index, say("Plots")).add(
            lambda ax, t: ax.bar(counts.index, counts, 0.85 * model.class_width, color=GREEN)
        )
        named = say(
            "A class is named by its height at age {age:g}, and spans {width:g} {unit}.",
            age=model.common_age,
            width=model.class_width,
            unit=model.unit,
        )
        table = tables["site_table"].rename(columns=lambda name: name.removeprefix("class_"))
        listings = [
            Listing(table[["age", *table.columns[start : start + CLASSES_ACROSS]]])
            for start in range(1, table.shape[1], CLASSES_ACROSS)
        ]
        parts += [
            Section(
                say("Site curves"),
                [named, Figures([family, classes], wide=True), Listing(tables["site_summary"])],
            ),
            Section(say("Site-index table"), [say("Height by age, with one column for each site class."), *listings]),
        ]
    if "projection" in tables:
        how = say("Each held-out plot's height was carried from every visit to every later one, and also backward.")
        blocks: list[Any] = [
            how,
            Listing(tables["projection"].drop(columns="tied_with_delivered"), "delivered"),
        ]
        if "tracks" in found.views:
            tracks = Chart(say("Index of the same plot at each visit"), say("Age (years)"), index)
            for track in found.views["tracks"]:
                tracks.line(*track, linewidth=0.8, alpha=0.6, marker="o", markersize=2)
            blocks += [say("A level line is a stable index."), Figures([tracks], wide=True)]
        parts.append(Section(say("Remeasured plots"), blocks))
    if len(found.held_out):
        age_only = (
            [common.agreement(found.views["age_only"], say("From age alone"), model.unit)]
            if "age_only" in found.views
            else []
        )
        parts.append(common.errors(found, model.unit, *age_only))
    if "importance" in tables:
        parts += [
            common.effects(found, model.outcomes[0].target),
            common.comparison(found, "relative_mae", "within_1_m", "within_2_m"),
            Section(say("Guide curves"), [Listing(tables["guide_curves"])]),
        ]
    if "size_search" in tables:
        parts.append(Section(say("Search for the hidden size"), [Listing(tables["size_search"], "chosen")]))
    return [*parts, common.data_notes(found), Section(say("Method"), _method(found, model))]


def _method(found: Findings, model: SiteModel) -> list[Any]:
    blocks: list[Any] = common.blend_method(found) if "importance" in found.tables else []
    if model.method == "auto":
        blocks.append(
            say(
                "For each site, a smooth curve that always rises is then drawn through the blend's heights at "
                "seven ages. The scores are that curve's."
            )
        )
    if model.family:
        blocks.append(
            say(
                "A measured plot follows the one curve, of a family learned from the remeasurements, that "
                "passes through its height. The index's interval comes from held-out projections."
            )
        )
    else:
        blocks.append(
            say(
                "A measured plot's index is H × f(A₀, site) / f(A, site), so it is exactly H at the base age. "
                "With one visit to each plot "
                "its interval cannot be validated: it assumes that a plot's standing drifts as it does in "
                "remeasured stands elsewhere."
            )
        )
    form = model.outcomes[0].form
    if isinstance(form, Coded) and isinstance(form.form, Network):
        blocks += [
            say("Classes enter by their order, counted from 0."),
            network_equation(form.form, [each.name for each in model.inputs], model.outcomes[0].target),
        ]
    return blocks
