"""Map a saved model of any job over rasters. GDAL loads only when a map is made."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..report import page
from ..report.blocks import Section, Summary
from ..report.workbook import with_tables, write_workbook
from ..settings.imagery import Map
from ..settings.methods import method_name
from ..tables.outputs import staged_folder
from ..tables.write import write_table
from ..text import Text, listed, say, sentences
from .common.model import Model
from .loading import opened
from .registry import JOBS

if TYPE_CHECKING:
    from ..mapping.totals import Mapped


@dataclass(frozen=True, kw_only=True, eq=False)
class MapResult:
    model: Model
    mapped: "Mapped"
    remarks: list[Text]  # what was understood about the rasters
    fixed: Mapping[str, Any]  # the inputs that the user gave one value

    @property
    def totals(self) -> pd.DataFrame:
        return self.mapped.totals

    def summary(self) -> Summary:
        from ..report import map_wording

        summary = map_wording.summary(self.mapped)
        if not self.fixed:
            return summary
        first, *others = summary.answer
        values = listed((f"{name} = {value}" for name, value in self.fixed.items()), len(self.fixed))
        scenario = say("That is with {values} everywhere, whatever the ground has.", values=values)
        return replace(summary, answer=[sentences(first, scenario), *others])

    def write_for_people(self, folder: Path, language: str) -> None:
        """The report and the workbook."""
        from ..report import maps

        summary = self.summary()
        source = say(
            "{job} model · method {method} · held-out RMSE {rmse}",
            job=JOBS[self.model.job].title,
            method=method_name(self.model.method),
            rmse=listed(f"{each.mapped_rmse:.4g}" for each in self.mapped.outputs),
        )
        heading = page.Heading(title=say("Map"), source=source, answer=summary.answer, warnings=summary.warnings)
        others = [Section(say("Data"), self.remarks), Section(say("Method"), [maps.APPLICABILITY_METHOD])]
        sections = maps.around(self.mapped, others)
        write_workbook(folder / "results.xlsx", heading, with_tables(sections), language)
        (folder / "report.html").write_text(page.document(heading, sections, language), encoding="utf-8")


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
        result = MapResult(
            model=model, mapped=total_up(mapper, drawn), remarks=mapper.region.predictors.remarks, fixed=mapper.fixed
        )
        write_table(result.totals, stage / "totals.csv")
        result.mapped.write_zones(stage)
        result.write_for_people(stage, settings.language)
    return result
