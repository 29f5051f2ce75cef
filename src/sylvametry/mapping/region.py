"""The rasters of a run, and the part of them that is wanted."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..rasters.areas import Areas, Polygons, open_mask
from ..rasters.footprints import footprints
from ..rasters.grid import cut
from ..rasters.predictors import Predictors
from ..rasters.write import TILE
from ..rasters.zones import open_zones
from ..settings.declaration import refuse_unless
from ..settings.imagery import Imagery
from ..tables.layers import is_vector
from ..text import Setting, say

# Limits on a block, which bound the memory of each thread.
WIDEST = 8192
MOST_CELLS = 24_000_000  # of all its layers together
USUAL_LAYERS = 8  # allowed for besides the plain rasters': a scene's six bands, its cloud layer and a DEM
SAMPLE_PIXELS = 5000


@dataclass(frozen=True, kw_only=True)
class Region:
    predictors: Predictors
    mask: Areas | None
    zones: Areas | None

    @classmethod
    def open(cls, settings: Imagery, classes: list[str], tasseled_cap: bool) -> "Region":
        of_scenes = ["bands", "scale", "offset", "qa", "qa_kind", "qa_clear", "tasseled_cap"]
        refuse_unless(settings.scene, settings, of_scenes, Setting("scene"))
        refuse_unless(settings.dem, settings, ["dem_unit"], Setting("dem"))
        refuse_unless(settings.mask, settings, ["mask_where"], Setting("mask"))
        refuse_unless(is_vector(settings.mask), settings, ["mask_layer"], say("polygons in {@mask}"))
        refuse_unless(is_vector(settings.zones), settings, ["zone_field", "zone_layer"], say("polygons in {@zones}"))
        predictors = Predictors.open(settings, classes, tasseled_cap)
        grid = predictors.grid
        mask = None
        if settings.mask:
            mask = open_mask(settings.mask, settings.mask_layer, settings.mask_where, grid)
        zones = None
        if settings.zones:
            zones = open_zones(settings.zones, settings.zone_layer, settings.zone_field, grid, predictors.remarks)
        return cls(predictors=predictors, mask=mask, zones=zones)

    @property
    def zone_names(self) -> list[str]:
        return self.zones.names if self.zones else []

    @property
    def area(self) -> Areas | None:
        """What is mapped and totalled: the mask, or else the zones. With neither, it is all of the imagery."""
        return self.mask or self.zones

    @property
    def is_swaths(self) -> bool:
        """Whether the area is whatever Landsat scenes cover, which is known only once they have been read."""
        return not self.area and any(scene.is_swath for scene in self.predictors.scenes)

    def swaths(self, outlines: np.ndarray) -> Polygons:
        shapes = footprints(outlines, self.predictors.grid)
        return Polygons.of(self.files[0], self.predictors.grid, ["all"], shapes, np.zeros(len(shapes), int))

    @property
    def extent(self) -> Window:
        return self.area.extent if self.area and self.area.extent else self.predictors.grid.whole

    @property
    def files(self) -> list[Path]:
        return [*self.predictors.files, *(areas.path for areas in (self.mask, self.zones) if areas)]

    def sample(self) -> np.ndarray:
        """Valid pixels by layers, from all over the extent."""
        return self.predictors.sample(self.extent, SAMPLE_PIXELS)

    def blocks(self, within: Window) -> list[Window]:
        """Strips that are one of the files' tiles high, and a whole number of them wide."""
        side = max(TILE, self.predictors.block_rows)
        layers = USUAL_LAYERS + sum(len(source.bands) for source in self.predictors.rasters)
        tiles_across = max(MOST_CELLS // layers // side**2, 1)
        return cut(within, side, min(WIDEST, tiles_across * side))
