"""The diameters and heights of single stems, which need be on no plot."""

import numpy as np

from ...fieldbook.sizes import TALLEST, THICKEST, Sizes
from ...text import say


def measured_sizes(sizes: Sizes) -> tuple[np.ndarray, np.ndarray]:
    """Diameters [cm] and heights [m], with NaN and a note for each that is no measurement."""
    sizes.check_units()
    has_dbh = (sizes.centimetres > 0) & (sizes.centimetres <= THICKEST)
    has_height = (sizes.metres > 0) & (sizes.metres <= TALLEST)
    sizes.book.account.note(~has_dbh, say("no usable diameter, so no prediction"))
    if sizes.height_column:
        sizes.book.account.note(has_dbh & ~has_height, say("no usable height, so no prediction"))
    return np.where(has_dbh, sizes.centimetres, np.nan), np.where(has_height, sizes.metres, np.nan)
