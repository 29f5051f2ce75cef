"""A map that can be read without being saved."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.coords import BoundingBox
from rasterio.crs import CRS

from ..text import one_of
from .draw import APPLICABILITY, MAP, Drawn, draw_whole
from .mapper import Mapper


class Scratch:
    """A temporary folder that is removed once nothing refers to it. A copy or a pickle carries its own files."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="sylvametry-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        for name, content in (files or {}).items():
            (self.path / name).write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, ({file.name: file.read_bytes() for file in self.path.iterdir()},)


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedMap:
    """The rasters of a fit. They are kept in a temporary folder for as long as this is referred to."""

    bands: tuple[str, ...]  # each output, followed by its interval's bounds if they were asked for
    shape: tuple[int, int]  # rows and columns
    crs: CRS | None
    bounds: BoundingBox
    transform: rasterio.Affine = field(repr=False)
    _scratch: Scratch = field(repr=False)

    def read(self, band: str | None = None) -> np.ma.MaskedArray:
        """The band of that name, or else the first, in the map's unit. It is masked where nothing was mapped."""
        place = 0 if band is None else self.bands.index(one_of(band, self.bands, "band"))
        with self.open() as dataset:
            return dataset.read(place + 1, masked=True)

    def applicability(self) -> np.ma.MaskedArray:
        """True where a pixel is like some plot, and False where the map extrapolates. It is masked as `read` is."""
        with rasterio.open(self._scratch.path / f"{APPLICABILITY}.tif") as dataset:
            return dataset.read(1, masked=True).astype(bool)

    def open(self) -> rasterio.DatasetReader:
        """The map as a rasterio dataset, to read by window, sample or plot. Close it after use."""
        return rasterio.open(self._scratch.path / f"{MAP}.tif")

    def copy_to(self, folder: Path) -> None:
        for file in self._scratch.path.iterdir():
            shutil.copyfile(file, folder / file.name)


def draw_unsaved(mapper: Mapper) -> tuple[FittedMap, Drawn]:
    scratch = Scratch()
    try:
        drawn = draw_whole(mapper, scratch.path)
    except BaseException:
        scratch.remove()  # A notebook keeps the last traceback, and with it would keep the folder.
        raise
    grid = mapper.region.predictors.grid
    fitted = FittedMap(
        bands=tuple(mapper.band_names),
        shape=(int(grid.height), int(grid.width)),
        crs=grid.crs,
        bounds=BoundingBox(*map(float, grid.bounds())),
        transform=grid.transform,
        _scratch=scratch,
    )
    return fitted, drawn
