"""Starting weights: Nguyen-Widrow, and searches by a genetic algorithm or a particle swarm.

The searches follow the customary GA-BP and PSO-BP recipes; docs/methods.md lists their settings.
"""

from collections.abc import Callable

import numpy as np

from ._passes import Shape

Fitness = Callable[[np.ndarray], np.ndarray]  # one error per row of weight vectors

# MATLAB takes a unit to respond to net inputs this far from zero.
ACTIVE_TANH = 2.0
ACTIVE_LOGISTIC = 4.0
OVERLAP = 0.7  # Nguyen and Widrow's factor, by which neighbouring units' active regions overlap

GENE_BOUND = 3.0
CROSSOVER_RATE = 0.3
MUTATION_RATE = 0.1
LEAST_ERROR = 1e-12  # keeps the odds of a perfect member finite

POSITION_BOUND = 5.0
SPEED_BOUND = 1.0
ACCELERATION = 1.49445  # Clerc's constriction factor, 0.729, times 2.05
STEP = 0.2  # the share of its speed by which a particle moves
REDRAW_RATE = 0.05


def nguyen_widrow(shape: Shape, low: float, high: float, rng: np.random.Generator) -> np.ndarray:
    """MATLAB's `initnw`: spread the units' active regions over inputs that span [low, high]."""
    directions = rng.uniform(-1, 1, (shape.inputs, shape.hidden))
    hidden = _layer(directions, low, high) * ACTIVE_TANH / shape.gain
    output = rng.uniform(-1, 1, shape.hidden + 1)
    if shape.logistic_output:
        lowest_unit = 1 - 2 * shape.gain
        output = _layer(output[:-1, None], lowest_unit, 1) * ACTIVE_LOGISTIC
    return np.concatenate([hidden, output, np.zeros(shape.skip_weights)])


def narrow(shape: Shape, low: float, high: float, rng: np.random.Generator) -> np.ndarray:
    """Weights half as large. The units start nearly straight, which suits a brief or regularised training."""
    hidden = _layer(rng.normal(size=(shape.inputs, shape.hidden)), low, high) / shape.gain
    output = rng.uniform(-0.5, 0.5, shape.hidden + 1)
    return np.concatenate([hidden, output, np.zeros(shape.skip_weights)])


def _layer(directions: np.ndarray, low: float, high: float) -> np.ndarray:
    """Weights and then biases, after Nguyen and Widrow (1990), for units that are active from -1 to 1."""
    inputs, units = directions.shape
    length = OVERLAP * units ** (1 / inputs)
    weights = directions * (length / np.linalg.norm(directions, axis=0))
    biases = length * np.linspace(-1, 1, units) * np.sign(weights[0]) if units > 1 else np.zeros(1)
    weights *= 2 / (high - low)
    biases -= (low + high) / 2 * weights.sum(axis=0)
    return np.append(weights, biases)


def genetic(fitness: Fitness, size: int, members: int, generations: int, rng: np.random.Generator) -> np.ndarray:
    """Roulette selection, one-gene crossover and shrinking mutation; the best member always survives."""
    pool = rng.uniform(-GENE_BOUND, GENE_BOUND, (members, size))
    error = fitness(pool)
    best = pool[error.argmin()].copy()
    lowest = error.min()
    for generation in range(generations):
        picks = _roulette(error, rng)
        parents = pool[picks]
        pool = _mutated(_crossed(parents, rng), generation / generations, rng)
        changed = (pool != parents).any(axis=1)
        error = error[picks]
        error[changed] = fitness(pool[changed])
        if error.min() < lowest:
            best = pool[error.argmin()].copy()
            lowest = error.min()
        worst = error.argmax()
        pool[worst] = best
        error[worst] = lowest
    return best


def _roulette(error: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw as many members as there are, with odds inverse to their errors."""
    odds = np.cumsum(1 / (error + LEAST_ERROR))
    return np.searchsorted(odds, rng.random(len(error)) * odds[-1])


def _crossed(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random pairs each move one gene toward the other's."""
    members, size = parents.shape
    crosses = rng.binomial(members, CROSSOVER_RATE)
    first, second = rng.integers(members, size=(2, crosses))
    gene = rng.integers(size, size=crosses)
    move = rng.random(crosses) * (parents[second, gene] - parents[first, gene])
    pool = parents.copy()
    pool[first, gene] = parents[first, gene] + move
    pool[second, gene] = parents[second, gene] - move
    return pool


def _mutated(parents: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
    """Random members each move one gene toward a bound, by less as `progress` goes from 0 to 1."""
    members, size = parents.shape
    mutants = np.flatnonzero(rng.random(members) < MUTATION_RATE)
    gene = rng.integers(size, size=len(mutants))
    bound = np.where(rng.random(len(mutants)) < 0.5, -GENE_BOUND, GENE_BOUND)
    reach = (rng.random(len(mutants)) * (1 - progress)) ** 2
    pool = parents.copy()
    pool[mutants, gene] += reach * (bound - pool[mutants, gene])
    return pool


def swarm(fitness: Fitness, size: int, members: int, generations: int, rng: np.random.Generator) -> np.ndarray:
    """Particles drawn toward their own and the swarm's best positions, with an occasional redraw."""
    position = rng.uniform(-POSITION_BOUND, POSITION_BOUND, (members, size))
    speed = rng.uniform(-SPEED_BOUND, SPEED_BOUND, (members, size))
    own_best = position.copy()
    lowest = fitness(position)
    for _ in range(generations):
        own_pull, swarm_pull = ACCELERATION * rng.random((2, members, 1))
        speed += own_pull * (own_best - position) + swarm_pull * (own_best[lowest.argmin()] - position)
        speed.clip(-SPEED_BOUND, SPEED_BOUND, out=speed)
        position = (position + STEP * speed).clip(-POSITION_BOUND, POSITION_BOUND)
        redrawn = np.flatnonzero(rng.random(members) < REDRAW_RATE)
        genes = rng.integers(size, size=len(redrawn))
        position[redrawn, genes] = rng.uniform(-POSITION_BOUND, POSITION_BOUND, len(redrawn))
        error = fitness(position)
        better = error < lowest
        own_best[better] = position[better]
        lowest[better] = error[better]
    return own_best[lowest.argmin()]
