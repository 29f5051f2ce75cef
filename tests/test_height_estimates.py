"""Parameters, standard errors and variance components, against simulated truth and R."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from sylvametry import fit_height
from sylvametry.demo import forest

TRUTH = pd.Series(
    {
        "plot_level": 0.15**2,
        "plot_slope": 0.3**2,
        "plot_level_slope": -0.4,
        "species_within_plot": 0.07**2,
        "tree_residual": 0.02,
        "residual_power": 1.5,
    }
)
NLS = """
fits <- list(
  naslund = nls(height_m ~ 1.3 + (dbh_cm / (a + b * dbh_cm))^2, trees, list(a = 1.5, b = 0.2)),
  "chapman-richards" = nls(height_m ~ 1.3 + a * (1 - exp(-b * dbh_cm))^c, trees, list(a = 25, b = 0.05, c = 1)))
answer <- do.call(rbind, lapply(names(fits), function(name) {
  fit <- fits[[name]]
  values <- c(coef(fit)[c("a", "b", "c")], sqrt(diag(vcov(fit)))[c("a", "b", "c")], nobs(fit), sigma(fit), AIC(fit))
  names(values) <- c("a", "b", "c", "a_se", "b_se", "c_se", "rows", "residual_sd", "aic")
  data.frame(candidate = name, as.list(values))
}))
"""
NLME = """
library(nlme)
trees$above <- trees$height_m - 1.3
fit <- nlme(above ~ exp(a + exp(b) * (1 - (dbh_cm / d0)^-c) / c), trees,
  fixed = list(a ~ log(d0 / 20), b + c ~ 1), start = c(2.8, 0.8, -0.8, 0.7),
  random = list(plot = a + b ~ 1, species = a ~ 1), weights = varPower(1, form = ~ fitted(.) + 1))
relative <- as.matrix(fit$modelStruct$reStruct)
plot <- relative$plot * fit$sigma^2
answer <- data.frame(plot_level = plot[1, 1], plot_slope = plot[2, 2], plot_level_slope = cov2cor(plot)[1, 2],
  species_within_plot = relative$species[1, 1] * fit$sigma^2, tree_residual = fit$sigma^2,
  residual_power = 2 * unname(coef(fit$modelStruct$varStruct, FALSE)),
  population = 1.3 + fitted(fit, level = 0), calibrated = 1.3 + fitted(fit, level = 2))
"""


def in_r(script, trees, folder):
    """The script's `answer`."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    trees.to_csv(folder / "trees.csv", index=False)
    whole = f'trees <- read.csv("trees.csv")\n{script}\nwrite.csv(answer, "answer.csv", row.names = FALSE)\n'
    (folder / "fit.R").write_text(whole)
    done = subprocess.run(["Rscript", "fit.R"], cwd=folder, capture_output=True, text=True, check=False)
    if "no package called" in done.stderr:
        pytest.skip("R has no nlme")
    assert done.returncode == 0, done.stderr
    return pd.read_csv(folder / "answer.csv")


def simulated(plots, seed, per_plot=30):
    """Plots of three species, with the variance components of TRUTH about one Korf curve."""
    rng = np.random.default_rng(seed)
    plot = np.repeat(np.arange(plots), per_plot)
    species = rng.integers(3, size=len(plot))
    dbh = (rng.uniform(15, 30, plots)[plot] * rng.lognormal(0, 0.3, len(plot))).round(1)
    d0 = (np.bincount(plot, dbh**3) / np.bincount(plot, dbh**2))[plot]
    cross = TRUTH.plot_level_slope * np.sqrt(TRUTH.plot_level * TRUTH.plot_slope)
    level, slope = rng.multivariate_normal([0, 0], [[TRUTH.plot_level, cross], [cross, TRUTH.plot_slope]], plots)[
        plot
    ].T
    level = level + rng.normal(0, np.sqrt(TRUTH.species_within_plot), (plots, 3))[plot, species]
    above = np.exp(2.8 + 0.8 * np.log(d0 / 20) + level + 0.45 * np.exp(slope) * (1 - (dbh / d0) ** -0.7) / 0.7)
    error = rng.normal(0, np.sqrt(TRUTH.tree_residual * (above + 1) ** TRUTH.residual_power))
    height = np.maximum(1.3 + above + error, 1.4)
    names = np.array(["pine", "spruce", "birch"])[species]
    return pd.DataFrame({"plot": plot, "species": names, "dbh_cm": dbh, "height_m": height, "d0": d0})


def components(result):
    return result.variance_components.set_index("component").estimate


def assert_close(found, expected, *, variances, correlation, power):
    """The residual's factor and power trade off, so it is compared as the variance of a tree of 20 m."""
    for name in ("plot_level", "plot_slope", "species_within_plot"):
        assert found[name] == pytest.approx(expected[name], rel=variances), name
    ours, theirs = (each.tree_residual * 19.7**each.residual_power for each in (found, expected))
    assert ours == pytest.approx(theirs, rel=0.05)
    assert found.plot_level_slope == pytest.approx(expected.plot_level_slope, abs=correlation)
    assert found.residual_power == pytest.approx(expected.residual_power, abs=power)


def test_the_default_recovers_known_variance_components():
    """Among 1,000 plots, chance alone gives a variance a standard error of about 5%."""
    result = fit_height(simulated(1000, seed=0).drop(columns="d0"))
    assert result.model.method == "auto"
    assert_close(components(result), TRUTH, variances=0.15, correlation=0.1, power=0.15)


def test_the_default_agrees_with_nlme(tmp_path):
    """nlme is given the true fixed part and normal errors; the default learns the one, and takes Student's t."""
    trees = simulated(150, seed=1)
    theirs = in_r(NLME, trees, tmp_path)
    result = fit_height(trees.drop(columns="d0"))
    assert_close(components(result), theirs.iloc[0], variances=0.15, correlation=0.05, power=0.1)

    def rms(ours, other):
        return np.sqrt(np.mean((ours / other - 1) ** 2))

    assert rms(result.predictions.height_m_predicted, theirs.calibrated) < 0.01
    bare = result.model.predict(trees[["plot", "species", "dbh_cm"]].assign(plot=trees["plot"] + 1000))
    assert rms(bare.height_m_predicted, theirs.population) < 0.04


@pytest.mark.parametrize("plots", [10, 60])  # single trees, and enough to be fitted by the means of classes
def test_standard_errors_and_aic_agree_with_nls(plots, tmp_path):
    trees = forest.trees(plots=plots, per_plot=30, measured=30)[["plot", "dbh_cm", "height_m"]]
    theirs = in_r(NLS, trees, tmp_path).set_index("candidate")
    result = fit_height(trees, method="chapman-richards")
    ours = result.curves.set_index("candidate").loc[theirs.index]
    np.testing.assert_allclose(ours[theirs.columns], theirs, rtol=5e-3)
    np.testing.assert_allclose(ours.aic, theirs.aic, atol=0.01)
    delivered = result.curves[result.curves.candidate == "chapman-richards"].drop(columns="candidate")
    pd.testing.assert_frame_equal(result.parameters, delivered.reset_index(drop=True))


def test_trees_that_share_a_plot_widen_the_cluster_errors():
    curves = fit_height(simulated(60, seed=2).drop(columns="d0")).curves
    assert list(curves.groupby("candidate").size()) == [4] * 8
    of_all = curves[curves.group == "all species"]
    assert (of_all.rows == 1800).all()
    of_two_parameters = of_all[of_all.c.isna()]  # where a is the level, which a plot's trees share
    assert (of_two_parameters.a_cluster_se > 2 * of_two_parameters.a_se).all()


def test_with_no_plots_there_is_only_the_residual(trees):
    result = fit_height(trees[["dbh_cm", "height_m"]])
    assert list(components(result).index) == ["tree_residual", "residual_power"]
    assert result.curves.a_cluster_se.isna().all()
