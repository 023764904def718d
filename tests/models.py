"""Small simulated data sets, and a short way to write an analysis."""

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesmodels as bm


def load(model, data=None, **keys):
    return bm.load(
        {"model": model, **keys}, None if data is None else data if isinstance(data, list) else pd.DataFrame(data)
    )


def line(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, rows)
    return pd.DataFrame({"x": x, "y": 1 + 2 * x + rng.normal(0, 1.5, rows)})


LINE = (
    "y ~ Normal(mu, sigma)\nmu = a + b * x\na ~ Normal(0, 5)\nb ~ Normal(0, spread)\nsigma ~ HalfNormal(3)\nspread = 5"
)


def groups(count=15, each=6, seed=0):
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(count), each), rng.normal(size=count * each)
    eta = 0.3 + rng.normal(0, 0.8, count)[g] + 0.5 * x
    return pd.DataFrame({"g": g, "x": x, "y": eta + rng.normal(0, 0.7, len(g)), "hit": rng.random(len(g)) < expit(eta)})


GROUP_PRIORS = "\nu[g] ~ Normal(a, tau)\na ~ Normal(0, 2)\nb ~ Normal(0, 2)\ntau ~ HalfNormal(1)"
GROUPS = "y ~ Normal(u[g] + b * x, sigma)\nsigma ~ HalfNormal(2)" + GROUP_PRIORS
GROUPS_LOGIT = "hit ~ Bernoulli(p)\nlogit(p) = u[g] + b * x" + GROUP_PRIORS


def survey(sites=40, visits=3, seed=0):
    rng = np.random.default_rng(seed)
    site, present, abundance = np.repeat(np.arange(sites), visits), rng.random(sites) < 0.6, rng.poisson(4, sites)
    return pd.DataFrame(
        {
            "site": site,
            "seen": present[site] * (rng.random(len(site)) < 0.4),
            "count": rng.binomial(abundance[site], 0.5),
        }
    )


OCCUPANCY = "z[site] ~ Bernoulli(psi)\nseen ~ Bernoulli(z[site] * p)\npsi ~ Beta(2, 2)\np ~ Beta(2, 2)"
ABUNDANCE = (
    "N[site] ~ Poisson(lam)\ncount ~ Binomial(N[site], p)\nlam ~ Gamma(mean=size, shape=8)\np ~ Beta(8, 8)\nsize = 4"
)


def assert_same_posterior(one, other, sds=0.15):
    """Within Monte Carlo error: 0.15 sds is over four standard errors of a difference at the least trusted ESS."""
    assert one.trustworthy, one.problems
    assert other.trustworthy, other.problems
    scale = one.summary["sd"].clip(lower=1e-12)
    assert ((one.summary["mean"] - other.summary["mean"]).abs() / scale).max() < sds
    assert ((one.summary["sd"] - other.summary["sd"]).abs() / scale).max() < sds
