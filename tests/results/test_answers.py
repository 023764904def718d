"""Medians, ties and Monte Carlo errors, against closed forms."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import load
from scipy import stats

import bayesmodels as bm
from bayesmodels import report
from bayesmodels.config.schema import Interval
from bayesmodels.report.notebook import to_html
from bayesmodels.results.rounding import probability, supported
from bayesmodels.results.summary import errors_of_draws, of_draws
from bayesmodels.results.tails import is_heavy_tailed

NORMALS = {"a": "Normal(0, 1)", "b": "Normal(0, 1)"}


@pytest.mark.parametrize(
    ("question", "median"),
    [("a / b", 0), ("1 + 1 / (b + 3)", 4 / 3), ("1 / abs(b)", 1 / stats.norm.ppf(0.75)), ("2 * (a / b) + 5", 5)],
)
def test_a_quantity_with_no_mean_has_a_median(question, median):
    found = bm.fit({"priors": NORMALS}).ask(question)
    assert np.isnan([found.mean, found.sd]).all()
    assert float(found) == found.median == pytest.approx(median, abs=4 * found.mcse_median)


@pytest.mark.parametrize(
    ("question", "mean"),
    [("exp(a)", np.exp(0.5)), ("inv_logit(a / b)", 0.5), ("P(a / b > 1)", 0.25), ("a / exp(b / 2)", 0)],
)
def test_other_quantities_keep_their_means(question, mean):
    found = bm.fit({"priors": NORMALS}).ask(question)
    assert found.mean == pytest.approx(mean, abs=4 * found.mcse)
    assert np.isfinite(found.median)


@pytest.mark.parametrize(
    ("line", "question"),
    [("log(y) ~ StudentT(30, m * x, 0.1)", "y(x=1)"), ("y ~ StudentT(30, m * x, 0.1)", "exp(y(x=1))")],
)
def test_the_exponential_of_a_t_has_no_mean_however_tame_its_draws(line, question):
    found = bm.fit(load(f"{line}\nm ~ Choice([0, 0.000001])", {"x": [0, 1], "y": [1, 1.1]})).ask(question)
    assert np.isnan(found.mean)
    assert found.median == pytest.approx(1, abs=0.01)


def test_a_prediction_with_no_mean_has_a_median():
    fit = bm.fit(load("log(y) ~ StudentT(30, m * x, 0.1)\nm ~ Choice([1, 9])", {"x": [0, 1], "y": [1, 2.7]}))
    row = fit.predict(pd.DataFrame({"x": [2]})).iloc[0]
    assert row[["y_mean", "y_sd", "y_expected_mean"]].isna().all()
    assert row["y_median"] == pytest.approx(np.exp(2), rel=0.01)


def test_the_median_stands_in_everywhere(tmp_path):
    variants = {"moved": {"a": "Normal(40, 1)"}}
    config = {"model": "r = a / b", "priors": {"a": "Normal(4, 1)", "b": "Normal(2, 1)"}, "sensitivity": variants}
    fit = bm.fit(config | {"questions": {"ratio": "a / b"}})
    fit.save(tmp_path)
    sweep = bm.sweep(fit)
    assert np.isnan([fit.summary.at["r", "mean"], bm.open_fit(tmp_path).answers["ratio"].mean]).all()
    assert any("its median goes from 1.9" in sentence for sentence in sweep.conclusions)
    html = report.compose(fit, sweep).html()
    assert "median 1.9" in html
    assert "medians where there is no mean" in html
    assert "are simulated, from 20,000 independent draws" in html


def test_an_answer_that_was_saved_without_a_median_is_shown():
    fit = bm.open_fit(Path(__file__).parents[1] / "formats/1/correlated.nc")
    assert all(np.isnan(found.median) for found in fit.answers.values())
    assert all(label in to_html(fit) for label in fit.answers)


def test_a_rare_state_with_a_large_cost_has_a_mean():
    found = bm.fit({"priors": {"z": "Bernoulli(0.01)", "p": "Beta(2, 2)"}}).ask("1000 * z + p")
    assert found.mean == pytest.approx(10.5, abs=4 * found.mcse)
    assert found.sd == pytest.approx(1000 * np.sqrt(0.01 * 0.99), rel=0.25)


def test_a_total_that_is_mostly_at_its_limit_has_a_mean():
    rng = np.random.default_rng(3)
    areas, ranks = np.r_[1, 1, 1, np.full(11, 5)], np.r_[0, 0.3, 0.5, np.linspace(0.6, 2, 11)]
    for shocks in rng.normal(1.5, 1, (20, 4000, 1)):
        assert not is_heavy_tailed((shocks + ranks > 0) @ areas.astype(float))
    assert is_heavy_tailed(np.r_[np.zeros(16_000), rng.pareto(0.7, 4000)])


def test_a_chain_that_sticks_far_out_does_not_hide_a_heavy_tail():
    for draws in np.random.default_rng(2).pareto(0.7, (20, 20_000)):
        assert is_heavy_tailed(np.r_[draws, np.full(30, draws.max())])


def test_repeated_draws_are_not_heavy_tails():
    rng = np.random.default_rng(0)
    for _ in range(50):
        draws = np.repeat(rng.gamma(20, size=2000), rng.geometric(0.5, 2000))
        assert not is_heavy_tailed(np.r_[draws, np.full(40, draws.max())])
    assert all(is_heavy_tailed(draws) for draws in rng.standard_cauchy((20, 20_000)))


@pytest.mark.parametrize(
    ("priors", "question"),
    [
        ({"a, b": "Gamma(0.001, 100)"}, "P(a > b)"),
        ({"a, b": "Beta(5, 0.001)"}, "P(a - b > 0)"),
        ({"a, b": "Normal(0, 1000)"}, "P(inv_logit(a) > inv_logit(b))"),
    ],
)
def test_ties_that_rounding_makes_are_not_trusted(priors, question):
    fit = bm.fit({"priors": priors, "questions": {"q": question}})
    assert "round to a tie" in " ".join(fit.problems)
    with pytest.raises(bm.InputError, match="round to a tie"):
        fit.ask(question)


@pytest.mark.parametrize(("question", "chance"), [("P(max(a, 0) > max(b, 0))", 3 / 8), ("P(a >= a + 0 * b)", 1)])
def test_real_ties_stand(question, chance):
    assert bm.fit({"priors": NORMALS}).ask(question).mean == pytest.approx(chance, abs=0.015)


@pytest.mark.parametrize("kind", ["hdi", "eti"])
@pytest.mark.parametrize("mass", [0.5, 0.95])
@pytest.mark.parametrize("law", [stats.norm(), stats.gamma(3), stats.t(12)], ids=["normal", "gamma", "t"])
def test_each_error_is_the_spread_over_repeated_runs(law, mass, kind):
    draws, interval, ess = law.rvs((2000, 200), 0), Interval(mass=mass, kind=kind), np.full(200, 2000.0)
    actual = of_draws(draws, interval)[:, 1:].std(axis=0)
    assert errors_of_draws(draws, interval, ess, ess).mean(axis=0) == pytest.approx(actual, rel=0.4)


def test_no_digit_is_swamped_by_its_error():
    assert [supported(9.42, 0.58, error) for error in (0, 0.004, 0.06, 0.3)] == ["9.420", "9.42", "9.4", "9"]
    assert supported(38.2, 10, 12) == "40"
    assert [probability(0.823, 0.006), probability(0.0042, 0.0012)] == ["0.82", "0.004"]
    assert [probability(1.0, 1 / 4000), probability(0.9993, 0.0006)] == ["> 0.999", "> 0.997"]
    assert probability(0.0, 1 / 1000) == "< 0.003"
