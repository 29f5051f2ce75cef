"""The paper's recipe: a network whose starting weights come from a genetic algorithm or a particle swarm."""

import time
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ...learners.coding import CIRCLE, NUMBER, Coded, Coding
from ...learners.forms import Form
from ...modelling.problem import Problem
from ...modelling.recipes import Recipe
from ...text import Text, say
from ...validation.scores import accuracy, differs
from ...work import parallel_map

RECIPE = Recipe([10], 1, {"scale": (0, 1), "goal": 0.0001, "population": 50})
FOLDS = 4  # The paper trains on 90 plots and tests 30.
MODELS = {"paper": "genetic", "swarm": "swarm", "restarts": "nguyen-widrow"}
FITNESS_EPOCHS, MOST_RESTARTS = 20, 2000


@dataclass
class Starts:
    problem: Problem
    recipe: Recipe

    def fit(self, name: str, generations: int, fitness: str, fold: int) -> Form:
        X, y, groups = self.problem.part(fold)
        # The paper takes aspect in degrees. The coding holds each input to its training range, and is otherwise linear.
        coding = Coding.standard(X, [NUMBER if kind == CIRCLE else kind for kind in self.problem.kinds])
        Z, seed = coding.apply(X), self.problem.seed
        recipe = self.recipe.changed(start=MODELS[name], generations=generations, fitness=fitness)
        if name == "restarts":
            # A forward pass costs rows × weights; an epoch, that times half the smaller of the two.
            one = recipe.train(Z, y, recipe.sizes[0], seed, groups)
            epochs = FITNESS_EPOCHS if fitness == "trained" else 2 / min(len(y), one.n_weights_)
            recipe = recipe.changed(
                restarts=int(np.clip(1 + one.population * generations * epochs / max(one.n_iter_, 1), 1, MOST_RESTARTS))
            )
        return Coded(coding, recipe.search(Z, y, groups, seed)[0].form)

    def by_generations(self, counts: list[int], kinds: list[str]) -> tuple[pd.DataFrame, list[Text]]:
        """The paper's comparison, with restarts beside it. Costly trained fitness gets the first fold only."""
        problem, rows, verdicts = self.problem, [], []
        for fitness in kinds:
            folds = range(problem.folds.run if fitness == "forward" else 1)
            held = np.concatenate([problem.folds.held(fold) for fold in folds])
            tasks = list(product(counts, MODELS, folds))

            def run(task: tuple[int, str, int], fitness: str = fitness) -> tuple[np.ndarray, float]:
                began = time.perf_counter()
                form = self.fit(task[1], task[0], fitness, task[2])
                return problem.bounded(
                    form.predict(problem.X[problem.folds.held(task[2])])
                ), time.perf_counter() - began

            runs = dict(
                zip(tasks, parallel_map(run, tasks, say("Comparing genetic, swarm and random starts")), strict=True)
            )
            squares = {name: np.zeros(len(held)) for name in MODELS}
            for count, name in product(counts, MODELS):
                predicted, seconds = zip(*(runs[count, name, fold] for fold in folds), strict=True)
                scores = accuracy(problem.y[held], np.concatenate(predicted))
                squares[name] += (np.concatenate(predicted) - problem.y[held]) ** 2 / len(counts)
                start = "restarts" if name == "restarts" else MODELS[name]
                rows.append(
                    {
                        "fitness": fitness,
                        "generations": count,
                        "start": start,
                        "r2": scores["r2"],
                        "rmse": scores["rmse"],
                        "p": 100 * (1 - scores["relative_mae"]),
                        "seconds": np.mean(seconds),
                    }
                )
            best, second, _ = sorted(MODELS, key=lambda name: squares[name].mean())
            words = {
                "paper": say("the genetic algorithm"),
                "swarm": say("the particle swarm"),
                "restarts": say("random restarts"),
            }
            clear = differs(np.sqrt(squares[best]), np.sqrt(squares[second]), problem.folds.groups[held])
            message = "With {fitness} fitness, {best} won (held-out RMSE {rmse:.4g}), {how} {second} ({other:.4g})."
            how = say("clearly ahead of") if clear else say("but cannot be told apart from")
            kind = say("forward-pass") if fitness == "forward" else say("trained")
            verdicts.append(
                say(
                    message,
                    fitness=kind,
                    best=words[best],
                    rmse=np.sqrt(squares[best].mean()),
                    how=how,
                    second=words[second],
                    other=np.sqrt(squares[second].mean()),
                )
            )
        return pd.DataFrame(rows), verdicts
