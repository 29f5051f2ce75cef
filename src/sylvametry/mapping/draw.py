"""Run the block function over a window on all cores, and write its two GeoTIFFs."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..rasters.write import Thinned, geotiff
from ..text import say
from ..work import stream
from .mapper import Mapper, Tally

PREVIEW = 800  # cells along the longer side of the report's picture
FILES = ("map", "applicability")


@dataclass
class Drawn:
    tally: Tally
    preview: np.ndarray  # value and applicability, for every step-th cell of the region; nodata as in the files
    probes: list[np.ndarray] = field(default_factory=list)


def preview_step(mapper: Mapper) -> int:
    """A power of two, so that the tiles of a large map each hold whole steps."""
    extent, grid = mapper.region.extent, mapper.region.predictors.grid
    return 1 << int(
        np.ceil(
            np.log2(
                max(
                    max(extent.width, extent.height) / PREVIEW,
                    max(grid.width, grid.height) / (5 * PREVIEW),
                    1,
                )
            )
        )
    )


def draw(mapper: Mapper, window: Window, paths: list[Path], label: str = "") -> Drawn:
    grid, step = mapper.region.predictors.grid.part(window), preview_step(mapper)
    value, trust = Thinned(grid, 1, "float32", step), Thinned(grid, 1, "uint8", step)
    tally = Tally()
    probes = []
    with (
        geotiff(paths[0], grid, "float32", mapper.descriptions) as write_map,
        geotiff(paths[1], grid, "uint8", ["applicable"]) as write_trust,
    ):
        for piece in stream(mapper, mapper.region.blocks(window), label):
            tally += piece.tally
            probes += piece.probes
            if piece.values is not None and piece.trusted is not None:
                within = Window(
                    piece.window.col_off - window.col_off,
                    piece.window.row_off - window.row_off,
                    piece.window.width,
                    piece.window.height,
                )
                write_map(piece.values, within)
                write_trust(piece.trusted, within)
                value.add(piece.values[:1], within)
                trust.add(piece.trusted, within)
    return Drawn(tally, np.vstack([value.cells, trust.cells]), probes)


def draw_whole(mapper: Mapper, folder: Path) -> Drawn:
    return draw(
        mapper,
        mapper.region.predictors.grid.whole,
        [folder / f"{name}.tif" for name in FILES],
        say("Mapping"),
    )
