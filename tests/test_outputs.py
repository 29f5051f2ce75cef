"""A run replaces only its own job's unchanged files, and nothing of the user's is lost."""

import errno
import itertools
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import locket
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylvametry import load
from sylvametry.jobs.common import result
from sylvametry.tables import write
from sylvametry.tables.outputs import staged_file, staged_folder
from sylvametry.work import Monitor, watched


def visible(folder):
    return {path.name: path.read_text("utf-8", "replace") for path in folder.iterdir() if not path.name.startswith(".")}


def run(folder, job, **files):
    with staged_folder(folder, job=job) as stage:
        for name, text in files.items():
            (stage / name).write_text(text)


def test_another_job_leaves_an_edited_table_and_the_earlier_model(heights, yields, tmp_path):
    heights.save(tmp_path)
    with (tmp_path / "plots.csv").open("a") as table:
        table.write("my own row\n")
    before = visible(tmp_path)
    yields.save(tmp_path)
    after = visible(tmp_path)
    assert after["plots.csv"] == before["plots.csv"]
    assert set(before.values()) <= set(after.values())
    assert (load(tmp_path / "kept-1-model.json").job, load(tmp_path).job) == ("height", "yield")


def test_a_job_replaces_its_unchanged_files_and_keeps_the_edited(tmp_path):
    run(tmp_path, "height", same="1", edited="1", dropped="1", annotated="1")
    for name in ("edited", "annotated", "mine"):
        (tmp_path / name).write_text(f"my {name}")
    notices = []
    with watched(Monitor(notice=notices.append)):
        run(tmp_path, "height", same="2", edited="2", mine="2")
    assert visible(tmp_path) == {
        **dict.fromkeys(["same", "edited", "mine"], "2"),
        "annotated": "my annotated",
        "kept-1-edited": "my edited",
        "kept-1-mine": "my mine",
    }
    assert ["kept-1-edited" in notices[0], "kept-1-mine" in notices[1]] == [True, True]


@given(st.lists(st.tuples(st.sampled_from(["height", "yield", "user"]), st.sets(st.sampled_from("abc"), min_size=1))))
def test_no_order_of_runs_and_edits_loses_a_file(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("out")
    for step, (author, names) in enumerate(steps):
        files = {name: f"{author} {step} {name}" for name in names}
        if author == "user":
            for name, text in files.items():
                (folder / name).write_text(text)
            continue
        others = {text for text in visible(folder).values() if not text.startswith(author)}
        run(folder, author, **files)
        after = visible(folder)
        assert others <= set(after.values())
        assert {name: text for name, text in after.items() if len(name) == 1 and text.startswith(author)} == files


@pytest.mark.parametrize("record", [json.dumps(["a", "b", "../c"]), "{", '{"outputs": 3}'])
def test_a_record_without_checksums_vouches_for_nothing(tmp_path, record):
    for name, text in {"a": "old", "b": "old", ".sylvametry.json": record}.items():
        (tmp_path / name).write_text(text)
    run(tmp_path, "height", a="new")
    assert visible(tmp_path) == {"a": "new", "b": "old", "kept-1-a": "old"}


def test_an_input_is_never_replaced(cli, heights, tmp_path):
    heights.save(tmp_path)
    before = visible(tmp_path)
    for job in ("height", "yield"):
        status, message = cli(job, tmp_path / "predictions.csv", "--out", tmp_path)
        assert (status, "is an input" in message) == (2, True)
    assert visible(tmp_path) == before


@pytest.mark.parametrize("command", ["predict model.json t.csv", "export model.json --format python"])
def test_a_single_output_replaces_only_its_own_like(cli, yields, stands, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    yields.model.save("model.json")
    stands[:5].to_csv("t.csv", index=False)
    Path("new.csv").write_text("my own")
    for _ in range(2):
        assert cli(*command.split(), "--out", "new.csv")[0] == 0
    assert {name: text for name, text in visible(tmp_path).items() if "kept" in name} == {"kept-1-new.csv": "my own"}


WAITING_RUN = """
import pathlib, sys
from sylvametry.tables.outputs import staged_folder
from sylvametry.work import Monitor, watched
with watched(Monitor(notice=lambda text: print(text, flush=True))):
    with staged_folder(pathlib.Path(sys.argv[1]), job="yield") as stage:
        (stage / "model").write_text("yield")
"""


def test_a_second_process_waits_for_the_folder(tmp_path):
    with staged_folder(tmp_path, job="height") as stage:
        (stage / "model").write_text("height")
        second = subprocess.Popen([sys.executable, "-c", WAITING_RUN, tmp_path], stdout=subprocess.PIPE, text=True)
        assert second.stdout.readline().startswith("Waiting for another run")
    second.communicate(timeout=60)
    assert (second.returncode, visible(tmp_path)) == (0, {"model": "yield", "kept-1-model": "height"})


def test_runs_at_the_same_time_are_never_mixed(tmp_path):
    runs = [threading.Thread(target=run, args=(tmp_path, f"job {n}"), kwargs={"a": n, "b": n}) for n in "123456"]
    for each in runs:
        each.start()
    for each in runs:
        each.join()
    files = visible(tmp_path)
    pairs = [files[f"{prefix}a"] + files[f"{prefix}b"] for prefix in ["", *(f"kept-{n}-" for n in range(1, 6))]]
    assert sorted(pairs) == ["11", "22", "33", "44", "55", "66"]


def test_a_drive_without_locks_costs_no_run_its_files(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(locket, "lock_file", lambda *path, **timeout: SimpleNamespace(acquire=refuse))
    with staged_folder(tmp_path, job="height") as stage:
        (stage / "a").write_text("first")
        run(tmp_path, "yield", b="second")
    assert visible(tmp_path) == {"a": "first", "b": "second"}


KILLED_AT = """
import os, pathlib, sys
from sylvametry.tables.outputs import staged_folder
rename, left = pathlib.Path.rename, [int(sys.argv[2])]
def dying(self, target):
    left[0] -= 1
    return os._exit(9) if left[0] < 0 else rename(self, target)
pathlib.Path.rename = dying
with staged_folder(pathlib.Path(sys.argv[1]), job="height") as stage:
    for name in "bc":
        (stage / name).write_text("new")
"""


def test_a_kill_at_any_step_never_mixes_two_runs(tmp_path):
    old, new = {"a": "old", "b": "old", "c": "mine"}, {"b": "new", "c": "new", "kept-1-c": "mine"}
    settled = []
    for step in itertools.count():
        folder = tmp_path / str(step)
        run(folder, "height", a="old", b="old")
        (folder / "c").write_text("mine")
        if not subprocess.call([sys.executable, "-c", KILLED_AT, folder, str(step)]):
            break
        assert not {"old", "new"} <= set(visible(folder).values())
        with pytest.raises(ZeroDivisionError), staged_folder(folder, job="height"):
            raise ZeroDivisionError
        settled.append(visible(folder))
    assert (settled, visible(folder)) == ([old] * 7 + [new], new)


def test_a_file_that_cannot_be_moved_leaves_the_earlier_results(tmp_path, monkeypatch):
    run(tmp_path, "height", a="old", b="old")
    (tmp_path / "c").write_text("mine")
    rename = Path.rename

    def open_in_excel(path, target):
        if path == tmp_path / "b":
            raise PermissionError(errno.EACCES, "in use", str(path))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", open_in_excel)
    with pytest.raises(PermissionError):
        run(tmp_path, "height", a="new", b="new", c="new")
    assert visible(tmp_path) == {"a": "old", "b": "old", "c": "mine"}


@pytest.mark.skipif(os.name != "posix", reason="reads POSIX modes")
def test_files_are_made_in_a_folder_with_the_usual_rights(tmp_path):
    """On Windows they keep that folder's rights when they are moved."""
    usual = tmp_path / "usual"
    usual.mkdir()
    with staged_folder(tmp_path / "out", job="height") as stage, staged_file(tmp_path / "one.csv") as scratch:
        scratch.touch()
        assert len({stat.S_IMODE(folder.stat().st_mode) for folder in (usual, stage, scratch.parent)}) == 1


def test_a_table_too_long_for_a_sheet_costs_only_its_workbook(cli, heights, trees, tmp_path, monkeypatch):
    for module in (result, write):
        monkeypatch.setattr(module, "SHEET_ROWS", len(trees) - 1)
    notices = []
    with watched(Monitor(notice=notices.append)):
        names = {path.name for path in heights.save(tmp_path, xlsx=True)}
    assert names & {"predictions.xlsx", "plots.xlsx", "model.json"} == {"plots.xlsx", "model.json"}
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == len(trees)
    assert "there is no predictions.xlsx" in notices[0]
    trees.to_csv(tmp_path / "t.csv", index=False)
    status, message = cli("predict", tmp_path, tmp_path / "t.csv", "--out", tmp_path / "new.xlsx")
    assert (status, "end in .csv" in message) == (2, True)
