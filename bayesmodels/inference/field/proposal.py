"""The distribution from which hyperparameters are proposed, and how warm-up improves it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import special

from bayesmodels.inference.mixture import Component, Mixture
from bayesmodels.inference.mode import Mode
from bayesmodels.records import frozen

DF = 12.0
LEAST_SHARE = 0.01
"""Of the first proposal, for each region that was found."""
KEPT_SHARE = 0.1
"""Of every later one, for the first. So no region goes unproposed because warm-up did not reach it."""
POWERS = np.linspace(0.2, 1.8, 17)
DRAWS_AN_EFFECTIVE_ONE, LEAST_DISTINCT = 4, 10


@frozen()
class Warp:
    """Takes the skew out of each coordinate (Yeo and Johnson 2000). The log of an sd that may be 0 has much."""

    centre: np.ndarray
    scale: np.ndarray
    power: np.ndarray

    @classmethod
    def fitted(cls, points: np.ndarray) -> Self:
        """Each power is the one under which its coordinate is likeliest to be Normal."""
        every = cls(np.median(points, axis=0), points.std(axis=0), POWERS[:, None, None])
        warped, log_slopes = every.forward(points)
        return replace(every, power=POWERS[np.argmax(log_slopes.mean(axis=1) - np.log(warped.std(axis=1)), axis=0)])

    def forward(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also the log of each coordinate's slope."""
        scores = (points - self.centre) / self.scale
        power, logs = np.where(scores < 0, 2 - self.power, self.power), np.log1p(np.abs(scores))
        return np.sign(scores) * np.expm1(power * logs) / power, (power - 1) * logs - np.log(self.scale)

    def backward(self, warped: np.ndarray) -> np.ndarray:
        power = np.where(warped < 0, 2 - self.power, self.power)
        return self.centre + self.scale * np.sign(warped) * np.expm1(np.log1p(power * np.abs(warped)) / power)


NO_WARP = Warp(np.zeros(1), np.ones(1), np.ones(1))


@frozen()
class Proposal:
    first: Mixture
    """Over the regions that the survey found."""
    learnt: Mixture
    warp: Warp = NO_WARP

    @classmethod
    def over(cls, regions: list[Mode]) -> Self:
        shares = np.maximum(special.softmax([region.log_mass for region in regions]), LEAST_SHARE)
        first = Mixture([Component(share, mode.point, mode.root, DF) for share, mode in zip(shares, regions)])
        return cls(first, first)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        is_first = rng.random((count, 1)) < KEPT_SHARE
        return np.where(is_first, self.first.draw(rng, count), self.warp.backward(self.learnt.draw(rng, count)))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        warped, log_slopes = self.warp.forward(points)
        learnt = np.log1p(-KEPT_SHARE) + self.learnt.log_density(warped) + log_slopes.sum(axis=1)
        return np.logaddexp(np.log(KEPT_SHARE) + self.first.log_density(points), learnt)

    def improved(self, visited: np.ndarray, rng: np.random.Generator) -> "Proposal":
        """By whichever way of fitting gives the highest density to the half of the draws that it was not fitted to."""
        ways: list[Callable[[np.ndarray], Proposal]] = [
            lambda _: Proposal(self.first, self.first),
            lambda points: Proposal(self.first, self.first.refitted(points, _even(points), 4)),
            self._warped,
            lambda points: self._warped(points)._split(points, rng),
        ]
        halves = np.array_split(visited, 2)
        if any(len(np.unique(half, axis=0)) < LEAST_DISTINCT + visited.shape[1] for half in halves):
            return self
        scores = [sum(way(one).log_density(other).mean() for one, other in (halves, halves[::-1])) for way in ways]
        return ways[int(np.nanargmax(scores))](visited)

    def _warped(self, points: np.ndarray) -> "Proposal":
        warped = (warp := Warp.fitted(points)).forward(points)[0]
        size, effective = points.shape[1], len(points) / DRAWS_AN_EFFECTIVE_ONE
        trust = effective / (effective + size**2 / 2)
        correlations = trust * np.atleast_2d(np.corrcoef(warped.T)) + (1 - trust) * np.eye(size)
        root = warped.std(axis=0)[:, None] * np.linalg.cholesky(correlations)
        return Proposal(self.first, Mixture([Component(1, warped.mean(axis=0), root, DF + 3 * size)]), warp)

    def _split(self, points: np.ndarray, rng: np.random.Generator) -> "Proposal":
        warped, weights = self.warp.forward(points)[0], _even(points)
        return replace(self, learnt=self.learnt.split(warped, weights, rng).refitted(warped, weights, 8))


def _even(points: np.ndarray) -> np.ndarray:
    return np.full(len(points), 1 / len(points))
