"""PyMC's distributions and the catalog's formulas were written apart, so each is an oracle for the other."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
import unfitted
from generated.agreement import TIMES, examples, load
from generated.strategies import nested_studies, pruned, studies
from hypothesis import given
from oracle import assert_same_density, assert_usable, built, nothing_compiled, simulated  # noqa: F401

import bayesmodels as bm
from bayesmodels.catalog import FAMILIES, FUNCTIONS
from bayesmodels.elimination.plan import check_summable
from bayesmodels.errors import InputError

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))
DATA = {
    "site": list("AAAABBBBCCCC"),
    "year": [1, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 4],
    "area": [1.5] * 4 + [0.5] * 4 + [0.9] * 4,
    "x": [0.3, -1.2, 0.8, 0.1, 1.4, -0.6, 0.2, 0.9, -0.3, 0.5, 1.1, -0.9],
    "real": [1.3, -0.2, 2.8, 0.4, 1.1, -1.6, 0.7, 2.9, 0.3, 1.5, 0.1, -0.4],
    "size": [1.3, 1.2, 2.8, 4.4, 1.1, 1.6, 3.7, 2.9, 1.3, 1.5, 2.1, 1.4],
    "amount": [0, 1.2, 2.8, 0, 1.1, 1.6, 0, 2.9, 1.3, 1.5, 2.1, 1.4],
    "share": [0.3, 0.2, 0.8, 0.4, 0.1, 0.6, 0.7, 0.9, 0.3, 0.5, 0.1, 0.4],
    "count": [0, 2, 1, 3, 0, 0, 0, 0, 4, 1, 2, 1],
    "seen": [1, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 1],
    "grade": [1, 2, 3, 1, 2, 2, 3, 1, 1, 3, 2, 2],
    "score": [0, 5, 10, 0, 5, 5, 10, 0, 0, 10, 5, 5],
    "soil": ["clay", "loam", "sand"] * 4,
    "sun": [0.2, None, 1.1, 0.4, None, 0.9, 0.3, 0.1, 0.8, 0.6, 0.5, 0.7],
    "low": [0, 1, None, 2, 3, 1, 0.5, 4, 2, None, 0, 1],
    "high": [2, 1, 3, None, 4, 5, 2.5, None, 2, 1, None, 2],
    "wet": [1, None, 0, 1, 0, 1, None, 1, 0, 0, 1, 1],
}
PRIORS = {"m": "Normal(0, 1)", "b": "Normal(0, 1)", "s": "HalfNormal(2)", "k": "Gamma(3, 1)", "p": "Beta(2, 2)"}
PRIORS |= {"q": "Beta(2, 3)", "w": "Dirichlet([1, 2, 3])", "cuts": "Normal(0, 2)", "R": "LKJ(2)"}


def analysis_of(model):
    """With the priors of the names that it mentions, and does not declare."""
    words = set(re.findall(r"\w+", model))
    return unfitted.load({"data": DATA, "model": model, "priors": {n: PRIORS[n] for n in PRIORS if n in words}})


LAWS = {
    "real": [
        "Normal(m, s)", "Normal(m, var=s)", "Normal(m, precision=s)", "StudentT(k, m, s)", "Cauchy(m, s)",
        "Laplace(m, s)", "Laplace(mean=m, sd=s)", "Logistic(m, s)", "SkewNormal(m, s, b)", "Gumbel(m, s)",
        "Gumbel(mean=m, sd=s)", "Uniform(-2 - s, 3 + k)", "VonMises(m, k)", "Normal(m, s, lower=-2, upper=3 + k)",
        "StudentT(4, m, s, lower=-2)", "Mixture([p, 1], [Normal(m, s), Cauchy(0, k)])",
        "Censored(Normal(m, s), left=(x < -1), right=seen)",
    ],
    "size": [
        "HalfNormal(s)", "HalfStudentT(k, s)", "HalfCauchy(s)", "Exponential(s)", "Exponential(mean=s)", "Gamma(k, s)",
        "Gamma(k, scale=s)", "Gamma(mean=s, shape=k)", "Gamma(mean=k, sd=s)", "InverseGamma(k, s)",
        "InverseGamma(mean=k, sd=s)", "LogNormal(m, s)", "LogNormal(mean=k, sd=s)", "Weibull(k, s)",
        "Weibull(mean=s, shape=k)", "LogLogistic(k, s)", "Pareto(p, k)", "VonMises(m, k)",
        "HalfStudentT(3, s, upper=9)",
        "LogLogistic(k, s, lower=1)", "Censored(Weibull(k, s), right=seen)", "Censored(LogLogistic(k, s), right=seen)",
        "Censored(Exponential(s), left=seen)", "Censored(HalfStudentT(3, s), right=seen)",
        "Censored(LogNormal(m, s), right=seen)", "Censored(Gamma(2, 20 + s), right=seen)",
    ],
    "log(size)": ["Normal(m, s)", "StudentT(k, m, s)", "Censored(Normal(m, s), right=seen)"],
    "log10(size)": ["Normal(m, s)", "Censored(Normal(m, s), right=seen)"],
    "sqrt(amount)": ["Normal(m, s)"],
    "logit(share)": ["Normal(m, s)", "Logistic(m, s)"],
    "share": ["Beta(k, s)", "Beta(mean=p, n=k)", "Beta(mean=p, sd=0.1)"],
    "amount": ["Hurdle(p, Gamma(k, s))", "Hurdle(p, Weibull(k, s))", "ZeroInflated(p, LogNormal(m, s))",
               "Mixture([p, 1], [Choice([0]), LogNormal(m, s)])"],
    "seen": ["Bernoulli(p)"],
    "count": [
        "Binomial(grade + 4, p)", "BetaBinomial(6, k, s)", "Poisson(k)", "NegativeBinomial(k, s)", "Geometric(p)",
        "Poisson(k, upper=6.5)", "ZeroInflated(p, Poisson(k))", "ZeroInflated(p, Binomial(6, q))",
        "Hurdle(p, Poisson(k, upper=9))", "ZeroInflated(p, Geometric(q))",
        "Hurdle(p, NegativeBinomial(k, s))", "Hurdle(p, Binomial(6, q))",
        "Mixture([p, q, 1], [Poisson(k), Hypergeometric(20, 8, 5), DiscreteUniform(0, 5)])",
        "ZeroInflated(p, Censored(Poisson(k), right=(count >= 3)))", "Hurdle(p, Choice([0, 1, 2, 3, 4]))",
        "Censored(Poisson(k), right=seen)", "ZeroInflated(p, Choice([1, 2, 3, 4], [1, 1, k, s]))",
    ],
    "grade": ["Categorical(w)", "Categorical([1, k, s])", "Ordered(b * x, cuts)", "Choice([3, 1, 2], [p, q, 1])"],
    "score": ["Ordered(b * x, [-s, k])"],
    "soil": ["Categorical(logits=[0, m, b * x])"],
}  # fmt: skip
OUTCOMES = [f"{outcome} ~ {law}" for outcome, laws in LAWS.items() for law in laws]
IMPROPER = ["Flat()", "HalfFlat()", "Beta(0, 0)", "Uniform(1, inf)", "Flat(upper=2)"]
OWN_PRIORS = [
    "Flat(lower=0, upper=2)", "VonMises(0, 2)", "VonMises(3, 2)", "Gamma(2, 1, upper=3)", "LogLogistic(2, 1)",
    "SkewNormal(0, 1, 2, lower=0)", "Mixture([1, 1], [Gamma(2, 1), Uniform(0, 4)])", "Choice([0.5, 1, 4])",
    "Choice([1, 2, 4], lower=1.5)",
    "Categorical([1, 2])", "Poisson(2)",
]  # fmt: skip
FORMS = {
    "hierarchy": "real ~ Normal(a + b * standardize(x), s)\na[site] ~ StudentT(4, m * area, k)",
    "column on two plates": "real ~ Normal(a + b * area, s)\na[site] ~ Normal(mu, 1)\nmu = m * area",
    "high power": "real ~ Normal(m + u^6 / 1e24, s)\nu ~ Poisson(10000)",
    "dot": "real ~ Normal(dot(b, x, soil, seen), s)",
    "long dot": "real ~ Normal(dot(b, x, soil, seen, size, amount, share, count, area), s)",
    "conditions": "real ~ Normal(b * (soil == loam) - (x > m) + (seen and not x > b) + ((x > 0) + (size > 2)), s)",
    "if": "real ~ Normal(mu, s) if seen\nsize ~ Normal(mu, k)\nmu = m + b * x",
    "reductions": "real ~ Normal(mean(u, by=site) + sum(u, where=seen) + sd(u + x) + mean(x, by=site), s)\nu = b * x",
    "summaries": "real ~ Normal(u, s)\nu = b * x\nmost = max(u, by=site)\nleast = min(u, where=(u > -9))\n"
    "scatter = sd(u, by=site)",
    "lag": "real ~ Normal(a[year] - g[year - 1], s)\na[year] ~ Normal(0, 1)\ng[year] = 2 * a",
    "list": "real ~ Normal(means[grade], s)\nmeans = [m, b, 1]",
    "correlated": "real ~ Normal(u + v * x + t, s)\n(u, v, t)[site] ~ MvNormal([m, b * area, 0], sd=[k, 1, 2], corr=R)",
    "correlated pair": "real ~ Normal(u + v * x, s)\n(u, v) ~ MvNormal([m, 0], sd=[k, 1], corr=p)",
    "spline": "real ~ Normal(f, s)\nf ~ Spline(x, trend=2, bend=k)",
    "splines by group": "real ~ Normal(f + g, s)\nf[site] ~ Spline(x, trend=k, bend=area)\n"
    "g ~ Spline(size, bend=1, period=2)",
    "Gaussian process": "real ~ Normal(f, s)\nf ~ GP(x, size, sd=k, length=p)",
    "other kernels": "real ~ Normal(f + g + h, 1)\nf[site] ~ GP(x, sd=k * area, length=p * area, kernel=matern32)\n"
    "g ~ GP(year, sd=s, length=2, kernel=exponential)\nh ~ GP(year, sd=1, length=q, kernel=squared_exponential)",
    "gaps": "real ~ Normal(b * sun, s)\nsun ~ Normal(m, k)",
    "discrete gaps": "real ~ Normal(b * wet, s)\nwet ~ Bernoulli(p)",
    "gaps and states": "seen ~ Bernoulli(z * where(wet, p, 0.3))\nwet ~ Bernoulli(q)\nz[site] ~ Bernoulli(0.5)",
    "two outcomes of one state": "z[site] ~ Bernoulli(q)\nseen ~ Bernoulli(z * p)\ncount ~ Poisson(z * k)",
    "nested states": "z[site] ~ Bernoulli(q)\nu[site, year] ~ Bernoulli(z * p)\ncount ~ Poisson(u * k)",
    "two states": "z[site] ~ Bernoulli(q)\nu[site] ~ Choice([0.5, 2, 3])\ncount ~ Poisson(z * u * k)",
    "classes": "z[row] ~ Categorical(w)\nreal ~ Normal(means[z], s)\nmeans = [m, b, 1]",
    "classes of a state": "z[site] ~ Bernoulli(q)\nu[site, year] ~ Categorical(logits=[0, b * z])\n"
    "grade ~ Ordered(m * u + z, cuts)",
    "composites of states": "z[site] ~ Binomial(3, q, lower=1)\n"
    "u[site, year] ~ Mixture([z, 1], [Bernoulli(p), Binomial(2, 0.3)])\ncount ~ ZeroInflated(0.2, Poisson(u * z))",
    "censored states": "z[site] ~ Bernoulli(q)\nu[row] ~ Bernoulli(z * p)\n"
    "size ~ Censored(LogNormal(m * u, s), right=seen)",
    "invalid states": "N[site] ~ Binomial(9, q)\ncount ~ Binomial(N - grade, p)",
    "detection by count": "N[site] ~ Poisson(k)\nseen ~ Bernoulli(1 - (1 - p)^N)",
    "effect of a state": "z[site] ~ Bernoulli(q)\nu[site] ~ Gamma(1 + z, k)\nreal ~ Normal(u, s)",
    "change point": "t ~ DiscreteUniform(1, 4)\ncount ~ Poisson(where(year > t, k, s))",
    "total": "N ~ Poisson(2)\ncount ~ Binomial(N, p)",
    "states under a parameter": "t ~ Bernoulli(0.5)\nz[site] ~ Bernoulli(where(t, p, q))\nseen ~ Bernoulli(z * 0.6)",
    "random walk": "u[first] ~ Normal(0, 2)\nu[year] ~ Normal(u[year - 1] + m, k)\nreal ~ Normal(u, s)",
    "autoregression": "u[first] ~ Normal(m, 2)\nu[year] ~ Normal(m + p * (u[year - 1] - m), k)\nreal ~ Normal(u, s)",
    "growth": "u[site, first] = area\nu[site, year] ~ LogNormal(log(u[site, year - 1]) + m, k)\nreal ~ Normal(u, s)",
    "flat start": "u[first] ~ Flat()\nu[year] ~ Normal(u[year - 1], k)\nreal ~ Normal(u, s)",
    "flat cutpoints": "grade ~ Ordered(b * x, c)\nc ~ Flat()",
    "two chains": "u[first] ~ Normal(0, 1)\nv[first] ~ Normal(0, 1)\nu[year] ~ Normal(u[year - 1] + v[year - 1], k)\n"
    "v[year] ~ Normal(p * u[year - 1], 1)\nreal ~ Normal(u, s)",
    "regimes": "z[first] ~ Categorical([1, 1])\nz[year] ~ Categorical(moves[z[year - 1]])\n"
    "moves = [[p, 1 - p], [0, 1]]\nreal ~ Normal(m * z, s)",
    "longer memory": "z[site, first] ~ Bernoulli(q)\nz[site, first + 1] ~ Bernoulli(q)\n"
    "z[site, year] ~ Bernoulli(inv_logit(b * z[site, year - 1] + m * z[site, year - 2]))\nseen ~ Bernoulli(z * p)",
    "chain within a state": "u[site] ~ Bernoulli(q)\nz[site, first] ~ Bernoulli(u * 0.5)\n"
    "z[site, year] ~ Bernoulli(u * where(z[site, year - 1], p, 0.2))\nseen ~ Bernoulli(z * 0.7)",
    "state within a chain": "z[site, first] ~ Bernoulli(q)\n"
    "z[site, year] ~ Bernoulli(where(z[site, year - 1], p, 0.2))\nu[row] ~ Bernoulli(z * 0.8)\ncount ~ Poisson(u * k)",
    "intervals": "(low, high) ~ Between(Weibull(k, s))",
    "intervals of counts": "(low, high) ~ Between(Poisson(k))",
    "intervals under states": "z[site] ~ Bernoulli(q)\n(low, high) ~ Between(Normal(m * z, s))",
    "counts in classes": "(count, grade, score) ~ Multinomial(w)",
    "classes by logits": "(count, grade, score) ~ Multinomial(logits=[0, m, b * x])",
    "classes under states": "z[site] ~ Bernoulli(q)\n(count, grade) ~ Multinomial([z * p, 1 - z * p])",
    "distance bands": "count ~ Poisson(integral(g * r, r, amount, amount + size))\ng = 1 - exp(-(r / s)^(-k))",
    "integrals": "real ~ Normal(u + integral(integral(t < s, t, 0, r), r, k, x), 9)\n"
    "u = integral(exp(-(r - m)^2), r, -inf, inf)",
    "integral of a state": "z[site] ~ Bernoulli(q)\ncount ~ Poisson(integral(exp(-r * (z + area) / s), r, 0, inf))",
    "counts in time": "N[site, first] ~ Poisson(k)\nN[site, year] ~ Poisson(p * N[site, year - 1] + 1)\n"
    "count ~ Binomial(N, q)",
}  # fmt: skip
EVERY_MODEL = {model: model for model in OUTCOMES} | FORMS
EVERY_MODEL |= {prior: f"real ~ Normal(u, 2)\nu ~ {prior}" for prior in IMPROPER + OWN_PRIORS}
HARDEST = ["composites of states", "regimes", "flat start", "flat cutpoints", "grade ~ Ordered(b * x, cuts)"]
"""To sample. A long run, with GENERATED_TIMES=2 or more, tries all."""


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_every_shipped_config(config):
    analysis = bm.load(config)
    pymc_model = assert_same_density(analysis)
    assert [rv.name for rv in pymc_model.observed_RVs] == list(analysis.model.outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_every_law_and_form(name):
    assert_same_density(analysis_of(EVERY_MODEL[name]))


@pytest.mark.slow
@pytest.mark.parametrize("name", EVERY_MODEL if TIMES > 1 else HARDEST)
def test_every_law_and_form_can_be_sampled(name):
    pymc_model = built(analysis_of(EVERY_MODEL[name]))
    assert_usable(pymc_model)
    if name not in (*IMPROPER, "flat start", "flat cutpoints", "invalid states"):
        for draws in simulated(pymc_model)["prior_predictive"].data_vars.values():
            assert np.isfinite(draws).all()


def test_no_family_is_left_out():
    assert [
        name
        for name in FAMILIES.keys() - {"ICAR", "Related"}
        if not any(f"{name}(" in model for model in EVERY_MODEL.values())
    ] == []


def test_every_function():
    calls = [f"{name}({', '.join(['p', 'q'][: f.arity])})" for name, f in FUNCTIONS.items() if name.isidentifier()]
    calls = [own for own in calls if not own.startswith(("negative", "and", "or", "not", "where"))]
    lines = [
        f"f{number} = {own}" for number, own in enumerate([*calls, "-p^2", "(-p)^2 / (q / 2)", "2^-(p - (q - 1))"])
    ]
    pymc_model = assert_same_density(analysis_of("\n".join(["share ~ Beta(mean=p, n=q)", *lines])))
    assert len(pymc_model.deterministics) == len(lines)


def test_areas_and_relatives(tmp_path):
    (tmp_path / "next.csv").write_text("one,other\n1,2\n2,3\n5,6\n")
    (tmp_path / "kin.csv").write_text("site,A,B,C\nA,1,0.5,0.2\nB,0.5,1,0.3\nC,0.2,0.3,1\n")
    model = "real ~ Normal(u + v, 1)\nu[plot] ~ ICAR(next, sd=s)\nv[site] ~ Related(kin, sd=s)\ns ~ HalfNormal(1)"
    tables = {name: str(tmp_path / f"{name}.csv") for name in ("next", "kin")}
    analysis = unfitted.load({"data": DATA | {"plot": [1, 2, 3, 4, 5, 6] * 2}, "tables": tables, "model": model})
    pymc_model = assert_same_density(analysis)
    assert_usable(pymc_model)
    drawn = pm.draw(pm.do(pymc_model, {"s": 1.0})["u"], 500, random_seed=1)
    assert drawn[:, :3].sum(axis=1) == pytest.approx(0)
    assert np.exp(np.log(drawn[:, :3].var(axis=0)).mean()) == pytest.approx(1, abs=0.15)


def test_levels_that_were_never_seen():
    model = "z[animal] ~ Bernoulli(omega)\ncaptures ~ Binomial(4, z * p)"
    keys = {"data": {"animal": [1, 2, 3], "captures": [1, 2, 4]}, "augment": {"animal": 9}, "model": model}
    pymc_model = assert_same_density(unfitted.load(keys | {"priors": {"omega, p": "Beta(1, 1)"}}))
    assert len(pymc_model.coords["animal"]) == 12


@pytest.mark.parametrize(("strategy", "count"), [(studies, 10), (nested_studies, 3)], ids=["any", "nested"])
def test_generated_models(strategy, count):
    accepted = Counter()

    @examples(count)
    @given(strategy().map(lambda study: pruned(replace(study, questions=()))))
    def check(study):
        try:
            check_summable((analysis := load(study)).model)
        except InputError:
            accepted[False] += 1
            return
        accepted[True] += 1
        assert_same_density(analysis)

    check()
    assert accepted[True] > accepted[False]


@pytest.mark.parametrize(
    "model",
    [
        "count ~ ZeroInflated(p, Poisson(k), upper=5)",
        "count ~ Hurdle(p, BetaBinomial(9, k, s))",
        "real ~ Normal(u, s)\nu ~ Choice([0.5, 1, 4], lower=1)",
    ],
)
def test_what_pymc_cannot_truncate_is_refused(model):
    with pytest.raises(InputError, match="PyMC has no truncated"):
        built(analysis_of(model))
