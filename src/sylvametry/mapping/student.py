"""A quick stand-in for a blend, taught its predictions on the very ground that is to be mapped."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..learners.coding import Coded, Coding
from ..learners.mimic import mimic_network, scattered_around
from ..learners.shallow import Booster, ShallowTrees
from ..modelling.inputs import Input
from ..modelling.outcome import Outcome
from ..rasters.grid import scattered
from ..text import say
from ..work import parallel_map
from .binding import Binding
from .region import Region

TOLERANCE = 0.01  # of held-out RMSE: the most that a stand-in may cost
# A student's departure from its teacher adds to the error in squares, at worst. This share of the RMSE costs that much.
MOST_DEPARTURE = np.sqrt((1 + TOLERANCE) ** 2 - 1)
AIM = 0.8  # of that, which leaves room for ground that the sample missed
FEWEST_CELLS = 100_000  # The blend itself maps fewer in about the time that teaching takes.
FEWEST_PIXELS = 500  # in the sample. With fewer, so little of the extent is wanted that the same holds.
CHECKED = 1500  # points that a student is judged at, and does not learn from
NETWORK_POINTS = 3000
HIDDEN = 7  # With the linear path, that fills whole groups of four units in the mapping kernel.
MOST_WEIGHTS = 250  # Levenberg-Marquardt's cost grows with their square.
EPOCHS = 15
LESSONS = ((6000, 100), (24_000, 1000))  # points, and the most trees that they can fix; tried in turn
LEARNING_RATE = 0.8  # high, as a teacher's values have no noise
TREES_AT_ONCE = 50
REDRAWN = 0.1  # the chance that a made-up point's input is drawn from its whole range


@dataclass(frozen=True, kw_only=True)
class Student:
    """A small network, plus trees on its coded inputs."""

    network: Coded
    trees: ShallowTrees
    departure: float  # the root mean square of its difference from the teacher, at the points checked


def sample_ground(region: Region, binding: Binding) -> np.ndarray:
    """Wanted pixels by the predictor's inputs, from patches all over the extent; no rows if that is small."""

    def pixels(window: Window) -> np.ndarray:
        block = region.predictors.read(window)
        binding.recode_classes(block)
        wanted = block.valid & (region.area.read(window) >= 0) if region.area else block.valid
        parts = [np.zeros((0, len(binding.rows)))]
        for rows, chunk in block.chunks(wanted, len(binding.fillers)):
            binding.fill(chunk)
            parts.append(chunk[binding.rows][:, wanted[rows].ravel()].T)
        return np.vstack(parts)

    extent = region.extent
    patches = scattered(extent, side=12, count=9) if extent.width * extent.height >= FEWEST_CELLS else []
    return np.vstack([np.zeros((0, len(binding.rows))), *parallel_map(pixels, patches)])


def teach(outputs: list[Outcome], inputs: list[Input], pixels: np.ndarray, varies: np.ndarray) -> dict[str, Student]:
    """By target, the students that stay within the tolerance. `varies` marks the inputs that come from layers."""
    if len(pixels) < FEWEST_PIXELS:
        return {}
    points = _points(inputs, pixels, varies, CHECKED + LESSONS[-1][0])
    coding = Coding.standard(points, [each.code for each in inputs])
    students = parallel_map(partial(_student, points, coding), outputs, say("Distilling the blend for mapping"))
    return {
        output.target: student
        for output, student in zip(outputs, students, strict=True)
        if student.departure <= MOST_DEPARTURE * output.rmse
    }


def _points(inputs: list[Input], pixels: np.ndarray, varies: np.ndarray, count: int) -> np.ndarray:
    """In random order: real pixels, and made-up ones for the ground between the patches, such as a rare class."""
    rng = np.random.default_rng(0)
    real = rng.permutation(pixels)[: count // 4]
    made_up = scattered_around(pixels, [each.code for each in inputs], count - len(real), rng)
    for column in np.flatnonzero(varies):
        each = inputs[column]
        rows = np.flatnonzero(rng.random(len(made_up)) < REDRAWN)
        if each.kind == "class":
            made_up[rows, column] = rng.integers(each.code, size=len(rows))
        else:
            made_up[rows, column] = rng.uniform(each.low, each.high, len(rows))
    return rng.permutation(np.vstack([real, made_up]))


def _student(points: np.ndarray, coding: Coding, teacher: Outcome) -> Student:
    """The smallest that meets the aim, or else the last one tried."""
    Z = coding.apply(points)
    taught = teacher.value(points[: CHECKED + NETWORK_POINTS])
    hidden = int(np.clip(MOST_WEIGHTS // (Z.shape[1] + 2), 3, HIDDEN))
    network = mimic_network(Z[CHECKED : len(taught)], taught[CHECKED:], hidden, EPOCHS, seed=0)
    smooth = network.predict(Z)
    aim = AIM * MOST_DEPARTURE * teacher.rmse

    def departure(values: np.ndarray) -> float:
        return float(np.sqrt(np.mean((values.clip(teacher.floor, teacher.ceiling) - taught[:CHECKED]) ** 2)))

    trees = ShallowTrees.none()
    checked = smooth[:CHECKED]
    for count, most_trees in LESSONS:
        if departure(checked) <= aim:
            break
        end = CHECKED + count
        taught = np.append(taught, teacher.value(points[len(taught) : end]))
        booster = Booster(Z[CHECKED:end], (taught - smooth[:end])[CHECKED:], LEARNING_RATE)
        checked = smooth[:CHECKED]
        while departure(checked) > aim and len(booster.trees.leaves) < most_trees:
            checked = checked + booster.grow(TREES_AT_ONCE).form().predict(Z[:CHECKED])
        trees = booster.trees
    return Student(network=Coded(coding, network), trees=trees, departure=departure(checked))
