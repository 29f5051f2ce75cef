"""What every job's model shares: predicting for a table, and the model file."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from ...export.program import Program
from ...fieldbook.book import Fieldbook, open_fieldbook
from ...mapping.predictor import Predictor
from ...modelling.inputs import Input
from ...saved import Saved, encode
from ...settings.declaration import changed, names_of
from ...settings.keywords import takes
from ...settings.tables import Grouping
from ...tables import limits
from ...tables.outputs import staged_file
from ...tables.table import Source
from ...text import DataError, Setting, listed, say
from .rows import Rows
from .settings import Predict

FORMAT = "sylvametry model"
VERSION = 2


@dataclass(kw_only=True, repr=False, eq=False)
class Model(Saved):
    """A fitted model. It predicts for new tables, and saves as one JSON file."""

    job: str
    method: str
    seed: int
    settings: ClassVar[tuple[str, ...]] = ()  # those of `Predict` that it takes, beyond how any table is read

    def __repr__(self) -> str:
        return f"<sylvametry {self.job} model ({self.method}), which reads {listed(self.columns())}>"

    @takes(Predict)
    def predict(self, table: Source, settings: Predict) -> pd.DataFrame:
        """Every row and column of a DataFrame or file, with predictions, 90% intervals and notes."""
        return self.apply(self.open(table, settings), settings).frame()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `sylvametry.load` opens."""
        with staged_file(Path(path)) as scratch:
            scratch.write_text(self.dumps(), encoding="utf-8")

    def dumps(self) -> str:
        body = canonical(encode(self))
        limits.within(len(body), limits.MODEL_BYTES, say("bytes in the model"))
        return f'{{"format":"{FORMAT}","format_version":{VERSION},"sha256":"{digest(body)}","model":{body}}}\n'

    def open(self, table: Source, settings: Predict) -> Fieldbook:
        """A new table, once the settings are known to apply to this model."""
        for name in changed(settings):
            if name not in [*self.settings, *names_of(Grouping)]:
                message = "{setting} does not apply to a model of {job}."
                raise DataError(say(message, setting=Setting(name), job=self.job))
        return open_fieldbook(table, settings, [*self.columns(), settings.dbh, settings.height, settings.age])

    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        raise NotImplementedError

    def apply(self, book: Fieldbook, settings: Predict) -> Rows:
        raise NotImplementedError

    def rehearse(self) -> None:
        """Predict for a made-up row, so that parts that do not fit together fail on loading and not in use."""
        raise NotImplementedError

    def unit_of(self, target: str) -> str | None:
        """Of what it predicts under that name, where it knows."""
        raise NotImplementedError

    def named_inputs(self) -> list[Input]:
        """Those for which the setting `inputs` names a new table's columns."""
        raise NotImplementedError

    def trial_inputs(self) -> list[Input]:
        """What to ask for to predict one tree or plot, each with its usual value or none."""
        raise NotImplementedError

    def trace(self, program: Program, plot: str | None) -> "Model":
        """Write the model into `program`. Returns the model that it matches, which may be a compact stand-in."""
        raise NotImplementedError

    def predictor(self) -> Predictor:
        """The model as a map applies it."""
        message = "Only a volume, yield or site model can be mapped, not this {job} model ({method})."
        raise DataError(say(message, job=self.job, method=self.method))


def canonical(body: Any) -> str:
    return json.dumps(body, separators=(",", ":"), sort_keys=True, allow_nan=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
