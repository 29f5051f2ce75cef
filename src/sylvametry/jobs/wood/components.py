"""The anatomical variables, standardised, and their principal components."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...learners.coding import Coding
from ...learners.smoothing import principal_components
from ...modelling.problem import Problem
from ...text import say


class Standardised(NamedTuple):
    coding: Coding
    Z: np.ndarray  # the coded inputs, with zeros for any that is not anatomy


def standardise(X: np.ndarray, kinds: list[int], anatomy: list[int]) -> Standardised:
    """`anatomy` gives the columns of X that count."""
    is_anatomy = np.isin(np.arange(X.shape[1]), anatomy)
    coding = Coding.standard(np.where(is_anatomy, X, 0), kinds)
    return Standardised(coding, coding.apply(X) * is_anatomy[coding.owners])


def components(problem: Problem, anatomy: list[int]) -> pd.DataFrame:
    """The loadings, under a first row of each component's share of the variance."""
    coding, Z = standardise(problem.X, problem.kinds, anatomy)
    loadings, shares = principal_components(Z)
    count = loadings.shape[1]
    is_anatomy = np.isin(coding.owners, anatomy)
    headings = [f"PC{number}" for number in range(1, count + 1)]
    table = pd.DataFrame(np.vstack([shares[:count], loadings[is_anatomy]]), columns=headings)
    names = [problem.inputs[column].name for column in coding.owners[is_anatomy]]
    table.insert(0, "input", pd.Series([say("share of the variance"), *names], dtype=object))
    return table
