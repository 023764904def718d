"""A date that names no zone is not taken for UTC beside times that have an offset."""

import pandas as pd
import pytest
from models import load
from unfitted import answers

import bayesmodels as bm

MORNINGS = {"t": ["2024-06-01 09:00+12:00", "2024-06-03 09:00+12:00"], "released": "2024-05-31", "y": [1, 2]}
MODEL = 'y ~ Normal(mu, 1)\nmu = b * (t - "2024-06-01 00:00+12:00")\nb ~ Normal(0, 1)'


@pytest.mark.parametrize(
    "question",
    [
        "mu(t=2024-06-01)",
        'mu(t="2024-06-01 09:00")',
        "b * sum(t >= 2024-06-01)",
        'b * sum(t < "2024-06-02 12:00")',
        "b * mean(t - 2024-05-01)",
        "b * mean(t - released)",
        "b * sum(max(t, 2024-06-02) > t)",
    ],
)
def test_it_could_be_local_time(question):
    with pytest.raises(bm.InputError, match="local time or UTC"):
        load(MODEL, MORNINGS).question(question)


def test_with_an_offset_or_far_from_midnight_it_is_clear():
    right = {'mu(t="2024-06-01 06:00+12:00")': 0.25, 'mu(t="2024-06-01T00:00Z")': 0.5, "b * sum(t >= 2024-06-02)": 1}
    right |= {'b * sum(t >= "2024-06-01 00:00+12:00")': 2, "mean(mu)": 1.375}
    assert {text: answers(load(MODEL, MORNINGS), text)["Q"][0] for text in right} == pytest.approx(right)


def test_new_times_with_an_offset_after_a_fit_to_dates():
    fit = bm.fit(load("y ~ Normal(b * (t >= 2024-06-01), 1)\nb ~ Normal(0, 1)", MORNINGS | {"t": "2024-06-01"}))
    with pytest.raises(bm.InputError, match="where the fitted data have none"):
        fit.predict(pd.DataFrame({"t": MORNINGS["t"]}))


@pytest.mark.parametrize("question", ['mu(t="2024-06-01 09:00+12:00")', 'b * sum(t < "2024-06-02 00:00+12:00")'])
def test_an_offset_beside_times_that_have_none(question):
    local = MORNINGS | {"t": ["2024-06-01 09:00", "2024-06-03 09:00"]}
    with pytest.raises(bm.InputError, match="but `t` has none"):
        load("y ~ Normal(mu, 1)\nmu = b * center(t)\nb ~ Normal(0, 1)", local).question(question)


def test_a_far_date_beside_another_code():
    days = {"t": ["2024-06-01", "2024-06-02", "2024-06-03", "9999-12-31 00:00:00"], "y": 1}
    with pytest.raises(bm.InputError, match="code for a missing value"):
        load("y ~ Normal(b * center(t), 1)\nb ~ Normal(0, 1)", days, columns={"t": {"missing": ["9999-12-31"]}})
