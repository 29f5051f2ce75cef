"""All of a run's rasters as one set of named predictors on one grid."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio import windows
from rasterio.windows import Window

from ..settings.imagery import Imagery
from ..tables.words import key
from ..text import DataError, Incomplete, Text, listed, say
from ..work import parallel_map
from . import derived
from .bands import BANDS
from .elevation import open_dem
from .grid import Grid, overlap, scattered
from .scene import Scaling, Scene
from .scenes import open_scenes
from .source import Source, one_source

CHUNK = 32_768  # pixels whose predictors fit in cache together
LARGEST_GRID = 10**11  # cells
POINT_TILE = 256  # Scattered pixels are read together where they share a square of this side.


class _NamedRaster(NamedTuple):
    source: Source
    names: list[str]  # of its bands


@dataclass
class Block:
    """One window's raw values. Its predictors are worked out a few rows at a time."""

    owner: "Predictors"
    window: Window
    valid: np.ndarray
    imaged: dict[int, np.ndarray] = field(default_factory=dict)  # by each scene that reaches the window
    strays: int = 0  # cells with a nodata code that their file does not declare
    bands: list[np.ndarray] = field(default_factory=list)
    scaling: Scaling | None = None
    elevation: np.ndarray | None = None  # with a border of one cell
    layers: list[np.ndarray] = field(default_factory=list)

    def chunks(self, wanted: np.ndarray, spare: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """Slices of rows that hold `wanted` pixels, each with its predictors by pixels and `spare` more rows."""
        owner = self.owner
        height, width = wanted.shape
        step = max(CHUNK // width, 1)
        count = len(owner.names) + spare
        memory = np.empty(count * step * width, np.float32)
        sizes = owner.grid.cell_sizes(self.window) * owner.handedness if self.elevation is not None else None
        for top in range(0, height, step):
            rows = slice(top, min(top + step, height))
            if not wanted[rows].any():
                continue
            out = memory[: count * (rows.stop - top) * width].reshape(count, -1)
            at = self._fill_spectral(rows, out)
            if self.elevation is not None and sizes is not None:
                derived.terrain(self.elevation[top : rows.stop + 2], sizes[rows], out[at], out[at + 1])
                out[at + 2].reshape(-1, width)[:] = self.elevation[top + 1 : rows.stop + 1, 1:-1]
                at += len(derived.TERRAIN)
            for i, layer in enumerate(self.layers):
                out[at + i] = layer[rows].ravel()
            yield rows, out

    def _fill_spectral(self, rows: slice, out: np.ndarray) -> int:
        """Write the scenes' predictors to the first rows of `out`, and return how many they are."""
        if self.scaling is None:
            return 0
        for i, band in enumerate(self.bands):
            np.multiply(band[rows].ravel(), np.float32(self.scaling.gain[i]), out=out[i])
            out[i] += np.float32(self.scaling.offset[i])
        derived.spectral(out, np.float32(1 if self.owner.kind == "unscaled" else derived.DARKEST))
        count = len(derived.SPECTRAL)
        if not self.owner.tasseled_cap:
            return count
        loadings = derived.CAP_TOP if self.owner.kind == "top" else derived.CAP_SURFACE
        np.matmul(loadings, out[: len(BANDS)], out=out[count : count + len(loadings)])
        return count + len(loadings)

    def pixels(self, wanted: np.ndarray) -> np.ndarray:
        """The wanted pixels by predictors, row after row, with the layers' codes exact."""
        parts = [out[:, wanted[rows].ravel()] for rows, out in self.chunks(wanted)]
        values = np.hstack([np.zeros((len(self.owner.names), 0)), *parts])
        for row, layer in enumerate(self.layers, len(values) - len(self.layers)):
            values[row] = layer[wanted]
        return values.T


@dataclass
class Predictors:
    grid: Grid
    names: list[str]
    scenes: list[Scene]
    dem: list[Source]  # Each cell comes from the first that has it.
    rasters: list[Source]
    tasseled_cap: bool
    files: list[Path]
    remarks: list[Text]

    @classmethod
    def open(cls, settings: Imagery, classes: list[str], tasseled_cap: bool) -> "Predictors":
        """The grid is the first scene's, widened to hold the others; with no scene, the first raster's."""
        remarks: list[Text] = []
        scenes = open_scenes(settings, remarks)
        dem = open_dem(settings, remarks)
        named = [_named_raster(given) for given in settings.paths("raster")]
        class_keys = {key(name) for name in classes}
        is_class = [any(key(name) in class_keys for name in raster.names) for raster in named]
        rasters = [
            raster.source.as_codes() if coded else raster.source.checked(remarks)
            for raster, coded in zip(named, is_class, strict=True)
        ]

        leading = [scene.sources[0] for scene in scenes] or rasters[:1] or dem
        if not leading:
            raise Incomplete(say("There is nothing to map from. Give {@scene}, {@dem} or {@raster}."))
        grid = _common_grid(leading, remarks, must_be_upright=bool(dem))
        dem = [source.onto(grid) for source in dem]
        rasters = [source.onto(grid, coded) for source, coded in zip(rasters, is_class, strict=True)]
        for parts in [dem, *([source] for source in rasters)]:
            if parts and not any(source.extent and overlap(source.extent, grid.whole) for source in parts):
                raise DataError(say("{name} does not overlap {other}.", name=parts[0].name, other=leading[0].name))
        return cls(
            grid=grid,
            names=_predictor_names(named, has_scenes=bool(scenes), has_dem=bool(dem), tasseled_cap=tasseled_cap),
            scenes=[scene.onto(grid) for scene in scenes],
            dem=dem,
            rasters=rasters,
            tasseled_cap=tasseled_cap,
            files=[file for scene in scenes for file in scene.files]
            + [file for each in dem + rasters for file in each.files],
            remarks=remarks,
        )

    @property
    def kind(self) -> str:
        return self.scenes[0].kind if self.scenes else ""

    @property
    def derived_count(self) -> int:
        """How many of the names come from scenes and the DEM. The plain rasters' layers follow them."""
        return len(self.names) - sum(len(source.bands) for source in self.rasters)

    @property
    def block_rows(self) -> int:
        """The rows to read at once, so that no tile of the main files is decoded twice."""
        sources = [scene.sources[0] for scene in self.scenes] or self.rasters or self.dem
        return max([POINT_TILE, *(source.block_rows for source in sources if source.block_rows in (512, 1024))])

    @property
    def handedness(self) -> np.ndarray:
        """Turns steps along columns and rows into steps east and south."""
        return np.sign([self.grid.transform.a, -self.grid.transform.e])

    def read(self, window: Window) -> Block:
        shape = (window.height, window.width)
        strays: list[int] = []
        block = Block(self, window, np.full(shape, not self.scenes))
        scenes = {
            number: scene
            for number, scene in enumerate(self.scenes)
            if scene.sources[0].extent and overlap(scene.sources[0].extent, window)
        }
        if len(scenes) == 1:
            ((number, scene),) = scenes.items()
            block.bands, block.imaged[number], block.valid = scene.read(window, strays)
            block.scaling = Scaling(scene.gain, scene.offset)
        elif scenes:  # Each pixel comes from the first scene in which it is clear.
            block.bands = list(np.zeros((len(BANDS), *shape), np.float32))
            block.scaling = Scaling(gain=np.ones(len(BANDS)), offset=np.zeros(len(BANDS)))
            for number, scene in scenes.items():
                bands, block.imaged[number], clear = scene.read(window, strays)
                for mosaic, band, gain, offset in zip(block.bands, bands, scene.gain, scene.offset, strict=True):
                    np.copyto(mosaic, band * np.float32(gain) + np.float32(offset), "unsafe", clear & ~block.valid)
                block.valid = block.valid | clear
        if block.valid.any():
            if self.dem:
                bordered = Window(window.col_off - 1, window.row_off - 1, window.width + 2, window.height + 2)
                block.elevation = reduce(_either, (_in_units(source, bordered, strays)[0] for source in self.dem))
                block.valid = block.valid & np.isfinite(block.elevation[1:-1, 1:-1])
            block.layers = [layer for source in self.rasters for layer in _in_units(source, window, strays)]
            for layer in block.layers:
                block.valid = block.valid & np.isfinite(layer)
        block.strays = sum(strays)
        return block

    def at(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Pixels by predictors, NaN where there are none."""
        values = np.full((len(row), len(self.names)), np.nan)

        def fill(group: tuple[Window, np.ndarray]) -> None:
            window, mine = group
            block = self.read(window)
            cells = (row[mine] - window.row_off) * window.width + column[mine] - window.col_off
            valid = block.valid.ravel()[cells]
            distinct, place = np.unique(cells[valid], return_inverse=True)
            wanted = np.zeros_like(block.valid)
            wanted.flat[distinct] = True
            values[mine[valid]] = block.pixels(wanted)[place]

        parallel_map(fill, windows_around(self.grid, column, row, self.block_rows))
        return values

    def sample(self, window: Window, most: int) -> np.ndarray:
        """Valid pixels by predictors, from all over a window."""

        def pixels(part: Window) -> np.ndarray:
            block = self.read(part)
            return block.pixels(block.valid)

        found = np.vstack(parallel_map(pixels, scattered(window, side=64, count=4)))
        return np.random.default_rng(0).permutation(found)[:most]


def _common_grid(sources: list[Source], remarks: list[Text], must_be_upright: bool) -> Grid:
    """The first one's grid, widened to hold the others."""
    leading = sources[0]
    grid = leading.own
    others = [grid.window_of(source.own.bounds(crs=grid.crs)) for source in sources[1:]]
    grid = grid.part(windows.union(grid.whole, *others))
    is_rotated = bool(grid.transform.b or grid.transform.d)
    if grid.width * grid.height > LARGEST_GRID or (must_be_upright and is_rotated):
        message = "{name} gives a grid that cannot be mapped: it is rotated, or the scenes lie too far apart."
        raise DataError(say(message, name=leading.name))
    if not grid.crs:
        message = "{name} has no coordinate system, so its coordinates are taken as metres."
        remarks.append(say(message, name=leading.name))
    return grid


def _predictor_names(rasters: list[_NamedRaster], has_scenes: bool, has_dem: bool, tasseled_cap: bool) -> list[str]:
    """In the order in which a block holds them."""
    names: list[str] = []
    if has_scenes:
        names += derived.SPECTRAL
    if has_scenes and tasseled_cap:
        names += derived.TASSELED_CAP
    if has_dem:
        names += derived.TERRAIN
    names += [name for raster in rasters for name in raster.names]
    keys = [key(name) for name in names]
    if twice := [name for name in names if keys.count(key(name)) > 1]:
        message = "Two layers are called {name!r}. Give one another name in {@raster:NAME=FILE}."
        raise DataError(say(message, name=twice[0]))
    return names


def windows_around(
    grid: Grid, column: np.ndarray, row: np.ndarray, side: int = POINT_TILE
) -> list[tuple[Window, np.ndarray]]:
    """Small windows that together hold those of the pixels that are on the grid, each with its pixels' places."""
    on = np.flatnonzero(grid.holds(column, row))
    tile = row[on] // side * (grid.width // side + 1) + column[on] // side
    order = np.argsort(tile, kind="stable")
    groups = np.split(on[order], np.flatnonzero(np.diff(tile[order])) + 1) if len(on) else []
    return [(_bounding_window(column[group], row[group]), group) for group in groups]


def _bounding_window(column: np.ndarray, row: np.ndarray) -> Window:
    return Window(int(column.min()), int(row.min()), int(np.ptp(column)) + 1, int(np.ptp(row)) + 1)


def _either(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(first), second, first)


def _in_units(source: Source, window: Window, strays: list[int]) -> np.ndarray:
    values = source.read(window, strays)
    for layer, band in zip(values, source.bands, strict=True):
        if (source.scales[band - 1], source.offsets[band - 1]) != (1, 0):
            layer[:] = layer * source.scales[band - 1] + source.offsets[band - 1]
    return values


def layer_names(settings: Imagery) -> list[str]:
    """The predictors that the plain rasters give."""
    return [name for given in settings.paths("raster") for name in _named_raster(given).names]


def predictor_names(settings: Imagery, tasseled_cap: bool = False) -> list[str]:
    """All that the rasters give, without opening any scene."""
    named = [_named_raster(given) for given in settings.paths("raster")]
    return _predictor_names(named, bool(settings.scene), bool(settings.dem), tasseled_cap)


def _named_raster(given: str) -> _NamedRaster:
    """`FILE` or `NAME=FILE`. A band goes by its description, or else by the file's name and its number."""
    name, _, file = ("", "", given) if Path(given).exists() or "=" not in given else given.partition("=")
    source = one_source(file)
    own = [source.names[band - 1] or "" for band in source.bands]
    are_distinct = all(own) and len(set(own)) == len(own)
    are_mere_numbers = any(re.fullmatch(r"(band|layer)\d+", key(text)) for text in own)
    if not name and are_distinct and not are_mere_numbers:
        return _NamedRaster(source, own)
    name = name or Path(file).stem
    return _NamedRaster(source, [name] if len(own) == 1 else [f"{name}_{band}" for band in source.bands])


def lacking(names: list[str], found: list[str]) -> DataError:
    message = (
        "The model needs the layers {names}; the rasters give {found}. Name a layer with {@raster:NAME=FILE}, or "
        "fix its value with {@set}."
    )
    return Incomplete(say(message, names=listed(names, 20), found=listed(found, 30)))
