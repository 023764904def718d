"""Where a step that lacks a column finds it, and where it must not."""

import pandas as pd
import pytest
from scipy import stats

from bayesmodels.errors import InputError
from tests.unfitted import load, log_likelihood

LAGGED = {"model": "y ~ Normal(b * x[site, year - 1], 1) if year > 1", "priors": {"b": "Normal(0, 1)"}}
IN_TURN = pd.DataFrame({"site": list("AABB"), "year": [1, 2, 3, 4], "y": [0.0] * 4, "x": [5, 6, 7, 8]})


def assert_lags(data, lags):
    assert log_likelihood(load(LAGGED, data), b=[1]) == pytest.approx(stats.norm.logpdf(lags))


def test_groups_that_follow_one_another_do_not_take_each_others_values():
    with pytest.raises(InputError, match="`x` is missing, at site, year B,2"):
        load(LAGGED, IN_TURN)


def test_a_file_of_steps_serves_every_group():
    assert_lags([IN_TURN.drop(columns="x").loc[[0, 1, 2, 3, 3]], IN_TURN[["year", "x"]]], [5, 6, 7, 7])


def test_a_column_of_the_steps_is_not_taken_for_one_of_groups_that_were_visited_once():
    assert_lags(pd.DataFrame({"site": list("ABCD"), "year": [1, 2, 2, 3], "y": 0.0, "x": [5, 6, 6, 7]}), [5, 5, 6])


def test_a_column_of_the_groups_may_be_given_once_for_each():
    data = pd.DataFrame({"site": list("AABB"), "year": [1, 2, 1, 2], "y": 0.0, "x": [None, 5, None, 7]})
    assert_lags(data, [5, 7])


def test_the_blanks_in_a_column_of_marks_are_not_marks():
    data = pd.DataFrame({"site": list("AAABBB"), "year": [1, 2, 3] * 2, "y": 0.0, "x": [1, None, 1, None, 1, 1]})
    with pytest.raises(InputError, match="`x` is missing, in rows 2, 4"):
        load(LAGGED, data)
