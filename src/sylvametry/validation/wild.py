"""Values that stand so far from all the others that they are slips, not measurements."""

import numpy as np

LONE_SHARE = 0.02  # of the values. More than that beyond a gap are a kind of their own.
MOST_LONE = 100  # values, however large the table
FEWEST = 8  # values, among which one can be told to be wild
NORMAL_MAD = 1.4826  # turns a median absolute deviation into the standard deviation of a normal sample


def beyond_gap(values: np.ndarray, gap: float) -> np.ndarray:
    """The few highest values, if a gap of `gap` times the range of the rest lies below them."""
    known = np.sort(values[np.isfinite(values)])
    for count in range(min(most_lone(len(known)), len(known) - FEWEST + 1), 0, -1):
        top = known[-count - 1]
        # In a column of one value, such as 0, any other is simply the information that it holds.
        is_varied = top > known[len(known) // 2] > known[0]
        if is_varied and known[-count] - top > gap * (top - known[0]):
            return values > top
    return np.zeros(len(values), bool)


def lone(values: np.ndarray, gap: float) -> np.ndarray:
    """The same, at either end."""
    return beyond_gap(values, gap) | beyond_gap(-values, gap)


def most_lone(count: int) -> int:
    return int(np.clip(LONE_SHARE * count, 1, MOST_LONE))


def robust_scores(values: np.ndarray) -> np.ndarray:
    """Distances from the median in standard deviations, both taken so that a few wild values do not move them."""
    distance = values - np.nanmedian(values)
    deviation = NORMAL_MAD * np.nanmedian(np.abs(distance))
    return distance / deviation if deviation > 0 else np.zeros(len(values))
