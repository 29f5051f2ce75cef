"""What the default site and yield models deliver. Every table is simulated, but for the eucalyptus plots."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from sylvametry import DataError, fit_site, fit_wood, fit_yield
from sylvametry.demo import forest, wood
from sylvametry.validation.scores import clearly_better


def richards(age, a, b, c):
    return a * (1 - np.exp(-age / b)) ** c


def design(seed):
    """Plots of one of many kinds: few or many, ages spread or in clumps, with or without a useful site factor."""
    rng = np.random.default_rng(seed)
    plots = int(rng.choice([25, 60, 150]))
    visits = int(rng.choice([1, 3]))
    clump = rng.integers(0, 9, plots)
    first = rng.uniform(8, 50, 9)[clump] if seed % 2 else rng.uniform(8, 50, plots)
    soil = rng.uniform(20, 100, plots)
    # Plots of one planting year share their site, which makes a tree's mean by age jagged.
    site = rng.normal(0, 0.08, plots) + rng.normal(0, 0.12, 9)[clump] * (seed % 2) + (soil - 60) / 300 * (seed % 3 == 1)
    table = pd.DataFrame({"plot": np.arange(plots), "age": first.round(1), "soil_depth_cm": soil, "site": np.exp(site)})
    table = pd.concat([table.assign(age=table.age + 4 * visit) for visit in range(visits)], ignore_index=True)
    table["dominant_height_m"] = richards(table.age, 30, 25, 1.2) * table.site * rng.lognormal(0, 0.03, len(table))
    table["volume_m3_ha"] = table.dominant_height_m**1.8 * rng.gamma(30, 1 / 30, len(table))
    return table, ["age"] if seed % 3 == 0 else ["age", "soil_depth_cm"]


@pytest.mark.parametrize("seed", range(12))
def test_the_delivered_site_curves_are_as_good_as_a_plain_curve(seed):
    table, inputs = design(seed)
    result = fit_site(table, base_age=30, inputs=inputs)
    scores = result.scores.set_index("candidate")
    assert scores.rmse["auto"] < 1.1 * scores.rmse["chapman-richards"]
    plain = richards(table.age, *curve_fit(richards, table.age, table.dominant_height_m, [30, 25, 1], maxfev=9999)[0])
    errors = result.predictions.dominant_height_m_predicted - table.dominant_height_m
    assert np.sqrt(np.mean(errors**2)) < 1.03 * np.sqrt(np.mean((plain - table.dominant_height_m) ** 2))
    assert abs(errors.mean()) < 0.015 * table.dominant_height_m.mean()


@pytest.mark.parametrize("seed", range(6))
def test_no_candidate_clearly_beats_the_default_yield_model(seed):
    table, inputs = design(seed)
    scores = fit_yield(table, inputs=inputs).scores
    better = scores[scores.rmse < scores.rmse[scores.delivered].item()]
    assert better.tied_with_delivered.all()
    assert scores.rmse[scores.delivered].item() < 1.25 * scores.rmse.min()


def test_a_rival_must_be_better_beyond_chance():
    rng = np.random.default_rng(0)
    observed, groups = rng.normal(size=300), np.arange(300)
    default, alike, better = (observed + rng.normal(0, spread, 300) for spread in (1, 1, 0.8))
    assert clearly_better(observed, default, {"alike": alike}, groups) is None
    assert clearly_better(observed, default, {"alike": alike, "better": better}, groups) == "better"


def test_eucalyptus_plots_get_a_guide_curves_accuracy_and_one_class_each(data):
    result = fit_site(data / "site/brazil_eucalyptus_heights.csv", base_age=6)
    assert result.scores.rmse[0] < 3.93
    assert abs(result.scores.bias[0]) < 0.2
    assert (result.predictions.groupby("plot").site_class.nunique() == 1).all()


def test_a_remeasured_plot_has_one_index_which_is_nearer_the_truth_than_its_visits():
    table = forest.stands(50, visits=4)
    result = fit_site(table, base_age=30, inputs="age")
    for rated in (result.predictions, result.model.predict(table.sample(frac=1, random_state=0))):
        assert (rated.groupby("plot")[["site_index_m", "site_class"]].nunique() == 1).all(axis=None)
    rated = result.predictions
    pooled, single = ((rated[name] - rated.true_site_index_m).std() for name in ("site_index_m", "visit_index_m"))
    assert pooled < 0.75 * single
    assert result.tables["site_summary"].plots[0] == 50


def test_every_class_that_a_plot_has_is_in_the_site_table():
    result = fit_site(forest.stands(250), base_age=30, method="hossfeld", class_width=0.25)
    assert {f"class_{each:g}" for each in result.predictions.site_class} <= set(result.tables["site_table"])


def growing_stands(plots=150):
    """Volume follows from height and basal area alone. Its mean annual increment peaks near 36 years."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"age": rng.uniform(10, 70, plots).round(), "stratum": rng.choice(["good", "poor"], plots)})
    site = np.where(table.stratum == "good", 1.15, 0.85) * rng.lognormal(0, 0.04, plots)
    table["dominant_height_m"] = site * richards(table.age, 30, 25, 1.2)
    table["basal_area_m2_ha"] = site * richards(table.age, 40, 15, 1.6) * rng.lognormal(0, 0.05, plots)
    return table.assign(volume_m3_ha=0.45 * table.dominant_height_m * table.basal_area_m2_ha)


def test_height_and_basal_area_grow_with_age_in_the_yield_table():
    def truth(age, site):
        return 0.45 * site**2 * richards(age, 30, 25, 1.2) * richards(age, 40, 15, 1.6)

    result = fit_yield(growing_stands(), inputs="age,dominant_height_m,basal_area_m2_ha", by="stratum")
    table = result.tables["yield_table"].query("age >= 20 and not extrapolated")
    ages = np.arange(10, 70, 0.1)
    peaks = result.tables["increment_peaks"].set_index("class").peak_age
    for name, site in (("good", 1.15), ("poor", 0.85)):
        part = table[table["class"] == name]
        np.testing.assert_allclose(part["yield"], truth(part.age, site), rtol=0.05)
        assert peaks[name] == pytest.approx(ages[np.argmax(truth(ages, site) / ages)], abs=3)


def test_by_bins_a_number_and_marks_thin_and_unmeasured_classes():
    table = growing_stands(80).assign(elevation_m=np.linspace(200, 1000, 80))
    binned = fit_yield(table, by="elevation_m", method="regression").tables["increment_peaks"]
    assert list(binned["class"]) == ["all", "< 400", "400–600", "600–800", "≥ 800"]
    table.loc[:1, "stratum"] = "rare"
    table.loc[2, ["stratum", "volume_m3_ha"]] = "bare", np.nan
    peaks = fit_yield(table, by="stratum", method="regression").tables["increment_peaks"].set_index("class")
    assert peaks.plots[["bare", "rare"]].tolist() == [0, 2]
    assert peaks.few_plots[["good", "rare"]].tolist() == [False, True]


@pytest.mark.parametrize(("column", "value"), [("age", 1995), ("volume_m3_ha", 25_000)])
def test_one_typo_is_named_and_changes_no_yield_table(column, value):
    table = growing_stands(60)
    clean = fit_yield(table.drop(index=3), method="splines")
    table.loc[3, column] = value
    result = fit_yield(table, method="splines")
    pd.testing.assert_frame_equal(result.tables["yield_table"], clean.tables["yield_table"])
    assert any(f"row 3 ({value})" in note for note in result.notes)
    assert fit_yield(table, method="splines", keep_wild=True).scores.rows[0] == 60


def test_a_remeasured_plot_in_feet_gets_no_index_from_its_heights():
    table = forest.stands(20, visits=3)
    in_feet = table["plot"] == "007"
    table["dominant_height_m"] /= np.where(in_feet, 0.3048, 1)
    rated = fit_site(table, base_age=30, inputs="age", method="hossfeld").predictions
    assert list(rated.note.str.contains("far from all other rows", na=False)) == list(in_feet)
    assert rated.site_index_m.max() < 25


def test_a_rare_fast_species_is_not_wild():
    table = growing_stands(150).assign(species="pine")
    table.loc[:1, "species"] = "eucalyptus"
    table.loc[:1, "volume_m3_ha"] *= 6
    assert fit_yield(table, method="regression").scores.rows[0] == 150


def test_a_wild_wood_sample_is_named():
    table = wood.samples()
    target = fit_wood(table, method="regression").scores.target[0]
    table.loc[0, target] *= 10
    assert "far from all other rows" in fit_wood(table, method="regression", target=target).predictions.note[0]


def test_losses_are_kept_in_a_change():
    table = growing_stands(100).assign(volume_change=lambda each: each.volume_m3_ha / 10)
    table.loc[:3, "volume_change"] = [-400, -350, -35, -45]
    assert fit_yield(table, target="volume_change", method="regression").scores.rows[0] == 100


def test_a_column_of_impossible_numbers_gets_one_message():
    with pytest.raises(DataError, match="no measurement"):
        fit_yield(growing_stands(40).assign(volume_m3_ha=lambda each: each.volume_m3_ha * 1e200))


@pytest.mark.parametrize("visits", [1, 3])
@pytest.mark.parametrize("dated", [True, False])
def test_plots_that_only_share_a_number_are_not_pooled(visits, dated):
    table = forest.stands(24, visits=visits)
    table = table.assign(year=2010 + 5 * (table.index // 24)) if dated else table
    number = table["plot"].astype(int) - 1
    clean, restarted = (
        fit_site(each, base_age=30, inputs="age", method="hossfeld")
        for each in (table, table.assign(plot=number % 8, holding=number // 8))
    )
    assert restarted.tables["site_summary"].plots[0] == 24
    np.testing.assert_allclose(restarted.predictions.site_index_m, clean.predictions.site_index_m, rtol=1e-4)


def test_a_height_typed_far_too_low_does_not_pull_its_plots_index_down():
    table = forest.stands(30, visits=3)
    table.loc[table.dominant_height_m.idxmax(), "dominant_height_m"] /= 10
    rated = fit_site(table, base_age=30, inputs="age").predictions
    assert (rated.site_index_m - rated.true_site_index_m).abs().max() < 1.5


@pytest.mark.parametrize("inputs", ["age,species", "age"])
def test_species_with_different_rotations_have_their_own_peaks(inputs):
    rng = np.random.default_rng(0)
    poplar = pd.DataFrame({"species": "poplar", "age": rng.uniform(3, 24, 100)})
    oak = pd.DataFrame({"species": "oak", "age": rng.uniform(15, 140, 100)})
    table = pd.concat([poplar, oak], ignore_index=True)
    truth = richards(table.age, 400, np.where(table.species == "poplar", 6, 40), 3)
    result = fit_yield(table.assign(volume=truth * rng.lognormal(0, 0.1, 200)), inputs=inputs, by="species")
    peaks = result.tables["increment_peaks"].set_index("class").peak_age
    ages = np.arange(0.5, 5, 0.001)
    in_time_constants = ages[np.argmax(richards(ages, 1, 1, 3) / ages)]
    assert [peaks.poplar, peaks.oak] == pytest.approx([6 * in_time_constants, 40 * in_time_constants], rel=0.12)
