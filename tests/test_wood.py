import numpy as np
import pandas as pd
import pytest
from columns import mixed_columns
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from sylvametry import DataError, fit_wood
from sylvametry.demo import wood
from sylvametry.jobs.wood.fit import WOOD_MEMBERS
from sylvametry.jobs.wood.settings import PAPER_MODELS, WoodSettings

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
    curve = result.variables_needed.query("target == 'axial_shrinkage_pct'")
    assert list(curve.added[curve.enough]) == ["microfibril_angle_deg"]
    assert result.variables_picked.query("target == 'axial_shrinkage_pct'").folds_picked.iloc[0] == 5
    assert "From pith to bark" in result.report()


def test_selection_inside_the_folds_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(size=(60, 30))).add_prefix("x").assign(tree=np.arange(60) // 3, y=rng.normal(size=60))
    )
    result = fit_wood(table, target="y", inputs=list(table.columns[:30]))
    assert result.variables_needed.rmse.min() > 0.95 * table.y.std()


def test_paper_recipe(samples):
    result = fit_wood(samples, target="mor_mpa", method="paper", start="ray_proportion", bins=10, spread=0.3)
    checks = result.output_on_target
    overall = checks.iloc[0]
    line = stats.linregress(result.held_out.observed, result.held_out.predicted)
    assert [overall.test_slope, overall.test_intercept, overall.test_r] == pytest.approx(
        [line.slope, line.intercept, line.rvalue]
    )
    assert overall.fit_r > overall.test_r + 0.1  # A narrow GRNN reproduces its own samples.
    counts = samples.iloc[:, 1].value_counts().sort_index()
    assert list(checks.position[checks.thin]) == list(counts.index[counts < 8])
    assert "10 (thin: overall model)" in result.report()
    assert set(result.scores.candidate) - {"blend"} == {"auto", *WOOD_MEMBERS, *PAPER_MODELS}
    assert all(WoodSettings(method=name).method == name for name in WOOD_MEMBERS)
    assert mixed_columns(result) == []
    assert result.key_variables.inputs.str.contains("microfibril_angle_deg").sum() == 4
    shares = np.linalg.eigvalsh(samples.iloc[:, 2:20].corr())[::-1] / 18
    assert list(result.components.iloc[0, 1:]) == pytest.approx(list(shares[shares > 0.05]))
    assert "three kinds of model" in result.report()


def test_a_default_run_has_named_figures_and_none_of_the_papers_tables(result):
    assert list(result.tables) == [
        "importance",
        "responses",
        "variables_needed",
        "variables_picked",
        "components",
        "trends",
    ]
    kinds = ("variables_needed", "trend", "importance", "observed_against_predicted")
    assert list(result.figures) == [f"{kind}_{target}" for kind in kinds for target in TARGETS]
    assert mixed_columns(result) == []


def test_trends_are_the_means_at_each_position(samples, result):
    expected = samples.groupby(samples.columns[1]).moe_mpa.agg(["mean", "count"]).dropna()
    trends = result.trends.query("target == 'moe_mpa'")
    assert list(trends.position) == list(expected.index)
    assert list(trends.observed) == pytest.approx(list(expected["mean"]))
    assert list(trends.samples) == list(expected["count"])


@pytest.fixture
def rings():
    """Simulated: six rings of each of twelve trees."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"tree": np.arange(72) // 6, "ring": np.arange(72) % 6 + 1, "x": rng.normal(size=72)})
    return table.assign(y=20 + table.ring + table.x + rng.normal(0, 0.2, 72))


def test_a_class_of_positions_is_given_by_its_ends(rings):
    result = fit_wood(rings, target="y", inputs="x", position="ring", method="paper-by-position", bins=2)
    classes = result.output_on_target.dropna(subset="position")
    assert classes[["position", "last_position", "rows"]].to_numpy().tolist() == [[1, 3, 36], [4, 6, 36]]
    assert "4–6" in result.report()
    assert mixed_columns(result) == []


def test_positions_may_be_words(rings):
    table = rings.assign(ring=np.where(rings.ring > 2, "outer", "core"))
    result = fit_wood(table, target="y", inputs="x", position="ring", method="paper")
    assert list(result.output_on_target.position.dropna()) == ["core", "outer"]
    assert list(result.trends.position) == ["core", "outer"]
    assert "outer" in result.report()
    assert mixed_columns(result) == []


def test_a_property_may_have_no_sample_with_a_position(rings):
    is_placed = rings.tree < 6
    table = rings.assign(ring=rings.ring.where(is_placed), z=rings.y.mask(is_placed))
    result = fit_wood(table, target="y,z", inputs="x", position="ring", method="paper")
    assert set(result.output_on_target.dropna(subset="position").target) == {"y"}
    assert "trend_z" in result.figures


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bins": 4}, "`bins` needs method='paper'"),
        ({"enter": 0.2}, "the first may not exceed the second"),
        ({"method": "paper-key-start"}, "needs `start`"),
    ],
)
def test_settings_that_cannot_apply_are_refused(rings, settings, message):
    with pytest.raises(DataError, match=message):
        fit_wood(rings, target="y", inputs="x", **settings)


def test_key_variables_go_through_the_components_too():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 3)), columns=["a", "c", "idle"]).assign(tree=np.arange(90) // 3)
    table["b"] = table.a + rng.normal(0, 0.3, 90)
    table["y"] = 50 + 3 * table.a + 5 * table.b + 4 * table.c + rng.normal(0, 0.5, 90)
    result = fit_wood(table, target="y", inputs="a,b,c,idle", method="paper-key-both", spread=0.5, enter=0.001)
    assert set(result.key_variables.inputs.iloc[-1].split(", ")) == {"a", "b", "c"}
    components = PCA().fit(key := scale(table[["a", "b", "c"]]))
    assert components.explained_variance_ratio_[2] < 0.05
    points = components.transform(key)[:, :2]
    weights = np.exp(-((0.8326 * cdist(points, points) / 0.5) ** 2))
    assert list(result.predictions.y_predicted) == pytest.approx(list(weights @ table.y / weights.sum(axis=1)))


def test_radiata(data):
    result = fit_wood(data / "wood/radiata_rings.csv")
    assert list(result.scores.target.unique()) == ["density_kg_m3", "moe_gpa"]
    assert "22 groups of tree" in result.summary().validation[0]
