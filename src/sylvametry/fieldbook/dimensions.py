"""The two definitions that both the checks of a field table and mensuration rest on."""

import numpy as np

BREAST_HEIGHT = 1.3  # m


def basal_area(dbh: np.ndarray) -> np.ndarray:
    """A stem's cross-section [m²] from its diameter [cm]."""
    return np.pi * (dbh / 200) ** 2
