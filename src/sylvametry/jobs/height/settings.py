"""The height job's settings."""

from dataclasses import dataclass

from ...settings.declaration import Columns, SideTable, setting
from ...settings.fitting import NetworkFit, methods
from ...text import say
from ..common.settings import Summing

CLASSICAL = ("naslund", "curtis", "michailoff", "wykoff", "power", "chapman-richards", "weibull", "korf")
TRADITIONAL = ("traditional-1", "traditional-2", "traditional-2-printed")  # the equations in the paper


@dataclass(frozen=True, kw_only=True)
class HeightSettings(Summing, NetworkFit):
    main = ("dbh", "height", "species", "plot", "method")

    method: str = methods(*CLASSICAL, *TRADITIONAL)
    inputs: Columns = setting(
        say("Inputs"), "Other stand columns for the curve, or none. Default: those with customary names."
    )
    categorical: Columns = setting(say("Inputs that are classes"), "Those of the inputs that are classes.")
    species_groups: SideTable = setting(
        say("Species groups (species, group)"), "Table of species and group, for species that share one curve."
    )
