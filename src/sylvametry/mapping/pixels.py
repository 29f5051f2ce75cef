"""A predictor bound to a set of rasters: from a chunk of pixels to values, and whether it applies to them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..learners.shallow import ShallowTrees
from ..rasters import derived
from ..rasters.bands import BANDS
from ..rasters.predictors import Predictors
from ..rasters.scene import KINDS
from ..text import DataError, say
from . import _kernels
from .binding import Binding
from .packing import pack_domain, pack_network
from .predictor import Predictor
from .student import Student

SCENE_BANDS = len(BANDS)  # A scene's first layers are its bands, and the rest are made from them.
SENTINEL_OFFSET = 0.1  # of reflectance
OFF_BY = 4  # times. A layer's usual value may differ less between areas without a slip in its scale.


class PixelModel:
    def __init__(
        self, predictor: Predictor, layers: Predictors, fixed: Mapping[str, Any], students: Mapping[str, Student]
    ) -> None:
        self.predictor = predictor
        self.binding = Binding(predictor, layers, fixed)
        self._neighbourhoods = pack_domain(predictor, self.binding)
        self._networks = [
            pack_network(student.network, student.trees, self.binding)
            if (student := students.get(output.target))
            else pack_network(output.form, ShallowTrees.none(), self.binding)
            for output in predictor.outputs
        ]

    def __call__(
        self, chunk: np.ndarray, wanted: np.ndarray, values: Sequence[np.ndarray], applicable: np.ndarray
    ) -> None:
        """Write the wanted pixels' outputs, each in its own unit, to `values`, and 1 or 0 to `applicable`."""
        self.binding.fill(chunk)
        applicable[:] = wanted
        _kernels.clear_inapplicable(chunk, self._neighbourhoods, applicable)
        needs_table = not all(self._networks)
        table = chunk[self.binding.rows][:, wanted].T.astype(float) if needs_table else np.empty(0)
        for output, network, out in zip(self.predictor.outputs, self._networks, values, strict=True):
            if network:
                _kernels.predict(chunk, network, out)
            else:
                out[wanted] = output.form.predict(table)
            np.clip(out, output.floor, output.ceiling, out=out)

    def check_scaling(self, sample: np.ndarray) -> None:
        """Refuse imagery whose numbers cannot mean what the plots' did. `sample` is pixels by layers."""
        layers = self.binding.layers
        _check_kind(self.predictor.domain.imagery, layers.kind)
        if not len(sample):
            return
        self._check_offset(sample)
        bands = []
        others = []
        for row, each in zip(self.binding.rows, self.predictor.inputs, strict=True):
            if row >= len(layers.names) or each.kind != "number" or each.role in derived.TERRAIN:
                continue
            low, median, high = np.quantile(sample[:, row], [0.05, 0.5, 0.95])
            if low <= each.high and high >= each.low:
                continue
            if layers.scenes and row < SCENE_BANDS:
                bands.append((each, median))
            elif row >= layers.derived_count and median and not 1 / OFF_BY < abs(each.usual / median) < OFF_BY:
                others.append((each, median))
        # Bands that shift together betray an offset. One alone may be the ground's own doing.
        if suspects := bands if len(bands) > 1 else others:
            each, median = suspects[0]
            message = (
                "This imagery is scaled unlike the model's: {name} was about {then:.4g} on the plots, and is about "
                "{now:.4g} here."
            )
            raise DataError(say(message, name=each.name, then=each.usual, now=median))

    def _check_offset(self, sample: np.ndarray) -> None:
        """No change on the ground lifts all bands alike, and by just that much."""
        if self.binding.layers.kind != "stack":
            return
        inputs = zip(self.binding.rows, self.predictor.inputs, strict=True)
        shifts = np.array([np.median(sample[:, row]) - each.usual for row, each in inputs if row < SCENE_BANDS])
        is_near = np.abs(np.abs(shifts) - SENTINEL_OFFSET) < SENTINEL_OFFSET / 3
        if len(shifts) >= SCENE_BANDS // 2 and is_near.all() and np.ptp(np.sign(shifts)) == 0:
            message = "Every band is about {shift:+.1f} from the model's, which is Sentinel-2's offset. See {@offset}."
            raise DataError(say(message, shift=shifts.mean()))


def _check_kind(fitted: str, given: str) -> None:
    """A stack of reflectances may hold either kind of them."""
    kinds = {fitted, given}
    may_agree = "stack" in kinds and "unscaled" not in kinds
    if fitted and given and fitted != given and not may_agree:
        message = "The model was fitted to {then}, but this imagery holds {now}."
        raise DataError(say(message, then=KINDS[fitted], now=KINDS[given]))
