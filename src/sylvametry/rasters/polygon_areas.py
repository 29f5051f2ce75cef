"""The ground that the polygons of a vector file cover."""

import numpy as np
import shapely

from ..text import DataError, say
from .areas import Layer
from .grid import EQUAL_AREA, M2_PER_HA

SLIVERS = 0.005  # of the whole area: the overlap that drawing two borders by hand may leave


def hectares_by_stratum(layer: Layer, strata: np.ndarray, count: int) -> np.ndarray:
    """The area of each stratum's polygons, on the ellipsoid. Where its own overlap, the ground counts once."""
    name = layer.path.name
    if layer.crs is None:
        raise DataError(say("{name} names no coordinate system, so its areas cannot be measured.", name=name))
    if (strata < 0).any():
        raise DataError(say("{count:,} polygons of {name} have no stratum.", count=int((strata < 0).sum()), name=name))
    shapes = shapely.make_valid(layer.shapes(EQUAL_AREA), method="structure", keep_collapsed=False)
    parts = [shapely.union_all(shapes[strata == code]) for code in range(count)]
    areas = shapely.area(parts)
    if not areas.any():
        raise DataError(say("{name} holds no polygons.", name=name))
    if (twice := 1 - shapely.union_all(parts).area / areas.sum()) > SLIVERS:
        message = "The strata of {name} overlap, by {share:.1%} of their area. Each piece of ground must be in one."
        raise DataError(say(message, name=name, share=twice))
    return areas / M2_PER_HA
