"""Quality layers: which of a scene's pixels are free of cloud, shadow, snow and saturation."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from rasterio.windows import Window

from ..settings.imagery import Imagery
from ..tables.words import split_names
from ..text import DataError, Text, listed, one_of, say
from .grid import Grid
from .source import Source, one_source

CODES = np.arange(1 << 16)
# How each product names its layer. "Fmask" alone names none, as its makers' codes differ.
NAMES = {"scl": "scl", "qa_pixel": "qa.?pixel", "bqa": "bqa", "cfmask": "cfmask(?!.?conf)", "hls": "hls.*fmask"}
TERRAIN_OCCLUSION = 1 << 11  # in QA_RADSAT


@cache
def clear_codes(kind: str) -> np.ndarray:
    """For every value of a quality layer, whether the pixel is free of fill, cloud, shadow and snow."""
    if kind == "qa_pixel":
        return CODES & 0b111111 == 0
    if kind == "hls":  # Bits 1-4 are cloud, its edge, shadow and snow. Fill is 255.
        return CODES & 0b11110 == 0
    if kind == "bqa":  # Bits 0-4 are fill, occlusion, saturation and cloud. Shadow, snow and cirrus have confidences.
        return (CODES & 0b11111 == 0) & np.all([CODES >> shift & 3 != 3 for shift in (7, 9, 11)], axis=0)
    return np.isin(CODES, {"scl": (2, 4, 5, 6, 7), "cfmask": (0, 1)}[kind])


@cache
def unsaturated_codes(bands: tuple[int, ...]) -> np.ndarray:
    """The same for Landsat's QA_RADSAT, which has a bit for each band. Only the bands in use count."""
    return CODES & (sum(1 << (band - 1) for band in bands) | TERRAIN_OCCLUSION) == 0


@dataclass(frozen=True)
class Quality:
    source: Source
    usable: np.ndarray  # for each of CODES

    def onto(self, grid: Grid) -> "Quality":
        return replace(self, source=self.source.onto(grid, classes=True))

    def passes(self, window: Window) -> np.ndarray:
        codes = self.source.raw(window)[0]
        if codes.dtype.kind != "f":
            return self.usable.take(codes.astype(np.uint16, copy=False))
        known = (codes >= 0) & (codes < len(CODES))
        return known & self.usable.take(np.where(known, codes, 0).astype(np.uint16))


def stack_quality(stack: Source, settings: Imagery, remarks: list[Text]) -> Quality | None:
    """The layer that the user gave, or else the stack's own band, or the SCL file that sen2r writes beside it."""
    source = None if settings.qa == "none" else _find_layer(stack, settings)
    if source is None:
        remarks.append(say("{name} has no quality layer, so its clouds are not masked. See {@qa}.", name=stack.name))
        return None
    if settings.qa_clear is not None:
        clear = _clear_values(settings)
        quality = Quality(replace(source, nodata=None) if source.nodata in clear else source, np.isin(CODES, clear))
    else:
        kind = one_of(settings.qa_kind, NAMES, "qa_kind") if settings.qa_kind else _kind_by_name(source)
        remarks.append(say("{name} is read as {kind}.", name=_title(source), kind=kind.upper()))
        quality = Quality(source, clear_codes(kind))
    if settings.qa_kind:
        _check_kind(quality, settings.qa_kind)
    return quality


def _check_kind(quality: Quality, kind: str) -> None:
    seen = _values(quality.source)
    if len(seen) > 1 and not np.isin(seen, np.flatnonzero(quality.usable)).any():
        message = "As {kind}, no value of {name} ({values}) is clear ground. Check {@qa} and {@qa_kind}."
        raise DataError(say(message, kind=kind, name=_title(quality.source), values=listed(seen, 12)))


def _find_layer(stack: Source, settings: Imagery) -> Source | None:
    source = one_source(settings.qa) if settings.qa else stack
    is_stack = source.path == stack.path
    names = (is_stack and split_names(settings.bands)) or source.names
    for band, name in enumerate(names, 1):
        if name and (_kinds_named(name) or name.lower() == "fmask"):
            return replace(source, bands=(band,), names=tuple(names))
    if settings.qa and is_stack:
        raise DataError(say("No band of {name} is named as a cloud layer. See {@bands}.", name=source.name))
    if settings.qa:
        return source
    beside = stack.files[0].with_name(stack.name.replace("_BOA_", "_SCL_"))
    return Source.open(beside) if beside.name != stack.name and beside.exists() else None


def _title(source: Source) -> str:
    return " ".join(filter(None, [source.name, source.names[source.bands[0] - 1]]))


def _values(source: Source) -> np.ndarray:
    seen = np.unique(source.glance()[0])
    return seen[np.isfinite(seen)].astype(np.int64)


def _kinds_named(text: str) -> list[str]:
    return [kind for kind, name in NAMES.items() if re.search(f"(?<![a-z]){name}(?![a-z])", text.lower())]


def _clear_values(settings: Imagery) -> list[int]:
    if settings.qa_kind:
        raise DataError(say("Give {@qa_kind} or {@qa_clear}, not both."))
    given = settings.qa_clear
    values = split_names(given)
    if not values or not all(value.isdecimal() for value in values):
        raise DataError(say("{@qa_clear} takes whole numbers, such as 0,1; not {value!r}.", value=given))
    return [int(value) for value in values]


def _kind_by_name(source: Source) -> str:
    kinds = _kinds_named(_title(source))
    if len(kinds) == 1:
        return kinds[0]
    message = (
        "{name} does not say what kind of cloud layer it is; it holds {values}. Name its kind with {@qa_kind} "
        "({kinds}), or list its values for clear ground: {@qa_clear:0} if that is 0 alone."
    )
    raise DataError(say(message, name=_title(source), values=listed(_values(source), 12), kinds=listed(NAMES)))
