"""Site curves that do not depend on a base age, and the base age of a mixed stand.

Each function takes numbers, arrays or Series. The curves use only NumPy's arithmetic, so that they can be traced for
export.
"""

from typing import Any

import numpy as np


def gada_richards(height: Any, age: Any, to_age: Any, b1: float, b2: float, b3: float) -> Any:
    """Height [m] at `to_age` [years] of a stand that has `height` [m] at `age` [years].

    It is the Chapman-Richards curve by the generalised algebraic difference approach (Cieszewski 2002), with
    asymptote exp(X), rate b1 [1/year] and shape b2 + b3 / X. The site's X is solved from the measurement:

        L = ln(1 − exp(−b1·t₀)),  q = ln h₀ − b2·L,  X = (q + √(q² − 4·b3·L)) / 2
        h = h₀·((1 − exp(−b1·t)) / (1 − exp(−b1·t₀)))^(b2 + b3 / X)

    Another unit of height will do, if the parameters were fitted in it.
    """
    log_maturity = np.log(-np.expm1(-b1 * age))
    q = np.log(height) - b2 * log_maturity
    site = (q + np.sqrt(q * q - 4 * b3 * log_maturity)) / 2
    return height * (np.expm1(-b1 * to_age) / np.expm1(-b1 * age)) ** (b2 + b3 / site)


def gada_hossfeld(height: Any, age: Any, to_age: Any, b1: float, b2: float, b3: float) -> Any:
    """Height [m] at `to_age` [years] of a stand that has `height` [m] at `age` [years].

    It is the Hossfeld curve by the generalised algebraic difference approach (Cieszewski 2002), with asymptote
    b1 + X [m] and shape b3. The site's X is solved from the measurement:

        X = (h₀ − b1 + √((h₀ − b1)² + 4·b2·h₀·t₀^−b3)) / 2
        h = (b1 + X) / (1 + (b2 / X)·t^−b3)

    Another unit of height will do, if the parameters were fitted in it.
    """
    power = -1.0 * b3  # NumPy refuses to raise whole ages to a negative whole power.
    site = (height - b1 + np.sqrt((height - b1) ** 2 + 4 * b2 * height * age**power)) / 2
    return (b1 + site) / (1 + b2 / site * to_age**power)


def mixed_base_age(base_age_1: Any, share_1: Any, base_age_2: Any, share_2: Any) -> Any:
    """Base age [years] of a mixed stand, from its two leading species' base ages [years] and shares of basal area.

    A₀ = (A₁w₁ + A₂w₂) / (w₁ + w₂), as in the site-index paper (docs/methods.md). The shares may be in any one unit.
    A species whose share is 0 needs no base age. Any other blank, a negative share, or no share at all gives NaN.
    """
    total = share_1 + share_2
    is_sound = (total > 0) & (share_1 >= 0) & (share_2 >= 0)
    return (_weighted(base_age_1, share_1) + _weighted(base_age_2, share_2)) / np.where(is_sound, total, np.nan)


def _weighted(base_age: Any, share: Any) -> Any:
    """Their product, which is 0 where the share is. Unlike `where`, `fmax` keeps the index of a Series."""
    return np.fmax(base_age * share, np.where(share == 0, 0.0, np.nan))
