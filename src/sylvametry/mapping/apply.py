"""Map a saved model over other rasters."""

from pathlib import Path

from ..jobs.common.model import Model
from ..jobs.common.result import at_least
from ..jobs.common.table_model import TableModel
from ..jobs.site.model import SiteModel
from ..rasters.derived import TASSELED_CAP
from ..settings.imagery import Map
from ..text import DataError, say
from .draw import draw_whole
from .mapper import Mapper
from .region import Region
from .totals import Mapped, total_up


def prepare_map(model: Model, settings: Map) -> Mapper:
    """Open the rasters and check them against the model, before anything is written."""
    if not isinstance(model, TableModel) or model.domain is None:
        raise DataError(
            say(
                "Only a volume, yield or site model can be mapped, not this {job} model ({method}).",
                job=model.job,
                method=model.method,
            )
        )
    if isinstance(model, SiteModel) and not model.reach[0] <= model.common_age <= model.reach[1]:
        raise DataError(say("No site index can be given at age {age:g}.", age=model.common_age))
    at_least(settings.tile_size, 1, "tile_size")
    classes = [each.name for each in model.inputs if each.kind == "class"]
    region = Region.open(settings, classes, any(name in TASSELED_CAP for name in model.columns()))
    mapper = Mapper(model, region, settings.intervals, settings.set)
    mapper.pixels.check_scaling(region.predictors, region.predictors.sample(region.extent, 5000))
    return mapper


def run_map(mapper: Mapper, settings: Map, out: Path, stage: Path) -> tuple[Mapped, Path | None]:
    """Write the rasters, or the indexes of their tiles, to `stage`. Returns the tiles' folder if there is one."""
    if settings.scheduler or settings.tiles:
        from .tiles import draw_tiles

        drawn, folder = draw_tiles(mapper, settings, out, stage)
        return total_up(mapper, drawn, None), folder
    return total_up(mapper, draw_whole(mapper, stage), None), None
