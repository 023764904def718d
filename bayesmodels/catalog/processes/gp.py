"""Gaussian processes: exact on few locations, and by nearest neighbours on many."""

from collections.abc import Iterator
from dataclasses import field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bayesmodels.arrays import Array, group_sum, is_known, shape_of, take
from bayesmodels.catalog.domains import Positive
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.catalog.processes.neighbours import Conditionals, max_min_order, nearest_earlier, tree_of
from bayesmodels.records import frozen

ALWAYS_EXACT, EXACT_PER_NEIGHBOUR = 100, 10
"""Up to this many locations in a group, or this many for each neighbour, one Cholesky factor costs no more."""
TIERS = ((1 / 16, 4), (1 / 4, 2), (1, 1))
"""Up to each share of the order, points have a multiple of the neighbours. The first points carry the broad shape,
which is what the data inform, so their errors matter most."""
LEAST_IN_TIER, MOST_NEIGHBOURS = 20, 120
"""A tier ends no sooner than 20 times the neighbours, over its multiple. No point has more than 120."""
USUAL_NEIGHBOURS = 20
"""For all but the fit, which finds the number that it needs."""
ENTRIES_AT_ONCE = 2_000_000


@frozen(eq=False)
class Locations:
    """The distinct points at which each group's process is fitted, with one group after another."""

    points: np.ndarray
    groups: np.ndarray
    neighbours: int = USUAL_NEIGHBOURS
    _shared: dict[Any, Any] = field(default_factory=dict, repr=False)
    """What is worked out once for all numbers of neighbours."""

    @cached_property
    def is_exact(self) -> bool:
        return bool(np.bincount(self.groups).max() <= max(ALWAYS_EXACT, EXACT_PER_NEIGHBOUR * self.neighbours))

    def resized(self, neighbours: int) -> "Locations":
        return replace(self, neighbours=neighbours)

    def members_of(self, group: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.groups, [group, group + 1]))

    def locate(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The member at each point, or -1."""
        if "tree" not in self._shared:
            self._shared["tree"] = tree_of(np.column_stack([self.groups, self.points]))
        gaps, members = self._shared["tree"].query(np.column_stack([groups, points]))
        return np.where(gaps == 0, members, -1)

    @property
    def _orders(self) -> list[np.ndarray]:
        if "orders" not in self._shared:
            ends = np.r_[np.unique(self.groups, return_index=True)[1], len(self.groups)]
            self._shared["orders"] = [start + max_min_order(self.points[start:stop]) for start, stop in pairwise(ends)]
        return self._shared["orders"]

    @cached_property
    def conditionals(self) -> Conditionals:
        if self.is_exact:
            return Conditionals.on_all(self.points, self._orders)
        parts, firsts = [], [0] * len(self._orders)
        for share, multiple in TIERS:
            count, tables = min(multiple * self.neighbours, MOST_NEIGHBOURS), []
            for number, order in enumerate(self._orders):
                own = order[: max(int(share * len(order)), LEAST_IN_TIER * self.neighbours // multiple)]
                tables.append(np.append(own, -1)[nearest_earlier(self.points[own], count, firsts[number])])
                firsts[number] = len(own)
            parts += [Conditionals.on_nearest(self.points, np.vstack(tables))] if any(map(len, tables)) else []
        return Conditionals.joined(parts)


class GP(JointNormal):
    """A Gaussian process in one or more columns. `kernel` is `exponential`, `matern32`, `matern52` (the default)
    or `squared_exponential`."""

    sd: Positive
    length: Positive
    kernel: str
    structure: Locations
    calls = ("GP(x, y, sd=, length=, kernel=)",)
    is_function = True

    def standardised(self, x: Array) -> tuple[Array, Array]:
        rows = self.structure.conditionals
        coefficients = rows.coefficients(self.length, self.kernel)
        residuals = group_sum(take(x, rows.columns) * coefficients, rows.points_of_entries, len(rows.own))
        return residuals / self.sd, self._log_precisions(coefficients) - LOG_2PI / 2

    def _log_precisions(self, coefficients: Array) -> Array:
        """Minus the log of each member's sd, given those before it."""
        rows = self.structure.conditionals
        return np.log(take(coefficients, rows.diagonal[np.argsort(rows.own)])) - np.log(self.sd)

    def coloured(self, white: Array) -> tuple[Array, Array]:
        rows = self.structure.conditionals
        if len(blocks := list(self._in_blocks(white, rows))) > 1:
            values, jacobians = zip(*(law.coloured(own) for law, own in blocks))
            return np.vstack(values), np.vstack([np.broadcast_to(j, x.shape) for j, x in zip(jacobians, values)])
        coefficients = rows.coefficients(self.length, self.kernel)
        return rows.solve(coefficients, white) * self.sd, -self._log_precisions(coefficients)

    def _in_blocks(self, values: Array, rows: Conditionals) -> Iterator[tuple["GP", Array]]:
        """The law and the values, a few draws at a time, since each draw has coefficients of its own."""
        if not is_known(values) or len(shape_of(values)) != 2:
            yield self, values
            return
        step = max(1, ENTRIES_AT_ONCE // len(rows.columns))
        for start in range(0, len(values), step):
            draws = slice(start, start + step)
            yield self.map(lambda array: _of_draws(array, draws)), values[draws]  # noqa: B023


def _of_draws(array: Array, draws: slice) -> Array:
    return array[draws] if np.ndim(array) == 2 and len(array) > 1 else array
