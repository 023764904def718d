"""The quadratic that stands in for the terms that are not Gaussian, and how it may follow the hyperparameters."""

import numpy as np

from bayesmodels.inference.field.cholesky import Stretch
from bayesmodels.records import frozen


@frozen(eq=False)
class Rungs:
    """Quadratics that were each fitted with one hyperparameter moved. Every array has a row for each."""

    axes: np.ndarray
    places: np.ndarray
    """The hyperparameter's value at the rung before, at this one, and at the next."""
    changes: np.ndarray
    """From the central quadratic's `numbers`."""

    def change_at(self, hyper: np.ndarray) -> np.ndarray:
        """Linear between rungs. The shares add up to at most 1, so that no curvature is overdrawn."""
        own, (before, here, after) = hyper[self.axes], self.places.T
        shares = np.maximum(1 - np.maximum((own - here) / (before - here), (own - here) / (after - here)), 0)
        return (shares / max(shares.sum(), 1)) @ self.changes


@frozen(eq=False)
class Quadratic:
    """Near `point`."""

    point: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray
    stretch: Stretch | None = None
    rungs: Rungs | None = None

    @property
    def numbers(self) -> np.ndarray:
        return np.concatenate([self.point, self.slope, self.curvature])

    def at(self, hyper: np.ndarray) -> "Quadratic":
        return self._changed(self.rungs.change_at(hyper)) if self.rungs else self

    def towards(self, other: "Quadratic", share: float) -> "Quadratic":
        pairs = (self.point, other.point), (self.slope, other.slope), (self.curvature, other.curvature)
        point, slope, curvature = ((1 - share) * own + share * theirs for own, theirs in pairs)
        return Quadratic(point, slope, curvature)

    def _changed(self, change: np.ndarray) -> "Quadratic":
        numbers, length = self.numbers + change, len(self.point)
        return Quadratic(numbers[:length], numbers[length : 2 * length], numbers[2 * length :])
