"""Which steps a clock has, and where a step that lacks a column finds it."""

import pandas as pd
import pytest
from scipy import stats

from bayesmodels.errors import InputError
from tests.unfitted import answers, load, log_likelihood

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


def walk(steps):
    model = ["x[first] ~ Normal(0, 1)", "x[t] ~ Normal(x[t - 1], 1)", "y ~ Normal(x[t], 1)"]
    return load({"model": model}, pd.DataFrame({"t": steps, "y": 0.5}))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([202411, 202412, 202501], "a year joined to a month.* row 3"),
        ([20243, 20244, 20251], "a year joined"),
        ([2024365, 2024366, 2025001], "a year joined"),
        ([20240130, 20240131, 20240201], "a year joined"),
        ([199899, 199900, 200001], "two years of a season"),
        ([20192020, 20202021, 20212022], "two years of a season"),
        ([98, 99, 0, 1], "two digits"),
        ([2009, 2010, 20011], "over 1,000 from the next, in row 3"),
        ([2009, 201, 2011], "over 1,000 from the next, in row 2"),
    ],
)
def test_codes_that_do_not_go_up_in_ones_are_no_clock(steps, message):
    with pytest.raises(InputError, match=message):
        walk(steps)


@pytest.mark.parametrize(
    "steps",
    [[202401, 202402, 202405], [20240103, 20240104, 20240109], [19720, 19721, 19735], [1915, 2008, 2010], range(100)],
)
def test_steps_that_do_are_kept(steps):
    assert walk(steps).model.plate_of("x").size == max(steps) - min(steps) + 1


def test_a_chain_begins_at_one_step_in_each_group():
    model = [
        "z[bird, marked] = 1",
        "z[bird, t] ~ Bernoulli(z[bird, t - 1] * 0.7)",
        "y ~ Bernoulli(z / 2) if t > marked",
    ]
    with pytest.raises(InputError, match=r"`marked` says where `z` begins.* row 3"):
        load({"model": model, "data": {"bird": [1, 1, 1], "t": [1, 2, 3], "marked": [1, 1, 3], "y": [1, 0, 1]}})


def test_a_fitted_site_does_not_lie_in_a_new_region(tmp_path):
    model = ["y ~ Normal(mu, 1)", "mu = a[region] + u[site]", "a[region] ~ Normal(0, s)", "u[site] ~ Normal(0, s)"]
    data = pd.DataFrame({"region": list("NNSS"), "site": list("ABCD"), "y": [1, 2, 3, 4]})

    def total(term="mu", **columns):
        pd.DataFrame(columns).to_csv(tmp_path / "few.csv", index=False)
        keys = {"model": model, "priors": {"s": "HalfNormal(1)"}, "tables": {"few": str(tmp_path / "few.csv")}}
        return answers(load(keys, data), f"sum({term}, over=few)", a=[10, 20], s=[1e-9])["Q"]

    with pytest.raises(InputError, match="lack `region`"):
        total(site=["A", "C"])
    assert total(site=["A", "C"], region=["N", "S"]) == pytest.approx(34)
    assert total(region=["N", "S"]) == pytest.approx(30)
    with pytest.raises(InputError, match="no column `region`"):  # new sites may share a region, or each have its own
        total(site=["Y", "Z"])
    assert total("mu(region=new)", site=["Y", "Z"]) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("column", "later"), [("t", "x(t=5) - g(t=5)"), ("rain", "x(t=5, rain=8) - g(rain=8)")])
def test_a_chain_may_read_a_gp_that_its_first_step_does_not(column, later):
    model = ["x[first] ~ Normal(0, 1)", "x[t] ~ Normal(x[t - 1] + g, 1e-6)", f"g ~ GP({column}, sd=1, length=2)"]
    data = {"t": [1, 2, 3, 4], "rain": [None, 5, 7, 6], "y": [0, 1, 2, 3]}
    analysis = load({"model": [*model, "y ~ Normal(x, 1)"], "data": data})
    assert answers(analysis, f"{later} - x[4]", draws=5)["Q"] == pytest.approx(0, abs=1e-4)
