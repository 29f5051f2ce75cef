"""Which of a stack's bands are the six that the predictors are made from."""

import re

from ..tables.words import key
from ..text import DataError, say

BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
NUMBERS = {"oli": (2, 3, 4, 5, 6, 7), "tm": (1, 2, 3, 4, 5, 7), "sentinel": (2, 3, 4, 8, 11, 12)}
# How the name of each sensor's products begins.
PRODUCTS = {"oli": r"L[CO]0?[89]", "tm": r"L[TE]0?[457]", "sentinel": r"S2[A-D](?![A-Z])"}


def band_places(names: list[str], file: str) -> list[int] | None:
    """Where the six bands are among names such as `red` or `B4`. A number counts only once its sensor is known."""
    keys = [key(name) for name in names]
    if set(BANDS) <= set(keys):
        return [keys.index(band) for band in BANDS]
    numbers = [re.sub(r"^(?:sr)?b0?(\d+a?)$", r"\1", name) for name in keys]
    if "8" not in numbers:  # Sentinel-2's products at 20 m have only its narrow near infrared.
        numbers = ["8" if number == "8a" else number for number in numbers]
    sensors = _possible_sensors(set(numbers), keys)
    named = [sensor for sensor, product in PRODUCTS.items() if re.search(f"(?<![A-Z0-9]){product}", file.upper())]
    sensors = [sensor for sensor in sensors if sensor in named or not named]
    if len(sensors) > 1:
        message = (
            "The bands of {name} are numbered alike on several satellites. Pass {@bands:{oli}} if it is from "
            "Landsat 8 or 9, or {@bands:{tm}} if it is from Landsat 4, 5 or 7."
        )
        raise DataError(say(message, name=file, oli=_as_colours(numbers, "oli"), tm=_as_colours(numbers, "tm")))
    return [numbers.index(str(number)) for number in NUMBERS[sensors[0]]] if sensors else None


def _possible_sensors(numbers: set[str], keys: list[str]) -> list[str]:
    """Those whose six bands are all there, and which no other band rules out."""
    ruled_out = set()
    # B8 is Sentinel-2's near infrared. Only a full Landsat stack, from B1 on, would hold the panchromatic B8.
    if numbers & {"8a", "12"} or ("8" in numbers and "1" not in numbers):
        ruled_out |= {"oli", "tm"}
    if numbers & {"9", "10", "11"} or "srb6" in keys:  # Landsat 4-7 has eight bands, and its sixth is thermal.
        ruled_out.add("tm")
    return [name for name, own in NUMBERS.items() if name not in ruled_out and {*map(str, own)} <= numbers]


def _as_colours(numbers: list[str], sensor: str) -> str:
    colours = dict(zip(map(str, NUMBERS[sensor]), BANDS, strict=True))
    return ",".join(colours.get(number, "other") for number in numbers)
