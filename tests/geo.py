"""Small rasters and polygons for the tests."""

import json

import numpy as np
import rasterio

WEST, NORTH = 500_000, 3_000_000


def raster(path, values, crs="EPSG:32647", cell=30, corner=(WEST, NORTH), names=None, **profile):
    values = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    transform = rasterio.Affine(cell, 0, corner[0], 0, -cell, corner[1])
    with rasterio.open(
        path,
        "w",
        "GTiff",
        values.shape[2],
        values.shape[1],
        len(values),
        crs,
        transform,
        values.dtype,
        **profile,
    ) as out:
        out.write(values)
        if names:
            out.descriptions = names
    return path


def cells(path, band=1):
    with rasterio.open(path) as data:
        return data.read(band, masked=True)


def boxes(path, named, crs="EPSG:32647"):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "Polygon", "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]]},
        }
        for name, (w, s, e, n) in named.items()
    ]
    path.write_text(
        json.dumps(
            {
                "type": "FeatureCollection",
                "crs": {"type": "name", "properties": {"name": crs}},
                "features": features,
            }
        )
    )
    return path
