"""Gamma rates and Beta chances of groups are integrated out, and then drawn. The data are made up."""

import numpy as np
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.conjugate import Conjugate
from bayesmodels.elimination.plan import make_plan

COUNTS, HOURS = np.array([0] * 9 + [1, 2, 5, 31, 40, 0]), np.tile([1.0, 2, 4], 5)
A, B = np.exp(np.meshgrid(np.linspace(-7, 3, 300), np.linspace(-12, 4, 300)))[..., None]


def check(statements, log_likelihoods, means):
    """Each group's count is split over two rows. Only its total bears on the posterior."""
    data = {"g": [*range(15)] * 2, "k": [*COUNTS // 2, *(COUNTS - COUNTS // 2)], "hours": [*HOURS / 2] * 2}
    fit = bm.fit(load(f"{statements}\na, b ~ Exponential(1)", data))
    logs = log_likelihoods.sum(axis=-1, keepdims=True) + np.log(A * B) - A - B
    weights = special.softmax(logs)
    assert fit.trustworthy and fit.record["method"] == "grid"
    assert fit.summary.loc[["a", "b"], "mean"].tolist() == pytest.approx(
        [np.sum(weights * A), np.sum(weights * B)], 0.02
    )
    assert fit.summary["mean"].filter(like="t[").tolist()[11:14] == pytest.approx(
        np.sum(weights * means, axis=(0, 1))[11:14], rel=0.03
    )
    return fit.log_evidence - special.logsumexp(logs) - np.log(10 * 16 / 299**2)


def test_gamma_rates_among_many_zeros():
    totals = stats.nbinom.logpmf(COUNTS, A, B / (B + HOURS))
    excess = check("k ~ Poisson(hours * t[g])\nt[g] ~ Gamma(a, b)", totals, (A + COUNTS) / (B + HOURS))
    assert excess == pytest.approx(stats.binom.logpmf(COUNTS // 2, COUNTS, 0.5).sum(), abs=0.02)


def test_beta_chances_among_many_zeros():
    totals = stats.betabinom.logpmf(COUNTS, 40, A, B)
    excess = check("k ~ Binomial(20, t[g])\nt[g] ~ Beta(a, b)", totals, (A + COUNTS) / (A + B + 40))
    assert excess == pytest.approx(stats.hypergeom.logpmf(COUNTS // 2, 40, COUNTS, 20).sum(), abs=0.02)


@pytest.mark.parametrize("mean", ["t * t", "hours / t", "t + 1", "t^2", "t[g] * t[A]"])
def test_only_a_multiple_of_the_rate_is_conjugate(mean):
    data = {"g": [*"AB"], "k": [1, 2], "hours": [1, 2]}
    model = load(f"k ~ Poisson({mean})\nt[g] ~ Gamma(a, 1)\na ~ Exponential(1)", data).model
    assert not make_plan(model, (Conjugate,)).steps


def test_a_huge_mean_does_not_cancel_to_a_high_density():
    model = load(
        "k ~ Poisson(t[g] * exp(c))\nt[g] ~ Gamma(a, a)\na, c ~ Exponential(1)", {"g": [*"AB"], "k": [1, 2]}
    ).model
    (step,) = make_plan(model, (Conjugate,)).steps
    logs = step.integrate({"a": np.full(1, 2.0), "c": np.full(1, 60.0)})[0]
    assert logs == pytest.approx(stats.nbinom.logpmf([1, 2], 2, 2 / (2 + np.exp(60))))


def test_proposals_at_which_the_prior_does_not_exist():
    model = "k ~ Binomial(5, t[g])\nt[g] ~ Beta(mean=a, sd=b)\na ~ Beta(1, 1)\nb ~ Uniform(0, 0.5)"
    fit = bm.fit(load(model, {"g": [*range(8)], "k": [0, 0, 5, 5, 0, 5, 0, 4]}))
    assert fit.ask("P(b^2 < a * (1 - a))").mean == 1
