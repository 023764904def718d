"""Simulated series read their simulated past, and never the observed one."""

import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm

FATES = pd.DataFrame({"bird": np.repeat(["A", "B"], 4), "week": [1, 2, 3, 4] * 2, "alive": [1, 0, 0, 0, 0, 1, 1, 1]})


def simulated(text, data, **options):
    return bm.simulate({"model": text}, data=data, seed=1, **options).frames[0]


def test_an_outcome_lags_itself_along_two_clocks():
    grid = pd.DataFrame({"i": np.repeat([1, 2, 3], 3), "j": [1, 2, 3] * 3, "y": [1, 1, 1, 1, 0, 0, 1, 0, 0]})
    frame = simulated("y ~ Normal(y[i - 1, j] + y[i, j - 1], s)\ns ~ HalfNormal(1e-9)", grid)
    assert frame["y"].tolist() == pytest.approx([1, 1, 1, 1, 2, 3, 1, 3, 6])


@pytest.mark.parametrize("condition", ["alive[bird, week - 1]", "week <= max(week, by=bird, where=alive) + 1"])
def test_an_if_cannot_choose_rows_by_values_that_are_simulated(condition):
    with pytest.raises(bm.InputError, match="its `if` reads the outcome `alive`"):
        simulated(f"alive ~ Bernoulli(phi) if {condition}\nphi ~ Beta(1, 1)", FATES, values={"phi": 1 - 1e-9})


def test_an_if_may_read_the_first_capture():
    text = "alive ~ Bernoulli(phi) if week > min(week, by=bird, where=alive)\nphi ~ Beta(1, 1)"
    assert simulated(text, FATES, values={"phi": 1 - 1e-9})["alive"].tolist() == [1, 1, 1, 1, 0, 1, 1, 1]


def test_further_steps_keep_the_distance_between_surveys():
    text = "n[first] ~ Normal(0, 1)\nn[year] ~ Normal(n[year - 1], 1)\ny ~ Normal(n, 1)"
    frame = simulated(text, pd.DataFrame({"year": [2000, 2005, 2010], "y": [1, 2, 3]}), sizes={"year": 21})
    assert frame["year"].tolist() == [2000, 2005, 2010, 2015, 2020]
