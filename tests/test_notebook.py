"""What a result and a model offer in Python."""

import io
import pickle
import subprocess
import sys
import textwrap
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from columns import mixed_columns
from matplotlib.figure import Figure

import sylvametry
from sylvametry.demo import wood


@pytest.fixture(scope="module")
def woods():
    return sylvametry.fit_wood(wood.samples(), target=["moe_mpa", "mor_mpa"])


@pytest.fixture(params=["heights", "sites", "yields", "volumes", "woods"])
def result(request):
    found = request.getfixturevalue(request.param)
    return found[0] if request.param == "volumes" else found


def test_each_table_is_an_attribute_and_a_file(result, tmp_path):
    written = {path.name for path in result.save(tmp_path)}
    assert result.tables
    for name, table in result.tables.items():
        assert getattr(result, name) is table
        assert f"{name}.csv" in written
    with pytest.raises(FrozenInstanceError):
        result.model = None


def test_no_column_mixes_numbers_with_words(result):
    assert mixed_columns(result) == []


def test_held_out_predictions_give_every_candidates_score(result):
    for score in result.scores.dropna(subset="rmse").itertuples():
        rows = result.held_out[result.held_out.target == score.target]
        assert np.sqrt(np.mean((rows[score.candidate] - rows.observed) ** 2)) == pytest.approx(score.rmse)
        if score.delivered:
            assert rows.predicted.equals(rows[score.candidate])


def test_a_plot_is_held_out_in_one_fold(heights, trees):
    folds = heights.held_out.fold.groupby(trees["plot"].to_numpy()[heights.held_out.row])
    assert (folds.nunique() == 1).all()
    assert sorted(folds.first().unique()) == [0, 1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_figures_are_the_reports(result):
    assert len(result.figures) == result.report().count("<figure>")
    for figure in result.figures.values():
        assert isinstance(figure, Figure)
    first = next(iter(result.figures.values()))
    first.savefig(io.BytesIO(), format="png")
    assert first._repr_svg_().startswith("<svg")


def test_a_result_and_its_model_show_briefly(result):
    answer = result.summary().answer[0]
    assert repr(result).startswith(answer)
    assert all(f".{name}" in result._repr_html_() for name in result.tables)
    assert len(repr(result.model)) < 300
    assert result.model.job in repr(result.model)


def test_a_users_words_stay_text_in_a_notebook(stands):
    table = stands.rename(columns={"volume_m3_ha": "<script>v</script>"})
    shown = sylvametry.fit_yield(table, target="<script>v</script>", inputs=["age"], method="regression")._repr_html_()
    assert "<script>" not in shown
    assert "&lt;script&gt;v" in shown


def test_units_may_be_a_mapping(stands):
    settings = {"target": "volume_m3_ha", "inputs": ["age", "elevation_m"], "method": "splines"}
    years = sylvametry.fit_yield(stands, **settings)
    months = sylvametry.fit_yield(table=stands.assign(age=stands.age * 12), units={"age": "months"}, **settings)
    pd.testing.assert_frame_equal(months.yield_table, years.yield_table, rtol=1e-5)


def test_a_model_survives_pickling_for_other_processes(yields, stands):
    again = pickle.loads(pickle.dumps(yields.model))
    pd.testing.assert_frame_equal(again.predict(stands), yields.model.predict(stands))


def test_saving_says_which_files_it_moved_aside(yields, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.warns(UserWarning, match="kept-1-scores.csv"):
        yields.save(tmp_path)


def test_a_type_checker_knows_the_settings_and_the_tables(tmp_path):
    pytest.importorskip("mypy")
    script = """
        import sylvametry
        result = sylvametry.fit_site("plots.csv", inputs=["age"], units={"age": "months"}, base_age=30)
        result.site_table
        sylvametry.fit_site("plots.csv", base_age="thirty")
        sylvametry.fit_site("plots.csv", baseage=30)
        result.yield_table
    """
    (tmp_path / "use.py").write_text(textwrap.dedent(script))
    checked = subprocess.run([sys.executable, "-m", "mypy", tmp_path / "use.py"], capture_output=True, text=True)
    lines = [line.split(":")[1] for line in checked.stdout.splitlines() if "use.py" in line and "error" in line]
    assert lines == ["5", "6", "7"], checked.stdout


def test_a_named_index_is_read_as_a_column_and_stays_the_index(woods, tmp_path):
    table = wood.samples()
    (key,) = woods.assessment.folds.key
    result = sylvametry.fit_wood(table.set_index(key), target=["moe_mpa", "mor_mpa"])
    assert result.scores.rmse.tolist() == pytest.approx(woods.scores.rmse.tolist())
    assert result.predictions.index.name == key
    assert key not in result.predictions
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "predictions.csv")[key].tolist() == table[key].tolist()


@pytest.mark.parametrize(("index", "named"), [([0, 1, 2], 0), ([40, 7, 12], 40), (["a", "b", "c"], 0)])
def test_a_message_names_a_row_as_the_dataframe_does(index, named):
    trees = pd.DataFrame({"plot": [None, "A", "B"], "dbh_cm": [12, 16, 20], "plot_area_m2": 400}, index=index)
    with pytest.raises(sylvametry.DataError, match=f"Row {named} has no plot"):
        sylvametry.plot_summary(trees)


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda result: sylvametry.fit_wood({"moe": [1]}), "DataFrame or a file's path, not dict"),
        (lambda result: sylvametry.fit_wood(wood.samples(), candidates=[1]), "`candidates` takes a mapping"),
        (lambda result: sylvametry.fit_wood(wood.samples(), units={"moe_mpa": "furlong"}), "'furlong' is no unit.*cm"),
        (lambda result: sylvametry.export_model(result, "r", "m.R"), "a result's `model`"),
    ],
)
def test_a_likely_slip_gets_advice(woods, slip, advice):
    with pytest.raises(sylvametry.DataError, match=advice):
        slip(woods)


def test_a_flag_of_saving_points_to_save():
    with pytest.raises(TypeError, match="Call save"):
        sylvametry.fit_wood(wood.samples(), out="results")
