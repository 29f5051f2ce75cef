"""Levenberg-Marquardt, its Bayesian-regularised form, and backpropagation with momentum."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ._algebra import (
    TILE,
    VECTOR,
    add_gram,
    add_scaled,
    aligned,
    cholesky,
    clear,
    copy,
    dot,
    inverse_trace,
    padded,
    solve,
    tanh,
)
from ._passes import Rows, Shape, jacobian, squared_error

STOP_REASONS = ("max_epochs", "goal", "min_grad", "mu_max", "validation", "converged")
EPOCHS, GOAL, GRADIENT, MU_MAX, VALIDATION, CONVERGED = range(6)
TRAINING, HELD = range(2)  # the columns of `history`: mean squared errors at each epoch
MOST_STALLS = 3  # epochs in a row that improve by less than `tol`
LEAST_MU = 1e-20  # A damping of zero could never grow again.
LEAST_EFFECTIVE = 1e-3  # weights; likewise for the decay, which is in proportion to them
LEAST_DECAY = 1e-10
MOST_DECAY = 1e10


class Settings(NamedTuple):
    epochs: int
    mu: float
    mu_max: float
    goal: float = 0.0
    max_fail: int = 6
    min_grad: float = 1e-7
    mu_dec: float = 0.1
    mu_inc: float = 10.0
    bayesian: bool = False
    decay: float = 0.0
    tol: float = 0.0
    learning_rate: float = 0.0
    momentum: float = 0.0


@kernel
def _linearise(
    w: np.ndarray,
    shape: Shape,
    rows: Rows,
    block: np.ndarray,
    full_jacobian: np.ndarray,
    gram: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill Jᵀe and either JᵀJ or, where `full_jacobian` has room for the rows, J with e as its last column."""
    size = len(w)
    width = block.shape[1]
    clear(gram)
    for i in range(size):
        gradient[i] = 0.0
    for b in range(len(rows.y)):
        jacobian(w, shape, rows, b, block, gradient)
        if len(full_jacobian):
            for k in range(min(width, rows.length - b * width)):
                for i in range(size + 1):
                    full_jacobian[b * width + k, i] = block[i, k]
        else:
            add_gram(block[: padded(size, TILE)], gram)


@kernel
def levenberg_marquardt(
    w: np.ndarray,
    shape: Shape,
    rows: Rows,
    held: Rows,
    signs: np.ndarray,
    settings: Settings,
    history: np.ndarray,
    halt: np.ndarray,
) -> tuple[int, int, float, float, float]:
    """Minimise squared error plus decay·|w|², in place, keeping each weight to its sign in `signs`.

    Returns the epochs run, the stop reason, the damping, the decay and the effective number of weights.
    """
    size = len(w)
    by_row = rows.length < size  # JJᵀ is then the smaller system, and gives the same step.
    order = rows.length if by_row else size
    side = padded(order, TILE)
    block = aligned(size + TILE, rows.y.shape[1])
    full_jacobian = aligned(side if by_row else 0, padded(size + 1, VECTOR))
    gram = aligned(side, side)
    lower = aligned(side, padded(order, VECTOR))
    scratch = aligned(side, padded(order, VECTOR))
    gradient = np.zeros(size)
    trial = np.zeros(size)
    best = np.zeros(size)
    errors = np.zeros(order)
    x = np.zeros(order)
    pull = np.zeros(size)
    mu = settings.mu
    decay = settings.decay
    effective = float(order)
    error = squared_error(w, shape, rows)
    lowest = np.inf
    fails = 0
    stalls = 0
    reason = EPOCHS
    epoch = 0

    while not halt[0]:
        history[epoch, TRAINING] = error / rows.weight
        if held.length:
            history[epoch, HELD] = squared_error(w, shape, held) / held.weight
            fails += 1
            if history[epoch, HELD] < lowest:
                lowest = history[epoch, HELD]
                fails = 0
                copy(best, w)
        if history[epoch, TRAINING] <= settings.goal:
            reason = GOAL
        elif fails >= settings.max_fail:
            reason = VALIDATION
        elif stalls >= MOST_STALLS:
            reason = CONVERGED
        if reason != EPOCHS or epoch == settings.epochs:
            break

        _linearise(w, shape, rows, block, full_jacobian, gram, gradient)
        for i in range(size):
            # A weight that presses on its bound sits this epoch out.
            if w[i] == 0.0 and signs[i] * gradient[i] < 0.0:
                gradient[i] = 0.0
                for k in range(order):
                    if by_row:
                        full_jacobian[k, i] = 0.0
                    else:
                        gram[i, k] = gram[k, i] = 0.0
        if by_row:
            for k in range(order):
                errors[k] = full_jacobian[k, size]
                full_jacobian[k, size] = 0.0
            add_gram(full_jacobian, gram)
        if settings.bayesian and epoch and cholesky(gram, order, decay, lower, scratch):
            # MacKay's update of alpha / beta. The effective count stays under the number of rows,
            # and bounding each change keeps a poor early fit from flattening the network for good.
            effective = max(order - decay * inverse_trace(lower, order, scratch), LEAST_EFFECTIVE)
            wanted = effective * error / (max(rows.weight - effective, 1.0) * dot(w, w) + 1e-300)
            decay = min(max(wanted, 0.5 * decay, LEAST_DECAY), 2.0 * decay, MOST_DECAY)
        add_scaled(gradient, -decay, w)
        if 2.0 * np.sqrt(dot(gradient, gradient)) / rows.weight < settings.min_grad:
            reason = GRADIENT
            break

        objective = error + decay * dot(w, w)
        trial_error = trial_objective = np.inf
        while mu <= settings.mu_max:
            if cholesky(gram, order, mu + decay, lower, scratch):
                copy(trial, w)
                if by_row:
                    for i in range(size):
                        pull[i] = w[i] * decay / (mu + decay)
                        trial[i] -= pull[i]
                    for k in range(order):
                        x[k] = errors[k] + dot(pull, full_jacobian[k])
                    solve(lower, order, x)
                    for k in range(order):
                        add_scaled(trial, x[k], full_jacobian[k])
                else:
                    copy(x, gradient)
                    solve(lower, order, x)
                    add_scaled(trial, 1.0, x)
                for i in range(size):
                    if signs[i] * trial[i] < 0.0:
                        trial[i] = 0.0
                trial_error = squared_error(trial, shape, rows)
                trial_objective = trial_error + decay * dot(trial, trial)
                if trial_objective < objective:
                    break
            mu *= settings.mu_inc
        if not trial_objective < objective:
            reason = MU_MAX
            break
        stalls = stalls + 1 if objective - trial_objective < settings.tol * objective else 0
        copy(w, trial)
        error = trial_error
        mu = max(mu * settings.mu_dec, LEAST_MU)
        epoch = epoch + 1

    if lowest < np.inf:
        copy(w, best)
    return epoch, reason, mu, decay, effective


@kernel
def backpropagate(
    w: np.ndarray,
    shape: Shape,
    rows: Rows,
    held: Rows,
    order: np.ndarray,
    settings: Settings,
    history: np.ndarray,
    halt: np.ndarray,
) -> tuple[int, int]:
    """The generalised delta rule, one row at a time in the given order. Returns passes and stop reason."""
    inputs = shape.inputs
    hidden = shape.hidden
    gain = shape.gain
    width = rows.y.shape[1]
    top = (inputs + 1) * hidden
    rate = settings.learning_rate
    momentum = settings.momentum
    # Whole vectors of units run faster than a remainder loop; the spare units are held at zero.
    lanes = padded(hidden, VECTOR)
    first = np.zeros((inputs + 1, lanes))
    first_step = np.zeros((inputs + 1, lanes))
    second = np.zeros(lanes)
    second_step = np.zeros(lanes)
    is_used = np.zeros(lanes)
    net = np.zeros(lanes)
    unit = np.zeros(lanes)
    delta = np.zeros(lanes)
    best = np.zeros(len(w))
    # The rows in the order of their visits, and then the first again.
    visits = np.zeros((rows.length + 1, inputs + 1))
    targets = np.zeros(rows.length + 1)
    row_weights = np.zeros(rows.length + 1)
    for n in range(rows.length + 1):
        b, k = divmod(order[n % rows.length], width)
        for i in range(inputs + 1):
            visits[n, i] = rows.x[b, i, k]
        targets[n] = rows.y[b, k]
        row_weights[n] = rows.root_weight[b, k] ** 2
    for j in range(hidden):
        second[j] = w[top + j]
        is_used[j] = 1.0
        for i in range(inputs + 1):
            first[i, j] = w[i * hidden + j]
            net[j] += first[i, j] * visits[0, i]
    bias = w[top + hidden]
    bias_step = 0.0
    lowest = np.inf
    fails = 0
    reason = EPOCHS
    epoch = 0

    while not halt[0]:
        history[epoch, TRAINING] = squared_error(w, shape, rows) / rows.weight
        if held.length:
            history[epoch, HELD] = squared_error(w, shape, held) / held.weight
            fails += 1
        watched = history[epoch, HELD] if held.length else history[epoch, TRAINING]
        if watched < lowest:
            lowest = watched
            fails = 0
            copy(best, w)
        if history[epoch, TRAINING] <= settings.goal:
            reason = GOAL
        elif fails >= settings.max_fail:
            reason = VALIDATION
        if reason != EPOCHS or epoch == settings.epochs:
            break
        for n in range(rows.length):
            out = bias
            for j in range(lanes):
                unit[j] = is_used[j] * (1.0 - gain + gain * tanh(gain * net[j]))
                out += second[j] * unit[j]
            slope = 1.0
            if shape.logistic_output:
                out = 0.5 + 0.5 * tanh(0.5 * out)
                slope = out * (1.0 - out)
            push = rate * row_weights[n] * slope * (targets[n] - out)
            bias_step = momentum * bias_step + push
            bias += bias_step
            for j in range(lanes):
                centred = unit[j] - (1.0 - gain)
                delta[j] = push * second[j] * (gain * gain - centred * centred)
                second_step[j] = momentum * second_step[j] + push * unit[j]
                second[j] += second_step[j]
                net[j] = 0.0
            # The same sweep updates the weights and feeds the next row forward.
            for i in range(inputs + 1):
                now, following = visits[n, i], visits[n + 1, i]
                for j in range(lanes):
                    step = momentum * first_step[i, j] + now * delta[j]
                    first_step[i, j] = step
                    first[i, j] += step
                    net[j] += first[i, j] * following
        for i in range(inputs + 1):
            copy(w[i * hidden : (i + 1) * hidden], first[i])
        copy(w[top : top + hidden], second)
        w[top + hidden] = bias
        epoch += 1

    if held.length or not history[epoch, TRAINING] < np.inf:
        copy(w, best)
    return epoch, reason
