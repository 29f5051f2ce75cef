"""What a client gets: reports in words, a workbook, and files in their language."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sylvametry import fit_height, fit_yield
from sylvametry.report.listing import Listing
from sylvametry.report.names import class_name, titled
from sylvametry.text import translate


@pytest.mark.parametrize(
    ("column", "english", "chinese"),
    [
        ("volume_m3_ha", "Volume (m³/ha)", "蓄积量（m³/ha）"),
        ("volume_m3", "Stem volume (m³)", "材积（m³）"),
        ("DBH (in)", "Diameter (in)", "胸径（in）"),
        ("total_volume_m3_ha_lower", "Total volume (m³/ha), lower limit", "Total volume（m³/ha），下限"),
        ("SUM_02_TC1", "SUM 02 TC1", "SUM 02 TC1"),
    ],
)
def test_columns_are_titled_in_words(column, english, chinese):
    assert (titled(column), translate(titled(column), "zh")) == (english, chinese)


def test_codes_of_aspect_and_slope_position_are_words_and_other_codes_stay():
    assert [class_name(*pair) for pair in (("aspect", "5"), ("坡位", "上"), ("stratum", "5"))] == [
        "south",
        "upper slope",
        "5",
    ]


def test_a_wide_table_is_cut_down_its_length_and_keeps_its_decimals():
    table = pd.DataFrame(np.outer([1.234, 20.5], np.arange(1, 31) ** 2.0)).rename(columns=str)
    parts = Listing(table, alike=[table.columns]).parts(str)
    assert len(parts) > 1
    assert [name for part in parts for name in part.headings[1:]] == list(table.columns[1:])
    assert not any("." in cell for part in parts for row in part.rows for cell in row)


def test_reports_lead_with_words_and_units(yields, sites, volumes):
    for result in (yields, sites, volumes[0]):
        answer = result.summary().answer
        assert not any("_" in line for line in answer)
        assert re.search(r"\d m\b|m³", answer[0])
        titles = [section.title for section in result.sections() if section.blocks]
        assert titles.index("Comparison of models") > titles.index("Errors on held-out data") > 1


def test_the_workbook_has_the_yield_table_rounded_in_the_readers_language(yields, tmp_path):
    yields.save(tmp_path, language="zh")
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    caption, headings, *rows = book["收获表"].iter_rows(values_only=True)
    assert (caption[0], *headings[:3]) == ("蓄积量（m³/ha）", "年龄（年）", "全部", "山脊")
    table = pd.read_csv(tmp_path / "yield_table.csv").query("`class` == 'all' and not extrapolated")
    shown = dict(row[:2] for row in rows)
    np.testing.assert_allclose([shown[age] for age in table.age], table["yield"], atol=0.005)


def test_long_plot_numbers_and_hostile_names_stay_as_they_are(trees, tmp_path):
    table = trees.assign(plot=trees["plot"].astype(int) + 40_404_876_010_000, species="=1+1")
    fit_height(table[table.columns[::-1]]).save(tmp_path)
    assert '<td class="short">40404876010001</td>' in (tmp_path / "report.html").read_text(encoding="utf-8")
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert book["Plot summary"]["A2"].value == "40404876010001"
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)


def test_csv_files_have_no_noise_digits(trees, tmp_path):
    fit_height(trees.assign(plot_area_m2=270)).save(tmp_path)
    assert ",1111.11111111," in (tmp_path / "plots.csv").read_text(encoding="utf-8")
    for path in tmp_path.glob("*.csv"):
        assert not re.search(r"[1-9]\d{12}", path.read_text(encoding="utf-8").replace(".", ""))


def test_errors_and_notes_follow_the_language_and_headers_do_not(cli, stands, tmp_path):
    assert cli("yield", tmp_path / "absent.csv", "--language=zh", "--out", tmp_path / "o")[1].count("文件") == 1
    fit_yield(stands, target="volume_m3_ha", inputs="age,elevation_m", method="regression").model.save(
        tmp_path / "m.json"
    )
    stands[:2].assign(elevation_m=[9000, np.nan], age=500).to_csv(tmp_path / "new.csv", index=False)
    cli("predict", tmp_path / "m.json", tmp_path / "new.csv", "--out", tmp_path / "p.csv", "--language", "zh")
    found = pd.read_csv(tmp_path / "p.csv")
    assert "volume_m3_ha_predicted" in found
    assert all("；" in note and " is " not in note for note in found.note)
