"""A distribution that is cut off at bounds."""

import numpy as np

from bayesmodels.arrays import Array, both, where
from bayesmodels.catalog.choices import all_options
from bayesmodels.catalog.composite.wrapper import Law, Wrapper
from bayesmodels.catalog.domains import Real, is_infinite, within
from bayesmodels.catalog.numerics import log1m_exp


class Truncated(Wrapper, listed=False):
    """What `lower=` and `upper=` make of a law. Both bounds are included."""

    dist: Law
    lower: Real
    upper: Real

    @property
    def proper(self) -> bool:
        return self.dist.proper or not any(map(is_infinite, (self.lower, self.upper)))

    def bounds(self) -> tuple[Array, Array]:
        lower, upper = self._whole_bounds() if self.support.whole else (self.lower, self.upper)
        inner_lower, inner_upper = self.dist.bounds()
        return (
            lower if is_infinite(inner_lower) else np.maximum(lower, inner_lower),
            upper if is_infinite(inner_upper) else np.minimum(upper, inner_upper),
        )

    def tail_index(self) -> Array:
        lower, upper = self.bounds()
        return np.where(np.isfinite(upper - lower), np.inf, self.dist.tail_index())

    def _whole_bounds(self) -> tuple[Array, Array]:
        return -np.floor(-self.lower), np.floor(self.upper)

    def allows(self, x: Array) -> Array:
        return both(self.dist.allows(x), within(x, self.lower, self.upper, closed=True))

    def valid(self) -> Array:
        lower, upper = self.bounds()
        return both(self.dist.valid(), lower <= upper if self.discrete else lower < upper)

    def _edge_tails(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        return (
            (-np.inf, 0.0) if is_infinite(self.lower) else self.dist.log_tails(self.dist.just_under(self.lower)),
            (0.0, -np.inf) if is_infinite(self.upper) else self.dist.log_tails(self.upper),
        )

    def log_mass(self) -> Array:
        if not self.dist.proper:
            return np.log(self.bounds()[1] - self.bounds()[0]) if self.proper else 0.0
        low, high = self._edge_tails()
        if is_infinite(self.upper):
            return low[1]
        return high[0] if is_infinite(self.lower) else _log_between(low, high)

    def logp(self, x: Array) -> Array:
        inside = both(within(x, self.lower, self.upper, closed=True))
        return where(inside, self.dist.log_density(x) - self.log_mass(), -np.inf)

    def log_cdf(self, x: Array) -> Array:
        return _log_between(self._edge_tails()[0], self.dist.log_tails(x)) - self.log_mass()

    def log_sf(self, x: Array) -> Array:
        return _log_between(self.dist.log_tails(x), self._edge_tails()[1]) - self.log_mass()

    def quantile(self, q: Array) -> Array:
        if not self.dist.proper:
            return self.bounds()[0] + q * np.exp(self.log_mass())
        (low, high), mass = self._edge_tails(), np.exp(self.log_mass())
        value = self.dist.quantile(np.minimum(np.exp(low[0]) + q * mass, 1))
        if np.any(far_right := low[1] < -10):
            value = np.where(far_right, self._inner_upper_quantile(np.exp(high[1]) + (1 - q) * mass), value)
        return np.clip(value, *self.bounds())

    def _inner_upper_quantile(self, tail: Array) -> Array:
        if not self.support.whole:
            return self.dist.upper_quantile(tail)
        # By bisection: SciPy works from 1 - tail, which rounds to 1 this far out.
        log_tail = np.log(np.maximum(tail, np.finfo(float).tiny))
        low, reach = self.bounds()[0] - 1.0 + np.zeros_like(log_tail), 1.0
        while reach < 2**53 and np.any(self.dist.log_tails(low + reach)[1] > log_tail):
            reach *= 2
        while reach > 1:
            reach /= 2
            low = np.where(self.dist.log_tails(low + reach)[1] > log_tail, low + reach, low)
        return low + 1

    def upper_quantile(self, q: Array) -> Array:
        if self.support.whole or not is_infinite(self.upper):
            return self.quantile(1 - q)
        return np.maximum(self.dist.upper_quantile(q * np.exp(self.log_mass())), self.lower)

    def _moment(self, power: int, about: Array = 0.0) -> Array:
        if not self.discrete:
            return super()._moment(power, about)
        if options := all_options(self):
            repeats = (sum(x == other for other in options) for x in options)
            return sum((x - about) ** power * np.exp(self.logp(x)) / count for x, count in zip(options, repeats))
        start, stop = self.quantile(1e-12), self.quantile(1 - 1e-12)
        values = (start + step for step in range(int(np.max(stop - start)) + 1))
        return sum((x - about) ** power * np.exp(self.logp(x)) for x in values)

    def describe(self, named: bool = True) -> str:
        bounds = {"lower": self.lower, "upper": self.upper}
        shown = [f"{name}={np.ravel(bound)[0]:.6g}" for name, bound in bounds.items() if not is_infinite(bound)]
        start = self.dist.describe(named)[:-1]
        separator = "" if start.endswith("(") else ", "
        return f"{start}{separator}{', '.join(shown)})"


def _log_between(low: tuple[Array, Array], high: tuple[Array, Array]) -> Array:
    """The log mass between two points, from their tails, by whichever tail is the smaller."""
    right = low[1] < high[0]
    larger, smaller = where(right, low[1], high[0]), where(right, high[1], low[0])
    return larger + log1m_exp(smaller - larger)
