"""The intrinsic conditional autoregression, scaled in each connected part (Freni-Sterrantino and others 2018)."""

from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels.arrays import Array, take
from bayesmodels.catalog.domains import Positive
from bayesmodels.catalog.family import Rng, Size
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.records import frozen

LEAST_BLOCK = 32


@frozen(eq=False)
class Graph:
    size: int
    pairs: np.ndarray
    """Two rows of members, with each pair once."""

    @cached_property
    def components(self) -> np.ndarray:
        """Each member's connected part. One with no neighbour has a part to itself."""
        from scipy.sparse import csgraph

        return csgraph.connected_components(self._laplacian, directed=False)[1].astype(np.int64)

    @cached_property
    def islands(self) -> np.ndarray:
        return np.setdiff1d(np.arange(self.size), self.pairs)

    @cached_property
    def parts(self) -> np.ndarray:
        """The same, numbered from 0 among those that have pairs, and -1 for an island."""
        parts, joined = np.full(self.size, -1), np.unique(self.pairs)
        parts[joined] = np.unique(self.components[joined], return_inverse=True)[1]
        return parts

    @property
    def rank(self) -> int:
        return self.size - int(self.parts.max()) - 1

    @cached_property
    def _differences(self) -> Any:
        from scipy import sparse

        count = self.pairs.shape[1]
        entries = np.repeat([1.0, -1.0], count), (np.tile(np.arange(count), 2), self.pairs.ravel())
        return sparse.csr_array(entries, shape=(count, self.size))

    @cached_property
    def _laplacian(self) -> Any:
        return (self._differences.T @ self._differences).tocsr()

    @cached_property
    def _anchored(self) -> Any:
        """With 1 added for one member of each part. Its inverse, centred within parts, is the pseudo-inverse."""
        from scipy import sparse

        anchors = np.zeros(self.size)
        anchors[np.unique(self.components, return_index=True)[1]] = 1
        return (self._laplacian + sparse.diags_array(anchors)).tocsr()

    def _solve(self, right: np.ndarray) -> np.ndarray:
        from scipy.sparse.linalg import splu

        return splu(self._anchored.tocsc(), permc_spec="MMD_AT_PLUS_A").solve(right)

    def _means(self, values: np.ndarray) -> np.ndarray:
        """At each member, the mean over its part."""
        return (np.bincount(self.components, values) / np.bincount(self.components))[self.components]

    @cached_property
    def scaling(self) -> tuple[np.ndarray, float]:
        """For each member, its part's geometric mean of unscaled variances; and the scaled log pseudo-determinant."""
        diagonal, log_determinant = _inverse_diagonal(self._anchored)
        sizes = np.bincount(self.components)
        row_means = self._solve(np.ones(self.size)) / sizes[self.components]
        variances = np.where(self.parts < 0, 1.0, diagonal - 2 * row_means + self._means(row_means))
        logs = self._means(np.log(variances))
        # By the matrix-tree theorem, a part's pseudo-determinant is its size times the anchored determinant.
        of_scales = np.sum(logs * (1 - 1 / sizes[self.components]))
        return np.exp(logs), float(log_determinant + np.log(sizes).sum() + of_scales)

    def draw(self, rng: Rng, count: int) -> np.ndarray:
        noise = self._differences.T @ rng.standard_normal((self.pairs.shape[1], count))
        values = np.array([own - self._means(own) for own in self._solve(noise).T]) / np.sqrt(self.scaling[0])
        values[:, self.islands] = rng.standard_normal((count, len(self.islands)))
        return values


def _inverse_diagonal(matrix: Any) -> tuple[np.ndarray, float]:
    """And the log determinant. A map's matrix can be ordered into a narrow band, whose blocks are solved in turn."""
    from scipy.sparse import csgraph

    order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
    banded = matrix[order][:, order]
    width = max(LEAST_BLOCK, int(np.abs(np.subtract(*banded.nonzero())).max()))
    blocks = [slice(start, start + width) for start in range(0, len(order), width)]
    steps, carried, log_determinant = [], 0.0, 0.0
    for block in blocks:
        own = banded[block, block].toarray() - carried
        inverse, onward = np.linalg.inv(own), banded[block, block.stop : block.stop + width].toarray()
        log_determinant += np.linalg.slogdet(own)[1]
        steps.append((inverse, inverse @ onward))
        carried = onward.T @ steps[-1][1]
    diagonal, later = np.empty(len(order)), np.zeros((0, 0))
    for block, (inverse, gain) in zip(blocks[::-1], steps[::-1]):
        later = inverse + gain @ later @ gain.T
        diagonal[order[block]] = np.diag(later)
    return diagonal, log_determinant


class ICAR(JointNormal):
    """Effects of areas, each near the mean of its neighbours'. They add up to 0, and `sd` is their typical size."""

    sd: Positive
    structure: Graph
    calls = ("ICAR(table, sd=)",)

    @property
    def sums_to_zero(self) -> np.ndarray:
        return self.structure.parts

    def standardised(self, x: Array) -> tuple[Array, Array]:
        graph = self.structure
        scales, log_determinant = graph.scaling
        # An island's residual is its own value, so nothing is taken from it.
        one, other = (np.concatenate([side, graph.islands]) for side in graph.pairs)
        weights = np.sqrt(scales[one])
        residuals = (take(x, one) * weights - take(x, other) * np.where(one == other, 0.0, weights)) / self.sd
        constant = np.array([(log_determinant - graph.rank * LOG_2PI) / 2])
        return residuals, constant - np.float64(graph.rank) * np.log(self.sd)

    def coloured(self, white: Array) -> tuple[Array, Array]:
        return white * self.sd, np.float64(self.structure.rank / self.structure.size) * np.log(self.sd)

    def whitened(self, x: Array) -> Array:
        return x / self.sd

    def white_log_density(self, white: Array) -> Array:
        return self.map(lambda sd: np.float64(1)).logp(white)

    def draw(self, rng: Rng, size: Size) -> Array:
        return self.sd * self.structure.draw(rng, int(np.prod(size[:-1]))).reshape(size)
