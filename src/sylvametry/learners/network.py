"""A network with one hidden layer, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .network_training import NetworkTrainer


class NetworkRegressor(NetworkTrainer, RegressorMixin, BaseEstimator):
    """A network with one hidden layer. Training defaults are those of MATLAB's `trainlm`.

    Parameters
    ----------
    hidden : number of hidden units.
    activation : "tanh" or "logistic" hidden units.
    output : "linear" or "logistic" output unit.
    trainer : "lm" (Levenberg-Marquardt), "bayesian" (the same, with MacKay's regularisation and no
        validation split) or "momentum" (the delta rule, one row at a time).
    start : "nguyen-widrow" (MATLAB's `initnw`), "narrow" (weights half as large), or a "genetic" or "swarm"
        search with `population` members over `generations`, scored by a "forward" pass or after being briefly
        "trained" (`fitness`).
    restarts : networks trained for each one kept. The lowest validation error wins or, with no
        validation split, the lowest training error.
    ensemble : networks kept and averaged.
    subsample : share of the rows, or of the groups, that each member of an ensemble sees.
    skip : add a linear path from the inputs to the output.
    monotone : for each input, 1 (the output never falls with it), -1 (never rises) or 0.
    scale : range to which inputs and target are mapped, or None to take them as they are.
    max_epochs, goal, max_fail, min_grad : stop rules. `goal` is a mean squared error of the scaled target.
    tol : also stop after three epochs that each improve the objective by less than this share.
    validation_fraction : share of the rows, or of the groups, held back to stop training.
    mu, mu_dec, mu_inc, mu_max : damping. For "lm", `mu` defaults to 0.001 and is added to JᵀJ divided by the
        rows, as in MATLAB. For "bayesian", it defaults to 0.005 and is added to JᵀJ itself.
    decay : weight decay; for "bayesian", its starting value.
    learning_rate, momentum : settings of the "momentum" trainer.

    Attributes
    ----------
    network_ : the fitted function in the data's units, with an ensemble merged into one wide network.
    stop_reason_ : "max_epochs", "goal", "min_grad", "mu_max", "validation", "converged" or "constant".
    n_iter_, mu_, effective_weights_ : of the first network kept.
    history_ : its training and validation mean squared error at each epoch, in the target's units.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train. A weight counts as that many copies of its row; `groups` are held back whole."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        return self.train(X, y.astype(float), _checked_weights(sample_weight, len(y)), groups)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.network_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def _random(self) -> np.random.RandomState:
        return check_random_state(self.random_state)


def _checked_weights(given: Any, rows: int) -> np.ndarray:
    weight = np.ones(rows) if given is None else check_array(given, ensure_2d=False, dtype=np.float64)
    if weight.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, not {(rows,)}.")
    if (weight < 0).any() or not weight.any():
        raise ValueError("Sample weights must not be negative, nor all zero.")
    return weight
