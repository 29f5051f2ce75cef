"""Tiled, compressed GeoTIFFs with overviews, and a mosaic index for tiles."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from . import virtual
from .grid import Grid
from .source import CACHE_MB

TILE = 256
NODATA = {"float32": -9999.0, "uint8": 255}
LARGEST_OVERVIEW = 16_000_000  # cells, as it is held in memory until the map is whole
# Of float32's 24 binary digits. These hold a value to 0.05%, far within any model's error, and halve the file.
DIGITS = 11


def round_off(values: np.ndarray) -> None:
    """Round float32 values to DIGITS, in place."""
    dropped = 24 - DIGITS
    bits = values.view(np.uint32)
    bits += np.uint32(1 << (dropped - 1))
    bits &= ~np.uint32((1 << dropped) - 1)


class Thinned:
    """Every step-th cell of a grid, gathered window by window."""

    def __init__(self, grid: Grid, bands: int, dtype: str, step: int) -> None:
        self.step = step
        self.cells = np.full((bands, math.ceil(grid.height / step), math.ceil(grid.width / step)), NODATA[dtype], dtype)

    def add(self, values: np.ndarray, window: Window) -> None:
        kept = values[:, -window.row_off % self.step :: self.step, -window.col_off % self.step :: self.step]
        top, left = math.ceil(window.row_off / self.step), math.ceil(window.col_off / self.step)
        self.cells[:, top : top + kept.shape[1], left : left + kept.shape[2]] = kept


@contextmanager
def geotiff(path: Path, grid: Grid, dtype: str, descriptions: Sequence[str]) -> Iterator[Any]:
    """Yield a function that writes bands by rows by columns to a window. Windows never written are nodata."""
    factors = _overview_factors(grid)
    thinned = Thinned(grid, len(descriptions), dtype, factors[0])
    profile = {
        "driver": "GTiff",
        "width": grid.width,
        "height": grid.height,
        "count": len(descriptions),
        "dtype": dtype,
        "crs": grid.crs,
        "transform": grid.transform,
        "nodata": NODATA[dtype],
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "compress": "deflate",  # which every GIS reads
        "zlevel": 1,
        "predictor": 2 if dtype == "float32" else 1,  # 3 would make the file a tenth smaller, but is slower
        "interleave": "band",
        "bigtiff": "if_safer",
    }
    try:
        with rasterio.Env(GDAL_CACHEMAX=CACHE_MB << 20):
            with rasterio.open(path, "w", **profile) as out:
                out.descriptions = tuple(descriptions)
                # GDAL would read the whole map back to make these; they are filled from what passes through here.
                out.build_overviews(factors)

                def write(values: np.ndarray, window: Window) -> None:
                    out.write(values, window=window)
                    thinned.add(values, window)

                yield write
            for level in range(len(factors)):
                _check_room(path)
                with rasterio.open(path, "r+", overview_level=level) as overview:
                    overview.write(thinned.cells[:, :: 1 << level, :: 1 << level])
            _check_room(path)
    except RasterioError as error:
        raise OSError(f"{path.name} could not be written; the disk may be full ({error.__cause__ or error})") from error


def _overview_factors(grid: Grid) -> list[int]:
    """Powers of two, down to an overview that fits in one tile. A large map goes without the finest."""
    cells = grid.width * grid.height
    first = 2 if cells <= LARGEST_OVERVIEW else 4
    while cells > LARGEST_OVERVIEW * first**2:
        first *= 2
    factors = [first]
    while max(grid.width, grid.height) > TILE * factors[-1]:
        factors.append(2 * factors[-1])
    return factors


def _check_room(path: Path) -> None:
    """GDAL only logs a failure to flush when it closes a file. If the file can still grow, there was none."""
    with path.open("ab", buffering=0) as probe:
        size = probe.tell()
        for _ in range(2):  # The first write may be cut short without an error.
            probe.write(bytes(1 << 16))
        probe.truncate(size)


def write_index(
    path: Path, grid: Grid, dtype: str, descriptions: Sequence[str], tiles: list[tuple[str, Window]]
) -> None:
    """A GDAL virtual raster over tiles, which are named relative to it."""
    root = virtual.dataset(grid)
    for number, description in enumerate(descriptions, 1):
        band = virtual.add_band(root, dtype, NODATA[dtype])
        ElementTree.SubElement(band, "Description").text = description
        for name, window in tiles:
            virtual.add_file(band, name, number, window, is_relative=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
