"""The published height equations, called alone."""

import math

import numpy as np
import pandas as pd
import pytest

from sylvametry.mensuration import height_curves as curves

# Each with its height above breast height at 20 cm, worked by hand.
CASES = [
    (curves.naslund, (1, 0.2), 16),
    (curves.curtis, (21, 1), 20),
    (curves.michailoff, (30, 20), 30 / math.e),
    (curves.wykoff, (30, 42), 30 / math.e**2),
    (curves.power, (2, 0.5), 80**0.5),
    (curves.chapman_richards, (32, math.log(2) / 20, 2), 8),
    (curves.weibull, (24, math.log(4) / 400, 2), 18),
    (curves.korf, (30, 20, 1), 30 / math.e),
    (curves.traditional_1, (25, 2, 1, 25), 40 / math.e),
    (curves.traditional_2, (25, 5, 1, 10), 20),
    (curves.traditional_2_printed, (25, 50, 10, 10), 10),
]


@pytest.mark.parametrize(("curve", "arguments", "above"), CASES)
def test_total_height_from_a_number_an_array_or_a_series(curve, arguments, above):
    assert curve(20, *arguments) == pytest.approx(1.3 + above)
    assert curve(20, *arguments, breast_height=1.37) == pytest.approx(1.37 + above)
    np.testing.assert_allclose(curve(np.array([20, 20]), *arguments), 1.3 + above)
    heights = curve(pd.Series({"oak": 20, "lost": np.nan}), *arguments)
    pd.testing.assert_series_equal(heights, pd.Series({"oak": 1.3 + above, "lost": np.nan}))
