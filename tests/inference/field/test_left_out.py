"""Scores of units that sway a field, against ratios of evidences by quadrature. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.inference.field.left_out import scores_without
from bayesmodels.results.compare import leave_one_out
from bayesmodels.results.pointwise import units_of

pytestmark = pytest.mark.slow

SDS = (np.arange(50) + 0.5) / 20
COUNTS = "k ~ Poisson(exp(a + u[g]))\nu[g] ~ Normal(0, s)\na ~ Normal(0, 2)\ns ~ HalfNormal(1)"
COMMUNITY = """z[g, site] ~ Bernoulli(inv_logit(a + u[g]))
k ~ Binomial(2, z[g, site] * 0.4)
u[g] ~ Normal(0, s)
a ~ Normal(0, 2)
s ~ HalfNormal(1)"""
AREAS = "y ~ Normal(a + u[g], sigma)\nu[g] ~ ICAR(pairs, sd=s)\na ~ Normal(0, 3)\ns, sigma ~ HalfNormal(1)"


def exact_scores(data, likelihood, rows):
    """For a model in a + u[g], from the likelihood of each k at values of that sum."""
    sums = np.linspace(-12, 12, 1201)
    a, s = (grid.ravel() for grid in np.meshgrid(np.linspace(-4, 4, 81), SDS))
    cells = special.softmax(stats.norm.logpdf(sums[:, None], a, s), axis=0)

    def log_evidence(table):
        groups = np.array([np.prod([likelihood(k, sums) for k in own], axis=0) for _, own in table.groupby("g").k])
        logs = np.log(groups @ cells + 1e-300).sum(axis=0)
        return special.logsumexp(logs + stats.norm.logpdf(a, 0, 2) + stats.halfnorm.logpdf(s))

    return [log_evidence(data) - log_evidence(data.drop(row)) for row in rows]


def found_scores(text, data, rows):
    fit = bm.fit(load(text, data), method="field")
    units = [{"k": data.index == row} for row in rows]
    with np.errstate(all="ignore"):
        return scores_without(fit.model, fit.result.values, units, np.random.default_rng(0))


def test_counts_that_each_have_their_own_effect():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"g": np.arange(60), "k": rng.poisson(np.exp(rng.normal(1.5, 1.2, 60)))})
    rows = [data.k.idxmin(), data.k.idxmax(), 0, 1, 2]
    exact = exact_scores(data, lambda k, sums: stats.poisson.pmf(k, np.exp(sums)), rows)
    assert found_scores(COUNTS, data, rows) == pytest.approx(exact, abs=0.07)


def test_sites_whose_states_are_summed_out():
    rng = np.random.default_rng(2)
    g = np.repeat(np.arange(45), 6)
    k = rng.binomial(2, 0.4 * rng.binomial(1, special.expit(rng.normal(0, 1.5, 45)[g])))
    data = pd.DataFrame({"g": g, "site": np.tile(np.arange(6), 45), "k": k})

    def likelihood(k, sums):
        return special.expit(sums) * stats.binom.pmf(k, 2, 0.4) + special.expit(-sums) * (k == 0)

    rows = [data.k.idxmin(), data.k.idxmax(), 100]
    assert found_scores(COMMUNITY, data, rows) == pytest.approx(exact_scores(data, likelihood, rows), abs=0.05)


def test_a_map_of_precise_measurements_is_scored_without_refits(tmp_path):
    size, rng = 60, np.random.default_rng(3)
    steps = np.diff(np.eye(size), axis=0)
    spread = np.linalg.inv(steps.T @ steps + 1 / size) - 1 / size
    spread /= np.exp(np.log(spread.diagonal()).mean())
    y = rng.multivariate_normal(np.ones(size), spread + 0.2**2 * np.eye(size))
    pd.DataFrame({"from": np.arange(size - 1), "to": np.arange(1, size)}).to_csv(tmp_path / "pairs.csv", index=False)
    fit = bm.fit(load(AREAS, {"g": np.arange(size), "y": y}, tables={"pairs": str(tmp_path / "pairs.csv")}))
    logs, of_rows = [], []
    for s in 1.5 * SDS:
        for sigma in SDS / 4:
            precision = np.linalg.inv(9 + s**2 * spread + sigma**2 * np.eye(size))
            prior = stats.halfnorm.logpdf([s, sigma]).sum()
            logs.append(prior + (np.linalg.slogdet(precision)[1] - y @ precision @ y) / 2)
            of_rows.append(stats.norm.logpdf(precision @ y / precision.diagonal(), 0, precision.diagonal() ** -0.5))
    exact = -special.logsumexp(special.log_softmax(logs)[:, None] - of_rows, axis=0)
    found = leave_one_out(fit, units_of(fit.model, fit.result.values), np.arange(size))
    assert (found.refits, found.problems) == (0, [])
    assert found.elpd == pytest.approx(exact, abs=0.1)
    assert found.elpd.sum() == pytest.approx(exact.sum(), abs=0.5)
