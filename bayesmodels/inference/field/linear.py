"""Reads a Symbol that is linear in the field as a sparse matrix, whose coefficients may rest on the hyperparameters."""

from collections.abc import Mapping, Set

import numpy as np
from scipy import sparse

from bayesmodels.arrays import Array, Symbol, ancestry, is_known, shape_of
from bayesmodels.kernels import CUBIC
from bayesmodels.records import frozen

_REARRANGING = ("add", "subtract", "negative", "take", "group_sum", "sum", "combine", CUBIC.operation)
ONE = 0
"""The slot of the coefficient 1."""


def is_linear(symbol: Array, leaves: Set[int]) -> bool:
    """`leaves` are the ids of the Symbols that stand for the field."""
    moving = set(leaves)
    for node in ancestry([symbol]):
        moves = [id(child) in moving for child in node.inputs] if isinstance(node, Symbol) else []
        if any(moves):
            is_scaled = (node.op == "multiply" and not all(moves)) or (node.op == "divide" and not moves[1])
            is_picked = node.op == "where" and is_known(node.inputs[0])
            if node.ndim > 1 or not (node.op in _REARRANGING or is_scaled or is_picked):
                return False
            moving.add(id(node))
    return True


class Coefficients:
    """Numbered slots for what multiplies the field: entries of Symbols, and products of earlier slots."""

    def __init__(self) -> None:
        self.size = 1
        self.symbols: list[tuple[slice, Symbol]] = []
        self.products: list[tuple[slice, np.ndarray, np.ndarray]] = []

    def _reserve(self, count: int) -> slice:
        self.size += count
        return slice(self.size - count, self.size)

    def of_symbol(self, symbol: Symbol, inverted: bool = False) -> np.ndarray:
        if symbol.op == "take" and symbol.ndim == 1:  # rows that share a value then share a slot, and are summed once
            return self.of_symbol(symbol.inputs[0], inverted)[symbol.inputs[1]]
        self.symbols.append((slots := self._reserve(_length(symbol)), 1.0 / symbol if inverted else symbol))
        return np.arange(slots.start, slots.stop)

    def of_products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if np.all(left == ONE):
            return right
        _, first, which = np.unique(left * self.size + right, return_index=True, return_inverse=True)
        self.products.append((slots := self._reserve(len(first)), left[first], right[first]))
        return slots.start + which


@frozen()
class Form:
    """Its value is `matrix` times the terms. A term is one coordinate times the coefficient in one slot."""

    matrix: sparse.csr_array
    coordinates: np.ndarray
    slots: np.ndarray

    def mixed(self, mixer: sparse.csr_array) -> "Form":
        return Form(sparse.csr_array(mixer @ self.matrix), self.coordinates, self.slots)

    def at(self, rows: np.ndarray) -> "Form":
        return Form(self.matrix[rows], self.coordinates, self.slots)

    def spread_to(self, length: int) -> "Form":
        return self if self.matrix.shape[0] == length else self.at(np.zeros(length, int))

    def weighted(self, weights: Array) -> "Form":
        """A weight of 0 removes its row, whatever that held."""
        rows = np.flatnonzero(weights := np.broadcast_to(weights, self.matrix.shape[:1]))
        return self.mixed(sparse.csr_array((weights[rows].astype(float), (rows, rows)), shape=2 * weights.shape))

    def about(self, origin: np.ndarray, constant: int) -> "Form":
        """As a form in the coordinates less `origin`."""
        if not origin[self.coordinates].any():
            return self
        slots, which = np.unique(self.slots, return_inverse=True)
        at_origin = self.matrix @ sparse.diags_array(origin[self.coordinates]) @ summing(which, len(slots)).T
        return self + Form(sparse.csr_array(at_origin), np.full(len(slots), constant), slots)

    def __add__(self, other: "Form") -> "Form":
        """Like terms are merged."""
        coordinates, slots = np.r_[self.coordinates, other.coordinates], np.r_[self.slots, other.slots]
        keys = slots * (coordinates.max(initial=0) + 1) + coordinates
        _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
        both = sparse.hstack([self.matrix, other.matrix], format="csr")
        matrix = sparse.csr_array((both.data, merged[both.indices], both.indptr), shape=(both.shape[0], len(first)))
        matrix.sum_duplicates()
        return Form(matrix, coordinates[first], slots[first])


class Reader:
    """`places` has the coordinates of each Symbol that stands for the field, by id. The `constant` one is always 1."""

    def __init__(self, places: Mapping[int, np.ndarray], constant: int) -> None:
        self.coefficients, self._constant = Coefficients(), constant
        self._forms = {key: _picking(own, np.full(len(own), ONE)) for key, own in places.items()}
        self._read: list[Array] = []  # kept, so that their ids stay theirs

    def read(self, symbol: Array) -> Form:
        self._read.append(symbol)
        for node in ancestry([symbol], stop=self._forms):
            if isinstance(node, Symbol) and id(node) not in self._forms and any(map(self._moves, node.inputs)):
                self._forms[id(node)] = self._operation(node)
        return self._form(symbol)

    def _moves(self, array: Array) -> bool:
        return id(array) in self._forms

    def _form(self, array: Array) -> Form:
        if self._moves(array):
            return self._forms[id(array)]
        if isinstance(array, Symbol):
            slots, rows = np.unique(self.coefficients.of_symbol(array), return_inverse=True)
            return _picking(np.full(len(slots), self._constant), slots).at(rows)
        column = sparse.csr_array(np.reshape(array, (-1, 1)).astype(float))
        return Form(column, np.array([self._constant]), np.array([ONE]))

    def _operation(self, node: Symbol) -> Form:
        length = _length(node)

        def whole(array: Array) -> Form:
            return self._form(array).spread_to(length)

        match node.op, node.inputs:
            case "add", (a, b):
                return whole(a) + whole(b)
            case "subtract", (a, b):
                return whole(a) + whole(b).weighted(-1.0)
            case "negative", (a,):
                return whole(a).weighted(-1.0)
            case "where", (condition, a, b):
                return whole(a).weighted(condition != 0) + whole(b).weighted(condition == 0)
            case "multiply", (a, b):
                return self._times(whole(a), b) if self._moves(a) else self._times(whole(b), a)
            case "divide", (a, b):
                return self._times(whole(a), b, inverted=True)
            case "take", (a, rows):
                return self._form(a).at(rows)
            case "group_sum", (a, groups, _):
                return self._form(a).mixed(summing(groups, length))
            case "sum", (a, _):
                return self._form(a).mixed(summing(np.zeros(_length(a), int), 1))
            case "combine", (a, matrix):
                return self._form(a).spread_to(len(matrix)).mixed(sparse.csr_array(matrix.T))
            case CUBIC.operation, (a, *_):
                return self._form(a).mixed(cubic_matrix(node))
        raise TypeError(node.op)

    def _times(self, form: Form, factor: Array, inverted: bool = False) -> Form:
        if is_known(factor):
            return form.weighted(1.0 / factor if inverted else factor)
        slots = self.coefficients.of_symbol(factor, inverted)
        if len(slots) == 1:
            products = self.coefficients.of_products(form.slots, np.repeat(slots, len(form.slots)))
            return Form(form.matrix, form.coordinates, products)
        entries = form.matrix.tocoo()
        keys = entries.col.astype(np.int64) * self.coefficients.size + slots[entries.row]
        _, first, terms = np.unique(keys, return_index=True, return_inverse=True)
        matrix = sparse.csr_array((entries.data, (entries.row, terms)), shape=(len(slots), len(first)))
        products = self.coefficients.of_products(form.slots[entries.col[first]], slots[entries.row[first]])
        return Form(matrix, form.coordinates[entries.col[first]], products)


def summing(groups: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that adds up entries within groups."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape=(size, len(groups)))


def cubic_matrix(node: Symbol) -> sparse.csr_array:
    """What `kernels/cubic.cpp` multiplies by."""
    at_knots, first, steps, weights, *_ = node.inputs
    columns, starts = np.add.outer(first, steps).ravel(), len(steps) * np.arange(len(first) + 1)
    return sparse.csr_array((weights, columns, starts), shape=(len(first), _length(at_knots)), copy=True)


def _picking(coordinates: np.ndarray, slots: np.ndarray) -> Form:
    return Form(sparse.eye_array(len(coordinates), format="csr"), coordinates, slots)


def _length(array: Array) -> int:
    return int(np.prod(shape_of(array)))
