"""A map and its totals, as sections of a report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ..mapping.draw import Preview
from ..mapping.estimates import ASSISTED, MAP_ALONE, SMALL_AREA
from ..mapping.totals import Mapped, Totals
from ..rasters.outlines import border_lines
from ..text import Text, say
from .blocks import Figures, Section
from .charts import AMBER, INK, Chart, Translate
from .headings import headed
from .listing import Listing
from .names import labelled, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOTALS_METHOD = [
    say(
        "The model-assisted total is the map's sum plus the area times the mean held-out residual of the plots inside, "
        "allowing for the mean gap between the folds' models and the one mapped. "
        "Its standard error is taken over clusters within strata, and leaves out any error in the area itself."
    ),
    say(
        "A zone with ten plots or clusters is estimated in the same way from its own. A smaller one gets a unit-level "
        "EBLUP (Battese, Harter and Fuller 1988) on the held-out predictions, averaged over the likely variances "
        "between zones. The small zones first, and then all, share the difference from the whole, so that they add up."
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
MOST_POINTS_AS_LINES = 5000  # Outlines with more are kept as a picture, which keeps the report small.
BAR_SHARE = 0.3  # of the map's width: the longest that its scale bar may be
AREAS = ("area_ha", "unmapped_ha", "outside_applicability_ha")
ESTIMATORS = {ASSISTED: say("own plots"), SMALL_AREA: say("borrowed"), MAP_ALONE: say("map alone"), "": ""}


def around(mapped: Mapped, others: list[Section], plots: np.ndarray | None = None) -> list[Section]:
    """A report's sections: the maps and totals, then the `others`. A map with no skill comes after them all.

    `plots` are the x and the y of the plots to mark.
    """
    ground = _Ground.of(mapped)

    def charts(has_skill: bool) -> dict[str, Chart]:
        own = [each for each in mapped.outputs if each.has_skill == has_skill]
        return {"map" if len(mapped.outputs) == 1 else f"map_{each.name}": _map(ground, each) for each in own}

    useful = charts(has_skill=True)
    useless = charts(has_skill=False)
    (useful or useless)["applicability"] = _applicability(ground, plots)
    tables = [table for each in mapped.outputs for table in _tables(each, is_named=len(mapped.outputs) > 1)]
    return [
        Section(say("Map"), [Figures(useful, wide=True)] if useful else []),
        Section(say("Totals"), tables),
        *others,
        Section(say("The map, which has no skill"), [Figures(useless, wide=True)] if useless else []),
    ]


def _tables(totals: Totals, is_named: bool) -> list[Listing]:
    """The estimates, if there are any, and then the map's own figures."""
    zones = [say("(no zone)") if name == "(no zone)" else name for name in totals.table.zone[1:]]
    table = totals.table.assign(
        zone=pd.Series([say("All"), *zones], dtype=object),
        estimator=pd.Series([ESTIMATORS[name] for name in totals.table.estimator], dtype=object),
    )
    headings = {
        "mean": labelled(say("Mean"), totals.map_unit),
        "total": labelled(say("Total"), totals.unit),
        "standard_error": say("± its standard error"),
        "lower": say("95% from"),
        "upper": say("to"),
        "estimator": say("Estimated by"),
        "map_mean": labelled(say("Map mean"), totals.map_unit),
        "map_total": labelled(say("Map sum"), totals.unit),
    }

    in_one_unit = (["mean", "mean_standard_error"], ["total", "standard_error", "lower", "upper"], list(AREAS))
    alike = [{headings.get(name, name) for name in group} for group in in_one_unit]

    def listing(columns: list[str], title: Text) -> Listing:
        shown = table[["zone", "area_ha", *columns]].dropna(axis=1, how="all").pipe(headed, headings)
        caption = say("{name}: {text}", name=named(totals.target), text=title) if is_named else title
        return Listing(shown, most=MOST_ZONES_LISTED, caption=caption, alike=[set(shown) & group for group in alike])

    own = listing(["unmapped_ha", "outside_applicability_ha", "map_mean", "map_total"], say("The map's own figures"))
    if np.isnan(totals.whole["mean"]):
        return [own]
    estimates = ["plots", "mean", "mean_standard_error", "total", "standard_error", "lower", "upper", "estimator"]
    return [listing(estimates, say("Estimates")), own]


@dataclass(frozen=True, kw_only=True)
class _Ground:
    """What every picture of the area shares."""

    preview: Preview
    borders: np.ndarray | None  # of the zones, as x and y
    metres: np.ndarray  # in one unit of x, and of y, at the middle

    @classmethod
    def of(cls, mapped: Mapped) -> "_Ground":
        preview = mapped.preview
        left, right, bottom, top = preview.edges
        grid = mapped.grid
        _, row = grid.pixels((left + right) / 2, (bottom + top) / 2)
        steps = np.hypot(*np.reshape(grid.transform[:6], (2, 3))[:, :2])
        cell = abs(right - left) / preview.applicable.shape[1]
        return cls(
            preview=preview,
            borders=None if mapped.zone_shapes is None else border_lines(mapped.zone_shapes, cell / 4),
            metres=grid.cell_sizes(Window(0, int(row), 1, 1))[0] / steps,
        )

    def picture(self, ax: "Axes", cells: np.ndarray, **style: Any) -> Any:
        ax.locator_params(nbins=3)
        ax.tick_params(labelsize=7.5)
        ax.tick_params("y", labelrotation=90)
        left, right, bottom, top = self.preview.edges
        across, up = self.metres
        image = ax.imshow(cells, extent=(left, right, bottom, top), aspect=up / across, interpolation="none", **style)
        if self.borders is not None:
            is_dense = self.borders.shape[1] > MOST_POINTS_AS_LINES
            line: dict[str, Any] = (
                {"linewidth": 0.25, "alpha": 0.4, "rasterized": True} if is_dense else {"linewidth": 0.6}
            )
            ax.plot(*self.borders, color=INK, scalex=False, scaley=False, **line)
        self._scale_bar(ax, abs(right - left) * across)
        return image

    def _scale_bar(self, ax: "Axes", map_metres: float) -> None:
        """Under the map, where it hides nothing. Its length is 1, 2 or 5 times a power of ten."""
        from matplotlib.transforms import offset_copy

        lengths = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(BAR_SHARE * map_metres))
        metres = lengths[lengths <= BAR_SHARE * map_metres].max()
        below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-26, units="points")
        ax.plot([0, metres / map_metres], [0, 0], "|-", color=INK, linewidth=1.5, transform=below, clip_on=False)
        words = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        ax.text(metres / map_metres + 0.02, 0, words, transform=below, va="center", color=INK)


def _map(ground: _Ground, totals: Totals) -> Chart:
    values = ground.preview.outputs[totals.name]
    low, high = np.quantile(values.compressed(), COLOUR_SPAN) if values.count() else (0, 1)
    colours = "YlGn"
    if low < 0:  # A change: losses and gains part at zero.
        colours = "BrBG"
        high = max(-low, high)
        low = -high

    def paint(ax: "Axes", translate: Translate) -> None:
        image = ground.picture(ax, values, cmap=colours, vmin=low, vmax=high)
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.1, 0.035, 0.75)))
        bar.ax.set_title(totals.map_unit, loc="left", fontsize=9)

    return _frame(named(totals.target)).add(paint)


def _applicability(ground: _Ground, plots: np.ndarray | None) -> Chart:
    def paint(ax: "Axes", translate: Translate) -> None:
        from matplotlib.colors import ListedColormap

        ground.picture(ax, ground.preview.applicable, cmap=ListedColormap([AMBER, PALE_GREEN]), vmin=0, vmax=1)
        if plots is not None:
            ax.plot(*plots[:, :MOST_PLOTS_DRAWN], ".", color=INK, markersize=2, scalex=False, scaley=False)

    return _frame(say("Unlike any plot (amber)")).add(paint)


def _frame(title: str) -> Chart:
    return Chart(title, margins={"left": 0.35, "right": 0.7, "bottom": 0.5}, height=4.4)
