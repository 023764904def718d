"""Sparse Cholesky factors: one layout for a pattern, and a factor for each matrix that has it."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, spilu

from bayesmodels.kernels import FACTORISE, FILL_IN, MINIMUM_FILL, POSTORDER, SOLVE_LOWER, SOLVE_UPPER, SUPERNODES
from bayesmodels.records import frozen

DENSE_DEGREE = 10
"""Times the root of the size. A row with more entries goes last, as in AMD: it only slows the ordering."""
STRETCHED, STRETCH_TOLERANCE = 6, 0.05
MAX_CANCELLATION = 1e13
"""A pivot that is this much less than its entry has kept about three digits."""
PADDING = 32
"""The kernels read whole tiles, which may end past a panel."""


def integers(*arrays: np.ndarray | list[int]) -> list[np.ndarray]:
    return [np.array(array, dtype=np.int64) for array in arrays]


@frozen(eq=False)
class Elimination:
    """An order in which to eliminate some coordinates, and the pattern of their matrix in that order."""

    order: np.ndarray
    pattern: sparse.csr_array

    @classmethod
    def by_minimum_degree(cls, pattern: sparse.csr_array, coordinates: np.ndarray) -> Self:
        """`pattern` is symmetric, and may have other coordinates too."""
        own = pattern[coordinates][:, coordinates]
        degrees = np.diff(own.indptr)
        is_dense = degrees > DENSE_DEGREE * np.sqrt(len(coordinates))
        thin, dense = np.flatnonzero(~is_dense), np.flatnonzero(is_dense)
        order = np.r_[thin[_minimum_degree(own[thin][:, thin])], dense[np.argsort(degrees[dense], kind="stable")]]
        return cls(coordinates, own)._reordered(order)._postordered()

    def by_minimum_fill(self) -> Self:
        """If that needs less work. It is dearer to find, and takes one bit for each pair of coordinates."""
        size = len(self.order)
        words, order = -(-size // 64), np.zeros(size, np.int64)
        given = integers([size, words], self.pattern.indptr, self.pattern.indices)
        MINIMUM_FILL.bound(*given, np.zeros((size + 1, words), np.int64), np.zeros(size), order)()
        return min(self, self._reordered(order)._postordered(), key=lambda own: own.work)

    def _reordered(self, order: np.ndarray) -> Self:
        return type(self)(self.order[order], self.pattern[order][:, order])

    def _postordered(self) -> Self:
        """The same fill, with columns that can share a panel side by side."""
        size = len(self.order)
        counters, places = integers(np.zeros(size), np.zeros(size))
        POSTORDER.bound(*integers([size], self._fill_in(counters, counters[:0]), np.ones(size)), places)()
        return self._reordered(np.argsort(places))

    def by_degree(self) -> Self:
        """For an incomplete factor, which has no fill to avoid, and is best with the most connected last."""
        return self._reordered(np.argsort(np.diff(self.pattern.indptr), kind="stable"))

    def _fill_in(self, counters: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Returns each column's parent in the elimination tree."""
        size = len(self.order)
        given = integers([size, len(rows) > 0], self.pattern.indptr, self.pattern.indices, np.zeros(2 * size))
        FILL_IN.bound(*given, counters, rows)()
        return given[-1][:size]

    @cached_property
    def column_counts(self) -> np.ndarray:
        counts = np.zeros(len(self.order), np.int64)
        self._fill_in(counts, counts[:0])
        return counts

    @property
    def work(self) -> float:
        """The multiplications of one factorisation."""
        return float(np.sum(np.square(self.column_counts.astype(float))) / 2)

    def filled(self) -> sparse.csc_array:
        """The pattern of the factor."""
        starts = np.r_[0, np.cumsum(self.column_counts)]
        rows = np.zeros(starts[-1], np.int64)
        self._fill_in(starts[:-1].copy(), rows)
        return sparse.csc_array((np.ones(len(rows), bool), rows, starts), shape=self.pattern.shape)

    def unfilled(self) -> sparse.csc_array:
        return sparse.csc_array(sparse.tril(self.pattern))


def _minimum_degree(pattern: sparse.csr_array) -> np.ndarray:
    """SuperLU's order. SciPy gives it only with a factor, so it is asked for one in which all else is dropped."""
    if not (size := pattern.shape[0]):
        return np.zeros(0, int)
    dominant = sparse.csc_array(pattern.astype(bool) + size**2 * sparse.eye_array(size))
    options = {"SymmetricMode": True, "Equil": False}
    return np.argsort(spilu(dominant, 0.5, 1, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).perm_c)


class Layout:
    """Where the entries of a factor are kept: see `kernels/cholesky.cpp`."""

    def __init__(self, order: np.ndarray, pattern: sparse.csc_array) -> None:
        self.order, self.size = order, len(order)
        self._owner = owner = np.zeros(self.size, np.int64)
        SUPERNODES.bound(*integers([self.size], pattern.indptr, pattern.indices, owner), owner)()
        panels = sparse.csc_array(pattern @ sparse.csr_array((np.ones(self.size, bool), (np.arange(self.size), owner))))
        panels.sort_indices()
        widths, self._heights = np.bincount(owner), np.diff(panels.indptr).astype(np.int64)
        self._first_column, self._first_row = np.r_[0, np.cumsum(widths)], panels.indptr
        self._first_entry = np.r_[0, np.cumsum(widths * self._heights)]
        self._keys = np.repeat(np.arange(len(widths)), self._heights) * self.size + panels.indices
        self.entries = int(self._first_entry[-1]) + PADDING
        sizes = [self.size, len(widths)]
        self.arrays = integers(sizes, order, self._first_column, self._first_row, panels.indices, self._first_entry)

    def columns(self) -> np.ndarray:
        """Of each entry; 0 for the padding."""
        return np.pad(np.repeat(np.arange(self.size), self._heights[self._owner]), (0, PADDING))

    def places(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Of entries of the symmetric matrix, which must lie in its pattern."""
        rank = np.zeros(self.order.max() + 1, np.int64)
        rank[self.order] = np.arange(self.size)
        column, row = np.minimum(rank[rows], rank[columns]), np.maximum(rank[rows], rank[columns])
        owner = self._owner[column]
        down = np.searchsorted(self._keys, owner * self.size + row) - self._first_row[owner]
        return self._first_entry[owner] + (column - self._first_column[owner]) * self._heights[owner] + down


@frozen(eq=False)
class Stretch:
    """Mends an incomplete factor in the few orthonormal `directions` in which it is furthest out."""

    directions: np.ndarray
    factors: np.ndarray

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        return vector + ((self.factors - 1) * (self.directions @ vector)) @ self.directions


@frozen(eq=False)
class Sketch:
    """A factor as quadratics in the hyperparameters, within an ellipsoid. Its parts have a row for each term."""

    centre: np.ndarray
    to_unit_ball: np.ndarray
    unit_entries: np.ndarray
    """With each column divided by its diagonal, they are far nearer to quadratics."""
    log_diagonal: np.ndarray

    def reaches(self, hyper: np.ndarray) -> bool:
        return bool(np.linalg.norm(self.to_unit_ball @ (hyper - self.centre)) <= 1)

    def terms_at(self, hyper: np.ndarray) -> np.ndarray:
        place = [1.0, *(self.to_unit_ball @ (hyper - self.centre))]
        return np.array([one * other for one, other in combinations_with_replacement(place, 2)])


class Cholesky:
    """L with L L' = H. Vectors that H multiplies have `length` entries, of which the layout's order picks some."""

    def __init__(self, layout: Layout, length: int) -> None:
        self.entries, self._inverse_diagonal = np.zeros(layout.entries), np.zeros(layout.size)
        self._whole, self._whitened, self._solution = np.zeros(length), np.zeros(layout.size), np.zeros(length)
        factor, room = (*layout.arrays, self.entries, self._inverse_diagonal), np.zeros(layout.size + PADDING)
        self._on_diagonal = layout.places(layout.order, layout.order)
        self.stretch: Stretch | None = None
        self._scales: np.ndarray | float = 1.0
        """One over the diagonal, if that is left out of `entries`."""
        self._factorise = FACTORISE.bound(*factor, np.zeros(5 * layout.size, np.int64))
        self._lower = SOLVE_LOWER.bound(*factor, room, self._whole, self._whitened)
        self._upper = SOLVE_UPPER.bound(*factor, room, self._whitened, self._solution)

    def factorise(self) -> float:
        """Turns `entries` from H into L, and returns its log determinant: NaN unless H is clearly positive definite."""
        diagonal, self._scales = self.entries.take(self._on_diagonal), 1.0
        self._factorise()
        if not (diagonal * np.square(self._inverse_diagonal)).max() < MAX_CANCELLATION:
            return np.nan
        log_stretch = np.log(self.stretch.factors).sum() if self.stretch else 0
        return -float(np.log(self._inverse_diagonal).sum() + log_stretch)

    def follow(self, sketch: Sketch, hyper: np.ndarray) -> float:
        """The same, with a complete L taken from a sketch."""
        terms = sketch.terms_at(hyper)
        np.matmul(terms, sketch.unit_entries, out=self.entries)
        log_diagonal = terms @ sketch.log_diagonal
        self._inverse_diagonal[:], self._scales = 1, np.exp(-log_diagonal)
        return float(log_diagonal.sum())

    def parts(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those that a `Sketch` follows, given each entry's column."""
        return self.entries * self._inverse_diagonal.take(columns), -np.log(self._inverse_diagonal)

    def solve_lower(self, vector: np.ndarray) -> np.ndarray:
        self._whole[:] = vector
        self._lower()
        return self.stretch(self._whitened) if self.stretch else self._whitened * self._scales

    def solve_upper(self, vector: np.ndarray) -> np.ndarray:
        self._whitened[:] = self.stretch(vector) if self.stretch else vector * self._scales
        self._upper()
        return self._solution.copy()

    def stretch_for(self, times_matrix: Callable[[np.ndarray], np.ndarray]) -> Stretch:
        """By the Lanczos method, for a factor that has none yet. Such a direction is the mean of a set of effects."""
        size = len(self._whitened)
        whitened = LinearOperator(
            (size, size), lambda z: self.solve_lower(times_matrix(self.solve_upper(z))), dtype=float
        )
        values, vectors = eigsh(whitened, STRETCHED, which="SA", v0=np.ones(size), tol=STRETCH_TOLERANCE)
        return Stretch(np.ascontiguousarray(vectors.T), np.abs(values) ** -0.5)
