"""Columns and their classes in words: `volume_m3_ha` is Volume, in m³/ha, and aspect 5 is south."""

import math
import re
from typing import Any

from ..fieldbook.vocabulary import VOCABULARY, class_code, header, without_unit
from ..tables.units import is_per_area, symbol
from ..tables.words import key
from ..text import say

BY_ROLE = {
    "age": say("Age"),
    "aspect": say("Aspect"),
    "base_age": say("Base age"),
    "basal_area": say("Basal area"),
    "biomass": say("Biomass"),
    "canopy_cover": say("Canopy cover"),
    "dbh": say("Diameter"),
    "dominant_height": say("Dominant height"),
    "elevation": say("Elevation"),
    "height": say("Height"),
    "humus_depth": say("Humus depth"),
    "mean_dbh": say("Mean diameter"),
    "mean_height": say("Mean height"),
    "plot": say("Plot"),
    "plot_area": say("Plot area"),
    "site_class": say("Site class"),
    "site_index": say("Site index"),
    "slope": say("Slope"),
    "slope_position": say("Slope position"),
    "soil_depth": say("Soil depth"),
    "soil_type": say("Soil type"),
    "species": say("Species"),
    "stems": say("Stems"),
    "stratum": say("Stratum"),
    "volume": say("Volume"),
}
# By the header's stem: the columns that jobs write, and the wood properties.
BY_STEM = {
    "treestallied": say("Trees tallied"),
    "heightsmeasured": say("Heights measured"),
    "heightsource": say("Source of the height"),
    "quadraticmeandbh": say("Quadratic mean diameter"),
    "species1": say("Leading species"),
    "species2": say("Second species"),
    "share1": say("Its share"),
    "share2": say("Its share"),
    "siteindexcommon": say("Site index at the common age"),
    "commonage": say("Common age"),
    "indexsource": say("Source of the index"),
    "projectedage": say("Projected to age"),
    "projectedyear": say("Projected to year"),
    "yearsahead": say("Time ahead"),
    "year": say("Year"),
    "standage": say("Stand age"),
    "density": say("Density"),
    "basicdensity": say("Basic density"),
    "moe": say("Modulus of elasticity"),
    "mor": say("Modulus of rupture"),
    "compressionstrength": say("Compression strength"),
    "radialshrinkage": say("Radial shrinkage"),
    "axialshrinkage": say("Axial shrinkage"),
    "tangentialshrinkage": say("Tangential shrinkage"),
    "microfibrilangle": say("Microfibril angle"),
    "radialposition": say("Radial position"),
}
ENDINGS = {
    "predicted": say("predicted"),
    "filled": say("measured or filled"),
    "lower": say("lower limit"),
    "upper": say("upper limit"),
    "cai": say("current annual increment"),
    "mai": say("mean annual increment"),
}
UNIT_WORDS = {
    "years": say("years"),
    "months": say("months"),
    "/ha": say("trees/ha"),
    "/ac": say("trees/ac"),
    "code": "",
}
CLASS_WORDS = {
    "aspect": [
        say("north"),
        say("north-east"),
        say("east"),
        say("south-east"),
        say("south"),
        say("south-west"),
        say("west"),
        say("north-west"),
        say("no aspect"),
    ],
    "slope_position": [
        say("ridge"),
        say("upper slope"),
        say("middle slope"),
        say("lower slope"),
        say("valley"),
        say("flat ground"),
        say("whole slope"),
    ],
}
LONGEST_ABBREVIATION = 4  # letters
SPOKEN_DIGITS = 3  # significant, of a figure in a sentence


def named(column: str) -> str:
    """Without its unit. A header that says more than its role, as `total_volume` does, keeps its own words."""
    found = header(column)
    if found.stem in BY_STEM:
        return BY_STEM[found.stem]
    if found.stem == "volume" and found.unit and not is_per_area(found.unit):
        return say("Stem volume")
    if found.role in BY_ROLE:
        is_plain = found.stem in (key(found.role), f"{key(found.role)}class")
        if is_plain or len(found.stem) <= LONGEST_ABBREVIATION:
            return BY_ROLE[found.role]
    if not found.unit and "_" not in column:
        return column
    words = re.sub("_+", " ", without_unit(column)).strip() or column
    return words[0].upper() + words[1:] if len(words) > LONGEST_ABBREVIATION else words


def unit_words(unit: str | None) -> str:
    return UNIT_WORDS.get(unit, symbol(unit)) if unit else ""


def labelled(name: str, unit: str | None) -> str:
    return say("{name} ({unit})", name=name, unit=unit) if unit else name


def titled(column: str, unit: str | None = None) -> str:
    """With its unit, which is the header's unless it is given."""
    base, _, ending = column.rpartition("_")
    if base and ending in ENDINGS:
        return say("{name}, {part}", name=titled(base, unit), part=ENDINGS[ending])
    return labelled(named(column), unit_words(unit or header(column).unit))


def decimals(value: float, digits: int) -> int:
    """Those that give a number its significant digits."""
    size = abs(value)
    return min(max(digits - 1 - math.floor(math.log10(size)), 0), 6) if 0 < size < math.inf else 0


def amount(value: float | str, unit: str | None) -> str:
    """A number with its unit, if it has one. It may be written out already."""
    number = value if isinstance(value, str) else f"{value:z,.{decimals(value, SPOKEN_DIGITS)}f}"
    return say("{number} {unit}", number=number, unit=words) if (words := unit_words(unit)) else number


def class_name(column: str | None, label: Any) -> Any:
    """The word for a code of aspect or slope position. Any other label is left as it is."""
    role = header(column).role if column else None
    if role not in CLASS_WORDS or not isinstance(label, str):
        return label
    code = int(label) if label in VOCABULARY[role] else class_code(role, label)
    return CLASS_WORDS[role][code - 1] if code else label
