"""What a map is made from: anything that gives outputs from named inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..modelling.domain import Domain
from ..modelling.inputs import Input
from ..modelling.outcome import Outcome


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """The outputs are mapped in one pass, as bands in this order. They share the inputs and the `domain`."""

    inputs: list[Input]  # each is matched to a layer by its name
    outputs: list[Outcome]  # each is mapped under the name of its target
    domain: Domain
    constants: Mapping[str, float] = field(default_factory=dict)  # inputs that need no layer, with their values
    is_blend: bool = False  # whether the outputs are the default's, for which a quicker student may stand in
    plot_hectares: float | None = None  # where the outputs are per plot, and are to be mapped per hectare
