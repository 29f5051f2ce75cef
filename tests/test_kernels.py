"""Run every numba kernel as plain Python, where an index out of bounds is an error, and compare with the compiled.

A new kernel needs a case here that reaches it. The cases are tiny, and their sizes are no multiple of any block's.
"""

import ast
import functools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio

import sylvametry
from sylvametry.demo import forest, landscape

PACKAGE = Path(sylvametry.__file__).parent


def simulated(rows, inputs):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, inputs))
    return X, np.sin(2 * X[:, 0]) + X[:, -1] + 0.1 * rng.normal(size=rows)


def network(folder, rows, **settings):
    X, y = simulated(rows, 3)
    return sylvametry.NetworkRegressor(3, max_epochs=3, random_state=0, **settings).fit(X, y).predict(X)


def grnn(folder):
    X, y = simulated(13, 7)
    return sylvametry.GRNNRegressor().fit(X, np.column_stack([y, y**2]), groups=np.arange(13) // 2).predict(X)


def trees(folder):
    from sylvametry.learners.extra_trees import random_tree
    from sylvametry.learners.trees import joined

    X, y = simulated(21, 3)
    return joined([random_tree(X.T.copy(), y, np.ones(len(y)), 2, 2, np.random.default_rng(0))], 1).predict(X)


def heights(folder):
    return sylvametry.fit_height(forest.trees(plots=9, per_plot=11, measured=7)).predictions.select_dtypes(float)


def stand_in_trees(folder):
    from sylvametry.learners.shallow import Booster

    X, y = simulated(53, 3)
    return [Booster(X, y, 0.5, rng=rng).grow(2).form().predict(X) for rng in (None, np.random.default_rng(0))]


def volume_map(folder):
    out = folder / f"map-{os.getpid()}"
    sylvametry.map_rasters(
        folder / "fit" / "model.json",
        out,
        scene=folder / "scene",
        dem=folder / "dem.tif",
        zones=folder / "districts.geojson",
    )
    bands = []
    for path in sorted(out.glob("*.tif")):
        with rasterio.open(path) as raster:
            bands.append(raster.read())
    return np.concatenate(bands)


CASES = {
    "levenberg_marquardt": functools.partial(network, rows=157, skip=True),
    "fewer_rows_than_weights": functools.partial(network, rows=11, trainer="bayesian", monotone=[1, -1, 0]),
    "momentum": functools.partial(network, rows=21, trainer="momentum", output="logistic", scale=(0.1, 0.9)),
    "genetic_start": functools.partial(network, rows=21, start="genetic", population=3, generations=1),
    "grnn": grnn,
    "trees": trees,
    "stand_in_trees": stand_in_trees,
    "heights": heights,
    "volume_map": volume_map,
}


def kernels_in_source():
    """The module and name of each function that is decorated with `kernel`, or handed to `loop`."""
    found = set()
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.FunctionDef) and "kernel" in map(ast.unparse, node.decorator_list):
                found.add((module, node.name))
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "loop":
                found.add((module, ast.unparse(node.args[0])))
    return found


def interpret(folder):
    """In a process of its own: run the cases with kernels that are not compiled, and that note their calls."""
    from sylvametry import jit

    called = set()

    def noting(function):
        def call(*arguments):
            called.add((function.__module__, function.__name__))
            return function(*arguments)

        return call

    jit.kernel = noting
    results = {name: case(folder) for name, case in CASES.items()}
    (folder / "interpreted.pickle").write_bytes(pickle.dumps({"results": results, "called": called}))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A simulated landscape, and a network fitted to it with the compiler on, as that would take minutes without."""
    folder = tmp_path_factory.mktemp("kernels")
    landscape.write_landscape(folder, side=47, plots=61)
    fitted = sylvametry.fit_volume(
        folder / "simulated_volume.csv",
        scene=folder / "scene",
        dem=folder / "dem.tif",
        method="paper",
        generations="1",
        hidden="2",
        network="population=3",
    )
    fitted.save(folder / "fit")
    return folder


@pytest.fixture(scope="module")
def interpreted(folder):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    finished = subprocess.run([sys.executable, __file__, folder], env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return pickle.loads((folder / "interpreted.pickle").read_bytes())


def test_every_kernel_is_run_uncompiled(interpreted):
    assert interpreted["called"] == kernels_in_source()


@pytest.mark.parametrize("name", CASES)
def test_compiling_changes_no_result(name, folder, interpreted):
    import numba  # noqa: F401  (once it is loaded, even the shortest loops are compiled)

    # A map keeps 11 binary digits, so the two may differ by one step of its rounding.
    tolerance = 2**-10 if name == "volume_map" else 1e-7
    np.testing.assert_allclose(CASES[name](folder), interpreted["results"][name], rtol=tolerance)


if __name__ == "__main__":
    interpret(Path(sys.argv[1]))
