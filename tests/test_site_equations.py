"""The site equations and the pairing of visits, called alone."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylvametry.mensuration.remeasurements import pair_visits
from sylvametry.mensuration.site_curves import gada_hossfeld, gada_richards, mixed_base_age
from sylvametry.mensuration.site_networks import guangdong_height

# The paper's table 1, and the inventory's codes.
RANGES = {
    "elevation": (25, 1458),
    "aspect": (1, 9),
    "slope_position": (1, 6),
    "slope": (0, 44),
    "soil_depth": (40, 120),
    "humus_depth": (0, 25),
}
INPUTS = {2: {"age": (4, 60)}, 3: {"age": (4, 60), **RANGES}, 8: {"age": (3, 71), **RANGES}}


@pytest.mark.parametrize(
    ("form", "b", "expected"),
    [(gada_richards, (0.03, -1, 8), 24.08629), (gada_hossfeld, (20, 2000, 1.4), 22.99051)],
)
def test_gada_check_values(form, b, expected):
    assert form(12.0, 20.0, 50.0, *b) == pytest.approx(expected, abs=1e-5)
    assert form(12.0, 20.0, 20.0, *b) == pytest.approx(12)
    assert form(form(12.0, 20.0, 30.0, *b), 30.0, 50.0, *b) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "equation",
    [
        lambda age: gada_richards(12, age, 50, 0.03, -1, 8),
        lambda age: gada_hossfeld(12, age, 50, 20, 2000, 2),
        lambda age: mixed_base_age(age, 6, 20, 4),
        lambda age: guangdong_height(age, table=2),
    ],
)
def test_numbers_arrays_and_series_give_the_same(equation):
    ages = pd.Series([20, 35], index=["b", "a"])
    one_by_one = [equation(20), equation(35)]
    assert all(isinstance(value, float) for value in one_by_one)
    np.testing.assert_allclose(equation(ages.to_numpy()), one_by_one)
    pd.testing.assert_series_equal(equation(ages), pd.Series(one_by_one, ages.index))


@pytest.mark.parametrize(
    ("stand", "expected"),
    [
        ((30, 0.6, 20, 0.4), 26),  # the paper's own example
        ((30, 45, 20, 30), 26),
        ((30, 1, np.nan, 0), 30),
        ((30, 0.6, np.nan, 0.4), np.nan),
        ((30, 0.6, 20, np.nan), np.nan),
        ((30, 0.6, 20, -0.1), np.nan),
        ((30, 0, 20, 0), np.nan),
    ],
)
def test_base_age_of_a_mixed_stand(stand, expected):
    assert mixed_base_age(*stand) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("table", "scaled"), [(2, -0.315434), (3, -0.636922), (8, -0.028930)])
def test_printed_networks_at_the_middle_of_their_ranges(table, scaled):
    middles = {name: np.mean(ends) for name, ends in INPUTS[table].items()}
    assert (guangdong_height(**middles, table=table) - 14.7) / 6.7 == pytest.approx(scaled, abs=1e-6)


def test_the_network_of_age_alone():
    assert list(guangdong_height(np.array([20, 60]), table=2).round(2)) == [12.35, 15.81]


@pytest.mark.parametrize("table", INPUTS)
def test_every_weight_is_the_printed_one(data, table):
    printed = json.loads((data.parent / "papers" / "site_index_networks.json").read_text("utf-8"))[f"table_{table}"]
    scaled = np.random.default_rng(0).uniform(-1, 1, (len(INPUTS[table]), 50))
    hidden = np.tanh(scaled.T @ np.transpose(printed["hidden_weights"]) + printed["hidden_biases"])
    expected = 14.7 + 6.7 * (hidden @ printed["output_weights"] + printed["output_bias"])
    sites = {name: np.interp(x, (-1, 1), ends) for x, (name, ends) in zip(scaled, INPUTS[table].items(), strict=True)}
    np.testing.assert_allclose(guangdong_height(**sites, table=table), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"table": 4}, "tables 2, 3 and 8"),
        ({"table": 2, "slope": 10}, "age alone, not slope"),
        ({"table": 8, "elevation": 300, "aspect": 1, "slope": 10}, "needs slope_position, soil_depth, humus_depth"),
    ],
)
def test_a_printed_network_takes_its_own_inputs_and_no_others(given, message):
    with pytest.raises(ValueError, match=message):
        guangdong_height(30, **given)


def as_list(pairs):
    return sorted(zip(pairs.earlier, pairs.later, strict=True))


@given(st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.sampled_from([5, 10, 12, 30, np.nan])), max_size=12))
def test_pairs_are_those_of_a_search_through_all_rows(rows):
    plot = [each for each, _ in rows]
    age = [each for _, each in rows]
    expected = [
        (i, j) for i, j in permutations(range(len(rows)), 2) if plot[i] and plot[i] == plot[j] and age[i] < age[j]
    ]
    assert as_list(pair_visits(plot, age)) == expected


def test_consecutive_visits_alone():
    visits = pd.DataFrame({"plot": [7, 7, 7, 7], "age": [20, 10, 25, 15]}, index=[9, 8, 7, 6])
    assert as_list(pair_visits(visits["plot"], visits.age, most_apart=1)) == [(0, 2), (1, 3), (3, 0)]


def test_a_stand_that_was_felled_between_visits_is_not_paired():
    pairs = pair_visits(["a"] * 4, age=[40, 46, 3, 8], year=[2000, 2005, 2010, 2015])
    assert as_list(pairs) == [(0, 1), (2, 3)]
    assert as_list(pairs.within(np.array([True, False, True, True]))) == [(2, 3)]


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="not 2, 3 and 3"):
        pair_visits(["a", "a"], [1, 2, 3])
