"""The stem job's settings."""

from dataclasses import dataclass
from typing import Literal

from ...settings.declaration import Column, ColumnOrAmount, Columns, setting
from ...settings.fitting import MEMBER_NAMES
from ...settings.methods import method_name
from ...settings.tables import Sizing
from ...text import say
from ..common.settings import Tabular

# The names of `mensuration.stem_forms.STEM_FORMS`, which `--help` must list without loading them.
CLASSICAL = ("schumacher-hall", "spurr", "laasasenaho", "form-factor", "power")
POOLED = "pooled"
CORRECTIONS = tuple(name for name in MEMBER_NAMES if name != "regression")  # The pooled form is a regression already.
OF_SECTIONS = (
    *("sections", "section_height", "section_diameter", "section_length"),
    *("bark", "under_bark", "top_diameter", "whole_stem"),
)


@dataclass(frozen=True, kw_only=True)
class StemSettings(Tabular, Sizing):
    main = ("target", "species", "top_diameter", "method")

    method: str = setting(
        say("Method"),
        "The candidate that is delivered.",
        default="auto",
        choices={"auto": say("Best (recommended)")}
        | {name: method_name(name) for name in (*CLASSICAL, POOLED, *CORRECTIONS)},
    )
    target: Columns = setting(  # type: ignore[assignment]
        say("Volumes or masses"),
        "Columns of each tree's volume or mass. Default: the customary ones, or the sums of its sections.",
    )
    inputs: Columns = setting(
        say("Inputs"), "Columns to predict from, the diameter among them. Default: diameter, height and species."
    )
    group: Columns = setting(
        say("Held out whole"), "Column, or columns, naming what is held out whole. Default: the stand, plot or tree."
    )
    tree: Columns = setting(say("Tree number"), "For sections: column, or columns, naming the tree.")
    sections: Literal["smalian", "huber"] | None = setting(
        say("Sections are measured"),
        "How sections are summed: smalian, from diameters at their ends; or huber, from those at their middles.",
        choices={"smalian": say("at their ends (Smalian)"), "huber": say("at their middles (Huber)")},
    )
    section_height: Column = setting(say("Height on the stem"), "Column of the heights at which diameters were taken.")
    section_diameter: Column = setting(say("Diameter there"), "Column of those diameters, over bark.")
    section_length: ColumnOrAmount = setting(
        say("Length of a section"), "For huber: column of the sections' lengths, or one length in the unit of height."
    )
    bark: Column = setting(say("Bark thickness"), "Column of the bark's thickness on one side; none to use no bark.")
    under_bark: Column = setting(say("Diameter under bark"), "Column of the diameters under bark.")
    top_diameter: float | None = setting(
        say("Top diameter"),
        "Also sum each stem up to this diameter over bark: in cm, or in inches for a table in inches.",
        hint="8",
        least=0.1,
    )
    whole_stem: bool = setting(
        say("Add the stump and the tip"),
        "Add a cylinder below the sections, and a cone from them to the tree's top.",
        default=False,
    )
    keep_wild: bool = setting(
        say("Keep rows that are far from all others"),
        "Fit to a tree even if its volume or mass is far from what its size gives.",
        default=False,
    )
