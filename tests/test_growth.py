"""The growth job against simulated truth, statsmodels, and what any projection must keep to."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import sylvametry
from sylvametry import DataError, fit_growth
from sylvametry.demo import permanent

VISITS = permanent.visits(60)
TARGETS = ["volume_m3_ha", "basal_area_m2_ha", "stems_ha", "dominant_height_m"]
PREDICTED = [f"{name}_predicted" for name in TARGETS]
NEW = permanent.visits(150, count=1, seed=9).drop(columns="year")


@pytest.fixture(scope="module")
def grown():
    return fit_growth(VISITS, years=10)


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def in_two_steps(model, plots, first, second):
    halfway = model.predict(plots, years=first)
    moved = {each.name: halfway[f"{each.name}_predicted"] for each in model.targets}
    return model.predict(plots.assign(age=plots.age + first, **moved), years=second)


def test_new_plots_are_projected_near_their_truth_and_within_their_intervals(grown):
    ahead = grown.model.predict(NEW, years=permanent.YEARS_AHEAD)
    truth = NEW.true_later_volume_m3_ha
    assert rmse(ahead.volume_m3_ha_predicted - truth) < 0.15 * rmse(NEW.volume_m3_ha - truth)
    assert abs((ahead.volume_m3_ha_predicted - truth).mean()) < 0.015 * truth.mean()
    assert 0.88 <= truth.between(ahead.volume_m3_ha_lower, ahead.volume_m3_ha_upper).mean() <= 0.99


def test_only_the_latest_visit_is_projected_and_every_row_is_kept(grown):
    rows = grown.predictions
    assert rows[VISITS.columns[:3]].equals(VISITS[VISITS.columns[:3]])
    assert (rows.volume_m3_ha_predicted.notna() == (rows.year == 2020)).all()
    assert (rows.projected_age - rows.age).dropna().eq(10).all()


def test_a_projection_over_no_time_is_the_measurement(grown):
    same = grown.model.predict(NEW, years=0)
    for part in ("predicted", "lower", "upper"):
        np.testing.assert_array_equal(same[[f"{name}_{part}" for name in TARGETS]], NEW[TARGETS])


@given(first=st.floats(0.5, 7), second=st.floats(0.5, 7))
def test_two_steps_agree_with_one(grown, first, second):
    plots = NEW[:30]
    once = grown.model.predict(plots, years=first + second)
    np.testing.assert_allclose(in_two_steps(grown.model, plots, first, second)[PREDICTED], once[PREDICTED], rtol=0.01)


@pytest.mark.parametrize("file", ["yield/brazil_eucalyptus_growth.csv", "site/austria_spruce_stems.csv"])
def test_two_steps_agree_within_a_fifth_of_the_interval_on_real_data(data, file):
    table = pd.read_csv(data / file).drop(columns="age_months", errors="ignore")
    model = fit_growth(table).model
    plots = table.sort_values("age").drop_duplicates(table.columns[0])
    years = model.projection.horizon / 2
    once = model.predict(plots, years=years)
    twice = in_two_steps(model, plots, 0.4 * years, 0.6 * years)
    for name in [each.name for each in model.targets]:
        gap = (twice[f"{name}_predicted"] - once[f"{name}_predicted"]).abs()
        assert (gap / (once[f"{name}_upper"] - once[f"{name}_lower"])).max() < 0.2


def test_height_never_falls_intervals_widen_and_far_rows_are_flagged(grown):
    horizons = [1, 5, 15, 30, 60, 120]
    ahead = [grown.model.predict(NEW[:40], years=years) for years in horizons]
    heights = np.array([NEW.dominant_height_m[:40], *(each.dominant_height_m_predicted for each in ahead)])
    assert (np.diff(heights, axis=0) >= 0).all()
    assert heights.max() < 2 * VISITS.dominant_height_m.max()
    assert (np.diff([each.volume_m3_ha_upper - each.volume_m3_ha_lower for each in ahead], axis=0) > 0).all()
    assert ahead[3].note.str.contains("beyond").all()
    assert not ahead[1].note.astype(str).str.contains("beyond").any()


def test_clutters_coefficients_are_those_of_statsmodels():
    ours = fit_growth(VISITS, method="clutter", base_age=30).clutter
    visits = VISITS.assign(inverse=1 / VISITS.age, log_area=np.log(VISITS.basal_area_m2_ha))
    guide = sm.OLS(np.log(visits.dominant_height_m), sm.add_constant(visits.inverse)).fit()
    visits["site"] = visits.dominant_height_m * np.exp(guide.params.inverse * (1 / 30 - visits.inverse))
    volume = sm.OLS(np.log(visits.volume_m3_ha), sm.add_constant(visits[["inverse", "site", "log_area"]])).fit()
    pairs = visits.merge(visits.assign(year=visits.year - 5), on=["plot", "year"], suffixes=("", "_2"))
    kept = pairs.age / pairs.age_2
    area = sm.OLS(pairs.log_area_2 - kept * pairs.log_area, np.column_stack([1 - kept, (1 - kept) * pairs.site])).fit()
    np.testing.assert_allclose(ours.coefficient, np.concatenate([guide.params, area.params, volume.params]), rtol=1e-8)
    np.testing.assert_allclose(ours.standard_error, np.concatenate([guide.bse, area.bse, volume.bse]), rtol=1e-8)


def test_the_increments_and_their_crossing_follow_from_the_path():
    result = fit_growth(VISITS, to_age=80)
    paths = result.paths
    by_plot = paths.groupby("plot", observed=True)
    np.testing.assert_allclose(paths.volume_m3_ha_mai, paths.volume_m3_ha / paths.age, rtol=1e-4)
    np.testing.assert_allclose(paths.volume_m3_ha_cai, by_plot.volume_m3_ha.diff() / by_plot.age.diff(), atol=0.01)
    peaks = paths.loc[by_plot.volume_m3_ha_mai.idxmax()]
    assert np.nanmax(np.abs(result.culmination.culmination_age - peaks.age.to_numpy())) <= 5


@pytest.mark.parametrize(("kept", "marked"), [(0.6, False), (0.9, True)])
def test_a_harvest_does_not_pass_as_slow_growth(grown, kept, marked):
    is_cut = (VISITS["plot"].astype(int) % 3 == 0) & (VISITS.year >= 2015)
    thinned = VISITS.copy()
    thinned.loc[is_cut, TARGETS[:3]] *= kept
    if marked:
        thinned["thinned"] = np.where(is_cut & (VISITS.year == 2015), "yes", "")
    result = fit_growth(thinned)
    assert "20 of 180 intervals" in str(result)
    gains = [
        (each.model.predict(NEW, years=5).volume_m3_ha_predicted - NEW.volume_m3_ha).mean() for each in (result, grown)
    ]
    assert gains[0] == pytest.approx(gains[1], rel=0.06)


def test_a_blank_row_is_projected_from_the_last_earlier_visit_alone(grown):
    table = VISITS[:4].copy()
    table.loc[2, TARGETS] = np.nan
    filled = grown.model.predict(table)
    np.testing.assert_allclose(filled.loc[[2], PREDICTED], grown.model.predict(table[1:2], years=5)[PREDICTED])


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_rows_at_one_age_the_thinned_stand_is_carried_on_whichever_is_typed_first(grown, order):
    thinned = VISITS[3:4].assign(thinned="yes")
    thinned[TARGETS[:3]] *= 0.6
    later = VISITS[3:4][["plot", "year", "age"]].assign(year=2025, age=VISITS.age[3] + 5)
    table = pd.concat([VISITS, thinned][::order], ignore_index=True)
    filled = grown.model.predict(pd.concat([table, later], ignore_index=True))
    np.testing.assert_allclose(filled[PREDICTED][-1:], grown.model.predict(thinned, years=5)[PREDICTED])

    result = fit_growth(table, method="curves")
    assert (result.paths.volume_m3_ha_cai.dropna() > 0).all()
    peak = result.culmination.set_index("plot").loc[VISITS["plot"][3]]
    assert np.isnan(peak.culmination_age)
    assert "it was cut" in peak.note


def test_a_column_of_horizons_is_for_predicting_and_does_not_belie_a_fits_summary():
    table = VISITS.assign(years_ahead=30)
    result = fit_growth(table, method="curves")
    assert "after 5 years" in str(result)
    assert (result.predictions.projected_age - table.age).dropna().eq(5).all()
    assert (result.model.predict(table).projected_age - table.age).max() == 30


def test_years_alone_and_the_order_of_rows_give_a_projection_too(grown):
    by_year = fit_growth(VISITS.drop(columns="age"), years=10).predictions.dropna(subset="projected_year")
    assert (by_year.projected_year == 2030).all()
    truth = by_year.true_later_volume_m3_ha
    assert rmse(by_year.volume_m3_ha_predicted - truth) < 0.6 * rmse(by_year.volume_m3_ha - truth)
    shuffled = fit_growth(VISITS.sample(frac=1, random_state=0), years=10).predictions.sort_index()
    np.testing.assert_allclose(shuffled[PREDICTED], grown.predictions[PREDICTED], rtol=0.02)


def test_a_dead_stem_is_not_projected(data):
    rows = fit_growth(data / "height/rhode_island_trees.csv").predictions
    last = rows.sort_values("year").groupby(["plot", "subplot", "tree"]).status.transform("last")
    assert rows.dbh_cm_predicted[last == "dead"].isna().all()
    live = rows[(rows.status == "live") & (rows.projected_year > rows.year)].dropna(subset="dbh_cm")
    assert 0.1 < (live.dbh_cm_predicted - live.dbh_cm).mean() / 5 < 0.35


@pytest.mark.parametrize(
    ("table", "settings", "said"),
    [
        (NEW, {}, "use the yield job"),
        (VISITS[:8], {}, "needs at least"),
        (VISITS.drop(columns=["age", "year"]), {}, "when each visit was"),
        (VISITS.drop(columns="age"), {"to_age": 50}, "needs `age`"),
        (VISITS, {"to_age": 50, "years": 5}, "not both"),
        (pd.concat([VISITS, VISITS.assign(volume_m3_ha=1.0)]), {}, "several rows at one time"),
    ],
)
def test_what_cannot_be_projected_is_named(table, settings, said):
    with pytest.raises(DataError, match=said):
        fit_growth(table, **settings)


def test_the_command_saves_a_model_that_projects(cli, tmp_path):
    VISITS.to_csv(tmp_path / "visits.csv", index=False)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    assert cli("growth", tmp_path / "visits.csv", "--to-age", 60, "--language", "zh", "--out", tmp_path / "out")[0] == 0
    assert cli("predict", tmp_path / "out", tmp_path / "new.csv", "--to-age", 60, "--out", tmp_path / "60.csv")[0] == 0
    ahead = pd.read_csv(tmp_path / "60.csv")
    assert (ahead.projected_age == 60).all()
    assert (ahead.volume_m3_ha_predicted > ahead.volume_m3_ha).all()
    assert "Say how far" in cli("predict", tmp_path / "out", tmp_path / "new.csv", "--out", tmp_path / "no.csv")[1]


def test_the_yield_table_follows_remeasured_plots_though_the_old_ones_are_poor():
    rng = np.random.default_rng(0)
    first_age = rng.uniform(10, 50, 80).round()
    level = 500 * np.exp(-0.015 * (first_age - 30) + rng.normal(0, 0.05, 80))
    plot = np.repeat(np.arange(80), 3)
    age = first_age[plot] + np.tile([0, 5, 10], 80)

    def shape(age):
        return (1 - np.exp(-0.04 * age)) ** 2.5

    plots = pd.DataFrame(
        {"plot": plot, "age": age, "volume_m3_ha": level[plot] * shape(age) * rng.normal(1, 0.01, 240)}
    )

    def worst_error(plots):
        table = sylvametry.fit_yield(plots).yield_table.query("20 <= age <= 55")
        return np.abs(table["yield"] / (level.mean() * shape(table.age)) - 1).max()

    assert worst_error(plots) < 0.04
    assert worst_error(plots.assign(plot=np.arange(240))) > 0.2


def test_a_new_stand_or_a_slip_at_the_latest_visit_is_not_projected_as_the_old_one():
    table = VISITS.copy()
    table.loc[3, ["age", *TARGETS]] = 4, 2.1, 1.5, 2500, 3.0
    table.loc[7, "volume_m3_ha"] *= 10
    rows = fit_growth(table, years=5).predictions
    assert rows.projected_age[:8].dropna().to_dict() == {3: 9}


def test_the_yield_table_gives_each_species_its_own_shape_and_ignores_others_harvests():
    plot = np.repeat(np.arange(60), 4)
    age = np.random.default_rng(0).integers(8, 36, 60)[plot] + np.tile([0, 5, 10, 15], 60)
    kind = np.array(["poplar", "spruce", "thinned spruce"])[plot % 3]

    def true(kind, age):
        return np.where(kind == "poplar", 305 * (1 - np.exp(-0.13 * age)) ** 2.5, 800 * (1 - np.exp(-0.035 * age)) ** 3)

    kept = np.where((kind == "thinned spruce") & (np.arange(240) % 4 >= 2), 0.7, 1)
    plots = pd.DataFrame({"plot": plot, "age": age, "species": kind, "stems_ha": 1000 * kept})
    table = sylvametry.fit_yield(plots.assign(volume_m3_ha=kept * true(kind, age)), by="species").yield_table
    table = table[table["class"].isin(["poplar", "spruce"]) & table.age.between(20, 45)]
    np.testing.assert_allclose(table["yield"], true(table["class"], table.age), rtol=0.03)


def test_stems_that_leap_both_ways_are_no_harvest():
    """A sapling on a small subplot stands for many. Leaving out only the losses would have the stems rise."""
    table = permanent.visits(120, 3, seed=5)
    rng = np.random.default_rng(5)
    table["stems_ha"] = (table.stems_ha * np.where(rng.random(len(table)) < 0.15, 1.5, 1)).round()
    result = fit_growth(table, years=10)
    ahead = result.predictions.dropna(subset="stems_ha_predicted")
    assert ahead.stems_ha_predicted.mean() < ahead.stems_ha.mean()
    left_out = re.search(r"between the visits: (\d+) of 240", str(result))
    assert left_out is None or int(left_out[1]) < 15  # Some 30 intervals have such a fall.
