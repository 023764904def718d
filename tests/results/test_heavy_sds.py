"""An sd that a few far draws decide is withheld, and its mean is kept."""

import numpy as np
import pytest

import bayesmodels as bm


@pytest.mark.parametrize(("events", "sd"), [(2, np.nan), (6, 1.2)])
def test_a_mean_lifetime_has_an_sd_only_if_there_is_one(events, sd):
    """It is inverse gamma, with the events for its shape and the total time for its scale."""
    model = "t ~ Exponential(rate)\nrate ~ Gamma(0.001, 0.001)\nlife = 1 / rate"
    fit = bm.fit({"model": model, "data": {"t": [2.0] * events}})
    answer, expected = fit.ask("1 / rate"), pytest.approx([2 * events / (events - 1), sd], rel=0.06, nan_ok=True)
    assert [answer.mean, answer.sd] == expected and fit.summary.loc["life", ["mean", "sd"]].tolist() == expected
