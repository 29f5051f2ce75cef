"""Zones to total, from polygons or from a raster of codes."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..tables.layers import is_vector
from ..tables.table import Table
from ..tables.words import key
from ..text import DataError, Text, listed, say
from .areas import Areas, Cells, Layer, Polygons, overlapping
from .grid import Grid, cut, overlap
from .source import local, one_source

MOST_ZONES = 1_000_000
LARGEST_CODE = 2**53  # Beyond it, whole numbers are not held exactly.
MOST_SHARED = 0.05  # of a polygon. Less is a sliver left by digitising.
SCAN_WINDOW = (512, 8192)  # rows and columns read at once, in listing a raster's codes
UNNAMED = "(unnamed)"
MEASURES = re.compile("area|acres|hectares|perimeter|leng|面积|周长")  # Such attributes differ, but name nothing.
ROW_NUMBERS = re.compile("(ogc)?fid|objectid.?|oid|gid|globalid")


def open_zones(given: Any, layer: str | None, field: str | None, grid: Grid, remarks: list[Text]) -> Areas:
    path = local(given)
    if not is_vector(path):
        return overlapping(_coded_cells(path, grid))
    polygons = Layer.open(path, layer, "zone_layer")
    shapes = polygons.shapes(grid.crs)
    table = polygons.attributes() if field or polygons.has_attributes else None
    name = table and (table.column(field, "zone_field") if field else _naming_field(table))
    if table and name:
        names = [f"{each} (zone)" if each == "all" else each for each in table[name].spellings()]  # "all" is the whole.
        codes = table[name].labels.codes.astype(int)
        if (codes < 0).any():
            codes = np.where(codes < 0, len(names), codes)
            names.append(UNNAMED)
        message = "The zones of {file} are named by its attribute {name!r}. For another, see {@zone_field}."
        remarks.append(say(message, file=path.name, name=name))
    else:
        names = [str(number + 1) for number in range(len(shapes))]
        codes = np.arange(len(shapes))
        remarks.append(say("No attribute of {file} names its zones, so they are numbered in order.", file=path.name))
    zones = Polygons.of(path, grid, names, shapes, codes)
    _refuse_overlaps(zones)
    return overlapping(zones)


def _coded_cells(path: Path, grid: Grid) -> Cells:
    source = one_source(path).as_codes().onto(grid, classes=True)
    values = np.zeros(0, source.read_as)
    on_grid = source.extent and overlap(source.extent, grid.whole)
    for window in cut(on_grid or Window(0, 0, 0, 0), *SCAN_WINDOW):
        values = np.union1d(values, source.read(window)[0])
        values = values[np.isfinite(values)]
        if len(values) > MOST_ZONES or (values % 1).any() or (np.abs(values) >= LARGEST_CODE).any():
            raise DataError(say("{name} does not hold whole zone numbers of up to 15 digits.", name=path.name))
    names = [f"{value:.0f}" for value in values]
    return Cells(
        path=path,
        grid=grid,
        names=names,
        extent=source.extent if len(values) else None,
        source=source,
        values=values,
        codes=np.arange(len(values)),
    )


def _naming_field(table: Table) -> str | None:
    """The attribute that tells most polygons apart. Among equals, words come first and a GIS's row numbers last."""

    def is_name(name: str) -> bool:
        column = table[name]
        if len(column.labels.categories) < min(2, len(table)):
            return False
        return column.is_whole and not (column.numeric and MEASURES.search(key(name)))

    def merit(name: str) -> tuple[int, bool, bool]:
        return len(table[name].labels.categories), not ROW_NUMBERS.fullmatch(key(name)), not table[name].numeric

    return max(filter(is_name, table.columns), key=merit, default=None)


def _refuse_overlaps(zones: Polygons) -> None:
    import shapely

    pairs = np.hstack([zones.tree.query(zones.shapes, test) for test in ("overlaps", "covers")])
    pairs = pairs[:, zones.codes[pairs[0]] != zones.codes[pairs[1]]]
    first, second = zones.shapes[pairs]
    shared = shapely.area(shapely.intersection(first, second)) > MOST_SHARED * shapely.area(second)
    if shared.any():
        names = (zones.names[code] for code in zones.codes[pairs[:, shared.argmax()]])
        raise DataError(say("Zones {names} overlap, so a pixel would belong to both.", names=listed(names)))
