"""The paper's recipe: a network whose starting weights come from a genetic algorithm or a particle swarm."""

import time
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...learners.coding import CIRCLE, NUMBER, Coded, Coding
from ...learners.forms import Form
from ...modelling.compare import Candidate
from ...modelling.problem import Problem, Training
from ...modelling.recipes import NetworkSize, Recipe
from ...tables.words import split_names
from ...text import DataError, say
from ...validation.scores import accuracy, differs
from ...work import parallel_map
from .deliver import deliver
from .plots import Plots
from .result import Contest, VolumeResult
from .settings import VolumeSettings

# The paper names no size, so ten hidden units are assumed.
RECIPE = Recipe(sizes=[10], parameters={"scale": (0, 1), "goal": 0.0001, "population": 50})
FOLDS = 4  # The paper trains on 90 plots and tests 30.
STARTS = {"paper": "genetic", "swarm": "swarm", "restarts": "nguyen-widrow"}  # the network's, by method
MOST_RESTARTS = 2000


@dataclass(frozen=True, kw_only=True)
class Search:
    """One way to find the starting weights."""

    method: str
    generations: int
    fitness: str


class Run(NamedTuple):
    predicted: np.ndarray  # held out
    seconds: float  # to fit one fold


def fit(plots: Plots, settings: VolumeSettings) -> VolumeResult:
    """The largest count of generations is delivered. The method "paper" also compares the starts at every count."""
    counts = _generation_counts(settings)
    kinds = ["forward", "trained"] if settings.fitness == "both" else [settings.fitness]
    recipe = RECIPE.overridden(settings)

    def networks(problem: Problem) -> dict[str, Candidate]:
        searches = [Search(method=method, generations=max(counts), fitness=kinds[0]) for method in STARTS]
        return {search.method: partial(_network, problem, recipe, search) for search in searches}

    result = deliver(plots, settings, networks)
    if settings.method != "paper":
        return result
    (problem,) = plots.problems
    tables, contests = zip(*(_compare_starts(problem, recipe, counts, fitness) for fitness in kinds), strict=True)
    return replace(
        result,
        generations=pd.concat(tables, ignore_index=True),
        contests=list(contests),
        network=NetworkSize(inputs=len(problem.inputs), hidden=recipe.sizes[-1], rows=len(problem.y)),
    )


def _generation_counts(settings: VolumeSettings) -> list[int]:
    counts = split_names(settings.generations)
    if not counts or not all(count.isdigit() and int(count) for count in counts):
        message = "{@generations} takes whole numbers, such as 100,200; not {value!r}."
        raise DataError(say(message, value=settings.generations))
    return sorted({int(count) for count in counts})


def _network(problem: Problem, recipe: Recipe, search: Search, fold: int) -> Form:
    training = problem.part(fold)
    # The paper takes aspect in degrees. The coding holds each input to its training range, and is otherwise linear.
    coding = Coding.standard(training.X, [NUMBER if kind == CIRCLE else kind for kind in problem.kinds])
    coded = training._replace(X=coding.apply(training.X))
    recipe = recipe.changed(start=STARTS[search.method], generations=search.generations, fitness=search.fitness)
    if search.method == "restarts":
        recipe = recipe.changed(restarts=_restarts_of_equal_cost(recipe, search, coded, problem.seed))
    return Coded(coding, recipe.search(coded.X, coded.y, coded.groups, problem.seed).best.form)


def _restarts_of_equal_cost(recipe: Recipe, search: Search, training: Training, seed: int) -> int:
    """As many trainings as take the arithmetic of the search and the training that follows it."""
    from ...learners.network_training import FITNESS_EPOCHS

    trial = recipe.train(training.X, training.y, recipe.sizes[0], seed, training.groups)
    # A forward pass costs rows × weights; an epoch, that times half the smaller of the two.
    epochs_per_member = FITNESS_EPOCHS if search.fitness == "trained" else 2 / min(len(training.y), trial.n_weights_)
    search_epochs = trial.population * search.generations * epochs_per_member
    return int(np.clip(1 + search_epochs / max(trial.n_iter_, 1), 1, MOST_RESTARTS))


def _compare_starts(problem: Problem, recipe: Recipe, counts: list[int], fitness: str) -> tuple[pd.DataFrame, Contest]:
    """The paper's comparison, with restarts beside it. Costly trained fitness gets the first fold only."""
    folds = range(problem.folds.run if fitness == "forward" else 1)
    held = np.concatenate([problem.folds.held(fold) for fold in folds])
    observed = problem.y[held]
    searches = [Search(method=method, generations=count, fitness=fitness) for count, method in product(counts, STARTS)]
    rows = []
    squared_errors = {method: np.zeros(len(held)) for method in STARTS}  # each row's mean over the counts
    for search, run in _runs(problem, recipe, searches, folds).items():
        squared_errors[search.method] += (run.predicted - observed) ** 2 / len(counts)
        scores = accuracy(observed, run.predicted)
        row = {
            "fitness": fitness,
            "generations": search.generations,
            "start": "restarts" if search.method == "restarts" else STARTS[search.method],
            "r2": scores["r2"],
            "rmse": scores["rmse"],
            "p": 100 * (1 - scores["relative_mae"]),
            "seconds": run.seconds,
        }
        rows.append(row)
    return pd.DataFrame(rows), _contest(fitness, squared_errors, problem.folds.groups[held])


def _runs(problem: Problem, recipe: Recipe, searches: list[Search], folds: range) -> dict[Search, Run]:
    """Each search's predictions for the folds' rows, one fold after another."""

    def run(task: tuple[Search, int]) -> Run:
        search, fold = task
        began = time.perf_counter()
        form = _network(problem, recipe, search, fold)
        predicted = problem.bounded(form.predict(problem.X[problem.folds.held(fold)]))
        return Run(predicted, time.perf_counter() - began)

    tasks = list(product(searches, folds))
    done = dict(zip(tasks, parallel_map(run, tasks, say("Comparing genetic, swarm and random starts")), strict=True))

    def joined(search: Search) -> Run:
        parts = [done[search, fold] for fold in folds]
        return Run(np.concatenate([part.predicted for part in parts]), float(np.mean([part.seconds for part in parts])))

    return {search: joined(search) for search in searches}


def _contest(fitness: str, squared_errors: dict[str, np.ndarray], groups: np.ndarray) -> Contest:
    winner, runner_up, _ = sorted(squared_errors, key=lambda method: squared_errors[method].mean())
    return Contest(
        fitness=fitness,
        winner=winner,
        winner_rmse=float(np.sqrt(squared_errors[winner].mean())),
        runner_up=runner_up,
        runner_up_rmse=float(np.sqrt(squared_errors[runner_up].mean())),
        is_clear=differs(np.sqrt(squared_errors[winner]), np.sqrt(squared_errors[runner_up]), groups),
    )
