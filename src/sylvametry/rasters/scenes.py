"""Scenes as they are delivered: Landsat and Sentinel-2 products, and stacks of named bands."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..settings.imagery import Imagery
from ..tables.packages import Member, archives_in, is_package, members
from ..tables.words import split_names
from ..text import DataError, Text, listed, say
from . import landsat, sentinel
from .bands import BANDS, band_places
from .quality import stack_quality
from .scene import KINDS, Scene
from .source import RASTER_FILES, Source, local

# A stack holds reflectance if this share of its values is under this. Bright cloud may pass 1; stored numbers pass 2.
REFLECTANCE_SHARE = 0.9
MOST_REFLECTANCE = 2


def open_scenes(settings: Imagery, remarks: list[Text]) -> list[Scene]:
    scenes = [scene for given in settings.paths("scene") for scene in _scenes_at(local(given), settings, remarks)]
    if all(scene.is_swath or not scene.quality for scene in scenes) and (settings.qa_kind or settings.qa_clear):
        raise DataError(say("{@qa_kind} and {@qa_clear} are for a stack's cloud layer, which {@qa} gives."))
    if len(kinds := {scene.kind for scene in scenes}) > 1:
        first, second, *_ = (KINDS[kind] for kind in sorted(kinds))
        message = "The scenes cannot be mosaicked: some hold {first} and some {second}."
        raise DataError(say(message, first=first, second=second))
    return scenes


def _scenes_at(path: Path, settings: Imagery, remarks: list[Text]) -> list[Scene]:
    """A product may be given by its folder, its archive, or its metadata file."""
    if is_package(path):
        files = members(path)
    elif path.name.upper() == sentinel.METADATA:
        files = members(path.parent)
    elif path.name.upper().endswith(landsat.METADATA):
        files = [Member(path.parent, each.name) for each in (path, *path.parent.glob("*.[Tt][Ii][Ff]"))]
    else:
        return [_stack(Source.open(path), settings, remarks)]
    masks_clouds = settings.qa != "none"
    if scenes := [*landsat.landsat_scenes(files, masks_clouds), *sentinel.sentinel_scenes(files, masks_clouds)]:
        return scenes
    if archives := archives_in(path):
        return [scene for archive in archives for scene in _scenes_at(archive, settings, remarks)]
    landsat.explain_other_landsat(path.name, [each.name for each in files])
    sentinel.explain_other_sentinel(path.name, files)
    rasters = [each for each in files if each.inner.suffix.lower() in RASTER_FILES]
    if len(rasters) == 1 and not path.is_dir():
        return [_stack(Source.of(rasters[0]), settings, remarks)]
    message = (
        "{name} has no Landsat metadata file (…_MTL.txt), nor Sentinel-2's (MTD_MSIL2A.xml). For a stack of bands, "
        "give {@scene} the file itself."
    )
    raise DataError(say(message, name=path.name))


def _stack(source: Source, settings: Imagery, remarks: list[Text]) -> Scene:
    if len(source.names) == 1 and (landsat.BAND_FILE.fullmatch(source.name) or sentinel.IMAGE.search(source.name)):
        message = "{name} is one band of a scene. Give {@scene} all of its files, with the MTL or MTD metadata file."
        raise DataError(say(message, name=source.name))
    names = split_names(settings.bands) or [name or "" for name in source.names]
    places = band_places(names, source.name) if len(names) == len(source.names) else None
    if places is None:
        message = (
            "{name} has {count} bands. Name them all in order with {@bands}, among them blue, green, red, nir, "
            "swir1 and swir2 (or their B numbers). For other layers use {@raster}."
        )
        raise DataError(say(message, name=source.name, count=len(source.names)))
    message = "{name}: blue, green, red, nir, swir1 and swir2 are bands {bands}."
    remarks.append(say(message, name=source.name, bands=listed(i + 1 for i in places)))
    quality = stack_quality(source, settings, remarks)
    source = replace(source, bands=tuple(i + 1 for i in places))
    gain = np.array(source.scales)[places] if settings.scale is None else np.full(len(BANDS), settings.scale)
    offset = np.array(source.offsets)[places] if settings.offset is None else np.full(len(BANDS), settings.offset)
    values = source.glance() * gain[:, None] + offset[:, None]
    scaled = bool(np.isfinite(values).any() and np.nanquantile(values, REFLECTANCE_SHARE) < MOST_REFLECTANCE)
    if not scaled:
        message = "{name} is used as it is stored. To turn it into reflectance, give {@scale} and {@offset}."
        remarks.append(say(message, name=source.name))
    return Scene(
        sources=(source,),
        gain=gain,
        offset=offset,
        kind="stack" if scaled else "unscaled",
        quality=(quality,) if quality else (),
        files=(*source.files, *(quality.source.files if quality else ())),
    )
