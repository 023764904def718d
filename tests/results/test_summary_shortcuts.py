"""States that never vary, and members that repeat, get the rows that they would get on their own."""

import arviz_stats
import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm
from bayesmodels.config.schema import Interval
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.summary import summarise

SITES, DRAWS = 12, 800


@pytest.fixture(scope="module")
def model():
    data = pd.DataFrame({"site": range(SITES), "wet": np.arange(SITES) % 3, "y": np.arange(SITES) % 2})
    lines = ["z[site] ~ Bernoulli(psi)", "logit(psi) = b * wet + u[site]", "y ~ Bernoulli(0.5 * z[site])"]
    return bm.load({"model": [*lines, "b ~ Normal(0, 1)", "u[site] ~ Normal(0, 1)"]}, data).model


@pytest.mark.parametrize("differs_later", [False, True])
def test_each_row_is_of_its_own_draws(model, differs_later):
    rng = np.random.default_rng(0)
    z = (rng.random((DRAWS, SITES)) < [0, 1, 0.3, 1, 0.8, 0] * 2).astype(np.int8)
    b, u = rng.standard_normal((DRAWS, 1)), np.zeros((DRAWS, SITES))
    if differs_later:
        u[1:] = rng.standard_normal((DRAWS - 1, SITES))
    summary = summarise(model, Posterior("nuts", "", 4, {"z": z, "b": b, "u": u}), Interval())
    for name, draws in {"z": z, "psi": 1 / (1 + np.exp(-b * (np.arange(SITES) % 3) - u))}.items():
        rows, varies = summary.loc[model.element_names(name)], np.ptp(draws, axis=0) > 0
        assert rows["mean"].to_numpy() == pytest.approx(draws.mean(axis=0))
        assert rows["sd"].to_numpy() == pytest.approx(draws.std(axis=0, ddof=1))
        ess = [float(arviz_stats.ess(1.0 * own.reshape(4, -1))) for own in draws.T[varies]]
        assert rows["ess_bulk"][varies].to_numpy() == pytest.approx(ess, rel=0.02)
        fixed = rows[~varies]
        assert (fixed[["median", "lower", "upper"]].to_numpy() == draws[0, ~varies, None]).all()
        assert (fixed.filter(like="mcse") == 0).all(axis=None)
        assert fixed[["r_hat", "ess_bulk", "ess_tail"]].isna().all(axis=None)
