"""Held-out scores, and how sure they are."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

FAR_WORSE = 1.25  # times another's RMSE. Among a handful of candidates, chance seldom gives so much.
FEWEST_TO_TELL = 15  # rows, among which that holds
ROUNDING = 1e-9  # Scores that differ by a smaller share are the same.
SIGNIFICANCE = 0.05
LEAST_R2 = 0.01  # Explaining less is of no use, however sure.


def accuracy(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """RMSE, MAE, bias, R², relative MAE and overall average accuracy, (1 - RMSE / mean) × 100."""
    error = predicted - observed
    rmse = float(np.sqrt(np.mean(error**2)))
    mean = observed.mean()
    variance = observed.var()
    nonzero = observed != 0
    return {
        "rmse": rmse,
        "mae": float(np.abs(error).mean()),
        "bias": float(error.mean()),
        "r2": 1 - rmse**2 / variance if variance > 0 else np.nan,
        "relative_mae": float(np.abs(error[nonzero] / observed[nonzero]).mean()) if nonzero.any() else np.nan,
        "oaa": 100 * (1 - rmse / mean) if mean > 0 else np.nan,
    }


def evenly_drawn(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """As many places as there are weights, each as often as its weight asks: a systematic sample along `order`."""
    reached = np.cumsum(weights[order]) / weights.sum()
    return np.sort(order[np.searchsorted(reached, (np.arange(len(order)) + 0.5) / len(order))])


def cluster_standard_error(values: np.ndarray, groups: np.ndarray) -> float:
    """Standard error of a mean, where only whole groups are independent."""
    count = len(np.unique(groups))
    totals = np.bincount(groups, values - values.mean())
    return float(np.sqrt(count / (count - 1) * totals @ totals) / len(values)) if count > 1 else np.nan


def differs(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> bool:
    """Whether two sets of errors on the same rows differ in mean square, by a paired test at 5%."""
    from scipy.special import stdtrit

    gap = first**2 - second**2
    critical_t = stdtrit(len(np.unique(groups)) - 1, 1 - SIGNIFICANCE / 2)
    return bool(abs(gap.mean()) > critical_t * cluster_standard_error(gap, groups))


def clearly_better(
    observed: np.ndarray, default: np.ndarray, rivals: Mapping[str, np.ndarray], groups: np.ndarray
) -> str | None:
    """The best of the rivals, if any of them beats the default significantly, or by too much to need a test."""
    rival_mse = {name: float(np.mean((values - observed) ** 2)) for name, values in rivals.items()}
    default_mse = float(np.mean((default - observed) ** 2))
    for name, values in rivals.items():
        is_far = default_mse > FAR_WORSE**2 * rival_mse[name] and len(observed) >= FEWEST_TO_TELL
        is_clear = is_far or differs(values - observed, default - observed, groups)
        if default_mse > (1 + ROUNDING) * rival_mse[name] and is_clear:
            return min(rival_mse, key=rival_mse.__getitem__)
    return None


def has_skill(observed: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the predictions beat the plain mean by more than a standard error."""
    gain = (observed - observed.mean()) ** 2 - (observed - predicted) ** 2
    return bool(gain.mean() > max(cluster_standard_error(gain, groups), LEAST_R2 * observed.var()))


def score_table(
    target: str,
    observed: np.ndarray,
    predicted: Mapping[str, np.ndarray],
    groups: np.ndarray,
    delivered: str,
    dropped: Mapping[str, str],
) -> pd.DataFrame:
    """One row per candidate: the delivered one first, then the others from best to worst."""
    rows = []
    for name, values in predicted.items():
        error = values - observed
        scores = accuracy(observed, values)
        same = not differs(error, predicted[delivered] - observed, groups)
        rows.append(
            {
                "target": target,
                "candidate": name,
                "delivered": name == delivered,
                "rows": len(observed),
                "rmse": scores["rmse"],
                "rmse_se": cluster_standard_error(error**2, groups) / (2 * scores["rmse"] or 1),
                **scores,
                "tied_with_delivered": same,
                "note": "",
            }
        )
    rows.sort(key=lambda row: (not row["delivered"], row["rmse"]))
    rows += [{"target": target, "candidate": name, "delivered": False, "note": why} for name, why in dropped.items()]
    table = pd.DataFrame(rows)
    return table.assign(note=pd.Series([row["note"] for row in rows], dtype=object))
