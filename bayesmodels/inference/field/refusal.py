"""Why the field gives way to another method, and what that method must not miss."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayesmodels.elimination.plan import Plan
from bayesmodels.inference import policy
from bayesmodels.model.evaluate import Values
from bayesmodels.records import frozen


@frozen()
class TwoPeaks:
    """One coordinate's value at each of two peaks, and about the second one's share of their mass."""

    plan: Plan
    coordinate: int
    first: float
    second: float
    share: float

    @classmethod
    def between(cls, plan: Plan, points: np.ndarray, scales: np.ndarray, log_ratio: float) -> Self:
        coordinate = int((np.abs(points[1] - points[0]) / scales)[: plan.size].argmax())
        first, second = np.hstack(list(plan.constrain(points).values()))[:, coordinate]
        return cls(plan, coordinate, first, second, special.expit(log_ratio))

    def problems(self, values: Values) -> list[str]:
        """Of another method's draws, if they missed either peak."""
        name, place = next(item for item in self.plan.slices.items() if self.coordinate < item[1].stop)
        draws = values[name][:, self.coordinate - place.start]
        found = np.mean(np.abs(draws - self.second) < np.abs(draws - self.first))
        pairs = (self.share, found), (1 - self.share, 1 - found)
        if not any(due > policy.MAX_MISSED and got < policy.MISSED_BELOW * due for due, got in pairs):
            return []
        return [
            f"`{self.plan.coordinates[self.coordinate]}` has peaks near {self.first:.3g} and {self.second:.3g}, and "
            "the draws missed one. Keep to the one that you mean with a narrower prior, or with `lower=` in a prior."
        ]


@dataclass
class NoGaussian(Exception):
    """The posterior is too unlike a Gaussian field."""

    peaks: TwoPeaks | None = None
