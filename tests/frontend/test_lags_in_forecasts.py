"""Past the last step, a lagged column has the value that it is set to, or else its group's own."""

import pandas as pd
import pytest
from unfitted import answers, load

from bayesmodels import InputError

SITES = pd.DataFrame(
    {"site": list("AABB"), "year": [1, 2, 1, 2], "x": [1, 1, 3, 3], "cull": [1, 2, 4, 8], "y": [0, 0, 1, 1]}
)


def forecast(mean, question):
    """The fitted values are 1 and 2 at site A, and 3 and 4 at site B."""
    model = f"n[site, first] ~ Normal(0, 1)\nn[site, year] ~ Normal({mean}, 1e-9)\nmu = 10 * x\ny ~ Normal(n + mu, 1)"
    return answers(load({"model": model}, SITES), question)["Q"][0]


def test_an_autoregression_returns_to_its_groups_own_mean():
    mean = "mu + 0.5 * (n[site, year - 1] - mu[site, year - 1])"
    assert forecast(mean, "n(site=A, year=5)") == pytest.approx(10 - 8 / 8)
    assert forecast(mean, "sum(n(year=5))") == pytest.approx(40 - 8 / 8 - 26 / 8)
    assert forecast(mean, "n(site=A, year=5, x=2)") == pytest.approx(20 - 8 / 8)


def test_a_lagged_column_that_is_set_holds_after_its_last_observed_value():
    mean = "n[site, year - 1] - cull[site, year - 1]"
    assert forecast(mean, "n(site=B, year=5, cull=0.5)") == pytest.approx(4 - 8 - 0.5 - 0.5)
    with pytest.raises(InputError, match="lies past the last step"):
        forecast(mean, "n(site=B, year=5)")


def test_an_outcome_that_has_not_varied_is_not_taken_to_stay():
    with pytest.raises(InputError, match="lies past the last step"):
        forecast("n[site, year - 1] + y[site, year - 1]", "n(site=B, year=5)")
