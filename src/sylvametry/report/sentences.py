"""What validation found, in words."""

from collections.abc import Mapping, Sequence

from ..modelling.assessment import Assessment, FoldPlan
from ..modelling.outcome import Outcome
from ..modelling.recipes import NetworkSize
from ..settings.methods import method_name
from ..text import Text, say
from .blocks import Summary
from .names import SPOKEN_DIGITS, amount, decimals, named


def assessed(assessment: Assessment, outcomes: Sequence[Outcome] = ()) -> Summary:
    """Each target's typical error, how it was measured, and any cause for warning. The `outcomes` give the units."""
    validation = [describe_folds(assessment.folds)] if assessment.folds else []
    return Summary(
        answer=typical_errors(assessment, {each.target: each.unit for each in outcomes}),
        validation=[*validation, *stand_ins(assessment)],
        warnings=lack_of_skill(assessment),
    )


def typical_errors(assessment: Assessment, units: Mapping[str, str | None]) -> list[Text]:
    message = "{target} is typically off by {rmse} (held-out RMSE and its standard error; R² {r2:.2f})."
    return [
        say(
            message,
            target=named(row.target),
            rmse=amount(_with_error(row.rmse, row.rmse_se), units.get(row.target)),
            r2=row.r2,
        )
        for row in assessment.scores[assessment.scores.delivered].dropna(subset="r2").itertuples()
    ]


def _with_error(value: float, error: float) -> str:
    places = decimals(value, SPOKEN_DIGITS)
    return f"{value:,.{places}f} ± {error:,.{places}f}"


def describe_folds(folds: FoldPlan) -> Text:
    key = " + ".join(folds.key)
    if key and folds.by_group:
        message = (
            "Validated on {rows:,} rows in {groups:,} groups of {key}, each held out whole ({run} of {count} folds)."
        )
        return say(message, rows=folds.rows, groups=folds.groups, key=key, run=folds.run, count=folds.count)
    if key:
        message = (
            "With under three groups of {key}, single rows were held out ({rows:,} rows, {count} folds). "
            "The scores hold for these groups only, not for new ones."
        )
        return say(message, key=key, rows=folds.rows, count=folds.count)
    message = (
        "No column names the plot or tree, so single rows were held out ({rows:,} rows, {count} folds). "
        "If rows share a plot or tree the scores are too good; name it with {@group}."
    )
    return say(message, rows=folds.rows, count=folds.count)


def stand_ins(assessment: Assessment) -> list[Text]:
    message = "For {target}, the usual default was clearly worse on held-out data than {name}, which is delivered."
    return [
        say(message, target=named(each.target), name=method_name(each.stand_in))
        for each in assessment.verdicts
        if each.stand_in
    ]


def lack_of_skill(assessment: Assessment) -> list[Text]:
    warnings = []
    for verdict in assessment.verdicts:
        if verdict.is_constant:
            message = "{target} is the same in every row, so that value is predicted."
            warnings.append(say(message, target=named(verdict.target)))
        elif not verdict.has_skill:
            message = "The model has no skill for {target}: on held-out data it does no better than the mean."
            warnings.append(say(message, target=named(verdict.target)))
    return warnings


def too_many_weights(network: NetworkSize | None) -> list[Text]:
    if network is None or network.weights <= network.rows:
        return []
    message = "The network's {weights} weights outnumber its {rows} rows, so trust only its held-out scores."
    return [say(message, weights=network.weights, rows=network.rows)]
