"""A smaller survey keeps the balance of its treatments."""

import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm


@pytest.mark.parametrize("seed", range(4))
def test_each_site_keeps_a_day_and_a_night(seed):
    rows = pd.DataFrame({"site": np.repeat(range(6), 4), "visit": [1, 2, 3, 4] * 6, "time": ["day", "night"] * 12})
    config = {"model": "y ~ Normal(b * (time == night) + u[site], 1)\nb, u[site] ~ Normal(0, 1)"}
    (smaller,) = bm.simulate(config, sizes={"visit": 2}, data=rows, seed=seed).frames
    assert smaller.groupby("site").time.nunique().tolist() == [2] * 6


@pytest.mark.parametrize("seed", range(4))
def test_each_dose_keeps_its_share(seed):
    config = {"model": "y ~ Normal(b * dose, 1)\nb ~ Normal(0, 1)"}
    (smaller,) = bm.simulate(config, sizes={"row": 6}, data=pd.DataFrame({"dose": [0, 1, 10] * 10}), seed=seed).frames
    assert sorted(smaller.dose) == [0, 0, 1, 1, 10, 10]
