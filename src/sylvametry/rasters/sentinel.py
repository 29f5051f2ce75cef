"""Sentinel-2 Level-2A products, as a .SAFE folder or its zip."""

import re
from xml.etree import ElementTree

import numpy as np

from ..tables.packages import Member, unreadable
from ..text import DataError, listed, say
from .quality import Quality, clear_codes
from .scene import LARGEST_METADATA, Scene
from .source import Source

METADATA = "MTD_MSIL2A.XML"
# For each of the six, the bands that will do. B8 comes only at 10 m, and a subset of a product may lack those.
CHOICES = (("B02",), ("B03",), ("B04",), ("B08", "B8A"), ("B11",), ("B12",))
COARSEST = 20  # m. The copies at 60 m are no stand-in for a missing file.
IMAGE = re.compile(r"_(?P<band>B\d[\dA]|SCL)_(?P<metres>\d0)m\.(jp2|tiff?)$", re.IGNORECASE)


def sentinel_scenes(files: list[Member], masks_clouds: bool) -> list[Scene]:
    return [_scene(each, files, masks_clouds) for each in files if each.name.upper() == METADATA]


def explain_other_sentinel(package: str, files: list[Member]) -> None:
    """Raise an error for Sentinel-2 files that make no Level-2A product."""
    if any(each.name.upper() == "MTD_MSIL1C.XML" for each in files):
        message = "{name} is Sentinel-2 Level-1C, which has no cloud layer. Download the same scene as Level-2A."
        raise DataError(say(message, name=package))
    if any(IMAGE.search(each.name) for each in files):
        message = (
            "The metadata file MTD_MSIL2A.xml is missing from {name}, and it holds the bands' offset. Give the "
            "whole .SAFE folder, or its zip."
        )
        raise DataError(say(message, name=package))


def _scene(metadata: Member, files: list[Member], masks_clouds: bool) -> Scene:
    images = _finest_images([each for each in files if each.inner.is_relative_to(metadata.inner.parent)])
    bands = [next((band for band in choices if band in images), choices[0]) for choices in CHOICES]
    wanted = [*bands, "SCL"] if masks_clouds else bands
    if lacking := [band for band in wanted if band not in images]:
        raise DataError(say("{name} lacks {files}.", name=metadata.package.name, files=listed(lacking)))
    gain, offsets = _scaling(metadata, bands)
    return Scene(
        sources=tuple(Source.of(images[band]) for band in bands),
        gain=np.full(len(bands), gain),
        offset=gain * offsets,
        kind="surface",
        quality=(Quality(Source.of(images["SCL"]), clear_codes("scl")),) if masks_clouds else (),
        files=tuple(dict.fromkeys([metadata.file, *(images[band].file for band in wanted)])),
    )


def _finest_images(files: list[Member]) -> dict[str, Member]:
    named = [(found, each) for each in files if (found := IMAGE.search(each.name))]
    fine = [(found, each) for found, each in named if int(found["metres"]) <= COARSEST]
    coarsest_first = sorted(fine, key=lambda pair: -int(pair[0]["metres"]))
    return {found["band"].upper(): each for found, each in coarsest_first}


def _scaling(metadata: Member, bands: list[str]) -> tuple[float, np.ndarray]:
    """Reflectance is the stored number plus its band's offset, times the gain. Before baseline 04.00 there is none."""
    try:
        root = ElementTree.fromstring(metadata.read(LARGEST_METADATA))
        gain = 1 / float(root.findtext(".//BOA_QUANTIFICATION_VALUE", ""))
        offsets = {each.get("band_id"): float(each.text or "") for each in root.iter("BOA_ADD_OFFSET")}
        ids = {each.get("physicalBand"): each.get("bandId") for each in root.iter("Spectral_Information")}
        return gain, np.array([offsets[ids[band.replace("B0", "B")]] if offsets else 0.0 for band in bands])
    except (ElementTree.ParseError, ValueError, KeyError, ZeroDivisionError) as error:
        raise unreadable(metadata.file, error) from error
