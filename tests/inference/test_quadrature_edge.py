"""Quadrature is checked where its own failure would keep the draws away."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from unfitted import load

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, make_plan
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
