"""The stem job against published values, statsmodels and known solids. Made-up data are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from felled import FELLED, STANDING, cones, true_volumes
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import sylvametry
from sylvametry import DataError, fit_stem
from sylvametry.jobs.stem.settings import CLASSICAL
from sylvametry.mensuration.stem_forms import STEM_FORMS


@pytest.fixture(scope="module")
def result():
    return fit_stem(FELLED, candidates={"line": LinearRegression()})


def volumes(model, dbh, height, **more):
    return model.predict(pd.DataFrame({"dbh_cm": dbh, "height_m": height, **more})).volume_m3_predicted.to_numpy()


def summed(table, column="volume_m3", **settings):
    return fit_stem(table, method="spurr", folds=2, **settings).predictions[column].to_numpy()


def refused(said, table, **settings):
    with pytest.raises(DataError, match=said):
        fit_stem(table, **settings)


def test_the_forms_that_are_listed_are_those_that_are_fitted():
    assert list(CLASSICAL) == list(STEM_FORMS)


def test_brazilian_sections_give_the_published_volumes_and_equation(data):
    published = pd.read_csv(data / "inventory/brazil_felled_volumes.csv").set_index("tree")
    found = fit_stem(data / "inventory/brazil_felled_sections.csv", target="volume_m3").predictions
    found = found.set_index(found.tree.astype(int)).volume_m3
    assert found[113] == pytest.approx(0.138256, abs=5e-7)
    assert found[published.index].to_numpy() == pytest.approx(published.volume_m3.to_numpy(), abs=6e-6)
    table = fit_stem(data / "inventory/brazil_felled_volumes.csv").coefficients
    a, b, c = table.query("candidate == 'schumacher-hall'").coefficient
    assert (np.exp(a), b, c) == pytest.approx((6.8010e-05, 1.8894, 0.9072), rel=6e-5)


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("schumacher-hall", "np.log(dbh_cm) + np.log(height_m)"),
        ("spurr", "np.log(dbh_cm**2 * height_m)"),
        ("laasasenaho", "np.log(dbh_cm) + np.log(height_m) + np.log(height_m - 1.3) + dbh_cm"),
        ("form-factor", None),
    ],
)
def test_coefficients_and_their_errors_are_those_of_statsmodels(result, name, terms):
    species = FELLED.species.mode()[0]
    own = FELLED[FELLED.species == species]
    formula = (
        f"np.log(volume_m3) ~ {terms}" if terms else "np.log(volume_m3 / (np.pi * (dbh_cm / 200)**2 * height_m)) ~ 1"
    )
    plain = smf.ols(formula, own).fit()
    clustered = smf.ols(formula, own).fit(cov_type="cluster", cov_kwds={"groups": own.stand})
    found = result.coefficients.query("candidate == @name and species == @species")
    assert found.coefficient.tolist() == pytest.approx(plain.params.tolist(), rel=1e-6)
    assert found.standard_error.tolist() == pytest.approx(plain.bse.tolist(), rel=1e-6)
    assert found.clustered_standard_error.tolist() == pytest.approx(clustered.bse.tolist(), rel=1e-4)
    assert found.correction.iloc[0] == pytest.approx(np.exp(plain.scale / 2))


def test_every_candidate_is_scored_on_the_same_held_out_stands(result):
    assert {*CLASSICAL, "auto", "networks", "line"} <= set(result.scores.dropna(subset="rmse").candidate)
    assert result.held_out.groupby(FELLED.stand[result.held_out.row].to_numpy()).fold.nunique().max() == 1


def test_the_default_is_near_the_truth_and_has_the_felled_trees_sum(result):
    assert result.predictions.volume_m3_predicted.sum() == pytest.approx(FELLED.volume_m3.sum())
    standing = result.model.predict(STANDING.drop(columns="volume_m3"))
    error = standing.volume_m3_predicted / STANDING.true_mean_volume_m3 - 1
    assert np.sqrt(np.average(error**2, weights=STANDING.true_mean_volume_m3)) < 0.04
    holds = STANDING.volume_m3.between(standing.volume_m3_lower, standing.volume_m3_upper)
    assert 0.84 < holds.mean() < 0.96


@settings(max_examples=6)
@given(seed=st.integers(0, 10**6), count=st.sampled_from([8, 25, 90]), noise=st.sampled_from([0.05, 0.6]))
def test_the_default_is_positive_and_rises_whatever_the_trees_say(seed, count, noise):
    rng = np.random.default_rng(seed)
    dbh = rng.uniform(5, 40, count)
    height = 3 + dbh * rng.uniform(0.4, 0.9, count)
    wavy = dbh**2.4 * height**-0.4 * np.exp(np.sin(dbh / 2) + rng.normal(0, noise, count))
    trees = pd.DataFrame({"dbh_cm": dbh, "height_m": height, "species": rng.choice(list("ab"), count), "y": wavy})
    (outcome,) = fit_stem(trees, target="y", folds=2, keep_wild=True).model.outcomes
    across, up = np.meshgrid(np.geomspace(1, 150, 120), np.geomspace(1.5, 70, 120), indexing="ij")
    for species in (0, np.nan):
        grid = outcome.value(np.column_stack([across.ravel(), up.ravel(), np.full(up.size, species)])).reshape(up.shape)
        assert grid.min() > 0
        assert np.diff(grid, axis=0).min() > 0
        assert np.diff(grid, axis=1).min() > 0


def test_beyond_the_felled_trees_it_follows_the_classical_form(result):
    species = FELLED.species.mode()[0]
    sizes = ([80.0, 120, 200], [45.0, 50, 70])
    classical = fit_stem(FELLED, method="schumacher-hall").model
    ratio = volumes(result.model, *sizes, species=species) / volumes(classical, *sizes, species=species)
    assert ratio == pytest.approx(1, abs=0.1)
    noted = result.model.predict(pd.DataFrame({"dbh_cm": [200], "height_m": 70, "species": species}))
    assert "outside the training range" in noted.note[0]


def test_a_rare_species_leans_on_the_rest():
    trees = FELLED.assign(species=FELLED.species.mask(FELLED.index < 2, "yew"))
    trees.loc[:1, "volume_m3"] *= 1.25
    model = fit_stem(trees).model
    yew, unknown = volumes(model, 25.0, 20.0, species=["yew", "unheard of"])
    assert 1.0 < yew / unknown < 1.22
    thick, thin = volumes(model, [50.0, 8.0], [28.0, 9.0], species="yew") / volumes(
        model, [50.0, 8.0], [28.0, 9.0], species="?"
    )
    assert thick == pytest.approx(thin, rel=0.01)


def test_the_spread_between_stands_is_recovered():
    trees = STANDING.groupby("stand").sample(10, random_state=0)
    (known,) = fit_stem(trees, method="pooled").model.uncertainties
    assert (known.stand_deviation, known.tree_deviation) == pytest.approx((0.03, 0.06), rel=0.3)


def test_a_further_input_and_diameter_alone():
    density = np.random.default_rng(0).uniform(0.3, 0.9, len(FELLED))
    trees = FELLED.drop(columns="volume_m3").assign(wood_density=density, biomass_kg=1200 * density * FELLED.volume_m3)
    result = fit_stem(trees, inputs="dbh_cm,height_m,wood_density")
    one = trees[:1].drop(columns="biomass_kg")
    light, heavy = (result.model.predict(one.assign(wood_density=each)).biomass_kg_predicted[0] for each in (0.4, 0.8))
    assert heavy / light == pytest.approx(2, rel=0.06)
    local = fit_stem(FELLED.drop(columns="height_m"))
    assert local.scores.set_index("candidate").note["spurr"] == "needs heights"
    assert list(local.volume_table) == ["species", "dbh_cm", "volume_m3", "extrapolated"]


def test_us_units_girths_and_row_order_change_nothing(result):
    us = FELLED.assign(
        dbh_in=FELLED.dbh_cm / 2.54, height_ft=FELLED.height_m / 0.3048, volume_ft3=FELLED.volume_m3 / 0.3048**3
    )
    us = us.drop(columns=["dbh_cm", "height_m", "volume_m3"])[::-1]
    expected = fit_stem(FELLED, method="pooled").predictions.volume_m3_predicted
    model = fit_stem(us, method="pooled").model
    assert (0.3048**3 * model.predict(FELLED).volume_ft3_predicted).tolist() == pytest.approx(
        expected.tolist(), rel=1e-5
    )
    girths = FELLED.assign(girth_cm=np.pi * FELLED.dbh_cm).drop(columns="dbh_cm")
    assert result.model.predict(girths).volume_m3_predicted.tolist() == pytest.approx(
        result.predictions.volume_m3_predicted.tolist()
    )
    with pytest.raises(DataError, match="fitted in in"):
        model.predict(FELLED.rename(columns={"dbh_cm": "diameter"}))


def test_the_volume_table_is_what_the_model_predicts(result):
    table = result.volume_table
    again = result.model.predict(table.drop(columns="volume_m3"))
    assert again.volume_m3_predicted.tolist() == pytest.approx(table.volume_m3.tolist())
    assert table.query("dbh_cm < 10 and height_m > 25").extrapolated.all()
    assert 0.1 < 1 - table.extrapolated.mean() < 0.8


def test_a_slip_is_named_and_a_wrong_unit_stops_the_run(result):
    slipped = FELLED.assign(volume_m3=FELLED.volume_m3.mask(FELLED.index == 7, 10 * FELLED.volume_m3))
    found = fit_stem(slipped, method="pooled")
    assert "does not fit the tree's size: row 7" in repr(found)
    assert len(found.held_out) == len(FELLED) - 1
    refused(
        "form factor.*volume=dm3",
        FELLED.assign(volume_m3=1000 * FELLED.volume_m3).rename(columns={"volume_m3": "volume"}),
    )
    refused("density.*biomass_t=kg", FELLED.assign(biomass_t=600 * FELLED.volume_m3), target="biomass_t")


def test_a_tree_with_no_target_is_predicted_and_one_with_no_height_is_noted():
    trees = FELLED.assign(
        volume_m3=FELLED.volume_m3.mask(FELLED.index == 3), height_m=FELLED.height_m.mask(FELLED.index == 4)
    )
    found = fit_stem(trees, method="pooled").predictions
    assert found.volume_m3_predicted[3] == pytest.approx(FELLED.volume_m3[3], rel=0.25)
    assert np.isnan(found.volume_m3_predicted[4])
    assert "no usable height" in found.note[4]


def test_sections_by_smalian_and_huber_give_the_volume_of_a_known_solid():
    ends = cones()
    middles = cones(step=0.5).query("section_height_m % 1 == 0.5")
    truth = true_volumes(ends)
    assert summed(ends) == pytest.approx(truth)
    refused("sections='huber'", middles)
    assert summed(middles, sections="huber") == pytest.approx(truth)
    logs = middles.drop(columns="section_height_m").rename(columns={"section_diameter_cm": "mid_diameter_cm"})
    assert summed(logs, section_length=1) == pytest.approx(truth)
    refused("not evenly spaced", middles.query("section_height_m != 2.5"), sections="huber")


def test_bark_and_a_top_diameter():
    sections = cones(step=0.25).assign(bark_mm=lambda t: 0.5 * t.section_diameter_cm)
    result = fit_stem(sections, top_diameter=12, folds=2)
    trees = result.predictions
    assert trees.volume_under_bark_m3.tolist() == pytest.approx((0.81 * trees.volume_m3).tolist())
    assert trees.merchantable_volume_m3.to_numpy() == pytest.approx(true_volumes(sections, 12), abs=2e-5)
    assert result.section_volumes.section_volume_m3.sum() == pytest.approx(trees.volume_m3.sum())
    far = result.model.predict(pd.DataFrame({"dbh_cm": [5.0, 60, 120], "height_m": [7.0, 40, 60]}))
    assert far.merchantable_volume_m3_predicted[0] == 0
    assert (far.merchantable_volume_m3_predicted / far.volume_m3_predicted)[1:].between(0.9, 1).all()
    refused("bark is as often in mm", sections.rename(columns={"bark_mm": "bark"}))
    refused("bark on each side is 50", sections.rename(columns={"bark_mm": "bark_cm"}))


def test_the_stump_and_the_tip_are_added_on_request():
    sections = cones(step=0.25).query("0.25 <= section_height_m <= height_m - 1")
    truth = true_volumes(cones())
    assert (summed(sections) < 0.99 * truth).all()
    assert summed(sections, whole_stem=True) == pytest.approx(truth, rel=0.01)


def test_sections_as_crews_write_them(tmp_path):
    sections = cones()
    truth = true_volumes(sections)
    once = sections.astype(object)
    once.loc[sections.tree.duplicated(), ["tree", "dbh_cm", "height_m"]] = None
    once.to_csv(tmp_path / "once.csv", index=False)
    assert summed(tmp_path / "once.csv") == pytest.approx(truth)
    assert sorted(summed(sections.sample(frac=1, random_state=0))) == pytest.approx(sorted(truth))
    restarting = sections.assign(plot=sections.tree % 4, tree=sections.tree // 4)
    assert sorted(summed(restarting)) == pytest.approx(sorted(truth))
    refused("name every column that tells the stems apart", restarting.rename(columns={"plot": "lot"}))
    slipped = sections.assign(section_diameter_cm=sections.section_diameter_cm.mask(sections.index == 3, 190))
    assert np.isnan(summed(slipped)[0])
    refused("do not fit the trees' own sizes", sections.assign(section_diameter_cm=10 * sections.section_diameter_cm))


def test_the_report_and_the_files(result, tmp_path):
    names = {path.name for path in result.save(tmp_path)}
    assert {"volume_table.csv", "coefficients.csv", "equations.csv", "model.json"} <= names
    again = sylvametry.load(tmp_path).predict(FELLED)
    assert again.volume_m3_predicted.tolist() == result.predictions.volume_m3_predicted.tolist()
    chinese = re.sub(r"<(style|svg).*?</\1>|<[^>]+>", " ", result.report("zh"), flags=re.DOTALL)
    assert re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", chinese) == []


def test_a_stem_that_was_measured_in_part_is_named_and_not_summed():
    sections = cones().assign(bark_mm=lambda t: 0.4 * t.section_diameter_cm)
    thickest = sections.groupby("tree").dbh_cm.first().nlargest(3).index
    no_top = (sections.tree == thickest[0]) & (sections.section_height_m > 0.45 * sections.height_m)
    no_butt = (sections.tree == thickest[1]) & (sections.section_height_m < 2)
    sections.loc[(sections.tree == thickest[2]) & (sections.section_height_m == 3), "bark_mm"] *= 10
    volumes = summed(sections[~no_top & ~no_butt])
    assert set(np.flatnonzero(np.isnan(volumes)) + 1) == set(thickest)
    assert np.isfinite(summed(cones().query("section_diameter_cm > 5"), keep_wild=True)).all()
    refused("overlap", cones(), sections="huber", section_length=2)


def test_dead_trees_are_left_out_and_felled_ones_are_not():
    trees = FELLED.assign(status=np.where(FELLED.index < 20, "dead", "felled"))
    assert set(fit_stem(trees, method="pooled").held_out.row) == set(range(20, len(FELLED)))


def test_intervals_hold_for_thin_and_thick_stems_alike(data):
    trees = fit_stem(data / "site/austria_spruce_stems.csv").predictions.dropna(subset="volume_m3_predicted")
    holds = trees.volume_m3.between(trees.volume_m3_lower, trees.volume_m3_upper)
    assert holds.groupby(pd.qcut(trees.dbh_cm, 6), observed=True).mean().between(0.8, 0.98).all()
