"""Bad input, interruptions and hostile text: one clear message, and nothing lost."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sylvametry import fit_height, fit_yield
from sylvametry.demo import forest
from sylvametry.jobs.registry import JOBS

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("height absent.csv", "no file"),
        ("height empty.csv", "empty"),
        ("height t.csv --dbh girth2", "no column 'girth2'"),
        ("height t.csv --method magic", "choose from auto"),
        ("height t.csv --method paper --network colour=red", "--network cannot be"),
        ("height t.csv --method paper --network goal=much", "--network"),
        ("height t.csv --seed=-1", "at least 0"),
        ("height t.csv --out t.csv", "not a folder"),
        ("height t.csv --colour", "--colour"),
        ("yield t.csv --target dbh_cm --inputs dbh_cm", "both a target and an input"),
        ("volume t.csv --target dbh_cm --raster t.csv", "t.csv"),
        ("predict t.csv t.csv", "not a sylvametry model"),
        ("predict model.json t.csv --out t.csv", "is an input"),
        ("map model.json --dem t.csv", "can be mapped"),
    ],
)
def test_bad_input_is_one_message_and_status_2(cli, trees, heights, tmp_path, monkeypatch, command, said):
    monkeypatch.chdir(tmp_path)
    trees.to_csv("t.csv", index=False)
    heights.model.save("model.json")
    Path("empty.csv").touch()
    before = contents(tmp_path)
    status, message = cli(*command.split())
    assert (status, said in message, "\n" in message) == (2, True, False)
    assert contents(tmp_path) == before


def test_process_shows_no_traceback_and_help_loads_no_heavy_library(process):
    done = process("height", "absent.csv")
    assert (done.returncode, done.stderr) == (2, "sylvametry: There is no file at absent.csv.\n")
    loaded = process("height", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--plot-area" in loaded.stdout
    assert " numpy\n" not in loaded.stderr


def test_predicting_a_small_table_loads_only_pandas(process, yields, stands, tmp_path):
    yields.model.save(tmp_path / "model.json")
    stands[:10].to_csv(tmp_path / "t.csv", index=False)
    done = process("predict", "model.json", "t.csv", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert not any(f" {name}\n" in done.stderr for name in ("numba", "sklearn", "scipy", "matplotlib"))
    assert list(pd.read_csv(tmp_path / "predictions.csv").volume_m3_ha_predicted) == pytest.approx(
        list(yields.predictions.volume_m3_ha_predicted[:10])
    )


def test_an_input_column_with_an_added_name_is_kept(heights, trees):
    out = heights.model.predict(trees[:3].assign(note="mine", note_input="older"))
    assert (out.note_input[0], out.note_input_input[0]) == ("older", "mine")


@posix
@pytest.mark.parametrize("job", ["height", "map"])
def test_a_full_disk_leaves_the_earlier_results(process, trees, heights, land, volumes, tmp_path, job):
    import resource

    trees.to_csv(tmp_path / "t.csv")
    heights.save(tmp_path / "out")
    before = contents(tmp_path / "out")
    given = (
        [tmp_path / "t.csv"]
        if job == "height"
        else [volumes[1], "--scene", land[0] / "scene", "--dem", land[0] / "dem.tif"]
    )
    limit = 60_000 if job == "height" else (volumes[1] / "map.tif").stat().st_size // 4  # of three bands
    done = process(
        job,
        *given,
        "--out",
        tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert contents(tmp_path / "out") == before


@posix
def test_ctrl_c_stops_a_job_that_would_run_for_hours(heights, tmp_path):
    forest.stands(300).to_csv(tmp_path / "t.csv")
    heights.save(tmp_path / "out")
    before = contents(tmp_path / "out")
    command = "yield t.csv --method paper --network max_epochs=50000000,max_fail=50000000"
    job = subprocess.Popen(
        [sys.executable, "-m", "sylvametry", *command.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A test run started in the background ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        time.sleep(8)
        job.send_signal(signal.SIGINT)
        assert ("Traceback" in job.communicate(timeout=60)[1], job.returncode) == (False, 130)
    finally:
        job.kill()
    assert contents(tmp_path / "out") == before


INTERRUPTED_IMPORT = """
import signal, sys
class Finder:
    def find_spec(self, name, *rest):
        if name == sys.argv[-1]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if name == "numpy":  # as a compiled module reports it
                    raise ImportError("initialization failed") from None
                raise
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
import sylvametry.__main__
"""


@pytest.mark.parametrize("module", ["cyclopts", "sylvametry.jobs.registry", "numpy", "pandas"])
def test_ctrl_c_during_start_up_shows_no_traceback(tmp_path, module):
    command = [sys.executable, "-c", INTERRUPTED_IMPORT, "height", module]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "sylvametry: Stopped. Earlier results are unchanged.\n")


def test_a_cached_kernel_follows_a_change_in_a_file_that_it_calls(tmp_path):
    package = tmp_path / "kernels"
    package.mkdir()
    head = "from sylvametry.jit import kernel\n"
    (package / "outer.py").write_text(head + "from .inner import inner\n@kernel\ndef outer():\n    return inner()\n")
    (package / "inner.py").write_text(head + "from .value import VALUE\n@kernel\ndef inner():\n    return VALUE\n")

    def value_and_cache_hits(value):
        (package / "value.py").write_text(f"VALUE = {value}\n")
        code = "from kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).strip()

    assert [value_and_cache_hits(value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]


def test_hostile_text_stays_text(trees, stands, tmp_path):
    script, formula = "<script>alert(1)</script>$x^$", "=1+1"
    table = trees.replace(
        {"species": {"Pinus massoniana": script, "Schima superba": formula, "Cunninghamia lanceolata": "杉木"}}
    )
    classes = stands[:40].assign(**{script: [script, formula, "{=A1}", "_under"] * 10})
    results = (
        fit_height(table.assign(**{formula: "{=A1}"})),
        fit_yield(classes, inputs=["age", script], method="paper", network="max_epochs=20"),
    )
    for result in results:
        for path in result.save(tmp_path, xlsx=True):
            if path.suffix == ".xlsx":
                assert not any(cell.data_type == "f" for row in openpyxl.load_workbook(path).active for cell in row)
            elif path.suffix == ".csv":
                assert path.read_bytes().startswith(b"\xef\xbb\xbf")
                assert formula not in pd.read_csv(path, header=None).to_numpy()
        assert "<script" not in result.report()
    assert "杉木" in results[0].report()


def test_demo(process, tmp_path):
    done = process("demo", "--out", tmp_path)
    commands = re.findall(r"^\$ (.*)", done.stdout.replace(str(tmp_path), "demo"), re.MULTILINE)
    assert commands == re.findall("^sylvametry .*", (Path(__file__).parents[1] / "README.md").read_text("utf-8"), re.M)
    totals = re.findall(r"interval: ([\d,]+) to ([\d,]+).*\nThe true total is ([\d,]+)", done.stdout)
    low, high, true = np.char.replace(totals, ",", "").astype(float).T
    assert (len(true), *((low < true) & (true < high))) == (2, True, True)
    assert (done.returncode, "simulated" in done.stdout) == (0, True)
    assert len(list(tmp_path.glob("*/report.html"))) == len(JOBS)
