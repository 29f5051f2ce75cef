"""What a form's files are taken for, before anything is fitted."""

from contextlib import suppress
from dataclasses import dataclass, field

from ..fieldbook.book import Fieldbook, open_fieldbook
from ..jobs.common.model import Model
from ..jobs.loading import load
from ..jobs.registry import JOBS
from ..jobs.running import open_for
from ..mapping.mapper import Mapper
from ..rasters.predictors import predictor_names
from ..settings.imagery import Imagery
from ..settings.tables import Reading
from ..text import DataError, Setting, say
from .form import Form


@dataclass(kw_only=True)
class Understanding:
    form: Form
    book: Fieldbook | None = None
    model: Model | None = None  # the saved one, for a task that takes it
    layers: list[str] = field(default_factory=list)  # that the rasters give
    error: DataError | None = None

    @property
    def columns(self) -> list[str]:
        """The table's own."""
        return list(self.book.table.columns) if self.book else []


def saved_model(form: Form) -> Model:
    path = form.needed("model")
    try:
        return load(path)
    except DataError as error:
        raise DataError(say("{setting}: {reason}", setting=Setting("model"), reason=error.text)) from None


def understand(form: Form) -> Understanding:
    """Read the files as the task would. A doubt leaves what was understood up to it."""
    found = Understanding(form=form)
    try:
        _read(form, found)
    except DataError as error:
        found.error = error
    if found.book is None:  # The columns can still be shown and chosen from.
        with suppress(DataError):
            plain = {name: form.values.get(name) for name in ("sheet", "encoding", "decimal")}
            found.book = open_fieldbook(form.needed("table"), Reading(**plain))  # type: ignore[arg-type]
    return found


def _read(form: Form, found: Understanding) -> None:
    if "model" in form.files:
        found.model = saved_model(form)
    if "raster" in form.fields:
        found.layers = predictor_names(form.settings(Imagery), "tasseled_cap" in form.values)
    settings = form.settings()
    if job := JOBS.get(form.task):
        found.book = open_for(job, form.needed("table"), settings)
        job.steps.understand(found.book, settings)
        return
    model = found.model or saved_model(form)
    if form.task == "map":
        Mapper.checked(model.predictor(), settings)
    else:
        found.book = model.open(form.needed("table"), settings)
        model.apply(found.book, settings)
