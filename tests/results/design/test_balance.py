"""A planned survey keeps the balance of its treatments, and the order of its true values."""

import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm


@pytest.mark.parametrize("seed", range(4))
def test_each_site_keeps_a_day_and_a_night(seed):
    rows = pd.DataFrame({"site": np.repeat(range(6), 4), "visit": [1, 2, 3, 4] * 6, "time": ["day", "night"] * 12})
    rows = rows.assign(week=rows.visit).drop([3, 7, 11, 15])
    config = {"model": "y ~ Normal(b * (time == night) + b * week + u[site], 1)\nb, u[site] ~ Normal(0, 1)"}
    (smaller,) = bm.simulate(config, sizes={"visit": 2}, data=rows, seed=seed).frames
    assert smaller.groupby("site").time.nunique().tolist()[4:] == [2, 2]


@pytest.mark.parametrize("seed", range(4))
def test_each_dose_keeps_its_share(seed):
    config = {"model": "y ~ Normal(b * dose, 1)\nb ~ Normal(0, 1)"}
    (smaller,) = bm.simulate(config, sizes={"row": 6}, data=pd.DataFrame({"dose": [0, 1, 10] * 10}), seed=seed).frames
    assert sorted(smaller.dose) == [0, 0, 1, 1, 10, 10]


@pytest.mark.parametrize("seed", range(3))
def test_half_a_factorial_keeps_every_factor(seed):
    cells = pd.MultiIndex.from_product([[0, 1]] * 3, names=[*"pqr"]).to_frame(index=False)
    config = {"model": "y ~ Normal(dot(b, p, q, r), 1)\nb ~ Normal(0, 1)"}
    (half,) = bm.simulate(config, sizes={"row": 4}, data=cells, seed=seed).frames
    assert half[[*"pqr"]].astype(float).sum().tolist() == [2, 2, 2]


def test_true_values_keep_to_a_bound_that_is_an_unknown():
    config = {"model": "y ~ Normal(where(g, b, a), 1)\na ~ Normal(0, 2)\nb ~ Normal(0, 2, lower=a)"}
    rows = pd.DataFrame({"g": [0, 1] * 5})
    with pytest.raises(bm.InputError, match="beyond the bound that its prior takes from `a`"):
        bm.design(config, {"row": [10]}, {"b": 0}, data=rows, replicates=20)
    assert not bm.design(config, {"row": [10]}, {"a": -1, "b": 1}, data=rows, replicates=20).problems
