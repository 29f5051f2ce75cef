"""Diameters along stems, and each section's volume."""

from dataclasses import dataclass

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.dimensions import BREAST_HEIGHT
from ...fieldbook.keys import median_by
from ...mensuration.sections import cone, huber, share_below_top, smalian

OVER_BARK = "volume"
UNDER_BARK = "volume_under_bark"
MERCHANTABLE = "merchantable_{}"
# Each volume that is a part of another, after that other.
PARTS = [
    (UNDER_BARK, OVER_BARK),
    (MERCHANTABLE.format(OVER_BARK), OVER_BARK),
    (MERCHANTABLE.format(UNDER_BARK), UNDER_BARK),
    (MERCHANTABLE.format(UNDER_BARK), MERCHANTABLE.format(OVER_BARK)),
]


@dataclass(frozen=True, kw_only=True)
class Points:
    """The usable measurements, stem by stem and from the ground up. Diameters are in cm, and the rest in metres."""

    book: Fieldbook
    rows: np.ndarray
    stem: np.ndarray
    height: np.ndarray
    length: np.ndarray | None  # of the section that each is the middle of; None where they are the sections' ends
    diameters: dict[str, np.ndarray]  # by the name of the volume that they give
    total_heights: np.ndarray  # of each stem

    @property
    def is_first(self) -> np.ndarray:
        return np.append(True, np.diff(self.stem) > 0)

    @property
    def is_last(self) -> np.ndarray:
        return np.append(np.diff(self.stem) > 0, True)

    @property
    def reach(self) -> np.ndarray:
        """How far the measured wood goes beyond each point, at the ends of a stem."""
        return np.zeros(len(self.rows)) if self.length is None else self.length / 2

    def tip_lengths(self) -> np.ndarray:
        """On each stem's last point, what is left up to its top; 0 on the others."""
        left = self.total_heights[self.stem] - self.height - self.reach
        return np.where(self.is_last, np.maximum(left, 0), 0)

    def stump_lengths(self) -> np.ndarray:
        return np.where(self.is_first, np.maximum(self.height - self.reach, 0), 0)

    def diameters_at_breast_height(self) -> np.ndarray:
        """Of each stem, where a point lies there."""
        is_there = np.isclose(self.height, BREAST_HEIGHT, atol=0.08)  # 4.5 ft is 1.37 m
        return median_by(np.where(is_there, self.stem, -1), self.diameters[OVER_BARK], len(self.total_heights))


def section_volumes(points: Points, top: float | None, whole_stem: bool) -> dict[str, np.ndarray]:
    """Volumes [m³] by name. Each point has that of the section above it, or around it, and any stump or tip."""
    volumes = {}
    for name, diameters in points.diameters.items():
        volumes[name] = _of_sections(points, diameters, np.ones(len(diameters)))
        if whole_stem:
            volumes[name] += huber(diameters, points.stump_lengths()) + _tips(points, diameters)
    if top is not None:
        over = points.diameters[OVER_BARK]
        share = share_below_top(points.stem, over, _upper(points, over), top)
        for name, diameters in points.diameters.items():
            volumes[MERCHANTABLE.format(name)] = _of_sections(points, diameters, share)
    return volumes


def _upper(points: Points, values: np.ndarray) -> np.ndarray:
    """At the upper end of each point's section. A middle stands for its whole section."""
    return values if points.length is not None else np.where(points.is_last, values, np.roll(values, -1))


def _of_sections(points: Points, diameters: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Of that share of each section's length, from its lower end."""
    if points.length is not None:
        return huber(diameters, share * points.length)
    at_cut = diameters + share * (_upper(points, diameters) - diameters)
    return smalian(diameters, at_cut, share * (_upper(points, points.height) - points.height))


def _tips(points: Points, diameters: np.ndarray) -> np.ndarray:
    """The cone that narrows evenly from the last point to the top, less what the last section holds of it."""
    lengths = points.tip_lengths()
    from_point = lengths + points.reach
    return cone(diameters * np.divide(lengths, from_point, out=np.zeros(len(lengths)), where=from_point > 0), lengths)
