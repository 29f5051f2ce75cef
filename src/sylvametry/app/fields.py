"""Each task's form: one for every job in the registry, and two for a saved model."""

from dataclasses import dataclass

from ..jobs.common.settings import Predict
from ..jobs.registry import JOBS
from ..settings.declaration import Declared, File, Kind, Settings, declared, setting
from ..settings.imagery import Map
from ..text import Text, say

TABLES = ".csv,.tsv,.txt,.gz,.xlsx,.xls,.xlsm,.ods,.dbf,.parquet,.gpkg,.geojson,.shp,.shx,.prj,.cpg,.zip"
FILE_KINDS = (Kind.FILE, Kind.FILES, Kind.SOURCES)


@dataclass(frozen=True, kw_only=True)
class SavedModel(Settings):
    main = ("model",)

    model: File = setting(say("Saved model"), "A model.json.")


@dataclass(frozen=True, kw_only=True)
class Task:
    title: Text
    about: Text
    main: list[Declared]
    more: list[Declared]

    @classmethod
    def of(cls, title: Text, about: Text, *kinds: type[Settings]) -> "Task":
        shown = [each for kind in kinds for each in declared(kind) if each.label]
        first = [name for kind in kinds for name in kind.main]
        main = [each for each in shown if each.name in first]
        return cls(title=title, about=about, main=main, more=[each for each in shown if each.name not in first])

    @property
    def fields(self) -> list[Declared]:
        return [*self.main, *self.more]


TASKS = {name: Task.of(job.title, job.table, job.settings) for name, job in JOBS.items()} | {
    "predict": Task.of(
        say("Apply a model"), say("A model.json from an earlier run, and a new table."), SavedModel, Predict
    ),
    "map": Task.of(
        say("Map a model"),
        say("A volume, yield or site model from an earlier run, and other imagery."),
        SavedModel,
        Map,
    ),
}
