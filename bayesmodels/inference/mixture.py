"""A mixture of multivariate t distributions, to propose from."""

from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.records import frozen

GUARD_SHARE = 0.08
GUARD_DF = 3.0
GUARD_WIDTH = 1.6


@frozen()
class Component:
    share: float
    mean: np.ndarray
    root: np.ndarray
    df: float

    @cached_property
    def _inverse_root(self) -> np.ndarray:
        return np.linalg.inv(self.root)

    def squared_distances(self, points: np.ndarray) -> np.ndarray:
        scores = (points - self.mean) @ self._inverse_root.T
        return np.einsum("nd,nd->n", scores, scores)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        size, df = len(self.mean), self.df
        constant = special.gammaln((df + size) / 2) - special.gammaln(df / 2) - size / 2 * np.log(df * np.pi)
        constant += np.log(self.share) - np.linalg.slogdet(self.root)[1]
        return constant - (df + size) / 2 * np.log1p(self.squared_distances(points) / df)


@frozen()
class Mixture:
    components: list[Component]

    @cached_property
    def _guarded(self) -> list[Component]:
        """Each component with a wider, heavy-tailed twin, so that no tail of the posterior goes unproposed."""
        total = sum(c.share for c in self.components)
        main = [Component((1 - GUARD_SHARE) * c.share / total, c.mean, c.root, c.df) for c in self.components]
        return main + [
            Component(GUARD_SHARE * c.share / total, c.mean, GUARD_WIDTH * c.root, GUARD_DF) for c in self.components
        ]

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        chosen = rng.choice(len(self._guarded), count, p=[c.share for c in self._guarded])
        points = rng.standard_normal((count, len(self.components[0].mean)))
        for number, c in enumerate(self._guarded):
            own = np.flatnonzero(chosen == number)
            widths = np.sqrt(c.df / rng.chisquare(c.df, (len(own), 1)))
            points[own] = c.mean + points.take(own, axis=0) @ c.root.T * widths
        return points

    def log_density(self, points: np.ndarray) -> np.ndarray:
        logs = np.array([c.log_density(points) for c in self._guarded])
        top = logs.max(axis=0)  # finite, since a t distribution reaches everywhere
        return top + np.log(np.exp(logs - top).sum(axis=0))

    def split(self, points: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> "Mixture":
        """Each component as two, moved apart towards a heavy draw, for a posterior that is skewed or curved."""
        halves = []
        for c in self.components:
            nearness = special.softmax(2 * np.log(weights) + c.log_density(points) - self.log_density(points))
            towards = points[[rng.choice(len(points), p=nearness)]]
            move = 0.6 * (towards[0] - c.mean) / np.sqrt(c.squared_distances(towards)[0])
            halves += [Component(c.share / 2, c.mean + sign * move, c.root, c.df) for sign in (1, -1)]
        return Mixture(halves)

    def refitted(self, points: np.ndarray, weights: np.ndarray, steps: int) -> "Mixture":
        """By weighted EM (Cappé and others 2008). A component moves only as far as its effective draws support."""
        components, size = self.components, points.shape[1]
        least_share = min(0.01, 0.1 / len(components))  # so that no region that was found goes unproposed
        for _ in range(steps):
            claims = weights * special.softmax([c.log_density(points) for c in components], axis=0)
            updated = []
            for old, c, claim in zip(self.components, components, claims):
                robust = claim * (c.df + size) / (c.df + c.squared_distances(points))
                if not robust.sum() > 1e-12:
                    updated.append(Component(least_share / 2, c.mean, c.root, c.df))
                    continue
                effective = claim.sum() ** 2 / np.sum(claim**2)
                mean = old.mean + effective / (effective + 3) * (robust @ points / robust.sum() - old.mean)
                scores = (points - mean) @ np.linalg.inv(old.root).T
                trust = effective / (effective + 3 + size**2 / 2)
                covariance = trust * (scores.T * robust) @ scores / claim.sum() + (1 - trust) * np.eye(size)
                updated.append(
                    Component(max(claim.sum(), least_share), mean, old.root @ np.linalg.cholesky(covariance), c.df)
                )
            components = updated
        return Mixture(components)
