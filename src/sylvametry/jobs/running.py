"""Run a job, or apply or export a saved model: the one door for Python, the command line and the page."""

import os
from pathlib import Path
from typing import Any

from ..export.program import Program
from ..fieldbook.book import Fieldbook, open_fieldbook
from ..settings.methods import method_name
from ..settings.tables import Reading
from ..tables.outputs import check_folder, refuse_inputs, staged_file
from ..tables.table import Source
from ..tables.write import check_length, write_table
from ..text import Text, one_of, say
from ..work import single_threaded, warning_unwatched
from .common.job import Job
from .common.model import Model
from .common.rows import Rows
from .common.settings import Predict
from .loading import opened
from .registry import JOBS


def run(job: Job, table: Source, settings: Reading) -> Any:
    """The job's own kind of `Result`."""
    return single_threaded(job.steps.fit)(open_for(job, table, settings), settings)


def open_for(job: Job, table: Source, settings: Reading) -> Fieldbook:
    return open_fieldbook(table, settings, job.steps.wanted(settings))


def check_out(job: Job, table: Path, folder: Path) -> None:
    """Refuse, before the fit, a folder to which its results could not be saved."""
    check_folder(folder, [table], job=job.name)
    refuse_inputs([folder / name for name in job.always_writes], [table])


def predict_file(model: Path, table: Path, out: Path, settings: Predict, language: str = "en") -> Rows:
    """Apply a saved model to a table file, and write the rows to another."""
    fitted, inputs = opened(model)
    with staged_file(out, [*inputs, table], job="predict") as scratch:
        book = fitted.open(table, settings)
        check_length(len(book), out)
        rows = fitted.apply(book, settings)
        write_table(rows.for_sheet() if out.suffix.lower() == ".xlsx" else rows.for_file(), scratch, language)
    return rows


def traced(model: Model, plot: str | None = None, language: str = "en") -> tuple[Program, Model]:
    """A model as formulas, and the model that those match, which may be a compact stand-in."""
    program = Program(language=one_of(language, ("en", "zh"), "language"))
    message = "{job}: a sylvametry model (method {method})."
    program.about.append(say(message, job=JOBS[model.job].title, method=method_name(model.method)))
    exported = model.trace(program, plot)
    message = "Every number must be given. There is no interval, and no warning outside the training ranges."
    program.about.append(say(message))
    return program, exported


def export_file(
    model: Model | str | os.PathLike[str], format: str, out: Path, plot: str | None = None, language: str = "en"
) -> list[Text]:
    """Returns what the file says of itself."""
    from ..export.formats import WRITERS

    write = WRITERS[one_of(format, WRITERS, "format")]
    fitted, inputs = opened(model)
    program, exported = traced(fitted, plot, language)
    with warning_unwatched(), staged_file(out, inputs, job="export") as scratch:
        write(program, scratch)
        if exported is fitted:
            return program.about
        beside = out.with_suffix(".model.json")
        with staged_file(beside, inputs, job="export") as other:
            other.write_text(exported.dumps(), encoding="utf-8")
        return [*program.about, say("The exported model itself is saved as {path}.", path=str(beside))]
