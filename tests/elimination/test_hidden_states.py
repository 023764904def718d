"""Summed likelihoods and recovered states, against brute-force enumeration."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import ABUNDANCE, OCCUPANCY, load, survey
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.plan import make_plan
from bayesmodels.elimination.states import LOOP_FROM, draw_states

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
chances = st.floats(0.05, 0.95)


@settings(max_examples=20)
@given(
    visits=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=2, max_size=7),
    psi=chances,
    q=chances,
    p=chances,
    false=chances,
)
def test_two_interacting_states_with_false_positives(visits, psi, q, p, false):
    site, seen = np.array(visits).T
    model = f"""
        z[site] ~ Bernoulli({psi})
        breeding[site] ~ Bernoulli(z[site] * {q})
        seen ~ Bernoulli(where(z[site], {p} / (2 - breeding[site]), {false}))
    """
    fit, codes = bm.fit(load(model, {"site": site, "seen": seen})), np.unique(site, return_inverse=True)[1]
    states = np.array(list(product([0, 1], repeat=2 * (codes.max() + 1))))
    z, breeding = np.split(states, 2, axis=1)
    joint = (stats.bernoulli.pmf(z, psi) * stats.bernoulli.pmf(breeding, z * q)).prod(axis=1)
    joint *= stats.bernoulli.pmf(seen, np.where(z, p / (2 - breeding), false)[:, codes]).prod(axis=1)
    assert fit.log_evidence == pytest.approx(np.log(joint.sum()))
    assert fit.summary["mean"].tolist() == pytest.approx(joint @ states / joint.sum())
    assert fit.ask("sum(z * breeding)").mean == pytest.approx(
        joint @ (z * breeding).sum(axis=1) / joint.sum(), abs=0.03
    )


def test_occupancy_against_a_grid_over_the_hand_summed_likelihood():
    data = survey()
    hits = data.groupby("site").seen.sum().to_numpy()
    psi, p = (axis[..., None] for axis in np.meshgrid(*[np.arange(0.0025, 1, 0.005)] * 2))
    present = psi * p**hits * (1 - p) ** (3 - hits)
    sites = present + (1 - psi) * (hits == 0)
    joint = sites.prod(axis=-1, keepdims=True) * stats.beta.pdf(psi, 2, 2) * stats.beta.pdf(p, 2, 2)
    occupied = (joint * present / sites).sum(axis=(0, 1)) / joint.sum()
    fit = bm.fit(load(OCCUPANCY, data))
    recovered = fit.summary.filter(like="z[", axis=0)["mean"].to_numpy()
    assert fit.log_evidence == pytest.approx(np.log(joint.mean()), abs=1e-3)
    assert np.all(recovered[hits > 0] == 1)
    assert recovered == pytest.approx(occupied, abs=0.03)
    assert fit.ask("sum(z)").mean == pytest.approx(occupied.sum(), abs=0.3)
    assert fit.ask("P(z(site=new) == 1)").mean == pytest.approx((joint * psi).sum() / joint.sum(), abs=0.03)


@pytest.mark.parametrize("size", [4, 300])
@pytest.mark.slow
def test_abundance_picks_a_bound_that_leaves_nothing_out(size):
    rng = np.random.default_rng(0)
    counts = rng.binomial(rng.poisson(size, (5, 1)), 0.5, (5, 3))
    fit = bm.fit(
        load(ABUNDANCE.replace("size = 4", f"size = {size}"), {"site": np.repeat(range(5), 3), "count": counts.ravel()})
    )
    n, p, lam = np.arange(8 * size + 40), np.arange(0.04, 0.97, 0.004), np.geomspace(size / 4, 5 * size, 400)
    detection = stats.binom.pmf(counts[:, :, None, None], n, p[:, None]).prod(axis=1)
    poisson = stats.poisson.pmf(n[:, None], lam)
    sites = detection @ poisson
    joint = sites.prod(axis=0) * stats.beta.pdf(p, 8, 8)[:, None] * stats.gamma.pdf(lam, 8, scale=size / 8) * lam
    first = np.nansum(joint * ((detection[0] * n) @ poisson) / sites[0]) / joint.sum()
    assert fit.trustworthy, fit.problems
    assert fit.record["diagnostics"]["mass_left_out"] < 3e-4
    assert fit.summary.loc["lam", "mean"] == pytest.approx(
        (joint * lam).sum() / joint.sum(), abs=0.1 * fit.summary.loc["lam", "sd"]
    )
    assert fit.summary.loc["N[0]", "mean"] == pytest.approx(first, abs=0.1 * fit.summary.loc["N[0]", "sd"])


def test_a_change_point():
    y = np.r_[np.random.default_rng(0).poisson(5, 12), np.random.default_rng(1).poisson(2, 10)]
    model = "y ~ Poisson(where(t <= k, early, late))\nk ~ DiscreteUniform(1, 21)\nearly, late ~ Gamma(2, 0.5)"
    fit, k = bm.fit(load(model, {"t": np.arange(1, 23), "y": y})), np.arange(1, 22)
    before = np.cumsum(y)[:-1]
    logs = sum(special.gammaln(2 + s) - (2 + s) * np.log(0.5 + n) for s, n in ((before, k), (y.sum() - before, 22 - k)))
    assert fit.summary.loc["k", "mean"] == pytest.approx(k @ special.softmax(logs), abs=0.15)


def test_a_class_per_row_is_the_mixture():
    data, values = line_of_two_groups(), {"w": np.array([[0.3]]), "m": np.array([[2.5]])}
    model = "c[row] ~ Bernoulli(w)\ny ~ Normal(c[row] * m, 1)\nw ~ Beta(2, 2)\nm ~ Normal(3, 1)"
    plan = make_plan(load(model, data).model)
    expected = np.log(0.3 * stats.norm.pdf(data.y, 2.5) + 0.7 * stats.norm.pdf(data.y))
    assert plan.steps[0].integrate(values)[0].ravel() == pytest.approx(expected)


def line_of_two_groups():
    return pd.DataFrame({"y": np.random.default_rng(0).normal([0, 3] * 10)})


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("z[site] ~ Bernoulli(0.5)\nseen ~ Bernoulli(mean(z))", "other groups"),
        ("n[site] ~ DiscreteUniform(1, 1e9)\nseen ~ Bernoulli(1 / n[site])", "possible values"),
    ],
)
def test_what_cannot_be_summed_is_refused_with_the_reason(model, reason):
    with pytest.raises(bm.InputError, match=reason):
        bm.fit(load(model, survey()))


@pytest.mark.parametrize("draws", [LOOP_FROM // 4, LOOP_FROM])
def test_states_are_drawn_in_proportion_to_their_weights(draws):
    rng, weights = np.random.default_rng(1), np.array([[0, 5.0], [1, 0], [2, 2], [7, 0]])
    chosen = np.vstack([draw_states(np.tile(weights, (draws, 1, 1)), draws, rng) for _ in range(40)])
    shares = np.array([np.mean(chosen == state, axis=0) for state in range(len(weights))])
    assert shares == pytest.approx(weights / weights.sum(axis=0), rel=0.1)


@pytest.mark.parametrize(
    ("line", "likelihood"),
    [
        ("Binomial(N - removed, p)", lambda y, left, p: stats.binom.pmf(y, left, p)),
        ("Normal(sqrt(N - removed) * p, 5)", lambda y, left, p: stats.norm.pdf(y, np.sqrt(left) * p, 5)),
    ],
)
def test_a_state_that_makes_an_argument_invalid_has_no_probability(line, likelihood):
    y, removed = np.array([12, 7, 3]), np.array([0, 12, 19])
    fit = bm.fit(load(f"y ~ {line}\nN ~ DiscreteUniform(0, 80)\np ~ Beta(2, 2)", {"y": y, "removed": removed}))
    n, p = np.arange(81)[:, None], np.arange(0.0005, 1, 0.001)
    joint = np.nan_to_num(np.prod([likelihood(k, n - gone, p) for k, gone in zip(y, removed)], axis=0))
    joint *= stats.beta.pdf(p, 2, 2)
    assert fit.trustworthy, fit.problems
    assert fit.log_evidence == pytest.approx(np.log(joint.mean()), abs=1e-3)
    assert fit.summary.loc["N", "mean"] == pytest.approx((joint * n).sum() / joint.sum(), abs=0.5)
