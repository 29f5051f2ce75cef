"""Map a saved model of any job over rasters. GDAL loads only when a map is made."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..report import page
from ..report.blocks import Section, Summary
from ..settings.imagery import Map
from ..tables.outputs import staged_folder
from ..tables.write import write_table
from ..text import Text, listed, say
from .common.model import Model
from .loading import opened

if TYPE_CHECKING:
    from ..mapping.totals import Mapped


@dataclass(frozen=True, kw_only=True, eq=False)
class MapResult:
    mapped: "Mapped"
    remarks: list[Text]  # what was understood about the rasters

    @property
    def totals(self) -> pd.DataFrame:
        return self.mapped.totals

    def summary(self) -> Summary:
        from ..report import map_wording

        return map_wording.summary(self.mapped)


def map_model(model_or_path: Model | str | os.PathLike[str], out: Path, settings: Map) -> MapResult:
    """Write the map, its totals and its report. An earlier map's files are replaced together, or not at all."""
    from ..mapping.draw import draw_whole
    from ..mapping.mapper import Mapper
    from ..mapping.tiles import draw_tiles, remove_other_tiles, tile_folder
    from ..mapping.totals import total_up

    model, model_files = opened(model_or_path)
    mapper = Mapper.open(model.predictor(), settings)
    is_tiled = settings.tiles or settings.scheduler
    tiles = tile_folder(out, mapper, settings, model.dumps()) if is_tiled else None
    inputs = [*model_files, *mapper.region.files]
    with staged_folder(out, inputs, job="map", afterwards=lambda: remove_other_tiles(out, tiles)) as stage:
        drawn = draw_tiles(mapper, settings, tiles, stage) if tiles else draw_whole(mapper, stage)
        result = MapResult(mapped=total_up(mapper, drawn), remarks=mapper.region.predictors.remarks)
        write_table(result.totals, stage / "totals.csv")
        result.mapped.write_zones(stage)
        report = _report(result, model, settings.language)
        (stage / "report.html").write_text(report, encoding="utf-8")
    return result


def _report(result: MapResult, model: Model, language: str) -> str:
    from ..report import maps

    summary = result.summary()
    message = "{job} model · method {method} · held-out RMSE {rmse}"
    rmse = listed(f"{each.mapped_rmse:.4g}" for each in result.mapped.outputs)
    source = say(message, job=model.job, method=model.method, rmse=rmse)
    heading = page.Heading(title=say("Map"), source=source, answer=summary.answer, warnings=summary.warnings)
    sections = maps.around(
        result.mapped, [Section(say("Data"), result.remarks), Section(say("Method"), [maps.APPLICABILITY_METHOD])]
    )
    return page.document(heading, sections, language)
