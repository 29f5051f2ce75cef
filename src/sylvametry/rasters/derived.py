"""Predictors made from bands and from elevations. Plots and pixels both get theirs here."""

import numpy as np

from ..jit import kernel
from .bands import BANDS

# The paper's fifteen spectral predictors, in Landsat 8's band numbers.
SPECTRAL = (
    *BANDS,
    "b5b4_b7",
    "b5_b3",
    "b7_b4",
    "b5b6b3_index",
    "b5b6b4_b2b3b7",
    "b2b7_b5",
    "ndvi",
    "rvi",
    "dvi",
)
TERRAIN = ("slope", "aspect", "elevation")
TASSELED_CAP = ("brightness", "greenness", "wetness")
# For Landsat 8 bands 2 to 7: Baig et al. (2014) at the top of the atmosphere, Zhai et al. (2022) at the surface.
CAP_TOP = np.array([
    [0.3029, 0.2786, 0.4733, 0.5599, 0.5080, 0.1872],
    [-0.2941, -0.2430, -0.5424, 0.7276, 0.0713, -0.1608],
    [0.1511, 0.1973, 0.3283, 0.3407, -0.7117, -0.4559],
], np.float32)  # fmt: skip
CAP_SURFACE = np.array([
    [0.3690, 0.4271, 0.4689, 0.5073, 0.3824, 0.2406],
    [-0.2870, -0.2685, -0.4087, 0.8145, 0.0637, -0.1052],
    [0.0382, 0.2137, 0.3536, 0.2270, -0.6108, -0.6351],
], np.float32)  # fmt: skip
DARKEST = 0.001  # A band darker than this reflectance counts as this in a ratio, so that none divides by zero.
F = np.float32
TAN_22_5 = F(0.41421356)  # Angles above 22.5° are taken from 45°, where the series converges fast.
FLAT = F(1e-6)  # a rise over run below which ground faces no way


@kernel
def spectral(out: np.ndarray, darkest: np.float32) -> None:
    """From the six bands in the first rows of `out`, fill the next nine."""
    for row in range(6, 15, 3):  # Three at a time: with more arrays in one loop, it is not vectorised.
        first, second, third = out[row], out[row + 1], out[row + 2]
        blue, green, red, nir, swir1, swir2 = out[0], out[1], out[2], out[3], out[4], out[5]
        if row == 6:
            for k in range(len(first)):
                b3, b4, b5, b7 = (
                    max(green[k], darkest),
                    max(red[k], darkest),
                    max(nir[k], darkest),
                    max(swir2[k], darkest),
                )
                first[k] = b5 * b4 / b7
                second[k] = b5 / b3
                third[k] = b7 / b4
        elif row == 9:
            for k in range(len(first)):
                b2, b3, b4 = max(blue[k], darkest), max(green[k], darkest), max(red[k], darkest)
                b5, b6, b7 = max(nir[k], darkest), max(swir1[k], darkest), max(swir2[k], darkest)
                first[k] = (b5 + b6 - b3) / (b5 + b6 + b3)
                second[k] = (b5 + b6 + b4) / (b2 + b3 + b7)
                third[k] = (b2 - b7) / b5
        else:
            for k in range(len(first)):
                b4, b5 = max(red[k], darkest), max(nir[k], darkest)
                difference = nir[k] - red[k]  # Read after a store, it would keep the loop from being vectorised.
                first[k] = (b5 - b4) / (b5 + b4)
                second[k] = b5 / b4
                third[k] = difference


@kernel
def _degrees(y: np.float32, x: np.float32) -> np.float32:
    """atan2(y, x) in degrees for x and y of zero or more, to float32's precision, in a form that vectorises."""
    ratio = min(x, y) / max(max(x, y), F(1e-30))
    folded = ratio > TAN_22_5
    t = (ratio - F(1)) / (ratio + F(1)) if folded else ratio
    s = t * t
    # The last coefficient is 1/15, not 1/13, so that it also stands for the terms that are left off.
    series = F(1) - s * (F(1 / 3) - s * (F(1 / 5) - s * (F(1 / 7) - s * (F(1 / 9) - s * (F(1 / 11) - s * F(1 / 15))))))
    angle = F(180 / np.pi) * t * series + (F(45) if folded else F(0))
    return F(90) - angle if y > x else angle


@kernel
def _either(value: np.float32, otherwise: np.float32) -> np.float32:
    return value if value == value else otherwise


@kernel
def terrain(z: np.ndarray, sizes: np.ndarray, slope: np.ndarray, aspect: np.ndarray) -> None:
    """Horn's slope and aspect in degrees, for `z` with a border of one cell. Flat ground has aspect -1.

    A missing neighbour is extrapolated from the others, so that edges and the rims of holes stay mapped.
    The centre is e; its neighbours a to i, in reading order, are taken as heights above it.
    """
    width = z.shape[1] - 2
    east = np.empty(width, F)
    south = np.empty(width, F)
    for row in range(len(z) - 2):
        up, mid, low = z[row], z[row + 1], z[row + 2]
        per_x, per_y = F(1 / (8 * sizes[row, 0])), F(1 / (8 * sizes[row, 1]))
        for k in range(width):
            e = mid[k + 1]
            b = _either(up[k + 1] - e, _either(e - low[k + 1], F(0)))
            h = _either(low[k + 1] - e, _either(e - up[k + 1], F(0)))
            d = _either(mid[k] - e, _either(e - mid[k + 2], F(0)))
            f = _either(mid[k + 2] - e, _either(e - mid[k], F(0)))
            a = _either(up[k] - e, b + d)
            c = _either(up[k + 2] - e, b + f)
            g = _either(low[k] - e, h + d)
            i = _either(low[k + 2] - e, h + f)
            east[k] = ((c - a) + (i - g) + F(2) * (f - d)) * per_x
            south[k] = ((g - a) + (i - c) + F(2) * (h - b)) * per_y
        steepness = slope[row * width : (row + 1) * width]
        facing = aspect[row * width : (row + 1) * width]
        for k in range(width):
            p, q = east[k], south[k]
            rise = np.sqrt(p * p + q * q)
            angle = _degrees(abs(p), abs(q))
            angle = F(180) - angle if q < F(0) else angle
            steepness[k] = _degrees(rise, F(1))
            facing[k] = F(-1) if rise < FLAT else F(360) - angle if p > F(0) else angle
