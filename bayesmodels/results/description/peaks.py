"""Finds the peak of a function that has no gradient, but is cheap at many points at once."""

from collections.abc import Callable

import numpy as np

NEWTON_STEPS = 30
STEP = 0.01
"""Of the finite differences, in standard errors."""

type Height = Callable[[np.ndarray], np.ndarray]


def zoomed(height: Height, grid: np.ndarray, heights: np.ndarray, pick: Callable[[np.ndarray], np.intp]) -> float:
    """The point that `pick` chooses from the heights, on ever finer grids."""
    for _ in range(9):
        best = int(pick(heights))
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 11)
        heights = height(grid)
    return float(grid[pick(heights)])


def hill_around(heights: np.ndarray, start: int, depth: float) -> slice:
    """The points around the peak that `start` lies under, out to the first that are `depth` below it."""
    for _ in range(2):  # from `start` itself, and then from the peak that this finds
        low = np.flatnonzero(heights < heights[start] - depth)
        hill = slice(low[low < start].max(initial=0), low[low > start].min(initial=len(heights)) + 1)
        start = int(hill.start + heights[hill].argmax())
    return hill


def newton(height: Height, point: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The peak and its standard errors. The columns of `root` are directions in which the peak is about round."""
    size, (first, second) = len(point), np.triu_indices(len(point), 1)
    for _ in range(NEWTON_STEPS):
        steps = STEP * np.vstack([root.T, root.T[first] + root.T[second]])
        logs = height(np.vstack([point, point + steps, point - steps]))
        if not np.isfinite(logs).all():
            return None
        up, down = np.split(logs[1:] - logs[0], 2)
        bends, slope = -(up + down) / STEP**2, (up - down)[:size] / (2 * STEP)
        hessian = np.diag(bends[:size])
        hessian[first, second] = hessian[second, first] = (bends[size:] - bends[first] - bends[second]) / 2
        curvatures, axes = np.linalg.eigh(hessian)
        turn = axes / np.sqrt(np.maximum(np.abs(curvatures), 1e-3))
        root, slope = root @ turn, slope @ turn
        if curvatures.min() > 0.2 and np.abs(slope).max() < 1e-3:
            point, se = point + root @ slope, np.linalg.norm(root, axis=1)
            return (point, se) if _is_peak(height, point, root @ root.T / se[:, None]) else None
        tries = point + np.outer(0.4 ** np.arange(8), root @ slope)
        point = tries[height(tries).argmax()]
    return None


def _is_peak(height: Height, point: np.ndarray, away: np.ndarray) -> bool:
    """The slope vanishes on a plateau and on a ridge too, but only a peak falls like a parabola along each profile."""
    logs = height(np.vstack([point, *(point + errors * away for errors in (1, -1, 0.1, -0.1))]))
    far, near = (logs[0] - logs[1:]).reshape(2, 2, -1)
    return bool(far.min() > 0.05 and np.all(np.abs(np.log(near.mean(axis=0) / 0.005)) < 1))
