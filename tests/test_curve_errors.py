"""Standard errors and AIC of fitted curves, against R's nls and statsmodels. All the data are simulated."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from sylvametry import fit_site
from sylvametry.demo import forest
from sylvametry.jobs.common import guides
from sylvametry.jobs.site import curve_tables
from sylvametry.mensuration.site_curves import gada_hossfeld
from sylvametry.modelling.curves import curve_fit

# It prints the estimates, their errors, the errors clustered by plot, the residual SD and AIC.
NLS = """
d <- read.csv(file("stdin"))
richards <- function(h0, t0, t, b1, b2, b3) {{
  l <- log(1 - exp(-b1 * t0))
  x <- (log(h0) - b2 * l + sqrt((log(h0) - b2 * l)^2 - 4 * b3 * l)) / 2
  exp(x) * (1 - exp(-b1 * t))^(b2 + b3 / x)
}}
hossfeld <- function(h0, t0, t, b1, b2, b3) {{
  x <- (h0 - b1 + sqrt((h0 - b1)^2 + 4 * b2 * h0 / t0^b3)) / 2
  (b1 + x) / (1 + b2 / x / t^b3)
}}
fit <- nls(h ~ {formula}, d, list({start}), nls.control(maxiter = 500, tol = 1e-6, nDcentral = TRUE))
bread <- summary(fit)$cov.unscaled
sums <- rowsum(fit$m$gradient() * as.vector(resid(fit)), d$plot)
small <- nrow(sums) / (nrow(sums) - 1) * (nrow(d) - 1) / df.residual(fit)
clustered <- sqrt(diag(small * bread %*% crossprod(sums) %*% bread))
cat(format(c(coef(fit), sqrt(diag(vcov(fit))), clustered, sigma(fit), AIC(fit)), digits = 12))
"""
GUIDES = {
    "chapman-richards": "a * (1 - exp(-t / b))^c",
    "schumacher": "a * exp(-b / t)",
    "korf": "a * exp(-(b / t)^c)",
    "hossfeld": "a / (1 + (b / t)^c)",
}
GADA = {"gada-richards": "richards(h0, t0, t, b1, b2, b3)", "gada-hossfeld": "hossfeld(h0, t0, t, b1, b2, b3)"}


def check_against_nls(found, formula, table, parameters):
    """R starts away from our estimates, so it must find them itself."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    start = ", ".join(f"{name} = {1.05 * found[name]}" for name in parameters)
    command = ["Rscript", "-e", NLS.format(formula=formula, start=start)]
    printed = subprocess.run(command, input=table.to_csv(), capture_output=True, text=True, check=True).stdout
    *estimates, residual_sd, aic = np.loadtxt(io.StringIO(printed))
    ours = [found[name + suffix] for suffix in ("", "_se", "_cluster_se") for name in parameters]
    np.testing.assert_allclose(ours, estimates, rtol=2e-3)
    assert found["residual_sd"] == pytest.approx(residual_sd, rel=1e-6)
    assert found["aic"] == pytest.approx(aic, abs=1e-3)


@pytest.fixture(scope="module")
def visits():
    """Polymorphic curves, so that both GADA forms need all their parameters."""
    rng = np.random.default_rng(0)
    plot = np.repeat(np.arange(80), 3)
    age = rng.uniform(10, 60, 80)[plot] + np.tile([0, 8, 16], 80)
    height = gada_hossfeld(rng.uniform(10, 22, 80)[plot], 30, age, 20, 2000, 1.4) + rng.normal(0, 0.2, len(plot))
    return pd.DataFrame({"plot": plot, "age": age, "dominant_height_m": height})


@pytest.fixture(scope="module")
def result(visits):
    return fit_site(visits, base_age=30, method="korf")


@pytest.mark.parametrize("name", GUIDES)
def test_guide_curves_agree_with_nls(visits, result, name):
    found = result.guide_curves.set_index("candidate").loc[name]
    assert found["rows"] == len(visits)
    table = visits.set_axis(["plot", "t", "h"], axis=1)
    check_against_nls(found, GUIDES[name], table, "ab" if name == "schumacher" else "abc")


@pytest.mark.parametrize("name", GADA)
def test_gada_curves_agree_with_nls(visits, result, name):
    pairs = visits.set_axis(["plot", "t0", "h0"], axis=1).merge(visits.set_axis(["plot", "t", "h"], axis=1))
    pairs = pairs.query("t0 < t")
    found = result.gada_curves.set_index("candidate").loc[name]
    assert found["pairs"] == len(pairs)
    check_against_nls(found, GADA[name], pairs, ["b1", "b2", "b3"])


def test_the_report_shows_each_parameter_to_four_digits(result):
    report = result.report()
    for value in [*result.gada_curves.b2, *result.gada_curves.b1_cluster_se, *result.guide_curves.a_se]:
        assert f'<td class="number">{value:.4g}</td>' in report


def test_a_thinned_table_gives_the_errors_of_the_rows_that_were_fitted(visits, monkeypatch):
    for module in (guides, curve_tables):
        monkeypatch.setattr(module, "MOST_ROWS", 200)
    result = fit_site(visits, base_age=30, method="korf")
    found = result.guide_curves.set_index("candidate").loc["schumacher"]
    assert found["rows"] == 120
    fitted = visits.iloc[result.held_out.row[::2]].set_axis(["plot", "t", "h"], axis=1)
    check_against_nls(found, GUIDES["schumacher"], fitted, "ab")


def test_a_curve_with_no_asymptote_has_no_numbers():
    age = np.linspace(5, 60, 40)
    straight = pd.DataFrame({"age": age, "dominant_height_m": 0.4 * age * np.random.default_rng(0).normal(1, 0.03, 40)})
    table = fit_site(straight, base_age=30, method="korf").guide_curves.set_index("candidate")
    numbers = table.drop(columns=["equation", "note"])
    assert all(dtype.kind in "fi" for dtype in numbers.dtypes)
    assert numbers.loc["hossfeld"].isna().all()
    assert table.note["hossfeld"] == "the asymptote cannot be estimated"


def test_a_gada_form_with_a_parameter_to_spare_says_so():
    anamorphic = forest.stands(80, visits=3)[["plot", "age", "dominant_height_m"]]
    found = fit_site(anamorphic, base_age=30, method="korf").gada_curves.set_index("candidate").loc["gada-hossfeld"]
    assert found.filter(like="_se").isna().all()
    assert found["note"] == "the parameters cannot be told apart"


def test_two_groups_give_no_clustered_errors(visits):
    halves = visits.assign(district=visits["plot"] % 2)
    result = fit_site(halves, base_age=30, method="korf", plot="plot", group="district")
    for table in (result.guide_curves, result.gada_curves):
        assert table.filter(like="cluster").isna().all(axis=None)
        assert table.residual_sd.notna().all()


def test_a_linear_curve_agrees_with_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 15, 120)
    X = sm.add_constant(rng.normal(size=(120, 2)) * [1, 1000])
    y = X @ [3, 2, 0.001] + rng.normal(size=15)[groups] + rng.normal(size=120)
    plain = sm.OLS(y, X).fit()
    clustered = sm.OLS(y, X).fit(cov_type="cluster", cov_kwds={"groups": groups})
    fit = curve_fit(lambda parameters: X @ parameters, plain.params, y, groups)
    np.testing.assert_allclose(fit.standard_errors, plain.bse, rtol=1e-7)
    np.testing.assert_allclose(fit.cluster_errors, clustered.bse, rtol=1e-7)
    assert fit.residual_sd**2 == pytest.approx(plain.scale)
    assert fit.aic == pytest.approx(plain.aic + 2)  # statsmodels does not count the variance as a parameter


def test_parameters_that_cannot_be_told_apart_have_no_errors():
    x = np.arange(1.0, 21)
    fit = curve_fit(lambda parameters: parameters.prod() * x, np.array([2.0, 3.0]), 6 * x + np.sin(x), np.arange(20))
    assert np.isnan([fit.standard_errors, fit.cluster_errors]).all()
    assert np.isfinite(fit.aic)
