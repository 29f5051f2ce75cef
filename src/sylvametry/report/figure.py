"""A matplotlib figure that shows itself in a notebook."""

import io

import matplotlib
from matplotlib.figure import Figure

DOTS_PER_INCH = 170  # of the dense clouds of points, which are kept as pictures


class ShownFigure(Figure):
    """Unlike a plain one, it is displayed even where pyplot was never imported."""

    def svg(self) -> str:
        text = io.StringIO()
        self.savefig(
            text, format="svg", dpi=DOTS_PER_INCH, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
        return text.getvalue()[text.getvalue().index("<svg") :]

    def _repr_svg_(self) -> str:
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            return self.svg()
