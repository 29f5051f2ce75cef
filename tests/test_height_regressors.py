"""A user's scikit-learn regressors among the height curves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sylvametry import DataError, fit_height
from sylvametry.demo import forest


def by_name(*numbers):
    columns = make_column_transformer((OneHotEncoder(drop="first"), ["species"]), ("passthrough", list(numbers)))
    return make_pipeline(columns, LinearRegression())


class Oracle:
    """Looks each tree up by its diameter, and so beats every curve."""

    def __init__(self, heights):
        self.heights = heights

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.heights[X.dbh_cm].to_numpy()


def test_a_pipeline_gets_the_tables_names_and_units_and_the_same_folds(trees):
    table = trees.assign(girth_in=trees.dbh_cm * np.pi / 2.54, height_ft=trees.height_m / 0.3048)
    table = table.drop(columns=["dbh_cm", "height_m", "true_height_m"])
    columns = make_column_transformer((OneHotEncoder(drop="first"), ["species"]), ("passthrough", ["girth_in", "age"]))
    seen = []

    class Recording(LinearRegression):
        def fit(self, X, y):
            seen.append((X[:, -2].max(), y.max()))
            return super().fit(X, y)

    result = fit_height(table, candidates={"line": make_pipeline(columns, Recording())})
    held = result.held_out
    measured = table.iloc[held.row]
    np.testing.assert_allclose(np.max(seen, axis=0), measured[["girth_in", "height_ft"]].max())
    for fold in range(5):
        is_held = (held.fold == fold).to_numpy()
        theirs = by_name("girth_in", "age").fit(measured[~is_held], measured.height_ft[~is_held])
        np.testing.assert_allclose(held.line[is_held], theirs.predict(measured[is_held]))
    rmse = np.sqrt(np.mean((held.line - held.observed) ** 2))
    assert result.scores.set_index("candidate").rmse["line"] == pytest.approx(rmse)


def test_the_best_is_not_delivered_and_one_that_fails_is_dropped(trees):
    table = trees.assign(dbh_cm=trees.dbh_cm + np.arange(len(trees)) * 1e-6)
    oracle = Oracle(table.set_index("dbh_cm").height_m)
    with pytest.warns(RuntimeWarning, match="crown_m.*it was given dbh_cm, species, age"):
        result = fit_height(table, candidates={"oracle": oracle, "lost": by_name("crown_m")})
    scores = result.scores.set_index("candidate")
    assert scores.rmse["oracle"] == pytest.approx(0)
    assert scores.note["lost"].startswith("failed:")
    assert list(scores.index[scores.delivered]) == ["auto"]
    pd.testing.assert_frame_equal(result.predictions, fit_height(table).predictions)


def test_a_column_made_from_the_heights_is_withheld():
    table = forest.trees(plots=60, per_plot=12, measured=2)
    table["mean_height_m"] = table.groupby("plot").height_m.transform("mean")
    candidates = {"line": LinearRegression()}
    with_it = fit_height(table, candidates=candidates)
    assert any("made from the measured heights" in note for note in with_it.notes)
    without_it = fit_height(table.drop(columns="mean_height_m"), candidates=candidates)
    np.testing.assert_allclose(with_it.held_out.line, without_it.held_out.line)


def test_with_only_thick_trees_measured_its_error_is_estimated_like_the_curves(trees):
    is_thick = trees.groupby("plot").dbh_cm.rank(ascending=False) <= 4
    table = trees.assign(height_m=trees.true_height_m.where(is_thick))
    score = fit_height(table, candidates={"line": LinearRegression()}).scores.set_index("candidate").loc["line"]
    assert score.rmse > score.measured_rmse
    assert np.isnan(score.bias)


@pytest.mark.parametrize("name", ["naslund", "paper", "dbh", "fold"])
def test_a_taken_name_is_refused(trees, name):
    with pytest.raises(DataError, match="is taken"):
        fit_height(trees, candidates={name: LinearRegression()})
