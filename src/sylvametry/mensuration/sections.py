"""A stem's volume [m³] from diameters [cm] along it, as in Kershaw, Ducey, Beers and Husch (2016), Forest Mensuration.

Each array has a value for every section, and each result is the volume of that section. Lengths are in metres.
"""

import numpy as np

from ..fieldbook.dimensions import basal_area
from .arguments import by_position


@by_position
def smalian(lower: np.ndarray, upper: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The mean of the two end areas, times the length."""
    return (basal_area(lower) + basal_area(upper)) / 2 * length


@by_position
def huber(middle: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The area at the middle, times the length."""
    return basal_area(middle) * length


@by_position
def cone(base: np.ndarray, length: np.ndarray) -> np.ndarray:
    """A tip: a third of the area at its base, times the length."""
    return basal_area(base) * length / 3


@by_position
def share_below_top(stem: np.ndarray, lower: np.ndarray, upper: np.ndarray, top: float) -> np.ndarray:
    """The share of each section's length that lies below the point where its stem last narrows to the diameter `top`.

    `stem` numbers the stems from 0, and each one's sections stand in order from the ground up. Diameter is taken to
    change evenly along a section.
    """
    place = np.arange(len(stem))
    last = np.full(stem.max(initial=-1) + 1, -1)
    reaches = np.maximum(lower, upper) >= top
    np.maximum.at(last, stem[reaches], place[reaches])
    is_cut = (place == last[stem]) & (upper < top)
    share = np.divide(lower - top, lower - upper, out=np.ones(len(stem)), where=is_cut)
    return np.where(place <= last[stem], share, 0.0)
