from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from columns import mixed_columns
from scipy.optimize import minimize_scalar
from sklearn.neighbors import KNeighborsRegressor

from sylvametry import DataError, fit_yield
from sylvametry.demo import forest
from sylvametry.jobs.stand_yield.plot_plan import covering_rows
from sylvametry.jobs.stand_yield.settings import PAPER_MODELS


def test_intervals_and_score_hold_on_new_plots(yields):
    fresh = yields.model.predict(forest.stands(2000, seed=5))
    assert np.sqrt(np.mean((fresh.volume_m3_ha_predicted - fresh.volume_m3_ha) ** 2)) == pytest.approx(
        yields.scores.rmse[0], rel=0.25
    )
    assert 0.85 < fresh.volume_m3_ha.between(fresh.volume_m3_ha_lower, fresh.volume_m3_ha_upper).mean() < 0.96
    width = fresh.volume_m3_ha_upper - fresh.volume_m3_ha_lower
    assert width[fresh.age > 45].mean() > 2 * width[fresh.age < 15].mean()
    assert fresh.volume_m3_ha_lower.min() >= 0


def test_default_inputs_leave_out_identifiers_and_outcomes(yields):
    assert set(yields.model.columns()) == {
        "age",
        "elevation_m",
        "slope_deg",
        "aspect",
        "slope_position",
        "soil_depth_cm",
        "humus_depth_cm",
    }
    assert any("dominant_height_m" in note for note in yields.notes)


def test_explanations_find_the_simulated_causes(yields):
    ranked = list(yields.importance.input)
    assert ranked[0] == "age"
    assert ranked.index("soil_depth_cm") < ranked.index("humus_depth_cm")
    soil = yields.responses.query("input == 'soil_depth_cm'").predicted
    assert soil.iloc[-1] > 1.25 * soil.iloc[0]


def test_blanks_and_unseen_classes_are_predicted_and_noted(stands, yields):
    odd = stands[:5].astype({"age": float})
    odd.loc[0, "slope_position"] = "swamp"
    odd.loc[1, "soil_depth_cm"] = np.nan
    odd.loc[2, "elevation_m"] = 5000
    odd.loc[3, "age"] = 0
    odd.loc[4, "aspect"] = "flat"
    out = yields.model.predict(odd)
    assert list(out.note) == [
        "unseen class of slope_position",
        "soil_depth_cm is blank",
        "elevation_m is outside the training range",
        "age is outside the training range; age 0",
        "",
    ]
    assert list(out.volume_m3_ha_predicted > 0) == [True, True, True, False, True]


def test_aspect_is_a_circle_however_it_is_written(stands, yields):
    forms = [["N", "SW", "flat"], ["北坡", "西南", "无坡向"], [0, 225, -1], [359.9999999, 225, -1]]
    values = [yields.model.predict(stands[:3].assign(aspect=form)).volume_m3_ha_predicted for form in forms]
    values.append(yields.model.predict(stands[:3].drop(columns="aspect").assign(坡向=[1, 6, 9])).volume_m3_ha_predicted)
    np.testing.assert_allclose(values, [values[0]] * 5, rtol=1e-6)
    with pytest.raises(DataError, match="units='aspect=code'"):
        fit_yield(stands.assign(aspect=np.resize([1, 5, 9], len(stands))))


def test_row_order_and_threads_do_not_matter(stands, yields, monkeypatch):
    monkeypatch.setenv("SYLVAMETRY_THREADS", "1")
    again = fit_yield(stands.sample(frac=1, random_state=0), target="volume_m3_ha")
    pd.testing.assert_frame_equal(again.scores, yields.scores, check_exact=True)
    np.testing.assert_allclose(
        again.predictions.volume_m3_ha_predicted.sort_index(),
        yields.predictions.volume_m3_ha_predicted,
        rtol=1e-12,
    )


@pytest.mark.parametrize("method", ["auto", "coefficient-regression"])
def test_noise_with_many_classes_has_no_skill(method):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.integers(30, size=(87, 4)), columns=list("abcd")).assign(volume=rng.uniform(50, 300, 87))
    result = fit_yield(table, inputs="a,b,c,d", categorical="a,b,c,d", method=method)
    assert result.scores.r2[0] < 0.02
    assert "no skill" in result.report()


def test_copies_within_a_group_do_not_leak():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "plot": range(40),
            "x": rng.normal(size=40),
            "z": rng.normal(size=40),
            "volume": rng.uniform(50, 300, 40),
        }
    )
    assert fit_yield(pd.concat([table] * 4), inputs="x,z").scores.r2.max() < 0.1


def test_few_rows_drop_candidates_with_a_reason(stands):
    scores = fit_yield(stands[:15], candidates={"neighbours": KNeighborsRegressor(2)}).scores.set_index("candidate")
    assert scores.note["boosted-trees"] == "needs at least 20 rows"
    assert np.isfinite(scores.rmse[["auto", "rbf", "neighbours"]]).all()
    with pytest.raises(DataError, match="boosted-trees' cannot be fitted"):
        fit_yield(stands[:15], method="boosted-trees")


def test_a_constant_target_is_predicted(stands):
    result = fit_yield(stands[:30].assign(volume_m3_ha=77.0))
    assert result.predictions.volume_m3_ha_predicted.to_numpy() == pytest.approx(77)
    assert "same in every row" in result.report()


def test_skewed_errors_leave_the_mean_unbiased():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=1400), "volume": rng.lognormal(3, 0.5, 1400)})
    assert fit_yield(table, inputs="x").predictions.volume_predicted.mean() == pytest.approx(22.76, rel=0.03)


def test_increment_peaks_where_the_true_curve_does_or_is_not_reached():
    rng = np.random.default_rng(0)
    age = rng.uniform(5, 80, 400)
    kind = rng.choice(["quick", "slow"], 400)
    volume = 500 * (1 - np.exp(-np.where(kind == "quick", 0.05, 0.012) * age)) ** 3 * rng.gamma(200, 1 / 200, 400)
    result = fit_yield(pd.DataFrame({"age": age, "kind": kind, "volume": volume}), inputs="age,kind")
    peaks = result.increment_peaks.set_index("class")
    true_peak = minimize_scalar(lambda t: -((1 - np.exp(-0.05 * t)) ** 3) / t, bounds=(5, 80)).x
    assert peaks.peak_age["quick"] == pytest.approx(true_peak, abs=3)
    assert np.isnan(peaks.peak_age["slow"])
    assert list(peaks.note[["quick", "slow"]]) == ["", "not yet falling at the oldest plot"]
    assert f"By kind, it peaks at these ages: quick {peaks.peak_age['quick']:.3g}." in result.summary().answer


def test_a_default_run_has_none_of_the_papers_tables(yields):
    assert list(yields.tables) == ["importance", "responses", "yield_table", "increment_peaks", "plot_plan"]
    assert yields.regressions is None
    assert not set(yields.scores.candidate) & set(PAPER_MODELS)


def test_the_named_figure_draws_the_yield_table(yields):
    lines = {line.get_label(): line for line in yields.figures["yield_by_age"].axes[0].lines}
    rows = yields.yield_table.query("`class` == 'ridge' and not extrapolated")
    np.testing.assert_array_equal(lines["ridge"].get_xydata(), rows[["age", "yield"]])


def test_a_class_may_be_called_all(stands):
    result = fit_yield(stands[:40].assign(thinned=["all", "some"] * 20), inputs="age", by="thinned")
    assert result.report().count('<th class="number">all</th>') == 2


def test_without_an_age_there_is_no_yield_table(stands):
    result = fit_yield(stands[:40], inputs=["elevation_m", "soil_depth_cm"])
    assert list(result.tables) == ["importance", "responses"]
    assert "There is no yield table" in result.report()
    assert "yield_by_age" not in result.figures


def test_unmeasured_and_thin_classes_are_warned_of(stands):
    table = stands[:60].assign(stratum=["bare", "rare", *["usual"] * 58])
    table.loc[0, "volume_m3_ha"] = np.nan
    result = fit_yield(table, inputs="age,soil_depth_cm", by="stratum")
    assert result.warnings == [
        "Classes with no measured plot, and so no yield table: bare.",
        "Classes whose yield table rests on a plot or two: rare.",
    ]
    notes = result.increment_peaks.set_index("class").note
    assert list(notes[["bare", "rare"]]) == ["no measured plot", "one age only"]
    assert mixed_columns(result) == []


@pytest.mark.parametrize("seed", range(4))
def test_covering_plan_is_the_smallest(seed):
    classes = np.random.default_rng(seed).integers(4, size=(14, 3)).astype(float)

    def covers(rows):
        return all(set(column[list(rows)]) == set(column) for column in classes.T)

    plan = covering_rows(classes)
    assert covers(plan)
    assert not any(map(covers, combinations(range(14), len(plan) - 1)))


def test_paper_recipe_and_studies(stands):
    table = stands[:87]
    means = pd.DataFrame(
        {
            "factor": "slope_position",
            "class": ["ridge", "upper", "中", "lower", "valley"],
            "mean": [100, 110, 120, 130, 170],
        }
    )
    result = fit_yield(
        table,
        method="paper",
        inputs="age,slope_position,soil_depth_cm",
        studies=["all"],
        draws=2,
        network="max_epochs=300",
        class_means=means,
    )
    assert result.scores.r2[0] > 0.6
    assert list(result.class_coefficients.coefficient) == pytest.approx([1, 1.1, 1.2, 1.3, 1.7])
    theirs = smf.ols("volume_m3_ha ~ age + C(slope_position, Treatment('ridge')) + soil_depth_cm", table).fit()
    ours = result.regressions.query("candidate == 'dummy-regression'")
    np.testing.assert_allclose(sorted(ours.coefficient), sorted(theirs.params))
    np.testing.assert_allclose(sorted(ours.p), sorted(theirs.pvalues))
    assert (len(result.study_rates), len(result.study_hidden)) == (42, 10)
    samples = result.study_samples.query("sample == 'random'").set_index(["candidate", "plots"]).test_oaa
    assert np.isnan(samples["dummy-regression", 9])
    assert samples["rbf", 52] > samples["rbf", 9]
    assert "Accuracy by passes" in result.report()
    assert {"study_hidden", "study_rates", "study_passes", "study_samples"} <= set(result.figures)
    assert set(PAPER_MODELS) <= set(result.scores.candidate)
    assert "The network's 151 weights outnumber its 87 rows, so trust only its held-out scores." in result.warnings
    assert mixed_columns(result) == []
