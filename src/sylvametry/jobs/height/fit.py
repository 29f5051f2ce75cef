"""The height job: compare curves on held-out plots, fill the table, and sum it to plots."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...fieldbook import keys
from ...fieldbook.book import Fieldbook
from ...fieldbook.stand_columns import plot_values
from ...fieldbook.trees import TreeList, read_trees
from ...fieldbook.vocabulary import roles
from ...modelling.problem import folds_for
from ...report.sentences import describe_folds, no_skill, stood_in, too_many_weights
from ...settings.declaration import refuse_unless
from ...tables.units import convert
from ...text import Setting, Text, listed, one_of, say
from ...validation.folds import ALL, Folds, cross_fit
from ...validation.scores import has_skill
from ...work import single_threaded
from ..common.result import Findings, at_least, chosen_method, paths
from ..common.rows import Rows
from . import held_out, paper, plots, views
from .beyond import BEYOND_RANGE
from .classical import fit_curves
from .curves import CLASSICAL, TRADITIONAL, Curve, NetworkCurves
from .judging import Jury
from .mixed import Design, fit_default
from .model import HeightModel, KnownPlots
from .outline import Understood, outline
from .own_heights import leaning
from .selection import Selection
from .settings import HeightSettings
from .trees import GIVEN, Trees

Candidates = dict[str, Callable[[int], list[Curve]]]


def wanted(settings: HeightSettings) -> list[str | None]:
    return [*roles("tree_list"), settings.dbh, settings.girth, settings.height]


def understand(book: Fieldbook, settings: HeightSettings) -> Understood:
    method = chosen_method(settings, [*CLASSICAL, *TRADITIONAL])
    one_of(settings.dominant_rule, plots.DOMINANT_RULES, "dominant_rule")
    at_least(settings.visit_gap, 0, "visit_gap")
    tally = read_trees(book, settings)
    plots.check_dominant_rule(tally, settings.dominant_rule)
    refuse_unless(tally.columns.species, settings, ["species_groups"], Setting("species"))
    read = outline(tally, settings, method)
    book.name_all_typos()
    return read


@single_threaded
def fit(book: Fieldbook, settings: HeightSettings) -> Findings:
    read = understand(book, settings)
    tally, trees, rows = read.tally, read.trees, read.rows
    target, unit = tally.columns.height or "", tally.columns.height_unit
    networks = None
    if read.model.method == "paper":
        recipe = paper.RECIPE.overridden(settings)
        networks = paper.PaperFit(recipe, len(read.model.group_names), settings.seed, len(read.known))
    candidates, jury = _compare(read, settings, networks)

    stand_in = jury.better_than_default() if read.model.method == "auto" else None
    method = stand_in or read.model.method
    curves = candidates[stand_in](ALL) if stand_in else jury.fits.final[method]
    by_count = jury.by_count(method)
    delivered = jury.results[method]
    plain = delivered if _uses_paper(read.model) else jury.with_heights(method, 0, read.measured.plain())
    model = replace(
        read.model,
        method=method,
        curves=curves,
        bounds=jury.bounds(method, by_count),
        reach=jury.beyond[method].reach if jury.beyond else None,
        beyond_range=BEYOND_RANGE,
        rmse=jury.accuracy(method, delivered)["rmse"],
        plain_rmse=jury.accuracy(method, plain)["rmse"],
    )
    filled = model.fill(tally, trees, rows)
    if tally.visits.key:
        labels = list(tally.visits.key.labels.categories)
        model.known = KnownPlots.remember(labels, model.curves, trees, len(model.group_names))

    scored = np.flatnonzero(jury.folds.scored)
    observed, predicted = convert(np.array([jury.observed, delivered.height]), "m", unit)
    held = {"target": target, "row": rows[read.known[scored]], "observed": observed, "predicted": predicted}
    scores = jury.scores(method, target, unit)
    found = Findings(
        model=model,
        rows=filled,
        scores=scores,
        held_out=pd.DataFrame(held),
        answer=[*_counted(filled), _headline(scores.iloc[0], model, jury)],
        validation=[describe_folds(jury.folds, tally.held_out.columns), *_how_scored(jury, delivered.calibrating)],
        sources=paths(settings.volume_equations, settings.species_groups),
    )
    if stand_in:
        found.answer.append(stood_in(stand_in))
    # Trees of one size have little difference in height for a curve to explain.
    if not (jury.selection.is_narrow or has_skill(observed, predicted, jury.groups)):
        found.warnings.append(no_skill(target))
    found.warnings += _name_unmeasured_species(read)
    _add_plots(found, tally, settings)
    if by_count:
        effort = [{"heights_per_plot": k, **jury.accuracy(method, each, unit)} for k, each in by_count.items()]
        found.tables["heights_per_plot"] = pd.DataFrame(effort)[["heights_per_plot", "rmse", "mae", "bias"]]
    views.add(found, model, trees, rows, read.measured.take(scored))
    if _uses_paper(model):
        _add_paper(found, model, jury, networks)
    return found


def _compare(read: Understood, settings: HeightSettings, networks: paper.PaperFit | None) -> tuple[Candidates, Jury]:
    """Fit every candidate to every fold, and the one that was asked for to all trees."""
    model, trees, measured = read.model, read.trees, read.measured
    groups = read.tally.held_out.codes_or_one[read.rows[read.known]]
    folds = folds_for(groups, settings, paper.FOLDS if _uses_paper(model) else 5)
    selection = Selection.of(trees, read.known, read.unmeasured)
    judged = measured if _uses_paper(model) else _as_poorly_known(read)
    candidates = _candidates(read, folds, selection, judged, networks)
    fits = cross_fit(candidates, folds, [model.method])
    fits.require(model.method)
    counts = held_out.usual_counts(trees, read.unmeasured, np.random.default_rng(settings.seed))
    return candidates, Jury(
        fits=fits,
        folds=folds,
        measured=judged,
        counts=counts[np.unique(trees.unit[read.known])],
        selection=selection,
        seed=settings.seed,
    )


def _uses_paper(model: HeightModel) -> bool:
    return model.method == "paper" or model.method in TRADITIONAL


def _as_poorly_known(read: Understood) -> Trees:
    """The measured trees, with their stand columns blank as often as those of the trees to be filled are."""
    trees = read.measured.without(_lacked_by_bare_plots(read))
    if not len(read.unmeasured):
        return trees
    turn = np.random.default_rng(read.model.seed).permutation(len(trees.stands)) + 0.5
    filled = read.trees.stands[read.trees.unit[read.unmeasured]]
    for column in [each for each in range(GIVEN, filled.shape[1]) if each not in read.of_heights]:
        known, wanted = (np.isfinite(stands[:, column]).mean() for stands in (trees.stands, filled))
        if wanted < known:
            trees = trees.without([column], turn > len(turn) * wanted / known)
    return trees


def _lacked_by_bare_plots(read: Understood) -> list[int]:
    """The columns made from heights that most trees on plots without heights lack, as such columns usually do."""
    units = read.trees.unit[read.unmeasured]
    bare = read.trees.stands[units[~read.trees.has_heights()[units]]]
    return [column for column in read.of_heights if 2 * np.isfinite(bare[:, column]).sum() <= len(bare)]


def _candidates(
    read: Understood, folds: Folds, selection: Selection, judged: Trees, networks: paper.PaperFit | None
) -> Candidates:
    model, measured = read.model, read.measured
    design = Design(
        given=model.given,
        of_heights=read.of_heights,
        species=len(model.group_names),
        plots=bool(model.layout.plot),
        one_size=selection.is_narrow,
        stand_size=float(np.log(np.average(read.trees.dbh, weights=read.trees.dbh**2))),
    )
    met = [measured, selection.sample] if selection.is_one_sided else [measured]
    met += [judged, measured.plain(), *(trees.without(read.of_heights) for trees in met)]
    tried = np.vstack([trees.stands for trees in met])

    def fit_fold(name: str, fold: int) -> list[Curve]:
        trees = measured.take(folds.training(fold))
        if name == "auto":
            return fit_default(trees, design, None if fold == ALL else tried)
        dominant = paper.fit_dominant(trees, model.top) if _uses_paper(model) else None
        if name == "paper" and networks and dominant:
            curves = networks(trees, dominant)
        else:
            curves = fit_curves(name, trees, design.species, design.plots, dominant)
        return [leaning(curve, read.of_heights, trees) for curve in curves]

    names = ["paper"] * (networks is not None) + ["auto", *(TRADITIONAL if _uses_paper(model) else CLASSICAL)]
    return {name: partial(fit_fold, name) for name in names}


def _counted(filled: Rows) -> list[Text]:
    source = filled.added["height_source"]
    counts = {name: int((source == name).sum()) for name in ("predicted", "measured", "")}
    message = "Filled {filled:,} missing heights, and kept {measured:,} as measured."
    lines = [say(message, filled=counts["predicted"], measured=counts["measured"])]
    if counts[""]:
        lines.append(say("{count:,} rows have no height, for want of a diameter.", count=counts[""]))
    return lines


def _name_unmeasured_species(read: Understood) -> list[Text]:
    rows = read.rows[read.unmeasured[read.trees.species[read.unmeasured] < 0]]
    column = read.tally.columns.species
    if column is None:
        return []
    species = read.tally.book[column]
    counts = pd.Series(keys.tally(species.labels.codes[rows], len(species.labels.categories)), species.spellings())
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    message = (
        "Species with no measured height are filled like the others, and may be far off: {names}. Measure a few of "
        "any that matters."
    )
    return [say(message, names=listed(f"{name} ({count:,})" for name, count in counts.items()))] if len(counts) else []


def _headline(best: pd.Series, model: HeightModel, jury: Jury) -> Text:
    unit = model.layout.height_unit
    if model.reach is None:
        message = (
            "A filled height is typically off by {rmse:.2f} {unit} (held-out RMSE; R² {r2:.2f}, bias {bias:+.2f} "
            "{unit})."
        )
        return say(message, rmse=best.rmse, unit=unit, r2=best.r2, bias=best.bias)
    message = (
        "A filled height is typically off by an estimated {rmse:.2f} {unit}. Only trees of certain sizes have heights, "
        "so the fill's bias cannot be measured: allow ±{bias:.0%} of the filled trees' volume (D²H), and more if they "
        "were chosen for their height. Heights of thin, middling and thick trees alike would settle it."
    )
    return say(message, rmse=best.rmse, unit=unit, bias=jury.beyond[model.method].volume_bias)


def _how_scored(jury: Jury, calibrating: np.ndarray) -> list[Text]:
    lines = []
    if jury.folds.by_group:
        low, middle, high = np.quantile(calibrating, [0.05, 0.5, 0.95], method="nearest").astype(int)
        message = (
            "Each held-out plot was calibrated with as many heights as this table's plots have, as far as it had "
            "them to spare: typically {middle} (from {low} to {high}). No tree was scored against its own height."
        )
        lines.append(say(message, low=low, middle=middle, high=high))
    if jury.selection.is_one_sided:
        message = (
            "For their plots, {share:.0%} of the trees to be filled are of sizes that next to no measured tree has. "
            "Their errors are estimated from the measured trees' and from how far the curve is followed beyond those."
        )
        lines.append(say(message, share=jury.selection.unchecked_share))
    elif jury.selection.is_weighed:
        message = "The measured trees differ in size from those to be filled; scores and intervals allow for that."
        lines.append(say(message))
    return lines


def _add_plots(found: Findings, tally: TreeList, settings: HeightSettings) -> None:
    book, layout, added = tally.book, tally.columns, found.rows.added
    filled = convert(np.asarray(added[f"{layout.height}_filled"]), layout.height_unit, "m")
    volume = None
    if settings.volume_equations is not None:
        volume = added["volume_m3"] = plots.tree_volumes(settings.volume_equations, tally, filled)
        found.warnings += plots.name_missing_equations(tally, volume)
    elif name := _tree_volume_column(tally):
        volume = book.numbers(name)
        book.account.chose(say("tree volume"), name, "m3")
    found.tables["plots"], found.views["plot_remarks"] = plots.PlotSums(tally, filled, volume).table(
        settings.dominant_rule
    )
    found.warnings += tally.gaps.lines(book, tally.visits)
    if settings.dominant_rule != "marked" and tally.dominant.any() and not book.with_role("crown_class"):
        book.account.remark(
            say("Some trees are marked as dominant. See {@dominant_rule:marked} to take dominant height from them.")
        )


def _tree_volume_column(tally: TreeList) -> str | None:
    book, visits = tally.book, tally.visits
    name = next((name for name in book.with_role("volume") if book.units[name] == "m3"), None)
    return None if name and visits.key and plot_values(book, name, visits) is not None else name


def _add_paper(found: Findings, model: HeightModel, jury: Jury, networks: paper.PaperFit | None) -> None:
    found.tables["paper_comparison"] = views.paper_comparison(model, jury)
    curves = model.curves[0]
    if networks and networks.searches and isinstance(curves, NetworkCurves):
        names = views.curve_names(model, curves)
        tables = [search.assign(group=name) for name, search in zip(names, networks.searches, strict=True)]
        search = found.tables["size_search"] = pd.concat(tables, ignore_index=True)[["group", *networks.searches[0]]]
        found.views["networks"] = dict(zip(names, curves.networks, strict=True))
        if len(bent := search[search.chosen & (search.share_distorted > 0.5)]):
            found.warnings.append(
                say("Even the smallest network mostly distorts for: {groups}.", groups=listed(bent.group))
            )
        found.warnings += too_many_weights(2, len(curves.networks[-1].biases), len(jury.measured.dbh))
