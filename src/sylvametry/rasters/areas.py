"""Parts of the grid, from polygons or from a raster; and the mask, which is one such part."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..settings.tables import Reading
from ..tables.layers import choose_layer, is_vector, vector_address
from ..tables.packages import unreadable
from ..tables.table import Table, read_table
from ..tables.words import as_list, label, split_names
from ..text import DataError, listed, say
from .grid import EQUAL_AREA, M2_PER_HA, Grid, overlap, reproject
from .predictors import windows_around
from .source import Source, local, one_source

SEGMENTS = 50  # across a shape: a long straight edge bends when it is reprojected
NOWHERE = 1e15  # a coordinate beyond any grid, for a point that has none in its system


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        yield pyogrio
    except (DataSourceError, DataLayerError) as error:
        raise unreadable(path, error) from error


@dataclass(frozen=True)
class Layer:
    """One layer of a vector file."""

    path: Path
    name: str | None

    @classmethod
    def open(cls, path: Path, given: str | None, setting: str, polygons: bool = True) -> "Layer":
        with _reading(path):
            return cls(path, choose_layer(path, given, setting, polygons))

    def shapes(self, crs: Any, stated: Any = None) -> np.ndarray:
        """Its geometries in `crs`. A file that names no system is in `stated`, or else already in `crs`."""
        import shapely

        with _reading(self.path) as pyogrio:
            meta, _, shapes, _ = pyogrio.raw.read(vector_address(self.path), layer=self.name, columns=[], force_2d=True)
        if shapes is None:
            raise DataError(say("{name} holds no shapes.", name=self.path.name))
        return reprojected(shapely.from_wkb(shapes, on_invalid="ignore"), meta["crs"] or stated, crs)

    @property
    def crs(self) -> str | None:
        with _reading(self.path) as pyogrio:
            return pyogrio.read_info(vector_address(self.path), layer=self.name)["crs"]

    @property
    def has_attributes(self) -> bool:
        with _reading(self.path) as pyogrio:
            return len(pyogrio.read_info(vector_address(self.path), layer=self.name)["fields"]) > 0

    def attributes(self) -> Table:
        return read_table(self.path, Reading(sheet=self.name))


def reprojected(shapes: np.ndarray, source: Any, target: Any) -> np.ndarray:
    import shapely

    if not source or not target or target == source:
        return shapes
    sides = np.ptp(shapely.bounds(shapes).reshape(-1, 2, 2), axis=1).max(axis=1)
    dense = shapely.segmentize(shapes, np.where(sides > 0, sides / SEGMENTS, 1))
    return shapely.transform(dense, lambda points: np.nan_to_num(reproject(points.T, source, target).T, nan=NOWHERE))


@dataclass
class Areas:
    """Each pixel's place in `names`, or -1. A mask has one name."""

    path: Path
    grid: Grid
    names: list[str]
    extent: Window | None  # the part of the grid that it touches

    def read(self, window: Window) -> np.ndarray:
        raise NotImplementedError

    def hectares_within(self, window: Window) -> float:
        inside = self.read(window) >= 0
        hectares = self.grid.cell_hectares(window)
        return float(np.count_nonzero(inside) * hectares.item() if hectares.size == 1 else hectares[inside].sum())

    def hectares_beyond(self, mask: "Areas | None") -> np.ndarray:
        """How much of each area lies off the grid."""
        return np.zeros(len(self.names))

    def at(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        """The code at each of some pixels."""
        codes = np.full(len(row), -1)
        for window, mine in windows_around(self.grid, column, row):
            codes[mine] = self.read(window)[row[mine] - window.row_off, column[mine] - window.col_off]
        return codes


@dataclass
class Polygons(Areas):
    shapes: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, path: Path, grid: Grid, names: list[str], shapes: np.ndarray, codes: np.ndarray) -> "Polygons":
        """Shapes with no area, or with the code -1, are dropped."""
        import shapely

        shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        kept = (codes >= 0) & (shapely.area(shapes) > 0)
        if not kept.any():
            raise DataError(say("{name} holds no polygons.", name=path.name))
        extent = grid.window_of(tuple(shapely.total_bounds(shapes[kept])))
        return cls(path=path, grid=grid, names=names, extent=extent, shapes=shapes[kept], codes=codes[kept])

    @cached_property
    def tree(self) -> Any:
        import shapely

        return shapely.STRtree(self.shapes)

    def read(self, window: Window) -> np.ndarray:
        import shapely
        from rasterio.features import rasterize

        part = self.grid.part(window)
        out = np.full((window.height, window.width), -1, np.int32)
        near = np.sort(self.tree.query(shapely.box(*part.bounds())))
        if len(near):
            rasterize(
                zip(self.shapes[near], self.codes[near].tolist(), strict=True),
                out=out,
                transform=part.transform,
            )
        return out

    def at(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Polygons go on beyond the grid, and so do their codes."""
        import shapely

        codes = super().at(column, row)
        off = np.flatnonzero(~self.grid.holds(column, row))
        centres = shapely.points(*self.grid.points(column[off] + 0.5, row[off] + 0.5))
        point, shape = self.tree.query(centres, "intersects")
        codes[off[point]] = self.codes[shape]
        return codes

    def hectares_beyond(self, mask: Areas | None) -> np.ndarray:
        import shapely

        frame = shapely.box(*self.grid.bounds())
        found = np.zeros(len(self.names))
        beyond = ~shapely.covers(frame, self.shapes)
        if mask is not None and not isinstance(mask, Polygons):
            return found
        limit = shapely.union_all(mask.shapes[~shapely.covers(frame, mask.shapes)]) if mask and beyond.any() else None
        for code in np.unique(self.codes[beyond]):
            rest = shapely.union_all(self.shapes[beyond & (self.codes == code)]).difference(frame)
            rest = rest if limit is None else rest.intersection(limit)
            if not rest.is_empty:
                found[code] = reprojected(np.array([rest]), self.grid.crs, EQUAL_AREA)[0].area / M2_PER_HA
        return found


@dataclass
class Cells(Areas):
    source: Source
    values: np.ndarray  # ascending; with none, any value but 0 is inside
    codes: np.ndarray

    def read(self, window: Window) -> np.ndarray:
        cells = self.source.read(window)[0]
        if not len(self.values):
            return (np.nan_to_num(cells) != 0).astype(np.int32) - 1
        place = np.searchsorted(self.values, cells).clip(max=len(self.values) - 1)
        return np.where(self.values[place] == cells, self.codes[place], -1)


def open_mask(given: Any, layer: str | None, kept: Any, grid: Grid) -> Areas:
    path = local(given)
    where = ",".join(as_list(kept)) or None
    if is_vector(path):
        return overlapping(_mask_polygons(Layer.open(path, layer, "mask_layer"), where, grid))
    return overlapping(_mask_cells(path, where, grid))


def _mask_cells(path: Path, where: str | None, grid: Grid) -> Cells:
    source = one_source(path).as_codes().onto(grid, classes=True)
    try:
        values = np.unique(np.array(split_names(where), source.read_as))
    except ValueError as error:
        message = "{@mask_where} takes a raster's values, such as 1,2; not {value!r}."
        raise DataError(say(message, value=where)) from error
    seen = np.unique(source.glance())
    seen = seen[np.isfinite(seen) & (seen != 0)]
    if not len(values) and len(seen) > 1:
        message = "{name} holds several values ({values}). Say which to map with {@mask_where}."
        spelled = (np.format_float_positional(value, trim="-") for value in seen[:9])
        raise DataError(say(message, name=path.name, values=listed(spelled)))
    codes = np.zeros(len(values), np.int32)
    return Cells(path=path, grid=grid, names=["all"], extent=source.extent, source=source, values=values, codes=codes)


def _mask_polygons(layer: Layer, where: str | None, grid: Grid) -> Polygons:
    shapes = layer.shapes(grid.crs)
    codes = np.zeros(len(shapes), int)
    if where:
        name, _, wanted = where.partition("=")
        table = layer.attributes()
        column = table[table.column(name, "mask_where")]
        values = split_names(wanted) or [""]
        if absent := [value for value in values if label(value) not in column.labels.categories]:
            message = "{@mask_where}: no polygon has {where}; found {found}."
            raise DataError(say(message, where=f"{name}={','.join(absent)}", found=listed(column.spellings(), 20)))
        codes = np.where(column.labels.isin([label(value) for value in values]), 0, -1)
    return Polygons.of(layer.path, grid, ["all"], shapes, codes)


def overlapping(areas: Areas) -> Areas:
    """The same areas, with their extent cut to the grid. Areas wholly off it are refused."""
    areas.extent = areas.extent and overlap(areas.extent, areas.grid.whole)
    if areas.extent is None:
        raise DataError(say("{name} does not overlap {other}.", name=areas.path.name, other=say("the imagery")))
    return areas
