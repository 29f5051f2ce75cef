"""Each zone as one shape, in the map's coordinates, to draw and to write."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from .areas import Areas, Polygons, reprojected
from .grid import Grid, cut

MOST_PATCHES = 200_000  # A raster with more is a classified image, and its zones have no outlines to speak of.
TRACED_WINDOW = (2048, 2048)  # rows and columns


def zone_shapes(zones: Areas) -> np.ndarray | None:
    """In the order of the names. None for a raster that falls into too many patches."""
    pieces = (zones.shapes, zones.codes) if isinstance(zones, Polygons) else _traced(zones)
    if pieces is None:
        return None
    shapes, codes = pieces
    joined = np.full(len(zones.names), None, object)
    for code, own in pd.Series(codes).groupby(codes).indices.items():
        joined[code] = shapes[own[0]] if len(own) == 1 else shapely.union_all(shapes[own])
    return joined


def _traced(zones: Areas) -> tuple[np.ndarray, np.ndarray] | None:
    from rasterio.features import shapes

    patches: list[tuple[dict, float]] = []
    for window in cut(zones.extent or zones.grid.whole, *TRACED_WINDOW):
        codes = zones.read(window).astype(np.int32)
        corners = (codes[1:, 1:] != codes[1:, :-1]) & (codes[1:, 1:] != codes[:-1, 1:])
        if np.count_nonzero(corners) > MOST_PATCHES or len(patches) > MOST_PATCHES:
            return None
        patches += shapes(codes, codes >= 0, transform=zones.grid.part(window).transform)
    polygons = np.array([shapely.geometry.shape(polygon) for polygon, _ in patches], object)
    return polygons, np.array([code for _, code in patches], int)


def border_lines(shapes: np.ndarray, tolerance: float) -> np.ndarray:
    """A row of x and a row of y, with NaN between one ring and the next. Detail within `tolerance` is dropped."""
    rings = shapely.get_rings(shapely.get_parts(shapely.simplify(shapes, tolerance)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    return np.insert(points, np.flatnonzero(np.diff(ring)) + 1, np.nan, axis=0).T


def write_layer(path: Path, layer: str, table: pd.DataFrame, shapes: np.ndarray, grid: Grid) -> None:
    """Add a layer to a GeoPackage, with a row of `table` for each shape."""
    from pyogrio.raw import write

    crs = grid.crs
    if crs and not crs.to_authority():  # GDAL would give it the code of a like one, such as UTM in metres for feet.
        crs = CRS.from_epsg(4326)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # The rasters had none, which has been said.
        write(
            path,
            shapely.to_wkb(reprojected(shapes, grid.crs, crs)),
            [table[name].to_numpy() for name in table],
            list(table),
            layer=layer,
            driver="GPKG",
            geometry_type="MultiPolygon",
            promote_to_multi=True,
            crs=crs.to_wkt() if crs else None,
            dataset_options={"VERSION": "1.2"},  # Older GIS warn of a newer one.
        )
