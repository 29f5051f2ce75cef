"""Blend weights from held-out predictions."""

import numpy as np

SHRINKAGE = 15.0  # The pull toward equal weights counts as much as this many rows.
NEGLIGIBLE = 0.02


def blend_weights(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Non-negative weights that sum to one, for predictions with a column per candidate."""
    from scipy.optimize import nnls

    errors, count = predicted - observed[:, None], predicted.shape[1]
    if not errors.size or not (best := np.mean(errors**2, axis=0).min()):
        return np.ones(count) / count if not errors.size else np.eye(count)[np.abs(errors).sum(axis=0).argmin()]
    root = np.linalg.cholesky(errors.T @ errors / (best + 1e-9 * np.mean(errors**2)) + SHRINKAGE * np.eye(count)).T
    # Minimising |Rw|² + (Σw − 1)² gives the constrained solution, up to its scale.
    weights = nnls(np.vstack([root / root[0, 0], np.ones(count)]), np.append(np.zeros(count), 1))[0]
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    return weights / weights.sum()
