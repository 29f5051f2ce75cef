import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylvametry import DataError, fit_height, fit_site
from sylvametry.demo import forest
from sylvametry.jobs.common.gada import GADA
from sylvametry.jobs.common.guides import GUIDES
from sylvametry.jobs.common.settings import GADA_FORMS
from sylvametry.jobs.site.base_age import parse_composition
from sylvametry.jobs.site.published import PRINTED
from sylvametry.jobs.site.settings import GUIDE_CURVES, PUBLISHED
from sylvametry.mensuration.site_networks import guangdong_height


@pytest.fixture(scope="module")
def remeasured():
    return fit_site(forest.stands(60, visits=4), base_age=30, inputs="age,soil_depth_cm")


def index_error(result, column="site_index_m"):
    return np.sqrt(np.mean((result.predictions[column] - result.predictions.true_site_index_m) ** 2))


def test_default_beats_the_papers_recipe_on_a_known_index(stands, sites):
    paper = fit_site(stands, base_age=30, method="paper", repeats=2)
    assert index_error(sites, "site_index_common_m") < 0.8 * index_error(paper)
    sizes = paper.tables["size_search"].groupby("candidate").hidden.agg(["min", "max"])
    assert sizes.to_numpy().tolist() == [[2, 20], [2, 10]]
    assert "From age alone" in paper.report()
    assert "age_alone" in paper.figures
    assert paper.held_out.fold.nunique() == 4


@given(st.floats(-500, 4000), st.floats(0, 80), st.floats(0, 400), st.sampled_from(["ridge", "valley", "new"]))
def test_height_is_positive_and_rises_on_every_site(sites, elevation, slope, soil, position):
    ages = np.geomspace(0.5, 400, 60)
    site = {"elevation_m": elevation, "slope_deg": slope, "soil_depth_cm": soil, "slope_position": position}
    table = pd.DataFrame({"age": ages, "aspect": "S", "humus_depth_cm": 5, "composition": "10杉", **site})
    height = sites.model.predict(table).dominant_height_m_predicted
    assert height.min() > 0
    assert np.diff(height).min() > 0


def test_a_plot_at_its_base_age_gets_exactly_its_height(stands, sites, remeasured):
    plot = stands[:2].assign(age=30, dominant_height_m=18.0, plot=["a", "b"])
    out = sites.model.predict(plot.assign(base_age=[30, 50]))
    assert out.site_index_m[0] == out.site_index_m_lower[0] == 18 < out.site_index_m[1]
    assert list(out.base_age) == [30, 50]
    assert list(out.site_index_common_m) == [18, 18]
    assert list(remeasured.model.predict(plot).site_index_m) == [18, 18]


def test_bare_land_is_rated_and_labelled(sites):
    out = sites.model.predict(forest.stands(400, seed=3).drop(columns=["age", "dominant_height_m"]))
    assert (out.index_source == "site factors alone").all()
    assert np.corrcoef(out.site_index_common_m, out.true_site_index_m)[0, 1] > 0.75


def test_site_table_passes_through_its_classes(sites):
    table = sites.tables["site_table"].set_index("age")
    assert list(table.loc[30]) == [float(name[6:]) for name in table.columns]
    assert (table.diff().iloc[1:] > 0).all(axis=None)
    out = sites.predictions
    assert (out.site_class - out.site_index_common_m).abs().max() <= sites.model.class_width / 2


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"composition": ["6马4木荷", "10杉", "5杉3荷2桦+樟", "６马尾松４木荷", "6马4桦", "7马7荷"]},
            [26, 30, 26.25, 26, np.nan, np.nan],
        ),
        (
            {
                "species_1": ["Pinus massoniana", "木荷"],
                "species_2": ["SCHIMA SUPERBA", None],
                "share_1": [0.45, 1],
                "share_2": [0.3, None],
            },
            [26, 20],
        ),
        ({"species": ["杉木", "Pinus sylvestris"]}, [30, np.nan]),
        ({"share_马尾松": [0.3], "share_木荷": [0.2], "share_桦": [0.1]}, [26]),
    ],
)
def test_base_age_from_the_two_leading_species(stands, sites, columns, expected):
    out = sites.model.predict(stands[: len(expected)].drop(columns="composition").assign(**columns))
    np.testing.assert_array_equal(out.base_age, expected)
    assert list(out.site_index_m.isna()) == list(np.isnan(expected))


def test_unknown_species_are_not_guessed(stands):
    pines = stands[:30].drop(columns="composition").assign(species="Pinus sylvestris")
    with pytest.raises(DataError, match=r"Pinus sylvestris.*`base_age`"):
        fit_site(pines)
    assert (
        fit_site(
            pines, base_ages=pd.DataFrame({"species": ["pinus sylvestris"], "base_age": [50]})
        ).predictions.base_age
        == 50
    ).all()


@given(st.text("0123456789.马杉荷 +-%/;ab（、²", max_size=14))
def test_composition_parser_never_fails(text):
    parsed = parse_composition(text)
    assert parsed is None or sum(share for _, share in parsed) == pytest.approx(1)


def test_plots_file_of_the_height_job_is_read_as_it_is(trees, tmp_path):
    fit_height(trees).save(tmp_path)
    out = fit_site(tmp_path / "plots.csv").predictions
    assert out.base_age.between(20, 30).all()
    assert out.site_index_m.notna().all()


@given(st.floats(2, 40), st.floats(5, 70), st.floats(5, 70))
def test_learned_family_rises_and_does_not_depend_on_the_path(remeasured, height, age, through):
    def project(h, start, to):
        return remeasured.model.family.project(*np.broadcast_arrays(np.atleast_1d(h), start, to))

    assert np.diff(project(height, age, np.geomspace(1, 300, 50))).min() > 0
    assert project(project(height, age, through), through, 30.0) == pytest.approx(project(height, age, 30.0))


def test_a_visit_with_no_height_is_projected_from_another(remeasured):
    fresh = forest.stands(200, seed=4, visits=3)
    out = remeasured.model.predict(fresh.assign(dominant_height_m=fresh.dominant_height_m[:200]))[400:]
    assert (out.index_source == "another visit").all()
    assert np.std(out.dominant_height_m_predicted / fresh.dominant_height_m[400:]) < 0.06
    assert fresh.dominant_height_m[400:].between(out.dominant_height_m_lower, out.dominant_height_m_upper).mean() > 0.75
    assert "Remeasured plots" in remeasured.report()


@pytest.mark.parametrize(("file", "age"), [("brazil_eucalyptus_heights.csv", 5), ("austria_spruce_stems.csv", 100)])
def test_projection_is_no_worse_than_gada(data, file, age):
    scores = fit_site(data / "site" / file, base_age=age).tables["projection"].set_index("candidate").rmse
    assert scores["auto"] <= min(scores["gada-richards"], scores["gada-hossfeld"])


@pytest.mark.parametrize("table", [3, 8])
def test_a_published_method_gives_what_its_equation_does_alone(table):
    sites = pd.DataFrame(
        {
            "age": [12, 30, 55],
            "elevation": [100, 600, 900],
            "aspect": [1, 5, 9],
            "slope_position": [6, 3, 1],
            "slope": [5, 25, 40],
            "soil_depth": [110, 80, 50],
            "humus_depth": [20, 10, 2],
        }
    )
    out = fit_site(sites, method=f"published-{table}", base_age=30).predictions
    np.testing.assert_allclose(out.dominant_height_m_predicted, guangdong_height(**sites, table=table), rtol=1e-12)


def test_published_networks_state_their_assumptions(stands):
    result = fit_site(pd.DataFrame({"age": [20, 60, 90]}), method="published-2", base_age=20)
    assert list(result.predictions.dominant_height_m_predicted[:2].round(2)) == [12.35, 15.81]
    assert "outside" in result.predictions.note[2]
    assert "Assumed" in result.report()
    assert fit_site(stands, method="published-8").scores.rows[0] == len(stands)


def test_age_zero_and_low_heights_are_noted(stands, sites):
    out = sites.model.predict(stands[:2].assign(age=[0, 20], dominant_height_m=[5, 1.0]))
    assert ["age 0" in out.note[0], "breast height" in out.note[1]] == [True, True]
    assert (out.index_source == "site factors alone").all()


def test_what_cannot_be_estimated_is_not_invented(stands):
    table, rng = stands[:60], np.random.default_rng(0)
    narrow = fit_site(table.assign(age=rng.integers(20, 23, 60)), base_age=50)
    assert narrow.predictions.site_index_m.isna().all()
    assert "shape cannot be estimated" in narrow.report()
    straight = fit_site(table.assign(dominant_height_m=0.4 * table.age * rng.normal(1, 0.03, 60)), base_age=150)
    assert straight.predictions.site_index_m.isna().all()
    assert "asymptote cannot be estimated" in straight.report()


def test_months_and_feet_give_the_same_index(stands):
    table = stands[:40][["age", "dominant_height_m"]]
    other = pd.DataFrame({"age_months": table.age * 12, "dominant_height_ft": table.dominant_height_m / 0.3048})
    metric, imperial = (fit_site(each, base_age=30, method="hossfeld").predictions for each in (table, other))
    np.testing.assert_allclose(
        [imperial.site_index_m, imperial.site_index_ft * 0.3048], [metric.site_index_m] * 2, rtol=1e-5
    )


def test_every_method_in_the_settings_has_its_code():
    assert tuple(GUIDES) == GUIDE_CURVES
    assert tuple(GADA) == GADA_FORMS
    assert tuple(PRINTED) == PUBLISHED


def test_tables_and_figures_have_names(sites, remeasured):
    always = {"importance", "responses", "guide_curves", "site_summary", "site_table"}
    assert set(sites.tables) == always
    assert sites.gada_curves is None
    assert set(remeasured.tables) == always | {"gada_curves", "projection", "stability"}
    assert remeasured.tables["stability"] is remeasured.stability
    assert {"site_curves", "site_classes", "stability", "residuals", "response_age"} <= set(remeasured.figures)
    assert f"of 60 plots averages {remeasured.predictions.site_index_m.mean():.1f} m" in repr(remeasured)


def test_one_plot_is_tried_with_its_height_and_any_base_age_it_needs(sites, remeasured):
    assert [each.name for each in remeasured.model.trial_inputs()] == ["age", "soil_depth_cm", "dominant_height_m"]
    base_age = sites.model.trial_inputs()[-1]
    assert (base_age.name, base_age.usual) == ("base_age", 30)


def test_a_map_is_of_the_index_of_bare_land(remeasured):
    model = remeasured.model
    predictor = pickle.loads(pickle.dumps(model.predictor()))  # as a cluster's workers get it
    (index,) = predictor.outputs
    assert index.target == "site_index_at_30"
    assert predictor.constants == {"age": remeasured.model.common_age}
    assert list(predictor.domain.weights) == [0, 1]

    soil = [45.0, 70.0, 100.0]
    bare = model.predict(pd.DataFrame({"soil_depth_cm": soil}))
    mapped = index.value(np.column_stack([[5, 20, 60], soil]))
    expected = bare[["site_index_m", "site_index_m_lower", "site_index_m_upper"]].T
    np.testing.assert_allclose([mapped, *index.bounds(mapped)], expected, rtol=1e-12)


def test_no_map_is_made_beyond_the_ages_reached_or_of_a_published_network(remeasured):
    with pytest.raises(DataError, match="No site index can be given at age 30"):
        replace(remeasured.model, reach=np.array([0.0, 25.0])).predictor()
    with pytest.raises(DataError, match="can be mapped"):
        fit_site(pd.DataFrame({"age": [20]}), method="published-2", base_age=20).model.predictor()


def test_a_stand_height_that_was_wholly_filled_is_no_measurement(trees):
    is_bare = trees["plot"].astype(int) <= 10
    plots = fit_height(trees.assign(height_m=trees.height_m.mask(is_bare))).plots
    rated = fit_site(plots, base_age=30).predictions
    bare = rated[rated.heights_measured == 0]
    assert list(bare.site_index_m.isna()) == [True] * 10  # The table has no site factors to rate them by.
    assert bare.note.str.contains("no tree's height was measured").all()
    assert set(rated.index_source.drop(bare.index)) == {"measured height"}
