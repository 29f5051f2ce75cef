"""The block function: one window of rasters to its part of the map and of the sums."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from rasterio.windows import Window

from ..jobs.common.table_model import TableModel
from ..jobs.site.model import SiteModel
from ..rasters.footprints import outline
from ..rasters.grid import overlap
from ..rasters.predictors import Block
from ..rasters.write import NODATA, round_off
from .pixels import PixelModel
from .region import Region

AREA, UNMAPPED, OUTSIDE, UNSEEN, TOTAL = SUMS = range(5)
DEM_UNITS = {"elevation": "m", "slope": "deg", "aspect": "deg"}


@dataclass
class Tally:
    """What adds up over windows."""

    sums: np.ndarray = field(default_factory=lambda: np.zeros((len(SUMS), 1)))  # for no zone, then for each zone
    strays: int = 0
    outlines: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))  # of the scenes, where they are the area

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.sums + other.sums, self.strays + other.strays, np.vstack([self.outlines, other.outlines]))


@dataclass
class Piece:
    window: Window
    tally: Tally = field(default_factory=Tally)
    values: np.ndarray | None = None  # bands by rows by columns; None where nothing was mapped
    trusted: np.ndarray | None = None
    probes: list[np.ndarray] = field(default_factory=list)  # random pixels: each row is a zone, then the inputs


@dataclass
class Mapper:
    model: TableModel
    region: Region
    intervals: bool
    constants: str | None
    probe_share: float = 0.0  # of the mapped pixels

    def __getstate__(self) -> dict:
        return {name: value for name, value in vars(self).items() if name != "pixels"}

    @cached_property
    def pixels(self) -> PixelModel:
        predictors = self.region.predictors
        pixels = PixelModel(self.model, predictors.names, predictors.derived_count)
        return pixels.bind(self.constants, DEM_UNITS if predictors.dem else {})

    @property
    def descriptions(self) -> list[str]:
        name = (
            f"site_index_at_{self.model.common_age:g}"
            if isinstance(self.model, SiteModel)
            else self.model.outcomes[0].target
        )
        name += "_per_ha" * (self.model.plot_hectares is not None)
        return [name, f"{name}_lower", f"{name}_upper"][: 1 + 2 * self.intervals]

    def __call__(self, window: Window) -> Piece:
        region, piece = self.region, Piece(window)
        if not overlap(window, region.extent):
            return piece
        area_codes = region.area.read(window) if region.area else None
        inside = None if area_codes is None else area_codes >= 0
        if inside is not None and not inside.any():
            return piece
        zones = None if not region.zones else region.zones.read(window) if region.mask else area_codes
        block = region.predictors.read(window)
        unseen, unknown = self.pixels.read_classes(block)
        wanted = block.valid if inside is None else block.valid & inside
        if unknown is not None:
            wanted = wanted & ~unknown
        values, trusted = self._predict(block, wanted, zones, piece.probes)

        left_out = ~wanted
        np.copyto(values[0], 0, where=left_out)
        parts = {AREA: wanted, OUTSIDE: wanted & (trusted == 0), TOTAL: values[0]}
        if unseen is not None:
            parts[UNSEEN] = wanted & unseen
        if inside is not None:
            parts[UNMAPPED] = inside & left_out
        elif region.is_swaths:
            outlines = [outline(imaged, window, scene) for scene, imaged in block.imaged.items()]
            piece.tally.outlines = np.vstack([piece.tally.outlines, *outlines])
        elif region.predictors.scenes:
            parts[UNMAPPED] = np.logical_or.reduce(list(block.imaged.values())) & left_out
        else:
            parts[UNMAPPED] = left_out
        piece.tally.sums = self._sums(parts, window, zones)
        piece.tally.strays = block.strays
        if wanted.any():
            np.copyto(values, np.float32(NODATA["float32"]), where=left_out)
            np.copyto(trusted, np.uint8(NODATA["uint8"]), where=left_out)
            piece.values, piece.trusted = values, trusted[None]
        return piece

    def _predict(
        self, block: Block, wanted: np.ndarray, zones: np.ndarray | None, probes: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The map's bands as they are written, and its applicability. Random pixels are added to `probes`."""
        values = np.zeros((len(self.descriptions), *wanted.shape), np.float32)
        trusted = np.zeros(wanted.shape, np.uint8)
        for rows, X in block.chunks(wanted, len(self.pixels.fillers)):
            self.pixels(X, wanted[rows].ravel(), values[0, rows].ravel(), trusted[rows].ravel())
            if self.probe_share:
                rng = np.random.default_rng([block.window.row_off + rows.start, block.window.col_off])
                picks = rng.choice(X.shape[1], rng.binomial(X.shape[1], self.probe_share), replace=False)
                picks = picks[wanted[rows].ravel()[picks]]
                zone = np.full(len(picks), -1) if zones is None else zones[rows].ravel()[picks]
                probes.append(np.column_stack([zone, X[:, picks][self.pixels.rows].T]))
            if self.intervals:
                values[1:, rows] = self.model.outcomes[0].bounds(values[0, rows])
            if self.model.plot_hectares:
                values[:, rows] /= np.float32(self.model.plot_hectares)
            round_off(values[:, rows])
        return values, trusted

    def _sums(self, parts: dict[int, np.ndarray], window: Window, zones: np.ndarray | None) -> np.ndarray:
        hectares = self.region.predictors.grid.cell_hectares(window)
        sums = np.zeros((len(SUMS), 1 + (len(self.region.zones.names) if self.region.zones else 0)))
        for row, part in parts.items():
            if zones is not None:
                sums[row] = np.bincount(zones.ravel() + 1, (part * hectares).ravel(), sums.shape[1])
            elif hectares.size > 1:
                sums[row] = (part * hectares).sum()
            else:
                plain = np.count_nonzero(part) if part.dtype == bool else part.sum(axis=1).sum(dtype=float)
                sums[row] = plain * hectares[0, 0]
        return sums
