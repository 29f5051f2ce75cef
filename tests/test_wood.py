import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from sylvametry import fit_wood
from sylvametry.demo import wood

TARGETS = ["moe_mpa", "axial_shrinkage_pct"]


@pytest.fixture(scope="module")
def samples():
    table = wood.samples()
    table.loc[::3, "moe_mpa"] = np.nan
    return table


@pytest.fixture(scope="module")
def result(samples):
    return fit_wood(samples, target=TARGETS)


def test_simulated_table_has_the_papers_shape():
    table = wood.samples()
    assert table.shape[1] == 2 + 18 + 7
    assert all(
        table[name].between(low, high).all() for name, (low, high, *_) in (wood.ANATOMY | wood.PROPERTIES).items()
    )


def test_a_sample_that_lacks_one_property_trains_the_others(samples, result):
    best = result.scores[result.scores.delivered]
    assert list(best.rows) == [samples.moe_mpa.count(), len(samples)]
    assert best.r2.min() > 0.75
    assert result.predictions.moe_mpa_predicted.notna().all()
    assert "grnn" in set(result.scores.candidate)
    assert not set(result.model.columns()) & {"tree", *wood.PROPERTIES}


def test_finds_the_one_variable_worth_measuring(result):
    curve = result.tables["variables_needed"].query("target == 'axial_shrinkage_pct'")
    assert list(curve.added[curve.enough]) == ["microfibril_angle_deg"]
    assert result.tables["variables_picked"].query("target == 'axial_shrinkage_pct'").folds_picked.iloc[0] == 5
    assert "From pith to bark" in result.report()


def test_selection_inside_the_folds_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(size=(60, 30))).add_prefix("x").assign(tree=np.arange(60) // 3, y=rng.normal(size=60))
    )
    result = fit_wood(table, target="y", inputs=list(table.columns[:30]))
    assert result.tables["variables_needed"].rmse.min() > 0.95 * table.y.std()


def test_paper_recipe(samples):
    result = fit_wood(samples, target="mor_mpa", method="paper", start="ray_proportion", bins=10, spread=0.3)
    checks = result.tables["output_on_target"]
    overall = checks.iloc[0]
    line = stats.linregress(result.held_out.observed, result.held_out.predicted)
    assert [overall.test_slope, overall.test_intercept, overall.test_r] == pytest.approx(
        [line.slope, line.intercept, line.rvalue]
    )
    assert overall.fit_r > overall.test_r + 0.1  # A narrow GRNN reproduces its own samples.
    assert checks.position.iloc[-5].startswith("10 (thin")
    assert result.tables["key_variables"].inputs.str.contains("microfibril_angle_deg").sum() == 4
    shares = np.linalg.eigvalsh(samples.iloc[:, 2:20].corr())[::-1] / 18
    assert list(result.tables["components"].iloc[0, 1:]) == pytest.approx(list(shares[shares > 0.05]))
    assert "three kinds of model" in result.report()


def test_key_variables_go_through_the_components_too():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 3)), columns=["a", "c", "idle"]).assign(tree=np.arange(90) // 3)
    table["b"] = table.a + rng.normal(0, 0.3, 90)
    table["y"] = 50 + 3 * table.a + 5 * table.b + 4 * table.c + rng.normal(0, 0.5, 90)
    result = fit_wood(table, target="y", inputs="a,b,c,idle", method="paper-key-both", spread=0.5, enter=0.001)
    assert set(result.tables["key_variables"].inputs.iloc[-1].split(", ")) == {"a", "b", "c"}
    components = PCA().fit(key := scale(table[["a", "b", "c"]]))
    assert components.explained_variance_ratio_[2] < 0.05
    points = components.transform(key)[:, :2]
    weights = np.exp(-((0.8326 * cdist(points, points) / 0.5) ** 2))
    assert list(result.predictions.y_predicted) == pytest.approx(list(weights @ table.y / weights.sum(axis=1)))


def test_radiata(data):
    result = fit_wood(data / "wood/radiata_rings.csv")
    assert list(result.scores.target.unique()) == ["density_kg_m3", "moe_gpa"]
    assert "22 groups of tree" in result.summary().validation[0]
