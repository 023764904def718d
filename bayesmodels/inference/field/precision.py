"""The Gaussian terms as one sparse quadratic form, for any value of the hyperparameters.

The form has one more coordinate than the plan, which is always 1. So it holds the linear and constant parts too.
"""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayesmodels.inference.field.cholesky import integers
from bayesmodels.inference.field.linear import Coefficients, Form, Reader
from bayesmodels.inference.field.partition import Partition
from bayesmodels.inference.field.replay import Replay
from bayesmodels.kernels import ADD_SQUARES, ASSEMBLE, PLACE_SQUARES, SYMMETRIC_PRODUCT
from bayesmodels.records import frozen

EPSILON = np.finfo(float).eps


@frozen(eq=False)
class Triangle:
    """The pattern of a symmetric matrix: its lower entries, by rows."""

    size: int
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, size: int, rows: np.ndarray, columns: np.ndarray) -> tuple[Self, np.ndarray]:
        """Also the entry that each of the given ones is."""
        keys = np.maximum(rows, columns).astype(np.int64) * size + np.minimum(rows, columns)
        distinct, entries = np.unique(keys, return_inverse=True)
        return cls(size, *np.divmod(distinct, size)), entries

    def diagonal(self, entries: np.ndarray) -> np.ndarray:
        is_diagonal = self.rows == self.columns
        return np.bincount(self.rows[is_diagonal], entries[is_diagonal], self.size)

    def products(self, vector: np.ndarray) -> np.ndarray:
        """What each entry is multiplied by in the quadratic form."""
        return self._counts * vector.take(self.rows) * vector.take(self.columns)

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.where(self.rows == self.columns, 1.0, 2.0)

    def as_matrix(self) -> sparse.csr_array:
        lower = sparse.csr_array(
            (np.ones(len(self.rows), bool), (self.rows, self.columns)), shape=(self.size, self.size)
        )
        return sparse.csr_array(lower + lower.T)


class Symmetric:
    """A matrix whose `entries` are changed in place."""

    def __init__(self, pattern: Triangle, entries: np.ndarray) -> None:
        self.entries, self._vector, self._product = entries, np.zeros(pattern.size), np.zeros(pattern.size)
        starts = np.searchsorted(pattern.rows, np.arange(pattern.size + 1))
        arrays = integers([pattern.size], starts, pattern.columns)
        self._multiply = SYMMETRIC_PRODUCT.bound(*arrays, entries, self._vector, self._product)

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        self._vector[:] = vector
        self._multiply()
        return self._product.copy()


@frozen(eq=False)
class GaussianTerms:
    """Each entry is a sum of products: a weight, which is data, times the coefficients in two slots."""

    pattern: Triangle
    products: list[np.ndarray]
    squares: list[list[np.ndarray]]
    """In place of products, for each form whose rows share no coefficient, as a GP's: see `kernels/sparse.cpp`."""
    coefficients: Coefficients
    replay: Replay
    """From the hyperparameters to the log normaliser, and then to the Symbols among the coefficients."""
    shapes: list[tuple[slice, tuple[int, ...]]]
    origin: np.ndarray
    """The form is in the coordinates less these. Far from them, its terms cancel and rounding is all that is left."""

    @classmethod
    def of(cls, partition: Partition, most_products: float, near: np.ndarray | None = None) -> Self | None:
        leaves, size = partition.leaves, partition.whole.size
        reader = Reader({id(leaves[name]): partition.coordinates([name]) for name in partition.field}, size)
        forms = [reader.read(term.residuals) for term in partition.terms]
        origin = np.zeros(size + 1) if near is None else np.append(near[:-1], 0)
        if near is not None:
            forms = [form.about(origin, size) for form in forms]
        if sum(map(_most_products, forms)) > most_products:
            return None
        pattern, products, squares = _laid_out(forms, size + 1)
        log_normaliser = sum(term.log_normaliser for term in partition.terms)
        symbols = [symbol for _, symbol in reader.coefficients.symbols]
        replay = Replay([leaves[name] for name in partition.hyper], [log_normaliser, *symbols])
        shapes = [(partition.whole.slices[name], leaves[name].shape) for name in partition.hyper]
        return cls(pattern, products, squares, reader.coefficients, replay, shapes, origin)


def _laid_out(forms: list[Form], size: int) -> tuple[Triangle, list[np.ndarray], list[list[np.ndarray]]]:
    """The pattern, and the arrays from which the kernels fill it."""
    by_rows = [_Rows.of(form, size) for form in forms if _is_squared_by_rows(form, size)]
    others = [_products(form) for form in forms if not _is_squared_by_rows(form, size)]
    rows, columns, weights, left, right = map(np.concatenate, zip(5 * [np.zeros(0, np.int32)], *others))
    lower = sum((own.lower for own in by_rows), sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, size)))
    lower.sort_indices()
    pattern = Triangle(size, *integers(*lower.tocoo().coords))
    keys = rows.astype(np.int64) * size + columns
    order = np.argsort(keys, kind="stable")
    starts = np.searchsorted(keys[order], np.append(pattern.rows * size + pattern.columns, size**2))
    count, starts, left, right = integers([len(pattern.rows)], starts, left[order], right[order])
    return pattern, [count, starts, weights[order].astype(float), left, right], [own.arrays(lower) for own in by_rows]


def _is_squared_by_rows(form: Form, size: int) -> bool:
    """If no two rows share a term, their products cannot be merged. The constant's are kept, for `rounding`."""
    return len(np.unique(form.matrix.indices)) == form.matrix.nnz and size - 1 not in form.coordinates


@frozen(eq=False)
class _Rows:
    """A form as a matrix over the coordinates. Each cell is a sum of `weights` times the coefficients in `slots`."""

    cells: sparse.csr_array
    first_terms: np.ndarray
    weights: np.ndarray
    slots: np.ndarray

    @classmethod
    def of(cls, form: Form, size: int) -> Self:
        terms = form.matrix.tocoo()
        keys = terms.row.astype(np.int64) * size + form.coordinates[terms.col]
        order = np.argsort(keys, kind="stable")
        distinct, firsts = np.unique(keys[order], return_index=True)
        cells = sparse.csr_array((np.ones(len(distinct)), np.divmod(distinct, size)), (terms.shape[0], size))
        return cls(cells, np.append(firsts, len(keys)), terms.data[order].astype(float), form.slots[terms.col[order]])

    @property
    def lower(self) -> sparse.csr_array:
        return sparse.tril(self.cells.T @ self.cells, format="csr")

    def arrays(self, lower: sparse.csr_array) -> list[np.ndarray]:
        """`lower` is the whole matrix's pattern."""
        lengths = np.diff(self.cells.indptr).astype(np.int64)
        count, starts, *patterns = integers(
            [len(lengths)], self.cells.indptr, self.cells.indices, lower.indptr, lower.indices
        )
        places = np.zeros(np.sum(lengths * (lengths + 1) // 2) // 2 + 1, np.int64)  # the kernels keep two in each
        PLACE_SQUARES.bound(count, starts, *patterns, places)()
        return [count, starts, *integers(self.first_terms, self.slots), self.weights, places]


def _most_products(form: Form) -> float:
    return min(np.sum(np.square(np.diff(form.matrix.indptr).astype(float))), float(form.matrix.shape[1]) ** 2) / 2


def _products(form: Form) -> tuple[np.ndarray, ...]:
    gram = (form.matrix.T @ form.matrix).tocoo()
    coordinates, slots = form.coordinates.astype(np.int32), form.slots.astype(np.int32)  # there may be millions
    is_lower = coordinates[gram.row] >= coordinates[gram.col]
    a, b = gram.row[is_lower], gram.col[is_lower]
    return coordinates[a], coordinates[b], gram.data[is_lower], slots[a], slots[b]


class Precision(Symmetric):
    """The matrix of the form, at the hyperparameters that it was last moved to."""

    def __init__(self, terms: GaussianTerms, is_of_chain: bool = False) -> None:
        super().__init__(terms.pattern, np.zeros(len(terms.pattern.rows)))
        self._replay = terms.replay.interpolating if is_of_chain else terms.replay
        self.terms, self._log_normaliser, self._slots = terms, 0.0, np.ones(terms.coefficients.size)
        self._steps = [ASSEMBLE.bound(*terms.products, self._slots, self.entries)]
        self._steps += [
            ADD_SQUARES.bound(*own, self._slots, self.entries, np.zeros(terms.pattern.size)) for own in terms.squares
        ]
        self._diagonal = np.flatnonzero(terms.pattern.rows == terms.pattern.columns)
        self._on_diagonal = terms.pattern.rows[self._diagonal]
        # The constant comes last. Its own products may cancel too, so the squares among them are counted singly.
        _, starts, weights, left, right = terms.products
        is_constant = terms.pattern.columns[-1] == terms.pattern.size - 1
        squares = starts[-2] + np.flatnonzero(left[starts[-2] :] == right[starts[-2] :]) if is_constant else []
        self._constant_squares = weights[squares], left[squares]

    def move_to(self, point: np.ndarray) -> None:
        """Only the hyperparameters in `point` matter."""
        terms, slots = self.terms, self._slots
        log_normaliser, *values = self._replay([point[place].reshape(shape) for place, shape in terms.shapes])
        self._log_normaliser = np.asarray(log_normaliser).item()
        for (place, _), value in zip(terms.coefficients.symbols, values):
            slots[place] = value
        for place, left, right in terms.coefficients.products:
            np.multiply(slots.take(left), slots.take(right), out=slots[place])
        for step in self._steps:
            step()

    def gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The log density of the Gaussian terms, and its slope in the field."""
        step = point - self.terms.origin
        slope = -(self @ step)
        return self._log_normaliser + 0.5 * float(step.dot(slope)), slope

    def rounding(self, point: np.ndarray, source: np.ndarray) -> float:
        """About the error of that log density, for a point that was worked out as a step from `source`."""
        squares = np.square(point - self.terms.origin) + EPSILON * np.square(source)
        weights, slots = self._constant_squares
        sizes = self.entries.take(self._diagonal).dot(squares.take(self._on_diagonal))
        sizes += weights.dot(np.square(self._slots.take(slots)))
        return float(EPSILON * sizes)
