"""Zones with few plots: against Norway's published values, and against simulated truth."""

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import shapely
from geo import NORTH, WEST, boxes, cells, raster
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize_scalar

from sylvametry import fit_volume
from sylvametry.mapping.estimates import Sampled, estimate_means
from sylvametry.sampling.design import Design
from sylvametry.sampling.small_area import NestedErrors

ZONE_VARIANCE, RESIDUAL_VARIANCE = 106.16, 2485.85  # Norway's


def test_norways_eblup_is_nlmes_and_josaes(data):
    plots, zones = (pd.read_csv(data / "volume" / f"norway_{name}.csv") for name in ("plots", "zones"))
    model = NestedErrors(
        observed=plots.biomass_t_ha.to_numpy(),
        predictor=plots.canopy_height.to_numpy(),
        zones=plots.zone.to_numpy() - 1,
        zone_predictor=zones.canopy_height.to_numpy(),
    )
    ratio = minimize_scalar(lambda r: -model.blup(r).log_likelihood, bounds=(0, 5), options={"xatol": 1e-10}).x
    fitted = model.blup(ratio)
    e = fitted.residual_variance
    u = ratio * e
    assert fitted.coefficients == pytest.approx([6.6947, 1.37578], rel=1e-5)
    assert (u, e) == pytest.approx((ZONE_VARIANCE, RESIDUAL_VARIANCE), abs=0.006)
    shown = [0, 3, 4, 13]
    means = np.array([153.764, 123.877, 118.491, 102.459])
    errors = np.array([11.93, 11.59, 7.74, 8.28])
    assert fitted.mean[shown] == pytest.approx(means, abs=6e-4)

    # JoSAE adds twice Rao's zone-specific g₃ for the variances' own error.
    n = model.counts
    a = e + n * u
    between = (n / a**2).sum()
    V = np.linalg.inv(np.array([[(n**2 / a**2).sum(), between], [between, ((n - 1) / e**2 + 1 / a**2).sum()]]) / 2)
    residual = (plots.biomass_t_ha - np.polyval(fitted.coefficients[::-1], plots.canopy_height)).groupby(plots.zone)
    g3 = n**2 / a**4 * (e * e * V[0, 0] + u * u * V[1, 1] - 2 * e * u * V[0, 1]) * residual.mean().to_numpy() ** 2
    assert np.sqrt(fitted.variance + 2 * g3)[shown] == pytest.approx(errors, abs=0.006)

    delivered = model.zone_means()
    assert (np.abs(delivered.mean[shown] - means) < 0.1 * errors).all()
    assert delivered.standard_error[shown] == pytest.approx(errors, rel=0.2)


def sampled(observed, predicted, parts, weights=None):
    rows = len(observed)
    return Sampled(
        design=Design.of(np.ones(rows) if weights is None else weights),
        observed=observed,
        residuals=observed - predicted,
        mapped=np.ones(rows, bool),
        unmapped=np.zeros(rows, bool),
        parts=parts,
        folds=np.zeros(rows, int),
        plot_hectares=0.025,
        gaps=np.zeros((0, 1)),
        gap_parts=np.zeros(0, int),
    )


def with_whole(area, means):
    return np.append(area.sum(), area), np.append(np.average(means, weights=area), means)


def simulate_zones(zones, repeats):
    """Zones with 0 to 5 plots and Norway's variances: the RMSE over the direct estimate's, and the coverage."""
    rng = np.random.default_rng(zones)
    own, direct, held = [], [], []
    for _ in range(repeats):
        counts = rng.integers(0, 6, zones)
        parts = np.repeat(np.arange(zones), counts)
        map_means = rng.normal(125, 25, zones)
        effects = rng.normal(0, ZONE_VARIANCE**0.5, zones)
        predicted = map_means[parts] + rng.normal(0, 45, len(parts))
        observed = predicted + effects[parts] + rng.normal(0, RESIDUAL_VARIANCE**0.5, len(parts))
        found = estimate_means(sampled(observed, predicted, parts), *with_whole(np.full(zones, 5e3), map_means), False)
        error = found.mean[1:] - map_means - effects
        own += list(error[counts > 0])
        direct += list(pd.Series(observed - predicted - effects[parts]).groupby(parts).mean())
        held += list(np.abs(error) < stats.t.ppf(0.975, found.freedom[1:]) * found.standard_error[1:])
    return np.sqrt(np.mean(np.square(own)) / np.mean(np.square(direct))), np.mean(held)


@pytest.mark.parametrize(("zones", "repeats"), [(40, 100), (150, 60)])
def test_borrowing_cuts_the_error_and_its_intervals_hold(zones, repeats):
    ratio, coverage = simulate_zones(zones, repeats)
    assert ratio < 0.7
    assert 0.90 < coverage < 0.98


@given(st.integers(0, 10_000), st.integers(2, 12), st.integers(2, 80))
def test_zones_add_up_and_no_stock_is_negative(seed, zones, plots):
    rng = np.random.default_rng(seed)
    area = rng.lognormal(3, 2, zones)
    map_means = rng.uniform(0, 300, zones) * (rng.random(zones) < 0.8) + 1
    parts = rng.choice(zones, plots, p=area / area.sum())
    observed = map_means[parts] * rng.lognormal(0, 0.4, plots)
    found = estimate_means(sampled(observed, map_means[parts], parts), *with_whole(area, map_means), False)
    assert found.mean[1:] @ area == pytest.approx(found.mean[0] * area.sum())
    assert found.mean[0] < 0 or (found.mean >= 0).all()
    assert plots < 6 or (found.standard_error > 0).all()


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    """Simulated: one large zone and 50 compartments, each of which departs from the imagery in its own way."""
    folder = tmp_path_factory.mktemp("estate")
    rng = np.random.default_rng(5)
    cover = rng.uniform(0, 1, (100, 100))
    row, column = np.indices(cover.shape)
    zone = np.where(row < 50, 0, 1 + (row - 50) // 10 * 10 + column // 10)
    volume = 100 + 200 * cover + np.append(0, rng.normal(0, 20, 50))[zone] + rng.normal(0, 25, cover.shape)
    named = {"=big": (WEST, NORTH - 1500, WEST + 3000, NORTH)}
    for code in range(50):
        west, north = WEST + 300 * (code % 10), NORTH - 1500 - 300 * (code // 10)
        named[f"小班{code + 1}"] = (west, north - 300, west + 300, north)
    chosen = rng.choice(cover.size, 160, replace=False)
    plots = pd.DataFrame({"x": WEST + 30 * column.flat[chosen] + 15, "y": NORTH - 30 * row.flat[chosen] - 15})
    plots["volume_m3_ha"] = volume.flat[chosen]
    plots["pine_m3_ha"] = plots.volume_m3_ha * (1 - cover.flat[chosen] / 2)
    plots["noise_t_ha"] = rng.uniform(50, 150, 160)
    rasters = {"raster": raster(folder / "cover.tif", cover), "zones": boxes(folder / "zones.geojson", named)}
    return plots, rasters, zone, volume


def test_every_compartment_gets_an_estimate_and_a_shape(estate, tmp_path):
    plots, rasters, zone, volume = estate
    result = fit_volume(plots, method="regression", **rasters)
    totals = result.totals.set_index("zone")
    small = totals.drop(["all", "=big"]).loc[[f"小班{code}" for code in range(1, 51)]]
    assert set(small.estimator) == {"small-area"}
    assert (small.plots == 0).sum() > 5
    true = 9 * pd.Series(volume.ravel()).groupby(zone.ravel()).mean().to_numpy()[1:]
    assert ((small.lower < true) & (true < small.upper)).mean() >= 0.88
    assert totals.total.drop("all").sum() == pytest.approx(totals.total["all"])

    big = totals.loc["=big"]
    own = result.held_out[plots.y[result.held_out.row].to_numpy() > NORTH - 1500]
    assert big.estimator == "model-assisted"
    assert big["mean"] == pytest.approx(big.map_mean + (own.observed - own.predicted).mean(), abs=0.3)
    assert big.mean_standard_error == pytest.approx(stats.sem(own.observed - own.predicted))

    whole = totals.loc["all"]
    assert whole.plots_only_total == pytest.approx(900 * plots.volume_m3_ha.mean())
    assert whole.plots_only_standard_error == pytest.approx(900 * stats.sem(plots.volume_m3_ha))
    more = whole.imagery_worth_plots
    assert 900 * plots.volume_m3_ha.std() / np.sqrt(160 + more) == pytest.approx(whole.standard_error, rel=0.002)

    result.save(tmp_path)
    meta, _, shapes, columns = pyogrio.raw.read(tmp_path / "totals.gpkg")
    written = pd.DataFrame(dict(zip(meta["fields"], columns, strict=True))).set_index("zone")
    assert meta["crs"] == "EPSG:32647"
    np.testing.assert_allclose(written.total, totals.total[written.index])
    np.testing.assert_allclose(shapely.area(shapely.from_wkb(shapes)) / 1e4, written.area_ha)
    assert len(written) == 51


def test_a_raster_of_zones_is_traced(estate, tmp_path):
    plots, rasters, zone, _ = estate
    codes = raster(tmp_path / "codes.tif", (zone % 7).astype("int16"))
    fit_volume(plots, method="regression", raster=rasters["raster"], zones=codes).save(tmp_path / "out")
    shapes = shapely.from_wkb(pyogrio.raw.read(tmp_path / "out" / "totals.gpkg")[2])
    np.testing.assert_allclose(shapely.area(shapes), 900 * np.bincount(zone.ravel() % 7))


def test_a_lake_is_named_and_its_interval_is_wide(estate, tmp_path):
    plots, rasters, zone, _ = estate
    with_lake = raster(tmp_path / "cover.tif", np.where(zone == 50, 3.0, cells(rasters["raster"])))
    dry = plots[(plots.x < WEST + 2700) | (plots.y > NORTH - 2700)]
    result = fit_volume(dry, method="regression", raster=with_lake, zones=rasters["zones"])
    lake = result.totals.set_index("zone").loc["小班50"]
    assert lake.mean_standard_error > dry.volume_m3_ha.std() > 3 * result.totals.mean_standard_error.median()
    assert any("mostly unlike any plot: 1 (小班50)" in text for text in result.warnings)


def test_several_targets_give_what_each_gives_alone(estate):
    plots, rasters, _, _ = estate
    plots = plots.assign(plot=range(160), pine_m3_ha=plots.pine_m3_ha.mask(plots.index == 7))
    both = fit_volume(plots, target=["volume_m3_ha", "pine_m3_ha"], method="regression", **rasters)
    assert both.map.bands == ("volume_m3_ha", "pine_m3_ha")
    for name, own in both.totals.groupby("target"):
        alone = fit_volume(plots, target=name, method="regression", **rasters)
        np.testing.assert_allclose(both.map.read(name), alone.map.read(), rtol=1e-3)
        allowed = 0.5 if name == "pine_m3_ha" else 1e-3  # A blank plot changes the folds.
        assert (np.abs(own.total.to_numpy() - alone.totals.total) < allowed * alone.totals.standard_error).all()
        assert list(own.plots) == list(alone.totals.plots)
    assert "pine_m3_ha: Plots not in the model-assisted total (no measured value): 1 (7)." in both.warnings
    assert {"map_pine_m3_ha", "residuals_pine_m3_ha", "residuals_volume_m3_ha"} <= set(both.figures)


def test_the_reports_map_has_outlines_a_true_scale_bar_and_a_unit(estate):
    plots, rasters, _, _ = estate
    ax = fit_volume(plots, method="regression", **rasters).figures["map"].axes[0]
    outlines, bar = ax.lines
    assert np.isnan(outlines.get_xdata()).sum() == 50
    assert (ax.texts[0].get_text(), bar.get_xdata()[1]) == ("500 m", pytest.approx(500 / 3000))
    assert ax.child_axes[0].get_title("left") == "m³/ha"


def test_a_map_with_no_skill_does_not_lead(estate, cli, tmp_path):
    plots, rasters, _, _ = estate
    result = fit_volume(plots, target="noise_t_ha", method="regression", **rasters)
    assert result.summary().answer[0].startswith("The plots alone give")
    shown = [section.title for section in result.sections() if section.blocks]
    assert (shown[0], shown[-1]) == ("Totals", "The map, which has no skill")
    result.model.save(tmp_path / "model.json")
    _, printed = cli("map", tmp_path / "model.json", "--raster", rasters["raster"], "--out", tmp_path / "out")
    assert "no better than their mean" in " ".join(printed.split())


if __name__ == "__main__":
    for zones in (14, 40, 200):
        print(zones, simulate_zones(zones, 500))
