"""Chains carried past their last step, and lags on new rows. Given the values of the rest, each has a closed form."""

import numpy as np
import pandas as pd
import pytest
import unfitted
from models import load
from unfitted import answers, values_of

import bayesmodels as bm
from bayesmodels.errors import Source
from bayesmodels.frontend.questions import Questions
from bayesmodels.inference.posterior import Posterior
from bayesmodels.language.parser import parse_expression
from bayesmodels.results.predict import Prediction

DRAWS = 4000
LAKES = {"lake": list("AABB"), "year": [1, 2, 1, 2], "area": [1, 1, 3, 3], "rain": [5, 7, 2, 4], "y": [1, 2, 3, 4]}
WALK = "x[lake, first] ~ Normal(0, 1)\ny ~ Normal(x[lake, year], 1)\nx[lake, year] ~ "
"""`x` is given the values 1, 2 at lake A and 3, 4 at lake B."""


def drawn(model, question, **given):
    (draws,) = answers(load(model, LAKES), question, DRAWS, **given).values()
    return draws


def predicted(model, rows, **given):
    analysis = load(model, LAKES)
    posterior = Posterior("given", "", 1, values_of(analysis.model, given, DRAWS))
    return Prediction(analysis, posterior, pd.DataFrame(rows), 0).table


def test_a_far_forecast_has_the_spread_of_all_its_steps():
    draws = drawn(WALK + "Normal(2 * x[lake, year - 1] - x[lake, year - 1] + area, 0.5)", "x(lake=B, year=102)")
    assert (draws.mean(), draws.std()) == pytest.approx((4 + 300, 5), abs=0.3)


def test_two_steps_in_one_question_lie_on_one_path():
    draws = drawn(WALK + "Normal(x[lake, year - 1] + rain, 1)", "x(lake=A, year=9, rain=2) - x(lake=A, year=8, rain=2)")
    assert (draws.mean(), draws.std()) == pytest.approx((2, 1), abs=0.06)


def test_lakes_share_a_chain_and_a_new_years_effect():
    shared = "w[first] ~ Normal(0, 1)\nw[year] ~ Normal(w[year - 1], 1)\ne[year] ~ Normal(0, 2)\n"
    draws = drawn(shared + WALK + "Normal(x[lake, year - 1] + w[year] + e[year], 1)", "sum(x(year=4))")
    variance = 4 * (2**2 + 1) + 4 * 2 * 2**2 + 4
    assert (draws.mean(), draws.std()) == pytest.approx((2 + 4 + 4 * 2, np.sqrt(variance)), abs=0.4)


def test_a_state_settles_at_its_equilibrium():
    model = "z[lake, first] ~ Bernoulli(0.5)\ny ~ Normal(z[lake, year], 1)\n"
    model += "z[lake, year] ~ Bernoulli(z[lake, year - 1] * 0.9 + (1 - z[lake, year - 1]) * 0.3)"
    assert drawn(model, "z(lake=A, year=3)", z=[0, 0, 1, 1]).mean() == pytest.approx(0.3, abs=0.03)
    assert drawn(model, "z(lake=A, year=60)", z=[0, 0, 1, 1]).mean() == pytest.approx(0.75, abs=0.03)


def test_new_rows_carry_a_chain_on():
    rows = {"lake": list("ABAB"), "year": [2, 3, 6, 11], "area": [1, 3, 1, 3]}
    table = predicted(WALK + "Normal(x[lake, year - 1] + area, 1)", rows)
    assert table["y_expected_mean"].tolist() == pytest.approx([2, 7, 6, 31], abs=0.2)
    assert table["y_expected_sd"].tolist() == pytest.approx([0, 1, 2, 3], abs=0.15)


def test_a_chain_goes_on_through_a_lagged_definition():
    model = WALK + "Normal(log(size[lake, year - 1]) + 1, 0.001)\nsize = exp(x)"
    assert drawn(model, "x(lake=B, year=6)").mean() == pytest.approx(4 + 4, abs=0.01)
    table = predicted(model, {"lake": list("AB"), "year": [2, 6]})
    assert table["y_expected_mean"].tolist() == pytest.approx([2, 8], abs=0.01)


def test_an_outcome_is_forecast_with_its_groups_own_columns():
    model = WALK + "Normal(x[lake, year - 1] + area, 1)"
    assert drawn(model, "y(lake=B, year=4)").mean() == pytest.approx(4 + 2 * 3, abs=0.1)
    assert drawn(model, "mean(y(lake=B, year=4), over=row)").mean() == pytest.approx(4 + 2 * 3, abs=0.1)


AHEAD = {"lake": list("BAAB"), "year": [4, 3, 4, 3], "rain": [400, 10, 100, 40], "area": [8, 2, 5, 6]}


@pytest.mark.parametrize(
    ("gain", "totals"),
    [
        ("rain", [440, 10, 110, 40]),
        ("area", [14, 2, 7, 6]),
        ("rain[lake, year - 1]", [44, 7, 17, 4]),
        ("area[lake, year - 1]", [9, 1, 3, 3]),
        ("e + e[lake, year - 1]", [4 + 80 + 400, 2 + 10, 2 + 20 + 100, 4 + 40]),
    ],
)
def test_each_step_of_a_forecast_reads_its_own_row(tmp_path, gain, totals):
    effect = "b ~ Normal(0, 1)\ne[lake, year] ~ Normal(b * rain, 1e-9)\n" if gain.startswith("e") else ""
    model, expected = f"{effect}{WALK}Normal(x[lake, year - 1] + {gain}, 1e-9)", np.add([4, 2, 2, 4], totals)
    assert predicted(model, AHEAD)["y_expected_mean"].tolist() == pytest.approx(expected)
    with pytest.raises(bm.InputError, match="every `year` on the way"):
        predicted(model, pd.DataFrame(AHEAD).drop(index=1))
    pd.DataFrame(AHEAD).to_csv(tmp_path / "ahead.csv", index=False)
    analysis = unfitted.load({"model": model, "data": LAKES, "tables": {"ahead": str(tmp_path / "ahead.csv")}})
    found = answers(analysis, "sum(x(year=4), over=ahead, by=[lake, year])")
    assert np.ravel(list(found.values())) == pytest.approx(expected[[2, 2, 0, 0]])


def test_a_setting_reaches_the_steps_that_a_table_lists(tmp_path):
    pd.DataFrame(AHEAD).to_csv(tmp_path / "ahead.csv", index=False)
    model = WALK + "Normal(x[lake, year - 1] + rain, 1)"
    analysis = unfitted.load({"model": model, "data": LAKES, "tables": {"ahead": str(tmp_path / "ahead.csv")}})
    found = answers(analysis, "sum(x(rain=2 * rain) - x, over=ahead, by=year)")
    assert np.ravel(list(found.values())) == pytest.approx([50, 550])


@pytest.mark.parametrize(("rows", "expected"), [([1, 2], 2 * (2 + 110)), ([2], 2 + 200)])
def test_a_saved_fit_reads_the_steps_too_and_else_each_rows_own(tmp_path, rows, expected):
    pd.DataFrame(AHEAD).iloc[rows].to_csv(tmp_path / "ahead.csv", index=False)
    model = WALK + "Normal(x[lake, year - 1] + rain, 1e-9)"
    keys = {"model": model, "data": LAKES, "tables": {"ahead": str(tmp_path / "ahead.csv")}}
    model, question = unfitted.load(keys).model, parse_expression(Source.typed("sum(x(year=4), over=ahead)", ""))
    (total,) = Questions(model, strict=False).question(question).parts
    assert model.evaluator(total.plate, values_of(model, {}))(total.expr) == pytest.approx(expected)


def test_a_lag_on_new_rows_reads_them_before_the_fitted_ones():
    rows = {"lake": list("AAAB"), "year": [2, 3, 4, 3], "rain": [100, 50, 0, 0]}
    table = predicted("y ~ Normal(b * rain[lake, year - 1], 1)\nb ~ Normal(0, 1)", rows, b=[1])
    assert table["y_expected_mean"].tolist() == pytest.approx([5, 100, 50, 4])


@pytest.mark.parametrize(
    ("step", "rows", "reason"),
    [
        ("x[lake, year - 1] + rain", {"lake": ["A"], "year": [5], "rain": [1]}, "every `year` on the way"),
        ("x[lake, year - 1]", {"lake": ["C"], "year": [5]}, "label that the fitted data do not have"),
        ("x[lake, year - 1]", {"lake": ["A", "A"], "year": [5, 0]}, "does not have"),
        ("x[lake, year - 1]", {"lake": ["A"], "year": [1000]}, "steps ahead"),
        ("x[lake, year - 1]", {"lake": ["A"], "year": [10**9]}, "at most 200,000 steps"),
    ],
)
def test_what_cannot_be_carried_on_is_refused(step, rows, reason):
    with pytest.raises(bm.InputError, match=reason):
        predicted(WALK + f"Normal({step}, 1)", rows)


@pytest.mark.parametrize("question", ["sum(y(year=5))", "mean(y(year=5))", "sum(y(year=2))", "sum(y(lake=A))"])
def test_a_total_for_one_year_does_not_run_over_the_rows_of_all(question):
    with pytest.raises(bm.InputError, match=r"once for each row(.|\n)*over=(lake|year)"):
        drawn(WALK + "Normal(x[lake, year - 1], 1)", question)


def test_a_total_for_one_year_has_one_new_observation_a_lake():
    draws = drawn(WALK + "Normal(x[lake, year - 1] + area, 1)", "sum(y(year=5), over=lake)")
    assert (draws.mean(), draws.std()) == pytest.approx((2 + 4 + 3 * (1 + 3), np.sqrt(2 * (3 + 1))), abs=0.15)
    trend = "y ~ Normal(a[lake] + 10 * year, 1)\na[lake] ~ Normal(0, 1)"
    draws = drawn(trend, "sum(y(year=5), over=lake)")
    assert (draws.mean(), draws.std()) == pytest.approx((103, np.sqrt(2)), abs=0.1)
    assert drawn(trend, "sum(y(year=5), over=row)").mean() == pytest.approx(206, abs=0.15)
    with pytest.raises(bm.InputError, match="over=lake"):
        drawn(trend, "sum(y(year=5))")
    with pytest.raises(bm.InputError, match="over=lake"):
        drawn("mu = a[lake] + year\nlater = mu(year=5)\ny ~ Normal(mu, 1)\na[lake] ~ Normal(0, 1)", "sum(later)")


def test_a_row_between_two_steps_is_refused():
    with pytest.raises(bm.InputError, match="must hold whole numbers"):
        predicted(WALK + "Normal(x[lake, year - 1], 1)", {"lake": ["A"], "year": [1.5]}, x=[1, 2, 3, 4])


def test_a_later_year_is_drawn_from_a_prior_that_has_a_trend():
    totals = drawn("n[lake, year] ~ Poisson(area + year)\ny ~ Binomial(n, 0.5)", "sum(n(year=10))")
    assert (totals.mean(), totals.var()) == pytest.approx((24, 24), rel=0.07)
