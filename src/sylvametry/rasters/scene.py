"""One satellite scene: its six bands, their scaling, and its quality layers."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..text import say
from .grid import Grid, overlap, place
from .quality import Quality
from .source import Source

LARGEST_METADATA = 1_000_000  # bytes
KINDS = {
    "surface": say("surface reflectance"),
    "top": say("top-of-atmosphere reflectance"),
    "stack": say("scaled reflectance"),
    "unscaled": say("unscaled numbers"),
}


class Scaling(NamedTuple):
    """Each band's reflectance is its stored number times its gain, plus its offset."""

    gain: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Scene:
    sources: tuple[Source, ...]  # that together hold the six bands
    gain: np.ndarray
    offset: np.ndarray
    kind: str
    quality: tuple[Quality, ...]  # A pixel must pass them all.
    files: tuple[Path, ...]

    @property
    def is_swath(self) -> bool:
        """Whether it is a product as delivered, whose files are blank beyond the satellite's swath."""
        return self.kind in ("surface", "top")

    def onto(self, grid: Grid) -> "Scene":
        # The nearest pixel keeps a band's value together with its quality flags.
        placed = tuple(source.onto(grid, classes=True) for source in self.sources)
        return replace(self, sources=placed, quality=tuple(layer.onto(grid) for layer in self.quality))

    def read(self, window: Window, strays: list[int]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """The six bands unscaled, the pixels that were imaged, and those of them that are clear."""
        first = self.sources[0]
        if self.is_swath:
            bands = [source.raw(window)[0] for source in self.sources]
            imaged = np.logical_and.reduce([band > 0 for band in bands])
            clear = imaged.copy()
        else:
            stack = first.read(window, strays)
            bands = list(stack)
            imaged = np.zeros(stack.shape[1:], bool)
            if within := first.extent and overlap(first.extent, window):
                imaged[place(within, window)] = True
            clear = np.isfinite(stack).all(axis=0) & stack.any(axis=0)
        if np.dtype(first.dtype).kind in "iu":  # A saturated detector is recorded as the largest value there is.
            saturated = np.iinfo(first.dtype).max
            for band in bands:
                if not band.max() < saturated:
                    clear &= band < saturated
        for layer in self.quality:
            clear &= layer.passes(window)
        return bands, imaged, clear
