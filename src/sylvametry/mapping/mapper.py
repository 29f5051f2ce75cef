"""The block function: one window of rasters to its part of the map and of the sums."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..rasters.derived import TASSELED_CAP
from ..rasters.footprints import outline
from ..rasters.grid import overlap
from ..rasters.predictors import Block
from ..rasters.write import NODATA, round_off
from ..settings.imagery import Map
from ..tables.words import split_pairs
from .pixels import PixelModel
from .predictor import Predictor
from .region import Region
from .tally import Tally

NO_ZONE = -1


@dataclass(frozen=True, kw_only=True)
class Probes:
    """Random mapped pixels, at which other models can be compared with the one mapped."""

    inputs: np.ndarray  # pixels by the predictor's inputs
    zones: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Pixels:
    values: np.ndarray  # bands by rows by columns
    applicable: np.ndarray  # rows by columns
    probes: list[Probes]


@dataclass(frozen=True, kw_only=True)
class Piece:
    window: Window
    tally: Tally
    pixels: Pixels | None = None  # None where nothing was mapped


@dataclass(frozen=True, kw_only=True)
class Mapper:
    predictor: Predictor
    region: Region
    intervals: bool = False
    fixed: Mapping[str, Any] = field(default_factory=dict)  # the user's values for inputs that have no layer
    probe_share: float = 0.0  # of the mapped pixels

    @classmethod
    def open(cls, predictor: Predictor, settings: Map) -> "Mapper":
        """Open the rasters and check them against the predictor, before anything is written."""
        classes = [each.name for each in predictor.inputs if each.kind == "class"]
        tasseled_cap = any(each.name in TASSELED_CAP for each in predictor.inputs)
        region = Region.open(settings, classes, tasseled_cap)
        mapper = cls(predictor=predictor, region=region, intervals=settings.intervals, fixed=split_pairs(settings.set))
        mapper.model.check_scaling(region.sample())
        return mapper

    @cached_property
    def model(self) -> PixelModel:
        return PixelModel(self.predictor, self.region.predictors, self.fixed)

    def __getstate__(self) -> dict[str, Any]:
        """The bound model holds closures, so a cluster's worker binds its own."""
        return {name: value for name, value in vars(self).items() if name != "model"}

    @property
    def output_names(self) -> list[str]:
        suffix = "" if self.predictor.plot_hectares is None else "_per_ha"
        return [output.target + suffix for output in self.predictor.outputs]

    @property
    def band_names(self) -> list[str]:
        suffixes = ["", "_lower", "_upper"] if self.intervals else [""]
        return [name + suffix for name in self.output_names for suffix in suffixes]

    @property
    def value_bands(self) -> slice:
        """The bands that hold the outputs themselves, and not their intervals."""
        return slice(None, None, 3 if self.intervals else 1)

    def zero(self) -> Tally:
        return Tally.zero(len(self.predictor.outputs), len(self.region.zone_names))

    def __call__(self, window: Window) -> Piece:
        region = self.region
        if not overlap(window, region.extent):
            return Piece(window=window, tally=self.zero())
        area_codes = region.area.read(window) if region.area else None
        inside = None if area_codes is None else area_codes >= 0
        if inside is not None and not inside.any():
            return Piece(window=window, tally=self.zero())
        zones = None
        if region.zones:
            zones = region.zones.read(window) if region.mask else area_codes

        block = region.predictors.read(window)
        unseen = self.model.binding.recode_classes(block)
        wanted = block.valid if inside is None else block.valid & inside
        if unseen and unseen.every is not None:
            wanted = wanted & ~unseen.every
        pixels = self._predict(block, wanted, zones)

        left_out = ~wanted
        outputs = pixels.values[self.value_bands]
        np.copyto(outputs, 0, where=left_out)
        by_zone = partial(self._sum_by_zone, region.predictors.grid.cell_hectares(window), zones)
        tally = Tally(
            mapped_ha=by_zone(wanted),
            unmapped_ha=by_zone(self._unmapped(block, inside, left_out)),
            inapplicable_ha=by_zone(wanted & (pixels.applicable == 0)),
            unseen_ha=by_zone(wanted & unseen.some if unseen else None),
            amounts=np.array([by_zone(values) for values in outputs]),
            stray_cells=block.strays,
            outlines=self._outlines(block),
        )
        if not wanted.any():
            return Piece(window=window, tally=tally)
        np.copyto(pixels.values, np.float32(NODATA["float32"]), where=left_out)
        np.copyto(pixels.applicable, np.uint8(NODATA["uint8"]), where=left_out)
        return Piece(window=window, tally=tally, pixels=pixels)

    def _predict(self, block: Block, wanted: np.ndarray, zones: np.ndarray | None) -> Pixels:
        """The wanted pixels as they are written. What the others hold means nothing."""
        values = np.zeros((len(self.band_names), *wanted.shape), np.float32)
        applicable = np.zeros(wanted.shape, np.uint8)
        probes = []
        for rows, chunk in block.chunks(wanted, len(self.model.binding.fillers)):
            bands = values[:, rows]
            is_wanted = wanted[rows].ravel()
            self.model(chunk, is_wanted, [band.ravel() for band in bands[self.value_bands]], applicable[rows].ravel())
            if self.probe_share:
                seed = [block.window.row_off + rows.start, block.window.col_off]
                probes.append(self._probe(chunk, is_wanted, None if zones is None else zones[rows].ravel(), seed))
            if self.intervals:
                self._add_intervals(bands)
            if self.predictor.plot_hectares:
                bands /= np.float32(self.predictor.plot_hectares)
            round_off(bands)
        return Pixels(values=values, applicable=applicable, probes=probes)

    def _add_intervals(self, bands: np.ndarray) -> None:
        for output, value, lower, upper in zip(
            self.predictor.outputs, bands[0::3], bands[1::3], bands[2::3], strict=True
        ):
            lower[:], upper[:] = output.bounds(value)

    def _probe(self, chunk: np.ndarray, wanted: np.ndarray, zones: np.ndarray | None, seed: list[int]) -> Probes:
        """The seed is the chunk's place, so the threads' order cannot matter."""
        rng = np.random.default_rng(seed)
        picks = rng.choice(len(wanted), rng.binomial(len(wanted), self.probe_share), replace=False)
        picks = picks[wanted[picks]]
        inputs = chunk[:, picks][self.model.binding.rows].T
        return Probes(inputs=inputs, zones=np.full(len(picks), NO_ZONE) if zones is None else zones[picks])

    def _unmapped(self, block: Block, inside: np.ndarray | None, left_out: np.ndarray) -> np.ndarray | None:
        """The area's pixels that have no value; None where the area is known only once all is read."""
        if inside is not None:
            return inside & left_out
        if self.region.is_swaths:
            return None
        if self.region.predictors.scenes:
            return np.logical_or.reduce(list(block.imaged.values())) & left_out
        return left_out

    def _outlines(self, block: Block) -> np.ndarray:
        imaged = block.imaged if self.region.is_swaths else {}
        outlines = [outline(pixels, block.window, scene) for scene, pixels in imaged.items()]
        return np.vstack([self.zero().outlines, *outlines])

    def _sum_by_zone(self, hectares: np.ndarray, zones: np.ndarray | None, values: np.ndarray | None) -> np.ndarray:
        """The sums of a window's values, or its mask, times the cells' hectares."""
        count = 1 + len(self.region.zone_names)
        if values is None:
            return np.zeros(count)
        if zones is not None:
            return np.bincount(zones.ravel() - NO_ZONE, (values * hectares).ravel(), count)
        if hectares.size > 1:
            return np.array([(values * hectares).sum()], float)
        total = np.count_nonzero(values) if values.dtype == bool else values.sum(axis=1).sum(dtype=float)
        return np.array([total * hectares[0, 0]], float)
