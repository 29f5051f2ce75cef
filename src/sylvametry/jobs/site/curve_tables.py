"""The classical curves' parameters, with the standard errors and measures of fit that a paper reports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...modelling.compare import Comparison
from ...modelling.curves import CurveFit, curve_fit
from ...text import say
from ...validation.folds import ALL, Folds
from ..common.gada import GADA, GADA_PARAMETERS
from ..common.guides import AGE, GUIDES, MOST_ROWS, Guide
from .curves import Gada
from .projection import Remeasured
from .reach import NARROW, levels_off

GUIDE_PARAMETERS = ("a", "b", "c")


def guide_curves(comparison: Comparison) -> pd.DataFrame:
    problem = comparison.problem
    age = problem.X[:, AGE]
    fitted = slice(None, None, len(age) // MOST_ROWS + 1)  # the rows that `Guide.fit` keeps of a large table
    clusters = _clusters(problem.folds)

    def statistics(name: str) -> dict[str, Any]:
        guide = comparison.fits[name][ALL]
        assert isinstance(guide, Guide)
        if age.max() < NARROW * age.min() or not levels_off(guide, age.max()):
            return {"note": say("the asymptote cannot be estimated")}

        def curve(parameters: np.ndarray) -> np.ndarray:
            return GUIDES[name].function(age[fitted], *parameters)

        return _statistics(curve_fit(curve, guide.parameters, problem.y[fitted], clusters[fitted]), GUIDE_PARAMETERS)

    names = [name for name in GUIDES if name in comparison.fits]
    rows = [{"candidate": name, "equation": GUIDES[name].text, **statistics(name)} for name in names]
    return _table(rows, GUIDE_PARAMETERS)


def gada_curves(remeasured: Remeasured, folds: Folds) -> pd.DataFrame:
    pairs = remeasured.pairs
    clusters = _clusters(folds)[pairs.visits.earlier]

    def statistics(name: str) -> dict[str, Any]:
        family = remeasured.family(name, ALL)
        assert isinstance(family, Gada)

        def curve(parameters: np.ndarray) -> np.ndarray:
            return pairs.forward(Gada(name, parameters))

        return _statistics(curve_fit(curve, family.parameters, pairs.later_height, clusters), GADA_PARAMETERS)

    rows = [{"candidate": name, "equation": form.text, **statistics(name)} for name, form in GADA.items()]
    return _table(rows, GADA_PARAMETERS).rename(columns={"rows": "pairs"})


def _clusters(folds: Folds) -> np.ndarray:
    """What is held out. Groups that were too few for that are too few for clustered errors, so they count as one."""
    return folds.groups if folds.by_group else np.zeros_like(folds.groups)


def _statistics(fit: CurveFit, parameters: Sequence[str]) -> dict[str, Any]:
    is_determined = np.isfinite(fit.standard_errors).all()
    return {**fit.columns(parameters), "note": "" if is_determined else say("the parameters cannot be told apart")}


def _table(rows: list[dict[str, Any]], parameters: Sequence[str]) -> pd.DataFrame:
    """The columns are the same whatever could be estimated."""
    estimates = [name + suffix for suffix in ("", "_se", "_cluster_se") for name in parameters]
    numbers = [*estimates, "rows", "residual_sd", "aic"]
    table = pd.DataFrame(rows, columns=["candidate", "equation", *numbers, "note"], dtype=object)
    return table.astype(dict.fromkeys(numbers, float)).astype({"rows": "Int64"})
