"""Mass far from the first peak is found: on shelves, in spikes, at other periods and past a count's window."""

import numpy as np
import pytest
from models import load, survey
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.survey import missed_regions
from bayesmodels.inference.survey import survey as survey_priors
from bayesmodels.inference.target import first_mode

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

HITS = np.repeat([0, 1, 2, 3], [22, 9, 10, 4])
OCCUPANCY = """
    z[row] ~ Bernoulli(psi)\nlogit(psi) = b\nhits ~ Binomial(4, z[row] * inv_logit(a))
    a ~ Normal(0, 2)\nb ~ Normal(0, spread)
"""


def chance_of_nearly_everywhere(spread):
    b = np.sinh(np.linspace(-3, np.arcsinh(6 * spread), 3000))
    a, psi = np.linspace(-3, 2, 200)[:, None], special.expit(b)
    logs = sum(np.log(psi * stats.binom.pmf(k, 4, special.expit(a)) + (1 - psi) * (k == 0)) for k in HITS)
    logs += stats.norm.logpdf(a, 0, 2) + stats.norm.logpdf(b, 0, spread) + np.log(np.gradient(b))
    return special.softmax(logs)[:, psi > 0.95].sum()


@pytest.mark.parametrize("method", ["auto", "proposal"])
def test_a_shelf_under_a_vague_prior(method):
    expected, fit = chance_of_nearly_everywhere(1000), bm.fit(load(OCCUPANCY + "spread = 1000", {"hits": HITS}), method)
    assert 0.1 < expected < 0.9
    assert fit.trustworthy, fit.problems
    assert fit.ask("P(psi > 0.95)").mean == pytest.approx(expected, abs=0.05)
    assert "far out in the prior of `b`" in " ".join(fit.notes)


def test_draws_from_the_peak_alone_are_seen_to_miss_the_shelf():
    rng, analysis = np.random.default_rng(0), load(OCCUPANCY + "spread = 1000", {"hits": HITS})
    target = survey_priors(first_mode(make_plan(analysis.model), rng), rng)
    (problem,) = missed_regions(target, target.scatter(rng, 4000), allowed=0.01)
    assert "values of `b` that the draws hardly reached" in problem
    assert missed_regions(target, target.plan.unconstrain(bm.fit(analysis).result.values), allowed=0.01) == []


@pytest.mark.slow
def test_a_light_shelf_of_a_precision_is_drawn():
    rng, g = np.random.default_rng(7), np.repeat(np.arange(20), 4)
    y = rng.normal(0, 0.75, 20)[g] + rng.normal(size=80)
    means, between, within = y.reshape(20, 4).mean(axis=1), np.geomspace(1e-3, 5e4, 800), np.geomspace(0.1, 8, 200)
    within = within[:, None]
    variance = 1 / between + 1 / (4 * within)  # of a group's mean
    logs = -9.5 * np.log(variance) - 10 * means.var() / variance
    logs += 30 * np.log(within) - within * np.sum((y - means[g]) ** 2) / 2
    logs += sum(0.001 * (np.log(precision) - precision) for precision in (between, within))
    expected = special.softmax(logs)[:, between > 50].sum()
    assert 0.005 < expected < 0.01
    model = """y ~ Normal(u[g], precision=within)\nu[g] ~ Normal(m, precision=between)
        m ~ Normal(0, 100000)\nwithin, between ~ Gamma(0.001, 0.001)"""
    for seed in (1, 2, 3):
        fit = bm.fit(load(model, {"g": g, "y": y}, inference={"seed": seed}))
        assert fit.trustworthy, fit.problems
        assert fit.ask("P(between > 50)").mean == pytest.approx(expected, abs=0.004)


def test_a_variant_that_opens_a_shelf_is_refitted():
    keys = {"sensitivity": {"vague": {"spread": 1000}, "near": {"spread": 1.6}}, "questions": {"q": "P(psi > 0.95)"}}
    table = bm.sweep(bm.fit(load(OCCUPANCY + "spread = 1.5", {"hits": HITS}, **keys), "proposal")).table
    answers = table[table.quantity == "q"].set_index("variant")
    assert answers.loc["near", "method"] == "reweighted"
    assert answers.loc["vague", "mean"] == pytest.approx(chance_of_nearly_everywhere(1000), abs=0.05)


def regression(slopes, rows=60):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, len(slopes)))
    return x, x @ slopes + rng.normal(size=rows)


def chances_of_inclusion(x, y, off, on):
    """By enumeration of the Normal evidences, with each coefficient's prior sd `off` or `on` at even odds."""
    states = np.array(list(np.ndindex(*[2] * x.shape[1])))
    covariances = (np.eye(len(y)) + (x * np.where(state, on, off) ** 2) @ x.T for state in states)
    return special.softmax([stats.multivariate_normal.logpdf(y, cov=c) for c in covariances]) @ states


def test_several_coefficients_whose_indicators_may_be_off():
    x, y = regression([0.55, 0.5, 0.45])
    model = """y ~ Normal(g1 * b1 * x1 + g2 * b2 * x2 + g3 * b3 * x3, 1)
        g1, g2, g3 ~ Bernoulli(0.5)\nb1, b2, b3 ~ Normal(0, 100)"""
    fit = bm.fit(load(model, dict(zip(["x1", "x2", "x3"], x.T), y=y)))
    assert fit.trustworthy, fit.problems
    assert fit.summary.loc[["g1", "g2", "g3"], "mean"].tolist() == pytest.approx(
        chances_of_inclusion(x, y, 0, 100), abs=0.05
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "prior",
    [
        "b1, b2, b3 ~ Mixture([0.5, 0.5], [Normal(0, 0.0001), Normal(0, 1)])",
        "g1, g2, g3 ~ Bernoulli(0.5)\n" + "\n".join(f"b{i} ~ Normal(0, where(g{i}, 1, 0.0001))" for i in (1, 2, 3)),
    ],
)
def test_spikes_and_slabs(prior):
    x, y = regression([0.3, 0.0, 0.25])
    fit = bm.fit(load("y ~ Normal(b1 * x1 + b2 * x2 + b3 * x3, 1)\n" + prior, dict(zip(["x1", "x2", "x3"], x.T), y=y)))
    assert fit.trustworthy, fit.problems
    found = [fit.ask(f"P(abs(b{i}) > 0.0005)").mean for i in (1, 2, 3)]
    assert found == pytest.approx(chances_of_inclusion(x, y, 0.0001, 1), abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_short_cycle_beside_a_weaker_long_one(seed):
    rng = np.random.default_rng(seed)
    t, period = rng.uniform(0, 400, 70), rng.uniform(2.2, 5)
    y = 1.8 * np.sin(2 * np.pi * t / period + rng.uniform(0, 6)) + np.sin(2 * np.pi * t / 60) + rng.normal(0, 0.4, 70)
    model = """y ~ Normal(a * sin(2 * pi * t / T) + b * cos(2 * pi * t / T), s)
        a, b ~ Normal(0, 2)\nT ~ Uniform(2, 100)\ns ~ HalfNormal(2)"""
    fit = bm.fit(load(model, {"t": t, "y": y}))
    assert fit.trustworthy, fit.problems
    assert fit.summary.loc["T", "mean"] == pytest.approx(period, abs=0.02)


@pytest.mark.parametrize("rates", ["early, late ~ Gamma(1, 0.1)", "early = 10\nlate = 2"])
@pytest.mark.slow
def test_a_change_point_beyond_an_early_local_peak(rates):
    y = np.random.default_rng(0).poisson(np.repeat([25, 2, 10, 2], [3, 20, 35, 12]))
    fit = bm.fit(
        load(f"y ~ Poisson(where(t <= k, early, late))\nk ~ Geometric(0.1)\n{rates}", {"t": range(1, 71), "y": y})
    )
    k = np.arange(300)
    sides = [(np.cumsum([0, *y])[np.minimum(k, 70)], np.minimum(k, 70))]
    sides.append((y.sum() - sides[0][0], 70 - sides[0][1]))
    if "Gamma" in rates:
        logs = sum(special.gammaln(1 + total) - (1 + total) * np.log(0.1 + n) for total, n in sides)
    else:
        logs = sum(total * np.log(rate) - n * rate for (total, n), rate in zip(sides, (10, 2)))
    assert fit.trustworthy, fit.problems
    expected = special.softmax(logs + k * np.log(0.9))[k > 30].sum()
    assert expected > 0.5
    assert fit.ask("P(k > 30)").mean == pytest.approx(expected, abs=0.03)


def test_precise_data_far_outside_the_prior():
    y = 20 + np.random.default_rng(0).normal(0, 0.001, 40)
    fit = bm.fit(load("y ~ Normal(m, s)\nm ~ Normal(0, 1)\ns ~ HalfCauchy(5)", {"y": y}))
    # At the prior's own peak, s is near 18, which costs 40 log(18,000) = 392; the data's peak costs 20² / 2 = 200.
    assert fit.trustworthy, fit.problems
    assert fit.summary.loc["m", "mean"] == pytest.approx(y.mean(), abs=1e-4)


def test_mass_that_no_float_can_hold_is_not_dropped_in_silence():
    fit = bm.fit(load("y ~ NegativeBinomial(5, k)\nk ~ Gamma(0.001, 0.001)", {"y": [0] * 10}))
    assert "`k` lies at values too extreme" in " ".join(fit.problems)


@pytest.mark.slow
def test_a_shelf_of_counts_too_large_to_sum_is_not_trusted():
    # As p nears 0 the counts become Poisson. By quadrature, that shelf holds over half the mass of these data.
    model = "N[site] ~ Poisson(exp(b))\ncount ~ Binomial(N[site], inv_logit(a))\na, b ~ Normal(0, 1000)"
    assert "further than it can be followed" in " ".join(bm.fit(load(model, survey(30))).problems)


def test_the_ridge_along_the_cliff_of_an_unknown_truncation():
    y = np.array([4.55, 7.91, 7.51, 8.7, 6.68, 5.65, 4.98, 6.98, 7.27, 7.09, 3.87, 4.47, 6.56, 6.0, 5.26])
    gaps = np.geomspace(1e-4, 30 - y.max(), 80)
    m, s, u = np.ix_(np.linspace(-5, 25, 300), np.linspace(0.4, 12, 120), y.max() + gaps)
    logs = -len(y) * (np.log(s) + (y.var() + (y.mean() - m) ** 2) / (2 * s**2) + special.log_ndtr((u - m) / s))
    weights = special.softmax(logs + stats.norm.logpdf(m, 5, 5) + stats.norm.logpdf(s, 0, 5) + np.log(gaps))
    fit = bm.fit(load("y ~ Normal(m, s, upper=u)\nm ~ Normal(5, 5)\ns ~ HalfNormal(5)\nu ~ Uniform(0, 30)", {"y": y}))
    assert fit.trustworthy
    assert fit.ask("P(m > 8)").mean == pytest.approx(np.sum(weights * (m > 8)), abs=0.01)


def test_the_cusp_of_a_laplace_prior_is_not_taken_for_its_width():
    plan = make_plan(load("y ~ Normal(b, 100)\nb ~ Laplace(0, 2)", {"y": [1.0]}).model)
    assert 1 < first_mode(plan, np.random.default_rng(0)).mode.sds[0] < 4


def test_laplace_effects_with_weak_data_are_not_centred():
    model = "y ~ Binomial(20, inv_logit(t))\nt[row] ~ Laplace(m, s)\nm ~ Normal(0, 10)\ns ~ HalfNormal(1)"
    target = first_mode(make_plan(load(model, {"y": [4, 3, 4, 6, 6, 7, 6, 8]}).model), np.random.default_rng(0))
    assert np.all(target.plan.centrings["t"].precision <= 20 / 4 + 1e-3)  # the most that 20 trials can say of a logit


@pytest.mark.parametrize(
    "model",
    [
        "y ~ Normal(t, s)\nt[row] ~ StudentT(4, 0, k)",
        "y ~ Normal(t - 1, s)\nt[row] ~ Exponential(k)",
        "y ~ Normal(dot(t, x, x^2, x^3), s)\nt ~ Laplace(0, k)",
        "y ~ StudentT(4, dot(t, x, x^2, x^3), s)\nt ~ Normal(0, k)",
    ],
)
def test_effects_that_could_pass_through_every_row_leave_no_climb_on_the_spike(model):
    data = {"y": [6, -0.1, 0.6], "x": [1, 2, 3]}
    plan, rng = make_plan(load(model + "\ns, k ~ HalfNormal(2)", data).model), np.random.default_rng(0)
    target = survey_priors(first_mode(plan, rng), rng)
    assert target.plan.constrain(target.mode.point[None])["s"].item() > 0.1


def test_effects_under_a_ceiling_are_integrated_out():
    model = "y ~ Normal(u[g], 1, upper=1.5)\nu[g] ~ Normal(0, s)\ns ~ HalfNormal(2)"
    fit = bm.fit(load(model, {"y": [1.4, 1.2, -1, 0], "g": list("aabb")}))
    u, s = np.linspace(-15, 25, 2001)[:, None], np.linspace(0.005, 10, 1000)
    chances = [stats.norm.pdf(y, u) / stats.norm.cdf(1.5, u) for y in (1.4, 1.2, -1, 0)]
    cells = special.softmax(stats.norm.logpdf(u, 0, s), axis=0)
    weights = stats.halfnorm.pdf(s, 0, 2) * np.prod(
        [(a * b * cells).sum(axis=0) for a, b in (chances[:2], chances[2:])], 0
    )
    assert "integrated" in fit.result.diagnostics
    assert fit.summary.loc["s", "mean"] == pytest.approx(np.average(s, weights=weights), abs=0.02)


def test_many_laplace_effects_on_simulated_counts_are_fitted_and_trusted():
    rng = np.random.default_rng(1)
    y = rng.poisson(np.exp(rng.laplace(0.5, 0.4, 80)))
    model = "y ~ Poisson(exp(t))\nt[row] ~ Laplace(m, s)\nm ~ Normal(0, 3)\ns ~ HalfNormal(2)"
    fit = bm.fit(load(model, {"y": y.tolist()}))

    m, s = np.meshgrid(np.linspace(-0.3, 1.3, 50), np.linspace(0.01, 1.4, 50))
    effects = m[..., None] + s[..., None] * stats.laplace.ppf((np.arange(1500) + 0.5) / 1500)
    logs = stats.norm.logpdf(m, 0, 3) + stats.norm.logpdf(s, 0, 2)
    for count, times in zip(*np.unique(y, return_counts=True)):
        logs += times * np.log(stats.poisson.pmf(count, np.exp(effects)).mean(axis=-1))
    weights = special.softmax(logs)
    assert fit.trustworthy
    assert fit.summary.loc[["m", "s"], "mean"].tolist() == pytest.approx(
        [np.sum(weights * m), np.sum(weights * s)], abs=0.012
    )
