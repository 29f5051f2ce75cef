import json
import os
import re
import runpy
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
from felled import FELLED, cones

import sylvametry
from sylvametry import export_model
from sylvametry.demo import forest, wood
from sylvametry.fieldbook.vocabulary import class_code
from sylvametry.jobs.site.curves import Anamorphic

HOSTILE = "=1+1\"'\\ \n<b>{x}*"
CASES = [
    "height",
    "plot",
    "naslund",
    "paper-height",
    "yield",
    "paper-yield",
    "site",
    "remeasured",
    "anamorphic",
    "gada",
    "published",
    "volume",
    "wood",
    "stem",
    "sections",
]


def fitted(case, request):
    """A model, rows to try it on, and the plot to export."""
    trees, stands = request.getfixturevalue("trees"), forest.stands(60)
    lone = trees[["species", "dbh_cm", "age"]][::150].assign(species=lambda t: t.species.mask(t.index == 0, "unknown"))
    fresh = forest.stands(8, seed=2).assign(
        elevation_m=lambda t: t.elevation_m * 1.5, aspect=lambda t: t.aspect.mask(t.index == 0, "flat")
    )
    if case in ("height", "plot"):
        rows = trees[["plot", "species", "dbh_cm", "age"]][:4] if case == "plot" else lone
        return request.getfixturevalue("heights").model, rows, "001" if case == "plot" else None
    if case == "naslund":
        inches = trees.assign(dbh_cm=trees.dbh_cm / 2.54, height_m=trees.height_m / 0.3048).rename(
            columns={"dbh_cm": "胸径(in)", "height_m": "height_ft"}
        )
        return (
            sylvametry.fit_height(inches, method="naslund").model,
            lone.rename(columns={"dbh_cm": "胸径(in)"}),
            None,
        )
    if case == "paper-height":
        return (
            sylvametry.fit_height(trees, method="paper", hidden=3, repeats=2).model,
            lone.assign(dominant_height=np.linspace(12, 22, len(lone))),
            None,
        )
    if case == "paper-yield":
        hostile = [
            table.assign(**{HOSTILE: np.resize([HOSTILE, "马尾松", "*"], len(table))}) for table in (stands, fresh)
        ]
        return (
            sylvametry.fit_yield(
                hostile[0], inputs=["age", "aspect", HOSTILE], method="paper", hidden=4, network="max_epochs=50"
            ).model,
            hostile[1],
            None,
        )
    if case == "gada":
        return (
            sylvametry.fit_site(forest.stands(20, visits=3), base_age=30, inputs="age", method="gada-richards").model,
            fresh,
            None,
        )
    if case == "remeasured":
        return sylvametry.fit_site(forest.stands(30, visits=3), base_age=30, inputs="age").model, fresh, None
    if case == "anamorphic":
        model = sylvametry.fit_site(stands, base_age=30, inputs="age", method="korf").model
        return replace(model, family=Anamorphic(model.outcomes[0].form)), fresh, None
    if case == "published":
        table = fresh.rename(
            columns={
                "elevation_m": "elevation",
                "slope_deg": "slope",
                "soil_depth_cm": "soil_depth",
                "humus_depth_cm": "humus_depth",
            }
        )[1:]
        return (
            sylvametry.fit_site(table, method="published-8", base_age=30).model,
            table.assign(elevation=500.0),
            None,
        )
    if case == "wood":
        table = wood.samples(8)
        return (
            sylvametry.fit_wood(
                table, target="moe_mpa,mor_mpa", inputs=list(wood.KEY_VARIABLES), method="splines"
            ).model,
            table[:6],
            None,
        )
    if case == "stem":
        table = FELLED.assign(age=30 + FELLED.stand % 20, soil=np.where(FELLED.stand % 3, "peat", "clay"))
        rows = table[::25].assign(species=lambda t: t.species.mask(t.index == 0, "unknown"))
        return sylvametry.fit_stem(table, inputs="dbh_cm,height_m,species,age,soil", method="pooled").model, rows, None
    if case == "sections":
        rows = pd.DataFrame({"dbh_cm": [5.0, 13, 30, 90], "height_m": [6.0, 12, 24, 45]})
        return sylvametry.fit_stem(cones(), top_diameter=12, folds=2).model, rows, None
    if case == "volume":
        result = request.getfixturevalue("volumes")[0]
        return result.model, result.predictions[result.model.columns()].dropna()[:6], None
    return request.getfixturevalue({"yield": "yields", "site": "sites"}[case]).model, fresh, None


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    """A function that exports, the rows, and what the exported model predicts for them."""
    model, rows, plot = fitted(request.param, request)
    folder = tmp_path_factory.mktemp("export")

    def export(format, name):
        export_model(model, format, folder / name, plot=plot)
        return folder / name

    stand_in = export("python", "f.py").with_suffix(".model.json")
    out = (sylvametry.load(stand_in) if stand_in.exists() else model).predict(rows.reset_index(drop=True))
    if "site_index_common_m" in out:
        out["site_index_m"] = out.site_index_common_m
    return export, rows.reset_index(drop=True), out


def check(found, expected, tolerance=1e-9):
    assert len(found)
    for column, values in found.items():
        np.testing.assert_allclose(np.asarray(values, float), expected[column], rtol=tolerance, equal_nan=False)


def test_python(case):
    export, rows, expected = case
    check(runpy.run_path(export("python", "f.py"))["predict"](rows), expected)


def test_equation_read_back_as_arithmetic(case):
    export, rows, expected = case
    text = export("equation", "f.txt").read_text("utf-8")
    head, _, formulas, *_ = text.split("\n\n")[1:]
    names = {
        "exp": np.exp,
        "log": np.log,
        "sqrt": np.sqrt,
        "tanh": np.tanh,
        "sin": np.sin,
        "sign": np.sign,
        "min": np.minimum,
        "max": np.maximum,
    }
    names |= {
        "interp": np.interp,
        "pick": lambda place, values: np.take(values, place),
        "logsig": lambda x: 1 / (1 + np.exp(-x)),
    }
    for line in head.splitlines()[1:]:
        if not line.startswith("    "):
            name, rest = line.strip().split(": column ")
            values = names[name] = rows[json.JSONDecoder().raw_decode(rest)[0]].to_numpy()
        elif "compass" in rest:
            names[name] = [["N", "NE", "E", "SE", "S", "SW", "W", "NW", "flat"].index(value) for value in values]
        else:
            classes = [json.loads(quoted) for quoted in re.findall(r'("(?:[^"\\]|\\.)*") → \d+', line)]
            values = [str(class_code(name, value)) for value in values] if classes[0] == "1" else values
            names[name] = [classes.index(value) if value in classes else len(classes) for value in values]
    exec(formulas.replace("^", "**"), names)
    check({column: names[column] for column in expected if column in names and column not in rows}, expected)
    assert text.count("{", text.index(r"\begin")) == text.count("}", text.index(r"\begin"))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r(case):
    export, rows, expected = case
    path = export("r", "f.R")
    rows.to_csv(path.with_name("in.csv"), index=False)
    script = 'source("f.R"); rows <- read.csv("in.csv", check.names = FALSE, encoding = "UTF-8")'
    script += '; write.csv(predict_model(rows), "out.csv", row.names = FALSE)'
    subprocess.run(["Rscript", "-e", script], cwd=path.parent, check=True, env=os.environ | {"LC_ALL": "C.UTF-8"})
    check(pd.read_csv(path.with_name("out.csv")), expected)


def test_onnx(case):
    export, rows, expected = case
    session = onnxruntime.InferenceSession(export("onnx", "f.onnx"))
    feed = {
        each.name: rows[each.name].to_numpy(object if "string" in each.type else float) for each in session.get_inputs()
    }
    check(
        dict(zip([each.name for each in session.get_outputs()], session.run(None, feed), strict=True)),
        expected,
        1e-5,
    )


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_workbook_recalculates(case):
    export, rows, expected = case
    path = export("xlsx", "f.xlsx")
    book = openpyxl.load_workbook(path)
    assert not any(cell.data_type == "f" for sheet in book.worksheets[1:] for row in sheet for cell in row)
    assert book["look-up"].max_row > 5
    titles = [cell.value for cell in book["calculator"][1]]
    outputs = [title for title in titles if title.endswith("_predicted") or title.startswith("site_index")]
    for column, title in enumerate(titles[: titles.index(outputs[0])], 1):
        for row, value in enumerate(rows[title], 2):
            typed = "*" if value == "unknown" else value
            book["calculator"].cell(row, column, typed).data_type = "s" if isinstance(value, str) else "n"
    is_classed = "species" in titles
    for column, title in enumerate(titles[: titles.index(outputs[0])] if is_classed else [], 1):
        book["calculator"].cell(len(rows) + 2, column, "mistyped" if title == "species" else rows[title][0])
    book.save(path)
    profile = f"-env:UserInstallation={(path.parent.parent / 'office').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", path.parent / "done", path],
        check=True,
        capture_output=True,
    )
    done = pd.read_excel(path.parent / "done/f.xlsx", engine="calamine")[outputs]
    check(done[: len(rows)], expected)
    assert not is_classed or (done.iloc[len(rows)] == "unknown class").all()
    assert done[len(rows) + is_classed :].isna().all(axis=None)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_r_finds_a_chinese_header_as_read_csv_leaves_it(stands, tmp_path, locale):
    table = stands[["plot", "age", "volume_m3_ha"]].rename(columns={"age": "年龄（年）"})
    result = sylvametry.fit_yield(table, method="regression")
    sylvametry.export_model(result.model, "r", tmp_path / "f.R", language="zh")
    table.to_csv(tmp_path / "in.csv", index=False)
    script = 'source("f.R"); write.csv(predict_model(read.csv("in.csv")), "out.csv", row.names = FALSE)'
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True, env=os.environ | {"LC_ALL": locale})
    check(pd.read_csv(tmp_path / "out.csv"), result.predictions)
    assert "# 输入：" in (tmp_path / "f.R").read_text(encoding="utf-8")


def test_a_stand_in_states_its_own_error(yields, tmp_path):
    said = " ".join(export_model(yields.model, "equation", tmp_path / "e.txt"))
    compact = yields.model.outcomes[0].compact.name
    assert (
        f"member, {compact}. Its own held-out RMSE is {yields.scores.set_index('candidate').rmse[compact]:.4g}" in said
    )
    assert "no compact form" in (tmp_path / "e.txt").read_text("utf-8")


def test_the_exported_index_of_remeasured_plots_is_near_the_delivered_one(tmp_path):
    table = forest.stands(50, visits=3)
    result = sylvametry.fit_site(table, base_age=30)
    export_model(result.model, "python", tmp_path / "f.py")
    exported = sylvametry.load(tmp_path / "f.model.json").predict(table)
    assert (exported.visit_index_m - result.predictions.visit_index_m).std() < 0.25
