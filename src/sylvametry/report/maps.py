"""A map and its totals, as sections of a report."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..mapping.draw import Preview
from ..mapping.totals import Mapped
from ..text import say
from .blocks import Figures, Listing, Section
from .charts import AMBER, INK, Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOTALS_METHOD = [
    say(
        "The model-assisted total is the map's sum plus the area times the mean held-out residual of the plots inside, "
        "allowing for the mean gap between the folds' models and the one mapped. "
        "Its standard error is taken over clusters within strata, and leaves out any error in the area itself."
    ),
    say(
        "Each zone is estimated from its own plots, and then takes a share of the small difference from the whole, so "
        "that the zones add up."
    ),
]
APPLICABILITY_METHOD = say(
    "A pixel is outside the area of applicability if no plot is near it, with inputs weighted by importance "
    "(Meyer and Pebesma 2021), or if any input is far beyond the plots' range."
)
COLOUR_SPAN = (0.01, 0.99)  # quantiles, so that a few extreme pixels do not wash out the rest
PALE_GREEN = "#dbe8df"
MOST_PLOTS_DRAWN = 3000
MOST_ZONES_LISTED = 60


def sections(mapped: Mapped, plots: np.ndarray | None = None) -> list[Section]:
    """`plots` are the x and the y of the plots to mark."""
    preview = mapped.preview
    charts = {"map" if len(preview.outputs) == 1 else f"map_{name}": _map(preview, name) for name in preview.outputs}
    charts["applicability"] = _applicability(preview, plots)
    totals = mapped.totals.dropna(axis=1, how="all")
    return [
        Section(say("Map"), [Figures(charts, wide=True)]),
        Section(say("Totals"), [Listing(totals, most=MOST_ZONES_LISTED * len(mapped.outputs))]),
    ]


def _map(preview: Preview, name: str) -> Chart:
    values = preview.outputs[name]
    low, high = np.quantile(values.compressed(), COLOUR_SPAN) if values.count() else (0, 1)
    colours = "YlGn"
    if low < 0:  # A change: losses and gains part at zero.
        colours = "BrBG"
        high = max(-low, high)
        low = -high

    def paint(ax: "Axes", translate: Callable[[Any], str]) -> None:
        image = _picture(ax, values, preview, cmap=colours, vmin=low, vmax=high)
        ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.1, 0.035, 0.8)))

    return _frame(name).add(paint)


def _applicability(preview: Preview, plots: np.ndarray | None) -> Chart:
    def paint(ax: "Axes", translate: Callable[[Any], str]) -> None:
        from matplotlib.colors import ListedColormap

        _picture(ax, preview.applicable, preview, cmap=ListedColormap([AMBER, PALE_GREEN]), vmin=0, vmax=1)
        if plots is not None:
            ax.plot(*plots[:, :MOST_PLOTS_DRAWN], ".", color=INK, markersize=2, scalex=False, scaley=False)

    return _frame(say("Unlike any plot (amber)")).add(paint)


def _frame(title: str) -> Chart:
    return Chart(title, margins={"left": 0.35, "right": 0.7, "bottom": 0.3}, height=4.2)


def _picture(ax: "Axes", cells: np.ndarray, preview: Preview, **style: Any) -> Any:
    ax.locator_params(nbins=3)
    ax.tick_params(labelsize=7.5)
    ax.tick_params("y", labelrotation=90)
    left, right, bottom, top = preview.edges
    return ax.imshow(cells, extent=(left, right, bottom, top), interpolation="none", **style)
