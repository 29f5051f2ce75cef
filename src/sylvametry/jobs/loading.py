"""Open a saved model of any job."""

import json
import os
from pathlib import Path
from typing import Any

from ..saved import decode
from ..tables import limits
from ..text import DataError, say
from .common.model import FORMAT, VERSION, Model, canonical, digest
from .registry import JOBS

# What parts that are missing, or of the wrong type or size, may raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, NotImplementedError)
LONGEST_REASON = 120


def model_file(path: str | os.PathLike[str]) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or the one in a results folder. No code is run from it."""
    file = model_file(path)
    if not file.is_file():
        raise DataError(say("There is no file at {path}.", path=str(file)))
    limits.within(file.stat().st_size, limits.MODEL_BYTES, say("bytes in the model"))
    try:
        document = json.loads(file.read_bytes())
        if document["format"] != FORMAT:
            raise ValueError("another format")
        version = document["format_version"]
        if version <= VERSION:
            return _model(document)
    except DAMAGE as error:
        message = "{name} is damaged, or is not a sylvametry model ({reason}). Fit the model again."
        raise DataError(say(message, name=file.name, reason=str(error)[:LONGEST_REASON])) from error
    message = "{name} has format version {found}, from a newer sylvametry; this one reads up to {known}. Upgrade it."
    raise DataError(say(message, name=file.name, found=version, known=VERSION))


def _model(document: dict[str, Any]) -> Model:
    body = document["model"]
    if digest(canonical(body)) != document["sha256"]:
        raise ValueError("its checksum does not match")
    JOBS[body["job"]].load_model_parts()
    model = decode(body, Model)
    model.rehearse()
    return model


def opened(model: Model | str | os.PathLike[str]) -> tuple[Model, list[Path]]:
    """The model, and the file it came from, which no output may replace."""
    if isinstance(model, Model):
        return model, []
    if not isinstance(model, str | os.PathLike):
        message = "Give a model, such as a result's `model`, or its file's path, not {kind}."
        raise DataError(say(message, kind=type(model).__name__))
    return load(model), [model_file(model)]
