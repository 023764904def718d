"""Outcomes that are recorded on another scale than their distribution's, or only as a bound."""

import numpy as np

from bayesmodels.arrays import Array, both, is_known, where
from bayesmodels.catalog.composite.wrapper import Law, Wrapper
from bayesmodels.catalog.domains import Domain, Flag
from bayesmodels.catalog.family import Measure, Rng, Size
from bayesmodels.catalog.functions import SCALES


class Rescaled(Wrapper, listed=False):
    """The law of `y` in `log(y) ~ dist`, with the Jacobian."""

    dist: Law
    scale: str

    @property
    def support(self) -> Domain:  # type: ignore[override]
        return SCALES[self.scale].domain

    def bounds(self) -> tuple[Array, Array]:
        return self.support.lower, self.support.upper

    def allows(self, x: Array) -> Array:
        return both(self.support.holds(x), self.dist.allows(SCALES[self.scale].forward(x)))

    def measure(self, x: Array) -> Array:
        inner = self.dist.measure(SCALES[self.scale].forward(x))
        return np.where((x == 0) & (inner == Measure.DENSITY), Measure.ROOT_DENSITY, inner)

    def tail_index(self) -> Array:
        if self.scale == "logit":
            return np.inf
        inner = np.where(np.isfinite(self.dist.bounds()[1]), np.inf, self.dist.tail_index())
        # The exponential of a tail that falls like a power has no moment at all.
        return inner / 2 if self.scale == "sqrt" else np.where(np.isfinite(inner), 0.0, np.inf)

    def logp(self, x: Array) -> Array:
        scale = SCALES[self.scale]
        log_slope = scale.log_slope(x)
        if isinstance(self.dist, Censored):  # a tail area is the same on every scale
            log_slope = where(self.dist.left + self.dist.right > 0, 0.0, log_slope)
        return self.dist.log_density(scale.forward(x)) + log_slope

    def quantile(self, q: Array) -> Array:
        return SCALES[self.scale].inverse(self.dist.quantile(q))

    def upper_quantile(self, q: Array) -> Array:
        return SCALES[self.scale].inverse(self.dist.upper_quantile(q))

    def draw(self, rng: Rng, size: Size) -> Array:
        return SCALES[self.scale].inverse(self.dist.draw(rng, size))


class Censored(Wrapper):
    """`dist`, where rows marked by `left` were at most, and by `right` at least, what is recorded."""

    dist: Law
    left: Flag
    right: Flag
    defaults = {"left": 0.0, "right": 0.0}

    def valid(self) -> Array:
        return both(self.dist.valid(), self.left + self.right <= 1)

    def allows(self, x: Array) -> Array:
        return where(self.right, np.logical_or(x == self.bounds()[0], self.dist.allows(x)), self.dist.allows(x))

    def measure(self, x: Array) -> Array:
        return np.where(self.left, Measure.AT_MOST, np.where(self.right, Measure.AT_LEAST, self.dist.measure(x)))

    def logp(self, x: Array) -> Array:
        result = self.dist.log_density(x)
        if not is_known(self.left) or np.any(self.left):
            result = where(self.left, self.dist.log_tails(x)[0], result)
        if not is_known(self.right) or np.any(self.right):
            result = where(self.right, self.dist.log_tails(self.dist.just_under(x))[1], result)
        return where(self.valid(), result, -np.inf)

    def quantile(self, q: Array) -> Array:
        return self.dist.quantile(q)

    def draw(self, rng: Rng, size: Size) -> Array:
        return self.dist.draw(rng, size)

    def expectation(self) -> Array:
        return self.dist.expectation()
