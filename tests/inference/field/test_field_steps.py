"""The parts of one step of a chain, each against a plain way to work it out. All data are simulated."""

from types import SimpleNamespace

import numpy as np
import pytest
from models import load
from scipy import special, stats

from bayesmodels.arrays import Symbol
from bayesmodels.catalog.choices import Ordered
from bayesmodels.catalog.processes.spline import Basis, Design, positions
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.field.chain import Chain
from bayesmodels.inference.field.linear import cubic_matrix
from bayesmodels.inference.field.partition import partitions
from bayesmodels.inference.field.precision import GaussianTerms, Precision
from bayesmodels.inference.field.replay import Replay
from bayesmodels.inference.resolution import resized
from bayesmodels.kernels import CUBIC


def log_gammas(shape, size, steps):
    """Draws of independent Gammas by single kicks, in the scores of their logs' variational Gaussian."""
    sd, chain = shape**-0.5, object.__new__(Chain)

    def gammas(z):
        return shape * np.exp(sd * z - sd**2 / 2)

    chain.current = SimpleNamespace(
        log_density=lambda z: (np.sum(shape * sd * z - gammas(z)), gammas(z)),
        force=lambda z: sd * (shape - gammas(z)) + z,
    )
    chain.rng, chain.z, chain.kicks = np.random.default_rng(0), np.zeros(size), 1
    chain.log_density, chain.point = chain.current.log_density(chain.z)
    errors, draws = zip(*((chain._move_scores(), chain.point) for _ in range(steps)))
    return np.array(errors), np.array(draws)


def test_a_single_kick_suits_many_effects_with_a_little_skew():
    errors, draws = log_gammas(20, 40, 1500)
    assert np.exp(-np.maximum(errors, 0)).mean() > 0.72  # a kick of the whole angle gets 0.61
    assert np.log(draws).mean() == pytest.approx(special.digamma(20), abs=0.004)
    assert draws.var() == pytest.approx(20, rel=0.03)


def test_a_single_kick_gets_out_of_a_long_tail():
    _, draws = log_gammas(1, 1, 10_000)
    in_tail = draws[draws < stats.expon.ppf(0.01)]
    assert len(in_tail) == pytest.approx(100, abs=40)
    assert len(np.unique(in_tail)) > 0.6 * len(in_tail)


def test_a_gp_on_neighbours_is_squared_by_rows():
    rng = np.random.default_rng(0)
    data = dict(zip("xwy", rng.random((3, 130))))
    statements = "y ~ Normal(a + f, 0.5)\nf ~ GP(x, w, sd=s, length=r, kernel=matern32)"
    model = resized(load(statements, data, priors={"a": "Normal(1, 2)", "s, r": "HalfNormal(1)"}).model, {"f": 10})
    partition = partitions(make_plan(model))[0]
    precision = Precision(terms := GaussianTerms.of(partition, np.inf))
    assert terms.squares
    for point in np.c_[rng.uniform(-1, 0, (2, partition.whole.size)), [1, 1]]:
        precision.move_to(point)
        values = partition.rest.constrain(point[None, :-1])
        factors = [factor for factor in model.factors if factor.name not in ("s", "r")]
        assert precision.gradient(point)[0] == pytest.approx(sum(f.log_density(values).sum() for f in factors))


@pytest.mark.parametrize("groups", [1, 3])
def test_a_spline_is_the_same_through_its_kernel(groups):
    rng = np.random.default_rng(0)
    basis = Basis.of(x := rng.random(90), (0, 1), groups).resized(9)
    design = Design.at(basis, positions(1.2 * x - 0.1, basis.span), rng.integers(groups, size=90), groups)
    weights, leaf = rng.normal(size=groups * basis.width), Symbol("weights", (), (groups * basis.width,))
    node, expected, at_knots = design.times(leaf), design.times(weights), basis.at_knots(weights)
    assert np.allclose(Replay([leaf], [node])([weights])[0], expected)
    assert np.allclose(cubic_matrix(node) @ at_knots, expected)
    (slope,) = CUBIC.pullback(at_knots, *node.inputs[1:-1], result=expected, gradient=x)
    assert np.allclose(slope, x @ cubic_matrix(node))


def test_a_rating_has_its_chance_on_symbols_too():
    eta, ratings = (grid.ravel() for grid in np.meshgrid([-900, -3, 0, 0.5, 40, 900], [1.0, 2.0, 3.0]))
    leaf = Symbol("eta", (), eta.shape)
    (found,) = Replay([leaf], [Ordered(eta=leaf, cutpoints=[np.float64(-1), np.float64(0.5)]).logp(ratings)])([eta])
    low, high = np.array([[-np.inf, -1, 0.5], [-1, 0.5, np.inf]])[:, ratings.astype(int) - 1] - eta
    low, high = np.where(eta < 0, [-high, -low], [low, high])  # by symmetry, in the tail where the logs keep digits
    assert np.allclose(found, special.logsumexp(stats.logistic.logcdf([high, low]), axis=0, b=[[1], [-1]]))
