"""Simulation-based calibration passes a right engine, and catches a wrong one."""

import numpy as np
import pytest
from models import OCCUPANCY, load, survey

import bayesmodels as bm
from bayesmodels.elimination.transforms import Transform
from bayesmodels.results.simulation.ranks import p_uniform

RATE = "k ~ Binomial(4, p)\np ~ Beta(2, 2)"


@pytest.mark.slow
@pytest.mark.parametrize(("method", "replicates"), [("exact", 200), ("grid", 100), ("proposal", 40)])
def test_a_right_engine_is_calibrated(method, replicates):
    calibration = bm.calibrate(load(RATE, {"k": [1]}), replicates, method)
    assert calibration.trustworthy, calibration.problems
    assert calibration.table.loc[0, "coverage_95"] == pytest.approx(0.95, abs=0.1)


@pytest.mark.slow
def test_hidden_states_and_their_sum_are_calibrated():
    calibration = bm.calibrate(load(OCCUPANCY, survey(), questions={"occupied": "sum(z)"}), 30)
    assert calibration.trustworthy, calibration.problems
    assert {"psi", "z[0]", "occupied"} <= set(calibration.table["quantity"])


def test_a_dropped_jacobian_is_caught(monkeypatch):
    right = Transform.constrain
    monkeypatch.setattr(Transform, "constrain", lambda self, free: (right(self, free)[0], 0.0 * free))
    calibration = bm.calibrate(load("y ~ Poisson(m / 10)\nm ~ Gamma(2, 1)", {"y": [1]}), 100, "grid")
    assert "do not fall evenly" in calibration.problems[0]


def test_simulated_data_follow_the_given_values_and_keep_the_design():
    analysis = load(
        "y ~ Normal(a + 2 * x, 0.1)\nz ~ Normal(y, 0.1)\na ~ Normal(0, 1)",
        {"x": [0, 1, 2], "y": [0, 0, 0], "z": [0, None, 0]},
    )
    (frame,) = bm.simulate(analysis, {"a": 50}).frames
    assert frame["y"].tolist() == pytest.approx([50, 52, 54], abs=0.5)
    assert frame["z"].tolist() == pytest.approx([50, np.nan, 54], abs=0.7, nan_ok=True)
    with pytest.raises(bm.InputError, match="not an unknown"):
        bm.simulate(analysis, {"c": 1})


def test_even_ranks_are_rejected_no_more_often_than_the_p_value_says():
    p = np.array([p_uniform(ranks) for ranks in np.random.default_rng(0).random((15_000, 20))])
    # The smallest level is that of one among 30 quantities. Each bound is the binomial's 99% quantile.
    for level, most in ((0.01 / 30, 11), (0.01, 179)):
        assert np.sum(p < level) <= most
    assert np.mean(p < 0.05) > 0.035
