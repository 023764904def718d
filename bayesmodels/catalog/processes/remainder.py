"""What a spline's knots leave out: its wandering within a cell, and beyond the last knot.

Cells are halved further, and beyond the ends they double. Each of those weights is drawn from a hash of its place, so a
curve is the same curve wherever, and in whatever order, it is read.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from bayesmodels.catalog.family import Rng
from bayesmodels.catalog.hashing import hash_bits
from bayesmodels.catalog.processes.knots import hermite
from bayesmodels.records import frozen

HALVINGS = 4
"""Each leaves an eighth of the variance."""
QUANTILE_BITS = 16

type Term = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""For some points: their positions, and the cell, the number and the coefficient of one weight that they read."""


@frozen(eq=False)
class Remainder:
    keys: np.ndarray
    """A hash of each weight's group and place."""
    design: Any
    """Points by weights, and sparse."""

    @staticmethod
    def at(u: np.ndarray, groups: np.ndarray, knots: np.ndarray) -> "Remainder | None":
        """It is 0 at the sorted `knots`. None if no point has a remainder."""
        cells = np.clip(np.searchsorted(knots, u) - 1, 0, len(knots) - 2)
        widths = np.diff(knots)[cells]
        t = (u - knots[cells]) / widths
        inside = np.flatnonzero((t > 0) & (t < 1))
        beyond = np.flatnonzero((t < 0) | (t > 1))
        if not len(inside) + len(beyond):
            return None
        from scipy import sparse

        terms = [
            *_within(inside, cells[inside], t[inside], widths[inside]),
            *_beyond(beyond, t[beyond] > 1, np.maximum(-t, t - 1)[beyond], widths[beyond]),
        ]
        points, own_cells, numbers, coefficients = (np.concatenate(part) for part in zip(*terms))
        keys = hash_bits(groups[points].astype(np.uint64))
        for part in (own_cells, numbers):
            keys = hash_bits(keys + part.astype(np.uint64))
        keys, weights = np.unique(keys, return_inverse=True)
        return Remainder(keys, sparse.csr_array((coefficients, (points, weights)), shape=(len(u), len(keys))))

    def draw(self, rng: Rng, count: int) -> np.ndarray:
        salts = rng.integers(2**64, size=count, dtype=np.uint64)
        ranks = hash_bits(self.keys[:, None] ^ salts) >> np.uint64(64 - QUANTILE_BITS)
        return (self.design @ _quantiles()[ranks.view(np.int64)]).T


def _within(points: np.ndarray, cells: np.ndarray, t: np.ndarray, widths: np.ndarray) -> Iterator[Term]:
    halves = np.ones(len(t), np.int64)
    for _ in range(HALVINGS):
        is_right = t >= 0.5
        _, _, of_value, of_slope = hermite(2 * np.minimum(t, 1 - t))
        yield points, cells, 2 * halves, widths**1.5 * of_value / math.sqrt(192)
        yield points, cells, 2 * halves + 1, widths**1.5 * np.where(is_right, -of_slope, of_slope) / 8
        halves, t, widths = 2 * halves + is_right, 2 * t - is_right, widths / 2


def _beyond(points: np.ndarray, is_right: np.ndarray, t: np.ndarray, widths: np.ndarray) -> Iterator[Term]:
    """`t` is the distance from the last knot, in widths of the last cell."""
    cells = np.where(is_right, -1, -2)
    while len(points):
        _, _, of_value, of_slope = hermite(np.minimum(t, 1))
        of_slope, numbers = of_slope + np.maximum(t - 1, 0), np.zeros(len(t), np.int64)
        yield points, cells, numbers, widths**1.5 * (of_value + 1.5 * of_slope) / math.sqrt(3)
        yield points, cells, numbers + 1, widths**1.5 * of_slope / 2
        past = t > 1
        yield from _within(points[~past], cells[~past], t[~past], widths[~past])
        points, cells, t, widths = points[past], cells[past] - 2, (t[past] - 1) / 2, 2 * widths[past]


@cache
def _quantiles() -> np.ndarray:
    return special.ndtri((np.arange(2**QUANTILE_BITS) + 0.5) / 2**QUANTILE_BITS)
