"""Dataclasses to plain JSON values and back, checked against their annotations.

Loading builds only classes that derive from `Saved`, from numbers and text: a file carries no code.
"""

import base64
import types
from dataclasses import Field, fields
from functools import cache
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

import numpy as np

LONGEST_LIST = 2000  # Longer arrays are packed, which halves their size and makes them quick to read.
KEY = "saved as"  # In a field's metadata: its name in the file, where that is not its name in the code.


class Saved:
    """Base of the dataclasses that a model file may hold: `class Network(Form, tag="Network")`.

    The tag and the fields' keys are the format, so a class can be renamed or moved. One with no tag is only a base.
    """

    kinds: ClassVar[dict[str, type["Saved"]]] = {}
    tag: ClassVar[str | None] = None

    def __init_subclass__(cls, tag: str | None = None) -> None:
        cls.tag = tag
        if tag is None:
            return
        owner = Saved.kinds.get(tag, cls)
        # A module that is reloaded, as in a notebook, defines its own classes again.
        if (owner.__module__, owner.__qualname__) != (cls.__module__, cls.__qualname__):
            raise TypeError(f"{cls.__qualname__} cannot have the tag {tag!r}, which is {owner.__qualname__}'s")
        Saved.kinds[tag] = cls


def require(condition: Any) -> None:
    """Refuse parts that do not fit together, as only a damaged file can give."""
    if not condition:
        raise ValueError("its parts do not fit together")


def encode(value: Any) -> Any:
    if isinstance(value, Saved):
        return _encode_part(value)
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _encode_part(part: Any) -> dict[str, Any]:
    if part.tag is None:
        raise TypeError(f"{type(part).__qualname__} has no tag, so it cannot be saved")
    return {"type": part.tag} | {_key(each): encode(getattr(part, each.name)) for each in fields(part)}


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    whole = array.dtype.kind in "iub"
    flat = array.ravel().astype("<i8" if whole else "<f8")
    data = base64.b64encode(flat.tobytes()).decode() if flat.size > LONGEST_LIST else encode(flat.tolist())
    return {"shape": list(array.shape), "whole": whole, "data": data}


def decode(value: Any, hint: Any) -> Any:
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin is types.UnionType:  # always `X | None`
        return None if value is None else decode(value, arguments[0])
    if origin is list:
        return [decode(item, arguments[0]) for item in _typed(value, list)]
    if origin is dict:
        return {key: decode(item, arguments[1]) for key, item in _typed(value, dict).items()}
    if hint is np.ndarray:
        return _decode_array(value)
    if hint is float:
        return np.nan if value is None else float(_typed(value, int | float))
    if issubclass(hint, Saved):
        return _decode_part(value, hint)
    return _typed(value, hint)


def _decode_part(value: dict[str, Any], base: type[Saved]) -> Saved:
    """A file that is older than a field gets its default. Without one, the constructor refuses."""
    kind: Any = Saved.kinds[value["type"]]
    require(issubclass(kind, base))
    held = [each for each in fields(kind) if _key(each) in value]
    return kind(**{each.name: decode(value[_key(each)], _hints(kind)[each.name]) for each in held})


def _decode_array(value: dict[str, Any]) -> np.ndarray:
    dtype = "<i8" if value["whole"] else "<f8"
    data = value["data"]
    flat = np.frombuffer(base64.b64decode(data), dtype) if isinstance(data, str) else data
    return np.array(flat, dtype).reshape(value["shape"])


def _key(field: Field[Any]) -> str:
    return field.metadata.get(KEY, field.name)


def _typed(value: Any, kind: Any) -> Any:
    require(isinstance(value, kind))
    return value


_hints = cache(get_type_hints)
