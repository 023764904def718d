"""Quadrature is checked where its own failure would keep the draws away."""

import numpy as np
import pandas as pd
import pytest
from unfitted import load

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, make_plan
from bayesmodels.inference.refine import is_accurate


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
