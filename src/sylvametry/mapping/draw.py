"""Run the block function over a window on all cores, and write its two GeoTIFFs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..rasters.write import NODATA, Thinned, geotiff
from ..text import say
from ..work import stream
from .mapper import Mapper
from .probes import Probes
from .region import Region
from .tally import Tally

MAP = "map"
APPLICABILITY = "applicability"
APPLICABILITY_BANDS = ["applicable"]
# The most cells along the longer side of the thinned copy that the report's picture is cut from.
PREVIEW_OF_AREA = 800
PREVIEW_OF_GRID = 4000


@dataclass(frozen=True, kw_only=True)
class Drawn:
    tally: Tally
    # Every step-th cell, as bands by rows by columns, with nodata as in the files.
    thinned_outputs: np.ndarray
    thinned_applicability: np.ndarray
    probes: Probes


@dataclass(frozen=True, kw_only=True)
class Preview:
    """The mapped area at the size of a picture, masked where it has no value."""

    outputs: dict[str, np.ma.MaskedArray]
    applicable: np.ma.MaskedArray
    edges: tuple[float, ...]  # left, right, bottom and top, in the grid's coordinates

    @classmethod
    def of(cls, mapper: Mapper, drawn: Drawn) -> "Preview":
        extent = mapper.region.extent
        step = preview_step(mapper.region)
        rows = slice(extent.row_off // step, -(-(extent.row_off + extent.height) // step))
        columns = slice(extent.col_off // step, -(-(extent.col_off + extent.width) // step))
        applicable = np.ma.masked_equal(drawn.thinned_applicability[0, rows, columns], NODATA["uint8"])
        height, width = applicable.shape
        x, y = mapper.region.predictors.grid.points(
            step * np.array([columns.start, columns.start + width]), step * np.array([rows.start + height, rows.start])
        )
        outputs = {
            name: np.ma.masked_array(cells[rows, columns], applicable.mask)
            for name, cells in zip(mapper.output_names, drawn.thinned_outputs, strict=True)
        }
        return cls(outputs=outputs, applicable=applicable, edges=(*x, *y))


def preview_step(region: Region) -> int:
    """A power of two, so that the tiles of a large map each hold whole steps."""
    grid = region.predictors.grid
    for_area = max(region.extent.width, region.extent.height) / PREVIEW_OF_AREA
    for_grid = max(grid.width, grid.height) / PREVIEW_OF_GRID
    return 2 ** int(np.ceil(np.log2(max(for_area, for_grid, 1))))


def draw(mapper: Mapper, window: Window, map_file: Path, applicability_file: Path, label: str = "") -> Drawn:
    grid = mapper.region.predictors.grid.part(window)
    step = preview_step(mapper.region)
    outputs = Thinned(grid, len(mapper.output_names), "float32", step)
    applicability = Thinned(grid, 1, "uint8", step)
    tally = mapper.zero()
    probes = []
    with (
        geotiff(map_file, grid, "float32", mapper.band_names) as write_map,
        geotiff(applicability_file, grid, "uint8", APPLICABILITY_BANDS) as write_applicability,
    ):
        for piece in stream(mapper, mapper.region.blocks(window), label):
            tally += piece.tally
            if pixels := piece.pixels:
                within = _relative(piece.window, window)
                write_map(pixels.values, within)
                write_applicability(pixels.applicable[None], within)
                outputs.add(pixels.values[mapper.value_bands], within)
                applicability.add(pixels.applicable[None], within)
                probes += pixels.probes
    return Drawn(
        tally=tally,
        thinned_outputs=outputs.cells,
        thinned_applicability=applicability.cells,
        probes=mapper.no_probes().joined(probes),
    )


def draw_whole(mapper: Mapper, folder: Path) -> Drawn:
    whole = mapper.region.predictors.grid.whole
    return draw(mapper, whole, folder / f"{MAP}.tif", folder / f"{APPLICABILITY}.tif", say("Mapping"))


def _relative(part: Window, whole: Window) -> Window:
    return Window(part.col_off - whole.col_off, part.row_off - whole.row_off, part.width, part.height)
