"""What every change to one inner distribution shares."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from scipy import special

from bayesmodels.arrays import Array
from bayesmodels.catalog.domains import LAW, LAWS, Domain
from bayesmodels.catalog.family import Family

Law = Annotated[Family, LAW]
Laws = Annotated[list[Family], LAWS]

SCORE_STEP, USUAL_SCORE, FURTHEST_SCORE = 0.25, 7, 37
"""Beyond the last, a Normal's tail area rounds to 0."""
NEGLIGIBLE = 1e-8


class Wrapper(Family, listed=False):
    """A change to one inner law, whose kind of value it keeps."""

    dist: Law

    @property
    def discrete(self) -> bool:
        return self.dist.discrete

    @property
    def proper(self) -> bool:
        return self.dist.proper

    @property
    def support(self) -> Domain:  # type: ignore[override]
        return self.dist.support

    @property
    def has_atoms(self) -> bool:
        return self.dist.has_atoms

    def parts(self) -> list[Family]:
        return self.dist.parts()

    def measure(self, x: Array) -> Array:
        return self.dist.measure(x)

    def tail_index(self) -> Array:
        return self.dist.tail_index()

    def valid(self) -> Array:
        return self.dist.valid()

    def bounds(self) -> tuple[Array, Array]:
        return self.dist.bounds()

    def allows(self, x: Array) -> Array:
        return self.dist.allows(x)

    def log_density(self, x: Array) -> Array:
        return self.logp(x)  # the inner law guards itself

    def upper_quantile(self, q: Array) -> Array:
        return self.quantile(1 - q)

    def _moment(self, power: int, about: Array = 0.0) -> Array:
        """By quadrature over the quantiles, at evenly spaced normal scores."""

        def term(quantile: Callable[[Array], Array], score: float) -> Array:
            weight = SCORE_STEP * np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi)
            return weight * (quantile(special.ndtr(score)) - about) ** power

        total = sum(term(self.quantile, score) for score in np.arange(-USUAL_SCORE, USUAL_SCORE + 0.01, SCORE_STEP))
        if not self.has_atoms:
            for quantile in (self.quantile, self.upper_quantile):  # a heavy tail can hold much of it further out
                for score in np.arange(USUAL_SCORE + SCORE_STEP, FURTHEST_SCORE, SCORE_STEP):
                    with np.errstate(all="ignore"):
                        further = np.nan_to_num(term(quantile, -score), posinf=0, neginf=0)
                    if not np.any(np.abs(further) > NEGLIGIBLE * np.abs(total)):
                        break
                    total = total + further
        return total

    def expectation(self) -> Array:
        return np.where(self.tail_index() > 1, self._moment(1), np.nan)

    def deviation(self) -> Array:
        return np.where(self.tail_index() > 2, np.sqrt(self._moment(2, self.expectation())), np.inf)
