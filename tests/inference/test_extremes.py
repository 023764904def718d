"""Extreme units, exact fits, far tails, and chains that could pass through every row."""

import numpy as np
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.results.rounding import probability

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SAMPLE = "y ~ Normal(m, s)\nm ~ Flat()\ns ~ HalfFlat()"
Y = np.array([4.1, 5.3, 4.8, 6.2, 3.9, 5.5])


def law_of_the_mean(y):
    df = len(y) - 2
    return stats.t(df, np.mean(y), np.sqrt(np.var(y) / df))


@pytest.mark.parametrize("unit", [1e-13, 1e12])
def test_an_extreme_unit_is_not_improper(unit):
    fit, law = bm.fit(load(SAMPLE, {"y": unit * Y})), law_of_the_mean(Y)
    assert fit.trustworthy, fit.problems
    assert list(fit.summary.loc["m", ["mean", "sd"]] / unit) == pytest.approx([law.mean(), law.std()], rel=0.01)


@pytest.mark.parametrize(("value", "rows"), [(3.0, 4), (3.0, 50), (1e6, 50)])
def test_an_exact_fit_is_never_trusted(value, rows):
    try:
        fit = bm.fit(load("y ~ Normal(m, s)\nm ~ Normal(0, 1e7)\ns ~ HalfCauchy(1)", {"y": [value] * rows}))
    except bm.InputError as refusal:
        assert "improper" in str(refusal)
    else:
        assert "fits the data exactly" in " ".join(fit.problems)


def test_a_grid_gives_no_moment_that_does_not_exist():
    y = Y[:4]  # so that m is Student's t with 2 degrees of freedom
    fit = bm.fit(load(SAMPLE, {"y": y}))
    assert fit.method == "grid"
    assert fit.summary.at["m", "mean"] == pytest.approx(y.mean())
    assert np.isnan(fit.summary.at["m", "sd"])


def test_a_grid_gives_its_tails_with_their_error():
    y = np.random.default_rng(0).normal(2, 1, 40)
    fit, law = bm.fit(load(SAMPLE, {"y": y})), law_of_the_mean(y)
    for chance in (0.3, 0.03, 0.003, 6e-5, 1e-9, 1e-20):
        answer = fit.ask(f"P(m < {law.ppf(chance)})")
        assert abs(answer.mean - chance) < 2 * answer.mcse < 0.002
    assert probability(answer.mean, answer.mcse) == "< 0.001"


@pytest.mark.slow
def test_a_walk_with_an_intercept_under_student_noise():
    rng = np.random.default_rng(1)
    y = 2 + np.cumsum(rng.normal(0, 0.3, 12)) + rng.normal(0, 0.2, 12)
    model = """
        x[first] ~ Normal(0, 0.6)\nx[year] ~ Normal(x[year - 1], 0.3)
        y ~ StudentT(4, a + x[year], k)\na ~ Normal(2, 0.8)\nk ~ HalfNormal(1)
    """
    # The forward algorithm on a grid of a + x, which begins as Normal(2, 1), at each k.
    levels, ks = np.arange(-1, 6, 0.005), np.arange(0.01, 1.2, 0.02)
    moves, weights = 0.005 * stats.norm.pdf(levels[:, None], levels, 0.3), 0.005 * stats.norm.pdf(levels, 2, 1)
    for step, value in enumerate(y):
        weights = (weights @ moves if step else weights) * stats.t.pdf(value, 4, levels, ks[:, None])
    logs = np.log(0.02 * weights.sum(axis=1)) + stats.halfnorm.logpdf(ks)

    fit = bm.fit(load(model, {"year": np.arange(12), "y": y}))
    assert fit.trustworthy, fit.problems
    assert fit.summary.at["k", "mean"] == pytest.approx(special.softmax(logs) @ ks, abs=0.01)
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs), abs=0.1)


@pytest.mark.slow
def test_a_chain_whose_sd_grows_with_its_value():
    y = np.random.default_rng(1).poisson(30, 25)
    model = "n[first] ~ Normal(30, 10)\nn[year] ~ Normal(n[year - 1], sqrt(n[year - 1]))\ny ~ Normal(n, 5)"
    levels = np.arange(0.1, 90, 0.2)  # the forward algorithm on a grid
    moves, weights = stats.norm.pdf(levels, levels[:, None], np.sqrt(levels[:, None])), stats.norm.pdf(levels, 30, 10)
    for step, count in enumerate(y):
        weights = (weights @ moves if step else weights) * stats.norm.pdf(count, levels, 5)

    fit = bm.fit(load(model, {"year": np.arange(25), "y": y}))
    assert fit.trustworthy, fit.problems
    assert fit.summary.at["n[24]", "mean"] == pytest.approx(weights @ levels / weights.sum(), abs=0.3)
