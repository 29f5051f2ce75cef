"""A user's scikit-learn regressors in the comparison. All the data are simulated."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sylvametry import DataError, fit_wood, fit_yield
from sylvametry.learners.coding import NUMBER, Coding
from sylvametry.work import Cancelled

INPUTS = ["age_months", "elevation_ft", "soil"]
SOILS = ["Clay", "Loam", "Sand"]


@pytest.fixture(scope="module")
def plots():
    """Ages are not in the years that the job reckons in, some cells are blank, and the index is not the position."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "plot": np.arange(90) // 2,
            "age_months": rng.integers(60, 600, 90).astype(float),
            "elevation_ft": rng.uniform(500, 4000, 90).round(1),
            "soil": rng.choice(SOILS, 90),
        }
    )
    mean = 50 + 0.4 * table.age_months - 0.005 * table.elevation_ft + 30 * (table.soil == "Loam")
    table["volume"] = (mean + rng.normal(0, 5, 90)).round(2)
    table.loc[[3, 40], "elevation_ft"] = np.nan
    table.loc[[7, 61], "soil"] = np.nan
    table.loc[11, "volume"] = np.nan
    return table.set_axis(table.index[::-1] + 100)


def by_name():
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age_months", "elevation_ft"]),
        (OneHotEncoder(categories=[["Loam", "Sand"]], handle_unknown="ignore"), ["soil"]),
    )
    return make_pipeline(columns, Ridge())


class Recorder(RegressorMixin, BaseEstimator):
    """Predicts the mean, and keeps what each copy of it was asked to predict for."""

    seen: ClassVar[dict[str, list[pd.DataFrame]]] = {}

    def __init__(self, name):
        self.name = name

    def fit(self, X, y):
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        self.seen.setdefault(self.name, []).append(X)
        return np.full(len(X), self.mean_)


class GrowthRate:
    """A user's own class, which owes nothing to scikit-learn."""

    def fit(self, X, y):
        self.rate = y.sum() / X["age_months"].sum()

    def predict(self, X):
        return self.rate * X["age_months"]


class Faulty(GrowthRate):
    def predict(self, X):
        return X.no_such_column


class Short(GrowthRate):
    def predict(self, X):
        return np.ones(2)


class Stopped(GrowthRate):
    def fit(self, X, y):
        raise Cancelled


class Blank(GrowthRate):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.fixture(scope="module")
def candidates():
    everything = make_column_transformer(("passthrough", make_column_selector())).set_output(transform="pandas")
    return {
        "by_name": by_name(),
        "own_class": GrowthRate(),
        "as_typed": make_pipeline(everything.set_params(verbose_feature_names_out=False), Recorder("as_typed")),
        "numeric": make_pipeline(FunctionTransformer(), Recorder("numeric")),
        "bare": KNeighborsRegressor(3),
        "searched": GridSearchCV(by_name(), {"ridge__alpha": [1e4, 1.0, 1e3]}, cv=3),
        "too_many": KNeighborsRegressor(500),
        "bad_parameter": Ridge(alpha=-1),
        "wrong_column": make_pipeline(make_column_transformer((StandardScaler(), ["slope"])), LinearRegression()),
        "faulty": Faulty(),
        "short": Short(),
        "blank": Blank(),
    }


@pytest.fixture(scope="module")
def result(plots, candidates):
    with pytest.warns(RuntimeWarning, match="A candidate failed"):
        return fit_yield(plots, target="volume", inputs=INPUTS, candidates=candidates)


def by_hand(held_out, predict):
    """`predict` takes a fold's training rows and its held-out rows, as positions in the table."""
    predicted = pd.Series(np.nan, held_out.index)
    for fold, held in held_out.groupby("fold"):
        predicted[held.index] = np.asarray(predict(held_out.row[held_out.fold != fold], held.row))
    return predicted


def seen_and_typed(name, plots):
    """The rows that a recorder saw and the table's own, in one order."""
    seen = pd.concat(Recorder.seen[name]).drop_duplicates()
    typed = plots.dropna(subset="volume")[INPUTS]
    keys = ["age_months", "elevation_ft"]
    return seen.round(9).sort_values(keys, ignore_index=True), typed.sort_values(keys, ignore_index=True)


@pytest.mark.parametrize("name", ["by_name", "own_class"])
def test_held_out_predictions_are_those_of_refitting_by_hand(plots, candidates, result, name):
    def predict(training, held):
        estimator = clone(candidates[name], safe=False)
        estimator.fit(plots.iloc[training], plots.volume.iloc[training])
        return estimator.predict(plots.iloc[held])

    expected = by_hand(result.held_out, predict)
    np.testing.assert_allclose(result.held_out[name], expected, rtol=1e-10)
    rmse = np.sqrt(np.mean((expected - result.held_out.observed) ** 2))
    assert result.scores.set_index("candidate").rmse[name] == pytest.approx(rmse)


@pytest.mark.usefixtures("result")
def test_a_column_transformer_gets_the_tables_values_class_names_and_blanks(plots):
    seen, typed = seen_and_typed("as_typed", plots)
    assert seen.isna().sum().to_dict() == {"age_months": 0, "elevation_ft": 2, "soil": 2}
    pd.testing.assert_frame_equal(seen.astype({"soil": typed.soil.dtype}), typed)


@pytest.mark.usefixtures("result")
def test_another_pipeline_gets_named_numbers_in_the_tables_units(plots):
    seen, typed = seen_and_typed("numeric", plots)
    dummies = [f"soil_{name}" for name in SOILS]
    assert list(seen) == ["age_months", "elevation_ft", *dummies]
    assert np.isfinite(seen.to_numpy()).all()
    is_filled = ~seen.elevation_ft.isin(typed.elevation_ft)
    assert list(seen.elevation_ft[is_filled]) == pytest.approx([plots.elevation_ft.mean()] * 2, rel=0.1)
    seen = seen[~is_filled].reset_index(drop=True)
    typed = typed.dropna(subset="elevation_ft", ignore_index=True)
    pd.testing.assert_frame_equal(seen[INPUTS[:2]], typed[INPUTS[:2]])
    has_soil = typed.soil.notna()
    np.testing.assert_array_equal(seen[dummies][has_soil], pd.get_dummies(typed.soil[has_soil]))


def test_a_bare_regressor_gets_the_inputs_as_the_built_in_candidates_code_them(plots, result):
    soil = plots.soil.map({name: code for code, name in enumerate(SOILS)})
    X = np.column_stack([plots.age_months / 12, plots.elevation_ft, soil]).astype(float)

    def predict(training, held):
        coding = Coding.standard(X[training], [NUMBER, NUMBER, len(SOILS)])
        neighbours = KNeighborsRegressor(3).fit(coding.apply(X[training]), plots.volume.iloc[training])
        return neighbours.predict(coding.apply(X[held]))

    np.testing.assert_allclose(result.held_out.bare, by_hand(result.held_out, predict), rtol=1e-12)


def test_a_grid_search_around_a_pipeline_finds_its_best_setting(result):
    np.testing.assert_allclose(result.held_out.searched, result.held_out.by_name, rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("too_many", "n_neighbors"),
        ("bad_parameter", "alpha"),
        ("wrong_column", "column"),
        ("faulty", "no_such_column"),
        ("short", "of size 2"),
        ("blank", "not numbers"),
    ],
)
def test_one_that_fails_is_dropped_with_its_reason(result, name, reason):
    score = result.scores.set_index("candidate").loc[name]
    assert np.isnan(score.rmse)
    assert score.note.startswith("failed: ")
    assert reason in score.note
    assert name not in result.held_out


def test_stopping_the_run_is_no_failure_of_a_candidate(plots):
    with pytest.raises(Cancelled):
        fit_yield(plots, target="volume", inputs=INPUTS, candidates={"stopped": Stopped()})


def test_candidates_change_neither_the_model_nor_the_users_objects(plots, candidates, result):
    assert result.model.dumps() == fit_yield(plots, target="volume", inputs=INPUTS).model.dumps()
    assert not hasattr(candidates["own_class"], "rate")
    assert not hasattr(candidates["by_name"][-1], "coef_")


@pytest.mark.parametrize("name", ["auto", "blend", "splines", "grnn", "fold", "observed"])
def test_a_taken_name_is_refused(plots, name):
    with pytest.raises(DataError, match=f"the name '{name}' is taken"):
        fit_wood(plots, target="volume", inputs=INPUTS, candidates={name: Ridge()})


@pytest.mark.parametrize("estimator", [Ridge, StandardScaler(), "ridge"])
def test_what_is_no_regressor_is_refused(plots, estimator):
    with pytest.raises(DataError, match="must be a regressor with fit and predict"):
        fit_yield(plots, target="volume", inputs=INPUTS, candidates={"mine": estimator})
