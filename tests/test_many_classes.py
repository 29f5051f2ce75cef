"""Inputs with more classes than can have dummies. All the data are simulated."""

import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from sylvametry import export_model, fit_yield, load
from sylvametry.jobs.stand_yield.plot_plan import covering_rows
from sylvametry.learners import class_effects
from sylvametry.learners.coding import MOST_DUMMIES_IN_ALL, Coding
from sylvametry.learners.members import Sample, regression

FRESH = 2000  # rows that judge a fit


def simulated(rows, classes, spreads, seed=0):
    """One number and some class inputs, a target with errors of 1, and its truth."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows + FRESH)
    codes = [rng.integers(count, size=len(x)) for count in classes]
    effects = [rng.normal(0, sd, count)[code] for count, sd, code in zip(classes, spreads, codes, strict=True)]
    truth = x + sum(effects)
    return np.column_stack([x, *codes]), truth + rng.normal(size=len(x)), truth


def prepared(X, y, classes):
    rows = len(y) - FRESH
    return Sample.prepare(X[:rows], y[:rows], np.ones(rows), np.arange(rows), [0, *classes], 0)


def error_from_truth(classes, spreads, rows):
    X, y, truth = simulated(rows, classes, spreads)
    return np.std(regression(prepared(X, y, classes)).predict(X[rows:]) - truth[rows:])


def test_effects_are_those_of_a_mixed_model():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(30.0), 6)
    y = rng.normal(size=30).repeat(6) + rng.normal(size=180)
    factors = class_effects.class_factors(codes[:, None], [30], np.ones(180), np.arange(180))
    class_effects.backfit(factors, y, caution=0)
    theirs = sm.MixedLM(y, np.ones(180), codes).fit().random_effects
    assert factors[0].effects == pytest.approx([effect.iloc[0] for effect in theirs.values()], abs=1e-3)


def test_a_class_seen_in_one_group_is_no_evidence():
    groups = np.repeat(np.arange(100), 4)
    factors = class_effects.class_factors(groups[:, None].astype(float), [100], np.ones(400), groups)
    assert not class_effects.backfit(factors, np.sin(groups), caution=0).any()


def test_forty_idle_inputs_cost_next_to_nothing():
    assert error_from_truth([60] * 40, [0] * 40, 600) < 0.25


@pytest.mark.parametrize(("classes", "spreads"), [([400], [1]), ([20] * 25, [0.2] * 25)], ids=["wide", "many"])
def test_classes_without_dummies_have_effects(classes, spreads):
    """Their effects have an SD of 1, of which dummies for the commonest would leave over 0.8."""
    assert error_from_truth(classes, spreads, 3000) < 0.45


def test_the_dummies_go_to_the_input_that_matters():
    classes = [60] * 40
    X, y, _ = simulated(600, classes, [0] * 39 + [1])
    owners = prepared(X, y, classes).coding.owners
    assert (owners == 40).sum() == 60
    assert len(owners) <= 1 + class_effects.DUMMY_BUDGET
    assert len(Coding.standard(X, [0, *classes]).owners) <= 1 + MOST_DUMMIES_IN_ALL


@pytest.mark.parametrize(("rows", "groups", "blank_share"), [(3, 3, 0), (12, 1, 0), (8, 3, 0.7)])
def test_few_rows_few_groups_and_blanks_stay_finite(rows, groups, blank_share):
    rng = np.random.default_rng(rows)
    X = rng.integers(9, size=(rows, 90)).astype(float)
    X[rng.random(X.shape) < blank_share] = np.nan
    sample = Sample.prepare(X, rng.normal(size=rows), np.ones(rows), np.arange(rows) % groups, [9] * 90, 0)
    assert sample.offset is not None
    assert np.isfinite(regression(sample).predict(X)).all()


def test_such_a_model_is_saved_and_exported(tmp_path):
    X, y, _ = simulated(0, [150], [1])
    table = pd.DataFrame({"depth": X[:, 0], "series": [f"s{code:.0f}" for code in X[:, 1]], "y": 20 + y})[:500]
    model = fit_yield(table, target="y", inputs="depth,series", method="regression").model
    model.save(tmp_path / "model.json")
    rows = table[:40].assign(series=["unseen", *table.series[1:40]])
    expected = list(model.predict(rows).y_predicted)
    assert list(load(tmp_path).predict(rows).y_predicted) == pytest.approx(expected)
    export_model(model, "python", tmp_path / "f.py")
    predict = runpy.run_path(str(tmp_path / "f.py"))["predict"]
    assert list(predict(rows)["y_predicted"]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_plan_covers_every_class_and_has_no_spare_row(seed):
    classes = np.random.default_rng(seed).integers(-1, 60, size=(600, 40)).astype(float)
    classes[classes < 0] = np.nan
    plan = pd.DataFrame(classes[covering_rows(classes)])
    assert (plan.nunique() == pd.DataFrame(classes).nunique()).all()
    is_only_one = plan.apply(lambda column: column.notna() & ~column.duplicated(keep=False))
    assert is_only_one.any(axis=1).all()
