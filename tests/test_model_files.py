"""A model saved by a release opens in every later one. Never regenerate the files in models/."""

import gzip
import hashlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sylvametry
from sylvametry import DataError
from sylvametry.saved import KEY, Saved, decode, encode

KEPT = sorted(Path(__file__).with_name("models").glob("*.json.gz"))


@cache
def kept(path):
    """A model file's text, some simulated rows, and what the model predicted for them when it was saved."""
    record = json.loads(gzip.decompress(path.read_bytes()))
    return record["model"], *(
        pd.read_csv(io.StringIO(record[part]), dtype={"plot": str}) for part in ("rows", "predicted")
    )


def holds(new, old):
    """Whether a model's body has all that an older one had. It may have gained fields."""
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    return all(holds(*pair) for pair in zip(new, old, strict=True)) if isinstance(old, list) else new == old


def signed(document):
    body = json.dumps(document["model"], separators=(",", ":"), sort_keys=True)
    return json.dumps(document | {"sha256": hashlib.sha256(body.encode()).hexdigest()})


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.name)
def test_kept_models_open_whole(path, tmp_path):
    text, rows, predicted = kept(path)
    (tmp_path / "model.json").write_text(text)
    model = sylvametry.load(tmp_path)
    pd.testing.assert_frame_equal(model.predict(rows)[predicted.columns], predicted, rtol=1e-9, check_dtype=False)
    assert holds(json.loads(model.dumps())["model"], json.loads(text)["model"])
    assert model.job == "growth" or sylvametry.export_model(model, "python", tmp_path / "f.py")


@pytest.mark.parametrize("job", sorted({json.loads(kept(path)[0])["model"]["job"] for path in KEPT}))
def test_kept_models_open_where_nothing_has_been_fitted(job, tmp_path):
    for path in [path for path in KEPT if f"-{job}-" in path.name]:
        (tmp_path / path.stem).write_text(kept(path)[0])
    script = "import sys, sylvametry; [sylvametry.load(path) for path in sys.argv[1:]]"
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


def test_every_kind_of_part_is_kept_in_some_model(sites, heights):
    texts = "".join(kept(path)[0] for path in KEPT)
    own = [tag for tag, kind in Saved.kinds.items() if kind.__module__.startswith("sylvametry.")]
    assert [tag for tag in own if f'"type":"{tag}"' not in texts] == []


def test_two_parts_cannot_share_a_tag(heights):
    with pytest.raises(TypeError, match="cannot have the tag 'HeightModel'"):

        class Other(Saved, tag="HeightModel"):
            pass


def test_a_part_with_no_tag_of_its_own_is_not_saved(heights):
    class Untagged(type(heights.model.diameters)):
        pass

    with pytest.raises(TypeError, match="has no tag"):
        encode(Untagged("dbh", "number"))


def test_a_part_may_gain_a_field_and_change_its_names():
    @dataclass
    class Renamed(Saved, tag="test part"):
        variance: float = field(metadata={KEY: "doubt"})
        weights: list[float] = field(default_factory=list)

    older = {"type": "test part", "doubt": 2.0}
    assert decode(older, Saved) == Renamed(2.0, [])
    assert encode(Renamed(2.0, [])) == older | {"weights": []}


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"seed":0', '"seed":1'), "checksum"),
        (lambda text: text.replace('"format_version":2', '"format_version":99'), "newer sylvametry"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: signed({**json.loads(text), "model": {"type": "os.system"}}), "damaged"),
    ],
)
def test_damaged_and_newer_files_are_refused(heights, tmp_path, damage, said):
    (tmp_path / "model.json").write_text(damage(heights.model.dumps()))
    with pytest.raises(DataError, match=said):
        sylvametry.load(tmp_path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=250)
@given(
    st.sampled_from(KEPT),
    st.randoms(use_true_random=False),
    st.sampled_from([None, -1, 0, 10**9, 1e308, "x", [], {}, [0], True]),
)
def test_edited_files_load_and_predict_or_are_refused(tmp_path_factory, path, random, junk):
    text, rows, _ = kept(path)
    document = json.loads(text)
    holder, key = document, "model"
    while isinstance(holder[key], dict | list) and holder[key] and (key == "model" or random.random() < 0.85):
        holder = holder[key]
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = junk
    (file := tmp_path_factory.mktemp("edited") / "model.json").write_text(signed(document))
    try:
        out = sylvametry.load(file).predict(rows)
    except DataError:
        return
    assert len(out) == len(rows)
