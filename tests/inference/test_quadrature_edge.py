"""Quadrature is checked where its own failure would keep the draws away."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from unfitted import load

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, make_plan
from bayesmodels.elimination.quadrature import Quadrature
from bayesmodels.inference.refine import is_accurate
from bayesmodels.results.pointwise import units_of


@pytest.mark.slow
@pytest.mark.parametrize(("largest_sd", "is_enough"), [(1.0, True), (5.0, False)])
def test_a_few_draws_of_a_large_sd_are_checked(largest_sd, is_enough):
    data = pd.DataFrame({"g": np.repeat(range(5), 2), "c": [3, 4, 5, 2, 9, 7, 1, 2, 4, 4]})
    text = "a[g] ~ Normal(m, s)\nm ~ Normal(0, 5)\ns ~ HalfCauchy(2)\nc ~ Poisson(exp(a))"
    plan, rng = make_plan(load({"model": text}, data).model, EVERY_INTEGRATOR), np.random.default_rng(0)
    values = {"m": rng.normal(1.3, 0.2, (4000, 1)), "s": rng.uniform(0.3, 0.9, (4000, 1))}
    values["s"][1] = largest_sd
    with np.errstate(all="ignore"):
        assert is_accurate(Density(plan), plan.unconstrain(values), rng) == is_enough


@pytest.mark.parametrize(("m", "s"), [(1, 0.5), (-1, 2), (2, 4), (9, 6)])
def test_the_likelihood_of_a_row_with_its_own_effect_is_right_however_far_its_peak(m, s):
    counts = np.array([0, 1, 3, 7, 20, 45, 98, 400])
    text = "a[row] ~ Normal(m, s)\nm ~ Normal(0, 5)\ns ~ HalfCauchy(2)\nc ~ Poisson(exp(a))"
    values = {"m": np.array([[m]], float), "s": np.array([[s]], float)}
    (units,) = units_of(load({"model": text}, pd.DataFrame({"c": counts})).model, values)
    effects, step = np.linspace(-40, 8, 9601, retstep=True)
    expected = stats.poisson.pmf(counts[:, None], np.exp(effects)) @ stats.norm.pdf(effects, m, s) * step
    assert np.hstack(list(units.log_likelihood(values)))[0] == pytest.approx(np.log(expected), abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(("m", "s"), [(1.0, 1.0), (0.0, 3.0)])
def test_the_first_rule_holds_a_group_with_no_counts(m, s):
    counts = np.array([[0, 0], [0, 0], [5, 2], [9, 7], [1, 0]])
    text = "a[g] ~ Normal(m, s)\nm ~ Normal(0, 5)\ns ~ HalfCauchy(2)\nc ~ Poisson(exp(a))"
    data = pd.DataFrame({"g": np.repeat(range(5), 2), "c": counts.ravel()})
    plan = make_plan(load({"model": text}, data).model, EVERY_INTEGRATOR)
    effects, step = np.linspace(-25, 8, 3301, retstep=True)
    groups = stats.poisson.pmf(counts[..., None], np.exp(effects)).prod(axis=1) @ stats.norm.pdf(effects, m, s) * step
    expected = np.log(groups).sum() + stats.norm.logpdf(m, 0, 5) + stats.halfcauchy.logpdf(s, scale=2) + np.log(s)
    point = plan.unconstrain({"m": np.array([[m]]), "s": np.array([[s]])})[0]
    assert Density(plan).value(point) == pytest.approx(expected, abs=0.002)


HETEROGENEITY = (
    "z[site] ~ Bernoulli(psi)\nu[site] ~ Normal(m, s)\npsi ~ Beta(1, 1)\nm ~ Normal(0, 2)\ns ~ HalfNormal(2)\n"
)
DETECTIONS, EFFECTS = np.array([0, 0, 1, 3, 5]), np.linspace(-20, 20, 4001)


@pytest.mark.parametrize(
    ("outcome", "likelihood"),
    [
        ("y ~ Binomial(5, z * inv_logit(u))", lambda y, z, u: stats.binom.pmf(y, 5, z * special.expit(u))),
        ("y ~ Poisson(z * exp(u))", lambda y, z, u: stats.poisson.pmf(y, z * np.exp(u))),
        ("y ~ Normal(u + 4 * z, 0.1)", lambda y, z, u: stats.norm.pdf(y, u + 4 * z, 0.1)),  # two peaks, far apart
    ],
)
def test_an_effect_and_a_state_of_one_site_are_eliminated_together(outcome, likelihood):
    model = load({"model": HETEROGENEITY + outcome}, pd.DataFrame({"site": range(5), "y": DETECTIONS})).model
    (step,) = make_plan(model, EVERY_INTEGRATOR).steps
    count, rng = 1500, np.random.default_rng(0)
    values = {name: np.full((count, 1), value) for name, value in {"psi": 0.6, "m": -0.5, "s": 1.5}.items()}
    joint = np.array([share * likelihood(DETECTIONS[:, None], z, EFFECTS) for z, share in enumerate((0.4, 0.6))])
    joint *= stats.norm.pdf(EFFECTS, -0.5, 1.5) * 0.01
    with np.errstate(all="ignore"):
        logs, conditional = step.integrate(values | {step.jitter: rng.random((count, 5)) - 0.5})
        drawn, _ = step.recover(conditional, values, count, rng)
    totals = joint.sum(axis=(0, 2))
    assert logs[0] == pytest.approx(np.log(totals), abs=0.002)
    assert drawn["z"].mean(axis=0) == pytest.approx(joint[1].sum(axis=1) / totals, abs=0.05)
    assert (drawn["z"] * drawn["u"]).mean(axis=0) == pytest.approx(joint[1] @ EFFECTS / totals, abs=0.12)


@pytest.mark.parametrize("s", [0.5, 1.0, 2.0])
def test_the_first_rule_holds_each_states_peak_of_a_large_count(s, monkeypatch):
    monkeypatch.setattr(Quadrature, "_holds_the_peaks", lambda *_: True)  # a compiled density has no second search
    counts = np.geomspace(200, 20_000, 15).round()
    data = pd.DataFrame({"site": range(15), "y": counts})
    (step,) = make_plan(load({"model": HETEROGENEITY + "y ~ Poisson(exp(u + 2 * z))"}, data).model, (Quadrature,)).steps
    logs, spacing = np.linspace(4, 11, 3501, retstep=True)
    prior = 0.4 * stats.norm.pdf(logs, 6.5, s) + 0.6 * stats.norm.pdf(logs, 8.5, s)
    expected = stats.poisson.pmf(counts[:, None], np.exp(logs)) @ prior * spacing
    with np.errstate(all="ignore"):
        found, _ = step.integrate({"psi": np.array([[0.6]]), "m": np.array([[6.5]]), "s": np.array([[s]])})
    assert found[0] == pytest.approx(np.log(expected), abs=0.002)


@pytest.mark.parametrize(("term", "is_integrated"), [("s * u[g]", True), ("2 * u[g]", False)])
def test_a_few_effects_are_integrated_out_if_an_unknown_scales_them(term, is_integrated):
    text = f"c ~ Poisson(exp(s + {term}))\nu[g] ~ Normal(0, 1)\ns ~ HalfNormal(1)"
    model = load({"model": text}, pd.DataFrame({"g": [1, 1, 2, 3], "c": [3, 4, 5, 2]})).model
    assert ("u" in make_plan(model, EVERY_INTEGRATOR).eliminated) == is_integrated
