"""Levenberg-Marquardt, its Bayesian-regularised form, and backpropagation with momentum."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ._algebra import TILE, add_gram, add_scaled, cholesky, copy, dot, inverse_trace, solve, tanh
from ._passes import Rows, Shape, jacobian, squared_error

STOP_REASONS = ("max_epochs", "goal", "min_grad", "mu_max", "validation", "converged")
EPOCHS, GOAL, GRADIENT, MU_MAX, VALIDATION, CONVERGED = range(6)


class Settings(NamedTuple):
    epochs: int
    goal: float
    max_fail: int
    min_grad: float
    mu: float
    mu_dec: float
    mu_inc: float
    mu_max: float
    bayesian: bool
    decay: float
    tol: float
    learning_rate: float
    momentum: float


@kernel
def _linearise(
    w: np.ndarray,
    shape: Shape,
    rows: Rows,
    block: np.ndarray,
    whole: np.ndarray,
    gram: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill Jᵀe and either JᵀJ or, where `whole` has room for the rows, J with e as its last column."""
    size, width = len(w), block.shape[1]
    for i in range(len(gram)):
        for j in range(len(gram)):
            gram[i, j] = 0.0
    for i in range(size):
        gradient[i] = 0.0
    for b in range(len(rows.y)):
        jacobian(w, shape, rows, b, block, gradient)
        if len(whole):
            for k in range(min(width, rows.length - b * width)):
                for i in range(size + 1):
                    whole[b * width + k, i] = block[i, k]
        else:
            add_gram(block[: TILE * -(-size // TILE)], gram)


@kernel
def levenberg_marquardt(
    w: np.ndarray,
    shape: Shape,
    rows: Rows,
    held: Rows,
    signs: np.ndarray,
    s: Settings,
    history: np.ndarray,
    halt: np.ndarray,
) -> tuple[int, int, float, float, float]:
    """Minimise squared error plus decay·|w|², in place, keeping each weight to its sign in `signs`.

    Returns the epochs run, the stop reason, the damping, the decay and the effective number of weights.
    """
    size = len(w)
    by_row = rows.length < size  # JJᵀ is then the smaller system, and gives the same step.
    order = rows.length if by_row else size
    padded = TILE * -(-order // TILE)
    block = np.zeros((size + TILE, rows.y.shape[1]))
    whole = np.zeros((padded if by_row else 0, size + 1))
    gram, upper = np.zeros((padded, padded)), np.zeros((padded, padded))
    gradient, trial, best = np.zeros(size), np.zeros(size), np.zeros(size)
    errors, x, pull = np.zeros(order), np.zeros(order), np.zeros(size)
    mu, decay, effective = s.mu, s.decay, float(order)
    error, lowest, fails, stalls = squared_error(w, shape, rows), np.inf, 0, 0
    reason, epoch = EPOCHS, 0

    while not halt[0]:
        history[epoch, 0] = error / rows.weight
        if held.length:
            history[epoch, 1] = squared_error(w, shape, held) / held.weight
            fails += 1
            if history[epoch, 1] < lowest:
                lowest, fails = history[epoch, 1], 0
                copy(best, w)
        if history[epoch, 0] <= s.goal:
            reason = GOAL
        elif fails >= s.max_fail:
            reason = VALIDATION
        elif stalls >= 3:
            reason = CONVERGED
        if reason != EPOCHS or epoch == s.epochs:
            break

        _linearise(w, shape, rows, block, whole, gram, gradient)
        for i in range(size):
            # A weight that presses on its bound sits this epoch out.
            if w[i] == 0.0 and signs[i] * gradient[i] < 0.0:
                gradient[i] = 0.0
                for k in range(order):
                    if by_row:
                        whole[k, i] = 0.0
                    else:
                        gram[i, k] = gram[k, i] = 0.0
        if by_row:
            for k in range(order):
                errors[k], whole[k, size] = whole[k, size], 0.0
            add_gram(whole, gram)
        if s.bayesian and epoch and cholesky(gram, order, decay, upper):
            # MacKay's update of alpha / beta. The effective count stays under the number of rows,
            # and bounding each change keeps a poor early fit from flattening the network for good.
            effective = max(order - decay * inverse_trace(upper, order, x), 1e-3)
            wanted = effective * error / (max(rows.weight - effective, 1.0) * dot(w, w) + 1e-300)
            decay = min(max(wanted, 0.5 * decay, 1e-10), 2.0 * decay, 1e10)
        add_scaled(gradient, -decay, w)
        if 2.0 * np.sqrt(dot(gradient, gradient)) / rows.weight < s.min_grad:
            reason = GRADIENT
            break

        objective = error + decay * dot(w, w)
        tried = reached = np.inf
        while mu <= s.mu_max:
            if cholesky(gram, order, mu + decay, upper):
                copy(trial, w)
                if by_row:
                    for i in range(size):
                        pull[i] = w[i] * decay / (mu + decay)
                        trial[i] -= pull[i]
                    for k in range(order):
                        x[k] = errors[k] + dot(pull, whole[k])
                    solve(upper, order, x)
                    for k in range(order):
                        add_scaled(trial, x[k], whole[k])
                else:
                    copy(x, gradient)
                    solve(upper, order, x)
                    add_scaled(trial, 1.0, x)
                for i in range(size):
                    if signs[i] * trial[i] < 0.0:
                        trial[i] = 0.0
                tried = squared_error(trial, shape, rows)
                reached = tried + decay * dot(trial, trial)
                if reached < objective:
                    break
            mu *= s.mu_inc
        if not reached < objective:
            reason = MU_MAX
            break
        stalls = stalls + 1 if objective - reached < s.tol * objective else 0
        copy(w, trial)
        error, mu, epoch = tried, max(mu * s.mu_dec, 1e-20), epoch + 1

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
    s: Settings,
    history: np.ndarray,
    halt: np.ndarray,
) -> tuple[int, int]:
    """The generalised delta rule, one row at a time in the given order. Returns passes and stop reason."""
    inputs, hidden, gain, width = shape.inputs, shape.hidden, shape.gain, rows.y.shape[1]
    top, rate, keep = (inputs + 1) * hidden, s.learning_rate, s.momentum
    # Whole vectors of units run faster than a remainder loop; the spare units are held at zero.
    lanes = 16 * -(-hidden // 16)
    first, first_step = np.zeros((inputs + 1, lanes)), np.zeros((inputs + 1, lanes))
    second, second_step, real = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    net, unit, delta, best = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes), np.zeros(len(w))
    table = np.zeros((rows.length + 1, inputs + 3))
    for n in range(rows.length + 1):
        b, k = divmod(order[n % rows.length], width)
        for i in range(inputs + 1):
            table[n, i] = rows.x[b, i, k]
        table[n, inputs + 1], table[n, inputs + 2] = rows.y[b, k], rows.root_weight[b, k] ** 2
    for j in range(hidden):
        second[j], real[j] = w[top + j], 1.0
        for i in range(inputs + 1):
            first[i, j] = w[i * hidden + j]
            net[j] += first[i, j] * table[0, i]
    bias, bias_step = w[top + hidden], 0.0
    lowest, fails, reason, epoch = np.inf, 0, EPOCHS, 0

    while not halt[0]:
        history[epoch, 0] = squared_error(w, shape, rows) / rows.weight
        if held.length:
            history[epoch, 1] = squared_error(w, shape, held) / held.weight
            fails += 1
        watched = history[epoch, 1] if held.length else history[epoch, 0]
        if watched < lowest:
            lowest, fails = watched, 0
            copy(best, w)
        if history[epoch, 0] <= s.goal:
            reason = GOAL
        elif fails >= s.max_fail:
            reason = VALIDATION
        if reason != EPOCHS or epoch == s.epochs:
            break
        for n in range(rows.length):
            out = bias
            for j in range(lanes):
                unit[j] = real[j] * (1.0 - gain + gain * tanh(gain * net[j]))
                out += second[j] * unit[j]
            slope = 1.0
            if shape.logistic_output:
                out = 0.5 + 0.5 * tanh(0.5 * out)
                slope = out * (1.0 - out)
            push = rate * table[n, inputs + 2] * slope * (table[n, inputs + 1] - out)
            bias_step = keep * bias_step + push
            bias += bias_step
            for j in range(lanes):
                centred = unit[j] - (1.0 - gain)
                delta[j] = push * second[j] * (gain * gain - centred * centred)
                second_step[j] = keep * second_step[j] + push * unit[j]
                second[j] += second_step[j]
                net[j] = 0.0
            # The same sweep updates the weights and feeds the next row forward.
            for i in range(inputs + 1):
                now, following = table[n, i], table[n + 1, i]
                for j in range(lanes):
                    step = keep * first_step[i, j] + now * delta[j]
                    first_step[i, j] = step
                    first[i, j] += step
                    net[j] += first[i, j] * following
        for i in range(inputs + 1):
            copy(w[i * hidden : (i + 1) * hidden], first[i])
        copy(w[top : top + hidden], second)
        w[top + hidden] = bias
        epoch += 1

    if held.length or not history[epoch, 0] < np.inf:
        copy(w, best)
    return epoch, reason
