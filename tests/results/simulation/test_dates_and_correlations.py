"""Simulated dates are dates, and correlations can be given."""

import numpy as np
import pandas as pd
import pytest
from models import load

from bayesmodels.errors import InputError
from bayesmodels.results.simulation.simulate import refitted_to, simulate

DAYS = {"day": ["2024-05-01", "", "2024-05-03", "2024-05-04"]}
EFFECTS = "y ~ Normal(a + b + c, 1)\n(a, b, c)[g] ~ MvNormal([0, 0, 0], sd=[1, 1, 1], corr=R)\nR ~ LKJ(2)"


def test_dates_are_written_as_dates_and_read_back_as_the_same_numbers():
    analysis = load("day ~ Censored(Normal(m, 1e-7), right=(day >= 2024-05-04))\nm ~ Normal(0, 1e7)", DAYS)
    simulation = simulate(analysis, 1, {"m": 19844.75})
    assert list(simulation.frames[0]["day"][:2]) == ["2024-05-01 18:00:00", ""]
    assert refitted_to(analysis, simulation).model.likelihood("day").observed == pytest.approx([19844.75] * 3, abs=1e-6)
    assert set(simulate(analysis, 1, {"m": 20000}).frames[0]["day"]) == {"2024-05-04", ""}
    with pytest.raises(InputError, match="leave the calendar"):
        simulate(analysis, 1, {"m": -1e6})


def test_given_correlations_are_those_of_the_simulated_effects():
    given = {"R[a,b]": 0.6, "R[a,c]": -0.5, "R[b,c]": 0.2}
    simulation = simulate(load(EFFECTS, pd.DataFrame({"g": range(3000), "y": 0.5})), 1, given)
    assert simulation.truth[list(given)].to_dict() == pytest.approx(given)
    found = np.corrcoef([simulation.values[name][0] for name in "abc"])
    assert found[np.triu_indices(3, 1)] == pytest.approx(list(given.values()), abs=0.06)


@pytest.mark.parametrize("given", [{"R[a,b]": 0.5}, {"R": -0.6}, {"R": 1}])
def test_correlations_that_make_no_matrix_are_refused(given):
    with pytest.raises(InputError, match="positive definite"):
        simulate(load(EFFECTS, {"g": [1, 2], "y": 0.5}), 1, given)
