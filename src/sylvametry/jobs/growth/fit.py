"""The growth job."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...modelling.assessment import Assessment, FoldPlan, assess
from ..common.choose_columns import named_columns
from . import JOB, paths
from .clutter import Clutter
from .contest import Contest
from .model import GrowthModel
from .remeasured import OF_STANDS, Remeasured, read_remeasured
from .result import GrowthResult
from .settings import CLUTTER, GrowthSettings

MOST_HORIZONS = 8  # classes of them, in the table of errors


def wanted(settings: GrowthSettings) -> list[str]:
    return [*OF_STANDS, "age", "year", "plot", *named_columns(settings)]


def understand(book: Fieldbook, settings: GrowthSettings) -> Remeasured:
    return read_remeasured(book, settings)


def fit(book: Fieldbook, settings: GrowthSettings) -> GrowthResult:
    data = understand(book, settings)
    contest = Contest.run(data, settings)
    model = GrowthModel(
        job=JOB.name,
        method=settings.method,
        seed=settings.seed,
        age=data.age,
        calendar=data.calendar,
        state=data.state_inputs,
        site=data.site_inputs,
        of_stems=data.of_stems,
        projection=contest.projection(),
    )
    goals = model.goals(data.visits.time, settings)
    usual_years = max(float(np.round(np.median(data.pairs.consecutive.years))), 1.0)
    goals = np.where(data.stays, np.nan, data.visits.time + usual_years if goals is None else goals)
    traced = paths.trace(model, data, goals)
    assessment = _assessment(contest, model)
    clutter = contest.final.get(CLUTTER)
    return GrowthResult(
        rows=model.fill(book, data.subjects.key, data.visits, goals),
        cautions=data.cautions,
        model=model,
        assessment=assessment,
        paths=traced.paths,
        culmination=traced.culmination,
        errors_by_horizon=_errors_by_horizon(assessment.held_out),
        clutter=clutter.table() if isinstance(clutter, Clutter) else None,
        subject=data.subjects.key.columns,
        intervals=len(data.pairs.consecutive),
        to_age=settings.to_age,
        years=usual_years if settings.years is None else settings.years,
    )


def _assessment(contest: Contest, model: GrowthModel) -> Assessment:
    """Its held-out rows also say where each projection started, how far it went, and its interval."""
    data = contest.data
    larger = data.subjects.held_out
    larger_were_held_out = larger.groups_among(data.places.earlier) == contest.folds.groups.max() + 1
    key = larger if larger_were_held_out else data.subjects.key
    assessment = assess(contest.comparisons, FoldPlan.of(contest.folds, key.columns))
    parts = []
    for column, (found, places) in enumerate(zip(contest.comparisons, contest.scored, strict=True)):
        pairs = data.pairs[places]
        values = np.zeros((len(pairs), 1, data.targets))
        values[:, 0, column] = found.predicted[found.method]
        bounded = model.projection.with_bounds(values, pairs.earlier, pairs.later.time[:, None])
        more = {
            "from_row": data.places.earlier[places],
            "years": pairs.years,
            "earlier": pairs.earlier.state[:, column],
            "lower": bounded.lower[:, 0, column],
            "upper": bounded.upper[:, 0, column],
        }
        parts.append(pd.DataFrame(more))
    return replace(assessment, held_out=assessment.held_out.join(pd.concat(parts, ignore_index=True)))


def _errors_by_horizon(held_out: pd.DataFrame) -> pd.DataFrame:
    horizons = held_out.years.round()
    if horizons.nunique() > MOST_HORIZONS:
        horizons = pd.qcut(horizons, MOST_HORIZONS, labels=False, duplicates="drop")
    error = held_out.predicted - held_out.observed
    rows = held_out.assign(
        error=error,
        square=error**2,
        unchanged=(held_out.earlier - held_out.observed) ** 2,
        holds=held_out.observed.between(held_out.lower, held_out.upper),
    )
    table = rows.groupby([pd.factorize(rows.target)[0], horizons.to_numpy()]).agg(
        target=("target", "first"),
        years=("years", "mean"),
        pairs=("years", "size"),
        rmse=("square", "mean"),
        bias=("error", "mean"),
        coverage=("holds", "mean"),
        rmse_of_no_change=("unchanged", "mean"),
    )
    table[["rmse", "rmse_of_no_change"]] **= 0.5
    return table.reset_index(drop=True)
