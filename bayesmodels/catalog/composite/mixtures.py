"""Mixtures of distributions, and of a distribution with zeros."""

from functools import reduce

import numpy as np

from bayesmodels.arrays import Array, both, where
from bayesmodels.catalog.choices import Choice, all_options, log_shares, pick, quantile_among
from bayesmodels.catalog.composite.truncated import Truncated
from bayesmodels.catalog.composite.wrapper import Law, Laws, Wrapper
from bayesmodels.catalog.domains import Domain, Numbers, Probability, is_infinite
from bayesmodels.catalog.family import Family, Measure, Rng, Size
from bayesmodels.catalog.numerics import log1m_exp, log_add

ABOVE_ZERO = 1e-100
"""Where a Hurdle cuts off a discrete law whose values need not be whole."""


class ZeroInflated(Wrapper):
    """0 with probability `p_zero`; otherwise a draw from `dist`, which may be 0 too."""

    p_zero: Probability
    dist: Law
    pymc = ["zero_inflated(p_zero, dist)"]

    @property
    def has_atoms(self) -> bool:
        return True

    def measure(self, x: Array) -> Array:
        return np.where(x == 0, Measure.MASS, self.dist.measure(x))

    def parts(self) -> list[Family]:
        return [Choice(values=[0.0]), *self.dist.parts()]

    def nonzero(self) -> Family:
        return self.dist

    def bounds(self) -> tuple[Array, Array]:
        lower, upper = self.dist.bounds()
        return (
            lower if is_infinite(lower) else np.minimum(lower, 0.0),
            upper if is_infinite(upper) else np.maximum(upper, 0.0),
        )

    def allows(self, x: Array) -> Array:
        return np.logical_or(x == 0, self.dist.allows(x))

    def logp(self, x: Array) -> Array:
        rest = self.p_zero.log1m + self.nonzero().log_density(x)
        return where(x == 0, log_add(self.p_zero.log, rest) if self.discrete else self.p_zero.log, rest)

    def _as_mixture(self) -> Family:
        return Mixture(weights=[self.p_zero.p, 1.0 - self.p_zero.p], dists=[Choice(values=[0.0]), self.nonzero()])

    def log_cdf(self, x: Array) -> Array:
        return self._as_mixture().log_cdf(x)

    def log_sf(self, x: Array) -> Array:
        return self._as_mixture().log_sf(x)

    def quantile(self, q: Array) -> Array:
        return self._as_mixture().quantile(q)

    def deviation(self) -> Array:
        return self._as_mixture().deviation()

    def draw(self, rng: Rng, size: Size) -> Array:
        return np.where(rng.random(size) < self.p_zero.p, 0.0, self.nonzero().draw(rng, size))

    def expectation(self) -> Array:
        return (1 - self.p_zero.p) * self.dist.expectation()


class Hurdle(ZeroInflated):
    """0 with probability `p_zero`; otherwise a draw from `dist` that is not 0."""

    pymc = ["hurdle(p_zero, dist)"]

    def nonzero(self) -> Family:
        least = 1.0 if self.support.whole else ABOVE_ZERO
        return Truncated(dist=self.dist, lower=least, upper=np.inf) if self.discrete else self.dist

    def logp(self, x: Array) -> Array:
        rest = self.dist.log_density(x)
        if self.discrete:
            rest = rest - log1m_exp(self.dist.log_density(0.0))
        return where(x == 0, self.p_zero.log, self.p_zero.log1m + rest)

    def expectation(self) -> Array:
        return super().expectation() / (-np.expm1(self.dist.log_density(0.0)) if self.discrete else 1.0)


class Mixture(Family):
    """A draw from one of `dists`, chosen by `weights`."""

    weights: Numbers
    dists: Laws
    pymc = ["Mixture(w=weights, comp_dists=dists)"]

    @property
    def discrete(self) -> bool:
        return all(dist.discrete for dist in self.dists)

    @property
    def proper(self) -> bool:
        return all(dist.proper for dist in self.dists)

    @property
    def support(self) -> Domain:  # type: ignore[override]
        return min((dist.support for dist in self.dists), key=lambda domain: (domain.lower, -domain.upper))

    @property
    def has_atoms(self) -> bool:
        return any(dist.has_atoms for dist in self.dists)

    def measure(self, x: Array) -> Array:
        if self.discrete:
            return super().measure(x)
        return reduce(np.maximum, (np.where(dist.allows(x), dist.measure(x), Measure.DENSITY) for dist in self.dists))

    def parts(self) -> list[Family]:
        return [part for dist in self.dists for part in dist.parts()]

    def tail_index(self) -> Array:
        return reduce(np.minimum, (dist.tail_index() for dist in self.dists))

    def bounds(self) -> tuple[Array, Array]:
        lowers, uppers = zip(*(dist.bounds() for dist in self.dists))
        return reduce(np.minimum, lowers), reduce(np.maximum, uppers)

    def allows(self, x: Array) -> Array:
        return reduce(np.logical_or, (dist.allows(x) for dist in self.dists))

    def valid(self) -> Array:
        return both(*(weight >= 0 for weight in self.weights), *(dist.valid() for dist in self.dists))

    def _mixed(self, logs: list[Array]) -> Array:
        return log_add(*(share + log for share, log in zip(log_shares(self.weights), logs)))

    def logp(self, x: Array) -> Array:
        return self._mixed([dist.log_density(x) for dist in self.dists])

    def log_density(self, x: Array) -> Array:
        return where(self.valid(), self.logp(x), -np.inf)

    def log_cdf(self, x: Array) -> Array:
        return self._mixed([dist.log_tails(x)[0] for dist in self.dists])

    def log_sf(self, x: Array) -> Array:
        return self._mixed([dist.log_tails(x)[1] for dist in self.dists])

    def quantile(self, q: Array) -> Array:
        if options := all_options(self):
            return quantile_among(options, self, q)
        # By bisection: a mixture's quantile lies among those of its parts.
        parts = [dist.quantile(q) for dist in self.dists]
        low, high = reduce(np.minimum, parts) - self.discrete, reduce(np.maximum, parts)
        for _ in range(60):
            middle = np.ceil((low + high) / 2) if self.discrete else (low + high) / 2
            reached = np.exp(self.log_cdf(middle)) >= q
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return high

    def upper_quantile(self, q: Array) -> Array:
        return self.quantile(1 - q)

    def draw(self, rng: Rng, size: Size) -> Array:
        return pick(rng, size, log_shares(self.weights), [dist.draw(rng, size) for dist in self.dists])

    def expectation(self) -> Array:
        return sum(w * dist.expectation() for w, dist in zip(self.weights, self.dists)) / sum(self.weights)

    def deviation(self) -> Array:
        squares = (dist.deviation() ** 2 + (dist.expectation() - self.expectation()) ** 2 for dist in self.dists)
        return np.sqrt(sum(w * square for w, square in zip(self.weights, squares)) / sum(self.weights))
