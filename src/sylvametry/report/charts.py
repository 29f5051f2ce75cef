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

Translate = Callable[[Any], str]  # into the report's language
Step = Callable[["Axes", Translate], Any]
GREEN = "#23694a"
AMBER = "#c47f17"
GREY = "#7f9187"
INK = "#1f2a24"
SERIES = [GREEN, AMBER, "#3a6ea5", "#a8434f", "#7a5ca8", "#2a9d9a", "#8a6a4a", GREY]

# In inches: a figure of which a report has three across, or two; and the room for its labels.
SMALL_SIZE = (3.5, 2.7)
WIDE_SIZE = (5.2, 3.5)
MARGINS = {"left": 0.62, "right": 0.12, "bottom": 0.48, "top": 0.1}
TITLE_ROOM = 0.35
SLANTED_NAMES_ROOM = 0.75
X_LABEL_OFFSET = 0.28  # from the axis
Y_LABEL_OFFSET = 0.45
# In inches too: a bar chart grows with its bars, and its margin with their names.
BAR_PITCH = 0.18
BARS_FRAME = 0.8  # the height of all but the bars
BAR_NAMES_GAP = 0.25
LETTER_WIDTH = 0.068  # A Chinese character is as wide as two letters.

# In characters: what fits along each axis, under one class, and under all classes without a slant.
LONGEST_X_LABEL = 56
LONGEST_Y_LABEL = 44
LONGEST_CLASS = 12
LEVEL_NAMES_ROOM = 40
SLANT = 55  # degrees

MOST_POINTS = 3000  # A random sample of so many shows the same cloud.
DENSE_POINTS = 400  # More are drawn smaller and fainter, and as a picture, which keeps the report small.
DENSE_STYLE: dict[str, Any] = {"markersize": 2.4, "alpha": 0.35, "rasterized": True, "markeredgewidth": 0}
SPARSE_STYLE: dict[str, Any] = {"markersize": 3.6, "alpha": 0.6, "rasterized": False, "markeredgewidth": 0}

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sylvametry",  # so that the same chart gives the same file
    "text.parse_math": False,  # A user's header may hold dollar signs.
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


def short(text: str, most: int = 26) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def width_in_letters(text: str) -> int:
    return sum(1 if character.isascii() else 2 for character in text)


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
        x = np.asarray(x, float)
        y = np.asarray(y, float)
        known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        shown = np.random.default_rng(0).permutation(known)[:MOST_POINTS]
        style = DENSE_STYLE if len(shown) > DENSE_POINTS else SPARSE_STYLE
        return self.add(lambda ax, t: ax.plot(x[shown], y[shown], "o", color=colour, label=t(label), **style))

    def line(self, x: Any, y: Any, colour: str = GREEN, label: str = "", **style: Any) -> Self:
        return self.add(lambda ax, t: ax.plot(x, y, color=colour, label=short(t(label)), **{"linewidth": 1.5, **style}))

    def ticks(self, places: Any, names: Any = None) -> Self:
        return self.add(lambda ax, t: ax.set_xticks(places, names))

    def text(self, x: float, y: float, words: str) -> Self:
        return self.add(lambda ax, t: ax.annotate(words, (x, y), color=GREEN, va="center"))

    def guide(self, slope: float, intercept: float = 0.0, colour: str = INK, label: str = "") -> Self:
        """A straight line across whatever has been drawn."""

        def draw(ax: "Axes", t: Translate) -> None:
            ends = np.array(ax.get_xlim())
            heights = intercept + slope * ends
            is_identity = slope == 1  # Only the 1:1 line is worth widening the axis for.
            ax.plot(ends, heights, color=colour, linewidth=0.9, label=t(label), scalex=False, scaley=is_identity)

        return self.add(draw)

    def classes(self, names: Sequence[str], values: Any) -> Self:
        """One point for each class."""
        places = range(len(names))
        is_slanted = sum(len(name) + 2 for name in names) > LEVEL_NAMES_ROOM  # with a space on each side
        alignment: dict[str, Any] = {"rotation": SLANT, "ha": "right"} if is_slanted else {"ha": "center"}
        self.x_label = ""
        self.margins = {"bottom": SLANTED_NAMES_ROOM if is_slanted else MARGINS["bottom"]}

        def draw(ax: "Axes", t: Translate) -> None:
            ax.plot(places, values, "o", color=GREEN)
            ax.set_xticks(
                places, [short(t(name), LONGEST_CLASS) for name in names], rotation_mode="anchor", **alignment
            )
            ax.set_xlim(-0.6, len(names) - 0.4)  # 0.6 beyond the first place and the last

        return self.add(draw)

    def bars(self, names: Sequence[str], values: Any, errors: Any = None) -> Self:
        """Level bars, with the first at the top."""
        places = range(len(names))
        widest = max(width_in_letters(short(name)) for name in names)
        _, least_height = SMALL_SIZE
        self.margins = {"left": BAR_NAMES_GAP + LETTER_WIDTH * widest}
        self.height = max(least_height, BARS_FRAME + BAR_PITCH * len(names))

        def draw(ax: "Axes", t: Translate) -> None:
            ax.barh(places, values, xerr=errors, color=GREEN, height=0.6, error_kw={"ecolor": GREY, "linewidth": 1})
            ax.set_yticks(places, [short(t(name)) for name in names])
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

        width, usual_height = size
        height = self.height or usual_height
        across = width - margins["left"] - margins["right"]
        up = height - margins["bottom"] - margins["top"]
        figure = ShownFigure((width, height))
        ax = figure.add_axes((margins["left"] / width, margins["bottom"] / height, across / width, up / height))
        ax.locator_params(nbins=6 if size == WIDE_SIZE else 5)
        for step in self.steps:
            step(ax, t)
        # Fixed places for the labels spare matplotlib from measuring every tick.
        ax.set_xlabel(short(t(self.x_label), LONGEST_X_LABEL))
        ax.set_ylabel(short(t(self.y_label), LONGEST_Y_LABEL))
        ax.xaxis.set_label_coords(0.5, -X_LABEL_OFFSET / up)
        ax.yaxis.set_label_coords(-Y_LABEL_OFFSET / across, 0.5)
        labelled_lines, _ = ax.get_legend_handles_labels()
        if labelled_lines:
            ax.legend(loc=self.legend)
        return figure
