"""The page, driven in Chromium from upload to download."""

import http.client
import shlex
import shutil
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from sylvametry.demo import forest
from sylvametry.demo.run import write_inputs

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH"),
    pytest.mark.xdist_group("page"),
]
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def address():
    with subprocess.Popen(
        [sys.executable, "-m", "sylvametry", "app", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as server:
        yield server.stdout.readline().split()[3]
        server.terminate()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, address):
    """Open tabs of one browser window, and check afterwards that none reached beyond the page."""
    window, requests = browser.new_context(viewport={"width": 1366, "height": 768}), []
    window.on("request", lambda request: requests.append(request.url))

    def open_tab(task="Tree heights", language="en"):
        page = window.new_page()
        page.goto(f"{address}?lang={language}")
        expect(page.locator("#preview .empty")).to_be_visible()
        page.locator("#task label", has_text=task).click()
        return page

    yield open_tab
    window.close()
    assert all(url.startswith((address, "data:")) for url in requests)


def run(page):
    page.click("#run")
    expect(page.locator("#download_all")).to_be_visible()


def download(page, button, folder):
    with page.expect_download() as waiting:
        page.click(button)
    waiting.value.save_as(path := folder / waiting.value.suggested_filename)
    return path


def test_upload_correct_run_download_and_repeat(visit, trees, cli, tmp_path, monkeypatch):
    table = trees.assign(dbh_cm=trees.dbh_cm * 10).rename(
        columns={"dbh_cm": "<img src=x> thickness", "height_m": "height"}
    )
    table.to_csv(tmp_path / "my trees.csv", index=False)
    page = visit()
    page.set_input_files("#table", tmp_path / "my trees.csv")
    expect(page.locator("#height_dbh_message")).to_contain_text("No column for diameter")
    page.select_option("#height_dbh", "<img src=x> thickness")
    expect(page.locator("#height_units_message")).to_contain_text("not credible")
    expect(page.locator("#height_dbh")).to_have_value("<img src=x> thickness")
    page.locator("select.unit").first.select_option("mm")
    expect(page.locator("#height_units_message")).to_be_empty()
    expect(page.locator("#command")).to_contain_text("thickness=mm")
    assert page.locator("main img").count() == 0
    run(page)
    expect(page.frame_locator("iframe").locator(".answer")).to_contain_text("Filled 1,000")
    with zipfile.ZipFile(download(page, "#download_all", tmp_path)) as archive:
        assert {"model.json", "plots.csv", "report.html", "scores.csv"} <= set(archive.namelist())
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(page.inner_text("#command"))[1:])[0] == 0
    assert (
        download(page, "#download_predictions", tmp_path).read_bytes()
        == (tmp_path / "out/predictions.csv").read_bytes()
    )
    assert zipfile.is_zipfile(download(page, "#download_export", tmp_path))


def test_saved_model_on_a_new_table_and_on_one_tree(visit, heights, trees, tmp_path):
    heights.model.save(tmp_path / "model.json")
    trees[:50].to_csv(tmp_path / "new.csv", index=False)
    page = visit("Apply a model")
    page.set_input_files("#table", tmp_path / "new.csv")
    page.set_input_files("#predict_model", tmp_path / "new.csv")
    expect(page.locator("#predict_model_message")).to_contain_text("not a sylvametry model")
    page.set_input_files("#predict_model", tmp_path / "model.json")
    expect(page.locator("#predict_model_message")).to_be_empty()
    run(page)
    found = pd.read_csv(download(page, "#download_predictions", tmp_path))
    assert list(found.height_m_filled) == pytest.approx(list(heights.model.predict(trees[:50]).height_m_filled))
    page.click("a[data-value=trial]")
    page.get_by_label("dbh_cm").fill("27")
    one = pd.DataFrame({"dbh_cm": [27], "species": "Pinus massoniana", "age": heights.model.given[0].usual})
    expect(page.locator(".prediction strong")).to_have_text(f"{heights.model.predict(one).height_m_predicted[0]:.1f}")


@pytest.mark.parametrize(
    ("task", "said"), [("地位指数", "地位指数平均为"), ("林分收获量", "总体平均精度"), ("木材材性", "个试样")]
)
def test_examples_run_in_chinese(visit, task, said):
    page = visit(task, "zh")
    page.click("#demo")
    expect(page.locator(".sheet .role").first).to_be_visible()
    run(page)
    expect(page.frame_locator("iframe").locator(".answer")).to_contain_text(said)


def test_an_inventory_from_its_tables_to_its_workbook(visit, cli, tmp_path, monkeypatch):
    table, settings = write_inputs("inventory", tmp_path)
    page = visit("Inventory")
    page.set_input_files("#table", table)
    for name, path in settings.items():
        page.set_input_files(f"#inventory_{name}", path)
        expect(page.locator("#command")).to_contain_text(f"--{name}")
    run(page)
    expect(page.frame_locator("iframe").locator(".answer")).to_contain_text("Volume, in all")
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(page.inner_text("#command"))[1:])[0] == 0
    with zipfile.ZipFile(download(page, "#download_all", tmp_path)) as archive:
        assert archive.read("results.xlsx") == download(page, "#download_workbook", tmp_path).read_bytes()
        assert archive.read("estimates.csv") == (tmp_path / "out/estimates.csv").read_bytes()


def test_rasters_from_upload_to_map(visit, land, tmp_path):
    page, folder = visit("Stock volume"), land[0]
    page.set_input_files("#volume_scene", list((folder / "scene").iterdir()))
    expect(page.locator("#command")).to_contain_text("--scene scene")
    page.set_input_files("#table", folder / "simulated_volume.csv")
    expect(page.locator(".sheet")).to_contain_text("ndvi")
    run(page)
    with zipfile.ZipFile(download(page, "#download_all", tmp_path)) as archive:
        assert {"map.tif", "applicability.tif", "totals.csv"} <= set(archive.namelist())


def test_strata_are_settled_by_a_tick(visit, land, tmp_path):
    plots = pd.read_csv(land[0] / "simulated_volume.csv")
    plots.assign(stratum=plots["plot"] % 2).to_csv(tmp_path / "plots.csv", index=False)
    page = visit("Stock volume")
    page.set_input_files("#volume_dem", land[0] / "dem.tif")
    expect(page.locator("#command")).to_contain_text("--dem")
    page.set_input_files("#table", tmp_path / "plots.csv")
    expect(page.locator("#volume_strata_message")).to_contain_text("nothing gives their areas")
    page.check("#volume_strata_words input")
    expect(page.locator("#command")).to_contain_text("--strata proportional")
    expect(page.locator("#volume_strata_message")).to_be_empty()


def test_cancel_and_tabs_that_share_nothing(visit, tmp_path):
    forest.trees(300, 40, 40).to_csv(tmp_path / "large.csv", index=False)
    first, second = visit(), visit()
    first.set_input_files("#table", tmp_path / "large.csv")
    first.select_option("#height_method", "paper")
    expect(first.locator("#command")).to_contain_text("large.csv --method paper")
    first.click("#run")
    expect(first.locator("#bar")).to_be_visible()
    second.click("#run")
    expect(second.locator("#table_message")).to_have_text("Choose a table first.")
    first.click("#cancel")
    expect(first.locator("#status")).to_have_text("Cancelled.")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({}, 200),
    ],
)
def test_other_sites_are_refused(address, headers, status):
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "a" * 22 + "==",
    }
    statuses = []
    for path, more in (("/", {}), ("/websocket/", {"Origin": address.rstrip("/"), **upgrade})):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("GET", path, headers=more | headers)
        statuses.append(connection.getresponse().status)
        connection.close()
    assert statuses == [status, 101 if status == 200 else 403]
    assert urlsplit(address).hostname == "127.0.0.1"
