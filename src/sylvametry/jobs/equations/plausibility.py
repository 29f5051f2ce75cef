"""Whether volumes and masses can be those of trees of their sizes. A slip of unit is off by 3 to 1,000 times."""

from typing import NamedTuple

import numpy as np

from ...fieldbook.dimensions import basal_area
from ...text import Text, say

# A stem's volume is about 0.4 of its basal area times its height plus 3 m, from saplings up (Lin 1964).
ADDED_HEIGHT = 3.0
LEAST_DBH = 10.0  # cm. Thinner trees may rightly have next to none of a quantity.
SHORTEST, TALLEST = 3.0, 70.0  # m: what a stand's height is taken to lie between, where it is not known


class Limits(NamedTuple):
    """Of a quantity over the cylinder of its tree's diameter and height."""

    whole: float  # the least for a whole stem or tree
    part: float  # the least for a part of one, such as its sawlogs or its leaves
    most: float


# A cone has 1/3, a cylinder 1, and a cubic metre saws into 200 board feet. Dry trees have 0.15 to 0.7 t in each m³.
LIMITS = {"m3": Limits(0.18, 0.003, 1.0), "t": Limits(0.04, 0.0007, 2.0), "bf": Limits(0.5, 0.5, 424.0)}
# The quantities of a whole tree, and the units that a bare header has in a metric table and in one in inches.
BARE_UNITS = {"volume": ("m3", "ft3"), "biomass": ("kg", "lb")}
WHOLE = tuple(BARE_UNITS)


def implausible(values: np.ndarray, unit: str, quantity: str, dbh: np.ndarray, height: np.ndarray) -> Text | None:
    """What is wrong with some trees' values in their sum, if anything. Those that have a height are judged first."""
    known = (values > 0) & (dbh > 0)
    known &= np.isfinite(height) if (known & np.isfinite(height)).any() else True
    if unit not in LIMITS or not known.any():
        return None
    limits = LIMITS[unit]
    values, dbh, height = values[known], dbh[known], height[known]

    def share(rows: np.ndarray, heights: np.ndarray) -> float:
        return float(np.median(values[rows] / (basal_area(dbh[rows]) * heights[rows])))

    thicker = dbh >= np.median(dbh)
    large = thicker & (dbh >= LEAST_DBH)
    least = limits.whole if quantity in WHOLE else limits.part
    is_too_much = share(thicker, np.nan_to_num(height, nan=TALLEST) + ADDED_HEIGHT) > limits.most
    is_too_little = large.any() and share(large, np.nan_to_num(height, nan=SHORTEST)) < least
    if not (is_too_much or is_too_little):
        return None
    tree = np.argsort(dbh, kind="stable")[len(dbh) * 3 // 4]
    sizes = {"dbh": dbh[tree], "value": values[tree], "unit": unit.replace("3", "³")}
    if np.isnan(height[tree]):
        return say("a tree of {dbh:.3g} cm would have {value:.3g} {unit}, which no tree has", **sizes)
    ratio = values[tree] / (basal_area(dbh[tree]) * height[tree])
    message = (
        "a tree of {dbh:.3g} cm and {height:.3g} m would have {value:.3g} {unit}, an impossible {what} of {ratio:.2g}"
    )
    what = say("density, in t for each m³ of its cylinder,") if unit == "t" else say("form factor")
    return say(message, height=height[tree], what=what, ratio=ratio, **sizes)
