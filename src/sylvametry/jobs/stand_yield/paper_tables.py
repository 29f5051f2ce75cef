"""The paper's tables of class coefficients and of regressions, from all rows."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...learners.coding import Coding, Dummies
from ...learners.forms import NotEstimable
from ...learners.linear import least_squares
from ...modelling.curves import aic
from .paper import PaperModels
from .settings import COEFFICIENT_REGRESSION, REGRESSIONS


class _CodedColumn(NamedTuple):
    name: str
    is_reference: bool  # a factor's first class, which the intercept stands for


def class_coefficients(models: PaperModels) -> pd.DataFrame | None:
    """The paper's table 1."""
    if COEFFICIENT_REGRESSION not in models.compared or not models.factors:
        return None
    parts = []
    for column, table in models.class_coefficients(models.X, models.problem.y).tables.items():
        factor = models.factors[column]
        names = [factor.spellings[int(code)] for code in table.index]
        parts.append(pd.DataFrame({"factor": factor.name, "class": names, **table.reset_index(drop=True)}))
    return pd.concat(parts, ignore_index=True)


def regressions(models: PaperModels) -> pd.DataFrame | None:
    """The paper's table 4, with each model's AIC."""
    parts = []
    for name in REGRESSIONS:
        if name in models.compared:
            with suppress(NotEstimable):  # The scores say why.
                parts.append(_regression(models, name))
    return pd.concat(parts, ignore_index=True) if parts else None


def _regression(models: PaperModels, name: str) -> pd.DataFrame:
    y = models.problem.y
    coding = models.regression_coding(name, models.X, y)
    columns = _coded_columns(models, coding)
    design = coding.apply(models.X)[:, [not column.is_reference for column in columns]]
    fit = least_squares(design, y)
    residuals = y - fit.coefficients[0] - design @ fit.coefficients[1:]
    table = fit.table([column.name for column in columns if not column.is_reference])
    table.insert(0, "candidate", name)
    return table.assign(
        multiple_correlation=np.sqrt(max(fit.r2, 0)),
        aic=aic(float(residuals @ residuals), rows=len(y), parameters=len(y) - fit.freedom),
    )


def _coded_columns(models: PaperModels, coding: Coding) -> list[_CodedColumn]:
    columns = []
    for place, (each, term) in enumerate(zip(models.problem.inputs, coding.terms, strict=True)):
        if not isinstance(term, Dummies):
            columns.append(_CodedColumn(each.name, is_reference=False))
            continue
        spellings = models.factors[place].spellings
        for code in term.classes:
            columns.append(_CodedColumn(f"{each.name} = {spellings[int(code)]}", code == term.classes[0]))
    return columns
