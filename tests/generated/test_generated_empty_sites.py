"""A model in which a hidden count may be 0 is refused, or has the density that it has just beside 0."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import make_plan

from .agreement import examples

Y, R = np.array([0, 2, 0, 1.0]), 0.7
SIZES = {
    "r * N": lambda n: R * n,
    "exp(r + log(N))": lambda n: np.exp(R) * n,
    "exp(r * log(r * N))": lambda n: (R * n) ** R,
    "sqrt(r * N)": lambda n: np.sqrt(R * n),
    "N * exp(-r * log(N))": lambda n: n ** (1 - R),
    "N * exp((r - 1) * log(N))": lambda n: n**R,
    "r * N + 1e-12": lambda n: R * n + 1e-12,
}
LAWS = {
    "Poisson({})": lambda size: stats.poisson.logpmf(Y, size),
    "NegativeBinomial(mean={}, shape=2)": lambda size: stats.nbinom.logpmf(Y, 2, 2 / (2 + size)),
    "NegativeBinomial(mean={0}, shape={0})": lambda size: stats.nbinom.logpmf(Y, size, 0.5),
    "Binomial(3, inv_logit(log({})))": lambda size: stats.binom.logpmf(Y, 3, size / (1 + size)),
    "BetaBinomial(3, a={}, b=2)": lambda size: stats.betabinom.logpmf(Y, 3, size, 2),
    "ZeroInflated(0.2, BetaBinomial(3, a={}, b=2))": lambda size: np.log(
        0.2 * (Y == 0) + 0.8 * stats.betabinom.pmf(Y, 3, size, 2)
    ),
    "Censored(Exponential(rate={}), right=(y >= 2))": lambda size: (Y < 2) * np.log(size) - size * Y,
}


def holds(law, size):
    statements = f"N[row] ~ Binomial(2, 0.5)\nr ~ LogNormal(0, 1)\ny ~ {law.format(size)}"
    try:
        model = load(statements, {"y": Y}).model
    except bm.InputError as refusal:
        assert "that state would be lost" in str(refusal) and "1e-12" not in size
        return
    by_state = LAWS[law](SIZES[size](np.array([[1e-200], [1], [2]]))) + np.log([[0.25], [0.5], [0.25]])
    with np.errstate(all="ignore"):
        value, slope = Density(make_plan(model)).gradient(np.log([R]))
    assert value == pytest.approx(special.logsumexp(by_state, axis=0).sum() + stats.norm.logpdf(np.log(R)))
    assert np.isfinite(slope).all()


@examples(6)
@given(law=st.sampled_from(list(LAWS)), size=st.sampled_from(list(SIZES)))
def test_an_empty_site_keeps_its_state(law, size):
    holds(law, size)


@pytest.mark.parametrize(
    ("law", "size"),
    [
        ("Poisson({})", "exp(r + log(N))"),
        ("Poisson({})", "N * exp((r - 1) * log(N))"),
        *((law, "r * N") for law in list(LAWS)[-3:]),
    ],
)
def test_the_usual_ways_to_write_one(law, size):
    holds(law, size)


def test_a_full_site_keeps_its_state_too():
    model = load(
        "N[row] ~ Binomial(2, 0.5)\nr ~ Normal(0, 1)\ny ~ Binomial(2, inv_logit(logit(N / 2) + r))", {"y": Y}
    ).model
    by_state = stats.binom.pmf(Y, 2, np.array([[0], [special.expit(R)], [1]]))
    value, slope = Density(make_plan(model)).gradient(np.array([R]))
    assert value == pytest.approx(np.log([0.25, 0.5, 0.25] @ by_state).sum() + stats.norm.logpdf(R))
    assert np.isfinite(slope).all()


CHANCES = {
    "1 - exp(-r / N)": lambda n: -np.expm1(-R / n),
    "inv_logit(1 - r / N)": lambda n: special.expit(1 - R / n),
    "inv_logit(1 / (r * N))": lambda n: special.expit(1 / (R * n)),
    "inv_logit(r * N^(-r))": lambda n: special.expit(R * n**-R),
    "inv_logit(r * N^r)": lambda n: special.expit(R * n**R),
}


@pytest.mark.parametrize("chance", CHANCES)
def test_a_chance_that_divides_by_the_count(chance):
    model = load(f"N[row] ~ Binomial(2, 0.5)\nr ~ LogNormal(0, 1)\ny ~ Binomial(N, {chance})", {"y": Y}).model
    counts = np.arange(3.0)[:, None]
    by_state = stats.binom.pmf(Y, counts, CHANCES[chance](np.maximum(counts, 1)))
    value, slope = Density(make_plan(model)).gradient(np.log([R]))
    assert value == pytest.approx(np.log([0.25, 0.5, 0.25] @ by_state).sum() + stats.norm.logpdf(np.log(R)))
    assert np.isfinite(slope).all()
