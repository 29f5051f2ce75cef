"""Each task's fields: a task for every job in the registry, and two for a saved model."""

from dataclasses import dataclass

from ..jobs.common.settings import Predict
from ..jobs.registry import JOBS
from ..settings.declaration import Declared, File, Kind, Settings, declared, setting
from ..settings.imagery import Map
from ..text import Text, say

FILE_KINDS = (Kind.FILE, Kind.FILES, Kind.SOURCES)


@dataclass(frozen=True, kw_only=True)
class GivenTable(Settings):
    main = ("table",)

    table: File = setting(say("Table (CSV, Excel, dBase…)"), "The job's own table.", of=None)


@dataclass(frozen=True, kw_only=True)
class GivenModel(Settings):
    main = ("model",)

    model: File = setting(say("Saved model, or the zip of its results"), "A model.json.", of=None)


@dataclass(frozen=True, kw_only=True)
class Task:
    title: Text
    about: Text
    settings: type[Settings]
    fields: dict[str, Declared]
    main: list[str]  # those that are shown first

    @classmethod
    def of(cls, title: Text, about: Text, *kinds: type[Settings]) -> "Task":
        """The last of the `kinds` is the job's own settings."""
        fields = {each.name: each for kind in kinds for each in declared(kind) if each.label}
        main = [name for kind in kinds for name in kind.main]
        return cls(title=title, about=about, settings=kinds[-1], fields=fields, main=main)


TASKS = {name: Task.of(job.title, job.table, GivenTable, job.settings) for name, job in JOBS.items()} | {
    "predict": Task.of(
        say("Apply a model"), say("A model.json from an earlier run, and a new table."), GivenModel, GivenTable, Predict
    ),
    "map": Task.of(
        say("Map a model"),
        say("A volume, yield or site model from an earlier run, and other imagery."),
        GivenModel,
        Map,
    ),
}
