"""The inventory job against published values, R's survey, and sums made by hand. Made-up data are simulated."""

import io
import json
import re
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import sylvametry
from sylvametry import inventory
from sylvametry.demo.estate import EQUATIONS, Estate

ESTATE = Estate.simulate(800)
PLOTS = ESTATE.plots.groupby("stratum").sample(12, random_state=0).sort_values("plot")[["plot", "stratum"]]
TREES = ESTATE.cruise(PLOTS, 4, np.random.default_rng(0))
MEASURED = ESTATE.cruise(PLOTS, 1000, np.random.default_rng(0))
DESIGN = {"plots": PLOTS, "strata": ESTATE.strata}


def first(estimates, variable, **classes):
    rows = estimates[estimates.variable == variable]
    for name, value in classes.items():
        rows = rows[rows[name].astype(str) == value]
    return rows.iloc[0]


@pytest.fixture
def command(cli, tmp_path):
    def run(*arguments):
        status, said = cli("inventory", *arguments, "--out", tmp_path / "out")
        assert status == 0, said
        return pd.read_csv(tmp_path / "out/estimates.csv")

    return run


@pytest.fixture(scope="module")
def cruised():
    return inventory(TREES, equations=EQUATIONS, by=["stratum", "species", "dbh_class"], **DESIGN)


def test_brazilian_plots_as_published(data, command):
    table = data / "inventory/brazil_strata_plots.csv"
    row = first(command(table, "--finite"), "volume")
    figures = [row["mean"], row.mean_standard_error, row.total, row.standard_error]
    assert np.round(figures, 4).tolist() == [106.4706, 2.3409, 4791.1768, 105.3405]
    assert round(first(command(table), "volume").mean_standard_error, 4) == 2.5102


def test_priest_river_as_published(data, command):
    found = command(data / "inventory/priest_river_trees.csv", "--strata", "proportional", "--by", "species")
    rows = [first(found, "basal_area"), first(found, "stems"), first(found, "basal_area", species="PSME")]
    figures = [[round(row["mean"], 4), round(row.mean_standard_error, 4)] for row in rows]
    assert figures == [[37.4452, 2.5501], [1003.6158, 205.6401], [7.1294, 1.0449]]
    assert found.total.isna().all()


def test_rhode_island_as_published(data, command):
    folder = data / "inventory/rhode_island_2018"
    found = command(
        *(folder / "trees.csv", "--plots", folder / "plots.csv", "--strata", folder / "strata.csv", "--by", "county"),
        *("--target", "forest_share", "--ratio", "stems/forest_share,basal_area/forest_share"),
    )

    def total(variable, digits, **classes):
        return first(found, variable, **classes)[["total", "standard_error"]].astype(float).round(digits).tolist()

    def ratio(variable):
        return first(found, variable)[["mean", "mean_standard_error"]].astype(float).round(4).tolist()

    assert total("forest_share", 2) == [148_502.97, 5419.32]
    assert total("stems", 0) == [156_585_661, 12_519_790]
    assert total("basal_area", 1) == [4_163_188.1, 191_722.3]
    assert total("volume", 0) == [25_662_429, 1_569_874]
    assert total("basal_area", 1, county="7") == [1_988_230.4, 242_873.9]
    assert ratio("stems/forest_share") == [1054.4278, 71.2504]
    assert ratio("basal_area/forest_share") == [28.0344, 0.8948]


def test_the_brazilian_cruise_has_the_plots_that_height_writes(data, cli, tmp_path):
    table = data / "inventory/brazil_cruise_trees.csv"
    (equations := tmp_path / "equations.csv").write_text("a,b,c\n6.8010e-05,1.8894,0.9072\n")
    assert cli("inventory", table, "--equations", equations, "--out", tmp_path / "i")[0] == 0
    assert cli("height", table, "--volume-equations", equations, "--out", tmp_path / "h")[0] == 0
    assert (tmp_path / "i/plots.csv").read_bytes() == (tmp_path / "h/plots.csv").read_bytes()
    plots = pd.read_csv(tmp_path / "i/plots.csv")
    by_stratum = (plots.volume_m3_ha * plots.stratum_area_ha).groupby(plots.stratum).mean()
    volume = pd.read_csv(tmp_path / "i/estimates.csv").query("variable == 'volume'")
    assert volume.total.tolist() == pytest.approx([by_stratum.sum(), *by_stratum])
    assert (volume.model_error > 0).all()


SURVEY = """
suppressMessages(library(survey))
plots <- read.csv(commandArgs(TRUE)[1])
plots$one <- 1
design <- {design}
rows <- function(x) paste(sprintf("%.12g", c(coef(x), SE(x))), collapse = ",")
by <- function(f, ...) svyby(~volume_m3_ha, ~owner, design, f, ...)
cat(sprintf('[[%s],[%s],[%s],[%s],[%s]]', rows(svymean(~volume_m3_ha, design)), rows(by(svymean)),
  rows(svyratio(~volume_m3_ha, ~forest_share, design)), rows(by(svyratio, denominator = ~forest_share)),
  rows(svymean(~I(volume_m3_ha * (owner == "a")), design))))
"""
AREAS = 'data.frame(stratum = c("x", "y", "z"), Freq = c(100, 300, 50))'
STRATA = pd.DataFrame({"stratum": list("xyz"), "area_ha": [100, 300, 50]})


@pytest.mark.parametrize(
    ("columns", "given", "design"),
    [
        ([], {}, "svydesign(~1, weights = ~one, data = plots)"),
        (["cluster"], {}, "svydesign(~cluster, weights = ~one, data = plots)"),
        (["cluster", "sampling_weight"], {}, "svydesign(~cluster, weights = ~sampling_weight, data = plots)"),
        (
            ["stratum", "sampling_weight"],
            {},
            "svydesign(~1, strata = ~stratum, weights = ~sampling_weight, data = plots)",
        ),
        (
            ["stratum", "cluster"],
            {"strata": STRATA},
            f"postStratify(svydesign(~cluster, strata = ~stratum, weights = ~one, data = plots), ~stratum, {AREAS})",
        ),
        (
            ["stratum"],
            {"strata": STRATA, "finite": True, "plot_area": "1ha"},
            "svydesign(~1, strata = ~stratum, fpc = ~N, data = transform(plots, N = c(x=100, y=300, z=50)[stratum]))",
        ),
        (
            ["stratum", "tract"],
            {"strata": STRATA, "post_stratified": True},
            f"postStratify(svydesign(~tract, weights = ~one, data = plots), ~stratum, {AREAS})",
        ),
    ],
    ids=["simple", "clusters", "weights", "weighted strata", "strata of clusters", "finite", "clusters across strata"],
)
def test_estimates_agree_with_r_survey(columns, given, design, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(survey)"], capture_output=True).returncode
    ):
        pytest.skip("R with survey is not installed")
    rng = np.random.default_rng(3)
    cluster = np.sort(rng.integers(30, size=110))
    plots = pd.DataFrame(
        {
            "plot": np.arange(110),
            "cluster": cluster,
            "tract": rng.integers(25, size=110),
            "stratum": np.array(list("xyz"))[cluster // 10],
            "sampling_weight": rng.uniform(1, 3, 110),
            "owner": rng.choice(list("abc"), 110),
            "forest_share": rng.uniform(0.2, 1, 110),
            "volume_m3_ha": rng.gamma(4, 30, 110) + 5 * cluster,
        }
    )
    plots.to_csv(tmp_path / "plots.csv", index=False)
    (tmp_path / "s.R").write_text(SURVEY.format(design=design))
    said = subprocess.run(["Rscript", tmp_path / "s.R", tmp_path / "plots.csv"], capture_output=True, text=True)
    whole, means, ratio, ratios, part = json.loads(said.stdout or said.stderr)

    table = plots[["plot", *columns, "owner", "forest_share", "volume_m3_ha"]]
    found = inventory(table, by="owner", ratio="volume/forest_share", area="450ha", **given).estimates
    for variable, expected in (("volume", [whole, means]), ("volume/forest_share", [ratio, ratios])):
        rows = found[found.variable == variable]
        for ours, theirs in zip((rows[:1], rows[1:]), expected, strict=True):
            assert [*ours["mean"], *ours.mean_standard_error] == pytest.approx(theirs, rel=1e-8)
    of_a = first(found, "volume", owner="a")
    assert [of_a.total / 450, of_a.standard_error / 450] == pytest.approx(part, rel=1e-8)


def plot_volumes():
    """Each plot's live volume per hectare, from the fully measured trees."""
    live = MEASURED[MEASURED.status == "live"]
    a, b, c = EQUATIONS.loc[0, ["a", "b", "c"]]
    sums = (25 * a * live.dbh_cm**b * live.height_m**c).groupby(live["plot"]).sum()
    return PLOTS.assign(volume=PLOTS["plot"].map(sums).fillna(0)).groupby("stratum").volume


def test_a_stratified_total_by_hand():
    result = inventory(MEASURED, equations=EQUATIONS, confidence=0.9, **DESIGN)
    by_stratum = plot_volumes()
    areas = ESTATE.strata.set_index("stratum").area_ha
    total = (areas * by_stratum.mean()).sum()
    error = np.sqrt((areas**2 * by_stratum.var() / by_stratum.size()).sum())
    row = first(result.estimates, "volume")
    assert [row.total, row.standard_error, row.model_error] == pytest.approx([total, error, 0])
    assert [row.lower, row.upper] == pytest.approx(stats.t.interval(0.9, 36 - 3, total, error))
    assert row.error_pct == pytest.approx(100 * (row.upper - total) / total)
    assert "height_source" not in result.trees


def test_post_strata_follow_cochran():
    by_stratum = plot_volumes()
    shares = ESTATE.strata.set_index("stratum").area_ha / 32
    variance = (shares * by_stratum.var()).sum() / 36 + ((1 - shares) * by_stratum.var()).sum() / 36**2
    found = inventory(MEASURED, equations=EQUATIONS, post_stratified=True, **DESIGN)
    assert first(found.estimates, "volume").mean_standard_error == pytest.approx(np.sqrt(variance))


@pytest.mark.parametrize("finite", [False, True])
def test_the_plots_needed_are_the_fewest_that_reach_the_error(finite):
    plan = inventory(MEASURED, equations=EQUATIONS, allowed_error=6, finite=finite, **DESIGN).sample_size
    whole, *strata = (row for _, row in plan[plan.variable == "volume"].iterrows())
    strata = pd.DataFrame(strata).set_index("stratum")
    by_stratum = plot_volumes()
    areas = ESTATE.strata.set_index("stratum").area_ha
    shares = areas / areas.sum()

    def error_pct(counts):
        variance = (shares**2 * by_stratum.var() * (1 / counts - finite * 0.04 / areas)).sum()
        return 100 * stats.t.ppf(0.975, counts.sum() - 3) * np.sqrt(variance) / (shares * by_stratum.mean()).sum()

    for way, claims in (("proportional", shares), ("optimal", shares * by_stratum.std())):
        counts = strata[way]
        assert error_pct(counts) <= 6 < error_pct(counts - 2)
        assert (counts - whole[way] * claims / claims.sum()).abs().max() < 1.5
    assert whole.optimal <= whole.proportional


def test_the_parts_add_up_to_the_whole(cruised):
    splits = ["stratum", "species", "dbh_class"]
    for _, rows in cruised.estimates.groupby("variable"):
        assert (rows.iloc[0][splits] == "all").all()
        sums = rows.groupby([rows[name] == "all" for name in splits]).total.sum()
        assert sums.tolist() == pytest.approx([rows.total.iloc[0]] * 8)


def test_the_stand_table_by_hand(cruised):
    areas = ESTATE.strata.set_index("stratum").area_ha
    weights = PLOTS.set_index("plot").stratum.map(areas / areas.sum() / 12)
    trees = TREES.assign(stems=25 * TREES["plot"].map(weights), limit=TREES.dbh_cm // 5 * 5)
    expected = trees.pivot_table("stems", ["species", "limit"], "status", aggfunc="sum", fill_value=0)
    table = cruised.stand_table.set_index(["species", "from_cm"]).sort_index()
    assert table.stems_ha.tolist() == pytest.approx(expected.live.tolist())
    assert table.dead_stems_ha.tolist() == pytest.approx(expected.dead.tolist())
    assert table.volume_m3_ha.sum() == pytest.approx(first(cruised.estimates, "volume")["mean"])


def test_a_least_diameter_holds_everywhere():
    found = inventory(TREES, min_dbh=12.5, class_width=2.5, by="dbh_class", **DESIGN)
    cut = inventory(TREES[TREES.dbh_cm >= 12.5], class_width=2.5, by="dbh_class", **DESIGN)
    pd.testing.assert_frame_equal(found.estimates, cut.estimates)
    pd.testing.assert_frame_equal(found.stand_table, cut.stand_table)
    assert found.estimates.dbh_class[1] == "12.5–15"
    assert found.plots.stems_ha.sum() == 25 * len(TREES.query("dbh_cm >= 12.5 and status == 'live'"))


def test_the_mean_diameter_is_a_ratio_with_its_error():
    live = TREES[TREES.status == "live"]
    sums = live.groupby("plot").dbh_cm.agg(["sum", "size"])
    mean = live.dbh_cm.mean()
    error = (sums["sum"] - mean * sums["size"]).std() / sums["size"].mean() / np.sqrt(len(sums))
    found = inventory(TREES, target="dbh_cm", ratio="dbh/stems").estimates
    for name in ("dbh_cm", "dbh/stems"):
        row = first(found, name)
        assert [row["mean"], row.mean_standard_error, row.unit] == [pytest.approx(mean), pytest.approx(error), "cm"]


def test_the_height_error_does_not_average_away_over_trees_that_share_a_curve(cruised):
    """With ten times the unmeasured trees, independent errors would fall to a third of the total's share."""
    unmeasured = TREES[TREES.height_m.isna()]
    larger = pd.concat([TREES, *[unmeasured] * 9]).sort_values("plot", kind="stable").assign(plot_area_m2=4000)
    rows = [first(each.estimates, "volume") for each in (cruised, inventory(larger, equations=EQUATIONS, **DESIGN))]
    shares = [row.model_error / row.total for row in rows]
    assert 0.85 < shares[1] / shares[0] < 1.4
    true = first(inventory(MEASURED, equations=EQUATIONS, **DESIGN).estimates, "volume").total
    assert abs(rows[0].total - true) < 3 * rows[0].model_error
    reach = stats.t.ppf(0.975, 33) * np.hypot(rows[0].standard_error, rows[0].model_error)
    assert rows[0].upper - rows[0].total == pytest.approx(reach)


def test_a_species_with_no_heights_has_a_larger_height_error():
    def share(trees):
        row = first(inventory(trees, equations=EQUATIONS, by="species").estimates, "volume", species="Schima superba")
        return row.model_error / row["mean"]

    unmeasured = TREES.assign(height_m=TREES.height_m.where(TREES.species != "Schima superba"))
    assert share(unmeasured) > 0.07 > 2 * share(TREES)


@settings(max_examples=8)
@given(st.randoms(use_true_random=False))
def test_the_order_of_rows_changes_nothing(random):
    def estimates(trees, plots):
        return inventory(trees, plots=plots, strata=ESTATE.strata, equations=EQUATIONS, by="species").estimates

    trees, plots = (each.sample(frac=1, random_state=random.randrange(99)) for each in (MEASURED, PLOTS))
    pd.testing.assert_frame_equal(estimates(trees, plots), estimates(MEASURED, PLOTS), rtol=1e-9)


def test_a_table_in_inches_is_reported_in_acres(tmp_path):
    trees = MEASURED.rename(columns={"dbh_cm": "dbh_in", "height_m": "height_ft"})
    trees = trees.assign(dbh_in=trees.dbh_in / 2.54, height_ft=trees.height_ft / 0.3048)
    result = inventory(trees, equations=EQUATIONS, **DESIGN)
    metric = inventory(MEASURED, equations=EQUATIONS, **DESIGN).estimates
    pd.testing.assert_frame_equal(result.estimates, metric, rtol=1e-9)
    assert result.stand_table.dbh_class[:2].tolist() == ["1–3", "3–5"]

    row = first(metric, "volume")
    cubic_feet = row.total / 0.3048**3
    report = re.sub(r"<style.*?</style>|<svg.*?</svg>", "", result.report(), flags=re.DOTALL)
    assert f"{cubic_feet:,.0f} ± " in report
    assert f"{cubic_feet / (32 / 0.40468564224):,.0f} ft³/ac on 79.07 ac" in report
    assert "/ha" not in report
    result.save(tmp_path)
    whole = pd.read_excel(tmp_path / "results.xlsx", "The whole area", engine="openpyxl").set_index("Variable")
    assert (whole.Total["Volume"], whole.Unit["Basal area"]) == (pytest.approx(cubic_feet), "ft²/ac")


def test_the_report_leads_with_the_total_and_prints_the_equations(cruised):
    report = cruised.report()
    row = first(cruised.estimates, "volume")
    order = [
        f"{row.total:,.0f} ± ",
        "By stratum<",
        "Stand and stock",
        "Diameter distribution",
        "Sampling design",
        "6e-05",
    ]
    places = [report.index(text) for text in order]
    assert places == sorted(places)
    chinese = re.sub(r"<style.*?</style>|<[^>]+>", "\n", cruised.report("zh"), flags=re.DOTALL)
    assert re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", chinese) == []
    assert len(cruised.figures) == report.count("<figure>") == 3


def test_the_users_words_stay_text(tmp_path):
    names = dict(zip(TREES.species.unique(), ["=1+1", "<b>x</b>", "all", "{=2}"], strict=True))
    result = inventory(TREES.assign(species=TREES.species.map(names)), by="species")
    result.save(tmp_path, language="zh")
    assert "<b>x" not in (tmp_path / "report.html").read_text("utf-8")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "results.xlsx") for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "{=2}")} == {"s"}
    assert (result.estimates.species == "all").sum() == 2


def test_a_result_has_each_table_by_name(cruised, tmp_path):
    written = {path.name for path in cruised.save(tmp_path)}
    assert written == {*(f"{name}.csv" for name in cruised.tables), "report.html", "results.xlsx"}
    assert set(cruised.tables) == {"estimates", "plots", "trees", "stand_table", "sample_size"}
    assert all(getattr(cruised, name) is table for name, table in cruised.tables.items())
    assert isinstance(cruised, sylvametry.Result)
    assert pd.read_csv(io.StringIO((tmp_path / "trees.csv").read_text("utf-8-sig"))).shape == cruised.trees.shape
