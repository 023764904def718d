"""A chain with curved steps, in coordinates that have no spike where its noise is 0."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.plan import make_plan
from bayesmodels.elimination.transforms import Centring
from bayesmodels.inference.centring import with_centrings
from tests.unfitted import load

COUNTS = pd.DataFrame({"year": range(6), "y": [20, 33, 45, 63, 70, 76]})
RICKER = "LogNormal(log(N[year - 1]) + 0.6 * (1 - N[year - 1] / 80), s)"


def keys(first, step):
    return {"model": ["s ~ HalfNormal(0.2)", f"N[first] {first}", f"N[year] ~ {step}", "y ~ Poisson(N)"]}


@pytest.mark.parametrize("first", ["~ LogNormal(3, 1)", "~ Uniform(0, 100)"])
@pytest.mark.parametrize("step", [RICKER, "StudentT(4, 3 * N[year - 1]^0.8, 20 * s)"])
def test_the_coordinates_have_their_jacobian_and_their_inverse(first, step):
    anchor, plan = COUNTS.y.to_numpy(float), make_plan(load(keys(first, step), COUNTS).model)
    plan = with_centrings(plan, {"N": Centring(np.full(6, 2.0), np.arange(6.0), anchor=anchor)})
    transform = plan.transform(plan.free[1], {"s": np.array([[0.2]])})
    free = np.random.default_rng(0).normal(size=(1, 6))
    value, log_jacobian = transform.constrain(free)
    above, below = (transform.constrain(free + sign * 1e-5 * np.eye(6))[0] for sign in (1, -1))
    assert log_jacobian.sum() == pytest.approx(np.linalg.slogdet((above - below) / 2e-5)[1], abs=1e-6)
    assert transform.unconstrain(value) == pytest.approx(free)


@pytest.mark.parametrize("first", ["= 0", "~ Uniform(-1, 0)"])
def test_a_chain_in_logs_may_begin_where_there_is_no_log(first):
    """As a reintroduction does."""
    counts = COUNTS.assign(y=COUNTS.y.where(COUNTS.year > 0))
    plan = make_plan(load(keys(first, "LogNormal(log(N[year - 1] + 20), s)"), counts).model)
    plan = with_centrings(plan, {"N": Centring(np.zeros(6), np.zeros(6), anchor=np.full(6, 30.0))})
    transform = plan.transform(plan.free[1], {"s": np.array([[0.2]])})
    free = np.array([[0.0, 1.5, -1, 0.3, 0, 2]])
    (sizes,), _ = transform.constrain(free)
    assert sizes[1] == pytest.approx((sizes[0] + 20) * np.exp(0.2 * 1.5))
    assert transform.unconstrain(sizes[None]) == pytest.approx(free)


@pytest.mark.slow
def test_a_ricker_model_that_needs_little_noise_agrees_with_importance_sampling():
    rng, size = np.random.default_rng(0), 300_000
    s, sizes = np.abs(rng.normal(0, 0.2, size)), [rng.lognormal(3, 0.3, size)]
    for _ in range(5):
        sizes.append(rng.lognormal(np.log(sizes[-1]) + 0.6 * (1 - sizes[-1] / 80), s))
    logs = stats.poisson.logpmf(COUNTS.y.to_numpy()[:, None], sizes).sum(axis=0)
    fit = bm.fit(bm.load(keys("~ LogNormal(3, 0.3)", RICKER), COUNTS))
    assert fit.trustworthy
    assert fit.ask("s").mean == pytest.approx(special.softmax(logs) @ s, rel=0.07)
    assert fit.ask("N[5]").mean == pytest.approx(special.softmax(logs) @ sizes[-1], rel=0.01)
