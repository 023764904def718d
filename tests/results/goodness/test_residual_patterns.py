"""Residuals against predictors, groups, time and place, and the verdict on them all."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesmodels as bm
from bayesmodels.results.goodness.residuals import among_replicates
from bayesmodels.results.goodness.statistic import Statistic
from bayesmodels.results.goodness.verdict import beyond_chance
from tests.results.goodness.at_values import checks, failed

LINE = "y ~ Normal(b * x, 1)\nb ~ Normal(0, 1)"


def survey(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    x, day = rng.normal(size=rows), rng.permutation(rows)
    frame = pd.DataFrame({"x": x, "PlotID": rng.integers(20, size=rows), "survey_day": day})
    frame["lon"], frame["lat"] = rng.uniform(0, 1, (2, rows))
    return frame.assign(y=x + rng.normal(size=rows))


PATTERNS = {
    "residuals against x": lambda d: 0.4 * (d["x"] ** 2 - 1),
    "residuals by PlotID": lambda d: d["PlotID"] % 2 - 0.5,
    "residuals against survey_day": lambda d: d["survey_day"] / 150 - 1,
    "autocorrelation in survey_day": lambda d: np.sin(d["survey_day"] / 2),
    "autocorrelation in space": lambda d: np.sin(9 * d["lon"]),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("is_count", [False, True])
def test_each_pattern_fails_its_own_check(pattern, is_count):
    data = survey()
    if is_count:
        data["y"] = np.random.default_rng(0).poisson(np.exp(1 + 0.2 * data["x"] + 0.6 * PATTERNS[pattern](data)))
        table = checks("y ~ Poisson(exp(1 + b * x))\nb ~ Normal(0, 1)", data, b=0.2)
    else:
        table = checks(LINE, data.assign(y=data["y"] + PATTERNS[pattern](data)), b=1)
    of_other_columns = {other for other in PATTERNS if other.split()[-1] != pattern.split()[-1]}
    assert pattern in failed(table)
    assert not failed(table) & of_other_columns


def test_the_shape_of_the_residuals_is_that_of_their_normal_scores():
    data = survey()
    scores = np.random.default_rng(0).gamma(4, 0.5, 300) - 2
    table = checks("log(y) ~ Normal(b * x, 1)\nb ~ Normal(0, 1)", data.assign(y=np.exp(data["x"] + scores)), b=1)
    assert table.loc["skewness of residuals", "observed"] == pytest.approx(stats.skew(scores))
    assert table.loc["kurtosis of residuals", "observed"] == pytest.approx(stats.kurtosis(scores, fisher=False))
    assert "skewness of residuals" in failed(table)


def test_a_spread_that_grows_with_a_predictor():
    data = survey()
    data["y"] = data["x"] + (data["y"] - data["x"]) * np.exp(0.4 * data["x"] - 0.16)
    assert "spread against x" in failed(checks(LINE, data, b=1))


@pytest.mark.parametrize(("shape", "fits"), [(1, True), (3, False)])
def test_censored_values_are_checked(shape, fits):
    times = np.random.default_rng(0).weibull(shape, 300)
    data = {"y": np.minimum(times, 1.2), "cut": times > 1.2}
    table = checks("y ~ Censored(Exponential(rate=r), right=cut)\nr ~ Gamma(1, 1)", data, r=1)
    assert (not failed(table)) == fits


@pytest.mark.parametrize(
    "law", ["Exponential(mean=m)", "Geometric(1 / (1 + m))", "ZeroInflated(0.01, Exponential(mean=m))"]
)
@pytest.mark.parametrize(("shape", "fits"), [(1, True), (3, False)])
def test_intervals_are_checked(law, shape, fits):
    low = 5 * np.floor(4 * np.random.default_rng(0).weibull(shape, 300))
    high = low + (4 if "Geometric" in law else 5)
    data = {"low": np.minimum(low, 30), "high": np.where(low < 30, high, np.nan)}
    table = checks(f"(low, high) ~ Between({law})\nm ~ Gamma(1, 1)", data, m=20)
    assert len(table) and (not failed(table)) == fits


def test_classes_are_checked_against_a_predictor():
    data = survey()
    data["y"] = np.where(data["x"].abs() > 1, "far", np.where(data["lon"] > 0.5, "east", "west"))
    table = checks("y ~ Categorical(logits=[0, b * x, 0])\nb ~ Normal(0, 1)", data, b=0)
    assert "residuals against x" in failed(table)


@pytest.mark.parametrize("mean", [0.5, 4, 4000])
def test_ranks_among_replicates_are_mid_quantiles(mean):
    law, rng = stats.poisson(mean), np.random.default_rng(0)
    y, new = law.rvs(20, rng), law.rvs((500, 20), rng).astype(float)
    found = among_replicates(y, new)
    assert found.observed[0, 0] + 0.5 == pytest.approx(law.cdf(y) - law.pmf(y) / 2, abs=0.08)
    assert found.simulated[0] + 0.5 == pytest.approx((stats.rankdata([y, *new], axis=0)[1:] - 0.5) / 501)


def test_right_models_seldom_fail_any_check():
    """At the true values no p-value is conservative, so this is the worst case. 5% would give over 6 once in 300."""
    assert sum(bool(failed(checks(LINE, survey(seed, 60), b=1))) for seed in range(40)) <= 6


def test_a_tail_beyond_all_replicates_is_not_understated():
    simulated = np.random.default_rng(0).normal(size=1000)
    tails = [Statistic("", np.array([z]), simulated, "advice").tails[0] for z in (4, 6, 12)]
    assert all(tails >= stats.norm.sf([4, 6, 12])) and tails[0] > tails[1] > tails[2] and tails[2] < 1e-9


def test_of_many_levels_a_few_may_fail_by_chance():
    fine = [0.5] * 190
    assert not beyond_chance(np.array(fine + [0.02] * 10))
    assert beyond_chance(np.array(fine + [0.02] * 30))
    assert beyond_chance(np.array([*fine, 1e-6]))


def test_other_columns_are_not_counted_as_read_and_may_be_in_any_state():
    data = survey(rows=40).assign(year=["2020", "?", "n/a", "1,5"] * 10, weight=1.5, y=[2, 3, 1, 4] * 10)
    fit = bm.fit({"model": "y ~ Poisson(m)\nm ~ Gamma(1, 1)", "data": data.to_dict("list")})
    before = fit.analysis.dataset.columns_read()
    assert "residuals by PlotID" in set(bm.goodness_of_fit(fit).table["statistic"])
    assert fit.analysis.dataset.columns_read() == before


def test_removals_keep_their_fitted_states():
    """A fresh number of animals would contradict the number already removed."""
    rng = np.random.default_rng(0)
    animals = rng.poisson(30, 100)
    first = rng.binomial(animals, 0.6)
    y = np.r_[first, rng.binomial(animals - first, 0.6)]
    data = {"site": [*range(100)] * 2, "y": y, "removed": np.r_[0 * first, first]}
    model = "N[site] ~ Poisson(30)\ny ~ Binomial(N - removed, p)\np ~ Beta(1, 1)"
    assert not failed(checks(model, data, N=animals, p=0.6))
    assert "chi-square" in failed(checks(model, data, N=animals, p=0.4))


@pytest.mark.parametrize(("chances", "fits"), [((0.4, 0.4), True), ((0.1, 0.85), False)])
def test_added_levels_are_checked_with_the_rest(chances, fits):
    caught = np.random.default_rng(0).random((100, 5)) < np.tile(chances, 50)[:, None]
    caught = caught[caught.any(axis=1)]
    data = {"bird": np.arange(len(caught)).repeat(5), "visit": [*range(5)] * len(caught), "y": 1 * caught.ravel()}
    model = "z[bird] ~ Bernoulli(psi)\ny ~ Bernoulli(z * p)\npsi ~ Beta(1, 1)\np ~ Beta(1, 1)"
    psi, p = (0.5, 0.4) if fits else (len(caught) / 200, caught.mean())
    table = checks(model, data, {"augment": {"bird": 200 - len(caught)}}, psi=psi, p=p)
    assert "MacKenzie-Bailey" in table.index and (not failed(table)) == fits


def test_a_trait_that_made_levels_be_seen_is_not_held_against_all_of_them():
    distances = np.random.default_rng(0).uniform(0, 100, 200)
    is_seen = np.random.default_rng(1).random(200) < np.exp(-distances / 30)
    data = {"bird": range(is_seen.sum()), "far": distances[is_seen], "y": 1}
    model = "z[bird] ~ Bernoulli(0.9)\nfar[bird] ~ Uniform(0, 100)\ny ~ Bernoulli(z * exp(-far / 30))"
    table = checks(
        model,
        data,
        {"augment": {"bird": 222 - int(is_seen.sum())}},
        far_missing=np.resize(distances[~is_seen], 222 - is_seen.sum()),
    )
    assert set(table["outcome"]) == {"y"} and not failed(table)
