import csv
import gzip
import io
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylvametry import DataError, fit_height, fit_site, fit_yield
from sylvametry.fieldbook.book import open_fieldbook
from sylvametry.fieldbook.vocabulary import header
from sylvametry.settings.tables import Reading
from sylvametry.tables.write import write_table

CLEAN = "plot,species,dbh,height,stems\n001,pine,12.5,10.2,1200\n001,oak,20,,1200\n002,pine,31.25,22,950\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")

    def call(content, name="t.csv", **reading):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_fieldbook(folder / name, Reading(**reading), ["dbh", "height"])

    return call


def meaning(table):
    labels = [list(table[table.need(None, "", "", role)].labels) for role in ("plot", "species")]
    return labels, [
        np.nan_to_num(table.numbers(table.need(None, "", "", role)), nan=-1).tolist()
        for role in ("dbh", "height", "stems")
    ]


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "spaces as thousands": CLEAN.replace("1200", "1\u00a0200"),
    "title rows": "Cruise of 2024\nCrew: A, B\n\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "unit row": CLEAN.replace("stems\n", "stems\n,,(cm),m,\n"),
    "empty rows": CLEAN.replace("\n0", "\n,,,,\n\n0") + "\n\n",
    "totals and a footnote": CLEAN + "Total,,63.75,32.2,3350\nSource: field sheets\n",
    "Chinese totals": CLEAN + "合计,,63.75,32.2,3350\n",
    "repeated header": CLEAN.replace("002", "plot,species,dbh,height,stems\n002"),
    "stray spaces and case": CLEAN.replace(",", " , ").replace("dbh", "DBH").replace("002 , pine", "002 , PINE"),
    "full-width": CLEAN.replace("12.5", "１２．５").replace("001,oak", "００１,oak"),
    "units in the cells": CLEAN.replace("10.2,", "10.2 m,").replace(",22,", ",22m,"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    **{
        f"missing as {code}": CLEAN.replace("20,,", f"20,{code},")
        for code in ("NA", "—", "-9999", "n/a", "#N/A", "未测")
    },
    "Portuguese": CLEAN.replace("plot,species,dbh,height,stems", "Parcela,Espécie,DAP,ht,nfustes").encode("cp1252"),
    **{
        encoding: CLEAN.replace("plot,species,dbh,height,stems", "样地号,树种,胸径/cm,树高（m）,MEI_GQ_ZS").encode(
            encoding
        )
        for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_clean_result(read, form):
    assert meaning(read(FORMS[form])) == meaning(read(CLEAN))


def test_gzip_workbook_and_dbase(read, tmp_path):
    assert meaning(read(gzip.compress(CLEAN.encode()), "t.csv.gz")) == meaning(read(CLEAN))
    book = openpyxl.Workbook()
    for row in (["dbh", "diameter"], ["height", "tree height"]):
        book.active.append(row)
    sheet = book.create_sheet("trees")
    for row in (
        ["Cruise"],
        CLEAN.split("\n")[0].split(","),
        ["001", "pine", 12.5, 10.2, 1200],
        [None, "oak", "20", None, 1200],
        ["002", "pine", 31.25, 22, 950],
    ):
        sheet.append(row)
    sheet.merge_cells("A3:A4")
    book.save(tmp_path / "t.xlsx")
    assert meaning(read((tmp_path / "t.xlsx").read_bytes(), "t.xlsx")) == meaning(read(CLEAN))
    columns = [np.array(["马尾松", "落叶松", "红皮云杉"], object), np.array([1.5, 2, 3])]
    pyogrio.raw.write(tmp_path / "t.dbf", None, columns, ["树种", "胸径"], driver="ESRI Shapefile", encoding="GBK")
    assert read((tmp_path / "t.dbf").read_bytes(), "t.dbf").as_values().to_dict("list") == {
        "树种": list(columns[0]),
        "胸径": [1.5, 2, 3],
    }


@given(
    st.lists(st.none() | st.floats(0.01, 5000).map(lambda x: round(x, 2)), min_size=1, max_size=12).filter(any),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
)
def test_numbers_survive_any_dialect(read, values, dialect, grouped, encoding):
    marks, text = str.maketrans(".,", ",." if dialect[1] == "," else ".,"), io.StringIO()
    cells = ["" if value is None else format(value, ",.2f" if grouped else ".2f").translate(marks) for value in values]
    csv.writer(text, delimiter=dialect[0]).writerows(
        [["样地号", "树种", "胸径"], *(["007", "马尾松", cell] for cell in cells)]
    )
    table = read(text.getvalue().encode(encoding))
    np.testing.assert_array_equal(table.numbers("胸径"), np.array(values, float))
    assert set(table.as_values()["样地号"]) == {"007"}


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('=+-@",;\n'), min_size=1).map(
            lambda text: f"{text}z".strip()
        ),
        min_size=1,
        max_size=5,
    )
)
def test_written_text_reads_back_and_is_never_a_formula(read, tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("written") / "t.csv"
    write_table(pd.DataFrame({"dbh": 1.5, "height": 2.5, "=name": texts}), path)
    assert not any(
        cell.startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(path.read_text("utf-8-sig"))) for cell in row
    )
    assert list(read(path.read_bytes()).as_text()["=name"]) == [
        text.removeprefix("'") if text[1:2] in "=+-@" else text for text in texts
    ]


def test_identifiers_keep_their_digits(read):
    table = read("plot,dbh,height\n670951075126144,1,2\n6709510751261445678,1,2\n1.10,1,2\n1.1,1,2\n")
    assert len(table["plot"].labels.categories) == 4
    assert list(table.as_values()["plot"]) == ["670951075126144", "6709510751261445678", "1.10", "1.1"]


def test_a_typo_is_named_and_does_not_retype_the_column(read):
    table = read("Title\nplot,dbh,height\n" + "1,10,9\n" * 5 + "1,6..4,9\n")
    assert np.isnan(table.numbers("dbh")).tolist() == [False] * 5 + [True]
    assert table.account.remarks == ["Column 'dbh' is not a number in row 8 (6..4); read as missing."]
    assert list(table.as_values().dbh[4:]) == [10, "6..4"]


def test_zero_volume_and_real_negatives_are_measurements(read):
    table = read("volume,longitude\n0,-99\n120,-101.5\n-9999,-98\n")
    np.testing.assert_array_equal(
        [table.numbers("volume"), table.numbers("longitude")], [[0, 120, np.nan], [-99, -101.5, -98]]
    )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "empty"),
        ("plot,dbh,height\n", "no rows"),
        ('plot,dbh,height\n1,"1,250",9\n', "`decimal`"),
        ("plot,dbh,height\n1,12,9\n1,12,5,9\n", "Row 3 has more cells"),
        ('plot,dbh,height\n1,"12,9\n1,12,9\n', "stray quote"),
        ("plot,dbh,dbh,height\n1,12,13,9\n", "both called"),
        ("plot,dbh,height\n1,big,9\n", "should hold numbers"),
        (bytes(range(256)) * 4, "text"),
        ("dbh," * 3000 + "\n" + "1," * 3000, "Too many columns"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "binary",
)
def test_doubtful_files_name_the_cause(read, content, said):
    with pytest.raises(DataError, match=said):
        meaning_of_dbh(read, content)


def meaning_of_dbh(read, content):
    table = read(content)
    return table.numbers(table.column("dbh", "dbh"))


def test_small_archives_that_unpack_huge_are_refused(read):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(60_000_000))
    for content, name in ((gzip.compress(bytes(60_000_000)), "t.csv.gz"), (packed.getvalue(), "t.xlsx")):
        with pytest.raises(DataError, match="once unpacked"):
            read(content, name)


@pytest.mark.parametrize(
    ("name", "role", "unit"),
    [
        ("DBH (in)", "dbh", "in"),
        ("胸径/mm", "dbh", "mm"),
        ("树高m", "height", "m"),
        ("Height.ft.", "height", "ft"),
        ("HAI_BA", "elevation", None),
        ("slope %", "slope", "%"),
        ("CAP", "girth", None),
        ("stems_ha", "stems", "/ha"),
        ("蓄积量(m³/hm²)", "volume", "m3/ha"),
        ("check_in", None, None),
        ("height.year", None, None),
        ("height.m", "height", "m"),
        ("TH", "height", None),
        ("Htot", "height", None),
        ("DH", "dominant_height", None),
        ("strata", "stratum", None),
        ("trees_per_acre", "stems", "/ac"),
        ("早材管胞T-壁厚/μm", "anatomy", "um"),
        ("径向干缩/%", "wood_property", "%"),
        ("部位", "position", None),
        ("林分优势木平均年龄/a", "age", "years"),
    ],
)
def test_headers(name, role, unit):
    assert (header(name).role, header(name).unit) == (role, unit)


def test_results_come_back_in_the_users_units(trees, heights):
    metric = heights.predictions.height_m_predicted
    imperial = trees.drop(columns=["dbh_cm", "height_m"]).assign(
        dbh=trees.dbh_cm / 2.54, height=trees.height_m / 0.3048
    )
    with pytest.raises(DataError, match="not credible"):
        fit_height(imperial)
    result = fit_height(imperial, dbh_unit="inches", height_unit="ft")
    np.testing.assert_allclose(result.predictions.height_predicted * 0.3048, metric, rtol=1e-6)
    np.testing.assert_allclose(result.model.predict(trees).height_m_predicted, metric, rtol=1e-6)
    girths = trees.drop(columns="dbh_cm").assign(cap=trees.dbh_cm * np.pi).rename(columns={"height_m": "ht"})
    np.testing.assert_allclose(fit_height(girths).predictions.ht_predicted, metric, rtol=1e-6)


@pytest.mark.parametrize(
    ("file", "plots", "said"),
    [
        ("china_larch_gbk.csv", 53, "6..4"),
        ("china_legend_first.xlsx", 9, "restart within"),
        ("brazil_zero_heights.csv", 10, "Filled 696"),
        ("montana_inches_feet.csv", 22, "HT = ft"),
    ],
)
def test_messy_tree_lists_need_no_flags(data, cli, tmp_path, file, plots, said):
    status, printed = cli("height", data / "messy" / file, "--out", tmp_path)
    assert (status, len(pd.read_csv(tmp_path / "plots.csv"))) == (0, plots)
    assert said in printed


def test_other_messy_files_work_or_say_what_they_lack(data):
    assert (
        fit_site(data / "messy/brazil_plots_semicolon.csv", base_age=5).predictions.site_index_m.between(10, 40).all()
    )
    assert fit_yield(data / "messy/brazil_plots_semicolon.csv", inputs="idade,hdom").scores.r2[0] > 0.5
    with pytest.raises(DataError, match=r"No column for diameter; found .*树种名"):
        fit_height(data / "messy/china_headers_gbk.csv")
    with pytest.raises(DataError, match=r"No column for diameter; found .*matgen"):
        fit_height(data / "messy/brazil_stands.dbf")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_first_chinese_word_far_down_the_file(read, encoding):
    text = "plot,dbh,height,remarks\n" + "1,12.5,10.2,\n" * 40_000 + "2,20,9,枯立木\n"
    assert read(text.encode(encoding))["remarks"].texts == ["", "枯立木"]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("云杉 冷杉", "gbk"),
        ("桉树", "gbk"),
        ("Açaí Maçaranduba", "cp1252"),
        ("Mänty Kuusi", "cp1252"),
        ("Açaí", "utf-16-le"),
    ],
)
def test_few_words_tell_the_encoding_and_are_shown(read, words, encoding):
    text = "plot,dbh,height,species\n" + "".join(f"1,12.5,10.2,{word}\n" for word in words.split()) * 20
    for written in (encoding, "utf-8"):
        table = read(text.encode(written))
        assert table["species"].texts == words.split()
        assert [words.split()[0] in remark for remark in table.account.remarks] == [True] * (written != "utf-8")


def test_parquet(read, tmp_path):
    pytest.importorskip("pyarrow", reason="Parquet needs pyarrow, which is optional")
    read(CLEAN).as_values().to_parquet(tmp_path / "t.parquet")
    assert meaning(read((tmp_path / "t.parquet").read_bytes(), "t.parquet")) == meaning(read(CLEAN))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_old_excel_format(read, tmp_path):
    write_table(read(CLEAN).as_values(), tmp_path / "t.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "xls", "t.xlsx"], cwd=tmp_path, check=True)
    assert meaning(read((tmp_path / "t.xls").read_bytes(), "t.xls")) == meaning(read(CLEAN))
