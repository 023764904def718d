"""Smoothing splines, as twice-integrated white noise (Wahba 1978)."""

import math
from dataclasses import replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from bayesmodels.arrays import Array, combine, group_sum, is_known, take, where
from bayesmodels.catalog.domains import Positive
from bayesmodels.catalog.joint import ProcessFamily
from bayesmodels.catalog.processes.knots import Knots, hermite
from bayesmodels.catalog.processes.remainder import Remainder
from bayesmodels.kernels import CUBIC
from bayesmodels.records import frozen

MOST_KNOTS, MOST_KNOTS_OF_ALL_GROUPS, MOST_KNOTS_OF_MANY_GROUPS = 256, 2048, 32
"""A curve may have the first number. Groups share the second, but each may have the third."""
DECIMALS = 12
"""Of a position, so that the same month of another year is the same point."""
RIDGE = 1e-6
"""The share of a curve's own square below which the data do not tell it from others."""


class Spline(ProcessFamily):
    """A smooth curve. `trend` is the sd of its straight line's change over the data's range, and `bend` its typical
    departure from that line. With `period`, it closes on itself and has no trend."""

    trend: Positive
    bend: Positive
    period: Positive
    defaults = {"trend": 1.0, "period": 1.0}
    calls = ("Spline(x, trend=, bend=)", "Spline(x, bend=, period=)")
    is_function = True


@frozen(eq=False)
class Basis:
    """Curves whose sum, under standard Normal weights, is a spline with a `bend` of 1. Each group has its own.

    The spline is a process less its least-squares line, and what the knots leave out of the process has a share in that
    line. So the first weights are that share, and the knots' weights follow.
    """

    knots: Knots
    count: int
    """How many of the knots it uses."""
    group_count: int
    span: tuple[float, float] | None
    """The data's range. A periodic one has none, and is read in periods."""
    fitted: np.ndarray | None
    """The sorted positions at which the model reads it; None if they move with an unknown period."""

    @staticmethod
    def of(x: np.ndarray | None, span: tuple[float, float] | None, group_count: int) -> "Basis":
        most = int(np.clip(MOST_KNOTS_OF_ALL_GROUPS // group_count, MOST_KNOTS_OF_MANY_GROUPS, MOST_KNOTS))
        evenly = np.linspace(0, 1, 2 * MOST_KNOTS + 1)
        points, counts = np.unique(evenly if x is None else positions(x, span), return_counts=True)
        knots = Knots.for_points(points, counts, 2 * most)  # the finest is checked against one that is finer still
        return Basis(knots, min(most, len(knots.places)), group_count, span, None if x is None else points)

    def resized(self, count: int) -> "Basis":
        return replace(self, count=min(count, len(self.knots.places)))

    @property
    def width(self) -> int:
        """The weights of one group."""
        return self._line_width + 2 * self.count - (2 if self.span else 3)

    @property
    def _line_width(self) -> int:
        """A line is its mean and its rise. A periodic one has no rise."""
        return 2 if self.span else 1

    @property
    def groups(self) -> np.ndarray:
        return np.repeat(np.arange(self.group_count), self.width)

    @cached_property
    def places(self) -> np.ndarray:
        return np.sort(self.knots.places[: self.count])

    @property
    def _scale(self) -> float:
        """What makes the mean variance 1."""
        return math.sqrt(420 if self.span else 720)

    @cached_property
    def _curves(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights by the sorted knots: the values and the slopes, before any line is taken off."""
        order, for_line = np.argsort(self.knots.places[: self.count]), ((self._line_width, 0), (0, 0))
        values, slopes = self.knots.curves(self.count, is_periodic=not self.span)
        return np.pad(values[:, order], for_line), np.pad(slopes[:, order], for_line)

    @cached_property
    def _lines(self) -> np.ndarray:
        """Weights by the least-squares line that each gives the process."""
        u, (values, slopes) = self.places, self._curves
        widths = np.where((u[:-1] >= 0) & (u[1:] <= 1), np.diff(u), 0)
        v0, s0, v1, s1 = values[:, :-1], widths * slopes[:, :-1], values[:, 1:], widths * slopes[:, 1:]
        means, moments = (v0 + v1) / 2 + (s0 - s1) / 12, (3 * v0 + 7 * v1) / 20 + s0 / 30 - s1 / 20
        lines = np.column_stack([means @ widths, 12 * (means * (u[:-1] - 0.5) + moments * widths) @ widths])
        # What a cell leaves out has an area, and a moment about its centre. All of them are independent.
        area_sds, moment_sds = np.sqrt(widths**5 / 720), np.sqrt(widths**7 / 100800)
        of_areas = np.column_stack([area_sds, 12 * area_sds * (u[:-1] + widths / 2 - 0.5)])
        left_out = np.vstack([of_areas, np.outer(moment_sds, [0, 12])])
        lines[:2] += np.linalg.cholesky(left_out.T @ left_out).T
        return lines[:, : self._line_width]

    @cached_property
    def matrix(self) -> np.ndarray:
        """Weights by the sorted knots' values, and then their slopes; less the least-squares line, or the mean."""
        values, slopes = self._curves
        mean, rise = self._lines[:, :1], self._lines[:, 1:] if self.span else 0.0
        return self._scale * np.hstack([values - mean - rise * (self.places - 0.5), slopes - rise])

    def same_curve(self, weights: np.ndarray, finer: "Basis") -> np.ndarray:
        """The weights, along the last axis, with which `finer` gives just the curve that these give here."""
        line, padded = slice(self._line_width), np.zeros((*weights.shape[:-1], finer.width))
        padded[..., : self.width] = weights
        padded[..., line] = weights[..., line] @ self._lines[line] @ np.linalg.inv(finer._lines[line])
        return padded

    def refined(self, weights: np.ndarray, finer: "Basis", from_prior: np.ndarray) -> np.ndarray:
        """Rows of weights of `finer` given these, from draws of its prior. What it adds has the line set here."""
        line, kept = slice(self._line_width), slice(self._line_width, self.width)
        axes = finer._lines @ np.linalg.inv(self._lines[line])
        axes[kept] = 0  # the rest are orthonormal, as both give one covariance
        drawn = (weights[:, line] - from_prior @ axes) @ axes.T
        drawn += from_prior
        drawn[:, kept] = weights[:, kept]
        return drawn

    @property
    def steps(self) -> np.ndarray:
        """From a cell's number to the columns of `matrix` for its left knot's value and slope, and its right one's."""
        return np.array([0, self.count, 1, self.count + 1])

    def _terms(self, cells: np.ndarray, t: Array) -> list[tuple[np.ndarray, Array]]:
        """At the share `t` of each cell: four columns of `matrix`, with their coefficients."""
        widths = np.diff(self.places)[cells]
        left, left_slope, right, right_slope = hermite(t)
        columns = [cells + step for step in self.steps]
        return list(zip(columns, [left, left_slope * widths, right, right_slope * widths]))

    def terms_at(self, u: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Past the last knot, each curve runs straight on."""
        cells = np.clip(np.searchsorted(self.places, u) - 1, 0, self.count - 2)
        within = np.clip(u, self.places[0], self.places[-1])
        terms = self._terms(cells, (within - self.places[cells]) / np.diff(self.places)[cells])
        for (_, of_slope), is_past in zip(terms[1::2], (u < within, u > within)):
            of_slope += np.where(is_past, u - within, 0)
        return terms

    def ripples(self) -> tuple[np.ndarray, np.ndarray]:
        """For each weight, the weights of its curve less all earlier ones: over the data these are orthonormal.

        The second array has their mean squares, which fall to 0 where the data cannot tell one from those before it.
        """
        from scipy import linalg, sparse

        u = self.knots.places if self.fitted is None else self.fitted
        columns, coefficients = map(np.concatenate, zip(*self.terms_at(u)))
        design = sparse.csr_array((coefficients, (np.tile(np.arange(len(u)), 4), columns)), (len(u), 2 * self.count))
        products = self.matrix @ (design.T @ design @ self.matrix.T) / len(u)
        ridge = RIDGE * np.maximum(np.diag(products), RIDGE * np.diag(products).max() / self.count**4)
        ripples = linalg.solve_triangular(np.linalg.cholesky(products + np.diag(ridge)), np.eye(self.width), lower=True)
        return ripples, 1 - np.square(ripples) @ ridge

    def at_knots(self, weights: Array) -> Array:
        """Each group's weights times `matrix`, one group after another."""
        if is_known(weights):
            return (weights.reshape(-1, self.width) @ self.matrix).reshape(*weights.shape[:-1], -1)
        if self.group_count == 1:
            return combine(weights, self.matrix)
        (rows, columns), groups = np.nonzero(self.matrix), np.arange(self.group_count)[:, None]
        products = take(weights, (groups * self.width + rows).ravel()) * np.tile(
            self.matrix[rows, columns], len(groups)
        )
        return group_sum(products, (groups * 2 * self.count + columns).ravel(), 2 * self.count * len(groups))

    def at_unknown_phase(self, weights: Array, turns: Array, groups: np.ndarray) -> Array:
        at_knots, offsets, u = self.at_knots(weights), 2 * self.count * groups, turns - np.floor(turns)
        if is_known(at_knots, u):
            shape = np.broadcast_shapes((*at_knots.shape[:-1], len(groups)), np.shape(u))
            at_knots = np.broadcast_to(at_knots, (*shape[:-1], at_knots.shape[-1]))
            terms = self.terms_at(np.broadcast_to(u, shape))
            return sum(np.take_along_axis(at_knots, offsets + columns, -1) * own for columns, own in terms)
        # No index may rest on an unknown, so every point is tried in every cell.
        points, cells = np.divmod(np.arange(len(groups) * (self.count - 1)), self.count - 1)
        u = take(u, points)
        t = (u - self.places[cells]) / np.diff(self.places)[cells]
        cubics = reduce(
            add, (take(at_knots, offsets[points] + columns) * own for columns, own in self._terms(cells, t))
        )
        is_inside = np.logical_and(u >= self.places[cells], u < self.places[cells + 1])
        return group_sum(where(is_inside, cubics, 0.0), points, len(groups))

    def remainder_at(self, u: np.ndarray, groups: np.ndarray) -> Remainder | None:
        """It is 0 wherever the model reads the curve, where the fit has checked that it may be, and wanders between."""
        if self.fitted is None:
            return None
        remainder = Remainder.at(u, groups, np.union1d(self.places, self.fitted))
        return remainder and replace(remainder, design=self._scale * remainder.design)


def positions(x: np.ndarray, span: tuple[float, float] | None) -> np.ndarray:
    """From 0 to 1 over the span, or over one period."""
    if span:
        return np.round((x - span[0]) / (span[1] - span[0]), DECIMALS)
    return np.round(x % 1, DECIMALS) % 1


@frozen(eq=False)
class Design:
    """A basis at fixed points, in its cheapest form."""

    basis: Basis
    terms: list[tuple[np.ndarray, np.ndarray]]
    dense: np.ndarray | None
    """Weights by points, if there are few points and one group."""
    repeats: np.ndarray | None

    @staticmethod
    def at(basis: Basis, u: np.ndarray, groups: np.ndarray, group_count: int) -> "Design":
        distinct, numbers = np.unique(u, return_inverse=True)
        if group_count == 1 and len(distinct) <= 2 * basis.count:
            dense = sum(basis.matrix[:, columns] * own for columns, own in basis.terms_at(distinct))
            return Design(basis, [], np.ascontiguousarray(dense), numbers)
        _, first, repeats = np.unique(groups * len(distinct) + numbers, return_index=True, return_inverse=True)
        is_repeated = 2 * len(first) < len(u)
        u, groups = (u[first], groups[first]) if is_repeated else (u, groups)
        terms = [(2 * basis.count * groups + columns, own) for columns, own in basis.terms_at(u)]
        return Design(basis, terms, None, repeats if is_repeated else None)

    def times(self, weights: Array) -> Array:
        if self.dense is None and is_known(weights):
            values = self._of_known(weights)
        elif self.dense is None:
            values = self._between_knots(self.basis.at_knots(weights))
        else:
            values = combine(weights, self.dense)
        return values if self.repeats is None else take(values, self.repeats)

    def _of_known(self, weights: np.ndarray) -> np.ndarray:
        """Only at the groups and knots that are read, which along a report's curve are few."""
        basis, read = self.basis, np.array([columns for columns, _ in self.terms])
        (groups, group), (knots, knot) = (np.unique(own, return_inverse=True) for own in divmod(read, 2 * basis.count))
        by_group = weights.reshape(*weights.shape[:-1], -1, basis.width)
        if len(groups) < by_group.shape[-2]:
            by_group = np.take(by_group, groups, axis=-2)
        at_knots = (by_group.reshape(-1, basis.width) @ basis.matrix[:, knots]).reshape(*weights.shape[:-1], -1)
        places = (group * len(knots) + knot).reshape(read.shape)
        return reduce(add, (take(at_knots, columns) * own for columns, (_, own) in zip(places, self.terms)))

    def _between_knots(self, at_knots: Array) -> Array:
        if at_knots.ndim > 1:
            return reduce(add, (take(at_knots, columns) * own for columns, own in self.terms))
        first, weights = self.terms[0][0], np.column_stack([own for _, own in self.terms]).ravel()
        return CUBIC(at_knots, first, self.basis.steps, weights, np.array(first.shape), shape=first.shape)
