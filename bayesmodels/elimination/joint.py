"""The coordinates of an unknown whose members are jointly Normal."""

import numpy as np

from bayesmodels.arrays import Array, group_sum, take
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.records import frozen


@frozen()
class JointTransform:
    """Non-centred if it `is_whitened`. The mean of a part that adds up to 0 is a spare, Normal coordinate."""

    law: JointNormal
    is_whitened: bool
    is_bounded = False

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The value, and each member's share of what is added to its log density."""
        x, jacobian = self.law.coloured(free) if self.is_whitened else (free, 0.0)
        if self.law.sums_to_zero is None:
            return x, jacobian
        return x - self._means(x), jacobian + self._of_spare(free)

    def unconstrain(self, value: Array) -> Array:
        return self.law.whitened(value) if self.is_whitened else value

    def log_prior(self, free: Array) -> Array:
        """Of the coordinates."""
        own = self.law.white_log_density(free) if self.is_whitened else self.law.log_density(free)
        own = np.where(valid, own, -np.inf) if (valid := self.law.valid()) is not True else own
        return own if self.law.sums_to_zero is None else own + self._of_spare(free)

    @property
    def _shares(self) -> np.ndarray:
        """Each member's weight in its part's mean."""
        parts = self.law.sums_to_zero
        assert parts is not None
        return np.where(parts < 0, 0.0, 1 / np.bincount(parts + 1)[parts + 1])

    def _means(self, x: Array) -> Array:
        parts = self.law.sums_to_zero
        assert parts is not None
        return take(group_sum(x * self._shares, parts + 1, int(parts.max()) + 2), parts + 1)

    def _of_spare(self, free: Array) -> Array:
        return -0.5 * np.square(self._means(free)) - self._shares * (LOG_2PI / 2)
