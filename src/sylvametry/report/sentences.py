"""What validation found, in words."""

from ..modelling.assessment import Assessment, FoldPlan
from ..modelling.recipes import NetworkSize
from ..text import Text, say
from .blocks import Summary


def assessed(assessment: Assessment) -> Summary:
    """Each target's typical error, how it was measured, and any cause for warning."""
    validation = [describe_folds(assessment.folds)] if assessment.folds else []
    return Summary(
        answer=typical_errors(assessment),
        validation=[*validation, *stand_ins(assessment)],
        warnings=lack_of_skill(assessment),
    )


def typical_errors(assessment: Assessment) -> list[Text]:
    message = (
        "{target} is typically off by {rmse:.4g} ± {error:.2g} (held-out RMSE and its standard error; R² {r2:.2f})."
    )
    delivered = assessment.scores[assessment.scores.delivered].itertuples()
    return [say(message, target=row.target, rmse=row.rmse, error=row.rmse_se, r2=row.r2) for row in delivered]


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
    return [say(message, target=each.target, name=each.stand_in) for each in assessment.verdicts if each.stand_in]


def lack_of_skill(assessment: Assessment) -> list[Text]:
    warnings = []
    for verdict in assessment.verdicts:
        if verdict.is_constant:
            message = "{target} is the same in every row, so that value is predicted."
            warnings.append(say(message, target=verdict.target))
        elif not verdict.has_skill:
            message = "The model has no skill for {target}: on held-out data it does no better than the mean."
            warnings.append(say(message, target=verdict.target))
    return warnings


def too_many_weights(network: NetworkSize | None) -> list[Text]:
    if network is None or network.weights <= network.rows:
        return []
    message = "The network's {weights} weights outnumber its {rows} rows, so trust only its held-out scores."
    return [say(message, weights=network.weights, rows=network.rows)]
