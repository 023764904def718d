"""A curve is the average over all rows, of simulated data."""

import numpy as np
import pytest
from models import load

import bayesmodels as bm


@pytest.mark.parametrize("rows", [267, 3000, 20_000])
def test_a_curve_averages_over_all_rows(rows):
    rng = np.random.default_rng(0)
    x, w = rng.uniform(0, 2, rows), rng.lognormal(0, 1.5, rows)
    data = {"x": x, "w": w, "y": rng.poisson(2 * (w + x**2))}
    fit = bm.fit(load("y ~ Poisson(rate * (w + x^2))\nrate ~ Gamma(1, 1)", data))
    table = next(curve.table for curve in bm.fitted_curves(fit) if curve.predictor == "x")
    rate = fit.summary.at["rate", "median"]
    assert table["median"].tolist() == pytest.approx(rate * (w.mean() + table["x"] ** 2), rel=0.004)


def test_an_outcome_with_no_mean_has_the_curve_of_its_median():
    data = {"x": [0, 1, 2, 3], "y": [1.1, 2.5, 7.9, 19]}
    (curve,) = bm.fitted_curves(bm.fit(load("log(y) ~ StudentT(3, b * x, 0.2)\nb ~ Choice([1, 5])", data)))
    assert curve.table["median"].tolist() == pytest.approx(np.exp(curve.table["x"]))


def test_a_curve_and_its_dots_have_each_dose_of_a_dilution_series():
    doses = 10.0 ** np.arange(-7, -2)
    data = {"x": doses.repeat(4), "y": [int(n % 4 < n // 4) for n in range(20)]}
    (curve,) = bm.fitted_curves(bm.fit(load("y ~ Bernoulli(x / (k + x))\nk ~ Choice([0.00001, 1000])", data)))
    assert np.interp(doses, curve.table["x"], curve.table["median"]) == pytest.approx(doses / (1e-5 + doses), rel=0.005)
    assert curve.data.to_numpy() == pytest.approx(np.column_stack([doses, np.arange(5) / 4]))
