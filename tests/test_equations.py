"""Equations in an inventory and in `height`, against sums made by hand. Made-up data are simulated."""

import io

import numpy as np
import pandas as pd
import pytest
from felled import ESTATE, FELLED

from sylvametry import DataError, fit_height, fit_stem, inventory, plot_summary

TREES = pd.DataFrame(
    {
        "plot": [1, 1, 1, 2, 2, 3, 3, 3],
        "species": ["oak", "oak", "ash", "ash", "oak", "oak", "ash", "yew"],
        "dbh_cm": [20.0, 30, 12, 40, 25, 35, 22, 9],
        "height_m": [17.0, 22, 13, 26, 20, 24, 18, 8],
        "plot_area_m2": 500,
    }
)
D, H = TREES.dbh_cm, TREES.height_m
VOLUME = 0.00005 * D**1.9 * H**0.95
HEADER = "species,quantity,formula,dbh_unit,height_unit,unit,min_dbh,max_dbh,error_pct\n"
ANY = "*,volume,0.00005*D^1.9*H^0.95,cm,m,m3,,,"


def table(*rows):
    return pd.read_csv(io.StringIO(HEADER + "\n".join(rows)))


def run(equations, trees=TREES, **settings):
    return inventory(trees, equations=equations, area="30ha", **settings)


def row(result, variable="volume"):
    return result.estimates[result.estimates.variable == variable].iloc[0]


def total(of_trees):
    return pytest.approx(np.sum(of_trees) * 20 / 3 * 30)


def refused(said, equations, **settings):
    with pytest.raises(DataError, match=said):
        run(equations, **settings)


@pytest.fixture(scope="module")
def fitted():
    return fit_stem(FELLED)


def test_a_file_of_formulas_with_coefficients_in_columns(tmp_path):
    (tmp_path / "e.csv").write_text(
        "species,quantity,formula,dbh_unit,height_unit,unit,a,b,d\n"
        "oak,volume,=a*D^b*H^d,cm,m,m3,0.00005,1.9,0.95\n"
        "*,volume,exp(a + b*ln(D)),mm,m,dm3,-7.5,2.5,\n"
    )
    assert row(run(tmp_path / "e.csv")).total == total(
        np.where(TREES.species == "oak", VOLUME, np.exp(-7.5) * (10 * D) ** 2.5 / 1000)
    )


def test_an_equation_in_inches_and_feet_needs_its_units():
    cubic_feet = 0.0025 * (D / 2.54) ** 2 * (H / 0.3048)
    assert row(run(table("*,volume,0.0025 D²H,in,ft,ft3,,,"))).total == total(cubic_feet * 0.3048**3)
    refused("row 0.*impossible form factor.*units", table("*,volume,0.0025 D²H,,,,,,"))
    refused("impossible form factor", pd.DataFrame({"a": [0.0025], "b": 2, "c": 1}))
    refused("impossible form factor", table("oak,volume,0.00005*D^1.9*H^0.95,cm,ft,m3,,,", ANY))
    refused("impossible density", table("*,biomass,0.05*D^2*H^0.9,cm,m,t,,,"))
    refused("which no tree has", table("*,volume,0.1*D^2.4,cm,,m3,,,"), trees=TREES.drop(columns="height_m"))


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([ANY, "oak,volume,0.00005*D^^2,cm,m,m3,,,"], "row 1: in '0.00005"),
        (["*,volume,a*D^2*H,cm,m,m3,,,"], "row 0: 'a' is neither"),
        (["*,biomass,0.1*D^2.4,cm,m,,,,"], "needs a unit"),
        (["*,volume,0.1*D^2.4,cm,m,kg,,,"], "volume cannot be in kg"),
        (["oak,volume,0.00005*D^1.9*H^0.95,cm,m,m3,,,"], "no volume equation for ash, yew"),
        (["Quercus,volume,0.00006*D^1.9*H^0.95,cm,m,m3,,,", ANY], "are for Quercus, but the trees are oak"),
        ([ANY, "*,volume,0.00006*D^1.9*H^0.95,cm,m,m3,,,"], "Two equations give the volume"),
        (["*,volume,0.1*ln(D - 10),cm,m,m3,,,"], "no number for the tree in row 7"),
        (["*,biomass,0.6*V,cm,m,t,,,"], "takes the volume V"),
    ],
)
def test_a_bad_table_stops_the_run_and_names_the_cause(rows, said):
    refused(said, table(*rows))


def test_a_fourth_coefficient_is_not_passed_over():
    refused("needs a column headed formula", pd.DataFrame({"a": [5e-5], "b": 1.9, "c": 0.95, "d": 0.1}))


def test_ranges_share_a_species_and_trees_outside_are_counted():
    result = run(table("*,volume,0.00004*D^2*H,cm,m,m3,10,25,", "*,volume,0.00003*D^2*H,cm,m,m3,25,38,"))
    assert row(result).total == total(np.where(D < 25, 4e-5, 3e-5) * D**2 * H)
    assert "extrapolated to them: volume 2" in repr(result)
    assert result.trees.note.str.contains("outside the range").tolist() == ((D < 10) | (D > 38)).tolist()


def test_a_value_below_zero_counts_as_zero():
    result = run(table("*,sawlogs,-0.1 + 0.00003*D^2*H,cm,m,m3,,,"))
    assert row(result, "sawlogs").total == total(np.maximum(3e-5 * D**2 * H - 0.1, 0))


def test_a_stated_error_does_not_average_away_and_none_is_said_to_be_left_out():
    same = [f"{name},volume,0.00005*D^1.9*H^0.95,cm,m,m3,,,8" for name in ("oak", "ash", "yew")]
    whole = row(run(table(*same)))
    assert whole.model_error == pytest.approx(0.08 * whole.total)
    two = run(table("oak,volume,0.00005*D^1.9*H^0.95,cm,m,m3,,,8", f"{ANY}5"), by="species", ratio="volume/stems")
    oak = two.estimates.query("variable == 'volume' and species == 'oak'").total.item()
    assert row(two).model_error == pytest.approx(np.hypot(0.08 * oak, 0.05 * (whole.total - oak)))
    assert row(two, "volume/stems").model_error == pytest.approx(row(two).model_error / row(two, "stems").total)
    silent = run(table(ANY))
    assert row(silent).model_error == 0
    assert "no error is stated for its equation, so that is left out" in silent.report()
    assert "0.00005*D^1.9*H^0.95" in silent.report()


def test_chave_with_roots_and_carbon():
    densities = pd.DataFrame({"species": ["Oak", "ash"], "wood_density_kg_m3": [600, 560]})
    result = run("Chave2014", wood_densities=densities, wood_density=0.7, root_ratio=0.25, carbon_fraction=0.5)
    rho = TREES.species.map({"oak": 0.6, "ash": 0.56, "yew": 0.7})
    tonnes = 0.0673 * (rho * D**2 * H) ** 0.976 / 1000
    for name, factor in {"biomass": 1, "root_biomass": 0.25, "carbon": 0.625, "co2e": 0.625 * 44 / 12}.items():
        assert row(result, name).total == total(factor * tonnes)
    assert row(result, "biomass").model_error == pytest.approx(200 * np.sqrt(np.expm1(0.357**2) * np.sum(tonnes**2)))
    assert row(result, "co2e").error_pct == pytest.approx(row(result, "biomass").error_pct)
    assert row(run("chave-2014", TREES.assign(wood_density=rho)), "carbon").total == total(0.47 * tonnes)
    assert "Chave et al. (2014)" in result.report()
    refused("no wood density for yew", "chave-2014", wood_densities=densities)
    refused("kg/m³", "chave-2014", wood_density=600)
    refused("needs a biomass", table(ANY), root_ratio=0.2)
    refused("needs an equation that takes one", table(ANY), wood_density=0.5)
    refused("none of the built-in", "jenkins")


def test_biomass_from_volume_has_the_volumes_error():
    settings = {"wood_density": "500kg/m3", "biomass_expansion": 1.3}
    result = run([table(f"{ANY}6"), "volume-expansion"], **settings)
    assert row(result, "biomass").total == total(0.65 * VOLUME)
    assert row(result, "biomass").model_error == pytest.approx(0.65 * row(result).model_error, rel=1e-3)
    assert row(run("volume-expansion", TREES.assign(volume_m3=VOLUME), **settings), "biomass").total == total(
        0.65 * VOLUME
    )
    refused("needs `biomass_expansion`", [table(ANY), "volume-expansion"], wood_density=0.5)


def test_a_table_of_plots_gives_carbon_from_its_biomass():
    plots = pd.DataFrame({"plot": [1, 2, 3], "biomass_t_ha": [100.0, 140, 180]})
    assert row(inventory(plots, root_ratio=0.2), "carbon")["mean"] == pytest.approx(140 * 1.2 * 0.47)


def test_a_model_serves_as_predict_does_from_python_or_its_folder(fitted, cli, tmp_path):
    plots = ESTATE.plots.sample(30, random_state=0)[["plot"]]
    trees = ESTATE.cruise(plots, 999, np.random.default_rng(0))
    result = inventory(trees, plots=plots, equations=fitted, area="32ha")
    predicted = fitted.model.predict(trees).volume_m3_predicted
    assert row(result)["mean"] == pytest.approx(predicted[trees.status == "live"].sum() * 25 / 30)
    assert 0.004 < row(result).model_error / row(result).total < 0.02
    fitted.save(tmp_path / "stem")
    trees.to_csv(tmp_path / "trees.csv", index=False)
    words = ["--equations", tmp_path / "stem", "volume-expansion", "--wood-density", 0.5, "--biomass-expansion", 1.2]
    status, said = cli("height", tmp_path / "trees.csv", *words, "--out", tmp_path / "out")
    assert status == 0, said
    rows = pd.read_csv(tmp_path / "out/predictions.csv")
    assert rows.biomass_t.tolist() == pytest.approx((0.6 * predicted).tolist())
    assert "biomass_t_ha" in pd.read_csv(tmp_path / "out/plots.csv")


def test_the_formulas_that_stem_writes_give_its_classical_model(tmp_path):
    result = fit_stem(FELLED, method="laasasenaho")
    result.save(tmp_path)
    trees = FELLED.drop(columns="volume_m3").assign(plot=FELLED.stand, plot_area_m2=200)
    by_model, by_formulas = (
        row(inventory(trees, equations=tmp_path / name)) for name in ("model.json", "equations.csv")
    )
    assert by_formulas["mean"] == pytest.approx(by_model["mean"], rel=1e-6)
    assert by_formulas.model_error == pytest.approx(by_model.model_error, rel=0.5)


def test_a_species_that_was_not_felled(fitted):
    known = FELLED.species.mode()[0]
    trees = TREES.assign(species=TREES.species.replace({"oak": known, "ash": known}))
    result = run(fitted.model, trees, by="species")
    assert "The volume of yew is by the equation for all other species." in result.summary().validation
    shares = result.estimates.query("variable == 'volume'").set_index("species").eval("model_error / total")
    assert shares["yew"] > 1.3 * shares[known]
    alone = fit_stem(FELLED[FELLED.species == known], method="pooled").model
    refused("no volume equation for yew", alone, trees=trees)
    assert row(run([alone, table(ANY)], trees)).total > 0
    refused("but the trees are oak", fitted.model)


def test_another_jobs_model_is_refused(heights, tmp_path):
    heights.model.save(tmp_path / "model.json")
    refused("takes a model from the stem job", tmp_path / "model.json")


def test_height_and_inventory_write_the_same_amounts(trees):
    equations = table(ANY, "*,biomass,0.06*D^2*H^0.8,cm,m,kg,,,")
    plots = fit_height(trees, equations=equations).plots
    pd.testing.assert_frame_equal(inventory(trees, equations=equations).plots[list(plots)], plots)
    assert plot_summary(TREES, equations=equations).volume_m3_ha.sum() == pytest.approx(20 * VOLUME.sum())


def test_the_brazilian_cruise_goes_from_sections_to_carbon_in_two_commands(data, cli, tmp_path):
    assert cli("stem", data / "inventory/brazil_felled_sections.csv", "--out", tmp_path / "stems")[0] == 0
    words = ["--equations", tmp_path / "stems", "volume-expansion", "--wood-density", 0.5, "--biomass-expansion", 1.2]
    status, said = cli("inventory", data / "inventory/brazil_cruise_trees.csv", *words, "--out", tmp_path / "out")
    assert status == 0, said
    found = pd.read_csv(tmp_path / "out/estimates.csv").drop_duplicates("variable").set_index("variable")
    published = inventory(
        data / "inventory/brazil_cruise_trees.csv", equations=pd.DataFrame({"a": [6.801e-5], "b": 1.8894, "c": 0.9072})
    )
    assert found.total["volume"] == pytest.approx(row(published).total, rel=0.01)
    assert found.total["carbon"] == pytest.approx(found.total["volume"] * 0.5 * 1.2 * 0.47)
    assert found.model_error["volume"] > row(published).model_error


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"formula": ["0.0025*D^2*H"], "unit": "ft3"}, "needs a dbh_unit"),
        ({"formula": ["0.00005*D^2*H"], "unit of D": "in"}, "'unit of D' is not understood"),
        ({"formula": ["AGB = 0.0001*D^2.4"]}, "needs a quantity"),
        ({"a": [-9.9], "b": 1.9, "c": 0.95}, "For a logarithm"),
        ({"formula": ["-11 + 1.9*ln(D) + 0.95*ln(H)"]}, "less than zero for most"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(columns, said):
    refused(said, pd.DataFrame(columns))


def test_a_species_that_falls_to_the_general_equation_is_named():
    own = [f"{name},volume,0.0000{digit}*D^1.9*H^0.95,cm,m,m3,,,5%" for name, digit in (("oak", 4), ("Fraxinus", 6))]
    said = " ".join(run(table(*own, ANY)).summary().validation)
    assert "The volume of ash, yew is by the equation for all other species. No tree is of Fraxinus" in said


def test_a_formula_of_zero_sets_a_merchantable_size():
    result = run(table("*,sawlogs,0,cm,m,m3,,25,", "*,sawlogs,0.00003*D^2*H,cm,m,m3,25,,"))
    assert row(result, "sawlogs").total == total(np.where(D >= 25, 3e-5 * D**2 * H, 0))


def test_carbon_is_of_the_dry_masses_that_are_named():
    parts = table("*,stem,0.02*D^2*H,cm,m,kg,,,4", "*,roots,0.005*D^2*H,cm,m,kg,,,")
    assert any("No carbon is reckoned from stem, roots" in note for note in run(parts).notes)
    carbon = row(run(parts, carbon_of="stem,roots"), "carbon")
    assert carbon.total == total(0.47 * 0.025e-3 * D**2 * H)
    assert carbon.model_error == pytest.approx(0.04 * 0.8 * carbon.total)
    refused("may hold the roots already", parts, carbon_of="stem", root_ratio=0.2)
    fresh = TREES.assign(**{"biomass (kg, fresh)": 1000 * VOLUME})
    assert "carbon" not in set(inventory(fresh, target="biomass (kg, fresh)").estimates.variable)


def test_a_model_that_takes_the_wood_density_gets_it_as_a_formula_does():
    density = np.random.default_rng(0).uniform(300, 900, len(FELLED))
    trees = FELLED.assign(wood_density=density, agb_kg=1.2 * density * FELLED.volume_m3)
    model = fit_stem(trees, target="agb_kg", inputs="dbh_cm,height_m,wood_density", method="pooled").model
    expected = model.predict(TREES.assign(wood_density=550)).agb_kg_predicted / 1000
    assert row(run(model, wood_density=0.55), "biomass").total == total(expected)
