"""The block function: one window of rasters to its part of the map and of the sums."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
from ._kernels import add_by_zone
from .binding import Binding
from .packing import is_network
from .pixels import PixelModel
from .predictor import Predictor
from .probes import Probes
from .region import Region
from .student import Student, sample_ground, teach
from .tally import Tally

NO_ZONE = -1
PROBES = 2000  # in the extent, which tell to a few percent how far a student departs from its teacher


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
    probe_count: int = 0  # in the whole extent, of which the mapped ones are kept
    students: Mapping[str, Student] = field(default_factory=dict)  # by the target that each stands in for

    @classmethod
    def open(cls, predictor: Predictor, settings: Map) -> "Mapper":
        mapper = cls.checked(predictor, settings)
        return mapper if settings.exact else mapper.quickened()

    @classmethod
    def checked(cls, predictor: Predictor, settings: Map) -> "Mapper":
        """Open the rasters and check them against the predictor, before anything is written."""
        classes = [each.name for each in predictor.inputs if each.kind == "class"]
        tasseled_cap = any(each.name in TASSELED_CAP for each in predictor.inputs)
        region = Region.open(settings, classes, tasseled_cap)
        mapper = cls(predictor=predictor, region=region, intervals=settings.intervals, fixed=split_pairs(settings.set))
        mapper.model.check_scaling(region.sample())
        return mapper

    def quickened(self) -> "Mapper":
        """With a student for each blend that the kernel cannot work out, where the area is large."""
        predictor = self.predictor
        slow = [output for output in predictor.outputs if predictor.is_blend and not is_network(output.form)]
        if not slow:
            return self
        binding = Binding(predictor, self.region.predictors, self.fixed)
        students = teach(slow, predictor.inputs, sample_ground(self.region, binding), binding.varies)
        return replace(self, students=students, probe_count=max(self.probe_count, PROBES if students else 0))

    @cached_property
    def model(self) -> PixelModel:
        return PixelModel(self.predictor, self.region.predictors, self.fixed, self.students)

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

    def no_probes(self) -> Probes:
        return Probes.none(len(self.predictor.inputs), len(self.predictor.outputs))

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
        is_probed = self._choose_probes(block.window, wanted)
        for rows, chunk in block.chunks(wanted, len(self.model.binding.fillers)):
            bands = values[:, rows]
            is_wanted = wanted[rows].ravel()
            outputs = [band.ravel() for band in bands[self.value_bands]]
            self.model(chunk, is_wanted, outputs, applicable[rows].ravel())
            if self.probe_count and len(picks := np.flatnonzero(is_probed[rows])):
                probed = Probes(
                    inputs=chunk[:, picks][self.model.binding.rows].T,
                    outputs=np.column_stack([output[picks] for output in outputs]),
                    zones=np.full(len(picks), NO_ZONE) if zones is None else zones[rows].ravel()[picks],
                )
                probes.append(probed)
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

    def _choose_probes(self, window: Window, wanted: np.ndarray) -> np.ndarray:
        """A mask. The seed is the window's place, so the threads' order cannot matter."""
        extent = self.region.extent
        share = min(self.probe_count / (extent.width * extent.height), 1)
        rng = np.random.default_rng([window.row_off, window.col_off])
        picks = rng.choice(wanted.size, rng.binomial(wanted.size, share), replace=False)
        is_probed = np.zeros(wanted.shape, bool)
        is_probed.flat[picks] = wanted.flat[picks]
        return is_probed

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
            sums = np.zeros(count)
            add_by_zone(values, np.broadcast_to(hectares, zones.shape), zones, sums)
            return sums
        if hectares.size > 1:
            return np.array([(values * hectares).sum()], float)
        total = np.count_nonzero(values) if values.dtype == bool else values.sum(axis=1).sum(dtype=float)
        return np.array([total * hectares[0, 0]], float)
