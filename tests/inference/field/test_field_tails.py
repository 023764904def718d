"""Small peaks and far tails get their share of the draws. All data are simulated."""

import numpy as np
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.inference.field import checks
from bayesmodels.inference.field.chain import Run, State
from bayesmodels.inference.field.quadratic import Quadratic, Rungs
from bayesmodels.inference.mode import Mode

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


@pytest.mark.parametrize(
    ("hyper", "curvature"), [((0, 0), 8), ((0.5, 0), 6), ((2, 0), 3), ((90, 0), 2), ((0, -1), 8), ((3, 1), 1.5)]
)
def test_a_quadratic_is_linear_between_rungs_and_level_beyond_them(hyper, curvature):
    places = np.array([[0, 1, 3], [1, 3, np.inf], [0, 1, np.inf]])
    rungs = Rungs(np.array([0, 0, 1]), places, np.outer([-4, -6, -7], [0, 0, 1]))
    quadratic = Quadratic(np.zeros(1), np.zeros(1), np.array([8.0]), rungs=rungs)
    assert quadratic.at(np.array(hyper)).curvature == pytest.approx([curvature])


@pytest.mark.parametrize(("stay", "is_enough"), [(1, True), (20, False)])
def test_a_small_peak_must_be_entered_often(stay, is_enough):
    rng = np.random.default_rng(0)
    peaks = [Mode(np.array([place]), height, np.ones(1), np.eye(1)) for place, height in ((0.0, 0), (9.0, -3))]
    hyper = rng.normal(9 * np.repeat(rng.random(4000 // stay) < 0.05, stay))[:, None]
    assert (checks.mixing_of_peaks(peaks, hyper, 4).shortfall <= 1) == is_enough


@pytest.mark.parametrize("moved_every", [1, 2])
@pytest.mark.parametrize(("stalls_from", "sticks_from"), [(2.3, 9), (9, 2.3), (9, 9)])
def test_moves_that_fail_in_one_tail_are_seen(stalls_from, sticks_from, moved_every):
    hyper = np.random.default_rng(0).normal(size=(4000, 2))
    run = Run(State(hyper[0], np.zeros(1), 1), hyper, np.zeros(4000), hyper=list(hyper))
    run.energy_errors, run.moved_to = list(5.0 * (hyper[:, 1] > stalls_from)), list(hyper[::moved_every])
    run.moved = list(-hyper[::moved_every, 0] < sticks_from)
    assert (checks.has_stalled([run]), checks.has_sticky_end([run])) == (stalls_from < 9, sticks_from < 9)


@pytest.mark.slow
def test_a_small_peak_of_large_effects_gets_its_share():
    rng, g = np.random.default_rng(3), np.arange(3000) % 600
    k = rng.poisson(np.exp(rng.normal(0, 1.2, 600)[g] - 3.5))
    model = "k ~ Poisson(exp(m + u[g]))\nu[g] ~ Normal(0, precision=tau)"
    fit = bm.fit(load(model, {"g": g, "k": k}, priors={"m": "Normal(0, 3)", "tau": "Gamma(3, 0.00005)"}), "field")
    m, tau = np.linspace(-5, -2, 80)[:, None], np.geomspace(0.1, 1e6, 120)
    logs = stats.norm.logpdf(m, 0, 3) + stats.gamma.logpdf(tau, 3, scale=2e4) + np.log(tau)
    means = np.exp(m[..., None] + NODES / np.sqrt(tau[:, None]))
    for total, groups in zip(*np.unique(np.bincount(g, k), return_counts=True)):
        logs = logs + groups * np.log(stats.poisson.pmf(total, 5 * means) @ WEIGHTS)
    assert fit.trustworthy, fit.problems
    assert np.mean(fit.result.values["tau"] < 100) == pytest.approx(
        special.softmax(logs)[:, tau < 100].sum(), abs=0.015
    )


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "psi", "visits"), [(1, 0.6, 8), (8, 0.3, 5)])
def test_it_keeps_an_occupancy_model_whose_sites_differ_widely_in_detection(seed, psi, visits):
    """The first has a narrow peak at which no site is empty. The second needs a ladder."""
    rng = np.random.default_rng(seed)
    data = {"site": np.arange(200), "x": rng.normal(size=200), "visits": visits}
    data["k"] = rng.binomial(visits * (rng.random(200) < psi), special.expit(rng.normal(0, 1, 200)))
    model = "z[site] ~ Bernoulli(inv_logit(a))\nk ~ Binomial(visits, z[site] * inv_logit(m + u[site]))"
    priors = {"a, m": "Normal(0, 1.5)", "u[site]": "Normal(0, s)", "s": "HalfNormal(2)"}
    fit = bm.fit(load(model, data, priors=priors), "field")
    a, m, s = np.meshgrid(*(np.linspace(*ends, 50) for ends in ((-2, 2), (-1.5, 1.5), (0.03, 3))), sparse=True)
    logs = stats.norm.logpdf(a, 0, 1.5) + stats.norm.logpdf(m, 0, 1.5) + stats.halfnorm.logpdf(s, 0, 2)
    for seen, sites in enumerate(np.bincount(data["k"])):
        if_there = stats.binom.pmf(seen, visits, special.expit(m[..., None] + s[..., None] * NODES)) @ WEIGHTS
        logs = logs + sites * np.log(special.expit(a) * if_there / WEIGHTS.sum() + special.expit(-a) * (seen == 0))
    assert fit.trustworthy, fit.problems
    assert fit.summary.loc["s", "mean"] == pytest.approx(np.sum(special.softmax(logs) * s), abs=0.03)


def test_a_tail_that_is_narrower_than_its_peak_is_not_missed():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(30, 100))
    y = x @ rng.normal(0, 0.5, 100) + rng.normal(size=30)
    statements = 'y ~ Normal(a + dot(b, "x*"), s)\na ~ Normal(0, 5)\nb ~ Normal(0, t)\nt, s ~ HalfCauchy(1)'
    data = {"y": y.tolist()} | {f"x{i}": x[:, i].tolist() for i in range(100)}
    fit = bm.fit({"model": statements, "data": data, "inference": {"method": "field"}})

    t, s = np.exp(np.meshgrid(np.linspace(-8, 1, 60), np.linspace(-9, 3, 60)))
    covariances = 25 + (x @ x.T) * t[..., None, None] ** 2 + np.eye(30) * s[..., None, None] ** 2
    logs = -(np.linalg.slogdet(covariances)[1] + np.linalg.solve(covariances, y) @ y) / 2
    weights = np.exp(logs - logs.max()) * t * s / (1 + t**2) / (1 + s**2)
    assert fit.trustworthy
    assert fit.summary.loc[["t", "s"], "mean"].tolist() == pytest.approx(
        [np.average(t, weights=weights), np.average(s, weights=weights)], rel=0.08
    )
