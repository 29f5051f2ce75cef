"""The diameter classes of a stand table."""

import numpy as np

# A diameter that was typed on a boundary may be a hair below it, after a change of unit.
DECIMALS = 9


def diameter_class(dbh: np.ndarray, width: float, start: float = 0.0) -> np.ndarray:
    """The lower limit of each diameter's class, in the diameters' own unit. A class holds its lower limit.

    Limits lie at `start` and whole widths from it. So 2 cm classes from 5 cm are 5 to 7, 7 to 9, and so on.
    """
    steps = np.floor(np.round((dbh - start) / width, DECIMALS))
    return np.round(start + steps * width, DECIMALS)
