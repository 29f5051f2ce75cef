"""The three networks of dominant height that the site-index paper prints (see docs/methods.md).

They were fitted to 59 plots of mixed, uneven-aged forest in Guangdong. Their heights may fall with age, or below zero,
so they are for reproducing the paper. It does not print its scaling or its class codes: the ranges of its table 1 and
the codes of China's inventory are assumed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Range(NamedTuple):
    """The values that are scaled to −1 and 1."""

    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.high + self.low) / 2

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


HEIGHTS = Range(8.0, 21.4)  # m
SITE_FACTORS = {  # in the networks' order, after age
    "elevation": Range(25, 1458),  # m
    "aspect": Range(1, 9),
    "slope_position": Range(1, 6),
    "slope": Range(0, 44),  # degrees
    "soil_depth": Range(40, 120),  # cm, though printed as mm
    "humus_depth": Range(0, 25),  # cm
}


@dataclass(frozen=True, kw_only=True)
class PrintedNetwork:
    """One hidden layer of tanh units and a linear output, on values scaled to [−1, 1]."""

    ages: Range  # years
    output_bias: float
    units: list[list[float]]  # a row of the paper's table for each: its input weights, bias and output weight

    @property
    def takes_site_factors(self) -> bool:
        *input_weights, _, _ = self.units[0]
        return len(input_weights) > 1

    @property
    def output_weights(self) -> np.ndarray:
        return np.array([output_weight for *_, output_weight in self.units])

    def hidden_layer(self, ranges: Sequence[Range]) -> tuple[np.ndarray, np.ndarray]:
        """The weights (inputs by units) and biases for unscaled inputs that have these ranges."""
        scaled_weights = np.array([input_weights for *input_weights, _, _ in self.units]).T
        scaled_biases = np.array([bias for *_, bias, _ in self.units])
        weights = scaled_weights / np.array([[each.half_width] for each in ranges])
        return weights, scaled_biases - np.array([each.middle for each in ranges]) @ weights


NETWORKS = {  # by the numbers of the paper's tables
    2: PrintedNetwork(
        ages=Range(4, 60),
        output_bias=-0.2074,
        units=[
            [3.7902, -3.9049, 0.1073],
            [-3.9756, 1.4904, -0.2042],
            [4.225, 3.3559, 0.1841],
        ],
    ),
    # The last output weight is misprinted, and is read as -0.01551.
    3: PrintedNetwork(
        ages=Range(4, 60),
        output_bias=0.7162,
        units=[
            [1.3148, -1.4034, -1.3937, 0.1498, -1.1108, 0.9233, 0.073, -1.4367, 0.6108],
            [1.0506, -0.2397, 0.3005, 0.1901, 0.1051, 1.2414, 1.3908, -1.868, -0.5482],
            [-0.4826, -1.9613, -0.692, -0.4314, 0.1152, 0.1889, -0.024, -1.3557, 0.421],
            [-0.6563, -0.478, -0.0974, 0.4445, 0.9485, 1.2817, -1.283, 1.1331, -0.7609],
            [-0.7148, -0.6191, -1.1239, -0.2777, 0.8194, 0.7793, -1.5294, 0.8581, 0.0861],
            [-0.0472, 0.5752, -0.1441, 1.0348, -1.3923, -0.2696, 0.3712, -1.7259, 0.3563],
            [0.5899, -0.1063, 1.4982, 0.5699, 0.987, 0.625, -0.4749, 0.4713, 0.5179],
            [-0.4856, -0.8743, 1.2229, -0.0379, -0.8677, 1.5583, -0.899, 0.3467, -0.0391],
            [-1.8003, -0.6688, -0.8537, -1.2504, 0.5775, -0.0441, 0.9342, 0.0921, -0.2655],
            [0.2032, 1.4064, -1.3962, -0.9317, -0.9294, 0.9153, -2.1874, -0.7146, -0.2797],
            [0.8255, -0.0823, -0.529, 0.485, -1.8462, -0.136, -0.8461, 0.9299, -0.5155],
            [-0.7594, 0.5538, 0.1478, -1.0403, 0.7066, 0.2442, 1.3123, -1.336, -1.0706],
            [-0.6373, 1.4111, -0.5219, -0.3809, 0.4808, 0.5429, 1.6014, -1.0058, 0.0988],
            [0.3435, -1.9826, 1.08, 1.3958, 0.7784, 0.6846, 0.3376, 1.0683, -1.1735],
            [0.1209, -1.1708, -0.8136, -0.4141, 1.1262, 1.6565, 0.6568, -1.7415, -0.01551],
        ],
    ),
    8: PrintedNetwork(
        ages=Range(3, 71),
        output_bias=-0.5512,
        units=[
            [-0.6473, 0.7771, -0.4375, -0.8428, 0.8677, -1.2902, 0.4989, 2.0138, -0.2833],
            [0.3036, -0.8492, -1.1936, 1.4538, -0.3098, -0.3854, 0.2491, -2.3007, -0.7039],
            [-0.8452, -0.9141, -0.6433, 0.4937, -0.2759, -0.5105, -1.1043, 1.606, -0.1953],
            [-0.005, -1.3491, 0.86, -1.6127, -0.4761, -0.0442, 0.9927, 1.0547, 0.2053],
            [0.2045, -1.0459, 0.4439, 0.5953, 0.2606, 1.1624, 1.0349, -1.3441, 0.2478],
            [0.8728, 0.7324, -0.2837, -1.0113, -0.0121, 0.9514, 1.3163, -1.0562, -0.2906],
            [-0.0573, -0.3829, -1.3224, 0.911, -1.5355, -0.0439, 0.2024, 0.3507, 0.6909],
            [-0.6804, -1.2424, 0.3974, 1.2627, -0.7882, 0.5083, -0.0585, 0.3558, -0.9763],
            [0.2556, 1.2727, -1.61, -0.7417, -0.2247, -0.2345, -1.5203, 0.1383, -0.7561],
            [0.8668, 0.0777, 0.693, -0.6192, -1.3449, 0.5368, 1.1601, 0.4812, -0.2877],
            [-0.1614, 1.4105, -0.549, -0.5352, -0.8829, 0.976, 0.7367, -0.7669, -0.0048],
            [-0.9727, -0.6407, 0.1721, -0.1667, 1.1745, -0.9367, 1.0597, -1.4187, -0.64],
            [0.5089, -1.3067, -0.4642, -0.8233, 0.524, 0.7577, -0.6053, 1.5547, 0.0987],
            [0.5353, 0.2901, -1.3242, 1.021, 0.717, -0.735, 0.2492, 1.695, 0.2532],
            [0.0079, -0.2861, -0.2794, -0.1746, -1.4434, -1.1729, 0.9769, 2.0984, -0.4665],
        ],
    ),
}


def guangdong_height(
    age: Any,
    *,
    table: int,
    elevation: Any = None,
    aspect: Any = None,
    slope_position: Any = None,
    slope: Any = None,
    soil_depth: Any = None,
    humus_depth: Any = None,
) -> Any:
    """Dominant height [m] at `age` [years], by the network in the paper's `table` 2, 3 or 8.

    Table 2's takes age alone. The others need all six site factors: `elevation` [m], `aspect` coded 1 (north) to
    8 (north-west) or 9 (flat), `slope_position` coded 1 (ridge) to 6 (flat), `slope` [degrees], `soil_depth` [cm] and
    `humus_depth` [cm]. Each may be a number, an array or a Series. A blank gives a blank.
    """
    if table not in NETWORKS:
        raise ValueError(f"The paper prints networks in its tables 2, 3 and 8, not {table!r}.")
    network = NETWORKS[table]
    factors = dict(zip(SITE_FACTORS, (elevation, aspect, slope_position, slope, soil_depth, humus_depth), strict=True))
    given = {name: value for name, value in factors.items() if value is not None}
    if network.takes_site_factors and (lacking := [name for name in factors if name not in given]):
        raise ValueError(f"The network of table {table} also needs {', '.join(lacking)}.")
    if given and not network.takes_site_factors:
        raise ValueError(f"The network of table {table} takes age alone, not {', '.join(given)}.")

    inputs = [age, *given.values()]
    weights, biases = network.hidden_layer([network.ages, *(SITE_FACTORS[name] for name in given)])
    hidden = [np.tanh(_weighted_sum(own, inputs) + bias) for own, bias in zip(weights.T, biases, strict=True)]
    scaled = _weighted_sum(network.output_weights, hidden) + network.output_bias
    return HEIGHTS.middle + HEIGHTS.half_width * scaled


def _weighted_sum(weights: np.ndarray, values: list[Any]) -> Any:
    """Term by term, so that numbers, arrays and Series may be mixed."""
    return sum(weight * value for weight, value in zip(weights, values, strict=True))
