"""Every job's settings, declared once for Python, the command line and the page.

In Python they are keyword arguments. Where the command line takes names with commas between them,
Python also takes a list.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(kw_only=True)
class Reading:
    """
    Parameters
    ----------
    sheet : str
        Sheet or layer that holds the table. Default: the one that has the columns.
    encoding : str
        Text encoding, such as gb18030. Default: detected.
    decimal : str
        Decimal mark, where the file leaves it in doubt.
    units : str
        Units of columns whose headers give none, such as dbh=mm,age=months,slope=%,aspect=code.
    """

    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    units: str | None = None


@dataclass(kw_only=True)
class Fit(Reading):
    """
    Parameters
    ----------
    method : str
        auto, paper, or the name of one candidate in scores.csv.
    group : str
        Column, or columns, naming what is held out whole: the plot, or for wood the tree.
    seed : int
        Seed of every random choice.
    folds : int
        Folds of the validation. Default: 5, or for a paper its own share of test plots.
    hidden : str
        Hidden units of the paper's network: one number, or a range to search such as 2-11.
    repeats : int
        Times that each of the paper's networks is trained.
    network : str
        Other settings of the paper's network, such as max_epochs=500,goal=0.01,scale=0.1:0.9.
    """

    method: str = "auto"
    group: str | None = None
    seed: int = 0
    folds: int | None = None
    hidden: str | None = None
    repeats: int | None = None
    network: str | None = None


@dataclass(kw_only=True)
class Height(Fit):
    """
    Parameters
    ----------
    dbh : str
        Column of diameters at breast height.
    girth : str
        Column of girths at breast height, in place of diameters.
    height : str
        Column of heights, blank where none was measured.
    species : str
        Column of species.
    visit : str
        Column that tells a plot's visits apart, such as the year.
    status : str
        Column that marks dead and broken trees.
    dead : str
        Values in that column that mean dead, beyond the customary words.
    dominant_height : str
        Column of the plot's dominant height.
    inputs : str
        Other stand columns for the curve, or none. Default: those with customary names.
    categorical : str
        Those of --inputs that are classes.
    dbh_unit : str
        Unit of diameter or girth: cm, mm, in.
    height_unit : str
        Unit of height: m, dm, ft.
    plot_area : str
        Column of plot areas, or one area with its unit, such as 400m2 or 0.04ha.
    expansion : str
        Column of the trees per hectare that each row stands for.
    dominant_rule : str
        Dominant height in plots.csv: the 100 thickest or tallest trees per hectare, or three
        dominants of each of the two leading species.
    volume_equations : str
        Table of species, a, b and c for volume [m³] = a·D[cm]^b·H[m]^c.
    species_groups : str
        Table of species and group, for species that share one curve.
    """

    dbh: str | None = None
    girth: str | None = None
    height: str | None = None
    species: str | None = None
    visit: str | None = None
    status: str | None = None
    dead: str | None = None
    dominant_height: str | None = None
    inputs: str | None = None
    categorical: str | None = None
    dbh_unit: str | None = None
    height_unit: str | None = None
    plot_area: str | None = None
    expansion: str | None = None
    dominant_rule: Literal["thickest", "tallest", "leading"] = "thickest"
    volume_equations: str | None = None
    species_groups: str | None = None


JOBS: dict[str, type[Fit]] = {"height": Height}
