"""Peaks that lie in the statements of hidden states and group effects. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.effects import missed_parts
from bayesmodels.inference.prior_points import margins
from bayesmodels.inference.refine import prepare
from bayesmodels.inference.relabelling import has_parts
from bayesmodels.inference.survey import survey


def plan_of(model, **columns):
    return make_plan(bm.load({"model": model}, pd.DataFrame(columns)).model)


def small_plan(model):
    t = np.arange(8)
    return plan_of(model + "\na ~ Uniform(0, 1)\nb ~ Uniform(0, 1)", t=t, y=t % 2, x=np.cos(t))


@pytest.mark.parametrize(
    ("latent", "is_curved"),
    [
        ("u[t] ~ Normal(a * sin(x / b), 1)", True),
        ("u[t] ~ Normal(a * (x > b), 1)", True),
        ("u[t] ~ Poisson(exp(a - abs(x - b)))", True),
        ("u[t] ~ Normal(a * x, 1 / sqrt(b))", False),
        ("u[first] ~ Normal(0, 1)\nu[t] ~ Normal(a * u[t - 1] + b * x, 1)", False),
        ("u[first] ~ Bernoulli(0.5)\nu[t] ~ Bernoulli(where(u[t - 1], inv_logit(a * x), 1 - inv_logit(b * x)))", False),
    ],
)
def test_a_curve_counts_in_a_latent_statement(latent, is_curved):
    assert small_plan(f"{latent}\ny ~ Normal(u[t], 1)").is_nonlinear == is_curved


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("z[t] ~ Bernoulli(0.3)\ny ~ Normal(where(z, a, b), 1)", True),
        ("z[t] ~ Bernoulli(0.3)\ny ~ Bernoulli(z * a + (1 - z) * b)", True),
        ("u[t] ~ Mixture([1, 2], [Normal(a, 1), Normal(b, 1)])\ny ~ Normal(u, 1)", True),
        ("z[t] ~ Bernoulli(a)\ny ~ Bernoulli(z * inv_logit(b * x))", False),
        ("N[t] ~ Poisson(a)\ny ~ Binomial(N, b)", False),
        ("z[first] ~ Bernoulli(0.5)\nz[t] ~ Bernoulli(where(z[t - 1], a, b))\ny ~ Bernoulli(0.5 * z[t])", False),
    ],
)
def test_a_mixture_is_known_however_it_is_written(model, expected):
    assert has_parts(small_plan(model)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("outlier", [4.0, 5.0])
def test_an_effect_in_the_slab_and_draws_that_keep_to_the_spikes(outlier):
    rng = np.random.default_rng(1)
    y = np.r_[0.8 * rng.normal(size=44), outlier]
    model = "y ~ Normal(u[j], 1)\nu[j] ~ Mixture([w, 1 - w], [Normal(0, 0.05), Normal(0, 5)])\nw ~ Beta(200, 1)"
    with np.errstate(all="ignore"):
        target = survey(prepare(plan_of(model, y=y, j=np.arange(45)), rng), rng)
    shares = special.softmax([region.log_mass for region in target.regions])
    in_slab = [target.plan.constrain(region.point[None])["u"][0, -1] > 1 for region in target.regions]
    w = np.linspace(0.8, 1, 2000)[:-1, None]
    spike, slab = w * stats.norm.pdf(y, 0, np.hypot(1, 0.05)), (1 - w) * stats.norm.pdf(y, 0, np.hypot(1, 5))
    chances = slab / (spike + slab)
    weights = special.softmax(np.log(spike + slab).sum(axis=1) + 199 * np.log(w[:, 0]))
    assert shares @ in_slab == pytest.approx(weights @ chances[:, -1], abs=0.03)

    own = rng.choice(len(w), 4000, p=weights)

    def points(is_slab):
        variance = np.where(is_slab, 25 / 26, 0.0025 / 1.0025)
        return target.plan.unconstrain({"w": w[own], "u": rng.normal(variance * y, np.sqrt(variance))})

    is_slab = rng.random((4000, 45)) < chances[own]
    with np.errstate(all="ignore"):
        assert not missed_parts(target, points(is_slab))
        assert missed_parts(target, points(is_slab & (y == outlier)))


@pytest.mark.slow
def test_an_outlying_group_under_a_heavy_tail():
    rng = np.random.default_rng(0)
    y, se = np.r_[rng.normal(size=44), 180], np.r_[np.full(44, 0.1), 30]
    model = "y ~ Normal(u[j], se)\nu[j] ~ StudentT(3, 0, tau)\ntau ~ HalfNormal(2)"
    with np.errstate(all="ignore"):
        target = survey(prepare(plan_of(model, y=y, se=se, j=np.arange(45)), rng), rng)
    values = target.plan.constrain(np.array([region.point for region in target.regions]))
    shares = special.softmax([region.log_mass for region in target.regions])
    u = np.linspace(-100, 400, 50_001)
    weights = special.softmax(stats.t.logpdf(u, 3, 0, values["tau"][0, 0]) + stats.norm.logpdf(180, u, 30))
    assert shares @ (values["u"][:, -1] > 30) == pytest.approx(weights[u > 30].sum(), abs=0.06)
    assert target.peaks == 2


@pytest.mark.parametrize(
    ("model", "is_surveyed"),
    [
        ("y ~ Normal(exp(-(x - u[t])^2), 1)\nu[t] ~ Normal(a, b)", True),
        ("y ~ Poisson(exp(a * x + u[t]))\nu[t] ~ Normal(0, b)", False),
        ("y ~ Normal(a + dot(u, x, t), 1)\nu ~ Cauchy(0, b)", True),
        ("y ~ Normal(a + dot(u, x, t), 1)\nu ~ Normal(0, b)", False),
    ],
)
def test_effects_that_their_sd_cannot_keep_together_are_surveyed(model, is_surveyed):
    plan = small_plan(model)
    found = margins(plan, np.zeros(plan.size), np.random.default_rng(0))
    assert (plan.slices["u"].start in [margin.coordinate for margin in found]) == is_surveyed


@pytest.mark.slow
def test_either_of_two_correlated_coefficients_may_escape_a_heavy_tail():
    rng = np.random.default_rng(0)
    shared, own, noise = rng.normal(size=(3, 20))
    # The second half of the rows swaps the two predictors, so the posterior is symmetric in their coefficients.
    x, twin = np.r_[shared, shared + 0.05 * own], np.r_[shared + 0.05 * own, shared]
    y = np.tile(3 * shared + noise, 2)
    model = "y ~ Normal(dot(b, x, twin), 1)\nb ~ Cauchy(0, tau)\ntau ~ Gamma(3, 300)"
    fit = bm.fit(bm.load({"model": model}, pd.DataFrame({"y": y, "x": x, "twin": twin})))
    assert fit.trustworthy, fit.problems
    assert fit.ask("P(b[x] > b[twin])").mean == pytest.approx(0.5, abs=0.06)
