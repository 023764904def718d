"""Thin ridges, cliffs, jumps, peaks that differ in their labels, and flat priors that outgrow a peak."""

from collections import Counter

import numpy as np
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 100, 2000])
def test_a_grid_along_a_ridge_has_right_chances_and_intervals(first):
    x, y = first + np.arange(20.0), np.random.default_rng(0).normal(size=20)
    design = np.column_stack([np.ones(20), x])
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 1e6)
    fit = bm.fit(load("y ~ Normal(a + b * x, 1)\na ~ Normal(0, 1000)\nb ~ Normal(0, 1000)", {"x": x, "y": y}))
    assert fit.method == "grid"
    for name, mean, sd in zip("ab", covariance @ design.T @ y, np.sqrt(np.diag(covariance))):
        assert list((fit.summary.loc[name, ["lower", "upper"]] - mean) / sd) == pytest.approx([-1.96, 1.96], abs=0.015)
        for chance in (0.01, 0.1, 0.3, 0.48, 0.6, 0.95):
            answer = fit.ask(f"P({name} < {stats.norm.ppf(chance, mean, sd)})")
            assert answer.mean == pytest.approx(chance, abs=answer.mcse)


@pytest.mark.slow
def test_no_mass_lies_beyond_a_cliff():
    y = np.random.default_rng(0).uniform(0, 7, 5)
    for count in range(2, 6):
        fit = bm.fit(load("y ~ Uniform(0, theta)\ntheta ~ Pareto(0.1, 2)", {"y": y[:count]}))
        assert fit.trustworthy, fit.problems
        assert min(fit.result.values["theta"].min(), fit.summary.at["theta", "lower"]) >= y[:count].max()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 17])
def test_every_labelling_of_a_mixture_is_drawn(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(6.0 * rng.choice(3, 90, p=[0.5, 0.3, 0.2]), 1)
    model = "y ~ Mixture(w, [Normal(m0, s), Normal(m1, s), Normal(m2, s)])\nw ~ Dirichlet(2)\n"
    model += "".join(f"m{part} ~ Normal(0, 100)\n" for part in range(3)) + "s ~ HalfNormal(3)"
    fit = bm.fit(load(model, {"y": y}), seed=seed)
    assert fit.trustworthy, fit.problems
    means = np.hstack([fit.result.values[f"m{part}"] for part in range(3)])
    counts = Counter(map(tuple, means.argsort(axis=1)))
    assert [count / len(means) for count in counts.values()] == pytest.approx([1 / 6] * 6, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [1, 3])
def test_a_flat_prior_on_a_shape_is_improper_however_clear_its_peak(shape):
    """The likelihood levels off at the Poisson's."""
    y = np.random.default_rng(0).negative_binomial(shape, shape / (shape + 8), 100)
    with pytest.raises(bm.InputError, match="improper"):
        bm.fit(load("y ~ NegativeBinomial(exp(a), k)\na ~ Normal(0, 5)\nk ~ HalfFlat()", {"y": y}))


def test_tiny_listed_values_are_told_apart():
    model = "y ~ Poisson(rate)\nrate ~ Gamma(1, 1)\nk ~ Poisson(m * 1e10)\nm ~ Choice([1e-10, 2e-10, 5e-10])"
    fit = bm.fit(load(model, {"y": [1, 2], "k": [1, 3]}))
    chances = special.softmax([stats.poisson.logpmf([1, 3], mean).sum() for mean in (1, 2, 5)])
    assert [fit.ask("P(m < 2e-10)").mean, fit.ask("P(m == 2e-10)").mean] == pytest.approx(chances[:2])


def test_a_few_draws_that_overflow_leave_the_median():
    fit = bm.fit({"priors": {"b": "Cauchy(2, 10)", "z": "Bernoulli(0.99)"}})
    found = fit.ask("exp(b)")
    assert np.isnan(found.mean)
    assert np.log(found.median) == pytest.approx(2, abs=0.5)
    for question in ("exp(100 * b)", "exp(min(b, 1)) / z"):
        with pytest.raises(bm.InputError, match="has no value"):
            fit.ask(question)


@pytest.mark.slow
def test_a_continuous_change_point_is_found_across_its_steps():
    """The data step up and later down, so either step could be the change."""
    t = np.arange(600.0)
    y = np.random.default_rng(7).normal(6 * ((t >= 200) & (t < 400)), 1)
    sds = np.arange(2, 3.5, 0.02)[:, None]

    def part(count, total, squares):  # with its mean integrated out
        spread = squares - 100 * total**2 / (sds**2 + 100 * count)
        return -(count * np.log(2 * np.pi * sds**2) + np.log1p(100 * count / sds**2) + spread / sds**2) / 2

    sums = np.cumsum([np.ones(600), y, y**2], axis=1)
    logs = part(*sums[:, :-1]) + part(*(sums[:, -1:] - sums[:, :-1])) + stats.halfnorm.logpdf(sds, scale=3)
    model = "y ~ Normal(where(t > tau, m2, m1), s)\ntau ~ Uniform(0, 599)\nm1 ~ Normal(0, 10)\nm2 ~ Normal(0, 10)"
    fit = bm.fit(load(model + "\ns ~ HalfNormal(3)", {"t": t, "y": y}))
    assert fit.trustworthy, fit.problems
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(0.02 / 599), abs=0.05)
    assert fit.ask("P(tau < 300)").mean == pytest.approx(special.softmax(logs)[:, :300].sum(), abs=0.02)


@pytest.mark.slow
def test_more_coefficients_than_rows_are_not_improper():
    rng = np.random.default_rng(3)
    design = rng.normal(size=(5, 6))
    y, sds = rng.normal(design.sum(axis=1)), np.arange(0.01, 12, 0.02)
    laws = (stats.multivariate_normal(cov=design @ design.T + sd**2 * np.eye(5)) for sd in sds)
    logs = [law.logpdf(y) for law in laws] + stats.halfnorm.logpdf(sds, scale=3)
    columns = {f"x{number}": column for number, column in enumerate(design.T)}
    fit = bm.fit(load('y ~ Normal(dot(b, "x*"), s)\nb ~ Normal(0, 1)\ns ~ HalfNormal(3)', columns | {"y": y}))
    assert fit.trustworthy, fit.problems
    assert fit.summary.at["s", "mean"] == pytest.approx(special.softmax(logs) @ sds, abs=0.1)
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(0.02), abs=0.05)


@pytest.mark.slow
def test_a_proposal_follows_the_funnel_of_a_scale_that_multiplies_effects():
    y, scales = np.random.default_rng(1).normal(0, 2, 12), np.arange(0.005, 10, 0.01)
    logs = stats.norm.logpdf(y, 0, np.hypot(1, scales)[:, None]).sum(axis=1) + stats.halfnorm.logpdf(scales, scale=2)
    # These effects are all but Normal. Truly Normal ones would be integrated out.
    model = "y ~ Normal(s * u[g], 1)\nu[g] ~ StudentT(5000, 0, 1)\ns ~ HalfNormal(2)"
    fit = bm.fit(load(model, {"g": np.arange(12), "y": y}), method="proposal")
    assert fit.trustworthy, fit.problems
    assert fit.ask("P(s < 0.3)").mean == pytest.approx(special.softmax(logs)[:30].sum(), abs=0.025)
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(0.01), abs=0.04)
