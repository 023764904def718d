"""Effects whose covariance is a given matrix."""

from functools import cached_property

import numpy as np

from bayesmodels.arrays import Array, combine
from bayesmodels.catalog.domains import Positive
from bayesmodels.catalog.family import Rng
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.records import frozen


@frozen(eq=False)
class Kinship:
    matrix: np.ndarray
    rows: np.ndarray
    """Each fitted member's row in it."""

    @cached_property
    def root(self) -> np.ndarray:
        """Upper triangular: standard Normals times it have the members' covariance."""
        return np.ascontiguousarray(np.linalg.cholesky(self.matrix[np.ix_(self.rows, self.rows)]).T)

    @cached_property
    def inverse_root(self) -> np.ndarray:
        return np.triu(np.linalg.inv(self.root))

    @cached_property
    def others(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.matrix)), self.rows)

    @cached_property
    def given_members(self) -> tuple[np.ndarray, np.ndarray]:
        """For the other rows: their regression on the members, and the root of the covariance that is left."""
        shared = self.inverse_root.T @ self.matrix[np.ix_(self.rows, self.others)]
        left = self.matrix[np.ix_(self.others, self.others)] - shared.T @ shared
        return self.inverse_root @ shared, np.linalg.cholesky(left).T


class Related(JointNormal):
    """Effects whose covariance is `sd`² times a table, such as a phylogeny's or a pedigree's."""

    sd: Positive
    structure: Kinship
    calls = ("Related(table, sd=)",)

    def standardised(self, x: Array) -> tuple[Array, Array]:
        residuals = combine(x, self.structure.inverse_root) / self.sd
        return residuals, (-np.log(np.diag(self.structure.root)) - LOG_2PI / 2) - np.log(self.sd)

    def coloured(self, white: Array) -> tuple[Array, Array]:
        root = self.structure.root
        return combine(white, root) * self.sd, np.log(np.diag(root)) + np.log(self.sd)

    def of_relatives(self, x: np.ndarray, rows: np.ndarray, rng: Rng) -> np.ndarray:
        """At rows of the table that are no members, given the members. All are drawn, whichever are asked for."""
        regression, root = self.structure.given_members
        wanted = np.searchsorted(self.structure.others, rows)
        return x @ regression[:, wanted] + self.sd * (rng.standard_normal((len(x), len(root))) @ root[:, wanted])
