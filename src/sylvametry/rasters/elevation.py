"""An elevation model, from one file or from tiles, in metres."""

import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from rasterio import windows

from ..settings.imagery import Imagery
from ..tables.units import convert
from ..tables.words import key
from ..text import DataError, Text, listed, one_of, say
from . import virtual
from .grid import overlap, scattered
from .source import USUAL_NODATA, Source, sources_at

HEIGHT_UNITS = {"m": "m|met(er|re)s?", "ft": ".*(ft|foot|feet).*"}  # as files spell them, "US survey foot" among them
# What ASTER, ALOS and Copernicus deliver beside each tile: counts of scenes, masks, and errors.
NOT_ELEVATIONS = re.compile(r"_(num|msk|stk|edm|flm|hem|wbm|ql|dem_ql|ql_\w+)\.\w+$", re.IGNORECASE)
LEAST_OVERLAP = 8  # cells. Neighbouring tiles may share a few along their edges.
MOST_DISAGREEMENT = 30  # m, between two elevation models of one ground


def open_dem(settings: Imagery, remarks: list[Text]) -> list[Source]:
    """A source for each set of tiles that share their cells. Those are joined, so that no seam shows in the slopes."""
    found = [each for given in settings.paths("dem") for each in sources_at(given, leave_out=NOT_ELEVATIONS)]
    tiles = [replace(each, bands=each.bands[:1]).checked(remarks) for each in found]
    _refuse_other_layers(tiles)
    sets: list[list[Source]] = []
    for tile in tiles:
        if alike := next((each for each in sets if _can_join(each[0], tile)), None):
            alike.append(tile)
        else:
            sets.append([tile])
    return [_in_metres(_joined(each), settings.dem_unit, remarks) for each in sets]


def _refuse_other_layers(tiles: list[Source]) -> None:
    """A hillshade or a slope in the same folder covers the same ground with other values."""
    placed = [tile.onto(tiles[0].own) for tile in tiles]
    for first, second in combinations(placed, 2):
        shared = first.extent and second.extent and overlap(first.extent, second.extent)
        if not shared or min(shared.width, shared.height) < LEAST_OVERLAP:
            continue
        parts = scattered(shared, side=32, count=3)
        gaps = np.concatenate([np.abs(first.read(part) - second.read(part)).ravel() for part in parts])
        if np.isfinite(gaps).any() and np.nanmedian(gaps) > MOST_DISAGREEMENT:
            message = "{first} and {second} cover the same ground with other values. Give {@dem} only the elevations."
            raise DataError(say(message, first=first.name, second=second.name))


def _can_join(first: Source, second: Source) -> bool:
    is_alike = (first.unit, first.scales, first.offsets) == (second.unit, second.scales, second.offsets)
    return is_alike and first.own.aligns(second.own)


def _joined(tiles: list[Source]) -> Source:
    """A GDAL virtual raster, held as text. Where tiles overlap, the first wins."""
    first = tiles[0]
    if len(tiles) == 1:
        return first
    grid = first.own.part(windows.union(*(tile.onto(first.own).extent for tile in tiles)))
    root = virtual.dataset(grid)
    band = virtual.add_band(root, "float32", USUAL_NODATA)
    for tile in reversed(tiles):
        part = virtual.add_file(band, tile.path, tile.bands[0], tile.onto(grid).extent)
        if tile.masked:
            ElementTree.SubElement(part, "UseMaskBand").text = "true"
        else:
            ElementTree.SubElement(part, "NODATA").text = repr(USUAL_NODATA if tile.fill is None else tile.fill)
    return replace(
        first,
        path=ElementTree.tostring(root, encoding="unicode"),
        name=listed((tile.name for tile in tiles), 3),
        files=tuple(file for tile in tiles for file in tile.files),
        own=grid,
        dtype="float32",
        nodata=USUAL_NODATA,
        masked=False,
        zero_fill=False,
        bands=(1,),
    )


def _in_metres(dem: Source, given: str | None, remarks: list[Text]) -> Source:
    """Elevations are in the unit given, or else the file's. With neither, they are metres if the map's are."""
    stated = [unit for unit, spelling in HEIGHT_UNITS.items() if re.fullmatch(spelling, key(dem.unit or ""))]
    unit = one_of(given, HEIGHT_UNITS, "dem_unit") if given else next(iter(stated), None)
    crs = dem.own.crs
    if unit is None and crs and crs.is_projected and crs.linear_units_factor[1] != 1:
        message = (
            "{name} has its coordinates in feet, and does not say what its elevations are in. Pass {@dem_unit:ft} "
            "or {@dem_unit:m}."
        )
        raise DataError(say(message, name=dem.name))
    if unit is None:
        remarks.append(say("The elevations of {name} are taken as metres. For feet, see {@dem_unit}.", name=dem.name))
    if unit != "ft":
        return dem
    remarks.append(say("The elevations of {name} are in feet, and are turned into metres.", name=dem.name))
    foot = convert(1.0, "ft", "m")
    return replace(dem, scales=tuple(foot * np.array(dem.scales)), offsets=tuple(foot * np.array(dem.offsets)))
