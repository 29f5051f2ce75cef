import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

import sylvametry
from sylvametry import DataError, fit_height
from sylvametry.demo import forest
from sylvametry.jobs.height import classical, effects, settings, size_search
from sylvametry.jobs.height.equations import EQUATIONS
from sylvametry.learners.forms import Network


def true_error(predictions):
    filled = predictions[predictions.height_source == "predicted"]
    return np.sqrt(np.mean((filled.height_m_filled - filled.true_height_m) ** 2))


def test_fills_heights_and_keeps_the_measured(trees, heights):
    out = heights.predictions
    pd.testing.assert_frame_equal(out[trees.columns], trees)
    measured = trees.height_m.notna()
    assert (out.height_m_filled[measured] == trees.height_m[measured]).all()
    assert (out.height_source == np.where(measured, "measured", "predicted")).all()
    assert true_error(out) < 1.25 * 0.08 * np.sqrt(np.mean((trees.true_height_m - 1.3) ** 2))


@pytest.mark.parametrize("measured", [2, 8])
def test_score_and_intervals_tell_the_truth(measured):
    result = fit_height(forest.trees(plots=200, per_plot=25, measured=measured, seed=measured))
    out = result.predictions[result.predictions.height_source == "predicted"]
    # A scored tree cannot calibrate its own plot, so with two heights to a plot the score errs high.
    assert 0.9 < result.scores.rmse[0] / true_error(out) < (1.2 if measured == 2 else 1.1)
    assert 0.86 < out.true_height_m.between(out.height_m_lower, out.height_m_upper).mean() < 0.94


def test_scores_use_as_many_heights_as_the_unfilled_plots_have():
    table = forest.trees(plots=60, per_plot=20, measured=20)
    table.loc[table["plot"] > "040", "height_m"] = np.nan
    result = fit_height(table)
    assert result.scores.rmse[0] == pytest.approx(result.tables["heights_per_plot"].rmse[0])
    assert "typically 0" in result.summary().validation[1]


def test_new_plots_calibrate_with_no_refit(heights):
    fresh = forest.trees(plots=40, per_plot=30, measured=5, seed=9)
    calibrated, bare = heights.model.predict(fresh), heights.model.predict(fresh.drop(columns="height_m"))
    assert true_error(calibrated) < 0.85 * true_error(bare)
    assert (bare.height_m_upper - bare.height_m_lower).mean() > (
        calibrated.height_m_upper - calibrated.height_m_lower
    ).mean()
    assert not calibrated.note.str.contains("known plot").any()  # The plot numbers recur, but the plots do not.


@given(
    st.floats(3, 60),
    st.lists(st.tuples(st.floats(1, 90), st.floats(1.4, 60)), max_size=4),
    st.sampled_from([*forest.SPECIES, "?x"]),
)
def test_curve_rises_and_stays_above_breast_height(heights, age, measured, species):
    grid = np.geomspace(0.1, 150, 40)
    rows = [*((d, np.nan) for d in grid), *measured]
    table = pd.DataFrame(rows, columns=["dbh_cm", "height_m"]).assign(plot="new", species=species, age=age)
    out = heights.model.predict(table)[:40]
    assert (np.diff(out.height_m_predicted) >= 0).all()
    assert (out.height_m_lower >= 1.3).all()
    assert out.height_m_predicted.between(out.height_m_lower, out.height_m_upper).all()


def test_a_tree_gets_one_value_alone_among_others_and_shuffled(trees, heights):
    whole = heights.predictions.height_m_predicted
    for rows in ([7], [7, 300, 8, 901], list(trees.sample(frac=1, random_state=0).index)):
        part = heights.model.predict(trees.loc[rows])
        assert list(part.index) == rows
        np.testing.assert_allclose(part.height_m_predicted, whole[rows], rtol=1e-9)
    assert "known plot" in heights.model.predict(trees.loc[[7]]).note[7]


def test_a_lone_tree_is_not_its_own_plot(heights):
    lone = pd.DataFrame({"plot": list("abc"), "species": "Schima superba", "dbh_cm": [10, 20, 30], "age": 30})
    out = heights.model.predict(lone)
    assert out.note.str.contains("without diameter statistics").all()
    np.testing.assert_allclose(
        out.height_m_predicted, heights.model.predict(lone.drop(columns="plot")).height_m_predicted
    )


def test_row_order_and_threads_do_not_change_the_fit(trees, heights, monkeypatch):
    monkeypatch.setenv("SYLVAMETRY_THREADS", "1")
    again = fit_height(trees.sample(frac=1, random_state=1))
    np.testing.assert_allclose(
        again.predictions.height_m_predicted.sort_index(), heights.predictions.height_m_predicted, rtol=1e-8
    )
    np.testing.assert_allclose(again.scores.rmse, heights.scores.rmse, rtol=1e-5)


def test_impossible_rows_are_named_and_leave_the_curve_alone():
    sound = forest.trees(plots=1, per_plot=50, measured=50)
    bad = pd.DataFrame({"dbh_cm": [12, 5005, 500, 20, 20, 0.1], "height_m": [1.1, 20, 20, -9999, 0, np.nan]})
    out = fit_height(
        pd.concat([sound, bad.assign(plot="001", species="Pinus massoniana")], ignore_index=True)
    ).predictions
    for note, word in zip(
        out.note[50:],
        ["breast height", "impossible diameter", "far above", "missing", "height 0", "outside"],
        strict=True,
    ):
        assert word in note
    assert out.height_m_predicted.min() >= 1.3
    np.testing.assert_allclose(out.height_m_predicted[:50], fit_height(sound).predictions.height_m_predicted, rtol=1e-9)


def test_dead_and_broken_trees_do_not_shape_the_curve(trees):
    table = trees.assign(status=np.resize(["live", "live", "Dead", "live", "断梢", "live", "live"], len(trees)))
    halved = table.assign(height_m=table.height_m.where(table.status == "live", table.height_m / 2))
    np.testing.assert_allclose(
        fit_height(table).predictions.height_m_predicted, fit_height(halved).predictions.height_m_predicted
    )


@pytest.mark.parametrize(
    ("plots", "dropped", "said"),
    [
        (1, [], "under three groups"),
        (2, [], "under three groups"),
        (3, [], "held out whole"),
        (6, ["plot"], "No column names"),
        (6, ["species"], "held out whole"),
    ],
)
def test_small_and_bare_tables_say_how_they_were_validated(plots, dropped, said):
    result = fit_height(forest.trees(plots=plots, per_plot=40, measured=20).drop(columns=dropped))
    assert said in result.summary().validation[0]
    assert true_error(result.predictions) < 0.75 * result.predictions.true_height_m.std()


def test_noise_has_no_skill(trees):
    result = fit_height(trees.assign(height_m=np.random.default_rng(0).uniform(5, 25, len(trees))))
    assert result.scores.r2[0] < 0.01
    assert "no skill" in result.notes[0]


def test_dominant_height_helps_plots_without_heights():
    table = forest.trees(plots=80, per_plot=20, measured=20)
    table["dominant_height_m"] = table.groupby("plot").true_height_m.transform(lambda h: h.nlargest(4).mean())
    table.loc[table["plot"] > "055", "height_m"] = np.nan
    assert true_error(fit_height(table).predictions) < 0.8 * true_error(fit_height(table, inputs="none").predictions)


def test_visits_are_calibrated_apart_and_held_out_together(trees):
    later = trees.assign(year=2020, height_m=trees.height_m * 1.3)
    result = fit_height(pd.concat([trees.assign(year=2010), later], ignore_index=True))
    first, second = (part.height_m_predicted.mean() for _, part in result.predictions.groupby("year"))
    assert second / first == pytest.approx(1.3, abs=0.04)
    assert len(result.tables["plots"]) == 80
    assert "40 groups" in result.summary().validation[0]


def test_one_plot_effect_matches_the_textbook_value():
    cells = effects.cells_of(np.zeros(3, int), np.zeros(3, int), 1)
    sums = effects.cross_products(cells, [np.ones(3), np.zeros(3), np.array([1.0, 2, 3])], np.ones(3))
    variances = effects.Variances(plot=np.diag([4.0, 1]), cell=1e-12, residual=1, power=0)
    assert effects.estimate(sums, cells, variances).visit.level[0] == pytest.approx(1.846, abs=5e-4)


def test_nested_effects_match_statsmodels():
    rng = np.random.default_rng(0)
    unit, species, x = np.repeat(np.arange(30), 12), rng.integers(3, size=360), rng.normal(size=360)
    y = (
        rng.normal(size=30)[unit]
        + rng.normal(size=30)[unit] * x
        + rng.normal(size=(30, 3))[unit, species]
        + rng.normal(size=360)
    )
    table = pd.DataFrame({"y": y, "x": x, "species": species, "unit": unit})
    theirs = smf.mixedlm("y ~ x", table, groups="unit", re_formula="~x", vc_formula={"cell": "0 + C(species)"}).fit()
    cells = effects.cells_of(unit, species, 30)
    residual = y - theirs.fe_params.iloc[0] - theirs.fe_params.iloc[1] * x
    sums = effects.cross_products(cells, [np.ones(360), x, residual], np.full(360, 1 / theirs.scale))
    variances = effects.Variances(plot=theirs.cov_re.to_numpy(), cell=theirs.vcomp[0], residual=1, power=0)
    ours = effects.estimate(sums, cells, variances)
    np.testing.assert_allclose(
        np.transpose(ours.visit), [part.iloc[:2] for part in theirs.random_effects.values()], atol=1e-8
    )
    np.testing.assert_allclose(
        ours.cell, np.concatenate([part.iloc[2:] for part in theirs.random_effects.values()]), atol=1e-8
    )


@pytest.mark.parametrize(
    ("name", "formula", "truth"),
    [
        ("naslund", lambda d, t, a, b: d**2 / (a + b * d) ** 2, (1.4, 0.19)),
        ("curtis", lambda d, t, a, b: a * (d / (1 + d)) ** b, (26, 10)),
        ("michailoff", lambda d, t, a, b: a * np.exp(-b / d), (26, 9)),
        ("wykoff", lambda d, t, a, b: np.exp(np.log(a) - b / (d + 1)), (27, 11)),
        ("power", lambda d, t, a, b: a * d**b, (2, 0.65)),
        ("chapman-richards", lambda d, t, a, b, c: a * (1 - np.exp(-b * d)) ** c, (25, 0.07, 1.4)),
        ("weibull", lambda d, t, a, b, c: a * (1 - np.exp(-b * d**c)), (24, 0.03, 1.2)),
        ("korf", lambda d, t, a, b, c: a * np.exp(-b * d**-c), (38, 5.5, 0.6)),
        ("traditional-1", lambda d, t, a, b, c: a * d**b * np.exp(-c / t), (5, 0.55, 11)),
        ("traditional-2", lambda d, t, a, b, c: (a + b * t) * d / (c + d), (4, 1.2, 15)),
    ],
)
def test_computed_starts_reach_the_optimum_that_scipy_finds_from_the_truth(name, formula, truth):
    rng = np.random.default_rng(0)
    d, t = rng.uniform(3, 55, 300), rng.uniform(14, 28, 300)
    h = np.abs(formula(d, t, *truth) + rng.normal(0, 0.4, 300))
    theirs = curve_fit(lambda _, *p: formula(d, t, *p), d, h, truth)[0]
    ours = classical.fit_equation(name, classical.Points(dbh=d, top=t, above=h, count=np.ones(300)))
    np.testing.assert_allclose(EQUATIONS[name].above(d, t, ours), formula(d, t, *theirs), atol=2e-3)


def test_every_named_equation_is_a_method():
    assert list(EQUATIONS) == [*settings.CLASSICAL, *settings.TRADITIONAL]
    assert [name for name, each in EQUATIONS.items() if each.takes_dominant_height] == list(settings.TRADITIONAL)


def test_the_result_names_its_tables_and_figures(trees, heights):
    assert list(heights.tables) == ["plots", "heights_per_plot", "species_scores", "curves", "variance_components"]
    assert heights.parameters is None
    wanted = {"curves_Schima superba", "plot_001", "observed_against_predicted", "residuals_by_diameter"}
    assert wanted <= set(heights.figures)
    assert heights.figures["plot_001"].axes[0].get_xlabel() == "Diameter (cm)"


def test_held_out_has_each_plots_fold_and_every_candidate(trees, heights):
    held = heights.held_out
    rows = trees.iloc[held.row]
    np.testing.assert_array_equal(held[["observed", "dbh"]], rows[["height_m", "dbh_cm"]])
    assert (held.fold.groupby(rows["plot"].to_numpy()).nunique() == 1).all()
    assert set(held.fold) == set(range(5))
    for score in heights.scores.itertuples():
        assert np.sqrt(np.mean((held[score.candidate] - held.observed) ** 2)) == pytest.approx(score.rmse)


def test_a_trial_asks_for_a_girth_in_the_tables_own_unit(trees):
    table = trees.assign(girth_mm=trees.dbh_cm * 10 * np.pi).drop(columns="dbh_cm")
    girth, *others = fit_height(table).model.trial_inputs()
    assert (girth.name, girth.unit) == ("girth_mm", "mm")
    assert girth.usual == pytest.approx(table.girth_mm[table.height_m.notna()].median())
    assert {"species", "age", "plot"} <= {each.name for each in others}


def test_plot_sums_by_hand():
    table = pd.DataFrame(
        {
            "plot": "A",
            "elevation_m": 300,
            "species": list("xxxyyzx"),
            "dbh_cm": [10, 20, 30, 40, 10, 10, 50.0],
            "height_m": [9, 17, 16, 24, 8, 7, 5.0],
            "status": ["live"] * 6 + ["dead"],
        }
    )
    equations = pd.DataFrame({"species": ["x", "*"], "a": [6e-5, 3e-5], "b": 2, "c": 1})
    row = fit_height(table, plot_area="200m2", volume_equations=equations).tables["plots"].iloc[0]
    assert (row.elevation_m, row.trees_tallied, row.stems_ha) == (300, 6, pytest.approx(300))
    assert row.basal_area_m2_ha == pytest.approx(np.pi / 4 * 0.32 * 50)
    assert row.quadratic_mean_dbh_cm == pytest.approx((3200 / 6) ** 0.5)
    assert row.volume_m3_ha == pytest.approx(50 * (6e-5 * (900 + 6800 + 14400) + 3e-5 * (38400 + 800 + 700)))
    # y has more basal area, but x has more volume.
    assert (row.species_1, row.species_2, row.share_1, row.share_2) == (
        "x",
        "y",
        pytest.approx(14 / 32),
        pytest.approx(17 / 32),
    )
    for rule, expected in {"thickest": 20, "tallest": 20.5, "leading": 74 / 5}.items():
        assert fit_height(table, plot_area="0.02ha", dominant_rule=rule).tables["plots"].dominant_height_m[
            0
        ] == pytest.approx(expected)


def test_a_stand_total_is_not_an_expansion_factor(trees):
    plots = fit_height(trees.drop(columns="plot_area_m2").assign(stems_ha=1234)).tables["plots"]
    assert (plots.stems_ha == 1234).all()
    assert "basal_area_m2_ha" not in plots


def test_paper_recipe():
    groups = pd.DataFrame({"species": list(forest.SPECIES), "group": ["conifer", "conifer", "broadleaf", "broadleaf"]})
    result = fit_height(
        forest.trees(plots=12, per_plot=60, measured=50), method="paper", species_groups=groups, repeats=3
    )
    search = result.tables["size_search"]
    assert search.groupby("group").hidden.apply(list).to_dict() == {
        name: [*range(2, 12)] for name in ("all species", "broadleaf", "conifer")
    }
    for _, part in search.groupby("group"):
        bent = part.hidden[part.share_distorted > 0.5]
        assert list(part.hidden[part.chosen]) == [max(bent.min() - 1, 2) if len(bent) else 11]
    assert {"paper", "traditional-1", "traditional-2", "traditional-2-printed"} <= set(result.scores.candidate)
    assert true_error(result.predictions) < 1.8
    assert "logsig(" in result.report()


@pytest.mark.parametrize(
    ("units", "distorted"),
    [
        ([(0.1, 0, -2, 20)], False),
        ([(0.1, 0, -2, 20), (1, 0, -35, -5)], True),  # falls with diameter
        ([(0.1, -0.1, 0, 20)], True),  # falls with dominant height
        ([(1, 0, -12, 6), (1, 0, -27, 6), (1, 0, -42, 6)], True),  # a staircase
    ],
)
def test_distortion_check(units, distorted):
    X = np.random.default_rng(0).uniform([4, 15], [50, 25], (500, 2))
    units = np.array(units, float)
    network = Network(units[:, :2].T, units[:, 2], units[:, 3], 2.0, np.zeros(2), logistic=True)
    assert size_search.DistortionCheck(X, X[:, 0] / 2)(network) is distorted


def test_paper_dominant_height_never_comes_from_the_scored_tree():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "plot": np.repeat(np.arange(150), 2),
            "dbh_cm": rng.uniform(10, 30, 300),
            "height_m": rng.uniform(5, 25, 300),
        }
    )
    assert fit_height(table, method="traditional-1").scores.r2[0] < 0.02


@pytest.mark.parametrize("method", ["auto", "weibull", "traditional-2"])
def test_saved_model_predicts_identically(method, trees, tmp_path):
    model = fit_height(trees, method=method).model
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        sylvametry.load(tmp_path).predict(trees[:95]), model.predict(trees[:95]), check_exact=True
    )


def test_too_few_heights(trees):
    with pytest.raises(DataError, match="Only 3 sound trees"):
        fit_height(trees[2:30])


def test_finland(data, cli, tmp_path):
    status, said = cli("height", data / "height/finland_pine_trees.csv", "--out", tmp_path)
    assert status == 0
    assert "Filled 8,235" in said
    out = pd.read_csv(tmp_path / "predictions.csv")
    assert (len(out), out.height_m_filled.isna().sum(), len(pd.read_csv(tmp_path / "plots.csv"))) == (
        9913,
        0,
        66,
    )
    assert pd.read_csv(tmp_path / "scores.csv").set_index("candidate").rmse.idxmin() == "auto"


def test_rhode_island_sums_agree_with_pandas(data):
    table = pd.read_csv(data / "height/rhode_island_trees.csv")
    live = table[(table.status == "live") & table.dbh_cm.notna()]
    expected = (live.expansion_per_ha * np.pi * (live.dbh_cm / 200) ** 2).groupby([live["plot"], live.year]).sum()
    plots = fit_height(table).tables["plots"].set_index(["plot", "year"])
    np.testing.assert_allclose(plots.basal_area_m2_ha[expected.index], expected)
