"""One raster file, read onto any grid."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from ..tables.packages import Member, archives_in, is_package, members, unreadable
from ..text import DataError, Text, listed, say
from .grid import Grid, cut, overlap, place, scattered

# Customary nodata codes, which files often fail to declare.
USUAL_NODATA = -9999
SENTINELS = (USUAL_NODATA, -32768, -32767, -99999)
UINT16_SENTINEL = 65535
SEARCHED_SIDE = 2048  # cells, of a window that is searched for an undeclared code
HUGE = 1e30  # A value beyond it is a float type's own limit, used as nodata.
FINER = 3  # A raster with more cells than this to each of the grid's is averaged, not interpolated.
PLANE = "EPSG:3857"  # stands in on both sides of a warp between rasters that have no coordinate system
# When an undeclared 0 is taken for fill:
FEWEST_DISTINCT = 50  # values. With fewer, the layer may hold classes, of which 0 is one.
NEAR_ZERO = 0.15  # of the highest values
ZEROS_PER_NEAR = 20  # cells at 0, at least, for each that is near it
CACHE_MB = 64
RASTER_FILES = {".tif", ".tiff", ".img", ".hgt", ".jp2", ".asc", ".bil", ".dem", ".dt1", ".dt2", ".flt", ".dat"}
WIDE_TYPES = ("int32", "uint32", "int64", "uint64", "float64")  # whose codes float32 would round, from eight digits on
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)  # It gets an error of our own.


@contextmanager
def opened(path: str, name: str) -> Iterator[Any]:
    """Each read opens its own handle, so that threads and workers share nothing."""
    try:
        with rasterio.Env(GDAL_CACHEMAX=CACHE_MB << 20), rasterio.open(path) as dataset:
            yield dataset
    except RasterioError as error:
        raise unreadable(Path(name), error) from error


def local(path: Any) -> Path:
    if not Path(path).exists():
        raise DataError(say("There is no file at {path}.", path=str(path)))
    return Path(path).resolve()


@dataclass(frozen=True, kw_only=True)
class Source:
    path: str  # as GDAL opens it
    name: str
    files: tuple[Path, ...]  # on disk
    own: Grid
    block_rows: int  # that are decoded at once
    dtype: str
    nodata: float | None
    masked: bool  # by a mask band or an alpha band
    names: tuple[str | None, ...]
    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    bands: tuple[int, ...]
    unit: str | None  # of the first band's values, if the file says
    zero_fill: bool = False
    undeclared: float | None = None  # a customary nodata code that it was seen to hold
    read_as: str = "float32"
    # Set by `onto`:
    grid: Grid | None = None
    extent: Window | None = None  # on that grid
    resampling: Resampling | None = None

    @classmethod
    def open(cls, path: Any) -> "Source":
        return cls.of(Member(Path(path).parent, Path(path).name))

    @classmethod
    def of(cls, member: Member) -> "Source":
        with opened(member.address, member.name) as data:
            if data.transform.is_identity or not data.count:
                raise DataError(say("{name} is not georeferenced.", name=member.name))
            bands = tuple(
                i
                for i, colour in zip(data.indexes, data.colorinterp, strict=True)
                if colour.name != "alpha" or data.count > 4
            )
            masked = MaskFlags.per_dataset in data.mask_flag_enums[0]
            grid = Grid(data.crs or None, data.transform, data.width, data.height)
            return cls(
                path=member.address,
                name=member.name,
                files=(member.file,),
                own=grid,
                block_rows=data.block_shapes[0][0],
                dtype=data.dtypes[0],
                nodata=data.nodata,
                masked=masked,
                names=data.descriptions,
                scales=data.scales,
                offsets=data.offsets,
                bands=bands,
                unit=data.units[0],
            )

    @property
    def fill(self) -> float | None:
        """The value that GDAL must leave out where it joins or resamples cells."""
        if self.zero_fill:
            return 0
        return self.undeclared if self.nodata is None else self.nodata

    @property
    def _sentinels(self) -> tuple[int, ...]:
        return (UINT16_SENTINEL, *SENTINELS) if self.dtype == "uint16" else SENTINELS

    def as_codes(self) -> "Source":
        """The same file, read so that whole numbers stay exact."""
        return replace(self, read_as="float64") if self.dtype in WIDE_TYPES else self

    def onto(self, grid: Grid, classes: bool = False) -> "Source":
        extent = grid.window_of(self.own.bounds(crs=grid.crs))
        if grid.aligns(self.own):
            left, top = grid.pixels(*self.own.points(0, 0)).round().astype(int).tolist()
            return replace(self, grid=grid, extent=Window(left, top, self.own.width, self.own.height))
        if bool(grid.crs) != bool(self.own.crs):
            message = "{name} cannot be lined up with the other rasters: one of them has no coordinate system."
            raise DataError(say(message, name=self.name))
        if classes:
            resampling = Resampling.nearest
        elif self.own.width * self.own.height > FINER * extent.width * extent.height:
            resampling = Resampling.average
        else:
            resampling = Resampling.bilinear
        return replace(self, grid=grid, extent=extent, resampling=resampling)

    def raw(self, window: Window) -> np.ndarray:
        """Bands by rows by columns, in the file's own type where that can say "nothing here", else with NaN."""
        assert self.extent is not None
        assert self.grid is not None
        inner = overlap(window, self.extent)
        bands = list(self.bands)
        if inner is None:
            return np.full((len(bands), window.height, window.width), np.nan, self.read_as)
        with opened(self.path, self.name) as data:
            if self.resampling is None:
                values = data.read(bands, window=Window.from_slices(*place(inner, self.extent)), masked=self.masked)
                values = values.astype(self.read_as).filled(np.nan) if self.masked else values
            else:
                values = self._warped(data, self.grid.part(inner))
        if inner == window:
            return values
        padded = np.full((len(bands), window.height, window.width), np.nan, self.read_as)
        padded[:, *place(inner, window)] = values
        return padded

    def _warped(self, data: Any, part: Grid) -> np.ndarray:
        nodata = self.fill
        if nodata is None and not self.dtype.startswith("u") and self.dtype != "int8":
            nodata = USUAL_NODATA
        plane = {} if part.crs else {"src_crs": PLANE}
        # The tight tolerance and fixed scales make a cell's value the same whichever window it is read in.
        fixed = {"XSCALE": 1, "YSCALE": 1} if self.resampling == Resampling.bilinear else {}
        with WarpedVRT(
            data,
            crs=part.crs or PLANE,
            transform=part.transform,
            width=part.width,
            height=part.height,
            resampling=self.resampling,
            src_nodata=nodata,
            nodata=np.nan,
            dtype=self.read_as,
            tolerance=1e-4,
            **plane,
            **fixed,
        ) as warped:
            return warped.read(list(self.bands))

    def read(self, window: Window, strays: list[int] | None = None) -> np.ndarray:
        """The same as floats, with NaN for nodata. Cells with an undeclared nodata code count in `strays`."""
        values = self.raw(window).astype(self.read_as, copy=False)
        if self.nodata is not None and abs(self.nodata) < HUGE:
            values[values == values.dtype.type(self.nodata)] = np.nan
        if self.zero_fill:
            values[:, ~values.any(axis=0)] = np.nan
        if np.fmin.reduce(values, axis=None) <= USUAL_NODATA or np.fmax.reduce(values, axis=None) >= UINT16_SENTINEL:
            coded = np.isin(values, self._sentinels) | (np.abs(values) > HUGE)
            values[coded] = np.nan
            if strays is not None and not abs(self.nodata or 0) > HUGE:
                strays.append(int(coded.any(axis=0).sum()))
        return values

    def glance(self) -> np.ndarray:
        """Bands by cells, from windows all over the file."""
        native = self.onto(self.own)
        windows = scattered(self.own.whole, side=96, count=3)
        return np.hstack([native.read(window).reshape(len(self.bands), -1) for window in windows])

    def checked(self, remarks: list[Text]) -> "Source":
        """The same file, with any fill that it does not declare."""
        source = self._with_zero_fill(self.glance(), remarks)
        may_hold_codes = source.fill is None and not self.masked and np.dtype(self.dtype).itemsize > 1
        return replace(source, undeclared=self._first_sentinel()) if may_hold_codes else source

    def _first_sentinel(self) -> float | None:
        """All cells are searched, as a void may be of a few."""
        native = self.onto(self.own)
        for window in cut(self.own.whole, SEARCHED_SIDE, SEARCHED_SIDE):
            cells = native.raw(window)
            for extreme in (np.fmin.reduce(cells, axis=None), np.fmax.reduce(cells, axis=None)):
                if extreme in self._sentinels or abs(float(extreme)) > HUGE:
                    return float(extreme)
        return None

    def _with_zero_fill(self, values: np.ndarray, remarks: list[Text]) -> "Source":
        """Take 0 for fill where it fills a corner, and hardly any other of the glanced `values` comes near it."""
        zero = (values == 0).all(axis=0)
        rest = values[:, np.isfinite(values).all(axis=0) & (values != 0).any(axis=0)]
        if not zero.any() or len(np.unique(rest[0, :20_000])) < FEWEST_DISTINCT:
            return self
        near = (rest < NEAR_ZERO * np.quantile(rest, 0.999, axis=1)[:, None]).all(axis=0)
        if ZEROS_PER_NEAR * near.sum() > zero.sum() or not self._has_zero_corner():
            return self
        remarks.append(say("{name}: 0 lies far below its other values, so it is taken as nodata.", name=self.name))
        return replace(self, zero_fill=True)

    def _has_zero_corner(self) -> bool:
        native = self.onto(self.own)
        corners = [Window(x, y, 1, 1) for x in (0, self.own.width - 1) for y in (0, self.own.height - 1)]
        return any(not native.read(corner).any() for corner in corners)


def sources_at(given: Any, leave_out: re.Pattern[str] | None = None) -> list[Source]:
    """A raster, or those in a folder or an archive. A folder with none may be a raster itself, as an Esri grid is."""
    path = local(given)
    if not is_package(path):
        return [Source.open(path)]
    found = [each for each in members(path) if each.inner.suffix.lower() in RASTER_FILES]
    found = [each for each in found if not (leave_out and leave_out.search(each.name))]
    if not found and (archives := archives_in(path)):
        return [source for archive in archives for source in sources_at(archive, leave_out)]
    if not (found or path.is_dir()):
        raise DataError(say("{name} holds no raster.", name=path.name))
    return [Source.of(each) for each in found] or [Source.open(path)]


def one_source(given: Any) -> Source:
    first, *others = sources_at(given)
    if others:
        message = "{name} holds several files ({files}). Unpack it, and give the one that is meant."
        raise DataError(say(message, name=Path(given).name, files=listed(each.name for each in (first, *others))))
    return first
