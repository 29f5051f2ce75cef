"""The paper's recipe: a network of age and site factors, and one of age alone, each with its search for a size."""

from dataclasses import replace
from functools import cache, partial

import pandas as pd

from ...fieldbook.book import Fieldbook
from ...learners.forms import Form
from ...modelling.recipes import NetworkSize, Recipe, Search
from ...validation.folds import ALL
from ..common.guides import AGE
from .data import SiteStudy, read_study
from .default import fit_among
from .result import SiteResult
from .settings import AGE_ONLY, SiteSettings

RECIPE = Recipe(sizes=list(range(2, 21)), repeats=5, parameters={"goal": 0.001, "max_fail": 10})
AGE_ONLY_LARGEST = 10  # hidden units that the paper tries for age alone
FOLDS = 4  # Three quarters of the paper's plots train.
NETWORKS = ("paper", AGE_ONLY)


def understand(book: Fieldbook, settings: SiteSettings) -> SiteStudy:
    return read_study(book, settings, FOLDS)


def fit(book: Fieldbook, settings: SiteSettings) -> SiteResult:
    read = understand(book, settings)
    (problem,) = read.study.problems
    recipe = RECIPE.overridden(settings)

    @cache
    def search(name: str, fold: int) -> Search:
        X, height, groups = problem.part(fold)
        if name == AGE_ONLY:
            return _for_age_alone(recipe).search(X[:, [AGE]], height, groups, problem.seed)
        return recipe.search(X, height, groups, problem.seed)

    def network(name: str, fold: int) -> Form:
        return search(name, fold).best

    result = fit_among(read, settings, {name: partial(network, name) for name in NETWORKS})
    sizes = {name: search(name, ALL).sizes for name in NETWORKS}
    hidden = int(sizes["paper"].query("chosen").hidden.item())
    return replace(
        result,
        size_search=pd.concat(sizes, names=["candidate"]).reset_index("candidate").reset_index(drop=True),
        network=NetworkSize(inputs=len(problem.inputs), hidden=hidden, rows=len(problem.y)),
    )


def _for_age_alone(recipe: Recipe) -> Recipe:
    small = [size for size in recipe.sizes if size <= AGE_ONLY_LARGEST]
    return replace(recipe, sizes=small or [min(recipe.sizes)])
