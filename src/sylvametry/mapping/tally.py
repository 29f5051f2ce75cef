"""What adds up over the windows of a map."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Each array of sums has a place for the ground that is in no zone, and then one for each zone."""

    mapped_ha: np.ndarray
    unmapped_ha: np.ndarray
    inapplicable_ha: np.ndarray
    unseen_ha: np.ndarray  # of a class that no plot has
    amounts: np.ndarray  # outputs by zones: the sum of each pixel's value times its hectares
    stray_cells: int  # with a nodata code that their file does not declare
    outlines: np.ndarray  # of the scenes, where they are the area; see `rasters.footprints.outline`

    @classmethod
    def zero(cls, outputs: int, zones: int) -> "Tally":
        return cls(
            mapped_ha=np.zeros(1 + zones),
            unmapped_ha=np.zeros(1 + zones),
            inapplicable_ha=np.zeros(1 + zones),
            unseen_ha=np.zeros(1 + zones),
            amounts=np.zeros((outputs, 1 + zones)),
            stray_cells=0,
            outlines=np.zeros((0, 3)),
        )

    def __add__(self, other: "Tally") -> "Tally":
        names = [each.name for each in fields(self) if each.name != "outlines"]
        sums = {name: getattr(self, name) + getattr(other, name) for name in names}
        return Tally(**sums, outlines=np.vstack([self.outlines, other.outlines]))
