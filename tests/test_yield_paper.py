"""The yield paper's treatment of aspect, on simulated plots."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from sylvametry import fit_yield

# The paper's table 1: each aspect class's bearing, and its mean yield in m³/ha.
ASPECTS = {"NE": (45, 169.42), "SE": (135, 215.12), "SW": (225, 198.00), "NW": (315, 154.33)}


@pytest.fixture(scope="module")
def plots():
    rng = np.random.default_rng(0)
    sector = np.resize(list(ASPECTS), 60)
    bearing, mean = np.array([ASPECTS[name] for name in sector]).T
    table = pd.DataFrame({"sector": sector, "aspect": bearing + rng.uniform(-20, 20, 60), "e": rng.normal(0, 5, 60)})
    return table.assign(volume=mean + table.e - table.groupby("sector").e.transform("mean"))


def test_aspect_has_a_coefficient_for_each_class(plots):
    result = fit_yield(plots, target="volume", inputs="aspect", method="dummy-regression")
    coefficients = result.class_coefficients.set_index("class").coefficient.round(2)
    assert coefficients.to_dict() == {"NE": 1.10, "SE": 1.39, "SW": 1.28, "NW": 1.00}
    theirs = smf.ols("volume ~ C(sector, Treatment('NE'))", plots).fit()
    ours = result.regressions.query("candidate == 'dummy-regression'")
    assert sorted(ours.coefficient) == pytest.approx(sorted(theirs.params))
    assert list(result.predictions.volume_predicted) == pytest.approx(list(theirs.fittedvalues))


@pytest.mark.parametrize("method", ["paper", "coefficient-regression"])
def test_a_bearing_predicts_as_its_class_does(plots, method):
    settings = {"network": "max_epochs=50"} if method == "paper" else {}
    model = fit_yield(plots, target="volume", inputs="aspect", method=method, **settings).model
    bearings = pd.DataFrame({"aspect": [22.5, 45, 67.4, 135, 359, 1]})
    low, middle, high, south_east, west_of_north, east_of_north = model.predict(bearings).volume_predicted
    assert low == middle == high != south_east
    assert west_of_north == east_of_north


def test_class_means_may_name_aspects(plots):
    means = pd.DataFrame({"factor": "aspect", "class": ["NE", "东南", "south-west", "NW"], "mean": [10, 20, 30, 40]})
    result = fit_yield(plots, target="volume", inputs="aspect", method="coefficient-regression", class_means=means)
    assert list(result.class_coefficients.coefficient) == [1, 2, 3, 4]


def test_aic_is_that_of_statsmodels_with_the_variance_counted(stands):
    """Twice the depth adds no parameter, as it repeats the depth."""
    table = stands[:80].assign(twice_the_depth=2 * stands.soil_depth_cm)
    result = fit_yield(table, inputs="age,slope_position,soil_depth_cm,twice_the_depth", method="dummy-regression")
    table["class_mean"] = table.groupby("slope_position").volume_m3_ha.transform("mean")
    ours = result.regressions.groupby("candidate").aic.unique()
    for name, term in (("dummy-regression", "C(slope_position)"), ("coefficient-regression", "class_mean")):
        theirs = smf.ols(f"volume_m3_ha ~ age + {term} + soil_depth_cm", table).fit()
        assert list(ours[name]) == pytest.approx([theirs.info_criteria("aic", dk_params=1)], rel=1e-10)


def test_a_poorest_class_that_the_plots_lack_sets_the_divisor(plots):
    means = pd.DataFrame({"factor": "sector", "class": [*ASPECTS, "cliff"], "mean": [10, 20, 30, 40, 5]})
    result = fit_yield(plots, target="volume", inputs="sector", class_means=means)
    coefficients = result.class_coefficients.set_index("class").coefficient
    assert coefficients.to_dict() == {"NE": 2, "SE": 4, "SW": 6, "NW": 8}
