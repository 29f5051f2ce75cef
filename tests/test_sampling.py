"""Designs and estimators, against R's survey package, published figures and simulated truth."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from sylvametry.sampling.design import Design, scaled_to_strata
from sylvametry.sampling.estimates import benchmarked, direct_mean


def stratified(strata, sizes, clusters=None):
    return Design.of(scaled_to_strata(np.ones(len(strata)), strata, np.asarray(sizes, float)), strata, clusters)


def simulated_clusters(seed):
    """Twelve clusters of uneven size in three strata, with uneven weights."""
    rng = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(12), rng.integers(1, 6, 12))
    stratum = np.searchsorted([3, 7], cluster, "right")
    y = 50 * stratum + rng.normal(0, 20, 12)[cluster] + rng.normal(100, 10, len(cluster))
    return pd.DataFrame({"y": y, "stratum": stratum, "cluster": cluster, "weight": rng.uniform(1, 9, len(cluster))})


def design_of(plots):
    return Design.of(*(plots[name].to_numpy() for name in ("weight", "stratum", "cluster")))


def test_a_stratified_mean_by_hand():
    # The strata have means 2 and 12 and variances 1 and 8, and a quarter and three quarters of the area.
    found = direct_mean(np.array([1.0, 2, 3, 10, 14]), stratified(np.array([0, 0, 0, 1, 1]), [10, 30]))
    assert found == pytest.approx((9.5, np.sqrt(0.25**2 * 1 / 3 + 0.75**2 * 8 / 2)))


def test_strata_clusters_and_weights_agree_with_r(tmp_path):
    plots = simulated_clusters(0)
    plots.to_csv(tmp_path / "plots.csv")
    script = (
        "if (!suppressMessages(require(survey))) quit(status = 3);"
        "d <- svydesign(~cluster, strata = ~stratum, weights = ~weight, data = read.csv('plots.csv'));"
        "for (m in list(svymean(~y, d), svymean(~y, subset(d, stratum > 0)))) cat(sprintf('%.12g ', c(m, SE(m))))"
    )
    ran = shutil.which("Rscript") and subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True)
    if not ran or ran.returncode == 3:
        pytest.skip("R's survey package is not installed")
    y, design = plots.y.to_numpy(), design_of(plots)
    ours = [*direct_mean(y, design), *direct_mean(y, design, plots.stratum.to_numpy() > 0)]
    assert ours == pytest.approx(np.array(ran.stdout.split(), float), rel=1e-9)


@given(st.integers(0, 1000))
def test_an_unstratified_domain_has_the_cluster_robust_error_of_its_own_plots(seed):
    plots = simulated_clusters(seed).assign(stratum=0)
    own = plots[plots.cluster % 3 == 0]
    fit = smf.wls("y ~ 1", own, weights=own.weight).fit(cov_type="cluster", cov_kwds={"groups": own.cluster})
    found = direct_mean(plots.y.to_numpy(), design_of(plots), plots.cluster.to_numpy() % 3 == 0)
    assert found == pytest.approx((fit.params.iloc[0], fit.bse.iloc[0]))


@given(st.integers(0, 1000))
def test_order_scale_and_plots_of_no_weight_change_nothing(seed):
    plots = simulated_clusters(seed)
    idle = plots[:5].assign(weight=0.0, y=np.nan, cluster=99)
    other = pd.concat([plots.assign(weight=plots.weight * 7), idle]).sample(frac=1, random_state=seed)
    assert direct_mean(other.y.to_numpy(), design_of(other)) == pytest.approx(
        direct_mean(plots.y.to_numpy(), design_of(plots))
    )


def test_one_cluster_has_no_error_and_a_lone_plot_still_adds_to_it():
    y = np.array([1.0, 2, 3, 30])
    assert np.isnan(direct_mean(y, Design.of(np.ones(4), clusters=np.zeros(4, int))).standard_error)
    assert direct_mean(y, stratified(np.array([0, 0, 0, 1]), [3, 1])).standard_error > 21 / 4


def test_strata_that_cut_through_clusters_earn_no_credit():
    plots = simulated_clusters(1)
    cut = plots.assign(stratum=(plots.y > plots.y.median()).astype(int))
    y = plots.y.to_numpy()
    assert direct_mean(y, design_of(cut)) == direct_mean(y, design_of(plots.assign(stratum=0)))


def test_intervals_hold_the_truth_under_a_lopsided_design():
    """A poor map, a small rich stratum with most of the plots, and a domain that cuts across the strata."""
    rng = np.random.default_rng(0)
    stratum = np.repeat([0, 1], [2000, 8000])
    y = np.where(stratum == 0, 350, 150) + rng.normal(0, 40, 10_000)
    mapped = 0.3 * y + 200
    domain = rng.random(10_000) < 0.5
    hits = []
    for _ in range(1000):
        plots = np.append(rng.choice(2000, 60), 2000 + rng.choice(8000, 30))
        design = stratified(stratum[plots], [2, 8])
        for part in (np.ones(10_000, bool), domain):
            residual = direct_mean((y - mapped)[plots], design, part[plots])
            hits.append(abs(mapped[part].mean() + residual.mean - y[part].mean()) < 2 * residual.standard_error)
    assert np.reshape(hits, (-1, 2)).mean(axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_benchmarked_parts_add_up():
    assert benchmarked(np.array([10.0, 20, 0]), 36, np.array([1.0, 2, 0])) == pytest.approx([12, 24, 0])


def test_published_stratified_estimates(data):
    plots = pd.read_csv(data / "inventory/brazil_strata_plots.csv")
    design = stratified(plots.stratum.to_numpy() - 1, plots.groupby("stratum").stratum_area_ha.first())
    assert direct_mean(10 * plots.volume_m3.to_numpy(), design) == pytest.approx((106.4706, 2.5102), abs=1e-4)

    plots, strata = (pd.read_csv(data / f"inventory/rhode_island_2018/{name}.csv") for name in ("plots", "strata"))
    design = stratified(pd.Index(strata.stratum).get_indexer(plots.stratum), strata.area_ha)
    forest = np.multiply(direct_mean(plots.forest_share.to_numpy(), design), strata.area_ha.sum())
    assert forest == pytest.approx([148_502.97, 5_419.32], abs=0.01)
