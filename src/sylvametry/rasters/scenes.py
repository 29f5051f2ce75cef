"""Satellite scenes as they are delivered: Landsat folders and tars, and stacks of named bands."""

import math
import re
import tarfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..settings.imagery import Imagery
from ..tables.files import unreadable
from ..tables.words import split_names
from ..text import DataError, Text, listed, say
from .bands import BANDS, NUMBERS, band_places
from .grid import Grid, overlap, place
from .quality import Quality, clear_codes, stack_quality, unsaturated_codes
from .source import Source, local

LARGEST_METADATA = 1_000_000  # bytes
# A stack holds reflectance if this share of its values is under this. Bright cloud may pass 1; stored numbers pass 2.
REFLECTANCE_SHARE = 0.9
MOST_REFLECTANCE = 2
KINDS = {
    "surface": say("surface reflectance"),
    "top": say("top-of-atmosphere reflectance"),
    "stack": say("scaled reflectance"),
    "unscaled": say("unscaled numbers"),
}


class Scaling(NamedTuple):
    """Each band's reflectance is its stored number times its gain, plus its offset."""

    gain: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Scene:
    sources: tuple[Source, ...]  # that together hold the six bands
    gain: np.ndarray
    offset: np.ndarray
    kind: str
    quality: tuple[Quality, ...]  # A pixel must pass them all.
    files: tuple[Path, ...]

    @property
    def is_swath(self) -> bool:
        """Whether it is a Landsat product, which lies askew in its files and leaves their corners blank."""
        return self.kind in ("surface", "top")

    def onto(self, grid: Grid) -> "Scene":
        # The nearest pixel keeps a band's value together with its quality flags.
        placed = tuple(source.onto(grid, classes=True) for source in self.sources)
        return replace(self, sources=placed, quality=tuple(layer.onto(grid) for layer in self.quality))

    def read(self, window: Window, strays: list[int]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """The six bands unscaled, the pixels that were imaged, and those of them that are clear."""
        first = self.sources[0]
        if self.is_swath:
            bands = [source.raw(window)[0] for source in self.sources]
            imaged = np.logical_and.reduce([band > 0 for band in bands])
            clear = imaged.copy()
        else:
            stack = first.read(window, strays)
            bands = list(stack)
            imaged = np.zeros(stack.shape[1:], bool)
            if within := first.extent and overlap(first.extent, window):
                imaged[place(within, window)] = True
            clear = np.isfinite(stack).all(axis=0) & stack.any(axis=0)
        if np.dtype(first.dtype).kind in "iu":  # A saturated detector is recorded as the largest value there is.
            saturated = np.iinfo(first.dtype).max
            for band in bands:
                if not band.max() < saturated:
                    clear &= band < saturated
        for layer in self.quality:
            clear &= layer.passes(window)
        return bands, imaged, clear


def open_scenes(settings: Imagery, remarks: list[Text]) -> list[Scene]:
    scenes = []
    for given in settings.paths("scene"):
        path = local(given)
        if path.is_dir() or re.search(r"\.(tar|tar\.gz|tgz)$|_MTL\.txt$", path.name, re.IGNORECASE):
            scenes += _landsat(path, settings)
        else:
            scenes.append(_stack(path, settings, remarks))
    if all(scene.is_swath or not scene.quality for scene in scenes) and (settings.qa_kind or settings.qa_clear):
        raise DataError(say("{@qa_kind} and {@qa_clear} are for a stack's cloud layer, which {@qa} gives."))
    if len(kinds := {scene.kind for scene in scenes}) > 1:
        first, second, *_ = (KINDS[kind] for kind in sorted(kinds))
        message = "The scenes cannot be mosaicked: some hold {first} and some {second}."
        raise DataError(say(message, first=first, second=second))
    return scenes


def parse_metadata(text: str) -> dict[str, str]:
    """An MTL file's keys. A Level-2 file repeats them for the Level-1 product it came from, further down."""
    values: dict[str, str] = {}
    group = ""
    for name, value in re.findall(r'^[ \t]*(\w+)[ \t]*=[ \t]*"?([^"\r\n]*)', text, re.MULTILINE):
        group = value.strip() if name == "GROUP" else group
        if not (group.startswith("LEVEL1") and values.get("PROCESSING_LEVEL", "").startswith("L2")):
            values.setdefault(name, value.strip())
    return values


def reflectance_scaling(metadata: dict[str, str], name: str) -> tuple[tuple[int, ...], np.ndarray, bool]:
    """The numbers of the six bands, their gains and offsets, and whether the product is Level-2."""
    sensor = {"OLI_TIRS": "oli", "OLI": "oli", "TM": "tm", "ETM": "tm"}.get(metadata.get("SENSOR_ID", ""))
    level_2 = metadata.get("PROCESSING_LEVEL", "").startswith("L2")
    try:
        numbers = NUMBERS[sensor or "SENSOR_ID"]
        scaling = np.array(
            [[float(metadata[f"REFLECTANCE_{part}_BAND_{n}"]) for n in numbers] for part in ("MULT", "ADD")]
        )
        sun = 1.0 if level_2 else math.sin(math.radians(float(metadata["SUN_ELEVATION"])))
        if not (sun > 0 and np.isfinite(scaling).all() and (scaling[0] > 0).all()):
            raise ValueError("SUN_ELEVATION, REFLECTANCE_MULT")
    except (KeyError, ValueError) as error:
        message = (
            "{name} does not give the reflectance of a Landsat 4-9 daytime scene ({reason}). Download the scene "
            "from Collection 2."
        )
        raise DataError(say(message, name=name, reason=str(error)[:80])) from error
    return numbers, scaling / sun, level_2


def _contents(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each file's address by its upper-case name, and the text of each metadata file."""
    if path.is_dir() or path.suffix.lower() == ".txt":
        files = sorted(path.rglob("*") if path.is_dir() else [path, *path.parent.glob("*.[Tt][Ii][Ff]")])
        texts = {file.name.upper(): file.read_bytes()[:LARGEST_METADATA] for file in files if _is_metadata(file.name)}
        addresses = {file.name.upper(): str(file) for file in files}
    else:
        try:
            with tarfile.open(path) as archive:
                members = [member for member in archive if member.isfile()]
                streams = {Path(m.name).name: archive.extractfile(m) for m in members}
                texts = {
                    name.upper(): stream.read(LARGEST_METADATA)
                    for name, stream in streams.items()
                    if stream and _is_metadata(name)
                }
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise unreadable(path, error) from error
        addresses = {
            Path(m.name).name.upper(): f"/vsitar/{path.as_posix()}/{m.name.removeprefix('./')}" for m in members
        }
    return addresses, {name: text.decode("latin-1") for name, text in texts.items()}


def _is_metadata(name: str) -> bool:
    return name.upper().endswith("_MTL.TXT") and not name.startswith("._")


def _landsat(path: Path, settings: Imagery) -> list[Scene]:
    addresses, texts = _contents(path)
    if not texts:
        message = (
            "{name} has no Landsat metadata file (…_MTL.txt). For a stack of bands, give {@scene} the file itself."
        )
        raise DataError(say(message, name=path.name))
    scenes = []
    for name, text in sorted(texts.items()):
        metadata = parse_metadata(text)
        product = name.removesuffix("_MTL.TXT")
        numbers, (gain, offset), level_2 = reflectance_scaling(metadata, name)
        clouds = "bqa" if metadata.get("COLLECTION_NUMBER") == "01" else "qa_pixel"
        bands = [f"{product}_{'SR_' if level_2 else ''}B{number}.TIF" for number in numbers]
        quality = {} if settings.qa == "none" else {f"{product}_{clouds.upper()}.TIF": clear_codes(clouds)}
        if (saturation := f"{product}_QA_RADSAT.TIF") in addresses:
            quality[saturation] = unsaturated_codes(numbers)
        if lacking := [file for file in [*bands, *quality] if file not in addresses]:
            raise DataError(say("{name} lacks {files}.", name=path.name, files=listed(lacking)))
        is_unpacked = path.is_dir() or path.suffix.lower() == ".txt"
        scenes.append(
            Scene(
                sources=tuple(Source.open(addresses[file]) for file in bands),
                gain=gain,
                offset=offset,
                kind="surface" if level_2 else "top",
                quality=tuple(Quality(Source.open(addresses[file]), usable) for file, usable in quality.items()),
                files=tuple(Path(addresses[file]) for file in [name, *bands, *quality]) if is_unpacked else (path,),
            )
        )
    return scenes


def _stack(path: Path, settings: Imagery, remarks: list[Text]) -> Scene:
    source = Source.open(path)
    names = split_names(settings.bands) or [name or "" for name in source.names]
    places = band_places(names, path.name) if len(names) == len(source.names) else None
    if places is None:
        message = (
            "{name} has {count} bands. Name them all in order with {@bands}, among them blue, green, red, nir, "
            "swir1 and swir2 (or their B numbers). For other layers use {@raster}."
        )
        raise DataError(say(message, name=path.name, count=len(source.names)))
    message = "{name}: blue, green, red, nir, swir1 and swir2 are bands {bands}."
    remarks.append(say(message, name=path.name, bands=listed(i + 1 for i in places)))
    source = replace(source, bands=tuple(i + 1 for i in places))
    gain = np.array(source.scales)[places] if settings.scale is None else np.full(len(BANDS), settings.scale)
    offset = np.array(source.offsets)[places] if settings.offset is None else np.full(len(BANDS), settings.offset)
    values = source.glance() * gain[:, None] + offset[:, None]
    scaled = bool(np.isfinite(values).any() and np.nanquantile(values, REFLECTANCE_SHARE) < MOST_REFLECTANCE)
    if not scaled:
        message = "{name} is used as it is stored. To turn it into reflectance, give {@scale} and {@offset}."
        remarks.append(say(message, name=path.name))
    quality = stack_quality(path, settings, remarks)
    return Scene(
        sources=(source,),
        gain=gain,
        offset=offset,
        kind="stack" if scaled else "unscaled",
        quality=(quality,) if quality else (),
        files=(path, Path(quality.source.path)) if quality else (path,),
    )
