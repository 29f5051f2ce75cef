"""Put field plots on the grid, and take the predictors under them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..settings.imagery import PlotPlaces
from ..text import DataError, Text, say
from .areas import Layer
from .grid import Grid, parse_crs, reproject
from .predictors import Predictors

POINTS_ACROSS = 15  # A footprint is sampled at this many points each way.
LEAST_COVER = 0.75  # the share of a footprint that must be clear
FAR = 2**40  # cells: beyond any grid or polygon
GPS_ERROR = 15  # m between two fixes of one point under a canopy
MOST_FIXES = 12  # The twelfth nearest position is another plot's,
FAR_CLOSER = 10  # and ten times as far as a second fix.


@dataclass(frozen=True)
class Coordinates:
    names: tuple[str, str]  # of their columns
    x: np.ndarray
    y: np.ndarray
    are_degrees: bool  # by their headers


@dataclass
class Located:
    centres: np.ndarray  # column and row, with fractions; NaN for a plot with no position
    points: np.ndarray  # the same for the points that stand for the footprints
    owner: np.ndarray  # the plot of each point
    remarks: list[Text]

    @classmethod
    def find(cls, places: Path | Coordinates, settings: PlotPlaces, grid: Grid) -> "Located":
        """From a vector file, or from coordinates."""
        shapes = None
        remarks: list[Text] = []
        if isinstance(places, Path):
            import shapely

            stated = settings.crs and parse_crs(settings.crs)
            shapes = Layer.open(places, settings.sheet, "sheet", polygons=False).shapes(grid.crs, stated)
            centres = grid.pixels(*shapely.bounds(shapely.centroid(shapes))[:, :2].T)
        else:
            centres, remarks = _from_columns(places, settings, grid)
        if not grid.holds(*centres).any():
            raise DataError(say("No plot lies on the rasters. Check the coordinates and {@crs}."))
        square = _unit_square()
        parts = []
        for i, centre in enumerate(centres.T):
            points = centre[:, None]
            if shapes is not None and shapes[i] is not None and shapes[i].area > 0:
                points = _within_polygon(shapes[i], square, grid)
            elif settings.radius and grid.holds(*points).all():
                points = _within_circle(centre, settings.radius, square, grid)
            parts.append(points if points.size else centre[:, None])
        owner = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        return cls(centres=centres, points=np.hstack(parts), owner=owner, remarks=remarks)

    def spots(self, grid: Grid) -> np.ndarray:
        """A code for each place, or -1. Two fixes of one plot differ by metres, and far less than plots lie apart."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components
        from scipy.spatial import KDTree

        rows = np.flatnonzero(np.isfinite(self.centres).all(axis=0))
        cell = grid.cell_sizes(Window(0, grid.height // 2, 1, 1))
        metres, place = np.unique(self.centres.T[rows] * np.abs(cell), axis=0, return_inverse=True)
        tree = KDTree(metres)
        spacing = np.median(tree.query(metres, [min(MOST_FIXES, len(metres))])[0])
        pairs = tree.query_pairs(min(GPS_ERROR, spacing / FAR_CLOSER), output_type="ndarray")
        near = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(metres), len(metres)))
        codes = np.full(self.centres.shape[1], -1)
        codes[rows] = connected_components(near, directed=False)[1][place]
        return codes

    def values(self, predictors: Predictors, circles: list[int], classes: list[int]) -> np.ndarray:
        """Plots by predictors, NaN where too little of a plot is clear."""
        pixels = predictors.at(*whole_pixels(self.points))
        count = self.centres.shape[1]
        size = np.bincount(self.owner, minlength=count)
        if len(self.owner) == count:
            return pixels
        values = np.full((count, pixels.shape[1]), np.nan)
        for plot, part in enumerate(np.split(pixels, np.cumsum(size)[:-1])):
            part = part[np.isfinite(part).all(axis=1)]
            if len(part) >= LEAST_COVER * size[plot]:
                values[plot] = part.mean(axis=0)
                for i in circles:
                    values[plot, i] = _circular_mean(part[:, i])
                for i in classes:
                    kinds, counts = np.unique(part[:, i], return_counts=True)
                    values[plot, i] = kinds[counts.argmax()]
        return values


def _unit_square() -> np.ndarray:
    """Evenly spaced points, as a row of x and a row of y."""
    steps = (np.arange(POINTS_ACROSS) + 0.5) / POINTS_ACROSS
    return np.array(np.meshgrid(steps, steps)).reshape(2, -1)


def _within_polygon(polygon: Any, square: np.ndarray, grid: Grid) -> np.ndarray:
    import shapely

    left, bottom, right, top = polygon.bounds
    x, y = square * [[right - left], [top - bottom]] + [[left], [bottom]]
    return grid.pixels(x, y)[:, shapely.contains_xy(polygon, x, y)]


def _within_circle(centre: np.ndarray, radius: float, square: np.ndarray, grid: Grid) -> np.ndarray:
    """`centre` is a column and row, and `radius` is in metres."""
    offsets = 2 * square - 1
    disc = offsets[:, np.hypot(*offsets) <= 1]
    return centre[:, None] + radius * disc / grid.cell_sizes(Window(0, int(centre[1]), 1, 1)).T


def _circular_mean(degrees: np.ndarray) -> float:
    """Of aspects, among which -1 is flat ground."""
    resultant = np.exp(1j * np.radians(degrees[degrees >= 0])).sum()
    return np.degrees(np.angle(resultant)) % 360 if resultant else -1


def whole_pixels(points: np.ndarray) -> np.ndarray:
    return np.floor(np.nan_to_num(points, nan=-FAR).clip(-FAR, FAR)).astype(np.int64)


def _from_columns(places: Coordinates, settings: PlotPlaces, grid: Grid) -> tuple[np.ndarray, list[Text]]:
    x, y = places.x, places.y
    degrees = places.are_degrees and not (grid.crs and grid.crs.is_geographic)
    if settings.crs:
        crs = parse_crs(settings.crs)
    elif degrees:
        crs = parse_crs("EPSG:4326")
    else:
        crs = grid.crs
    centres, swapped = (grid.pixels(*reproject(np.array(pair), crs, grid.crs)) for pair in ((x, y), (y, x)))
    if grid.holds(*swapped).sum() > grid.holds(*centres).sum():
        message = "The plots fall on the rasters only with their axes swapped. Pass {@x:{y}} {@y:{x}} if they are."
        raise DataError(say(message, x=places.names[0], y=places.names[1]))
    if settings.crs:
        return centres, []
    if not degrees and 2 * grid.holds(*centres).sum() < np.isfinite(x + y).sum():
        message = (
            "In the rasters' own coordinate system, most plots are not on them. Give the plots' system with {@crs}."
        )
        raise DataError(say(message))
    message = "No {@crs} was given, so the plots are taken to be in {crs}."
    return centres, [say(message, crs=crs.to_string()[:60] if crs else "metres")]
