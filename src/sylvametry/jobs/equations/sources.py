"""From the user's setting to equations: a fitted model, a built-in name, or a table of formulas."""

import os
from pathlib import Path
from typing import Any

from ...fieldbook.book import Fieldbook
from ...settings.declaration import refuse_unless
from ...tables.words import key, split_names
from ...text import DataError, Setting, listed, say
from ..common.model import Model
from ..common.model_file import OtherJob, model_file, read_model
from ..common.settings import BUILT_IN, VOLUME_EXPANSION, Equating
from .equation import Equation
from .formulas import built_in, read_formulas
from .model import StemModel

STEM_JOB = "stem"


def read_equations(book: Fieldbook, species: str | None, settings: Equating) -> list[Equation]:
    sources = _listed(settings)
    equations = [each for source in sources for each in _read(source, book, species, settings)]
    expands = VOLUME_EXPANSION in map(_built_in_name, sources)
    refuse_unless(expands, settings, ["biomass_expansion"], Setting("equations", VOLUME_EXPANSION))
    takes_density = any("rho" in each.symbols for each in equations)
    refuse_unless(takes_density, settings, ["wood_density", "wood_densities"], say("an equation that takes one"))
    return equations


def files_read(settings: Equating) -> list[Path]:
    sources = [*_listed(settings), settings.wood_densities]
    return [model_file(each) for each in sources if isinstance(each, str | os.PathLike) and not _built_in_name(each)]


def _listed(settings: Equating) -> list[Any]:
    """Commas part them, unless they are in a file's name."""
    given = settings.all_equations
    return [
        part
        for each in (given if isinstance(given, list) else [] if given is None else [given])
        for part in (split_names(each) if isinstance(each, str) and not os.path.exists(each) else [each])
    ]


def _built_in_name(source: Any) -> str | None:
    is_text = isinstance(source, str | os.PathLike)
    return next((name for name in BUILT_IN if is_text and key(name) == key(str(source))), None)


def _read(source: Any, book: Fieldbook, species: str | None, settings: Equating) -> list[Any]:
    if name := _built_in_name(source):
        return [built_in(name, settings.biomass_expansion)]
    source = getattr(source, "__dict__", {}).get("model", source)  # A result stands for its model.
    if isinstance(source, Model):
        return _of_model(source, Setting("equations"), book, species)
    if isinstance(source, str | os.PathLike):
        file = model_file(source)
        if not (file.exists() or file.suffix):
            message = "{@equations}: {name!r} is no file, and none of the built-in equations: {known}."
            raise DataError(say(message, name=str(source), known=listed(BUILT_IN)))
        if file.suffix.lower() == ".json":
            return _of_model(read_model(file, _need_stem_job), file.name, book, species)
    return read_formulas(source, book, species, settings.decimal)


def _of_model(model: Model, origin: Any, book: Fieldbook, species: str | None) -> list[Any]:
    _need_stem_job(model.job)
    assert isinstance(model, StemModel)
    return model.equations(origin, book, species)


def _need_stem_job(job: str) -> None:
    if job != STEM_JOB:
        raise OtherJob(say("{@equations} takes a model from the stem job, not one of {job}.", job=job))
