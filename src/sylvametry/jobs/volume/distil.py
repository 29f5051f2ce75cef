"""Teach one small network the blend's predictions, so that millions of pixels map quickly."""

from functools import partial

import numpy as np

from ...learners.coding import Coded, Coding
from ...learners.forms import Form
from ...learners.mimic import mimic_network, scattered_around
from ...mapping.student import TOLERANCE
from ...modelling.compare import Comparison, Fits, held_out
from ...modelling.problem import Problem
from ...text import say
from ...work import parallel_map
from .settings import FULL_BLEND

HIDDEN_SIZES = (11, 23)  # With the linear path, each fills whole groups of four units in the mapping kernel.
MOST_WEIGHTS = 900  # Levenberg-Marquardt's cost grows with their cube.
TRAINING_POINTS = 3000  # up to a third of them plots, and up to half real pixels
EPOCHS = 25


def distil(comparison: Comparison, pixels: np.ndarray) -> Comparison:
    """Deliver the first student that costs under 1% of held-out RMSE, if any. The blend stays in the comparison."""
    problem = comparison.problem
    teachers = comparison.fits["auto"]
    for hidden in HIDDEN_SIZES:
        teach = partial(_student, problem, teachers, pixels, hidden)
        taught = parallel_map(teach, teachers, say("Distilling the blend for mapping"))
        students = dict(zip(teachers, taught, strict=True))
        predicted = held_out(problem, students)
        if comparison.rmse_of(predicted) < (1 + TOLERANCE) * comparison.rmse("auto"):
            with_teacher = comparison.with_candidate(FULL_BLEND, teachers, comparison.predicted["auto"])
            return with_teacher.with_candidate("auto", students, predicted)
    return comparison


def _student(problem: Problem, teachers: Fits, pixels: np.ndarray, hidden: int, fold: int) -> Form:
    X = problem.part(fold).X
    points = _training_points(problem, X, pixels)
    coding = Coding.standard(X, problem.kinds)
    Z = coding.apply(points)
    affordable = int(np.clip(MOST_WEIGHTS // (Z.shape[1] + 2), 2, hidden))
    return Coded(coding, mimic_network(Z, teachers[fold].predict(points), affordable, EPOCHS, problem.seed))


def _training_points(problem: Problem, X: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The training plots, real pixels, and points scattered around the plots."""
    rng = np.random.default_rng(problem.seed)
    plots = X[rng.permutation(len(X))[: TRAINING_POINTS // 3]]
    real = pixels[: TRAINING_POINTS // 2]
    return np.vstack([plots, real, scattered_around(X, problem.kinds, TRAINING_POINTS - len(plots) - len(real), rng)])
