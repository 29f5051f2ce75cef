"""The grid that a map is drawn on, and the true size of its cells."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from rasterio import Affine, warp
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.windows import Window, subdivide

from ..text import DataError, say

EQUAL_AREA = "EPSG:6933"  # cylindrical, on the WGS 84 ellipsoid
STANDARD_PARALLEL = 30  # degrees; where that projection is true to scale
M2_PER_HA = 1e4
# Within this of the ground, a projection's own area is used, as inventories on UTM or Gauss-Krüger sheets do.
AREA_TOLERANCE = 0.0025
LENGTH_TOLERANCE = 0.05
ALIGNMENT_TOLERANCE = 1e-3  # of a cell
EDGE_TOLERANCE = 1e-6  # of a cell, so that rounding in a bound does not add a row or column
AREA_STEP = 128  # True areas change slowly, so they are worked out this many cells apart and interpolated.
Bounds = tuple[float, float, float, float]


class _Cell(NamedTuple):
    """The size of one cell, or of each of several, in metres and square metres."""

    width: Any
    height: Any
    area: Any


def parse_crs(text: Any) -> CRS:
    try:
        return CRS.from_user_input(int(text) if str(text).isdigit() else text)
    except CRSError as error:
        message = "{@crs}: {value!r} is not a known coordinate system. Try a code such as EPSG:32647."
        raise DataError(say(message, value=text)) from error


def reproject(points: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """Coordinates as two rows; NaN where a point has none in the target system."""
    if not source or not target or source == target:
        return points
    sound = np.isfinite(points).all(axis=0)
    if CRS.from_user_input(source).is_geographic:
        sound &= (np.abs(points) <= [[360], [90]]).all(axis=0)
    moved = np.full_like(points, np.nan)
    try:
        moved[:, sound] = warp.transform(source, target, *points[:, sound])
    except Exception:  # rasterio has no public class for a point outside a projection's domain.
        if sound.sum() > 1:
            return np.hstack([reproject(half, source, target) for half in np.array_split(points, 2, axis=1)])
    return np.where(np.isfinite(moved), moved, np.nan)


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    transform: Affine
    width: int
    height: int

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def points(self, column: Any, row: Any) -> np.ndarray:
        a, b, c, d, e, f = tuple(self.transform)[:6]
        return np.array([a * column + b * row + c, d * column + e * row + f])

    def pixels(self, x: Any, y: Any) -> np.ndarray:
        """Column and row, with fractions."""
        return Grid(None, ~self.transform, 0, 0).points(x, y)

    def holds(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        return (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)

    def bounds(self, window: Window | None = None, crs: CRS | None = None) -> Bounds:
        column, row, width, height = (window or self.whole).flatten()
        x, y = self.points(column + width * np.array([0, 1, 0, 1]), row + height * np.array([0, 0, 1, 1]))
        box = (x.min(), y.min(), x.max(), y.max())
        return warp.transform_bounds(self.crs, crs, *box) if crs and self.crs and crs != self.crs else box

    def window_of(self, bounds: Bounds) -> Window:
        """The whole cells that cover `bounds`; they may lie beyond the grid."""
        if not np.isfinite(bounds).all():
            return Window(0, 0, 0, 0)
        column, row = self.pixels(np.array(bounds)[[0, 2, 0, 2]], np.array(bounds)[[1, 1, 3, 3]])
        left = math.floor(column.min() + EDGE_TOLERANCE)
        top = math.floor(row.min() + EDGE_TOLERANCE)
        right = math.ceil(column.max() - EDGE_TOLERANCE)
        bottom = math.ceil(row.max() - EDGE_TOLERANCE)
        return Window(left, top, right - left, bottom - top)

    def part(self, window: Window) -> "Grid":
        x, y = self.points(window.col_off, window.row_off)
        a, b, _, d, e, _ = tuple(self.transform)[:6]
        return Grid(self.crs, Affine(a, b, float(x), d, e, float(y)), window.width, window.height)

    def aligns(self, other: "Grid") -> bool:
        """Whether the two share their cells, so that one reads from the other with no resampling."""
        if self.crs and other.crs and self.crs != other.crs:
            return False
        column, row = np.array([0, other.width, 0]), np.array([0, 0, other.height])
        shift = self.pixels(*other.points(column, row)) - [column, row]
        return bool(np.abs(shift - shift[:, :1].round()).max() < ALIGNMENT_TOLERANCE)

    def _ground(self, column: np.ndarray, row: np.ndarray) -> _Cell:
        """The cells centred on these points, as they lie on the ellipsoid."""
        steps = [(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)]
        west, east, north, south = (
            reproject(self.points(column + dx, row + dy), self.crs, EQUAL_AREA) for dx, dy in steps
        )
        across = east - west
        down = south - north
        # Away from its standard parallel, that projection trades east-west for north-south length.
        _, latitude = reproject(self.points(column, row), self.crs, "EPSG:4326")
        stretch = np.cos(np.radians(latitude)) / np.cos(np.radians(STANDARD_PARALLEL))
        width, height = (np.hypot(x * stretch, y / stretch) for x, y in (across, down))
        return _Cell(width, height, area=np.abs(across[0] * down[1] - across[1] * down[0]))

    @cached_property
    def _nominal(self) -> _Cell:
        """The cell that the projection states, with None for its sides or area where they are far from the ground's."""
        if self.crs and self.crs.is_geographic:
            return _Cell(None, None, None)
        metres = self.crs.linear_units_factor[1] if self.crs and self.crs.is_projected else 1.0
        a, b, _, d, e, _ = (metres * term for term in tuple(self.transform)[:6])
        stated = _Cell(width=math.hypot(a, d), height=math.hypot(b, e), area=abs(a * e - b * d))
        if not (self.crs and self.crs.is_projected):
            return stated
        column, row = np.meshgrid([0, self.width / 2, self.width], [0, self.height / 2, self.height])
        true = self._ground(column.ravel(), row.ravel())
        if max(_worst_error(true.width, stated.width), _worst_error(true.height, stated.height)) >= LENGTH_TOLERANCE:
            stated = stated._replace(width=None, height=None)
        if _worst_error(true.area, stated.area) >= AREA_TOLERANCE:
            stated = stated._replace(area=None)
        return stated

    def cell_sizes(self, window: Window) -> np.ndarray:
        """Each row's cell width and height in metres."""
        if self._nominal.width is not None:
            return np.tile([self._nominal.width, self._nominal.height], (window.height, 1))
        rows = window.row_off + np.arange(window.height) + 0.5
        true = self._ground(np.full(len(rows), self.width / 2), rows)
        return np.column_stack([true.width, true.height])

    def cell_hectares(self, window: Window) -> np.ndarray:
        """An array that broadcasts over the window."""
        if self._nominal.area:
            return np.full((1, 1), self._nominal.area / M2_PER_HA)
        rows = _area_knots(window.height)
        columns = _area_knots(window.width)
        column, row = np.meshgrid(window.col_off + columns + 0.5, window.row_off + rows + 0.5)
        coarse = np.nan_to_num(self._ground(column.ravel(), row.ravel()).area).reshape(column.shape) / M2_PER_HA
        return _interpolation(rows).T @ coarse @ _interpolation(columns)


def _worst_error(true: np.ndarray, stated: float) -> float:
    return np.nan_to_num(np.abs(true / stated - 1)).max()


def _area_knots(cells: int) -> np.ndarray:
    return np.unique(np.append(np.arange(0, cells, AREA_STEP), cells - 1))


def _interpolation(knots: np.ndarray) -> np.ndarray:
    """Knots by cells: the weights of linear interpolation."""
    cells = np.arange(knots[-1] + 1)
    return np.array([np.interp(cells, knots, one) for one in np.eye(len(knots))])


def cut(window: Window, rows: int, columns: int) -> list[Window]:
    return subdivide(window, height=rows, width=columns)


def overlap(first: Window, second: Window) -> Window | None:
    left, top = max(first.col_off, second.col_off), max(first.row_off, second.row_off)
    right = min(first.col_off + first.width, second.col_off + second.width)
    bottom = min(first.row_off + first.height, second.row_off + second.height)
    return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None


def place(inner: Window, outer: Window) -> tuple[slice, slice]:
    """Where `inner` lies in an array that covers `outer`."""
    top, left = inner.row_off - outer.row_off, inner.col_off - outer.col_off
    return slice(top, top + inner.height), slice(left, left + inner.width)


def scattered(window: Window, side: int, count: int) -> list[Window]:
    """Small squares spread evenly over a window, corners included; the window itself if it is small."""
    if window.width * window.height <= 4 * (side * count) ** 2:
        return [window]
    lefts, tops = (
        np.unique(np.linspace(0, max(size - side, 0), count).astype(int)).tolist()
        for size in (window.width, window.height)
    )
    return [
        Window(window.col_off + left, window.row_off + top, min(side, window.width), min(side, window.height))
        for top in tops
        for left in lefts
    ]
