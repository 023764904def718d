"""Twice-integrated white noise, built up knot by knot.

Its value and slope at a knot, given those at the knots on either side, are the cubic between them plus two independent
Normals. So each knot adds two weights, and fewer knots are the same weights cut short. At the knots it is exact.
"""

import heapq
import math

import numpy as np

from bayesmodels.arrays import Array
from bayesmodels.records import frozen

WIDE, NARROW = 0.15, 1 / 32
"""Even with no data in them, cells wider than the first are split at once, and than the second at last. What a cell
leaves out is drawn apart from the least-squares line, though their covariance goes as its width to the fourth."""
FEW_POINTS = 32
"""With more, only wide cells are, to spare weights that no data read."""
NO_KNOT = -1


def hermite(t: Array) -> list[Array]:
    """A cubic at the share `t` of a cell is these times: its left value and slope, and its right value and slope."""
    rise = t * t * (3.0 - 2.0 * t)
    return [1.0 - rise, t * (1.0 - t) * (1.0 - t), rise, t * t * (t - 1.0)]


@frozen(eq=False)
class Knots:
    """In the order in which they are added, from 0 and 1 on."""

    places: np.ndarray
    sides: list[tuple[int, int]]
    """The knots to each one's left and right when it is added."""

    @staticmethod
    def for_points(points: np.ndarray, counts: np.ndarray, most: int) -> "Knots":
        """Each next knot splits the cell that leaves most variance out at the sorted `points`, at one of them."""
        places, sides, cells = [0.0, 1.0], [(NO_KNOT, NO_KNOT), (0, NO_KNOT)], [(0, 1)]
        for end, side in ((min(points[0], 0.0), (NO_KNOT, 0)), (max(points[-1], 1.0), (1, NO_KNOT))):
            if end not in places:
                cells.append((len(places), 0) if end < 0 else (1, len(places)))
                places.append(end)
                sides.append(side)
        waiting: list[tuple[tuple[float, ...], float, int, int]] = []
        while len(places) < most:
            for left, right in cells:
                if split := _split(places[left], places[right], points, counts):
                    heapq.heappush(waiting, (*split, left, right))
            if not waiting:
                break
            _, place, left, right = heapq.heappop(waiting)
            cells = [(left, len(places)), (len(places), right)]
            places.append(place)
            sides.append((left, right))
        return Knots(np.array(places), sides)

    def curves(self, count: int, is_periodic: bool) -> tuple[np.ndarray, np.ndarray]:
        """The value and the slope of each weight's curve at each of the first `count` knots."""
        values, slopes = np.zeros((2, 2 * count, count))
        for knot in range(1, count):
            left, right = self.sides[knot]
            own = slice(2 * knot, 2 * knot + 2)
            if NO_KNOT in (left, right):
                end = max(left, right)
                step = self.places[knot] - self.places[end]
                values[:, knot], slopes[:, knot] = values[:, end] + step * slopes[:, end], slopes[:, end]
                sd, ratio, slope_sd = math.sqrt(abs(step) ** 3 / 3), 1.5 / step, math.sqrt(abs(step)) / 2
            else:
                a, b = self.places[knot] - self.places[left], self.places[right] - self.places[knot]
                width, t = a + b, a / (a + b)
                ends = [values[:, left], width * slopes[:, left], values[:, right], width * slopes[:, right]]
                rates = [-6 * t * (1 - t), (1 - t) * (1 - 3 * t), 6 * t * (1 - t), t * (3 * t - 2)]
                values[:, knot], slopes[:, knot] = np.dot(hermite(t), ends), np.dot(rates, ends) / width
                sd, ratio = math.sqrt((a * b / width) ** 3 / 3), 1.5 * (b - a) / (a * b)
                slope_sd = math.sqrt(a * b / width) / 2
            values[own, knot], slopes[own, knot] = (sd, 0), (ratio * sd, slope_sd)
            if is_periodic and knot == 1:  # both ends have the value 0 and one slope, which is a single weight
                values[own], slopes[own] = 0, 0
                slopes[3, :2] = math.sqrt(1 / 12)
        first = 3 if is_periodic else 2
        return values[first:], slopes[first:]


def _split(low: float, high: float, points: np.ndarray, counts: np.ndarray) -> tuple[tuple[float, ...], float] | None:
    """A cell's rank, with the most urgent lowest, and where to split it. None if it needs no knot."""
    inside = slice(np.searchsorted(points, low, "right"), np.searchsorted(points, high, "left"))
    width, place = high - low, (low + high) / 2
    t = (points[inside] - low) / width
    if not len(t) and width <= (NARROW if len(points) <= FEW_POINTS else WIDE):
        return None
    is_wide = width > WIDE and low >= 0 and high <= 1
    # Both choices are rounded, so that a saved fit finds the same knots on any machine.
    left_out = float(f"{width**3 * (counts[inside] @ (t * (1 - t)) ** 3):.6g}")
    if len(t):
        nearest = np.round(np.abs(t - 0.5), 9).argmin()
        if not is_wide or abs(t[nearest] - 0.5) < 0.1:
            place = float(points[inside][nearest])
    elif low < 0 or high > 1:
        return None
    return (0 if is_wide else 1, -left_out, -round(width, 9)), place
