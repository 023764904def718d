"""The order in which a Gaussian process takes its points, and the earlier ones that each is conditioned on."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels.arrays import Array, broadcast, shape_of, take
from bayesmodels.kernels import COLOUR, VECCHIA
from bayesmodels.records import frozen

KERNEL_NAMES = ("exponential", "matern32", "matern52", "squared_exponential")
"""In the order of `SHAPES` in vecchia.cpp."""
LANES = 8
ORDERING_WORK = 2e8
"""The distances that are computed for an order: under a second. The points that are left then follow at random."""
ROWS_AT_ONCE = 512
CELLS_IN_GAP = (2, 1 / 2)
"""A new point's neighbours are also sought among one known point to a cell, with this many cells across its gap.
Wide cells reach past the nearest transect, or past one site's other years."""


def tree_of(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points)


def max_min_order(points: np.ndarray, gaps: np.ndarray | None = None) -> np.ndarray:
    """Each next point is the furthest from those before it (Guinness 2018). `gaps` are distances to earlier ones."""
    if gaps is None:
        squares = np.full(len(points), np.inf)
        chosen = int(np.square(points - points.mean(axis=0)).sum(axis=1).argmin())
    else:
        squares, chosen = np.square(gaps), int(gaps.argmax())
    axes, order = np.ascontiguousarray(points.T), []
    for _ in range(min(len(points), int(ORDERING_WORK / len(points)))):
        order.append(chosen)
        np.minimum(squares, sum(np.square(axis - axis[chosen]) for axis in axes), out=squares)
        squares[chosen] = -1
        chosen = int(squares.argmax())
    return np.concatenate([order, np.random.default_rng(0).permutation(np.flatnonzero(squares >= 0))])


def nearest_earlier(points: np.ndarray, count: int, first: int = 0) -> np.ndarray:
    """For each point from `first` on: the `count` nearest before it, or -1 where there are too few; then itself."""
    table = np.full((len(points), count + 1), -1)
    table[:, -1], start = np.arange(len(points)), max(first, 1)
    while start < len(points):
        # At least half of this tree's points are earlier than any that is asked about.
        stop = min(2 * start + count, len(points))
        tree, waiting, asked = tree_of(points[:stop]), np.arange(start, stop), 2 * count
        while len(waiting):
            asked = min(asked, stop)
            found = tree.query(points[waiting], np.arange(1, asked + 1))[1]
            found = np.where(found < waiting[:, None], found, -1)
            found = np.take_along_axis(found, np.argsort(found < 0, axis=1, kind="stable")[:, :count], axis=1)
            table[waiting, : found.shape[1]] = found
            waiting, asked = waiting[(found[:, -1] < 0) & (asked < stop)], 2 * asked
        start = stop
    return table[first:]


def surrounding_earlier(points: np.ndarray, count: int, known: int, first: int) -> np.ndarray:
    """As `nearest_earlier`, but by turns from all the earlier points and with the first `known` ever more thinned.

    In a gap, the nearest alone would all lie in one cluster, or on one side, and say nothing of the others.
    """
    table = nearest_earlier(points, count, first)
    if not known:
        return table
    octaves = np.floor(np.log2(np.linalg.norm(points[first:] - points[table[:, 0]], axis=1)))
    for octave in np.unique(octaves):
        rows = np.flatnonzero(octaves == octave)
        choices = [table[rows, :-1]]
        for cells in CELLS_IN_GAP:
            if len(kept := _one_to_a_cell(points[:known], 2**octave / cells)) < known:
                own = np.r_[kept, known : first + rows[-1] + 1]
                found = nearest_earlier(points[own], count, len(kept) + first - known + rows[0])
                choices.append(np.append(own, -1)[found[rows - rows[0], :-1]])
        table[rows, :-1] = _first_distinct(np.stack(choices, axis=-1).reshape(len(rows), -1), count)
    return table


def _one_to_a_cell(points: np.ndarray, width: float) -> np.ndarray:
    cells = np.floor(points / width)
    order = np.lexsort(cells.T)
    return order[np.diff(cells[order], axis=0, prepend=np.nan).any(axis=1)]


def _first_distinct(table: np.ndarray, count: int) -> np.ndarray:
    """In each row, with -1 for none."""
    order = np.argsort(table, axis=1, kind="stable")
    ranked, distinct = np.take_along_axis(table, order, axis=1), np.empty_like(table)
    np.put_along_axis(distinct, order, np.where(np.diff(ranked, axis=1, prepend=-1) == 0, -1, ranked), axis=1)
    return np.take_along_axis(distinct, np.argsort(distinct < 0, axis=1, kind="stable")[:, :count], axis=1)


@frozen(eq=False)
class Conditionals:
    """A sparse triangular matrix, which turns a process's values into standard Normals. See vecchia.cpp."""

    starts: np.ndarray
    columns: np.ndarray
    distances: np.ndarray
    blocks: np.ndarray
    """For each run of rows: how many, and the entries in each; or 0 if each has all those before it."""

    @staticmethod
    def on_all(points: np.ndarray, orders: list[np.ndarray]) -> "Conditionals":
        """Each point on all before it in its own order, which is exact."""
        columns = np.concatenate([order[np.tril_indices(len(order))[1]] for order in orders])
        lengths = np.concatenate([np.arange(1, len(order) + 1) for order in orders])
        squares = (np.linalg.norm(points[order, None] - points[order], axis=-1) for order in orders)
        distances = np.concatenate([np.pad(own, ((0, 0), (0, -len(own) % LANES))).ravel() for own in squares])
        blocks = np.array([(len(order), 0) for order in orders]).ravel()
        return Conditionals(np.r_[0, np.cumsum(lengths)], columns, distances, blocks)

    @staticmethod
    def joined(parts: list["Conditionals"]) -> "Conditionals":
        starts = np.r_[0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts]))]
        return Conditionals(starts, *map(np.concatenate, zip(*((p.columns, p.distances, p.blocks) for p in parts))))

    @staticmethod
    def on_nearest(points: np.ndarray, table: np.ndarray) -> "Conditionals":
        """From rows as `nearest_earlier` gives them. A neighbour that is lacking is infinitely far, and weighs 0."""
        rows, width = table.shape
        padded, (one, other) = (
            np.pad(table, ((0, -rows % LANES), (0, 0)), constant_values=-1),
            np.tril_indices(width, -1),
        )
        distances = np.empty((len(padded) // LANES, len(one), LANES))
        for start in range(0, rows, ROWS_AT_ONCE):
            own = padded[start : start + ROWS_AT_ONCE].reshape(-1, LANES, width).transpose(0, 2, 1)
            squares = sum(np.square(axis[:, one] - axis[:, other]) for axis in points.T[:, own])
            is_lacking = (own < 0)[:, one] | (own < 0)[:, other]
            distances[start // LANES :][: len(own)] = np.where(is_lacking, np.inf, np.sqrt(squares))
        columns = np.where(table < 0, table[:, -1:], table).ravel()
        return Conditionals(width * np.arange(rows + 1), columns, distances.ravel(), np.array([rows, width]))

    @cached_property
    def diagonal(self) -> np.ndarray:
        """Each row's own entry."""
        return self.starts[1:] - 1

    @cached_property
    def own(self) -> np.ndarray:
        """Each row's own point."""
        return self.columns[self.diagonal]

    @cached_property
    def points_of_entries(self) -> np.ndarray:
        """The point whose row each entry is in."""
        return np.repeat(self.own, np.diff(self.starts))

    def coefficients(self, length: Array, kernel: str) -> Array:
        """`length` is one number, or one for each point."""
        lengths = broadcast(take(length, self.own), self.own.shape)
        batches = shape_of(lengths)[:-1]
        sizes = [math.prod(batches), len(self.own), len(self.columns), KERNEL_NAMES.index(kernel)]
        return VECCHIA(lengths, self.distances, self.blocks, np.array(sizes), shape=(*batches, len(self.columns)))

    def solve(self, coefficients: Array, given: Array) -> Array:
        """`given` has the residual of each point that has a row, and the value of any other."""
        batches = shape_of(coefficients)[:-1]
        given = broadcast(given, (*batches, 1))
        shape, step = shape_of(given), len(self.columns) if math.prod(batches) > 1 else 0
        sizes = np.array([math.prod(shape[:-1]), shape[-1], len(self.own), step])
        return COLOUR(coefficients, given, self.starts, self.columns, sizes, shape=shape)
