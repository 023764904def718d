"""What makes a move of the hyperparameters cheap leaves the density as it is. All data are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from models import load
from scipy import stats

from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.field import field_of, sketch
from bayesmodels.inference.field.conditional import Conditional
from bayesmodels.inference.field.quadratic import Quadratic
from bayesmodels.inference.mode import Mode

POINTS, Y = np.random.default_rng(0).random((40, 2)), np.random.default_rng(1).normal(size=40)
KERNELS = {
    "exponential": lambda d: np.exp(-d),
    "matern52": lambda d: (1 + 5**0.5 * d + 5 * d**2 / 3) * np.exp(-(5**0.5) * d),
    "squared_exponential": lambda d: np.exp(-(d**2) / 2),
}
PEAK = Mode(np.log([1.0, 0.2]), 0.0, np.full(2, 0.1), 0.1 * np.eye(2))


def surface(kernel="matern52"):
    statements = f"s, r ~ LogNormal(0, 1)\nf ~ GP(x, w, sd=s, length=r, kernel={kernel})\ny ~ Normal(f, 0.5)"
    field = field_of(make_plan(load(statements, {"x": POINTS[:, 0], "w": POINTS[:, 1], "y": Y}).model))
    origin = np.append(np.zeros(field.length - 1), 1)
    return Conditional(field, Quadratic(origin, np.zeros(field.length), np.zeros(len(field.hessian.pattern.rows))))


def marginal(kernel, hyper):
    """Of the data and the logs of the sd and the length."""
    sd, length = np.exp(hyper)
    correlations = KERNELS[kernel](np.linalg.norm(POINTS[:, None] - POINTS, axis=2) / length) + 1e-8 * np.eye(40)
    covariance = sd**2 * correlations + 0.25 * np.eye(40)
    return stats.multivariate_normal.logpdf(Y, cov=covariance) + stats.norm.logpdf(hyper).sum()


def weights(conditional, hyper, count):
    assert conditional.move_to(hyper)
    scores = np.random.default_rng(2).standard_normal((count, 40))
    return np.array([conditional.log_density(z)[0] - stats.norm.logpdf(z).sum() for z in scores])


@pytest.mark.parametrize("kernel", KERNELS)
def test_interpolated_coefficients_give_the_closed_form(kernel):
    plain = surface(kernel)
    of_chain = Conditional(plain.field, plain.quadratic, is_of_chain=True)
    for hyper in np.log([[1, 0.01], [0.5, 0.13], [2, 0.3], [1, 1], [1, 5]]):
        assert weights(of_chain, hyper, 2) == pytest.approx(marginal(kernel, hyper), abs=1e-4)


def test_a_rough_sketch_is_still_right_on_average(monkeypatch):
    monkeypatch.setattr(sketch, "WORK_OF_A_TERM", 0)
    exact, hyper = surface(), PEAK.point + 0.1
    fitted = sketch.sketch_about(exact, PEAK, np.random.default_rng(0))
    close = weights(Conditional(exact.field, exact.quadratic, fitted), hyper, 20)
    assert close == pytest.approx(marginal("matern52", hyper), abs=0.05)
    rough = replace(fitted, log_diagonal=0.98 * fitted.log_diagonal, unit_entries=0.99 * fitted.unit_entries)
    logs = weights(Conditional(exact.field, exact.quadratic, rough), hyper, 4000) - marginal("matern52", hyper)
    assert logs.std() > 0.2
    assert np.exp(logs).mean() == pytest.approx(1, abs=0.03)
    far = weights(Conditional(exact.field, exact.quadratic, rough), PEAK.point + 1, 2)
    assert far == pytest.approx(marginal("matern52", PEAK.point + 1), abs=1e-6)


def test_none_is_used_over_a_wide_posterior(monkeypatch):
    monkeypatch.setattr(sketch, "WORK_OF_A_TERM", 0)
    assert sketch.sketch_about(surface(), replace(PEAK, root=np.eye(2)), np.random.default_rng(0)) is None
