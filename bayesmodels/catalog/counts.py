"""Distributions on whole numbers."""

from typing import Any

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, both, where
from bayesmodels.catalog import numerics
from bayesmodels.catalog.domains import BINARY, COUNT, WHOLE, Count, NonNegative, Positive, Probability, Whole
from bayesmodels.catalog.family import Family, Rng, Size
from bayesmodels.catalog.numerics import log_choose, log_rising, safe_log

LARGEST_MEAN = 1e18  # NumPy draws no larger Poisson count


def _whole(n: Array) -> Array:
    return np.asarray(np.minimum(n, LARGEST_MEAN)).astype(np.int64)


class Bernoulli(Family):
    """1 with probability `p`, otherwise 0."""

    p: Probability
    support = BINARY
    aliases = {"prob": "p"}
    log_concave = True
    pymc = ["Bernoulli(p=p)"]

    def logp(self, x: Array) -> Array:
        # Both branches always, so that a species that was never seen needs no compiled model of its own.
        return np.where(x, self.p.log, self.p.log1m)

    def scipy(self, stats: Any) -> Any:
        return stats.bernoulli(self.p.p)

    def log_cdf(self, x: Array) -> Array:
        return where(x, 0.0, self.p.log1m)

    def draw(self, rng: Rng, size: Size) -> Array:
        return (rng.random(size) < self.p.p) * 1.0

    def expectation(self) -> Array:
        return self.p.p


class Binomial(Family):
    """Successes in `n` trials."""

    n: Count
    p: Probability
    support = COUNT
    aliases = {"size": "n", "trials": "n", "prob": "p"}
    log_concave = True
    pymc = ["Binomial(n=n, p=p)"]

    def bounds(self) -> tuple[Array, Array]:
        return 0.0, self.n

    def logp(self, x: Array) -> Array:
        return log_choose(self.n, x) + x * self.p.log + (self.n - x) * self.p.log1m

    def scipy(self, stats: Any) -> Any:
        return stats.binom(self.n, self.p.p)

    def log_cdf(self, x: Array) -> Array:
        return numerics.log_beta_lower(self.n - x, x + 1.0, 1.0 - self.p.p)

    def log_sf(self, x: Array) -> Array:
        return numerics.log_beta_lower(x + 1.0, self.n - x, self.p.p)

    def draw(self, rng: Rng, size: Size) -> Array:
        return rng.binomial(_whole(self.n), self.p.p, size)

    def expectation(self) -> Array:
        return self.n * self.p.p


class BetaBinomial(Family):
    """Successes in `n` trials whose rate varies as Beta(a, b)."""

    n: Count
    a: Positive
    b: Positive
    support = COUNT
    aliases = {"size": "n", "alpha": "a", "beta": "b"}
    pymc = ["BetaBinomial(n=n, alpha=a, beta=b)"]

    def bounds(self) -> tuple[Array, Array]:
        return 0.0, self.n

    def logp(self, x: Array) -> Array:
        failures = log_rising(self.b, np.maximum(self.n - x, 0.0))
        return log_choose(self.n, x) + log_rising(self.a, x) + failures - log_rising(self.a + self.b, self.n)

    def scipy(self, stats: Any) -> Any:
        return stats.betabinom(self.n, self.a, self.b)

    def draw(self, rng: Rng, size: Size) -> Array:
        return rng.binomial(_whole(self.n), rng.beta(self.a, self.b, size))

    def expectation(self) -> Array:
        return self.n * self.a / (self.a + self.b)


class Poisson(Family):
    """A count of independent events."""

    mean: NonNegative
    support = COUNT
    aliases = {"mu": "mean", "lambda": "mean", "lam": "mean", "rate": "mean"}
    log_concave = True
    pymc = ["Poisson(mu=mean)"]

    def logp(self, x: Array) -> Array:
        return x * safe_log(self.mean) - self.mean - special.gammaln(x + 1.0)

    def scipy(self, stats: Any) -> Any:
        return stats.poisson(self.mean)

    def log_cdf(self, x: Array) -> Array:
        return numerics.log_gamma_upper(x + 1.0, self.mean)

    def log_sf(self, x: Array) -> Array:
        return numerics.log_gamma_lower(x + 1.0, self.mean)

    def quantile(self, q: Array) -> Array:
        """SciPy's search is slow, so it gets only the few for which the Cornish-Fisher expansion is out."""
        q, mean = np.broadcast_arrays(q, self.mean)
        z = special.ndtri(q)
        with np.errstate(invalid="ignore"):
            x = np.array(np.maximum(np.rint(mean + np.sqrt(mean) * z + (z * z - 1) / 6), 0))
        is_out = ~((np.where(x > 0, special.pdtr(x - 1, mean), 0) < q) & (q <= special.pdtr(x, mean)))
        x[is_out] = Poisson(mean=mean[is_out])._frozen().ppf(q[is_out])
        return x

    def draw(self, rng: Rng, size: Size) -> Array:
        return np.where(np.isinf(self.mean), np.nan, rng.poisson(np.minimum(self.mean, LARGEST_MEAN), size))

    def expectation(self) -> Array:
        return self.mean


class NegativeBinomial(Family):
    """A count more variable than a Poisson: its variance is mean + mean² / shape."""

    mean: NonNegative
    shape: Positive
    support = COUNT
    other_names = ("NegBinomial", "NegBin")
    aliases = {"mu": "mean", "size": "shape"}
    log_concave = True
    pymc = ["NegativeBinomial(mu=mean, alpha=shape)"]

    def logp(self, x: Array) -> Array:
        ways = log_rising(self.shape, x) - special.gammaln(x + 1.0)
        odds = safe_log(self.mean) - np.log(self.shape)
        return ways + x * odds - (x + self.shape) * np.log1p(self.mean / self.shape)

    def scipy(self, stats: Any) -> Any:
        return stats.nbinom(self.shape, self.shape / (self.shape + self.mean))

    def log_cdf(self, x: Array) -> Array:
        return numerics.log_beta_lower(self.shape, x + 1.0, self.shape / (self.shape + self.mean))

    def log_sf(self, x: Array) -> Array:
        return numerics.log_beta_lower(x + 1.0, self.shape, self.mean / (self.shape + self.mean))

    def draw(self, rng: Rng, size: Size) -> Array:
        return Poisson(mean=rng.standard_gamma(self.shape, size) * self.mean / self.shape).draw(rng, size)

    def expectation(self) -> Array:
        return self.mean


class Geometric(Family):
    """Failures before the first success, from 0."""

    p: Probability
    support = COUNT
    aliases = {"prob": "p"}
    log_concave = True
    pymc = ["NegativeBinomial(n=1, p=p)"]  # PyMC's Geometric counts from 1

    def logp(self, x: Array) -> Array:
        return self.p.log + x * self.p.log1m

    def scipy(self, stats: Any) -> Any:
        return stats.geom(self.p.p, loc=-1)

    def log_sf(self, x: Array) -> Array:
        return (x + 1.0) * self.p.log1m

    def draw(self, rng: Rng, size: Size) -> Array:
        return np.floor(rng.standard_exponential(size) / -self.p.log1m)


class Hypergeometric(Family):
    """Marked items among those `drawn` without replacement."""

    total: Count
    marked: Count
    drawn: Count
    support = COUNT
    pymc = ["HyperGeometric(N=total, k=marked, n=drawn)"]

    def bounds(self) -> tuple[Array, Array]:
        return np.maximum(0.0, self.drawn + self.marked - self.total), np.minimum(self.marked, self.drawn)

    def valid(self) -> Array:
        return both(super().valid(), self.marked <= self.total, self.drawn <= self.total)

    def logp(self, x: Array) -> Array:
        unmarked = log_choose(self.total - self.marked, self.drawn - x)
        return log_choose(self.marked, x) + unmarked - log_choose(self.total, self.drawn)

    def scipy(self, stats: Any) -> Any:
        return stats.hypergeom(_whole(self.total), _whole(self.marked), _whole(self.drawn))

    def draw(self, rng: Rng, size: Size) -> Array:
        return rng.hypergeometric(_whole(self.marked), _whole(self.total - self.marked), _whole(self.drawn), size)


class DiscreteUniform(Family):
    """Every whole number between the bounds alike, both included."""

    lower: Whole
    upper: Whole
    support = WHOLE
    aliases = {"min": "lower", "max": "upper"}
    pymc = ["DiscreteUniform(lower=lower, upper=upper)"]

    def bounds(self) -> tuple[Array, Array]:
        return self.lower, self.upper

    def valid(self) -> Array:
        return both(super().valid(), self.lower <= self.upper, self.upper - self.lower < np.inf)

    def logp(self, x: Array) -> Array:
        return 0.0 * x - np.log(self.upper - self.lower + 1.0)

    def scipy(self, stats: Any) -> Any:
        return stats.randint(_whole(self.lower), _whole(self.upper) + 1)

    def log_cdf(self, x: Array) -> Array:
        return np.log((x - self.lower + 1.0) / (self.upper - self.lower + 1.0))

    def draw(self, rng: Rng, size: Size) -> Array:
        return rng.integers(_whole(self.lower), _whole(self.upper), size, endpoint=True)
