"""Random mapped pixels, at which other models can be compared with the map."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Probes:
    """Each array has a row for each pixel."""

    inputs: np.ndarray  # the predictor's
    outputs: np.ndarray  # as mapped, but in the outputs' own units
    zones: np.ndarray

    @classmethod
    def none(cls, inputs: int, outputs: int) -> "Probes":
        return cls(inputs=np.zeros((0, inputs)), outputs=np.zeros((0, outputs)), zones=np.zeros(0, int))

    def joined(self, others: Sequence["Probes"]) -> "Probes":
        names = [each.name for each in fields(self)]
        return Probes(**{name: np.concatenate([getattr(part, name) for part in (self, *others)]) for name in names})
