"""Read a model file. No code is run from it."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...saved import decode
from ...tables import limits
from ...tables.packages import is_zip, members
from ...text import DataError, say
from .model import FORMAT, VERSION, Model, canonical, digest

# What parts that are missing, or of the wrong type or size, may raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, NotImplementedError)
LONGEST_REASON = 120


def model_file(path: str | os.PathLike[str]) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def read_model(path: str | os.PathLike[str], prepare: Callable[[str], None]) -> Model:
    """`prepare` gets the name of the model's job, and defines the classes that such a model holds or refuses it."""
    file = model_file(path)
    if not file.is_file():
        raise DataError(say("There is no file at {path}.", path=str(file)))
    limits.within(file.stat().st_size, limits.MODEL_BYTES, say("bytes in the model"))
    try:
        document = json.loads(_model_bytes(file))
        if document["format"] != FORMAT:
            raise ValueError("another format")
        version = document["format_version"]
        if version <= VERSION:
            return _model(document, prepare)
    except (OtherJob, NoModel):
        raise
    except UnicodeError:
        raise NoModel(say("{name} is not a sylvametry model. Give a model.json.", name=file.name)) from None
    except DAMAGE as error:
        message = "{name} is damaged, or is not a sylvametry model ({reason}). Fit the model again."
        raise DataError(say(message, name=file.name, reason=str(error)[:LONGEST_REASON])) from error
    message = "{name} has format version {found}, from a newer sylvametry; this one reads up to {known}. Upgrade it."
    raise DataError(say(message, name=file.name, found=version, known=VERSION))


class OtherJob(DataError):
    """A sound model, of a job that is of no use here."""


class NoModel(DataError):
    """A file of another kind, or an archive without exactly one model."""


def _model_bytes(file: Path) -> bytes:
    """A zip of a job's results holds its model."""
    if not is_zip(file):
        return file.read_bytes()
    found = [each for each in members(file) if each.name == "model.json"]
    if len(found) != 1:
        raise NoModel(say("{name} must hold one model.json, and has {count}.", name=file.name, count=len(found)))
    return found[0].read(limits.MODEL_BYTES)


def _model(document: dict[str, Any], prepare: Callable[[str], None]) -> Model:
    body = document["model"]
    if digest(canonical(body)) != document["sha256"]:
        raise ValueError("its checksum does not match")
    prepare(body["job"])
    model = decode(body, Model)
    model.rehearse()
    return model
