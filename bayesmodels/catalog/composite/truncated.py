"""A distribution that is cut off at bounds."""

import numpy as np

from bayesmodels.arrays import Array, both, where
from bayesmodels.catalog.choices import all_options
from bayesmodels.catalog.composite.wrapper import Law, Wrapper
from bayesmodels.catalog.domains import Real, is_infinite, within
from bayesmodels.catalog.numerics import log1m_exp

FAR_LOG_TAIL = -10
UNDERFLOWING_LOG_TAIL = -600
"""As for a Normal that is cut off 35 sds from its mean, which a draw from a vague prior often is."""
FINEST_STEP = 2.0**-50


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
        (low, high), log_mass = self._edge_tails(), self.log_mass()
        mass = np.exp(log_mass)
        value = self.dist.quantile(np.minimum(np.exp(low[0]) + q * mass, 1))
        is_right = low[1] < FAR_LOG_TAIL
        if np.any(is_right) and not self.support.whole:
            value = np.where(is_right, self.dist.upper_quantile(np.exp(high[1]) + (1 - q) * mass), value)
        # For counts SciPy works from 1 - tail, which rounds to 1 this far out.
        is_lost = (log_mass < UNDERFLOWING_LOG_TAIL) | (is_right & self.support.whole)
        if np.any(is_lost := is_lost & np.isfinite(log_mass)):
            value = np.array(np.broadcast_to(value, np.broadcast_shapes(np.shape(value), np.shape(is_lost))), float)
            is_lost = np.broadcast_to(is_lost, value.shape)

            def lost(array: Array) -> Array:
                return np.broadcast_to(array, value.shape)[is_lost] if np.ndim(array) else array

            value[is_lost] = self.map(lost)._bisected_quantile(np.broadcast_to(q, value.shape)[is_lost], lost(is_right))
        return np.clip(value, *self.bounds())

    def _bisected_quantile(self, q: np.ndarray, is_right: Array) -> Array:
        """Searches outward from the bound at which the mass lies, on the log scale."""
        lower, upper = self.bounds()
        start, outward = np.where(is_right, lower, upper), np.where(is_right, 1.0, -1.0)
        log_share = np.log(np.maximum(np.where(is_right, 1 - q, q), np.finfo(float).eps))

        def is_short(distance: Array) -> Array:
            below, above = self.log_tails(start + outward * distance)
            return np.where(is_right, above > log_share, below >= log_share)

        reach, least = 1.0, 1.0 if self.support.whole else FINEST_STEP
        while reach < 2**53 and np.any(is_short(reach)):
            reach *= 2
        distance = np.full(q.shape, -least)
        while reach >= least:
            distance = np.where(is_short(distance + reach), distance + reach, distance)
            reach /= 2
        return start + outward * distance + np.where(is_right, least, 0.0)

    def upper_quantile(self, q: Array) -> Array:
        if self.support.whole or not is_infinite(self.upper) or np.any(self.log_mass() < UNDERFLOWING_LOG_TAIL):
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
