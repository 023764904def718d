"""Tail areas of large counts, in compiled code too."""

import numpy as np
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.catalog import numerics
from bayesmodels.catalog.composite import Truncated
from bayesmodels.catalog.counts import Poisson
from bayesmodels.catalog.real import Normal


@pytest.mark.parametrize("shape", [4999.0, 5001.0, 1e6, 1e9])
def test_the_incomplete_gamma_function_of_a_large_shape(shape):
    x = shape + np.sqrt(shape) * np.array([-4, -1, -0.01, 0, 1e-6, 0.5, 4])
    assert numerics.log_gamma_lower(shape, x) == pytest.approx(np.log(special.gammainc(shape, x)), abs=1e-5)
    assert numerics.log_gamma_upper(shape, x) == pytest.approx(np.log(special.gammaincc(shape, x)), abs=1e-5)


def test_far_in_the_tail_of_a_million():
    terms = stats.poisson.logpmf(np.arange(1_000_000, 1_002_000), 950_000)
    assert numerics.log_gamma_lower(1e6, np.float64(950_000)) == pytest.approx(special.logsumexp(terms), abs=1e-4)


@pytest.mark.slow
def test_censored_counts_of_a_million():
    model = """
        a ~ Censored(Poisson(m), right=cut)
        b ~ Censored(Binomial(2000000, m / 2000000), right=cut)
        c ~ Censored(NegativeBinomial(m, 1000000), left=cut)
        m ~ Normal(1000000, 500)
    """
    fit = bm.fit(load(model, {"a": [10**6], "b": [10**6], "c": [10**6], "cut": [1]}))
    m = np.linspace(996_000, 1_004_000, 801)
    joint = stats.norm.pdf(m, 1e6, 500) * stats.poisson.sf(1e6 - 1, m) * stats.binom.sf(1e6 - 1, 2 * 10**6, m / 2e6)
    joint *= stats.nbinom.cdf(1e6, 1e6, 1e6 / (1e6 + m))
    assert fit.log_evidence == pytest.approx(np.log(np.trapezoid(joint, m)), abs=1e-3)
    assert fit.summary.at["m", "mean"] == pytest.approx(joint @ m / joint.sum(), abs=1)


def test_a_count_that_is_truncated_far_in_its_tail():
    x = np.arange(60, 120)
    chances = special.softmax(stats.poisson.logpmf(x, 10))
    found = bm.elicit("Poisson(10, lower=60)")
    assert [found.mean, found.upper] == pytest.approx([chances @ x, x[np.searchsorted(chances.cumsum(), 0.975)]])


@pytest.mark.parametrize("lower, upper", [(50, np.inf), (-np.inf, -900), (40, 40.01), (-2, 1)])
def test_a_normal_that_is_truncated_where_its_density_underflows(lower, upper):
    shares, means = np.array([[0.001], [0.3], [0.999]]), np.array([0.0, 3.0, 45.0])
    law = Truncated(dist=Normal(mean=means, sd=1.0), lower=float(lower), upper=float(upper))
    expected = stats.truncnorm.ppf(shares, lower - means, upper - means, means)
    with np.errstate(all="ignore"):
        assert law.quantile(shares) == pytest.approx(expected, abs=1e-8)
        assert law.upper_quantile(1 - shares) == pytest.approx(expected, abs=1e-8)


def test_a_count_that_is_truncated_far_below_its_mean():
    shares, cumulative = (
        np.linspace(1e-4, 0.99, 50),
        special.softmax(stats.poisson.logpmf(np.arange(301), 1500)).cumsum(),
    )
    with np.errstate(all="ignore"):
        found = Truncated(dist=Poisson(mean=1500.0), lower=-np.inf, upper=300.0).quantile(shares)
    assert found.tolist() == np.searchsorted(cumulative, shares).tolist()
