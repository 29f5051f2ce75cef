"""A map and its totals, in the volume report and in a report of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from ..mapping.draw import preview_step
from ..mapping.totals import Mapped
from ..rasters.write import NODATA
from ..text import say
from .blocks import Figures, Listing, Section
from .charts import AMBER, INK, Chart
from .page import document

METHOD = [
    say(
        "The model-assisted total is the map's sum plus the area times the mean held-out residual of the plots inside, "
        "allowing for the mean gap between the folds' models and the one mapped. "
        "Its standard error is taken over clusters within strata, and leaves out any error in the area itself."
    ),
    say(
        "Each zone is estimated from its own plots, and then takes a share of the small difference from the whole, so "
        "that the zones add up."
    ),
    say(
        "A pixel is outside the area of applicability if no plot is near it, with inputs weighted by importance "
        "(Meyer and Pebesma 2021), or if any input is far beyond the plots' range."
    ),
]


def sections(mapped: Mapped, plots: np.ndarray | None = None) -> list[Section]:
    region, step = mapped.mapper.region, preview_step(mapped.mapper)
    extent, grid = region.extent, region.predictors.grid
    left, top = extent.col_off // step, extent.row_off // step
    cells = mapped.preview[
        :,
        top : -(-(extent.row_off + extent.height) // step),
        left : -(-(extent.col_off + extent.width) // step),
    ]
    values, trusted = np.ma.masked_array(cells, np.broadcast_to(cells[1] == NODATA["uint8"], cells.shape))
    x, y = grid.points(step * np.array([left, left + cells.shape[2]]), step * np.array([top + cells.shape[1], top]))
    low, high = np.quantile(values.compressed(), [0.01, 0.99]) if values.count() else (0, 1)
    colours = "YlGn"
    if low < 0:  # A change: losses and gains part at zero.
        colours, high = "BrBG", max(-low, high)
        low = -high

    def picture(ax: Axes, image: np.ndarray, **style: Any) -> Any:
        ax.locator_params(nbins=3)
        ax.tick_params(labelsize=7.5)
        ax.tick_params("y", labelrotation=90)
        return ax.imshow(image, extent=(*x, *y), interpolation="none", **style)

    def value(ax: Axes, t: Callable[[Any], str]) -> None:
        ax.figure.colorbar(
            picture(ax, values, cmap=colours, vmin=low, vmax=high), cax=ax.inset_axes((1.03, 0.1, 0.035, 0.8))
        )

    def trust(ax: Axes, t: Callable[[Any], str]) -> None:
        picture(ax, trusted, cmap=ListedColormap([AMBER, "#dbe8df"]), vmin=0, vmax=1)
        if plots is not None:
            ax.plot(*grid.points(*plots[:, :3000]), ".", color=INK, markersize=2, scalex=False, scaley=False)

    margins = {"left": 0.35, "right": 0.7, "bottom": 0.3}
    charts = [
        Chart(mapped.mapper.descriptions[0], margins=margins, height=4.2).add(value),
        Chart(say("Unlike any plot (amber)"), margins=margins, height=4.2).add(trust),
    ]
    totals = mapped.totals.dropna(axis=1, how="all")
    return [
        Section(say("Map"), [Figures(charts, wide=True)]),
        Section(say("Totals"), [Listing(totals, most=60)]),
    ]


def render(mapped: Mapped, language: str) -> str:
    model, predictors = mapped.mapper.model, mapped.mapper.region.predictors
    source = say(
        "{job} model · method {method} · held-out RMSE {rmse:.4g}",
        job=model.job,
        method=model.method,
        rmse=model.outcomes[0].rmse,
    )
    parts = [*sections(mapped), Section(say("Data"), predictors.remarks), Section(say("Method"), METHOD[-1:])]
    return document(say("Map"), source, mapped.answer, mapped.warnings, parts, language)
