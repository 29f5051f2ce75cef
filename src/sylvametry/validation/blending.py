"""Blend weights from held-out predictions."""

import numpy as np

SHRINKAGE = 15.0  # The pull toward equal weights counts as much as this many independent rows.
NEGLIGIBLE = 0.02  # A candidate with less weight is not worth saving and predicting with.
ROUNDING = 1e-9  # of the mean squared error; keeps a nearly perfect candidate from making the matrix singular


def blend_weights(predicted: np.ndarray, observed: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Non-negative weights that sum to one, for predictions with a column per candidate."""
    from scipy.optimize import nnls

    count = predicted.shape[1]
    errors = predicted - observed[:, None]
    if not errors.size:
        return np.ones(count) / count
    least_mean_square = np.mean(errors**2, axis=0).min()
    if not least_mean_square:
        return np.eye(count)[np.abs(errors).sum(axis=0).argmin()]
    cross_products = errors.T @ errors / (least_mean_square + ROUNDING * np.mean(errors**2))
    pull = SHRINKAGE * (1.0 if groups is None else _design_effect(errors, groups))
    root = np.linalg.cholesky(cross_products + pull * np.eye(count)).T
    # Minimising |Rw|² + (Σw − 1)² gives the constrained solution, up to its scale.
    weights = nnls(np.vstack([root / root[0, 0], np.ones(count)]), np.append(np.zeros(count), 1))[0]
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    return weights / weights.sum()


def _design_effect(errors: np.ndarray, groups: np.ndarray) -> float:
    """The rows that tell as much of the weights as one independent row. A group's rows favour the same candidates."""
    shared = errors.mean(axis=1, keepdims=True)
    slopes = shared * (errors - shared)  # of each row's squared error, by each weight
    slopes -= slopes.mean(axis=0)
    by_group = np.array([np.bincount(groups, each) for each in slopes.T])
    return max(float(np.sum(by_group**2) / (np.sum(slopes**2) or 1)), 1.0)
