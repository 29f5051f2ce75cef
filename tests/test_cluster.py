"""Tiled maps, on this machine and on a real scheduler with two worker processes on loopback."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from geo import cells

from sylvametry import DataError, map_rasters
from sylvametry.work import Cancelled, Monitor, watched


@pytest.fixture(scope="module")
def job(land, volumes, tmp_path_factory):
    """Settings of a map with nine tiles, and the folder that holds the same map made in one piece."""
    settings = {"scene": land[0] / "scene", "dem": land[0] / "dem.tif", "zones": land[0] / "districts.geojson"}
    map_rasters(volumes[0].model, whole := tmp_path_factory.mktemp("whole"), **settings)
    return settings | {"tile_size": 256}, whole


def assert_same_map(tiled, whole):
    for name in ("map", "applicability"):
        np.testing.assert_array_equal(cells(tiled / f"{name}.vrt").data, cells(whole / f"{name}.tif").data)
    pd.testing.assert_frame_equal(pd.read_csv(tiled / "totals.csv"), pd.read_csv(whole / "totals.csv"), rtol=1e-6)


def test_cluster_map_survives_a_killed_worker(volumes, job, tmp_path):
    def start(program, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.{program}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        started = stack.enter_context(
            subprocess.Popen([*command, "--scheduler-file", file, *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL)
        )
        stack.callback(started.kill)
        return started

    def kill_one(label, done, total):
        if done == 2:
            workers[0].kill()

    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        start("dask_scheduler", "--port", "0")
        workers = [start("dask_worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        with watched(Monitor(kill_one)):
            map_rasters(volumes[0].model, tmp_path / "out", scheduler=json.loads(file.read_text())["address"], **job[0])
        assert workers[0].wait(10) != 0
    assert_same_map(tmp_path / "out", job[1])


def test_resumes_only_from_its_own_finished_tiles(volumes, job, tmp_path):
    def interrupted(model, **changes):
        stop = Monitor(lambda label, done, total: done == 4 and stop.cancel(), notices.append)
        with pytest.raises(Cancelled), watched(stop):
            map_rasters(model, tmp_path / "out", tiles=True, **job[0] | {"dem": dem} | changes)

    model, notices, dem = volumes[0].model, [], shutil.copy(job[0]["dem"], tmp_path)
    interrupted(model)
    interrupted(dataclasses.replace(model, seed=1))
    interrupted(model, intervals=True)
    os.utime(dem, (time.time() + 5,) * 2)
    interrupted(model)
    assert not any("Resuming" in notice for notice in notices)
    with watched(Monitor(notice=notices.append)):
        map_rasters(model, tmp_path / "out", tiles=True, language="zh", **job[0] | {"dem": dem})
    assert notices[-1] == "Resuming: 4 of 9 tiles are finished."
    assert len(list(tmp_path.glob("out/tiles-*"))) == 1
    assert_same_map(tmp_path / "out", job[1])


def test_a_missing_extra_names_its_install_command(volumes, job, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(DataError, match=r'pip install "\.\[cluster\]"'):
        map_rasters(volumes[0].model, tmp_path, scheduler="tcp://127.0.0.1:1", **job[0])
