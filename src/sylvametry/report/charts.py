"""Charts as inline SVG. Their text stays text, so the browser sets it, Chinese included."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..text import translate
from ..work import monitor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .figure import ShownFigure

Translate = Callable[[Any], str]
Step = Callable[["Axes", Translate], Any]
GREEN = "#23694a"
AMBER = "#c47f17"
GREY = "#7f9187"
INK = "#1f2a24"
# In inches: a figure of which a report has three across, or two; and the room for its labels.
SMALL_SIZE = (3.5, 2.7)
WIDE_SIZE = (5.2, 3.5)
MARGINS = {"left": 0.62, "right": 0.12, "bottom": 0.48, "top": 0.1}
TITLE_ROOM = 0.35
SERIES = [GREEN, AMBER, "#3a6ea5", "#a8434f", "#7a5ca8", "#2a9d9a", "#8a6a4a", GREY]
MOST_POINTS = 3000
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sylvametry",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "legend.handlelength": 1.3,
    "legend.labelspacing": 0.25,
}
warnings.filterwarnings("ignore", "Glyph .* missing from", module="sylvametry|matplotlib")


def short(text: str, most: int = 22) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


@dataclass
class Chart:
    """A figure, described step by step and drawn once the language is known."""

    title: str
    x_label: str = ""
    y_label: str = ""
    legend: Any = "upper left"
    steps: list[Step] = field(default_factory=list)
    margins: dict[str, float] = field(default_factory=dict)  # in inches
    height: float | None = None

    def add(self, step: Step) -> Self:
        self.steps.append(step)
        return self

    def points(self, x: Any, y: Any, colour: str = GREY, label: str = "") -> Self:
        x, y = np.asarray(x, float), np.asarray(y, float)
        known = np.flatnonzero(np.isfinite(x + y))
        shown = np.random.default_rng(0).permutation(known)[:MOST_POINTS]
        many = len(shown) > 400
        style: dict[str, Any] = {
            "markersize": 2.4 if many else 3.6,
            "alpha": 0.35 if many else 0.6,
            "rasterized": many,
            "markeredgewidth": 0,
        }
        return self.add(lambda ax, t: ax.plot(x[shown], y[shown], "o", color=colour, label=t(label), **style))

    def line(self, x: Any, y: Any, colour: str = GREEN, label: str = "", **style: Any) -> Self:
        return self.add(lambda ax, t: ax.plot(x, y, color=colour, label=t(label), **{"linewidth": 1.5, **style}))

    def ticks(self, places: Any, names: Any = None) -> Self:
        return self.add(lambda ax, t: ax.set_xticks(places, names))

    def text(self, x: float, y: float, words: str) -> Self:
        return self.add(lambda ax, t: ax.annotate(words, (x, y), color=GREEN, va="center"))

    def guide(self, slope: float, intercept: float = 0.0, colour: str = INK, label: str = "") -> Self:
        """A straight line across whatever has been drawn."""

        def draw(ax: "Axes", t: Translate) -> None:
            ends = np.array(ax.get_xlim())
            ax.plot(
                ends,
                intercept + slope * ends,
                color=colour,
                linewidth=0.9,
                label=t(label),
                scalex=False,
                scaley=slope == 1,
            )

        return self.add(draw)

    def classes(self, names: Sequence[str], values: Any) -> Self:
        """One point for each class."""
        slanted = sum(len(name) + 2 for name in names) > 40
        self.x_label, self.margins = "", {"bottom": 0.75 if slanted else 0.48}

        def draw(ax: "Axes", t: Translate) -> None:
            ax.plot(range(len(names)), values, "o", color=GREEN)
            ax.set_xticks(
                range(len(names)),
                [short(name, 12) for name in names],
                rotation=55 * slanted,
                ha="right" if slanted else "center",
                rotation_mode="anchor",
            )
            ax.set_xlim(-0.6, len(names) - 0.4)

        return self.add(draw)

    def bars(self, names: Sequence[str], values: Any, errors: Any = None) -> Self:
        self.margins = {"left": 0.25 + 0.068 * max(sum(1 if c.isascii() else 2 for c in short(name)) for name in names)}
        self.height = max(2.7, 0.8 + 0.18 * len(names))

        def draw(ax: "Axes", t: Translate) -> None:
            ax.barh(
                range(len(names)),
                values,
                xerr=errors,
                color=GREEN,
                height=0.6,
                error_kw={"ecolor": GREY, "linewidth": 1},
            )
            ax.set_yticks(range(len(names)), [short(t(name)) for name in names])
            ax.invert_yaxis()

        return self.add(draw)

    def svg(self, language: str, wide: bool = False) -> str:
        monitor().check()
        return self._figure(language, WIDE_SIZE if wide else SMALL_SIZE, MARGINS | self.margins).svg()

    def titled_figure(self) -> "ShownFigure":
        """The chart on its own, where no caption names it."""
        figure = self._figure("en", WIDE_SIZE, MARGINS | self.margins | {"top": TITLE_ROOM})
        figure.axes[0].set_title(self.title, loc="left")
        return figure

    def _figure(self, language: str, size: tuple[float, float], margins: dict[str, float]) -> "ShownFigure":
        from .figure import ShownFigure

        def t(text: Any) -> str:
            return str(translate(text, language))

        width = size[0]
        height = self.height or size[1]
        across = width - margins["left"] - margins["right"]
        up = height - margins["bottom"] - margins["top"]
        figure = ShownFigure((width, height))
        ax = figure.add_axes((margins["left"] / width, margins["bottom"] / height, across / width, up / height))
        ax.locator_params(nbins=6 if size == WIDE_SIZE else 5)
        for step in self.steps:
            step(ax, t)
        # Fixed places for the labels spare matplotlib from measuring every tick.
        ax.set_xlabel(short(t(self.x_label), 56))
        ax.set_ylabel(short(t(self.y_label), 44))
        ax.xaxis.set_label_coords(0.5, -0.28 / up)
        ax.yaxis.set_label_coords(-0.45 / across, 0.5)
        if ax.get_legend_handles_labels()[0]:
            ax.legend(loc=self.legend)
        return figure
