"""The page, driven in Chromium from upload to download."""

import http.client
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import openpyxl
import pandas as pd
import pytest
from geo import cells, raster
from playwright.sync_api import expect, sync_playwright

from sylvametry import fit_height, fit_yield, load
from sylvametry.demo import forest, landscape
from sylvametry.demo.examples import write_example

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH"),
    pytest.mark.xdist_group("page"),
]
expect.set_options(timeout=90_000)


@contextmanager
def serving(*flags):
    command = [sys.executable, "-m", "sylvametry", "app", "--no-browser", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[3]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def address():
    with serving() as found:
        yield found


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, address):
    """Open tabs of one browser window, and check afterwards that none reached beyond the page or hit an error."""
    window, requests, errors = browser.new_context(viewport={"width": 1280, "height": 768}), [], []
    window.on("request", lambda request: requests.append(request.url))
    window.on("weberror", lambda error: errors.append(error.error))

    def open_tab(task="height", language="en"):
        page = window.new_page()
        page.goto(f"{address}?lang={language}")
        choose(page, task)
        return page

    yield open_tab
    window.close()
    assert all(url.startswith((address, "data:")) for url in requests)
    assert not errors


@pytest.fixture
def saved(tmp_path):
    def save(table, name="table.csv"):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    landscape.write_landscape(folder, side=60, plots=50)
    return folder


def choose(page, task):
    page.click(f"#task label:has(#task_{task})")
    expect(page.locator("#command")).to_contain_text(f"sylvametry {task}")


def settle(page):
    page.evaluate("queue")
    expect(page.locator("body.busy")).to_have_count(0)


def upload(page, field, files):
    page.set_input_files(field, files)
    settle(page)


def enter(page, field, text):
    page.locator("#more").evaluate("details => details.open = true")
    page.fill(field, text)
    page.press(field, "Enter")
    settle(page)


def run(page):
    page.click("#run")
    settle(page)
    expect(page.locator("#download_all")).to_be_visible()
    expect(page.locator("#stale")).to_be_empty()


def answer(page):
    return page.frame_locator("iframe").locator(".answer")


def download(page, button, folder):
    with page.expect_download() as waiting:
        page.click(button)
    waiting.value.save_as(path := folder / waiting.value.suggested_filename)
    return path


def repeat(page, cli):
    """Run the command at the foot of the page."""
    status, said = cli(*shlex.split(page.inner_text("#command").rpartition("&&")[2])[1:])
    assert status == 0, said


def test_upload_correct_run_download_and_repeat(visit, trees, saved, cli, tmp_path, monkeypatch):
    names = {"dbh_cm": "<img src=x> thickness", "height_m": "height"}
    page = visit()
    upload(page, "#table", saved(trees.assign(dbh_cm=trees.dbh_cm * 10).rename(columns=names), "my trees.csv"))
    expect(page.locator("#height_dbh_message")).to_contain_text("No column for diameter")
    page.select_option("#height_dbh", "<img src=x> thickness")
    expect(page.locator(".message")).to_contain_text("not credible")
    page.locator("select.unit[data-key*=thickness]").select_option("mm")
    expect(page.locator("#command")).to_contain_text("thickness=mm")
    settle(page)
    assert page.locator("main img, .message").count() == 0
    run(page)
    expect(answer(page)).to_contain_text("Filled 1,000")
    assert page.locator(".downloads a").first.get_attribute("id") == "download_workbook"
    monkeypatch.chdir(tmp_path)
    repeat(page, cli)
    for name in ("predictions", "plots"):
        assert download(page, f"#download_{name}", tmp_path).read_bytes() == (tmp_path / f"out/{name}.csv").read_bytes()


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("site", "地位指数平均为"),
        ("yield", "蓄积量在"),
        ("growth", "蓄积量："),
        ("stem", "材积"),
        ("inventory", "蓄积量"),
    ],
)
def test_examples_run_in_chinese_and_their_commands_repeat_them(visit, task, said, cli, tmp_path, monkeypatch):
    page = visit(task, "zh")
    page.click("#demo")
    run(page)
    expect(answer(page)).to_contain_text(said)
    assert openpyxl.load_workbook(download(page, "#download_workbook", tmp_path)).sheetnames[0] == "概要"
    assert page.inner_text("#command").startswith("sylvametry demo && ")
    monkeypatch.chdir(tmp_path)
    write_example(task, tmp_path / "demo" / "simulated")  # as `demo` does
    repeat(page, cli)
    with zipfile.ZipFile(download(page, "#download_all", tmp_path)) as archive:
        for path in (tmp_path / "out").glob("*.csv"):
            assert archive.read(path.name) == path.read_bytes()


def test_try_one_on_a_known_plot_is_what_predict_gives(visit, heights, tmp_path):
    heights.model.save(tmp_path / "model.json")
    page = visit("predict")
    upload(page, "#predict_model", tmp_path / "model.json")
    page.click("#tab_trial")
    page.get_by_label("Diameter (cm)").fill("25")
    page.locator("#trial_form").get_by_label("Plot").fill("3")
    one = pd.DataFrame({"dbh_cm": [25], "species": "Pinus massoniana", "plot": 3})
    expect(page.locator(".prediction")).to_contain_text(f"{heights.model.predict(one).height_m_predicted[0]:.1f} m")


def test_try_one_takes_an_aspect_code_as_a_direction(visit, stands, tmp_path):
    table = stands.assign(aspect=np.arange(len(stands)) % 8 + 1)
    table["volume_m3_ha"] *= 1 + 0.4 * np.cos(np.radians(45 * (table.aspect - 1)))
    model = fit_yield(table, target="volume_m3_ha", inputs="age,aspect", units="aspect=code", method="regression").model
    model.save(tmp_path / "model.json")
    page = visit("predict")
    upload(page, "#predict_model", tmp_path / "model.json")
    page.click("#tab_trial")
    page.locator("#trial_form").get_by_label("Age").fill("40")
    page.locator("#trial_form").get_by_label("Aspect").select_option(label="south")
    expected = model.predict(pd.DataFrame({"age": [40], "aspect": "south"})).volume_m3_ha_predicted[0]
    expect(page.locator(".prediction")).to_contain_text(f"{expected:.3g} m³/ha")


def test_another_table_starts_afresh_and_marks_the_old_results(visit, trees, saved):
    page = visit()
    first = saved(trees.drop(columns="plot_area_m2"), "first.csv")
    upload(page, "#table", first)
    enter(page, "#height_plot_area", "4ha")
    upload(page, "#height_equations", saved(pd.DataFrame({"species": ["*"], "a": 5e-5, "b": 1.9, "c": 0.95}), "e.csv"))
    expect(page.locator("#more_count")).to_have_text("2 set")
    run(page)
    expect(page.locator("#status")).to_have_text("Done.")
    upload(page, "#table", saved(trees[["plot", "species"]], "second.csv"))
    expect(page.locator("#command")).to_have_text("sylvametry height second.csv --out out")
    expect(page.locator("#status")).to_be_empty()
    page.click("#run")
    expect(page.locator("#status")).to_contain_text("did not run")
    page.click("#tab_results")
    expect(page.locator("#stale")).to_contain_text("height first.csv --equations e.csv --plot-area 4ha")
    expect(page.locator(".notice")).to_contain_text("e.csv, Plot area")
    page.click("#restore")
    expect(page.locator("#command")).to_contain_text("second.csv --equations e.csv --plot-area 4ha")
    upload(page, "#table", saved(trees, "notes.pdf"))
    expect(page.locator("#table_message")).to_contain_text("notes.pdf is not a table")
    expect(page.locator("#command")).to_contain_text("second.csv --equations e.csv --plot-area 4ha")
    upload(page, "#table", [first, saved(trees, "third.csv")])
    expect(page.locator("#table_message")).to_contain_text("one file at a time, not first.csv, third.csv")
    expect(page.locator("#field_table .files")).to_contain_text("second.csv")


def test_a_run_waits_for_an_upload(visit, trees, saved, tmp_path):
    page = visit()
    upload(page, "#table", saved(trees))
    held = []
    page.route("**/upload/*", lambda route: held.append(route))
    equations = saved(pd.DataFrame({"species": ["*"], "a": 5e-5, "b": 1.9, "c": 0.95}), "e.csv")
    page.set_input_files("#height_equations", equations)
    expect(page.locator("#uploading")).to_be_visible()
    page.click("#run")
    held[0].continue_()
    expect(page.locator("#status")).to_have_text("Done.")
    assert "volume_m3_ha" in pd.read_csv(download(page, "#download_plots", tmp_path))


def test_work_survives_a_reload_another_language_and_a_dropped_connection(visit, trees, saved, tmp_path):
    page = visit()
    upload(page, "#table", saved(trees.assign(dbh_cm=trees.dbh_cm.mask(trees.index == 20))))
    enter(page, "#height_seed", "7")
    run(page)
    page.reload()
    expect(answer(page)).to_contain_text("Filled")
    page.get_by_text("中文").click()
    expect(answer(page)).to_contain_text("树高")
    expect(page.locator("#height_seed")).to_have_value("7")
    assert not pd.read_csv(download(page, "#download_predictions", tmp_path)).note[20].isascii()
    page.context.set_offline(True)
    page.select_option("#height_method", "korf")
    expect(page.locator("#lost")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#command")).to_contain_text("table.csv --method korf --seed 7")
    expect(page.locator("#lost")).to_be_hidden()
    expect(visit().locator("#command")).to_have_text("sylvametry height --out out")


def test_a_stopped_server_says_so(browser):
    page = browser.new_page()
    with serving() as address:
        page.goto(address)
        expect(page.locator("#run")).to_be_visible()
    expect(page.locator("#lost")).to_contain_text("does not answer")
    with serving("--port", str(urlsplit(address).port)):
        expect(page.locator("#restarted")).to_be_visible()
    page.close()


def test_rasters_are_added_named_removed_and_mapped(visit, small, cli, tmp_path, monkeypatch):
    heights = cells(small / "dem.tif").data
    corners = [(landscape.WEST + 900 * half, landscape.NORTH) for half in (0, 1)]
    halves = zip(("t.tif", "t (2).tif"), np.hsplit(heights, 2), corners, strict=True)
    tiles = [raster(tmp_path / name, half, corner=at) for name, half, at in halves]
    others = [raster(tmp_path / f"{name}.tif", heights.T % 97, corner=corners[0]) for name in ("a", "b")]
    page = visit("volume")
    upload(page, "#table", shutil.copy(small / "simulated_volume.csv", tmp_path))
    expect(page.locator("#volume_scene_message.hint")).to_contain_text("Add the imagery")
    *bands, metadata = [
        shutil.copy(path, tmp_path) for path in sorted((small / "scene").iterdir(), key=lambda path: path.suffix)
    ]
    upload(page, "#volume_scene", bands)
    expect(page.locator("#volume_scene_message")).to_contain_text("MTL")
    upload(page, "#volume_scene", metadata)
    for tile in (tiles[0], *tiles):  # Two tiles under one name are two; the same file again is one.
        upload(page, "#volume_dem", {"name": "t.tif", "mimeType": "image/tiff", "buffer": Path(tile).read_bytes()})
    for path in others:
        upload(page, "#volume_raster", path)
    page.get_by_label("Remove a.tif").click()
    expect(page.locator("#field_raster li")).to_have_count(1)
    enter(page, "#layer_1", "soil_depth")
    for name in ("ndvi", "elevation", "soil_depth"):
        page.select_option("#volume_inputs", name)
        settle(page)
    assert page.locator("select.unit[data-key=elevation]").count() == 0
    page.select_option("#volume_method", "regression")
    run(page)
    totals = pd.read_csv(download(page, "#download_totals", tmp_path))
    assert totals.area_ha[0] + totals.unmapped_ha[0] == pytest.approx(324)
    assert load(download(page, "#download_model", tmp_path)).columns() == ["ndvi", "elevation", "soil_depth"]
    monkeypatch.chdir(tmp_path)
    repeat(page, cli)
    np.testing.assert_array_equal(cells(download(page, "#download_map_tif", tmp_path)), cells(tmp_path / "out/map.tif"))

    page.click("#feed_map")
    upload(page, "#map_scene", [*bands, metadata])
    upload(page, "#map_dem", tiles)
    upload(page, "#map_raster", others[1])
    expect(page.locator(".sheet tr", has_text="soil_depth")).to_contain_text("missing")
    assert "--" not in page.inner_text(".message")
    enter(page, "#layer_1", "soil_depth")
    run(page)
    np.testing.assert_array_equal(cells(download(page, "#download_map_tif", tmp_path)), cells(tmp_path / "out/map.tif"))


def test_a_model_is_applied_from_its_zip_with_the_columns_picked(visit, yields, stands, saved, tmp_path):
    yields.save(tmp_path / "results")
    new = stands[:30].rename(columns={"elevation_m": "second"})
    page = visit("predict")
    (tmp_path / "plots.pdf").write_bytes(b"%PDF-1.4\n\xe2\xe3\xcf\xd3\x00")
    upload(page, "#predict_model", shutil.make_archive(tmp_path / "results", "zip", tmp_path / "results"))
    upload(page, "#table", tmp_path / "plots.pdf")
    expect(page.locator("#table_message")).to_contain_text("plots.pdf is not a table")
    upload(page, "#table", saved(new))
    expect(page.locator(".message")).to_contain_text("needs elevation_m")
    page.locator("#model_inputs").get_by_label("elevation_m").select_option("second")
    run(page)
    expect(page.frame_locator("iframe").locator("table").first).to_contain_text("Volume (m³/ha), predicted")
    found = pd.read_csv(download(page, "#download_predictions", tmp_path))
    np.testing.assert_allclose(found.volume_m3_ha_predicted, yields.predictions.volume_m3_ha_predicted[:30], rtol=1e-8)


def test_doubts_are_questions_and_a_result_feeds_the_next_job(visit, trees, saved, tmp_path):
    table = trees.assign(status=np.resize(["K1", "K1", "K1", "K2", "K1", "K3", "K1"], len(trees)))
    page = visit()
    upload(page, "#table", saved(table))
    for code, state in {"K1": "live", "K2": "live", "K3": "dead"}.items():
        page.check(f".question input[name={code}][value={state}]")
    run(page)
    expect(page.locator("#feed_volume")).to_have_count(0)  # The plots have no coordinates.
    page.click("#exporting summary")
    page.fill("#export_plot", "003")
    expect(page.locator("#export_r")).to_have_attribute("href", re.compile("plot=003"))
    assert "003" in download(page, "#export_equation", tmp_path).read_text(encoding="utf-8")
    plots = pd.read_csv(download(page, "#download_plots", tmp_path))
    np.testing.assert_allclose(plots.stems_ha, fit_height(table, dead="K3").plots.stems_ha)
    page.click("#feed_site")
    expect(page.locator("#command")).to_have_text("sylvametry site out/plots.csv --out site-out")
    enter(page, "#site_base_age", "30")
    run(page)
    expect(answer(page)).to_contain_text("the site index of 40 plots")


def test_a_model_that_is_handed_over_waits_for_its_table(visit, trees, saved, tmp_path):
    page = visit("inventory")
    upload(page, "#table", saved(trees[:200], "earlier.csv"))
    choose(page, "stem")
    expect(page.locator("#command")).to_have_text("sylvametry stem --out out")
    page.click("#demo")
    run(page)
    page.click("#feed_inventory")
    upload(page, "#table", saved(trees))
    run(page)
    expect(answer(page)).to_contain_text("Volume")
    sheets = pd.read_excel(download(page, "#download_workbook", tmp_path), sheet_name=None)
    assert len(sheets["Trees"]) >= len(trees)
    assert len(sheets["Plot summary"]) >= trees["plot"].nunique()


def test_arrow_keys_look_through_a_list_of_columns(visit):
    page = visit("wood")
    page.click("#demo")
    settle(page)
    before = page.locator("#field_inputs li").count()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Tab"):
        page.press("#wood_inputs", key)
        settle(page)
    expect(page.locator("#field_inputs li")).to_have_count(before + 1)


def test_strata_are_settled_by_a_choice(visit, small, saved):
    plots = pd.read_csv(small / "simulated_volume.csv")
    page = visit("volume")
    upload(page, "#volume_dem", small / "dem.tif")
    upload(page, "#table", saved(plots.assign(stratum=plots["plot"] % 2)))
    expect(page.locator(".question")).to_contain_text("nothing gives their areas")
    page.click(".question button")
    expect(page.locator("#command")).to_contain_text("--dem dem.tif --strata proportional")
    settle(page)
    expect(page.locator(".message")).to_have_count(0)


def test_the_page_says_that_an_export_is_another_model(visit, tmp_path):
    page = visit("yield")
    page.click("#demo")
    run(page)
    page.click("#exporting summary")
    expect(page.locator("#exporting")).to_contain_text("its best compact member")
    assert zipfile.is_zipfile(download(page, "#export_xlsx", tmp_path))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_table_is_cut_off_on_the_page_or_on_a4(browser, heights, yields, sites, volumes, language):
    page = browser.new_page()
    cut_off = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"
    for result in (heights, yields, sites, volumes[0]):
        page.set_content(result.report(language))
        for media, width in (("screen", 850), ("print", 688)):  # the page's frame at 1280, and A4 within its margins
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert not page.locator(".scroll, html").evaluate_all(cut_off)
    page.close()


def test_cancel(visit, saved):
    page = visit()
    upload(page, "#table", saved(forest.trees(300, 40, 40)))
    page.select_option("#height_method", "paper")
    page.click("#run")
    page.click("#cancel")
    expect(page.locator("#status")).to_have_text("Cancelled.")


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/", {"Host": "rebound.example"}, 403),
        ("GET", "/", {"Origin": "http://other.example"}, 403),
        ("POST", "/new", {"Origin": "null"}, 403),
        ("POST", "/new", {}, 403),
        ("GET", "/w/guessed/height/results.xlsx", {}, 410),
        ("GET", "/", {}, 200),
    ],
)
def test_other_sites_are_refused(address, method, path, headers, status):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, headers=headers)
    assert connection.getresponse().status == status
    connection.close()
    assert urlsplit(address).hostname == "127.0.0.1"
