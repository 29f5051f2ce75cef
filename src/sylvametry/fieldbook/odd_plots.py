"""Plots that were typed in other units than the rest of their table."""

import numpy as np
import pandas as pd

from .dimensions import BREAST_HEIGHT, basal_area
from .keys import median_by, per_row, tally
from .plots import SLIP

FEWEST_TREES = 2
THINNEST = 3  # cm. Saplings' slenderness is mostly rounding.
# m²/ha, and times the upper quartile of the other plots. Girths read as diameters give ten times the basal area.
FULLEST, TIMES_FULLER = 130, 5
STOUTER = 2.3  # times. Girths give π, and old growth beside young stands about 2.
FEWEST_TO_FILL = 8  # trees. A few giants do fill a small plot.
RARELY_NESTED = 0.2  # of the visits
SPREADS = 4  # robust standard deviations between plots, on a log scale
MAD_TO_DEVIATION = 1.4826  # for a normal sample
# Slenderness, in m per cm. Few stands pass the first two, and none the third.
STOUT, SLENDER, IMPOSSIBLY_SLENDER = 0.2, 1.5, 4
TIMES_SLENDERER = 2.1  # Inches read as centimetres give 2.54, and feet read as metres 3.28.
TIMES_OFF = 4  # Millimetres give 10, less what plots differ by anyway.
# A slip of the decimal point makes the area and the stocking ten times off. The stocking varies more by itself.
TIMES_AREA, TIMES_STOCKING = 8, 5


def slenderness_by(visit: np.ndarray, count: int, dbh: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Each visit's median height above breast height per cm of diameter; NaN where too few trees show it."""
    rows = (dbh >= THINNEST) & (height > BREAST_HEIGHT)
    values = np.where(rows, (height - BREAST_HEIGHT) / np.where(rows, dbh, 1), np.nan)
    return np.where(tally(visit, count, rows) >= FEWEST_TREES, median_by(visit, values, count), np.nan)


def too_thick(visit: np.ndarray, count: int, dbh: np.ndarray, slenderness: np.ndarray) -> np.ndarray:
    """The visits whose diameters look like millimetres: far above other plots', with heights that do not follow."""
    sizes = np.where(tally(visit, count, dbh > 0) >= FEWEST_TREES, median_by(visit, dbh, count), np.nan)
    stout = (slenderness < STOUT) & (slenderness < _usual(slenderness) / TIMES_OFF)
    others = sizes[np.isfinite(sizes) & ~stout]
    if len(others) < 2:
        return np.zeros(count, bool)
    large = np.quantile(others, 0.75, method="lower")
    unchecked = np.isnan(slenderness) & (sizes > 100) & (sizes > TIMES_OFF * large)
    return (stout & (sizes > 2 * large)) | unchecked


def too_slender(slenderness: np.ndarray) -> np.ndarray:
    """The visits whose heights look like feet or decimetres, or whose diameters look like inches."""
    known = np.log(slenderness[np.isfinite(slenderness)])
    if len(known) < 3:
        return np.zeros(len(slenderness), bool)
    spread = MAD_TO_DEVIATION * np.median(np.abs(known - np.median(known)))
    far = slenderness > _usual(slenderness) * max(TIMES_SLENDERER, np.exp(SPREADS * spread))
    return (far & (slenderness > SLENDER)) | (slenderness > IMPOSSIBLY_SLENDER)


def wrong_area(hectares: np.ndarray, basal_areas: np.ndarray) -> np.ndarray:
    """The visits whose area is many times the others', or a fraction of it, and whose stocking is off to match."""
    area = hectares / _usual(hectares)
    stocking = basal_areas / _usual(basal_areas[basal_areas > 0])
    too_small = (area < 1 / TIMES_AREA) & (stocking > TIMES_STOCKING) & (basal_areas > 100)
    too_large = (area > TIMES_AREA) & (stocking < 1 / TIMES_STOCKING) & (stocking > 0)
    return too_small | too_large


def wrong_area_in_a_row(visit: np.ndarray, count: int, dbh: np.ndarray, hectares: np.ndarray) -> np.ndarray:
    """The visits in which a tree or two have an area of their own, which their diameters do not explain."""
    if not np.nanmax(hectares) > np.nanmin(hectares):
        return np.zeros(count, bool)
    usual = per_row(median_by(visit, hectares, count), visit, np.nan)
    apart = tally(visit, count, np.abs(hectares - usual) > 0)
    if not 0 < (apart > 0).sum() <= max(RARELY_NESTED * count, 1):
        return np.zeros(count, bool)
    # On nested plots, thicker trees have the larger area.
    others = pd.Series(np.where(hectares == usual, dbh, np.nan)).groupby(visit)
    too_small = (hectares < usual) & (dbh > others.transform("min"))
    too_large = (hectares > usual) & (dbh < others.transform("max"))
    return (apart <= SLIP) & (tally(visit, count, (too_small | too_large).to_numpy()) > 0)


def overfull(
    visit: np.ndarray, basal_areas: np.ndarray, dbh: np.ndarray, height: np.ndarray, per_ha: np.ndarray
) -> np.ndarray:
    """The visits with far more basal area than the rest, even if no tree counts as thicker than their median one.

    Half as much is enough where the trees are also far stouter than elsewhere.
    """
    count = len(basal_areas)
    stocked = basal_areas[basal_areas > 0]
    usual = np.quantile(stocked, 0.75, method="lower") if len(stocked) >= 3 else np.inf
    limit = max(FULLEST, TIMES_FULLER * usual)
    rows = per_row(basal_areas > limit / 2, visit, False) & np.isfinite(dbh * per_ha)
    if not rows.any():
        return np.zeros(count, bool)
    slenderness = slenderness_by(visit, count, dbh, height)
    limits = np.where(slenderness < _usual(slenderness) / STOUTER, limit / 2, limit)
    visit = visit[rows]
    capped = np.minimum(dbh[rows], median_by(visit, dbh[rows], count)[visit])
    is_full = np.bincount(visit, per_ha[rows] * basal_area(capped), count) > limits
    return is_full & (tally(visit, count) >= FEWEST_TO_FILL)


def _usual(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
