"""Each feature, side by side with its peer. A benchmark yields: what it is, our cost, and the peer's or None."""

import os
import shutil
import subprocess
import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
import rasterio
from baselines import numpy_backpropagation, numpy_levenberg_marquardt
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits
from timing import DATA, HERE, SYLVAMETRY, Cost, call, process

import sylvametry
from sylvametry import GRNNRegressor, NetworkRegressor
from sylvametry.demo import estate, forest, landscape
from sylvametry.jobs.stand_yield.paper import SETTINGS
from sylvametry.jobs.stand_yield.studies import MOMENTA, RATES
from sylvametry.work import parallel_map

warnings.simplefilter("ignore")
SHAPES = ((100, 18, 10), (330, 15, 9), (1500, 8, 12), (6100, 3, 7), (20_000, 5, 4))  # rows, inputs and hidden units


def problem(rows, inputs):
    rng = np.random.default_rng(rows)
    X = rng.random((rows, inputs))
    return X, np.sin(3 * X[:, 0]) * X[:, 1] + 0.1 * rng.normal(size=rows)


def fastest(function):
    """A NumPy peer gets whichever suits it better: one BLAS thread, or all."""
    with threadpool_limits(1):
        alone = call(function)
    return min(alone, call(function), key=lambda pair: pair[0])


def engine(folder):
    for rows, inputs, hidden in SHAPES:
        X, y = problem(rows, inputs)
        network = NetworkRegressor(hidden, restarts=20, max_epochs=50, validation_fraction=0, goal=1e-6, random_state=0)
        ours, _ = call(lambda network=network, X=X, y=y: network.fit(X, y), 5)
        peer, error = fastest(lambda given=(X, y, hidden, 20, 50, 1e-6): numpy_levenberg_marquardt(*given))
        own_error = np.sqrt(np.mean((network.predict(X) - y) ** 2))
        what = f"Levenberg-Marquardt, {inputs}:{hidden}:1, {rows:,} rows (RMSE {own_error:.4f}, NumPy {error:.4f})"
        yield what, ours, peer

    X, y = problem(45, 12)

    def train(pair):
        settings = {"learning_rate": pair[0], "momentum": pair[1], "validation_fraction": 0, "max_fail": 7001}
        return NetworkRegressor(30, max_epochs=7000, **SETTINGS | settings).fit(X, y)

    ours, _ = call(lambda: parallel_map(train, product(RATES, MOMENTA)), 2)
    one, _ = call(lambda: numpy_backpropagation(X, y, 30, 0.1, 0.7, 7000), 1)
    yield "Momentum grid, 6 × 7 runs of 7,000 passes (NumPy: one run × 42)", ours, Cost(42 * one.seconds)

    X, y = problem(90, 18)
    for fitness in ("forward", "trained"):
        network = NetworkRegressor(start="genetic", generations=500, fitness=fitness, scale=(0, 1), goal=1e-4)
        yield (
            f"Genetic start, 50 × 500, {fitness} fitness",
            call(lambda n=network: n.fit(X, y), 1)[0],
            None,
        )


def grnn(folder):
    try:
        from pyGRNN import GRNN
    except ImportError:
        print("pyGRNN is not installed, so the GRNN is not timed.", file=sys.stderr)
        return
    for rows, repeats in ((150, 30), (5000, 2)):
        X, y = problem(rows, 18)
        ours, peer = GRNNRegressor(0.5).fit(X, y), GRNN(sigma=0.5 / 0.8326 / 2**0.5, calibration="None").fit(X, y)
        (own, first), (other, second) = (
            call(lambda model=model, X=X: model.predict(X + 0.1), repeats) for model in (ours, peer)
        )
        yield (
            f"GRNN prediction, {rows:,} samples (largest difference {np.abs(first - second).max():.0e})",
            own,
            other,
        )
        searches = GRNNRegressor(), GridSearchCV(GRNN(calibration="None"), {"sigma": np.geomspace(0.02, 5, 17)}, cv=5)
        own, other = (call(lambda model=model, X=X, y=y: model.fit(X, y), 1)[0] for model in searches)
        yield f"GRNN spread search, 17 values, {rows:,} samples", own, other


def real_data(folder):
    if not DATA.is_dir():
        print("../shared/data is absent, so the real tables are not timed.", file=sys.stderr)
        return
    trees, plots = DATA / "height/quebec_trees.csv", DATA / "site/china_birch_plots.csv"
    ours = process(*SYLVAMETRY, "height", trees, "--out", folder / "out")
    if shutil.which("Rscript"):
        yield "`height`, 183,499 Quebec trees; R's nlme", ours, process("Rscript", HERE / "naslund.R", trees)
    one = pd.read_csv(trees, dtype=str)
    pd.concat(one.assign(plot=f"{copy}-" + one["plot"]) for copy in range(10)).to_csv(folder / "ten.csv", index=False)
    ten = process(*SYLVAMETRY, "height", folder / "ten.csv", "--out", folder / "out")
    yield "`height`, that table ten times over", ten, None

    numbers, classes = "age,elevation_m,slope_deg,soil_depth_cm,humus_depth_cm", "aspect_class,slope_position"
    settings = "--inputs", f"{numbers},{classes}", "--categorical", classes
    ours = process(*SYLVAMETRY, "yield", plots, *settings, "--out", folder / "out", repeats=4)
    peer = process(sys.executable, HERE / "peer_stack.py", plots, "volume_m3_ha", numbers, classes, repeats=4)
    yield "`yield`, 320 plots; a scikit-learn stack", ours, Cost(peer.seconds)
    felled = DATA / "inventory/finland_stem_volumes.csv"
    ours = process(*SYLVAMETRY, "stem", felled, "--out", folder / "out", repeats=2)
    peer = process(sys.executable, HERE / "peer_stem.py", felled, repeats=2)
    yield "`stem`, 8,508 Finnish stems; statsmodels and LightGBM", ours, peer
    ours = process(*SYLVAMETRY, "site", DATA / "site/quebec_plots.csv", "--base-age", 50, "--out", folder / "out")
    yield "`site`, 33,200 measured Quebec plots", ours, None


def write_cruise(folder, plots, species):
    """A simulated tree list with every height measured, and its side tables. Returns the command's arguments."""
    simulated = estate.Estate.simulate(plots, seed=24)
    abundance = 1 / np.arange(1, species + 1)
    kinds = np.random.default_rng(24).choice(species, len(simulated.trees), p=abundance / abundance.sum())
    tables = {
        "trees": simulated.trees.assign(species=np.char.add("species ", kinds.astype(str))),
        "plots": simulated.plots[["plot", "stratum"]],
        "strata": simulated.strata.assign(area_ha=lambda strata: 1000 * strata.area_ha),
        "equations": estate.EQUATIONS,
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    flags = [word for name in list(tables)[1:] for word in (f"--{name}", folder / f"{name}.csv")]
    return "inventory", folder / "trees.csv", *flags, "--by", "species,dbh_class", "--out", folder / "out"


def inventory(folder):
    for species in (4, 30):
        ours = process(*SYLVAMETRY, *write_cruise(folder, 31_600, species), repeats=2)
        peer = process("Rscript", HERE / "peer_inventory.R", folder)
        own, theirs = (pd.read_csv(folder / name).standard_error.sum() for name in ("out/estimates.csv", "peer.csv"))
        what = f"`inventory`, a million trees of {species} species (errors' ratio {own / theirs:.4f}); R"
        yield what, ours, peer
    more = process(*SYLVAMETRY, *write_cruise(folder, 10 * 31_600, species))
    yield "`inventory`, ten million trees", more, None


def full_scene(folder):
    scene, small = folder / "scene", folder / "small"
    if not scene.exists():
        landscape.write_landscape(scene, side=7800, seed=11)
    landscape.write_landscape(small, side=600, seed=11)
    for name in ("slope", "aspect"):
        subprocess.run(
            ["gdaldem", name, "-q", scene / "dem.tif", scene / f"{name}.tif", "-co", "TILED=YES"], check=True
        )
    peer = process(sys.executable, HERE / "peer_map.py", scene, folder / "peer.tif")
    rasters = {"scene": small / "scene", "dem": small / "dem.tif"}
    imagery = ["--scene", scene / "scene", "--dem", scene / "dem.tif"]

    def mapped(result, *layers):
        result.model.save(folder / "m.json")
        return process(*SYLVAMETRY, "map", folder / "m.json", *layers, "--out", folder / "map", repeats=3)

    plots = small / "simulated_volume.csv"
    paper = mapped(sylvametry.fit_volume(plots, method="paper", generations=100, **rasters), *imagery)
    yield "`map`, 7,800 × 7,800 pixels, the paper's network; scikit-learn", paper, peer
    network = mapped(sylvametry.fit_volume(plots, **rasters), *imagery)
    yield "The same, default model", network, peer
    floor = process(sys.executable, HERE / "floor_map.py", scene, folder / "map", folder, repeats=3)
    yield "Reading and writing those files alone", floor, peer

    layers = ["--dem", scene / "dem.tif", *site_layers(scene)]
    stands = pd.read_csv(DATA / "site" / "china_birch_plots.csv")
    stands["elevation_m"] += 1400  # to the simulated ground's level
    classes = ["aspect_class", "slope_position"]
    inputs = {"inputs": ["age", "elevation_m", "slope_deg", "soil_depth_cm", "humus_depth_cm", *classes]}
    fitted = sylvametry.fit_yield(stands, target="volume_m3_ha", categorical=classes, **inputs)
    yield "`map`, a yield blend; the volume network", mapped(fitted, *layers, "--set", "age=50"), network
    fitted = sylvametry.fit_site(stands, target="mean_height_m", base_age=50, categorical=classes, **inputs)
    yield "`map`, a site blend; the volume network", mapped(fitted, *layers), network


def site_layers(scene):
    """Simulated soils and slope positions, which are the DEM turned and scaled. Gives their flags."""
    with rasterio.open(scene / "dem.tif") as dem:
        relief = (dem.read(1).astype("float32") - 3200) / 250
    layers = {
        "soil_depth_cm": (50 + 10 * relief[::-1]).clip(5),
        "humus_depth_cm": (5 + 4 * relief[:, ::-1]).clip(1),
        "slope_position": (3.5 + 1.2 * relief.T).clip(1, 6),
    }
    for name, cells in layers.items():
        landscape.write_raster(scene / f"{name}.tif", cells.astype("uint8"))
    return [word for name in layers for word in ("--raster", scene / f"{name}.tif")]


def start_up(folder):
    yield "`--help`", process(*SYLVAMETRY, "--help", repeats=5), None
    sylvametry.fit_height(forest.trees(seed=21)).model.save(folder / "m.json")
    for name, plots in (("small", 2), ("million", 25_000)):
        forest.trees(plots, seed=22).to_csv(folder / f"{name}.csv", index=False)
    command = [*SYLVAMETRY, "predict", folder / "m.json", "--out", folder / "p.csv"]
    peer = process(sys.executable, "-c", "import pandas", repeats=5)
    yield "`predict`, 80 trees; importing pandas", process(*command, folder / "small.csv", repeats=5), peer
    ours = process(*command, folder / "million.csv", repeats=2)
    reading, _ = call(lambda: pd.read_csv(folder / "million.csv"), 2)
    written = pd.read_csv(folder / "p.csv", low_memory=False)
    writing, _ = call(lambda: written.to_csv(folder / "q.csv", index=False), 1)
    yield (
        "`predict`, a million trees; pandas reading and writing them",
        ours,
        Cost(reading.seconds + writing.seconds),
    )
    forest.stands(seed=23).to_csv(folder / "stands.csv", index=False)
    command = [*SYLVAMETRY, "yield", folder / "stands.csv", "--out", folder / "out"]
    cold = process(*command, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cold")})
    yield "First-run compilation for `yield`", Cost(cold.seconds - process(*command).seconds), None


BENCHMARKS = {
    "engine": engine,
    "grnn": grnn,
    "real": real_data,
    "inventory": inventory,
    "scene": full_scene,
    "start": start_up,
}
