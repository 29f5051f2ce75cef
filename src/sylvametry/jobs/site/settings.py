"""The site job's settings."""

from dataclasses import dataclass

from ...settings.declaration import Column, Columns, SideTable, setting
from ...settings.fitting import MEMBER_NAMES, NetworkFit, methods
from ...text import say
from ..common.settings import GADA_FORMS, Tabular

GUIDE_CURVES = ("chapman-richards", "schumacher", "korf", "hossfeld")
PUBLISHED = ("published-2", "published-3", "published-8")  # the networks printed in the paper, by their tables
AGE_ONLY = "paper-age-only"  # the paper's network of age alone, which is only compared


@dataclass(frozen=True, kw_only=True)
class SiteSettings(Tabular, NetworkFit):
    main = ("target", "age", "inputs", "base_age", "method")

    method: str = methods(*MEMBER_NAMES, *GUIDE_CURVES, *GADA_FORMS, "guide-splines", *PUBLISHED)
    target: Column = setting(
        say("Dominant height"), "Column of dominant heights. Rows where it is blank are predicted, not trained on."
    )
    age: Column = setting(say("Age"), "Column of ages.")
    base_age: float | None = setting(
        say("Base age (years)"),
        "One base age, in years, for every plot. Default: from each plot's two leading species.",
        hint=say("from the species"),
        least=0.1,
    )
    composition: Column = setting(say("Species composition"), "Column of composition strings, such as 6马4木荷.")
    species: Columns = setting(
        say("Leading species"), "Column of the leading species, or the columns of the two leading species."
    )
    shares: Columns = setting(say("Their shares"), "Columns of the two leading species' basal-area shares.")
    base_ages: SideTable = setting(
        say("More base ages (species, base_age)"), "Table of species and base_age, to add to the built-in ones."
    )
    common_age: float | None = setting(
        say("Common age"),
        "Age at which plots with different base ages are compared. Default: their median base age.",
        least=0.1,
    )
    class_width: float | None = setting(
        say("Width of a site class"),
        "Width of a site class, in the unit of height. Default: about five classes.",
        least=0.01,
    )
