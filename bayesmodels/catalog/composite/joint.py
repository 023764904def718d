"""Distributions of an outcome that takes several columns."""

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, both, where
from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.composite.recorded import Censored
from bayesmodels.catalog.composite.truncated import Truncated
from bayesmodels.catalog.composite.wrapper import Law
from bayesmodels.catalog.counts import Binomial
from bayesmodels.catalog.domains import Chance, Count, Numbers, Real
from bayesmodels.catalog.family import Measure, Rng, Size

NARROW = 1e-11
"""Ends that agree to this share of their size have tails that differ only by rounding."""


class Multinomial(Binomial, listed=False):
    """The count in one class, when each of `n` trials falls in a class by the law `trial`. Alone, it is a Binomial.

    With the `counts` of the whole row, the first class has the row's density, and the others add nothing to it.
    """

    n: Count
    trial: Law
    counts: Numbers
    defaults = {"counts": None}
    log_concave = False
    pymc = ["Multinomial(n=n, p=trial)"]
    position: int
    """Of this class, from 0."""

    @property
    def _log_shares(self) -> list[Array]:
        assert isinstance(self.trial, Categorical)
        return self.trial.log_chances()

    @property
    def p(self) -> Chance:  # type: ignore[override]
        return Chance.of(np.exp(self._log_shares[self.position]))

    def valid(self) -> Array:
        return both(super().valid(), self.trial.valid())

    def measure(self, x: Array) -> Array:
        return np.full(np.shape(x), Measure.GIVEN_TOTAL)

    def log_density(self, x: Array) -> Array:
        if self.counts is None:
            return super().log_density(x)
        if self.position > 0:
            return np.zeros(np.shape(self.counts[0]))
        orders = special.gammaln(self.n + 1.0) - sum(special.gammaln(count + 1.0) for count in self.counts)
        terms = (count * log for count, log in zip(self.counts, self._log_shares))
        return where(self.trial.valid(), sum(terms, orders), -np.inf)

    def draw(self, rng: Rng, size: Size) -> Array:
        """Class by class, so that the columns of a row add up to its total if their generators are seeded alike."""
        shares = [np.exp(log) for log in self._log_shares]
        is_defined = np.isfinite(sum(shares))
        left = np.broadcast_to(self.n, size).astype(np.int64)
        for position in range(self.position + 1):
            rest = sum(shares[position:])
            count = rng.binomial(left, np.minimum(np.where(is_defined & (rest > 0), shares[position] / rest, 0), 1))
            left = left - count
        return np.where(is_defined, count, np.nan)

    def sample(self, rng: Rng, size: Size) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # classes that all have no chance
            return super().sample(rng, size)


class Between(Censored, listed=False):
    """`dist`, of a value that lies from `lower` to `upper`, both included. Its density needs no other `x`."""

    dist: Law
    lower: Real
    upper: Real
    defaults = {}

    def valid(self) -> Array:
        return self.dist.valid()

    def allows(self, x: Array) -> Array:
        return True

    def measure(self, x: Array) -> Array:
        kinds = [self.lower == self.upper, self.lower == -np.inf, self.upper == np.inf]
        return np.select(kinds, [self.dist.measure(x), Measure.AT_MOST, Measure.AT_LEAST], Measure.BETWEEN)

    def logp(self, x: Array) -> Array:
        width = self.upper - self.lower
        is_point = np.isfinite(width) & (width <= (0.0 if self.has_atoms else NARROW * np.abs(self.lower)))
        result = np.float64(0)
        if not np.all(is_point):
            result = self._log_mass(np.where(is_point, -np.inf, self.lower), np.where(is_point, np.inf, self.upper))
        if np.any(is_point):
            # The other rows borrow a point, at which the gradient that they discard is finite.
            points = np.where(is_point, self.lower, self.lower[is_point][0])
            result = where(is_point, self.dist.log_density(points) + np.log(np.where(width > 0, width, 1.0)), result)
        return where(self.valid(), result, -np.inf)

    def _log_mass(self, lower: np.ndarray, upper: np.ndarray) -> Array:
        return Truncated(dist=self.dist, lower=lower, upper=upper).log_mass()
