"""Landsat 4-9 products of Collections 1 and 2, and what to tell of older ones."""

import math
import re

import numpy as np

from ..tables.packages import Member
from ..text import DataError, Text, listed, say
from .bands import NUMBERS
from .quality import Quality, clear_codes, unsaturated_codes
from .scene import LARGEST_METADATA, Scene
from .source import Source

METADATA = "_MTL.TXT"
BAND_FILE = re.compile(r"(?P<product>L[A-Z]\d\w+?)_(SR_)?B(AND)?\d+\.TIF", re.IGNORECASE)
# Surface reflectance of Collection 1 and before was made to order, and names its files otherwise.
ON_DEMAND_FILE = re.compile(r"_(sr|toa)_band\d+\.(tif|img)$", re.IGNORECASE)


def landsat_scenes(files: list[Member], masks_clouds: bool) -> list[Scene]:
    by_name = {each.name.upper(): each for each in files}
    return [_scene(by_name[name], by_name, masks_clouds) for name in sorted(by_name) if name.endswith(METADATA)]


def explain_other_landsat(package: str, names: list[str]) -> None:
    """Raise an error for Landsat files that come with no MTL file."""
    _refuse_on_demand(package, names)
    for found in filter(None, map(BAND_FILE.fullmatch, names)):
        message = (
            "The MTL file is missing from {name}. It holds the bands' scaling: download {file} and put it beside them."
        )
        raise DataError(say(message, name=package, file=f"{found['product']}_MTL.txt"))


def _older(package: str, product: Text) -> DataError:
    message = (
        "{name} is {product}, which is not supported. Download the same scene from Landsat Collection 2, Level-2, "
        "or stack its bands and name them with {@bands}."
    )
    return DataError(say(message, name=package, product=product))


def _refuse_on_demand(package: str, names: list[str]) -> None:
    if any(map(ON_DEMAND_FILE.search, names)):
        raise _older(package, say("an older Landsat product of reflectance, from Collection 1 or before"))


def _scene(metadata_file: Member, files: dict[str, Member], masks_clouds: bool) -> Scene:
    package = metadata_file.package.name
    metadata = parse_metadata(metadata_file.read(LARGEST_METADATA).decode("latin-1"))
    if metadata.get("SENSOR_ID") == "MSS":
        message = (
            "{name} is an older Landsat product, from the MSS, which has no blue or short-wave infrared band. Give "
            "its bands with {@raster}."
        )
        raise DataError(say(message, name=package))
    product = metadata_file.name.upper().removesuffix(METADATA)
    if f"{product}_B2.TIF" not in files:
        _refuse_on_demand(package, [name for name in files if name.startswith(product)])
    # Before the Collections, only Landsat 8 gave reflectance, and the bits of its quality layer meant other things.
    is_older = "SPACECRAFT_ID" in metadata and not metadata.keys() & {"COLLECTION_NUMBER", "PROCESSING_LEVEL"}
    if is_older and (masks_clouds or "REFLECTANCE_MULT_BAND_2" not in metadata):
        raise _older(package, say("an older Landsat product, from before the Collections"))

    numbers, (gain, offset), level_2 = reflectance_scaling(metadata, metadata_file.name)
    clouds = "bqa" if metadata.get("COLLECTION_NUMBER") == "01" else "qa_pixel"
    bands = [f"{product}_{'SR_' if level_2 else ''}B{number}.TIF" for number in numbers]
    quality = {f"{product}_{clouds.upper()}.TIF": clear_codes(clouds)} if masks_clouds else {}
    if (saturation := f"{product}_QA_RADSAT.TIF") in files:
        quality[saturation] = unsaturated_codes(numbers)
    if lacking := [name for name in [*bands, *quality] if name not in files]:
        raise DataError(say("{name} lacks {files}.", name=package, files=listed(lacking)))
    return Scene(
        sources=tuple(Source.of(files[name]) for name in bands),
        gain=gain,
        offset=offset,
        kind="surface" if level_2 else "top",
        quality=tuple(Quality(Source.of(files[name]), usable) for name, usable in quality.items()),
        files=tuple(dict.fromkeys([metadata_file.file, *(files[name].file for name in [*bands, *quality])])),
    )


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
        numbers = NUMBERS[sensor or "SENSOR_ID"]  # For an unknown sensor, the KeyError names the key at fault.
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
