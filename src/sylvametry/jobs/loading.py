"""Open a saved model of any job."""

import os
from pathlib import Path

from ..text import DataError, say
from .common.model import Model
from .common.model_file import model_file, read_model
from .registry import JOBS


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or the one in a results folder. No code is run from it."""
    return read_model(path, lambda job: JOBS[job].load_model_parts())


def opened(model: Model | str | os.PathLike[str]) -> tuple[Model, list[Path]]:
    """The model, and the file it came from, which no output may replace."""
    if isinstance(model, Model):
        return model, []
    if not isinstance(model, str | os.PathLike):
        message = "Give a model, such as a result's `model`, or its file's path, not {kind}."
        raise DataError(say(message, kind=type(model).__name__))
    return load(model), [model_file(model)]
