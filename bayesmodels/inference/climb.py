"""Finds a mode and its curvature, whatever the scales of the unknowns.

SciPy's line searches give up where the density is zero, which dispersed starts meet all the time, so L-BFGS is
written out here with a backtracking search. It runs in coordinates that the local curvature has made round.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

type Gradient = Callable[[np.ndarray], tuple[float, np.ndarray]]

DENSE_UP_TO = 300
ROUNDS = 25


@dataclass(frozen=True)
class Mode:
    point: np.ndarray
    log_density: float
    root: np.ndarray
    """A square root of the covariance; only its diagonal beyond `DENSE_UP_TO` dimensions."""
    scales: np.ndarray
    """Each coordinate's sd with the others held."""
    converged: bool = False

    def move(self, steps: np.ndarray) -> np.ndarray:
        return steps @ self.root.T if self.root.ndim == 2 else steps * self.root

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        return gradient @ self.root if self.root.ndim == 2 else gradient * self.root

    def distance(self, point: np.ndarray) -> float:
        """In sds."""
        gap = (point - self.point) / self.scales
        root = self.root / (self.scales[:, None] if self.root.ndim == 2 else self.scales)
        return float(np.linalg.norm(np.linalg.solve(root, gap) if root.ndim == 2 else gap / root))

    @property
    def log_mass(self) -> float:
        """By the Laplace approximation."""
        width = np.linalg.slogdet(self.root)[1] if self.root.ndim == 2 else np.log(self.root).sum()
        return float(self.log_density + width + len(self.point) / 2 * np.log(2 * np.pi))


def climb(gradient: Gradient, start: np.ndarray, groups: list[slice], known: list[Mode] | None = None) -> Mode:
    """`groups` are coordinates that are independent given the rest. Returns a `known` mode on coming close to it."""
    known = known or []
    if known:
        mode = Mode(start, gradient(start)[0], known[0].root, known[0].scales)
    else:
        mode = curvature(gradient, start, np.maximum(0.01 * np.abs(start), 0.1), groups)
    for attempt in range(ROUNDS // 3 if known else ROUNDS):
        point = _lbfgs(gradient, mode, 40 if mode.root.ndim == 2 else 300)
        if arrived := [old for old in known if old.distance(point) < 0.5]:
            return arrived[0]
        before, mode = mode, curvature(gradient, point, mode.scales, groups)
        is_level = np.abs(mode.pull_back(gradient(point)[1])).max(initial=0) < 0.01
        # At a kink or a cliff the slope never vanishes, but nothing more is gained either.
        if is_level or (attempt and mode.log_density - before.log_density < 1e-9):
            return Mode(point, mode.log_density, mode.root, mode.scales, converged=True)
    return mode


def _lbfgs(gradient: Gradient, mode: Mode, iterations: int) -> np.ndarray:
    point = mode.point
    value, slope = gradient(point)
    slope = mode.pull_back(slope)
    history: list[tuple[np.ndarray, np.ndarray, float]] = []
    for _ in range(iterations):
        if not np.abs(slope).max(initial=0) > 1e-4:
            break
        direction, weights = slope, []
        for step, change, inverse in reversed(history):
            weights.append(inverse * (step @ direction))
            direction = direction - weights[-1] * change
        if history:
            direction = direction / (history[-1][2] * (history[-1][1] @ history[-1][1]))
        for (step, change, inverse), weight in zip(history, reversed(weights)):
            direction = direction + step * (weight - inverse * (change @ direction))
        promise, move, length = direction @ slope, mode.move(direction), 1.0
        while True:
            new_value, new_slope = gradient(point + length * move)
            if new_value >= value + 1e-4 * length * promise and np.isfinite(new_slope).all():
                break
            length *= 0.3 if length > 1e-3 else 0.03
            if not length * promise > 1e-12 * (1 + abs(value)):
                return point
        new_slope = mode.pull_back(new_slope)
        step, change = length * direction, slope - new_slope
        if step @ change > 1e-10 * length * promise:
            history = [*history[-7:], (step, change, 1 / (step @ change))]
        point, value, slope = point + length * move, new_value, new_slope
    return point


def curvature(gradient: Gradient, point: np.ndarray, scales: np.ndarray, groups: list[slice]) -> Mode:
    """By differences of the gradient, over steps that are adjusted until each is a small part of its own sd."""
    size, scales = len(point), scales.copy()
    value, slope = gradient(point)
    is_dense = size <= DENSE_UP_TO
    hessian = np.zeros((size, size) if is_dense else 0)
    for group in [slice(i, i + 1) for i in range(size)] if is_dense else groups:
        for _ in range(8):
            step = np.zeros(size)
            step[group] = np.maximum(0.02 * scales[group], 1e-13 * np.abs(point[group]))
            change = _slope_change(gradient, point, step, slope)
            found = np.nan_to_num(np.sqrt(step[group] / np.abs(change[group])), nan=0.0, posinf=1e300)
            ratios = np.clip(found / scales[group], 1e-4, 100)
            scales[group] = np.clip(scales[group] * ratios, 1e-100, 1e50)
            if np.all((ratios > 0.25) & (ratios < 4)):
                break
        if is_dense:
            hessian[group] = np.nan_to_num(change / step[group], posinf=0, neginf=0)
    if not is_dense:
        return Mode(point, value, scales, scales)
    rounded = np.clip(np.nan_to_num(hessian * np.outer(scales, scales)), -1e6, 1e6)
    eigenvalues, vectors = np.linalg.eigh((rounded + rounded.T) / 2)
    return Mode(point, value, scales[:, None] * vectors / np.sqrt(np.maximum(np.abs(eigenvalues), 1e-13)), scales)


def _slope_change(gradient: Gradient, point: np.ndarray, step: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """How much the gradient falls over one step; from one side only, if the other is impossible."""
    (below, back), (above, ahead) = gradient(point - step), gradient(point + step)
    if below > -np.inf and above > -np.inf:
        return (back - ahead) / 2
    return back - slope if below > -np.inf else slope - ahead if above > -np.inf else np.full(len(point), np.inf)
