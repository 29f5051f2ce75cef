"""From the scored candidates to the result: deliver one, fill the table with it, and sum that to plots."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...fieldbook import keys
from ...modelling.assessment import Assessment, FoldPlan, Verdict, held_out_table
from ...tables.units import convert
from ...text import Text, listed, say
from ...validation.folds import ALL
from ...validation.scores import accuracy, has_skill
from ..common.plot_table import plot_table
from ..common.result import paths
from ..common.rows import Rows
from ..equations.tree_amounts import tree_amounts
from . import estimates, views
from .beyond import BEYOND_RANGE
from .contest import Contest
from .curves import dominant_of
from .held_out import Predicted
from .known_plots import KnownPlots
from .model import HeightModel
from .outline import Understood
from .result import CalibrationCounts, HeightResult, HowScored
from .scoring import Scoring
from .settings import HeightSettings


def deliver(read: Understood, contest: Contest, scoring: Scoring, settings: HeightSettings) -> HeightResult:
    method = delivered_method(scoring, settings)
    by_count = scoring.by_count(method)
    model = delivered_model(read, contest, scoring, method, by_count)
    assessment = _assessment(read, scoring, method, None if method == settings.method else method)

    tally = read.tally
    filled = model.fill(tally, read.trees, read.rows)
    height = convert(np.asarray(filled.added[f"{model.layout.height}_filled"]), model.layout.height_unit, "m")
    amounts = tree_amounts(tally, height, settings)
    filled = Rows(filled.book, filled.added | amounts.by_equations)
    plots = plot_table(tally, height, amounts.all, settings.dominant_rule)

    return HeightResult(
        model=_remembering_plots(model, read),
        assessment=assessment,
        rows=filled,
        cautions=[*name_unmeasured_species(read), *amounts.warnings, *plots.warnings],
        sources=[*amounts.files, *paths(settings.species_groups)],
        plots=plots.table,
        heights_per_plot=_heights_per_plot(scoring, model, by_count),
        species_scores=_species_scores(read, scoring, assessment.held_out),
        parameters=estimates.parameters(model, read),
        curves=estimates.candidate_curves(list(scoring.fits.by_fold), model, read),
        variance_components=estimates.variance_components(model),
        how_scored=_how_scored(scoring, method),
        plot_remarks=plots.remarks,
        species_views=views.species_views(model, read.trees),
        plot_views=views.plot_views(read, filled),
    )


def delivered_method(scoring: Scoring, settings: HeightSettings) -> str:
    """The one that was asked for, unless that is the default and a classical curve is clearly better."""
    return (scoring.better_than_default() if settings.method == "auto" else None) or settings.method


def delivered_model(
    read: Understood, contest: Contest, scoring: Scoring, method: str, by_count: dict[int, Predicted]
) -> HeightModel:
    curves = scoring.fits.final.get(method) or contest.candidates[method](ALL)
    delivered = scoring.predicted[method]
    # An exported curve has no plot, but still asks for any dominant height that it takes.
    exported = delivered if dominant_of(curves[0]) else scoring.with_heights(method, 0, read.measured.plain())
    return replace(
        read.model,
        method=method,
        curves=curves,
        bounds=scoring.bounds(method, by_count),
        reach=scoring.beyond[method].reach if scoring.beyond else None,
        beyond_range=BEYOND_RANGE,
        rmse=scoring.accuracy(method, delivered)["rmse"],
        plain_rmse=scoring.accuracy(method, exported)["rmse"],
    )


def _remembering_plots(model: HeightModel, read: Understood) -> HeightModel:
    key = read.tally.visits.key
    if not key:
        return model
    known = KnownPlots.remember(list(key.labels.categories), model.curves, read.trees, len(model.group_names))
    return replace(model, known=known)


def _assessment(read: Understood, scoring: Scoring, method: str, stand_in: str | None) -> Assessment:
    layout = read.model.layout
    target = layout.height or ""
    scored = scoring.folds.scored
    observed = convert(scoring.observed, "m", layout.height_unit)
    predicted = {name: convert(height, "m", layout.height_unit) for name, height in scoring.heights.items()}
    held_out = held_out_table(
        target,
        rows=read.rows[read.known[scored]],
        folds=scoring.folds.of_row[scored],
        observed=observed,
        predicted=predicted,
        delivered=method,
    )
    # Trees of one size have little difference in height for a curve to explain.
    is_skilful = read.selection.is_narrow or has_skill(observed, predicted[method], scoring.groups)
    return Assessment(
        scores=scoring.scores(method, target, layout.height_unit),
        held_out=held_out.assign(dbh=convert(read.measured.dbh[scored], "cm", layout.dbh_unit)),
        folds=FoldPlan.of(scoring.folds, read.tally.held_out.columns),
        verdicts=[Verdict(target=target, has_skill=is_skilful, stand_in=stand_in)],
    )


def _how_scored(scoring: Scoring, method: str) -> HowScored:
    counts = None
    if scoring.folds.by_group:
        low, usual, high = np.quantile(scoring.predicted[method].calibrating, [0.05, 0.5, 0.95], method="nearest")
        counts = CalibrationCounts(low=int(low), usual=int(usual), high=int(high))
    return HowScored(
        calibration=counts,
        is_weighted=scoring.selection.is_weighted,
        unchecked_share=scoring.selection.unchecked_share,
        volume_bias=scoring.beyond[method].volume_bias if scoring.beyond else None,
        regressors=list(scoring.regressors.heights),
    )


def _heights_per_plot(scoring: Scoring, model: HeightModel, by_count: dict[int, Predicted]) -> pd.DataFrame | None:
    rows = [
        {"heights_per_plot": count, **scoring.accuracy(model.method, predicted, model.layout.height_unit)}
        for count, predicted in by_count.items()
    ]
    return pd.DataFrame(rows)[["heights_per_plot", "rmse", "mae", "bias"]] if rows else None


def _species_scores(read: Understood, scoring: Scoring, held_out: pd.DataFrame) -> pd.DataFrame | None:
    names = read.model.group_names
    species = read.measured.species
    counts = keys.tally(species, len(names))
    rows = [
        {
            "species": names[code],
            "heights": counts[code],
            **accuracy(part.observed.to_numpy(), part.predicted.to_numpy()),
        }
        for code, part in held_out[["observed", "predicted"]].groupby(species[scoring.folds.scored])
        if code >= 0
    ]
    if len(names) < 2 or not rows:
        return None
    table = pd.DataFrame(rows).sort_values("heights", ascending=False, kind="stable", ignore_index=True)
    return table[["species", "heights", "rmse", "mae", "bias", "r2"]]


def name_unmeasured_species(read: Understood) -> list[Text]:
    column = read.tally.columns.species
    if column is None:
        return []
    rows = read.rows[read.unmeasured[read.trees.species[read.unmeasured] < 0]]
    species = read.tally.book[column]
    counts = pd.Series(keys.tally(species.labels.codes[rows], len(species.labels.categories)), species.spellings())
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    if counts.empty:
        return []
    message = (
        "Species with no measured height are filled like the others, and may be far off: {names}. Measure a few of "
        "any that matters."
    )
    return [say(message, names=listed(f"{name} ({count:,})" for name, count in counts.items()))]
