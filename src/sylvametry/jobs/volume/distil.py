"""Teach one small network the blend's predictions, so that millions of pixels map quickly."""

from functools import partial

import numpy as np

from ...learners.coding import NUMBER, Coded, Coding
from ...learners.forms import Form
from ...learners.network import NetworkRegressor
from ...modelling.compare import Comparison, Fits, held_out
from ...modelling.problem import Problem
from ...text import say
from ...work import parallel_map

SIZES, LESSONS, LARGEST = (11, 23), 3000, 900
TOLERANCE = 0.01  # of held-out RMSE


def distil(comparison: Comparison, pixels: np.ndarray) -> None:
    """Deliver the first student that costs under 1% of held-out RMSE. The blend stays in the comparison."""
    problem, teachers = comparison.problem, comparison.fits["auto"]
    for size in SIZES:
        taught = parallel_map(
            partial(_student, problem, teachers, pixels, size),
            teachers,
            say("Distilling the blend for mapping"),
        )
        students = dict(zip(teachers, taught, strict=True))
        if comparison.rmse_of(held_out(problem, students)) < (1 + TOLERANCE) * comparison.rmse("auto"):
            comparison.fits["full-blend"], comparison.predicted["full-blend"] = (
                teachers,
                comparison.predicted["auto"],
            )
            comparison.add("auto", students)
            return


def _student(problem: Problem, teachers: Fits, pixels: np.ndarray, size: int, fold: int) -> Form:
    """Its lessons are the training plots, real pixels, and points scattered around the plots."""
    X, rng = problem.part(fold)[0], np.random.default_rng(problem.seed)
    coding, numbers = Coding.standard(X, problem.kinds), np.array(problem.kinds) == NUMBER
    plots = X[rng.permutation(len(X))[: LESSONS // 3]]
    real = pixels[: LESSONS // 2]
    near, first, second = X[rng.integers(len(X), size=(3, LESSONS - len(plots) - len(real)))]
    # A step along the difference of two plots keeps the inputs' correlations.
    around = np.where(numbers, near + 0.3 * (first - second), np.where(rng.random(near.shape) < 0.5, near, first))
    lessons = np.vstack([plots, real, around])
    Z = coding.apply(lessons)
    network = NetworkRegressor(
        int(np.clip(LARGEST // (Z.shape[1] + 2), 2, size)),
        skip=True,
        max_epochs=25,
        tol=0.01,
        decay=0.003,
        validation_fraction=0,
        random_state=problem.seed % 2**32,
    )
    return Coded(coding, network.fit(Z, teachers[fold].predict(lessons)).network_)
